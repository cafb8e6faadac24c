"""Gradient-boosted trees, on a ladder of rounds.

The code length is that of labels which a machine has not seen. On a large table it is
prequential: the last rows are coded from the earlier ones. A small one needs every row
scored, so several machines advance in step, each blind to one part of the units, and the
member is their mean.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import stream
from errbound.data.graph import Tensor
from errbound.data.state import State
from errbound.tabular.learners import gradients
from errbound.tabular.learners.binning import bin_offsets, find_edges, to_bins
from errbound.tabular.learners.boosted_tree import Damping, Grower
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder, ScoredRung
from errbound.tabular.learners.training_set import TrainingSet
from errbound.tabular.learners.trees import LEAF, TreeArrays, Trees, join

_PARTS = 4
_ROUNDS = (5, 10, 20, 35, 55, 80, 120, 170, 240, 330, 450, 600)
_ROW_SHARE, _MOST_ROWS = 0.8, 100_000  # in one tree
_FOCUSED_FROM = 10_000  # rows of classes; past them a tree sees ever fewer, and mostly hard ones
_COLUMN_SHARE, _MOST_COLUMNS = 0.5, 200
_LEAST_ROUNDS = 35
_LEAST_GAINS = (0.01, 0.003)  # a small and a large table end at a rung that gains a smaller share
_LEAST_BITS = 0.01  # the same for a number, most of whose bits are last digits that no model saves
# For ranking, smaller steps and smoother leaves, on a small and a large table; and so more rounds.
_GENTLE = (Damping(0.1, 3.0, 5), Damping(0.06, 5.0, 10))
_GENTLE_ROUNDS, _GENTLE_GAIN, _GENTLE_ROWS = 80, 0.0005, 20_000  # past those rows, the rate grows
_MOST_REFITTED = 50_000  # rows; past them the scored rows would add little


class Boosting(State, frozen=True, tag="Boosting"):
    """Trees whose leaves add to the classes' log odds, or to a number."""

    trees: Trees

    def check(self, layout: Layout, outputs: int) -> None:
        self.trees.check(layout, outputs)

    def scores(self, x: Floats) -> Floats:
        return self.trees.total(x)

    def to_graph(self, x: Tensor) -> Tensor:
        return self.trees.to_graph(x)


class Loss(NamedTuple):
    """What boosting minimises for a numeric target."""

    set_gradients: Callable[[Floats, Floats, Floats, Floats], None]  # as in `gradients`
    to_scores: Callable[[Floats], Floats] = np.asarray  # from margins to standard scores


_HUBER = Loss(gradients.of_numbers)


