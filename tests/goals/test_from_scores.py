import pickle

import numpy as np
import pytest
from scipy import stats

import errbound
from errbound import InputError, certify_goal, goals
from errbound.data.table import Categories
from errbound.goals.from_scores import _split
from errbound.goals.goal import CalibrationData, Scored
from errbound.goals.least_loss import cheapest_cutoff
from errbound.goals.rules import Cutoff, IfConfident, LeastCost, LikelyClasses
from errbound.guarantee.breakdown import WHOLE_LIST
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.threshold import FixedSequence

COST = goals.Cost({0: {0: 0, 1: 1}, 1: {0: 4, 1: 0}})
EVERY = [
    *(COST, goals.BalancedError(), goals.Recall(0.8, 1), goals.FalsePositiveRate(0.2, 1)),
    *(goals.Precision(0.7, 1), goals.Abstain(0.2), goals.Sets(0.9)),
]


def calibrated(rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.random(rows)
    return (rng.random(rows) < scores).astype(int), scores


def scored(y, scores):
    return Scored(np.c_[1 - scores, scores], ("0", "1"), Categories(y, ("0", "1")))


@pytest.mark.parametrize("goal", EVERY, ids=lambda goal: type(goal).__name__)
def test_one_column_two_columns_and_groups_of_one_row_give_one_rule(goal):
    y, p = calibrated(1500)
    one = certify_goal(pickle.loads(pickle.dumps(goal)), y, p, positive=1)
    assert errbound.verify(errbound.Certificate.from_json(one.certificate.to_json()))
    assert certify_goal(goal, y, np.c_[1 - p, p]).rule == one.rule
    grouped = certify_goal(goal, y, p, groups=np.arange(1500), positive=1)
    step = 0.04 * isinstance(goal, goals.Precision | goals.Abstain)  # groups test every other one
    assert grouped.rule.threshold == pytest.approx(one.rule.threshold, abs=step, rel=0)
    assert grouped.certificate.unit == "group"


def test_ties_go_the_way_that_the_rule_says():
    scores = np.array([[0.5, 0.25, 0.25], [0.4, 0.4, 0.2], [0.2, 0.3, 0.5]])
    assert Cutoff(1, 0.3).decide(scores).tolist() == [0, 1, 1]
    assert Cutoff(1, 0.3, strict=True).decide(scores).tolist() == [0, 1, 2]
    assert Cutoff(0, 0.5).decide(scores).tolist() == [0, 1, 2]
    assert IfConfident(0.5).decide(scores).tolist() == [0, -1, 2]
    assert LikelyClasses(0.3).sets(scores).sum(axis=1).tolist() == [1, 2, 2]
    assert LikelyClasses(0.9).sets(scores).argmax(axis=1).tolist() == [0, 0, 2]
    costs = np.array([[0.0, 1, 1], [1, 0, 1], [9, 9, 0]])
    assert LeastCost(costs).decide(scores).tolist() == (scores @ costs).argmin(axis=1).tolist()


def test_a_sequence_stops_at_its_first_failure_though_a_later_test_would_pass():
    scores = np.linspace(1, 0, 4000)
    pilot, y = scored(1 * (np.arange(4000) < 3000), scores), np.ones(4000, int)
    goal = goals.Precision(0.7, "1")
    tried = goal.thresholds(pilot, 4000, 0.05)
    start = int(np.sum(scores >= tried[0]))
    y[: int(0.29 * start)] = 0
    assert goal.calibrate(CalibrationData(pilot, scored(y, scores), BoundOptions())) is None
    assert stats.binom.cdf(np.sum(y == 0), 4000, 0.3) < 0.05


def test_every_recorded_test_passes_and_the_next_one_fails():
    y, p = calibrated(5000)
    found, goal = certify_goal(goals.Precision(0.8, 1), y, p), goals.Precision(0.8, "1")
    pilot, rows = _split(scored(y, p), 0)
    tried = goal.thresholds(pilot, len(rows), 0.05)
    tests = FixedSequence.of(found.certificate).tests
    flagged = [rows.scores[:, 1] >= threshold for threshold in tried[: len(tests) + 1]]
    tails = [stats.binom.cdf(np.sum(rows.column[f] == 0), f.sum(), 0.2) for f in flagged]
    assert [test.threshold for test in tests] == tried[: len(tests)]
    assert max(tails[:-1]) <= 0.05 < tails[-1]


def test_the_pilot_is_a_tenth_of_whole_groups_and_does_not_certify():
    y, p = calibrated(3000)
    rows = Scored(np.c_[1 - p, p], ("0", "1"), Categories(y, ("0", "1")), np.arange(3000) // 3)
    pilot, rest = _split(rows, 0)
    assert (pilot.units, rest.units, set(pilot.groups) & set(rest.groups)) == (100, 900, set())
    assert certify_goal(COST, y, p, groups=rows.groups, positive=1).certificate.n == 900


def test_the_cutoff_for_costs_follows_the_true_probability_whatever_the_scores():
    y, p = calibrated(30_000)
    assert certify_goal(COST, y, p, positive=1).rule.threshold == pytest.approx(0.2, abs=0.02)
    timid = certify_goal(COST, y, p / (p + 0.6 * (1 - p)), positive=1)
    assert timid.rule.threshold == pytest.approx(0.2 / (0.2 + 0.6 * 0.8), abs=0.03)
    assert certify_goal(COST, y, p**4, positive=1).rule.threshold == pytest.approx(
        0.2**4, abs=0.005
    )
    assert certify_goal(COST, y, 100 * p - 50, positive=1).rule.threshold == pytest.approx(
        -30, abs=6
    )


def test_a_short_run_without_the_dear_class_does_not_move_the_cutoff():
    """At a chance of 1 in 11, twelve negatives in a row are no surprise."""
    y, p = np.repeat([0, 0, 1], [500, 12, 50]), np.repeat([0.001, 0.2, 0.99], [500, 12, 50])
    assert cheapest_cutoff(scored(y, p), np.array([[0.0, 1], [10, 0]])).threshold < 0.2


def test_a_declared_class_that_no_row_has_counts_as_always_missed():
    y = np.arange(900) % 2
    found = certify_goal(goals.BalancedError(), y, np.eye(3)[y], classes=[0, 1, 2])
    assert found.figures["balanced error"] == pytest.approx(1 / 3)
    assert 1 / 3 < found.certificate.upper < 0.35
    assert found.certificate.guessing == pytest.approx(2 / 3)


def test_the_words_give_the_whole_rule_and_what_named_its_columns():
    y, p = calibrated(3000)
    found = certify_goal(goals.Abstain(0.15), y, p, positive=1)
    assert "among answered rows at highest score >= 0.7" in str(found.certificate)
    assert found.words.endswith("('0' scores 1 minus the score of '1')")
    assert WHOLE_LIST in found.certificate.assumptions
    named = certify_goal(goals.Sets(0.6), y, np.c_[1 - p, p], classes=[0, 1])
    assert "sets that hold the likeliest class alone is at least 60" in str(named.certificate)
    assert WHOLE_LIST not in named.certificate.assumptions
    assert "minus" not in named.words
    never = certify_goal(COST, 1 * (p < 0.01), 9 * p, positive=1)
    assert "if you never predict '1' is" in str(never.certificate)


def test_abstention_on_a_models_own_answers():
    right, sure = calibrated(4000)
    truth = np.arange(4000) % 7
    found = certify_goal(goals.Abstain(0.1), truth, 10 * sure, prediction=np.where(right, truth, 9))
    assert 0.8 <= found.rule.threshold / 10 < 0.9
    assert found.answers([1, 9.9]).tolist() == [False, True]


@pytest.mark.parametrize("groups", [20, 100])
def test_a_refusal_asks_for_enough_groups_where_each_has_few_positive_rows(groups):
    def attempt(count):
        rows = np.arange(5 * count)
        return certify_goal(goals.Recall(0.95, True), rows % 5 == 0, rows, groups=rows // 5)

    with pytest.raises(goals.Unproven, match="takes at least 287") as refusal:
        attempt(groups)
    assert attempt(groups + refusal.value.more_units).certificate.lower >= 0.95
    assert attempt(287).certificate.n == 287
    with pytest.raises(goals.Unproven):
        attempt(286)


@pytest.mark.parametrize("target", [0, 1, 80, float("nan")])
def test_a_target_is_a_share(target):
    with pytest.raises(InputError, match="strictly between 0 and 1"):
        goals.Sets(target)


def test_a_class_without_a_column_is_never_in_a_set_and_many_have_no_error():
    y, p = calibrated(1000)
    y[:200] = 2
    with pytest.raises(goals.Unproven, match="no score for") as refusal:
        certify_goal(goals.Sets(0.9), y, np.c_[1 - p, p], classes=[0, 1])
    assert (refusal.value.provable, refusal.value.more_units) == (0.77, None)
    assert "error" not in certify_goal(goals.Recall(0.8, 1), y, p).figures


@pytest.mark.parametrize(
    ("goal", "scores", "options", "words"),
    [
        (goals.Sets(0.9), np.ones(60), {}, "which class"),
        (goals.Sets(0.9), np.ones(60), {"positive": 1}, "a column for each"),
        (goals.Sets(0.9), np.ones((60, 2)), {}, "2 columns, not 3"),
        (goals.Sets(0.9), np.full((60, 3), np.nan), {}, "missing or NaN"),
        (goals.Sets(0.9), np.ones((60, 3)), {"classes": "abc"}, "check their spelling"),
        (goals.Sets(0.9), np.ones(60), {"prediction": np.ones(60)}, "goes with the goal Abstain"),
        (goals.BalancedError(), -np.ones((60, 3)), {}, "weighs probabilities"),
        (goals.Recall(0.5, 2), np.ones((60, 2)), {"classes": [0, 1]}, "no column"),
        (COST, np.ones((60, 3)), {}, "no cost for"),
    ],
)
def test_bad_input_is_named(goal, scores, options, words):
    with pytest.raises(InputError, match=words):
        certify_goal(goal, np.arange(60) % 3, scores, **options)
