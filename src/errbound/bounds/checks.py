"""Checks on the arguments of bounds. Each returns its value as a plain Python number."""

import math
from numbers import Real

from errbound.errors import InputError

MOST_UNITS = 10**12


def real(name: str, value: object, low: float, high: float = math.inf) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {value}")
    return float(value)


def count(name: str, value: object, low: int = 0, high: int = MOST_UNITS) -> int:
    number = real(name, value, low, high)
    if not number.is_integer():
        raise InputError(f"{name} is a count and must be a whole number, not {value}")
    return int(number)


def errors_of(errors: object, n: object) -> tuple[int, int]:
    units = count("n", n)
    return count("errors", errors, high=units), units


def delta(value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"delta must lie strictly between 0 and 1, not {value}; for 95% confidence use 0.05"
        )
    return float(value)
