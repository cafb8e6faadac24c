"""Rows that come as dicts, as from a JSON request or a database."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from errbound.data import frames
from errbound.data.spelling import folded, respellings
from errbound.errors import InputError
from errbound.wording import listed, quoted

Record = Mapping[Any, Any]

_NESTED = (Mapping, list, tuple, set, np.ndarray)
_PLAIN = {str, float, int, bool, type(None)}


def as_records(X: Any) -> Sequence[Record] | None:
    """Return a dict, or a list that starts with one, as rows. Anything else gives None."""
    if isinstance(X, Mapping) and not frames.is_sparse(X):
        return [X]
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return X
    return None


def record_columns(
    records: Sequence[Record], names: Sequence[str], needed: Collection[str]
) -> list[list[Any]]:
    """Return the values under each name. A key may be left out unless it is `needed`."""
    rows = []
    for position, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(
                f"the row at position {position} is a {type(record).__name__}, and the first is a "
                "dict; give every row as a dict"
            )
        # A defaultdict would make up a value, so no key is looked up before it is known to exist.
        if not all(map(record.__contains__, names)):
            where = "the row" if len(records) == 1 else f"the row at position {position}"
            record = _by_name(record, names, needed, where)
        row = [record[name] for name in names]
        if not _PLAIN.issuperset(map(type, row)):
            _require_single_values(names, row)
        rows.append(row)
    return list(map(list, zip(*rows, strict=True)))


def _by_name(record: Record, names: Sequence[str], needed: Collection[str], where: str) -> Record:
    """Match keys as a file's are: in another case, or a nested object's under dotted names."""
    given = {str(key): value for key, value in record.items()}
    for key, inner in record.items():
        if isinstance(inner, Mapping):
            given = {f"{key}.{name}": value for name, value in inner.items()} | given
    absent = [name for name in names if name not in given and name in needed]
    if absent:
        for name, key in respellings(absent, given.keys() - set(names), folded).items():
            if key in given:
                given[name] = given.pop(key)
        absent = [name for name in absent if name not in given]
    if absent:
        raise InputError(
            f"{where} lacks {listed(absent)}, which the model reads; add each such key, with None "
            "for a missing value"
        )
    return {name: given.get(name) for name in names}


def _require_single_values(names: Sequence[str], row: Sequence[Any]) -> None:
    for name, value in zip(names, row, strict=True):
        if isinstance(value, _NESTED):
            raise InputError(
                f"{quoted(name)} holds a {type(value).__name__}, and a dict is one row, with one "
                "value under each key; pass several rows as a list of dicts or a data frame"
            )
