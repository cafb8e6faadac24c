"""The one reader of results. `certify`, `compare` and `monitor` all get their rows from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from typing import NamedTuple, Self

import numpy as np

from errbound.arrays import Array, Bools, Floats
from errbound.data.grouping import counts_repeats, is_source, may_be_source, names_source
from errbound.data.labels import Labels, read_labels
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.slices import straddles
from errbound.io import ledger
from errbound.io.outcomes import (
    NumberColumn,
    SeenItems,
    count_distinct,
    merged,
    parse_numbers,
    read_columns,
    read_numbers,
    read_texts,
    refuse_repeats,
)
from errbound.io.results import ResultsFile
from errbound.io.run import Run
from errbound.io.tables.cells import Cells
from errbound.io.tables.labels import read_names
from errbound.io.tables.numbers import GAPS, looks_numeric
from errbound.io.tables.promptfoo import TEST
from errbound.metrics.measures import names_amount, require_no_amount
from errbound.metrics.values import ValueStream
from errbound.results.files import grouping
from errbound.results.files.grouping import KnownColumns, Units
from errbound.results.files.request import Request
from errbound.results.files.samples import is_pool_sample, not_uniform
from errbound.wording import quoted

_NO_NUMBER = GAPS - {"none", "."}
_JUDGED_VALUES = 50  # of a column, which show whether it names sources


class Rows(NamedTuple):
    """All the rows of some columns, held as compactly as they can be."""

    values: Array  # Booleans if declared binary; empty if none were asked for, or if streamed
    labels: dict[str, Categories]  # every column that was read as text
    groups: Categories | None
    slices: Categories | None
    filled: int  # gaps among the values


@dataclass
class RowReader:
    """Reads the values, labels, items, groups and slices of one open file or run.

    `read` takes whole columns, in several passes that keep little. `stream` takes one pass, as a
    pipe allows, and hands on each batch as it comes. `names_in` and `labels_in` read rows that
    are already held, as a table of several models is.
    """

    results: ResultsFile
    columns: KnownColumns
    group: str | None = None
    independent: bool = False  # declared, even if a source of rows repeats
    notices: list[str] = field(default_factory=list)  # about the rows streamed so far
    takes_samples: bool = False  # whether its caller weighs the rows that `sample` drew

    def __post_init__(self) -> None:
        if not self.takes_samples and is_pool_sample(self.results):
            raise not_uniform(self.results)

    @classmethod
    def for_request(cls, results: ResultsFile, request: Request) -> Self:
        """Read the columns that a request names, once it spells them as the file does."""
        named = (request.truth, request.prediction, request.loss, request.score, request.judge)
        outcomes = [name for name in (*named, request.confidence, request.weight) if name]
        if request.probabilities is not None:
            outcomes += [name for name in results.names if name.startswith(request.probabilities)]
        categorical = [results.require(name) for name in request.categorical]
        columns = KnownColumns(outcomes, request.by, request.item, categorical=categorical)
        columns = replace(columns, independent_slices=request.independent_tasks)
        return cls(results, columns, request.group, request.independent, takes_samples=True)

    @property
    def item(self) -> str | None:
        """The column that names the items: the one declared, or else one with a usual name."""
        return grouping.item_of(self.results, self.columns)

    def find_units(self) -> Units:
        """Find the independent units, unless the user has said what they are."""
        if self.group or self.independent:
            return Units()
        return grouping.settle_units(self.results, self.columns)

    def of_samples(self) -> "RowReader":
        """Return a reader for a file in which an item has a row for each sample, as for pass@k.

        It knows the column of items, if there is one. Their repeats then make no group.
        """
        grouping.require_one_model(self.results, self.columns)
        item = self.columns.item or self.results.log.item or self.group
        item = item or grouping.sampled_item(self.results, self.columns)
        if not item:
            return self
        grouping.require_distinct_samples(self.results, self.columns, item)
        counters = grouping.counters_of(self.results, self.columns)
        categorical = [*self.columns.categorical, item, *counters]
        return replace(self, columns=replace(self.columns, item=item, categorical=categorical))

    def is_name_for_items(self, name: str) -> bool:
        """Tell whether a column has as many values as there are items."""
        if not self.columns.item:
            return False
        of_column, of_items = count_distinct(self.results, [[name], [self.columns.item]])
        return of_column.distinct == of_items.distinct

    # Whole columns.

    def read(
        self,
        outcome: NumberColumn | None,
        labels: Sequence[str] = (),
        stream: ValueStream | None = None,
    ) -> Rows:
        """Read a column of numbers and some of the same `labels`, and refuse repeated items.

        With no column of text to read beside them, the numbers go to `stream`.
        """
        log = self.results.log
        epoch = None if log.epoch in self.results.where else log.epoch
        sample = log.item if epoch and not self.independent else None
        group = self.group or sample
        self._refuse_repeated_items(epoch, is_tied=bool(group))
        rows = self._read(outcome, labels, group, [sample] if sample else [], stream)
        if sample and group and straddles(rows.labels[sample], rows.labels[group]):
            raise InputError(
                f"a sample's epochs differ in {quoted(group)}; group by something else"
            )
        return rows

    def read_samples(self, outcome: NumberColumn | None, item: str) -> Rows:
        """Read rows that are samples, so that an item has several."""
        return self._read(outcome, [], None if self.group == item else self.group, [item])

    def numbers(self, column: NumberColumn) -> Array:
        """Read one more column of numbers, for the same rows as `read`."""
        return read_columns(self.results, column, []).values

    def class_scores(self, prefix: str, classes: Sequence[str]) -> Floats:
        """Read the column of each class, which has `prefix` before its label."""
        purpose = "for the scores of class {}, which --probabilities and the label name"
        columns = []
        for label in classes:
            name = self.results.dataset.require(prefix + label, purpose.format(quoted(label)))
            columns.append(self.numbers(NumberColumn(name, UNBOUNDED)))
        return np.column_stack(columns)

    def slices_overlap(self) -> bool:
        """Tell whether a group or an item occurs in several slices.

        The files of a run number their items alike, so there it is the questions that count.
        """
        if self.columns.independent_slices:
            return False
        item = None if self.independent else self.item
        if self.columns.item is None and isinstance(self.results, Run):
            item = self.results.log.fingerprint
        rows = self._read(None, [], self.group, [item] if item else [])
        ties = [name for name in (self.group, item) if name and name != self.columns.by]
        slices = rows.labels[str(self.columns.by)]
        return any(straddles(rows.labels[name], slices) for name in ties)

    def _read(
        self,
        outcome: NumberColumn | None,
        labels: Sequence[str],
        group: str | None,
        items: Sequence[str],
        stream: ValueStream | None = None,
    ) -> Rows:
        """The names of `items` are taken as they stand. Other spellings of a label are merged."""
        by = self.columns.by
        names = [name for name in dict.fromkeys([*labels, group, by, *items]) if name]
        sink = stream.add if stream and not names else None
        values, texts, filled = read_columns(self.results, outcome, names, sink)
        for alike in (labels, [self.group and group], [by]):
            spellings = {name: texts[name] for name in alike if name}
            if spellings:
                texts.update(merged(self.results.dataset.reading, spellings))
        return Rows(values, texts, texts.get(group or ""), texts.get(by or ""), filled)

    def _refuse_repeated_items(self, epoch: str | None, is_tied: bool) -> None:
        """A column that only its name makes the items may repeat, if that is paid for."""
        may_repeat = is_tied or self.independent
        if not self.item or (may_repeat and not self.columns.item and not self.results.log.item):
            return
        cure = "remove the repeat, tie repeats together with --group, or select rows with --where"
        if not self.columns.item:
            cure += ' (--item "" if that column does not name items)'
        key = [self.item, epoch, self.columns.by]
        if self.group:
            key += grouping.counters_of(self.results, self.columns)
        refuse_repeats(self.results, [name for name in dict.fromkeys(key) if name], cure)

    # Rows that are held.

    @staticmethod
    def names_in(cells: Cells, name: str) -> list[str]:
        """Return each row's item, group, slice or epoch."""
        column = read_texts(cells, name)
        return [column.levels[code] for code in column.codes.tolist()]

    @staticmethod
    def labels_in(cells: Cells, truth: str, prediction: str) -> Labels:
        """Return the true and the predicted labels, on one list of classes."""
        pair = merged(
            cells.reading, {name: read_texts(cells, name) for name in (truth, prediction)}
        )
        return read_labels(pair[truth], pair[prediction])

    # One pass.

    def stream(
        self,
        outcome: NumberColumn,
        prediction: str | None = None,
        *,
        assumes_range: bool = False,
        endless: bool = False,
        more: Sequence[str] = (),
    ) -> Iterator[tuple[Cells, Floats]]:
        """Yield the cells, with `more` columns, and their values as they arrive. A gap is NaN.

        With a `prediction`, `outcome` holds the true labels. The rows of an `endless` stream, as a
        drift alarm reads, need not be independent. Only the latest items are remembered.
        """
        used = [name for name in (outcome.name, prediction, self.item) if name]
        sources = _Sources() if endless or self.independent else self._sources(used)
        seen = SeenItems(
            'remove the repeat, or pass --item "" if that column does not name items',
            memory=ledger.WINDOW,
        )
        mistakes = _Mistakes(outcome.name, prediction) if prediction else None
        for cells in self.results.batches([*used, *sources.values, *more]):
            if assumes_range and names_amount(outcome.name):
                require_no_amount(outcome.name, parse_numbers(cells, outcome.name)[0])
            if mistakes is None:
                values = read_numbers(cells, outcome, gaps_allowed=True) + 0.0  # so never -0.0
            else:
                values = mistakes.in_batch(cells)
                self.notices = mistakes.notices
            known = ~np.isnan(values)  # a row with a gap may be listed again with its value
            sources.refuse_repeats(cells if known.all() else cells.take(np.flatnonzero(known)))
            if self.item:
                items = cells.text(self.item)
                checked = known | items.is_null().to_numpy()
                seen.add(cells, self.item, compress(enumerate(items.to_list()), checked.tolist()))
            yield cells, values

    def _sources(self, used: Sequence[str]) -> "_Sources":
        """Find the columns in which a repeat may tie two rows, as `find_units` would."""
        log = self.results.log
        taken = {*used, *self.results.where, *log.metrics, *log.others, self.results.item}
        free = [name for name in self.results.names if name not in taken]
        declared = [name for name in free if name in (*log.clusters, TEST)]
        named = [name for name in free if log.describes_item(name) and may_be_source(name, ())]
        named = [name for name in named if names_source(name) or not counts_repeats(name)]
        return _Sources(declared, named)


