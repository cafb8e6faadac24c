"""Distances between rows with numbers and categories, for the kernels."""

from itertools import accumulate

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place, plain, product
from errbound.data.graph import Tensor, concatenate, padded
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.rarity import pooled_numbers

_KNOTS, _RANKED = 32, 20_000  # for a column; and the rows that place them
_REACH = 6.0  # standard deviations; values beyond are clipped
SMOOTHING = np.float32(1e-4)  # added to squared distances whose mean is 1

Knots = tuple[Floats, ...]  # for each numeric feature, (2, any): values, and their images


class Weighted(State, frozen=True, tag="Weighted"):
    """A weighted sum over the features of a squared or absolute gap, or of a mismatch."""

    squared: bool
    knots: Knots
    weights: Floats  # (features,)

    @property
    def width(self) -> int:
        return len(self.weights)

    def check(self, layout: Layout) -> None:
        check_knots(self.knots, layout)
        require_array(self.weights, np.float32, [layout.width], "feature weights")
        require(np.all(self.weights >= 0), "feature weights")

    def embed(self, x: Floats) -> Floats:
        return _warp(x, self.knots)

    def distances(self, points: Floats, centres: Floats) -> Floats:
        """Return the distance from each embedded point to each embedded centre."""
        return _distances(points, centres, self.weights.copy(), len(self.knots), self.squared)

    def to_graph(self, x: Tensor, centres: Floats) -> Tensor:
        """Export `embed` and `distances`, with each rounding of theirs."""
        numeric = len(self.knots)
        parts = [_warp_to_graph(x, self.knots)] if numeric else []
        if self.width > numeric:
            parts.append(x.take(np.arange(numeric, self.width)))
        used = np.flatnonzero(self.weights) if self.weights.any() else np.arange(1)
        gaps = concatenate(parts).take(used).reshape(-1, 1) - centres.T[used]
        has_codes = used[-1] >= numeric
        if has_codes or not self.squared:
            gaps = gaps.apply("Abs")
        if has_codes:  # two codes that differ are 1 apart
            gaps = gaps.apply("Min", np.where(used < numeric, np.inf, 1)[:, None])
        terms = gaps * self.weights[used, None]
        return (terms * gaps if self.squared else terms).sum_in_order()


class Projected(State, frozen=True, tag="Projected"):
    """Euclidean distance after a linear map of the numbers and the one-hot categories.

    The root's kink at 0 is smoothed. It would magnify a float's rounding between repeated rows
    until the kernel was no longer positive definite.
    """

    knots: Knots
    sizes: tuple[int, ...]
    matrix: Floats  # (numbers and levels, width)

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def check(self, layout: Layout) -> None:
        check_knots(self.knots, layout)
        require(self.sizes == layout.sizes, "numbers of levels")
        inputs = layout.numeric + sum(layout.sizes)
        require_array(self.matrix, np.float64, [inputs, None], "projection")

    def embed(self, x: Floats) -> Floats:
        return product(one_hot(x, self.knots, self.sizes), self.matrix).astype(np.float32)

    def distances(self, points: Floats, centres: Floats) -> Floats:
        squares = _distances(points, centres, np.ones(self.width, np.float32), self.width, True)
        squares += SMOOTHING
        return np.sqrt(squares, out=squares)

    def to_graph(self, x: Tensor, centres: Floats) -> Tensor:
        """Export `embed` and `distances`, with each rounding of theirs."""
        point = one_hot_to_graph(x, self.knots, self.sizes) @ self.matrix
        gaps = point.astype(np.float32).reshape(-1, 1) - centres.T
        squares = (gaps * gaps).sum_in_order() + SMOOTHING
        return squares.astype(np.float64).apply("Sqrt").astype(np.float32)  # which rounds exactly


Metric = Weighted | Projected


def check_knots(knots: Knots, layout: Layout) -> None:
    require(len(knots) == layout.numeric, "knots")
    for pairs in knots:
        require_array(pairs, np.float64, [2, None], "knots")
        require(pairs.size, "knots")


def _warp(x: Floats, knots: Knots) -> Floats:
    """Pass each number through its piecewise linear map, which is level beyond its ends."""
    points = x.copy()
    if knots:
        ends = np.fromiter(accumulate(pairs.shape[1] for pairs in knots), np.int64)
        _interpolate(points, plain(np.concatenate(knots, axis=1), np.float64), ends)
    return points


