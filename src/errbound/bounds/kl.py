"""The divergence between two coins, and its inverse: Hoeffding's bound in its sharp form.

The divergence has a small relative error everywhere. It takes each probability as an exact ratio
of integers, so 1 - p and p - q lose nothing.
"""

import math
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.rounding import SLACK, last_proven, log_inverse_delta, round_up

# Below the normal range of doubles, relative error bounds no longer hold.
_UNDERFLOW = 1e-307
Ratio = tuple[int, int]


def kl_upper(mean: float, nats: float) -> float:
    """Return the largest p >= `mean` with kl(mean, p) <= `nats`, never below the exact value.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    nats
        The divergence that is allowed.

    Returns
    -------
    float
        That p.

    Examples
    --------
    >>> from errbound.bounds import kl_upper
    >>> round(kl_upper(0.1, 0.05), 6)
    0.220079
    """
    return _invert(mean, nats, end=1.0)


def kl_lower(mean: float, nats: float) -> float:
    """Return the least p <= `mean` with kl(mean, p) <= `nats`, never above the exact value.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    nats
        The divergence that is allowed.

    Returns
    -------
    float
        That p.

    Examples
    --------
    >>> from errbound.bounds import kl_lower
    >>> round(kl_lower(0.1, 0.05), 6)
    0.031278
    """
    return _invert(mean, nats, end=0.0)


def kl_bound(mean: float, n: int, delta: float) -> float:
    """Bound the true mean of a loss in [0, 1] from its `mean` over `n` independent units.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import kl_bound
    >>> round(kl_bound(0.25, 1000, 0.01), 4)
    0.293
    """
    return kl_upper(mean, per_unit(log_inverse_delta(delta), n))


def per_unit(nats: float, n: int) -> float:
    """Return nats / n rounded up. With no units nothing is known, so it is infinite."""
    n = checks.count("n", n)
    if n > 0 and nats < math.inf:
        return round_up(Fraction(nats) / n)
    return math.inf


def _invert(mean: float, nats: float, end: float) -> float:
    """Return the p between `mean` and `end` at which kl(mean, p) = `nats`, erring toward `end`."""
    mean = checks.real("the mean loss", mean, 0, 1)
    nats = checks.real("nats", nats, 0)
    if nats == 0:
        return mean
    q = mean.as_integer_ratio()
    needed = nats * (1 + SLACK) + _UNDERFLOW
    return last_proven(lambda p: divergence(q, p.as_integer_ratio()) >= needed, end, mean)


def complement(p: Ratio) -> Ratio:
    """Return 1 - p, exactly."""
    return p[1] - p[0], p[1]


def divergence(q: Ratio, p: Ratio) -> float:
    """Return kl(q, p) in nats for 0 < p < 1, within a relative `rounding.SLACK`."""
    return _deviance(q, p) + _deviance(complement(q), complement(p))


def _deviance(q: Ratio, p: Ratio) -> float:
    """Return q ln(q/p) + p - q. It is never negative, so adding two cancels nothing."""
    a = q[0] * p[1]
    b = p[0] * q[1]
    scale = q[1] * p[1]
    if a == 0:
        return b / scale
    v = (a - b) / (a + b)
    if abs(v) > 0.25:
        extreme = abs(a.bit_length() - b.bit_length()) > 1000
        log_ratio = math.log(a) - math.log(b) if extreme else math.log(a / b)
        return a / scale * log_ratio + (b - a) / scale
    # ln(q/p) = 2 atanh(v), and the first term of that series cancels p - q on paper.
    series = 0.0
    power = v
    for odd in range(3, 33, 2):
        power *= v * v
        series += power / odd
    return (a - b) / scale * v + 2 * a / scale * series
