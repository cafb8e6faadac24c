"""Centres for kernels that are no training rows: each mixes five neighbouring units.

Means with known weights are a linear system that can be solved for the rows, and weights that are
the same in every column can be read off whole numbers. So each column of each centre has random
weights of its own, from a generator that the model's file does not give away.
"""

import math
from typing import Protocol

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.compiled import in_place, plain
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.rarity import (
    SHARED_BY,
    count_units,
    is_shared,
    secret_seed,
)

_NEIGHBOURS = 8  # among which a centre's units are drawn
_PARTS = np.array([2.0] + [1.0] * (SHARED_BY - 1))  # theirs in it on average, the nearest first
_MOST_ROWS = 3000  # among which the neighbours are found
_FULL = 0.8  # the share of all combinations of categories, past which rows leave no room
_REDRAWS = 8  # of a centre that equals a row


class Embedding(Protocol):
    def embed(self, x: Floats) -> Floats: ...

    def distances(self, points: Floats, centres: Floats) -> Floats: ...


class Mixer:
    """Makes centres from encoded rows. Neighbours are of one class, as far as it has units."""

    def __init__(
        self, x: Floats, numeric: int, units: Ints, space: Embedding, classes: Ints | None = None
    ) -> None:
        self.points = space.embed(x)
        self._x, self._numeric, self._units, self._space = x, numeric, units, space
        self._classes = np.zeros(len(x), np.int64) if classes is None else classes
        self._rng = np.random.default_rng(secret_seed(0, x))
        self._pool = _mixable_rows(x, units)
        self._donors = _without_rare_codes(x, numeric, units)[self._pool]
        self._rows = np.unique(_as_records(self.points))

    def around(self, rows: Ints) -> Floats:
        """Return an encoded centre near each of these rows. A few may have to go without."""
        anchors, anchor_of_centre = np.unique(rows, return_inverse=True)
        near = self._neighbours(anchors)[anchor_of_centre]
        draws = np.where(near < 0, 2, self._rng.random(near.shape))
        draws[:, 0] = -1
        parents = np.take_along_axis(near, np.argsort(draws, axis=1)[:, :SHARED_BY], axis=1)
        centres = self._mix(parents)
        unsafe = np.flatnonzero(self._are_rows(centres))
        for _ in range(_REDRAWS):
            if not len(unsafe):
                break
            centres[unsafe] = self._strayed(centres[unsafe])
            unsafe = unsafe[self._are_rows(centres[unsafe])]
        return np.delete(centres, unsafe, axis=0)

    def _neighbours(self, rows: Ints) -> Ints:
        """Return places in the pool, nearest first and each of another unit; then -1."""
        distances = self._space.distances(self.points[rows], self.points[self._pool])
        near = np.full((len(rows), _NEIGHBOURS), -1)
        find_nearest(
            plain(distances, np.float32),
            plain(self._classes[rows], np.int64),
            plain(self._classes[self._pool], np.int64),
            plain(self._units[self._pool], np.int64),
            np.empty(_NEIGHBOURS),
            near,
        )
        return near

    def _mix(self, parents: Ints) -> Floats:
        """A number is a weighted mean of the parents', and a category is that of one of them."""
        numbers, codes = np.split(self._donors[parents], [self._numeric], axis=2)
        weights = _PARTS[:, None] * self._rng.uniform(0.3, 1, numbers.shape)
        means = (weights * numbers).sum(axis=1) / weights.sum(axis=1)
        chosen = self._rng.choice(SHARED_BY, codes[:, :1].shape, p=_PARTS / _PARTS.sum())
        taken = np.take_along_axis(codes, chosen, axis=1)[:, 0]
        return np.hstack([means, taken], dtype=np.float32)

    def _strayed(self, centres: Floats) -> Floats:
        """Take one column of each centre from units that need not be near."""
        count, width = centres.shape
        parents = self._rng.integers(len(self._pool), size=(count, SHARED_BY))
        far = self._mix(parents)
        changed = self._rng.integers(width, size=(count, 1)) == np.arange(width)
        return np.where(changed, far, centres)

    def _are_rows(self, centres: Floats) -> Bools:
        records = _as_records(self._space.embed(centres))
        places = np.searchsorted(self._rows, records) % len(self._rows)
        return np.asarray(self._rows[places] == records)


def has_room(x: Floats, layout: Layout, units: Ints) -> bool:
    """Categories alone may have too few combinations that no row has."""
    rows = _mixable_rows(x, units)
    if layout.numeric or not len(rows):
        return len(rows) > 0
    combinations = math.prod(len(np.unique(column)) for column in x[rows].T)
    return len(rows) / _FULL < combinations


def _mixable_rows(x: Floats, units: Ints) -> Ints:
    """Return different rows of enough units to make a centre from, or else none."""
    spaced = np.linspace(0, len(x) - 1, min(len(x), _MOST_ROWS)).astype(int)
    rows = spaced[np.sort(np.unique(_as_records(x[spaced]), return_index=True)[1])]
    return rows if is_shared(rows, units) else rows[:0]


def _as_records(x: Floats) -> Array:
    """Return each row as one item, so that rows can be sorted and compared."""
    rows = np.ascontiguousarray(x + 0.0)  # which makes -0 into 0
    return rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]


def _without_rare_codes(x: Floats, numeric: int, units: Ints) -> Floats:
    """The code for all rare levels may itself be rare. The commonest then stands in for it."""
    x = x.copy()
    for column in x[:, numeric:].T:
        codes = column.astype(np.int64)
        sharing = count_units(codes, units)
        column[sharing[codes] < SHARED_BY] = sharing.argmax()
    return x


@in_place
def find_nearest(
    distances: Floats, wanted: Ints, classes: Ints, units: Ints, gaps: Floats, near: Ints
) -> None:
    """Keep for each row a sorted list, in which a nearer row of a unit replaces a further one."""
    for i in range(len(distances)):
        best = near[i]
        gaps[:] = np.inf
        for j in range(len(units)):
            gap = np.float64(distances[i, j]) + 1e6 * (classes[j] != wanted[i])
            if gap >= gaps[-1]:
                continue
            place = 0
            while place < len(best) - 1 and best[place] >= 0 and units[best[place]] != units[j]:
                place += 1
            if gap >= gaps[place]:
                continue
            while place and gaps[place - 1] > gap:
                best[place], gaps[place] = best[place - 1], gaps[place - 1]
                place -= 1
            best[place], gaps[place] = j, gap
