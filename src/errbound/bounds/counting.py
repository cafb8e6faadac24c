"""Counting subsets and labellings, in logarithms where the counts are too large to hold."""

import math
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.binomial import log_tail_upper, ratio_sum, stirling_error
from errbound.bounds.rounding import SLACK
from errbound.errors import InputError

LN2 = math.log(2)
MOST_POINTS = 10**15  # doubles count exactly up to here
_MOST_DEGREE = 1000


def ln_choose(n: int, k: int) -> float:
    """Return ln C(n, k) for 0 <= k <= n, within a relative `SLACK`.

    Stirling's form has no large terms that cancel, as three log-gammas have.
    """
    k = min(k, n - k)
    if k < 16:
        return math.log(math.comb(n, k))
    entropy = k * math.log(n / k) - (n - k) * math.log1p(-k / n)
    correction = stirling_error(n) - stirling_error(k) - stirling_error(n - k)
    return entropy - 0.5 * math.log(2 * math.pi * (k * (n - k) / n)) + correction


def ln_sauer(n: int, dimension: int) -> float:
    """Return Sauer's bound on the log of the number of labellings of `n` points.

    This is ln(C(n, 0) + ... + C(n, dimension)) for a class of that VC dimension, never below
    the exact value. Unlike d ln(e n / d), it also holds where n < d.

    Parameters
    ----------
    n
        The number of points.
    dimension
        The class's VC dimension.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Examples
    --------
    >>> from errbound.bounds import ln_sauer
    >>> round(ln_sauer(200, 100), 6)
    137.991107
    """
    n = checks.count("n", n, high=MOST_POINTS)
    dimension = checks.whole("dimension", dimension)
    if dimension == 0:
        return 0.0
    if dimension >= n:
        return n * LN2 * (1 + SLACK)
    if 2 * dimension >= n:
        return n * LN2 * (1 + SLACK) + log_tail_upper(dimension, n, (1, 2))
    total, error = ratio_sum(dimension, n, 1.0)
    return (ln_choose(n, dimension) + math.log(total)) * (1 + 2 * SLACK) + error


def poly_kernel_vc(inputs: int, degree: int) -> int:
    """Return the VC dimension of classifiers with the kernel (1 + x.x')^degree.

    It is the number of monomials, the constant included: C(inputs + degree, degree).

    Parameters
    ----------
    inputs
        The number of input columns.
    degree
        That of the kernel.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from errbound.bounds import poly_kernel_vc
    >>> [poly_kernel_vc(2, degree) for degree in (1, 2, 4, 8)]
    [3, 6, 15, 45]
    """
    degree = checks.count("degree", degree, high=_MOST_DEGREE)
    return math.comb(checks.count("inputs", inputs) + degree, degree)


def margin_vc(radius: float, gamma: float, dimension: int | None = None) -> int:
    """Bound how many points in a ball hyperplanes with a bias shatter at margin `gamma`.

    This is min(ceil(radius^2 / gamma^2), dimension) + 1; without `dimension` the space is
    infinite. It is for display. A radius and margin measured on the sample describe no class
    that was fixed beforehand, so the result may not go into a VC bound.

    Parameters
    ----------
    radius
        That of the ball.
    gamma
        The margin that a row must reach.
    dimension
        That of the space, if it is finite.

    Returns
    -------
    int
        The number of points.

    Examples
    --------
    >>> from errbound.bounds import margin_vc
    >>> margin_vc(1, 0.1, 1000)
    101
    """
    # Read as the decimals they print as, so that 0.9 / 0.3 is 3 and not a hair more.
    radius = checks.finite("radius", radius)
    gamma = checks.finite("gamma", gamma)
    limits = []
    if dimension is not None:
        limits.append(checks.whole("dimension", dimension))
    if gamma > 0:
        limits.append(math.ceil((Fraction(repr(radius)) / Fraction(repr(gamma))) ** 2))
    if not limits:
        raise InputError("a margin of 0 limits nothing; give gamma above 0, or the dimension")
    return min(limits) + 1


def ln_patterns(rows: int, dimension: int, rivals: int) -> float:
    """Bound the log of the number of patterns of right and wrong on `rows` rows.

    A linear argmax is right on a row if it passes one half-space test for each rival.
    """
    tests = rows * checks.count("rivals", rivals, low=1)
    return ln_sauer(checks.count("rows times rivals", tests, high=MOST_POINTS), dimension)
