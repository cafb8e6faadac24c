"""Randomised trees, on a ladder of leaf sizes scored out of bag."""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import stream
from errbound.data.graph import Tensor
from errbound.data.state import State, require
from errbound.tabular.learners.budget import Budget
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.random_tree import cut_short, grow, vote
from errbound.tabular.learners.rarity import secret_seed
from errbound.tabular.learners.training_set import ALL_SCORED, TrainingSet
from errbound.tabular.learners.trees import Trees, join
from errbound.tabular.learners.weighting import draw_by_weight

_TREES, _LEAST_TREES, _ROWS_IN_ALL = 100, 30, 1_000_000  # rows, summed over the trees
_MEAN_TREES = 50  # for a number, whose trees are deeper and agree sooner
_PARTS = 5  # each tree leaves out one part of the units
_MOST_ROWS = 30_000  # in one tree
_MOST_CUTS = 150_000  # rows in one tree, times the cuts tried at a node
_WEIGHING_CUTS = 60_000  # in a tree that serves only to weigh the features
_LEAF_SIZES = np.array([20, 6, 1])
_FLOOR = 0.02  # added to each share, so that a class with no vote keeps a finite score
_GRAIN = 1 / 32  # of a leaf's mean, in standard scores, since a leaf may hold one row's target
_STEPS = (2**31 - 1) // _MOST_ROWS  # on each side of 0, so that a tree's sums fit 32 bits


class Forest(State, frozen=True, tag="Forest"):
    """Trees whose leaves hold the shares of the classes."""

    trees: Trees

    def check(self, layout: Layout, classes: int) -> None:
        self.trees.check(layout, classes)
        require(len(self.trees.roots) and np.all(self.trees.values >= 0), "votes")

    def scores(self, x: Floats) -> Floats:
        return _scores(self.trees.total(x))

    def to_graph(self, x: Tensor) -> Tensor:
        votes = self.trees.to_graph(x)
        shares = votes / votes.sum(axis=1).apply("Max", 1e-9)
        return (shares + _FLOOR).apply("Log")


class MeanForest(State, frozen=True, tag="MeanForest"):
    """Trees whose leaves hold their rows' mean, divided by the number of trees."""

    trees: Trees

    def check(self, layout: Layout, outputs: int) -> None:
        self.trees.check(layout, outputs)

    def scores(self, x: Floats) -> Floats:
        return self.trees.total(x)

    def to_graph(self, x: Tensor) -> Tensor:
        return self.trees.to_graph(x)


class _Grown(NamedTuple):
    trees: list[tuple[Ints, Floats, Ints, Ints]]
    scores: list[Floats]  # out of bag, at each leaf size
    gains: Floats  # of each feature


def _scores(votes: Floats) -> Floats:
    shares: Floats = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(np.log(shares + _FLOOR))


def fit_path(
    training_set: TrainingSet, ladder: Ladder, most: int = 0, leaf_sizes: Ints = _LEAF_SIZES
) -> list[Candidate]:
    """Grow each tree in full once; a larger leaf size is the same tree, cut short."""
    most = most or (_MEAN_TREES if training_set.regression else _TREES)
    number = min(max(_ROWS_IN_ALL // len(training_set.y), _LEAST_TREES), most)
    grown, scores, _ = _grow_forest(training_set, number // _PARTS * _PARTS, leaf_sizes, ladder)
    trials = [
        ladder.score(f"{len(grown)} trees, leaf size {size}", rung)
        for size, rung in zip(leaf_sizes, scores, strict=True)
    ]
    size, best = min(zip(leaf_sizes, trials, strict=True), key=lambda pair: pair[1].bits)
    (y, step), numeric = _labels(training_set), training_set.layout.numeric
    rows = training_set.x[:_MOST_ROWS], y[:_MOST_ROWS], numeric, training_set.outputs
    weights = training_set.effective_weights(slice(_MOST_ROWS))
    trees = join([cut_short(*tree, size, *rows, weights) for tree in grown], numeric)
    if not training_set.regression:
        return [Candidate(Forest(trees), best)]
    trees.values[:] = np.round(trees.values * step / _GRAIN) * (_GRAIN / len(grown))
    return [Candidate(MeanForest(trees), best)]


def importances(training_set: TrainingSet, trees: int) -> Floats:
    """Return each feature's fall in impurity in a small forest."""
    gains = _grow_forest(training_set, trees, _LEAF_SIZES[1:2], Budget(), _WEIGHING_CUTS).gains
    return gains * _labels(training_set)[1] ** 2


def _labels(training_set: TrainingSet) -> tuple[Ints, float]:
    """Return the classes, or a numeric target in whole steps; and the size of a step."""
    if not training_set.regression:
        return training_set.y, 1.0
    step = float(np.abs(training_set.y).max()) / _STEPS or 1.0
    return np.round(training_set.y / step).astype(np.int64), step


def _grow_forest(
    training_set: TrainingSet, trees: int, leaf_sizes: Ints, budget: Budget, cuts: int = _MOST_CUTS
) -> _Grown:
    # A cut lies between two rows' values, so known draws would let those be solved for.
    seed = secret_seed(training_set.seed, training_set.x)
    rng, state = np.random.default_rng(seed), stream(seed)
    columns, (rows, width) = np.ascontiguousarray(training_set.x.T), training_set.x.shape
    first, unit_of_row, parts = (
        training_set.first_scored,
        training_set.unit_of_row,
        min(_PARTS, training_set.units),
    )
    numeric, outputs = training_set.layout.numeric, training_set.outputs
    y, step = _labels(training_set)
    tried = round(max(width**0.5, min(width / 3, 3 * width**0.5)))
    if training_set.regression:
        tried = min(width, 2 * tried if rows <= ALL_SCORED else tried)
    most = min(_MOST_ROWS, max(cuts // tried, ALL_SCORED))
    votes, gains = np.zeros((len(leaf_sizes), rows - first, outputs)), np.zeros(width)
    grown = list[tuple[Ints, Floats, Ints, Ints]]()
    for number in range(trees):
        if number % parts == 0:
            if grown and budget.is_spent(0.7):
                break
            part = rng.permutation(training_set.units)[unit_of_row] % parts
        left_out = part == number % parts
        bag = np.flatnonzero(~left_out)
        if training_set.weights is not None:
            bag = draw_by_weight(bag, training_set.weights, min(len(bag), most), rng)
        sample = columns, y, bag
        if len(bag) > most:  # a copy of these rows fits the cache better than the table
            bag = np.sort(rng.choice(bag, most, replace=False))
            sample = columns.take(bag, axis=1), y[bag], np.arange(len(bag))
        tree, counts = grow(*sample, numeric, outputs, tried, leaf_sizes[-1], state, gains)
        out = np.flatnonzero(left_out[first:])
        vote(*tree, counts, training_set.x[first:], out, numeric, leaf_sizes, votes)
        grown.append(tree)
    if training_set.regression:  # each row was left out by one tree in `parts`
        return _Grown(grown, list(votes * (step * parts / len(grown))), gains)
    return _Grown(grown, [_scores(rung) for rung in votes], gains)
