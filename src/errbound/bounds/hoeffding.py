"""Hoeffding's inequality and Bentkus's refinement, for one fixed predictor and a loss in [0, 1]."""

import math
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.binomial import upper_at
from errbound.bounds.kl import kl_upper, per_unit
from errbound.bounds.rounding import SLACK, log_inverse_delta, round_down, round_up
from errbound.bounds.union import union_nats


def hoeffding_tail(n: int, epsilon: float, sides: int = 1) -> float:
    """Bound the chance that the mean loss on `n` rows is off by more than `epsilon`.

    This is sides * exp(-2 n epsilon^2), capped at 1. One side is a miss in a direction named
    beforehand; two sides is a miss in either.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    epsilon
        The gap between the observed and the true mean.
    sides
        1 or 2: how many directions of a miss count.

    Returns
    -------
    float
        A bound on the chance of a wider gap.

    Examples
    --------
    >>> from errbound.bounds import hoeffding_tail
    >>> round(1 / hoeffding_tail(1000, 0.05))
    148
    """
    n = checks.count("n", n)
    epsilon = checks.finite("epsilon", epsilon)
    exponent = round_down(min(2 * n * Fraction(epsilon) ** 2, Fraction(1000)))
    tail = math.nextafter(math.exp(-exponent) * (1 + SLACK), math.inf)  # above 0 on underflow
    return min(1.0, _sides(sides) * tail)


def hoeffding_penalty(n: int, delta: float, sides: int = 1) -> float:
    """Return sqrt(ln(sides / delta) / 2n), the width of Hoeffding's bound.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    sides
        1 or 2: how many directions of a miss count.

    Returns
    -------
    float
        The term to add to the observed loss.

    Examples
    --------
    >>> from errbound.bounds import hoeffding_penalty
    >>> round(hoeffding_penalty(1000, 0.01), 6)
    0.047985
    """
    return penalty(n, delta, union_nats(_sides(sides)))


def hoeffding_upper(mean: float, n: int, delta: float) -> float:
    """Bound the true mean loss from above by Hoeffding's inequality, on held-out rows.

    `kl_bound` needs the same conditions and is never larger.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import hoeffding_upper
    >>> round(hoeffding_upper(0.25, 1000, 0.01), 6)
    0.297985
    """
    return mean_plus(mean, penalty(n, delta))


def hoeffding_lower(mean: float, n: int, delta: float) -> float:
    """Bound the true mean loss from below by Hoeffding's inequality, on held-out rows.

    For a two-sided interval, give each side half of delta.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The lower bound.

    Examples
    --------
    >>> from errbound.bounds import hoeffding_lower
    >>> round(hoeffding_lower(0.25, 1000, 0.01), 6)
    0.202015
    """
    mean = checks.real("the mean loss", mean, 0, 1)
    width = penalty(n, delta)
    return round_down(Fraction(mean) - Fraction(width)) if width < mean else 0.0


def hoeffding_sample_size(epsilon: float, delta: float, sides: int = 1) -> int:
    """Return the number of rows at which Hoeffding's penalty falls to `epsilon`.

    Parameters
    ----------
    epsilon
        The penalty that is wanted.
    delta
        The chance that the bound is false.
    sides
        1 or 2: how many directions of a miss count.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> from errbound.bounds import hoeffding_sample_size
    >>> hoeffding_sample_size(0.01, 0.05, sides=2)
    18445
    """
    width = Fraction(checks.positive("epsilon", epsilon))
    return math.ceil(Fraction(log_inverse_delta(delta, union_nats(_sides(sides)))) / (2 * width**2))


def penalty(n: int, delta: float, nats: float = 0.0) -> float:
    """Return the one-sided penalty at the level delta * exp(-nats), rounded up."""
    return math.sqrt(per_unit(log_inverse_delta(delta, nats), n) / 2) * (1 + SLACK)


def mean_plus(mean: float, *penalties: float) -> float:
    """Add penalties to a mean loss exactly, round up, and keep the result in [0, 1]."""
    mean = checks.real("the mean loss", mean, 0, 1)
    if math.inf in penalties:
        return 1.0
    total = sum(map(Fraction, penalties), Fraction(mean))
    return round_up(min(max(total, Fraction(0)), Fraction(1)))


def _sides(sides: int) -> int:
    return checks.count("sides", sides, 1, 2)


def hoeffding_bentkus_upper(total: float, n: int, delta: float, *, nats: float = 0.0) -> float:
    """Bound the true mean of a loss in [0, 1] from its `total` over `n` independent units.

    This is the lesser of the kl bound and the binomial bound for ceil(total) at delta / e.
    Taking the lesser costs nothing, since both bound the same tail of the same sum. `nats`
    pays for a choice: the level is delta * exp(-nats).

    Parameters
    ----------
    total
        The sum of the losses.
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import hoeffding_bentkus_upper
    >>> round(hoeffding_bentkus_upper(12.25, 200, 0.05), 6)
    0.111552
    """
    n = checks.count("n", n)
    total = checks.real("the total loss", total, 0, n)
    mean = round_up(Fraction(total) / max(n, 1))
    hoeffding = kl_upper(mean, per_unit(log_inverse_delta(delta, nats), n))
    bentkus = upper_at(math.ceil(total), n, log_inverse_delta(delta, nats + 1))
    return min(hoeffding, bentkus)
