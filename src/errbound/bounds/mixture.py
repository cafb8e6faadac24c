"""A mixture of constant bets: a bound for losses in [0, 1] that ignores their order.

Gambler j stakes a fixed share c_j of their wealth on every unit, and is paid
(1 - loss) / (1 - m) for each 1 staked. If m is the true mean, the gamblers' average wealth is a
non-negative martingale, so by Ville's inequality it ever reaches 1 / delta with probability at
most delta. Nothing depends on n, so the bound holds at every n at once.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.checks import unit_losses
from errbound.bounds.rounding import SLACK, last_proven, log_inverse_delta
from errbound.errors import InputError

BETS = 64
_BLOCK = 1024


def mixture_upper(
    losses: ArrayLike,
    delta: float,
    bets: int = BETS,
    *,
    counts: ArrayLike | None = None,
    nats: float = 0.0,
) -> float:
    """Bound the true mean of `losses` at any time of stopping, never below the exact value.

    With `counts`, counts[i] units share losses[i]. `nats` pays for a choice.

    Parameters
    ----------
    losses
        One for each unit, in [0, 1].
    delta
        The chance that the bound is false.
    bets
        How many constant bets are mixed.
    counts
        How many units have each loss.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import mixture_upper
    >>> round(mixture_upper([0] * 100, 0.05), 6)
    0.04106
    """
    require_aligned(losses=losses, counts=counts)
    values = unit_losses(losses)
    bets = checks.count("the number of bets", bets, 1, 4096)
    if counts is None:
        values, counts = np.unique(values, return_counts=True)
    weights = np.asarray(counts, dtype=np.float64)
    if weights.shape != values.shape or not np.all((weights >= 0) & (weights < math.inf)):
        raise InputError("give one count for each loss, finite and not negative")
    needed = log_inverse_delta(delta, nats) + math.log(bets) * (1 + SLACK) + SLACK
    error = (min(len(values), _BLOCK) + len(values) // _BLOCK + 32) * 2.0**-52

    def proven(mean: float) -> bool:
        wealth = np.zeros(bets)
        for start in range(0, len(values), _BLOCK):
            gains = log_gains(values[start : start + _BLOCK], mean, bets)
            wealth += weights[start : start + _BLOCK] @ (gains - error * np.abs(gains))
        top = wealth.max()
        return bool(top + math.log(np.exp(np.maximum(wealth - top, -700)).sum()) >= needed)

    return last_proven(proven, safe=1.0, unsafe=0.0)


def log_gains(values: Floats, mean: float, bets: int = BETS) -> Floats:
    """Return the logarithm of each gambler's gain on each value, of shape (values, bets)."""
    angles = np.pi * (2 * np.arange(bets) + 1) / (4 * bets)
    staked = np.sin(angles) ** 2
    change = np.outer((mean - values) / (1 - mean), staked)
    # Where most of the wealth is lost, add up what is left: 1 + change would cancel.
    left = staked[::-1] + np.outer((1 - values) / (1 - mean), staked)
    return np.asarray(np.where(change > -0.5, np.log1p(change), np.log(left)))
