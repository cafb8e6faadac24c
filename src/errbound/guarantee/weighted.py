"""A weighted mean, E[w l] / E[w], where no weight can pass a declared limit.

Scale the weights and the losses to [0, 1]. A row has a = w l and c = w (1 - l), and a group has
their means over its rows, so that groups count equally but for their rows' weights. The weighted
mean is the ratio E a / E (a + c), which `ratio` bounds. A weight may depend on its own row, label
included, but on no other.

a and c are stored rounded down to a few bits, which keeps the record small and holds no row's
exact weight. The test's values a (1 - t) - c t rise with a and fall with c. So an upper bound takes
a at the top of its step and c at the bottom, and a lower bound the reverse, which only widens them.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data.vectors import Span, read_span
from errbound.guarantee.graded import Count, Packed, pack, scaled, unscaled
from errbound.guarantee.ratio import least_passing

WEIGHTS_FIXED = (
    "Each row was drawn with its weight. The rule for the weights, and the most that one can be, "
    "were set beforehand."
)
_BITS = (13, 11, 9, 7)  # the first is kept that leaves few enough different units
_MOST_DISTINCT = 20_000
_SUMS = 2.0**-24  # more than the relative error of a product, and of a mean over 2^28 rows


class RowWeights(NamedTuple):
    """Checked weights, and the most that one could have been."""

    values: Floats
    most: float

    def take(self, rows: Ints | slice) -> "RowWeights":
        return RowWeights(self.values[rows], self.most)


class WeightedMean(Packed, frozen=True, eq=False, kw_only=True, tag="weighted"):
    """Packs the distinct units' a, then their c, then how many units have each."""

    n: Count
    span: Span
    roundings: Count  # that a value may have suffered
    max_weight: Annotated[float, msgspec.Meta(gt=0)]
    bits: Annotated[int, msgspec.Meta(ge=1, le=53)]
    scaled_mean: float  # before rounding; no bound depends on it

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
        return low + self.scaled_mean * (high - low)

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
        share = least_passing(bad, bad + good, counts, delta, nats)
        return unscaled(share, read_span(self.span), upper, self.roundings)


def with_weights_named(subject: str, tallies: Sequence[object]) -> str:
    """Add to a claim's subject that its tallies are weighted, if they are."""
    limits = {tally.max_weight if isinstance(tally, WeightedMean) else None for tally in tallies}
    if len(limits) > 1:
        raise ValueError("its tallies are not weighted alike")
    limit = limits.pop()
    if limit is None:
        return subject
    return f"{subject} (weighted, with weights up to {repr(limit).removesuffix('.0')})".strip()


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
