"""Feeding a file or a pipe to a monitor, and resuming without counting a row twice.

A `Watch` is given all the rows again, old and new. It passes over as many as the state has
consumed, checks that their digest is the one saved, and only then takes new ones. An `Appending`
watch is given new rows alone, and refuses a batch that it knows.
"""

import hashlib
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, cast

import msgspec

from errbound.bounds import checks
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.anytime import Anytime
from errbound.guarantee.evidence.change import Change
from errbound.io.files import is_stream, require_writable
from errbound.io.live import BARE, open_live
from errbound.io.outcomes import NumberColumn
from errbound.io.results import ResultsFile, open_results, select
from errbound.io.tables.options import ReadOptions
from errbound.results.files.grouping import KnownColumns
from errbound.results.files.monitor_state import (
    MonitorState,
    Recogniser,
    SeenBatch,
    has_unit_range,
    locked,
    not_a_state,
    read_state,
    write_state,
)
from errbound.results.files.request import Request
from errbound.results.files.rows import RowReader, StreamedRows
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
    every: int | None = None,
    look: Look = print,
) -> "Watch":
    """Feed a new monitor from a file or a pipe, or with no `path` from stdin.

    The request says which columns and rows to read. `look` is called after every `every` rows.
    """
    require_one_outcome(request)
    if append and state is None:
        raise InputError("--append adds to a saved state; name it with --state")
    if every is not None:
        checks.count("--every", every, low=1)
    with ExitStack() as stack:
        if state is not None:
            require_state_file(state, path)
            stack.enter_context(locked(state))
        results = _open(path, request, stack)
        kind = Appending if append else Watch
        watch = kind(results, request, monitor, state)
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


def require_state_file(state: Path, results: Path | None) -> None:
    if is_stream(state) and not state.is_dir():
        raise InputError(f"a state is read as well as written, so cannot be {state}; name a file")
    require_writable(state, [results] if results else [])


def _open(path: Path | None, request: Request, stack: ExitStack) -> ResultsFile:
    column = request.loss or request.score or request.truth
    read_options = msgspec.convert(request.reading or {}, ReadOptions)
    if path is not None and not (path.is_fifo() or path.is_char_device()):
        if column is None:
            raise InputError(
                f"say which column of {path} to watch, with --loss or --score, or with --truth "
                "and --prediction"
            )
        return open_results(path, request.where, request.filter, read_options, [column])
    if path is None and sys.stdin is None:
        raise InputError("stdin is closed; pipe the results in, or name a file")
    stream = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
    dataset = open_live(
        path or Path("stdin"), cast(io.BufferedIOBase, stream), read_options, column
    )
    where = list(request.where)
    if request.filter is not None:
        where.append(f"filter={request.filter}")
    return select(dataset, where)


