"""AUC and macro-F1, against scikit-learn's figures and SciPy's tails."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import errbound
from errbound import bounds

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(3, 400, p=[0.6, 0.3, 0.1])
SCORES = (TRUTH + RNG.normal(size=400)).round(1)


def test_ties_count_a_half_and_the_smaller_class_sets_the_size():
    truth = TRUTH > 0  # so that neither class is rare
    found, pairs = errbound.certify_auc(truth, SCORES), np.bincount(truth).min()
    area = metrics.roc_auc_score(truth, SCORES)
    assert found.observed == pytest.approx(area)
    assert 1 - found.lower == pytest.approx(
        bounds.hoeffding_bentkus_upper((1 - area) * pairs, pairs, 0.05)
    )


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
@pytest.mark.parametrize("positive", [None, "a"])
def test_an_estimator_is_asked_for_its_scores(kind, positive):
    y, X = np.where(TRUTH > 0, "b", "a"), SCORES[:, None]
    found = errbound.certify_estimator(kind().fit(X, y), X, y, metric="auc", positive=positive)
    assert found.observed == pytest.approx(metrics.roc_auc_score(y, SCORES))


def test_macro_f1_is_the_average_of_bounds_that_hold_together():
    said = SCORES.round().clip(0, 2).astype(int)
    [found] = errbound.certify_predictions(TRUTH, said, metric="macro-f1")
    assert found.observed == pytest.approx(metrics.f1_score(TRUTH, said, average="macro"))
    table = metrics.confusion_matrix(TRUTH, said)
    hits, either = np.diag(table), table.sum(0) + table.sum(1) - np.diag(table)
    overlaps = stats.beta.ppf(0.05 / 3, hits, either - hits + 1)
    assert found.lower == pytest.approx(np.mean(2 * overlaps / (1 + overlaps)))
    assert found.n == 400
