import numpy as np
import pytest

from errbound import certify_goal, certify_threshold, goals
from errbound.goals.from_scores import ROUNDED_OR_NOT, SAME_SCORES
from errbound.goals.rounding import Rounding


def spelt(form):
    return np.vectorize(lambda value: float(form.format(value)))


def bfloat16(values):
    mantissas, exponents = np.frexp(values)
    return np.ldexp(np.rint(mantissas * 256) / 256, exponents)


ROUNDINGS = {
    "two decimals": lambda s: s.round(2),
    "one decimal": lambda s: s.round(1),
    "three decimals": lambda s: s.round(3),
    "twentieths": lambda s: np.rint(s / 0.05) * 0.05,
    "sixteenths": lambda s: np.rint(s * 16) / 16,
    "thirtieths": lambda s: np.rint(s * 30) / 30,
    "middles of bins": lambda s: np.floor(s * 10) / 10 + 0.05,
    "decimals in float32": lambda s: s.round(2).astype(np.float32),
    "two digits": spelt("{:.2g}"),
    "float16": lambda s: s.astype(np.float16),
    "float16, spelt": lambda s: s.astype(np.float16).astype(str).astype(float),
    "bfloat16": bfloat16,
}
COSTS = goals.Cost({0: {0: 0, 1: 1}, 1: {0: 3, 1: 0}})
GOALS = [goals.Recall(0.9, 1), goals.FalsePositiveRate(0.1, 1), goals.Precision(0.75, 1)]
GOALS += [goals.Abstain(0.15), goals.Sets(0.95), COSTS, goals.BalancedError()]


