"""Reading a table to fit on, or one for a fitted model."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from errbound.errors import InputError
from errbound.io.columns import read_column, read_names
from errbound.io.delimited import Cells, read_cells
from errbound.selection.fitted import Source
from errbound.table import Categories, Schema, Table, numbers_among
from errbound.wording import listed, quoted


class Labelled(NamedTuple):
    table: Table
    labels: Categories
    groups: Categories | None
    guesses: list[str]


def read_to_fit(
    path: Path, source: Source, ignore: Sequence[str] = (), categorical: Sequence[str] = ()
) -> Labelled:
    """Read every column that has no other role as a feature, inferring its type."""
    cells = read_cells(path)
    labels, groups = read_roles(cells, source)
    for option, names in (("--ignore", ignore), ("--categorical", categorical)):
        for name in names:
            cells.column(name, f"for {option}")
    if source.target in (source.group, *ignore):
        raise InputError(f"{quoted(source.target)} is the target, so it can have no other role")
    columns = {
        name: read_column(cells, name, "categorical" if name in categorical else None, source.na)
        for name in cells.columns
        if name not in (source.target, source.group, *ignore)
    }
    if not columns:
        raise InputError(f"{path} has no column left to predict from; add one, or ignore fewer")
    return Labelled(Table(columns), labels, groups, cells.guesses)


def read_roles(cells: Cells, source: Source) -> tuple[Categories, Categories | None]:
    """Return the labels and the groups."""
    if source.target is None:
        raise InputError("the model does not know its target's name; pass --target")
    labels = read_names(cells, source.target, "for the target", source.na)
    if source.group is None:
        return labels, None
    return labels, read_names(cells, source.group, "for the groups", source.na)


def read_features(cells: Cells, schema: Schema, by_name: bool, source: Source) -> Table:
    """Read the columns of a fitted model, by its types. Others are passed over.

    A model that was fitted to a bare array takes the columns in their order.
    """
    names = list(schema)
    if not by_name and not set(schema) <= set(cells.columns):
        names = [name for name in cells.columns if name not in (source.target, source.group)]
        if len(names) != len(schema):
            raise InputError(
                f"the model was fitted to {len(schema)} columns without names, and {cells.path} "
                f"has {len(names)}; give just those, in the same order"
            )
        numbers = numbers_among(names)
        if len(numbers) == len(names) and numbers != list(range(len(names))):
            raise InputError(f"the first line of {cells.path} looks like data; add a header")
    if len(absent := [name for name in names if name not in cells.columns]) > 1:
        raise InputError(f"{cells.path} lacks the columns {listed(absent)}; the model needs them")
    return Table(
        {
            feature: read_column(cells, name, kind, source.na)
            for name, (feature, kind) in zip(names, schema.items(), strict=True)
        }
    )
