"""One run of a watch over a file or a pipe, with each row counted once across runs.

The shifts and the certified limit have a ledger each. The first hands on every new row at once.
The second hands rows on in the order of logging, so a row with no label holds up those after it,
and the rows that count are the first n, however the labels' delays depend on the outcomes. That
holds too if the first labels come in a later run: every earlier row then waits for its own.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data import state as model_state
from errbound.data.spelling import folded
from errbound.data.table import Categories, Column
from errbound.errors import InputError
from errbound.io import live
from errbound.io.ledger import (
    WINDOW,
    Ledger,
    LoggedRows,
    RecentIds,
    SeenBatch,
    cell_names,
    id_names,
)
from errbound.io.results import select
from errbound.io.state_file import (
    load_state,
    locked,
    require_batch_options,
    require_same_options,
    require_state_file,
    save_state,
)
from errbound.io.tables.cells import Cells, ForModel
from errbound.io.tables.columns import read_column
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.labels import read_names, spelling_key
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.tabular.files.training import read_weight_column
from errbound.tabular.monitoring.losses import RowLosses, require_watchable, row_losses
from errbound.tabular.monitoring.reading import GROUP_BITS, Feed, coarsest, group_hashes, read_rows
from errbound.tabular.monitoring.state import SavedSide, WatchState, restore
from errbound.tabular.monitoring.watch import ModelWatch, WatchSide
from errbound.wording import counted, quoted

_ROW_BITS = np.uint64(64 - GROUP_BITS)  # of a row's name, which starts with its group's
# A ledger keeps one number for a row, so a loss, a weight and a slice share its digits.
_LOSS_STEPS = 2**24
_WEIGHT_STEPS = 2**15
_WEIGHTS = 2**16
_SLICES = 2**8
_LABEL_OPTIONS = ("truth", "weight")


@dataclass(frozen=True)
class FeedRequest:
    """Which columns and rows of a feed to read, and where to keep the count."""

    truth: str | None = None
    weight: str | None = None
    group: str | None = None
    item: str | None = None
    where: Sequence[str] = ()
    read_options: ReadOptions = AS_FOUND
    state: Path | None = None
    append: bool = False
    all_new: bool = False


@dataclass(frozen=True)
class FeedOutcome:
    resumed: int  # rows that the state had
    half_written: bool


def watch_feed(watch: ModelWatch, path: Path | None, request: FeedRequest) -> FeedOutcome:
    """Feed a new watch from a file or a pipe, or with no `path` from stdin."""
    require_batch_options(request.state, request.append, request.all_new)
    watch.has_labels = request.truth is not None
    watch.require_rates(watch.has_labels)
    if watch.has_labels:
        require_watchable(watch.fitted)
    ending = live.Ending()
    # With nothing to resume, a last line that has no end will not be seen again.
    ending.is_whole = lambda _: request.state is None
    with ExitStack() as stack:
        if request.state is not None:
            require_state_file(request.state, path)
            stack.enter_context(locked(request.state))

        def opener(options: ForModel) -> Dataset:
            column = options.names[0] if options.names else request.truth or "x0"
            if path is not None and not live.is_pipe(path):
                return live.open_growing(path, options, column, ending)
            chunks = live.piped_chunks(path, stack)
            return live.open_live(path or Path("stdin"), chunks, options, column, ending)

        feed = Feed(
            watch.fitted, path or Path("stdin"), request.read_options, opener, watch.notices
        )
        run = _Run(watch, feed, request, ending)
        run.read(endless=live.is_pipe(path))
    feed.dataset.reading.announce()
    return FeedOutcome(run.resumed, ending.waits)


class _Book:
    """One side's ledger. Without `append`, the rows that the state has are checked and skipped."""

    def __init__(
        self, path: Path, has_ids: bool, side: WatchSide, saved: SavedSide, request: FeedRequest
    ) -> None:
        self.side = side
        self.batches_read = 0
        self.recent = RecentIds(path) if has_ids else None
        self._state = request.state
        self._saved = saved
        self._hasher = hashlib.sha256()
        if request.append:
            self.ledger = Ledger(
                path, has_ids, saved.batches, saved.remembered, all_new=request.all_new
            )
            self.behind = 0
        else:
            self.ledger = Ledger(path, has_ids)
            self.behind = saved.rows

    def turns(self, batches: Iterator[LoggedRows]) -> Iterator[LoggedRows]:
        """Yield the rows that are new and whose turn has come, perhaps none."""
        for rows in self.ledger.turns(self._arriving(batches)):
            self.ledger.hand_on(len(rows))
            old = min(self.behind, len(rows))
            self._hash(rows[:old])
            self.behind -= old
            if old and not self.behind and self._hasher.hexdigest() != self._saved.digest:
                raise self.mismatch("starts with other rows")
            self._hash(rows[old:])
            yield rows[old:]

    def _arriving(self, batches: Iterator[LoggedRows]) -> Iterator[LoggedRows]:
        for rows in batches:
            self.batches_read += 1
            yield self.recent.unrepeated(rows) if self.recent else rows

    def _hash(self, rows: LoggedRows) -> None:
        """Leave out what another format or machine may change: cells, and a loss's last bits."""
        table = rows.table.copy()
        if self.recent is None:  # there are no ids
            table["name"] = 0
        if rows.carried is None:
            table["value"] //= _LOSS_STEPS * _WEIGHTS * _SLICES // 16
        self._hasher.update(table.tobytes())

    def mismatch(self, fault: str) -> InputError:
        return InputError(
            f"{self._state} has consumed {counted(self._saved.rows, 'row')}, and "
            f"{self.ledger.path} {fault}; give those same rows first, with the new ones after "
            "them, or pass --append if this is a later batch"
        )

    def stored(self, cut_short: bool, keeps_digest: bool) -> SavedSide:
        side = self.side
        return SavedSide(
            rows=side.rows,
            repeats=side.repeats,
            streams=side.streams,
            groups=side.groups.packed(),
            digest=self._saved.digest if keeps_digest else self._hasher.hexdigest(),
            batches=self.ledger.batches(cut_short),
            remembered=self.ledger.remembered(),
        )


