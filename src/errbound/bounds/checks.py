"""Checks on the arguments of bounds. Each returns its value as a plain number or an array."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.errors import InputError

MOST_UNITS = 10**12
_SHAPES = {1: "a flat list of numbers", 2: "a table of numbers with rows of one length"}


def real(name: str, value: object, low: float, high: float = math.inf) -> float:
    """Check a number from `low` to `high`, both included."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {value}")
    return float(value)


def count(name: str, value: object, low: int = 0, high: int = MOST_UNITS) -> int:
    """Check a whole number from `low` to `high`, which a double holds exactly."""
    number = real(name, value, low, high)
    if not number.is_integer():
        raise InputError(f"{name} is a count and must be a whole number, not {value}")
    return int(number)


def errors_of(errors: object, n: object) -> tuple[int, int]:
    """Check a number of errors among `n` units, and return both."""
    units = count("n", n)
    return count("errors", errors, high=units), units


def delta(value: object) -> float:
    """Check a probability of failure."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"delta must lie strictly between 0 and 1, not {value}; for 95% confidence use 0.05"
        )
    return float(value)


def whole(name: str, value: object, low: int = 0) -> int:
    """Check a count that may be of any size, such as the size of a class."""
    if isinstance(value, Integral) and int(value) >= low:
        return int(value)
    if isinstance(value, float | np.floating) and value >= low and float(value).is_integer():
        return int(value)
    raise InputError(f"{name} must be a whole number of at least {low}, not {value}")


def finite(name: str, value: object) -> float:
    """Check a finite number of at least 0."""
    number = real(name, value, 0)
    if number == math.inf:
        raise InputError(f"{name} must be finite, not {value}")
    return number


def positive(name: str, value: object) -> float:
    """Check a finite number above 0."""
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
        raise InputError(f"{name} must be {' or '.join(_SHAPES[ndim] for ndim in axes)}")
    if infinite and np.isnan(array).any():
        raise InputError(f"{name} must not hold NaN; give -inf for a row that counts as an error")
    if not infinite and not np.isfinite(array).all():
        raise InputError(f"{name} must not hold NaN or infinity; fill in the missing values")
    return array


def vector(name: str, values: ArrayLike, length: int) -> Floats:
    """Check a flat array of `length` finite numbers."""
    array = numbers(name, values, 1)
    if len(array) != length:
        raise InputError(f"{name} must hold {length} numbers, not {len(array)}")
    return array


def signs(values: ArrayLike, length: int) -> Floats:
    """Check `length` labels of -1 or +1."""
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


def unit_losses(losses: ArrayLike) -> Floats:
    """Return a vector of doubles from 0 to 1, or refuse."""
    try:
        values = np.asarray(losses, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the losses must be numbers from 0 to 1 ({error})") from None
    if values.ndim != 1:
        raise InputError(f"the losses must be a vector, and their shape is {values.shape}")
    inside = (values >= 0) & (values <= 1)
    if not inside.all():
        place = int(inside.argmin())
        raise InputError(
            f"the loss at position {place} is {values[place]}; scale the losses to lie from "
            "0 to 1, by a range known beforehand"
        )
    return values