class _Sources:
    """The sources of a stream's rows. More may come from any, so they cannot be groups."""

    def __init__(self, declared: Sequence[str] = (), named: Sequence[str] = ()) -> None:
        self.values: dict[str, dict[str, None]] = {name: {} for name in (*declared, *named)}
        self._declared = declared  # by a log, to tie its rows
        self._rows = Counter[str]()

    def refuse_repeats(self, cells: Cells) -> None:
        for name, seen in self.values.items():
            values = cells.text(name).drop_nulls().to_list()
            seen.update(dict.fromkeys(values))
            self._rows[name] += len(values)
            if len(seen) < self._rows[name] and self._ties_rows(name):
                raise InputError(
                    f"{quoted(name)} repeats in {cells.reading.path}, and the interval needs "
                    "independent rows; use certify, which groups them, or --detect-change, which "
                    "allows them, or pass --independent if they are independent draws"
                )
            if len(seen) > 2 * ledger.WINDOW:
                self.values[name] = dict.fromkeys(values[-ledger.WINDOW :])
                self._rows[name] = len(self.values[name])

    def _ties_rows(self, name: str) -> bool:
        if name in self._declared:
            return True
        some = list(islice(self.values[name], _JUDGED_VALUES))
        return len(some) > 1 and is_source(name, Categories.of(some))


