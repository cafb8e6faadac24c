"""Routes that certify a goal: on scores whose law is known, and through a whole fit.

The targets on scores are the hard cases. An exact test fails almost as often as delta allows when
the thresholds are fine, and precision and abstention get a rate of mistakes that stays just past
the target over a long stretch of them, where a search that tried them all would often pass one.
"""

from contextlib import suppress
from functools import partial

import numpy as np

from errbound import goals
from errbound.arrays import Bools, Floats, Ints
from errbound.audit.route import NOISY, RARE_CLASS, Generator, Route
from errbound.goals.decision import AnyGoal
from errbound.goals.from_scores import CertifiedRule, certify_goal
from errbound.simulate import FiniteTable
from errbound.simulate.claims import Claim, Claims
from errbound.tabular.classifier import CertifiedClassifier

_COSTS = np.array([[0.0, 1], [4, 0]])
COST = goals.Cost({true: dict(enumerate(row)) for true, row in enumerate(_COSTS.tolist())})
_SCORES = (np.arange(400) + 0.5) / 400
# For each goal, the chance of class 1 at each score.
_CASES: dict[str, tuple[AnyGoal, Floats]] = {
    "cost": (COST, _SCORES),
    "balanced-error": (goals.BalancedError(), _SCORES**3),
    "recall": (goals.Recall(0.8, 1), _SCORES),
    "fpr": (goals.FalsePositiveRate(0.2, 1), _SCORES),
    "precision": (goals.Precision(0.7, 1), np.full(400, 0.697)),
    "abstain": (goals.Abstain(0.3), 0.5 + 0.197 * np.sign(_SCORES - 0.5)),
    "sets": (goals.Sets(0.9), _SCORES),
}


def true_value(goal: AnyGoal, joint: Floats, predicted: Ints, sets: Bools | None = None) -> float:
    """Return the true value of a goal's quantity.

    `joint` is the chance of each point and each of two classes, and -1 in `predicted` abstains.
    """
    confusion = joint.T @ (predicted[:, None] == [0, 1])
    match goal:
        case goals.Cost():
            return float(np.sum(confusion * _COSTS))
        case goals.BalancedError():
            return float(1 - np.mean(confusion.diagonal() / confusion.sum(axis=1)))
        case goals.Recall():
            return float(confusion[1, 1] / confusion[1].sum())
        case goals.FalsePositiveRate():
            return float(confusion[0, 1] / confusion[0].sum())
        case goals.Precision():
            return float(confusion[1, 1] / confusion[:, 1].sum())
        case goals.Abstain():
            return float(1 - confusion.trace() / confusion.sum())
    return float(np.sum(joint * sets))


def true_value_on_scores(
    goal: AnyGoal, rule: CertifiedRule, scores: Floats, chance: Floats
) -> float:
    """Return a rule's true value on equally likely scores, given class 1's `chance` at each."""
    predicted = rule.rule.decide(np.c_[1 - scores, scores])
    sets = rule.predict_set(scores) if isinstance(goal, goals.Sets) else None
    return true_value(goal, np.c_[1 - chance, chance] / len(scores), predicted, sets)


def _copies(rng: Generator, easy: Ints) -> Ints:
    """A group is copies of one row, and has more of them if it is easy."""
    return rng.permutation(np.repeat(np.arange(len(easy)), 1 + 3 * easy))


def _on_scores(rng: Generator, delta: float, name: str, grouped: bool = False) -> Claims:
    goal, chance = _CASES[name]
    count = int(rng.integers(150, 300))
    if not grouped:
        count *= 3
    points = rng.integers(400, size=count)
    scores = _SCORES[points]
    y = (rng.random(count) < chance[points]).astype(int)
    rows = _copies(rng, y == (scores > 0.5)) if grouped else np.arange(count)
    with suppress(goals.Unproven):
        result = certify_goal(
            goal, y[rows], scores[rows], delta, rows if grouped else None, positive=1
        )
        return [(result.certificate, true_value_on_scores(goal, result, _SCORES, chance))]
    return True  # a refusal claims nothing


def _fitted(rng: Generator, delta: float, goal: AnyGoal, source: FiniteTable = NOISY) -> Claims:
    model = CertifiedClassifier(delta, family="bayes", goal=goal, folds=4)
    with suppress(goals.Unproven):
        model.fit(*source.sample(800, rng))
        predicted = np.array(
            [-1 if label is None else label for label in model.predict(source.inputs)]
        )
        sets = model.predict_set(source.inputs) if isinstance(goal, goals.Sets) else None
        return [(model.certificate_, true_value(goal, source.joint, predicted, sets))]
    return True  # a refusal claims nothing


