"""Graded values: scaling them to [0, 1], storing them, and their histogram.

A histogram is bounded by Gaffke's bound, which ignores the values' order.

Past `MOST_DISTINCT` values, each is known only by its cell of a fixed grid, and counts as that
cell's worse edge. The bound rises with every loss, so this can only widen it, and it does not
matter that the data decide whether the grid is used. The edges crowd towards the ends of the
range, where small means need them. A value that lies on an edge stays there.
"""

import base64
import math
import zlib
from fractions import Fraction
from typing import Annotated, Any

import msgspec
import numpy as np

from errbound import bounds
from errbound.arrays import Array, Floats
from errbound.bounds import checks
from errbound.data.vectors import UNIT, Span, read_span

Count = Annotated[int, msgspec.Meta(ge=0, le=checks.MOST_UNITS)]
MOST_DISTINCT = 4096
_HALF = 2 * (np.arange(2**12 + 1) / 2**13) ** 2
EDGES = np.concatenate([_HALF, 1 - _HALF[-2::-1]])  # these are exact, and part of the format
_CELLS = 2 * len(EDGES) - 1  # cell 2k is edge k itself, and 2k + 1 what lies before the next
_TICKS = 2**42
_BLOCK = 2**18


class Packed(msgspec.Struct, frozen=True, eq=False, kw_only=True, tag_field="kind"):
    """Little-endian doubles, deflated, in Base64."""

    packed: str

    def __eq__(self, other: object) -> bool:
        """Compare the numbers themselves, since builds of zlib pack them differently."""
        return isinstance(other, type(self)) and self._plain() == other._plain()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def _plain(self) -> dict[str, object]:
        return msgspec.structs.asdict(self) | {"packed": self.unpack().tobytes()}

    def unpack(self) -> Floats:
        """Return the numbers, or raise ValueError if they cannot be what they claim."""
        raise NotImplementedError

    def doubles(self, most: int) -> Floats:
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(self.packed), 8 * most + 1)
        except zlib.error as error:
            raise ValueError(f"its values are damaged ({error})") from None
        return np.frombuffer(data, "<f8")


def pack(values: Array) -> str:
    return base64.b64encode(zlib.compress(values.astype("<f8").tobytes(), 1)).decode()


def scaled(values: Array, span: Span, flip: bool) -> Floats:
    """Map `span` onto [0, 1]. With `flip`, its top goes to 0."""
    low, high = span
    return np.clip((high - values if flip else values - low) / (high - low), 0, 1)


def scaling_error(span: Span, roundings: int) -> float:
    """Return how far rounding can have moved a scaled value."""
    low, high = span
    return (4 + roundings * max(abs(low), abs(high)) / (high - low)) * 2.0**-52


def unscaled(share: float, span: Span, upper: bool, roundings: int) -> Fraction:
    """Carry an upper bound on scaled losses back, with an allowance for their rounding."""
    exact = Fraction(share)
    low, high = map(Fraction, span)
    if roundings or span != UNIT or not upper:
        exact = min(exact + Fraction(scaling_error(span, roundings)), Fraction(1))
    return low + exact * (high - low) if upper else high - exact * (high - low)


class Histogram(Packed, frozen=True, eq=False, kw_only=True, tag="histogram"):
    """Packs the distinct values, or else the cells, in rising order; and then their counts."""

    n: Count
    span: Span
    roundings: Count  # that a value may have suffered, as a group's mean or a difference
    scaled_mean: float | None = None  # of the values themselves, if they are on the grid

    @property
    def theorem(self) -> str:
        return "Gaffke bound"

    @property
    def options(self) -> dict[str, Any]:
        return {"bound": "gaffke"}

    @property
    def total(self) -> float:
        return self.mean() * self.n

    def unpack(self) -> Floats:
        table = self.doubles(2 * _CELLS).reshape(2, -1)
        values, counts = table
        if self.scaled_mean is None:
            low, high = read_span(self.span)
            integers = counts
        else:
            low, high = 0, _CELLS - 1
            integers = table
        whole = np.all(counts >= 1) and not np.any(integers % 1)
        if not (np.all((values >= low) & (values <= high)) and whole and counts.sum() == self.n):
            raise ValueError("its values do not match their number or their range")
        return table

    def losses(self, upper: bool) -> tuple[Floats, Floats]:
        """Return the scaled values, or for a lower bound their shortfalls, and their counts."""
        values, counts = self.unpack()
        if self.scaled_mean is None:
            return scaled(values, self.span, flip=not upper), counts
        cells = values.astype(np.int64)
        if upper:
            return EDGES[(cells + 1) // 2], counts
        return 1 - EDGES[cells // 2], counts

    def mean(self) -> float:
        values, counts = self.unpack()
        low, high = self.span
        if self.scaled_mean is None:
            return min(max(math.fsum(values * counts) / self.n, low), high)
        above = float(self.losses(upper=True)[0] @ counts) / self.n
        below = float(self.losses(upper=False)[0] @ counts) / self.n
        if not 1 - below - 1e-9 <= self.scaled_mean <= above + 1e-9:
            raise ValueError("its mean is not that of its histogram")
        return low + self.scaled_mean * (high - low)

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        share = 1.0
        if self.n:
            losses, counts = self.losses(upper)
            share = bounds.gaffke_upper(losses, counts, delta, nats=nats)
        return unscaled(share, self.span, upper, self.roundings)


class HistogramBuilder:
    """Builds a histogram from checked values, in any order and batches, in constant memory."""

    def __init__(self, span: Span, roundings: int = 0) -> None:
        self._span = span
        self._roundings = roundings
        self._values: Floats = np.zeros(0)
        self._counts: Floats = np.zeros(0)
        self._cells: Floats | None = None
        self._ticks = 0  # a sum of whole numbers does not depend on their order

    def add(self, batch: Array) -> "HistogramBuilder":
        for start in range(0, len(batch), _BLOCK):
            values, counts = np.unique(batch[start : start + _BLOCK] + 0.0, return_counts=True)
            shares = scaled(values, self._span, flip=False)
            self._ticks += int(np.rint(shares * _TICKS).astype(np.int64) @ counts)
            if self._cells is None:
                values, place = np.unique(np.append(self._values, values), return_inverse=True)
                counts = np.bincount(place, np.append(self._counts, counts))
                if len(values) <= MOST_DISTINCT:
                    self._values = values
                    self._counts = counts
                    continue
                self._cells = np.zeros(_CELLS)
                shares = scaled(values, self._span, flip=False)
            above = np.searchsorted(EDGES, shares)
            self._cells += np.bincount(2 * above - (EDGES[above] > shares), counts, _CELLS)
        return self

    def finish(self) -> Histogram:
        values = self._values
        counts = self._counts
        mean = None
        if self._cells is not None:
            values = np.flatnonzero(self._cells)
            counts = self._cells[self._cells > 0]
            mean = self._ticks / (_TICKS * int(counts.sum()))
        return Histogram(
            n=int(counts.sum()),
            span=self._span,
            roundings=self._roundings,
            scaled_mean=mean,
            packed=pack(np.append(values, counts)),
        )