class _Run:
    def __init__(
        self, watch: ModelWatch, feed: Feed, request: FeedRequest, ending: live.Ending
    ) -> None:
        self._watch = watch
        self._feed = feed
        self._request = request
        self._ending = ending
        self._selection = select(feed.dataset, request.where)
        if request.where:
            feed.dataset = replace(feed.dataset, source=self._selection.batches)
        self._path = feed.dataset.path
        self._saved = None if request.state is None else load_state(request.state, WatchState)
        self.resumed = self._saved.shifts.rows if self._saved else 0

        self._truth = request.truth and feed.find(request.truth, "for --truth")
        self._by = watch.by and feed.find(watch.by, "for --by")
        self._weight = self._weight_column()
        self._sources = self._source_columns()
        self._item = self._item_column()
        self._options = self._fixed_options()

        saved = self._saved
        if saved:
            self._resume(saved)
        has_ids = bool(self._item)
        shifts = saved.shifts if saved else SavedSide()
        limit = self._saved_limit(saved) if saved else SavedSide()
        self._shifts = _Book(self._path, has_ids, watch.shifts, shifts, request)
        self._limit = _Book(self._path, has_ids, watch.limit, limit, request)

    # The columns.

    def _weight_column(self) -> str | None:
        fitted = self._watch.fitted
        name = self._request.weight
        if fitted.max_weight is None and name:
            raise InputError("the model's certificate is not weighted; drop --weight")
        name = name or fitted.state.weight
        if fitted.max_weight is None or not self._truth or not name:
            return None
        return self._feed.find(name, "for the weights of the certified mean (--weight)")

    def _source_columns(self) -> list[str]:
        """Return the column of groups, or else those that may be it, of which rows will tell."""
        request = self._request
        fitted = self._watch.fitted
        if request.group:
            return [self._feed.find(request.group, "for --group")]
        if self._watch.independent:
            return []
        name = self._saved.options.get("group") if self._saved else None
        if name or fitted.certificate.unit == "group":
            name = name or fitted.state.schema.group
            column = name and self._feed.dataset.find(name)
            if not column:
                raise InputError(
                    f"the rows count by groups, and {self._path} has no column "
                    f"{quoted(name) if name else 'that is known to hold them'}; name it with "
                    "--group, or pass --independent if the rows are independent draws"
                )
            return [column]
        if self._saved:
            return []
        names = [name for name in self._feed.dataset.names if name != self._truth]
        return self._watch.sources_among(names)

    def _item_column(self) -> str | None:
        item = self._request.item
        if item is not None:
            return self._feed.find(item, "for --item") if item else None
        item = self._selection.item
        is_known = self._request.group or self._watch.fitted.certificate.unit == "group"
        if is_known and item in self._sources:
            return None
        # A feature of that name is no id, unless it is a number that moves on.
        return None if item in self._watch.tested_columns else item

    def _fixed_options(self) -> dict[str, Any]:
        watch = self._watch
        state = watch.fitted.state
        return {
            "model": model_state.digest((state.core, state.reference)),
            "limit": watch.fitted.certificate.worst,
            "delta": watch.delta,
            "tolerance": watch.tolerance,
            "by": watch.by,
            "ignore": watch.ignore,
            "truth": self._request.truth,
            "weight": self._request.weight,
            "item": self._item and folded(self._item),
            "where": self._selection.where,
        }

    def _resume(self, saved: WatchState) -> None:
        path = self._request.state
        assert path is not None
        if saved.options.get("model") != self._options["model"]:
            raise InputError(f"{path} watches another model; give that one, or name a new state")
        group = self._sources[0] if self._sources else None
        if group and folded(group) == folded(saved.options.get("group") or ""):
            group = saved.options["group"]
        fixed = saved.options
        can_wait = self._item and self._request.append and not self._request.all_new
        if fixed.get("truth") is None:  # the labels may begin at any run
            fixed = fixed | {name: self._options[name] for name in _LABEL_OPTIONS}
        elif can_wait and not self._truth:  # and a batch may have none yet
            self._options |= {name: fixed.get(name) for name in _LABEL_OPTIONS}
            self._watch.has_labels = True
        require_same_options(path, fixed, self._options | {"group": group})
        if saved.appended and not self._request.append:
            raise InputError(
                f"{path} has taken rows with --append, so cannot check them all again; pass "
                "--append, with which rows that it has seen are passed over"
            )
        self._watch.group = self._sources[0] if self._sources else None
        restore(self._watch, saved, path)

    def _saved_limit(self, saved: WatchState) -> SavedSide:
        """With a state's first labels, all its rows wait, as if their labels had been empty."""
        are_first = self._truth and saved.options.get("truth") is None
        if not are_first or not self._request.append:
            return saved.limit
        remembered = saved.shifts.remembered
        waiting = remembered.all_waiting() if remembered and self._item else None
        if waiting is None:
            raise InputError(
                f"labels cannot be matched to the earlier rows of {self._request.state}, which "
                f"takes a distinct id for each and at most {WINDOW:,} of them; name a new state, "
                "and the column of ids with --item"
            )
        return SavedSide(batches=(SeenBatch(taken=0, digests={}),), remembered=waiting)

    # From cells to the ledgers' rows.

    def _batches(self) -> Iterator[tuple[LoggedRows, LoggedRows]]:
        """Yield each batch as the two ledgers take it."""
        watch = self._watch
        dataset = self._feed.dataset
        roles = [self._truth, self._by, self._weight, self._item, *self._sources]
        # Without an id, a row is known by its other cells.
        others = []
        if self._request.state and not self._item and not dataset.sparse:
            others = [name for name in dataset.names if name != self._truth]
        self._feed.roles = [name for name in roles if name]
        self._feed.has_labels = bool(self._truth)
        for batch, cells in self._feed.batches(list(dict.fromkeys([*self._feed.roles, *others]))):
            if not len(cells):
                continue
            rows = read_rows(watch.fitted, batch, watch.notices)
            outputs = watch.answer(rows)
            happened = watch.happened(rows.table, outputs, len(cells))
            by = read_names(cells, self._by) if self._by else None
            slices = watch.slice_numbers(by, len(cells))
            names = self._names(cells, others)
            carried = np.column_stack([slices.astype(np.uint8), np.packbits(happened, axis=0).T])
            shifts = LoggedRows.named(cells, names, watch.fingerprints(happened), carried)
            limit = shifts
            if self._truth:
                weights = read_weight_column(cells, self._weight)
                losses = row_losses(watch.fitted, outputs, self._labels(cells), weights)
                limit = LoggedRows.named(cells, names, _packed(losses, slices))
            elif watch.has_labels:
                limit = LoggedRows.named(cells, names, np.full(len(cells), np.nan))
            self._shifts.ledger.note_cells(cells)
            self._limit.ledger.note_cells(cells)
            yield shifts, limit

    def _labels(self, cells: Cells) -> Column:
        assert self._truth
        if self._watch.fitted.state.core.numeric:
            return read_column(cells, self._truth, "numeric")
        return self._watch.as_labels(read_names(cells, self._truth))

    def _names(self, cells: Cells, others: Sequence[str]) -> Array:
        """Name each row. A ledger may hold it for several runs, so the name says its group too."""
        if self._item:
            ids = cells.text(self._item)
            if ids.null_count():
                raise InputError(
                    f"{cells.place(self._item, int(ids.is_null().arg_true()[0]))}: the id is "
                    'missing; fill it in, or pass --item "" to know rows by their cells'
                )
            names = id_names(ids.to_list())
        else:
            names = cell_names(cells, others)
        if not self._sources:
            return names
        if self._watch.group is None:
            self._watch.group = coarsest(
                {name: self._groups(cells, name) for name in self._sources}
            )
        groups = group_hashes(self._groups(cells, str(self._watch.group)))
        return np.asarray(groups << _ROW_BITS | names >> np.uint64(GROUP_BITS))

    @staticmethod
    def _groups(cells: Cells, name: str) -> Categories:
        exact = cells.reading.read_options.exact_labels
        return read_names(cells, name).renamed(lambda text: spelling_key(text, exact))

    # From the ledgers to the watch.

    def _groups_of(self, rows: LoggedRows) -> Array | None:
        return None if self._watch.group is None else rows.names >> _ROW_BITS

    def _take_events(self, rows: LoggedRows) -> None:
        assert rows.carried is not None
        reference = self._watch.reference
        count = len(reference.events) if reference else 0
        happened: Bools = np.unpackbits(rows.carried[:, 1:].T, axis=0)[:count].view(bool)
        self._watch.take_events(happened, rows.carried[:, 0], self._groups_of(rows))

    def _take_losses(self, rows: LoggedRows) -> None:
        self._watch.take_losses(*_unpacked(rows.values), self._groups_of(rows))

    def read(self, endless: bool) -> None:
        """Read to the end. An `endless` stream is saved as it goes, and left at an alarm."""
        turns: dict[_Book, tuple[Iterator[LoggedRows], Callable[[LoggedRows], None]]] = {}
        if self._watch.has_labels:
            first, second = _parted(self._batches())
            turns[self._shifts] = self._shifts.turns(first), self._take_events
            turns[self._limit] = self._limit.turns(second), self._take_losses
        else:
            batches = (rows for rows, _ in self._batches())
            turns[self._shifts] = self._shifts.turns(batches), self._take_events
        stopped = False
        while turns and not stopped:
            book = min(turns, key=lambda book: book.batches_read)  # so that few batches are held
            new_rows, take = turns[book]
            rows = next(new_rows, None)
            if rows is None:
                del turns[book]
            elif len(rows):
                take(rows)
            in_step = len({book.batches_read for book in turns}) == 1
            if endless and in_step and not self._shifts.behind + self._limit.behind:
                self._save(cut_short=True)
                stopped = self._watch.rings
        self._finish(stopped)

    def _finish(self, stopped: bool) -> None:
        watch = self._watch
        for book, what in ((self._shifts, "rows"), (self._limit, "labels")):
            if book.behind:
                raise book.mismatch(f"has fewer {what}")
        if not self._shifts.batches_read and not self._saved and not self._ending.waits:
            raise self._selection.no_rows()
        self._save(cut_short=stopped or self._ending.waits)
        notices = [*self._selection.notices]
        if self._shifts.ledger.repeats:
            repeats = counted(self._shifts.ledger.repeats, "row")
            but = ", but for any label that is new" if self._truth else ""
            notices.append(f"Passed over {repeats} of {self._path} that the state had seen{but}.")
        watch.waiting = self._limit.ledger.waiting
        if watch.waiting:
            notices.append(self._waiting_notice())
        if self._ending.waits:
            notices.append(live.half_written_notice(self._path))
        watch.notices.update({notice: notice for notice in notices})

    def _waiting_notice(self) -> str:
        rows = counted(self._watch.waiting, "row")
        if not self._truth:
            truth = quoted(self._options["truth"])
            return f"{rows} will count for shifts alone until labels come, with --truth {truth}."
        line = self._limit.ledger.waiting_line
        place = self._feed.dataset.reading.at(line) if line else "A row of an earlier batch"
        notice = (
            f"{place} has no {quoted(self._truth)} yet. Labels count in the order of their rows, "
            f"so until it is filled in, {rows} will count for shifts alone."
        )
        if self._request.append and not self._item:
            notice += (
                " The rows have no ids, so a later batch is refused until then. To avoid that, "
                "start a new state, and name a column of ids with --item."
            )
        return notice

    def _save(self, cut_short: bool) -> None:
        watch = self._watch
        saved = self._saved
        if self._request.state is None or not self._shifts.batches_read:
            return
        adds = saved is not None and self._request.append
        appended = saved is not None and saved.appended
        if saved is not None and adds:
            before = (saved.shifts.rows, saved.limit.rows)
            appended |= (watch.shifts.rows, watch.limit.rows) != before
        first, *others = (certificate.to_dict() for certificate in watch.certificates())
        state = WatchState(
            format="errbound model monitor",
            version=1,
            options=self._options | {"group": watch.group},
            certificate=first,
            certificates=others,
            slices=watch.slices,
            appended=appended,
            shifts=self._shifts.stored(cut_short, keeps_digest=adds),
            limit=self._limit.stored(cut_short, keeps_digest=adds),
        )
        save_state(self._request.state, state)


