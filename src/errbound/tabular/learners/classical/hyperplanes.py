"""A linear classifier on a kernel's features."""

import math

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.classical.feature_maps import Landmarks, Monomials
from errbound.tabular.learners.encoding import Layout

_LARGEST = 2**22  # with 500 features of 18 bits, sums stay within a double's 53


class Hyperplanes(State, frozen=True, tag="Hyperplanes"):
    """One weight vector for each class. Only the margin bound reads the last three fields."""

    basis: Landmarks | Monomials
    weights: Ints  # (basis.size, classes)
    unit: float  # the posterior's mean is unit * weights
    centre: Floats  # the prior's mean, of the same shape
    theta: float = 0.0  # the lead below which a rival counts against a row

    def check(self, layout: Layout, classes: int) -> None:
        self.basis.check(layout)
        require_array(self.weights, np.int64, [self.basis.size, classes], "weights")
        require(np.all((self.weights >= -_LARGEST) & (self.weights <= _LARGEST)), "weights")
        require_array(self.centre, np.float64, self.weights.shape, "prior")
        require(0 <= self.unit < math.inf and 0 <= self.theta < math.inf, "scale")

    def apply(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weights.astype(np.float64))

    def to_graph(self, features: Tensor) -> Tensor:
        return features @ self.weights


def from_real(basis: Landmarks | Monomials, weights: Floats) -> Hyperplanes:
    unit = float(np.abs(weights).max()) / _LARGEST or 1.0
    return Hyperplanes(
        basis, np.round(weights / unit).astype(np.int64), unit, np.zeros(weights.shape)
    )
