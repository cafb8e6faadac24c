"""The running state of an anytime-valid interval. The argument is with its evidence."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from msgspec import UNSET, UnsetType

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds.mixture import BETS, log_gains
from errbound.bounds.recent import order_nats
from errbound.data.vectors import UNIT
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.anytime import ASSUMPTIONS, GRID, PARTS, STEPS, Anytime
from errbound.guarantee.graded import scaled
from errbound.metrics.values import BINARY_HINT
from errbound.wording import counted

_BLOCK = 4096
LEVEL = 1e-3  # the most that one look at an unchanging stream risks a notice
_SHORTEST = 3  # marks are 2**3 rows apart, or more
Mark = tuple[int, int]  # rows, and their total loss in units of 1 / (STEPS * PARTS)


class RecentRows:
    """Notices that a monitor's recent rows contradict its earlier ones.

    The running total is marked at the last two multiples of each power of two. So a mark lies
    within a small factor of any distance back, and the marks do not depend on the batches.
    """

    def __init__(self, rows: int = 0, total: int = 0) -> None:
        self._rows = rows
        self._total = total
        self._resumed = {rows: total} if rows else {}  # which is all that a certificate tells
        self.marks = dict(self._resumed)

    def restore(self, marks: Iterable[Mark]) -> None:
        """Take the marks of the monitor that this one carries on from."""
        restored = dict(marks)
        if restored:
            self.marks = restored
            self._resumed = {}

    def add(self, ticks: Ints) -> None:
        sums = np.cumsum(ticks)
        start = self._rows
        end = start + len(ticks)
        if end >> _SHORTEST > start >> _SHORTEST:
            powers = range(_SHORTEST, end.bit_length())
            due = {((end >> power) - back) << power for power in powers for back in (0, 1)}
            kept = self._resumed | {row: self.marks[row] for row in due & self.marks.keys()}
            new = {row: self._total + int(sums[row - start - 1]) for row in due if row > start}
            self.marks = dict(sorted((kept | new).items()))
        self._rows = end
        self._total += int(sums[-1])

    def notices(self, weights: Ints, claim: Certificate) -> tuple[str, ...]:
        """Test the rows on each side of each mark against all of them, which have `weights`."""
        marks = [mark for mark in self.marks.items() if 0 < mark[0] < self._rows]
        if not marks:
            return ()
        before = np.array(marks, np.float64) / [1, STEPS * PARTS]
        after = np.array([self._rows, self._total / (STEPS * PARTS)]) - before
        points = np.flatnonzero(weights)
        runs = np.concatenate([before, after])
        nats = order_nats(GRID[points], weights[points] / PARTS, runs[:, 0], runs[:, 1])
        # One side's total fixes the other's, so the better of the two bounds costs nothing.
        nats = nats.reshape(2, -1).max(axis=0)
        best = int(nats.argmax())
        if nats[best] < math.log(2 * len(marks) / LEVEL):
            return ()
        best_end, worst_end = claim.range[::-1] if claim.higher_is_better else claim.range
        earlier, recent = (
            claim.figure(best_end + (worst_end - best_end) * total / rows)
            for rows, total in (before[best], after[best])
        )
        return (
            f"The last {counted(int(after[best, 0]), 'row')} have an observed {claim.quantity} of "
            f"{recent}, against {earlier} before them. Rows from one unchanging population would "
            "hardly differ so, and drift voids the interval. To watch for a change, use "
            "--detect-change (detect_change=True).",
        )


class RunningInterval:
    """The rows so far, as weights on a grid of losses."""

    def __init__(self, seen: Anytime, delta: float) -> None:
        self.delta = delta
        self.scores = seen.higher_is_better
        self.binary = seen.binary
        self.range = seen.span
        self._weights = seen.weights()
        self.measure = seen.measure
        self._gains: Floats | None = None
        total = sum(point * weight for point, weight in seen.histogram)
        self.recent = RecentRows(self.n, total)

    @property
    def n(self) -> int:
        return int(self._weights.sum()) // PARTS

    def take(self, losses: Floats, require: float | None) -> bool:
        """Take scaled losses, up to one that proves `require` broken. Tell whether one did."""
        ticks = (losses * (STEPS * PARTS)).astype(np.int64)
        taken = 0
        alarm = False
        while taken < len(ticks) and not alarm:
            block = ticks[taken : taken + _BLOCK]
            suspect = self._suspects(block, require)
            if suspect.any():
                block = block[: suspect.argmax() + 1]
            point, part = _shared(block)
            np.add.at(self._weights, point, PARTS - part)
            np.add.at(self._weights, point + 1, part)
            self.recent.add(block)
            taken += len(block)
            alarm = bool(suspect.any()) and self.breaks(require)
        return alarm

    def certify(self, assumed_range: bool | UnsetType = UNSET) -> Certificate:
        points = np.flatnonzero(self._weights)
        seen = Anytime(
            binary=self.binary,
            higher_is_better=self.scores,
            span=self.range,
            measure=self.measure,
            assumed_range=assumed_range,
            histogram=tuple(zip(points.tolist(), self._weights[points].tolist(), strict=True)),
        )
        issued = seen.issue(self.delta, ASSUMPTIONS)
        notices = self.recent.notices(self._weights, issued)
        only_outcomes = self.n > 0 and self.range == UNIT and not self._weights[1:-1].any()
        if only_outcomes and not self.binary:
            notices = (*notices, BINARY_HINT)
        return replace(issued, notices=notices)

    def breaks(self, require: float | None) -> bool:
        if require is None:
            return False
        claim = self.certify()
        return claim.upper < require if self.scores else claim.lower > require

    def _suspects(self, ticks: Ints, require: float | None) -> Bools:
        """Mark the rows after which the alarm may ring. `breaks` has the last word."""
        if require is None:
            return np.zeros(len(ticks), bool)
        limit = float(scaled(np.array(require), self.range, flip=self.scores))
        if limit == 1:
            return np.zeros(len(ticks), bool)
        limit = max(limit, 1e-15)
        needed = -math.log(self.delta) - 1e-6
        if self.binary:
            from scipy.special import betaln

            wrong = self._weights[-1] // PARTS + np.cumsum(ticks > 0)
            right = self.n + np.arange(1, len(ticks) + 1) - wrong
            wealth = betaln(wrong + 0.5, right + 0.5) - math.log(math.pi)
            wealth -= wrong * math.log(limit) + right * math.log1p(-limit)
            return np.asarray((wealth >= needed) & (wrong > limit * (wrong + right)))
        if self._gains is None:
            self._gains = log_gains(1 - GRID, 1 - limit)
        point, part = _shared(ticks)
        share = (part / PARTS)[:, None]
        steps = (1 - share) * self._gains[point] + share * self._gains[point + 1]
        paths = self._weights / PARTS @ self._gains + np.cumsum(steps, axis=0)
        top = paths.max(axis=1)
        total = np.exp(np.maximum(paths - top[:, None], -700)).sum(axis=1)
        return np.asarray(top + np.log(total / (2 * BETS)) >= needed)


def _shared(ticks: Ints) -> tuple[Ints, Ints]:
    """Return the grid point below each value, and the weight that goes to the one above."""
    point = np.minimum(ticks // PARTS, STEPS - 1)
    return point, ticks - point * PARTS
