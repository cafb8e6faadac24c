"""A weighted mean, E[w l] / E[w], where no weight can pass a declared limit.

Scale the weights and the losses to [0, 1]. A row has a = w l and c = w (1 - l), and a group has
their means over its rows, so that groups count equally but for their rows' weights. The weighted
mean is the ratio E a / E (a + c), which `ratio` bounds. A weight may depend on its own row, label
included, but on no other.

a and c are stored rounded down to a few bits, which keeps the record small and holds no row's
exact weight. The test's values a (1 - t) - c t rise with a and fall with c. So an upper bound takes
a at the top of its step and c at the bottom, and a lower bound the reverse, which only widens them.

**A sample from a pool.** Of N rows, row i is drawn with chance q_i, with replacement, and weighs
1 / (N q_i). The draws are independent however the pool came about, the weighted mean is the pool's
own mean, and E w = 1. So over the whole sample it is E[w l], a plain mean, which Gaffke's bound
takes with no ratio. For a score, l is its shortfall, which is rare among the heavy rows.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from errbound import bounds
from errbound.arrays import Array, Bools, Floats, Ints
from errbound.bounds.rounding import round_up
from errbound.data.vectors import Span, read_span
from errbound.guarantee.graded import Count, Packed, pack, scaled, unscaled
from errbound.guarantee.ratio import least_passing

WEIGHTS_FIXED = (
    "Each row was drawn with its weight. The rule for the weights, and the most that one can be, "
    "were set beforehand."
)
FROM_POOL = (
    "The rows are all those that were drawn from the pool, with the weights that they were given. "
    "The claim is for that pool."
)
MOST_WEIGHT = 2.0  # in a sample from a pool, where half of each row's chance is spread evenly
_BITS = (13, 11, 9, 7)  # the first is kept that leaves few enough different units
_MOST_DISTINCT = 20_000
_SUMS = 2.0**-24  # more than the relative error of a product, and of a mean over 2^28 rows


class RowWeights(NamedTuple):
    """Checked weights, and the most that one could have been."""

    values: Floats
    most: float
    pool: int | None = None  # the rows of the pool, if these were drawn from one
    is_whole: bool = False  # they are all those draws, so the weights' true mean is 1

    def take(self, rows: Ints | slice) -> "RowWeights":
        is_whole = self.is_whole and isinstance(rows, slice) and rows == slice(None)
        return RowWeights(self.values[rows], self.most, self.pool, is_whole)


class WeightedMean(Packed, frozen=True, eq=False, kw_only=True, tag="weighted"):
    """Packs the distinct units' a, then their c, then how many units have each."""

    n: Count
    span: Span
    roundings: Count  # that a value may have suffered
    max_weight: Annotated[float, msgspec.Meta(gt=0)]
    bits: Annotated[int, msgspec.Meta(ge=1, le=53)]
    scaled_mean: float  # before rounding; no bound depends on it
    pool: Count | UnsetType = UNSET
    # Set if the weights' true mean is 1. It says whether the mean of a or of c is bounded.
    plain_mean: Literal["values", "shortfalls"] | UnsetType = UNSET

    @classmethod
    def of(
        cls,
        values: Array,
        weights: RowWeights,
        span: Span,
        groups: Ints | None = None,
        mask: Bools | None = None,
        roundings: int = 0,
    ) -> "WeightedMean":
        """Sum up the values inside `mask`. Give every row of each group."""
        inside = np.ones(len(values), bool) if mask is None else mask
        shares = weights.values / weights.most * inside
        values = np.where(inside, values, span[0])
        parts = np.array([shares * scaled(values, span, flip) for flip in (False, True)])
        parts = parts[:, inside] if groups is None else _group_means(parts, groups, inside)
        total = math.fsum(parts.ravel())
        for bits in _BITS:
            pairs, counts = _distinct(_rounded_down(parts, bits))
            if len(counts) <= _MOST_DISTINCT:
                break
        return cls(
            n=int(counts.sum()) if total else 0,
            span=span,
            roundings=roundings + 1,
            max_weight=weights.most,
            bits=bits,
            pool=UNSET if weights.pool is None else weights.pool,
            plain_mean="values" if weights.is_whole and mask is None and groups is None else UNSET,
            scaled_mean=float(f"{math.fsum(parts[0]) / total:.12g}") if total else 0.0,
            packed=pack(np.vstack([pairs, counts]) if total else np.zeros(0)),
        )

    @property
    def theorem(self) -> str:
        return "Gaffke bound for a weighted mean"

    @property
    def options(self) -> dict[str, Any]:
        return {"bound": "gaffke"}

    def unpack(self) -> Floats:
        if self.pool is not UNSET and self.max_weight != MOST_WEIGHT:
            raise ValueError("its limit on the weights is not that of a sample from a pool")
        if self.pool is UNSET and self.plain_mean is not UNSET:
            raise ValueError("it takes the weights' mean as known, and is no sample from a pool")
        table = self.doubles(3 * self.n).reshape(3, -1)
        a, c, counts = table
        proper = (a >= 0) & (c >= 0) & (a + c <= 1 + _SUMS) & (counts >= 1)
        if not proper.all() or np.any(counts % 1) or counts.sum() != self.n:
            raise ValueError("its values do not match their number or their range")
        return table

    def mean(self) -> float:
        a, c, counts = self.unpack()
        low, high = read_span(self.span)
        if abs(self.scaled_mean - (a @ counts) / ((a + c) @ counts or 1)) > self._step:
            raise ValueError("its mean is not that of its values")
        share = self.scaled_mean
        if self.plain_mean is not UNSET:
            counted = a if self.plain_mean == "values" else c
            share = min(self.max_weight * math.fsum(counted * counts) / self.n, 1.0)
        if self.plain_mean == "shortfalls":
            share = 1 - share
        return low + share * (high - low)

    def for_a_score(self) -> "WeightedMean":
        """Return it as the tally of a quantity in which higher is better."""
        if self.plain_mean is UNSET:
            return self
        return msgspec.structs.replace(self, plain_mean="shortfalls")

    @property
    def assumes(self) -> str:
        return WEIGHTS_FIXED if self.pool is UNSET else FROM_POOL

    @property
    def words(self) -> str:
        if self.pool is not UNSET:
            return f"(in the pool of {self.pool:,} rows, from a weighted sample)"
        return f"(weighted, with weights up to {repr(self.max_weight).removesuffix('.0')})"

    @property
    def _step(self) -> float:
        """The most by which a stored number falls short, as a share of itself."""
        return 2.0 ** (1 - self.bits) + 2 * _SUMS

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        bad, good, counts = self.unpack()
        if not upper:
            bad, good = good, bad
        bad = bad * (1 + self._step)
        good = good * (1 - _SUMS)
        if self.plain_mean is UNSET or not self.n:
            share = least_passing(bad, bad + good, counts, delta, nats)
        elif upper == (self.plain_mean == "values"):
            most = bounds.gaffke_upper(np.minimum(bad, 1), counts, delta, nats=nats)
            share = min(round_up(Fraction(most) * Fraction(self.max_weight)), 1.0)
        else:
            rest = np.minimum(1 - good + 2.0**-52, 1)
            least = 1 - Fraction(bounds.gaffke_upper(rest, counts, delta, nats=nats))
            share = max(round_up(1 - least * Fraction(self.max_weight)), 0.0)
        return unscaled(share, read_span(self.span), upper, self.roundings)


