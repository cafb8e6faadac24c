"""Reading a table to fit on. The model's schema records how, to read later rows alike."""

import hashlib
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from errbound.arrays import Floats
from errbound.data.counts import LEAST_VALUES, is_count
from errbound.data.grouping import may_be_source
from errbound.data.schema import FileLayout, Schema, SparseLayout, Type
from errbound.data.sparse_rows import WIDEST_DENSE
from errbound.data.table import Categories, Column, Table
from errbound.data.target import is_continuous, too_many_classes
from errbound.errors import InputError, Notice
from errbound.io import limits
from errbound.io.tables.cells import Cells, Reading, join
from errbound.io.tables.columns import infer_feature, present, read_column, read_times, schema_of
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.labels import merge_spellings, read_names, without_gaps
from errbound.io.tables.libsvm import QUERY
from errbound.io.tables.numbers import parse_numbers
from errbound.io.tables.opening import is_unnamed, open_table, read_whole
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.tabular.files.table_file import TableFile
from errbound.tabular.fitting.independence import SHOWN_VALUES, Sources
from errbound.wording import quoted
from errbound.workers import Progress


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
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    weight: str | None = None

    @property
    def named(self) -> list[str]:
        """Every column that has a role."""
        names = [self.target, self.group, *self.ignore, *self.categorical, *self.numeric]
        names += [*self.text, self.time, *self.by, *self.increasing, *self.decreasing, self.weight]
        return [name for name in names if name]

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
        """Return the schema with these fields. A group that the fit found stays."""
        group = self.group or schema.group
        return msgspec.structs.replace(schema, target=self.target, group=group, file=self.file)


class Labelled(NamedTuple):
    """The rows of a file, with their target and groups."""

    table: Any  # a Table, or a sparse matrix
    labels: Column  # classes, or numbers
    groups: Categories | None
    source: FileSource
    guesses: list[str]
    roles: Roles = Roles()
    sources: Sources | None = None  # among which the group is to be found, if none was named
    weights: Floats | None = None
    written: Mapping[str, Categories] = {}  # the categories as the file spells them, if asked for


def read_to_fit(
    path: Path, roles: Roles, read_options: ReadOptions = AS_FOUND, numeric: bool | None = False
) -> Labelled:
    """Read every column that has no other role as a feature, inferring its type.

    If `numeric` is None, the target's values decide whether it is.
    """
    dataset = open_table(path, read_options, roles.named)
    roles = _resolve_names(dataset, roles)
    target_and_group = [name for name in (roles.target, roles.group) if name]
    beside = [name for name in (*target_and_group, roles.weight) if name]
    not_features = {*beside, *roles.ignore}
    if dataset.sparse and not dataset.sparse.names:
        not_features.add(QUERY)
    not_features -= set(roles.unlearnt)
    possible_sources = _possible_sources(dataset, roles)
    other_sources = [name for name in possible_sources if name in not_features]

    table: Any
    columns: tuple[str, ...] = ()
    sparse_layout = _sparse_layout(dataset, roles, not_features)
    if sparse_layout is not None:
        assert dataset.sparse is not None
        width = dataset.sparse.width - sparse_layout.first
        wanted = [*beside, *other_sources]
        table, cells = read_matrix(dataset, sparse_layout, width, wanted)
        sources = _read_sources(cells, other_sources)
    else:
        features = [name for name in dataset.names if name not in not_features]
        require_room(dataset, len(features))
        as_text = {*roles.categorical, *roles.text, *target_and_group}
        if roles.time and dataset.reading.kinds.get(roles.time) != "duration":
            as_text.add(roles.time)  # since 10.2030 is a month, and 10.203 a number
        as_text.update(n for n, kind in dataset.reading.kinds.items() if kind == "categorical")
        as_text.update(name for name in possible_sources if may_be_source(name, ()))
        maybe_numbers = [name for name in (*features, *other_sources) if name not in as_text]
        wanted = list(dict.fromkeys([*beside, *features, *other_sources]))
        cells = read_whole(dataset, wanted, maybe_numbers)
        sources = _read_sources(cells, possible_sources)
        table = _features(cells, features, roles, dataset, sources)
        blank = {name for name in features if is_unnamed(name) and not cells.columns[name].count()}
        columns = tuple(name for name in dataset.names if name not in blank)

    if numeric is None and roles.target in (*roles.numeric, *roles.categorical):
        numeric = roles.target in roles.numeric
    labels, groups = read_target_and_groups(cells, str(roles.target), roles.group, numeric)
    layout = FileLayout(read_options.declared(), columns, dataset.reading.shown_mark, sparse_layout)
    source = FileSource(roles.target, roles.group, layout)
    weights = read_weight_column(cells, roles.weight)
    return Labelled(table, labels, groups, source, dataset.reading.said(), roles, sources, weights)


