"""Shapley values of one row's columns, against a set of background rows.

A set of columns is worth the model's mean output on the hybrids that take those columns from the
row, and all others from a background row. With few columns every set is evaluated. Otherwise each
background row is turned into the row a column at a time, in one order and in its reverse. The two
walks together are exact for single columns and for pairs, so only interactions of three or more
columns are sampled. Either way the values add up to the row's output less the background's mean.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from errbound.arrays import Bools, Floats, Ints

# The model's output on some hybrids. It is given which columns are the row's, of shape
# (hybrids, columns), and each hybrid's background row.
Output = Callable[[Bools, Ints], Floats]

_MOST_EXACT = 8192  # hybrids for a row
_ORDERS = 128  # a smaller background is walked several times, up to so many orders in all
_MOST_CELLS = 2_000_000  # of the hybrids that are made at once


def is_exact(columns: int, background_rows: int) -> bool:
    """Tell whether every set of columns is evaluated. Up to three, walks would save nothing."""
    return columns <= 3 or 2**columns * background_rows <= _MOST_EXACT


def shapley_values(output: Output, columns: int, at_background: Floats, at_row: float) -> Floats:
    """Return each column's value, given the model's output on the background and on the row."""
    if is_exact(columns, len(at_background)):
        return _from_all_sets(output, columns, at_background, at_row)
    return _from_walks(output, columns, at_background, at_row)


def _from_all_sets(output: Output, columns: int, at_background: Floats, at_row: float) -> Floats:
    rows = len(at_background)
    sets = np.arange(2**columns)
    members = (sets[:, None] >> np.arange(columns)) % 2 == 1
    worth = np.full((len(sets), rows), at_row)
    worth[0] = at_background
    mixed = members[1:-1]
    if len(mixed):
        outputs = output(np.repeat(mixed, rows, axis=0), np.tile(np.arange(rows), len(mixed)))
        worth[1:-1] = outputs.reshape(len(mixed), rows)

    by_size = np.array([1 / (columns * math.comb(columns - 1, size)) for size in range(columns)])
    values = np.empty(columns)
    for column in range(columns):
        without = sets[~members[:, column]]
        gains = (worth[without + 2**column] - worth[without]).mean(axis=1)
        values[column] = math.fsum(by_size[members[without].sum(axis=1)] * gains)
    return values


def _from_walks(output: Output, columns: int, at_background: Floats, at_row: float) -> Floats:
    turns, starts = _walks(columns, len(at_background))
    worth = np.full((len(starts), columns + 1), at_row)
    worth[:, 0] = at_background[starts]
    steps = np.arange(1, columns)
    at_once = max(_MOST_CELLS // columns**2, 1)
    for first in range(0, len(starts), at_once):
        some = slice(first, first + at_once)
        taken = turns[some, None, :] < steps[:, None]
        outputs = output(taken.reshape(-1, columns), np.repeat(starts[some], len(steps)))
        worth[some, 1:-1] = outputs.reshape(-1, len(steps))
    gains = np.take_along_axis(np.diff(worth, axis=1), turns, axis=1)
    return np.asarray(gains.mean(axis=0))


@lru_cache(maxsize=4)
def _walks(columns: int, background_rows: int) -> tuple[Ints, Ints]:
    """Return the turn of each column in each walk, and the background row where the walk starts.

    The orders are the rows of random Latin squares, so each column has each turn equally often.
    They come from raw bits, which no version of NumPy changes.
    """
    orders = background_rows * max(_ORDERS // background_rows, 1)
    bits = np.random.PCG64(0)
    squares = []
    for _ in range(math.ceil(orders / columns)):
        down, across, symbols = np.argsort(bits.random_raw((3, columns)), axis=1)
        squares.append(symbols[(down[:orders, None] + across) % columns])
    turns = np.vstack(squares)[:orders]
    starts = np.arange(orders) % background_rows
    return np.vstack([turns, columns - 1 - turns]), np.tile(starts, 2)
