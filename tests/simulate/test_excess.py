from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from errbound import InputError
from errbound.simulate import FiniteTable, GaussianMixture, excess_error_curve, split_excess_error

CHANCE = np.array([0.1, 0.2, 0.3, 0.8, 0.9, 0.7, 0.4, 0.8])
TABLE = FiniteTable(np.c_[1 - CHANCE, CHANCE])


def histogram(width, X, y):
    """Give each run of `width` inputs its commonest label."""
    votes = np.bincount(X[:, 0].astype(int) // width, 2 * y - 1, minlength=8)
    return lambda X: (votes > 0)[X[:, 0].astype(int) // width]


def test_a_richer_class_trades_approximation_for_estimation():
    ladder = {str(width): partial(histogram, width) for width in (8, 4, 1)}
    splits = split_excess_error(TABLE, ladder, rows=30, repeats=200)
    least = [0.475, (0.35 + 0.3) / 2, np.minimum(CHANCE, 1 - CHANCE).mean()]
    assert [s.bayes + s.approximation for s in splits] == pytest.approx(least)
    assert splits[2].approximation == 0
    assert splits[2].estimation > splits[1].estimation > 0
    assert all(s.loss == pytest.approx(s.bayes + s.approximation + s.estimation) for s in splits)


def test_estimation_error_matches_its_exact_value():
    ladder, best = {"vote": partial(histogram, 8)}, {"vote": lambda X: np.ones(len(X))}
    (split,) = split_excess_error(FiniteTable([[0.4, 0.6]]), ladder, 11, best=best, repeats=1000)
    exact = 0.2 * stats.binom.cdf(5, 11, 0.6)
    assert abs(split.estimation - exact) < 4 * split.standard_error < exact / 4


def test_maximum_likelihood_reaches_the_bayes_rule_only_if_the_model_is_right():
    source = GaussianMixture([[0, 0], [1, 0]], covariances=[1, 6])
    right, wrong = (
        excess_error_curve(source, model, [30, 3000], repeats=4, draws=4000)
        for model in (QuadraticDiscriminantAnalysis(), LinearDiscriminantAnalysis())
    )
    assert 0 <= right[3000].value < 0.001 < right[30].value
    assert wrong[3000].value > 0.1


@pytest.mark.parametrize(
    ("ladder", "best", "words"),
    [({}, None, "map each"), ({"a": 3}, None, "cannot learn"), ({"a": 3}, {"b": 1}, "lacks")],
)
def test_bad_ladders_are_named(ladder, best, words):
    with pytest.raises(InputError, match=words):
        split_excess_error(TABLE, ladder, 10, best=best)
