"""The rows that a monitor reads: a column of values, or whether two columns of labels differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats
from errbound.data.grouping import names_identifier, names_source
from errbound.errors import InputError
from errbound.io.outcomes import (
    NumberColumn,
    merged,
    parse_numbers,
    read_numbers,
    read_texts,
    repeated,
)
from errbound.io.results import ResultsFile
from errbound.io.tables.cells import Cells
from errbound.io.tables.numbers import GAPS, looks_numeric
from errbound.metrics.measures import names_amount, require_no_amount
from errbound.results.monitor import Monitor
from errbound.wording import quoted

_REMEMBERED = 100_000  # a drift alarm knows this many of the latest items, or up to twice as many
_NO_NUMBER = GAPS - {"none", "."}


class WatchedColumns(NamedTuple):
    """With a `prediction`, `column` holds the true labels. An `item` of "" is none."""

    column: str
    prediction: str | None = None
    item: str | None = None
    independent: bool = False  # declared, even if a source of rows repeats
    inherits_range: bool = False  # from a state, so that it is not refused for an amount


class WatchedRows(NamedTuple):
    values: Floats
    keys: Sequence[str]  # the text that stands for each row in the digest
    cells: Cells

    def texts(self) -> list[str]:
        """Return the text of every cell that was read, a row at a time."""
        columns = [self.cells.text(name).to_list() for name in sorted(self.cells.columns)]
        return list(map(repr, zip(*columns, strict=True)))


class RowReader:
    def __init__(self, results: ResultsFile, asked: WatchedColumns, monitor: Monitor) -> None:
        if not asked.prediction:
            results.choose(results.require(asked.column), monitor.scores)
        if results.log.epoch:
            raise InputError(f"{results.path} repeats its samples in epochs; use certify for it")
        self._results = results
        self._outcome = NumberColumn(results.require(asked.column), monitor.range, monitor.binary)
        self._prediction = asked.prediction and results.require(asked.prediction)
        if self._prediction == self._outcome.name:
            raise InputError("--truth and --prediction name one column; name one for each")
        self.item = (
            results.item if asked.item is None else asked.item and results.require(asked.item)
        )
        self._is_amount = monitor.assumes_range and names_amount(self._outcome.name)
        if asked.inherits_range:
            self._is_amount = False
        self._forgets = monitor.detect_change  # it runs for ever, and assumes no independence
        self._seen, self._older = dict[str, int](), dict[str, int]()
        self._sources: dict[str, set[str]] = {}  # the values seen in a column such as "user_id"
        self._source_rows = Counter[str]()
        if not (asked.independent or monitor.detect_change or results.log.item):
            taken = (self._outcome.name, self._prediction, results.item, self.item)
            for name in results.names:
                if name not in taken and names_source(name) and names_identifier(name):
                    self._sources[name] = set()
        self._numeric: dict[str, bool] = {}
        self._labels: tuple[str, str] | None = None  # the first pair
        self._ever_right = False

    @property
    def notices(self) -> list[str]:
        if self._labels is None or self._ever_right:
            return []
        truth, said = map(quoted, self._labels)
        return [f"No prediction is right (the first is {said} for {truth}). Check their spelling."]

    def read(self, all_columns: bool = False) -> Iterator[WatchedRows]:
        needed = [self._outcome.name, *filter(None, [self._prediction, self.item]), *self._sources]
        for cells in self._results.batches([*needed, *self._results.names * all_columns]):
            self._refuse_repeated_sources(cells)
            if self._is_amount:
                require_no_amount(self._outcome.name, parse_numbers(cells, self._outcome.name)[0])
            values = self._errors(cells) if self._prediction else read_numbers(cells, self._outcome)
            values = values + 0.0  # which turns -0.0 into 0.0
            items = self._new_items(cells) if self.item else [""] * len(values)
            keys = [f"{v!r} {i!r}\n" for v, i in zip(values.tolist(), items, strict=True)]
            yield WatchedRows(values, keys, cells)

    def _refuse_repeated_sources(self, cells: Cells) -> None:
        """A group's later rows may still come, so a running interval cannot count groups."""
        for name, seen in self._sources.items():
            values = cells.text(name).drop_nulls().to_list()
            seen.update(values)
            self._source_rows[name] += len(values)
            if 1 < len(seen) < self._source_rows[name]:
                raise InputError(
                    f"{quoted(name)} repeats in {self._results.path}, and the interval needs "
                    "independent rows; use certify, which groups them, or --detect-change, which "
                    "allows them, or pass --independent if they are independent draws"
                )

    def _errors(self, cells: Cells) -> Floats:
        names = (self._outcome.name, str(self._prediction))
        columns = {name: read_texts(cells, name) for name in names}
        for name, column in columns.items():
            self._refuse_gaps(cells, name, column.levels)
        truth, said = (
            np.array(column.levels, object)[column.codes]
            for column in merged(cells.reading, columns).values()
        )
        self._labels = self._labels or (truth[0], said[0])
        self._ever_right |= bool((truth == said).any())
        return np.asarray(truth != said, np.float64)

    def _refuse_gaps(self, cells: Cells, name: str, labels: Sequence[str]) -> None:
        """Among numbers, NA is a gap. A pipe may hand it over alone, with no number beside it."""
        rest = [label for label in labels if label.lower() not in _NO_NUMBER]
        if rest:
            self._numeric[name] = self._numeric.get(name, True) and all(map(looks_numeric, rest))
        elif self._numeric.get(name):
            raise InputError(f"{cells.place(name, 0)}: the value is missing or NaN; fill it in")

    def _new_items(self, cells: Cells) -> list[str]:
        name = str(self.item)
        items: list[str] = cells.text(name).to_list()
        for row, item in enumerate(items):
            if item is None or item in self._seen or item in self._older:
                cure = 'remove the repeat, or pass --item "" if that column does not name items'
                first = self._seen.get(item) or self._older.get(item, 0)
                raise repeated(cells, name, row, first, cure)
            self._seen[item] = int(cells.lines[row])
            if self._forgets and len(self._seen) == _REMEMBERED:
                self._seen, self._older = {}, self._seen
        return items
