"""Which columns of a table hold free text, and not categories."""

import re
from collections.abc import Collection, Iterable
from numbers import Integral
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.data.schema import ColumnSchema
from errbound.data.table import Categories, Table
from errbound.errors import InputError
from errbound.wording import quoted, suggestion

_LEAST_TEXTS, _MANY_TEXTS, _LEAST_SHARE, _LEAST_WORDS = 20, 1000, 0.2, 3
# Thai, Japanese and Chinese have no spaces, so two of their characters count as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{2}|(?<!\S)\W{0,3}[^\W\d_]")


def is_free_text(column: Categories) -> bool:
    """Tell whether the values are varied and of several words. Only those that occur count."""
    texts, rows = column.renumbered().levels, np.count_nonzero(column.codes >= 0)
    if len(texts) < max(_LEAST_TEXTS, min(_LEAST_SHARE * rows, _MANY_TEXTS)):
        return False
    return bool(np.mean([len(_WORD.findall(t)) for t in texts[:_MANY_TEXTS]]) >= _LEAST_WORDS)


def read_text_option(text: Any) -> list[str | int] | bool:
    """Return the names and places of the declared columns, or whether to recognise any."""
    if text is None or isinstance(text, bool):
        return text is not False
    several = isinstance(text, Iterable) and not isinstance(text, str)
    return [int(c) if isinstance(c, Integral) else str(c) for c in (text if several else [text])]


def find_text(table: Table, option: list[str | int] | bool) -> list[str]:
    """Return the columns that are declared as text, and those that plainly are."""
    declared = [_column(table, key) for key in option] if isinstance(option, list) else []

    def is_text(name: str, column: Categories) -> bool:
        known = table.read_as.get(name, ColumnSchema(name, "categorical"))
        if name in declared or known.type == "text":
            return True
        return option is not False and not known.declared and is_free_text(column)

    return [n for n, c in table.columns.items() if isinstance(c, Categories) and is_text(n, c)]


def with_text(table: Table, names: Collection[str]) -> Table:
    """Record that these columns are text."""
    read_as = {n: replace(c, type="text") if n in names else c for n, c in table.read_as.items()}
    return Table(table.columns, read_as)


def _column(table: Table, key: str | int) -> str:
    names = list(table.columns)
    by_place = isinstance(key, int) and str(key) not in names and -len(names) <= key < len(names)
    name = names[int(key)] if by_place else str(key)
    if name not in names:
        raise InputError(f"X has no column {quoted(name)} for text=; {suggestion(name, names)}")
    column = table.columns[name]
    if not isinstance(column, Categories) and not np.isnan(column).all():
        raise InputError(f"column {quoted(name)} holds numbers; for text=, convert it to strings")
    return name
