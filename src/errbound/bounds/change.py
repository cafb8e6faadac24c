"""A test, after every row, that no row's expected loss has been above a limit r.

Nothing is assumed of the losses but that they are not negative. A gambler who stakes the share c of
their wealth on a row multiplies it by 1 - c + c loss / r. If the row's mean loss, given the rows
before it, is at most r, that gains nothing on average. To start afresh at every row, the gambler
keeps a reserve of 1 / lg(t + 2) after row t, and adds what it falls by to the wealth before each
bet. Wealth plus reserve is then a non-negative supermartingale that starts at 1, and so is its
average over the stakes 1/2, 1/4, ... 1/256. By Ville's inequality that average ever reaches
1 / delta with probability at most delta. (After the e-detectors of Shin, Ramdas and Rinaldo.)
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.rounding import SLACK

STAKES = 8
MOST_WEALTH = 1e300  # to give the rest away is safe
LEAST_LIMIT = 1e-100  # and so is a higher limit, at which one loss of any size is proof enough


def advance(wealth: Floats, rows: int, losses: Floats, limit: float, goal: float) -> int:
    """Bet on the losses that follow `rows` others, in place, and return how many were taken.

    It stops after a row that brings the average within a billionth of `goal`. Each wealth stays
    below its exact value, even if a loss or the limit is off by a few roundings, since every term
    is positive. It calls nothing of ours, so that it can be compiled.
    """
    for place in range(len(losses)):
        row = rows + place + 1
        log_now = math.log(row + 1)
        log_next = math.log(row + 2)
        added = math.log(2) * math.log1p(1 / (row + 1)) / (log_now * log_next)
        stake = 1.0
        ratio = losses[place] / max(limit, LEAST_LIMIT)
        total = 0.0
        for bet in range(STAKES):
            stake /= 2
            grown = (wealth[bet] + added) * (1 - stake + stake * ratio) * (1 - SLACK)
            wealth[bet] = min(grown, MOST_WEALTH)
            total += wealth[bet]
        if total / STAKES + math.log(2) / log_next >= goal * (1 - 1e-9):
            return place + 1
    return len(losses)


def is_proven(wealth: Sequence[float], rows: int, delta: float) -> bool:
    """Tell whether wealth and reserve have reached 1 / delta, and never before they have.

    >>> is_proven([19.0] * 8, 1000, 0.05), is_proven([20.0] * 8, 1000, 0.05)
    (False, True)
    """
    reserve = Fraction((1 - SLACK) / math.log2(rows + 2))
    return (sum(map(Fraction, wealth)) / STAKES + reserve) * Fraction(checks.delta(delta)) >= 1
