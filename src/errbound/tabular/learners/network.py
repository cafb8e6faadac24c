"""Small neural networks, on a ladder of training steps, for labels that follow a rule.

A hidden unit fires for a combination of levels, which trees must spell out one path at a time.
Several machines advance in step, each blind to one part of the units. The member is their mean,
which is one wider network.
"""

import math
from collections.abc import Sequence

import numpy as np

from errbound.arrays import Bools, Floats, Ints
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
from errbound.tabular.learners.weighting import draw_by_weight

_PARTS, _HIDDEN = 8, 32
_STEPS = (12, 30, 75, 190, 450)
_LEAST_SHARE, _LEAST_BITS = 0.08, 0.015  # the ladder ends at a rung that saves less of the code
_BATCH = 512  # rows in a step, over all the machines
_MOST_INPUTS, _MOST_ROWS = 320, 20_000
_RATE, _DECAY = 0.07, 0.07
_SPREAD = 2.0  # a row's typical distance from the mean, once scaled
_MEMORY = 8  # weights are averaged over about the last eighth of the steps
_BLOCK = 1024  # rows whose hidden units are in memory at once


class Network(State, frozen=True, tag="Network"):
    """One layer of rectified units, over the numbers and the one-hot categories."""

    knots: Knots
    sizes: tuple[int, ...]
    hidden_weights: Floats  # (numbers and levels, hidden units)
    hidden_bias: Floats  # (hidden units,)
    weights: Floats  # (hidden units, classes)
    bias: Floats  # (classes,)

    def check(self, layout: Layout, classes: int) -> None:
        check_knots(self.knots, layout)
        require(self.sizes == layout.sizes, "numbers of levels")
        inputs, hidden = layout.numeric + sum(layout.sizes), self.hidden_bias.size
        require_array(self.hidden_weights, np.float64, [inputs, hidden], "hidden weights")
        require_array(self.hidden_bias, np.float64, [hidden], "hidden bias")
        require_array(self.weights, np.float64, [hidden, classes], "network weights")
        require_array(self.bias, np.float64, [classes], "network bias")

    def scores(self, x: Floats) -> Floats:
        inputs, scores = one_hot(x, self.knots, self.sizes), np.empty((len(x), len(self.bias)))
        for start in range(0, len(x), _BLOCK):
            rows = slice(start, start + _BLOCK)
            hidden = product(inputs[rows], self.hidden_weights) + self.hidden_bias
            scores[rows] = product(self.weights.T, np.maximum(hidden, 0).T).T
        return scores + self.bias

    def to_graph(self, x: Tensor) -> Tensor:
        inputs = one_hot_to_graph(x, self.knots, self.sizes)
        hidden = (inputs @ self.hidden_weights + self.hidden_bias).apply("Max", 0)
        return hidden @ self.weights + self.bias


