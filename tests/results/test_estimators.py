import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.dummy import DummyClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import errbound
from errbound import InputError, bounds

RNG = np.random.default_rng(0)
X, COINS = RNG.normal(size=(300, 2)), RNG.integers(2, size=300)
SPLIT = selection.ShuffleSplit(1, test_size=100, random_state=0)
GRID = {"n_neighbors": [1, 2, 3]}


def search(cv, kind=selection.GridSearchCV):
    return kind(KNeighborsClassifier(), GRID, cv=cv).fit(X, COINS)


def test_the_winner_is_fitted_on_the_training_part_and_every_candidate_is_paid_for():
    model, certificate = errbound.certify_search(search(SPLIT), X, COINS)
    held = model.kneighbors(X, 1)[0][:, 0] > 1e-6
    errors = int(np.sum(model.predict(X[held]) != COINS[held]))
    assert (model.n_samples_fit_, held.sum()) == (200, 100)
    assert certificate.upper == pytest.approx(bounds.binomial_upper(errors, 100, 0.05 / 3))
    assert certificate.upper > 0.5
    assert errbound.verify(certificate)


@pytest.mark.parametrize(
    ("fitted", "groups", "cause"),
    [
        (lambda: search(2), None, "2 splits"),
        (lambda: search(SPLIT, selection.HalvingGridSearchCV), None, "halving"),
        (lambda: search(selection.StratifiedShuffleSplit(1)), None, "stratified"),
        (lambda: search([(np.arange(200), np.arange(150, 300))]), None, "a row is in both"),
        (lambda: search(SPLIT), np.arange(300) // 10, "a group is in both"),
        (lambda: selection.GridSearchCV(KNeighborsClassifier(), GRID), None, "fit it first"),
    ],
)
def test_searches_that_void_the_claim_are_refused(fitted, groups, cause):
    with pytest.raises(InputError, match=cause):
        errbound.certify_search(fitted(), X, COINS, groups=groups)


def test_a_regressor_needs_a_loss():
    model = LinearRegression().fit(X[:100], COINS[:100])
    with pytest.raises(InputError, match="loss="):
        errbound.certify_estimator(model, X[100:], COINS[100:])
    found = errbound.certify_estimator(
        model, X[100:], COINS[100:], loss=lambda y, said: np.minimum(abs(y - said), 2), range=(0, 2)
    )
    assert 0.5 < found.upper < 0.6


def test_a_refit_pays_its_disagreement_and_its_delta():
    y, fresh = X[:, 0] > 0, np.random.default_rng(1).normal(size=(2000, 2))
    old, new = KNeighborsClassifier().fit(X[:150], y[:150]), KNeighborsClassifier().fit(X, y)
    first = errbound.certify_estimator(old, X[150:], y[150:], delta=0.04)
    found = errbound.certify_refit(first, old, new, fresh)
    differ = int(np.sum(old.predict(fresh) != new.predict(fresh)))
    assert found.upper == pytest.approx(first.upper + bounds.binomial_upper(differ, 2000, 0.01))
    assert found.delta == 0.05
    assert errbound.verify(errbound.Certificate.from_json(found.to_json()))
    for base in (replace(first, upper=0.0), errbound.certify(y, groups=np.arange(300) // 2)):
        with pytest.raises(InputError):
            errbound.certify_refit(base, old, new, fresh)


def test_a_model_refitted_in_place_is_caught():
    y = X[:, 0] > 0
    model = make_pipeline(KNeighborsClassifier()).fit(X[:150], y[:150])
    first = errbound.certify_estimator(model, X[150:], y[150:])
    sharing = copy.copy(model).fit(X, COINS)
    with pytest.raises(InputError, match=r"one object.*clone"):
        errbound.certify_refit(first, model, model, X)
    with pytest.warns(errbound.Notice, match="agree on every"):
        found = errbound.certify_refit(first, model, sharing, X)
    assert "agree on every" in found.notices[-1]
    assert errbound.verify(found)


def test_a_listed_split_is_kept_and_a_sorted_table_gets_a_notice():
    listed = [(np.arange(200), np.arange(200, 300))]
    model, certificate = errbound.certify_search(search(listed), X, COINS)
    assert certificate.observed == np.mean(model.predict(X[200:]) != COINS[200:])
    assert not certificate.notices
    with pytest.warns(errbound.Notice, match="sorted by label"):
        errbound.certify_search(search(listed), X, np.sort(COINS))


PATIENT = np.arange(300) // 10
VISITS = pd.DataFrame({"patient_id": PATIENT, "x": X[:, 0]})
COPIED = np.r_[:200, :100]
FITTED = DummyClassifier().fit([[0]], [0])


def search_on(rows, y, cv):
    return selection.GridSearchCV(KNeighborsClassifier(), GRID, cv=cv).fit(rows, y)


def test_a_column_that_names_a_source_becomes_the_group_unless_the_user_vouches():
    with pytest.warns(errbound.Notice, match="Grouped by 'patient_id'"):
        found = errbound.certify_estimator(FITTED, VISITS, COINS)
    assert found.upper == errbound.certify_estimator(FITTED, X, COINS, groups=PATIENT).upper
    assert "groups of 'patient_id'" in str(found)
    assert errbound.verify(found)
    for option in ({"independent": True}, {"categorical": "patient_id"}):
        assert errbound.certify_estimator(FITTED, VISITS, COINS, **option).n == 300
    with pytest.raises(InputError, match="'patient', which X lacks"):
        errbound.certify_estimator(FITTED, VISITS, COINS, categorical=["patient"])
    with pytest.raises(InputError, match="only 5 groups"):
        errbound.certify_estimator(FITTED, VISITS[:50], COINS[:50])
    with pytest.warns(errbound.Notice):
        area = errbound.certify_estimator(
            DummyClassifier().fit(X, COINS), VISITS, COINS, metric="auc"
        )
    assert area.unit == "group"


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        sparse.csr_array,
        lambda rows: pd.DataFrame(rows).assign(id=range(300)),
        lambda rows: pl.DataFrame(rows),
        lambda rows: rows.reshape(300, 2, 1),
        lambda rows: [f"a text that is about {a} and {b}" for a, b in rows],
        lambda rows: [{"a": a, "b": b} for a, b in rows],
        lambda rows: [np.full(1 + (a > 0), b) for a, b in rows],
    ],
)
def test_copied_test_rows_count_once_in_any_form(form):
    with pytest.warns(errbound.Notice, match="100 of 300 rows"):
        found = errbound.certify_estimator(FITTED, form(X[COPIED]), COINS[COPIED])
    assert found.upper == errbound.certify_estimator(FITTED, X[:200], COINS[:200]).upper
    assert "on distinct rows" in str(found)
    assert errbound.verify(found)
    assert errbound.certify_estimator(FITTED, form(X), COINS).n == 300


def test_copies_count_once_for_every_kind_of_figure():
    rows, y = X[COPIED], pd.Series(COINS[COPIED])
    line, near = LinearRegression().fit(X, COINS), KNeighborsClassifier().fit(-X, COINS)
    for model, options in (
        (near, {"metric": "auc"}),
        (line, {"cap": 1}),
        (line, {"loss": lambda y, said: np.minimum(abs(y - said), 1), "range": (0, 1)}),
    ):
        with pytest.warns(errbound.Notice, match="copies once"):
            found = errbound.certify_estimator(model, rows, y, **options)
        clean = errbound.certify_estimator(model, X[:200], COINS[:200], **options)
        assert (found.lower, found.upper) == (clean.lower, clean.upper)
    assert errbound.certify_estimator(near, rows, y, independent=True).n == 300


def test_a_shuffled_search_is_split_again_by_the_group_or_without_copies():
    with pytest.warns(errbound.Notice, match="Grouped by"):
        model, found = errbound.certify_search(search_on(VISITS, COINS, SPLIT), VISITS, COINS)
    assert (model.n_samples_fit_, found.n, found.unit) == (200, 10, "group")
    assert "patient_id" in str(found)
    rows, y = X[COPIED], COINS[COPIED]
    with pytest.warns(errbound.Notice, match="copies once"):
        model, found = errbound.certify_search(search_on(rows, y, SPLIT), rows, y)
    assert (model.n_samples_fit_, found.n) == (133, 67)
    assert errbound.verify(found)


def test_a_listed_split_that_parts_a_group_or_copies_is_refused():
    mixed = [(np.arange(0, 300, 2), np.arange(1, 300, 2))]
    with pytest.raises(InputError, match="split by that column"):
        errbound.certify_search(search_on(VISITS, COINS, mixed), VISITS, COINS)
    listed, rows, y = [(np.arange(200), np.arange(200, 300))], X[COPIED], COINS[COPIED]
    with pytest.raises(InputError, match="100 of 100 validation rows"):
        errbound.certify_search(search_on(rows, y, listed), rows, y)
    assert (
        errbound.certify_search(search_on(rows, y, listed), rows, y, independent=True)[1].n == 100
    )
    with pytest.warns(errbound.Notice, match="Grouped by"):
        assert errbound.certify_search(search_on(VISITS, COINS, listed), VISITS, COINS)[1].n == 10


def test_copies_on_one_side_of_a_listed_split_matter_only_among_the_validation_rows():
    listed, oversampled = [(np.arange(200), np.arange(200, 300))], np.r_[:100, :100, 200:300]
    rows, y = X[oversampled], COINS[oversampled]
    found = errbound.certify_search(search_on(rows, y, listed), rows, y).certificate
    assert (found.n, found.notices) == (100, ())
    rows, y = X[np.r_[:250, 200:250]], COINS[np.r_[:250, 200:250]]
    with pytest.warns(errbound.Notice, match="50 of 100 rows"):
        assert errbound.certify_search(search_on(rows, y, listed), rows, y).certificate.n == 50


def test_a_refit_counts_copies_once_and_refuses_groups():
    first, other = errbound.certify_estimator(FITTED, X, COINS), DummyClassifier().fit([[0]], [1])
    with pytest.warns(errbound.Notice, match="copies once"):
        found = errbound.certify_refit(first, FITTED, other, X[COPIED])
    assert found.inputs["unlabelled"] == 200
    assert errbound.verify(found)
    with pytest.raises(InputError, match="'patient_id' repeats"):
        errbound.certify_refit(first, FITTED, other, VISITS)
