"""The items of a hold-out as a table of text, and back again as Python's objects."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
import numpy as np
import polars as pl

from errbound.data import frames
from errbound.errors import InputError
from errbound.io.content import Content
from errbound.io.results import ResultsFile
from errbound.io.tables.cells import Cells, ForModel, Reading, join, text_columns
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.opening import open_table
from errbound.io.tables.options import ReadOptions
from errbound.io.text import read_blocks
from errbound.results.holdout.ledger import Form, Plan
from errbound.results.selection.items import fields_of, read_lines
from errbound.wording import listed

VALUES = "item"  # the column of items that are plain values
_MOST_INNER = 200  # fields that are copied out of one column, the commonest first
Texts = dict[str, list[str | None]]


class WrittenItems(NamedTuple):
    written: Texts  # every cell, exactly
    table: ResultsFile  # the same, as the commands read it
    form: Form = "records"
    json_columns: tuple[str, ...] = ()
    delimiter: str = ","
    inner_columns: tuple[str, ...] = ()
    values: list[Any] | None = None  # of a file of JSON or of lines, which CSV would change


def table_of(texts: Mapping[str, Sequence[str | None]], name: str) -> ResultsFile:
    """Return columns of text as an open table, which messages call `name`."""
    columns = dict(zip(texts, text_columns(list(texts.values())), strict=True))
    rows = len(next(iter(texts.values())))
    return ResultsFile(
        Dataset.of(Cells(Reading(Path(name), noun="row"), columns, range(1, rows + 1)))
    )


def read_items(path: Path, read_options: ReadOptions) -> WrittenItems:
    """Read a table of any format, and keep its cells as they are written."""
    lines = read_lines(Content(path), read_options) if path.is_file() else None
    if lines is not None:
        return as_items(lines)._replace(values=lines)
    dataset = open_table(path, ForModel(**asdict(read_options), copying=True))
    if dataset.sparse:
        raise _not_copied(dataset.path, "sparse rows")
    parts = list(dataset.source(dataset.names, ()))
    cells = join(dataset.reading, dataset.names, parts)
    written = {
        name: [text for part in parts for text in part.as_written(name).to_list()]
        for name in dataset.names
    }
    items = WrittenItems(written, ResultsFile(Dataset.of(cells, dataset.log)))
    if dataset.log.item:
        dataset.reading.announce()
        return items
    if _needs_semicolons(path, dataset.reading):
        items = items._replace(delimiter=";")
    if path.is_file() and not dataset.reading.delimited:
        items = _with_records(items, path, read_options)
    if not items.json_columns:  # or the reader would say that it passed over those
        dataset.reading.announce()
    lost = [name for name in dataset.unusable if name.partition(".")[0] not in items.json_columns]
    if lost:
        raise _not_copied(dataset.path, f"the columns {listed(lost)}")
    return items


def _needs_semicolons(path: Path, reading: Reading) -> bool:
    """Tell a file whose semicolons are a sign of decimal commas, and so must stay."""
    if reading.mark not in (",", "?"):
        return False
    return not path.is_file() or b";" in next(read_blocks(path, [], reading.read_options.encoding))


def _not_copied(path: Path, what: str) -> InputError:
    return InputError(
        f"{path} holds {what}, which cannot be copied to CSV; save it as a file of JSON lines, or "
        "pass a data frame to errbound.Holdout.create"
    )


def _with_records(items: WrittenItems, path: Path, read_options: ReadOptions) -> WrittenItems:
    """Keep a file's JSON objects, and add their lists, such as a chat's, as cells of JSON."""
    try:
        text = b"".join(read_blocks(path, [], read_options.encoding)).decode()
        if text.lstrip().startswith("["):
            records = json.loads(text)
        else:
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
    except ValueError:  # it is in another format
        return items
    rows = len(next(iter(items.written.values())))
    if len(records) != rows or not all(isinstance(record, dict) for record in records):
        return items
    nested = dict.fromkeys(
        key for record in records for key, value in record.items() if _is_nested(value)
    )
    added = {key: [_as_json(record.get(key)) for record in records] for key in nested}
    written = items.written | added
    return items._replace(
        written=written,
        table=table_of(written, str(path)),
        json_columns=tuple(added),
        values=records,
    )


def _is_nested(value: object) -> bool:
    if isinstance(value, dict):
        return any(isinstance(inner, dict | list) for inner in value.values())
    return isinstance(value, list)


def as_items(given: Any) -> WrittenItems:
    """Write a data frame, or a sequence of mappings or of plain values, as text."""
    form: Form
    if hasattr(given, "columns"):
        form = "pandas" if hasattr(given, "iloc") else "polars"
        columns = _frame_columns(given)
    elif all(isinstance(item, Mapping) for item in given):
        form = "records"
        keys = dict.fromkeys(key for item in given for key in item)
        columns = {str(key): [item.get(key) for item in given] for key in keys}
    else:
        form = "values"
        columns = {VALUES: list(given)}
    if not columns:
        raise InputError("there are no items; give a list of them, a data frame or a file's path")

    written: Texts = {}
    inner: Texts = {}
    json_columns = []
    for name, values in columns.items():
        plain = [_as_plain(value) for value in values]
        if all(value is None or isinstance(value, str) for value in plain):
            written[name] = plain
        else:
            written[name] = [_as_json(value) for value in plain]
            json_columns.append(name)
        inner |= _inner_columns(name, values)
    inner = {name: texts for name, texts in inner.items() if name not in written}
    written |= inner
    table = table_of(written, "the items")
    return WrittenItems(written, table, form, tuple(json_columns), inner_columns=tuple(inner))


def _inner_columns(name: str, values: Sequence[Any]) -> Texts:
    """Return the plain fields inside a column's values. One of them may be the group."""
    records = []
    for value in values:
        fields = {} if np.isscalar(value) else fields_of(value)
        records.append({key: field for key, field in fields.items() if _is_plain(field)})
    counts = Counter(key for record in records for key in record)
    return {
        f"{name}.{key}": [frames.text_of(record.get(key)) for record in records]
        for key, _ in counts.most_common(_MOST_INNER)
    }