class Watch:
    """One run over `results`, which start with any rows that the state has consumed."""

    def __init__(
        self, results: ResultsFile, request: Request, monitor: Watched, state: Path | None
    ) -> None:
        self.results = results
        self.monitor = monitor
        self._path = state
        self._notices: list[str] = []
        self._hasher = hashlib.sha256()
        self._earlier: Sequence[SeenBatch] = ()
        self._recogniser = Recogniser((), named=False)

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

        self._options = {
            "detect_change": monitor.detect_change,
            "require": monitor.require if monitor.detect_change else None,
            "column": column,
            "prediction": request.prediction,
            "item": self._reader.item,
            "where": results.where,
            "delta": monitor.delta,
            "scores": monitor.scores,
            "binary": monitor.binary,
            "range": list(monitor.range),
        }
        self._saved = None if state is None else read_state(state)
        self.resumed = self._saved.rows if self._saved else 0
        if self._saved:
            self._require_same_options(_UNSAVED | self._saved.options)

    def _require_same_options(self, saved: dict[str, Any]) -> None:
        for name, value in self._options.items():
            if saved.get(name) != value:
                raise InputError(
                    f"{self._path} was started with {name} = {saved.get(name)!r}; pass the same "
                    "options, since changing them midway voids the claim"
                )

    def _batches(self, all_columns: bool = False) -> Iterator[StreamedRows]:
        # A state that has its range fixed goes on with it, even for an amount.
        return self._reader.stream(
            self._outcome,
            self._prediction,
            assumes_range=self.monitor.assumes_range and not has_unit_range(self._saved),
            endless=self.monitor.detect_change,
            all_columns=all_columns,
        )

    @property
    def notices(self) -> list[str]:
        return [*self.results.notices, *self._reader.notices, *self._notices]

    @property
    def certificate(self) -> Certificate:
        return replace(self.monitor.certificate, data_digest=self._digest())

    def run(self, every: int | None = None, look: Look = print) -> None:
        if self._saved and len(self._saved.batches) > 1:
            raise InputError(
                f"{self._path} has taken rows with --append, so cannot check them all again; pass "
                "--append and the new rows alone"
            )
        require = self.monitor.require
        if self._saved:
            self.monitor.require = None  # an interval's may change, so no alarm among old rows
        self._catch_up(require)
        for rows in self._batches():
            if self._path and self._recogniser.needs_rows:
                self._recogniser.read(rows.values.tolist(), rows.keys)
            behind = self.resumed - self.monitor.n
            if behind > 0:
                rows = self._take(rows, behind)
                self._catch_up(require)
            self._take_new(rows, every, look)
            self._save()
            if self.monitor.alarm:
                break
        if self.monitor.n < self.resumed:
            few = f"has only {counted(self.monitor.n, 'row')}"
            raise self._mismatch("starts with other rows" if self.monitor.alarm else few)
        if self.monitor.n == 0:
            raise self.results.no_rows()

    def _take(self, rows: StreamedRows, most: int | None) -> StreamedRows:
        """Give the monitor some rows, and return the rest."""
        taken = self.monitor.update(rows.values[:most])
        self._hasher.update("".join(rows.keys[:taken]).encode())
        return rows.after(taken)

    def _take_new(self, rows: StreamedRows, every: int | None, look: Look) -> None:
        while len(rows.values) and not self.monitor.alarm:
            rows = self._take(rows, every - self.monitor.n % every if every else None)
            if every and self.monitor.n % every == 0:
                look(self.certificate)

    def _catch_up(self, require: float | None) -> None:
        """Once the old rows have all been passed over, check them and arm the alarm."""
        if not self._saved or self.monitor.n < self.resumed:
            return
        if self._digest() != self._saved.digest:
            raise self._mismatch("starts with other rows")
        self._resume(self.monitor.certificate, require, self.monitor.recent_rows.marks)

    def _resume(self, certificate: Certificate, require: float | None, marks: Any) -> None:
        self.monitor.require = require
        self.monitor._carry_on(certificate)
        self.monitor.recent_rows.restore(marks)

    def _mismatch(self, fault: str) -> InputError:
        return InputError(
            f"{self._path} has consumed {counted(self.resumed, 'row')}, and {self.results.path} "
            f"{fault}; give those same rows first, with the new ones after them, or pass --append "
            "if all of these are new"
        )

    def _digest(self) -> str:
        return f"sha256:{self._hasher.hexdigest()}"

    def _save(self) -> None:
        if self._path is not None and self.monitor.n > self.resumed:
            taken = self.monitor.n - sum(batch.taken for batch in self._earlier)
            state = MonitorState(
                format="errbound monitor",
                version=1,
                options=self._options,
                rows=self.monitor.n,
                digest=self._digest(),
                certificate=self.certificate.to_dict(),
                batches=(*self._earlier, self._recogniser.batch(taken)),
                marks=tuple(self.monitor.recent_rows.marks.items()),
            )
            write_state(self._path, state)


class Appending(Watch):
    """A run over new rows alone. Its digest is of the one before it and of those rows."""

    def run(self, every: int | None = None, look: Look = print) -> None:
        assert self._path is not None
        saved = self._saved
        if saved:
            self._restore(self._path, saved)
        if self.monitor.alarm:
            self._notices.append(f"No row was taken, as the alarm in {self._path} has rung.")
            return
        self._recogniser = Recogniser(self._earlier, named=bool(self._reader.item))
        try:
            self._append(every, look)
        except InputError:  # so that the batch can be mended, and given again
            if self.monitor.n > self.resumed and saved:
                write_state(self._path, saved)
            elif self.monitor.n > self.resumed:
                self._path.unlink(missing_ok=True)
            raise
        if self.monitor.n == 0:
            raise self.results.no_rows()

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
        self._earlier = saved.batches or [SeenBatch.of_digest(saved.rows, saved.digest)]

    def _append(self, every: int | None, look: Look) -> None:
        known = self._recogniser
        for rows in self._batches(all_columns=True):
            if known.needs_rows:
                known.read(rows.values.tolist(), rows.keys, rows.texts())
            self._refuse_repeat()
            self._take_new(rows, every, look)
            if not known.in_doubt:  # till then, nothing is kept and no alarm is believed
                self._save()
                if self.monitor.alarm:
                    break
        if known.in_doubt:
            known.end()
            self._refuse_repeat()
            self._save()
        if known.repeat:
            self._notices.append(
                f"{self.results.path} starts with the {counted(known.repeat.batch.taken, 'row')} "
                "of an earlier batch. They are too alike to be sure of, and were counted as new."
            )

    def _refuse_repeat(self) -> None:
        repeat = self._recogniser.repeat
        if repeat and repeat.certain:
            raise InputError(
                f"{self._path} has already seen {self.results.path}, as a batch from which it "
                f"took {counted(repeat.batch.taken, 'row')}; give only rows that are new. If "
                "these are new and merely equal, give them together with the next batch"
            )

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
