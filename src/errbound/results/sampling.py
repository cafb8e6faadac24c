"""Which rows of a pool to label: more of those that the model is unsure of, each with a weight.

`guarantee.weighted` says why their weighted mean bounds the pool's own.
"""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.data import vectors
from errbound.guarantee.weighted import MOST_WEIGHT, RowWeights
from errbound.wording import counted, one_line

_MOST_DRAWS = 10**7


@dataclass(frozen=True, repr=False)
class PoolSample:
    """Rows that `sample` drew. Give it to `evaluate` as `sample_weight`, beside their results.

    Attributes
    ----------
    rows
        The position in the pool of each draw. A row may be drawn more than once: label it once,
        and count it each time.
    weights
        Each draw's weight, which is at most 2.
    pool_rows
        How many rows the pool has.
    seed
        The seed that repeats the draws.

    Examples
    --------
    >>> from errbound import sample
    >>> sample([0.9, 0.6, 0.99], rows=2, seed=1).pool_rows
    3
    """

    rows: Ints
    weights: Floats
    pool_rows: int
    seed: int

    def __repr__(self) -> str:
        return one_line(self, f"{counted(len(self.rows), 'draw')} from {self.pool_rows:,} rows")

    def row_weights(self) -> RowWeights:
        return RowWeights(self.weights, MOST_WEIGHT, self.pool_rows, is_whole=True)


def sample(confidence: Any, rows: int, *, seed: int | None = None) -> PoolSample:
    """Draw the rows of a pool to label, favouring those that the model is unsure of.

    The certificate is then for the pool. It holds however wrong the confidences are, and is
    narrower than a uniform sample's if mistakes are rare and mostly among the unsure rows.

    Parameters
    ----------
    confidence
        For each row of the pool, the model's chance of being right, from 0 to 1.
    rows
        How many draws to make, with replacement.
    seed
        Repeats an earlier draw. By default it is picked at random.

    Returns
    -------
    PoolSample
        The positions of the rows to label, and their weights.

    Examples
    --------
    >>> import numpy as np
    >>> from errbound import evaluate, sample
    >>> confidence = np.repeat([0.5, 0.999], [1000, 9000])
    >>> is_wrong = np.arange(10_000) < 500
    >>> drawn = sample(confidence, rows=300, seed=1)
    >>> evaluate("loss", is_wrong[drawn.rows], sample_weight=drawn).main.subject
    '(in the pool of 10,000 rows, from a weighted sample)'
    """
    confidences = vectors.read_values(confidence, "confidence", vectors.UNIT, False) + 0.0
    draws = checks.count("the number of rows", rows, low=1, high=_MOST_DRAWS)
    seed = secrets.randbits(40) if seed is None else checks.count("the seed", seed, high=2**53)

    # Whole numbers of tickets make each chance exact, so that the weights are too.
    doubt = np.sqrt(1 - confidences)
    relative = doubt / doubt.mean() if doubt.any() else np.ones(len(doubt))
    tickets = 2**20 + np.floor(2**20 * relative).astype(np.int64)
    ends = np.cumsum(tickets)
    drawn = np.searchsorted(
        ends, np.random.default_rng(seed).integers(ends[-1], size=draws), "right"
    )
    weights = np.minimum(ends[-1] / (len(tickets) * tickets[drawn]), MOST_WEIGHT)
    return PoolSample(drawn, weights, len(tickets), seed)
