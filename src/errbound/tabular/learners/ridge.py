"""Kernel ridge regression with out-of-sample fits in closed form.

With G the inverse of (gram + penalty * I) and coefficients G @ targets, the residuals of a
unit that was left out are its coefficients times the inverse of its own block of G.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place
from errbound.tabular.learners import triangular

Solution = tuple[Floats, Floats]  # coefficients, and out-of-sample fitted values


def at_penalty(
    gram: Floats,
    targets: Floats,
    starts: Ints,
    penalty: float,
    first: int = 0,
    weights: Floats | None = None,
) -> Solution:
    """Solve by Cholesky's method, in the precision of `gram`, which is overwritten.

    Only the rows from `first` on get fitted values, and `starts` counts from there. Their
    block of G needs just the last block of the factor. A row's weight divides its penalty.
    """
    from scipy import linalg

    gram.flat[:: len(gram) + 1] += penalty if weights is None else penalty / weights
    lower = triangular.factor(gram.T)
    solve = linalg.get_lapack_funcs(
        "potrs", [lower]
    )  # on small grams, cho_solve's checks cost more
    coefficients, _ = solve(lower, targets.astype(gram.dtype), lower=True)
    if first == len(gram):
        return coefficients, targets[first:]
    root = triangular.invert(lower[first:, first:]).T
    _clear_below_diagonal(root)
    return coefficients, targets[first:] - _residuals(root, coefficients[first:], starts)


@in_place
def _clear_below_diagonal(matrix: Floats) -> None:
    for i in range(len(matrix)):
        matrix[i, :i] = 0


def _residuals(root: Floats, coefficients: Floats, starts: Ints) -> Floats:
    """Return each unit's residuals under the fit without it. `root @ root.T` is G."""
    residuals: Floats = coefficients / np.einsum("ij,ij->i", root, root)[:, None]
    for unit in np.flatnonzero(np.diff(starts) > 1):
        rows = slice(starts[unit], starts[unit + 1])
        residuals[rows] = np.linalg.solve(root[rows] @ root[rows].T, coefficients[rows])
    return residuals


def unit_starts(unit_of_row: Ints) -> Ints:
    """Return where each run of equal units starts, and where the last one ends."""
    return np.append(np.flatnonzero(np.diff(unit_of_row, prepend=-1)), len(unit_of_row))


class Block(NamedTuple):
    """A few rows, as `LowRank` takes them."""

    kernel: Floats  # (rows, centres)
    targets: Floats
    weights: Floats | None


class LowRank:
    """Ridge over all rows in the span of a few centres (Nystrom's method), linear in the rows."""

    def __init__(self, centre_gram: Floats, outputs: int) -> None:
        size = len(centre_gram)
        self._norm = centre_gram.astype(np.float64)
        self._norm.flat[:: size + 1] += 1e-4  # centres may repeat
        self._products, self._moments = np.zeros((size, size)), np.zeros((size, outputs))

    def add(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            kernel, targets = block.kernel, block.targets
            if block.weights is not None:
                roots = np.sqrt(block.weights)[:, None]
                kernel, targets = roots * kernel, roots * targets
            self._products += kernel.T @ kernel
            self._moments += kernel.T @ targets

    def solve(self, penalty: float) -> Floats:
        from scipy import linalg

        system = penalty * self._norm
        system += self._products
        lower = triangular.factor(system.T)
        coefficients: Floats = linalg.cho_solve((lower, True), self._moments, check_finite=False)
        return coefficients


class Spectrum:
    """Ridge with an intercept on centred inputs, at any penalty, from one decomposition.

    With `weights` for the rows, the inputs must be centred on their weighted means.
    """

    def __init__(self, inputs: Floats, targets: Floats, weights: Floats | None = None) -> None:
        self._mean = np.average(targets, axis=0, weights=weights)
        self._roots, self._total = np.ones((len(targets), 1)), float(len(targets))
        if weights is not None:
            self._roots, self._total = np.sqrt(weights)[:, None], float(weights.sum())
            inputs, targets = self._roots * inputs, self._roots * targets
        if inputs.shape[1] <= len(inputs):
            squares, self._basis = np.linalg.eigh(inputs.T @ inputs)
        else:
            squares, left = np.linalg.eigh(inputs @ inputs.T)
            kept = squares > 1e-9 * squares[-1]
            squares, self._basis = squares[kept], inputs.T @ left[:, kept] / np.sqrt(squares[kept])
        self._squares, self._rotated = np.maximum(squares, 0), inputs @ self._basis
        self._targets, self._moments = targets, self._rotated.T @ targets

    def weights(self, penalty: float) -> Floats:
        return np.asarray(self._basis @ (self._moments / (self._squares + penalty)[:, None]))

    def left_out(self, penalty: float, starts: Ints) -> Floats:
        """Return the last `starts[-1]` rows' fitted values, each by the fit without its unit."""
        last, shrink = slice(-starts[-1], None), (self._squares + penalty) ** -0.5
        intercept = self._roots[last] * self._total**-0.5
        root = np.hstack([self._rotated[last] * shrink, intercept])  # of the hat matrix
        fitted = root[:, :-1] @ (self._moments * shrink[:, None]) + self._roots[last] * self._mean
        inside = self._targets[last] - fitted
        residuals = left_out_residuals(root, inside, starts)
        return np.asarray((self._targets[last] - residuals) / self._roots[last])


def left_out_residuals(root: Floats, inside: Floats, starts: Ints) -> Floats:
    """Turn a fit's residuals into those without each unit. Its hat matrix is `root @ root.T`."""
    residuals: Floats = inside / (1 - np.einsum("ij,ij->i", root, root))[:, None]
    for unit in np.flatnonzero(np.diff(starts) > 1):
        rows = slice(starts[unit], starts[unit + 1])
        residuals[rows] = _without(root[rows], inside[rows])
    return residuals


def _without(root: Floats, residuals: Floats) -> Floats:
    """Return (I - root @ root.T)^-1 @ residuals, by the smaller of two equal systems."""
    rows, width = root.shape
    if rows <= width:
        return np.linalg.solve(np.eye(rows) - root @ root.T, residuals)
    inner = np.linalg.solve(np.eye(width) - root.T @ root, root.T @ residuals)
    return np.asarray(residuals + root @ inner)
