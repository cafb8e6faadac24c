"""Explicit features for the polynomial and RBF kernels.

Each matrix product is between numbers on a grid coarse enough for it to be exact, so a row's
features do not depend on BLAS or on the other rows. The rounded map is still one fixed map
with the same number of features, which is all that the bounds ask.
"""

import math
from collections import Counter
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from errbound.arrays import Floats
from errbound.data.graph import Tensor, concatenate
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.metric import Knots, check_knots, one_hot, one_hot_to_graph

MOST_FEATURES = 500
_BLOCK = 2048


def on_grid(values: Floats, bits: int) -> Floats:
    """Round to `bits` binary places."""
    return np.asarray(np.round(values * 2.0**bits) / 2.0**bits)


def _on_grid_to_graph(values: Tensor, bits: int) -> Tensor:
    return (values * 2.0**bits).apply("Round") / 2.0**bits


class Inputs(State, frozen=True):
    """Standard scores and one-hot categories, scaled to a mean squared length near 1."""

    knots: Knots
    sizes: tuple[int, ...]

    @property
    def count(self) -> int:
        return len(self.knots) + sum(self.sizes)

    def check(self, layout: Layout) -> None:
        check_knots(self.knots, layout)
        require(self.sizes == layout.sizes, "numbers of levels")

    def embed(self, x: Floats) -> Floats:
        wide = one_hot(x, self.knots, self.sizes).astype(np.float64)
        return on_grid(wide / math.sqrt(max(x.shape[1], 1)), 18)

    def distances(self, points: Floats, centres: Floats) -> Floats:
        """Return the squared distances."""
        lengths = (points * points).sum(axis=1)[:, None] + (centres * centres).sum(axis=1)
        return np.asarray(lengths - 2 * points @ centres.T)

    def directions(self, x: Floats) -> Floats:
        """Return (1, point) at unit length. Scaling a row changes no linear classifier."""
        lifted = np.column_stack([np.ones(len(x)), self.embed(x)])
        return on_grid(lifted / np.sqrt((lifted * lifted).sum(axis=1, keepdims=True)), 24)

    def embed_to_graph(self, x: Tensor) -> Tensor:
        wide = one_hot_to_graph(x, self.knots, self.sizes)
        return _on_grid_to_graph(wide / math.sqrt(max(len(self.knots) + len(self.sizes), 1)), 18)

    def directions_to_graph(self, x: Tensor) -> Tensor:
        point = self.embed_to_graph(x)
        lifted = concatenate([point.like(1), point])
        return _on_grid_to_graph(lifted / (lifted * lifted).sum(axis=1).apply("Sqrt"), 24)


def _in_blocks(features: Callable[[Floats], Floats], x: Floats) -> Floats:
    blocks = np.split(x, range(_BLOCK, len(x), _BLOCK))
    return np.vstack([on_grid(np.clip(features(block), -4, 4), 16) for block in blocks])


class Monomials(State, frozen=True, tag="Monomials"):
    """All monomials up to a degree, weighted so that their inner product is the kernel."""

    inputs: Inputs
    degree: int

    @property
    def size(self) -> int:
        return math.comb(self.inputs.count + self.degree, self.degree)

    def check(self, layout: Layout) -> None:
        self.inputs.check(layout)
        require(1 <= self.degree <= 64 and self.size <= MOST_FEATURES, "degree")

    def powers(self) -> list[tuple[tuple[int, ...], float]]:
        """Return each monomial's factors, where 0 is the constant, and its weight."""
        return [
            (
                factors,
                math.sqrt(
                    math.factorial(self.degree)
                    / math.prod(map(math.factorial, Counter(factors).values()))
                ),
            )
            for factors in combinations_with_replacement(range(self.inputs.count + 1), self.degree)
        ]

    def features(self, x: Floats) -> Floats:
        factors, weights = map(np.array, zip(*self.powers(), strict=True))

        def block(rows: Floats) -> Floats:
            directions, values = self.inputs.directions(rows), weights
            for factor in factors.T:
                values = values * directions[:, factor]
            return values

        return _in_blocks(block, x)

    def to_graph(self, x: Tensor) -> Tensor:
        """Export `features`."""
        factors, weights = map(np.array, zip(*self.powers(), strict=True))
        directions = self.inputs.directions_to_graph(x)
        values = directions.like(weights)
        for factor in factors.T:
            values *= directions.take(factor)
        return _on_grid_to_graph(values.clip(-4, 4), 16)


class Landmarks(State, frozen=True, tag="Landmarks"):
    """The kernel's features within the span of a few centres (Nystrom's method).

    The kernel is RBF if `degree` is 0, with a constant feature added, and else polynomial.
    """

    inputs: Inputs
    degree: int
    gamma: float
    rows: Floats  # (landmarks, layout.width), encoded as rows are
    whitening: Floats  # (landmarks, rank)

    @property
    def size(self) -> int:
        return int(self.whitening.shape[1]) + (self.degree == 0)

    def check(self, layout: Layout) -> None:
        self.inputs.check(layout)
        require(0 <= self.degree <= 64 and 0 <= self.gamma < 1e6, "kernel")
        require_array(self.rows, np.float32, [None, layout.width], "landmarks")
        codes = self.rows[:, layout.numeric :]
        require(np.all((codes >= 0) & (codes < np.array(layout.sizes))), "landmarks")
        require_array(self.whitening, np.float64, [len(self.rows), None], "whitening")

    def kernel(self, x: Floats) -> Floats:
        if self.degree:
            cosines = self.inputs.directions(x) @ self.inputs.directions(self.rows).T
            return on_grid(math.prod([cosines] * self.degree), 20)  # type: ignore[arg-type]
        squares = self.inputs.distances(self.inputs.embed(x), self.inputs.embed(self.rows))
        return on_grid(np.exp(np.maximum(-self.gamma * squares, -30)), 20)

    def features(self, x: Floats) -> Floats:
        def block(rows: Floats) -> Floats:
            values: Floats = self.kernel(rows) @ self.whitening
            return values if self.degree else np.column_stack([np.ones(len(rows)), values])

        return _in_blocks(block, x)

    def to_graph(self, x: Tensor) -> Tensor:
        """Export `features`."""
        if self.degree:
            cosines = self.inputs.directions_to_graph(x) @ self.inputs.directions(self.rows).T
            kernel = cosines
            for _ in range(self.degree - 1):
                kernel *= cosines
        else:
            gaps = self.inputs.embed_to_graph(x) - self.inputs.embed(self.rows)
            squares = (gaps * gaps).sum(axis=1).reshape(1, -1)
            kernel = (squares * -self.gamma).apply("Max", -30).apply("Exp")
        values = _on_grid_to_graph(kernel, 20) @ self.whitening
        if not self.degree:
            values = concatenate([values.like(1), values])
        return _on_grid_to_graph(values.clip(-4, 4), 16)


def make_landmarks(inputs: Inputs, rows: Floats, degree: int = 0, gamma: float = 0.0) -> Landmarks:
    spectrum, basis = np.linalg.eigh(Landmarks(inputs, degree, gamma, rows, rows).kernel(rows))
    kept = spectrum > 1e-4
    whitening = on_grid(basis[:, kept] / np.sqrt(spectrum[kept]), 16)
    return Landmarks(inputs, degree, gamma, rows, np.ascontiguousarray(whitening[:, ::-1]))
