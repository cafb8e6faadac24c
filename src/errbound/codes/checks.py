"""Checks on the arguments of codes. Each returns its value in the form that the codes use."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds.checks import count
from errbound.errors import InputError

MOST_CLASSES = 4096
_LARGEST = 1e100  # squares and their sums stay finite


def each(name: str, values: Any) -> list[Any]:
    """Check a flat iterable, and return it as a list."""
    if not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{name} must be a flat list, with one entry for each symbol")
    return list(values)


def counts(values: Any) -> list[int]:
    """Check one count for each symbol of an alphabet."""
    whole = [count("each of counts", value) for value in each("counts", values)]
    if not whole:
        raise InputError("counts is empty; give one count for each symbol, zeros included")
    return whole


def matrix(name: str, values: Any) -> Floats:
    """Check a dense table of finite numbers."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a dense array of real numbers; encode it first") from None
    if array.ndim != 2:
        raise InputError(f"{name} must have rows and columns, and its shape is {array.shape}")
    if not -_LARGEST <= array.min(initial=0) <= array.max(initial=0) <= _LARGEST:
        raise InputError(f"{name} has a value that is missing or beyond 1e100; fill or scale it")
    return array


def gram(values: Any) -> Floats:
    """Check a square table of kernel values."""
    array = matrix("gram", values)
    if array.shape[0] != array.shape[1]:
        raise InputError(
            f"gram must hold the kernel of every pair of rows, and its shape is {array.shape}"
        )
    return np.ascontiguousarray(array)


def distributions(values: Any) -> Floats:
    """Return one distribution a row. Sums within single precision of 1 are made exact."""
    array = matrix("probabilities", values)
    sums = array.sum(axis=1, keepdims=True)
    if (array < 0).any() or (np.abs(sums - 1) > 1e-5).any():
        raise InputError("each row of probabilities must be at least 0 and sum to 1; normalise it")
    shares: Floats = array / sums
    return shares


def labels(values: Any, rows: int | None, classes: int | None) -> tuple[Ints, int]:
    """Return the labels and the size of their alphabet, which is at least 2 unless given."""
    array = np.asarray(values)
    if array.ndim != 1 or rows not in (None, len(array)):
        raise InputError(f"labels must have one value for each row, and its shape is {array.shape}")
    limit = MOST_CLASSES if classes is None else count("classes", classes, 1, MOST_CLASSES)
    if array.dtype.kind not in "biuf" or not np.all(
        (array >= 0) & (array < limit) & (array == np.floor(array))
    ):
        raise InputError(
            f"labels must be whole numbers from 0 to {limit - 1}; "
            "numpy.unique(labels, return_inverse=True) numbers them"
        )
    array = array.astype(np.intp)
    if classes is None:
        return array, max(2, int(array.max(initial=0)) + 1)
    return array, limit


def finite(name: str, value: Any) -> float:
    """Check a finite number of either sign."""
    try:
        if math.isfinite(value):
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise InputError(f"{name} must be a finite number, not {value}")
