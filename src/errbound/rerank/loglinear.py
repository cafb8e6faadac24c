"""Conditional likelihood with a Gaussian prior. Its rungs are the prior's strengths.

It minimises the sum over lists of the cross-entropy from `Design.targets`, plus C |W|^2.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize

from errbound.arrays import Floats, Ints
from errbound.compiled import compiled
from errbound.rerank.design import Design, add_row, row_score

STRENGTHS = tuple(4.0**power for power in range(6, -5, -1))
_MOST_STEPS = 200
_SHARPEST = 30.0  # over the scores' spread; sharper still would only say that nothing is wrong


def settings(design: Design) -> Sequence[float]:
    return STRENGTHS


def path(design: Design, strengths: Sequence[float], tolerance: float = 1e-5) -> Iterator[Floats]:
    """Yield the weights for each strength, each started from the last."""
    weights = np.zeros(design.width)
    curvature = _curvature(*design.matrix, design.starts, design.targets, design.width)
    for strength in strengths:
        # In these units the objective is about equally curved in every direction.
        unit = 1 / np.sqrt(curvature + 2 * strength)

        def objective(
            point: Floats, unit: Floats = unit, strength: float = strength
        ) -> tuple[float, Floats]:
            at = point * unit
            nats, slope = _nats_and_slope(*design.matrix, design.starts, design.targets, at)
            return nats + strength * float(at @ at), (slope + 2 * strength * at) * unit

        if design.width:
            options = {"maxiter": _MOST_STEPS, "ftol": tolerance, "gtol": tolerance}
            result = minimize(
                objective, weights / unit, jac=True, method="L-BFGS-B", options=options
            )
            weights = result.x * unit
        yield weights


def code_length(design: Design, scores: Floats) -> tuple[float, float]:
    """Return the best multiple of the scores, and the bits a list that the targets then cost."""
    centred = scores - design.reduced(np.maximum, scores)
    spread = float(np.sqrt(np.mean(centred**2))) if len(centred) else 0.0
    if not spread > 1e-25:
        centred = np.zeros_like(centred)
        spread = 1.0
    centred = centred / spread
    low = 0.0
    high = _SHARPEST
    sharpness = 1.0
    for _ in range(30):
        nats, slope, curve = _nats_along(centred, design.starts, design.targets, sharpness)
        if slope * slope <= 1e-7 * curve * nats or high - low < 1e-4:
            break
        if slope > 0:
            high = sharpness
        else:
            low = sharpness
        newton = sharpness - slope / curve if curve > 0 else -1.0
        sharpness = newton if low < newton < high else (low + high) / 2
    return sharpness / spread, nats / math.log(2) / len(design)


@compiled
def _nats_and_slope(
    ends: Ints, columns: Ints, values: Floats, starts: Ints, targets: Floats, weights: Floats
) -> tuple[float, Floats]:
    nats = 0.0
    slope = np.zeros(len(weights))
    odds = np.empty(len(targets))
    for i in range(len(starts) - 1):
        rows = range(starts[i], starts[i + 1])
        target_mass = 0.0
        top = -np.inf
        total = 0.0
        for row in rows:
            target_mass += targets[row]
        if target_mass == 0:
            continue
        for row in rows:
            odds[row] = row_score(ends, columns, values, weights, row)
            top = max(top, odds[row])
        for row in rows:
            nats -= targets[row] * (odds[row] - top)
            odds[row] = math.exp(odds[row] - top)
            total += odds[row]
        nats += math.log(total)
        for row in rows:
            add_row(ends, columns, values, slope, row, odds[row] / total - targets[row])
    return nats, slope


@compiled
def _curvature(
    ends: Ints, columns: Ints, values: Floats, starts: Ints, targets: Floats, width: int
) -> Floats:
    """Return the diagonal of the likelihood's Hessian at zero: the summed variances in lists."""
    total = np.zeros(width)
    means = np.zeros(width)
    for i in range(len(starts) - 1):
        if targets[starts[i] : starts[i + 1]].sum() == 0:
            continue
        share = 1 / (starts[i + 1] - starts[i])
        entries = range(ends[starts[i]], ends[starts[i + 1]])
        for k in entries:
            means[columns[k]] += share * values[k]
            total[columns[k]] += share * values[k] ** 2
        for k in entries:
            total[columns[k]] -= means[columns[k]] ** 2
            means[columns[k]] = 0.0
    return np.maximum(total, 0.0)


@compiled
def _nats_along(
    scores: Floats, starts: Ints, targets: Floats, sharpness: float
) -> tuple[float, float, float]:
    """Return the cross-entropy and its derivatives in the sharpness. Each list's top score is 0."""
    nats = slope = curve = 0.0
    for i in range(len(starts) - 1):
        total = first = second = target_score = target_mass = 0.0
        for row in range(starts[i], starts[i + 1]):
            odds = math.exp(sharpness * scores[row])
            total += odds
            first += odds * scores[row]
            second += odds * scores[row] ** 2
            target_score += targets[row] * scores[row]
            target_mass += targets[row]
        if target_mass > 0:
            nats += math.log(total) - sharpness * target_score
            slope += first / total - target_score
            curve += second / total - (first / total) ** 2
    return nats, slope, curve
