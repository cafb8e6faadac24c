import math
import pickle
from itertools import permutations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from errbound import ComplexitySearch, InputError, bounds, codes
from errbound.bounds.vc import vc_hypergeometric_upper
from errbound.search.rows import shuffled_plan

X, Y = make_moons(600, noise=0.25, random_state=0)
TREE, LEAVES = DecisionTreeClassifier(random_state=0), {"max_leaf_nodes": [2, 8, 200]}


class Faulty(ClassifierMixin, BaseEstimator):
    """Naive Bayes with a fault of our choosing."""

    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, X, y):
        if self.fault == "fit" or (self.fault == "refit" and len(y) == len(Y)):
            raise RuntimeError("it\nbroke")
        self.model_ = GaussianNB().fit(X, y)
        self.classes_ = self.model_.classes_
        self.void_ = self.fault == "hidden nan" or (self.fault, len(y)) == ("nan at last", len(Y))
        return self

    def predict_proba(self, X):
        shares = self.model_.predict_proba(X) * (np.nan if self.void_ else 1)
        return {"nan": shares * np.nan, "ones": shares**0, "weak": shares**0 / 2}.get(
            self.fault, shares
        )

    def predict(self, X):
        return self.model_.predict(X) + (np.nan if self.fault == "nan" else 0)


@parametrize_with_checks(
    [
        ComplexitySearch(TREE, {"max_depth": [1, 3]}),
        ComplexitySearch(RidgeClassifier(), {}, "occam", model_bits=3, error_score="raise"),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("response", ["auto", "predict"])
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (TREE, LEAVES),
        (SVC(), {"gamma": [1e-3, 2, 1e4]}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 15, 290]}),
    ],
)
def test_it_neither_underfits_nor_overfits(estimator, grid, response):
    search = ComplexitySearch(estimator, grid, response_method=response).fit(X, Y)
    assert search.best_index_ == 1
    assert search.score(*make_moons(2000, noise=0.25, random_state=1)) > 0.89


def test_probabilities_decide_between_models_that_predict_alike():
    grid = {"fault": ["weak", None]}
    by_shares = ComplexitySearch(Faulty(), grid, response_method="predict_proba").fit(X, Y)
    assert by_shares.cv_results_["rank_test_score"].tolist() == [2, 1]
    by_guesses = ComplexitySearch(Faulty(), grid, response_method="predict").fit(X, Y)
    assert by_guesses.cv_results_["rank_test_score"].tolist() == [1, 1]


def test_it_has_what_grid_search_has():
    frame = pd.DataFrame(X, columns=["a", "b"])
    grid = [LEAVES, {"criterion": ["entropy"], "class_weight": [{0: 1, 1: 2}]}]
    ours, peer = (
        search(TREE, grid, return_train_score=True, **more).fit(frame, Y)
        for search, more in [(ComplexitySearch, {}), (GridSearchCV, {"cv": 2})]
    )
    assert set(peer.get_params()) <= set(ours.get_params())
    assert {name for name in vars(peer) if name.endswith("_")} <= set(vars(ours))
    assert set(peer.cv_results_) <= set(ours.cv_results_)
    table, theirs = pd.DataFrame(ours.cv_results_), pd.DataFrame(peer.cv_results_)
    pd.testing.assert_frame_equal(table.filter(like="param"), theirs.filter(like="param"))
    assert ours.best_score_ == table.mean_test_score.max()
    assert table.rank_test_score[ours.best_index_] == 1
    assert ours.best_estimator_.tree_.n_node_samples[0] == len(Y)
    copy = pickle.loads(pickle.dumps(ours))
    assert (copy.predict_proba(frame) == ours.best_estimator_.predict_proba(frame)).all()
    assert not hasattr(ours, "decision_function")
    assert not hasattr(ours, "certificate_")
    with pytest.raises(NotFittedError):
        clone(ours).predict(frame)


