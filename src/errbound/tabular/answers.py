"""A kept model's answers on held-out rows, of which any part can be summed up or bounded."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data.sample import Sample
from errbound.goals.decision import Decision
from errbound.goals.goal import Scored, just_past, unit_weights
from errbound.goals.least_loss import LeastLoss
from errbound.goals.target import Monotone, Sequential, Target
from errbound.guarantee.covering import rate_of
from errbound.guarantee.evidence.goal_fold import CAPPED_ERROR, capped_at
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.threshold import FixedSequence, is_score
from errbound.guarantee.tally import tally
from errbound.report.views import IntervalView
from errbound.tabular.fold_model import FoldModel, codes_in
from errbound.tabular.learners.regression import Regression
from errbound.tabular.learners.scale import Estimates

# A sequential search takes its thresholds from the pilot, each for 2.5% more rows than the last.
MOST_THRESHOLDS = 1024


class Price(NamedTuple):
    """What a further bound on the same fold pays for a threshold that was found on that fold.

    One from a list that other rows fixed is paid for as one of that list. Any other is the score
    of one of the fold's n units' rows. Given unit u, its s rows give s fixed thresholds, and the
    other units are still independent draws. So a bound on those others at delta / (n s) holds for
    every unit and row at once.
    """

    choices: int
    rows: Ints  # that may be counted


@dataclass(frozen=True)
class ClassAnswers:
    scored: Scored
    wrong: Bools
    decision: Decision | None

    def take(self, rows: Ints) -> Self:
        scored = self.scored.take(rows)
        scored = replace(scored, groups=_renumbered(scored.groups))
        return replace(self, scored=scored, wrong=self.wrong[rows])

    def figures(self) -> dict[str, float]:
        if self.decision:
            return self.decision.goal.figures(self.decision.rule, self.scored)
        return {"error": self.scored.mean(self.wrong) or 0.0}

    def evidence(self, terms: BoundOptions) -> Mean:
        """Return the evidence on the quantity that the model's certificate is about."""
        rows, grouped = self.scored, self.scored.groups is not None
        if self.decision is None:
            return terms.mean("error", [terms.tally(self.wrong, rows.groups)], grouped)
        goal, rule = self.decision.goal, self.decision.rule
        if isinstance(goal, LeastLoss):
            return goal.evidence(rule, rows, terms)
        assert isinstance(goal, Target)
        wrong, among = goal.mistakes(rule, rows)
        rate = rate_of(wrong ^ (higher := is_score(goal.quantity)), among, rows.groups)
        about = FixedSequence(
            quantity=goal.quantity, positive=goal.named, target=0, threshold=0, candidates=1
        ).about
        return terms.mean(goal.quantity, [rate], grouped, higher_is_better=higher, subject=about)

    def price(self) -> Price:
        if self.decision and isinstance(goal := self.decision.goal, Monotone):
            threshold = self.decision.rule.threshold  # type: ignore[union-attr]
            scores, among = goal.ranking(self.scored)
            scores = just_past(scores, goal.sign)  # the threshold that each row would set
            return _without_setter(np.where(among, scores, -np.inf), threshold, self.scored.groups)
        searched = self.decision and isinstance(self.decision.goal, Sequential)
        return Price(MOST_THRESHOLDS if searched else 1, np.arange(len(self.wrong)))


@dataclass(frozen=True)
class NumberAnswers:
    estimates: Estimates
    truth: Floats
    groups: Ints | None
    radius: float
    cap: float | None

    def take(self, rows: Ints) -> Self:
        columns = self.estimates[:-1]
        prediction, below, above = (np.asarray(column)[rows] for column in columns)
        estimates = Estimates(prediction, below, above, self.estimates[-1])
        groups = _renumbered(None if self.groups is None else self.groups[rows])
        return replace(self, estimates=estimates, truth=self.truth[rows], groups=groups)

    def view(self, radius: float) -> IntervalView:
        return IntervalView(self.truth, self.estimates.prediction, *self.estimates.interval(radius))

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

    def evidence(self, terms: BoundOptions) -> Mean:
        if self.cap is not None:
            return capped_error(self.errors, self.cap, self.groups, terms)
        covered = terms.tally(~self.wrong, self.groups)
        about = {"higher_is_better": True, "subject": "of the predicted intervals"}
        return terms.mean("coverage", [covered], self.groups is not None, **about)

    def price(self) -> Price:
        if self.cap is not None:
            return Price(1, np.arange(len(self.truth)))
        return _without_setter(self.estimates.clear_radii(self.truth), self.radius, self.groups)


Answers = ClassAnswers | NumberAnswers


def answers_of(model: FoldModel, rows: Sample, cap: float | None = None) -> Answers:
    x, core = model.encode(rows.X), model.core
    groups = _renumbered(rows.unit_of_row if rows.unit == "group" else None)
    if isinstance(core.rule, Regression):
        return NumberAnswers(model.estimates(x), rows.y, groups, core.rule.radius, cap)
    said = np.append(codes_in(rows.labels.levels, core.labels), -1)[model.predict(x).codes]
    scored = Scored(model.probabilities(x), core.labels, rows.labels, groups)
    return ClassAnswers(scored, said != rows.labels.codes, core.decision)


def capped_error(errors: Floats, cap: float, groups: Ints | None, terms: BoundOptions) -> Mean:
    capped = tally(np.minimum(errors, cap), (0.0, cap), groups, "gaffke", 0, roundings=1)
    subject = capped_at(cap)
    return terms.mean(CAPPED_ERROR, [capped], groups is not None, subject=subject, measure="")


def _renumbered(groups: Ints | None) -> Ints | None:
    return None if groups is None else np.unique(groups, return_inverse=True)[1]


def _without_setter(scores: Floats, threshold: float, groups: Ints | None) -> Price:
    """The nearest score is taken, since its last bit may vary by machine."""
    units = np.arange(len(scores)) if groups is None else groups
    setter = units == units[np.abs(scores - threshold).argmin()]
    return Price((int(units.max()) + 1) * int(setter.sum()), np.flatnonzero(~setter))
