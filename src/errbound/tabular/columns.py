"""Recording a model's columns, and reading new rows by that record.

`files.features` does the same for a file. Text is read by the same code in both.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from numbers import Number
from types import NoneType
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Floats, Ints
from errbound.data import frames
from errbound.data.records import Record, record_columns
from errbound.data.sample import Sample
from errbound.data.schema import ColumnSchema, Schema, are_places
from errbound.data.spelling import as_number, folded, other_names, respellings, trimmed
from errbound.data.table import Categories, Column, Table, empty_column
from errbound.data.units import unit_doubt
from errbound.errors import InputError
from errbound.tabular.frame_columns import portable, read_as_known, unwrapped
from errbound.tabular.learners.rarity import rounded_span
from errbound.wording import listed, quoted

_PLAIN_NUMBERS = {float, int, bool, NoneType}


def fit_schema(sample: Sample, X: Any, y: Any, groups: Any) -> Schema:
    """Describe the rows of a fit. `X`, `y` and `groups` are as the user gave them."""
    table = sample.table or Table({})
    columns = tuple(
        _described(table.read_as[name], column, sample.unit_of_row)
        for name, column in table.columns.items()
    )
    width = len(columns) or None
    if not columns and frames.is_sparse(X):
        width = int(X.shape[1])
    names: Literal["none", "text", "other"] = "none"
    if frames.has_text_names(X):
        names = "text"
    elif frames.column_names(X):
        names = "other"
    target = frames.series_name(y)
    group = frames.series_name(groups)
    return Schema(columns, width, names, sample.na, target, group, portable=True)


def _described(known: ColumnSchema, column: Column, units: Ints) -> ColumnSchema:
    if isinstance(column, Categories):
        numbers = [number for number in map(as_number, column.levels) if number]
        padded = len(set(numbers)) < len(numbers)
        return replace(known, padded=padded, missing=float(np.mean(column.codes < 0)))
    present = np.isfinite(column)
    values = column[present]
    span = rounded_span(values, units[present]) if len(values) else None
    return replace(known, span=span, missing=1 - len(values) / len(column))


def read_by_schema(schema: Schema, X: Any, keep_raw: bool) -> Any:
    """Return `X` as the model's own rows were: a table, unless they were sparse or kept raw."""
    if keep_raw:
        return _in_order(schema, X)
    if not schema.columns:
        return X
    X = frames.as_rows(X)
    given = frames.split(X)
    columns = {}
    for known, place in zip(schema.columns, _places(schema, X, len(given)), strict=True):
        if place is None or known.empty:
            columns[known.name] = empty_column(known.kind, frames.count_rows(X))
        else:
            columns[known.name] = read_column(schema, known, given[place], isinstance(X, Table))
    return Table(columns)


def written_categories(schema: Schema, X: Any) -> dict[str, Categories]:
    """Return the texts of the columns of categories as `X` spells them, with nothing tidied."""
    X = frames.as_rows(X)
    given = frames.split(X)
    written = {}
    for known, place in zip(schema.columns, _places(schema, X, len(given)), strict=True):
        if place is not None and known.kind == "categorical":
            written[known.name] = frames.to_categories(frames.to_array(given[place]))
    return written


def read_records(schema: Schema, records: Sequence[Record], needed: Collection[str]) -> Table:
    """Return dicts as `read_by_schema` returns a frame. Only the `needed` keys must be there."""
    if not schema.columns:
        raise InputError("this model reads wide sparse input, and no dicts; pass a sparse matrix")
    given = record_columns(records, schema.features, needed)
    columns = {}
    for known, values in zip(schema.columns, given, strict=True):
        if known.empty:
            columns[known.name] = empty_column(known.kind, len(records))
        else:
            columns[known.name] = read_column(schema, known, values)
    return Table(columns)


def _in_order(schema: Schema, X: Any) -> Any:
    """Put the columns in the order that they had, since a preprocessor may go by position."""
    if schema.names == "none" or not schema.columns:
        return X
    names = frames.column_names(X) or []
    if names == schema.features or isinstance(X, Table) or not set(schema.features) <= set(names):
        return X
    place = {name: place for place, name in enumerate(names)}
    return frames.take_columns(X, [place[name] for name in schema.features])


