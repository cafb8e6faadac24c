"""The exact binomial bounds (Clopper and Pearson), for losses that are 0 or 1.

They invert the logarithm of a binomial tail, which is computed with a bound on its own error.
SciPy's tails underflow to -inf and its inverses land on either side of the root, and three
log-gammas lose six digits at n = 1e9. So the tail is built as its last term, in saddle-point
form, times a sum of ratios between neighbouring terms.
"""

import math
from functools import lru_cache

import numpy as np

from errbound.bounds import checks
from errbound.bounds.kl import Ratio, complement, divergence
from errbound.bounds.rounding import SLACK, last_proven, log_inverse_delta

_ROUNDING = 2.0**-53
_NEGLIGIBLE = 2.0**-60


def binomial_upper(errors: int, n: int, delta: float) -> float:
    """Bound the true error from above, given `errors` on `n` independent rows.

    This is the p at which so few errors have probability `delta`, never below the exact
    value. A fractional count is refused: the bound is false for graded losses.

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
    >>> from errbound.bounds import binomial_upper
    >>> round(binomial_upper(5, 100, 0.05), 6)
    0.102253
    """
    return upper_at(errors, n, log_inverse_delta(delta))


def binomial_lower(errors: int, n: int, delta: float) -> float:
    """Bound the true error from below, never above the exact value.

    For a two-sided interval, give each side half of delta.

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
    >>> from errbound.bounds import binomial_lower
    >>> round(binomial_lower(5, 100, 0.05), 6)
    0.019906
    """
    return lower_at(errors, n, log_inverse_delta(delta))


def lower_at(errors: int, n: int, nats: float) -> float:
    """Return the lower bound at the level exp(-nats)."""
    errors, n = checks.errors_of(errors, n)
    return _lower_at(errors, n, float(nats))


def upper_at(errors: int, n: int, nats: float) -> float:
    """Return the upper bound at the level exp(-nats)."""
    errors, n = checks.errors_of(errors, n)
    return _upper_at(errors, n, float(nats))


@lru_cache(2**14)
def _lower_at(errors: int, n: int, nats: float) -> float:
    if errors == 0:
        return 0.0

    def ruled_out(p: float) -> bool:
        return log_tail_upper(n - errors, n, complement(p.as_integer_ratio())) <= -nats

    return last_proven(ruled_out, safe=0.0, unsafe=1.0)


@lru_cache(2**14)
def _upper_at(errors: int, n: int, nats: float) -> float:
    if errors == n:
        return 1.0

    def ruled_out(p: float) -> bool:
        return log_tail_upper(errors, n, p.as_integer_ratio()) <= -nats

    return last_proven(ruled_out, safe=1.0, unsafe=0.0)


def log_tail_upper(k: int, n: int, p: Ratio) -> float:
    """Return ln P(at most k successes in n), never below the exact value.

    Needs 0 <= k < n and 0 < p < 1.
    """
    if k * p[1] < n * p[0]:
        value, error = _log_small_tail(k, n, p)
        return value + error
    value, error = _log_small_tail(n - k - 1, n, complement(p))
    return math.log1p(-math.exp(value - error) * (1 - SLACK)) * (1 - SLACK)


def _log_small_tail(k: int, n: int, p: Ratio) -> tuple[float, float]:
    """Return ln P(at most k) and a bound on its absolute error, for k < n p."""
    exponent = n * divergence((k, n), p)
    if k == 0:
        return -exponent, SLACK * exponent
    spread = 0.5 * math.log(2 * math.pi * (k * (n - k) / n))
    correction = stirling_error(n) - stirling_error(k) - stirling_error(n - k)
    total, total_error = ratio_sum(k, n, (p[1] - p[0]) / p[0])
    value = correction - spread - exponent + math.log(total)
    return value, SLACK * (2 + exponent + spread + math.log(total)) + total_error


def ratio_sum(k: int, n: int, odds: float) -> tuple[float, float]:
    """Return P(at most k) / P(exactly k) and a bound on its relative error.

    Going down from k, each term is the one before times j * odds / (n - j + 1). That ratio
    starts below 1 and shrinks, so what is cut off is less than a geometric series.
    """
    total = 1.0
    term = 1.0
    n_terms = 1
    top = k
    block = 128
    while True:
        j = np.arange(top, max(top - block, 0), -1, dtype=np.float64)
        ratios = j * odds / (n + 1 - j)
        with np.errstate(under="ignore"):
            products = term * np.cumprod(ratios)
        total += float(products.sum())
        term = float(products[-1])
        ratio = float(ratios[-1])
        n_terms += len(j)
        top -= len(j)
        block *= 2
        if top == 0 or term * ratio <= _NEGLIGIBLE * (1 - ratio):
            # Per term: one rounding in the odds, two in the ratio, one in each of the
            # product and the sum, and one to spare.
            return total, 6 * n_terms * _ROUNDING + 2 * _NEGLIGIBLE


def stirling_error(m: int) -> float:
    """Return ln m! minus Stirling's approximation of it, within 2e-15, for m >= 1."""
    if m < 16:
        return math.log(math.factorial(m) / m**m * math.exp(m) / math.sqrt(2 * math.pi * m))
    s = 1 / (m * m)
    return (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))) / m
