"""Feeding a file or a pipe to a monitor, and resuming without counting a row twice.

A `Watch` is given all the rows again, old and new. It counts them anew, checks at the row where the
state stopped that their digest is the one saved, and only then arms the alarm. An `Appending` watch
starts from the state, and its ledger says which rows are new.

Rows count in the order in which they were logged, and none passes one that waits for its label. So
the rows counted are always the first n of the stream. The bounds hold for every n at once, and so
for this n, however much the labels' delays depend on the outcomes.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import msgspec

from errbound.bounds import checks
from errbound.data.spelling import folded, loosely
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.anytime import Anytime
from errbound.guarantee.evidence.change import Change
from errbound.io.ledger import Ledger, LoggedRows, SeenBatch, cell_names, id_names
from errbound.io.live import (
    BARE,
    Ending,
    half_written_notice,
    is_pipe,
    open_growing,
    open_live,
    piped_chunks,
)
from errbound.io.outcomes import NumberColumn
from errbound.io.results import ResultsFile, results_in, select
from errbound.io.state_file import (
    locked,
    not_a_state,
    require_batch_options,
    require_same_options,
    require_state_file,
    save_state,
)
from errbound.io.tables.cells import Cells
from errbound.io.tables.options import ReadOptions
from errbound.results.files.grouping import KnownColumns
from errbound.results.files.monitor_state import MonitorState, has_unit_range, read_state
from errbound.results.files.request import Request
from errbound.results.files.rows import RowReader
from errbound.results.running_interval import RecentRows
from errbound.wording import counted

Look = Callable[[Certificate], object]
_UNSAVED = {"detect_change": False}  # what an option is if a state does not hold it


class Watched(Protocol):
    """What a watch needs of a `Monitor`."""

    delta: float
    scores: bool
    binary: bool
    range: Span
    assumes_range: bool
    require: float | None
    detect_change: bool
    alarm: bool

    @property
    def n(self) -> int: ...
    @property
    def certificate(self) -> Certificate: ...
    @property
    def recent_rows(self) -> RecentRows: ...
    def update(self, values: Any) -> int: ...
    def _carry_on(self, certificate: Certificate) -> None: ...


def watch_file(
    monitor: Watched,
    path: Path | None,
    request: Request,
    state: Path | None = None,
    *,
    append: bool = False,
    all_new: bool = False,
    every: int | None = None,
    look: Look = print,
) -> "Watch":
    """Feed a new monitor from a file or a pipe, or with no `path` from stdin.

    The request says which columns and rows to read. `look` is called after every `every` rows.
    """
    require_one_outcome(request)
    require_batch_options(state, append, all_new)
    if every is not None:
        checks.count("--every", every, low=1)
    with ExitStack() as stack:
        if state is not None:
            require_state_file(state, path)
            stack.enter_context(locked(state))
        ending = Ending()
        results = _open(path, request, ending, stack)
        kind = Appending if append else Watch
        watch = kind(results, ending, request, monitor, state, all_new)
        watch.is_pipe = is_pipe(path)
        watch.run(every, look)
    results.announce()
    return watch


def require_one_outcome(request: Request) -> None:
    if request.loss and request.score:
        raise InputError("give --loss or --score, not both")
    if bool(request.truth) != bool(request.prediction):
        raise InputError("--truth and --prediction go together; name a column for each")
    if request.truth and (request.loss or request.score or request.range not in (None, UNIT)):
        raise InputError("--truth and --prediction give errors; drop --loss, --score and --range")


def _open(path: Path | None, request: Request, ending: Ending, stack: ExitStack) -> ResultsFile:
    column = request.loss or request.score or request.truth
    read_options = msgspec.convert(request.reading or {}, ReadOptions)
    if path is not None and not is_pipe(path):
        if column is None:
            raise InputError(
                f"say which column of {path} to watch, with --loss or --score, or with --truth "
                "and --prediction"
            )
        dataset = open_growing(path, read_options, column, ending)
        return results_in(dataset, request.where, request.filter, [column])
    chunks = piped_chunks(path, stack)
    dataset = open_live(path or Path("stdin"), chunks, read_options, column, ending)
    where = list(request.where)
    if request.filter is not None:
        where.append(f"filter={request.filter}")
    return select(dataset, where)


class Watch:
    """One run over `results`, which start with any rows that the state has consumed."""

    def __init__(
        self,
        results: ResultsFile,
        ending: Ending,
        request: Request,
        monitor: Watched,
        state: Path | None,
        all_new: bool = False,
    ) -> None:
        self.results = results
        self.monitor = monitor
        self.is_pipe = False
        self._path = state
        self._notices: list[str] = []
        self._hasher = hashlib.sha256()
        self._plain_hasher = hashlib.sha256()
        self._all_new = all_new
        self._ending = ending
        ending.is_whole = self._is_whole

        column = request.loss or request.score or request.truth or BARE
        if not request.prediction:
            results.choose(results.require(column), monitor.scores)
        if results.log.epoch:
            raise InputError(f"{results.path} repeats its samples in epochs; use certify for it")
        self._outcome = NumberColumn(results.require(column), monitor.range, monitor.binary)
        self._prediction = request.prediction and results.require(request.prediction)
        if self._prediction == self._outcome.name:
            raise InputError("--truth and --prediction name one column; name one for each")
        known = KnownColumns(item=request.item and results.require(request.item))
        self._reader = RowReader(results, known, independent=request.independent)
        self._item = self._reader.item
        self._ledger = Ledger(results.path, bool(self._item))

        self._options = {
            "detect_change": monitor.detect_change,
            "require": monitor.require if monitor.detect_change else None,
            "column": column,
            "prediction": request.prediction,
            "item": self._item,
            "where": results.where,
            "delta": monitor.delta,
            "scores": monitor.scores,
            "binary": monitor.binary,
            "range": list(monitor.range),
        }
        self._saved = None if state is None else read_state(state)
        self._written = self._saved
        self.resumed = self._saved.rows if self._saved else 0
        if self._saved:
            self._require_same_options(_UNSAVED | self._saved.options)

    def _require_same_options(self, saved: dict[str, Any]) -> None:
        if folded(saved.get("item") or "") == folded(self._item or ""):
            saved = saved | {"item": self._item}
        require_same_options(self._path, saved, self._options)

    @property
    def waiting(self) -> int:
        """The rows that are not counted yet, from the first that has no label."""
        return 0 if self.monitor.alarm else self._ledger.waiting

    @property
    def half_written(self) -> bool:
        """Whether the last line was left out."""
        return self._ending.waits and not self.monitor.alarm

    @property
    def notices(self) -> list[str]:
        notices = [*self.results.notices, *self._reader.notices, *self._notices]
        path = self.results.path
        if self._ledger.repeats:
            repeats = counted(self._ledger.repeats, "row")
            notices.append(f"Passed over {repeats} of {path} that the state had seen.")
        if self.waiting:
            line = self._ledger.waiting_line
            place = self.results.dataset.reading.at(line) if line else "A row of an earlier batch"
            notices.append(
                f"{place} has no {self._outcome.name!r} yet. Rows count in their order, so "
                f"{counted(self.waiting, 'row')} will wait, and can raise no alarm, until it is "
                "filled in."
            )
        if self.half_written:
            notices.append(half_written_notice(path))
        return notices

    @property
    def certificate(self) -> Certificate:
        return replace(self.monitor.certificate, data_digest=self._digest())

    def run(self, every: int | None = None, look: Look = print) -> None:
        if self._saved and len(self._saved.batches) > 1:
            raise InputError(
                f"{self._path} has taken rows with --append, so cannot check them all again; pass "
                "--append, with which rows that it has seen are passed over"
            )
        require = self.monitor.require
        if self._saved:
            self.monitor.require = None  # an interval's may change, so no alarm among old rows
        self._catch_up(require)
        for rows in self._turns():
            behind = self.resumed - self.monitor.n
            if behind > 0:
                rows = self._take(rows, behind)
                self._catch_up(require)
            self._take_new(rows, every, look)
            if self.monitor.alarm:
                break
        if self.monitor.n < self.resumed:
            few = f"has only {counted(self.monitor.n, 'row')}"
            if self.waiting:
                few = f"has no value in row {self.monitor.n + 1:,}"
            raise self._mismatch("starts with other rows" if self.monitor.alarm else few)
        self._finish()

    def _rows(self) -> Iterator[LoggedRows]:
        # Without ids, a row is known by its other cells.
        by_cells = self._path is not None and not self._item
        others = [name for name in self.results.names if by_cells and name != self._outcome.name]
        # A state that has its range fixed goes on with it, even for an amount.
        for cells, values in self._reader.stream(
            self._outcome,
            self._prediction,
            assumes_range=self.monitor.assumes_range and not has_unit_range(self._saved),
            endless=self.monitor.detect_change,
            more=others,
        ):
            items = cells.text(self._item).to_list() if self._item else [""] * len(values)
            names = id_names(items) if self._item else cell_names(cells, others)
            pairs = zip(values.tolist(), items, strict=True)
            self._ledger.note_cells(cells)
            yield LoggedRows.of(
                cells, names, values, [f"{value!r} {item!r}\n" for value, item in pairs]
            )

    def _turns(self) -> Iterator[LoggedRows]:
        """Yield the rows whose turn has come, and save after each lot."""
        for rows in self._ledger.turns(self._rows()):
            yield rows
            if self._ledger.left and self.is_pipe:  # nothing more in it can count
                return
            self._save(cut_short=True)

    def _is_whole(self, row: Cells) -> bool:
        """Tell whether more characters could not change what a row with no line end counts as."""
        if self.monitor.n < self.resumed:  # an old row, which the digest will check
            return True
        last = self.results.names[-1]
        text = row.text(last)[0]
        if text is None:
            return False
        if last == self._outcome.name and not self._prediction:
            return self.monitor.binary and loosely(text) in ("0", "1")
        if last in (self._outcome.name, self._prediction, self._item, *self.results.where):
            return False
        return bool(self._item) or not isinstance(self, Appending)

    def _take(self, rows: LoggedRows, most: int | None) -> LoggedRows:
        """Give the monitor some rows, and return the rest."""
        taken = self.monitor.update(rows.values[:most])
        self._hasher.update("".join(rows.keys[:taken]).encode())
        plain = rows[:taken].rounded
        self._plain_hasher.update((plain if self._item else plain["value"]).tobytes())
        self._ledger.hand_on(taken)
        return rows[taken:]

    def _take_new(self, rows: LoggedRows, every: int | None, look: Look) -> None:
        while len(rows) and not self.monitor.alarm:
            rows = self._take(rows, every - self.monitor.n % every if every else None)
            if every and self.monitor.n % every == 0:
                look(self.certificate)

    def _catch_up(self, require: float | None) -> None:
        """Once the old rows have all been passed over, check them and arm the alarm."""
        if not self._saved or self.monitor.n < self.resumed:
            return
        as_written = self._digest() == self._saved.digest
        if not as_written and self._plain_hasher.hexdigest() != self._saved.plain_digest:
            raise self._mismatch("starts with other rows")
        self._resume(self.monitor.certificate, require, self.monitor.recent_rows.marks)

    def _finish(self) -> None:
        if self.monitor.n == 0 and not self.waiting and not self.half_written:
            raise self.results.no_rows()
        self._save(cut_short=self._ending.waits or self.monitor.alarm)

    def _resume(self, certificate: Certificate, require: float | None, marks: Any) -> None:
        self.monitor.require = require
        self.monitor._carry_on(certificate)
        self.monitor.recent_rows.restore(marks)

    def _mismatch(self, fault: str) -> InputError:
        return InputError(
            f"{self._path} has consumed {counted(self.resumed, 'row')}, and {self.results.path} "
            f"{fault}; give those same rows first, with the new ones after them, or pass --append "
            "if this is a later batch"
        )

    def _digest(self) -> str:
        return f"sha256:{self._hasher.hexdigest()}"

    def _save(self, cut_short: bool) -> None:
        if self._path is None or self.monitor.n < self.resumed:
            return
        state = MonitorState(
            format="errbound monitor",
            version=1,
            options=self._options,
            rows=self.monitor.n,
            digest=self._digest(),
            certificate=self.certificate.to_dict(),
            batches=self._ledger.batches(cut_short),
            marks=tuple(self.monitor.recent_rows.marks.items()),
            plain_digest=self._plain_digest(),
            remembered=self._ledger.remembered(),
        )
        last = self._written
        same = last and (last.batches, last.remembered) == (state.batches, state.remembered)
        if state.batches and not same:
            save_state(self._path, state)
            self._written = state

    def _plain_digest(self) -> str:
        return self._plain_hasher.hexdigest()


class Appending(Watch):
    """A run over a later batch. Its digest is of the one before it and of the new rows."""

    def run(self, every: int | None = None, look: Look = print) -> None:
        assert self._path is not None
        saved = self._saved
        if saved:
            self._restore(self._path, saved)
        if self.monitor.alarm:
            self._notices.append(f"No row was taken, as the alarm in {self._path} has rung.")
            return
        try:
            for rows in self._turns():
                self._take_new(rows, every, look)
                if self.monitor.alarm:
                    break
        except InputError:  # so that the batch can be mended, and given again
            if saved and self._written is not saved:
                save_state(self._path, saved)
            elif self._written is not saved:
                self._path.unlink(missing_ok=True)
            raise
        self._finish()
        if saved and not saved.remembered and self._item and not self._ledger.repeats:
            self._notices.append(
                f"{self._path} holds no ids for its first {counted(saved.rows, 'row')}, so a batch "
                "that starts among them is not recognised. Check that this one does not."
            )

    def _restore(self, path: Path, saved: MonitorState) -> None:
        held = Certificate.from_dict(saved.certificate)
        faults = arithmetic_faults(held)
        if faults:
            raise not_a_state(path, faults[0])
        same_rows = held.n == saved.rows and held.data_digest == saved.digest
        if not same_rows or _options_of(held) != _options_of(self.monitor.certificate):
            raise not_a_state(path, "its certificate is for other rows or options")
        self._resume(held, self.monitor.require, saved.marks)
        self._hasher.update(saved.digest.encode())
        self._ledger = Ledger(
            self.results.path,
            bool(self._item),
            saved.batches or [SeenBatch.of_digest(saved.rows, saved.digest)],
            saved.remembered,
            all_new=self._all_new,
        )

    def _plain_digest(self) -> str:
        if self._saved:
            return self._saved.plain_digest if self.monitor.n == self.resumed else ""
        return super()._plain_digest()

    def _digest(self) -> str:
        if self._saved and self.monitor.n == self.resumed:
            return self._saved.digest
        return super()._digest()


def _options_of(certificate: Certificate) -> tuple[object, ...]:
    """Return what a monitor was started with, as its evidence has it."""
    evidence = evidence_of(certificate)
    if not isinstance(evidence, Anytime | Change):
        return ()
    kind = (type(evidence), evidence.binary, evidence.higher_is_better)
    return certificate.delta, tuple(evidence.span), kind
