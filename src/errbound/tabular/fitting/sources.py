"""Reading the columns that may name a source of rows, as `--group` would read them.

A table's own reading will not do: as doubles, long identifiers merge, and as categories, the
spellings of one identifier stay apart.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from errbound.data import frames
from errbound.data.grouping import may_be_source
from errbound.data.schema import Schema
from errbound.data.spelling import folded, respellings
from errbound.data.table import Categories, Table
from errbound.errors import InputError
from errbound.wording import quoted

SHOWN_VALUES = 1000  # by which a column is told, if its name says nothing


@dataclass(frozen=True)
class Sources:
    """A name for each row, in each column that may be the group.

    The reader of a file passes these as `groups`, since its table has lost the cells' spelling, and
    lacks the ignored columns.
    """

    columns: dict[str, Categories]


def sources_in(X: Any, table: Table | None, na: tuple[str, ...], skip: Collection[str]) -> Sources:
    """`table` is `X` as it was read. The named levels of a pandas index count as columns."""
    if table is None:
        return Sources({})
    found = {}
    for name, given in _columns_of(X).items():
        column = table.columns.get(name)
        values = column.levels[:SHOWN_VALUES] if isinstance(column, Categories) else ()
        if name not in skip and may_be_source(name, values):
            found[name] = _names(name, given, na, exact=False)
    return Sources(found)


def recorded_groups(schema: Schema, X: Any, name: str) -> Categories:
    """Return the groups by the column that a certificate names."""
    given = _columns_of(X)
    features = schema.features
    place = features.index(name) if name in features else None
    found = respellings([name], given, folded).get(name, name)
    if found not in given and place is not None and not frames.has_text_names(X):
        found = list(given)[place] if len(given) == len(features) else found
    if found not in given:
        raise InputError(
            f"the certificate counts groups of {quoted(name)}, which X lacks; add that column, or "
            "give it as groups="
        )
    exact = bool(schema.file and schema.file.options.get("exact_labels"))
    return _names(name, given[found], schema.na, exact)


def _columns_of(X: Any) -> dict[str, Any]:
    rows = frames.as_rows(X)
    if frames.is_sparse(rows):
        return {}
    columns = frames.split(rows)
    given = dict(
        zip(frames.column_names(rows) or frames.unnamed(len(columns)), columns, strict=True)
    )
    index: Any = getattr(rows, "index", None)
    for level, name in enumerate(getattr(index, "names", ())):
        if isinstance(name, str) and name not in given:
            given[name] = index.get_level_values(level).to_numpy()
    return given


def _names(name: str, given: Any, na: tuple[str, ...], exact: bool) -> Categories:
    from errbound.io.tables.cells import Reading
    from errbound.io.tables.labels import spelling_key, without_gaps

    column, _ = frames.to_column(name, given, "categorical")
    column = Table({name: column}).trimmed().with_gaps(na).columns[name]
    assert isinstance(column, Categories)
    column = without_gaps(Reading(Path("X")), name, column)
    return column.renamed(lambda text: spelling_key(text, exact))
