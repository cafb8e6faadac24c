"""From what a caller passes to checked vectors. Nothing is dropped: a gap is refused."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from errbound.arrays import Array, Floats
from errbound.errors import InputError
from errbound.wording import quoted

if TYPE_CHECKING:
    from errbound.data.table import Categories

Span = tuple[float, float]
UNIT: Span = (0.0, 1.0)


def read_span(span: Any, binary: bool = False) -> Span:
    try:
        low, high = map(float, span)
    except (TypeError, ValueError):
        raise InputError(f"the range must be two numbers, low and high, not {span!r}") from None
    if not -1e150 < low < high < 1e150 or high - low < 1e-150:
        raise InputError(f"the range must be finite and go from low to high, not {low:g} {high:g}")
    if binary and (low, high) != UNIT:
        raise InputError("binary values are 0 or 1, so they take no range; give one or the other")
    return low, high


def as_vector(values: Any, name: str, rows: int | None = None) -> Array:
    from errbound.data import frames

    array = frames.to_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must hold one value a row, and its shape is {array.shape}")
    require_rows(name, len(array), rows)
    return array


def require_rows(name: str, length: int, rows: int | None) -> None:
    if rows is not None and length != rows:
        raise InputError(f"{name} has {length:,} values for {rows:,} rows; give one for each row")
    if length == 0:
        raise InputError(f"{name} is empty; give at least one row")


def as_numbers(values: Any, name: str, rows: int | None = None) -> Array:
    """Return Booleans as they are, and other numbers as doubles with NaN for a gap."""
    from errbound.data import frames

    array = as_vector(values, name, rows)
    if array.dtype.kind in "biuf":
        return array if array.dtype.kind == "b" else array.astype(np.float64, copy=False)
    kinds = set(map(type, array))
    if kinds <= {bool, np.bool_}:
        return array.astype(bool)
    if kinds <= {int, float}:
        return array.astype(np.float64)
    for place, value in enumerate(array):
        if not (isinstance(value, Real | np.bool_) or frames.is_missing(value)):
            raise InputError(f"{name}, position {place}: {quoted(value)} is not a number; mend it")
    return np.array([math.nan if frames.is_missing(v) else float(v) for v in array])


def snapped(values: Floats, span: Span) -> Floats:
    """Move values that are a rounding error outside `span` onto its ends."""
    low, high = span
    slack = 1e-12 * high - 1e-12 * low
    if not ((values < low).any() or (values > high).any()):
        return values
    inside = np.clip(values, low, high)
    return np.where(np.abs(values - inside) <= slack, inside, values)


def first_fault(values: Floats, span: Span, binary: bool) -> tuple[int, str] | None:
    """Return the position of the first value that may not be there, with the cause and cure."""
    low, high = span
    good = (values == 0) | (values == 1) if binary else (values >= low) & (values <= high)
    if good.all():
        return None
    place = int(good.argmin())
    value = float(values[place])
    if math.isnan(value):
        return place, "the value is missing or NaN; fill it in, with the worst value if need be"
    if math.isinf(value):
        return place, "the value is infinite; correct it"
    if binary:
        return place, f"{value!r} is neither 0 nor 1; correct it, or do not declare it binary"
    return place, (
        f"{value!r} is outside the range {low:g} to {high:g}; correct it, or declare the true range"
    )


def read_values(values: Any, name: str, span: Span, binary: bool, rows: int | None = None) -> Array:
    """Return Booleans if they were given or declared, and otherwise doubles inside `span`."""
    array = as_numbers(values, name, rows)
    if array.dtype == bool:
        read_span(span, binary=True)
        return array
    array = snapped(array, span)
    fault = first_fault(array, span, binary)
    if fault:
        place, cause = fault
        raise InputError(f"{name}, position {place}: {cause}")
    return array == 1 if binary else array


def read_names(values: Any, name: str, rows: int | None = None) -> Categories:
    """Return labels, groups or slices as text, numbered in order of first appearance."""
    from errbound.data import frames
    from errbound.data.table import Categories

    if isinstance(values, Categories):
        require_rows(name, len(values), rows)
        column = values
    else:
        column = frames.to_categories(as_vector(values, name, rows)).renumbered()
    if column.codes.min() < 0:
        place = int(column.codes.argmin())
        raise InputError(f"{name}, position {place}: the value is missing; fill it in")
    return column


def optional_names(values: Any, name: str, rows: int) -> Categories | None:
    return None if values is None else read_names(values, name, rows)
