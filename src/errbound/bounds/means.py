"""The mean of many losses, rounded up."""

import math

import numpy as np

from errbound.arrays import Floats
from errbound.bounds.rounding import SLACK

_BLOCK = 64  # in whatever order a block is added, it loses less than half of SLACK
_UNDERFLOW = 1e-290


def mean_up(losses: Floats, error: float = 0.0) -> float:
    """Return a number from 0 to 1 that is not below the mean of `losses`, and 1 for none.

    Each loss may be too low by the relative `error`, or may have underflowed to 0.
    """
    if len(losses) == 0:
        return 1.0
    total = math.fsum(np.add.reduceat(losses, np.arange(0, len(losses), _BLOCK)).tolist())
    return min(1.0, total / len(losses) * (1 + SLACK + error) + _UNDERFLOW)
