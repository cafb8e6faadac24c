import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from errbound import CertifiedClassifier, InputError, Notice, verify
from errbound.data.sample import read_sample
from errbound.guarantee.keys import shuffle_rows
from errbound.tabular.families import FAMILIES, Family, families_for

X = np.random.default_rng(0).normal(size=(60, 3))
Y = (X[:, 0] > 0).astype(int)


def test_the_kept_model_is_the_one_that_was_counted(fitted, patients):
    X, y = patients(240)
    rows = shuffle_rows(read_sample(X, y, None, False), 0).folds()[fitted.fold_].certifying.rows
    assert np.mean(fitted.predict(X.iloc[rows]) != y[rows]) == fitted.certificate_.observed
    assert fitted.certificate_.observed <= fitted.estimated_error_
    assert 1 - fitted.score(*patients(5000, seed=1)) < min(0.17, fitted.certificate_.upper)
    assert fitted.certificate_.guessing == pytest.approx(y.value_counts(normalize=True).min())


def test_the_ladder_lists_every_family_in_every_fold(fitted):
    ladder = pd.DataFrame(fitted.ladder_)
    assert set(zip(ladder.fold, ladder.family, strict=True)) == {
        (k, f) for k in range(3) for f in families_for("classification")
    }
    assert (ladder.score > 0).all()
    assert (ladder.seconds > 0).all()
    assert ladder.groupby("fold").weight.sum().tolist() == pytest.approx([1, 1, 1])


def test_polars_gives_the_same_certificate(fitted, patients):
    X, y = patients(240)
    frame = pl.DataFrame({name: [None if pd.isna(v) else v for v in X[name]] for name in X})
    assert CertifiedClassifier().fit(frame, pl.Series(list(y))).certificate_ == fitted.certificate_


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_do_not_change_the_model(fitted, patients, backend):
    with joblib.parallel_config(backend):
        assert CertifiedClassifier(n_jobs=2).fit(*patients(240)).certificate_ == fitted.certificate_


def test_columns_are_matched_by_name(fitted, patients):
    X, _ = patients(50, seed=2)
    assert np.array_equal(fitted.predict(X.iloc[:, ::-1].assign(extra="x")), fitted.predict(X))
    with pytest.raises(InputError, match="lacks 'dose'"):
        fitted.predict(X.drop(columns="dose"))


@pytest.mark.parametrize("labels", [[False, True], [10, 9], ["b", "a"], [0.5, 2.0]])
def test_labels_come_back_as_they_were_given(labels):
    y = np.array(labels)[Y]
    model = CertifiedClassifier(family="boosting").fit(X, y)
    assert model.predict(X).dtype == y.dtype
    assert np.mean(model.predict(X) == y) > 0.9
    assert np.array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


def test_a_class_with_one_row_is_noticed_and_counts_as_an_error():
    with pytest.warns(Notice, match="rare class: 1 label that fewer than 5 rows have"):
        model = CertifiedClassifier().fit(X[:20], ["a"] * 19 + ["b"])
    assert model.estimated_error_ >= 1 / 20
    assert model.predict_proba(X).shape == (60, 2)


def test_rows_without_a_label_are_counted():
    with pytest.warns(Notice, match="Left out 6 rows"):
        model = CertifiedClassifier(family="bayes").fit(X, np.where(np.arange(60) < 6, np.nan, Y))
    assert model.certificate_.n == 18
    assert any("without a label" in text for text in model.certificate_.assumptions)


def test_groups_are_the_unit():
    certificate = (
        CertifiedClassifier().fit(X, Y, groups=[f"p{i % 15}" for i in range(60)]).certificate_
    )
    assert (certificate.n, certificate.unit) == (5, "group")
    assert "Gaffke" in certificate.theorem


def test_with_nothing_to_learn_from_it_guesses_and_says_so():
    model = CertifiedClassifier().fit(np.ones((60, 2)), ["a"] * 45 + ["b"] * 15)
    assert set(model.predict(X[:, :2])) == {"a"}
    assert "not proven better than guessing" in str(model.certificate_)


