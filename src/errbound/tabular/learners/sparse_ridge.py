"""Ridge regression on a number or class indicators, over every column of a wide sparse matrix."""

import numpy as np

from errbound.arrays import Floats
from errbound.data.sparse_rows import Sparse
from errbound.data.state import State, require, require_array
from errbound.tabular.learners import ridge
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.training_set import TrainingSet

_PENALTIES = (3.0, 1.0, 0.3, 0.1)  # rows have length 1
_DENSE_SHARE = 0.05  # of the rows, past which a column is quicker to multiply with its zeros
_MOST_STEPS, _TOLERANCE = 40, 0.01  # of conjugate gradients, as a share of the first gradient


class SparseRidge(State, frozen=True, tag="SparseRidge"):
    weights: Floats  # (used columns + 1, outputs), with the intercept last

    def check(self, layout: Layout, outputs: int) -> None:
        require(layout.sparse, "sparse member")
        require_array(self.weights, np.float32, [layout.sparse + 1, outputs], "sparse weights")

    def scores(self, x: Sparse) -> Floats:
        weights = self.weights.astype(np.float64)
        return np.asarray(x @ weights[:-1] + weights[-1])


def with_intercept(x: Sparse) -> Sparse:
    from scipy import sparse

    ones = sparse.csr_array(np.ones((x.shape[0], 1)))
    return sparse.hstack([x, ones], format="csr", dtype=np.float32)


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    if training_set.sparse is None:
        return []
    x = with_intercept(training_set.sparse)
    targets = training_set.targets(dtype=np.float32)
    solve = _by_gradients if training_set.first_scored else _exactly
    return [solve(x, targets, training_set, ladder)]


def _exactly(x: Sparse, targets: Floats, training_set: TrainingSet, ladder: Ladder) -> Candidate:
    """Solve in the rows' inner products, which leaves each unit out in closed form."""
    gram, weights, tried = _gram(x), training_set.effective_weights(), []
    for penalty in ladder.in_time(_PENALTIES):
        coefficients, fitted = ridge.at_penalty(
            gram.copy(), targets, training_set.starts, penalty, weights=weights
        )
        tried.append((ladder.score(_name(penalty), fitted), coefficients))
    trial, coefficients = min(tried, key=lambda pair: pair[0].bits)
    return Candidate(SparseRidge(x.T @ coefficients), trial)


def _gram(x: Sparse) -> Floats:
    """Most of the products are in a few common columns, which are multiplied as a dense block."""
    common = np.bincount(x.indices, minlength=x.shape[1]) > _DENSE_SHARE * x.shape[0]
    dense, rest = x[:, common].toarray(), x[:, ~common]
    return np.asarray(dense @ dense.T + (rest @ rest.T).toarray())


def _by_gradients(
    x: Sparse, targets: Floats, training_set: TrainingSet, ladder: Ladder
) -> Candidate:
    """Lower the penalty until the scored rows' code grows, then take those rows in too."""
    first, weights = (
        training_set.first_scored,
        np.zeros((x.shape[1], training_set.outputs), np.float32),
    )
    earlier, scored, best = x[:first], x[first:], None
    earlier_weights = training_set.effective_weights(slice(first))
    for penalty in ladder.in_time(_PENALTIES, share=0.6):
        weights = conjugate_gradients(earlier, targets[:first], penalty, weights, earlier_weights)
        trial = ladder.score(_name(penalty), scored @ weights)
        if best and trial.bits >= best[0].bits:
            break
        best = trial, penalty, weights
    assert best is not None
    trial, penalty, weights = best
    weights = conjugate_gradients(x, targets, penalty, weights, training_set.effective_weights())
    return Candidate(SparseRidge(weights), trial)


def _name(penalty: float) -> str:
    return f"linear in all columns, penalty {penalty:g}"


def conjugate_gradients(
    x: Sparse, targets: Floats, penalty: float, start: Floats, row_weights: Floats | None = None
) -> Floats:
    """Solve for all outputs at once, from `start`. SciPy's solver takes one at a time."""

    def dot(left: Floats, right: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", left, right) + np.float32(1e-30))

    centred = targets - np.average(targets, axis=0, weights=row_weights).astype(targets.dtype)
    if row_weights is not None:
        roots = np.sqrt(row_weights).astype(x.dtype)[:, None]
        x, targets, centred = x.multiply(roots).tocsr(), roots * targets, roots * centred
    scale = (1 / (np.bincount(x.indices, x.data**2, x.shape[1]) + penalty)).astype(x.dtype)[:, None]
    weights, centred = start.copy(), x.T @ centred
    residual = x.T @ (targets - x @ weights) - penalty * weights
    direction = scale * residual
    size, enough = dot(residual, direction), _TOLERANCE**2 * dot(centred, scale * centred)
    for _ in range(_MOST_STEPS):
        if np.all(size <= enough):
            break
        image = x.T @ (x @ direction) + penalty * direction
        step = size / dot(direction, image)
        weights += step * direction
        residual -= step * image
        before, size = size, dot(residual, scale * residual)
        direction = scale * residual + size / before * direction
    return weights
