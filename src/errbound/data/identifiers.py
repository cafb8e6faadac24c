"""Finding the columns that only number or name the rows."""

import re

import numpy as np

from errbound.data.free_text import find_text
from errbound.data.table import Categories, Column, Table

_EXAMINED = 20_000  # rows, evenly spaced
_NAMED_AS_KEY = re.compile(r"(?i:(^|[\W_])(id|key|index|row)$|^unnamed: )|[a-z](Id|ID)$")


def find_identifiers(table: Table) -> list[str]:
    """Return the columns that look like a row's number or code. Free text is none."""
    few = table.take(np.arange(0, len(table), -(-len(table) // _EXAMINED)))
    keys = {name: column for name, column in few.columns.items() if _is_identifier(name, column)}
    texts = find_text(Table(keys), True) if keys else []
    return [name for name in keys if name not in texts]


def _is_identifier(name: str, column: Column) -> bool:
    distinct = len(np.unique(column.codes if isinstance(column, Categories) else column))
    if _NAMED_AS_KEY.search(name) and distinct > max(20, len(column) / 100):
        return True
    if isinstance(column, Categories):
        return distinct >= 0.9 * len(column)
    if distinct < len(column) or not np.all(column == np.round(column)):
        return False
    ordered = np.sort(column)
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.all(ordered == column) or ordered[-1] - ordered[0] < 2 * len(column))
