"""The columns of an array or a data frame, read as those of the file that they came from.

Strings become the cells of a file, which `io.tables.columns` types. Periods, bins and float32
categories get the same values whichever library holds them.
"""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from errbound.arrays import Array, Floats
from errbound.data import frames
from errbound.data.grouping import may_be_source
from errbound.data.schema import ColumnSchema, Type
from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column, Table, find_columns, numbers_among
from errbound.data.units import thousandths
from errbound.errors import InputError, Notice
from errbound.wording import quoted

if TYPE_CHECKING:
    import polars as pl

    from errbound.io.tables.cells import Cells, Reading

_SHOWN_ROWS = 100  # by which the decimal mark is told
_LONG_FRACTION = r"-?[0-9]+\.[0-9]{5,}(?:e[-+][0-9]+)?"
_BIN = r"([(\[])([-+.0-9einf]+), ?([-+.0-9einf]+)([)\]])"
_MOMENT = r"([0-9]{4}-[0-9]{2}-[0-9]{2})T([0-9]{2}:[0-9]{2}:[0-9]{2})(?:\.0+)?"
_VARIES_BY_LIBRARY = re.compile(f"{_LONG_FRACTION}|{_BIN}|{_MOMENT}")
_FEW_VALUES = 200  # more texts than this are read sooner as a file's cells
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?")
_PLAIN_DATE = re.compile(
    r"([0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"(?:[T ]([01][0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]{1,9})?))?"
    r"(?:Z|([-+])([0-9]{2}):([0-9]{2}))?)?"
)


def type_columns(X: Any, na: Sequence[str], roles: Mapping[str, Sequence[str]]) -> Table:
    """Give each column of a dense X its type, for a fit.

    `roles` has the columns that time, by, ignore, categorical, numeric and text name.
    """
    given = _by_name(X)
    named = _resolved(given, roles)
    unread = named["ignore"] - named["time"] - named["by"]
    untyped = unread | named["categorical"] | named["text"]
    table = Table({})
    to_read = {}
    for name, values in given.items():
        declared = name in named["categorical"]
        values = unwrapped(values, as_names=declared)
        column, kind = frames.to_column(name, values, "categorical" if declared else None)
        table.columns[name] = column
        table.read_as[name] = _plain_schema(name, kind, declared)
        if isinstance(X, Table):  # the reader of its file has typed it
            if name in X.read_as and not declared:
                table.read_as[name] = X.read_as[name]
        elif name not in untyped and _needs_reading(name, values, column, kind, named):
            to_read[name] = values
    if to_read:
        _read_as_cells(table, to_read, na, named)
    for name, column in table.columns.items():
        if isinstance(column, Categories):
            table.columns[name] = portable(column)
    return table


def type_times(X: Any, na: Sequence[str], roles: Mapping[str, Sequence[str]]) -> Table:
    """Type raw rows by their dtypes, since they are the user's to read, but read their times."""
    given = _by_name(X)
    table = frames.to_table(X)
    named = _resolved(given, roles)
    for name in named["time"]:
        values = unwrapped(given[name], as_names=False)
        column, kind = frames.to_column(name, values)
        table.columns[name] = column
        table.read_as[name] = _plain_schema(name, kind, declared=False)
        if _needs_reading(name, values, column, kind, named):
            _read_as_cells(table, {name: values}, na, named)
    return table


def find_typed_strings(
    X: Any, na: Sequence[str], roles: Mapping[str, Sequence[str]], quietly: bool
) -> tuple[ColumnSchema, ...]:
    """Return the columns of raw rows whose strings `type_columns` reads as numbers or dates.

    One that it would refuse stays as it is, since the user's own steps may know how to read it.
    """
    given = _by_name(X)
    named = _resolved(given, roles)
    table = frames.to_table(X)
    untyped = named["ignore"] | named["categorical"] | named["text"]
    strings = {
        name: given[name]
        for name, column in table.columns.items()
        if isinstance(column, Categories)
        and name not in untyped
        and _needs_reading(name, given[name], column, "categorical", named)
    }
    if strings:
        _read_as_cells(table, strings, na, named, leniently=True, quietly=quietly)
    return tuple(table.read_as[name] for name in strings if table.kinds[name] == "numeric")


