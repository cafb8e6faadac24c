"""Wide and sparse tables, and the time limit."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import errbound
from errbound import CertifiedClassifier, InputError, Notice
from errbound.data import state
from errbound.data.sample import read_sample
from errbound.guarantee.keys import shuffle_rows
from errbound.tabular.families import FAMILIES
from errbound.tabular.fitting.holdout import fit_classifiers
from errbound.tabular.fitting.learner import share_time
from errbound.tabular.fitting.method import choose_method
from errbound.tabular.learners import budget

METHOD = choose_method("auto", None, None, all_rows=False)


def texts(rows, seed=0, width=2_000_000):
    """Only rare words tell the class, so the dense table of the commonest columns is no help."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    words = np.c_[
        rng.integers(250, size=(rows, 60)),
        1000 + 3 * rng.integers(100, size=(rows, 12)) + y[:, None],
        rng.integers(width, size=(rows, 5)),
    ]
    places = np.repeat(np.arange(rows), words.shape[1]), words.ravel()
    return sparse.csr_array((np.ones(words.size), places), (rows, width)), y


@pytest.mark.parametrize("rows", [300, 4000], ids=["exactly", "by gradients"])
def test_sparse_input_is_learnt_without_being_made_dense(rows, tmp_path):
    X, y = texts(rows)
    CertifiedClassifier(family="discriminant").fit(X[:60], y[:60])  # imports are not counted
    tracemalloc.start()
    model = CertifiedClassifier(family="discriminant").fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * X.shape[1] / 20
    fresh, labels = texts(500, seed=1)
    assert 1 - model.score(fresh, labels) < model.certificate_.upper < 0.15

    errbound.save(model, tmp_path / "model")
    loaded = errbound.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(fresh.tocsc()), model.predict_proba(fresh))
    assert np.array_equal(model.predict_proba(fresh[[7]]), model.predict_proba(fresh)[[7]])
    assert errbound.verify(loaded, X, y).recounted
    assert errbound.verify(loaded, X * 2, y).faults
    with pytest.raises(InputError, match="expecting 2000000 features"):
        model.predict(fresh[:, :5000])


def test_a_preprocessor_may_give_wide_sparse_output():
    X, y = texts(300, width=5000)
    lines = [" ".join(f"w{word}" for word in row) for row in np.split(X.indices, X.indptr[1:-1])]
    model = CertifiedClassifier(preprocessor=CountVectorizer()).fit(lines, y)
    assert model.state_.core.encoder.sparse
    assert model.certificate_.upper < 0.15
    assert errbound.verify(model, lines, y).recounted


def digests(X, y, method=METHOD):
    sample = read_sample(X, y, None, False)
    folds = shuffle_rows(sample, 0).folds()
    return folds, [state.digest(o.model.core) for o in fit_classifiers(sample, method, 0).models]


def test_a_folds_sparse_rows_change_nothing_in_its_model(fixed_split):
    X, y = texts(120, width=5000)
    folds, before = digests(X, y)
    rows, spoilt = folds[1].certifying.rows, X.toarray()
    spoilt[rows] = 9 * np.roll(spoilt[rows], 2000, axis=1)
    _, after = digests(sparse.csr_array(spoilt), y)
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True, False]


def test_a_wide_table_finds_its_few_telling_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(450, 1500)), rng.integers(2, size=450)
    X[:, :10] += 1.2 * y[:, None]
    model = CertifiedClassifier().fit(X[:150], y[:150])
    assert 1 - model.score(X[150:], y[150:]) < 0.1
    assert any("centroids" in rung.name for rung in model.ladder_ if rung.weight)


@pytest.fixture
def ticking(monkeypatch):
    """Each look at the clock takes a second, so that no test depends on the machine's speed."""
    monkeypatch.setattr(budget, "working_seconds", itertools.count().__next__)


@pytest.mark.parametrize("options", [{}, {"criterion": "mdl"}, {"all_rows": True}])
def test_a_time_limit_trims_the_ladder_and_keeps_the_price(ticking, patients, options, tmp_path):
    X, y = patients(240)
    full = CertifiedClassifier(**options).fit(X, y)
    with pytest.warns(Notice, match="time limit trimmed"):
        hurried = CertifiedClassifier(time_limit=0.5, **options).fit(X, y)
    assert len(hurried.ladder_) < len(full.ladder_)
    assert {r.fold for r in hurried.ladder_} == {r.fold for r in full.ladder_}
    assert hurried.certificate_.delta_split == full.certificate_.delta_split
    errbound.save(hurried, tmp_path / "model")
    loaded = errbound.load(tmp_path / "model")
    assert loaded.time_limit == 0.5
    assert not errbound.verify(loaded, X, y).faults


@pytest.mark.parametrize(
    ("limit", "families"), [(1e-6, {"boosting"}), (0.03, {"boosting", "forest"})]
)
def test_a_limit_that_cannot_pay_every_first_rung_keeps_the_surest_ladders(limit, families):
    X = np.random.default_rng(0).normal(size=(300, 20))
    with pytest.warns(Notice, match="time limit trimmed"):
        model = CertifiedClassifier(time_limit=limit, n_jobs=1).fit(X, X[:, 0] > 0)
    assert {rung.family for rung in model.ladder_} & set(FAMILIES) == families


def test_a_generous_time_limit_changes_nothing(fitted, patients):
    model = CertifiedClassifier(time_limit=1e6).fit(*patients(240))
    assert model.certificate_ == fitted.certificate_


def test_under_a_time_limit_a_folds_rows_still_change_nothing(fixed_split, ticking, patients):
    """The other folds then work for another length of time, which a shared clock would pass on."""
    X, y = patients(150)
    method = METHOD._replace(seconds=200)
    folds, before = digests(X, y, method)
    assert before != digests(X, y)[1]
    y[folds[2].certifying.rows] = "well"
    assert digests(X, y, method)[1][2] == before[2]


def test_the_shares_of_a_time_limit_stay_within_it():
    assert 3 * sum(share_time(60, [5, 1, 2], folds=3, n_jobs=1)) <= 60
    assert max(share_time(60, [5, 1, 2], folds=1, n_jobs=64)) <= 60


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "soon"])
def test_a_bad_time_limit_is_named(limit, patients):
    with pytest.raises(InputError, match="time limit"):
        CertifiedClassifier(time_limit=limit).fit(*patients(30))
