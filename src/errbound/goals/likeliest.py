"""Goals that keep the likeliest class as the answer, and certify something of the scores."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Bools, Floats
from errbound.data.labels import find_class
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.goals.goal import Figures, Outcome, Scored, known
from errbound.goals.least_loss import LeastLoss
from errbound.goals.rules import Likeliest, Rule
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.evidence.goal_fold import Counted
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.metrics.auc import observed_auc, ranking_evidence
from errbound.metrics.probabilities import BRIER, outside_top, read_k, top_k_words
from errbound.wording import listed, quoted


class OfScores(LeastLoss, frozen=True):
    """A goal with no rule to fix."""

    def fix(self, pilot: Scored | None, classes: tuple[str, ...]) -> Rule:
        return Likeliest()


class LeastError(OfScores, frozen=True, tag="error"):
    """The error, as a goal. A classifier takes it when it has no other, and `max_weight`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes", max_weight=3).fit(X, y, sample_weight=y + 1)
    >>> model.certificate_.title
    'error (weighted, with weights up to 3)'
    """

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Mean:
        tally = rows.tally(rows.wrong(rule), options)
        return options.mean("error", [tally], rows.groups is not None)

    def guessing(self, truth: Categories, weights: Floats) -> float:
        return float(1 - np.bincount(truth.codes, weights).max() / weights.sum())


class OfOneClass(OfScores, frozen=True):
    """A goal about one class's probability."""

    positive: Any = None

    vouched = (NATURAL_SHARES,)

    def on(self, classes: Sequence[str]) -> Self:
        if self.positive is not None:
            return replace(self, positive=classes[find_class(self.positive, classes)])
        if len(classes) != 2:
            raise InputError(
                f"this goal is about one class against the rest; name it with --positive "
                f"(positive=): {listed(classes)}"
            )
        return replace(self, positive=classes[1])


class AUC(OfOneClass, frozen=True, tag="auc"):
    """Rank the rows by one class's probability, and bound the area under the ROC curve.

    `predict` still gives the likeliest class, so rank by `predict_proba`.

    Parameters
    ----------
    positive
        The class to rank by. With two classes the area is the same for both, so it may be left out.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, goals
    >>> X, y = make_blobs(150, centers=2, random_state=0)
    >>> model = CertifiedClassifier(family="bayes", goal=goals.AUC()).fit(X, y)
    >>> model.certificate_.quantity
    'AUC'
    """

    takes_weights = False
    is_mean_of_rows = False

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Counted:
        is_positive, scores = rows.of_class(self.positive)
        return ranking_evidence(is_positive, scores, rows.groups, options, self.positive)

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        """Rows of one class alone are ranked no better than by chance."""
        area = observed_auc(*rows.of_class(self.positive), rows.weights)
        return {"AUC": 0.5 if area is None else area} | super().figures(rule, rows)

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        return -outcome.evidence.claim(delta).lower

    def guessing(self, truth: Categories, weights: Floats) -> float:
        return 0.5


class Brier(OfOneClass, frozen=True, tag="brier"):
    """Give good probabilities of one class, and bound their mean squared error.

    Parameters
    ----------
    positive
        The class. With two classes the score is the same for both, so it may be left out.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, goals
    >>> X, y = make_blobs(150, centers=2, random_state=0)
    >>> model = CertifiedClassifier(family="bayes", goal=goals.Brier()).fit(X, y)
    >>> model.certificate_.quantity
    'Brier score'
    """

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Mean:
        tally = rows.tally(_rounded_up(self.row_losses(rule, rows)), options)
        subject = f"of class {quoted(self.positive)}"
        return options.mean(BRIER, [tally], rows.groups is not None, subject=subject, measure="")

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        return known({BRIER: rows.mean(self.row_losses(rule, rows))}) | super().figures(rule, rows)

    def guessing(self, truth: Categories, weights: Floats) -> float:
        is_positive = truth.codes == find_class(self.positive, truth.levels)
        share = float(np.average(is_positive, weights=weights))
        return share * (1 - share)

    def row_losses(self, rule: Rule, rows: Scored) -> Floats:
        is_positive, probabilities = rows.of_class(self.positive)
        if len(rows) and not 0 <= probabilities.min() <= probabilities.max() <= 1:
            raise InputError("the Brier score needs probabilities, and these are not from 0 to 1")
        return np.asarray(np.square(probabilities - is_positive))


def _rounded_up(losses: Floats) -> Floats:
    """Move losses up to a grid, so that a recount does not depend on their last digits."""
    steps = 2**16
    return np.asarray(np.minimum(np.floor(losses * steps + 2.0**-20) + 1, steps) / steps)


class TopK(OfScores, frozen=True, tag="top k"):
    """Bound how often the true class is not among the k likeliest of `predict_proba`.

    Parameters
    ----------
    k
        How many classes a row may offer. A tie counts against the model.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, goals
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes", goal=goals.TopK(2)).fit(X, y)
    >>> model.certificate_.quantity
    'top-2 error'
    """

    k: int = 5

    vouched = (NATURAL_SHARES,)

    def on(self, classes: Sequence[str]) -> Self:
        return replace(self, k=read_k(self.k, len(classes)))

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Mean:
        tally = rows.tally(self.row_losses(rule, rows), options)
        return options.mean(top_k_words(self.k), [tally], rows.groups is not None)

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        missed = rows.mean(self.row_losses(rule, rows))
        return known({top_k_words(self.k): missed}) | super().figures(rule, rows)

    def guessing(self, truth: Categories, weights: Floats) -> float:
        counts = np.sort(np.bincount(truth.codes, weights))
        return float(counts[: -self.k].sum() / counts.sum())

    def row_losses(self, rule: Rule, rows: Scored) -> Bools:
        """A class with no probability ties with those that the model never saw."""
        of_true_class = rows.scores[np.arange(len(rows)), rows.column]
        return np.asarray(outside_top(self.k, rows.scores, rows.column) | (of_true_class == 0))