def _by_name(X: Any) -> dict[str, Any]:
    columns = frames.split(X)
    return dict(zip(frames.column_names(X) or frames.unnamed(len(columns)), columns, strict=True))


def _resolved(given: dict[str, Any], roles: Mapping[str, Sequence[str]]) -> dict[str, set[str]]:
    named = {}
    for role in ("time", "by", "ignore", "categorical", "numeric"):
        named[role] = set(find_columns(Table(given), roles.get(role, ()), role))
    texts = set(roles.get("text", ()))  # one that is not there is refused where text is found
    named["text"] = set()
    for place, name in enumerate(given):
        if texts & {name, str(place), str(place - len(given))}:
            named["text"].add(name)
    both = named["numeric"] & (named["categorical"] | named["text"])
    if both:
        raise InputError(f"{quoted(min(both))} cannot be both numeric and of another type")
    return named


def _plain_schema(name: str, kind: Type, declared: bool) -> ColumnSchema:
    return ColumnSchema(name, kind, unit="" if kind == "numeric" else None, declared=declared)


def _needs_reading(
    name: str, values: Any, column: Column, kind: Type, named: Mapping[str, set[str]]
) -> bool:
    """Tell whether the rule for a file's cells could make anything else of a column."""
    if not isinstance(column, Categories):
        return kind == "numeric" and name in named["time"] - named["numeric"]
    if name in named["time"] | named["numeric"]:
        return True
    if frames.has_category_dtype(values):
        return False
    import polars as pl

    from errbound.io.tables.columns import are_words

    try:
        return not are_words(pl.Series(column.levels, dtype=pl.String))
    except UnicodeEncodeError:  # a lone surrogate, which no number or date has
        return False


def _read_as_cells(
    table: Table,
    given: Mapping[str, Any],
    na: Sequence[str],
    named: Mapping[str, set[str]],
    *,
    leniently: bool = False,
    quietly: bool = False,
) -> None:
    """Type some columns of `table` afresh from the `given` values, and say what was guessed."""
    from errbound.io.tables.cells import Cells
    from errbound.io.tables.columns import schema_of

    texts = {name: _as_texts(frames.to_array(values)) for name, values in given.items()}
    reading = _reading(na)
    reading.mark = _decimal_mark(table, texts)
    cells = Cells(reading, texts, range(len(table)))
    for name in given:
        before = table.columns[name]
        try:
            column, kind = _read_cells(cells, name, before, named)
        except InputError as error:
            if not leniently:
                raise
            reading.guess(f"errbound's families take a column for categories ({error})")
            continue
        held_strings = isinstance(before, Categories)
        if isinstance(column, Categories) or (kind == "numeric" and not held_strings):
            continue
        table.columns[name] = column
        table.read_as[name] = schema_of(cells, name, column, kind)
        if kind == "numeric" and name not in named["time"] | named["numeric"]:
            reading.guess("the strings in {} are numbers" + reading.hint("categorical"), name)
    if reading.guesses and not quietly:
        warnings.warn(f"X: {'; '.join(reading.guesses)}.", Notice, stacklevel=7)


def _read_cells(
    cells: "Cells", name: str, before: Column, named: Mapping[str, set[str]]
) -> tuple[Column, Type]:
    from errbound.io.tables.columns import infer_feature, read_column, read_times

    if name in named["numeric"]:
        return read_column(cells, name, "numeric"), "numeric"
    if name in named["time"]:
        return read_times(cells, name)
    assert isinstance(before, Categories)
    is_source = may_be_source(name, before.levels[:_SHOWN_ROWS])
    return infer_feature(cells, name, before if is_source else None)


def _decimal_mark(table: Table, texts: Mapping[str, "pl.Series"]) -> str | None:
    """Return the mark that the strings show, or else a point if other columns have fractions."""
    from errbound.io.tables.numbers import file_mark

    tops = [column.head(_SHOWN_ROWS).fill_null("").to_list() for column in texts.values()]
    mark = file_mark(list(zip(*tops, strict=True)), ",")
    if mark:
        return mark
    for name, column in table.columns.items():
        if isinstance(column, Categories) or table.read_as[name].type != "numeric":
            continue
        if np.any(np.floor(column[:_SHOWN_ROWS]) < column[:_SHOWN_ROWS]):
            return "."
    return None


