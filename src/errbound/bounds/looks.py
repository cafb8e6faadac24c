"""The levels of a sealed hold-out's looks. `guarantee.evidence.sealed` says why they hold."""

import math
from collections.abc import Sequence
from fractions import Fraction

from errbound.bounds.rounding import round_down

MOST_LOOKS = 500  # so that no level underflows


def level_after(answers: Sequence[bool], looks: int, delta: float) -> float:
    """Return the level of the next look, given whether each earlier one was proven.

    It is worked out in fractions, so that every machine stores the same number.
    """
    proven = sum(answers)
    unproven = len(answers) - proven
    ways = math.prod(range(1, 2 * proven, 2)) * math.prod(range(1, 2 * unproven, 2))
    probability = Fraction(ways, math.prod(range(2, 2 * len(answers) + 1, 2)))
    return round_down(Fraction(delta) * probability / looks)


def least_level(looks: int, delta: float) -> float:
    """Return the level of the dearest look: the last, after half of the others were proven."""
    return level_after([number % 2 == 1 for number in range(looks - 1)], looks, delta)
