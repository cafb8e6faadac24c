"""Where a threshold means the same on rounded scores as on the scores before rounding.

That is at the edge of the rounding step, which is read from the scores.
`guarantee.evidence.threshold` says why that needs no delta.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats

_MOST_DIGITS = 12
_EXAMINED = 300  # values whose digits are counted
_NEARBY = 4  # values on each side of a threshold
_PILE = 10  # times as many equal scores as is usual
_HUGE = 1e300


class _Edge(NamedTuple):
    step: float  # that ends here
    place: float


class _Grid(NamedTuple):
    """Evenly spaced values, which are held to within a `noise`."""

    origin: Fraction
    step: Fraction
    noise: float = 0.0

    def edge(self, threshold: float, sign: int) -> _Edge:
        place = (Fraction(threshold) + sign * Fraction(self.noise) - self.origin) / self.step
        cell = math.floor(place) if sign > 0 else math.ceil(place)
        return _Edge(float(self.step), float(self.origin + (cell + Fraction(sign, 2)) * self.step))


class _Digits(NamedTuple):
    """Values with so many significant digits in a base, held to within a relative `noise`."""

    base: int
    digits: int
    noise: float = 0.0

    def step(self, size: float) -> Fraction:
        return Fraction(self.base) ** (math.floor(math.log(size, self.base)) + 1 - self.digits)

    def edge(self, threshold: float, sign: int) -> _Edge:
        if abs(threshold) < 1 / _HUGE:
            return _Edge(0.0, threshold)
        outward = math.copysign(1, threshold) * sign  # the step changes at each power of the base
        size = abs(threshold) * (1 + outward * self.base**-self.digits / 4)
        return _Grid(Fraction(0), self.step(size), self.noise * size).edge(threshold, sign)


class _Floats(NamedTuple):
    """Values of a short floating type, or their shortest spellings."""

    kind: type[np.float16 | np.float32]
    spelt: bool

    def edge(self, threshold: float, sign: int) -> _Edge:
        if abs(threshold) >= np.finfo(self.kind).max.item() or not threshold:
            return _Edge(0.0, threshold)
        last = self.kind(threshold)  # the last value before the edge
        overshoot = sign * (float(str(last) if self.spelt else last) - threshold)
        if overshoot and self.kind is np.float32:  # no score is there, and the step is negligible
            return _Edge(0.0, threshold)
        if overshoot > 0:
            last = np.nextafter(last, self.kind(-sign * math.inf))
        near, far = float(last), float(np.nextafter(last, self.kind(sign * math.inf)))
        # NumPy compares in the short type, in which the exact middle might become the neighbour.
        return _Edge(abs(far - near), math.nextafter((near + far) / 2, near))


_Reading = _Grid | _Digits | _Floats


class Rounding:
    """How some scores, of shape (rows, columns), may have been rounded."""

    def __init__(self, scores: Floats) -> None:
        self._scores = scores
        self._values, self._counts = np.unique(scores, return_counts=True)

    @cached_property
    def _readings(self) -> list[_Reading]:
        return list(_readings(self._values))

    @cached_property
    def _complements(self) -> list[_Reading]:
        """Of two columns that add up to 1, one may have been rounded and the other computed."""
        if self._scores.shape[1] != 2 or np.abs(self._scores.sum(axis=1) - 1).max() > 1e-6:
            return []
        readings = [each for column in self._scores.T for each in _readings(np.unique(column))]
        if any(isinstance(reading, _Grid) for reading in self._readings):
            return [reading for reading in readings if not isinstance(reading, _Grid)]
        return readings

    def edge(self, threshold: float, sign: int) -> float:
        """Move a threshold to its step's edge: the lower for >= and `sign` -1, or the upper for >.

        >>> Rounding(np.array([[0.15], [0.2], [0.35]])).edge(0.2, -1)
        0.175
        """
        if max(abs(threshold), np.abs(self._values[[0, -1]]).max()) > _HUGE:
            return threshold
        edges = [reading.edge(threshold, sign) for reading in self._readings + self._complements]
        for reading in self._complements:
            step, mirrored = reading.edge(1 - threshold, -sign)
            edges.append(_Edge(step, 1 - mirrored))
        step, edge = max(edges, key=lambda edge: edge.step, default=_Edge(0.0, threshold))
        if threshold in self._values and sign * (edge - threshold) < 0:
            edge += sign * step  # a score of the other column, which must keep its side
        gap = self._gap_between_ties(threshold)
        if gap > 2.5 * step:
            edge = threshold + sign * gap / 2
            for grid in self._readings:
                if isinstance(grid, _Grid):
                    edge = grid.edge(edge, sign).place
        return self._short_of_neighbour(threshold, edge, sign)

    @property
    def is_mixed(self) -> bool:
        """Whether many scores pile up on a coarser grid than the rest, so there is no one step."""
        piles = self._counts >= _PILE * np.median(self._counts)
        if np.count_nonzero(piles) < 3 or self._counts[piles].sum() < self._counts.sum() / 10:
            return False
        return bool(np.diff(np.flatnonzero(piles)).min() > 1)

    def has_ties_at(self, threshold: float) -> bool:
        return bool(self._counts[self._values == threshold].sum() > 1)

    def _gap_between_ties(self, threshold: float) -> float:
        """Return the least gap between the scores nearby if they tie, and else 0.

        It is the step of scores that were rounded and then transformed, clipped or rounded again.
        """
        place = int(np.searchsorted(self._values, threshold))
        if place == len(self._values) or self._values[place] != threshold:
            return 0.0
        near = slice(max(place - _NEARBY, 0), place + _NEARBY + 1)
        if self._counts[place] == 1 and np.count_nonzero(self._counts[near] > 1) < 3:
            return 0.0
        gaps = np.diff(self._values[near])
        gaps = gaps[gaps > 1e-12 * abs(threshold)]
        return float(gaps.min()) if len(gaps) else 0.0

    def _short_of_neighbour(self, threshold: float, edge: float, sign: int) -> float:
        """No score that was seen changes sides, unless it is the threshold but for noise."""
        distances = sign * (self._values - threshold)
        reach = sign * (edge - threshold)
        crossed = distances[(distances > reach / 10) & (distances <= reach)]
        return threshold + sign * float(crossed.min()) / 2 if len(crossed) else edge + 0.0


def _readings(values: Floats) -> Iterator[_Reading]:
    """Yield each way of rounding that gives these distinct, sorted values."""
    some = values[:: len(values) // _EXAMINED + 1]
    size = float(np.abs(values).max())
    noise = 2.0**-50
    grid = _grid(values, noise * max(size, 1))
    for kind in (np.float32, np.float16):
        if size > np.finfo(kind).max.item():
            break
        if np.all(values.astype(kind) == values):
            yield _Floats(kind, spelt=False)
            noise = float(np.finfo(kind).eps)
            grid = grid or _grid(values, noise * size)
        elif all(float(str(kind(value))) == value for value in some):
            yield _Floats(kind, spelt=True)
    if grid is not None:
        yield grid
    some = np.abs(some[np.abs(some) > 1 / _HUGE])
    noise = 2.0**-50 if noise == 2.0**-50 else 2.0**-23
    for reading in _digits(some, noise):
        # Every grid has few digits. It takes several values to show that the step grows.
        if grid is None or sum(reading.step(value) > 1.5 * grid.step for value in some) >= 3:
            yield reading


def _digits(sizes: Floats, noise: float) -> Iterator[_Digits]:
    if not len(sizes):
        return
    if np.all(np.frexp(sizes)[0] * 2**8 % 1 == 0):
        yield _Digits(2, 8)  # bfloat16
    leading = sizes / 10 ** np.floor(np.log10(sizes))
    for digits in range(1, min(_MOST_DIGITS, int(-math.log10(noise)) - 1) + 1):
        whole = leading * 10 ** (digits - 1)
        if np.all(np.abs(whole - np.rint(whole)) <= noise * whole):
            yield _Digits(10, digits, noise)
            return


def _grid(values: Floats, noise: float) -> _Grid | None:
    """Return the coarsest grid that has all the values, if it is much coarser than their noise."""
    if np.any((values != 0) & (np.abs(values) <= noise)):  # tiny scores are not all zero
        return None
    for decimals in range(_MOST_DIGITS + 1):
        if noise * 10**decimals > 0.1:
            break
        scaled = values * 10**decimals
        whole = np.rint(scaled).astype(np.int64)
        if np.abs(scaled - whole).max() <= noise * 10**decimals:
            step = int(np.gcd.reduce(whole - whole[0])) or 1
            unit = Fraction(1, 10**decimals)
            return _Grid(int(whole[0]) * unit, step * unit, noise)
    gaps = np.diff(values)
    gaps = gaps[gaps > 2 * noise]
    if not len(gaps) or gaps.min() < 100 * noise:
        return None
    span = Fraction(values[-1]) - Fraction(values[0])
    even = span / round(span / Fraction(gaps.min()))  # as for thirds
    places = (values - values[0]) / float(even)
    if np.abs(places - np.rint(places)).max() * float(even) > 2 * noise:
        return None
    return _Grid(Fraction(values[0]), even, 2 * noise)
