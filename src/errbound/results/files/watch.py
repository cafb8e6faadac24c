"""Feeding a file or a pipe to a monitor, and resuming without counting a row twice.

A `Watch` is given all the rows again, old and new. It passes over as many as the state has
consumed, checks that their digest is the one saved, and only then takes new ones. An `Appending`
watch is given new rows alone, and refuses a batch that it knows.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults
from errbound.io.results import ResultsFile
from errbound.results.files.batches import Recogniser, SeenBatch
from errbound.results.files.monitor_rows import RowReader, WatchedColumns, WatchedRows
from errbound.results.files.monitor_state import MonitorState, not_a_state, read_state, write_state
from errbound.results.monitor import Monitor
from errbound.wording import counted

Look = Callable[[Certificate], None]
_UNSAVED = {"detect_change": False}  # what an option is if a state does not hold it


class Watch:
    """One run over `results`. `look` is called after every `every` rows."""

    def __init__(
        self, results: ResultsFile, asked: WatchedColumns, monitor: Monitor, state: Path | None
    ) -> None:
        self.results, self.monitor, self._path = results, monitor, state
        self._notices: list[str] = []
        self._reader = RowReader(results, asked, monitor)
        self._options = _fixed_options(asked._replace(item=self._reader.item), results, monitor)
        self._hasher = hashlib.sha256()
        self._earlier: Sequence[SeenBatch] = ()
        self._recogniser = Recogniser((), named=False)
        self._saved = None if state is None else read_state(state)
        self.resumed = self._saved.rows if self._saved else 0
        if self._saved:
            old = _UNSAVED | self._saved.options
            if changed := [key for key, value in self._options.items() if old.get(key) != value]:
                raise InputError(
                    f"{state} was started with {changed[0]} = {old.get(changed[0])!r}; pass the "
                    "same options, since changing them midway voids the claim"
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
        for rows in self._reader.read():
            if self._path and self._recogniser.is_curious:
                self._recogniser.read(rows.values.tolist(), rows.keys)
            if (behind := self.resumed - self.monitor.n) > 0:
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

    def _take(self, rows: WatchedRows, most: int | None) -> WatchedRows:
        """Give the monitor some rows, and return the rest."""
        taken = self.monitor.update(rows.values[:most])
        self._hasher.update("".join(rows.keys[:taken]).encode())
        return rows._replace(values=rows.values[taken:], keys=rows.keys[taken:])

    def _take_new(self, rows: WatchedRows, every: int | None, look: Look) -> None:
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
        assumes_range = self.monitor.assumes_range
        self.monitor = Monitor.resume(certificate, require, unit=self.monitor.unit)
        self.monitor.assumes_range = assumes_range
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
        if saved := self._saved:
            self._restore(self._path, saved)
        if self.monitor.alarm:
            self._notices.append(f"No row was taken, as the alarm in {self._path} has rung.")
            return
        self._recogniser = Recogniser(self._earlier, named=bool(self._reader.item))
        try:
            self._append(every, look)
        except InputError:  # so that the batch can be mended, and given again
            if self.monitor.n > self.resumed:
                write_state(self._path, saved) if saved else self._path.unlink(missing_ok=True)
            raise
        if self.monitor.n == 0:
            raise self.results.no_rows()

    def _restore(self, path: Path, saved: MonitorState) -> None:
        held, fresh = Certificate.from_dict(saved.certificate), self.monitor.certificate
        if faults := arithmetic_faults(held):
            raise not_a_state(path, faults[0])
        terms = [(c.delta, c.quantity, c.range, c.theorem) for c in (held, fresh)]
        if (held.n, held.data_digest, terms[0]) != (saved.rows, saved.digest, terms[1]):
            raise not_a_state(path, "its certificate is for other rows or options")
        self._resume(held, self.monitor.require, saved.marks)
        self._hasher.update(saved.digest.encode())
        self._earlier = saved.batches or [SeenBatch.of_digest(saved.rows, saved.digest)]

    def _append(self, every: int | None, look: Look) -> None:
        known = self._recogniser
        for rows in self._reader.read(all_columns=True):
            if known.is_curious:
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
        if (repeat := self._recogniser.repeat) and repeat.certain:
            raise InputError(
                f"{self._path} has already seen {self.results.path}, as a batch from which it "
                f"took {counted(repeat.batch.taken, 'row')}; give only rows that are new. If "
                "these are new and merely equal, give them together with the next batch"
            )

    def _digest(self) -> str:
        unchanged = self._saved and self.monitor.n == self.resumed
        return self._saved.digest if self._saved and unchanged else super()._digest()


def _fixed_options(asked: WatchedColumns, results: ResultsFile, monitor: Monitor) -> dict[str, Any]:
    return {
        "detect_change": monitor.detect_change,
        "require": monitor.require if monitor.detect_change else None,
        "column": asked.column,
        "prediction": asked.prediction,
        "item": asked.item or None,
        "where": results.where,
        "delta": monitor.delta,
        "scores": monitor.scores,
        "binary": monitor.binary,
        "range": list(monitor.range),
    }
