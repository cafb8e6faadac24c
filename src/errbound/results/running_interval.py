"""The running state of an anytime-valid interval. The argument is with its evidence."""

import math
from dataclasses import replace

import numpy as np
from msgspec import UNSET, UnsetType

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds.mixture import BETS, log_gains
from errbound.data.vectors import UNIT
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.anytime import ASSUMPTIONS, GRID, PARTS, STEPS, Anytime
from errbound.guarantee.graded import scaled
from errbound.metrics.values import BINARY_HINT
from errbound.results.recent_rows import RecentRows

_BLOCK = 4096


class RunningInterval:
    def __init__(self, seen: Anytime, delta: float) -> None:
        self.delta, self.scores, self.binary = delta, seen.higher_is_better, seen.binary
        self.range, self._weights = seen.span, seen.weights()
        self.measure = seen.measure
        self._gains: Floats | None = None
        total = sum(point * weight for point, weight in seen.histogram)
        self.recent = RecentRows(self.n, total)

    @property
    def n(self) -> int:
        return int(self._weights.sum()) // PARTS

    def take(self, losses: Floats, require: float | None) -> bool:
        """Take scaled losses, up to one that proves `require` broken. Tell whether one did."""
        ticks, taken, alarm = (losses * (STEPS * PARTS)).astype(np.int64), 0, False
        while taken < len(ticks) and not alarm:
            block = ticks[taken : taken + _BLOCK]
            suspect = self._suspects(block, require)
            block = block[: suspect.argmax() + 1] if suspect.any() else block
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
        hinted = not self.binary and self.range == UNIT and not self._weights[1:-1].any()
        issued = seen.issue(self.delta, ASSUMPTIONS)
        drift = self.recent.notices(self._weights, issued)
        return replace(issued, notices=(*drift, *(BINARY_HINT,) * (hinted and self.n > 0)))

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
        limit, needed = max(limit, 1e-15), -math.log(self.delta) - 1e-6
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
