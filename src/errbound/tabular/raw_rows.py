"""Rows for a preprocessor and the user's estimators, rebuilt from a file's cells or from dicts.

Those steps were fitted to the user's own frame or array. A fit records its library and dtypes, and
tries the record: rows that are rebuilt from their values must give the steps' own answers. Whatever
cannot be rebuilt is refused by name.
"""

import datetime
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data import frames
from errbound.data.records import Record, record_columns
from errbound.data.sample import InputRows, Sample
from errbound.data.schema import ColumnSchema, Gap, Held, RawColumn, RawForm, Schema, Type
from errbound.data.spelling import READ_AS_GAPS
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError
from errbound.tabular.columns import read_column
from errbound.tabular.fold_model import FoldModel
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.tabular.learners.sparse_encoding import Forms
from errbound.wording import quoted

_PROBED = 256  # rows
_EXACT = 2**53  # from which a double may stand for several whole numbers
_GAPS: dict[str, Gap] = {"NoneType": "None", "NAType": "NA", "NaTType": "NaT"}
_HELD_BY_KIND: dict[str, Held] = {
    "b": "boolean",
    "i": "integer",
    "u": "integer",
    "f": "float",
    "M": "datetime",
    "m": "duration",
    "U": "text",
}
_HELD_BY_TYPE: list[tuple[Any, Held]] = [  # a subclass stands before its base
    (str, "text"),
    (bool | np.bool_, "boolean"),
    (datetime.timedelta | np.timedelta64, "duration"),
    (int | np.integer, "integer"),
    (float | np.floating, "float"),
    (datetime.datetime | np.datetime64, "datetime"),
    (datetime.date, "date"),
]
_READ_AS: dict[Held, Type] = {
    "text": "text",
    "boolean": "numeric",
    "integer": "numeric",
    "float": "numeric",
    "date": "date",
    "datetime": "date",
    "duration": "duration",
}
_TIMES = {"date": "datetime64[D]", "datetime": "datetime64[us]", "duration": "timedelta64[us]"}
_POLARS_DTYPES = re.compile(r"U?Int(8|16|32|64)|Float(32|64)|Boolean|String|Categorical|Enum|Date")


class _Obstacle(Exception):
    """Why rows cannot be rebuilt, as a clause about the user's steps."""


# Recording the form, at a fit.


def with_raw_form(schema: Schema, model: FoldModel, sample: Sample) -> Schema:
    """Add to a schema how the rows of its fit were held, if the user's steps got them."""
    if not model.takes_raw:
        return schema
    try:
        form = _tried(replace(schema, raw=_form_of(model, sample)), model, sample.X.raw)
    except _Obstacle as obstacle:
        form = RawForm(obstacle=str(obstacle))
    return replace(schema, raw=form)


def _form_of(model: FoldModel, sample: Sample) -> RawForm:
    X = sample.X.raw
    library = frames.library_of(X)
    if library is None or len(X.shape) > 2:
        what = "sparse matrix" if frames.is_sparse(X) else f"{type(X).__name__} of shape {X.shape}"
        raise _Obstacle(f"took a {what}")
    vector = len(X.shape) == 1
    if vector:
        labels = [getattr(X, "name", None) or None]
    else:
        labels = [None] * X.shape[1] if library == "numpy" else list(X.columns)
    visible = model.core.visible
    columns = []
    for place, (label, given) in enumerate(zip(labels, _columns_of(X), strict=True)):
        if not isinstance(label, str | int | None):
            raise _Obstacle(f"took a column whose name is a {type(label).__name__}")
        hidden = visible is not None and place not in visible.places
        try:
            column = _described(library, label, given, None if hidden else sample.unit_of_row)
        except _Obstacle as obstacle:
            if not hidden:
                name = "X" if vector else f"column {quoted(place if label is None else label)}"
                raise _Obstacle(f"took {obstacle} in {name}") from None
            column = RawColumn(label, "String" if library == "polars" else "object", "text")
        columns.append(replace(column, hidden=hidden))
    return RawForm(library, tuple(columns), vector)


def _columns_of(X: Any) -> list[Any]:
    if len(X.shape) == 1:
        return [X]
    columns = frames.split(X)
    return columns if isinstance(X, np.ndarray) else [column.to_native() for column in columns]


