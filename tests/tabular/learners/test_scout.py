"""The families in reserve run only where the others' results call for them."""

import numpy as np
import pandas as pd
import pytest

from errbound import CertifiedClassifier, CertifiedRegressor

X = np.random.default_rng(0).normal(size=(5000, 5))
NOISE = np.random.default_rng(1).normal(size=len(X))
STEP = (X[:, 0] > 0) + 0.5 * NOISE
SLOPE = X.sum(axis=1) + 0.05 * NOISE
RIPPLE = np.sin(2 * X[:, :3].sum(axis=1)) + 0.1 * NOISE


def families(model, y, rows=X):
    return {rung.family for rung in model.set_params(folds=1).fit(rows, y).ladder_}


@pytest.mark.parametrize(("y", "called"), [(STEP, False), (RIPPLE, True)], ids=["step", "ripple"])
def test_the_reserve_runs_where_it_can_help(y, called):
    reserve = {"kernel", "forest"}
    expected = reserve if called else set()
    assert families(CertifiedRegressor(), y) & reserve == expected
    assert families(CertifiedClassifier(), y > y.mean()) & reserve == expected


@pytest.mark.parametrize(("y", "called"), [(STEP, True), (SLOPE, False)], ids=["step", "slope"])
def test_a_short_tables_classes_are_boosted_where_a_forest_keeps_up(y, called):
    assert "boosting" in families(CertifiedRegressor(), y[:400], X[:400])
    tried = families(CertifiedClassifier(), y[:400] > y.mean(), X[:400])
    assert ("boosting" in tried) == ("network" in tried) == called


def test_classes_on_a_short_table_with_categories_get_every_family():
    table = pd.DataFrame(X[:400]).add_prefix("x").assign(side=np.where(NOISE[:400] > 0, "a", "b"))
    assert families(CertifiedClassifier(), SLOPE[:400] > 0, table) >= {"boosting", "network"}


def test_a_family_that_is_named_always_runs():
    assert "kernel" in families(CertifiedClassifier(family=["boosting", "kernel"]), STEP > 0.5)


def test_the_model_does_not_depend_on_the_jobs():
    one, two = (CertifiedRegressor(n_jobs=jobs).fit(X, RIPPLE) for jobs in (1, 2))
    assert np.array_equal(one.predict(X), two.predict(X))
