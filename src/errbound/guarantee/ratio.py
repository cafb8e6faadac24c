"""A rate among some of the rows, where rows come in groups that count equally.

In a group, let b be the share of rows that the rate is about, and a <= b the share that also
count for it. The rate on a random row of a random group is r = E a / E b. For any t, the value
x = a + t (1 - b) lies in [0, 1], and its mean is t + (r - t) E b. So at t = r its mean is t, and
Gaffke's test takes that mean for less than t with probability at most delta.

That test's tail is the chance that a sum of the a - t b and of 1 - t, with exponential weights,
is positive. It falls as t rises. So if the test passes at some t below r, it passes at r too,
and the least t that passes is an upper bound. Groups with b = 0 add nothing to the sum.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds.gaffke import gaffke_proves
from errbound.data.vectors import UNIT, Span
from errbound.guarantee.graded import Count, Packed, pack

_ROUNDING = 2.0**-49  # more than the seven roundings in an x can lose
_HALVINGS = 32


class Ratio(Packed, frozen=True, eq=False, kw_only=True, tag="ratio"):
    """Packs the distinct pairs' a, then their b, then how many groups have each."""

    n: Count  # groups that have any row that the rate is about

    @classmethod
    def of(cls, hits: Bools, mask: Bools, groups: Ints) -> "Ratio":
        """Count the rate of `hits` among the rows in `mask`. Give every row of each group."""
        sizes = np.bincount(groups)
        among = np.bincount(groups, mask)
        both = np.bincount(groups, hits & mask)
        return cls.of_shares(
            both[among > 0] / sizes[among > 0], among[among > 0] / sizes[among > 0]
        )

    @classmethod
    def of_shares(cls, a: Floats, b: Floats) -> "Ratio":
        """Take each unit's a and b, where b is above 0, and each is off by one rounding at most."""
        pairs, counts = np.unique([a, b], axis=1, return_counts=True)
        return cls(n=int(counts.sum()), packed=pack(np.vstack([pairs, counts])))

    @property
    def span(self) -> Span:
        return UNIT

    @property
    def theorem(self) -> str:
        return "Gaffke bound for a ratio"

    @property
    def options(self) -> dict[str, Any]:
        return {"bound": "gaffke"}

    def unpack(self) -> Floats:
        table = self.doubles(3 * self.n).reshape(3, -1)
        a, b, counts = table
        proper = (a >= 0) & (a <= b) & (b > 0) & (b <= 1) & (counts >= 1)
        if not proper.all() or np.any(counts % 1) or counts.sum() != self.n:
            raise ValueError("its values do not match their number or their range")
        return table

    def mean(self) -> float:
        a, b, counts = self.unpack()
        return math.fsum(a * counts) / math.fsum(b * counts)

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        a, b, counts = self.unpack()
        if not upper:
            a = b - a
        limit = Fraction(least_passing(a, b, counts, delta, nats))
        return limit if upper else 1 - limit

    def proves(self, limit: float, delta: float, nats: float) -> bool:
        """Test whether the rate is below `limit`, at one evaluation of the tail."""
        a, b, counts = self.unpack()
        return _passes(a, b, counts, limit, delta, nats)


def least_passing(a: Floats, b: Floats, counts: Floats, delta: float, nats: float) -> float:
    """Bound E a / E b from above, where counts[i] units have a[i] and b[i]."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS if len(a) else 0):
        t = (low + high) / 2
        if _passes(a, b, counts, t, delta, nats):
            high = t
        else:
            low = t
    return high


def _passes(a: Floats, b: Floats, counts: Floats, t: float, delta: float, nats: float) -> bool:
    return gaffke_proves(np.minimum(a + t * (1 - b) + _ROUNDING, 1), counts, t, delta, nats=nats)
