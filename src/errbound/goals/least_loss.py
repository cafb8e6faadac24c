"""What the goals of least loss share. The rule is fixed on other rows, and a mean bounded."""

import math

import numpy as np

from errbound.arrays import Bools, Floats
from errbound.goals.goal import Figures, Goal, Outcome, Trial, known
from errbound.goals.rules import LARGEST, Cutoff, Rule
from errbound.goals.scored import Scored
from errbound.guarantee.evidence.mean import BoundOptions, Mean

_PULL = 0.3**-2  # a calibration's shift and slope are expected to be off by about 0.3
_CLEARLY = 3.0  # standard errors by which a tuned cutoff must win, having been picked from many


class LeastLoss(Goal, frozen=True):
    def fix(self, pilot: Scored | None, classes: tuple[str, ...]) -> Rule:
        raise NotImplementedError

    def evidence(self, rule: Rule, rows: Scored, terms: BoundOptions) -> Mean:
        raise NotImplementedError

    def attempt(self, trial: Trial) -> Outcome:
        rule = self.fix(trial.pilot, trial.held_out.classes)
        if isinstance(rule, Cutoff) and trial.rounding is not None:
            rule = Cutoff(rule.positive, trial.rounding.edge(rule.threshold, -1))
        return Outcome(rule, self.evidence(rule, trial.held_out, trial.terms))

    def recount(self, found: Outcome, rows: Scored, terms: BoundOptions) -> Mean:
        return self.evidence(found.rule, rows, terms)

    def regret(self, found: Outcome, figures: Figures, delta: float) -> float:
        return found.evidence.claim(delta).upper

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        return known({"error": rows.mean(rule.decide(rows.scores) != rows.column)})


def cheapest_cutoff(pilot: Scored, costs: Floats) -> Cutoff | None:
    """Return the cutoff on the second of two classes, unless one answer is always the cheaper.

    The costs say at which true probability the answer changes, and a smooth fit finds the score
    that has it. The pilot's own cheapest cutoff is far noisier, so it must be clearly better.
    """
    false_alarm, miss = costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]
    if min(false_alarm, miss) <= 0:
        return None
    steps, place = np.unique(pilot.scores[:, 1], return_inverse=True)
    ideal = _score_at(pilot, math.log(false_alarm) - math.log(miss))
    extra = np.array([false_alarm, -miss, 0])[pilot.column] * pilot.weights  # of flagging a row
    # Entry k is for flagging all but the k lowest scores.
    saved, units = (np.append(0, np.bincount(place, v).cumsum()) for v in (extra, pilot.weights))
    best, usual = int(saved.argmax()), int(np.searchsorted(steps, ideal))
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


def _line(gap: Floats, true: Bools, weights: Floats, log_odds: float) -> tuple[float, float]:
    """Fit the true log odds as `log_odds + shift + slope * gap`, pulled toward no change."""
    from scipy import special

    terms, line, usual = np.array([np.ones(len(gap)), gap]), np.zeros(2), np.array([log_odds, 1])
    for _ in range(8):  # Newton's steps, which are safe from a flat start
        chance = special.expit(line @ terms)
        gradient = terms @ (weights * (true - chance)) - _PULL * (line - usual)
        curvature = (terms * (weights * chance * (1 - chance))) @ terms.T + _PULL * np.eye(2)
        line += np.linalg.solve(curvature, gradient)
    return float(line[0] - log_odds), max(float(line[1]), 0.05)


def are_probabilities(scores: Floats) -> bool:
    """Files of rounded probabilities often stray a little past 1."""
    return bool(scores.min() >= 0 and scores.max() <= 1.01)
