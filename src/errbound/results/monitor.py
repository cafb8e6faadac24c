"""Taking outcomes as they arrive, with an alarm. Each argument is with its evidence."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from errbound.bounds import checks
from errbound.bounds.change import STAKES
from errbound.data import vectors
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.anytime import Anytime
from errbound.guarantee.evidence.change import ASSUMPTIONS, Change, Gambler
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import scaled
from errbound.metrics.measures import read_unit, with_range, with_unit
from errbound.results.recent_rows import RecentRows
from errbound.results.running_interval import RunningInterval

if TYPE_CHECKING:
    from errbound.results.change_detector import Onset


class Monitor:
    """An anytime-valid interval for a model's mean loss, or with `scores=True` its mean score.

    `binary`, `range` and `unit` are as in `certify`, but the theorem is settled before any row
    arrives, so Booleans alone do not declare it. With `require`, `alarm` turns true once the loss
    is proven above it (or the score below it), and no further rows are taken.

    Parameters
    ----------
    delta
        The chance of ever making a false claim, however often you look.
    scores
        The values are scores, of which higher is better, and not losses.
    binary
        Declares that only 0 and 1 can occur.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    require
        The worst mean that is acceptable.
    detect_change
        Watch for drift past `require`, in place of giving an interval.
    unit
        What the values are written in, such as "ms" or "$".

    Examples
    --------
    >>> from errbound import Monitor
    >>> monitor = Monitor(binary=True, require=0.1)
    >>> monitor.update([1] * 100), monitor.alarm
    (2, True)

    With `detect_change=True` it is a drift alarm, and gives no interval. The rows may depend on
    each other. `alarm` turns true once it is proven that some row's expected loss, given the rows
    before it, was above `require`. It ever does so falsely with probability at most `delta`.

    >>> monitor = Monitor(binary=True, require=0.05, detect_change=True)
    >>> monitor.update([0] * 10_000 + [1] * 100), monitor.estimated_change.row
    (10008, 10001)
    """

    def __init__(
        self,
        delta: float = 0.05,
        *,
        scores: bool = False,
        binary: bool = False,
        range: Span | None = None,
        require: float | None = None,
        detect_change: bool = False,
        unit: str | None = None,
    ) -> None:
        self.delta, self.scores, self.binary = checks.delta(delta), bool(scores), bool(binary)
        declared, self.range = with_range(with_unit(BoundOptions(), unit), range, self.binary)
        self.assumes_range = declared.assumed_range
        self._graded = False  # some value was neither 0 nor 1
        self.require = None if require is None else checks.real("require", require, *self.range)
        self.detect_change, self.alarm = bool(detect_change), False
        self.unit, usual = read_unit(unit), UNSET if self.binary else ""
        self._measure = usual if self.unit is None else self.unit
        kind: dict[str, Any] = {"binary": self.binary, "higher_is_better": self.scores}
        kind["measure"] = self._measure
        self._seen: RunningInterval | Change
        if not detect_change:
            self._seen = RunningInterval(Anytime(span=self.range, histogram=(), **kind), self.delta)
        elif self.require is None:
            raise InputError("a drift alarm needs the limit to watch; give --require (require=)")
        else:
            idle = (Gambler(0.0, 0.0, 0, 0.0),) * STAKES
            self._seen = Change(
                span=self.range, limit=self.require, n=0, total=0.0, gamblers=idle, **kind
            )

    @classmethod
    def resume(
        cls, certificate: Certificate, require: float | None = None, *, unit: str | None = None
    ) -> Self:
        """Carry on from a monitor's certificate. The caller must pass only rows that are new.

        A drift alarm keeps the `require` that it started with. The unit stays unless one is given.
        """
        if not isinstance(seen := evidence_of(certificate), Anytime | Change):
            raise InputError("this certificate is not a monitor's; start a new Monitor")
        options: dict[str, Any] = {"scores": seen.higher_is_better, "binary": seen.binary}
        options["unit"] = seen.measure or None if unit is None else unit
        if isinstance(seen, Anytime):
            monitor = cls(certificate.delta, range=seen.span, require=require, **options)
            monitor._seen = RunningInterval(replace(seen, measure=monitor._measure), monitor.delta)
            monitor._resume_range(seen)
            monitor.alarm = monitor._seen.breaks(monitor.require)
            return monitor
        if require not in (None, seen.limit):
            raise InputError(
                f"this drift alarm was started with require = {seen.limit!r}; keep to it, since "
                "changing it midway voids the claim"
            )
        if faults := arithmetic_faults(certificate):
            raise InputError(f"the certificate is damaged ({faults[0]}); get a fresh copy")
        options |= {"require": seen.limit, "detect_change": True}
        monitor = cls(certificate.delta, range=seen.span, **options)
        monitor._seen = replace(seen, measure=monitor._measure)
        monitor._resume_range(seen)
        monitor.alarm = seen.rings(monitor.delta)
        return monitor

    def _resume_range(self, seen: Anytime | Change) -> None:
        self.assumes_range = seen.assumed_range is not UNSET
        if isinstance(seen, Anytime):
            self._graded = bool(seen.weights()[1:-1].any())
        else:
            self._graded = bool(seen.assumed_range) or seen.total % 1 != 0

    @property
    def n(self) -> int:
        return self._seen.n

    def update(self, values: Any) -> int:
        """Take one value or several, up to the row that sets off the alarm. Return how many."""
        values = [values] if np.ndim(values) == 0 else values
        if len(values) == 0:
            return 0
        checked = vectors.read_values(values, "values", self.range, self.binary)
        losses, before = scaled(checked.astype(np.float64), self.range, flip=self.scores), self.n
        if self.alarm:
            return 0
        if isinstance(self._seen, Change):
            from errbound.results.change_detector import take

            self._seen = take(self._seen, losses, self.delta)
            self.alarm = self._seen.rings(self.delta)
        else:
            self.alarm = self._seen.take(losses, self.require)
        taken = checked[: self.n - before]
        self._graded |= bool(np.any((taken != 0) & (taken != 1)))
        return len(taken)

    @property
    def certificate(self) -> Certificate:
        """The claim after the rows so far. It is valid however often it is looked at."""
        # False records that the range was not declared, while every value is still 0 or 1.
        assumed_range = self._graded if self.assumes_range else UNSET
        if isinstance(self._seen, Change):
            return replace(self._seen, assumed_range=assumed_range).issue(self.delta, ASSUMPTIONS)
        return self._seen.certify(assumed_range)

    @property
    def estimated_change(self) -> "Onset | None":
        """Once a drift alarm rings, the `row` where the change began and the mean `observed` since.

        Rows count from 1. It is an estimate, and no part of the certificate.
        """
        if not (self.alarm and isinstance(self._seen, Change)):
            return None
        from errbound.results.change_detector import onset

        return onset(self._seen)

    @property
    def recent_rows(self) -> RecentRows:
        """What a saved state keeps beside the certificate, to notice drift."""
        return RecentRows() if isinstance(self._seen, Change) else self._seen.recent
