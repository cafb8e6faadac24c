"""Rows whose columns come from different rows, in the form that the model takes.

errbound's own families take a `Table`. A preprocessor and the user's estimators take what the user
gave, so the background is first written in that library and with those dtypes.
"""

from numbers import Number
from typing import Any

import numpy as np

from errbound.arrays import Array, Ints
from errbound.data import frames
from errbound.data.sample import InputRows
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError
from errbound.wording import quoted

_TIMES = {"date": "datetime64[us]", "duration": "timedelta64[us]"}


def written_like(table: Table, rows: InputRows) -> InputRows:
    """Return a table in the same form as `rows`, which have the same columns."""
    if rows.raw is None:
        return InputRows(table=table)
    X = rows.raw
    _require_plain_cells(table, X)
    columns = [
        _as_array(column, table.read_as[name].type) for name, column in table.columns.items()
    ]
    library = _library(X)
    if library == "pandas":
        import pandas as pd  # type: ignore[import-untyped]

        series = [
            _for_pandas(values, dtype) for values, dtype in zip(columns, X.dtypes, strict=True)
        ]
        return InputRows(raw=pd.concat(series, axis=1).set_axis(X.columns, axis=1))
    if library == "polars":
        import polars as pl

        return InputRows(raw=pl.DataFrame(list(map(_for_polars, columns, X.get_columns()))))
    if X.dtype.kind == "O":
        columns = [values.astype(object) for values in columns]
    array = np.column_stack(columns)
    if X.dtype.kind == "U":
        array = np.where(array == np.array(None), "", array).astype(str)
    elif X.dtype.kind == "f" or (X.dtype.kind in "biu" and _are_whole(array)):
        array = array.astype(X.dtype)
    return InputRows(raw=array)


def _require_plain_cells(table: Table, X: Any) -> None:
    """Refuse a column of lists or other objects, of which the background has only the text."""
    for (name, column), given in zip(table.columns.items(), frames.split(X), strict=True):
        if not isinstance(column, Categories):
            continue
        for value in frames.to_array(given):
            if not (isinstance(value, str | Number | np.bool_) or frames.is_missing(value)):
                raise InputError(
                    f"column {quoted(name)} holds {type(value).__name__} objects, which the stored "
                    "background cannot; pass some typical rows as explain(X, background=...)"
                )


def _library(X: Any) -> str:
    """Return the library of the user's rows, and refuse those that cannot be mixed."""
    library = frames.library_of(X)
    if library is not None:
        return library
    raise InputError(
        f"reasons for a preprocessor or your estimators cannot be had from a {type(X).__name__}; "
        "pass a NumPy array, or a pandas or Polars data frame"
    )


def _as_array(column: Column, held: str) -> Array:
    if isinstance(column, Categories):
        return frames.to_array(column)
    if held in _TIMES:
        return np.round(column * 1e6).astype(_TIMES[held])
    return column


def _are_whole(values: Array) -> bool:
    return values.dtype.kind == "f" and np.array_equal(values, np.round(values))


def _for_pandas(values: Array, dtype: Any) -> Any:
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        known = {frames.text_of(category): category for category in dtype.categories}
        series = pd.Series([known.get(text, text) for text in values], dtype=object)
        return pd.to_numeric(series) if dtype.categories.dtype.kind in "iuf" else series
    series = pd.Series(values, dtype=values.dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
    if dtype.kind in "biu":
        takes_gaps = not isinstance(dtype, np.dtype)
        if not _are_whole(series.dropna().to_numpy() if takes_gaps else values):
            return series
    if dtype.kind == "O":
        series = series.where(series.notna(), np.nan)  # the gap that scikit-learn's imputers find
    return series.astype(dtype)


def _for_polars(values: Array, given: Any) -> Any:
    import polars as pl

    if values.dtype.kind == "O":
        return pl.Series(given.name, values.tolist(), pl.String).cast(given.dtype, strict=False)
    series = pl.Series(given.name, values, nan_to_null=True)
    if given.dtype.is_integer() and not _are_whole(series.drop_nulls().to_numpy()):
        return series
    return series.cast(given.dtype)


def stacked(first: InputRows, second: InputRows) -> InputRows:
    """Return the rows of both, which have the same form and the same columns."""
    if first.raw is None:
        pairs = second.for_model.columns.items()
        columns = {name: _joined(first.for_model.columns[name], column) for name, column in pairs}
        return InputRows(table=Table(columns))
    library = _library(second.raw)
    if _library(first.raw) != library:
        raise InputError(f"X is from {library} and the background is not; give both alike")
    if library == "numpy":
        return InputRows(raw=np.concatenate([first.raw, second.raw]))
    if library == "polars":
        import polars as pl

        return InputRows(raw=pl.concat([first.raw, second.raw], how="vertical_relaxed"))
    return InputRows(raw=_stacked_in_pandas(first.raw, second.raw))


def _joined(first: Column, second: Column) -> Column:
    if isinstance(first, Categories):
        return Categories.of([*frames.to_array(first), *frames.to_array(second)])
    assert not isinstance(second, Categories)
    return np.concatenate([first, second])


def _stacked_in_pandas(first: Any, second: Any) -> Any:
    """Categories keep their dtype and their codes, which `concat` drops where the two differ."""
    import pandas as pd

    both = pd.concat([first.set_axis(second.columns, axis=1), second], ignore_index=True)
    for name, dtype in second.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            others = [
                value for value in both[name].dropna().unique() if value not in dtype.categories
            ]
            wider = pd.CategoricalDtype([*dtype.categories, *others], dtype.ordered)
            both[name] = both[name].astype(object).astype(wider)
    return both


def few_of(rows: InputRows, places: Ints) -> InputRows:
    """Take some rows, without the others' categories and texts, which would all be encoded."""
    taken = rows.take(places)
    if taken.table is None:
        return taken
    columns = {
        name: column.renumbered() if isinstance(column, Categories) else column
        for name, column in taken.table.columns.items()
    }
    return InputRows(table=Table(columns))


def hybrids(rows: InputRows, sources: Ints) -> InputRows:
    """Make new rows. `sources` has shape (columns, new rows): the row that each cell is from."""
    X = rows.for_model
    if isinstance(X, Table):
        pairs = zip(X.columns.items(), sources, strict=True)
        return InputRows(table=Table({name: column[places] for (name, column), places in pairs}))
    library = _library(X)
    if library == "numpy":
        return InputRows(raw=np.take_along_axis(X, sources.T, axis=0))
    if library == "polars":
        import polars as pl

        return InputRows(raw=pl.DataFrame(list(map(pl.Series.gather, X.get_columns(), sources))))
    import pandas as pd

    series = [X.iloc[places, at].reset_index(drop=True) for at, places in enumerate(sources)]
    return InputRows(raw=pd.concat(series, axis=1))