def sample(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.random(rows)
    return (rng.random(rows) < scores) * 1, scores


def answers(found, scores):
    if isinstance(found.rule, goals.rules.LikelyClasses):
        return found.predict_set(scores)
    return found.predict(scores)


@pytest.mark.parametrize("name", ROUNDINGS)
@pytest.mark.parametrize("goal", GOALS, ids=lambda goal: type(goal).__name__)
def test_a_rule_gives_the_same_answers_before_and_after_rounding(goal, name):
    (y, scores), rounded = sample(), ROUNDINGS[name]
    fresh = sample(50_000, seed=1)[1]
    for groups in (None, np.arange(4000) // 2) if name == "two decimals" else (None,):
        found = certify_goal(goal, y, rounded(scores), groups=groups, positive=1)
        differ = answers(found, fresh) != answers(found, rounded(fresh))
        compares_classes = isinstance(goal, goals.Abstain | goals.Sets)
        # The two classes' scores then have different steps, and the coarser is taken.
        uneven = name in ("two digits", "float16", "float16, spelt", "bfloat16")
        if compares_classes and uneven:
            assert differ.mean() <= 0.003
        else:
            assert not differ.any()
            assert ROUNDED_OR_NOT in found.certificate.assumptions


@pytest.mark.parametrize("scale", [1, 5, 100, 1000])
def test_whole_numbers_and_percentages_are_cut_at_a_half(scale):
    y, scores = sample()
    for target in ({"recall": 0.7}, {"false_positive_rate": 0.3}):
        found = certify_threshold(y, np.rint(scale * scores), positive=1, **target)
        assert found.threshold % 1 == 0.5
        assert f"score {found.rule} {found.threshold} is" in str(found.certificate)


@pytest.mark.parametrize("levels", [[1, 2, 3, 4, 5], [0, 0.1, 0.15, 0.7, 1], np.linspace(0, 1, 8)])
@pytest.mark.parametrize("goal", [*GOALS[:3], COSTS], ids=lambda goal: type(goal).__name__)
def test_discrete_scores_keep_their_answers(goal, levels):
    y, scores = sample()
    given = np.array(levels)[(scores * len(levels)).astype(int)]
    moved, kept = (certify_goal(goal, y, given, positive=1, exact=exact) for exact in (False, True))
    assert moved.rule.threshold != kept.rule.threshold or goal is COSTS
    assert list(moved.predict(levels)) == list(kept.predict(levels))
    assert moved.figures == kept.figures


def test_scores_that_were_not_rounded_keep_their_threshold():
    y, scores = sample()
    assert certify_threshold(y, scores, positive=1, recall=0.9).threshold in scores


def test_scores_that_are_all_but_0_or_1_are_not_taken_for_whole_numbers():
    y, scores = sample()
    extreme = np.where(scores > 0.8, 1, 1e-20 * scores)
    assert certify_threshold(y, extreme, positive=1, recall=0.9).threshold in extreme


def test_a_score_on_the_edge_is_no_mistake_however_it_was_rounded():
    y, scores = sample()
    recall = certify_threshold(y, scores.round(2), positive=1, recall=0.9)
    alarms = certify_threshold(y, scores.round(2), positive=1, false_positive_rate=0.1)
    assert (recall.rule, alarms.rule) == (">=", ">")
    for edge in (recall.threshold, alarms.threshold):
        assert repr(edge) == f"{edge:.3f}"
        assert repr(edge).endswith("5")


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_scores_that_saturate_are_cut_below_1_and_compare_alike_in_their_own_type(kind):
    precise = 1 - np.random.default_rng(0).random(500) ** 8 * np.finfo(kind).eps.item() * 50
    given = precise.astype(kind)
    found = certify_threshold(np.ones(500), given, positive=1, recall=0.4).threshold
    assert 0.4 < np.mean(given == 1) < 0.7
    assert list(precise >= found) == list(given >= found) == list(given == 1)


@pytest.mark.parametrize(
    "change",
    [lambda s: s.round(2).clip(1e-6, 1 - 1e-6), lambda s: (np.rint(s * 16) / 16).round(3)],
    ids=["clipped", "rounded again"],
)
def test_ties_show_a_step_that_the_digits_hide(change):
    (y, scores), fresh = sample(), sample(50_000, seed=1)[1]
    found = certify_threshold(y, change(scores), positive=1, recall=0.9).threshold
    assert np.mean((fresh >= found) != (change(fresh) >= found)) < 0.001


def test_the_step_of_a_goal_with_a_pilot_is_read_from_the_pilot_alone(monkeypatch):
    sizes, edge = set(), Rounding.edge

    def watched(self, threshold, sign):
        sizes.add(len(self._scores))
        return edge(self, threshold, sign)

    monkeypatch.setattr(Rounding, "edge", watched)
    y, scores = sample()
    found = certify_goal(COSTS, y, scores.round(2), positive=1)
    assert sizes == {4000 - found.certificate.n}


def test_a_rule_that_rounding_can_change_assumes_the_same_rounding():
    rng = np.random.default_rng(0)
    scores = rng.dirichlet([0.3] * 3, 2000).round(1)
    y = scores.argmax(axis=1)
    for goal in (goals.BalancedError(), goals.Sets(0.9), goals.Abstain(0.1)):
        assert SAME_SCORES in certify_goal(goal, y, scores).certificate.assumptions


@pytest.mark.parametrize("scores", [[0.0], [0.7], [-1e308, 1e308], [5e-324, 0.0], [1e17, 1e18]])
def test_extreme_scores_keep_their_sides(scores):
    rounding = Rounding(np.array(scores)[:, None])
    for score in scores:
        low, high = rounding.edge(score, -1), rounding.edge(score, 1)
        assert [s >= low for s in scores] == [s >= score for s in scores]
        assert [s > high for s in scores] == [s > score for s in scores]


def test_scores_of_mixed_precision_are_claimed_only_as_they_are_rounded():
    rng = np.random.default_rng(0)
    scores = 1 / (1 + np.exp(-rng.normal(1, 1, 4000)))
    mixed = np.where(rng.random(4000) < 0.9, scores.round(1), scores.round(3))
    for given, is_narrowed in ((mixed, True), (scores.round(1), False), (scores.round(3), False)):
        found = certify_threshold(np.ones(4000, int), given, positive=1, recall=0.85)
        assert (SAME_SCORES in found.certificate.assumptions) == is_narrowed
