"""Discriminant analysis: each class is a cloud around its mean.

The clouds share one shape (linear), or lean toward it (quadratic). On a wide table there are
too few rows to learn a shape, and the means are shrunk until only the telling columns remain.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import product
from errbound.data.graph import Tensor
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.metric import (
    Knots,
    check_knots,
    one_hot,
    one_hot_to_graph,
    standard_knots,
)
from errbound.tabular.learners.training_set import TrainingSet

_PARTS = 5
_MOST_INPUTS, _MOST_QUADRATIC_INPUTS = 320, 70  # numbers and levels
_MOST_CLOUD_CELLS, _MOST_CELLS, _MOST_ROWS = 200_000, 20_000_000, 20_000
_RIDGES = (0.3, 0.01)  # added to the shared covariance, against its mean variance
_PSEUDO_ROWS = (30.0, 5.0)  # of the shared shape in a class's own, with each ridge
_THRESHOLDS = (0.5, 1.5, 2.5, 3.5)  # standard errors by which a class's mean is shrunk
_FREEDOM = 5  # of a cloud's t distribution, whose heavy tails forgive an outlier


class Flat(State, frozen=True, tag="Flat"):
    """A linear score for each class."""

    weights: Floats  # (inputs, classes)
    bias: Floats  # (classes,)

    def check(self, inputs: int, classes: int) -> None:
        require_array(self.weights, np.float64, [inputs, classes], "discriminant weights")
        require_array(self.bias, np.float64, [classes], "discriminant bias")

    def scores(self, inputs: Floats) -> Floats:
        return product(inputs, self.weights) + self.bias

    def to_graph(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weights + self.bias


class Clouds(State, frozen=True, tag="Clouds"):
    """The log density of a t distribution for each class."""

    means: Floats  # (classes, inputs)
    whiteners: Floats  # (classes, inputs, inputs)
    bias: Floats  # (classes,)

    def check(self, inputs: int, classes: int) -> None:
        require_array(self.means, np.float64, [classes, inputs], "class means")
        require_array(self.whiteners, np.float64, [classes, inputs, inputs], "class shapes")
        require_array(self.bias, np.float64, [classes], "discriminant bias")

    def scores(self, inputs: Floats) -> Floats:
        ones = np.ones((inputs.shape[1], 1))
        squares = [
            product(product(inputs - mean, whitener) ** 2, ones)
            for mean, whitener in zip(self.means, self.whiteners, strict=True)
        ]
        tails = np.log1p(np.hstack(squares) / _FREEDOM)
        return np.asarray(self.bias - (_FREEDOM + len(ones)) / 2 * tails)

    def to_graph(self, inputs: Tensor) -> Tensor:
        classes, width = len(self.means), int(self.means.shape[1])
        whitened = (inputs - self.means).reshape(classes, 1, width) @ self.whiteners
        squares = (whitened * whitened).sum(axis=2).reshape(1, classes)
        tails = (squares / _FREEDOM + 1).apply("Log") * ((_FREEDOM + width) / 2)
        return tails.like(self.bias) - tails


class Discriminant(State, frozen=True, tag="Discriminant"):
    knots: Knots
    sizes: tuple[int, ...]  # of the categories; empty if it reads the numbers alone
    form: Flat | Clouds

    def check(self, layout: Layout, classes: int) -> None:
        check_knots(self.knots, layout)
        require(self.sizes in ((), layout.sizes), "numbers of levels")
        self.form.check(layout.numeric + sum(self.sizes), classes)

    def scores(self, x: Floats) -> Floats:
        return self.form.scores(_inputs(x, self.knots, self.sizes))

    def to_graph(self, x: Tensor) -> Tensor:
        return self.form.to_graph(one_hot_to_graph(x, self.knots, self.sizes))


def _inputs(x: Floats, knots: Knots, sizes: tuple[int, ...]) -> Floats:
    return one_hot(x[:, : len(knots) + len(sizes)], knots, sizes)


class _Moments:
    """The class means of some rows, and what is left of each row, times the root of its weight."""

    def __init__(self, inputs: Floats, y: Ints, classes: int, weights: Floats | None) -> None:
        self.y, self.sizes = y, np.bincount(y, weights, minlength=classes)
        self.counts, self.total = np.where(self.sizes, self.sizes, 1), self.sizes.sum()
        indicators = np.eye(classes)[y]
        if weights is not None:
            indicators *= weights[:, None]
        self.means = indicators.T @ inputs / self.counts[:, None]
        self.centre, self.rest = np.average(inputs, axis=0, weights=weights), inputs - self.means[y]
        if weights is not None:
            self.rest *= np.sqrt(weights)[:, None]

    def shared(self, ridge: float) -> Floats:
        covariance: Floats = self.rest.T @ self.rest / self.total
        floor = ridge * max(float(covariance.diagonal().mean()), 1e-4)
        return covariance + floor * np.eye(len(covariance))


Fit = Callable[[_Moments], Flat | Clouds]


def _linear(ridge: float, moments: _Moments) -> Flat:
    weights = np.linalg.solve(moments.shared(ridge), moments.means.T)
    return Flat(weights, -(moments.means.T * weights).sum(axis=0) / 2)


def _quadratic(ridge: float, pseudo: float, moments: _Moments) -> Clouds:
    from scipy import linalg

    shared, whiteners = moments.shared(ridge), []
    for label, size in enumerate(moments.sizes):
        rest = moments.rest[moments.y == label]
        lower = np.linalg.cholesky((rest.T @ rest + pseudo * shared) / (size + pseudo))
        whiteners.append(linalg.lapack.dtrtri(lower, lower=True)[0].T)
    stacked = np.array(whiteners)
    return Clouds(moments.means, stacked, np.log(stacked.diagonal(0, 1, 2)).sum(axis=1))


def _shrunken(threshold: float, moments: _Moments) -> Flat:
    """Tibshirani's nearest shrunken centroids."""
    variances = np.einsum("ij,ij->j", moments.rest, moments.rest) / moments.total
    variances += max(float(np.median(variances)), 1e-4) / 10
    shares = np.maximum(1 / moments.counts - 1 / moments.total, 0)
    gaps, errors = moments.means - moments.centre, np.sqrt(np.outer(shares, variances))
    gaps = np.sign(gaps) * np.maximum(np.abs(gaps) - threshold * errors, 0)
    weights = gaps / variances
    return Flat(weights.T.copy(), -(weights * (moments.centre + gaps / 2)).sum(axis=1))


