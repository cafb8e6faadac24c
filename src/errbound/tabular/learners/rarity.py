"""What few units share stays out of a model: counting who shares a value, and pooling numbers.

`units` gives each row's unit. One person's value is rare however many rows repeat it.
"""

import hashlib
import math
import sys
from decimal import Decimal

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place, inner, plain
from errbound.data.sparse_rows import Sparse

RARE = "(rare values)"  # the stand-in for all categories that few units have
SHARED_BY = 5  # units, for a value to be stored, or named in a notice or a segment
_FENCE = 2  # times the shared range, beyond which a number is an outlier


def count_units(codes: Ints, units: Ints, size: int = 0) -> Ints:
    """Count the different units that have each code, from 0 on."""
    if not _all_differ(units):
        stride = int(units.max()) + 1
        codes = np.unique(codes.astype(np.int64) * stride + units) // stride
    return np.bincount(codes, minlength=size)


def count_units_by_column(X: Sparse, units: Ints) -> Ints:
    """Count the different units that have a number in each column."""
    present = ~np.isnan(X.data)
    if _all_differ(units):
        return np.bincount(X.indices[present], minlength=X.shape[1])
    owners = np.repeat(units, np.diff(X.indptr))
    return count_units(X.indices[present], owners[present], X.shape[1])


def is_shared(rows: Ints, units: Ints) -> bool:
    """Tell whether these rows, given as a mask or as places, are of enough units."""
    owners = units[rows]
    if len(set(owners[: 8 * SHARED_BY].tolist())) >= SHARED_BY:  # as nearly always
        return True
    return len(np.unique(owners)) >= SHARED_BY


def shared_range(values: Floats, units: Ints) -> tuple[float, float] | None:
    """Return the widest range with enough units at or beyond each end, if there is one."""
    lows = highs = values
    if not _all_differ(units):
        order = np.argsort(units, kind="stable")
        starts = np.flatnonzero(np.diff(units[order], prepend=-1))
        lows = np.minimum.reduceat(values[order], starts)
        highs = np.maximum.reduceat(values[order], starts)
    if len(lows) < SHARED_BY:
        return None
    low = float(np.partition(lows, SHARED_BY - 1)[SHARED_BY - 1])
    high = float(np.partition(highs, -SHARED_BY)[-SHARED_BY])
    return (low, high) if low <= high else None


def fenced(values: Floats, units: Ints) -> Floats:
    """Pull in the outliers of a few units, which a mean or a spread would give away.

    If too few units differ from the rest, the values become constant. Gaps stay.
    """
    present = ~np.isnan(values)
    low, high = shared_range(values[present], units[present]) or (0.0, 0.0)
    reach = _FENCE * (high - low)
    return np.clip(values, low - reach, high + reach)


def rounded_span(values: Floats, units: Ints) -> tuple[float, float]:
    """Return the least and greatest value. One that is rare moves outward to a round number."""
    low, high = float(values.min()), float(values.max())
    width = high - low if shared_range(values, units) else math.inf
    return (
        low if is_shared(values == low, units) else 0.0 - _round_above(-low, width),
        high if is_shared(values == high, units) else _round_above(high, width),
    )


def _round_above(value: float, width: float) -> float:
    """The step is a power of ten below the width, and below the value so that its size is kept."""
    if not value:
        return value
    size = Decimal(repr(min(abs(value), width / 4 or math.inf)))
    step = Decimal(10) ** size.next_minus().adjusted()
    steps = math.floor(Decimal(repr(value)) / step) + 1
    return min(float(steps * step), sys.float_info.max)


def pooled(columns: Floats, units: Ints) -> Floats:
    """Sort each of the `columns`, of shape (columns, rows), and leave no rare value in it.

    A value that enough units share stays. The others become the mean of a run of neighbours that
    spans enough units, or join the next such value. Quantiles of the result are safe to store.
    """
    if _all_differ(units):
        ordered = np.sort(plain(columns, np.float64), axis=1)
        owners = np.arange(columns.shape[1])[None]
    else:
        order = np.argsort(columns, axis=1)
        ordered = plain(np.take_along_axis(columns, order, axis=1), np.float64)
        owners = plain(units[order], np.int64)
    _pool(ordered, owners, np.empty(SHARED_BY, np.int64), np.empty(SHARED_BY, np.int64))
    return ordered.astype(columns.dtype, copy=False)


def pooled_numbers(x: Floats, numeric: int, units: Ints, most: int) -> Floats:
    """Return `pooled` for the numbers of up to `most` encoded rows, evenly spaced."""
    step = math.ceil(len(x) / most)
    return pooled(x[::step, :numeric].T, units[::step])


def secret_seed(seed: int, x: Floats) -> int:
    """Return a seed that takes the shuffled rows to work out, whatever their units of measure."""
    some = x[:1000]
    rises = np.packbits(some[1:] > some[:-1]).tobytes()
    return int.from_bytes(hashlib.sha256(f"{seed} ".encode() + rises).digest()[:8], "little")


def _all_differ(units: Ints) -> bool:
    """A quick test, which may miss rows that are out of order."""
    return bool(np.all(units[1:] > units[:-1]))


@inner
def _include(seen: Ints, count: int, unit: int) -> int:
    """Add a unit to the first `count` of `seen`, if it is new and there is room."""
    if count == len(seen):
        return count
    for place in range(count):
        if seen[place] == unit:
            return count
    seen[count] = unit
    return count + 1


@in_place
def _pool(columns: Floats, owners: Ints, of_run: Ints, of_value: Ints) -> None:
    """`owners` has a row of units for each column, or one for all."""
    for place in range(len(columns)):
        column, units = columns[place], owners[place % len(owners)]
        start = in_run = in_value = distinct = 0
        mean = weights = settled = 0.0
        for i in range(len(column)):
            in_run = _include(of_run, in_run, units[i])
            in_value = _include(of_value, in_value, units[i])
            if i + 1 < len(column) and column[i + 1] == column[i]:
                continue
            # With equal weights, the mean of evenly spaced values would be one of them.
            distinct += 1
            weights += math.sqrt(distinct)
            share = math.sqrt(distinct) / weights
            mean = (1 - share) * mean + share * column[i]
            if in_run == len(of_run):
                settled = column[i] if in_value == len(of_value) else mean
                column[start : i + 1] = settled
                start, in_run, distinct, weights = i + 1, 0, 0, 0.0
            in_value = 0
        column[start:] = settled
