"""Two classes in the plane, divided by a polynomial, with some labels flipped."""

from typing import Any

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.simulate.distribution import (
    Classification,
    Expectation,
    Seed,
    generator,
    numbers,
    points,
)


class PolynomialBoundary(Classification):
    """Points uniform on the square [-1, 1]^2, of class 1 above a curve and 0 below it.

    Parameters
    ----------
    coefficients
        Those of the curve's height as a polynomial in the first column, the constant first.
    noise
        The chance that a label is flipped, at most 1/2. It is the Bayes error.

    Examples
    --------
    >>> from errbound.simulate import PolynomialBoundary
    >>> PolynomialBoundary([0, 0, 1], noise=0.1).bayes_rule([[0, 0.5], [1, 0.5]]).tolist()
    [1, 0]
    """

    classes = 2

    def __init__(self, coefficients: Any, noise: float = 0.05) -> None:
        self.coefficients = numbers("coefficients", coefficients, 1)
        self.noise = checks.real("noise", noise, 0, 0.5)

    def sample(self, rows: int, seed: Seed = 0) -> tuple[Floats, Ints]:
        rng = generator(seed)
        rows = checks.count("rows", rows, low=1)
        X = rng.uniform(-1, 1, size=(rows, 2))
        return X, (rng.random(rows) < self.posterior(X)[:, 1]).astype(int)

    def posterior(self, X: Any) -> Floats:
        across, up = points(X, 2).T
        above = up > np.polynomial.polynomial.polyval(across, self.coefficients)
        return np.where(np.c_[~above, above], 1 - self.noise, self.noise)

    @property
    def bayes_error(self) -> Expectation:
        return Expectation(self.noise)
