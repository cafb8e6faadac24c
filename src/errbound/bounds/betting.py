"""The betting bound of Waudby-Smith and Ramdas, for losses in [0, 1].

A gambler starts with 1 and bets, unit by unit, that the loss will fall below m. Each stake
depends on earlier units only and never risks more than a share `cap` of the wealth. If m is the
true mean the game is fair, so by Ville's inequality the wealth ever reaches 1 / delta with
probability at most delta. Wealth rises with m. So once it gets there for some m, every larger
mean is ruled out too.

The order matters: it must be the order of independent draws, or one fresh shuffle of them.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.checks import unit_losses
from errbound.bounds.rounding import last_proven, log_inverse_delta
from errbound.errors import InputError

CAP = 0.75
_BLOCK = 2**15  # units at a time, so that the work stays in the processor's cache


def betting_upper(losses: ArrayLike, delta: float, cap: float = CAP, *, nats: float = 0.0) -> float:
    """Bound the true mean of `losses`, taken in the order given, never below the exact value.

    `nats` pays for a choice: the level is delta * exp(-nats).

    Parameters
    ----------
    losses
        One for each unit, in [0, 1].
    delta
        The chance that the bound is false.
    cap
        The greatest share of the wealth that one bet may risk.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import betting_upper
    >>> round(betting_upper([0] * 100, 0.05), 6)
    0.039213
    """
    return last_proven(betting_test(losses, delta, cap, nats=nats), safe=1.0, unsafe=0.0)


def betting_test(
    losses: ArrayLike, delta: float, cap: float = CAP, *, nats: float = 0.0
) -> Callable[[float], bool]:
    """Return a function that tells whether the true mean is proven to be below m, for m < 1."""
    values = unit_losses(losses)
    needed = log_inverse_delta(delta, nats)
    if not 0 < checks.real("the cap", cap, 0, 1) < 1:
        raise InputError(f"the cap on a stake must lie strictly between 0 and 1, not {cap}")
    stakes = _stakes(values, needed)
    # A stake and a running sum each carry a rounding per unit, and a logarithm magnifies the
    # error of its argument by at most 1 / (1 - cap).
    error = (len(values) + 64) * 2.0**-51 / (1 - cap)

    def proven(mean: float) -> bool:
        wealth = 0.0
        most = cap / (1 - mean)
        for start in range(0, len(values), _BLOCK):
            block = slice(start, start + _BLOCK)
            gains = np.log1p(np.minimum(stakes[block], most) * (mean - values[block]))
            path = np.cumsum(gains - error * np.abs(gains))
            if wealth + path.max() >= needed:
                return True
            wealth += path[-1]
        return False

    return proven


def _stakes(values: Floats, needed: float) -> Floats:
    """Return the stakes that would be best if the variance so far were the true one."""
    seen = np.arange(2.0, len(values) + 2)
    means = (0.5 + np.cumsum(values)) / seen
    variances = (0.25 + np.cumsum((values - means) ** 2)) / seen
    before = np.concatenate([[0.25], variances])[:-1]
    return np.asarray(np.sqrt(2 * needed / (len(values) * before)))
