"""How far a learner's true error lies above the Bayes error, and why.

With h* the best predictor of a class, L(h) - L(Bayes) = [L(h) - L(h*)] + [L(h*) - L(Bayes)]:
estimation (variance) plus approximation (bias). Both need the distribution, so they can be shown
on a known one and never certified.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Floats
from errbound.bounds import checks
from errbound.errors import InputError
from errbound.simulate.distribution import Distribution, Expectation, Loss, generator
from errbound.wording import listed

_DRAWS = 20_000


class Split(NamedTuple):
    """One rung's mean true loss, which is `bayes + approximation + estimation`.

    Attributes
    ----------
    name
        The rung's name in the ladder.
    loss
        The true loss of its fits, averaged over the samples.
    bayes
        The least loss that any predictor can have.
    approximation
        How far the best predictor of the rung's class is above that: the bias.
    estimation
        How far the fits are above that best predictor: the variance.
    standard_error
        That of the mean over the samples.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from errbound.simulate import FiniteTable, split_excess_error
    >>> source = FiniteTable([[0.75, 0], [0, 0.25]])
    >>> (split,) = split_excess_error(source, {"constant": DummyClassifier()}, rows=200)
    >>> split.name, split.loss
    ('constant', 0.25)
    """

    name: str
    loss: float
    bayes: float
    approximation: float
    estimation: float
    standard_error: float


def split_excess_error(
    distribution: Distribution,
    ladder: Mapping[str, Any],
    rows: int,
    *,
    best: Mapping[str, Any] | None = None,
    loss: Loss | None = None,
    repeats: int = 20,
    many_rows: int = 20_000,
    draws: int = _DRAWS,
    seed: int = 0,
) -> list[Split]:
    """Split each rung's excess error into approximation and estimation.

    Parameters
    ----------
    distribution, rows
        What each sample is drawn from, and its size.
    ladder
        Learners by name. Each is a scikit-learn estimator, or a function from `X, y` to a
        predictor.
    best
        The best predictor of a rung's class, by name, where it is known. Elsewhere the best of the
        rung's fits stands in. That can only overstate approximation, and does so for good if the
        learner minimises another loss.
    loss, draws
        As in `Distribution.expected_loss`.
    repeats
        How many samples to draw. Every learner is fitted to the same ones.
    many_rows
        The size of one more sample, whose fit may also stand in for the best predictor.
    seed
        Fixes the samples and the Monte Carlo draws.

    Returns
    -------
    list[Split]
        One for each rung, in order.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from errbound.simulate import FiniteTable, split_excess_error
    >>> source = FiniteTable([[0.75, 0], [0, 0.25]])
    >>> (split,) = split_excess_error(source, {"constant": DummyClassifier()}, rows=200)
    >>> split.bayes, split.approximation, split.estimation
    (0.0, 0.25, 0.0)
    """
    if not isinstance(ladder, Mapping) or not ladder:
        raise InputError("ladder= must map each candidate's name to its learner")
    unknown = [name for name in best or () if name not in ladder]
    if unknown:
        raise InputError(f"best names {listed(unknown)}, which ladder= lacks")
    bench = _Bench(distribution, loss, draws, seed)
    splits = []
    bayes = bench.bayes()
    for name, learner in ladder.items():
        losses = bench.losses(learner, rows, repeats)
        if best and name in best:
            least = bench.loss_of(best[name])
        else:
            X, y = distribution.sample(many_rows, seed)
            limit = _fit(learner, X, y)
            least = min(bench.loss_of(limit), float(losses.min()))
        mean, error = _mean(losses)
        approximation = least - bayes
        estimation = mean - least
        splits.append(Split(name, mean, bayes, approximation, estimation, error))
    return splits


def excess_error_curve(
    distribution: Distribution,
    learner: Any,
    sizes: Sequence[int],
    *,
    loss: Loss | None = None,
    repeats: int = 20,
    draws: int = _DRAWS,
    seed: int = 0,
) -> dict[int, Expectation]:
    """Return a learner's mean true loss above the Bayes rule's, for each size of sample.

    For maximum likelihood it tends to 0 if the model holds the distribution, and need not
    otherwise.

    Parameters
    ----------
    distribution
        What the samples are drawn from.
    learner
        A scikit-learn estimator, or a function from `X, y` to a predictor.
    sizes
        The numbers of rows to fit to.
    loss, repeats, draws, seed
        As in `split_excess_error`.

    Returns
    -------
    dict[int, Expectation]
        The excess loss by size, with its standard error over the samples.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from errbound.simulate import FiniteTable, excess_error_curve
    >>> source = FiniteTable([[0.75, 0], [0, 0.25]])
    >>> excess_error_curve(source, DummyClassifier(), [200])[200].value
    0.25
    """
    bench = _Bench(distribution, loss, draws, seed)
    bayes = bench.bayes()
    return {rows: _mean(bench.losses(learner, rows, repeats) - bayes) for rows in sizes}


class _Bench(NamedTuple):
    """Scores all predictors on the same draws, so that none can come out below the Bayes rule."""

    distribution: Distribution
    loss: Loss | None
    draws: int
    seed: int

    def loss_of(self, predictor: Any) -> float:
        source = self.distribution
        return source.expected_loss(predictor, self.loss, draws=self.draws, seed=self.seed).value

    def bayes(self) -> float:
        return self.loss_of(lambda X: self.distribution.bayes_rule(X, self.loss))

    def losses(self, learner: Any, rows: int, repeats: int) -> Floats:
        """Return the true loss of the learner's fit to each of `repeats` samples."""
        rng = generator(self.seed)
        repeats = checks.count("repeats", repeats, low=2)
        losses = []
        for _ in range(repeats):
            X, y = self.distribution.sample(rows, rng)
            losses.append(self.loss_of(_fit(learner, X, y)))
        return np.array(losses)


def _fit(learner: Any, X: Array, y: Array) -> Any:
    if hasattr(learner, "fit"):
        from sklearn.base import clone

        return clone(learner).fit(X, y)
    if not callable(learner):
        raise InputError(
            f"a {type(learner).__name__} cannot learn; pass an estimator or a function of X and y"
        )
    return learner(X, y)


def _mean(values: Floats) -> Expectation:
    return Expectation(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))
