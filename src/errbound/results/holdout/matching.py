"""Matching a table of results to the sealed items, by their names.

Whatever is refused here is refused for free, so nothing here may look at a sealed item's result:
the cells are only picked out, as text. They are parsed once a look has been paid for.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from errbound.arrays import Ints
from errbound.data import grouping
from errbound.data.spelling import trimmed
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.io.outcomes import parse_numbers
from errbound.io.results import ResultsFile
from errbound.io.run import Run
from errbound.io.tables.cells import Cells, as_array
from errbound.io.tables.labels import read_names
from errbound.results.files.grouping import KnownColumns, counters_of
from errbound.results.holdout.items import read_part, table_of
from errbound.results.holdout.ledger import OPEN, SEALED, HoldoutLedger
from errbound.wording import listed, quoted

_UNREADABLE = "unreadable"  # stands in for a log's score that is no number
_NO_LINE = -1  # of an item that the results lack


class SealedItems:
    """The sealed part: its distinct items in order, and the independent unit of each."""

    def __init__(self, ledger: HoldoutLedger) -> None:
        plan = ledger.plan
        self.plan = plan
        self.path = ledger.folder / SEALED
        self.frame = read_part(ledger.sealed_text, plan)
        names = self.frame[plan.item].to_list()
        self.name_of_row = [str(trimmed(name)) for name in names]
        self.rows_of = Counter(self.name_of_row)
        self.names = list(self.rows_of)
        self.place_of = {name: place for place, name in enumerate(self.names)}
        unit_of = dict(zip(self.name_of_row, plan.unit_of_row or range(len(names)), strict=True))
        self.units = np.array([unit_of[name] for name in self.names])

    @property
    def is_grouped(self) -> bool:
        return bool(self.plan.unit_of_row)

    def open_names(self) -> list[str | None]:
        """Return the open items' names. The user may have changed or removed their file."""
        try:
            names = read_part(self.path.with_name(OPEN).read_bytes(), self.plan)[self.plan.item]
        except (OSError, pl.exceptions.PolarsError):
            return []
        return list(map(trimmed, names))

    def lends(self, name: str | None, results: ResultsFile) -> bool:
        """Tell a column that the results lack and the items have, such as their true labels."""
        return name in self.frame.columns and results.dataset.find(str(name)) is None

    def describes(self, name: str) -> bool:
        """Tell a column that has one cell for each item."""
        return name in self.frame.columns and len(self.names) == self.frame.height

    def column(self, name: str, mark: str | None) -> pl.Series:
        """Return a cell for each item, to be read beside results with this decimal `mark`."""
        if len(self.names) < self.frame.height:
            raise InputError(
                f"{quoted(self.plan.item)} repeats in {self.path}, so {quoted(name)} cannot be "
                "taken from there; copy that column into the results"
            )
        text = table_of({name: self.frame[name].to_list()}, SEALED).whole().text(name)
        if self.plan.delimiter == ";" and mark not in (",", "?"):
            return text.str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}")
        return text

    def require_own_units(self, group: str | None, independent: bool) -> None:
        if group is not None and group not in (self.plan.group, self.plan.item):
            raise InputError(
                f"this hold-out was not split by {quoted(group)}, so such groups may lie in both "
                "parts; drop --group, or seal fresh items with that group"
            )
        if independent and self.is_grouped:
            raise InputError(
                "this hold-out's groups were fixed when it was made; drop --independent"
            )


class Matched(NamedTuple):
    """One model's rows for the sealed items, in their order. An item that it lacks has a gap."""

    cells: Cells
    item_of_row: Ints  # each row's place among the sealed items

    def require_described(self, names: Iterable[str | None]) -> None:
        """Refuse to fill in an item whose slice or weight is unknown. That could prove nothing."""
        is_lacking = pl.Series(as_array(self.cells.lines) == _NO_LINE)
        for name in filter(None, names):
            if self.cells.text(name).filter(is_lacking).has_nulls():
                raise InputError(
                    f"{self.cells.reading.path} lacks some of the sealed items, and so their "
                    f"{quoted(name)}; give each a row with that column, and leave its result blank"
                )

    def texts(self) -> list[tuple[object, ...]]:
        """Return the rows in a form that their order and the spelling of numbers do not change."""
        columns = []
        for name in self.cells.columns:
            text = self.cells.text(name)
            number = text.cast(pl.Float64, strict=False).cast(pl.String)
            columns.append(number.fill_null(text).fill_null("").to_list())
        return sorted(zip(self.item_of_row.tolist(), *columns, strict=True))