def test_the_length_is_a_code_even_for_a_learner_that_memorises():
    def bits(y):
        search = ComplexitySearch(KNeighborsClassifier(1), {}, refit=False)
        return search.fit(X[:5], y).cv_results_["bits"][0]

    total = codes.kraft_sum(bits(y) for y in product([0, 1], repeat=5) if 0 < sum(y) < 5)
    assert total <= 1


def test_selection_inside_a_pipeline_cannot_compress_coin_flips():
    rng = np.random.default_rng(0)
    model = make_pipeline(SelectKBest(), LogisticRegression())
    search = ComplexitySearch(model, {"selectkbest__k": [5, 50]})
    assert search.fit(rng.normal(size=(200, 2000)), rng.integers(2, size=200)).best_score_ < -0.97


@pytest.mark.parametrize(
    ("error_score", "shown"), [(np.nan, np.nan), (0, -np.inf), (99.0, -np.inf), (-99.0, -99.0)]
)
@pytest.mark.parametrize("fault", ["fit", "nan", "ones", "refit"])
def test_a_faulty_candidate_never_wins(fault, error_score, shown):
    search = ComplexitySearch(Faulty(), {"fault": [fault, "weak"]}, error_score=error_score)
    with pytest.warns(FitFailedWarning, match="1 of 2"):
        search.fit(X, Y)
    assert search.best_params_ == {"fault": "weak"}
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    np.testing.assert_equal(search.cv_results_["mean_test_score"][0], shown)
    np.testing.assert_equal(search.cv_results_["split0_test_score"][0], shown)


@pytest.mark.parametrize(
    ("fault", "options"),
    [
        ("hidden nan", {"response_method": "predict", "refit": False}),
        ("hidden nan", {"criterion": "occam", "model_bits": [1, 50]}),
        ("hidden nan", {"criterion": "vc", "vc_dimension": [1, 5]}),
        ("nan at last", {}),
    ],
)
def test_nan_probabilities_behind_sound_predictions_never_win(fault, options):
    with pytest.warns(FitFailedWarning, match="predict_proba returns NaN"):
        search = ComplexitySearch(Faulty(), {"fault": [fault, "weak"]}, **options).fit(X, Y)
    assert search.best_params_ == {"fault": "weak"}


@pytest.mark.parametrize("options", [{}, {"criterion": "occam", "model_bits": 9}])
def test_the_winner_of_a_tie_does_not_depend_on_its_place(options):
    for depths in permutations([100, 90, None]):
        search = ComplexitySearch(TREE, {"max_depth": depths}, **options).fit(X, Y)
        assert search.cv_results_["rank_test_score"].tolist() == [1, 1, 1]
        assert search.best_params_["max_depth"] == search.best_estimator_.max_depth == 90


def test_nan_bits_and_nan_predictions_never_win():
    grid = {"fault": ["nan", None, None]}
    search = ComplexitySearch(Faulty(), grid, "occam", model_bits=[1, np.nan, 50])
    with pytest.warns(FitFailedWarning, match="2 of 3"):
        assert search.fit(X, Y).best_index_ == 2


def test_failure_of_all_is_one_line_or_the_error_itself():
    with pytest.raises(InputError, match=r"every candidate failed.*RuntimeError: it broke"):
        ComplexitySearch(Faulty("fit"), {}).fit(X, Y)
    with pytest.raises(RuntimeError):
        ComplexitySearch(Faulty("fit"), {}, error_score="raise").fit(X, Y)


def test_bounds_pay_for_every_candidate_and_keep_the_model_they_counted():
    forgetful = DecisionTreeClassifier(splitter="random")
    by_bits = ComplexitySearch(forgetful, LEAVES, "occam", model_bits=lambda m: m.tree_.node_count)
    by_dimension = ComplexitySearch(
        forgetful, LEAVES, "vc", vc_dimension=lambda params: params["max_leaf_nodes"], delta=0.01
    )
    errors = [int(np.sum(s.fit(X, Y).predict(X) != Y)) for s in (by_bits, by_dimension)]
    nats = by_bits.best_estimator_.tree_.node_count * math.log(2)
    assert -by_bits.best_score_ == pytest.approx(bounds.occam_upper(errors[0], 600, 0.05 / 3, nats))
    dimension = by_dimension.best_params_["max_leaf_nodes"]
    assert -by_dimension.best_score_ == vc_hypergeometric_upper(
        errors[1], 600, dimension, 2400, 0.01 / 3
    )
    table = by_bits.cv_results_
    assert table["fit"] + table["penalty"] == pytest.approx(-table["mean_test_score"])