def _is_plain(value: Any) -> bool:
    return np.isscalar(value) or isinstance(value, UUID)


def _frame_columns(frame: Any) -> dict[str, list[Any]]:
    """Return a frame's columns, after the named levels of its index."""
    index_names = getattr(getattr(frame, "index", None), "names", ())
    columns = {
        str(name): frame.index.get_level_values(name).tolist()
        for name in index_names
        if name is not None
    }
    for name in frame.columns:
        column = frame[name]
        if hasattr(column, "columns"):
            raise InputError(f"several columns are named {listed([name])}; give each its own name")
        columns[str(name)] = column.to_list()
    return columns


def _as_plain(value: Any) -> Any:
    def convert(other: Any) -> Any:
        return other.tolist() if isinstance(other, np.generic | np.ndarray) else str(other)

    if frames.is_missing(value):
        return None
    return msgspec.to_builtins(value, enc_hook=convert)


def _as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False)


def read_part(content: bytes, plan: Plan) -> pl.DataFrame:
    """Read open.csv or sealed.csv as it was written, with no guesses."""
    return pl.read_csv(content, separator=plan.delimiter, infer_schema=False)


def as_lines(values: Sequence[Any]) -> bytes:
    """Write values as JSON lines."""
    text = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)
    return text.encode(errors="backslashreplace")  # half of a surrogate pair


def as_objects(content: bytes, plan: Plan) -> Any:
    """Return the file of a part's items in the form in which they were given."""
    if plan.lines_digest:
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    part = read_part(content, plan).drop(plan.inner_columns)
    columns: dict[str, list[Any]] = part.to_dict(as_series=False)
    for name in plan.json_columns:
        columns[name] = [None if text is None else json.loads(text) for text in columns[name]]
    if plan.form == "values":
        return columns[VALUES]
    if plan.form == "polars":
        return pl.DataFrame(columns, strict=False)
    if plan.form == "pandas":
        import pandas as pd  # type: ignore[import-untyped]

        return pd.DataFrame(columns)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