class Matching(NamedTuple):
    """What the user declared about matching."""

    item: str | None
    by: str | None
    missing: str | None
    of_samples: bool  # an item has several rows, as for pass@k
    finds_groups: bool
    categorical: Sequence[str]


class NamedResults:
    """An open file of results, whose rows are named as the sealed items are."""

    def __init__(self, results: ResultsFile, sealed: SealedItems, options: Matching) -> None:
        if isinstance(results, Run):
            if len(results.parts) > 1:
                raise InputError(
                    f"{results.path} has several tasks, and a hold-out takes one table or log for "
                    "each model; give that, or keep one task with --where task=NAME"
                )
            [results] = results.parts.values()
        if options.missing not in (None, "worst"):
            raise InputError("no sealed item may be left out; pass --missing worst")
        self.results = results
        self._sealed = sealed
        self._options = options
        self._faulty_lines: list[int] = []
        self._is_unsound = False
        item = results.require(options.item) if options.item else None
        item = item or results.dataset.find(sealed.plan.item) or results.item
        if item is None:
            raise InputError(
                f"{results.path} does not name its items; copy the column "
                f"{quoted(sealed.plan.item)} of {sealed.path} into it (predict has --keep for "
                "that), or name its column with --item"
            )
        self.item = item

    def choose(self, name: str, higher_is_better: bool) -> None:
        """Settle on a column of results. A log's faults are kept back, to be met in the look."""
        results = self.results
        if self._options.of_samples:
            results.keep_epochs()
        try:
            results.choose(name, higher_is_better, gaps_allowed=True)
        except InputError:
            if results.higher_is_better(name) not in (None, higher_is_better):
                raise
            self._is_unsound = True  # the message may state the log's mean
        self._faulty_lines = list(results.metric.faults)
        results.metric = results.metric._replace(faults={})

    def match(
        self, cells: Cells, outcomes: Sequence[str], others: Iterable[str | None], owner: str
    ) -> Matched:
        """Pick out some columns of the sealed items' rows. `owner` is what messages call them."""
        sealed = self._sealed
        for name in outcomes:
            if name in self.results.where:
                raise InputError(f"--where {name}=... would choose rows by their results; drop it")
        places = self._places(cells)
        rows = np.flatnonzero(places >= 0)
        lacking = self._lacking(places[rows], owner)
        self._require_no_repeats(cells.take(rows), places[rows], outcomes, owner)
        if self._options.finds_groups:
            self._require_no_other_groups(cells.take(rows), places[rows], outcomes)

        item_of_row = np.concatenate([places[rows], lacking])
        order = np.argsort(item_of_row, kind="stable")
        item_of_row = item_of_row[order]
        picked = pl.Series(rows).extend_constant(None, len(lacking)).gather(order)
        is_faulty = pl.Series(np.isin(as_array(cells.lines), self._faulty_lines) | self._is_unsound)
        columns = {}
        for name in dict.fromkeys([*outcomes, *filter(None, others)]):
            if name not in cells.columns:
                columns[name] = sealed.column(name, cells.reading.mark).gather(item_of_row)
                continue
            text = cells.text(name)
            if name == outcomes[0]:
                text = text.set(is_faulty, _UNREADABLE)
            columns[name] = text.gather(picked)
            if len(lacking) and name not in outcomes and sealed.describes(name):
                lent = sealed.column(name, cells.reading.mark).gather(item_of_row)
                columns[name] = columns[name].zip_with(picked.is_not_null(), lent)
        lines = np.append(as_array(cells.lines)[rows], np.full(len(lacking), _NO_LINE))[order]
        return Matched(replace(cells, columns=columns, lines=lines, written={}), item_of_row)

    def _places(self, cells: Cells) -> Ints:
        """Return each row's place among the sealed items, or -1."""
        place_of = self._sealed.place_of
        names = cells.text(self.item).to_list()
        return np.array([place_of.get(trimmed(name) or "", -1) for name in names], np.int64)

    def _lacking(self, places: Ints, owner: str) -> Ints:
        """Return the items that lack a row, once for each, if their gaps may be filled."""
        sealed = self._sealed
        expected = np.array(list(sealed.rows_of.values()))
        shortfall = np.maximum(expected - np.bincount(places, minlength=len(expected)), 0)
        lacking = np.repeat(np.arange(len(expected)), shortfall)
        if not len(lacking) or (self._options.missing and len(places)):
            return lacking
        if self.results.left_out:  # how many, and which, might tell of their results
            raise InputError(
                f"{owner} lacks sealed items {self.results.scope}, and none may be left out; "
                "change --where, or use --by for slices"
            )
        if not len(places):
            raise InputError(
                f"{owner} has no sealed item in its column {quoted(self.item)}; run the model on "
                f"{sealed.path}, or name the column of items with --item"
            )
        # A tool that writes no row for a failure would make their count a score.
        raise InputError(
            f"{owner} lacks some of the sealed items; complete the results, or pass --missing worst"
        )

    def _require_no_repeats(
        self, cells: Cells, places: Ints, outcomes: Sequence[str], owner: str
    ) -> None:
        """An item may have further rows only as samples, epochs or members of several slices."""
        sealed = self._sealed
        expected = np.array(list(sealed.rows_of.values()))
        excess = np.flatnonzero(np.bincount(places, minlength=len(expected)) > expected)
        if not len(excess) or self._options.of_samples:
            return
        by = self._options.by if self._options.by in cells.columns else None
        counters = counters_of(self.results, KnownColumns(outcomes, by, self.item))
        apart = [name for name in (by, *counters) if name and name in cells.columns]
        if not (apart and cells.is_key([self.item, *apart])):
            raise InputError(
                f"{owner} lists the item {quoted(sealed.names[excess[0]])} again; remove the "
                "repeat, number the repeats in a column 'epoch', or keep one model with --where"
            )

    def _require_no_other_groups(self, cells: Cells, places: Ints, outcomes: Sequence[str]) -> None:
        """Refuse a source of rows, such as a user, that the split did not know of."""
        known = {*self._sealed.frame.columns, *outcomes, *self._options.categorical, self.item}
        names = [
            name
            for name in cells.columns
            if name not in known
            and grouping.names_source(name)
            and self.results.log.describes_item(name)
        ]
        columns = {name: read_names(cells, name) for name in names}
        units = self._sealed.units[places]
        for name, codes in grouping.repeating_sources(columns).items():
            pairs = np.unique(np.column_stack([codes, units])[codes >= 0], axis=0)
            if len(np.unique(pairs[:, 0])) < len(pairs):
                raise InputError(
                    f"{quoted(name)} repeats in {self.results.path}, and the hold-out was not "
                    "split by it; seal fresh items that have that column, or if it ties no items "
                    f"together, pass --categorical {name}"
                )

    def require_range(self, cells: Cells, spans: Mapping[str, Span]) -> None:
        """Refuse results on the wrong scale for free, if the open items' rows show that."""
        others = cells.take(np.flatnonzero(self._places(cells) < 0))
        for name, (low, high) in spans.items():
            if name not in others.columns or not len(others):
                continue
            values, _ = parse_numbers(others, name)
            outside = values[(values < low) | (values > high)]
            if 2 * len(outside) > len(values) and len(np.unique(outside)) > 1:
                raise InputError(
                    f"most of the open items in {self.results.path} have {listed([name])} outside "
                    f"the range {low:g} to {high:g}; declare the true range with --range LOW HIGH"
                )
