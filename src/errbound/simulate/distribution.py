"""What every known distribution offers: samples, the Bayes rule, and any predictor's true loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.bounds import checks
from errbound.errors import InputError

Seed = int | np.random.Generator
Loss = Callable[[Any, Any], Any]  # from true labels and predictions to each row's loss
DRAWS = 100_000


class Expectation(NamedTuple):
    """A true mean, computed exactly or by Monte Carlo.

    Attributes
    ----------
    value
        The mean, which `float` also gives.
    standard_error
        That of the Monte Carlo estimate. It is 0 if the mean is exact.

    Examples
    --------
    >>> from errbound.simulate import FiniteTable
    >>> FiniteTable([[0.75, 0.25]]).bayes_error
    Expectation(value=0.25, standard_error=0.0)
    """

    value: float
    standard_error: float = 0.0

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        if not self.standard_error:
            return f"{self.value:.4f} (exact)"
        return f"{self.value:.4f} (standard error {self.standard_error:.1g})"


class Distribution(ABC):
    """A known joint distribution of inputs and labels.

    Examples
    --------
    >>> from errbound.simulate import Distribution, FiniteTable
    >>> source: Distribution = FiniteTable([[0.4, 0.1], [0.2, 0.3]])
    >>> print(source.expected_loss(lambda X: [0] * len(X)))
    0.4000 (exact)
    """

    @abstractmethod
    def sample(self, rows: int, seed: Seed = 0) -> tuple[Array, Array]:
        """Return independent draws as `X, y`. A generator given as `seed` is advanced."""

    @abstractmethod
    def bayes_rule(self, X: Any, loss: Loss | None = None) -> Array:
        """Return the prediction of least expected `loss` for each input."""

    @abstractmethod
    def expected_loss(
        self, predictor: Any, loss: Loss | None = None, *, draws: int = DRAWS, seed: Seed = 0
    ) -> Expectation:
        """Return a predictor's mean loss on a fresh row.

        Parameters
        ----------
        predictor : a function of X, or an object with `predict`. It must not be random.
        loss : `loss(y, predictions)` gives each row's loss. The default is the 0-1 loss.
        draws, seed : of the Monte Carlo estimate. A finite domain is summed over, exactly.
        """

    @property
    def bayes_error(self) -> Expectation:
        """The least error that any predictor can have."""
        return self.expected_loss(self.bayes_rule)


class Classification(Distribution):
    """A distribution over the labels 0 to `classes` - 1, whose posterior is known."""

    classes: int

    @abstractmethod
    def posterior(self, X: Any) -> Floats:
        """Return P(y | x), of shape (rows, classes)."""

    def bayes_rule(self, X: Any, loss: Loss | None = None) -> Ints:
        posterior = self.posterior(X)
        labels = np.arange(self.classes)
        table = [losses_of(loss, labels, np.full(self.classes, label)) for label in labels]
        return np.asarray(np.argmin(posterior @ np.transpose(table), axis=1))

    def expected_loss(
        self, predictor: Any, loss: Loss | None = None, *, draws: int = DRAWS, seed: Seed = 0
    ) -> Expectation:
        # A stream of its own: with the sample's, a model would be scored on its training rows.
        X, _ = self.sample(checks.count("draws", draws, low=2), generator(seed).spawn(1)[0])
        risks = self._risks(X, self.posterior(X), predictor, loss)
        return Expectation(float(risks.mean()), float(risks.std(ddof=1) / np.sqrt(len(risks))))

    def _risks(self, X: Array, weights: Floats, predictor: Any, loss: Loss | None) -> Floats:
        """Return each input's loss, summed over the labels by their weights."""
        predictions = predictions_of(predictor, X)
        if loss is None and not np.isin(predictions, np.arange(self.classes)).any():
            raise InputError(
                f"the predictor must return labels from 0 to {self.classes - 1}, "
                f"not {predictions[0]!r}"
            )
        losses = [
            losses_of(loss, np.full(len(X), label), predictions) for label in range(self.classes)
        ]
        return np.asarray(np.sum(weights * np.transpose(losses), axis=1))


def generator(seed: Seed) -> np.random.Generator:
    """Return the generator that a seed stands for."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(checks.count("the seed", seed, high=2**53))


def predictions_of(predictor: Any, X: Array) -> Array:
    """Return what a function or a fitted estimator predicts for each input."""
    predict = getattr(predictor, "predict", predictor)
    if not callable(predict):
        raise InputError(
            f"a {type(predictor).__name__} cannot predict; pass a function or a fitted estimator"
        )
    predictions = np.asarray(predict(X.copy()))
    if predictions.shape[:1] != (len(X),):
        raise InputError(f"the predictor returned shape {predictions.shape} for {len(X):,} inputs")
    return predictions


def losses_of(loss: Loss | None, y: Array, predictions: Array) -> Floats:
    """Return each row's loss, which by default is the 0-1 loss."""
    if loss is None and predictions.ndim != 1:
        raise InputError(
            f"the predictor must return one label a row, not shape {predictions.shape}"
        )
    losses = np.asarray(y != predictions if loss is None else loss(y, predictions), dtype=float)
    if losses.shape != y.shape or not np.isfinite(losses).all():
        raise InputError("the loss must return one finite number for each row")
    return losses


def numbers(name: str, values: Any, *dimensions: int) -> Floats:
    """Return a copy of finite numbers that have one of these numbers of dimensions."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if array.ndim not in dimensions or not array.size or not np.isfinite(array).all():
        wanted = " or ".join(map(str, dimensions))
        raise InputError(
            f"{name} must be finite numbers in {wanted} dimensions; its shape is {array.shape}"
        )
    return array


def normalised(name: str, values: Any, dimensions: int) -> Floats:
    """Return weights scaled to a sum of 1."""
    weights = numbers(name, values, dimensions)
    if weights.min() < 0 or not weights.sum() > 0:
        raise InputError(f"{name} must hold weights of at least 0, and not only zeros")
    return np.asarray(weights / weights.sum())


def points(X: Any, columns: int) -> Floats:
    """Check a table of inputs with so many columns."""
    array = numbers("X", X, 2)
    if array.shape[1] != columns:
        raise InputError(f"X must have {columns} columns, not {array.shape[1]}")
    return array