def _places(schema: Schema, X: Any, width: int) -> list[int | None]:
    """Find each feature in X: by name if both sides have names, and else by position."""
    features = schema.features
    names = frames.column_names(X) or []
    has_text_names = frames.has_text_names(X)
    only_numbered = not has_text_names and schema.names == "text" and are_places(names)
    if names and (not only_numbered or set(features) <= set(names)):
        by_name = _places_by_name(features, names, has_text_names)
        taken = [place for place in by_name if place is not None]
        if len(set(taken)) < len(taken):  # two names that differ in case have found one column
            absent = [name for name in features if name not in names]
        else:
            pairs = zip(schema.columns, by_name, strict=True)
            absent = [known.name for known, place in pairs if place is None and not known.empty]
        if not absent:
            return by_name
        if schema.names != "none" and not (schema.numbered and has_text_names and not taken):
            raise InputError(f"the data lacks {listed(absent)}, which the model was fitted with")
    by_position = schema.places(width)
    if by_position is None:
        raise frames.wrong_width(width, len(features))
    return [*by_position]


def _places_by_name(features: list[str], names: list[str], text_names: bool) -> list[int | None]:
    place = {name: place for place, name in enumerate(names)}
    alike = respellings(features, names, folded)
    places = []
    for feature in features:
        spellings = (feature, alike.get(feature), *other_names(feature, text_names))
        places.append(next((place[name] for name in spellings if name in place), None))
    return places


def read_column(schema: Schema, known: ColumnSchema, given: Any, from_file: bool = False) -> Column:
    """Read one column of new rows. One that is `from_file` has been through `read_known`."""
    if isinstance(given, list) and known.kind == "numeric" and not known.spelling:
        types = set(map(type, given))
        if types == {str}:
            return read_as_known(known, frames.to_array(given), np.arange(len(given)), schema.na)
        if types <= _PLAIN_NUMBERS:
            with suppress(OverflowError):  # which is put into words below
                return _in_known_unit(known, np.array(given, np.float64))
    if schema.portable or known.type == "date":
        given = unwrapped(given, as_names=known.kind == "categorical")
    if known.kind == "categorical":
        return _read_categories(schema, known, given)
    values = frames.to_array(given)
    if known.spelling and not from_file and frames.type_of(values) == "numeric":
        return read_as_known(known, values, np.arange(len(values)), schema.na)
    if values.dtype.kind in "OU":
        texts = _are_texts(values)
        if texts.any():
            numbers = _typed(known, np.where(texts, np.array(None), values))
            numbers[texts] = read_as_known(known, values[texts], np.flatnonzero(texts), schema.na)
            return numbers
    if (
        isinstance(given, np.ndarray)
        and not known.unit
        and not known.signs
        and values.dtype == float
    ):
        return values
    return _typed(known, values)


def _read_categories(schema: Schema, known: ColumnSchema, given: Any) -> Categories:
    if known.padded and _holds_numbers(given):
        raise InputError(
            f"column {quoted(known.name)} held codes that differ only as text, as 007 and 7 do, "
            "and now holds numbers; read it as text, with dtype=str"
        )
    if isinstance(given, list):
        given = Categories.of(map(frames.text_of, given))
    column, _ = frames.to_column(known.name, given, "categorical")
    assert isinstance(column, Categories)
    if schema.portable:
        column = portable(column)
    return column if schema.verbatim else column.renamed(trimmed)


def _holds_numbers(given: Any) -> bool:
    if isinstance(given, list):
        return any(isinstance(value, Number) and not frames.is_missing(value) for value in given)
    values = frames.to_array(given)
    return values.dtype.kind in "iuf" and not np.isnan(values).all()


def _are_texts(values: Array) -> Array:
    return np.fromiter((isinstance(value, str) for value in values), bool, len(values))


def _typed(known: ColumnSchema, values: Array) -> Floats:
    numbers, held = frames.to_column(known.name, values, "numeric")
    assert not isinstance(numbers, Categories)
    if held == "date" and known.type in ("numeric", "duration") and not np.isnan(numbers).all():
        raise InputError(
            f"column {quoted(known.name)} held no dates when the model was fitted, and now does; "
            "give it as it was then"
        )
    return _in_known_unit(known, numbers)


def _in_known_unit(known: ColumnSchema, numbers: Floats) -> Floats:
    doubt = unit_doubt(known, numbers, "", typed=True)
    if doubt:
        raise InputError(f"column {quoted(known.name)} {doubt}")
    return numbers


def with_known_times(schema: Schema, table: Table, X: Any, time: str) -> Table:
    """Read the times in the table of raw rows, as the model read its own."""
    known = next((known for known in schema.columns if known.name == time), None)
    if not schema.portable or known is None or time not in table.columns:
        return table
    given = frames.split(X)[list(table.columns).index(time)]
    times = read_column(schema, known, given)
    return Table(table.columns | {time: times}, table.read_as)
