"""Arrow's extension types, in which pandas' periods and bins reach Parquet, Polars and Arrow."""

import json
import re
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

PERIOD = "pandas.period"
INTERVAL = "pandas.interval"

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_DAYS = "SUN MON TUE WED THU FRI SAT".split()  # noqa: SIM905
_IN_MONTHS = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_IN_MICROSECONDS = {"D": 86_400e6, "h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "us": 1}
_IN_MICROSECONDS |= {"H": 3600e6, "T": 60e6, "S": 1e6, "L": 1e3, "U": 1}  # before pandas 2.2
_CLOCKS = {"h": "%F %R", "H": "%F %R", "min": "%F %R", "T": "%F %R", "D": "%F", "M": "%Y-%m"}
_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


def unwrapped(column: pl.Expr, kind: Any) -> tuple[pl.Expr, Any]:
    """Return what a column of an extension type stands for, and its type.

    A period is its start, and a bin is its name, such as "(0, 10]".
    """
    if not hasattr(kind, "ext_storage"):
        return column, kind
    stored = column.ext.storage()
    if kind.ext_name() == "arrow.bool8":
        return stored != 0, pl.Boolean()
    try:
        if kind.ext_name() == PERIOD:
            return _period_start(stored, *_frequency(kind)), pl.Datetime("us")
        if kind.ext_name() == INTERVAL:
            brackets = _BRACKETS[json.loads(kind.ext_metadata())["closed"]]
            names = stored.map_batches(partial(_bin_names, brackets=brackets), pl.String)
            return names, pl.Categorical()
    except (ValueError, KeyError, TypeError):
        return column, kind
    return stored, kind.ext_storage()


def period_names(column: pl.Expr, kind: Any) -> pl.Expr:
    """Name periods as pandas does: 2024, 2024Q1, 2024-01 and so on."""
    number = column.ext.storage()
    unit, end = _frequency(kind)
    if unit in ("Y", "A"):
        return (1970 + number).cast(pl.String)
    if unit == "Q":
        return pl.format("{}Q{}", 1970 + number // 4, number % 4 + 1)
    start = _period_start(number, unit, end)
    if unit == "W":
        return pl.format("{}/{}", start.dt.date(), (start + timedelta(days=6)).dt.date())
    return start.dt.strftime(_CLOCKS.get(unit, "%F %T%.f"))


def _frequency(kind: Any) -> tuple[str, str]:
    """Return a period's unit, and the month or the day on which it ends."""
    unit, _, end = re.sub(r"^\d+", "", json.loads(kind.ext_metadata())["freq"]).partition("-")
    return unit, end


def _period_start(number: pl.Expr, unit: str, end: str) -> pl.Expr:
    """pandas numbers the periods from 1970, and names a year or a week by its end."""
    if unit in _IN_MONTHS:
        month = number * _IN_MONTHS[unit] + _MONTHS.index(end or "DEC") - 11
        return pl.datetime(1970 + month // 12, month % 12 + 1, 1)
    if unit == "W":
        number = 7 * number - 10 + _DAYS.index(end or "SUN")
        unit = "D"
    return (number * int(_IN_MICROSECONDS[unit])).cast(pl.Datetime("us"))


def _bin_names(bins: pl.Series, brackets: str) -> pl.Series:
    ends = bins.struct.unnest()
    distinct = ends.drop_nulls().unique()
    names = [f"{brackets[0]}{left}, {right}{brackets[1]}" for left, right in distinct.iter_rows()]
    named = distinct.with_columns(name=pl.Series(names, dtype=pl.String))
    return ends.join(named, on=ends.columns, how="left", maintain_order="left")["name"]
