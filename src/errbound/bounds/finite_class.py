"""Hoeffding's inequality over a finite class: penalties that hold for all its members at once.

The size of a class counts all that could have been returned, not the models that were tried.
Give `size`, or `ln_size` where that is easier. `occam_upper` is tighter at the same price.
"""

import math

from errbound.bounds import checks
from errbound.bounds.counting import LN2, ln_choose
from errbound.bounds.hoeffding import mean_plus, penalty
from errbound.bounds.rounding import SLACK
from errbound.bounds.union import union_nats
from errbound.errors import InputError


def finite_class_penalty(
    n: int, delta: float, size: int | None = None, *, ln_size: float | None = None
) -> float:
    """Return sqrt(ln(size / delta) / 2n), the penalty for any pick from a finite class.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    size
        How many models the class holds.
    ln_size
        The natural logarithm of that number, in its place.

    Returns
    -------
    float
        The term to add to the observed loss.

    Examples
    --------
    >>> from errbound.bounds import finite_class_penalty
    >>> round(finite_class_penalty(10_000, 0.01, 1000), 6)
    0.023993
    """
    return penalty(n, delta, _ln_size(size, ln_size))


def finite_class_upper(
    mean: float, n: int, delta: float, size: int | None = None, *, ln_size: float | None = None
) -> float:
    """Bound the true loss of any pick from a finite class, given its training loss.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    size
        How many models the class holds.
    ln_size
        The natural logarithm of that number, in its place.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import finite_class_upper
    >>> round(finite_class_upper(0.1, 10_000, 0.01, 1000), 6)
    0.123993
    """
    return mean_plus(mean, finite_class_penalty(n, delta, size, ln_size=ln_size))


def erm_excess(
    n: int, delta: float, size: int | None = None, *, ln_size: float | None = None
) -> float:
    """Bound how far the member of least training loss falls short of the best in its class.

    This is twice the finite-class penalty. The training loss must be minimised exactly.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    size
        How many models the class holds.
    ln_size
        The natural logarithm of that number, in its place.

    Returns
    -------
    float
        The most by which its true loss exceeds the best one's.

    Examples
    --------
    >>> from errbound.bounds import erm_excess
    >>> round(erm_excess(10_000, 0.01, 1000), 6)
    0.047985
    """
    return 2 * finite_class_penalty(n, delta, size, ln_size=ln_size)


def srm_penalty(
    n: int,
    delta: float,
    size: int | None,
    classes: int,
    *,
    ln_size: float | None = None,
) -> float:
    """Return the penalty for a member of one of several finite classes, all fixed beforehand.

    `size` is that of the member's own class. Structural risk minimisation returns the model
    of least training loss plus penalty, and that sum bounds its true loss.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    size
        How many models the class holds.
    classes
        How many classes there are to choose from.
    ln_size
        The natural logarithm of that number, in its place.

    Returns
    -------
    float
        The term to add to the observed loss.

    Examples
    --------
    >>> from errbound.bounds import srm_penalty
    >>> round(srm_penalty(10_000, 0.01, 1000, classes=10), 6)
    0.026283
    """
    choice = union_nats(checks.count("classes", classes, low=1))
    return penalty(n, delta, _ln_size(size, ln_size) + choice)


def precision_penalty(n: int, delta: float, weights: int, bits: float) -> float:
    """Return the penalty for a model of so many `weights`, with `bits` bits each.

    It holds for the quantised model, with its errors counted again, on a grid of values that
    was fixed beforehand.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    weights
        How many weights the model has.
    bits
        The bits for each.

    Returns
    -------
    float
        The term to add to the observed loss.

    Examples
    --------
    >>> from errbound.bounds import precision_penalty
    >>> round(precision_penalty(100_000, 0.05, weights=100, bits=8), 4)
    0.0528
    """
    return penalty(n, delta, checks.count("weights", weights) * _bits_in_nats(bits))


def sparse_ln_size(features: int, nonzero: int, bits: float) -> float:
    """Return the log of the number of models with `nonzero` weights of `bits` bits each.

    This is ln C(features, nonzero) + nonzero * bits * ln 2, rounded up. If `nonzero` is picked
    after seeing the rows, add ln(features + 1) or ln((nonzero + 1)(nonzero + 2)).

    Parameters
    ----------
    features
        How many features there are to pick from.
    nonzero
        How many weights are not zero.
    bits
        The bits for each weight that is not zero.

    Returns
    -------
    float
        The natural logarithm of the number of models.

    Examples
    --------
    >>> from errbound.bounds import sparse_ln_size
    >>> round(sparse_ln_size(1_000_000, 50, 8), 2)
    819.56
    """
    features, nonzero = _checked_support(features, nonzero)
    return (ln_choose(features, nonzero) + nonzero * _bits_in_nats(bits)) * (1 + 2 * SLACK)


def sparse_penalty(
    n: int, delta: float, features: int, nonzero: int, bits: float, *, nats: float = 0.0
) -> float:
    """Return the textbook penalty for `nonzero` weights of `bits` bits among so many features.

    It counts features^nonzero supports; `sparse_ln_size` counts them exactly. `nonzero` is
    fixed beforehand, unless `nats` pays for its choice.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    delta
        The chance that the bound is false.
    features
        How many features there are to pick from.
    nonzero
        How many weights are not zero.
    bits
        The bits for each weight that is not zero.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The term to add to the observed loss.

    Examples
    --------
    >>> from errbound.bounds import sparse_penalty
    >>> round(sparse_penalty(40_000, 0.05, 1_000_000, 50, 8), 4)
    0.1102
    """
    features, nonzero = _checked_support(features, nonzero)
    nats_per_weight = math.log(max(features, 1)) + _bits_in_nats(bits)
    return penalty(n, delta, nonzero * nats_per_weight + checks.real("nats", nats, 0))


def _ln_size(size: int | None, ln_size: float | None) -> float:
    if (size is None) == (ln_size is None):
        raise InputError("give the size of the class or its logarithm ln_size, and only one")
    if size is None:
        return checks.real("ln_size", ln_size, 0)
    return math.log(checks.whole("size", size, low=1)) * (1 + SLACK)


def _bits_in_nats(bits: float) -> float:
    return checks.real("bits", bits, 0, 1e100) * LN2


def _checked_support(features: int, nonzero: int) -> tuple[int, int]:
    features = checks.count("features", features)
    return features, checks.count("nonzero", nonzero, high=features)