def _ladders(layout: Layout, classes: int) -> Iterator[dict[str, Fit]]:
    """Yield the groups of rungs. Each puts its best one forward."""
    inputs = layout.numeric + sum(layout.sizes)
    if inputs > _MOST_INPUTS:
        yield {f"centroids shrunk by {t:g}": partial(_shrunken, t) for t in _THRESHOLDS}
        return
    yield {f"linear, ridge {ridge:g}": partial(_linear, ridge) for ridge in _RIDGES}
    small = inputs <= _MOST_QUADRATIC_INPUTS and classes * inputs**2 <= _MOST_CLOUD_CELLS
    if layout.numeric and small:
        yield {
            f"quadratic, ridge {ridge:g}": partial(_quadratic, ridge, pseudo)
            for ridge, pseudo in zip(_RIDGES, _PSEUDO_ROWS, strict=True)
        }


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    (numeric, sizes, _), classes, first = (
        training_set.layout,
        training_set.classes,
        training_set.first_scored,
    )
    sizes = sizes if numeric + sum(sizes) <= _MOST_INPUTS else ()
    width = numeric + sum(sizes)
    if not width:
        return []
    # The first rows are fitted, as many as are cheap, and the scored rows are always read.
    fitted = min(first, _MOST_ROWS, _MOST_CELLS // width + 1)
    rows = np.r_[:fitted, first : len(training_set.y)]
    x, y = training_set.x[rows], training_set.y[rows]
    knots = standard_knots(x, numeric)
    inputs, groups = _inputs(x, knots, sizes), list(_ladders(training_set.layout, classes))
    scores = {name: np.empty((len(y), classes)) for group in groups for name in group}
    for mask in training_set.held_out(_PARTS):
        held = mask[rows]
        moments = _Moments(
            inputs[~held], y[~held], classes, training_set.effective_weights(rows[~held])
        )
        for name, fit in (rung for group in groups for rung in group.items()):
            scores[name][held] = fit(moments).scores(inputs[held])
    moments, candidates = _Moments(inputs, y, classes, training_set.effective_weights(rows)), []
    for group in groups:
        trials = {name: ladder.score(name, scores[name][fitted:]) for name in group}
        best = min(trials, key=lambda name: trials[name].bits)
        candidates.append(Candidate(Discriminant(knots, sizes, group[best](moments)), trials[best]))
    return candidates
