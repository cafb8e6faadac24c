"""The questions that a small model may ask of a row, and the price of each in bits."""

import math

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor, concatenate
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.binning import bin_offsets, bins_to_graph, find_edges, to_bins
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.encoding import Layout

_STEPS, _REACH = 64, 6  # a standard score is a multiple of 1/64, from -6 to 6


class Grid(State, frozen=True):
    """Thresholds and scales for the numbers, and the number of codes of each category."""

    edges: tuple[Floats, ...]
    means: Floats
    spreads: Floats
    sizes: tuple[int, ...]

    @property
    def numeric(self) -> int:
        return len(self.edges)

    @property
    def width(self) -> int:
        return len(self.edges) + len(self.sizes)

    @property
    def offsets(self) -> Ints:
        return bin_offsets(self.edges, self.sizes)

    def check(self, layout: Layout) -> None:
        require((self.numeric, self.sizes) == layout[:2], "grid")
        for inner in self.edges:
            require_array(inner, np.float32, [None], "thresholds")
        require_array(self.means, np.float64, [self.numeric], "means")
        require_array(self.spreads, np.float64, [self.numeric], "spreads")
        require(np.all(self.spreads > 0), "spreads")

    def features(self, x: Floats) -> Floats:
        """Return each feature's bin or code, and after them each number's standard score."""
        scores = np.clip((x[:, : self.numeric] - self.means) / self.spreads, -_REACH, _REACH)
        parts = [to_bins(x, self.edges), np.round(scores * _STEPS) / _STEPS]
        return np.asfortranarray(np.hstack(parts, dtype=np.float32))

    def options(self, feature: int) -> int:
        """Return how many thresholds or codes the feature has."""
        if feature < self.numeric:
            return len(self.edges[feature])
        return self.sizes[feature - self.numeric]

    def test_bits(self, feature: int) -> float:
        """Return the bits that name the feature and one of its thresholds or codes."""
        return math.log2(self.width * max(self.options(feature), 1))

    def to_graph(self, x: Tensor) -> Tensor:
        """Export `features`."""
        if not self.width:
            return x.take([])
        parts = [bins_to_graph(x, self.edges, self.width)]
        if self.numeric:
            numbers = x.take(np.arange(self.numeric)).astype(np.float64)
            scores = ((numbers - self.means) / self.spreads).clip(-_REACH, _REACH)
            parts.append(((scores * _STEPS).apply("Round") / _STEPS).astype(np.float32))
        return concatenate(parts)


def make_grid(prior: EncodedRows, units: int) -> Grid:
    """More units can pay for finer thresholds."""
    numeric, sizes, _ = prior.layout
    edges = find_edges(prior.x, numeric, prior.unit_of_row, min(max(math.isqrt(units), 4), 255))
    numbers = prior.x[:, :numeric].astype(np.float64)
    return Grid(tuple(edges), numbers.mean(axis=0), np.maximum(numbers.std(axis=0), 1e-6), sizes)


def count_bits(count: int) -> float:
    """Return the length of a count from 0 up, under the weights 1 / ((k + 1) (k + 2))."""
    return math.log2((count + 1) * (count + 2))