def test_two_part_lengths_trade_model_against_labels():
    search = ComplexitySearch(TREE, LEAVES, "mdl", model_bits=lambda m: 14 * m.get_n_leaves())
    table = search.fit(X, Y).cv_results_
    assert search.best_index_ == 1
    assert (np.diff(table["fit"]) < 0).all()
    assert table["bits"] == pytest.approx(table["complexity"] + 600 * table["fit"])


def test_when_every_bound_is_one_the_simplest_wins():
    with pytest.warns(UserWarning, match="simplest"):
        search = ComplexitySearch(TREE, LEAVES, "vc", vc_dimension=[9000, 7000, 8000]).fit(X, Y)
    assert search.best_index_ == 1


def test_groups_are_never_split_and_count_as_one():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    points, y = rng.normal(size=(60, 2))[groups], rng.integers(2, size=60)[groups]
    search = ComplexitySearch(TREE, {})
    assert search.fit(points, y).best_score_ > -0.1
    assert search.fit(points, y, groups=groups.astype(str)).best_score_ < -0.9
    search = ComplexitySearch(TREE, {}, "occam", model_bits=10).fit(points, y, groups=groups)
    assert -search.best_score_ == pytest.approx(bounds.occam_kl_upper(0, 60, 0.05, math.log(1024)))


def test_every_model_knows_every_class_and_no_row_that_it_codes():
    y = np.array([0] * 17 + [1, 2, 3])
    for seed in range(20):
        (past, block), (later, last) = shuffled_plan(y, np.arange(20), (0.5, 0.75), seed).splits
        assert set(y[past]) == {0, 1, 2, 3}
        assert sorted([*past, *block]) == later.tolist()
        assert sorted([*later, *last]) == list(range(20))


def test_a_forward_splitter_is_followed_and_any_other_is_declined_aloud():
    assert ComplexitySearch(TREE, LEAVES, cv=TimeSeriesSplit(4)).fit(X, Y).n_splits_ == 4
    with pytest.warns(UserWarning, match="cv is not used"):
        assert ComplexitySearch(TREE, LEAVES, cv=5).fit(X, Y).n_splits_ == 2


def test_a_class_that_comes_late_has_a_finite_cost():
    search = ComplexitySearch(RidgeClassifier(), {}, cv=[(np.arange(100), np.arange(100, 150))])
    assert -10 < search.fit(*load_iris(return_X_y=True)).best_score_ < -1.5


