"""From scores to probabilities, and so to a code length for the labels."""

import math
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.codes.calibrated import PRECISION
from errbound.compiled import in_place


class Calibration(NamedTuple):
    """Classes' probabilities are softmax(sharpness * scores + prior * log_prior)."""

    sharpness: float
    prior: float
    bits: float  # per row


def calibrate(
    scores: Floats, y: Ints, log_prior: Floats, weights: Floats | None = None
) -> Calibration:
    """Find the calibration of out-of-sample `scores` (rows, classes) with the shortest code.

    Sharpness may not be negative. Leaving a row out always lowers its own class's share, so
    the scores of a model that has learnt nothing are perfect when read upside down.
    """
    _require_finite(scores)
    scores = np.ascontiguousarray(scores, dtype=np.float64)
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    sharpness, prior, nats = _newton(scores, y, log_prior, weights)
    return Calibration(sharpness, prior, nats / math.log(2))


def calibrate_numbers(
    scores: Floats, y: Floats, stretch: float, weights: Floats | None = None
) -> Calibration:
    """Code the residuals of `scores` (rows, 1) by the normal law that gives the shortest code.

    A number is sent to within `PRECISION` of the target's spread. `stretch` is the bits that the
    target's transform adds, so that lengths under different transforms can be compared.
    """
    _require_finite(scores)
    residuals = y - scores[:, 0]
    if weights is not None:
        residuals = residuals * np.sqrt(weights / weights.mean())
    variance = float(residuals @ residuals) / len(y) + PRECISION**2
    bits = math.log2(math.tau * math.e * variance / PRECISION**2) / 2
    return Calibration(1.0, 0.0, bits + stretch)


def _require_finite(scores: Floats) -> None:
    if not np.isfinite(scores).all():
        raise FloatingPointError("its scores are not finite")


def probabilities(scores: Floats, sharpness: float, prior: float, log_prior: Floats) -> Floats:
    logits = sharpness * scores + prior * log_prior
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


@in_place
def _newton(
    scores: Floats, y: Ints, log_prior: Floats, weights: Floats
) -> tuple[float, float, float]:
    """Minimise the mean log loss over (a, b) = (sharpness, prior), halving steps that fail.

    One row's worth of each label is spread over all classes, so that scores which separate
    the rows still get a finite sharpness.
    """
    n, classes = scores.shape
    smoothing = 1.0 / (n + 1)
    target_s = target_p = 0.0
    for i in range(n):
        for k in range(classes):
            target = (smoothing / classes + (1 - smoothing) * (k == y[i])) * weights[i] / n
            target_s += target * scores[i, k]
            target_p += target * log_prior[k]
    best_a, best_b, best = 0.0, 1.0, np.inf
    a, b = best_a, best_b
    for _ in range(40):
        loss, g_a, g_b = -a * target_s - b * target_p, -target_s, -target_p
        h_aa, h_ab, h_bb = 1e-12, 0.0, 0.0
        for i in range(n):
            top = -np.inf
            for k in range(classes):
                top = max(top, a * scores[i, k] + b * log_prior[k])
            z = s = p = ss = sp = pp = 0.0
            for k in range(classes):
                score, prior = scores[i, k], log_prior[k]
                w = math.exp(a * score + b * prior - top)
                z, s, p = z + w, s + w * score, p + w * prior
                ss, sp, pp = ss + w * score * score, sp + w * score * prior, pp + w * prior * prior
            s, p = s / z, p / z
            rows = n / weights[i]
            loss += (top + math.log(z)) / rows
            g_a, g_b = g_a + s / rows, g_b + p / rows
            h_aa += (ss / z - s * s) / rows
            h_ab += (sp / z - s * p) / rows
            h_bb += (pp / z - p * p) / rows
        # A weak pull on b, which is all but undetermined when the classes are balanced.
        pull = 0.25 / n
        loss, g_b, h_bb = loss + pull * (b - 1) ** 2 / 2, g_b + pull * (b - 1), h_bb + pull
        if not loss <= best:
            a, b = (a + best_a) / 2, (b + best_b) / 2
            continue
        best_a, best_b, best = a, b, loss
        step_a = min(a, (h_bb * g_a - h_ab * g_b) / (h_aa * h_bb - h_ab * h_ab))
        step_b = (g_b - h_ab * step_a) / h_bb
        if not step_a * g_a + step_b * g_b > 1e-3 * loss:
            break
        a, b = a - step_a, b - step_b
    return best_a, best_b, best
