"""Columns made from pairs of columns, for what a tree would have to spell out split by split.

A ratio tells apart two numbers that move together, such as a length and a width. A table holds the
target's mean for each pair of bins, such as a month and a day.
"""

from itertools import combinations

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor, constant
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.binning import bins_to_graph, find_edges, to_bins
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.tabular.learners.training_set import TrainingSet

_LEAST_CORRELATION = 0.4  # of the ranks
_MOST_RATIOS, _MOST_TABLES = 16, 3
_CORRELATED_ROWS, _SEARCHED_ROWS = 2000, 20_000
_MOST_CORRELATED, _MOST_SEARCHED = 200, 24  # columns
_LEAST_VALUES = 8  # of a number in a ratio
_FAR_BELOW = -64.0  # an origin from which the ratio of two numbers acts as their difference
_TINY = np.float32(1e-6)
_BINS = 40  # along each side of a table
_SMOOTHING = 10.0  # rows that pull a cell toward the overall mean
_LEAST_GAIN = 0.003  # the share of the residuals' variance that a table must explain
_BLOCKS = 20  # of units; a training row's cell holds the mean of the blocks before its own


class Ratios(State, frozen=True):
    """The first number's share in the sum of two, each measured from its origin."""

    columns: Ints  # (2, ratios)
    origins: Floats  # (2, ratios)

    @property
    def width(self) -> int:
        return int(self.columns.shape[1])

    def check(self, layout: Layout) -> None:
        require_array(self.columns, np.int32, [2, None], "columns of a ratio")
        require_array(self.origins, np.float32, self.columns.shape, "origins of a ratio")
        require(np.all((self.columns >= 0) & (self.columns < layout.numeric)), "columns of a ratio")

    def __call__(self, x: Floats) -> Floats:
        first = np.maximum(x[:, self.columns[0]] - self.origins[0], _TINY)
        second = np.maximum(x[:, self.columns[1]] - self.origins[1], _TINY)
        return np.asarray(first / (first + second))

    def to_graph(self, x: Tensor) -> Tensor:
        first = (x.take(self.columns[0]) - self.origins[0]).apply("Max", _TINY)
        second = (x.take(self.columns[1]) - self.origins[1]).apply("Max", _TINY)
        share: Tensor = first / (first + second)
        return share


class PairTable(State, frozen=True):
    """A number for each pair of bins. A cell that few units share holds 0, the overall mean."""

    columns: tuple[int, int]
    edges: tuple[Floats, Floats]
    means: Floats  # (bins of the first, bins of the second)

    @property
    def width(self) -> int:
        return 1

    def check(self, layout: Layout) -> None:
        require(all(0 <= column < layout.width for column in self.columns), "columns of a table")
        for inner in self.edges:
            require_array(inner, np.float32, [None], "edges of a table")
        shape = [len(inner) + 1 for inner in self.edges]
        require_array(self.means, np.float32, shape, "means of a table")

    def __call__(self, x: Floats) -> Floats:
        bins = to_bins(x[:, self.columns], self.edges)
        return np.asarray(self.means[bins[:, :1], bins[:, 1:]])

    def to_graph(self, x: Tensor) -> Tensor:
        bins = bins_to_graph(x.take(np.array(self.columns)), self.edges, 2)
        cell = (bins * [self.means.shape[1], 1]).sum(axis=1).astype(np.int64)
        return constant(self.means.ravel()).take(cell, axis=0)


def find_ratios(training_set: TrainingSet) -> Ratios | None:
    """Pair the numbers whose ranks agree most. No label is read."""
    from scipy.stats import rankdata

    x = training_set.x[:_CORRELATED_ROWS]
    free = _free_columns(training_set, training_set.layout.numeric)[:_MOST_CORRELATED]
    usable = np.array([c for c in free if len(np.unique(x[:, c])) >= _LEAST_VALUES], np.int32)
    if len(usable) < 2:
        return None
    pairs = np.array(np.triu_indices(len(usable), 1))
    correlations = np.abs(np.corrcoef(rankdata(x[:, usable].T, axis=1)))[*pairs]
    best = np.argsort(-correlations.round(9), kind="stable")[: min(len(usable), _MOST_RATIOS)]
    best = best[correlations[best] > _LEAST_CORRELATION]
    if not len(best):
        return None
    columns = usable[pairs[:, best]]
    origins = np.full(columns.shape, _FAR_BELOW, np.float32)
    if training_set.origins is not None:
        are_amounts = (x.min(axis=0)[columns] >= training_set.origins[columns]).all(axis=0)
        origins[:, are_amounts] = training_set.origins[columns[:, are_amounts]]
    return Ratios(np.ascontiguousarray(columns), origins)