def test_workers_do_not_change_the_result():
    from joblib import parallel_config

    with parallel_config("threading"):
        one, two = (ComplexitySearch(TREE, LEAVES, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert one.cv_results_["bits"].tolist() == two.cv_results_["bits"].tolist()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_pipelines_and_text_labels(frame):
    data = frame({"x": X[:, 0], "side": np.where(X[:, 1] > 0.25, "up", "down")})
    columns = make_column_transformer((OneHotEncoder(), ["side"]), (StandardScaler(), ["x"]))
    model = Pipeline([("columns", columns), ("model", DummyClassifier())])
    grid = {"model": [DummyClassifier(), RidgeClassifier()]}
    search = ComplexitySearch(model, grid).fit(data, frame({"y": np.array(["a", "b"])[Y]})["y"])
    assert search.best_index_ == 1
    assert set(search.predict(data)) == {"a", "b"}
    assert search.feature_names_in_.tolist() == ["x", "side"]
    assert not hasattr(grid["model"][1], "coef_")


def test_lists_of_text_sparse_rows_and_precomputed_kernels():
    texts = [f"{'good' if label else 'bad'} film" for label in Y]
    words = make_pipeline(CountVectorizer(), MultinomialNB())
    assert ComplexitySearch(words, {}).fit(texts, list(Y)).score(texts, Y) == 1
    cases = [("linear", X), ("linear", sparse.coo_matrix(X)), ("precomputed", X @ X.T)]
    scores = [ComplexitySearch(SVC(kernel=k), {}).fit(data, Y).best_score_ for k, data in cases]
    assert scores == pytest.approx([scores[0]] * 3, rel=1e-2)


def test_outputs_that_disagree_with_predict_are_passed_over():
    thresholds = {"threshold": [0.01, 0.5, 0.99]}
    search = ComplexitySearch(FixedThresholdClassifier(LogisticRegression()), thresholds)
    assert search.fit(X, Y).best_index_ == 1
    search = ComplexitySearch(SVC(decision_function_shape="ovo"), {})
    assert search.fit(*load_iris(return_X_y=True)).cv_results_["error"][0] < 0.15


def test_rows_of_no_weight_do_not_count():
    weights = np.arange(600) % 2
    search = ComplexitySearch(LogisticRegression(), {})
    scores = [
        search.fit(X, y, sample_weight=weights).best_score_ for y in (Y, np.where(weights, Y, 0))
    ]
    assert scores[0] == pytest.approx(scores[1], rel=0.05)


def test_refit_and_scoring():
    search = ComplexitySearch(TREE, LEAVES).fit(X, Y)
    assert not hasattr(search.set_params(refit=False).fit(X, Y), "best_estimator_")
    search = ComplexitySearch(TREE, LEAVES, "occam", model_bits=[9, 80, 900], refit=lambda _: 0)
    assert search.fit(X, Y).best_estimator_.get_n_leaves() == 2
    with pytest.warns(UserWarning, match="score"):
        search.set_params(scoring="recall").fit(X, Y)
    search = ComplexitySearch(TREE, LEAVES, scoring=["f1", "recall"], refit="recall").fit(X, Y)
    assert search.score(X, Y) == search.predict(X)[Y == 1].mean()


def test_it_nests_in_cross_validation():
    data = make_classification(300, n_informative=4, n_classes=3, class_sep=2, random_state=0)
    search = ComplexitySearch(RidgeClassifier(), {"alpha": [1, 100]})
    assert cross_val_score(search, *data, cv=2, error_score="raise").min() > 0.7


@pytest.mark.parametrize(
    ("options", "data", "cause"),
    [
        ({"criterion": "prequental"}, {}, "did you mean 'prequential'"),
        ({"criterion": "vc"}, {}, "needs vc_dimension"),
        ({"model_bits": 5}, {}, "does not use model_bits"),
        ({"criterion": "vc", "vc_dimension": [1]}, {}, "1 values for 3"),
        ({"criterion": "vc", "vc_dimension": 1}, {"groups": Y}, "independent rows"),
        ({"criterion": "occam", "model_bits": -1}, {}, "model_bits must"),
        ({"param_grid": {"depth": [1]}}, {}, "depth"),
        ({"param_grid": []}, {}, "no candidates"),
        ({"estimator": KMeans(), "param_grid": {}}, {}, "classifier"),
        ({"blocks": 3}, {}, "blocks must"),
        ({"delta": 95}, {}, "delta"),
        ({"error_score": "skip"}, {}, "error_score"),
        ({}, {"y": Y[:9]}, "one value for each"),
        ({}, {"y": 0 * Y}, "one class"),
        ({}, {"y": X[:, 0]}, "continuous"),
        ({}, {"y": np.where(Y, np.nan, 1)}, "missing"),
        ({}, {"groups": Y}, "no rows are left"),
        ({}, {"sample_weight": -Y}, "sample_weight"),
    ],
)
def test_bad_input_is_named_in_one_line(options, data, cause):
    search = ComplexitySearch(**{"estimator": TREE, "param_grid": LEAVES} | options)
    with pytest.raises(InputError, match=cause) as caught:
        search.fit(**{"X": X, "y": Y} | data)
    assert "\n" not in str(caught.value)
