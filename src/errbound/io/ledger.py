"""Which rows of an input are new, and whose turn has come, from one run to the next.

A row is a name and a value. The name is its id or, without ids, its other cells. The value is any
number, or NaN while it is not known. Rows are handed on once each, in the order in which they first
appeared, so one whose value is not known holds up those after it.
"""

import hashlib
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from errbound.arrays import Array, Bools, Floats
from errbound.data.grouping import names_identifier
from errbound.data.spelling import canonical, folded, name_words
from errbound.errors import InputError
from errbound.guarantee.graded import Count
from errbound.io.tables.cells import Cells, as_array
from errbound.io.tables.dates import looks_like_date
from errbound.io.tables.opening import is_unnamed
from errbound.wording import counted

WINDOW = 100_000  # the latest rows that are remembered, and the most that may wait
BATCHES = 1000  # the latest batches that are known by their first rows, however long they are
CHANGES = 32  # from one row to the next, after which two equal runs of rows are no coincidence
_NO_COINCIDENCE = 16  # rows on end that each equal an earlier one, where rows seldom do
_LANDMARKS = 1024  # ids that are kept from all over the past
_OPENING = 2**16  # rows that settle whether a long batch is an earlier one
_PIECE = 2**14
_DIGITS = 16
_ROW = np.dtype([("name", "<u8"), ("value", "<f8")])
_NO_NAME = 0x0123456789ABCDEF
_ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_TIME_WORDS = frozenset({"time", "timestamp", "ts", "datetime", "at"})


class SeenBatch(msgspec.Struct, frozen=True, omit_defaults=True):
    """An earlier input. `digests` are of its keys up to rows 1, 2, 4 and so on, and a last row."""

    taken: Count  # of its first rows, which are counted or wait their turn
    digests: dict[int, str]
    first: int | None = None  # the name of its first row
    end: Count = 0  # the rows that had been handed on when it ended
    cut_short: bool = False
    layout: str = ""  # rows without ids have comparable names only if this is equal
    # A batch with no `first` has these instead.
    varied: bool = False  # its digests cover only an opening, which cannot recur by chance
    whole: str | None = None  # a digest of all its cells as they were written

    @classmethod
    def of_digest(cls, rows: int, digest: str) -> "SeenBatch":
        """Stand for rows of which nothing is known but their digest."""
        return cls(rows, {rows: digest.removeprefix("sha256:")[:_DIGITS]})

    @property
    def opening(self) -> int:
        """The number of first rows by which it is known."""
        return max((row for row in self.digests if row <= _OPENING), default=min(self.digests))


