"""A regression model's capped errors and bands."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import errbound
from errbound.metrics.regression import absolute_errors

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 1))
Y = 20 + 2 * X[:, 0] + RNG.normal(size=300)
MODEL = LinearRegression().fit(X[:50], Y[:50])
SAID = MODEL.predict(X)


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("mae", metrics.mean_absolute_error),
        ("neg_mean_squared_error", metrics.mean_squared_error),
        ("mape", metrics.mean_absolute_percentage_error),
        (metrics.root_mean_squared_error,) * 2,
        (metrics.mean_poisson_deviance,) * 2,
        (partial(metrics.mean_pinball_loss, alpha=0.9),) * 2,
    ],
)
def test_under_the_cap_the_observed_figure_is_scikit_learns(metric, oracle):
    found = errbound.certify_estimator(MODEL, X, Y, metric=metric, cap=30)
    assert found.observed == pytest.approx(oracle(Y, SAID))
    assert found.observed < found.upper < found.range[1] == 30
    assert errbound.verify(found)


@pytest.mark.parametrize(
    "metric", [metrics.r2_score, metrics.median_absolute_error, metrics.max_error]
)
def test_a_metric_that_is_no_mean_over_rows_is_refused(metric):
    with pytest.raises(errbound.InputError, match=r"no mean of each row's loss|fails on these"):
        errbound.certify_regression(Y, SAID, metric=metric, cap=30)


def test_errors_at_the_cap_are_a_binomial_count():
    errors, rate = np.append([1e9] * 3, [0] * 97), stats.beta.isf(0.05, 4, 97)
    found = errbound.certify_regression(errors, errors * 0, metric="rmse", cap=1)
    assert found.upper == pytest.approx(rate**0.5)
    assert "The cap cut 3 of 100 rows" in found.notices[0]
    assert "at most 0.2752," in str(found)


def test_the_band_reaches_the_order_statistic():
    least = stats.quantile_test(abs(Y - SAID), p=0.9, alternative="less").confidence_interval().high
    found = errbound.certify_estimator(MODEL, X, Y, coverage=0.9)
    assert least <= found.inputs["reach"] <= least * 1.001


def test_absolute_errors_are_never_understated():
    truth, said = RNG.normal(size=(2, 300)) * 10.0 ** RNG.integers(-9, 9, (2, 300))
    for one, other, error in zip(truth, said, absolute_errors(truth, said), strict=True):
        exact = abs(Fraction(one) - Fraction(other))
        assert Fraction(np.nextafter(error, 0)) < exact <= Fraction(error)


def test_a_regressor_is_told_why_it_needs_a_cap():
    with pytest.raises(errbound.InputError, match="one row in a million"):
        errbound.certify_estimator(MODEL, X, Y, loss="absolute_error")


def test_a_root_over_groups_is_not_called_an_average_of_the_groups_roots():
    groups = np.arange(400) // 2
    found = errbound.certify_regression(
        groups % 2, np.zeros(400), groups=groups, metric="rmse", cap=1, two_sided=True
    )
    assert found.lower > 0.5  # which is the average of the groups' own
    assert "with groups weighted equally" in str(found)
