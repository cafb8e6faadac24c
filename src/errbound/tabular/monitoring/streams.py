"""The running state of a watch on a model: streams of rows, each with its tests and its history."""

import math
import zlib

import msgspec
import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data.row_hashes import scramble
from errbound.guarantee.change_detector import onset, take
from errbound.guarantee.evidence.shift import Breach, Shift
from errbound.guarantee.graded import Count

_MOST_MARKS = 80
_BITS = 2**26
_PROBES = 3
NO_GROUP = 0  # as the hash of a row that stands alone


class Mark(msgspec.Struct, frozen=True, array_like=True):
    """Where a stream stood after `n` rows of its own."""

    n: Count
    row: Count  # among all rows
    totals: list[float]  # of each series


class Stream(msgspec.Struct):
    """The rows of all slices or of one. Each test reads a series, with a value for each row."""

    tests: list[Shift | Breach]
    series: list[Count]  # that each test reads
    latest: Mark
    since: dict[int, Count] = {}  # for each test that rang, the row where its change seems to start
    marks: list[Mark] = []  # at every `step` rows
    step: Count = 16

    def take(self, values: Array, rows: Ints, delta: float) -> None:
        """Bet on values of shape (series, rows). `rows` are their numbers among all rows."""
        if not len(rows):
            return
        before = self.latest
        for place, test in enumerate(self.tests):
            if place in self.since:
                continue
            losses = values[self.series[place]]
            if isinstance(test, Shift) and test.higher_is_better:
                losses = ~losses
            test = take(test, losses, delta)
            self.tests[place] = replace(test, row=int(rows[test.n - before.n - 1]))
            if test.rings(delta):
                self.since[place] = self._row_of(onset(test).row, rows)
        self._extend_history(values, rows)

    def continues(self, fresh: "Stream", delta: float) -> bool:
        """Tell whether a stored stream is one that rows could have made of a `fresh` one."""
        marks = (*self.marks, self.latest)
        if self.series != fresh.series or len(self.tests) != len(fresh.tests) or not self.step:
            return False
        if any(len(mark.totals) != len(fresh.latest.totals) for mark in marks):
            return False
        for place, (test, idle) in enumerate(zip(self.tests, fresh.tests, strict=True)):
            test.check_bets()
            has_rung = place in self.since
            if has_rung != test.rings(delta) or not (has_rung or test.n == self.latest.n):
                return False
            if not math.isclose(test.limit, idle.limit, abs_tol=1e-12):
                return False
            if _options(test) != _options(idle):
                return False
        return set(self.since) <= set(range(len(self.tests)))

    def _row_of(self, n: int, rows: Ints) -> int:
        """Return where the stream's nth row stands among all. For earlier ones, that is a guess."""
        if n > self.latest.n:
            return int(rows[n - self.latest.n - 1])
        marks = self.history
        return max(round(float(np.interp(n, [m.n for m in marks], [m.row for m in marks]))), 1)

    def _extend_history(self, values: Array, rows: Ints) -> None:
        n = self.latest.n + len(rows)
        while n // self.step > _MOST_MARKS:
            self.step *= 2
        self.marks = [mark for mark in self.marks if mark.n % self.step == 0]
        start = 0
        while start < len(rows):
            end = min(start + self.step - self.latest.n % self.step, len(rows))
            totals = np.add(self.latest.totals, values[:, start:end].sum(axis=1))
            self.latest = Mark(self.latest.n + end - start, int(rows[end - 1]), totals.tolist())
            if self.latest.n % self.step == 0:
                self.marks.append(self.latest)
            start = end

    @property
    def history(self) -> list[Mark]:
        """The marks from the start to the latest row. A short last stretch joins the one before."""
        marks = [mark for mark in self.marks if 2 * (self.latest.n - mark.n) >= self.step]
        return [Mark(0, 0, [0.0] * len(self.latest.totals)), *marks, self.latest]

    def means(self, place: int) -> tuple[Ints, Floats]:
        """Return the rows that bound each stretch of the history, and a test's mean in each."""
        marks = self.history
        totals = [mark.totals[self.series[place]] for mark in marks]
        means = np.diff(totals) / np.diff([mark.n for mark in marks])
        test = self.tests[place]
        if isinstance(test, Breach):
            means = np.array([test.unscaled(mean) for mean in means])
        return np.array([mark.row for mark in marks]), means


def _options(test: Shift | Breach) -> tuple[object, ...]:
    return type(test), test.figures, test.higher_is_better, test.span, test.segment


class SeenGroups:
    """The groups that have had a row, in a Bloom filter, so that memory does not grow.

    It never takes an old group for a new one. It may take a new one for old, by its name alone,
    which only leaves out a row.
    """

    def __init__(self, packed: bytes = b"") -> None:
        self._bits: Array | None = None
        if packed:
            unpacked = zlib.decompressobj().decompress(packed, _BITS // 8 + 1)
            if len(unpacked) != _BITS // 8:
                raise ValueError("its groups are damaged")
            self._bits = np.frombuffer(unpacked, np.uint8).copy()

    def packed(self) -> bytes:
        return b"" if self._bits is None else zlib.compress(self._bits.tobytes(), 1)

    def are_new(self, groups: Array) -> Bools:
        """Return the rows that are the first of their groups, given as hashes, and note them."""
        if self._bits is None:
            self._bits = np.zeros(_BITS // 8, np.uint8)
        hashes, first = np.unique(groups, return_index=True)
        probes = np.array([scramble(hashes * _PROBES + k) % _BITS for k in range(_PROBES)])
        places = (probes >> 3).astype(np.int64)
        masks = (1 << (probes & 7)).astype(np.uint8)
        new = np.zeros(len(groups), bool)
        new[first] = ~(self._bits[places] & masks).all(axis=0)
        np.bitwise_or.at(self._bits, places, masks)
        return np.asarray(new | (groups == NO_GROUP))
