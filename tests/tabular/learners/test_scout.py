"""On a long table, kernels and forests run only where nearby rows add to boosting."""

import numpy as np
import pytest

from errbound import CertifiedClassifier, CertifiedRegressor

X = np.random.default_rng(0).normal(size=(5000, 5))
NOISE = np.random.default_rng(1).normal(size=len(X))
STEP = (X[:, 0] > 0) + 0.5 * NOISE
RIPPLE = np.sin(2 * X[:, :3].sum(axis=1)) + 0.1 * NOISE


def families(model, y):
    return {rung.family for rung in model.set_params(folds=1).fit(X, y).ladder_}


@pytest.mark.parametrize(("y", "called"), [(STEP, False), (RIPPLE, True)], ids=["step", "ripple"])
def test_the_reserve_runs_where_it_can_help(y, called):
    reserve = {"kernel", "forest"}
    expected = reserve if called else set()
    assert families(CertifiedRegressor(), y) & reserve == expected
    assert families(CertifiedClassifier(), y > y.mean()) & reserve == expected


def test_a_family_that_is_named_always_runs():
    assert "kernel" in families(CertifiedClassifier(family=["boosting", "kernel"]), STEP > 0.5)


def test_the_model_does_not_depend_on_the_jobs():
    one, two = (CertifiedRegressor(n_jobs=jobs).fit(X, RIPPLE) for jobs in (1, 2))
    assert np.array_equal(one.predict(X), two.predict(X))
