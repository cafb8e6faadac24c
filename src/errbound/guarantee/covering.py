"""The least score that is proven to cover a share of rows: a quantile, an interval or a set.

A row is missed by r if its score is above r. Let q be the least r whose true miss rate is within
the allowed rate a. The answer is false only if it lies below q. Then the test passed with every
score from q up counted as a miss, and so it passes with those misses alone, since fewer misses
only help. But they are fixed beforehand, and their true rate is at least a. So that happens with
probability at most delta: the search over r is free, and ties do no harm.

What is proven is the share itself. The bound at the chosen count is not claimed.
"""

import math
from bisect import bisect_left
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds import errors_allowed
from errbound.bounds.binomial import log_tail_upper
from errbound.bounds.rounding import log_inverse_delta, round_down, round_up
from errbound.guarantee.ratio import Ratio
from errbound.guarantee.tally import Ones

Rate = Ones | Ratio


class Cover(NamedTuple):
    score: float  # one of the scores given; a row is covered if its own is at most this
    misses: Rate


def least_covering(
    scores: Floats,
    share: float,
    delta: float,
    *,
    nats: float = 0.0,
    groups: Ints | None = None,
    among: Bools | None = None,
) -> Cover | None:
    """Return the least score that provably covers `share`, or None with too few units for any.

    Scores may be infinite, but not NaN. `groups` numbers each row's group from 0, and groups
    count equally. The share is of the rows in `among`, if that is given. `nats` pays for a choice.

    >>> least_covering(np.arange(1.0, 101), 0.9, 0.05)
    Cover(score=96.0, misses=Ones(ones=4, n=100))
    """
    return least_within(scores, miss_rate(share), delta, nats, groups, among)


def least_within(
    scores: Floats,
    allowed: float,
    delta: float,
    nats: float,
    groups: Ints | None,
    among: Bools | None,
) -> Cover | None:
    """Do as `least_covering`, given the rate of misses that is `allowed`."""
    among = np.ones(len(scores), bool) if among is None else among
    relevant = scores[among]
    if np.isnan(relevant).any():
        raise ValueError("a score is NaN")

    def cover(score: float) -> Cover:
        return Cover(float(score), rate_of(scores > score, among, groups))

    if groups is None:
        place = len(relevant) - 1 - errors_allowed(len(relevant), allowed, delta, nats=nats)
        return cover(np.partition(relevant, place)[place]) if place < len(relevant) else None
    steps = np.unique(relevant)
    place = bisect_left(steps, True, key=lambda r: proves(cover(r).misses, allowed, delta, nats))
    return cover(steps[place]) if place < len(steps) else None


def units_to_cover(share: float, delta: float, *, nats: float = 0.0) -> int:
    """Return the fewest rows, or groups, on which `least_covering` has an answer.

    >>> units_to_cover(0.9, 0.05)
    29
    """
    return units_within(miss_rate(share), delta, nats)


def units_within(allowed: float, delta: float, nats: float) -> int:
    return math.ceil(log_inverse_delta(delta, nats) / -math.log1p(-max(allowed, 1e-300)))


def units_like(rate: Rate, allowed: float, delta: float, nats: float) -> int:
    """Forecast the fewest units, like those of `rate`, that would pass with no miss at all.

    A group counts for less, the smaller the share of its rows that the rate is about.
    """
    if isinstance(rate, Ones) or not rate.n:
        return units_within(allowed, delta, nats)
    _, shares, counts = rate.unpack()
    odds = max(allowed, 1e-300) / (1 - allowed)
    nats_per_unit = float(np.average(np.log1p(shares * odds), weights=counts))
    return math.ceil(log_inverse_delta(delta, nats) / nats_per_unit)


def rate_of(hits: Bools, among: Bools, groups: Ints | None) -> Rate:
    """Count the rate of `hits` among some rows. With groups, give every row of each."""
    if groups is None:
        return Ones(int(np.count_nonzero(hits & among)), int(np.count_nonzero(among)))
    return Ratio.of(hits, among, groups)


def proves(rate: Rate, limit: float, delta: float, nats: float) -> bool:
    """Test whether the true rate is below `limit`, which lies strictly between 0 and 1."""
    if isinstance(rate, Ratio):
        return rate.n > 0 and rate.proves(limit, delta, nats)
    log_tail = 0.0
    if rate.ones < rate.n:
        log_tail = log_tail_upper(rate.ones, rate.n, limit.as_integer_ratio())
    return log_tail <= -log_inverse_delta(delta, nats)


def tails_used(rate: Rate) -> str:
    """Name the test that `proves` applies, as a theorem's name has it."""
    return "exact binomial tails" if isinstance(rate, Ones) else f"the {rate.theorem}"


def at_least(share: float) -> float:
    """Return the least double that is not below the decimal that was asked for."""
    return round_up(Fraction(repr(float(share))))


def miss_rate(share: float) -> float:
    """Return the rate of misses that leaves `at_least(share)` covered."""
    return round_down(1 - Fraction(at_least(share)))
