"""A kept model's answers on held-out rows, of which any part can be summed up or bounded."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data.sample import Sample
from errbound.goals.decision import Decision
from errbound.goals.goal import Scored, just_past, unit_weights
from errbound.goals.least_loss import LeastLoss
from errbound.goals.target import Monotone, Sequential, Target
from errbound.guarantee.breakdown import SelectionPenalty
from errbound.guarantee.covering import rate_of
from errbound.guarantee.evidence.goal_fold import CAPPED_ERROR, Counted, capped_at
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.threshold import FixedSequence, is_score
from errbound.guarantee.weighted import RowWeights
from errbound.report.views import IntervalView
from errbound.tabular.fitting.weights import claim_weights
from errbound.tabular.fold_model import FoldModel, codes_in
from errbound.tabular.learners.regression import Regression
from errbound.tabular.learners.scale import Estimates

# A sequential search takes its thresholds from the pilot, each for 2.5% more rows than the last.
MOST_THRESHOLDS = 1024


@dataclass(frozen=True)
class ClassAnswers:
    """A classifier's probabilities for some labelled rows, and which it got wrong."""

    scored: Scored
    predicted: Ints  # the column of each row's answer, or -1 for an abstention
    wrong: Bools
    decision: Decision | None

    def take(self, rows: Ints) -> Self:
        scored = self.scored.take(rows)
        scored = replace(scored, groups=_renumbered(scored.groups))
        return replace(self, scored=scored, predicted=self.predicted[rows], wrong=self.wrong[rows])

    def figures(self) -> dict[str, float]:
        if self.decision:
            return self.decision.goal.figures(self.decision.rule, self.scored)
        return {"error": self.scored.mean(self.wrong) or 0.0}

    def evidence(self, options: BoundOptions) -> Counted:
        """Return the evidence on the quantity that the model's certificate is about."""
        rows = self.scored
        grouped = rows.groups is not None
        if self.decision is None:
            return options.mean("error", [options.tally(self.wrong, rows.groups)], grouped)
        goal = self.decision.goal
        if isinstance(goal, LeastLoss):
            return goal.evidence(self.decision.rule, rows, options)
        assert isinstance(goal, Target)
        wrong, among = goal.mistakes(self.decision.rule, rows)
        higher_is_better = is_score(goal.quantity)
        rate = rate_of(~wrong if higher_is_better else wrong, among, rows.groups)
        subject = FixedSequence(
            quantity=goal.quantity, positive=goal.named, target=0, threshold=0, candidates=1
        ).about
        return options.mean(
            goal.quantity, [rate], grouped, higher_is_better=higher_is_better, subject=subject
        )

    def penalty(self) -> SelectionPenalty:
        """Return what a further bound pays for a goal's threshold, which these rows set."""
        goal = self.decision.goal if self.decision else None
        if isinstance(goal, Monotone):
            threshold = self.decision.rule.threshold  # type: ignore[union-attr]
            scores, among = goal.ranking(self.scored)
            scores = just_past(scores, goal.sign)  # the threshold that each row would set
            scores = np.where(among, scores, -np.inf)
            return SelectionPenalty.for_score(scores, threshold, self.scored.groups)
        choices = MOST_THRESHOLDS if isinstance(goal, Sequential) else 1
        return SelectionPenalty.for_list(choices, len(self.wrong))


@dataclass(frozen=True)
class NumberAnswers:
    """A regressor's predictions and scales for some rows, with their true values."""

    estimates: Estimates
    truth: Floats
    groups: Ints | None
    radius: float
    cap: float | None
    weights: RowWeights | None = None  # if the claim is weighted

    def take(self, rows: Ints) -> Self:
        prediction, below, above, limits = self.estimates
        estimates = Estimates(prediction[rows], below[rows], above[rows], limits)
        groups = _renumbered(None if self.groups is None else self.groups[rows])
        weights = None if self.weights is None else self.weights.take(rows)
        chosen = replace(self, estimates=estimates, truth=self.truth[rows])
        return replace(chosen, groups=groups, weights=weights)

    def view(self, radius: float) -> IntervalView:
        lower, upper = self.estimates.interval(radius)
        return IntervalView(self.truth, self.estimates.prediction, lower, upper)

    @property
    def wrong(self) -> Bools:
        return ~self.view(self.radius).covered

    @property
    def errors(self) -> Floats:
        return np.asarray(np.abs(self.truth - self.estimates.prediction))

    def mean(self, values: Floats | Bools) -> float:
        return float(np.average(values, weights=unit_weights(len(values), self.groups)))

    def figures(self) -> dict[str, float]:
        view = self.view(self.radius)
        return {
            "coverage": self.mean(view.covered),
            "mean width": self.mean(view.upper - view.lower),
            "MAE": self.mean(self.errors),
        }

    def evidence(self, options: BoundOptions) -> Mean:
        if self.cap is not None:
            return capped_error(self.errors, self.cap, self.groups, options, self.weights)
        covered = options.tally(~self.wrong, self.groups)
        return options.mean(
            "coverage",
            [covered],
            self.groups is not None,
            higher_is_better=True,
            subject="of the predicted intervals",
        )

    def penalty(self) -> SelectionPenalty:
        """Return what a further bound pays for the radius, which these rows set."""
        if self.cap is not None:
            return SelectionPenalty.for_list(1, len(self.truth))
        radii = self.estimates.clear_radii(self.truth)
        return SelectionPenalty.for_score(radii, self.radius, self.groups)


Answers = ClassAnswers | NumberAnswers


def answers_of(model: FoldModel, rows: Sample, cap: float | None = None) -> Answers:
    x = model.encode(rows.X)
    core = model.core
    weights = claim_weights(rows)
    if isinstance(core.rule, Regression):
        estimates = model.estimates(x)
        return NumberAnswers(estimates, rows.y, rows.groups, core.rule.radius, cap, weights)
    predicted = model.predict(x).codes
    as_true_codes = np.append(codes_in(rows.labels.levels, core.labels), -1)[predicted]
    scores = model.probabilities(x)
    scored = Scored(scores, core.labels, rows.labels, rows.groups, row_weights=weights)
    return ClassAnswers(scored, predicted, as_true_codes != rows.labels.codes, core.decision)


def capped_error(
    errors: Floats,
    cap: float,
    groups: Ints | None,
    options: BoundOptions,
    weights: RowWeights | None = None,
) -> Mean:
    losses = np.minimum(errors, cap)
    capped = options.tally(losses, groups, (0.0, cap), weights=weights, roundings=1)
    subject = capped_at(cap)
    return options.mean(CAPPED_ERROR, [capped], groups is not None, subject=subject, measure="")


def _renumbered(groups: Ints | None) -> Ints | None:
    return None if groups is None else np.unique(groups, return_inverse=True)[1]
