"""The Rademacher bound: a class pays for how well it can fit random signs."""

import math

from errbound.bounds import checks
from errbound.bounds.hoeffding import mean_plus, penalty
from errbound.bounds.rounding import SLACK


def rademacher_upper(mean: float, complexity: float, n: int, delta: float) -> float:
    """Bound the true loss of any member of a class, given the class's Rademacher complexity.

    This is mean + 2 complexity + 3 sqrt(ln(1 / delta) / 2n). With fair signs z, `complexity` is
    the supremum over the class of the mean of z_i (loss_i - 1/2): for one draw, averaged over
    a fixed number of draws, or expected. It may be overstated but never understated, as it is
    when a heuristic fits the signs.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    complexity
        The class's Rademacher complexity, or a bound on it.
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
    >>> from errbound.bounds import rademacher_upper
    >>> round(rademacher_upper(0.1, 0.02, 10_000, 0.05), 6)
    0.176716
    """
    complexity = checks.real("complexity", complexity, -0.5)
    return mean_plus(mean, 2 * complexity, 3 * penalty(n, delta))


def linear_rademacher(norm: float, sum_of_squares: float, n: int, gamma: float) -> float:
    """Bound the Rademacher complexity of the ramp loss of linear models with |w| <= `norm`.

    This is norm * sqrt(sum_of_squares) / (n gamma), the sum being of |x|^2, or of K(x, x), over
    the rows. Give it to `rademacher_upper` with `ramp_loss` as the mean. `norm` and `gamma`
    must be fixed beforehand.

    Parameters
    ----------
    norm
        The greatest length of the weights.
    sum_of_squares
        The sum of the rows' squared lengths.
    n
        The number of independent rows, or groups.
    gamma
        The margin that a row must reach.

    Returns
    -------
    float
        A bound on the complexity.

    Examples
    --------
    >>> from errbound.bounds import linear_rademacher
    >>> round(linear_rademacher(1, 10_000, 10_000, 0.5), 6)
    0.02
    """
    length = math.sqrt(checks.finite("sum_of_squares", sum_of_squares))
    scale = checks.finite("norm", norm) / checks.positive("gamma", gamma)
    n = checks.count("n", n, low=1)
    return scale * (length / n) * (1 + SLACK) if length else 0.0