def read_as_known(known: ColumnSchema, values: Array, rows: Array, na: Sequence[str]) -> Floats:
    """Read some values of new rows, at the positions `rows`, as a model read its own cells."""
    plain = _read_if_plain(known, values, na) if len(values) <= _FEW_VALUES else None
    if plain is not None:
        return plain

    from errbound.io.tables.cells import Cells
    from errbound.io.tables.columns import read_known

    cells = Cells(_reading(na), {known.name: _as_texts(values)}, rows)
    numbers = read_known(cells, known.name, known)
    assert not isinstance(numbers, Categories)
    return numbers


def _read_if_plain(known: ColumnSchema, values: Array, na: Sequence[str]) -> Floats | None:
    """Read texts such as 12.5 and 2024-03-31, which leave a file's reader nothing to decide.

    That reader takes as long to start as a model takes to predict. None leaves all texts to it.
    """
    if known.spelling or known.unit or known.decimal == ",":
        return None
    read = _plain_date if known.type == "date" else _plain_number
    numbers = []
    for text in values:
        number = read(text) if isinstance(text, str) and text not in na else None
        if number is None or (na and number in numbers_among(na)):
            return None
        numbers.append(number)
    column = np.array(numbers, np.float64)
    return column if thousandths(known, column) is None else None


def _plain_number(text: str) -> float | None:
    if not text:
        return math.nan
    return float(text) if _PLAIN_NUMBER.fullmatch(text) else None


def _plain_date(text: str) -> float | None:
    """Return the seconds since 1970 of a date in ISO form, rounded as a file's are."""
    match = _PLAIN_DATE.fullmatch(text)
    if match is None:
        return None
    day, hour, minute, second, sign, zone_hours, zone_minutes = match.groups("0")
    try:
        days = (date.fromisoformat(day) - date(1970, 1, 1)).days
    except ValueError:
        return None
    zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return days * 86_400.0 + (60 * (60 * int(hour) + int(minute) - zone) + float(second))


def _reading(na: Sequence[str]) -> "Reading":
    from errbound.io.tables.cells import Reading
    from errbound.io.tables.options import ReadOptions

    options = ReadOptions(na=tuple(na))
    return Reading(Path("X"), options, "position", delimited=True, from_frame=True)


def _as_texts(values: Array) -> "pl.Series":
    import polars as pl

    from errbound.io.tables.cells import text_columns

    if values.dtype.kind in "iuf":
        return pl.Series(values, nan_to_null=True).cast(pl.String)
    texts = [value if type(value) is str else frames.text_of(value) for value in values]
    return text_columns([texts])[0]


def unwrapped(given: Any, as_names: bool) -> Any:
    """Return pandas' periods and bins, where Polars or Arrow holds them, as plain values.

    Periods are their starts, unless they are wanted `as_names` or have the dtype of categories.
    """
    if not frames.extension_name(given).startswith("pandas."):
        return given
    import polars as pl

    from errbound.io.tables import extensions

    series = pl.Series("values", frames.as_arrow(given))
    column, kind = extensions.unwrapped(pl.first(), series.dtype)
    if kind == pl.Datetime and (as_names or frames.has_category_dtype(given)):
        column = extensions.period_names(pl.first(), series.dtype)
    elif kind != pl.Datetime and kind != pl.Categorical:
        return given
    plain = series.to_frame().select(column).to_series()
    return plain.cast(pl.Categorical) if plain.dtype == pl.String else plain


def portable(column: Categories) -> Categories:
    """Give one name to the categories that each library spells in its own way."""
    if not any(map(_VARIES_BY_LIBRARY.fullmatch, column.levels)):
        return column
    return column.renamed(_portable_name)


def _portable_name(level: str) -> str:
    match = _VARIES_BY_LIBRARY.fullmatch(level)
    if match is None:
        return level
    opening, low, high, closing, day, clock = match.groups()
    if opening:
        return f"{opening}{canonical(low)}, {canonical(high)}{closing}"
    if day:
        return f"{day} {clock}"
    number = float(level)
    with np.errstate(over="ignore"):
        single = np.float32(number)
    was_widened = float(single) == number and repr(number) == level
    return str(single) if was_widened else level