def read_for_python(
    file: TableFile,
    y: Any,
    groups: Any,
    weight: Any,
    named: Mapping[str, Sequence[str]],
    na: Sequence[str],
    independent: bool,
    numeric: bool,
) -> Labelled:
    """Read a file for an estimator's `fit`. `named` has the columns that its parameters name."""
    for argument, column in (("y", y), ("groups", groups), ("sample_weight", weight)):
        if not isinstance(column, str | None):
            raise InputError(f"with a table from read_table, give {argument} as a column's name")
    times = named["time"]
    if len(times) > 1:
        raise InputError("time takes one column; join the date and the hour into one")
    roles = Roles(
        target=y,
        group=groups,
        ignore=named["ignore"],
        categorical=named["categorical"],
        numeric=named["numeric"],
        text=named["text"],
        time=times[0] if times else None,
        by=named["by"],
        independent=independent,
        weight=weight,
    )
    options = replace(file.read_options, na=tuple(dict.fromkeys([*file.read_options.na, *na])))
    data = read_to_fit(file.path, roles, options, numeric)
    if data.guesses:
        warnings.warn(f"{file.path}: {'; '.join(data.guesses)}.", Notice, stacklevel=4)
    return data


def parameters_for(data: Labelled) -> dict[str, Any]:
    """Return the estimator's parameters that say what is left to say of a file's columns."""
    roles = data.roles
    features = data.table.columns if isinstance(data.table, Table) else ()
    options = data.source.file.options if data.source.file else {}
    return {
        "time": roles.time,
        "by": roles.by or None,
        "ignore": roles.unlearnt or None,
        "categorical": [name for name in roles.categorical if name in features] or None,
        "numeric": None,
        "independent": roles.independent,
        "na_values": list(options.get("na", ())) or None,
    }


def fit_with_source(model: Any, data: Labelled, progress: Progress | None) -> None:
    """Fit an estimator to a file's rows, and record in its schema how the file was read."""
    groups = data.sources if data.groups is None else data.groups
    model.fit(data.table, data.labels, groups, sample_weight=data.weights, progress=progress)
    schema = data.source.added_to(model.state_.schema)
    model.state_ = msgspec.structs.replace(model.state_, schema=schema, weight=data.roles.weight)


def _possible_sources(dataset: Dataset, roles: Roles) -> list[str]:
    """Return the columns that may be the group. An ignored one still ties rows together."""
    if roles.group or roles.independent:
        return []
    barred = {roles.target, roles.weight, *roles.categorical}
    return [name for name in dataset.names if name not in barred]


def _read_sources(cells: Cells, names: Sequence[str]) -> Sources:
    """Read as --group does, but keep quiet about guesses, since most will not be the group."""
    reading = cells.reading
    quiet = replace(cells, reading=Reading(reading.path, reading.read_options, mark=reading.mark))
    sources = {}
    for name in names:
        column = cells.columns[name]
        values = []
        if column.dtype == pl.String:
            values = column.drop_nulls().head(SHOWN_VALUES).unique(maintain_order=True).to_list()
        if may_be_source(name, values):
            sources[name] = _read_labels(quiet, name)
    return Sources(sources)


def _resolve_names(dataset: Dataset, roles: Roles) -> Roles:
    """Return the roles with the columns' own names."""
    target = find_target(dataset, roles.target)
    group = roles.group and dataset.require(roles.group, "for the groups")
    ignore, categorical, numeric, text = (
        [dataset.require(name, f"for --{option}") for name in getattr(roles, option)]
        for option in ("ignore", "categorical", "numeric", "text")
    )
    time = roles.time and dataset.require(roles.time, "for --time")
    by = [dataset.require(name, "for --by") for name in roles.by]
    weight = roles.weight and dataset.require(roles.weight, "for --weight")
    increasing = [dataset.require(name, "for --increasing") for name in roles.increasing]
    decreasing = [dataset.require(name, "for --decreasing") for name in roles.decreasing]
    for name in (*increasing, *decreasing):
        if name in (target, group, weight, *ignore):
            raise InputError(f"{quoted(name)} is not learnt from, so it can have no direction")
    if weight and weight in (group, *categorical, *text, time, *by):
        raise InputError(f"{quoted(weight)} holds the weights, so it can have no other role")
    if target in (group, *ignore, *text, time, *by, weight):
        raise InputError(f"{quoted(target)} is the target, so it can have no other role")
    if time in (*categorical, *text):
        raise InputError(f"{quoted(time)} holds the times, so it cannot be read as words")
    both = set(categorical) & set(numeric)
    if both:
        raise InputError(f"{quoted(min(both))} cannot be both --categorical and --numeric")
    both = set(text) & {*categorical, *numeric}
    if both:
        raise InputError(f"{quoted(min(both))} cannot be both --text and of another type")
    roles = roles._replace(increasing=increasing, decreasing=decreasing, time=time, by=by)
    return roles._replace(
        target=target,
        group=group,
        weight=weight,
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        text=text,
    )


