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
from errbound.bounds.rounding import SLACK, log_inverse_delta, round_down
from errbound.errors import InputError


def occam_upper(errors: int, n: int, delta: float, nats: float) -> float:
    """Return the exact binomial bound for a predictor whose prior weight is exp(-nats).

    Parameters
    ----------
    errors
        How many of the rows are wrong.
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    nats
        Minus the logarithm of the model's prior weight: its bits times ln 2.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import occam_upper, union_nats
    >>> round(occam_upper(50, 500, 0.05, union_nats(200)), 4)
    0.1545
    """
    return upper_at(errors, n, log_inverse_delta(delta, nats))


def occam_kl_upper(mean: float, n: int, delta: float, nats: float) -> float:
    """Return the kl bound, for losses in [0, 1], at a prior weight of exp(-nats).

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    nats
        Minus the logarithm of the model's prior weight: its bits times ln 2.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import occam_kl_upper, union_nats
    >>> round(occam_kl_upper(0.1, 500, 0.05, union_nats(200)), 4)
    0.1633
    """
    return kl_upper(mean, per_unit(log_inverse_delta(delta, nats), n))


def union_nats(options: int) -> float:
    """Return the price of picking one of `options` equally weighted options, rounded up.

    Parameters
    ----------
    options
        How many options there were.

    Returns
    -------
    float
        Its natural logarithm, to pass as `nats`.

    Examples
    --------
    >>> from errbound.bounds import union_nats
    >>> round(union_nats(200), 4)
    5.2983
    """
    return math.log(checks.count("the number of options", options, low=1)) * (1 + SLACK)


def split_delta(delta: float, weights: Iterable[float]) -> list[float]:
    """Share `delta` in proportion to `weights`. The shares never sum to more than `delta`.

    Parameters
    ----------
    delta
        The chance that any of the claims is false.
    weights
        One for each claim, fixed beforehand.

    Returns
    -------
    list[float]
        Each claim's share.

    Examples
    --------
    >>> from errbound.bounds import split_delta
    >>> [round(share, 6) for share in split_delta(0.05, [3, 1, 1])]
    [0.03, 0.01, 0.01]
    """
    whole = Fraction(checks.delta(delta))
    parts = [Fraction(checks.real("a weight", weight, 0, 1e300)) for weight in weights]
    total = sum(parts)
    if total == 0:
        raise InputError("delta cannot be split: give at least one weight above 0")
    return [round_down(whole * part / total) for part in parts]
