"""The VC dimensions and growth functions of the usual classes.

A VC dimension is the most points that a class can label in every way. A growth function is the
most labellings that it can produce on any n points.
"""

import math

from errbound.bounds import checks
from errbound.bounds.checks import whole
from errbound.bounds.rounding import SLACK
from errbound.errors import InputError

_MOST_TERMS = 100_000


def threshold_vc(both_ways: bool = False) -> int:
    """Return the VC dimension of the rules x > t on a line, and with `both_ways` x < t too.

    Parameters
    ----------
    both_ways
        Whether the class holds x < t as well as x > t.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from errbound.capacity import threshold_vc
    >>> threshold_vc(both_ways=True)
    2
    """
    return 2 if both_ways else 1


def interval_vc(intervals: int = 1) -> int:
    """Return the VC dimension of unions of at most so many intervals on a line.

    Parameters
    ----------
    intervals
        The most intervals in a union.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from errbound.capacity import interval_vc
    >>> interval_vc(3)
    6
    """
    return 2 * whole("intervals", intervals, low=1)


def box_vc(inputs: int) -> int:
    """Return the VC dimension of boxes whose sides are parallel to the axes.

    Parameters
    ----------
    inputs
        The number of input columns.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from errbound.capacity import box_vc
    >>> box_vc(2)
    4
    """
    return 2 * whole("inputs", inputs, low=1)


def halfspace_vc(inputs: int, bias: bool = True) -> int:
    """Return the VC dimension of linear classifiers, which is their number of weights.

    Parameters
    ----------
    inputs
        The number of input columns.
    bias
        Whether the classifiers have an intercept.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from errbound.capacity import halfspace_vc
    >>> halfspace_vc(2)
    3
    """
    weights = whole("inputs", inputs)
    return weights + 1 if bias else weights


def finite_vc(size: int) -> int:
    """Return the largest VC dimension that a class of `size` members can have: floor(lg size).

    Parameters
    ----------
    size
        How many models the class holds.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from errbound.capacity import finite_vc
    >>> finite_vc(1000)
    9
    """
    return whole("size", size, low=1).bit_length() - 1


def sauer(n: int, dimension: int) -> int:
    """Return Sauer's bound on the growth function of any class of that VC dimension.

    Parameters
    ----------
    n
        The number of points.
    dimension
        The class's VC dimension.

    Returns
    -------
    int
        The most labellings of so many points.

    Examples
    --------
    >>> from errbound.capacity import sauer
    >>> sauer(10, 3)
    176
    """
    n = checks.count("n", n)
    n_terms = min(n, whole("dimension", dimension))
    if n_terms > _MOST_TERMS:
        raise InputError(f"a count with over {n_terms:,} bits is too long to write; use ln_sauer")
    total = term = 1
    for i in range(n_terms):
        term = term * (n - i) // (i + 1)
        total += term
    return total


def threshold_growth(n: int, both_ways: bool = False) -> int:
    """Return the growth function of thresholds on a line.

    Parameters
    ----------
    n
        The number of points.
    both_ways
        Whether the class holds x < t as well as x > t.

    Returns
    -------
    int
        The most labellings of so many points.

    Examples
    --------
    >>> from errbound.capacity import threshold_growth
    >>> threshold_growth(4)
    5
    """
    return halfspace_growth(n, 1) if both_ways else sauer(n, 1)


def interval_growth(n: int, intervals: int = 1) -> int:
    """Return the growth function of unions of intervals, which meets Sauer's bound.

    Parameters
    ----------
    n
        The number of points.
    intervals
        The most intervals in a union.

    Returns
    -------
    int
        The most labellings of so many points.

    Examples
    --------
    >>> from errbound.capacity import interval_growth
    >>> interval_growth(4)
    11
    """
    return sauer(n, interval_vc(intervals))


def halfspace_growth(n: int, inputs: int, bias: bool = True) -> int:
    """Return the growth function of linear classifiers, by Cover's count.

    Points in general position reach it. No point may lie on the boundary.

    Parameters
    ----------
    n
        The number of points.
    inputs
        The number of input columns.
    bias
        Whether the classifiers have an intercept.

    Returns
    -------
    int
        The most labellings of so many points.

    Examples
    --------
    >>> from errbound.capacity import halfspace_growth
    >>> halfspace_growth(4, 2)
    14
    """
    n = checks.count("n", n)
    weights = halfspace_vc(inputs, bias)
    if n == 0:
        return 1
    return 2 * sauer(n - 1, weights - 1) if weights else 0


def ln_natarajan(n: int, dimension: int, classes: int) -> float:
    """Bound the log of the growth function by d ln(n classes^2), for Natarajan dimension d.

    Parameters
    ----------
    n
        The number of points.
    dimension
        The class's Natarajan dimension.
    classes
        The number of labels.

    Returns
    -------
    float
        The natural logarithm of the bound.

    Examples
    --------
    >>> from errbound.capacity import ln_natarajan
    >>> round(ln_natarajan(100, 5, classes=3), 2)
    34.01
    """
    choices = checks.count("n", n, low=1) * checks.count("classes", classes, low=2) ** 2
    return checks.count("dimension", dimension) * math.log(choices) * (1 + SLACK)
