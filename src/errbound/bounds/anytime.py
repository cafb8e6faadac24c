"""Bounds on a rate of errors that hold at every n at once (Robbins).

The Krichevsky-Trofimov probability of the outcomes so far, divided by their probability at the
true rate p, is a non-negative martingale. It equals exp(n kl(k/n, p) - regret), and by Ville's
inequality it ever reaches 1 / delta with probability at most delta. One martingale rules out
rates on both sides, so the two bounds hold together at one delta.
"""

import math
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.kl import kl_lower, kl_upper, per_unit
from errbound.bounds.rounding import SLACK, log_inverse_delta, round_down, round_up


def anytime_binomial_upper(errors: int, n: int, delta: float) -> float:
    """Bound the true error from above. One may look after every row, and stop at will.

    Parameters
    ----------
    errors
        How many of the rows are wrong.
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
    >>> from errbound.bounds import anytime_binomial_upper
    >>> round(anytime_binomial_upper(0, 100, 0.05), 6)
    0.057029
    """
    rate, radius = _rate_and_radius(errors, n, delta)
    return kl_upper(round_up(rate), radius)


def anytime_binomial_lower(errors: int, n: int, delta: float) -> float:
    """Bound the true error from below, within the same `delta` as the upper bound.

    Parameters
    ----------
    errors
        How many of the rows are wrong.
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The lower bound.

    Examples
    --------
    >>> from errbound.bounds import anytime_binomial_lower
    >>> round(anytime_binomial_lower(50, 1000, 0.05), 4)
    0.0287
    """
    rate, radius = _rate_and_radius(errors, n, delta)
    return kl_lower(round_down(rate), radius)


def _rate_and_radius(errors: int, n: int, delta: float) -> tuple[Fraction, float]:
    """Return the observed rate, and the divergence from it that the true rate may have."""
    errors, n = checks.errors_of(errors, n)
    rate = Fraction(errors, max(n, 1))
    radius = per_unit(log_inverse_delta(delta, _regret(errors, n)), n)
    return rate, radius


def _regret(k: int, n: int) -> float:
    """Return the nats that the mixture loses to the best rate in hindsight, rounded up.

    The terms of order n ln n cancel on paper, since log-gammas would lose six digits.
    """
    if n == 0:
        return 0.0
    whole = _log_gamma_remainder(n, 1.0) + 0.5 * math.log(n)
    return (
        whole
        + math.log(math.pi)
        - _log_gamma_remainder(k, 0.5)
        - _log_gamma_remainder(n - k, 0.5)
        + 16 * SLACK
    )


def _log_gamma_remainder(m: int, shift: float) -> float:
    """Return ln Gamma(m + shift) - (m + shift - 1/2) ln m + m, for a shift of 1/2 or 1."""
    if m == 0:
        return math.lgamma(shift)
    if m < 16:
        return math.lgamma(m + shift) - (m + shift - 0.5) * math.log(m) + m
    z = m + shift
    s = 1 / (z * z)
    series = (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))) / z
    return (z - 0.5) * math.log1p(shift / m) - shift + 0.5 * math.log(2 * math.pi) + series