def _described(library: str, label: Any, given: Any, units: Ints | None) -> RawColumn:
    """Describe a column. Of its categories, only those that enough `units` share are named."""
    dtype = given.dtype
    values = frames.to_array(given)
    column = RawColumn(label, _dtype_name(library, dtype), "text")
    if values.dtype.kind in "OU":
        column = _with_contents(column, values.tolist())
    elif values.dtype.kind in _HELD_BY_KIND:
        column = replace(column, held=_HELD_BY_KIND[values.dtype.kind])
    else:
        raise _Obstacle(f"the dtype {dtype}")
    if column.dtype == "Date":
        return replace(column, held="date")
    if column.dtype not in ("category", "Enum"):
        return column
    if column.held in _TIMES:
        raise _Obstacle("categories that are times")
    shared = set()
    if units is not None:
        named = frames.to_categories(values)
        sharing = count_units(named.codes + 1, units, len(named.levels) + 1)[1:]
        shared = {named.levels[code] for code in np.flatnonzero(sharing >= SHARED_BY)}
    declared = list(dtype.categories.to_list())
    categories = tuple(value for value in declared if frames.text_of(value) in shared)
    return replace(
        column,
        categories=categories,
        ordered=bool(getattr(dtype, "ordered", False)),
        withheld=len(categories) < len(declared),
    )


def _dtype_name(library: str, dtype: Any) -> str:
    """Return the name from which a dtype can be made again."""
    if library == "numpy":
        return "str" if dtype.kind == "U" else str(dtype)
    if library == "polars":
        name = str(dtype.base_type())
        if name in ("Datetime", "Duration"):
            return f"{name} {dtype.time_unit} {getattr(dtype, 'time_zone', None) or ''}".strip()
        if not _POLARS_DTYPES.fullmatch(name):
            raise _Obstacle(f"the dtype {name}")
        return name
    return str(dtype)


def _with_contents(column: RawColumn, values: list[Any]) -> RawColumn:
    """Note what a column of Python's objects holds, and what stands for a gap in it."""
    gaps: set[Gap] = set()
    kinds = set()
    for value in values:
        if type(value) is str or not frames.is_missing(value):
            kinds.add(type(value))
            if getattr(value, "tzinfo", None) and column.dtype == "object":
                raise _Obstacle("objects with a time zone")
        else:
            gaps.add(_GAPS.get(type(value).__name__, "NaN"))
    held = set(map(_held_by, kinds))
    if held == {"integer", "float"}:
        held = {"float"}
    if len(held) > 1:
        raise _Obstacle("values of several types")
    words = []
    if held == {"text"}:
        texts = {value for value in values if isinstance(value, str)}
        words = sorted(text for text in texts if text.lower() in READ_AS_GAPS)
    return replace(column, held=min(held, default="text"), gaps=(*sorted(gaps),), words=(*words,))


def _held_by(kind: type) -> Held:
    for base, held in _HELD_BY_TYPE:
        if issubclass(kind, base):
            return held
    raise _Obstacle(f"{kind.__name__} objects")


def _tried(schema: Schema, model: FoldModel, X: Any) -> RawForm:
    """Rebuild some rows, and find what may change in them without moving the steps' answers."""
    form = schema.raw
    assert form is not None
    rows = frames.count_rows(X)
    X = frames.take_rows(X, np.unique(np.linspace(0, rows - 1, _PROBED).astype(np.int64)))
    lenient = replace(form, takes_any_category=True)

    def answers_alike(**changes: bool) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                table = _read_values(schema, [frames.to_array(given) for given in _columns_of(X)])
                return _alike(model, X, rebuilt(lenient, table, **changes))
        except Exception:
            return False

    as_recorded = answers_alike()
    seen = [column for column in form.columns if not column.hidden]
    if any(column.categories is not None for column in seen):
        form = replace(form, takes_any_category=as_recorded and answers_alike(reverse=True))
    for column in seen:
        if column.withheld and not form.takes_any_category:
            raise _Obstacle(
                f"may go by the codes of the categories in column {quoted(column.label)}, and the "
                f"model names none that fewer than {SHARED_BY} rows or groups share"
            )
    if not as_recorded:
        raise _Obstacle("gave other answers on rows that were rebuilt from their values alone")
    if any(column.held == "integer" for column in seen):
        form = replace(form, takes_floats=answers_alike(widen=True))
    return form


def _alike(model: FoldModel, first: Any, second: Any) -> bool:
    each = []
    for raw in (first, second):
        x = model.encode(InputRows(raw=raw))
        forms = x if isinstance(x, Forms) else Forms(x)
        entries = None if forms.sparse is None else forms.sparse.data
        each.append([part for part in (forms.dense, forms.supplied, entries) if part is not None])
    return all(np.allclose(a, b, rtol=1e-6, atol=1e-9) for a, b in zip(*each, strict=True))


# Reading new rows by that form.


