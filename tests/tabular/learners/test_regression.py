"""The families on a numeric target, its transform, and the intervals' arithmetic."""

import numpy as np
import pytest

from errbound.tabular.families import FAMILIES, families_for
from errbound.tabular.fitting.learner import refit_kernels
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.logarithm import choose_transform
from errbound.tabular.learners.regression import fit_regression
from errbound.tabular.learners.ridge import Spectrum
from errbound.tabular.learners.scale import Estimates, Side
from errbound.tabular.learners.training_set import ALL_SCORED, TrainingSet

LAYOUT = Layout(2, (3,))
each_family = pytest.mark.parametrize("family", families_for("regression"))


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.uniform(-2, 2, (rows, 2)), rng.integers(3, size=rows)]).astype("f4")
    return x, np.abs(x[:, 0]) + (x[:, 2] == 1) - 1.0, rng.normal(size=rows)


def training_set(x, y, size=1):
    raw = TrainingSet(x, y.astype(float), np.arange(0, len(y) + 1, size), LAYOUT, seed=0)
    return choose_transform(raw, 0)[0]


def fit(family, rows):
    ladder = Ladder(0, family, rows)
    return ladder, [one for path in FAMILIES[family].paths for one in path(rows, ladder)]


@each_family
@pytest.mark.parametrize("size", [200, 400, ALL_SCORED + 100])
def test_learns_a_bent_rule_of_numbers_and_categories(family, size):
    x, truth, noise = draw(size, 0)
    rows = training_set(x, 1000 + 50 * (truth + noise / 10))
    candidates = fit(family, rows)[1]
    x, truth, _ = draw(1000, 1)
    for candidate in candidates:
        predictions = refit_kernels(fit_regression([candidate], rows)[0], rows).predict(x)[:, 0]
        assert np.abs(predictions - 1000 - 50 * truth).mean() < 50 * 0.09
    assert candidates


@each_family
@pytest.mark.parametrize("groups", [80, ALL_SCORED // 4 + 30])
def test_cannot_shorten_noise_that_is_copied_within_groups(family, groups):
    x, _, noise = draw(groups, 0)
    ladder, _ = fit(family, training_set(np.repeat(x, 4, axis=0), np.repeat(noise, 4), size=4))
    guessing = np.log2(np.sqrt(2 * np.pi * np.e) * 1024)
    assert min(rung.score for rung in ladder.rungs) > guessing - 0.2


@each_family
def test_a_row_is_predicted_the_same_alone_or_among_others(family):
    x, truth, noise = draw(200, 0)
    rows = training_set(x, np.exp(2 * truth + noise / 3))
    rule = refit_kernels(fit_regression(fit(family, rows)[1], rows)[0], rows)
    alone = np.vstack([rule.predict(x[i : i + 1]) for i in range(40)])
    assert rule.transform.logarithm
    assert np.array_equal(alone, rule.predict(x)[:40])


def test_the_logarithm_is_taken_where_noise_multiplies_and_not_where_it_adds():
    x, truth, noise = draw(300, 0)
    assert training_set(x, np.exp(truth + noise / 4)).transform.logarithm
    assert not training_set(x, 1 + np.exp(truth) + noise / 4).transform.logarithm


def test_the_choice_of_the_logarithm_ignores_the_unit_of_measure():
    x, truth, noise = draw(300, 0)
    y = np.exp(truth + noise / 4)
    stretches = [training_set(x, y * unit).transform.stretch for unit in (1e-9, 1, 1e9)]
    assert stretches == pytest.approx([stretches[1]] * 3)


def test_the_scale_follows_the_noise_and_its_skew():
    x, truth, noise = draw(1500, 0)
    rows = training_set(x, truth + (np.exp(noise) - 1) * np.where(x[:, 1] > 0, 1, 0.1))
    _, below, above, _ = fit_regression(fit("boosting", rows)[1], rows)[0].predict(x).T
    assert above[x[:, 1] > 0].mean() > 2 * above[x[:, 1] < 0].mean()
    assert np.all(above > 1.3 * below)


def test_one_wild_target_does_not_steer_the_fit():
    x, truth, noise = draw(400, 0)
    rows = training_set(x, np.r_[1e12, (truth + noise / 10)[1:]])
    predictions = fit_regression(fit("ridge", rows)[1], rows)[0].predict(x)[:, 0]
    assert np.abs(predictions - truth).mean() < 0.15


@pytest.mark.parametrize("shape", [(30, 4), (12, 20)])
def test_leaving_a_unit_out_of_ridge_equals_refitting_without_it(shape):
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=(shape[0], 1))
    starts = np.array([0, 1, 3, 10, shape[0]])
    fitted = Spectrum(x - x.mean(axis=0), y).left_out(0.7, starts)
    for unit in np.split(np.arange(shape[0]), starts[1:-1]):
        peer = Ridge(0.7).fit(np.delete(x, unit, 0), np.delete(y[:, 0], unit))
        assert fitted[unit, 0] == pytest.approx(peer.predict(x[unit]))


@pytest.mark.parametrize("centre", [0, 1e12])
@pytest.mark.parametrize("stretched", [False, True])
def test_a_rows_radius_is_the_least_that_covers_it_even_past_the_limits(centre, stretched):
    rng = np.random.default_rng(0)
    predictions, y = centre + rng.uniform(-1, 1, 500), centre + rng.normal(size=500)
    centres = centre + rng.uniform(-1, 1, 500)
    sides = [Side(centres, scale, stretched) for scale in rng.uniform(0.1, 1, (2, 500))]
    estimates = Estimates(predictions, *sides, (centre - 1, centre + 1))
    radii = estimates.radii(y)
    smaller = np.nextafter(radii.astype("f4"), np.float32(0)).astype(float)
    assert np.isfinite(radii).all()
    assert estimates.covers(y, radii).all()
    assert not estimates.covers(y, smaller)[radii > 0].any()
