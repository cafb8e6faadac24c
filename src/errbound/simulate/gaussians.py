"""Classes that are mixtures of Gaussians."""

from typing import Any

import numpy as np
from scipy.special import softmax

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.errors import InputError
from errbound.simulate.distribution import (
    Classification,
    Seed,
    generator,
    normalised,
    numbers,
    points,
)


class GaussianMixture(Classification):
    """A mixture of Gaussians, each of which belongs to one class.

    Parameters
    ----------
    means
        Of shape (components, columns).
    covariances
        One variance for all, one for each component, one matrix for all, or a matrix for each
        component.
    weights
        The components' shares. They are equal by default.
    labels
        Each component's class, counted from 0. By default each is a class of its own.

    Examples
    --------
    >>> from errbound.simulate import GaussianMixture
    >>> round(GaussianMixture([[-1], [1]]).bayes_error.value, 2)
    0.16
    """

    def __init__(
        self, means: Any, covariances: Any = 1.0, weights: Any = None, labels: Any = None
    ) -> None:
        self.means = numbers("means", means, 2)
        components, columns = self.means.shape
        self.covariances = _matrices(covariances, components, columns)
        if weights is None:
            weights = [1] * components
        if labels is None:
            labels = range(components)
        self.weights = normalised("weights", weights, 1)
        given = numbers("labels", labels, 1)
        self.labels = np.array([checks.count("a label", label, high=10_000) for label in given])
        if not len(self.weights) == len(self.labels) == components:
            raise InputError(f"give a weight and a label for each of the {components} means")
        self.classes = int(self.labels.max()) + 1
        self._roots = np.linalg.cholesky(self.covariances)

    def sample(self, rows: int, seed: Seed = 0) -> tuple[Floats, Ints]:
        rng = generator(seed)
        rows = checks.count("rows", rows, low=1)
        drawn = rng.choice(len(self.weights), rows, p=self.weights)
        X = rng.standard_normal((rows, self.means.shape[1]))
        for component, (mean, root) in enumerate(zip(self.means, self._roots, strict=True)):
            X[drawn == component] = mean + X[drawn == component] @ root.T
        return X, self.labels[drawn]

    def posterior(self, X: Any) -> Floats:
        X = points(X, self.means.shape[1])
        logs = np.full((len(X), len(self.weights)), -np.inf)
        for component in np.flatnonzero(self.weights):
            root = self._roots[component]
            whitened = np.linalg.solve(root, (X - self.means[component]).T)
            scale = np.log(self.weights[component]) - np.log(np.diag(root)).sum()
            logs[:, component] = scale - np.sum(whitened**2, axis=0) / 2
        return np.asarray(softmax(logs, axis=1) @ (self.labels[:, None] == np.arange(self.classes)))


def _matrices(covariances: Any, components: int, columns: int) -> Floats:
    """Return one covariance matrix for each component."""
    given = numbers("covariances", covariances, 0, 1, 2, 3)
    shape = (components, columns, columns)
    if given.shape not in ((), shape[:1], shape[1:], shape):
        raise InputError(
            f"covariances must be a number or have shape {shape[:1]}, {shape[1:]} or {shape}, "
            f"not {given.shape}"
        )
    if given.ndim < 2:  # variances
        given = given[..., None, None] * np.eye(columns)
    full = np.broadcast_to(given, shape)
    if not np.allclose(full, full.transpose(0, 2, 1)) or np.linalg.eigvalsh(full).min() <= 0:
        raise InputError("each covariance must be symmetric and positive definite")
    return full
