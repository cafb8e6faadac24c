"""Recording a model's columns, and reading arrays and data frames by that record.

`files.features` does the same for a file. Text is read by the same code in both.
"""

from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Floats, Ints
from errbound.data import frames
from errbound.data.sample import Sample
from errbound.data.schema import ColumnSchema, Schema, are_places
from errbound.data.spelling import as_number, folded, other_names, respellings, trimmed
from errbound.data.table import Categories, Column, Table
from errbound.data.units import unit_doubt
from errbound.errors import InputError
from errbound.tabular.learners.rarity import rounded_span
from errbound.wording import listed, quoted


def fit_schema(sample: Sample, X: Any, y: Any, groups: Any) -> Schema:
    """Describe the rows of a fit. `X`, `y` and `groups` are as the user gave them."""
    table = sample.table or Table({})
    columns = tuple(
        _described(table.read_as[name], c, sample.unit_of_row) for name, c in table.columns.items()
    )
    return Schema(
        columns,
        len(columns) or (int(sample.X.shape[1]) if frames.is_sparse(sample.X) else None),
        "text" if frames.has_text_names(X) else "other" if frames.column_names(X) else "none",
        sample.na,
        frames.series_name(y),
        frames.series_name(groups),
    )


def _described(known: ColumnSchema, column: Column, units: Ints) -> ColumnSchema:
    if isinstance(column, Categories):
        numbers = [number for number in map(as_number, column.levels) if number]
        padded = len(set(numbers)) < len(numbers)
        return replace(known, padded=padded, missing=float(np.mean(column.codes < 0)))
    present = np.isfinite(column)
    values = column[present]
    span = rounded_span(values, units[present]) if len(values) else None
    return replace(known, span=span, missing=1 - len(values) / len(column))


def read_rows(schema: Schema, X: Any, preprocessed: bool) -> Any:
    """Return `X` as the model's own rows were: a table, unless they were sparse or preprocessed."""
    if preprocessed:
        return _in_order(schema, X)
    if not schema.columns:
        return X
    X = frames.as_rows(X)
    given, rows = frames.split(X), frames.count_rows(X)
    places = _places(schema, X, len(given))
    return Table(
        {
            known.name: blank(known, rows)
            if place is None or known.empty
            else _read(schema, known, given[place])
            for known, place in zip(schema.columns, places, strict=True)
        }
    )


def blank(known: ColumnSchema, rows: int) -> Column:
    if known.kind == "categorical":
        return Categories(np.full(rows, -1, np.int32), ())
    return np.full(rows, np.nan)


def _in_order(schema: Schema, X: Any) -> Any:
    """A preprocessor may go by position, so it gets its columns in the order that they had."""
    if schema.names == "none" or not schema.columns or not (names := frames.column_names(X)):
        return X
    if names == schema.features or isinstance(X, Table) or not set(schema.features) <= set(names):
        return X
    place = {name: place for place, name in enumerate(names)}
    return frames.take_columns(X, [place[name] for name in schema.features])


def _places(schema: Schema, X: Any, width: int) -> list[int | None]:
    """Columns go by name if both sides have names, and else by position."""
    names, features = frames.column_names(X) or [], schema.features
    place = {name: place for place, name in enumerate(names)}
    if not (texts := frames.has_text_names(X)) and schema.names == "text" and are_places(names):
        place = place if set(features) <= set(place) else {}
    if place:
        alike = respellings(features, names, folded)
        found = [
            next((place[n] for n in (f, alike.get(f), *other_names(f, texts)) if n in place), None)
            for f in features
        ]
        pairs = zip(schema.columns, found, strict=True)
        absent = [known.name for known, at in pairs if at is None and not known.empty]
        taken = [at for at in found if at is not None]
        if len(set(taken)) < len(taken):  # two names that differ in case have found one column
            absent = [name for name in features if name not in place]
        if not absent:
            return found
        if schema.names != "none" and not (schema.numbered and texts and not taken):
            raise InputError(f"the data lacks {listed(absent)}, which the model was fitted with")
    if (places := schema.places(width)) is None:
        raise frames.wrong_width(width, len(features))
    return [*places]


def _read(schema: Schema, known: ColumnSchema, given: Any) -> Column:
    name = known.name
    if known.kind == "categorical":
        codes = frames.to_array(given) if known.padded else None
        if codes is not None and codes.dtype.kind in "iuf" and not np.isnan(codes).all():
            raise InputError(
                f"column {quoted(name)} held codes that differ only as text, as 007 and 7 do, "
                "and now holds numbers; read it as text, with dtype=str"
            )
        column, _ = frames.to_column(name, given, "categorical")
        assert isinstance(column, Categories)
        return column if schema.verbatim else column.renamed(trimmed)
    values = frames.to_array(given)
    if values.dtype.kind in "OU" and (texts := _are_texts(values)).any():
        numbers = _typed(known, np.where(texts, np.array(None), values))
        numbers[texts] = _parsed(schema, known, values[texts].tolist(), np.flatnonzero(texts))
        return numbers
    if (
        isinstance(given, np.ndarray)
        and not known.unit
        and not known.signs
        and values.dtype == float
    ):
        return values
    return _typed(known, values)


def _are_texts(values: Array) -> Array:
    return np.fromiter((isinstance(value, str) for value in values), bool, len(values))


def _typed(known: ColumnSchema, values: Array) -> Floats:
    numbers, found = frames.to_column(known.name, values, "numeric")
    assert not isinstance(numbers, Categories)
    if found == "date" and known.type in ("numeric", "duration") and not np.isnan(numbers).all():
        raise InputError(
            f"column {quoted(known.name)} held no dates when the model was fitted, and now does; "
            "give it as it was then"
        )
    if doubt := unit_doubt(known, numbers, "", typed=True):
        raise InputError(f"column {quoted(known.name)} {doubt}")
    return numbers


def _parsed(schema: Schema, known: ColumnSchema, texts: list[str], rows: Array) -> Column:
    """Read text as the cells of a file."""
    from errbound.io.tables.cells import Cells, Reading, text_columns
    from errbound.io.tables.columns import read_known
    from errbound.io.tables.options import ReadOptions

    reading = Reading(Path("X"), ReadOptions(na=schema.na), "position", delimited=True)
    cells = Cells(reading, {known.name: text_columns([texts])[0]}, rows)
    try:
        return read_known(cells, known.name, known)
    except InputError as error:
        cause, option, _ = str(error).partition(" pass --")
        if not option:
            raise
        held = "dates" if known.type == "date" else "numbers"
        raise InputError(
            f"{cause} convert the column, which held {held} when the model was fitted"
        ) from None
