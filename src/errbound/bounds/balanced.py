"""One Chernoff bound on the equally weighted mean of the classes' error rates.

Given the sizes n_c, the sum T of the observed rates is a weighted sum of independent losses in
[0, 1]. If the true rates are p_c, then for any tilt a > 0, with w_c = n_c (1 - exp(-a / n_c)),

    ln P(T <= t) <= a t + sum n_c ln(1 - p_c w_c / n_c).

The logarithm lies under its tangents: ln v <= v e^y - 1 - y for every y. So for any price m > 0
and any y_c, since 0 <= p_c <= 1,

    n_c ln(1 - p_c w_c / n_c) + m p_c <= h_c = n_c (e^y_c - 1 - y_c) + max(0, m - w_c e^y_c).

Hence if sum p_c > (nats + a t + sum h_c) / m, then P(T <= t) < exp(-nats). The t for which this
last holds are together that improbable, so a, m and y may be chosen after seeing T, and the
search for them decides only how tight the bound is. At the best choice it equals the Chernoff
bound maximised over the rates, a concave problem of which this is the Lagrangian dual.

Rounding. The chosen a, m and y are exact doubles. Each product below is off by fewer than 32
roundings, and is moved by `SLACK` in the direction that raises the bound before anything is
subtracted. What is then added up is not negative, so one more `SLACK` covers the rest, underflow
included: `nats` is above 1e-16.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.rounding import SLACK, last_proven, log_inverse_delta
from errbound.errors import InputError


def balanced_error_upper(
    errors: ArrayLike, sizes: ArrayLike, delta: float, *, nats: float = 0.0
) -> float:
    """Bound the mean of the classes' true error rates, never below the exact value.

    Class c has sizes[c] independent units, whose losses in [0, 1] add up to errors[c]. A class
    with no units counts as always wrong. The classes are fixed beforehand, and their sizes may
    be random. `nats` pays for a choice.

    Parameters
    ----------
    errors, sizes
        For each class, its total loss and its number of units.
    delta
        The chance that the bound is false.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import balanced_error_upper
    >>> round(balanced_error_upper([45, 10], [900, 100], 0.05), 4)
    0.1252
    """
    require_aligned(errors=errors, sizes=sizes)
    totals = checks.numbers("errors", errors, 1)
    units = np.array([checks.count("a size", n) for n in checks.numbers("sizes", sizes, 1)])
    if len(totals) != len(units) or len(units) == 0:
        raise InputError("give the errors and the size of each class, for at least one class")
    for total, size in zip(totals.tolist(), units.tolist(), strict=True):
        checks.real("a class's errors", total, 0, size)
    needed = log_inverse_delta(delta, nats)
    seen = units > 0
    observed = math.fsum(totals[seen] / units[seen]) * (1 + SLACK)
    distinct, repeats = np.unique(units[seen].astype(np.float64), return_counts=True)
    with np.errstate(under="ignore"):
        rates = _sum_upper(observed, distinct, repeats.astype(np.float64), needed)
    return min(1.0, (rates + int((~seen).sum())) / len(units) * (1 + SLACK))


def weighted_rates_upper(
    totals: Floats, sizes: Floats, weights: Floats, delta: float, nats: float
) -> float:
    """Bound a weighted mean of the classes' rates. The sizes and the weights are above 0.

    A class of n units with weight v enters the Chernoff bound as v classes of n / v units would.
    Fewer units only raise it, so n / v is rounded down. A tiny weight's class counts as all wrong.
    """
    weights = weights / weights.max()
    seen = weights > 1e-9
    observed = math.fsum((weights * totals / sizes)[seen]) * (1 + SLACK)
    scaled_sizes = sizes[seen] / weights[seen] * (1 - SLACK)
    order = np.argsort(scaled_sizes)
    needed = log_inverse_delta(delta, nats)
    with np.errstate(under="ignore"):
        rates = _sum_upper(observed, scaled_sizes[order], weights[seen][order], needed)
    return min(1.0, (rates + math.fsum(weights[~seen])) / math.fsum(weights) * (1 + SLACK))


def _sum_upper(observed: float, sizes: Floats, repeats: Floats, nats: float) -> float:
    """Bound the sum of the rates, where repeats[i] classes have sizes[i] units each."""
    classes = float(repeats.sum())
    if observed >= classes or nats > 100 * (sizes * repeats).sum():
        return classes

    def too_weak(tilt: float) -> bool:
        """Say whether the worst rates, once tilted, still add up to more than was observed."""
        x = tilt / sizes
        _, _, y = _dual(tilt, observed, sizes, repeats, nats)
        return bool((repeats * np.exp(y - x) * np.expm1(-y) / np.expm1(-x)).sum() > observed)

    least = nats / (classes - observed)  # below this tilt, not even rates of 1 are ruled out
    tilt = last_proven(too_weak, least, 2 * least + 100 * float(sizes[-1]))
    price, slopes, y = _dual(tilt, observed, sizes, repeats, nats)
    tangents = sizes * (np.expm1(y) * (1 + SLACK) - y)
    excesses = np.maximum(price - slopes * np.exp(y) * (1 - SLACK), 0)
    total = nats + tilt * observed + math.fsum(repeats * (tangents + excesses))
    return min(classes, total / price)


def _dual(
    tilt: float, observed: float, sizes: Floats, repeats: Floats, nats: float
) -> tuple[float, Floats, Floats]:
    """Return the best m for a tilt, with w and y.

    The best y_c is ln(m / w_c), held between 0 and a / n_c, and the best m makes
    sum n_c y_c = nats + a T. That sum is piecewise linear in ln m.
    """
    x = tilt / sizes
    slopes = sizes * -np.expm1(-x)
    starts = np.log(slopes / slopes[-1])
    knots = np.concatenate([starts, starts + x])
    order = knots.argsort(kind="stable")
    rates = np.concatenate([sizes * repeats, -sizes * repeats])[order].cumsum()
    sums = np.append(0.0, (rates[:-1] * np.diff(knots[order])).cumsum())
    level = min(float(np.interp(nats + tilt * observed, sums, knots[order])), 500.0)
    return float(slopes[-1]) * math.exp(level), slopes, np.clip(level - starts, 0, x)
