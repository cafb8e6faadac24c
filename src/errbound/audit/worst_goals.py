"""The goals near their worst, as in `worst`. Most keep the luckiest of three equal fold models."""

import numpy as np

from errbound import goals
from errbound.arrays import Bools, Floats
from errbound.audit.edge import UNITS, Edge
from errbound.audit.route import Generator, Route
from errbound.data.table import Categories
from errbound.goals.goal import CalibrationData, Goal, Outcome, Scored
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.goal_fold import (
    CAPPED_ERROR,
    GoalEvidence,
    GoalFold,
    IntervalFold,
    capped_at,
)
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.simulate.claims import Claims

_FOLDS, _MANY = 3, 2000  # with many rows, the steps of the binomial tail are small
_CLASSES = ("0", "1")
_COST = goals.Cost({"0": {"0": 1, "1": 2}, "1": {"0": 4, "1": 0}})


def _kept(kind: type[GoalFold], kept: GoalEvidence, rows: int, delta: float) -> Certificate:
    losses = (0,) * _FOLDS
    return kind(seed=0, unit="row", units=_FOLDS * rows, losses=losses, fold=1, kept=kept).issue(
        delta
    )


def _scored(truth: Bools, scores: Floats) -> Scored:
    return Scored(np.c_[1 - scores, scores], _CLASSES, Categories(truth.astype(np.int32), _CLASSES))


def _attempt(goal: Goal, truth: Bools, scores: Floats, delta: float) -> Outcome:
    trial = CalibrationData(
        None, _scored(truth, scores), BoundOptions(delta, _FOLDS), recomputed=True
    )
    found = goal.calibrate(trial)
    assert found is not None
    return found


def _cost(bad: Bools, delta: float) -> Certificate:
    """The model is sure of the first class, and a bad row is of the second."""
    return _kept(GoalFold, _attempt(_COST, bad, np.zeros(UNITS), delta).evidence, UNITS, delta)


def _recall(rng: Generator, delta: float) -> Claims:
    goal, truth = goals.Recall(rng.uniform(0.4, 0.6), "1"), np.ones(_MANY, bool)
    found = [_attempt(goal, truth, rng.random(_MANY), delta).evidence for _ in range(_FOLDS)]
    searches = (search for search in found if isinstance(search, FixedSequence))
    boldest = max(searches, key=lambda search: search.threshold)
    return [(_kept(GoalFold, boldest, _MANY, delta), 1 - boldest.threshold)]


def _capped(bad: Bools, delta: float) -> Certificate:
    terms = BoundOptions(delta, _FOLDS)
    errors = terms.tally(np.where(bad, 4.0, 1.0), None, (0.0, 4.0))
    kept = terms.mean(CAPPED_ERROR, [errors], False, subject=capped_at(4.0), measure="")
    return _kept(IntervalFold, kept, UNITS, delta)


def _precision(rng: Generator, delta: float) -> Claims:
    """Precision is a hair short of the target at every threshold, so any pass is false."""
    target = rng.uniform(0.4, 0.6)
    pilot, rows = (_scored(rng.random(n) < target - 1e-9, rng.random(n)) for n in (200, _MANY))
    if found := goals.Precision(target, "1").calibrate(
        CalibrationData(pilot, rows, BoundOptions(delta))
    ):
        return [(found.evidence.issue(delta), target - 1e-9)]
    return True  # a refusal claims nothing


ROUTES = {
    "worst-goal-cost": Route("the cheapest of three equal models", Edge(_cost, 1, 4, _FOLDS)),
    "worst-goal-recall": Route("the boldest threshold of three equal models", _recall),
    "worst-goal-precision": Route("2,000 rows, just short at every threshold", _precision),
    "worst-goal-cap": Route("the best of three equal regressors", Edge(_capped, 1, 4, _FOLDS)),
}
