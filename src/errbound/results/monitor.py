"""Taking outcomes as they arrive, with an alarm. Each argument is with its evidence."""

import copy
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from errbound.bounds import checks
from errbound.data import vectors
from errbound.data.vectors import Span
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.anytime import Anytime
from errbound.guarantee.evidence.change import ASSUMPTIONS, NO_ROWS, Change
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.shift import Breach, Shift
from errbound.guarantee.graded import scaled
from errbound.metrics.measures import read_unit, with_range, with_unit
from errbound.results.reading import Results, naming_keywords, require_column_names
from errbound.results.running_interval import RecentRows, RunningInterval
from errbound.wording import counted, one_line

if TYPE_CHECKING:
    from errbound.guarantee.change_detector import Onset
    from errbound.io.files import PathLike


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
        self.delta = checks.delta(delta)
        self.scores = bool(scores)
        self.binary = bool(binary)
        declared, self.range = with_range(with_unit(BoundOptions(), unit), range, self.binary)
        self.assumes_range = declared.assumed_range
        self.require = None if require is None else checks.real("require", require, *self.range)
        self.detect_change = bool(detect_change)
        self.unit = read_unit(unit)
        self._measure: str | UnsetType = UNSET if self.binary else ""
        if self.unit is not None:
            self._measure = self.unit
        self._start()

    def _start(self) -> None:
        """Go back to no rows."""
        self.alarm = False
        self.waiting = 0  # rows that `watch` has not counted yet, from the first with no label
        self._graded = False  # some value was neither 0 nor 1
        self._saved_rows = 0  # that `watch` has put in a state file
        fields: dict[str, Any] = {
            "span": self.range,
            "binary": self.binary,
            "higher_is_better": self.scores,
            "measure": self._measure,
        }
        self._seen: RunningInterval | Change
        if not self.detect_change:
            self._seen = RunningInterval(Anytime(histogram=(), **fields), self.delta)
        elif self.require is None:
            raise InputError("a drift alarm needs the limit to watch; give --require (require=)")
        else:
            self._seen = Change(limit=self.require, **NO_ROWS, **fields)

    def __repr__(self) -> str:
        if self.n == 0:
            return one_line(self, "no rows yet")
        state = "alarm" if self.alarm else "no alarm"
        return one_line(self, f"{counted(self.n, 'row')}, {state}")

    @classmethod
    def resume(
        cls, certificate: Certificate, require: float | None = None, *, unit: str | None = None
    ) -> Self:
        """Carry on from a monitor's certificate. The caller must pass only rows that are new.

        A drift alarm keeps the `require` that it started with. The unit stays unless one is given.
        """
        seen = evidence_of(certificate)
        if not isinstance(seen, Anytime | Change) or isinstance(seen, Shift | Breach):
            raise InputError("this certificate is not a monitor's; start a new Monitor")
        if isinstance(seen, Change) and require is None:
            require = seen.limit
        if unit is None and seen.measure:
            unit = seen.measure
        _require_same_limit(seen, require)
        monitor = cls(
            certificate.delta,
            scores=seen.higher_is_better,
            binary=seen.binary,
            range=seen.span,
            require=require,
            detect_change=isinstance(seen, Change),
            unit=unit,
        )
        monitor.assumes_range = seen.assumed_range is not UNSET
        monitor._carry_on(certificate)
        return monitor

    def _carry_on(self, certificate: Certificate) -> None:
        """Take the rows of a certificate that a monitor with these options gave."""
        seen = evidence_of(certificate)
        assert isinstance(seen, Anytime | Change)
        _require_same_limit(seen, self.require)
        if self.unit is None and seen.measure:
            self.unit = self._measure = seen.measure
        if isinstance(seen, Anytime):
            self._seen = RunningInterval(replace(seen, measure=self._measure), self.delta)
            self._graded = bool(seen.weights()[1:-1].any())
            self.alarm = self._seen.breaks(self.require)
            return
        faults = arithmetic_faults(certificate)
        if faults:
            raise InputError(f"the certificate is damaged ({faults[0]}); get a fresh copy")
        self._seen = replace(seen, measure=self._measure)
        self._graded = bool(seen.assumed_range) or seen.total % 1 != 0
        self.alarm = seen.rings(self.delta)

    @naming_keywords()
    def watch(
        self,
        results: Results,
        *columns: str,
        state: "PathLike | None" = None,
        append: bool = False,
        all_new: bool = False,
        item: str | None = None,
        independent: bool = False,
        every: int | None = None,
        callback: Callable[[Certificate], object] = print,
    ) -> Certificate:
        """Take the rows of a file in their order, as `errbound monitor` does.

        A row with no label yet holds up those after it, and `waiting` says how many there are.

        Parameters
        ----------
        results
            One file, from `read_results`. It is read as it stands, so it may have grown since.
        *columns
            The name of the column of losses or scores, or those of the true and predicted labels.
        state
            A file to resume from and save to, which the command can use too. The results must
            start with the rows that it has consumed, and those are not counted again.
        append
            The results are a later batch, as after a log is rotated. Rows that the state has seen
            are passed over.
        all_new
            With `append`, declares that no row was seen before, however alike they look.
        item
            The column that names the items, none of which may be listed twice. "" for none.
        independent
            Declares that the rows are independent draws, even if an id such as "user_id" repeats.
        every, callback
            Call `callback` with the certificate after every so many rows.

        Returns
        -------
        Certificate
            The claim after the last row taken. If the rows are refused, the monitor is unchanged.
        """
        from errbound.results.files.request import Request
        from errbound.results.files.watch import watch_file

        if self.n > (0 if state is None else self._saved_rows):
            raise InputError(
                "this monitor has taken rows that could be lost or counted twice; start a new "
                "one, and pass state= each time to carry on from earlier rows"
            )
        if not isinstance(results, Results):
            raise InputError("watch takes what read_results returns; for values, call update")
        require_column_names(item=item)
        request = Request(
            item=item,
            independent=bool(independent),
            where=results.where,
            filter=results.filter,
            reading=results.read_options.declared() or None,
            **self._column_flags(columns),
        )
        path = results._only_file()
        fresh = copy.copy(self)
        fresh._start()
        saved = None if state is None else Path(state)
        watch = watch_file(
            fresh, path, request, saved, append=append, all_new=all_new, every=every, look=callback
        )
        for notice in watch.notices:
            warnings.warn(notice, Notice, stacklevel=2)
        vars(self).update(vars(fresh))
        self.waiting = watch.waiting
        self._saved_rows = 0 if state is None else self.n
        return watch.certificate

    def _column_flags(self, columns: Sequence[str]) -> dict[str, Any]:
        if not 1 <= len(columns) <= 2 or not all(isinstance(name, str) for name in columns):
            raise InputError(
                "name the column of losses or scores, or those of the true and predicted labels"
            )
        if len(columns) == 1:
            return {"score" if self.scores else "loss": columns[0]}
        if self.scores or not self.binary:
            raise InputError("two columns of labels give errors; watch with Monitor(binary=True)")
        return {"truth": columns[0], "prediction": columns[1]}

    @property
    def n(self) -> int:
        return self._seen.n

    def update(self, values: Any) -> int:
        """Take one value or several, up to the row that sets off the alarm. Return how many."""
        values = [values] if np.ndim(values) == 0 else values
        if len(values) == 0:
            return 0
        checked = vectors.read_values(values, "values", self.range, self.binary)
        losses = scaled(checked.astype(np.float64), self.range, flip=self.scores)
        before = self.n
        if self.alarm:
            return 0
        if isinstance(self._seen, Change):
            from errbound.guarantee.change_detector import take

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
        from errbound.guarantee.change_detector import onset

        return onset(self._seen)

    @property
    def recent_rows(self) -> RecentRows:
        """What a saved state keeps beside the certificate, to notice drift."""
        return RecentRows() if isinstance(self._seen, Change) else self._seen.recent


def _require_same_limit(seen: Anytime | Change, require: float | None) -> None:
    if isinstance(seen, Change) and require != seen.limit:
        raise InputError(
            f"this drift alarm was started with require = {seen.limit!r}; keep to it, since "
            "changing it midway voids the claim"
        )


def monitor_for(state: Path | None, delta: float, range: Span | None, **options: Any) -> Monitor:
    """Return a new monitor to carry on from a state file.

    A state on the range 0 to 1 goes on with it, even for a unit that would have to declare one.
    """
    from errbound.results.files.monitor_state import has_unit_range, read_state

    if range is not None or state is None or not has_unit_range(read_state(state)):
        return Monitor(delta, range=range, **options)
    monitor = Monitor(delta, range=(0, 1), **options)
    monitor.assumes_range = not monitor.binary
    return monitor
