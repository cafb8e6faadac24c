"""Least cost and balanced error. A rule is fixed on other rows, a mean bounded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import asdict, replace

from errbound.arrays import Array, Bools, Floats
from errbound.data.labels import Labels, cost_matrix, spelt
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.goals.goal import CalibrationData, Figures, Goal, Outcome, Scored, known
from errbound.goals.rules import LARGEST, Cutoff, LeastCost, Reweighted, Rule
from errbound.guarantee.breakdown import NATURAL_SHARES, WHOLE_LIST
from errbound.guarantee.covering import rate_of
from errbound.guarantee.evidence.goal_fold import Counted
from errbound.guarantee.evidence.mean import BalancedMean, BoundOptions, Mean
from errbound.guarantee.tally import Tally

_PULL = 0.3**-2  # a calibration's shift and slope are expected to be off by about 0.3
_CLEARLY = 3.0  # standard errors by which a tuned cutoff must win, having been picked from many


class LeastLoss(Goal, frozen=True):
    """A goal that fixes its rule on the pilot, and bounds a mean loss on the held-out rows."""

    takes_weights = True
    is_mean_of_rows: ClassVar[bool] = True  # so that it has `row_losses`

    def fix(self, pilot: Scored | None, classes: tuple[str, ...]) -> Rule:
        """Return the rule. There is a pilot if the goal `needs_pilot`."""
        raise NotImplementedError

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Counted:
        raise NotImplementedError

    def row_losses(self, rule: Rule, rows: Scored) -> Array:
        """Return the values whose mean is certified."""
        return rows.wrong(rule)

    def calibrate(self, data: CalibrationData) -> Outcome:
        rule = self.fix(data.pilot, data.held_out.classes)
        if isinstance(rule, Cutoff) and data.rounding is not None:
            rule = Cutoff(rule.positive, data.rounding.edge(rule.threshold, -1))
        return Outcome(rule, self.evidence(rule, data.held_out, data.options))

    def recount(self, outcome: Outcome, rows: Scored, options: BoundOptions) -> Counted:
        return self.evidence(outcome.rule, rows, options)

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        return outcome.evidence.claim(delta).upper

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        return known({"error": rows.mean(rows.wrong(rule))})


def cheapest_cutoff(pilot: Scored, costs: Floats) -> Cutoff | None:
    """Return the cutoff on the second of two classes, unless one answer is always the cheaper.

    The costs say at which true probability the answer changes, and a smooth fit finds the score
    that has it. The pilot's own cheapest cutoff is far noisier, so it must be clearly better.
    """
    false_alarm = costs[0, 1] - costs[0, 0]
    miss = costs[1, 0] - costs[1, 1]
    if min(false_alarm, miss) <= 0:
        return None
    steps, place = np.unique(pilot.scores[:, 1], return_inverse=True)
    ideal = _score_at(pilot, math.log(false_alarm) - math.log(miss))
    extra = np.array([false_alarm, -miss, 0])[pilot.column] * pilot.weights  # of flagging a row
    # Entry k is for flagging all but the k lowest scores.
    saved = np.append(0, np.bincount(place, extra).cumsum())
    units = np.append(0, np.bincount(place, pilot.weights).cumsum())
    best = int(saved.argmax())
    usual = int(np.searchsorted(steps, ideal))
    # The spread if the rows between the two were a toss-up. Their own hides a rare, dear mistake.
    noise = math.sqrt(false_alarm * miss * abs(units[best] - units[usual]))
    if are_probabilities(steps) and saved[best] - saved[usual] <= _CLEARLY * noise:
        return Cutoff(1, ideal)
    cuts = np.concatenate([steps[:1], steps[:-1] / 2 + steps[1:] / 2, [LARGEST]])
    return Cutoff(1, float(cuts[best]))


def _score_at(pilot: Scored, log_odds: float) -> float:
    """Recalibrate the scores as a whole, and then again those that lie near these log odds."""
    from scipy import special

    gap = special.logit(np.clip(pilot.scores[:, 1], 1e-12, 1 - 1e-12)) - log_odds
    shift, slope = _line(gap, pilot.column == 1, pilot.weights, log_odds)
    gap = shift + slope * gap
    near = pilot.weights * np.exp(-(gap**2) / 2)
    further, steeper = _line(gap, pilot.column == 1, near, log_odds)
    crossing = log_odds - (shift + further / steeper) / slope
    # The last digits of a sum vary by machine, and a stored rule should not.
    return float(f"{special.expit(crossing):.6g}")


def _line(gap: Floats, actual: Bools, weights: Floats, log_odds: float) -> tuple[float, float]:
    """Fit the true log odds as `log_odds + shift + slope * gap`, pulled toward no change."""
    from scipy import special

    design = np.array([np.ones(len(gap)), gap])
    line = np.zeros(2)
    usual = np.array([log_odds, 1])
    for _ in range(8):  # Newton's steps, which are safe from a flat start
        chance = special.expit(line @ design)
        gradient = design @ (weights * (actual - chance)) - _PULL * (line - usual)
        curvature = (design * (weights * chance * (1 - chance))) @ design.T + _PULL * np.eye(2)
        line += np.linalg.solve(curvature, gradient)
    return float(line[0] - log_odds), max(float(line[1]), 0.05)


def are_probabilities(scores: Floats) -> bool:
    """Tell whether scores lie from 0 to 1. Rounded probabilities often stray a little past 1."""
    return bool(scores.min() >= 0 and scores.max() <= 1.01)


class Cost(LeastLoss, frozen=True, tag="cost"):
    """Predict at the least cost, and bound the true mean cost of a row.

    Parameters
    ----------
    costs : mapping
        `costs[true label][predicted label]`, for every pair of classes.

    Examples
    --------
    >>> from errbound.goals import Cost
    >>> goal = Cost({"no": {"no": 0, "yes": 1}, "yes": {"no": 10, "yes": 0}})
    """

    costs: Mapping[Any, Mapping[Any, float]]

    vouched = ("The costs were set beforehand.", NATURAL_SHARES)

    def on(self, classes: Sequence[str]) -> Self:
        _matrix(self.costs, ())  # which checks their form
        costs = {
            spelt(actual, classes): {
                spelt(predicted, classes): float(cost) for predicted, cost in row.items()
            }
            for actual, row in self.costs.items()
        }
        _matrix(costs, classes)
        return replace(self, costs=costs)

    def needs_pilot(self, classes: int) -> bool:
        return classes == 2

    def fix(self, pilot: Scored | None, classes: tuple[str, ...]) -> Rule:
        costs, _ = _matrix(self.costs, classes)
        if pilot and len(classes) == 2:
            return cheapest_cutoff(pilot, costs) or LeastCost(costs)
        return LeastCost(costs)

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Mean:
        paid, span = self._paid(rule, rows)
        return options.mean("cost", [rows.tally(paid, options, span)], rows.groups is not None)

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        return known({"cost": rows.mean(self._paid(rule, rows)[0])}) | super().figures(rule, rows)

    def guessing(self, truth: Categories, weights: Floats) -> float:
        counts = np.bincount(truth.codes, weights, len(truth.levels))
        return float((counts @ _matrix(self.costs, truth.levels)[0]).min() / counts.sum())

    def row_losses(self, rule: Rule, rows: Scored) -> Floats:
        return self._paid(rule, rows)[0]

    def _paid(self, rule: Rule, rows: Scored) -> tuple[Floats, Span]:
        names = list(dict.fromkeys([*rows.classes, *rows.truth.levels]))
        costs, span = _matrix(self.costs, names)
        actual = np.array([names.index(name) for name in rows.truth.levels])[rows.truth.codes]
        return costs[actual, rule.decide(rows.scores)], span


def _matrix(costs: Any, names: Sequence[str]) -> tuple[Floats, Span]:
    every = np.arange(len(names))
    return cost_matrix(costs, Labels(every, every, tuple(names), [], False, ()))


class BalancedError(LeastLoss, frozen=True, tag="balanced error"):
    """Predict as if the classes were equally common, and bound the average of their miss rates.

    A class that the certifying rows lack counts as always missed.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier
    >>> from errbound.goals import BalancedError
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes", goal=BalancedError()).fit(X, y)
    >>> model.certificate_.quantity
    'balanced error'
    """

    vouched = (WHOLE_LIST,)
    is_mean_of_rows = False

    def needs_pilot(self, classes: int) -> bool:
        return True

    def fix(self, pilot: Scored | None, classes: tuple[str, ...]) -> Rule:
        assert pilot is not None
        shares = pilot.shares
        if shares is None:
            counts = np.bincount(pilot.column + 1, minlength=len(classes) + 1)[1:] + 0.5
            shares = counts / counts.sum()
        if len(classes) != 2:
            return Reweighted(shares)
        costs = (1 - np.eye(2)) / shares[:, None]
        return cheapest_cutoff(pilot, costs) or Reweighted(shares)

    def evidence(self, rule: Rule, rows: Scored, options: BoundOptions) -> Mean:
        grouped = rows.groups is not None
        union = options.mean("balanced error", _misses(rule, rows), grouped)
        if grouped or union.is_weighted:
            return union
        return BalancedMean(**asdict(union))

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        rates = [rate.mean() if rate.n else 1.0 for rate in _misses(rule, rows)]
        return {"balanced error": float(np.mean(rates))} | super().figures(rule, rows)

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        if isinstance(outcome.evidence, Mean) and outcome.evidence.unit == "group":
            return figures["balanced error"]  # their bounds are too slow to compute for every fold
        return super().selection_score(outcome, figures, delta)

    def guessing(self, truth: Categories, weights: Floats) -> float:
        return 1 - 1 / len(truth.levels)


def _misses(rule: Rule, rows: Scored) -> list[Tally]:
    """Return each class's miss rate, in the order of their names, however the rows were read."""
    wrong = rows.wrong(rule)
    codes = np.argsort(rows.truth.levels)
    masks = [rows.truth.codes == code for code in codes]
    if rows.row_weights is not None:
        return [rows.tally(wrong, BoundOptions(), mask=mask) for mask in masks]
    return [rate_of(wrong, mask, rows.groups) for mask in masks]