def _raises(training_set, ladder):
    ladder.score("perfect", np.eye(2)[training_set.y])
    raise MemoryError("no room")


def _scores_nan(training_set, ladder):
    return [ladder.score("broken", np.full((len(training_set.y), 2), np.nan))]


@pytest.mark.parametrize("fit_path", [_raises, _scores_nan])
def test_a_member_that_fails_is_listed_and_never_wins(monkeypatch, fit_path):
    monkeypatch.setitem(FAMILIES, "kernel", Family("kernel ridge", {fit_path: 1}))
    with pytest.warns(Notice, match="Skipped kernel ridge"):  # with one family out, none waits
        model = CertifiedClassifier(exclude="bayes").fit(X, Y)
    rungs = [rung for rung in model.ladder_ if rung.family == "kernel"]
    assert sum(rung.failure is not None for rung in rungs) == 3
    assert not any(rung.weight for rung in rungs)
    without = CertifiedClassifier(exclude=["bayes", "kernel"]).fit(X, Y)
    assert model.certificate_.model_digest == without.certificate_.model_digest


def test_a_preprocessor_may_take_raw_text():
    texts = [f"{'good' if label else 'bad'} film number{i}" for i, label in enumerate(Y)]
    model = CertifiedClassifier(preprocessor=TfidfVectorizer()).fit(texts, Y)
    assert model.predict(["a good one", "a bad one"]).tolist() == [1, 0]
    assert not hasattr(model.preprocessor, "vocabulary_")
    assert len(model.preprocessor_.vocabulary_) == 40 + 3
    assert verify(model, texts, Y).recounted


def test_a_preprocessors_output_is_matched_by_name():
    records = [{"a": a, "b": b} for a, b, _ in X]
    step = FunctionTransformer(lambda rows: pd.DataFrame(list(rows)))
    model = CertifiedClassifier(preprocessor=step, family="boosting").fit(records, Y)
    assert model.score([dict(reversed(record.items())) for record in records], Y) > 0.9


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ({"delta": 1}, (X, Y), "delta"),
        ({"random_state": -1}, (X, Y), "seed"),
        ({"n_jobs": 0}, (X, Y), "jobs"),
        ({"family": "forrest"}, (X, Y), "did you mean 'forest'"),
        ({"family": "bayes", "exclude": ["bayes"]}, (X, Y), "no family is left"),
        ({"preprocessor": FrozenEstimator(StandardScaler().fit(X))}, (X, Y), "Frozen"),
        ({"preprocessor": FunctionTransformer(lambda x: x - x.mean(0))}, (X, Y), "come with it"),
        ({"preprocessor": FunctionTransformer(lambda x: x[1:])}, (X, Y), "keep every row"),
        ({}, (X[:9], Y[:9]), "too few rows"),
        ({}, (X, Y, np.arange(60) % 4), "too few groups"),
        ({}, (X, Y, [None, *range(59)]), "group is missing"),
        ({}, (X, Y[1:]), "one value for each"),
        ({}, (X, np.zeros(60)), "one class"),
        ({}, (X, X[:, 0]), "continuous"),
        ({}, (X, np.arange(60) % 40), "continuous"),
        ({}, (X, [f"id{i}" for i in range(60)]), "too many"),
        ({"preprocessor": StandardScaler}, (X, Y), "transformer"),
        ({}, (X, [True, 2] * 30), "mixes text"),
        ({}, (pl.DataFrame({"v": X.tolist()}), Y), "nested"),
        ({}, (X, [1, "a"] * 30), "mixes text"),
        ({}, (X, [1, "1", 2] * 20), "mixes text"),
        ({}, (np.where(X > 2, np.inf, X), Y), "infinite"),
    ],
)
def test_bad_input_is_named(options, arguments, cause):
    with pytest.raises(InputError, match=cause):
        CertifiedClassifier(**options).fit(*arguments)
