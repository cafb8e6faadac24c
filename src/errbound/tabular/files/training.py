"""Reading a table to fit on. The model's schema records how, to read later rows alike."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from errbound.data.grouping import find_group, may_be_source
from errbound.data.schema import FileLayout, Schema, SparseLayout, Type
from errbound.data.sparse_rows import WIDEST_DENSE
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError
from errbound.io import limits
from errbound.io.tables.cells import Cells, Reading, join
from errbound.io.tables.columns import infer_column, read_column, schema_of
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.libsvm import QUERY
from errbound.io.tables.opening import is_unnamed, open_table, read_whole
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.tabular.files.target import read_labels, read_target_column
from errbound.tabular.files.times import read_times
from errbound.tabular.fitting.sources import SHOWN_VALUES, Sources
from errbound.wording import quoted


class Roles(NamedTuple):
    """What the user says of the columns, by the names or numbers that they typed."""

    target: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    text: Sequence[str] = ()
    time: str | None = None
    by: Sequence[str] = ()
    independent: bool = False

    @property
    def unlearnt(self) -> list[str]:
        """The columns that are read for their times or segments alone."""
        named = dict.fromkeys(filter(None, (self.time, *self.by)))
        return [name for name in named if name in (self.group, *self.ignore)]


class FileSource(NamedTuple):
    """What a file adds to the schema, beside what its table says of each column."""

    target: str | None
    group: str | None
    file: FileLayout | None

    def added_to(self, schema: Schema) -> Schema:
        """A group that the fit found stays."""
        group = self.group or schema.group
        return msgspec.structs.replace(schema, target=self.target, group=group, file=self.file)


class Labelled(NamedTuple):
    table: Any  # a Table, or a sparse matrix
    labels: Column  # classes, or numbers
    groups: Categories | None
    source: FileSource
    guesses: list[str]
    roles: Roles = Roles()
    sources: Sources | None = None  # among which the group is to be found, if none was named


def read_to_fit(
    path: Path, roles: Roles, form: ReadOptions = AS_FOUND, numeric: bool | None = False
) -> Labelled:
    """Read every column that has no other role as a feature, inferring its type.

    If `numeric` is None, the target's values decide whether it is.
    """
    asked = [roles.target, roles.group, *roles.ignore, *roles.categorical, *roles.numeric]
    asked += roles.text
    asked += [roles.time, *roles.by]
    dataset = open_table(path, form, [name for name in asked if name])
    roles = _found(dataset, roles)
    kept = [name for name in (roles.target, roles.group) if name]
    aside = {
        *kept,
        *roles.ignore,
        *([QUERY] if dataset.sparse and not dataset.sparse.names else []),
    } - set(roles.unlearnt)
    possible = _possible_sources(dataset, roles)
    set_aside = [name for name in possible if name in aside]
    table: Any
    columns: tuple[str, ...] = ()
    if (wide := _sparse_layout(dataset, roles, aside)) is not None:
        assert dataset.sparse is not None
        width = dataset.sparse.width - wide.first
        table, cells = read_matrix(dataset, wide, width, [*kept, *set_aside])
        sources = _read_sources(cells, set_aside)
    else:
        features = [name for name in dataset.names if name not in aside]
        require_room(dataset, len(features))
        texts = {
            *roles.categorical,
            *roles.text,
            *(n for n, k in dataset.reading.kinds.items() if k == "categorical"),
        }
        spelt = {*texts, *kept, *(name for name in possible if may_be_source(name, ()))}
        numbers = [name for name in (*features, *set_aside) if name not in spelt]
        cells = read_whole(dataset, [*dict.fromkeys([*kept, *features, *set_aside])], numbers)
        sources = _read_sources(cells, possible)
        table = _features(cells, features, roles, dataset, sources)
        blank = {name for name in features if is_unnamed(name) and not cells.columns[name].count()}
        columns = tuple(name for name in dataset.names if name not in blank)
    if numeric is None and roles.target in (*roles.numeric, *roles.categorical):
        numeric = roles.target in roles.numeric
    labels, groups = read_roles(cells, str(roles.target), roles.group, numeric)
    layout = FileLayout(form.declared(), columns, dataset.reading.shown_mark, wide)
    source = FileSource(roles.target, roles.group, layout)
    return Labelled(table, labels, groups, source, dataset.reading.said(), roles, sources)


def _possible_sources(dataset: Dataset, roles: Roles) -> list[str]:
    """An ignored column still ties rows together, so it is among these."""
    if roles.group or roles.independent:
        return []
    barred = {roles.target, *roles.categorical}
    return [name for name in dataset.names if name not in barred]


def _read_sources(cells: Cells, names: Sequence[str]) -> Sources:
    """Read as --group does, but keep quiet about guesses, since most will not be the group."""
    reading = cells.reading
    quiet = replace(cells, reading=Reading(reading.path, reading.read_options, mark=reading.mark))
    found = {}
    for name in names:
        column = cells.columns[name]
        values = []
        if column.dtype == pl.String:
            values = column.drop_nulls().head(SHOWN_VALUES).unique(maintain_order=True).to_list()
        if may_be_source(name, values):
            found[name] = read_labels(quiet, name)
    return Sources(found)


def _found(dataset: Dataset, roles: Roles) -> Roles:
    """Return the roles with the columns' own names."""
    target = find_target(dataset, roles.target)
    group = roles.group and dataset.require(roles.group, "for the groups")
    ignore, categorical, numeric, text = (
        [dataset.require(name, f"for --{option}") for name in getattr(roles, option)]
        for option in ("ignore", "categorical", "numeric", "text")
    )
    time = roles.time and dataset.require(roles.time, "for --time")
    by = [dataset.require(name, "for --by") for name in roles.by]
    if target in (group, *ignore, *text, time, *by):
        raise InputError(f"{quoted(target)} is the target, so it can have no other role")
    if time in (*categorical, *text):
        raise InputError(f"{quoted(time)} holds the times, so it cannot be read as words")
    if both := set(categorical) & set(numeric):
        raise InputError(f"{quoted(min(both))} cannot be both --categorical and --numeric")
    if both := set(text) & {*categorical, *numeric}:
        raise InputError(f"{quoted(min(both))} cannot be both --text and of another type")
    return Roles(target, group, ignore, categorical, numeric, text, time, by, roles.independent)


