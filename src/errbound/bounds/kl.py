"""Inverting the divergence between two coins: Hoeffding's bound in its sharp form."""

import math
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.divergence import divergence
from errbound.bounds.rounding import SLACK, last_proven, round_up, surprise

# Below the normal range of doubles, relative error bounds no longer hold.
_UNDERFLOW = 1e-307


def kl_upper(mean: float, nats: float) -> float:
    """Return the largest p >= `mean` with kl(mean, p) <= `nats`, never below the exact value.

    >>> round(kl_upper(0.1, 0.05), 6)
    0.220079
    """
    return _invert(mean, nats, end=1.0)


def kl_lower(mean: float, nats: float) -> float:
    """Return the least p <= `mean` with kl(mean, p) <= `nats`, never above the exact value."""
    return _invert(mean, nats, end=0.0)


def kl_bound(mean: float, n: int, delta: float) -> float:
    """Bound the true mean of a loss in [0, 1] from its `mean` over `n` independent units."""
    return kl_upper(mean, per_unit(surprise(delta), n))


def per_unit(nats: float, n: int) -> float:
    """Return nats / n rounded up. With no units nothing is known, so it is infinite."""
    n = checks.count("n", n)
    return round_up(Fraction(nats) / n) if n and nats < math.inf else math.inf


def _invert(mean: float, nats: float, end: float) -> float:
    mean, nats = checks.real("the mean loss", mean, 0, 1), checks.real("nats", nats, 0)
    if nats == 0:
        return mean
    q, needed = mean.as_integer_ratio(), nats * (1 + SLACK) + _UNDERFLOW
    return last_proven(lambda p: divergence(q, p.as_integer_ratio()) >= needed, end, mean)
