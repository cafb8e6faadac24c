"""The additive family finds curves, keeps signs, and scores rows as a refit without them would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from errbound.tabular.learners import additive
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.training_set import TrainingSet

LAYOUT = Layout(2, (30,))


def draw(rows, seed):
    """A bend, a straight line, and a category that says nothing."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers(30, size=rows)]).astype("f4")
    log_odds = 2 * np.abs(x[:, 0]) - 2 + x[:, 1]
    return x, (rng.logistic(size=rows) < log_odds).astype(int), log_odds


def fit(x, y, size=1, **fields):
    training_set = TrainingSet(x, y, np.arange(0, len(y) + 1, size), LAYOUT, 0, **fields)
    (candidate,) = additive.fit_path(training_set, Ladder(0, "additive", training_set))
    return candidate


def test_it_bends_one_column_and_fades_a_useless_category():
    predictor = fit(*draw(2000, 0)[:2]).predictor
    x, _, log_odds = draw(1000, 1)
    assert np.std(np.diff(predictor.scores(x))[:, 0] - log_odds) < 0.3
    assert np.abs(predictor.form.weights[2:]).max() < 0.1


@pytest.mark.parametrize("size", [1, 4])
def test_it_cannot_shorten_coin_flips_even_if_a_group_copies_them(size):
    x, _, _ = draw(150, 0)
    y = np.random.default_rng(1).integers(2, size=150)
    assert fit(np.repeat(x, size, axis=0), np.repeat(y, size), size).trial.bits > 0.95


def test_it_follows_the_heavy_rows():
    x, y, log_odds = draw(1500, 0)
    heavy = np.arange(1500) % 3 == 0
    weights = np.where(heavy, 2.99, 0.005)
    predictor = fit(x, np.where(heavy, y, 1 - y), weights=weights).predictor
    assert np.corrcoef(predictor.scores(x)[:, 1], log_odds)[0, 1] > 0.9


def test_a_level_of_few_units_gets_no_coefficient():
    x, y, _ = draw(600, 0)
    x[:, 2] = y * (np.arange(600) % 4 > 0)
    x[:4, 2] = 7
    weights = fit(x, y).predictor.form.weights[2:, 1]
    assert np.flatnonzero(weights).tolist() == [0, 1]


def test_signs_are_solved_for_as_bounded_least_squares():
    rng = np.random.default_rng(0)
    inputs, y = rng.normal(size=(40, 12)), rng.normal(size=40)
    signs = np.tile([1, 0, -1], 4)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    expected = optimize.lsq_linear(inputs, y, bounds, method="bvls").x
    assert 0 < np.sum(expected == 0) < 8
    solution = additive._solve_with_signs(inputs.T @ inputs, y @ inputs, signs)
    assert_allclose(solution, expected, atol=1e-9)
