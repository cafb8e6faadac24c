"""The whole learner on weighted rows gives the weighted population's model."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from errbound import CertifiedClassifier, InputError, goals
from errbound.data import state
from errbound.data.sample import read_sample
from errbound.guarantee.holdout import Subset
from errbound.guarantee.split import Part
from errbound.tabular.fitting.learner import learn
from errbound.tabular.fitting.method import (
    choose_method,
    regression_method,
    require_weighable,
)
from errbound.workers import run_all

DEFAULT = choose_method("auto", None, None, all_rows=False)
LOGISTIC = LogisticRegression()


def learnt(X, y, weights, method=DEFAULT, numeric=False):
    """Return the model of all the rows in their order, and its output for new rows."""
    sample = read_sample(X, y, None, method.takes_raw, numeric=numeric, sample_weight=weights)
    training = Subset(sample, Part(np.arange(len(y)), np.arange(len(y) + 1)))
    (result,) = run_all([learn(training, 0, 0, method, 1)], None, None)
    model = result.model

    def output(X):
        x = model.encode(read_sample(X, X[:, 0], None, method.takes_raw, numeric=True).X)
        return model.estimates(x).prediction if numeric else model.probabilities(x)[:, 1]

    return model, output


def population(rows, seed):
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    chances = 1 / (1 + np.exp(3.5 - X[:, 0] - X[:, 1] / 2))
    return X, np.random.default_rng(seed + 1).random(rows) < chances, chances


def with_estimators(*estimators):
    return DEFAULT._replace(families=[], estimators=estimators)


@pytest.mark.parametrize(
    "method", [DEFAULT, with_estimators(LOGISTIC), with_estimators(LinearSVC())]
)
def test_undersampled_classes_give_the_populations_probabilities(method):
    X, y, _ = population(10_000, 0)
    kept = y | (np.arange(len(y)) % 20 == 0)
    _, output = learnt(X[kept], y[kept], np.where(y, 1, 20)[kept], method)
    X, _, chances = population(3000, 5)
    assert output(X).mean() == pytest.approx(chances.mean(), rel=0.15)
    assert np.abs(output(X) - chances).mean() < 0.012


def test_a_weighted_cost_sets_its_cutoff_for_the_weighted_classes():
    X, y, _ = population(10_000, 0)
    kept = y | (np.arange(len(y)) % 20 == 0)
    goal = goals.Cost({0: {0: 0, 1: 1}, 1: {0: 2, 1: 0}})
    model = CertifiedClassifier(goal=goal, max_weight=20, family="discriminant", folds=1)
    model.fit(X[kept], y[kept].astype(int), sample_weight=np.where(y, 1, 20)[kept])
    assert model.predict(X).mean() < 0.06  # the sample's own cutoff would flag a third


def test_exposures_give_the_weighted_mean():
    rng = np.random.default_rng(0)
    X, long = rng.normal(size=(900, 2)), rng.random(900) < 0.5
    y = X[:, 0] + 4 * long + rng.normal(size=900) / 4
    _, output = learnt(X, y, np.where(long, 9, 1), regression_method(None, None), numeric=True)
    assert np.mean(output(X) - X[:, 0]) == pytest.approx(3.6, abs=0.15)


def test_equal_weights_and_rows_of_weight_zero_change_no_bit():
    X, _, _ = population(260, 0)
    y = X[:, 0] + X[:, 2] ** 2 > 1
    plain, _ = learnt(X[:200], y[:200], None)
    X[200:] *= 50
    weighted, _ = learnt(X, y, np.repeat([0.3, 0], [200, 60]))
    assert state.digest(weighted.core) == state.digest(plain.core)


def test_a_few_huge_weights_are_trimmed_to_the_others():
    X, _, _ = population(200, 0)
    y = X[:, 0] > 0
    plain, _ = learnt(X, y, None)
    weighted, _ = learnt(X, y, np.repeat([1e12, 1], [4, 196]))
    assert state.digest(weighted.core) == state.digest(plain.core)


PIPELINE = make_pipeline(StandardScaler(), LOGISTIC)


@pytest.mark.parametrize(
    "estimator",
    [
        LOGISTIC,
        PIPELINE,
        GridSearchCV(PIPELINE, {"logisticregression__C": [1]}, cv=2),
        VotingClassifier([("a", LOGISTIC)], voting="soft"),
        StackingClassifier([("a", LOGISTIC)], cv=2),
        TransformedTargetRegressor(Ridge()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_users_estimators_get_the_weights(estimator):
    X, _, _ = population(300, 0)
    heavy = np.arange(300) % 3 == 0
    y = (X[:, 0] > 0) == heavy
    numeric = isinstance(estimator, TransformedTargetRegressor)
    model, _ = learnt(X, y * 1.0, np.where(heavy, 1, 0.01), with_estimators(estimator), numeric)
    assert np.mean((model.estimators[0].predict(X) > 0.5) == (X[:, 0] > 0)) > 0.9


@pytest.mark.parametrize(
    "estimator", [KNeighborsClassifier(), make_pipeline(StandardScaler(), KNeighborsClassifier())]
)
def test_an_estimator_that_takes_no_weights_is_refused_by_name(estimator):
    X, y, _ = population(300, 0)
    with pytest.raises(InputError, match=r"KNeighborsClassifier \(estimators\[1\]\) takes no"):
        learnt(X, y, np.where(y, 1, 2), with_estimators(LOGISTIC, estimator))


@pytest.mark.parametrize(("criterion", "all_rows"), [("mdl", False), ("auto", True)])
def test_the_classical_families_refuse_unequal_weights(criterion, all_rows):
    method = choose_method(criterion, None, None, all_rows)
    require_weighable(method, np.ones(9))
    with pytest.raises(InputError, match="cannot take weights"):
        require_weighable(method, np.arange(9))
