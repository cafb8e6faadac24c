"""A Laplace kernel whose metric is learnt: stretch the directions in which the fit changes.

Each step fits kernel ridge and takes the mean outer product of its gradients as the next
metric (the recursive feature machine). A metric that has seen a row's label flatters that
row's leave-one-out score enough to ruin the mix, so each part of the rows is scored under
a metric learnt from the other parts.
"""

import numpy as np

from errbound.arrays import Floats
from errbound.compiled import in_place
from errbound.tabular.learners import ridge
from errbound.tabular.learners.kernel_machine import (
    KernelSetting,
    PlannedKernel,
    can_mix,
    fit_low_rank,
    similarity,
)
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.metric import SMOOTHING, Projected, one_hot, standard_knots
from errbound.tabular.learners.training_set import TrainingSet

_NAME = "learnt Laplace"
_MOST_INPUTS = 320  # numbers and levels; each step costs their cube
_MOST_ROWS = 1500  # that the metric is learnt from
_LEAST_ROWS, _ROWS_IN_A_SECOND = 300, 1800  # under a time limit; cost is about their square
_PARTS = 3
_GAMMA, _PENALTY = 0.55, 0.02
_LEAST_GRADIENTS, _GRADIENT_WORK = 200, 20_000_000  # more points are used while it is cheap
_REPEAT = 0.015  # the distance within which a row counts as a repeat
_FLOOR = 0.01  # the least weight of a direction, against the mean


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    numeric, sizes, _ = training_set.layout
    if not 1 < numeric + sum(sizes) <= _MOST_INPUTS or not can_mix(training_set):
        return []
    most = min(training_set.first_scored, _MOST_ROWS)
    affordable = max(_LEAST_ROWS, _ROWS_IN_A_SECOND * ladder.seconds**0.5)
    if most > affordable:
        most, ladder.trimmed = int(affordable), True
    rows = slice(most or None)
    knots = standard_knots(training_set.x, numeric)
    inputs = one_hot(training_set.x[rows], knots, sizes)
    inputs -= inputs.mean(axis=0)
    targets = training_set.targets(rows, np.float32)
    weights = training_set.effective_weights(rows)
    if training_set.first_scored:
        metric = Projected(knots, sizes, _learn(inputs, targets, weights).astype(np.float64))
        return [fit_low_rank(KernelSetting(_NAME, metric, _GAMMA, _PENALTY), training_set, ladder)]

    fitted, outer = np.empty(targets.shape), np.zeros((inputs.shape[1],) * 2, np.float32)
    for held in training_set.held_out(_PARTS):
        if outer.any() and ladder.is_spent(0.7):
            return []
        order = np.argsort(held, kind="stable")
        matrix = _learn(inputs[~held], targets[~held], training_set.effective_weights(~held))
        gram, starts = (
            _gram(inputs[order] @ matrix),
            ridge.unit_starts(training_set.unit_of_row[held]),
        )
        first, ordered_weights = int(np.sum(~held)), training_set.effective_weights(order)
        _, fitted[held] = ridge.at_penalty(
            gram, targets[order], starts, _PENALTY, first, ordered_weights
        )
        outer += matrix @ matrix.T
    matrix = _unit_scale(_root(outer, _FLOOR / 10), inputs)
    metric = Projected(knots, sizes, matrix.astype(np.float64))
    setting = KernelSetting(_NAME, metric, _GAMMA, _PENALTY)
    kernel = PlannedKernel(setting, _solve(_gram(inputs @ matrix), targets, weights))
    return [Candidate(kernel, ladder.score(str(setting), fitted))]


def _learn(inputs: Floats, targets: Floats, weights: Floats | None) -> Floats:
    """Return the linear map, of shape (inputs, inputs), to a mean squared distance of 1."""
    matrix = _unit_scale(np.eye(inputs.shape[1], dtype=np.float32), inputs)
    last = min(len(inputs), _MOST_ROWS)
    for rows in (max(last // 2, _LEAST_ROWS), last):  # the first step need only be rough
        some_weights = None if weights is None else weights[:rows]
        products = _gradient_products(inputs[:rows] @ matrix, targets[:rows], some_weights)
        outer = matrix @ products @ matrix.T
        if not np.trace(outer) > 0:
            break
        matrix = _unit_scale(_root(outer, _FLOOR), inputs)
    return matrix


def _gradient_products(points: Floats, targets: Floats, weights: Floats | None) -> Floats:
    """Fit the points, and sum the outer products of the fit's gradients at some of them."""
    rows, width = points.shape
    columns = slice(int(targets.shape[1] == 2), None)  # two classes mirror
    some = max(_LEAST_GRADIENTS, _GRADIENT_WORK // (points.size * targets[0, columns].size))
    distances = _distances(points)
    near = distances[:some].copy()
    gram = similarity(distances, _GAMMA, out=distances)
    # The kernel has a kink at 0, so a point and its repeats add nothing to its gradient.
    slopes = (gram[:some] - 1) * (near > _REPEAT)
    slopes /= near
    coefficients = _solve(gram, targets[:, columns], weights)
    pulls = slopes @ (coefficients[:, :, None] * points[:, None]).reshape(rows, -1)
    pulls -= ((slopes @ coefficients)[:, :, None] * points[:some, None]).reshape(pulls.shape)
    pulls = pulls.reshape(-1, width)
    return np.asarray(pulls.T @ pulls)


def _root(outer: Floats, floor: float) -> Floats:
    """Return a matrix whose product with its transpose is `outer`, scaled and with a floor."""
    scaled = outer.astype(np.float64) / outer.diagonal().mean()
    return np.linalg.cholesky(scaled + floor * np.eye(len(outer))).astype(np.float32)


def _unit_scale(matrix: Floats, inputs: Floats) -> Floats:
    return matrix / max(float(2 * (inputs @ matrix).var(axis=0).sum()) ** 0.5, 1e-6)


def _solve(gram: Floats, targets: Floats, weights: Floats | None) -> Floats:
    return ridge.at_penalty(gram, targets, np.zeros(1, int), _PENALTY, len(gram), weights)[0]


def _gram(points: Floats) -> Floats:
    distances = _distances(points)
    return similarity(distances, _GAMMA, out=distances)


def _distances(points: Floats) -> Floats:
    """Return what `Projected.distances` does for all pairs, by one matrix product."""
    products = points @ points.T.copy()
    _to_distances(products, products.diagonal().copy())
    return np.asarray(products)


@in_place
def _to_distances(products: Floats, norms: Floats) -> None:
    for i in range(len(norms)):
        row, norm = products[i], norms[i]
        for j in range(len(row)):
            row[j] = np.sqrt(abs((norm - row[j]) + (norms[j] - row[j])) + SMOOTHING)
