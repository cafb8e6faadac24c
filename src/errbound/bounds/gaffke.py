"""Gaffke's bound on the mean of losses in [0, 1]. It ignores their order and needs no seed.

Add one unit of loss 1 to the sample, and average the n + 1 losses with weights drawn uniformly
from the simplex. The bound is the point that this average exceeds with probability delta. It was
conjectured by Gaffke (2005), and proved by Vlassis and Thomas (2026, a preprint) for independent
units that share one mean, looked at once. `log_tail` bounds that probability from above, and
only a point at which it has been bounded by the level is ever returned.

In the tail, `values` are distinct and sorted, the last is 1, and `counts` include the extra unit
there. Their average under uniformly random weights exceeds t when S = sum g_i G_i > 0, where the
G_i are independent gamma variables of shape c_i, and g_i = s (x_i - t) for any s > 0. If every
g_i < 1, inverting M(z) = E exp(z S) = prod (1 - z g_i)^-c_i along z = 1 + w gives

    P(S > 0) = M(1) / pi * Im of the integral of prod (1 - w b_i)^-c_i / (1 + w), from 0 upward,

with b_i = g_i / (1 - g_i). The last factor is one more b, of -1, and `contour` bounds the integral.
The choice of s, near the saddle point of M(z) / z, decides only how tight the result is.

The tail rises with each g_i, so these are rounded up and from then on are exact. Then each b_i is
off by two roundings, which `contour` allows for, and each term of ln M(1) by a few.
"""

# The calculator finds that `counts` is optional in the text of its annotation.
from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from errbound.alignment import require_aligned
from errbound.arrays import Bools, Floats
from errbound.bounds import checks
from errbound.bounds.binomial import log_tail_upper, upper_at
from errbound.bounds.checks import unit_losses
from errbound.bounds.contour import integral_upper, sum_error
from errbound.bounds.rounding import SLACK, log_inverse_delta
from errbound.errors import InputError

_TOLERANCE = 2.0**-32  # of the distance to 0 or to 1, whichever is nearer


def gaffke_upper(
    values: ArrayLike, counts: ArrayLike | None, delta: float, *, nats: float = 0.0
) -> float:
    """Bound the true mean of independent losses in [0, 1], never below the exact value.

    counts[i] units share values[i], or one unit each if `counts` is None. Their order does not
    matter, and on losses of 0 and 1 this is the exact binomial bound. The number of units is
    fixed beforehand. `nats` pays for a choice. The theorem's proof is a preprint of 2026.

    Parameters
    ----------
    values
        The losses, in [0, 1].
    counts
        How many units have each value.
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
    >>> from errbound.bounds import gaffke_upper
    >>> round(gaffke_upper([0, 0.5, 1], [30, 440, 30], 0.05), 6)
    0.513802
    """
    require_aligned(values=values, counts=counts)
    support, weights = _histogram(values, counts)
    needed = log_inverse_delta(delta, nats)
    binary = _binary_counts(support, weights, ignored=0.0)
    if binary is not None:
        ones, n = binary
        return upper_at(ones, n, needed)
    if needed < math.inf:
        return _invert(support, weights, needed)
    return 1.0


def gaffke_proves(
    values: ArrayLike, counts: ArrayLike | None, limit: float, delta: float, *, nats: float = 0.0
) -> bool:
    """Say whether Gaffke's bound is at most `limit`, from one evaluation of its tail.

    It is never true if the exact bound is above `limit`, and it is true at `gaffke_upper`.

    >>> gaffke_proves([0, 0.5, 1], [60, 435, 5], 0.5, 0.05)
    True
    """
    limit = checks.real("the limit", limit, -math.inf)
    support, weights = _histogram(values, counts)
    return _proves(support, weights, limit, log_inverse_delta(delta, nats))


def gaffke_proves_each(
    values: ArrayLike, counts: ArrayLike, limit: float, delta: float, *, nats: float = 0.0
) -> Bools:
    """Return `gaffke_proves` for each row of `counts`, a table with a column for each value."""
    limit = checks.real("the limit", limit, -math.inf)
    needed = log_inverse_delta(delta, nats)
    support, table = _tabulate(unit_losses(values), checks.numbers("counts", counts, 2))
    if not 0 < limit < 1:
        return np.full(len(table), limit >= 1)
    proven, doubtful = screen(support, table, limit, needed)
    rows, places = np.unique(table[doubtful], axis=0, return_inverse=True)
    answers = [_proves(support[row > 0], row[row > 0], limit, needed) for row in rows]
    proven[doubtful] = np.array(answers, dtype=bool)[places.ravel()]
    return proven