def _parted(pairs: Iterator[tuple[LoggedRows, LoggedRows]]) -> list[Iterator[LoggedRows]]:
    """Return the first and the second of each pair. `itertools.tee` would hold dozens at a time."""
    queues: list[deque[LoggedRows]] = [deque(), deque()]

    def read(queue: deque[LoggedRows]) -> Iterator[LoggedRows]:
        while True:
            if not queue:
                pair = next(pairs, None)
                if pair is None:
                    return
                for each, rows in zip(queues, pair, strict=True):
                    each.append(rows)
            yield queue.popleft()

    return [read(queue) for queue in queues]


def _packed(losses: RowLosses, slices: Ints) -> Floats:
    """A loss is rounded down, which can only delay an alarm. A weight serves the estimates."""
    steps = np.floor(losses.values * _LOSS_STEPS)
    weights = np.ceil(losses.weights * _WEIGHT_STEPS)
    return np.asarray((steps * _WEIGHTS + weights) * _SLICES + slices)


def _unpacked(values: Floats) -> tuple[RowLosses, Ints]:
    rest, slices = np.divmod(values.astype(np.int64), _SLICES)
    steps, weights = np.divmod(rest, _WEIGHTS)
    return RowLosses(steps / _LOSS_STEPS, weights / _WEIGHT_STEPS), slices
