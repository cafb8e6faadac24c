"""A code for labels given a classifier's raw outputs, which need not be probabilities.

A calibration sharpens the scores by a softmax and mixes in a share of uniform noise, and so
leaves the top class on top. The code is the Bayes mixture of a fixed list of calibrations: it
learns from each label only after coding it, and costs at most lg(their number) bits more than
the best of them in hindsight. For a numeric target, a calibration is a law for the residuals.
"""

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.codes.lengths import LN2

_SHARPNESS = 2.0 ** np.arange(-2, 6.1, 0.5)  # for scores of unit spread
_NOISE = np.array([1e-4, 0.01, 0.05, 0.2, 0.6])
_GUESS_NOISE = np.sin(np.pi * np.arange(1, 65) / 128) ** 2  # dense near 0, and at most 1
PRECISION = 2.0**-10  # of its standard deviation, to within which a number is sent
_WIDTHS = 2.0 ** np.arange(-10, 10.01, 1 / 16)
_CHUNK = 4096  # rows


def calibration_nats(
    outputs: Floats, labels: Ints, are_probabilities: bool, weights: Floats | None = None
) -> Floats:
    """Return the nats for one block of labels under each calibration.

    `outputs` has shape (rows, classes). A score of minus infinity rules a class out. The scale
    of the scores is taken from the block's own outputs, which a decoder has too. Probabilities
    are also tried as they stand.
    """
    views = [_standardised(outputs)]
    if are_probabilities:
        views.append(_standardised(np.log(np.maximum(outputs, 1e-12))))
    totals = []
    for start in range(0, len(labels), _CHUNK):
        rows = slice(start, start + _CHUNK)
        truth = np.arange(len(labels[rows])), labels[rows]
        shares = []
        if are_probabilities:
            shares.append(outputs[rows][truth])
        for view in views:
            gaps = np.ascontiguousarray(view[rows].T)
            for sharpness in _SHARPNESS:
                mass = np.exp(np.maximum(sharpness * gaps, -50))
                shares.append(mass.T[truth] / mass.sum(axis=0))
        noise = _NOISE[:, None, None]
        nats = -np.log((1 - noise) * np.array(shares) + noise / outputs.shape[1])
        totals.append(nats.sum(axis=2) if weights is None else nats @ weights[rows])
    return np.asarray(np.sum(totals, axis=0)).ravel()


def guess_nats(wrong: Bools, classes: int, weights: Floats | None = None) -> Floats:
    """Return the nats for one block of labels, given only a guess at each, at each noise level.

    No level makes the guess less likely than another class, so errors never shorten the code.
    """
    weights = np.ones(len(wrong)) if weights is None else weights
    other = _GUESS_NOISE / classes
    right = -weights[~wrong].sum() * np.log1p(-(classes - 1) * other)
    return np.asarray(right - weights[wrong].sum() * np.log(other))


def residual_nats(residuals: Floats, weights: Floats | None = None) -> Floats:
    """Return the nats for one block of numbers, under normal and Laplace laws of each width.

    `residuals` are in standard deviations of the target.
    """
    weights = np.ones(len(residuals)) if weights is None else weights
    rows = weights.sum()
    squares = weights @ residuals**2
    sizes = weights @ np.abs(residuals)
    steps = _WIDTHS / PRECISION
    normal = rows * np.log(np.sqrt(2 * np.pi) * steps) + squares / (2 * _WIDTHS**2)
    laplace = rows * np.log(2 * steps) + sizes / _WIDTHS
    return np.concatenate([normal, laplace])


def mixture_bits(blocks: list[Floats]) -> Floats:
    """Return the bits for each block in turn, from its nats under each calibration."""
    running = np.cumsum(blocks, axis=0)
    least = running.min(axis=1)
    so_far = least - np.log(np.exp(least[:, None] - running).mean(axis=1))
    return np.asarray(np.diff(so_far, prepend=0) / LN2)


def _standardised(scores: Floats) -> Floats:
    """Put each row's top score at 0, and the mean distance of the others below it at 2."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    others = gaps[np.isfinite(gaps) & (gaps < 0)]
    return np.asarray(gaps / -others.mean() * 2 if len(others) else gaps)
