"""Numbers cut into bins of about equal count, for the families that work on counts."""

from collections.abc import Sequence

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place, plain
from errbound.data.graph import Tensor, concatenate, padded
from errbound.tabular.learners.rarity import pooled_numbers

_SAMPLE = 50_000


def find_edges(
    x: Floats, numeric: int, units: Ints, bins: int, rows: int = _SAMPLE
) -> list[Floats]:
    """Return each numeric column's inner edges. A value on an edge is in the lower bin."""
    columns = plain(pooled_numbers(x, numeric, units, rows))
    steps, edges = np.empty(columns.shape[1], np.int64), np.empty(bins, np.float32)
    return [edges[: _set_edges(column, steps, edges)].copy() for column in columns]


@in_place
def _set_edges(ordered: Floats, steps: Ints, edges: Floats) -> int:
    """Write fewer edges than `edges` has room for, and return their number."""
    rows, bins = len(ordered), len(edges)
    distinct = found = passed = 0
    for i in range(rows - 1):
        steps[distinct] = i
        distinct += ordered[i + 1] > ordered[i]
    # Half by count and half by distinct value: a column that is mostly zeros still gets bins
    # for the rest.
    for j in range(distinct):
        if distinct >= bins:
            first = steps[0] / rows
            span = steps[distinct - 1] / rows + (distinct - 1) / distinct - first
            due = min(int((steps[j] / rows + j / distinct - first) / span * bins), bins - 1)
            if due <= passed:
                continue
            passed = due
        low, high = ordered[steps[j]], ordered[steps[j] + 1]
        middle = (low + high) / np.float32(2)
        edges[found], found = middle if middle < high else low, found + 1
    return found


def to_bins(x: Floats, edges: Sequence[Floats]) -> Ints:
    """Return the bin of each number and the code of each category."""
    bins = np.empty(x.shape, dtype=np.uint16)
    numbers = np.empty(len(x), np.uint16)
    for place, inner in enumerate(edges):
        _search(plain(inner, np.float32), plain(x[:, place], np.float32), numbers)
        bins[:, place] = numbers
    bins[:, len(edges) :] = x[:, len(edges) :]
    return bins


@in_place
def _search(edges: Floats, values: Floats, bins: Ints) -> None:
    """Count the edges below each value. No step branches, unlike those of `np.searchsorted`."""
    for i in range(len(values)):
        bins[i] = 0
    left = len(edges)
    while left:
        step = (left + 1) // 2
        for i in range(len(values)):
            bins[i] += step * (edges[np.uint32(bins[i] + step - 1)] < values[i])
        left -= step


def bins_to_graph(x: Tensor, edges: Sequence[Floats], width: int) -> Tensor:
    """Export `to_bins`, for a row of `width` features. The bins are single floats."""
    parts = []
    if edges:
        numbers = x.take(np.arange(len(edges))).reshape(-1, 1)
        passed = (numbers > padded(edges, np.inf)).astype(np.float32)
        parts.append(passed.sum(axis=1).reshape(1, -1))
    if width > len(edges):
        parts.append(x.take(np.arange(len(edges), width)))
    return concatenate(parts)


def bin_offsets(edges: Sequence[Floats], sizes: Sequence[int]) -> Ints:
    """Return where each column's bins start when all are laid end to end, and the total."""
    return np.cumsum([0, *(len(inner) + 1 for inner in edges), *sizes])