def require_form(schema: Schema, model: FoldModel, source: str) -> RawForm:
    """Return the form of a model's raw rows, or say why they cannot be made from a `source`."""
    part = "estimators" if model.preprocessor is None else "preprocessor"
    cure = "pass `predict` or `verify` in Python the kind of X that `fit` was given"
    if schema.raw is None:
        raise InputError(
            f"an earlier release fitted this model, and did not record the dtypes that its {part} "
            f"took, so {source} cannot give them; fit it again, or {cure}"
        )
    if schema.raw.obstacle:
        raise InputError(
            f"this model's {part} {schema.raw.obstacle}, so {source} cannot give its rows; {cure}"
        )
    return schema.raw


def reading_schema(schema: Schema) -> Schema:
    """Return the schema that reads each column as what it held. No word is made a gap."""
    form = schema.raw
    assert form is not None
    if form.vector:
        label = form.columns[0].label
        only = ColumnSchema("x0" if label is None else str(label), "text")
        schema = replace(schema, columns=(only,), names="none" if label is None else "text")
    columns = []
    for known, raw in zip(schema.columns, form.columns, strict=True):
        missing = known.missing if raw.hidden else 0.0
        if known.type != _READ_AS[raw.held]:
            known = ColumnSchema(known.name, _READ_AS[raw.held])
        columns.append(replace(known, missing=missing))
    return replace(schema, columns=tuple(columns), na=(), verbatim=False)


def from_records(schema: Schema, records: Sequence[Record]) -> Any:
    """Return dicts as the rows that the user's steps take."""
    assert schema.raw is not None
    names = reading_schema(schema).features
    needed = {name for name, raw in zip(names, schema.raw.columns, strict=True) if not raw.hidden}
    return rebuilt(schema.raw, _read_values(schema, record_columns(records, names, needed)))


def _read_values(schema: Schema, columns: Sequence[Any]) -> Table:
    schema = reading_schema(schema)
    table = Table({})
    for known, values in zip(schema.columns, columns, strict=True):
        if known.empty:
            values = [None] * len(values)
        if known.kind == "categorical":
            table.columns[known.name] = Categories.of(map(frames.text_of, values))
        else:
            table.columns[known.name] = read_column(schema, known, values)
    return table


def from_delimited(name: str, raw: RawColumn, texts: Categories) -> Categories:
    """Tell gaps from texts in a format that writes both alike, by what the column held.

    NA and its like are gaps if the column had gaps, and never that word.
    """

    def unless_gap(text: str) -> str | None:
        is_gap = raw.gaps and text.lower() in READ_AS_GAPS and text not in raw.words
        return None if is_gap or not text else text

    texts = texts.renamed(unless_gap)
    if "" not in raw.words or not (texts.codes < 0).any():
        return texts
    if raw.gaps and not raw.hidden:
        raise InputError(
            f"column {quoted(name)} held both empty texts and gaps when the model was fitted, and "
            "an empty cell may be either; give the rows as Parquet or JSON"
        )
    return Categories.of(text or "" for text in frames.to_array(texts))


def rebuilt(form: RawForm, table: Table, widen: bool = False, reverse: bool = False) -> Any:
    """Return a table from `reading_schema` in the library and the dtypes of the fit.

    To try the steps, `widen` makes whole numbers floats, and `reverse` turns the categories round.
    """
    columns = []
    for raw, (name, column) in zip(form.columns, table.columns.items(), strict=True):
        if not isinstance(column, Categories):
            raw = _fitting(form, raw, name, column, widen)
        values, gaps = _typed(raw, column)
        if raw.categories is not None:
            categories = _categories(form, raw, name, values[~gaps].tolist())
            raw = replace(raw, categories=categories[::-1] if reverse else categories)
        if raw.dtype == "object":
            values = _objects(values, gaps, _gap_of(raw, name) if gaps.any() else None)
        columns.append(_WRITERS[form.library](raw, values, gaps))
    if form.vector:
        return columns[0]
    if form.library == "numpy":
        return np.column_stack(columns)
    if form.library == "polars":
        import polars as pl

        return pl.DataFrame(columns)
    import pandas as pd  # type: ignore[import-untyped]

    return pd.DataFrame({column.name: column for column in columns})