def _for_ranking(rng: Generator, delta: float, goal: goals.AUC | goals.Brier) -> Claims:
    model = CertifiedClassifier(delta, family="bayes", goal=goal, folds=4)
    model.fit(*_UNEQUAL.sample(800, rng))
    scores = model.predict_proba(_UNEQUAL.inputs)[:, 1]
    negatives, positives = _UNEQUAL.joint.T
    if isinstance(goal, goals.Brier):
        return [(model.certificate_, float(negatives @ scores**2 + positives @ (1 - scores) ** 2))]
    wins = (np.sign(scores[:, None] - scores) + 1) / 2
    area = positives @ wins @ negatives / (positives.sum() * negatives.sum())
    return [(model.certificate_, float(area))]


def _top_two(rng: Generator, delta: float) -> Claims:
    model = CertifiedClassifier(delta, family="bayes", goal=goals.TopK(2), folds=4)
    model.fit(*RARE_CLASS.sample(800, rng))
    scores = np.zeros(RARE_CLASS.joint.shape)
    scores[:, model.classes_] = model.predict_proba(RARE_CLASS.inputs)
    ranks = (scores[:, None, :] >= scores[:, :, None]).sum(axis=2)
    return [(model.certificate_, float(RARE_CLASS.joint[ranks > 2].sum()))]


def _weighted(rng: Generator, delta: float) -> Claims:
    """The rarer class weighs three times as much."""
    weights = np.array([1.0, 3.0])
    X, y = _UNEQUAL.sample(800, rng)
    model = CertifiedClassifier(delta, family="bayes", max_weight=3, folds=4)
    model.fit(X, y, sample_weight=weights[y])
    joint = _UNEQUAL.joint * weights
    wrong = model.predict(_UNEQUAL.inputs)[:, None] != [0, 1]
    return [(model.certificate_, float(joint[wrong].sum() / joint.sum()))]


def _fair(rng: Generator, delta: float) -> Claims:
    """The segments are the two halves of the first input, and the same rows set the threshold."""

    def with_segment(X: Floats) -> Floats:
        return np.column_stack([X, X[:, 0] > 0])

    X, y = NOISY.sample(800, rng)
    model = CertifiedClassifier(delta, family="bayes", goal=goals.Recall(0.8, 1), by=2, ignore=2)
    model.fit(with_segment(X), y)
    inputs = with_segment(NOISY.inputs)
    selected = model.predict(inputs) == 1
    negatives, positives = NOISY.joint.T
    among = {
        "selection rate": negatives + positives,
        "recall": positives,
        "false-positive rate": negatives,
    }
    [bounds] = model.fairness_.values()
    claims: list[Claim] = []
    for name, chances in among.items():
        halves = [chances * (inputs[:, 2] == half) for half in (0, 1)]
        rates = [float(half @ selected / half.sum()) for half in halves]
        claims.append((bounds[f"gap in {name}"], max(rates) - min(rates)))
        claims.append((bounds[f"ratio of {name}"], min(rates) / max(rates)))
    return claims


_UNEQUAL = FiniteTable(NOISY.joint * [4, 1], NOISY.inputs)
ROUTES = {
    "fit-auc": Route(
        "the best of four folds, one class rare", partial(_for_ranking, goal=goals.AUC())
    ),
    "fit-brier": Route("the same", partial(_for_ranking, goal=goals.Brier())),
    "fit-top-k": Route("the best of four folds, four classes", _top_two),
    "fit-weighted": Route("the best of four folds, a heavier rare class", _weighted),
    "fit-fairness": Route("gaps and ratios of two segments, under a target recall", _fair),
    **{
        f"goal-{name}": Route("given scores, 450 to 900 rows", partial(_on_scores, name=name))
        for name in _CASES
    },
    **{
        f"goal-{name}-groups": Route(
            "given scores, 150 to 300 groups", partial(_on_scores, name=name, grouped=True)
        )
        for name in _CASES
    },
    **{
        f"fit-{name}": Route("the best of four folds, 800 rows", partial(_fitted, goal=goal))
        for name, (goal, _) in _CASES.items()
    },
}
