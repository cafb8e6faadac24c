"""From arrays, and any library's data frames and series, to tables."""

import datetime
import hashlib
import math
from collections import Counter
from numbers import Number
from types import NoneType
from typing import Any

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data.schema import ColumnSchema, Kind, Library, Type
from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column, Kinds, Table
from errbound.errors import InputError
from errbound.wording import listed, quoted

_MOST_DENSE_CELLS = 100_000_000
_TYPE_OF_KIND: dict[str, Type] = {"M": "date", "m": "duration"}


def _wrapped(data: Any) -> Any:
    """Return any library's data frame or series as Narwhals', and None for all else."""
    if isinstance(data, np.ndarray | list | tuple | Table | Categories) or is_sparse(data):
        return None
    import narwhals.stable.v2 as nw
    from narwhals.exceptions import DuplicateError

    try:
        wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    except DuplicateError:
        _require_distinct([_name(name) for name in getattr(data, "column_names", data.columns)])
        raise InputError("X has several columns of one name; rename or drop them") from None
    if not isinstance(wrapped, nw.DataFrame | nw.Series | nw.LazyFrame) and _is_arrow(data):
        return nw.from_arrow(data, backend="polars")
    if isinstance(wrapped, nw.LazyFrame):
        raise InputError("X is a lazy frame; call .collect() on it first")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def _is_arrow(data: object) -> bool:
    """Tell a table of any other library that speaks Arrow's interface."""
    return hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")


def _frame(data: Any) -> Any:
    """Return a data frame as Narwhals', and None for a series or anything else."""
    wrapped = _wrapped(data)
    return wrapped if wrapped is not None and len(wrapped.shape) == 2 else None


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocsr")


def library_of(X: Any) -> Library | None:
    """Return the library of an array, a frame or a series, if errbound can also make one."""
    if isinstance(X, np.ndarray):
        return "numpy"
    for kind in type(X).__mro__:
        package, _, _ = kind.__module__.partition(".")
        if package in ("pandas", "polars"):
            return "pandas" if package == "pandas" else "polars"
    return None


def as_rows(X: Any) -> Any:
    """Return `X` as something that has a shape and that `take_rows` can index."""
    if isinstance(X, Table):
        return X
    wrapped = _wrapped(X)
    if wrapped is not None:
        return wrapped.to_native()
    if is_sparse(X):
        return X.tocsr()
    if isinstance(X, list | tuple):  # NumPy would turn numbers that stand beside text into text
        X = np.array(X, dtype=object)
    X = _unmasked(X)
    if X.ndim == 0:
        raise InputError("X must be a table, such as an array or a data frame")
    return X


def _unmasked(data: Any) -> Array:
    if np.ma.is_masked(data):
        return np.where(data.mask, np.array(None), data.data.astype(object))
    array = np.asarray(data)
    return array.astype(object) if array.dtype.kind == "T" else array


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Ints) -> Any:
    wrapped = _wrapped(X)
    if wrapped is not None:
        return wrapped[rows].to_native()
    return X.take(rows) if isinstance(X, Table) else X[rows]


def take_columns(X: Any, places: list[int]) -> Any:
    return _frame(X)[:, places].to_native()


def with_column_taken(X: Any, place: int, rows: Ints) -> Any:
    """Return a copy of a table in which one column alone has these rows."""
    if isinstance(X, Table):
        name = list(X.columns)[place]
        return Table(X.columns | {name: X.columns[name][rows]}, X.read_as)
    frame = _frame(X)
    if frame is not None:
        return frame.with_columns(frame.get_column(frame.columns[place])[rows]).to_native()
    changed = X.copy()
    changed[:, place] = X[rows, place]
    return changed


def _labels(X: Any) -> list[Any]:
    frame = X if isinstance(X, Table) else _frame(X)
    return [] if frame is None else list(frame.columns)


def column_names(X: Any) -> list[str] | None:
    """Return the names of a frame's columns as text, whatever their type."""
    names = [_name(label) for label in _labels(X)]
    _require_distinct(names)
    return names or None


def has_text_names(X: Any) -> bool:
    labels = _labels(X)
    return bool(labels) and all(isinstance(label, str) for label in labels)


def series_name(series: Any) -> str | None:
    name = getattr(series, "name", None)
    return None if name is None else _name(name) or None


def _name(label: object) -> str:
    return str(tuple(map(_name, label)) if isinstance(label, tuple) else text_of(label))


def _require_distinct(names: list[str]) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(f"X has several columns named {listed(repeated)}; rename or drop them")


