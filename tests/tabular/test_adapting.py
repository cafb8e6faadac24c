"""XGBoost, LightGBM and CatBoost as members."""

import ast

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError
from errbound.tabular.adapting import for_classes, fresh_copy, with_keyed_weights

CODES = np.arange(120) % 6
NOISE = np.random.default_rng(0).integers(2, size=(120, 2)) / 20


def xgb(kind=XGBClassifier, **settings):
    return kind(n_estimators=3, n_jobs=1, **settings)


def lgbm(kind=LGBMClassifier, **settings):
    return kind(n_estimators=3, learning_rate=0.5, min_child_samples=2, n_jobs=1, **settings)


def cat(kind=CatBoostClassifier, **settings):
    return kind(iterations=4, depth=2, learning_rate=0.5, thread_count=1, **settings)


def alone(estimator):
    return CertifiedClassifier(estimators=[estimator], family=[], folds=2, independent=True)


def problem(labels):
    codes = CODES % len(labels)
    return NOISE + codes[:, None], np.array(labels)[codes]


def stored(model, path):
    """Save and load it, trusting what the refusal names."""
    errbound.save(model, path)
    with pytest.raises(InputError, match="trusted=") as refusal:
        errbound.load(path)
    names = ast.literal_eval(str(refusal.value).partition("trusted=")[2].rstrip(")"))
    assert not any(name.startswith("errbound") for name in names)
    return errbound.load(path, trusted=names)


@pytest.fixture(autouse=True)
def leaves_nothing(tmp_path, monkeypatch, capfd):
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    yield
    assert not list(folder.iterdir())
    assert not capfd.readouterr().out


@pytest.mark.parametrize("make", [xgb, lgbm, cat])
@pytest.mark.parametrize(
    "labels",
    [[True, False], ["yes", "no", ""], [10, 9, -1], [0.1, 2.5], [2**40, 2**40 + 1], [0.0, 1.0]],
    ids=str,
)
def test_any_labels(make, labels):
    X, y = problem(labels)
    assert np.array_equal(alone(make()).fit(X, y).predict(X), y)


@pytest.mark.parametrize("make", [xgb, lgbm, cat])
def test_they_are_stored_and_recounted(make, tmp_path):
    X, y = problem(["yes", "no", "maybe"])
    model = alone(make_pipeline(StandardScaler(), make())).fit(X, y)
    loaded = stored(model, tmp_path / "m")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(np.ravel(loaded.estimators_[0].predict(X)), y)
    assert errbound.verify(loaded, X, y).recounted


@pytest.mark.parametrize(
    "estimator", [xgb(XGBRegressor), lgbm(LGBMRegressor), cat(CatBoostRegressor)], ids=type
)
def test_regressors(estimator, tmp_path):
    X, _ = problem([0, 1, 2])
    y = X.sum(axis=1)
    model = CertifiedRegressor(estimators=[estimator], family=[], folds=2, independent=True).fit(
        X, y
    )
    assert model.estimates_["r2"] > 0.8
    assert np.array_equal(stored(model, tmp_path / "m").predict(X), model.predict(X))


@pytest.mark.parametrize(
    "estimator",
    [
        xgb(),
        xgb(objective="multi:softprob", num_class=3),
        lgbm(objective="multiclass", num_class=3, class_weight={0: 2, 1: 5}),
        cat(class_weights=[2, 5, 1], loss_function="MultiClass"),
        cat(classes_count=3),
        cat(class_names=[2, 1, 0]),
        LogisticRegression(class_weight={1: 5}),
    ],
    ids=type,
)
def test_a_class_that_some_rows_lack(estimator):
    X, y = problem([0, 2])
    model = for_classes(with_keyed_weights(estimator, "it", np.arange(3)), np.unique(y)).fit(X, y)
    assert list(model.classes_) == [0, 2]
    assert np.array_equal(2 * model.predict_proba(X).argmax(axis=1), y)


@pytest.mark.parametrize("make", [xgb, lgbm, cat])
@pytest.mark.parametrize("others", [["a"], ["a", "c"]])
def test_a_class_that_an_inner_fold_lacks(make, others, monkeypatch):
    def held_out(rows, parts):  # the first part has all of the class "b"
        first = (rows.y == 1) | (np.arange(len(rows.y)) % 4 == 0)
        return [first, ~first]

    monkeypatch.setattr("errbound.tabular.learners.training_set.TrainingSet.held_out", held_out)
    X, y = problem([*others, "b"])
    assert not any(rung.failure for rung in alone(make()).fit(X, y).ladder_)


@pytest.mark.parametrize("labels", [["no", "yes"], [2, 1], [1.5, 0.5]], ids=str)
@pytest.mark.parametrize(
    ("make", "setting"),
    [(lgbm, "class_weight"), (cat, "class_weights"), (LogisticRegression, "class_weight")],
)
def test_weights_go_to_the_users_own_label(make, setting, labels):
    X, y = np.arange(120.0)[:, None] // 40, problem(labels)[1]
    estimator = make(**{setting: {labels[1]: 9}})
    model = for_classes(with_keyed_weights(estimator, "it", np.unique(y)), np.unique(y)).fit(X, y)
    assert model.predict_proba(X)[:, list(model.classes_).index(labels[1])].min() > 0.7
    assert estimator.get_params()[setting] == {labels[1]: 9}


def test_a_weight_for_a_class_too_rare_to_learn_and_for_none():
    X, y = problem(["no", "yes"])
    y[0] = "odd"
    for estimator in lgbm(class_weight={"odd": 9, "yes": 3}), cat(class_weights=[1, 9, 3]):
        assert not any(rung.failure for rung in alone(estimator).fit(X, y).ladder_)
    with pytest.raises(InputError, match="weight for 'Yes', which no row has"):
        alone(lgbm(class_weight={"no": 1, "Yes": 3})).fit(X, y)
    with pytest.raises(InputError, match="2 class weights for the labels"):
        alone(cat(class_weights=[1, 3])).fit(X, y)


@pytest.mark.parametrize(
    "around",
    [
        lambda model: model,
        make_pipeline,
        lambda model: GridSearchCV(model, {"l2_leaf_reg": [1]}, cv=2),
        lambda model: VotingClassifier([("cat", model)], voting="soft"),
    ],
    ids=["alone", "pipeline", "search", "vote"],
)
def test_catboosts_categorical_columns(around, tmp_path):
    X, y = problem(["no", "yes"])
    frame = pd.DataFrame({"x": NOISE[:, 0], "word": np.where(X[:, 0] > 0.5, "p", "q")})
    model = alone(around(cat(cat_features=["word"]))).fit(frame, y)
    assert np.array_equal(stored(model, tmp_path / "m").predict(frame), y)


def test_xgboost_in_a_search_and_in_other_processes():
    X, y = problem(["no", "yes"])
    search = GridSearchCV(xgb(), {"max_depth": [1]}, cv=2)
    model = alone(search).set_params(n_jobs=2).fit(X, y)
    assert np.array_equal(model.predict(X), y)


def test_the_users_own_settings_stand():
    assert fresh_copy(lgbm(verbosity=1)).get_params().get("verbose") is None
    chosen = cat(train_dir="logs", silent=False)
    assert fresh_copy(chosen).get_params() == chosen.get_params()


def test_one_that_cannot_be_cloned():
    class Copying(LogisticRegression):
        def __init__(self, class_weight=None):
            super().__init__(class_weight=dict(class_weight))

    with pytest.raises(InputError, match="cannot be cloned for each fold"):
        alone(Copying({0: 1})).fit(*problem([0, 1]))
