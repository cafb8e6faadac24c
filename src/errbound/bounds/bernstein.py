"""The empirical Bernstein bound of Maurer and Pontil, for losses in [0, 1]."""

import math

from errbound.bounds import checks
from errbound.bounds.rounding import SLACK, log_inverse_delta


def empirical_bernstein_upper(mean: float, variance: float, n: int, delta: float) -> float:
    """Bound the true mean from the sample's `mean` and `variance` (with divisor n - 1).

    Half of `delta` bounds the true variance, so ln(2 / delta) appears although the bound has
    one side.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    variance
        The sample variance of that loss.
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
    >>> from errbound.bounds import empirical_bernstein_upper
    >>> round(empirical_bernstein_upper(0.1, 0.01, 1000, 0.05), 6)
    0.117205
    """
    mean = checks.real("the mean loss", mean, 0, 1)
    n = checks.count("n", n)
    variance = checks.real("the variance", variance, 0, 1)
    nats = log_inverse_delta(delta, math.log(2))
    if n < 2:
        return 1.0
    bound = mean + math.sqrt(2 * variance * nats / n) + 7 * nats / (3 * (n - 1))
    return min(1.0, bound * (1 + SLACK))
