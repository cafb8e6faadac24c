"""A sum of a few terms with small whole weights: a sparse linear model, or a vote of stumps."""

import math

import numpy as np

from errbound.arrays import Floats
from errbound.data.graph import Tensor, constant
from errbound.data.state import State, require
from errbound.tabular.learners.classical.grid import Grid, count_bits
from errbound.tabular.learners.encoding import Layout

MOST_PRECISION = 8


class Term(State, frozen=True):
    """Adds `weight` times a value to the score of the class `output`."""

    feature: int
    place: int  # a threshold or a code; 0 for a standard score
    output: int
    weight: int


def term_values(features: Floats, grid: Grid, stumps: bool, feature: int, place: int) -> Floats:
    if feature >= grid.numeric:
        return np.asarray(features[:, feature] == place)
    return np.asarray(features[:, feature] > place) if stumps else features[:, grid.width + feature]


def outputs(classes: int) -> range:
    """Return the classes that may have terms. Of two, one is enough."""
    return range(classes == 2, classes)


class Additive(State, frozen=True, tag="Additive"):
    basis: Grid
    stumps: bool  # whether a number enters by a threshold, or by its standard score
    precision: int  # a weight is one of the 2^precision values from +-1 to +-2^(precision - 1)
    terms: tuple[Term, ...]
    bias: tuple[int, ...]  # for each class, the first being 0

    def check(self, layout: Layout, classes: int) -> None:
        self.basis.check(layout)
        require(1 <= self.precision <= MOST_PRECISION, "precision")
        require(len(self.bias) == classes and self.bias[0] == 0, "bias")
        require(all(abs(bias) < 2**31 for bias in self.bias), "bias")
        require(
            len({(t.feature, t.place, t.output) for t in self.terms}) == len(self.terms), "terms"
        )
        for term in self.terms:
            require(0 <= term.feature < layout.width and term.output in outputs(classes), "term")
            require(0 <= term.place < self._places(term.feature), "term")
            require(0 < abs(term.weight) <= 2 ** (self.precision - 1), "weight")

    def _places(self, feature: int) -> int:
        linear = feature < self.basis.numeric and not self.stumps
        return 1 if linear else self.basis.options(feature)

    def support_bits(self) -> float:
        """Return the bits for how many terms there are, and for which.

        Each term names its feature, place and class. The k terms differ and their order means
        nothing, so the set has the weight of all k! sequences.
        """
        choices = self.basis.width * len(outputs(len(self.bias)))
        named = math.fsum(math.log2(choices * self._places(term.feature)) for term in self.terms)
        return count_bits(len(self.terms)) + named - math.log2(math.factorial(len(self.terms)))

    def bits(self) -> float:
        weights = math.log2(MOST_PRECISION) + len(self.terms) * self.precision
        biases = math.fsum(count_bits(abs(bias)) + (bias != 0) for bias in self.bias[1:])
        return self.support_bits() + weights + biases

    def apply(self, features: Floats) -> Floats:
        scores = np.repeat(np.array(self.bias, dtype=float)[:, None], len(features), axis=1)
        for term in self.terms:
            values = term_values(features, self.basis, self.stumps, term.feature, term.place)
            scores[term.output] += term.weight * values
        return scores.T

    def to_graph(self, features: Tensor) -> Tensor:
        """Export `apply`. Every sum is exact, so their order makes no difference."""
        if not self.terms:
            return constant([self.bias], np.float64)
        columns = np.array([term.feature for term in self.terms])
        places = [term.place for term in self.terms]
        is_number = columns < self.basis.numeric
        bins = features.take(columns)
        if self.stumps:
            of_numbers = (bins > places).astype(np.float32)
        else:
            of_numbers = features.take(np.where(is_number, self.basis.width + columns, columns))
        values = of_numbers.where(constant(is_number[None]), bins.equals(places).astype(np.float32))
        weights = np.zeros((len(self.terms), len(self.bias)))
        for row, term in zip(weights, self.terms, strict=True):
            row[term.output] = term.weight
        return values.astype(np.float64) @ weights + self.bias