def find_tables(
    training_set: TrainingSet, target: Floats, residuals: Floats, used: Ints
) -> list[tuple[PairTable, Floats]]:
    """Return tables of the `target` for the pairs of columns that best explain a fit's `residuals`.

    `used` counts that fit's splits on each column. A table comes with its column for these rows,
    in which no row's value has seen its own unit's target.
    """
    x, layout = training_set.x, training_set.layout
    free = _free_columns(training_set, layout.width)
    columns = np.sort(free[np.argsort(-used[free], kind="stable")[:_MOST_SEARCHED]])
    numbers = columns[columns < layout.numeric]
    some = x[: min(len(residuals), _SEARCHED_ROWS)]
    edges = find_edges(some[:, numbers], len(numbers), training_set.unit_of_row[: len(some)], _BINS)
    for column in columns[len(numbers) :]:  # the commonest levels come first
        levels = min(layout.sizes[column - layout.numeric], _BINS)
        edges.append(np.arange(levels - 1, dtype=np.float32) + 0.5)
    bins = to_bins(some[:, columns], edges).T.astype(np.intp, order="C")
    residuals = residuals[: len(some)].astype(np.float64)
    gains = {
        (a, b): _gain(bins[a] * (len(edges[b]) + 1) + bins[b], residuals)
        for a, b in combinations(range(len(columns)), 2)
    }
    return [
        _fit_table(training_set, target, (int(columns[a]), int(columns[b])), (edges[a], edges[b]))
        for a, b in sorted(gains, key=lambda pair: -gains[pair])[:_MOST_TABLES]
        if gains[a, b] > _LEAST_GAIN
    ]


def _free_columns(training_set: TrainingSet, width: int) -> Ints:
    """Leave out those with a direction, which a column made from them would not keep."""
    if training_set.directions is None:
        return np.arange(width)
    return np.flatnonzero(training_set.directions[:width] == 0)


def _gain(cells: Ints, residuals: Floats) -> float:
    """Return the share of the variance that the cells explain, less what chance would give."""
    sums = np.bincount(cells, residuals)
    squares = np.bincount(cells, residuals * residuals)
    explained = (sums * sums - squares) / (np.bincount(cells) + _SMOOTHING)
    return float(explained.sum() / (squares.sum() or 1))


def _fit_table(
    training_set: TrainingSet,
    target: Floats,
    columns: tuple[int, int],
    edges: tuple[Floats, Floats],
) -> tuple[PairTable, Floats]:
    shape = len(edges[0]) + 1, len(edges[1]) + 1
    size = shape[0] * shape[1]
    cells = np.ravel_multi_index(tuple(to_bins(training_set.x[:, columns], edges).T), shape)
    units = training_set.unit_of_row
    weights = training_set.effective_weights()
    if weights is None:
        weights = np.ones(len(cells))

    def means_of(rows: Ints) -> Floats:
        totals = np.bincount(cells[rows], weights[rows], size)
        sums = np.bincount(cells[rows], weights[rows] * target[rows], size)
        means = (sums - totals * (sums.sum() / totals.sum())) / (totals + _SMOOTHING)
        means[count_units(cells[rows], units[rows], size) < SHARED_BY] = 0
        return np.asarray(means, np.float32)

    # Means of all the other units would fall as a row's own target rises, and trees can read that.
    blocks = units * _BLOCKS // training_set.units
    column = np.zeros((len(cells), 1), np.float32)
    for block in np.unique(blocks)[1:]:
        inside = blocks == block
        column[inside, 0] = means_of(np.flatnonzero(blocks < block))[cells[inside]]
    return PairTable(columns, edges, means_of(np.arange(len(cells))).reshape(shape)), column
