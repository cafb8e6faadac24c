"""Numbers cut into bins of about equal count, for the families that work on counts."""

from collections.abc import Sequence

import numpy as np

from errbound.arrays import Floats, Ints

_SAMPLE = 50_000


def find_edges(x: Floats, numeric: int, bins: int) -> list[Floats]:
    """Return each numeric column's inner edges. A value on an edge is in the lower bin."""
    edges = []
    for column in np.sort(x[:_SAMPLE, :numeric].T, axis=1):
        steps = np.flatnonzero(column[1:] > column[:-1])
        if len(steps) >= bins:
            # Half by count and half by distinct value: a column that is mostly zeros still
            # gets bins for the rest.
            rank = steps / len(column) + np.arange(len(steps)) / len(steps)
            wanted = np.linspace(rank[0], rank[-1], bins + 1)[1:-1]
            steps = steps[np.unique(np.searchsorted(rank, wanted))]
        low, high = column[steps], column[steps + 1]
        middle = (low + high) / 2
        edges.append(np.where(middle < high, middle, low))
    return edges


def to_bins(x: Floats, edges: Sequence[Floats]) -> Ints:
    """Return the bin of each number and the code of each category."""
    bins = np.empty(x.shape, dtype=np.uint16)
    for place, inner in enumerate(edges):
        bins[:, place] = np.searchsorted(inner, x[:, place])
    bins[:, len(edges) :] = x[:, len(edges) :]
    return bins


def bin_offsets(edges: Sequence[Floats], sizes: Sequence[int]) -> Ints:
    """Return where each column's bins start when all are laid end to end, and the total."""
    return np.cumsum([0, *(len(inner) + 1 for inner in edges), *sizes])
