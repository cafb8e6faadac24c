"""Distributions written out as a table, so that every expectation is a finite sum."""

import math
from typing import Any

import numpy as np
from scipy.special import softmax

from errbound.arrays import Array, Floats, Ints
from errbound.bounds import checks
from errbound.data.candidates import CandidateLists
from errbound.errors import InputError
from errbound.simulate.distribution import (
    DRAWS,
    Classification,
    Expectation,
    Loss,
    Seed,
    generator,
    losses_of,
    normalised,
    numbers,
)


class FiniteTable(Classification):
    """The distribution D(x, y) on finitely many inputs.

    Parameters
    ----------
    joint
        Weights of shape (inputs, classes), which are scaled to a sum of 1.
    inputs
        The distinct inputs, of shape (inputs, columns). The default is one column that counts from
        0.

    Examples
    --------
    >>> from errbound.simulate import FiniteTable
    >>> table = FiniteTable([[0.4, 0.1], [0.2, 0.3]])
    >>> table.bayes_rule([[0], [1]]).tolist(), str(table.bayes_error)
    ([0, 1], '0.3000 (exact)')
    """

    def __init__(self, joint: Any, inputs: Any = None) -> None:
        self.joint = normalised("joint", joint, 2)
        cells, self.classes = self.joint.shape
        if inputs is None:
            inputs = np.arange(cells)[:, None]
        self.inputs = numbers("inputs", inputs, 2, 3)
        if len(self.inputs) != cells:
            raise InputError(f"joint has {cells:,} rows, but there are {len(self.inputs):,} inputs")
        self._cell_of = {key: cell for cell, key in enumerate(_keys(self.inputs))}
        if len(self._cell_of) < cells:
            raise InputError("an input is listed twice; add up its rows of joint")

    def sample(self, rows: int, seed: Seed = 0) -> tuple[Array, Ints]:
        rows = checks.count("rows", rows, low=1)
        drawn = generator(seed).choice(self.joint.size, rows, p=self.joint.ravel())
        cells, labels = np.divmod(drawn, self.classes)
        return self.inputs[cells], labels

    def cells(self, X: Any) -> Ints:
        """Return the row of the table that each input is."""
        try:
            return np.array([self._cell_of[key] for key in _keys(numbers("X", X, 2, 3))])
        except KeyError:
            raise InputError("X holds an input that is not in the table") from None

    def posterior(self, X: Any) -> Floats:
        weights = self.joint[self.cells(X)]
        weights[~weights.any(axis=1)] = 1  # an input that never occurs
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def expected_loss(
        self, predictor: Any, loss: Loss | None = None, *, draws: int = DRAWS, seed: Seed = 0
    ) -> Expectation:
        return Expectation(math.fsum(self._risks(self.inputs, self.joint, predictor, loss)))


def _keys(inputs: Floats) -> list[bytes]:
    return [row.tobytes() for row in inputs + 0.0]  # adding 0 makes -0 and 0 one input


class PlantedLists(FiniteTable):
    """A pool of equally likely lists, whose correct candidate follows a log-linear model.

    An input is a list, of shape (candidates, features), and its label is the position of the
    correct candidate. That is drawn with probability proportional to exp(weights . features), so
    the Bayes rule ranks by the planted weights, and longer weights make it err less.

    Parameters
    ----------
    weights
        One for each feature. With all of them 0, every reranker is as good as any other.
    candidates
        How many each list has.
    lists
        How many the pool has. A true loss is summed over these alone.
    seed
        Draws the pool's features, which are standard normal.

    Examples
    --------
    >>> from errbound.simulate import PlantedLists
    >>> X, y = PlantedLists([2, -1, 0], candidates=4).sample(10)
    >>> X.shape, y.shape
    ((10, 4, 3), (10,))
    """

    def __init__(
        self, weights: object, candidates: int = 4, lists: int = 1000, seed: Seed = 0
    ) -> None:
        self.weights = numbers("weights", weights, 1)
        lists = checks.count("lists", lists, low=1)
        candidates = checks.count("candidates", candidates, low=2)
        pool = generator(seed).standard_normal((lists, candidates, len(self.weights)))
        super().__init__(softmax(np.dot(pool, self.weights), axis=1), pool)

    def as_lists(
        self, X: Any, y: Any = None, loss: Loss | None = None, **options: Any
    ) -> CandidateLists:
        """Return a sample as a reranker takes it. `options` are those of `CandidateLists`.

        A candidate's loss is `loss(y, its position)`; by default, whether it is the wrong one.
        """
        X = numbers("X", X, 3)
        lists, size, features = X.shape
        losses: Any = None
        if y is not None:
            if np.shape(y) != (lists,):
                raise InputError(f"y must give one position for each of the {lists:,} lists")
            losses = losses_of(loss, np.repeat(y, size), np.tile(np.arange(size), lists))
            if loss is None:
                losses = losses.astype(bool)
        starts = np.arange(lists + 1) * size
        return CandidateLists(X.reshape(-1, features), starts, losses, **options)
