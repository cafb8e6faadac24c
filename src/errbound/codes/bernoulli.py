"""The two-part code for a string of ones and zeros: a rate on a grid, then the string under it."""

import math
from dataclasses import dataclass

from errbound.bounds.checks import count
from errbound.codes.lengths import LN2, padded, rissanen_bits

MOST_PRECISION = 52  # the finest grid whose midpoints are all doubles


@dataclass(frozen=True)
class BernoulliCode:
    """The midpoint of one of 2^precision equal cells of [0, 1], and the two lengths.

    Attributes
    ----------
    cell
        Which cell, counted from 0.
    precision
        The bits that name the cell.
    model_bits, data_bits
        The length of the model, and that of the outcomes under it. `bits` is their sum.

    Examples
    --------
    >>> from errbound.codes import two_part_bernoulli
    >>> code = two_part_bernoulli(38, 5)
    >>> code.cell, code.precision, code.probability
    (3, 2, 0.875)
    """

    cell: int
    precision: int
    model_bits: float
    data_bits: float

    @property
    def probability(self) -> float:
        """The probability of a one."""
        return midpoint(self.cell, self.precision)

    @property
    def bits(self) -> float:
        return self.model_bits + self.data_bits


def midpoint(cell: int, precision: int) -> float:
    """Return the middle of one of 2^precision equal cells of [0, 1]."""
    return math.ldexp(cell + 0.5, -precision)


def two_part_bernoulli_bits(ones: int, zeros: int, precision: int) -> float:
    """Return the two-part length at one precision, under a uniform prior on the rate.

    Parameters
    ----------
    ones
        How many outcomes are 1.
    zeros
        How many are 0.
    precision
        The number of bits after the point.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import two_part_bernoulli_bits
    >>> round(two_part_bernoulli_bits(38, 5, 2), 3)
    26.839
    """
    precision = count("precision", precision, 1, MOST_PRECISION)
    return _best_cell(count("ones", ones), count("zeros", zeros), precision).bits


def two_part_bernoulli(ones: int, zeros: int) -> BernoulliCode:
    """Return the shortest two-part code over every precision and cell.

    Parameters
    ----------
    ones
        How many outcomes are 1.
    zeros
        How many are 0.

    Returns
    -------
    BernoulliCode
        The `probability` that is sent, its `precision`, and the `bits`.

    Examples
    --------
    >>> from errbound.codes import two_part_bernoulli
    >>> two_part_bernoulli(38, 5).probability
    0.875
    """
    ones = count("ones", ones)
    zeros = count("zeros", zeros)
    codes = (_best_cell(ones, zeros, k) for k in range(1, MOST_PRECISION + 1))
    return min(codes, key=lambda code: code.bits)


def _best_cell(ones: int, zeros: int, precision: int) -> BernoulliCode:
    """Return the shortest code at one precision.

    The length is convex in the rate, so the best midpoint is one beside the observed rate. It
    need not be the nearer one.
    """

    def data_bits(cell: int) -> float:
        rate = midpoint(cell, precision)
        return padded(-(ones * math.log(rate) + zeros * math.log1p(-rate)) / LN2)

    observed_cell = (ones << precision) // max(ones + zeros, 1)
    neighbours = range(max(observed_cell - 1, 0), min(observed_cell + 2, 1 << precision))
    cell = min(neighbours, key=data_bits)
    return BernoulliCode(cell, precision, precision + rissanen_bits(precision), data_bits(cell))