def find_target(dataset: Dataset, asked: str | None) -> str:
    """Return the target's name. LIBSVM gives its one label none, so any word will do for it."""
    nameless = dataset.sparse is not None and not dataset.sparse.names
    if dataset.target and (asked is None or (nameless and dataset.find(asked) is None)):
        dataset.reading.guess(f"the target is {quoted(dataset.target)} (--target)")
        return dataset.target
    if asked is None:
        raise InputError(f"say which column of {dataset.path} holds the labels, with --target")
    return dataset.require(asked, "for the target")


def read_target_and_groups(
    cells: Cells, target: str, group: str | None, numeric: bool | None
) -> tuple[Column, Categories | None]:
    labels = _read_target(cells, target, numeric)
    groups = _read_labels(cells, group) if group else None
    return labels, groups


def read_weight_column(cells: Cells, name: str | None) -> Floats | None:
    if name is None:
        return None
    weights = read_column(cells, name, "numeric")
    assert not isinstance(weights, Categories)
    return weights


def _features(
    cells: Cells, names: Sequence[str], roles: Roles, dataset: Dataset, sources: Sources
) -> Table:
    columns: dict[str, Column] = {}
    types: dict[str, Type] = {}
    for name in names:
        if name in roles.text:
            columns[name], types[name] = read_column(cells, name, "text"), "text"
        elif name == roles.time:
            columns[name], types[name] = _read_times(cells, name, name in roles.numeric)
        elif name in roles.categorical or name in roles.numeric:
            types[name] = "numeric" if name in roles.numeric else "categorical"
            columns[name] = read_column(cells, name, types[name])
        elif is_unnamed(name) and len(cells) and not cells.columns[name].count():
            cells.reading.guess("passed over columns with no name and no value")
        elif name == dataset.names[0] and _names_rows(cells, name, dataset):
            cells.reading.guess("passed over the unnamed first column of row numbers (--keep-all)")
        else:
            columns[name], types[name] = infer_feature(cells, name, sources.columns.get(name))
    if not columns:
        raise InputError(
            f"{dataset.path} has no column left to predict from; add one, or ignore fewer"
        )
    read_as = {name: schema_of(cells, name, columns[name], types[name]) for name in columns}
    for name in set(roles.categorical) & set(columns):
        read_as[name] = msgspec.structs.replace(read_as[name], declared=True)
    return Table(columns, read_as)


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
    places = {rows.place(name) for name in aside}
    without = sorted(place for place in places if place is not None)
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


def _read_target(cells: Cells, name: str, numeric: bool | None) -> Column:
    """Read classes or numbers. If `numeric` is None, the values decide which."""
    if numeric or (numeric is None and _looks_numeric(cells, name)):
        return read_column(cells, name, "numeric")
    return _read_labels(cells, name)


def _read_labels(cells: Cells, name: str) -> Categories:
    """Read labels or groups, which stay text even when they look like numbers."""
    column = without_gaps(cells.reading, name, read_names(cells, name))
    return merge_spellings(cells.reading, [name], [column])[0]


def _looks_numeric(cells: Cells, name: str) -> bool:
    texts = present(cells, name)
    if texts.dtype != pl.String and not texts.dtype.is_numeric():
        return False
    parsed = parse_numbers(cells, name, texts)
    values = parsed.values.drop_nulls()
    words = int(parsed.words.sum())
    distinct, rows = np.unique(values.to_numpy(), return_counts=True)
    if words:  # a stray word is named as a fault, unless these could be classes
        too_many = too_many_classes(len(distinct), len(values) + words)
        return words < len(values) / 10 and (too_many or is_count(distinct, rows))
    if is_continuous(distinct, len(values)) or is_count(distinct, rows):
        return True
    if len(distinct) >= LEAST_VALUES:
        cells.reading.guess(f"the numbers in {quoted(name)} are classes (--task regression)")
    return False


def _read_times(cells: Cells, name: str, as_numbers: bool) -> tuple[Column, Type]:
    """Read the column that orders the rows in time. Every row must have one."""
    kind: Type = "numeric"
    if as_numbers:
        times = read_column(cells, name, kind)
    else:
        times, kind = read_times(cells, name)
    assert not isinstance(times, Categories)
    gaps = np.isnan(times)
    if gaps.any():
        raise InputError(
            f"{cells.place(name, int(gaps.argmax()))}: the time is missing; fill it in or drop the "
            "row, since a row of unknown time could train or certify"
        )
    return times, kind
