"""Arithmetic that errs in a known direction, and the one solver that the bounds share."""

import math
import struct
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from errbound.arrays import Floats
from errbound.bounds import checks

# 128 roundings of a double. The formulas here take a few dozen at most, with a `log` that
# is assumed good to a few units in the last place.
SLACK = 2.0**-46
_BLOCK = 64  # in whatever order a block is added, it loses less than half of SLACK
_UNDERFLOW = 1e-290


def round_up(value: Fraction) -> float:
    """Return the least double that is not below `value`."""
    nearest = float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def round_down(value: Fraction) -> float:
    """Return the greatest double that is not above `value`."""
    nearest = float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)


def log_inverse_delta(delta: float, nats: float = 0.0) -> float:
    """Return ln(1/delta) + nats, never below its exact value.

    Bounds carry this and never the level delta * exp(-nats), which underflows near 745 nats.
    """
    return (checks.real("nats", nats, 0) - math.log(checks.delta(delta))) * (1 + SLACK)


def last_proven(proven: Callable[[float], bool], safe: float, unsafe: float) -> float:
    """Move from `safe` toward `unsafe` (both at least 0) as far as `proven` holds.

    The result is `safe` or a point at which `proven` held, so a test that fails on NaN or
    wavers near the root only costs tightness. Neither end is tested. Bisecting the bit
    patterns reaches adjacent doubles in at most 63 steps, even for a root near 1e-300.
    """
    good, bad = struct.unpack("<2q", struct.pack("<2d", abs(safe), abs(unsafe)))
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        (point,) = struct.unpack("<d", struct.pack("<q", middle))
        if proven(point):
            good = middle
            safe = point
        else:
            bad = middle
    return safe


def mean_up(losses: Floats, error: float = 0.0) -> float:
    """Return a number from 0 to 1 that is not below the mean of `losses`, and 1 for none.

    Each loss may be too low by the relative `error`, or may have underflowed to 0.
    """
    if len(losses) == 0:
        return 1.0
    total = math.fsum(np.add.reduceat(losses, np.arange(0, len(losses), _BLOCK)).tolist())
    return min(1.0, total / len(losses) * (1 + SLACK + error) + _UNDERFLOW)