def _fitting(form: RawForm, raw: RawColumn, name: str, numbers: Floats, widen: bool) -> RawColumn:
    """Return a column's record, or one for floats if the numbers need those and the steps allow."""
    if raw.held not in ("integer", "boolean"):
        return raw
    dtype = raw.dtype.lower().partition("[")[0]
    limits = np.iinfo(dtype if "int" in dtype else "int64")
    low, high = (0, 1) if raw.held == "boolean" else (limits.min, limits.max)
    fits = (numbers == np.round(numbers)) & (low <= numbers) & (numbers <= high)
    if form.library == "polars" or not re.fullmatch(r"bool|u?int\d+", raw.dtype):
        fits |= np.isnan(numbers)
    if raw.held == "integer" and not raw.hidden and (np.abs(numbers) >= _EXACT).any():
        raise InputError(
            f"column {quoted(name)} has a whole number too long to be read exactly; pass a data "
            "frame in Python"
        )
    may_widen = raw.held == "integer" and raw.categories is None
    if fits.all() and not (widen and may_widen):
        return raw
    if raw.hidden or (may_widen and (form.takes_floats or widen)):
        floats = {"polars": "Float64"}.get(form.library, "float64")
        return RawColumn(raw.label, "object" if raw.dtype == "object" else floats, "float")
    stray = numbers[~fits][0]
    raise InputError(
        f"column {quoted(name)} had the dtype {raw.dtype} when your steps were fitted to it, which "
        f"cannot hold {'a missing value' if np.isnan(stray) else f'{stray:g}'}; correct the row, "
        "or fit again with the column as floats"
    )


def _typed(raw: RawColumn, column: Column) -> tuple[Array, Bools]:
    """Return a column's values as what it held, and its gaps, at which they may be anything."""
    if isinstance(column, Categories):
        return frames.to_array(column), column.codes < 0
    gaps = np.isnan(column)
    if raw.held == "float":
        return column, gaps
    if raw.held in _TIMES:
        seconds = np.floor(column)
        moments = seconds.astype("m8[s]") + np.round((column - seconds) * 1e6).astype("m8[us]")
        if raw.held != "duration":
            moments = moments + np.datetime64(0, "us")
        return moments.astype(_TIMES[raw.held]), gaps
    return np.where(gaps, 0, column).astype(bool if raw.held == "boolean" else np.int64), gaps


def _categories(form: RawForm, raw: RawColumn, name: str, values: list[Any]) -> tuple[Any, ...]:
    """Return the recorded categories, and after them any others among the values."""
    assert raw.categories is not None
    others = sorted(set(values) - set(raw.categories))
    if others and not (form.takes_any_category or raw.hidden):
        raise InputError(
            f"column {quoted(name)} has the new category {quoted(others[0])}, and your steps go by "
            "the codes of those that they were fitted to; correct it, or make it missing"
        )
    return (*raw.categories, *others)


def _gap_of(raw: RawColumn, name: str) -> Any:
    """Return what stood for a gap among objects. An imputer finds one such value and no other."""
    if len(raw.gaps) > 1 and not raw.hidden:
        raise InputError(
            f"column {quoted(name)} had both {' and '.join(raw.gaps)} for a missing value when "
            "your steps were fitted to it, so one cannot be rebuilt; fit again with one of them"
        )
    gap = raw.gaps[0] if raw.gaps else "NaN"
    if gap in ("NaN", "None"):
        return np.nan if gap == "NaN" else None
    import pandas as pd

    return pd.NA if gap == "NA" else pd.NaT


def _objects(values: Array, gaps: Bools, gap: Any = None) -> Array:
    objects = values.astype(object)
    objects[gaps] = gap
    return objects


def _for_numpy(raw: RawColumn, values: Array, gaps: Bools) -> Array:
    return (_objects(values, gaps, "") if raw.dtype == "str" else values).astype(raw.dtype)


def _for_pandas(raw: RawColumn, values: Array, gaps: Bools) -> Any:
    import pandas as pd

    if raw.categories is not None:
        dtype = pd.CategoricalDtype(list(raw.categories), raw.ordered)
    else:
        dtype = pd.api.types.pandas_dtype(raw.dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.Series(values, name=raw.label).dt.tz_localize("UTC").astype(dtype)
    if isinstance(dtype, np.dtype):
        return pd.Series(values.astype(dtype), dtype=dtype, name=raw.label)
    return pd.Series(_objects(values, gaps).tolist(), dtype=dtype, name=raw.label)


def _for_polars(raw: RawColumn, values: Array, gaps: Bools) -> Any:
    import polars as pl

    kind, *details = raw.dtype.split()
    if kind == "Enum":
        dtype = pl.Enum(raw.categories or ())  # type: ignore[arg-type]
    elif kind in ("Datetime", "Duration") or _POLARS_DTYPES.fullmatch(kind):
        dtype = getattr(pl, kind)(*details)
    else:
        raise InputError("the model's note on its dtypes is damaged; refit")
    name = str(raw.label or "")
    if raw.held == "text":
        return pl.Series(name, values.tolist(), pl.String).cast(dtype)
    return pl.Series(name, values).scatter(np.flatnonzero(gaps), None).cast(dtype)


_WRITERS = {"numpy": _for_numpy, "pandas": _for_pandas, "polars": _for_polars}