def find_target(dataset: Dataset, asked: str | None) -> str:
    """LIBSVM gives its one label no name, so any word will do for it."""
    nameless = dataset.sparse is not None and not dataset.sparse.names
    if dataset.target and (asked is None or (nameless and dataset.find(asked) is None)):
        dataset.reading.guess(f"the target is {quoted(dataset.target)} (--target)")
        return dataset.target
    if asked is None:
        raise InputError(f"say which column of {dataset.path} holds the labels, with --target")
    return dataset.require(asked, "for the target")


def read_roles(
    cells: Cells, target: str, group: str | None, numeric: bool | None
) -> tuple[Column, Categories | None]:
    """Return the target and the groups."""
    return read_target_column(cells, target, numeric), read_labels(cells, group) if group else None


def _features(
    cells: Cells, names: Sequence[str], roles: Roles, dataset: Dataset, sources: Sources
) -> Table:
    columns, types = dict[str, Column](), dict[str, Type]()
    for name in names:
        if name in roles.text:
            columns[name], types[name] = read_column(cells, name, "text"), "text"
        elif name == roles.time and name not in roles.numeric:
            columns[name], types[name] = read_times(cells, name)
        elif name in roles.categorical or name in roles.numeric:
            types[name] = "numeric" if name in roles.numeric else "categorical"
            columns[name] = read_column(cells, name, types[name])
        elif is_unnamed(name) and len(cells) and not cells.columns[name].count():
            cells.reading.guess("passed over columns with no name and no value")
        elif name == dataset.names[0] and _names_rows(cells, name, dataset):
            cells.reading.guess("passed over the unnamed first column of row numbers (--keep-all)")
        else:
            columns[name], types[name] = _infer(cells, name, sources)
    if not columns:
        raise InputError(
            f"{dataset.path} has no column left to predict from; add one, or ignore fewer"
        )
    read_as = {name: schema_of(cells, name, columns[name], types[name]) for name in columns}
    for name in set(roles.categorical) & set(columns):
        read_as[name] = msgspec.structs.replace(read_as[name], declared=True)
    return Table(columns, read_as)


def _infer(cells: Cells, name: str, sources: Sources) -> tuple[Column, Type]:
    """Identifiers may look like numbers with a stray word, or like dates in an unknown order."""
    try:
        return infer_column(cells, name)
    except InputError:
        if name not in sources.columns or find_group({name: sources.columns[name]}) is None:
            raise
    return read_column(cells, name, "categorical"), "categorical"


def _names_rows(cells: Cells, name: str, dataset: Dataset) -> bool:
    """Tell the index that a data frame writes: no name, and another whole number in each row."""
    if not is_unnamed(name) or dataset.headless or cells.reading.read_options.keep_all:
        return False
    numbers = cells.columns[name].cast(pl.Float64, strict=False)
    whole = not numbers.null_count() and (numbers == numbers.floor()).all()
    return bool(whole and numbers.n_unique() == len(cells) > 2)


def _sparse_layout(dataset: Dataset, roles: Roles, aside: Collection[str]) -> SparseLayout | None:
    """Return how to read the features as one matrix, if they are wide, sparse and all numbers."""
    rows = dataset.sparse
    if rows is None or rows.width - rows.first <= WIDEST_DENSE:
        return None
    without = sorted({place for name in aside if (place := rows.place(name)) is not None})
    if not (roles.categorical or roles.text) and set(rows.unlisted) <= set(without):
        return SparseLayout(rows.first, tuple(without), digest_of(rows.names))
    if not rows.names:
        raise InputError(
            f"{dataset.path} is too wide for --categorical or --text; drop that option"
        )
    return None


def digest_of(names: Sequence[str]) -> str:
    return hashlib.sha256(msgspec.json.encode(names)).hexdigest() if names else ""


def read_matrix(
    dataset: Dataset, layout: SparseLayout, width: int, kept: Sequence[str]
) -> tuple[Any, Cells]:
    """Return all of a sparse file's features, and the columns `kept`."""
    from scipy import sparse

    rows = dataset.sparse
    assert rows is not None
    parts = [
        (rows.matrix(entries, layout.first, width, layout.without), rows.columns(entries, kept))
        for entries in rows.entries()
    ]
    matrices = [matrix for matrix, _ in parts] or [sparse.csr_array(np.empty((0, width)))]
    return sparse.vstack(matrices, "csr"), join(dataset.reading, kept, [c for _, c in parts])


def require_room(dataset: Dataset, width: int) -> None:
    """Refuse a small sparse file that would fill memory with zeros."""
    if dataset.sparse is not None:
        rows = sum(len(entries.lines) for entries in dataset.sparse.entries())
        if rows * width > limits.FILLED_CELLS:
            raise InputError(
                f"{dataset.path} would fill {rows:,} rows by {width:,} columns, over the limit of "
                f"{limits.FILLED_CELLS:,} cells; use fewer rows, or only numeric features"
            )
