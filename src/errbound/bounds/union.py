"""Paying for a choice: option i of a list fixed beforehand gets a share w_i of delta.

If the shares sum to at most 1, all the bounds hold together, so any rule may pick among
them. An option's price is ln(1 / w_i) nats.
"""

import math
from collections.abc import Iterable
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.binomial import upper_at
from errbound.bounds.kl import kl_upper, per_unit
from errbound.bounds.rounding import SLACK, round_down, surprise
from errbound.errors import InputError


def occam_upper(errors: int, n: int, delta: float, nats: float) -> float:
    """Return the exact binomial bound for a predictor whose prior weight is exp(-nats).

    >>> round(occam_upper(50, 500, 0.05, union_nats(200)), 4)
    0.1545
    """
    return upper_at(errors, n, surprise(delta, nats))


def occam_kl_upper(mean: float, n: int, delta: float, nats: float) -> float:
    """Return the kl bound, for losses in [0, 1], at a prior weight of exp(-nats)."""
    return kl_upper(mean, per_unit(surprise(delta, nats), n))


def union_nats(options: int) -> float:
    """Return the price of picking one of `options` equally weighted options, rounded up."""
    return math.log(checks.count("the number of options", options, low=1)) * (1 + SLACK)


def split_delta(delta: float, weights: Iterable[float]) -> list[float]:
    """Share `delta` in proportion to `weights`. The shares never sum to more than `delta`."""
    whole = Fraction(checks.delta(delta))
    parts = [Fraction(checks.real("a weight", weight, 0, 1e300)) for weight in weights]
    total = sum(parts)
    if total == 0:
        raise InputError("delta cannot be split: give at least one weight above 0")
    return [round_down(whole * part / total) for part in parts]
