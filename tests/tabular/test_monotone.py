"""Monotone effects hold for the whole model, even where the data say otherwise."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, goals
from errbound.report.text import as_text

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")
SIGNS = {"wavy": 1, "against": -1, "day": 1}
FIRST_DAY = pd.Timestamp("2024-01-01")


def table(rows, seed=0):
    """The signal waves, turns with a category, and follows the weekday."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "wavy": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "against": rng.poisson(1.5, rows).astype(float),
            "free": rng.normal(size=rows),
            "kind": rng.choice(["a", "b", "c"], rows),
            "day": FIRST_DAY + pd.to_timedelta(rng.integers(300, size=rows), "D"),
        }
    )
    wavy = X.wavy.fillna(0)
    signal = wavy + np.sin(4 * wavy) + np.where(X.kind == "a", 1, -0.5) * X.against
    signal += 2 * np.cos(X.free) + (X.day.dt.weekday < 3)
    return X, signal.to_numpy() + rng.normal(size=rows) / 2


def changes(output, column):
    """Return what rises of all sizes in one column do to an output."""
    X, _ = table(3000, seed=1)
    steps = 10 ** np.random.default_rng(2).uniform(-4, 2, len(X))
    if column == "day":
        steps = pd.to_timedelta(np.ceil(steps), "D")
    return np.nan_to_num(output(X.assign(**{column: X[column] + steps})) - output(X))


def assert_monotone(output):
    for column, sign in SIGNS.items():
        assert np.min(sign * changes(output, column)) >= 0, column
    assert np.mean(changes(output, "wavy") > 0) > 0.05


@pytest.mark.parametrize(
    ("rows", "family"), [(600, None), (600, "additive"), (600, "boosting"), (4500, None)]
)
def test_a_probability_is_monotone(rows, family):
    X, signal = table(rows)
    model = CertifiedClassifier(monotonic_cst=SIGNS, family=family, folds=1).fit(X, signal > 1.5)
    assert_monotone(lambda X: model.predict_proba(X)[:, 1])
    assert model.certificate_.observed < 0.33


def test_a_fit_for_ranking_holds_out_one_fold_of_a_long_table_and_verifies():
    X, signal = table(3000)
    model = CertifiedClassifier(monotonic_cst=SIGNS, family="additive").fit(X, signal > 1.5)
    assert model.certificate_.n == 750
    assert not errbound.verify(model, X, signal > 1.5).faults


def test_the_same_table_breaks_a_free_model():
    X, signal = table(600)
    model = CertifiedClassifier(family="boosting", folds=1).fit(X, signal > 1.5)
    for column, sign in SIGNS.items():
        assert np.min(sign * changes(lambda X: model.predict_proba(X)[:, 1], column)) < 0


def test_a_goals_rule_is_monotone_for_its_own_class():
    X, signal = table(900)
    model = CertifiedClassifier(monotonic_cst=SIGNS, goal=goals.Recall(0.7, 0), folds=1)
    model.fit(X, np.where(signal > 1.5, 0, 1))
    assert_monotone(lambda X: 1 - model.predict(X))


@pytest.mark.parametrize("prediction", ["mean", "median"])
@pytest.mark.parametrize("shape", [np.asarray, np.exp, lambda s: np.maximum(s - 2, 0) ** 2])
def test_a_predicted_number_is_monotone(prediction, shape):
    X, signal = table(700)
    model = CertifiedRegressor(monotonic_cst=SIGNS, prediction=prediction, folds=1)
    assert_monotone(model.fit(X, shape(signal)).predict)


def test_the_direction_is_that_of_the_second_class_however_it_sorts_as_text(tmp_path):
    X, signal = table(600)
    model = CertifiedClassifier(monotonic_cst=[1, -1, 0, 0, 1], folds=1)
    model.fit(X, np.where(signal > 1.5, 10, 2))
    errbound.save(model, tmp_path / "model")
    loaded = errbound.load(tmp_path / "model")
    assert_monotone(lambda X: loaded.predict_proba(X)[:, 1])
    assert "of '10' never falls with a rise in 'wavy'" in " ".join(
        as_text(loaded.describe()).split()
    )
    assert clone(loaded).monotonic_cst == SIGNS
    assert not errbound.verify(loaded).faults