def unnamed(width: int) -> list[str]:
    return [f"x{place}" for place in range(width)]


def wrong_width(width: int, expected: int) -> InputError:
    return InputError(
        f"X has {width} features, but errbound is expecting {expected} features as input"
    )


def to_table(X: Any, kinds: Kinds | None = None) -> Table:
    """Convert `X`. Types follow its dtypes, unless `kinds` gives them.

    Those columns are looked up by name if both sides have names, and others are ignored. If not,
    they go by position. Columns with no name are x0, x1...
    """
    X = as_rows(X)
    names = column_names(X)
    series = split(X)
    if kinds is not None and names:
        by_name = dict(zip(names, series, strict=True))
        absent = [name for name in kinds if name not in by_name]
        if not absent:
            series = [by_name[name] for name in kinds]
        elif has_text_names(X) and list(kinds) != unnamed(len(kinds)):
            raise InputError(f"the data lacks {listed(absent)}, which the model was fitted with")
    if kinds is not None and len(series) != len(kinds):
        raise wrong_width(len(series), len(kinds))
    table = Table({})
    for name, given in zip(kinds or names or unnamed(len(series)), series, strict=True):
        table.columns[name], type_ = to_column(name, given, kinds[name] if kinds else None)
        table.read_as[name] = ColumnSchema(name, type_, unit="" if type_ == "numeric" else None)
    if isinstance(X, Table):
        table.read_as.update({name: X.read_as[name] for name in table.columns if name in X.read_as})
    return table


def split(X: Any) -> list[Any]:
    """Return the columns of what `as_rows` gave."""
    if isinstance(X, Table):
        return list(X.columns.values())
    frame = _wrapped(X)
    shape = X.shape if frame is None else frame.shape
    if len(shape) != 2:
        raise InputError(
            f"X must have rows and columns, and its shape is {shape}. Reshape your data: "
            "X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row"
        )
    if shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if is_sparse(X):
        if shape[0] * shape[1] > _MOST_DENSE_CELLS:
            raise InputError(
                f"this needs a dense table, and the sparse one of shape {shape} is too large "
                "for that; pass fewer rows at a time, or reduce it with preprocessor="
            )
        X = X.toarray()
    return list(X.T) if frame is None else [frame.get_column(name) for name in frame.columns]


def to_array(given: Any) -> Array:
    """Return a vector as an array, keeping whole numbers and Booleans exact beside gaps."""
    if isinstance(given, list | tuple):
        return np.array(given, dtype=object)
    if isinstance(given, Categories):
        return np.array([*given.levels, None], dtype=object)[given.codes]
    if isinstance(getattr(given, "dtype", None), np.dtype):
        return _unmasked(given)
    series = _wrapped(given)
    if series is None:
        return _unmasked(given)
    if len(series.shape) == 2:
        parts = [to_array(column) for column in split(given)]
        alike = len({part.dtype for part in parts}) == 1
        return np.column_stack(parts if alike else [part.astype(object) for part in parts])
    if _is_numpy(series):
        return np.asarray(series.to_native())
    dtype = series.dtype
    exact = dtype.is_boolean() or (dtype.is_integer() and "128" not in str(dtype))
    times = dtype.is_temporal() and not series.implementation.is_pandas_like()
    if dtype.is_float() or times or (exact and not series.null_count()):
        return np.asarray(series.to_numpy())
    return np.fromiter(series.to_list(), dtype=object, count=len(series))


def _is_numpy(series: Any) -> bool:
    return isinstance(getattr(series.to_native(), "dtype", None), np.dtype)


def has_category_dtype(given: Any) -> bool:
    series = _wrapped(given)
    return series is not None and str(series.dtype).startswith(("Categorical", "Enum"))


def extension_name(given: Any) -> str:
    """Return the name of the Arrow extension type of a column's values, or "" if it has none."""
    series = _wrapped(given)
    if series is None:
        return ""
    native = series.to_native()
    if series.implementation.is_polars():
        return str(native.dtype.ext_name()) if hasattr(native.dtype, "ext_name") else ""
    if series.implementation.is_pyarrow():
        kind = native.type
    else:
        kind = getattr(native.dtype, "pyarrow_dtype", None)
    if hasattr(kind, "index_type"):  # a dictionary
        kind = kind.value_type
    return str(getattr(kind, "extension_name", ""))


def as_arrow(given: Any) -> Any:
    """Return a column as Polars or Arrow holds it."""
    series = _wrapped(given)
    return series.to_native() if series.implementation.is_polars() else series.to_arrow()


