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

    `standard_error` is that of the mean over the samples.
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
    ladder : learners by name. Each is a scikit-learn estimator, or a function from `X, y` to a
        predictor. All are fitted to the same `repeats` samples of `rows` rows.
    best : the best predictor of a rung's class, by name, where it is known. Elsewhere the best of
        the rung's fits stands in, with one more fit to `many_rows` rows. That can only overstate
        approximation, and does so for good if the learner minimises another loss.
    loss, draws : as in `Distribution.expected_loss`.
    """
    if not isinstance(ladder, Mapping) or not ladder:
        raise InputError("the ladder must map each rung's name to its learner")
    if unknown := [name for name in best or () if name not in ladder]:
        raise InputError(f"best names {listed(unknown)}, which the ladder lacks")
    bench, splits = _Bench(distribution, loss, draws, seed), []
    bayes = bench.bayes()
    for name, learner in ladder.items():
        losses = bench.losses(learner, rows, repeats)
        if best and name in best:
            least = bench.loss_of(best[name])
        else:
            limit = _fit(learner, *distribution.sample(many_rows, seed))
            least = min(bench.loss_of(limit), float(losses.min()))
        mean, error = _mean(losses)
        splits.append(Split(name, mean, bayes, least - bayes, mean - least, error))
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
    otherwise. The parameters are those of `split_excess_error`.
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
        rng, repeats = generator(self.seed), checks.count("repeats", repeats, low=2)
        fits = (_fit(learner, *self.distribution.sample(rows, rng)) for _ in range(repeats))
        return np.array([self.loss_of(fit) for fit in fits])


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