@in_place
def _interpolate(points: Floats, knots: Floats, ends: Ints) -> None:
    """Do as `np.interp` does, to the bit, for all columns at once. Their knots lie end to end."""
    values, images = knots[0], knots[1]
    for i in range(len(points)):
        first = 0
        for f in range(len(ends)):
            value = np.float64(points[i, f])
            at, count = first, ends[f] - first
            while count > 1:  # to the last knot that is not above the value
                half = count // 2
                at += half * (values[at + half] <= value)
                count -= half
            image = images[at]
            if value > values[at] and at + 1 < ends[f]:
                slope = (images[at + 1] - image) / (values[at + 1] - values[at])
                image += slope * (value - values[at])
            points[i, f] = image
            first = ends[f]


def _warp_to_graph(x: Tensor, knots: Knots) -> Tensor:
    """Return the warped numbers alone. Each is the sum of its rises along the map's pieces."""
    starts = padded([values[:-1] for values, _ in knots], 0)
    ends = padded([values[1:] for values, _ in knots], 0)
    rises = padded([np.diff(images) for _, images in knots], 0)
    slopes = np.divide(rises, ends - starts, out=np.zeros(rises.shape), where=ends > starts)
    numbers = x.take(np.arange(len(knots))).astype(np.float64).reshape(-1, 1)
    along = numbers.apply("Max", starts).apply("Min", ends) - starts
    warped: Tensor = (along * slopes).sum(axis=1) + [images[:1] for _, images in knots]
    return warped.astype(np.float32).reshape(1, -1)


def one_hot(x: Floats, knots: Knots, sizes: tuple[int, ...]) -> Floats:
    """Return the warped numbers, then an indicator for each level of each category."""
    numeric = len(knots)
    wide = np.zeros((len(x), numeric + sum(sizes)), dtype=np.float32)
    wide[:, :numeric] = _warp(x[:, :numeric], knots)
    if sizes:
        places = x[:, numeric:].astype(np.int64)
        places += list(accumulate(sizes[:-1], initial=numeric))
        wide[np.arange(len(x))[:, None], places] = 1
    return wide


def one_hot_to_graph(x: Tensor, knots: Knots, sizes: tuple[int, ...]) -> Tensor:
    """Export `one_hot`. The result is in doubles."""
    parts = [_warp_to_graph(x, knots)] if knots else []
    if sizes or not knots:
        codes = x.take(len(knots) + np.repeat(np.arange(len(sizes)), sizes))
        levels = [level for size in sizes for level in range(size)]
        parts.append(codes.equals(levels).astype(np.float32))
    return concatenate(parts).astype(np.float64)


def standard_knots(x: Floats, numeric: int) -> Knots:
    """Map each number to its standard score."""
    numbers = x[:, :numeric].astype(np.float64)
    ends = np.array([-_REACH, _REACH])
    spreads = np.maximum(numbers.std(axis=0), 1e-6)
    return tuple(
        np.array([mean + spread * ends, ends])
        for mean, spread in zip(numbers.mean(axis=0), spreads, strict=True)
    )


def rank_knots(x: Floats, numeric: int, units: Ints) -> Knots:
    """Map each number to its rank, from 0 to 2, with equal values at their middle rank."""
    columns = pooled_numbers(x, numeric, units, _RANKED)
    rows = columns.shape[1]
    places = np.linspace(0, rows - 1, _KNOTS).round().astype(int)
    knots = []
    for column in columns:
        values = np.unique(column[places])
        ranks = np.searchsorted(column, values) + np.searchsorted(column, values, side="right")
        knots.append(np.array([values, ranks / rows]))
    return tuple(knots)


def _distances(
    points: Floats, centres: Floats, weights: Floats, numeric: int, squared: bool
) -> Floats:
    out = np.zeros((len(points), len(centres)), dtype=np.float32)
    _add_distances(points, plain(centres.T), weights, numeric, squared, out)
    return out


@in_place
def _add_distances(
    points: Floats, by_feature: Floats, weights: Floats, numeric: int, squared: bool, out: Floats
) -> None:
    for i in range(len(points)):
        row = out[i]
        for f in range(len(weights)):
            value, weight, centres = points[i, f], weights[f], by_feature[f]
            if weight == 0:
                continue
            if f >= numeric:
                for j in range(len(row)):
                    row[j] += weight * np.float32(value != centres[j])
            elif squared:
                for j in range(len(row)):
                    row[j] += weight * (value - centres[j]) * (value - centres[j])
            else:
                for j in range(len(row)):
                    row[j] += weight * abs(value - centres[j])