def whole_rows(X: Any) -> Categories:
    """Return one category for each distinct row of what is no table: texts, images, sparse rows."""
    if is_sparse(X):
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        rows: Any = (X.indices[s].astype("<i8").tobytes() + X.data[s].tobytes() for s in spans)
    else:
        array = to_array(X)
        if array.ndim > 1 and array.dtype.kind != "O":
            rows = (row.tobytes() for row in array)
        else:
            rows = (repr(row).encode() for row in array.tolist())
    return Categories.of(hashlib.sha256(row).hexdigest() for row in rows)


def to_column(name: str, given: Any, kind: Kind | None = None) -> tuple[Column, Type]:
    """Return a column as `kind`, or else as its dtype says, with what it holds."""
    if isinstance(given, Categories) and kind != "numeric":
        return given.renamed(canonical), "categorical"
    series = _wrapped(given)
    if series is not None and not _is_numpy(series):
        if series.dtype.is_nested():
            raise InputError(f"column {quoted(name)} is nested; give each of its parts a column")
        if kind is None and str(series.dtype).startswith(("Categorical", "Enum", "String")):
            kind = "categorical"
    values = to_array(given)
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {quoted(name)} in two")
    if kind is None and values.dtype.kind == "O":
        kind = "categorical" if any(isinstance(v, str | bytes) for v in values) else None
    if kind != "categorical":
        try:
            return to_numbers(values), type_of(values)
        except (TypeError, ValueError, OverflowError) as error:
            if kind == "numeric":
                raise InputError(
                    f"column {quoted(name)} held numbers when the model was fitted, and now "
                    f"does not ({error}); correct the value or make it missing"
                ) from None
    return to_categories(values).renamed(canonical), "categorical"


def require_finite(table: Table) -> Table:
    for name, column in table.columns.items():
        if not isinstance(column, Categories) and np.count_nonzero(np.isinf(column)):
            raise InputError(
                f"column {quoted(name)} has an infinite value at position "
                f"{np.isinf(column).argmax()}; replace it with a number, or with NaN for missing"
            )
    return table


# Python's and NumPy's values as numbers or as categories. Every kind of time is a number.


def is_missing(value: object) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, Number | np.datetime64 | np.timedelta64) and bool(value != value)


def text_of(value: object) -> str | None:
    """Return a category's name. 1 and 1.0 agree, since one gap turns integers into floats."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else str(value)


def to_categories(values: Array) -> Categories:
    if values.dtype.kind not in "biufU":
        # Each distinct value is named once, unless equal values may differ in name, as 1 and True.
        if set(map(type, values)) <= {str, float, NoneType}:
            return Categories.of(values).renamed(text_of)
        return Categories.of(map(text_of, values))
    distinct, codes = np.unique(values, return_inverse=True)
    return Categories.of(map(text_of, distinct))[codes]


def to_numbers(values: Array) -> Floats:
    """Return doubles with NaN for gaps. Dates become seconds since 1970, in UTC."""
    if values.dtype.kind in "mM":
        if np.datetime_data(values.dtype)[0] in "YM":
            values = values.astype(f"{values.dtype.kind}8[s]")
        zero = np.datetime64(0, "s") if values.dtype.kind == "M" else np.timedelta64(0, "s")
        return np.asarray((values - zero) / np.timedelta64(1, "s"), dtype=np.float64)
    if values.dtype.kind == "O":
        return np.array([_number(value) for value in values], dtype=np.float64)
    return values.astype(np.float64)


def type_of(values: Array) -> Type:
    """Tell what values that `to_numbers` takes are, by the first."""
    if values.dtype.kind != "O":
        return _TYPE_OF_KIND.get(values.dtype.kind, "numeric")
    first = next((value for value in values if not is_missing(value)), None)
    if isinstance(first, datetime.date | np.datetime64) or hasattr(first, "start_time"):
        return "date"
    timed = isinstance(first, datetime.timedelta | datetime.time | np.timedelta64)
    return "duration" if timed else "numeric"


def _number(value: Any) -> float:
    if type(value) in (float, int):
        return float(value)
    if is_missing(value):
        return math.nan
    value = getattr(value, "start_time", value)  # of a period
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if getattr(value, "tzinfo", None):
        return float(value.timestamp())
    if hasattr(value, "toordinal"):
        return float(to_numbers(np.array([value], dtype="datetime64[us]"))[0])
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(to_numbers(np.array([value]))[0])
    return float(value)
