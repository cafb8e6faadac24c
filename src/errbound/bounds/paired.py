"""Two models' errors on the same rows. Only the rows where they differ say which is better.

Let r be the chance that exactly one of A and B errs, and s the chance that it is then A. The
difference in error is r (2 s - 1). Given the number of such rows, A's count is binomial in s.
Nine tenths of delta bound s. The rest bounds r: from above if the true 2 s - 1 is positive and
from below if not, as only that side can make the product false.
"""

import math
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.binomial import binomial_lower, binomial_upper, log_tail_upper
from errbound.bounds.rounding import SLACK, round_up
from errbound.bounds.union import split_delta


def sign_test_p(only_a_errs: int, only_b_errs: int) -> float:
    """Return the p-value for "A errs less than B", never below the exact value (McNemar).

    Parameters
    ----------
    only_a_errs
        On how many rows A is wrong and B is right.
    only_b_errs
        On how many rows B is wrong and A is right.

    Returns
    -------
    float
        The one-sided p-value.

    Examples
    --------
    >>> from errbound.bounds import sign_test_p
    >>> round(sign_test_p(10, 30), 6)
    0.001111
    """
    a = checks.count("only_a_errs", only_a_errs)
    b = checks.count("only_b_errs", only_b_errs)
    if b == 0:
        return 1.0
    tail = math.exp(log_tail_upper(a, a + b, (1, 2))) * (1 + SLACK)
    return min(1.0, math.nextafter(tail, 2))


def paired_upper(only_a_errs: int, only_b_errs: int, n: int, delta: float) -> float:
    """Bound A's true error minus B's from above, from `n` shared rows.

    Parameters
    ----------
    only_a_errs
        On how many rows A is wrong and B is right.
    only_b_errs
        On how many rows B is wrong and A is right.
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
    >>> from errbound.bounds import paired_upper
    >>> round(paired_upper(10, 30, 1000, 0.05), 6)
    -0.005614
    """
    a = checks.count("only_a_errs", only_a_errs)
    b = checks.count("only_b_errs", only_b_errs)
    for_share, for_rate = split_delta(delta, [9, 1])
    lean = 2 * Fraction(binomial_upper(a, a + b, for_share)) - 1
    bound_rate = binomial_upper if lean >= 0 else binomial_lower
    rate = bound_rate(a + b, n, for_rate)
    return round_up(lean * Fraction(rate))


def rivals(models: int) -> int:
    """Return how many tests share delta when a model is ruled out as the best."""
    return max(checks.count("the number of models", models, low=2) - 1, 2)