class _Mistakes:
    """Compares a stream's predictions with its true labels, a batch at a time."""

    def __init__(self, truth: str, prediction: str) -> None:
        self._columns = (truth, prediction)
        self._is_numeric: dict[str, bool] = {}
        self._first_pair: tuple[str, str] | None = None
        self._ever_right = False

    @property
    def notices(self) -> list[str]:
        if self._first_pair is None or self._ever_right:
            return []
        truth, prediction = map(quoted, self._first_pair)
        return [
            f"No prediction is right (the first is {prediction} for {truth}). Check their spelling."
        ]

    def in_batch(self, cells: Cells) -> Floats:
        """Return 1 for a mistake, 0 for none, and NaN where the true label is missing."""
        labelled = np.flatnonzero(self._has_label(cells))
        values = np.full(len(cells), np.nan)
        if len(labelled):
            values[labelled] = self._compare(cells.take(labelled))
        return values

    def _has_label(self, cells: Cells) -> Bools:
        """NA is a gap among numbers, and beside predictions that are numbers."""
        truth, prediction = (read_names(cells, name) for name in self._columns)
        words = [text for text in truth.levels if text.lower() in _NO_NUMBER]
        others = [text for text in truth.levels if text not in words]
        numeric = self._is_numeric.get(self._columns[0])
        if others or numeric is None:
            numeric = numeric is not False and all(map(looks_numeric, others or prediction.levels))
        gaps = [text in words and (numeric or text == "NaN") for text in truth.levels]
        return ~np.array([*gaps, True])[truth.codes]

    def _compare(self, cells: Cells) -> Floats:
        columns = {name: read_texts(cells, name) for name in self._columns}
        for name, column in columns.items():
            self._refuse_gaps(cells, name, column.levels)
        truth, prediction = (
            np.array(column.levels, object)[column.codes]
            for column in merged(cells.reading, columns).values()
        )
        if self._first_pair is None:
            self._first_pair = (truth[0], prediction[0])
        self._ever_right |= bool((truth == prediction).any())
        return np.asarray(truth != prediction, np.float64)

    def _refuse_gaps(self, cells: Cells, name: str, labels: Sequence[str]) -> None:
        """Among numbers, NA is a gap. A pipe may hand it over alone, with no number beside it."""
        rest = [label for label in labels if label.lower() not in _NO_NUMBER]
        if rest:
            so_far = self._is_numeric.get(name, True)
            self._is_numeric[name] = so_far and all(map(looks_numeric, rest))
        elif self._is_numeric.get(name):
            raise InputError(f"{cells.place(name, 0)}: the value is missing or NaN; fill it in")
