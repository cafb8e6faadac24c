"""Checks on the arguments that bounds on training rows add: sizes, widths and arrays."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.errors import InputError

_SHAPES = {1: "a flat list of numbers", 2: "a table of numbers with rows of one length"}


def whole(name: str, value: object, low: int = 0) -> int:
    """Check a count that may be of any size, such as the size of a class."""
    if isinstance(value, Integral) and int(value) >= low:
        return int(value)
    if isinstance(value, float | np.floating) and value >= low and float(value).is_integer():
        return int(value)
    raise InputError(f"{name} must be a whole number of at least {low}, not {value}")


def finite(name: str, value: object) -> float:
    """Check a finite number of at least 0."""
    if (number := checks.real(name, value, 0)) == math.inf:
        raise InputError(f"{name} must be finite, not {value}")
    return number


def positive(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value}")
    return float(value)


def numbers(name: str, values: ArrayLike, *axes: int, infinite: bool = False) -> Floats:
    """Return `values` as doubles, in an array that has one of the given numbers of axes."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        array = np.array(0.0)
    if array.ndim not in axes:
        raise InputError(f"{name} must be {' or '.join(_SHAPES[count] for count in axes)}")
    if infinite and np.isnan(array).any():
        raise InputError(f"{name} must not hold NaN; give -inf for a row that counts as an error")
    if not infinite and not np.isfinite(array).all():
        raise InputError(f"{name} must not hold NaN or infinity; fill in the missing values")
    return array


def vector(name: str, values: ArrayLike, length: int) -> Floats:
    array = numbers(name, values, 1)
    if len(array) != length:
        raise InputError(f"{name} must hold {length} numbers, not {len(array)}")
    return array


def signs(values: ArrayLike, length: int) -> Floats:
    array = vector("signs", values, length)
    if (np.abs(array) != 1).any():
        raise InputError("signs must be -1 or +1; for labels y of 0 and 1 give 2 * y - 1")
    return array


def gram(values: ArrayLike) -> Floats:
    """Check a square table of kernel values. The caller vouches that it is semidefinite."""
    array = numbers("gram", values, 2)
    rows, columns = array.shape
    noise = 1e-9 * np.abs(array).max(initial=0)
    if rows != columns or (np.abs(array - array.T) > noise).any() or (array.diagonal() < 0).any():
        raise InputError("gram must hold the kernel of every pair: square, symmetric, semidefinite")
    return array