class _Machines:
    """Networks that AdamW trains side by side. Their parameters lie in one vector.

    The last input is 1, for the hidden bias. Activations have the rows last, since NumPy is slow
    to sum along a short axis.
    """

    def __init__(self, inputs: Floats, training_set: TrainingSet, trained: Sequence[Bools]) -> None:
        self._inputs, self._y, self._weights = inputs, training_set.y, training_set.weights
        self._rows, self._rng = (
            [np.flatnonzero(mask) for mask in trained],
            np.random.default_rng(training_set.seed),
        )
        count, classes = len(trained), training_set.classes
        self._shapes = (
            (count, _HIDDEN, inputs.shape[1]),
            (count, classes, _HIDDEN),
            (count, classes, 1),
        )
        self._log_prior = training_set.log_prior.astype(np.float32)[:, None]
        self._now = self._rng.standard_normal(sum(map(math.prod, self._shapes)), np.float32)
        first, second, bias = self._layers(self._now)
        first /= _SPREAD
        second /= _HIDDEN**0.5
        first[..., -1] = bias[:] = 0
        self._mean, self._slope, self._momentum, self._square = np.zeros(
            (4, len(self._now)), np.float32
        )
        self._steps = 0

    def _layers(self, vector: Floats) -> list[Floats]:
        parts = np.split(vector, np.cumsum([math.prod(shape) for shape in self._shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def advance(self, steps: int) -> None:
        count, shape = len(self._rows), (steps - self._steps, _BATCH // len(self._rows))
        drawn = math.prod(shape)
        orders = [self._order(rows, drawn) for rows in self._rows]
        (first, second, bias), slopes = self._layers(self._now), self._layers(self._slope)
        classes = np.arange(len(self._log_prior))[:, None]
        for batch in np.reshape(orders, (count, *shape)).swapaxes(0, 1):
            inputs = self._inputs.take(batch, axis=0)
            hidden = first @ inputs.swapaxes(1, 2)
            firing = hidden > 0
            hidden *= firing
            errors = second @ hidden + (bias + self._log_prior)
            # The floor keeps out subnormal numbers, which are slow.
            errors = np.exp(np.maximum(errors - errors.max(axis=1, keepdims=True), -25))
            errors /= errors.sum(axis=1, keepdims=True)
            errors -= self._y[batch][:, None] == classes
            np.matmul((second.swapaxes(1, 2) @ errors) * firing, inputs, out=slopes[0])
            np.matmul(errors, hidden.swapaxes(1, 2), out=slopes[1])
            errors.sum(axis=2, keepdims=True, out=slopes[2])
            self._descend()

    def _order(self, rows: Ints, size: int) -> Ints:
        """Return so many of the rows in random order, each as often as its weight asks."""
        if self._weights is not None:
            return self._rng.permutation(draw_by_weight(rows, self._weights, size, self._rng))
        epochs = np.tile(rows, (size // len(rows) + 1, 1))
        return self._rng.permuted(epochs, axis=1).ravel()[:size]

    def _descend(self) -> None:
        self._steps += 1
        self._momentum += 0.1 * (self._slope - self._momentum)
        self._square += 0.01 * (self._slope * self._slope - self._square)
        rate = _RATE * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self._now *= 1 - _RATE * _DECAY
        self._now -= rate * self._momentum / (np.sqrt(self._square) + 1e-6)
        self._mean += _MEMORY / (self._steps + _MEMORY - 1) * (self._now - self._mean)

    def scores(self, machine: int, inputs: Floats) -> Floats:
        """The margins without the prior, which calibration puts back."""
        first, second, bias = (layer[machine] for layer in self._layers(self._mean))
        return np.asarray(np.maximum(inputs @ first.T, 0) @ second.T + bias.T)

    def joined(self, centre: Floats, scale: float) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the arrays of the mean network, for inputs that are not centred or scaled."""
        first, second, bias = self._layers(self._mean.astype(np.float64))
        first = np.vstack(list(first)).T
        hidden_weights = np.ascontiguousarray(first[:-1] * scale)
        weights = np.ascontiguousarray(np.hstack(list(second)).T / len(second))
        return hidden_weights, first[-1] - centre @ hidden_weights, weights, bias.mean(axis=0)[:, 0]


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    (numeric, sizes, _), first = training_set.layout, training_set.first_scored
    if numeric + sum(sizes) > _MOST_INPUTS or training_set.units < 2:
        return []
    fitted = min(first, _MOST_ROWS)
    rows = np.r_[:fitted, first : len(training_set.y)]
    x, masks = training_set.x[rows], [mask[rows] for mask in training_set.held_out(_PARTS)]
    knots = standard_knots(x, numeric)
    inputs = one_hot(x, knots, sizes)
    centre, scale = inputs.mean(axis=0), _SPREAD / max(float(inputs.var(axis=0).sum()) ** 0.5, 1e-6)
    inputs = np.hstack([(inputs - centre) * scale, np.ones((len(x), 1), np.float32)])
    machines = _Machines(inputs, training_set, [~mask for mask in masks])
    tried, shortest = list[Candidate](), math.inf
    for steps in ladder.in_time(_STEPS, share=0.4):  # a rung costs more than all before it
        machines.advance(steps)
        scores = np.empty((len(x), training_set.classes))
        for machine, held in enumerate(masks):
            scores[held] = machines.scores(machine, inputs[held])
        trial = ladder.score(f"{steps} steps", scores[fitted:])
        tried.append(Candidate(Network(knots, sizes, *machines.joined(centre, scale)), trial))
        if trial.bits > min(shortest * (1 - _LEAST_SHARE), shortest - _LEAST_BITS):
            break
        shortest = trial.bits
    return [min(tried, key=lambda candidate: candidate.trial.bits)]
