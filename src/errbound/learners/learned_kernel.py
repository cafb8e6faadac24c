"""A Laplace kernel whose metric is learnt: stretch the directions in which the fit changes.

Each step fits kernel ridge and takes the mean outer product of its gradients as the next
metric (the recursive feature machine). A metric that has seen a row's label flatters that
row's leave-one-out score enough to ruin the mix, so each part of the rows is scored under
a metric learnt from the other parts.
"""

import numpy as np

from errbound.arrays import Floats
from errbound.learners import ridge
from errbound.learners.kernel_machine import Kernel, Setting, fit_low_rank, similarity
from errbound.learners.ladder import Candidate, Ladder
from errbound.learners.metric import Projected, one_hot, standard_knots
from errbound.learners.study import Study

_NAME = "learnt Laplace"
_MOST_INPUTS = 320  # numbers and levels; each step costs their cube
_MOST_ROWS = 1500  # that the metric is learnt from
_PARTS, _STEPS = 3, 3
_GAMMA, _PENALTY = 0.5, 0.02
_FLOOR = 0.01  # the least weight of a direction, against the mean


def climb(study: Study, ladder: Ladder) -> list[Candidate]:
    numeric, sizes = study.layout
    if not 1 < numeric + sum(sizes) <= _MOST_INPUTS:
        return []
    rows = slice(min(study.first_scored, _MOST_ROWS) or None)
    knots = standard_knots(study.x, numeric)
    inputs = one_hot(study.x[rows], knots, sizes)
    inputs -= inputs.mean(axis=0)
    targets = np.eye(study.classes, dtype=np.float32)[study.y[rows]]
    matrix = _learn(inputs, targets)
    distances, mean = _scaled_distances(inputs @ matrix)
    metric = Projected(knots, sizes, matrix.astype(np.float64) / mean)
    setting = Setting(_NAME, metric, _GAMMA, _PENALTY)
    if study.first_scored:
        return [fit_low_rank(setting, study, ladder)]

    coefficients = _solve(similarity(distances, _GAMMA, np.float32), targets)
    fitted = np.empty(targets.shape)
    for held in study.held_out(_PARTS):
        order = np.argsort(held, kind="stable")
        distances, _ = _scaled_distances(inputs[order] @ _learn(inputs[~held], targets[~held]))
        gram, starts = similarity(distances, _GAMMA, np.float32), study.unit_of_row[held]
        _, fitted[held] = ridge.at_penalty(
            gram, targets[order], ridge.unit_starts(starts), _PENALTY, first=int(np.sum(~held))
        )
    kernel = Kernel(metric, _GAMMA, metric.embed(study.x), coefficients.astype(np.float64))
    return [Candidate(kernel, ladder.score(str(setting), fitted))]


def _learn(inputs: Floats, targets: Floats) -> Floats:
    """Return the linear map, of shape (inputs, inputs)."""
    inputs, targets = inputs[:_MOST_ROWS], targets[:_MOST_ROWS]
    matrix: Floats = np.eye(inputs.shape[1], dtype=np.float32)
    for _ in range(_STEPS):
        points = inputs @ matrix
        distances, _mean = _scaled_distances(points)
        gram = similarity(distances, _GAMMA, np.float32)
        # The kernel has a kink at 0, so a point and its repeats add nothing to its gradient.
        slopes = (gram - 1) * (distances > 0.01)
        slopes /= np.maximum(distances, 0.01, out=distances)
        coefficients = _solve(gram, targets)
        outer = np.zeros_like(matrix)
        for column in coefficients.T[int(targets.shape[1] == 2) :]:  # two classes mirror
            pulls = slopes @ (column[:, None] * points) - (slopes @ column)[:, None] * points
            outer += pulls.T @ pulls
        spectrum, basis = np.linalg.eigh(matrix @ outer @ matrix.T)
        if not spectrum[-1] > 0:
            break
        spectrum = np.maximum(spectrum, 0)
        matrix = basis * np.sqrt(spectrum / spectrum.mean() + _FLOOR)
    return matrix


def _solve(gram: Floats, targets: Floats) -> Floats:
    return ridge.at_penalty(gram, targets, np.zeros(1, int), _PENALTY, first=len(gram))[0]


def _scaled_distances(points: Floats) -> tuple[Floats, float]:
    """Return the distances between all points over their mean, and that mean.

    The squares are doubles: the root would magnify a float's rounding between repeated rows
    until the kernel was no longer positive definite.
    """
    wide = points.astype(np.float64)
    norms, ones = np.einsum("ij,ij->i", wide, wide), np.ones(len(wide))
    squares = np.column_stack([-2 * wide, norms, ones]) @ np.column_stack([wide, ones, norms]).T
    distances = np.abs(squares, dtype=np.float32)
    np.sqrt(distances, out=distances)
    mean = max(float(distances.mean()), 1e-6)
    distances /= mean
    return distances, mean
