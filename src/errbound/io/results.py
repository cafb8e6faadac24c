"""A file of results, whatever its format, as batches of cells."""

import codecs
import csv
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from errbound.errors import InputError, Notice
from errbound.io import batches, logs
from errbound.io.delimited import Cells, read_cells
from errbound.io.files import read_bytes
from errbound.io.logs import Log
from errbound.io.text import read_text
from errbound.wording import counted, listed, quoted, suggestion

_WHOLE_BYTES = 2**22  # larger text is read in batches
_ITEM_NAMES = (
    *("instance_id", "example_id", "sample_id", "question_id", "problem_id", "item_id", "doc_id"),
    *("task_id", "item", "id"),
)
csv.field_size_limit(max(csv.field_size_limit(), 2**30))  # a cell may hold a whole transcript


@dataclass
class Results:
    """`source` yields the rows afresh on each call, with at least the columns that it is given."""

    path: Path
    names: list[str]
    source: Callable[[Sequence[str]], Iterator[Cells]]
    log: Log = field(default_factory=Log)
    where: dict[str, str] = field(default_factory=dict)
    left_out: int = 0  # by `where`, on the last pass

    @property
    def item(self) -> str | None:
        """The column that names the items, if its name says so."""
        by_case = {name.casefold(): name for name in self.names}
        return self.log.item or next((by_case[n] for n in _ITEM_NAMES if n in by_case), None)

    @property
    def notices(self) -> list[str]:
        found = []
        if self.left_out:
            rule = " and ".join(f"{quoted(k)} is {quoted(v)}" for k, v in self.where.items())
            found.append(f"Kept the rows where {rule}, and not {counted(self.left_out, 'other')}.")
        return found

    def require(self, name: str) -> str:
        if name not in self.names:
            hint = suggestion(name, self.names)
            raise InputError(f"{self.path} has no column {quoted(name)}; {hint}")
        return name

    def only_metric(self, option: str) -> str:
        """Return the one score that a log holds."""
        if len(self.log.metrics) != 1:
            choices = listed(self.log.metrics or self.names, 20)
            raise InputError(f"say what to read from {self.path} with {option}; it has {choices}")
        return self.log.metrics[0]

    def check_direction(self, name: str, higher_is_better: bool) -> None:
        """Refuse to read as a loss what the log itself marks as right and wrong."""
        if name in self.log.marks and not higher_is_better:
            raise InputError(
                f"{quoted(name)} in {self.path} is 1 for a right answer; read it as a score, and "
                "not as a loss"
            )

    def batches(self, wanted: Sequence[str]) -> Iterator[Cells]:
        """Yield the rows that `where` keeps, in batches that are never empty."""
        self.left_out = 0
        for cells in self.source(list(dict.fromkeys(map(self.require, [*wanted, *self.where])))):
            if self.where:
                kept = np.ones(len(cells.lines), bool)
                for name, value in self.where.items():
                    kept &= cells.column(name, "to select by").eq_missing(value).to_numpy()
                self.left_out += int((~kept).sum())
                cells = _keep(cells, pl.Series(kept))
            if len(cells.lines):
                yield cells

    def no_rows(self) -> InputError:
        if self.left_out:
            return InputError(
                f"no row of {self.path} has {listed(self.where.values())}; check --where"
            )
        return InputError(f"{self.path} has no rows; give a file with results in it")


def open_results(path: Path, where: Sequence[str] = (), filter: str | None = None) -> Results:
    """Open a file by its content. `where` holds conditions of the form COLUMN=VALUE."""
    results = select(_open(path), where)
    if results.log.item == "doc_id" and "filter" in results.names:
        filters = next(results.source(())).columns["filter"].drop_nulls().unique().sort().to_list()
        filter = filter or results.where.get("filter")
        if filter is None and len(filters) > 1:
            raise InputError(
                f"{path} lists each item once for each of the filters {listed(filters)}; choose "
                "one with --filter"
            )
        if filter is not None and filter not in filters:
            raise InputError(
                f"{path} has no filter {quoted(filter)}; {suggestion(filter, filters)}"
            )
        results.where |= {} if filter is None else {"filter": filter}
    elif filter is not None:
        raise InputError(f"{path} is no lm-evaluation-harness log with filters; drop --filter")
    return results


def select(results: Results, where: Sequence[str]) -> Results:
    for condition in where:
        name, sign, value = (part.strip() for part in condition.partition("="))
        if not sign or name in results.where:
            raise InputError(f"--where takes COLUMN=VALUE, once a column, not {quoted(condition)}")
        results.where[results.require(name)] = value
    return results


def _open(path: Path) -> Results:
    if path.exists() and not path.is_file():  # a pipe can be read only once
        return _whole(read_cells(path), Log())
    with batches.opened(path) as file:
        start = file.read(_WHOLE_BYTES)
    if start.startswith(b"PAR1"):
        names = list(next(batches.parquet_batches(path, None)).columns)
        return Results(path, names, lambda wanted: batches.parquet_batches(path, wanted))
    if start.startswith(b"PK\x03\x04"):
        return _whole(*logs.read_eval(path, read_bytes(path)))
    opening = b"".join(start[:200].removeprefix(codecs.BOM_UTF8).split())
    if opening.startswith((b"{", b"[{")):
        return _whole(*logs.read_json(path, read_text(path)[0]))
    if len(start) < _WHOLE_BYTES:
        return _whole(read_cells(path), Log())
    first = next(batches.text_batches(path), None)
    return Results(path, list(first.columns) if first else [], lambda _: batches.text_batches(path))


def _whole(cells: Cells, log: Log) -> Results:
    if cells.guesses:
        warnings.warn(f"{cells.path}: {'; '.join(cells.guesses)}.", Notice, stacklevel=2)
    return Results(cells.path, list(cells.columns), lambda _: iter([cells]), log)


def _keep(cells: Cells, kept: pl.Series) -> Cells:
    columns = {name: column.filter(kept) for name, column in cells.columns.items()}
    return replace(cells, columns=columns, lines=[cells.lines[row] for row in kept.arg_true()])
