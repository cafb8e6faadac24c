"""From batches of cells to compact columns. A bad cell is refused with its place in the file."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from errbound.arrays import Array, Floats
from errbound.data.spelling import canonical
from errbound.data.table import Categories
from errbound.data.vectors import UNIT, Span, first_fault, snapped
from errbound.errors import InputError
from errbound.io.results import ResultsFile
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.columns import as_numbers, present
from errbound.io.tables.labels import merge_spellings, read_names, without_gaps
from errbound.wording import quoted


class NumberColumn(NamedTuple):
    """A column of numbers, and what is declared of them. `fill` stands in for a gap."""

    name: str
    span: Span = UNIT
    binary: bool = False
    fill: float | None = None


class Columns(NamedTuple):
    values: Array  # Booleans if declared binary; empty if no outcome was asked for
    names: dict[str, Categories]
    filled: int


def parse_numbers(cells: Cells, name: str) -> tuple[Floats, pl.Series]:
    """Return the numbers, with NaN for the rest, and which cells are words and not gaps."""
    parsed = as_numbers(cells, name, present(cells, name))
    return parsed.values.to_numpy(writable=True), parsed.words


def read_numbers(cells: Cells, outcome: NumberColumn, gaps_allowed: bool = False) -> Floats:
    """Return checked numbers. A gap is NaN, if gaps are allowed or will be filled."""
    parsed = as_numbers(cells, outcome.name, present(cells, outcome.name))
    if parsed.words.any():
        raise cells.fault(
            outcome.name, int(parsed.words.arg_true()[0]), "is not a number; correct it"
        )
    values = snapped(parsed.accepted(cells, outcome.name).to_numpy(writable=True), outcome.span)
    lenient = gaps_allowed or outcome.fill is not None
    checked = np.where(np.isnan(values), outcome.span[0], values) if lenient else values
    fault = first_fault(checked, outcome.span, outcome.binary)
    if fault:
        raise InputError(f"{cells.place(outcome.name, fault[0])}: {fault[1]}")
    return values


def read_texts(cells: Cells, name: str) -> Categories:
    """Return names, none of them missing. 7 and 7.0 are one, and so are true and True."""
    column = without_gaps(cells.reading, name, read_names(cells, name))
    column = column.renamed(lambda text: None if text == "NaN" else canonical(text))
    if column.codes.min(initial=0) < 0:
        place = cells.place(name, int(column.codes.argmin()))
        raise InputError(f"{place}: the value is missing or NaN; fill it in")
    return column


def merged(reading: Reading, columns: dict[str, Categories]) -> dict[str, Categories]:
    """Give columns of the same labels one spelling of each, which is the first column's."""
    return dict(
        zip(columns, merge_spellings(reading, [*columns], [*columns.values()]), strict=True)
    )


def read_columns(
    results: ResultsFile,
    outcome: NumberColumn | None,
    names: Sequence[str],
    sink: Callable[[Array], object] | None = None,
) -> Columns:
    """Read an outcome and some columns of names in one pass, as small as they can be held.

    A `sink` takes the outcome's batches, which are then not kept.
    """
    values: list[Array] = []
    codes: dict[str, list[Array]] = {name: [] for name in names}
    levels: dict[str, dict[str, int]] = {name: {} for name in names}
    sink = sink or values.append
    rows = filled = 0
    counted = [outcome.name] if outcome else []
    for cells in results.batches([*names, *counted], set(counted) - set(names)):
        rows += len(cells.lines)
        if outcome:
            numbers = read_numbers(cells, outcome)
            if outcome.fill is not None:
                gaps = np.isnan(numbers)
                filled += int(gaps.sum())
                numbers[gaps] = outcome.fill
            sink(numbers == 1 if outcome.binary else numbers)
        for name, known in levels.items():
            column = read_texts(cells, name)
            renamed = [known.setdefault(level, len(known)) for level in column.levels]
            codes[name].append(np.array(renamed, np.min_scalar_type(-len(known)))[column.codes])
    if rows == 0:
        raise results.no_rows()
    columns = {name: Categories(np.concatenate(codes[name]), tuple(levels[name])) for name in codes}
    return Columns(np.concatenate(values) if values else np.empty(0), columns, filled)


class KeyCount(NamedTuple):
    rows: int
    distinct: int


def count_distinct(results: ResultsFile, keys: Sequence[Sequence[str]]) -> list[KeyCount]:
    """Count the distinct rows in each set of columns, in one pass that keeps only hashes."""
    if not keys:
        return []
    runs: list[list[Array]] = [[] for _ in keys]
    rows = 0
    for cells in results.batches(list(dict.fromkeys(name for key in keys for name in key))):
        rows += len(cells)
        for key, hashes in zip(keys, runs, strict=True):
            hashes.append(_distinct(np.sort(cells.hashes(key))))
    sizes = [sum(len(_distinct(part)) for part in _sorted_parts(hashes)) for hashes in runs]
    return [KeyCount(rows, size) for size in sizes]


def _distinct(ordered: Array) -> Array:
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def _sorted_parts(runs: Sequence[Array]) -> Iterator[Array]:
    """Merge sorted runs of hashes, a sixteenth of their range at a time to save memory."""
    for sixteenth in range(16 if runs else 0):
        low = np.uint64(sixteenth << 60)
        high = np.uint64(((sixteenth + 1) << 60) - 1)
        part = np.concatenate(
            [run[run.searchsorted(low) : run.searchsorted(high, "right")] for run in runs]
        )
        part.sort()
        yield part


def refuse_repeats(results: ResultsFile, key: Sequence[str], cure: str) -> None:
    """Refuse two rows that agree in every column of `key`, the first of which names the item.

    One pass keeps only hashes. A second looks at the rows whose hashes collide, if any do.
    """
    runs = [np.sort(cells.hashes(key)) for cells in results.batches(key)]
    for part in _sorted_parts(runs):
        suspects = part[1:][part[1:] == part[:-1]]
        if len(suspects) == 0:
            continue
        seen = SeenItems(cure)
        for cells in results.batches(key):
            rows = np.flatnonzero(np.isin(cells.hashes(key), suspects)).tolist()
            items = ((row, tuple(cells.columns[name][row] for name in key)) for row in rows)
            seen.add(cells, key[0], items)


class SeenItems:
    """The items met so far, to refuse one that is listed twice. The error ends with the `cure`.

    With a `memory`, it knows only that many of the latest items, or up to twice as many.
    """

    def __init__(self, cure: str, memory: int | None = None) -> None:
        self._cure = cure
        self._memory = memory
        self._lines: dict[Hashable, int] = {}
        self._older: dict[Hashable, int] = {}

    def add(self, cells: Cells, name: str, items: Iterable[tuple[int, Hashable]]) -> None:
        """Take some rows of `cells`, each with its item. The column `name` names the items."""
        for row, item in items:
            if item is None or item in self._lines or item in self._older:
                raise self._repeat(cells, name, row, item)
            self._lines[item] = int(cells.lines[row])
            if len(self._lines) == self._memory:
                self._older = self._lines
                self._lines = {}

    def _repeat(self, cells: Cells, name: str, row: int, item: Hashable) -> InputError:
        text = cells.text(name)[row]
        if text is None:
            return InputError(f"{cells.place(name, row)}: the item has no name; fill it in")
        earlier = self._lines.get(item) or self._older.get(item, 0)
        return InputError(
            f"{cells.place(name, row)}: item {quoted(text)} is listed twice, first at "
            f"{cells.reading.noun} {earlier:,}; {self._cure}"
        )
