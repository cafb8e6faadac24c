"""Columns of X with a role of their own: the time, the segments, and those not to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Ints
from errbound.data import frames
from errbound.data.sample import Sample
from errbound.data.schema import ColumnSchema
from errbound.data.sparse_rows import stays_sparse
from errbound.data.table import Table
from errbound.errors import InputError
from errbound.tabular.columns import blank
from errbound.tabular.fitting.method import as_names
from errbound.wording import quoted, suggestion


class Declared(NamedTuple):
    """The columns that the options name, by their own names."""

    time: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    finds_text: bool = True  # whether other columns may be recognised as text


def find_columns(table: Table | None, asked: Any, option: str) -> tuple[str, ...]:
    """Return the columns' names. One may be given by its position."""
    names = as_names(asked) or []
    if names and table is None:
        raise InputError(f"{option} names a column, so it needs a dense table; pass one")
    known = list(table.columns) if table else []
    places = {str(place): name for place, name in enumerate(known)} | {name: name for name in known}
    for name in names:
        if name not in places:
            raise InputError(
                f"X has no column {quoted(name)} for {option}; {suggestion(name, known)}"
            )
    return tuple(dict.fromkeys(places[name] for name in names))


def with_categories(X: Any, asked: Any) -> Any:
    """Return `X` as a table in which these columns are categories, whatever their dtype."""
    if not as_names(asked) or stays_sparse(X):
        return X
    X = frames.as_rows(X)
    table = frames.to_table(X)
    given = dict(zip(table.columns, frames.split(X), strict=True))
    for name in find_columns(table, asked, "categorical"):
        table.columns[name], _ = frames.to_column(name, given[name], "categorical")
        table.read_as[name] = ColumnSchema(name, "categorical", declared=True)
    return table


def without(sample: Sample, ignored: Sequence[str]) -> Sample:
    """Empty some columns, so that nothing is learnt from them or said of them."""
    if not ignored or (table := sample.table) is None:
        return sample
    empty = {name: blank(ColumnSchema(name, table.kinds[name]), sample.rows) for name in ignored}
    table = Table(table.columns | empty, table.read_as)
    return replace(sample, X=table, table=table)


def part_of(sample: Sample, rows: Ints) -> Sample:
    """Return some rows as a sample of their own, with its units numbered afresh."""
    part = sample.take(rows)
    table = part.X if isinstance(part.X, Table) else sample.table and sample.table.take(rows)
    units = np.unique(part.unit_of_row, return_inverse=True)[1]
    return replace(part, table=table, unit_of_row=units)
