"""Every family learns, and its out-of-sample scores really are out of sample."""

import numpy as np
import pytest

from errbound.tabular.families import FAMILIES, families_for
from errbound.tabular.learners import gradients
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.kernel_machine import PlannedKernel
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.mixture import mix
from errbound.tabular.learners.training_set import ALL_SCORED, TrainingSet

LAYOUT = Layout(2, (3,))
each_family = pytest.mark.parametrize("family", families_for("classification"))


def draw(rows, classes, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(3, size=rows)]).astype("f4")
    return x, np.where(x[:, 2] == 1, classes - 1, x[:, 0] > 0)


def fit_path(family, x, y, size=1):
    training_set = TrainingSet(x, y, np.arange(0, len(y) + 1, size), LAYOUT, seed=0)
    ladder = Ladder(0, family, training_set)
    candidates = [one for up in FAMILIES[family].paths for one in up(training_set, ladder)]
    for place, (predictor, trial) in enumerate(candidates):
        if isinstance(predictor, PlannedKernel):
            candidates[place] = Candidate(predictor.refit(training_set, 1), trial)
    return training_set, ladder, candidates


@each_family
@pytest.mark.parametrize(("rows", "classes"), [(200, 2), (400, 3), (ALL_SCORED + 100, 3)])
def test_learns_a_rule_of_numbers_and_categories(family, rows, classes):
    training_set, _, candidates = fit_path(family, *draw(rows, classes, 0))
    x, y = draw(1000, classes, 1)
    for candidate in candidates:
        assert (
            np.mean(mix([candidate], training_set)[0].probabilities(x).argmax(axis=1) != y) < 0.06
        )
    assert candidates


@each_family
@pytest.mark.parametrize("groups", [80, ALL_SCORED // 4 + 30])
def test_cannot_shorten_coin_flips_that_are_copied_within_groups(family, groups):
    x, _ = draw(groups, 2, 0)
    y = np.random.default_rng(1).integers(2, size=groups)
    _, ladder, _ = fit_path(family, np.repeat(x, 4, axis=0), np.repeat(y, 4), size=4)
    assert min(rung.score for rung in ladder.rungs) > 0.88


@each_family
def test_a_row_is_scored_the_same_alone_or_among_others(family):
    x, y = draw(200, 3, 0)
    for candidate in fit_path(family, x, y)[2]:
        alone = np.vstack([candidate.predictor.scores(x[i : i + 1]) for i in range(20)])
        assert np.array_equal(alone, candidate.predictor.scores(x)[:20])


def test_the_mix_leaves_out_a_member_that_is_far_behind():
    x, _ = draw(400, 2, 0)
    y = ((x[:, 0] > 0) ^ (x[:, 1] > 0)).astype(int)
    training_set, _, blind = fit_path("bayes", x, y)
    _, weights = mix(blind + fit_path("forest", x, y)[2], training_set)
    assert weights[0] < 0.1 < weights[1]


def test_a_focused_sample_keeps_the_sums_and_favours_the_hard_rows():
    slope = np.where(np.arange(200_000) % 10, 0.02, -0.9)
    slopes, curves = slope[None].astype("f4"), np.full((1, len(slope)), 0.1, "f4")
    chances, rows = np.empty(len(slope), "f4"), np.empty(len(slope) + 1, "i4")
    sample = np.zeros((21_000, 4), "f4")
    order = np.random.default_rng(0).permutation(len(slope))
    slopes[0] = slopes[0, order]
    drawn = gradients.draw(slopes, curves, 0.1, 0.7, 0.5, chances, rows, sample)
    assert sample[:drawn, :2].sum(axis=0) == pytest.approx([slope.sum(), 20_000], rel=0.04)
    assert drawn == pytest.approx(20_000, rel=0.01)
    assert np.mean(slopes[0, rows[:drawn]] < 0) > 0.5


def test_boosting_learns_a_long_table_from_focused_samples():
    _, _, (candidate,) = fit_path("boosting", *draw(30_000, 3, 0))
    x, y = draw(2000, 3, 1)
    assert np.mean(candidate.predictor.scores(x).argmax(axis=1) != y) < 0.005


def test_kernels_get_few_centres_where_more_do_not_help():
    x, _ = draw(4000, 2, 0)
    noise, board = np.random.default_rng(1).random(4000) < 0.5, np.sin(6 * x[:, :2]).prod(1) > 0
    few, many = (fit_path("kernel", x, y.astype(int))[2][0].predictor for y in (noise, board))
    assert (len(few.centres), len(many.centres)) == (250, 1000)
