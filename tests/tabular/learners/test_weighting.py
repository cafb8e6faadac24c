"""Weights steer every family, and no unit's weight can make a mean into its row."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from errbound.tabular.families import FAMILIES, families_for
from errbound.tabular.learners import ridge, sparse_ridge
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.kernel_machine import PlannedKernel
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.logarithm import choose_transform
from errbound.tabular.learners.mixture import mix
from errbound.tabular.learners.training_set import ALL_SCORED, TrainingSet
from errbound.tabular.learners.weighting import draw_by_weight, split_weights

SIZES = [250, 600, ALL_SCORED + 100]  # a kernel is screened, fitted exactly, or of low rank


def two_populations(rows):
    """A third of the rows has nearly all the weight. The rest follows the opposite rule."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2)).astype("f4")
    heavy = rng.permutation(rows) % 3 == 0  # since a learner's units are in random order
    weights = np.where(heavy, 200.0, 1.0)
    target = np.where(heavy, x[:, 0], -x[:, 0]).astype(float)
    starts = np.arange(rows + 1)
    return TrainingSet(x, target, starts, Layout(2, ()), 0, weights=weights / weights.mean())


def fitted(family, training_set):
    ladder = Ladder(0, family, training_set)
    candidates = [one for fit in FAMILIES[family].paths for one in fit(training_set, ladder)]
    assert candidates
    for candidate in candidates:
        if isinstance(candidate.predictor, PlannedKernel):
            candidate = candidate._replace(predictor=candidate.predictor.refit(training_set, 0.1))
        yield candidate


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("family", families_for("classification"))
def test_a_classifier_follows_the_heavy_rows(family, rows):
    training_set = two_populations(rows)
    training_set = replace(training_set, y=(training_set.y > 0).astype(int))
    x = np.random.default_rng(1).normal(size=(500, 2)).astype("f4")
    for candidate in fitted(family, training_set):
        mixture, _ = mix([candidate], training_set)
        assert np.mean(mixture.decide(x) != (x[:, 0] > 0)) < 0.15
        assert candidate.trial.bits < 0.6


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("family", families_for("regression"))
def test_a_regressor_follows_the_heavy_rows(family, rows):
    training_set, _ = choose_transform(two_populations(rows), 0)
    x = np.random.default_rng(1).normal(size=(500, 2)).astype("f4")
    for candidate in fitted(family, training_set):
        assert np.corrcoef(candidate.predictor.scores(x)[:, 0], x[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("rows", [300, ALL_SCORED + 100])
def test_the_sparse_member_follows_the_heavy_rows(rows):
    training_set = two_populations(rows)
    matrix = sparse.csr_array(training_set.x)
    training_set = replace(training_set, y=(training_set.y > 0).astype(int), sparse=matrix)
    (candidate,) = sparse_ridge.fit_path(training_set, Ladder(0, "discriminant", training_set))
    guesses = candidate.predictor.scores(matrix).argmax(axis=1)
    assert np.mean(guesses != (training_set.x[:, 0] > 0)) < 0.1


def test_weighted_ridge_leaves_units_out_as_a_refit_would():
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(12, 3)), rng.normal(size=(12, 1)), rng.exponential(size=12)
    starts = np.array([0, 1, 4, 5, 12])
    spectrum = ridge.Spectrum(x - np.average(x, axis=0, weights=weights), y, weights)
    _, by_kernel = ridge.at_penalty(x @ x.T, y, starts, 0.5, weights=weights)
    for start, stop in pairwise(starts):
        rest = np.r_[:start, stop:12]
        for intercept, ours in ((True, spectrum.left_out(0.5, starts)), (False, by_kernel)):
            refit = Ridge(0.5, fit_intercept=intercept).fit(x[rest], y[rest, 0], weights[rest])
            assert_allclose(ours[start:stop, 0], refit.predict(x[start:stop]))


@pytest.mark.parametrize("weight", [1e-300, 0.1, 7.0, 1e150])
def test_equal_weights_are_none(weight):
    units = np.repeat(np.arange(12), [1] * 11 + [30])
    assert split_weights(np.full(41, weight), np.arange(41) % 2, units) == (None, None)


def test_weights_by_class_leave_the_families_unweighted():
    classes = np.arange(40) % 2
    weighting = split_weights(np.where(classes, 0.3, 3), classes, np.arange(40))
    assert weighting.rows is None
    assert_allclose(np.exp(weighting.classes), [1, 0.1])


def test_five_units_of_each_class_share_the_greatest_weight():
    weights = np.ones(100)
    weights[:4] = 1e9
    weights[50:56] = 1e9  # of the other class, where they are enough
    trimmed = split_weights(weights, np.arange(100) // 50, np.arange(100)).rows
    assert np.all(trimmed[:50] == 1)
    assert_allclose(trimmed[50:56], 50 / 6, rtol=1e-4)


def test_a_large_group_of_heavy_rows_weighs_no_more_than_four_others():
    units = np.repeat(np.arange(2000), [20] + [1] * 1999)
    weights = np.where(units < 5, 1e9, 1.0)
    totals = np.bincount(units, split_weights(weights, None, units).rows)
    assert totals[0] / totals.sum() < 0.201


def test_rows_are_drawn_within_one_of_their_due():
    weights = np.random.default_rng(0).exponential(size=50)
    rows = np.arange(0, 50, 2)
    drawn = draw_by_weight(rows, weights, 200, np.random.default_rng(1))
    counts = np.bincount(drawn, minlength=50)
    assert not counts[1::2].any()
    assert np.abs(counts[rows] - 200 * weights[rows] / weights[rows].sum()).max() < 1
