"""From JSON objects to cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.tables.cells import Cells, Reading, require_width, text_columns, tidy_name

Record = dict[str, str | None]


class _Boolean(str):
    """The text of a Boolean, which JSON writes in lower case."""


def flat(entry: Mapping[str, Any]) -> Record:
    """Keep plain values as text, with those of a nested object under dotted names."""
    items = list(entry.items())
    for key, inner in entry.items():
        if isinstance(inner, dict):
            items += [(f"{key}.{name}", value) for name, value in inner.items()]
    return {as_name(k): as_text(v) for k, v in items if not isinstance(v, dict | list)}


def as_name(key: str) -> str:
    return key if key.isalnum() and key.isascii() else tidy_name(_valid(key))


def as_text(value: object) -> str | None:
    if isinstance(value, bool):
        return _Boolean(value)
    return None if value is None or value != value else _valid(str(value))


def _valid(text: str) -> str:
    """JSON allows lone surrogates."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def to_cells(
    reading: Reading, records: Sequence[Record], lines: Sequence[int], names: Sequence[str] = ()
) -> Cells:
    names = names or list(dict.fromkeys(name for record in records for name in record))
    require_width(reading, len(names))
    if len(names) * len(records) > limits.FILLED_CELLS:
        raise InputError(
            f"the objects in {reading.path} have {len(names):,} different keys, which is too many "
            "for their number; give them the same keys, or save the table as LIBSVM"
        )
    texts = {name: [record.get(name) for record in records] for name in names}
    columns = dict(zip(names, text_columns(list(texts.values())), strict=True))
    written = {}
    if reading.copying:
        for name, column in texts.items():
            spelt = [text.lower() if isinstance(text, _Boolean) else text for text in column]
            written[name] = pl.Series(spelt, dtype=pl.String)
    return Cells(reading, columns, lines, written)
