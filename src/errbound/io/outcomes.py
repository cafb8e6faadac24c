"""From batches of cells to compact columns. A bad cell is refused with its place in the file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from errbound.arrays import Array, Floats
from errbound.certify.vectors import UNIT, Span, first_fault
from errbound.errors import InputError
from errbound.io.columns import read_names
from errbound.io.delimited import Cells
from errbound.io.results import Results
from errbound.table import Categories
from errbound.wording import quoted

_SPELLINGS = {"true": "1", "false": "0"} | dict.fromkeys(("na", "n/a", "null", "none"), "nan")


class Outcome(NamedTuple):
    """A column of numbers, and what is declared of them. `fill` stands in for a gap."""

    name: str
    span: Span = UNIT
    binary: bool = False
    fill: float | None = None


class Columns(NamedTuple):
    values: Array  # Booleans if declared binary; empty if no outcome was asked for
    names: dict[str, Categories]
    filled: int


def parse_numbers(texts: pl.Series) -> tuple[Floats, pl.Series]:
    """Return the numbers, with NaN for the rest, and which cells are words and not gaps."""
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        numbers = texts.str.to_lowercase().replace(_SPELLINGS).cast(pl.Float64, strict=False)
    return numbers.to_numpy(writable=True), numbers.is_null() & texts.is_not_null()


def read_numbers(cells: Cells, outcome: Outcome, gaps_allowed: bool = False) -> Floats:
    """Return checked numbers. A gap is NaN, if gaps are allowed or will be filled."""
    texts = cells.column(outcome.name, "of results")
    values, words = parse_numbers(texts)
    if words.any():
        row = int(words.arg_true()[0])
        place = cells.place(outcome.name, row)
        raise InputError(f"{place}: {quoted(texts[row])} is not a number; correct it")
    lenient = gaps_allowed or outcome.fill is not None
    checked = np.where(np.isnan(values), outcome.span[0], values) if lenient else values
    if fault := first_fault(checked, outcome.span, outcome.binary):
        raise InputError(f"{cells.place(outcome.name, fault[0])}: {fault[1]}")
    return values


def read_texts(cells: Cells, name: str) -> Categories:
    column = read_names(cells, name, "of names", na=["NaN"])
    if column.codes.min() < 0:
        place = cells.place(name, int(column.codes.argmin()))
        raise InputError(f"{place}: the value is missing or NaN; fill it in")
    return column


def read_columns(results: Results, outcome: Outcome | None, names: Sequence[str]) -> Columns:
    """Read an outcome and some columns of names in one pass, as small as they can be held."""
    values: list[Array] = []
    codes: dict[str, list[Array]] = {name: [] for name in names}
    levels: dict[str, dict[str, int]] = {name: {} for name in names}
    rows = filled = 0
    for cells in results.batches([*names, *([outcome.name] if outcome else [])]):
        rows += len(cells.lines)
        if outcome:
            numbers = read_numbers(cells, outcome)
            if outcome.fill is not None:
                filled += int((gaps := np.isnan(numbers)).sum())
                numbers[gaps] = outcome.fill
            values.append(numbers == 1 if outcome.binary else numbers)
        for name, known in levels.items():
            column = read_texts(cells, name)
            renamed = [known.setdefault(level, len(known)) for level in column.levels]
            codes[name].append(np.array(renamed, np.min_scalar_type(-len(known)))[column.codes])
    if rows == 0:
        raise results.no_rows()
    columns = {name: Categories(np.concatenate(codes[name]), tuple(levels[name])) for name in codes}
    return Columns(np.concatenate(values) if values else np.empty(0), columns, filled)


def refuse_repeats(results: Results, key: Sequence[str], cure: str) -> None:
    """Refuse two rows that agree in every column of `key`, the first of which names the item.

    One pass keeps only hashes. A second looks at the rows whose hashes collide, if any do.
    """

    def hashes(cells: Cells) -> Array:
        frame = pl.DataFrame({str(place): cells.columns[name] for place, name in enumerate(key)})
        return frame.hash_rows().to_numpy()

    runs = [np.sort(hashes(cells)) for cells in results.batches(key)]
    for sixteenth in range(16 if runs else 0):
        low, high = np.uint64(sixteenth << 60), np.uint64(((sixteenth + 1) << 60) - 1)
        part = np.concatenate(
            [r[r.searchsorted(low) : r.searchsorted(high, "right")] for r in runs]
        )
        part.sort()
        if len(suspects := part[1:][part[1:] == part[:-1]]) == 0:
            continue
        seen: dict[tuple[str, ...], int] = {}
        for cells in results.batches(key):
            for row in np.flatnonzero(np.isin(hashes(cells), suspects)).tolist():
                item = tuple(cells.columns[name][row] for name in key)
                if item in seen:
                    raise repeated(cells, key[0], row, seen[item], cure)
                seen[item] = cells.lines[row]


def repeated(cells: Cells, name: str, row: int, earlier: int, cure: str) -> InputError:
    item, noun = cells.columns[name][row], getattr(cells, "noun", "line")
    if item is None:
        return InputError(f"{cells.place(name, row)}: the item has no name; fill it in")
    return InputError(
        f"{cells.place(name, row)}: item {quoted(item)} is listed twice, first at {noun} "
        f"{earlier:,}; {cure}"
    )
