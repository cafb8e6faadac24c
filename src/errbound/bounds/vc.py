"""Bounds from a VC dimension.

The tightest inverts a hypergeometric tail (Leboeuf, LeBlanc and Marchand). Vapnik's comes in three
forms: the bound itself, its penalty as he stated it, and that penalty as it is often misprinted.
"""

import math
from fractions import Fraction

import numpy as np

from errbound.bounds import checks
from errbound.bounds.counting import LN2, ln_choose, ln_patterns
from errbound.bounds.hoeffding import mean_plus
from errbound.bounds.kl import per_unit
from errbound.bounds.rounding import SLACK, log_inverse_delta, round_up

_GHOSTS_PER_ROW = 4
_NEGLIGIBLE = 2.0**-60


def vc_hypergeometric_upper(
    errors: int,
    n: int,
    dimension: int,
    ghost: int | None,
    delta: float,
    *,
    rivals: int = 1,
    nats: float = 0.0,
) -> float:
    """Bound the true error of any member of a class of that VC dimension, from training errors.

    `ghost` is the size of the proof's imaginary second sample, and None means 4n. Like the
    class, it must be fixed before the errors are seen. `nats` pays for a choice among classes.

    With more than two labels, `dimension` is the graph dimension. For a linear argmax give
    instead the number of all its weights, with `rivals` the most wrong answers that any row
    can have (labels minus 1), and count ties as errors.

    Parameters
    ----------
    errors
        How many of the rows are wrong.
    n
        The number of independent rows, or groups.
    dimension
        The class's VC dimension.
    ghost
        The size of the proof's second sample, or None for 4n.
    delta
        The chance that the bound is false.
    rivals
        For a linear argmax, the most wrong answers that a row can have.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import vc_hypergeometric_upper
    >>> round(vc_hypergeometric_upper(100, 2000, 10, None, 0.05), 6)
    0.145
    """
    errors, n = checks.errors_of(errors, n)
    ghost = _GHOSTS_PER_ROW * n if ghost is None else checks.count("ghost", ghost, low=1)
    log_growth = ln_patterns(n + ghost, dimension, rivals)
    penalty_nats = log_growth + 2 * LN2 + checks.real("nats", nats, 0)
    needed = log_inverse_delta(delta, penalty_nats)
    if errors == n:
        return 1.0
    marked = _least_marked(errors, n, n + ghost, needed)
    return round_up(Fraction(max(1, marked - 1 - errors), ghost))


def _least_marked(k: int, n: int, total: int, nats: float) -> int:
    """Return the least number of marked items at which the tail is proven below exp(-nats)."""
    unproven, proven = k, total - n + k + 1  # the tail is 1 at the first and 0 at the second
    while proven - unproven > 1:
        middle = (unproven + proven) // 2
        if log_hypergeometric_upper(k, n, middle, total) <= -nats:
            proven = middle
        else:
            unproven = middle
    return proven


def log_hypergeometric_upper(k: int, n: int, marked: int, total: int) -> float:
    """Return ln P(at most k marked among n drawn from `total`), never below the exact value.

    Needs exactly k to be possible. Past the mode the tail is too large for any bound to use,
    and the answer is 0.
    """
    spare = total - marked - n
    if k * (spare + k) >= (marked - k + 1) * (n - k + 1):
        return 0.0
    ways = ln_choose(marked, k) + ln_choose(total - marked, n - k)
    draws = ln_choose(total, n)
    # Going down from k, the ratios between neighbouring terms start below 1 and shrink.
    ratio_sum = 1.0
    term = 1.0
    top = k
    least = max(0, -spare)
    block = 128
    while top > least:
        j = np.arange(top, max(top - block, least), -1, dtype=np.float64)
        ratios = j * (spare + j) / ((marked + 1 - j) * (n + 1 - j))
        with np.errstate(under="ignore"):
            products = term * np.cumprod(ratios)
        ratio_sum += float(products.sum())
        term = float(products[-1])
        top -= len(j)
        block *= 2
        if term * (top - least) <= _NEGLIGIBLE:
            break
    error = 2 * SLACK * (1 + ways + draws + k - top)
    return min(0.0, ways - draws + math.log(ratio_sum) + error)


def vapnik_upper(
    errors: int, n: int, dimension: int, delta: float, *, rivals: int = 1, nats: float = 0.0
) -> float:
    """Bound the true error of any member of a class of that VC dimension, as Vapnik proved it.

    This is (errors + 1) / n + sqrt((ln_sauer(2n, dimension) + ln(4 / delta)) / n), for errors
    on the training rows. `rivals` and `nats` are as in `vc_hypergeometric_upper`, which is
    the tighter bound.

    Parameters
    ----------
    errors
        How many of the rows are wrong.
    n
        The number of independent rows, or groups.
    dimension
        The class's VC dimension.
    delta
        The chance that the bound is false.
    rivals
        For a linear argmax, the most wrong answers that a row can have.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import vapnik_upper
    >>> round(vapnik_upper(3, 50, 3, 0.05), 4)
    0.6528
    """
    errors, n = checks.errors_of(errors, n)
    log_growth = ln_patterns(2 * n, dimension, rivals)
    penalty_nats = log_growth + 2 * LN2 + checks.real("nats", nats, 0)
    width = math.sqrt(per_unit(log_inverse_delta(delta, penalty_nats), n)) * (1 + SLACK)
    if errors == n:
        return 1.0
    return mean_plus(round_up(Fraction(errors + 1, n)), width)


def vapnik_penalty(n: int, dimension: int, delta: float) -> float:
    """Return Vapnik's penalty, sqrt((d (ln(2n / d) + 1) + ln(4 / delta)) / n), for d <= 2n.

    The theorem adds 1/n to it, and a choice among classes must be paid for: see `vapnik_upper`.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    dimension
        The class's VC dimension.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The term to add to the observed loss.

    Examples
    --------
    >>> from errbound.bounds import vapnik_penalty
    >>> round(vapnik_penalty(50, 3, 0.05), 4)
    0.5984
    """
    return _vapnik_penalty(n, dimension, log_inverse_delta(delta, 2 * LN2))


def vapnik_penalty_printed(n: int, dimension: int, delta: float) -> float:
    """Return Vapnik's penalty as it is often misprinted, with ln(1 / (4 delta)).

    The theorem has ln(4 / delta). This reproduces printed tables and is never a certificate.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    dimension
        The class's VC dimension.
    delta
        The level in the printed formula.

    Returns
    -------
    float
        The misprinted penalty, which is too small.

    Examples
    --------
    >>> from errbound.bounds import vapnik_penalty_printed
    >>> [round(vapnik_penalty_printed(50, d, 0.05), 4) for d in (3, 6, 15, 45)]
    [0.5501, 0.6999, 0.9494, 1.2849]
    """
    return _vapnik_penalty(n, dimension, log_inverse_delta(delta) - 2 * LN2)


def _vapnik_penalty(n: int, dimension: int, confidence: float) -> float:
    n = checks.count("n", n, low=1)
    # Beyond 2n the formula falls as the class grows, and ends as the root of a negative number.
    dimension = checks.count("the dimension, which may not pass 2n,", dimension, 1, 2 * n)
    growth = dimension * (math.log(2 * n / dimension) + 1)
    return math.sqrt((growth + confidence) / n) * (1 + SLACK)
