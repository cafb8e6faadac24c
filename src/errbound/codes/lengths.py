"""The bits for an outcome, for labels given inputs, for an integer and for a real on a grid."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds.checks import count, real
from errbound.bounds.rounding import SLACK
from errbound.codes import checks
from errbound.errors import InputError

LN2 = math.log(2)
MOST_PRECISION = 500
# The sum of 2^-log*(k) is 2.8651084 to eight figures, so the usual 2.865064 is no code.
_RISSANEN = math.log2(2.86511)
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(12)


def padded(bits: float) -> float:
    """Return a length raised past its rounding error. A whole number of bits is left whole."""
    length = float(bits)
    if length.is_integer():
        return abs(length)  # never -0.0
    return length * (1 + SLACK)


def code_bits(counts: Iterable[int], probabilities: Iterable[float]) -> float:
    """Return the bits for counts[j] outcomes of probability probabilities[j], over all j.

    An outcome of probability 0 costs infinitely many, unless it never happens.

    Parameters
    ----------
    counts
        How often each outcome occurred.
    probabilities
        The probability of each.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import code_bits
    >>> code_bits([1], [1 / 8])
    3.0
    """
    require_aligned(counts=counts, probabilities=probabilities)
    times = checks.counts(counts)
    shares = [real("a probability", p, 0, 1) for p in checks.each("probabilities", probabilities)]
    if len(times) != len(shares):
        raise InputError(
            f"there are {len(times)} counts and {len(shares)} probabilities; give one of each "
            "for every outcome"
        )
    occurring = [(n, p) for n, p in zip(times, shares, strict=True) if n > 0]
    if any(p == 0 for _, p in occurring):
        return math.inf
    return padded(math.fsum(-n * math.log2(p) for n, p in occurring))


def label_bits(probabilities: Any, labels: Any) -> float:
    """Return the bits for labels 0 to K - 1, given an array (rows, K) of their probabilities.

    Parameters
    ----------
    probabilities
        Of shape (rows, classes).
    labels
        Whole numbers from 0, of shape (rows,).

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import label_bits
    >>> label_bits([[0.5, 0.5], [0.75, 0.25]], [0, 1])
    3.0
    """
    require_aligned(probabilities=probabilities, labels=labels)
    shares = checks.distributions(probabilities)
    rows, classes = shares.shape
    y, _ = checks.labels(labels, rows, classes)
    with np.errstate(divide="ignore"):
        return padded(-np.log2(shares[np.arange(len(y)), y]).sum())


def kraft_sum(lengths: Iterable[float]) -> float:
    """Return the sum of 2^-length. Lengths in bits form a code if it is at most 1.

    Parameters
    ----------
    lengths
        The code words' lengths, in bits.

    Returns
    -------
    float
        The sum.

    Examples
    --------
    >>> from errbound.codes import kraft_sum
    >>> kraft_sum([1, 2, 2])
    1.0
    """
    return math.fsum(2.0 ** -real("a length", bits, 0) for bits in checks.each("lengths", lengths))


def log_star(integer: int) -> float:
    """Return lg k + lg lg k + ..., positive terms only. Alone it is no code: see `rissanen_bits`.

    Parameters
    ----------
    integer
        A whole number of at least 1.

    Returns
    -------
    float
        The sum.

    Examples
    --------
    >>> from errbound.codes import log_star
    >>> log_star(16)
    7.0
    """
    if not (isinstance(integer, Integral) and integer >= 1):  # an int may be of any size
        integer = count("the integer", integer, low=1)
    total = 0.0
    term = math.log2(integer)
    while term > 0:
        total += term
        term = math.log2(term)
    return padded(total)


def rissanen_bits(integer: int) -> float:
    """Return the length of an integer of at least 1 in Rissanen's universal code.

    Parameters
    ----------
    integer
        A whole number of at least 1.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import rissanen_bits
    >>> round(rissanen_bits(1000), 2)
    17.32
    """
    return padded(log_star(integer) + _RISSANEN)


def gaussian_cell_bits(theta: float, precision: int, sigma: float) -> float:
    """Return -lg of the mass under N(0, sigma^2) of the cell of width 2^-precision at `theta`.

    The precision counts bits after the point, and may be 0 or negative. This is the mass
    itself: density times width only approximates it, and can give a negative length.

    Parameters
    ----------
    theta
        The value to send.
    precision
        The number of bits after the point.
    sigma
        The prior's standard deviation.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import gaussian_cell_bits
    >>> round(gaussian_cell_bits(0, 1, 0.1), 3)
    0.018
    """
    step = 2.0 ** -count("precision", precision, -MOST_PRECISION, MOST_PRECISION)
    scale = real("sigma", sigma, 1e-150, 1e150)
    centre = abs(checks.finite("theta", theta)) / scale
    if centre > 1e150:
        raise InputError(f"theta is over 1e150 times sigma; use a wider prior than {sigma}")
    return padded(cell_nats(np.array([centre]), step / 2 / scale)[0] / LN2)


def cell_nats(centres: Floats, half: float) -> Floats:
    """Return -ln P(|Z - centre| <= half) for a standard normal Z and centres of at least 0."""
    from scipy import special

    nats = np.empty(len(centres))
    narrow = half < 0.5 / np.maximum(centres, 1)  # here a difference of tails would cancel
    astride = ~narrow & (centres < half)
    aside = ~narrow & ~astride

    at = centres[narrow]
    offsets = half * _NODES
    if len(at):
        shape = np.exp(-np.outer(at, offsets) - offsets**2 / 2) @ _NODE_WEIGHTS
        nats[narrow] = at**2 / 2 + math.log(2 * math.pi) / 2 - np.log(half * shape)
    at = centres[astride]
    nats[astride] = -np.log1p(-special.ndtr(at - half) - special.ndtr(-at - half))
    at = centres[aside]
    near = special.log_ndtr(half - at)
    far = special.log_ndtr(-half - at)
    # The far tail is at most exp(-2 * half * centre) of the near one, whatever the rounding.
    with np.errstate(over="ignore"):
        nats[aside] = -near - np.log1p(-np.exp(np.minimum(far - near, -2 * half * at)))
    return nats