def test_positions_name_columns_and_zeros_constrain_nothing():
    X, signal = table(200)
    X, y = X[["free", "against"]].to_numpy(), signal > 1.5
    by_place, by_list, zeros, free = (
        CertifiedClassifier(monotonic_cst=signs, folds=1).fit(X, y).digest()
        for signs in ({1: -1}, np.array([0, -1]), [0, 0], None)
    )
    assert by_place == by_list != zeros == free


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": {"kind": 1}}, "'kind' holds categories"),
        ({"monotonic_cst": {"wavey": 1}}, "no column 'wavey'"),
        ({"monotonic_cst": {"wavy": 2}}, "give 1 for increasing"),
        ({"monotonic_cst": "wavy"}, "is a dict like"),
        ({"monotonic_cst": [1, 0]}, "has 2 values and X has 5 columns"),
        ({"monotonic_cst": {"wavy": 1, 0: -1}}, "two directions"),
        ({"ignore": "wavy"}, "'wavy' is ignored"),
        ({"family": "forest"}, "'forest' cannot be kept monotone"),
        ({"family": "tree"}, "'tree' cannot be kept monotone"),
        ({"exclude": ["boosting", "additive"]}, "no family is left"),
        ({"all_rows": True}, "without all_rows"),
        ({"criterion": "mdl"}, "without all_rows or a criterion"),
        ({"preprocessor": StandardScaler()}, "a preprocessor"),
        ({"estimators": [LogisticRegression()]}, "your estimators"),
    ],
)
def test_what_cannot_be_kept_monotone_is_refused(options, message):
    X, signal = table(100)
    with pytest.raises(InputError, match=message):
        CertifiedClassifier(**{"monotonic_cst": SIGNS} | options).fit(X, signal > 1.5)


@pytest.mark.parametrize("options", [{"monotonic_cst": SIGNS}, {"family": "additive"}])
def test_three_classes_are_refused(options):
    X, signal = table(100)
    with pytest.raises(InputError, match="two classes or a number"):
        CertifiedClassifier(**options).fit(X, np.digitize(signal, [1, 2]))


def loans(bad, good):
    X, signal = table(300)
    return X.assign(fate=np.where(signal > 1.5, bad, good)).to_csv(index=False)


@pytest.mark.parametrize(
    ("bad", "good", "flags"),
    [
        ("bad", "good", "--positive bad"),
        ("bad", "good", "--positive bad --target-recall 0.5"),
        ("1", "0", ""),
    ],
)
def test_the_command_constrains_the_positive_class(command, bad, good, flags):
    line = f"fit loans --target fate --increasing wavy --decreasing against --out model {flags}"
    ran = command(f"{line} --folds 1 --jobs 1 --json", loans=loans(bad, good))
    stated = {"increasing": ["wavy"], "decreasing": ["against"], "label": bad}
    assert ran.json["monotone"] == stated
    model = errbound.load("model")
    place = list(map(str, model.classes_)).index(bad)
    rises = changes(lambda X: model.predict_proba(X)[:, place], "wavy")
    assert rises.min() >= 0 < rises.max()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target fate --increasing wavy", "name it with --positive"),
        ("--target fate --increasing wavy --positive bda", "no row has the label 'bda'"),
        ("--target fate --increasing wavy --decreasing wavy --positive bad", "two directions"),
        ("--target fate --increasing fate --positive bad", "'fate' is not learnt from"),
        ("--target free --increasing wavy --positive bad", "the target is a number"),
    ],
)
def test_the_command_never_guesses_a_direction(command, flags, message):
    assert message in command(f"fit loans {flags} --jobs 1", loans=loans("bad", "good")).err


@pytest.mark.parametrize("labels", [("bad", "good"), ("TRUE", "false")])
@pytest.mark.parametrize("named", [False, True])
def test_a_stored_models_options_fit_the_same_directions_again(tmp_path, labels, named):
    X, signal = table(100)
    y = np.where(signal > 1.5, *labels)
    positive = labels[0] if named else None
    model = CertifiedClassifier(monotonic_cst=SIGNS, positive=positive, family="additive", folds=1)
    errbound.save(model.fit(X, y), tmp_path / "model")
    assert clone(errbound.load(tmp_path / "model")).fit(X, y).digest() == model.digest()