class _Machine:
    """Boosts on the `trained` rows and keeps the margins of the `held` rows up to date."""

    def __init__(
        self,
        training_set: TrainingSet,
        bins: Ints,
        offsets: Ints,
        trained: Ints,
        held: Ints,
        seed: int,
        loss: Loss,
    ) -> None:
        rows = np.concatenate([trained, held])
        self.held, self.trees = held, list[TreeArrays]()
        self._y, self._outputs = training_set.y[trained], training_set.outputs
        self._state, self._weights = stream(seed), training_set.effective_weights(trained)
        if training_set.regression:  # whose mean is 0
            start, self._set_gradients = np.zeros(1), loss.set_gradients
        else:
            prior = np.log(np.bincount(self._y, self._weights, minlength=self._outputs) + 0.5)
            start, self._set_gradients = prior, gradients.of_classes
            if self._outputs == 2:
                start, self._set_gradients = prior[1:] - prior[0], gradients.of_two_classes
        self._share = min(_ROW_SHARE, _MOST_ROWS / len(trained))
        self._focused = not training_set.regression and len(trained) > _FOCUSED_FROM
        if self._focused:
            self._share = min(self._share, _ROW_SHARE * (_FOCUSED_FROM / len(trained)) ** 0.6)
        width, numeric = bins.shape[1], training_set.layout.numeric
        tried = min(width, max(4, min(round(width * _COLUMN_SHARE), _MOST_COLUMNS)))
        depth = 6 if training_set.is_long else 3
        rules = _damping(training_set), training_set.directions
        self._grower = Grower(bins[rows], offsets, numeric, len(start), depth, tried, *rules)
        self._start = start.astype(np.float32)
        self._margins = np.tile(self._start, (len(rows), 1))
        self._slopes = np.zeros((len(rows), (len(start) + 5) // 4 * 4), dtype=np.float32)

    def advance(self, rounds: int) -> None:
        margins, slopes, share, state = self._margins, self._slopes, self._share, self._state
        curves, weights = np.empty_like(margins), np.ones(len(self._y), np.float32)
        every = np.arange(len(self._y), dtype=np.int32)
        rows, derivatives = every.copy(), (margins.ravel(), self._y, slopes, curves.ravel())
        while len(self.trees) < rounds:
            self._set_gradients(*derivatives)
            if self._weights is not None:
                gradients.weigh(self._weights, slopes, curves)
            if self._focused:  # its sample only shapes the tree, and all rows fill the leaves
                n = gradients.draw_focused(rows, weights, slopes, len(self._start), share, state)
                sample = rows[:n], every
            else:
                sample = (rows[: gradients.draw_evenly(rows, share, state)],) * 2
            tree = self._grower.add_tree(*sample, weights, slopes, curves, margins, state)
            self.trees.append(tree)

    def held_scores(self) -> Floats:
        """The margins without the starting prior, which calibration puts back."""
        return _per_output(self._margins[len(self._y) :] - self._start, self._outputs)


def _damping(training_set: TrainingSet) -> Damping:
    usual = Damping()
    if not training_set.ranking:
        return usual
    gentle = _GENTLE[training_set.is_long]
    growth = max(len(training_set.y) / _GENTLE_ROWS, 1) ** 0.5
    return gentle._replace(rate=min(gentle.rate * growth, usual.rate))


def _per_output(margins: Floats, outputs: int) -> Floats:
    """Two classes share one margin."""
    return np.hstack([-margins / 2, margins / 2]) if outputs == 2 else margins


def fit_path(training_set: TrainingSet, ladder: Ladder, loss: Loss = _HUBER) -> list[Candidate]:
    rows, first = np.arange(len(training_set.y)), training_set.first_scored
    numeric, units = training_set.layout.numeric, training_set.unit_of_row
    edges = find_edges(training_set.x, numeric, units, 255 if training_set.is_long else 48)
    bins, offsets = to_bins(training_set.x, edges), bin_offsets(edges, training_set.layout.sizes)
    seed = training_set.seed
    machines = [
        _Machine(training_set, bins, offsets, rows[~mask], rows[mask], seed + number, loss)
        for number, mask in enumerate(training_set.held_out(_PARTS))
    ]
    refitted = first > 0 and len(rows) <= _MOST_REFITTED
    trials: dict[int, ScoredRung] = {}
    shortest, least_rounds, least_gain = np.inf, _LEAST_ROUNDS, _LEAST_GAINS[first > 0]
    if training_set.ranking:
        least_rounds, least_gain = _GENTLE_ROUNDS, _GENTLE_GAIN
    # A rung costs half as much as all before it, and a refit as much as the whole path.
    for rounds in ladder.in_time(_ROUNDS, share=0.4 if refitted else 0.8):
        scores = np.empty((len(rows) - first, training_set.outputs))
        for machine in machines:
            machine.advance(rounds)
            scores[machine.held - first] = machine.held_scores()
        trials[rounds] = trial = ladder.score(f"{rounds} rounds", loss.to_scores(scores))
        enough = shortest - _LEAST_BITS if training_set.regression else shortest * (1 - least_gain)
        if rounds >= least_rounds and trial.bits > enough - 1e-4:
            break
        shortest = min(shortest, trial.bits)
    rounds = min(trials, key=lambda rounds: trials[rounds].bits)
    if refitted:
        machines = [_Machine(training_set, bins, offsets, rows, rows[:0], seed + _PARTS, loss)]
        machines[0].advance(rounds)
    trees = [tree for machine in machines for tree in machine.trees[:rounds]]
    mean = _mean(trees, len(machines), edges, offsets, training_set.outputs)
    return [Candidate(Boosting(mean), trials[rounds])]


def _mean(
    trees: Sequence[TreeArrays], machines: int, edges: Sequence[Floats], offsets: Ints, outputs: int
) -> Trees:
    """Join the machines' trees, with thresholds in place of bin numbers."""
    binned = join(trees, len(edges))
    feature, threshold = binned.feature, binned.threshold.astype(np.float32)
    if edges:
        numbers = (feature != LEAF) & (feature < len(edges))
        uppers = np.concatenate([np.append(inner, 0) for inner in edges])
        threshold[numbers] = uppers[offsets[feature[numbers]] + binned.threshold[numbers]]
    values = _per_output(binned.values, outputs) / machines
    return Trees(len(edges), binned.roots, feature, threshold, binned.link, values)
