"""The user's estimators as members."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, scale
from sklearn.svm import SVC, LinearSVC

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, ComplexitySearch, InputError, goals

X, CODES = make_classification(
    180, 5, n_informative=3, n_classes=3, n_clusters_per_class=1, class_sep=2, random_state=0
)
Y = np.array([10, 9, 100])[CODES]  # which sort otherwise as text
FITTED = LogisticRegression().fit(X, Y)
TREES = {
    RandomForestClassifier: "sklearn.tree._tree.Tree",
    HistGradientBoostingClassifier: (
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
    ),
}


def alone(*estimators, **options):
    return CertifiedClassifier(estimators=list(estimators), family=[], **options)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(copy=False), LinearSVC()),
        OutputCodeClassifier(LinearSVC(), code_size=4),
        RandomForestClassifier(5),
        HistGradientBoostingClassifier(max_iter=5),
        GridSearchCV(SVC(), {"C": [0.01, 1]}, cv=2),
        ComplexitySearch(SVC(), {"C": [0.01, 1]}, scoring="balanced_accuracy"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_classifier_is_fitted_stored_and_recounted(estimator, tmp_path):
    model = alone(estimator).fit(rows := X.copy(), Y)
    assert np.array_equal(rows, X)
    assert model.estimated_error_ < 0.12
    assert not hasattr(estimator, "classes_")
    assert clone(model).set_params(n_jobs=2).fit(X, Y).digest() == model.digest()
    errbound.save(model, tmp_path / "m")
    if trees := TREES.get(type(estimator)):
        with pytest.raises(InputError, match=trees):
            errbound.load(tmp_path / "m")
    loaded = errbound.load(tmp_path / "m", trusted=[trees] if trees else [])
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert errbound.verify(loaded, X, Y).recounted


def test_it_is_mixed_with_the_families_and_reported(tmp_path):
    model = CertifiedClassifier(estimators=[DummyClassifier(), SVC()], family="bayes").fit(X, Y)
    assert {rung.family for rung in model.ladder_} == {"own", "bayes"}
    assert model.estimators_[0] is None
    assert model.estimators_[1].shape_fit_[0] == 120
    errbound.write_report(model, tmp_path / "r.html", X=X, y=Y)
    assert "SVC (estimators[1])" in (tmp_path / "r.html").read_text()
    assert errbound.verify(model, X, Y)
    model.estimators_[1].fit(X, Y[::-1])
    assert not errbound.verify(model, X, Y)


def test_scores_are_out_of_sample_and_groups_stay_whole():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    rows, y = rng.normal(size=(60, 3))[groups], rng.integers(2, size=60)[groups]
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(2))
    model = alone(KNeighborsClassifier(1), search)
    assert min(rung.score for rung in model.fit(rows, y, groups).ladder_) > 0.7
    ungrouped = alone(KNeighborsClassifier(1)).set_params(independent=True).fit(rows, y)
    assert min(rung.score for rung in ungrouped.ladder_) < 0.7


@pytest.mark.parametrize("family", [[], "discriminant"])
@pytest.mark.parametrize("box", [list, pd.Series])
def test_raw_rows_need_be_no_table(family, box):
    texts = box([f"note {n} says class{y}" for n, y in enumerate(Y)])
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = CertifiedClassifier(estimators=[pipeline], family=family).fit(texts, Y)
    assert list(model.predict(["class9", "class100"])) == [9, 100]
    assert errbound.verify(model, texts, Y).recounted


def test_a_frame_arrives_whole_beside_a_preprocessor_and_a_goal():
    frame = pd.DataFrame({"x": X[:, 0], "word": [f" {y}" for y in Y]})
    words = make_column_transformer((OneHotEncoder(), ["word"]))
    model = CertifiedClassifier(
        estimators=[make_pipeline(words, LogisticRegression())],
        preprocessor=make_column_transformer((StandardScaler(), ["x"])),
        family="bayes",
        goal=goals.BalancedError(),
    ).fit(frame, Y)
    assert np.array_equal(model.predict(frame[["word", "x"]]), Y)
    with pytest.raises(InputError, match=r"estimators\[0\]\) fails on rows"):
        model.predict(frame.assign(word="new"))


def test_with_time_they_train_on_the_earlier_rows():
    frame = pd.DataFrame({"x": X[:, 0], "day": np.arange(180.0)})
    model = alone(make_pipeline(StandardScaler(), SVC()), time="day").fit(frame, Y)
    trained = len(frame) - model.certificate_.n
    assert model.estimators_[0][0].mean_[1] == pytest.approx((trained - 1) / 2)
    assert errbound.verify(model, frame, Y).recounted


def test_a_class_that_a_part_lacks():
    y = np.r_[[7, 7], Y[2:]]
    model = alone(LinearSVC(), LogisticRegression()).fit(X, y)
    assert not any(rung.failure for rung in model.ladder_)


def test_one_that_fails_is_named_and_skipped():
    model = alone(LogisticRegression(C=-1), SVC()).fit(X, Y)
    assert any(
        "Skipped LogisticRegression (estimators[0])" in n for n in model.certificate_.notices
    )
    assert model.estimated_error_ < 0.1
    with pytest.raises(InputError, match="every estimator failed"):
        alone(LogisticRegression(C=-1)).fit(X, Y)


def test_the_cause_of_a_failure_is_announced_and_never_stored(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    frame["name"] = [f"Confidential{row}x" for row in range(len(frame))]
    model = CertifiedClassifier(family="bayes", estimators=[LogisticRegression()])
    with pytest.warns(errbound.Notice, match="Skipped .* ValueError: .*Confidential"):
        model.fit(frame, Y)
    errbound.save(model, tmp_path / "model")
    stored = errbound.load(tmp_path / "model")
    assert {rung.failure for rung in stored.ladder_} == {None, "ValueError"}
    assert "Confidential" not in str(stored.to_archive().manifest)


class Stubborn(ClassifierMixin, BaseEstimator):
    def __sklearn_clone__(self):
        return self


@pytest.mark.parametrize(
    ("estimator", "said"),
    [
        (FrozenEstimator(FITTED), "FrozenEstimator"),
        (make_pipeline(FrozenEstimator(StandardScaler().fit(X)), SVC()), "FrozenEstimator"),
        (GridSearchCV(make_pipeline(SVC()), {"svc": [FrozenEstimator(FITTED)]}), "FrozenEstimator"),
        (make_pipeline(SelectFromModel(FITTED, prefit=True), SVC()), "prefit"),
        (Stubborn(), "prefit"),
        (DummyClassifier(strategy="stratified"), "is random"),
        (make_pipeline(FunctionTransformer(scale), SVC()), "depends on the rows"),
        (SVC(kernel="precomputed"), "precomputed"),
        (Ridge(), "no scikit-learn classifier"),
        (SVC, "no scikit-learn classifier"),
        (("svc", SVC()), "no scikit-learn classifier"),
    ],
)
def test_refusals(estimator, said):
    with pytest.raises(InputError, match=said):
        CertifiedClassifier(estimators=[estimator], family="bayes").fit(X, Y)


@pytest.mark.parametrize(
    "options",
    [{"all_rows": True}, {"family": "tree"}, {"family": [], "preprocessor": StandardScaler()}],
)
def test_options_that_do_not_go_with_them(options):
    with pytest.raises(InputError, match="estimators"):
        CertifiedClassifier(estimators=[SVC()], **options).fit(X, Y)


@pytest.mark.parametrize("family", [[], "forest"])
def test_regressors(family, tmp_path):
    y = X @ np.arange(5.0) + 100
    model = CertifiedRegressor(estimators=[LinearRegression()], family=family).fit(X, y)
    assert model.estimates_["r2"] > 0.99
    errbound.save(model, tmp_path / "m")
    loaded = errbound.load(tmp_path / "m")
    assert np.array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert errbound.verify(loaded, X, y).recounted
    errbound.write_report(loaded, tmp_path / "r.html", X=X, y=y)
    assert "LinearRegression" in (tmp_path / "r.html").read_text()
    with pytest.raises(InputError, match="no scikit-learn regressor"):
        CertifiedRegressor(estimators=[SVC()]).fit(X, y)
