"""The weights of a reranker, and the candidates that they pick."""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import compiled, plain
from errbound.data.candidates import CandidateLists
from errbound.data.state import State, require, require_array
from errbound.errors import InputError

HEAVIEST = 1e200  # so that no score overflows


class CandidateScores(NamedTuple):
    values: Floats
    errors: Floats  # the most that rounding can have moved each, in any order of summation


class Linear(State, frozen=True):
    """A reranker's model. A candidate scores a weighted sum of its features and base score."""

    names: tuple[str, ...]
    weights: Array
    base_weight: float
    sharpness: float  # probabilities go as exp(sharpness * score)

    def __post_init__(self) -> None:
        require_array(self.weights, np.float64, [len(self.names)], "weights")
        require(len(set(self.names)) == len(self.names), "names of features")
        require(np.all(np.abs(self.weights) <= HEAVIEST), "weights")
        require(abs(self.base_weight) <= HEAVIEST, "weight of the base score")
        require(0 <= self.sharpness <= 1e30, "sharpness")

    def scores(self, lists: CandidateLists) -> CandidateScores:
        if self.base_weight and lists.base is None and lists.starts[-1]:
            raise InputError("this model weighs a base score, and these lists have none; add it")
        first = np.zeros(lists.starts[-1]) if lists.base is None else self.base_weight * lists.base
        weights = lists.spread(self.names, self.weights)
        return CandidateScores(*weigh(*arrays_of(lists), weights, first))

    def winners(self, lists: CandidateLists) -> Ints:
        """Return each list's top place. Ties go to the base ranking."""
        scores = self.scores(lists).values
        if lists.base is None:
            return lists.first_highest(scores)
        return lists.first_highest(scores, lists.base)

    def losses(self, lists: CandidateLists) -> Floats:
        """Return each list's loss, which is never below its winner's."""
        scores, errors = self.scores(lists)
        return worst_of_top(scores, errors, lists.starts, lists.known_losses())


def ranking(lists: CandidateLists, scores: Floats) -> Ints:
    """Return the candidates' rows, list by list, from the highest. Ties go to the base ranking."""
    keys = [-scores, np.repeat(np.arange(len(lists)), lists.sizes)]
    return np.lexsort(keys if lists.base is None else [-lists.base, *keys])


def arrays_of(lists: CandidateLists) -> tuple[Ints, Ints, Floats]:
    """Return the matrix in the one form that the loops are compiled for."""
    matrix = lists.features
    return plain(matrix.indptr, np.int64), plain(matrix.indices, np.int32), plain(matrix.data)


def probabilities(scores: Floats, starts: Ints) -> Floats:
    """Return the softmax within each list."""
    sizes = np.diff(starts)
    firsts = starts[:-1][sizes > 0]
    sizes = sizes[sizes > 0]
    odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, firsts), sizes))
    return np.asarray(odds / np.repeat(np.add.reduceat(odds, firsts), sizes))


@compiled
def weigh(
    ends: Ints, columns: Ints, values: Floats, weights: Floats, first: Floats
) -> tuple[Floats, Floats]:
    """Return `first` plus each row's weighted sum, and a bound on its rounding error."""
    scores = np.empty(len(first))
    errors = np.empty(len(first))
    for row in range(len(first)):
        score = first[row]
        size = abs(first[row])
        terms = 2
        for k in range(ends[row], ends[row + 1]):
            term = weights[columns[k]] * values[k]
            score += term
            size += abs(term)
            terms += term != 0
        scores[row] = score
        errors[row] = size * terms * 2.0**-51
    return scores, errors


@compiled
def worst_of_top(scores: Floats, errors: Floats, starts: Ints, losses: Floats) -> Floats:
    """Return, for each list, the greatest loss of a candidate that might have the top score."""
    worst = np.ones(len(starts) - 1)
    for i in range(len(worst)):
        if starts[i] == starts[i + 1]:
            continue
        top = -np.inf
        loss = 0.0
        for row in range(starts[i], starts[i + 1]):
            top = max(top, scores[row] - errors[row])
        for row in range(starts[i], starts[i + 1]):
            if scores[row] + errors[row] >= top:
                loss = max(loss, losses[row])
        worst[i] = loss
    return worst
