"""The code for a sparse array of weights on a grid of step 2^-precision.

It states, in order: which weights are not zero, by the Krichevsky-Trofimov code; then, if any
is, the precision, by Rissanen's code; the prior's scale, as one of `SCALES`; and each such
weight, by the mass of its cell under that Gaussian prior, given that it is not zero.
"""

import math
from functools import cache, lru_cache

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.codes.lengths import LN2, cell_nats, rissanen_bits
from errbound.codes.one_part import kt_bits

# The prior's standard deviation, in steps of the grid.
SCALES = (0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1e3)
MOST_STEPS = 4095


def precision_rank(precision: int) -> int:
    """Number the precisions 1, 2, 0, 3, -1, ... from 1, since a coarse grid may be the best."""
    return 2 * precision - 2 if precision > 1 else 3 - 2 * precision


def precision_at(rank: int) -> int:
    """Undo `precision_rank`."""
    return (3 - rank) // 2 if rank % 2 else rank // 2 + 1


@cache
def value_bits() -> Floats:
    """Return the bits for a weight, sign included, by (steps from zero, scale). Zero is free."""
    from scipy import special

    sizes = np.arange(MOST_STEPS + 1)
    nats = [cell_nats(sizes / s, 0.5 / s) + math.log(2 * special.ndtr(-0.5 / s)) for s in SCALES]
    table = np.column_stack(nats) / LN2
    table[0] = 0
    table.flags.writeable = False
    return table


@lru_cache(maxsize=4096)
def frame_bits(used: int, slots: int, precision: int) -> float:
    """Return the bits for everything but the values of the `used` weights that are not zero."""
    support = kt_bits([used, slots - used])
    grid = rissanen_bits(precision_rank(precision)) + math.log2(len(SCALES))
    return support + grid if used else support


def weight_bits(steps: Ints, slots: int, precision: int) -> tuple[float, int]:
    """Return the bits for `slots` weights, and the place in `SCALES` of the best scale.

    `steps` holds the weights in steps of the grid. Any zeros may be left out.
    """
    sizes = np.abs(steps[steps != 0])
    by_scale = value_bits()[sizes].sum(axis=0)
    best = int(by_scale.argmin())
    return frame_bits(len(sizes), slots, precision) + float(by_scale[best]), best