def _histogram(values: ArrayLike, counts: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return the values that occur, in order, and their counts, with the extra unit at 1."""
    losses = unit_losses(values)
    if counts is None:
        support, tallies = np.unique(np.append(losses, 1.0), return_counts=True)
        return support, tallies.astype(np.float64)
    support, (weights,) = _tabulate(losses, checks.numbers("counts", counts, 1)[None])
    return support[weights > 0], weights[weights > 0]


def _tabulate(losses: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Merge the columns of equal losses, and add the extra unit. Whole numbers add exactly."""
    if counts.shape[1] != len(losses):
        raise InputError(f"give one count for each of {len(losses)} values, not {counts.shape[1]}")
    invalid = (counts < 0) | (counts > checks.MOST_UNITS) | (counts != np.floor(counts))
    if invalid.any():
        checks.count("each of the counts", counts[invalid][0])  # raises, with the reason
    checks.count("the sum of the counts", counts.sum(axis=1).max(initial=0))
    support = np.unique(np.append(losses, 1.0))
    table = np.zeros((len(counts), len(support)))
    np.add.at(table.T, support.searchsorted(losses), counts.T)
    table[:, -1] += 1
    return support, table


def _binary_counts(support: Floats, weights: Floats, ignored: float) -> tuple[int, int] | None:
    """Return the number of ones and of zeros and ones, if the only other value is `ignored`."""
    if len(support) > 3 or not set(support.tolist()) <= {0.0, ignored, 1.0}:
        return None
    ones = int(weights[-1]) - 1
    zeros = int(weights[0]) if support[0] == 0 else 0
    return ones, ones + zeros


def _proves(support: Floats, weights: Floats, limit: float, nats: float) -> bool:
    """Say whether the tail beyond `limit` is proven to be at most exp(-nats)."""
    if not 0 < limit < 1:
        return limit >= 1
    # Units at the limit pull the average to neither side of it, so they drop out of the tail.
    binary = _binary_counts(support, weights, ignored=limit)
    if binary is not None:
        ones, n = binary
        return ones < n and log_tail_upper(ones, n, limit.as_integer_ratio()) <= -nats
    return log_tail(support, weights, limit)[0] <= -nats


def _invert(support: Floats, weights: Floats, nats: float) -> float:
    """Find the least limit that can be proven, by Newton's method within a bracket.

    The steps are taken in ln(1 - limit), in which the far tail's logarithm is a straight line.
    They aim a little past the root, so that the last of them lands on its safe side.
    """
    unsafe, safe = float(support[0]), 1.0
    point = _guess(support, weights, nats)
    for attempt in range(200):
        point = min(max(point, math.nextafter(unsafe, 1)), math.nextafter(safe, 0))
        if not unsafe < point < safe:
            break
        tail, slope = log_tail(support, weights, point)
        step = (tail + nats) / -slope if slope < 0 else math.nan
        tolerance = _TOLERANCE * min(point, 1 - point)
        if tail <= -nats:
            safe = point
            if -step <= tolerance:
                break
        else:
            unsafe = point
        if safe - unsafe <= tolerance:
            break
        point += tolerance / 4 - (1 - point) * math.expm1(min(-step / (1 - point), 700))
        if not unsafe <= point <= safe or (attempt > 8 and attempt % 2):
            point = (unsafe + safe) / 2
    return safe


def _guess(support: Floats, weights: Floats, nats: float) -> float:
    """Return the average's quantile as its first three moments suggest it."""
    units = float(weights.sum())
    mean = float((weights * support).sum()) / units
    squares = weights * (support - mean) ** 2
    second = float(squares.sum())
    third = float((squares * (support - mean)).sum())
    root = math.sqrt(2 * min(nats, 1e100))
    z = root - (2.30753 + 0.27061 * root) / (1 + root * (0.99229 + 0.04481 * root))  # Hastings
    normal = z * math.sqrt(second / (units * (units + 1)))
    skew = third / second * (z * z - 1) / (3 * (units + 2))
    return mean + min(normal + max(skew, -abs(normal) / 2), 0.9 * (1 - mean))


def log_tail(values: Floats, counts: Floats, limit: float) -> tuple[float, float]:
    """Return an upper bound on ln P(average > `limit`), and an estimate of its derivative.

    Needs 0 < `limit` < 1, and counts above 0.
    """
    if limit <= values[0]:
        return 0.0, 0.0
    with np.errstate(all="ignore"):
        gaps = values - limit
        units = float(counts.sum())
        odds = _saddle(gaps / gaps[-1], counts, units)
        scale = odds / (1 + odds) / float(gaps[-1])
        g = _scaled_up(gaps, scale)
        area, moment = integral_upper(np.append(g / (1 - g), -1.0), np.append(counts, 1.0))
        if not 0 < area < math.inf:
            return 0.0, 0.0
        share = math.log(area / math.pi)
        upper = float(_log_mgf_upper(g, counts)) + share + SLACK * (1 + abs(share))
    # The average's density at the limit is n times that of S / s at 0.
    return upper, -(units - 1) * scale * (1 + moment / area)


def screen(values: Floats, counts: Floats, limit: float, nats: float) -> tuple[Bools, Bools]:
    """Return the rows of `counts` whose tail is proven at most exp(-nats), and those in doubt.

    The proof is Chernoff's: the tail is at most M(1). At the saddle point, the tail over M(1) is
    the density at its mean of a log-concave law of variance 1 + sum c_i b_i^2, which is above a
    tenth of one over the deviation. Rows that even a twentieth would not save are given up.
    """
    with np.errstate(all="ignore"):
        gaps = values - limit
        ratios = gaps / gaps[-1]
        width = np.log(counts.sum(axis=1, keepdims=True) + 1)
        log_odds = np.zeros_like(width)
        for _ in range(32):
            b = ratios / (np.exp(-log_odds) + (1 - ratios))
            width = width / 2
            log_odds += np.copysign(width, 1 - np.einsum("ij,ij->i", counts, b)[:, None])
        chernoff = _log_mgf_upper(_scaled_up(gaps, 1 / (1 + np.exp(-log_odds)) / gaps[-1]), counts)
        least = chernoff - np.log(20 * np.sqrt(1 + (counts * b * b).sum(axis=1)))
    proven = chernoff <= -nats
    return proven, ~proven & (least <= -nats * (1 - 1e-6))


def _scaled_up(gaps: Floats, scale: float | Floats) -> Floats:
    """Return scale * gaps, rounded up past the rounding of both the gaps and the product."""
    return np.nextafter(scale * np.nextafter(gaps, np.inf), np.inf)


def _log_mgf_upper(g: Floats, counts: Floats) -> Floats:
    """Return ln M(1) along the last axis, rounded up."""
    terms = counts * -np.log1p(-g)
    return np.asarray(terms.sum(axis=-1) + sum_error(g.shape[-1]) * np.abs(terms).sum(axis=-1))


def _saddle(ratios: Floats, counts: Floats, units: float) -> float:
    """Return the largest b at about the saddle point, where sum c_i b_i = 1.

    It lies between 1 / (units + 1) and units + 1, which keeps every g_i clear of 1.
    """
    low, high = 1 / (units + 1), units + 1
    first = float((counts * ratios).sum())
    second = float((counts * ratios * ratios).sum())
    odds = min(max((math.sqrt(first * first + 4 * second) - first) / (2 * second), low), high)
    for attempt in range(100):
        b = ratios / (1 / odds + (1 - ratios))
        weighted = counts * b
        excess = float(weighted.sum()) - 1
        variance = float((weighted * b).sum()) + 1
        if excess * excess <= variance / 16:
            break
        step = (1 + odds) * abs(excess) / variance
        if excess > 0:
            high = odds
            odds = odds / (1 + step)
        else:
            low = odds
            odds = odds * (1 + step)
        if not low < odds < high or (attempt > 3 and attempt % 2):
            odds = math.sqrt(low * high)
    return odds
