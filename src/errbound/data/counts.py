"""Telling a count or a whole amount from numeric codes of classes, by how often each value occurs.

A count's values grow rarer with their distance from the middle. The order of codes is arbitrary, so
it says nothing of their frequencies.
"""

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.target import FEW_CLASSES

LEAST_VALUES = 4
_LONGEST_SCALE = 10  # values of a rating
_THIN_ROWS, _THIN_SHARE = 5, 0.005  # a tail has run out at a value with fewer rows than either
_UNEVEN = 3  # times the rarest value's rows, that the commonest must have
_STEEPEST = 20  # times as many ones as zeros
_STEADY = 0.75  # a rank correlation
_CLEAR = 4.0  # its t statistic, which arbitrary codes seldom reach


def is_count(distinct: Floats, rows: Ints) -> bool:
    """Tell whether sorted numbers, each with so many `rows`, are whole quantities and not codes."""
    if len(distinct) < LEAST_VALUES or np.any(distinct != np.floor(distinct)):
        return False
    if rows.max() < _UNEVEN * rows.min() or _is_ranked_by_size(distinct, rows):
        return False
    if _is_scattered_amount(distinct, rows):
        return True
    falling = _falling(rows)
    if distinct[0] == 0:  # which a count may have in excess
        falling = max(falling, _falling(rows[1:]))
    if falling >= _STEADY and _runs_from_zero_to_a_tail(distinct, rows):
        return True
    if len(distinct) <= _LONGEST_SCALE or falling <= 0:  # so it may be a rating
        return False
    return falling**2 * (len(rows) - 2) > _CLEAR**2 * (1 - falling**2)


def _falling(rows: Ints) -> float:
    """Return how steadily the values grow rarer with their distance from the median, up to 1."""
    if rows.min() == rows.max():
        return 0.0
    middle = np.searchsorted(np.cumsum(rows), rows.sum() / 2)
    return -_rank_correlation(np.abs(np.arange(len(rows)) - middle), rows)


def _runs_from_zero_to_a_tail(distinct: Floats, rows: Ints) -> bool:
    """The fewer the values, the thinner the tail must be, or they may be grades of severity."""
    if not np.array_equal(distinct[:LEAST_VALUES], np.arange(LEAST_VALUES)):
        return False
    if rows[1] > _STEEPEST * rows[0]:  # 0 is then a stray code
        return False
    share = _THIN_SHARE * (len(distinct) - LEAST_VALUES + 1)
    return bool(rows[-1] < max(_THIN_ROWS, share * rows.sum()))


def _is_scattered_amount(distinct: Floats, rows: Ints) -> bool:
    """Tell values with wide gaps that are most often 0, or that are very many and all round."""
    if len(distinct) <= FEW_CLASSES or np.ptp(distinct) < 2 * len(distinct):
        return False
    if distinct[rows.argmax()] == 0:
        return True
    return len(distinct) > 5 * FEW_CLASSES and not np.any(distinct % 5)


def _is_ranked_by_size(distinct: Floats, rows: Ints) -> bool:
    """Tell many classes that are numbered from the largest down: no gap, and none of few rows."""
    if len(distinct) <= FEW_CLASSES or rows.min() < _THIN_ROWS:
        return False
    unbroken = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    ends_low = rows[-1] <= 2 * rows.min()  # where a count that was cut off would pile up
    return bool(unbroken and ends_low and _rank_correlation(distinct, rows) < -_STEADY)


def _rank_correlation(first: Floats | Ints, second: Ints) -> float:
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: Floats | Ints) -> Ints:
    """Return twice each value's rank, with equal values at their middle rank."""
    ordered = np.sort(values)
    return np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