class LedgerState(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a ledger keeps besides its batches. Rows are stored as 16 bytes each."""

    rows: Count = 0  # handed on since it began
    latest: bytes = b""
    queue: bytes = b""
    left: Count = 0  # rows of the last batch that wait and are not in the queue
    landmarks: dict[int, int] = {}  # names, by the number of their row

    def __post_init__(self) -> None:
        if len(self.latest) % _ROW.itemsize or len(self.queue) % _ROW.itemsize:
            raise ValueError("its rows are cut short")
        if not all(0 <= name < 2**64 for name in self.landmarks.values()):
            raise ValueError("its ids are damaged")

    def all_waiting(self) -> "LedgerState | None":
        """Return its state had no value been known, or None if it cannot tell every row apart."""
        table = np.frombuffer(self.latest, _ROW).copy()
        if len(np.unique(table["name"])) < self.rows:
            return None
        table["value"] = np.nan
        return LedgerState(queue=table.tobytes())


@dataclass(frozen=True)
class LoggedRows:
    """Some rows in their order."""

    table: Array  # of names and values
    keys: list[str]  # the text that stands for each row in a digest
    lines: Array
    # Whatever else the caller needs of each row. It is not stored, so such rows must never wait.
    carried: Array | None = None

    @classmethod
    def of(cls, cells: Cells, names: Array, values: Floats, keys: list[str]) -> "LoggedRows":
        table = np.empty(len(values), _ROW)
        table["name"] = names
        table["value"] = values
        return cls(table, keys, as_array(cells.lines))

    @classmethod
    def stored(cls, packed: bytes) -> "LoggedRows":
        table = np.frombuffer(packed, _ROW)
        return cls(table, _keys(table), np.zeros(len(table), np.int64))

    @classmethod
    def named(
        cls, cells: Cells, names: Array, values: Floats, carried: Array | None = None
    ) -> "LoggedRows":
        """Return rows for which their names and values stand in a digest."""
        rows = cls.of(cells, names, values, [])
        return cls(rows.table, _keys(rows.table), rows.lines, carried)

    @property
    def names(self) -> Array:
        return self.table["name"]

    @property
    def values(self) -> Floats:
        return self.table["value"]

    @property
    def rounded(self) -> Array:
        """The table with its values to seven digits, since a spreadsheet drops the last few."""
        table = self.table.copy()
        fractions, powers = np.frexp(self.values)
        table["value"] = np.ldexp(fractions.astype(np.float32).astype(np.float64), powers)
        return table

    @property
    def ready(self) -> int:
        """The number of rows before the first whose value is not known."""
        gaps = np.isnan(self.values)
        return int(gaps.argmax()) if gaps.any() else len(self)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, part: slice) -> "LoggedRows":
        carried = None if self.carried is None else self.carried[part]
        return LoggedRows(self.table[part], self.keys[part], self.lines[part], carried)

    def __add__(self, later: "LoggedRows") -> "LoggedRows":
        table = np.concatenate([self.table, later.table])
        lines = np.concatenate([self.lines, later.lines])
        parts = [rows.carried for rows in (self, later) if rows.carried is not None]
        carried = np.concatenate(parts) if parts else None
        return LoggedRows(table, self.keys + later.keys, lines, carried)

    def where(self, kept: Bools) -> "LoggedRows":
        keys = list(compress(self.keys, kept.tolist()))
        carried = None if self.carried is None else self.carried[kept]
        return LoggedRows(self.table[kept], keys, self.lines[kept], carried)


def _keys(table: Array) -> list[str]:
    return [f"{value!r} {name}\n" for name, value in table.tolist()]


def id_names(ids: Iterable[str]) -> Array:
    """Name rows by their ids. A spreadsheet may have made 7 of 007, or a data frame 7.0 of 7."""
    plain = (text if text[-1] not in "0eE" else canonical(text) for text in ids)
    return _hashed(text.lstrip("0") if text.isdecimal() else text for text in plain)


def cell_names(cells: Cells, columns: Sequence[str]) -> Array:
    """Name rows by some cells, whatever the order of the columns and the spelling of numbers."""
    if not columns:
        return np.full(len(cells), _NO_NAME, np.uint64)
    parts = {}
    for place, name in enumerate(sorted(_without_index(columns), key=folded)):
        text = cells.text(name).str.normalize("NFKC").str.to_lowercase().replace(_ANSWERS)
        number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        parts[str(place)] = number.cast(pl.String).fill_null(text)
    joined = pl.concat_str(pl.all(), separator="\0", ignore_nulls=True)
    return _hashed(pl.DataFrame(parts).select(joined).to_series().to_list())


def _without_index(columns: Sequence[str]) -> Sequence[str]:
    """Leave out a data frame's index, which each export starts anew, beside a time or an id."""
    for name in columns:
        if names_identifier(name) or not _TIME_WORDS.isdisjoint(name_words(name)):
            return columns[1:] if is_unnamed(columns[0]) else columns
    return columns


def _layout(cells: Cells) -> str:
    """Return a digest of the names of the columns, and of how the first row writes its dates."""
    forms = []
    for name in sorted(cells.columns, key=folded):
        text = cells.text(name)[0] or ""
        forms.append((folded(name), re.sub(r"\w+", "9", text) if looks_like_date(text) else ""))
    return hashlib.sha256(repr(forms).encode()).hexdigest()[:8]


def _hashed(texts: Iterable[str]) -> Array:
    digests = [hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<u8")


class _Digests:
    """The digests of an input's first rows, up to one whose value is not known."""

    def __init__(self) -> None:
        self.rows = 0
        self._stopped = False
        self._hasher = hashlib.sha256()
        self._passed: dict[int, str] = {}

    def add(self, rows: LoggedRows) -> None:
        keys = [] if self._stopped else rows.keys[: rows.ready]
        self._stopped |= len(keys) < len(rows)
        while keys:
            due = 1 << self.rows.bit_length()
            part, keys = keys[: due - self.rows], keys[due - self.rows :]
            self._hasher.update("".join(part).encode())
            self.rows += len(part)
            if self.rows == due <= _OPENING:
                self._passed[due] = self.digest

    @property
    def digest(self) -> str:
        return self._hasher.hexdigest()[:_DIGITS]

    @property
    def by_row(self) -> dict[int, str]:
        return self._passed | {self.rows: self.digest} if self.rows else {}


class _OldRows:
    """Rows without ids that a state has counted, if their cells tell them apart.

    A ledger passes over those that a batch starts with. They may also stand further down, as in
    an export that has the newest first.
    """

    def __init__(self, path: Path, latest: Array) -> None:
        self._path = path
        are_distinct = len(np.unique(latest["name"])) >= max(0.9 * len(latest), _NO_COINCIDENCE)
        self._rows = set(latest.tolist()) if are_distinct else set()
        self._on_end = 0

    def refuse_among(self, rows: LoggedRows) -> None:
        if not self._rows:
            return
        for row, line in zip(rows.rounded.tolist(), rows.lines.tolist(), strict=True):
            self._on_end = self._on_end + 1 if row in self._rows else 0
            if self._on_end == _NO_COINCIDENCE:
                raise InputError(
                    f"{self._path}, line {line:,} and the rows above it are ones that the state "
                    "has seen, in another place; give the rows oldest first, leave out the old "
                    "ones, or pass --all-new if they are new"
                )


class Ledger:
    """One run over one input, after the `batches` and the rows that are `remembered`.

    Iterate over `turns`, and after each tell `hand_on` how many of its rows were used. With no
    earlier batches every row is new. `all_new` declares that they are, unless they go on with a
    batch that was cut short.
    """

    def __init__(
        self,
        path: Path,
        has_ids: bool,
        batches: Sequence[SeenBatch] = (),
        remembered: LedgerState | None = None,
        *,
        all_new: bool = False,
    ) -> None:
        remembered = remembered or LedgerState()
        self.path = path
        self.repeats = 0  # rows that were passed over, as seen before
        self.left = 0  # rows that wait outside the queue, so that the input must be given again
        self._has_ids = has_ids and not all_new
        self._all_new = all_new
        self._earlier = tuple(batches)
        self._before = remembered
        self._handed_on = remembered.rows
        self._latest = np.frombuffer(remembered.latest, _ROW)
        self._known = dict(self._latest.tolist()) if self._has_ids else {}
        self._old_rows = None if has_ids or all_new else _OldRows(path, self._latest)
        self._landmarks = dict(remembered.landmarks)
        self._forgotten = set(self._landmarks.values()) - self._known.keys()
        self._queue = LoggedRows.stored(remembered.queue)
        self._queued_before = set(self._queue.names.tolist())
        self._first_left = 0  # its line
        self._first: int | None = None
        self._layout = ""
        self._digests = _Digests()
        self._has_news = False
        self._as_written: list[str] = []

    # What is kept.

    @property
    def waiting(self) -> int:
        """The rows from the first whose value is not known."""
        if not self._has_news and self._before.left:
            return self._before.left
        return len(self._queue) - self._queue.ready + self.left

    @property
    def waiting_line(self) -> int:
        """The line of the first row that waits, or 0 if it is not in this input."""
        lines = self._queue.lines[self._queue.ready :]
        return int(lines[0]) if len(lines) else self._first_left

    def batches(self, cut_short: bool) -> tuple[SeenBatch, ...]:
        if not self._has_news:
            return self._earlier
        digests = self._digests
        cut_short |= bool(self.left)
        batch = SeenBatch(
            digests.rows, digests.by_row, self._first, self._handed_on, cut_short, self._layout
        )
        return (*self._earlier, batch)[-BATCHES:]

    def remembered(self) -> LedgerState:
        return LedgerState(
            rows=self._handed_on,
            latest=self._latest.tobytes(),
            queue=self._queue.table.tobytes(),
            left=self.left if self._has_news else self._before.left,
            landmarks=self._landmarks,
        )

    # Turns.

    def turns(self, arriving: Iterable[LoggedRows]) -> Iterator[LoggedRows]:
        """Yield the rows whose turn has come, perhaps none, as each piece of the input is read."""
        if self._queue.ready:
            yield self._queue[: self._queue.ready]
        if len(self._queue) and not self._has_ids:
            raise InputError("rows of earlier batches wait for their values; drop --all-new")
        pieces = (rows[at : at + _PIECE] for rows in arriving for at in range(0, len(rows), _PIECE))
        for rows in self._after_repeats(pieces):
            if not len(rows):  # all were passed over
                yield rows
                continue
            if not self.left:
                self._digests.add(rows)
                if self._old_rows:
                    self._old_rows.refuse_among(rows[: rows.ready])
            if self._has_ids and not self.left:
                self._queue_by_id(self._unseen(rows))
            else:
                self._queue_in_order(rows)
            yield self._queue[: self._queue.ready]

    def note_cells(self, cells: Cells) -> None:
        """Take note of how the input is written, before its rows are given to `turns`."""
        self._layout = self._layout or _layout(cells)
        needed = max((max(batch.digests) for batch in self._earlier if batch.whole), default=0)
        missing = needed - len(self._as_written)
        if missing > 0:
            columns = [cells.text(name).head(missing).to_list() for name in sorted(cells.columns)]
            self._as_written += map(repr, zip(*columns, strict=True))

    def hand_on(self, used: int) -> None:
        """Take note that the first rows of the last turn were used."""
        table = self._queue[:used].rounded
        start = self._handed_on
        self._queue = self._queue[used:]
        self._latest = np.concatenate([self._latest, table])[-WINDOW:]
        self._handed_on += used
        if self._has_ids:
            if self._queued_before:  # which this input may list again further down
                self._known.update(row for row in table.tolist() if row[0] in self._queued_before)
            step = 1 << (self._handed_on // _LANDMARKS).bit_length()
            kept = {row: name for row, name in self._landmarks.items() if row % step == 0}
            new = range(start + -start % step, self._handed_on, step)
            self._landmarks = kept | {row: int(table["name"][row - start]) for row in new}

    def _queue_in_order(self, rows: LoggedRows) -> None:
        """Without an id, a value that comes later can be matched only by its place in the input."""
        self._has_news = True
        ready = 0 if self.left else rows.ready
        if ready < len(rows) and not self.left:
            self._first_left = int(rows.lines[ready])
        self._queue += rows[:ready]
        self.left += len(rows) - ready

    def _queue_by_id(self, rows: LoggedRows) -> None:
        """Add rows to the queue. One that is there already keeps its place, and gets its value."""
        self._has_news |= len(rows) > 0
        queued = len(self._queue)
        queue = self._queue + rows
        if queue.ready < len(queue):
            kept = np.ones(len(queue), bool)
            places: dict[int, int] = {}
            for row, name in enumerate(queue.names.tolist()):
                place = places.setdefault(name, row)
                if place != row:
                    kept[row] = False
                    self._fill(queue, place, row)
            # A row may be listed again without the value that it was counted with.
            blank = np.flatnonzero(np.isnan(queue.values[queued:])) + queued
            kept[blank[np.isin(queue.names[blank], self._latest["name"])]] = False
            queue = queue.where(kept)
        room = queue.ready + WINDOW
        if len(queue) > room and self._earlier:
            raise InputError(
                f"more than {WINDOW:,} rows would wait for a value that has not come; send the "
                "missing values first"
            )
        self._queue = queue[:room]
        self.left = len(queue) - len(self._queue)

    def _fill(self, queue: LoggedRows, place: int, row: int) -> None:
        value = queue.values[row]
        if np.isnan(queue.values[place]):
            queue.values[place] = value
            queue.keys[place] = queue.keys[row]
            queue.lines[place] = queue.lines[place] or queue.lines[row]
        elif not np.isnan(value) and value != queue.values[place]:
            raise self._changed(queue.lines[row])

    def _unseen(self, rows: LoggedRows) -> LoggedRows:
        """Leave out the rows whose ids were handed on in earlier runs."""
        if not self._known:
            return rows
        names = rows.names.tolist()
        if not self._forgotten.isdisjoint(names):
            raise InputError(
                f"{self.path} repeats rows from before the latest {WINDOW:,}, which are all that "
                "a state remembers; leave out its older rows"
            )
        earlier = np.array([self._known.get(name, np.nan) for name in names])
        seen = ~np.isnan(earlier)
        changed = seen & ~np.isnan(rows.values) & (earlier != rows.rounded["value"])
        if changed.any():
            raise self._changed(rows.lines[changed.argmax()])
        self.repeats += int(seen.sum())
        return rows.where(~seen)

    def _changed(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line:,}: this id came before with another value, which cannot be "
            "taken back; leave the row out, or pass --all-new if the ids start again in each batch"
        )

    # The first rows of an input, which may be those of an earlier one.

    def _after_repeats(self, pieces: Iterator[LoggedRows]) -> Iterator[LoggedRows]:
        """Hold the first rows until it is clear how many are old, and yield the rest."""
        held = next(pieces, None)
        if held is None:
            return
        self._first = int(held.names[0])
        ended = False
        while not ended and held.ready == len(held) and self._in_doubt(held):
            more = next(pieces, None)
            ended = more is None
            held = held if more is None else held + more
        opening = held[: held.ready]
        overlap = 0 if self._has_ids or self._all_new else self._overlap(opening, ended)
        batch = self._continued(opening, ended, overlap)
        old = max(overlap, batch.taken if batch else 0)
        self._require_waiting_rows(old)
        for rows in chain([held], pieces):
            behind = max(old - self.repeats, 0)
            if behind:
                self._pass_over(rows[:behind], batch)
            yield rows[behind:]
        finished = batch is not None and batch.cut_short and self.repeats >= batch.taken
        if finished and batch is self._earlier[-1] and not self._before.left:
            self._has_news = True  # that it has ended

    def _pass_over(self, rows: LoggedRows, batch: SeenBatch | None) -> None:
        self._digests.add(rows)
        self.repeats += len(rows)
        expected = batch.digests.get(self.repeats) if batch else None
        if expected not in (None, self._digests.digest):
            raise self._differs()
        if self._has_ids and batch and batch.first is None:  # which left no ids behind
            unknown = ~np.isin(rows.names, self._latest["name"]) & ~np.isnan(rows.values)
            self._latest = np.concatenate([rows.rounded[unknown], self._latest])[-WINDOW:]

    def _alike(self, held: LoggedRows) -> list[SeenBatch]:
        """Return the batches whose keys are these, as far as it can be checked."""
        batches = [batch for batch in self._earlier if batch.digests]
        due = {row for batch in batches for row in batch.digests if row <= len(held)}
        digests = {}
        hasher = hashlib.sha256()
        start = 0
        for row in sorted(due):
            hasher.update("".join(held.keys[start:row]).encode())
            digests[row] = hasher.hexdigest()[:_DIGITS]
            start = row
        return [
            batch
            for batch in batches
            if all(digests.get(row, digest) == digest for row, digest in batch.digests.items())
        ]

    def _in_doubt(self, held: LoggedRows) -> bool:
        if any(len(held) <= batch.opening for batch in self._alike(held)):
            return True
        if self._has_ids:
            return False
        return any(table.tobytes() in latest for table, latest in self._comparisons(held))

    def _continued(self, held: LoggedRows, ended: bool, overlap: int) -> SeenBatch | None:
        """Return the longest earlier batch that these rows start with. Refuse if it is unclear."""
        alike = [batch for batch in self._alike(held) if batch.opening <= len(held)]
        for batch in sorted(alike, key=lambda batch: batch.taken)[::-1]:
            opening = held[: batch.opening]
            is_last = batch is self._earlier[-1]
            comparable = batch.first is not None and (self._has_ids or batch.layout == self._layout)
            same_start = batch.first == self._first or not comparable
            if is_last and batch.cut_short and same_start:
                return batch
            if self._all_new or batch.taken <= overlap:
                continue
            if comparable:
                sure = same_start and self._is_telling(opening.table)
            else:
                sure = batch.varied or _is_irregular(opening.values)
            if self._has_ids or sure:
                return batch
            is_all = ended and len(held) == batch.taken
            suspect = (same_start and (is_last or is_all)) or _is_irregular(opening.values)
            if suspect and self._same_cells(batch):
                raise InputError(
                    f"the state has already seen the first {counted(batch.taken, 'row')} of "
                    f"{self.path}, or rows just like them; leave them out, or pass --all-new if "
                    "they are new"
                )
        return None

    def _same_cells(self, batch: SeenBatch) -> bool:
        text = "".join(self._as_written[: max(batch.digests)])
        return batch.whole in (None, hashlib.sha256(text.encode()).hexdigest()[:_DIGITS])

    def _is_telling(self, table: Array) -> bool:
        """Tell whether rows that equal earlier ones in name and value must be those rows."""
        names = np.frombuffer(self._before.latest, _ROW)["name"]
        return _is_irregular(table) or len(np.unique(names)) >= max(0.9 * len(names), 10)

    def _comparisons(self, held: LoggedRows) -> list[tuple[Array, bytes]]:
        """Pair the rows with those remembered: whole, and if the layout changed, by value alone."""
        latest = np.frombuffer(self._before.latest, _ROW)
        pairs = [(held.rounded, self._before.latest)]
        recent = [batch for batch in self._earlier if batch.end > self._before.rows - len(latest)]
        if any(batch.layout != self._layout for batch in recent):
            # With a constant name beside each value, bytes cannot match out of step.
            table, latest = held.rounded, latest.copy()
            table["name"] = latest["name"] = _NO_NAME
            pairs.append((table, latest.tobytes()))
        return pairs

    def _overlap(self, held: LoggedRows, ended: bool) -> int:
        """Count the first rows that equal remembered ones, up to the end of an earlier batch."""
        for by_value, (table, latest) in enumerate(self._comparisons(held)):
            run = _longest_opening(table, latest)
            sure = _is_irregular(table[:run])
            if not sure and (by_value or not run or not self._is_telling(table[:run])):
                continue
            if ended and run == len(held):
                return run
            after = (len(latest) - latest.rfind(table[:run].tobytes())) // _ROW.itemsize
            start = self._before.rows - after
            ends = [batch.end - start for batch in self._earlier if 0 < batch.end - start <= run]
            if ends:
                return max(ends)
            if sure:
                raise self._differs()
        return 0

    def _require_waiting_rows(self, old: int) -> None:
        """To go on without rows that wait would leave out just those whose values are slow."""
        if not self._before.left or not self._earlier:
            return
        last = self._earlier[-1]
        if self._has_ids or old < last.taken or not (old or last.first == self._first):
            again = "that log again without --append" if self._has_ids else "that batch again"
            raise InputError(
                f"{counted(self._before.left, 'row')} of the last batch had to wait for a missing "
                f"value, and must be counted before {self.path}; fill it in, and give {again}"
            )

    def _differs(self) -> InputError:
        return InputError(
            f"{self.path} starts with rows that the state has already seen, but then differs from "
            "them; leave out the old rows, or pass --all-new if all of these are new"
        )


def _longest_opening(table: Array, packed: bytes) -> int:
    """Count the most first rows of `table` that stand together somewhere among `packed` rows."""
    lengths = range(1, len(table) + 1)
    return bisect_left(lengths, True, key=lambda rows: table[:rows].tobytes() not in packed)


def _is_irregular(rows: Array) -> bool:
    """Tell rows that change often, and not in a cycle that could simply have gone on."""
    packed = rows.tobytes()
    period = packed.find(packed[: len(packed) // 2], 1)
    cycles = period > 0 and packed[period:] == packed[:-period]
    return not cycles and int(np.count_nonzero(rows[1:] != rows[:-1])) >= CHANGES


class RecentIds:
    """The latest ids of one input, each with its value, so that a row listed again counts once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._newer: dict[int, float] = {}
        self._older: dict[int, float] = {}
        self.repeats = 0

    def unrepeated(self, rows: LoggedRows) -> LoggedRows:
        """Leave out the rows whose ids have had their values. Refuse one whose value differs."""
        kept = np.ones(len(rows), bool)
        for place, (name, value) in enumerate(rows.rounded.tolist()):
            earlier = self._newer.get(name, self._older.get(name))
            is_known = not math.isnan(value)
            if earlier is None and is_known:
                self._newer[name] = value
            elif earlier is not None:
                kept[place] = False
                if is_known and value != earlier:
                    raise InputError(
                        f"{self._path}, line {rows.lines[place]:,}: this id came before with other "
                        'values; remove the repeat, or pass --item "" if that column does not '
                        "name items"
                    )
        if len(self._newer) > WINDOW:
            self._older = self._newer
            self._newer = {}
        self.repeats += len(rows) - int(kept.sum())
        return rows.where(kept)
