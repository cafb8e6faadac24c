"""Calibrated members, pooled with the weights that give the labels their shortest code."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor, concatenate, constant
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.bayes import Bayes
from errbound.tabular.learners.boosting import Boosting
from errbound.tabular.learners.calibration import probabilities
from errbound.tabular.learners.discriminant import Discriminant
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.forest import Forest, MeanForest
from errbound.tabular.learners.kernel_machine import Kernel
from errbound.tabular.learners.ladder import Candidate
from errbound.tabular.learners.network import Network
from errbound.tabular.learners.sparse_encoding import Encoded, Forms, dense_part
from errbound.tabular.learners.sparse_ridge import SparseRidge
from errbound.tabular.learners.supplied import Supplied
from errbound.tabular.learners.training_set import TrainingSet

Predictor = (
    Bayes
    | Boosting
    | Discriminant
    | Forest
    | Kernel
    | MeanForest
    | Network
    | SparseRidge
    | Supplied
)

_FLOOR = 1e-4  # under each member's probabilities, so that none has a veto
_PULL = 8.0  # nats per squared unit of weight, toward the members that are best alone
LEAST_WEIGHT = 0.02


class Member(State, frozen=True):
    predictor: Predictor
    sharpness: float
    prior: float
    weight: float


class Mixture(State, frozen=True, tag="Mixture"):
    """The product of the members' probabilities, each to the power of its weight.

    With no members it gives the classes' shares, and so guesses the commonest.
    """

    log_prior: Floats  # (classes,)
    members: tuple[Member, ...]
    shift: Floats | None = None  # (classes,): added to the logits, if the classes were weighted

    def check(self, layout: Layout, classes: int) -> None:
        require_array(self.log_prior, np.float64, [classes], "class shares")
        if self.shift is not None:
            require_array(self.shift, np.float64, [classes], "class weights")
        for member in self.members:
            require(math.isfinite(member.sharpness + member.prior + member.weight), "member")
            member.predictor.check(layout, classes)

    def decide(self, x: Encoded) -> Ints:
        return np.asarray(self.probabilities(x).argmax(axis=1))

    def probabilities(self, x: Encoded) -> Floats:
        return self.pool((scores_of(member.predictor, x) for member in self.members), len(x))

    def pool(self, each: Iterable[Floats], rows: int) -> Floats:
        """Return the probabilities that follow from `each` member's scores."""
        pooled = np.zeros((rows, len(self.log_prior)))
        for member, scores in zip(self.members, each, strict=True):
            pooled += member.weight * _opinion(
                scores, member.sharpness, member.prior, self.log_prior
            )
        if self.shift is not None:
            pooled += self.shift
        shares = probabilities(pooled, 1, not self.members, self.log_prior)
        # A tie must not be settled by the last bit of a logarithm, which varies by machine.
        shares = np.round(shares * 2.0**32)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def to_graph(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Export `probabilities` and `decide`, for one encoded row."""
        pooled = constant(self.log_prior[None])
        if self.members:
            each = concatenate([scores_to_graph(m.predictor, x) for m in self.members], axis=0)
            logits = each * [[m.sharpness] for m in self.members]
            logits += [m.prior * self.log_prior for m in self.members]
            opinions = (logits.apply("Softmax") + _FLOOR).apply("Log")
            pooled = (opinions * [[m.weight] for m in self.members]).sum(axis=0)
        if self.shift is not None:
            pooled += self.shift
        shares = (pooled.apply("Softmax") * 2.0**32).apply("Round")
        shares /= shares.sum(axis=1)
        return shares, shares.argmax()


def scores_of(predictor: Predictor, x: Encoded) -> Floats:
    if isinstance(x, Forms) and isinstance(predictor, SparseRidge):
        return predictor.scores(x.sparse)
    if isinstance(x, Forms) and isinstance(predictor, Supplied):
        assert x.supplied is not None
        return predictor.scores(x.supplied)
    return predictor.scores(dense_part(x))


def scores_to_graph(predictor: Predictor, x: Tensor) -> Tensor:
    """Export a member's `scores`, for one encoded row."""
    assert not isinstance(predictor, SparseRidge | Supplied)  # `export` refuses their models
    return predictor.to_graph(x)


def _opinion(scores: Floats, sharpness: float, prior: float, log_prior: Floats) -> Floats:
    return np.asarray(np.log(probabilities(scores, sharpness, prior, log_prior) + _FLOOR))


def mix(candidates: Sequence[Candidate], training_set: TrainingSet) -> tuple[Mixture, Floats]:
    """Return the mixture and each candidate's weight in it, which is 0 for those left out."""
    log_prior, weights = training_set.log_prior, np.zeros(len(candidates))
    if candidates:
        trials = [candidate.trial for candidate in candidates]
        opinions = np.array([_opinion(t.scores, *t.calibration[:2], log_prior) for t in trials])
        alone = np.array([trial.bits for trial in trials]) ** -4
        scored = slice(training_set.first_scored, None)
        row_weights = training_set.effective_weights(scored)
        weights = _weights(opinions, training_set.y[scored], alone / alone.sum(), row_weights)
        weights[weights < LEAST_WEIGHT] = 0
    members = tuple(
        Member(predictor, trial.calibration.sharpness, trial.calibration.prior, float(weight))
        for (predictor, trial), weight in zip(candidates, weights, strict=True)
        if weight
    )
    return Mixture(log_prior, members, training_set.class_shift), weights


def _weights(opinions: Floats, y: Ints, start: Floats, row_weights: Floats | None) -> Floats:
    """Minimise the labels' code length under `opinions`, of shape (members, rows, classes)."""
    from scipy import optimize

    counts = np.ones(len(y)) if row_weights is None else row_weights
    of_labels = opinions[:, np.arange(len(y)), y]
    of_labels *= counts
    of_labels = of_labels.sum(axis=1)
    flat = opinions.reshape(len(opinions), -1)

    def length(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(weights @ flat).reshape(len(y), -1)
        totals, gap = odds.sum(axis=1), weights - start
        nats = (counts * np.log(totals)).sum() - weights @ of_labels + _PULL * (gap @ gap) / 2
        expected = odds / (totals / counts)[:, None]
        return float(nats), flat @ expected.ravel() - of_labels + _PULL * gap

    bounds = [(0, 4)] * len(start)
    optimum = optimize.minimize(length, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6)
    return np.array(optimum.x)
