"""Every family learns, and its out-of-sample scores really are out of sample."""

import numpy as np
import pytest

from errbound.learners.encoding import Layout
from errbound.learners.ladder import Ladder
from errbound.learners.mixture import mix
from errbound.learners.study import ALL_SCORED, Study
from errbound.selection.families import FAMILIES

LAYOUT = Layout(2, (3,))
each_family = pytest.mark.parametrize("family", FAMILIES)


def draw(rows, classes, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(3, size=rows)]).astype("f4")
    return x, np.where(x[:, 2] == 1, classes - 1, x[:, 0] > 0)


def climb(family, x, y, size=1):
    study = Study(x, y, np.arange(0, len(y) + 1, size), LAYOUT, seed=0)
    ladder = Ladder(0, family, study)
    return study, ladder, [one for up in FAMILIES[family].climbs for one in up(study, ladder)]


@each_family
@pytest.mark.parametrize(("rows", "classes"), [(200, 2), (400, 3), (ALL_SCORED + 100, 3)])
def test_learns_a_rule_of_numbers_and_categories(family, rows, classes):
    study, _, candidates = climb(family, *draw(rows, classes, 0))
    x, y = draw(1000, classes, 1)
    for candidate in candidates:
        assert np.mean(mix([candidate], study)[0].probabilities(x).argmax(axis=1) != y) < 0.06
    assert candidates


@each_family
@pytest.mark.parametrize("groups", [80, ALL_SCORED // 4 + 30])
def test_cannot_shorten_coin_flips_that_are_copied_within_groups(family, groups):
    x, _ = draw(groups, 2, 0)
    y = np.random.default_rng(1).integers(2, size=groups)
    _, ladder, _ = climb(family, np.repeat(x, 4, axis=0), np.repeat(y, 4), size=4)
    assert min(rung.score for rung in ladder.rungs) > 0.88


@each_family
def test_a_row_is_scored_the_same_alone_or_among_others(family):
    x, y = draw(200, 3, 0)
    for candidate in climb(family, x, y)[2]:
        alone = np.vstack([candidate.predictor.scores(x[i : i + 1]) for i in range(20)])
        assert np.array_equal(alone, candidate.predictor.scores(x)[:20])


def test_the_mix_leaves_out_a_member_that_is_far_behind():
    x, _ = draw(400, 2, 0)
    y = ((x[:, 0] > 0) ^ (x[:, 1] > 0)).astype(int)
    study, _, blind = climb("bayes", x, y)
    _, weights = mix(blind + climb("forest", x, y)[2], study)
    assert weights[0] < 0.1 < weights[1]