def with_weights_named(subject: str, tallies: Sequence[object]) -> str:
    """Add to a claim's subject that its tallies are weighted, if they are."""
    words = {tally.words if isinstance(tally, WeightedMean) else "" for tally in tallies}
    if len(words) > 1:
        raise ValueError("its tallies are not weighted alike")
    ending = words.pop()
    return f"{subject} {ending}".strip() if ending else subject


def assumed_of_weights(tallies: Sequence[object]) -> tuple[str, ...]:
    return tuple({tally.assumes for tally in tallies if isinstance(tally, WeightedMean)})


def _group_means(parts: Floats, groups: Ints, inside: Bools) -> Floats:
    """Average within each group that has a row inside, in an order that the values fix."""
    order = np.lexsort(parts)
    sums = np.array([np.bincount(groups[order], part[order]) for part in parts])
    present = np.bincount(groups, inside) > 0
    return np.asarray(sums[:, present] / np.bincount(groups)[present])


def _rounded_down(numbers: Floats, bits: int) -> Floats:
    fractions, exponents = np.frexp(numbers)
    return np.asarray(np.ldexp(np.floor(np.ldexp(fractions, bits)), exponents - bits))


def _distinct(parts: Floats) -> tuple[Floats, Ints]:
    """Return the distinct columns and their counts. Complex numbers sort faster than rows do."""
    pairs, counts = np.unique(parts[0] + 1j * parts[1], return_counts=True)
    return np.array([pairs.real, pairs.imag]), counts
