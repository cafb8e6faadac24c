"""`explain` and `predict --reasons`, through the public names."""

import io
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, goals

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def loans(rows, seed=0):
    """Return columns of every type, and a risk that `debt`, `town` and `note` move."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["debt", "age", "noise", "secret"])
    X["town"] = rng.choice(["north", "south", "east"], rows)
    X["rooms"] = rng.integers(1, 5, rows)
    X["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    late = rng.random(rows) < 0.3
    words = ["paid", "called", "moved", "wrote", "asked", "again", "today", "twice"]
    X["note"] = [" ".join(rng.choice(words, 5)) + (" late" if is_late else "") for is_late in late]
    risk = 2 * X.debt + 1.5 * (X.town == "north") + 2 * late + X.secret + rng.normal(size=rows) / 2
    X.loc[rng.random(rows) < 0.1, "age"] = np.nan
    return X, risk


X, RISK = loans(400)
LABEL = np.where(RISK > 1, "bad", "good")
NEW = loans(6, seed=1)[0]
PLAIN = ["debt", "age", "town"]


@pytest.fixture(scope="module")
def classifier():
    return CertifiedClassifier(ignore="secret", folds=1).fit(X, LABEL)


def totals(reasons):
    return reasons.base_values + reasons.values.sum(axis=1)


def test_each_original_column_is_one_reason_and_they_add_up(classifier):
    reasons = classifier.explain(NEW)
    assert reasons.feature_names == list(X.columns)
    assert reasons.values.shape == NEW.shape
    assert list(reasons.labels) == ["good"] * 6
    assert not reasons.exact
    assert totals(reasons) == pytest.approx(classifier.predict_proba(NEW)[:, 1], abs=1e-12)
    assert reasons.base_values == pytest.approx(np.mean(LABEL == "good"), abs=0.07)
    values = pd.DataFrame(reasons.values, columns=X.columns)
    assert (values.secret == 0).all()
    assert values.abs().mean().idxmax() == "debt"
    assert list(values.note < 0) == list(NEW.note.str.contains("late"))


def test_a_row_has_the_same_reasons_in_any_batch_and_after_saving(classifier, tmp_path):
    together = classifier.explain(NEW[:3]).values
    errbound.save(classifier, tmp_path / "m")
    loaded = errbound.load(tmp_path / "m")
    assert np.array_equal(loaded.explain(NEW.iloc[[2, 0], ::-1]).values, together[[2, 0]])
    assert np.array_equal(loaded.explain(NEW[1:2].drop(columns="secret")).values, together[1:2])
    assert loaded.explain(NEW[:0]).values.shape == (0, 8)


def test_few_columns_have_the_values_that_predict_gives_by_definition():
    model = CertifiedRegressor(family="boosting", folds=1).fit(X[PLAIN], RISK)
    background = X[PLAIN][:20]
    reasons = model.explain(NEW[PLAIN][:1], background=background)
    wanted = dict.fromkeys(PLAIN, 0.0)
    for order in permutations(PLAIN):
        mixed = background.copy()
        for name in order:
            before = model.predict(mixed).mean()
            mixed[name] = NEW[name][0]
            wanted[name] += (model.predict(mixed).mean() - before) / 6
    assert reasons.exact
    assert reasons.labels is None
    assert reasons.values[0] == pytest.approx(list(wanted.values()))
    assert reasons.base_values == pytest.approx(model.predict(background).mean())
    assert totals(model.explain(NEW)) == pytest.approx(model.predict(NEW))
    many = pd.concat([X[PLAIN]] * 3)
    thinned = model.explain(NEW[:1], background=many).base_values
    assert thinned == pytest.approx(model.predict(many).mean(), abs=0.01)
    with pytest.raises(InputError, match="no classes"):
        model.explain(NEW, label="bad")
    with pytest.raises(InputError, match="no rows"):
        model.explain(NEW, background=X[:0])


def test_which_class_is_explained():
    model = CertifiedClassifier(family="linear", goal=goals.Recall(0.8, "bad")).fit(X[PLAIN], LABEL)
    assert totals(model.explain(NEW)) == pytest.approx(model.predict_proba(NEW)[:, 0])
    assert model.explain(NEW, label="good").values == pytest.approx(-model.explain(NEW).values)
    with pytest.raises(InputError, match="did you mean 'good'"):
        model.explain(NEW, label="god")

    model = CertifiedClassifier(family="tree", all_rows=True)
    model.fit(X[PLAIN], np.digitize(X.debt, [-0.5, 0.5]))
    reasons = model.explain(NEW)
    assert len(set(reasons.labels)) > 1
    assert list(reasons.labels) == list(model.predict(NEW))
    assert totals(reasons) == pytest.approx(model.predict_proba(NEW).max(axis=1))
    assert totals(model.explain(NEW, label=2)) == pytest.approx(model.predict_proba(NEW)[:, 2])
    assert reasons.leading(9)[0].tolist() == [["debt", None, None]] * 6


def with_dtypes(frame):
    return frame.assign(
        town=frame.town.astype("category"),
        rooms=frame.rooms.astype("category"),
        noise=frame.noise > 0,
        secret=(frame.secret * 9).round().astype("Int64"),
        opened=frame.opened.dt.tz_localize("Europe/Paris"),
    )


@pytest.mark.parametrize(
    "convert", [with_dtypes, lambda frame: pl.DataFrame(frame.to_dict("list"))]
)
def test_a_preprocessor_and_an_estimator_get_the_columns_as_the_user_gave_them(convert):
    steps = make_column_transformer(
        (SimpleImputer(), ["debt", "age", "secret"]),
        (
            OneHotEncoder(sparse_output=False),
            ["town", "rooms", "noise"][: 2 + (convert is with_dtypes)],
        ),
        (TfidfVectorizer(), "note"),
    )
    new = convert(NEW)[:2]
    for options in (
        {"preprocessor": steps, "family": "discriminant"},
        {"estimators": [make_pipeline(steps, LogisticRegression())], "family": []},
    ):
        model = CertifiedClassifier(**options, folds=1).fit(convert(X), LABEL)
        reasons = model.explain(new)
        assert totals(reasons) == pytest.approx(model.predict_proba(new)[:, 1])
        assert reasons.base_values == pytest.approx(np.mean(LABEL == "good"), abs=0.07)
        assert np.abs(reasons.values[:, 6]).max() < 1e-9  # the date, which the steps drop
        assert np.array_equal(model.explain(convert(NEW[1:2])).values, reasons.values[1:])
    given = model.explain(new, background=convert(X)[:9])
    assert given.base_values == pytest.approx(model.predict_proba(convert(X)[:9])[:, 1].mean())


def test_a_linear_estimator_on_an_array_has_its_coefficients_as_reasons():
    rows = np.random.default_rng(2).normal(size=(600, 8))
    model = CertifiedRegressor(estimators=[Ridge()], family=[], folds=1)
    model.fit(rows, rows @ np.arange(8.0))
    reasons = model.explain(rows[:3], background=np.zeros((1, 8)))
    assert reasons.values == pytest.approx(rows[:3] * np.arange(8), rel=0.05, abs=0.05)
    assert totals(model.explain(rows[:3])) == pytest.approx(model.predict(rows[:3]))


def test_what_has_no_columns_is_refused_by_name():
    texts = CertifiedClassifier(preprocessor=TfidfVectorizer(), family="bayes", folds=1)
    with pytest.raises(InputError, match="your preprocessor took"):
        texts.fit(list(X.note), LABEL).explain(list(NEW.note))
    wide = sparse.random(400, 3000, density=0.01, format="csr", random_state=0)
    with pytest.raises(InputError, match="wide sparse"):
        CertifiedClassifier(family="bayes", folds=1).fit(wide, LABEL).explain(wide[:1])


def lengths(frame):
    return frame.map(len)


def test_a_column_of_objects_is_refused_by_name_unless_a_background_is_given():
    rows = pd.DataFrame({"words": X.note.str.split()})
    model = CertifiedClassifier(preprocessor=FunctionTransformer(lengths), family="bayes", folds=1)
    with pytest.raises(InputError, match="'words' holds list objects"):
        model.fit(rows, LABEL).explain(rows[:2])
    reasons = model.explain(rows[:2], background=rows)
    assert totals(reasons) == pytest.approx(model.predict_proba(rows[:2])[:, 1])


def test_a_strict_encoder_gets_categories_as_they_were_spelt():
    rows = np.column_stack(
        [np.where(X.debt > 0, "True", "False"), X.rooms.astype(float).astype(str)]
    )
    steps = OneHotEncoder(sparse_output=False)
    model = CertifiedClassifier(preprocessor=steps, family="bayes", folds=1, independent=True)
    reasons = model.fit(rows, LABEL).explain(rows[:2])
    assert reasons.base_values == pytest.approx(model.predict_proba(rows)[:, 1].mean(), abs=0.05)


def test_a_model_that_reads_no_column_has_no_reasons(tmp_path):
    rows = np.ones((400, 2))
    errbound.save(CertifiedClassifier(folds=1, independent=True).fit(rows, LABEL), tmp_path / "m")
    assert not errbound.load(tmp_path / "m").explain(rows[:2]).values.any()


def refuse_unordered(rows):
    if (rows[:, 0] > rows[:, 1]).any():
        raise ValueError("it ends before it starts")
    return rows


def test_a_step_that_refuses_mixed_rows_is_named():
    rows = np.column_stack([X.debt, X.debt + 0.01])
    steps = make_pipeline(FunctionTransformer(refuse_unordered), StandardScaler())
    model = CertifiedClassifier(preprocessor=steps, family="bayes", folds=1).fit(rows, LABEL)
    with pytest.raises(InputError, match=r"your preprocessor failed \(it ends before"):
        model.explain(rows[:1])


def test_a_released_model_needs_a_background():
    path = Path(__file__).parents[2] / "fixtures" / "mixture.errbound"
    model = errbound.load(path)
    columns = model.state_.schema.columns
    rows = pd.DataFrame({c.name: [0.0, 50] if c.kind == "numeric" else ["a", "b"] for c in columns})
    with pytest.raises(InputError, match=r"fit it again, or .*background="):
        model.explain(rows)
    reasons = model.explain(rows, label=model.classes_[0], background=rows)
    assert totals(reasons) == pytest.approx(model.predict_proba(rows)[:, 0])


def test_the_command_writes_the_leading_reasons_as_text(command, tmp_path, monkeypatch):
    monkeypatch.setattr("errbound.tabular.files.features._EXPLAINED_AT_ONCE", 4)
    names = {"debt": "=debt"}
    rows = X[[*PLAIN, "secret"]].rename(columns=names)
    model = CertifiedClassifier(family="discriminant", ignore="secret", folds=1).fit(rows, LABEL)
    errbound.save(model, tmp_path / "m")
    new = NEW.rename(columns=names)
    new.to_csv(tmp_path / "new.csv", index=False)
    ran = command("predict m new.csv --reasons 9 --label bad --keep rooms")
    written = pd.read_csv(io.StringIO(ran.out))
    assert list(written.pop("rooms")) == list(new.rooms)
    assert list(written.columns[:4]) == ["prediction", "reason_1", "effect_1", "reason_2"]
    assert written.columns[-1] == "effect_4"
    assert written[["reason_4", "effect_4"]].isna().all(axis=None)
    reasons, effects = model.explain(new, label="bad").leading(1)
    assert "=debt" in reasons
    assert list(written.reason_1) == [name.replace("=", "'=") for name in reasons[:, 0]]
    assert list(written.effect_1) == pytest.approx(effects[:, 0])
    assert "the probability of 'bad'" in ran.err
    assert "--reasons" in command("predict m new.csv --reasons 0").err
    assert "add --reasons" in command("predict m new.csv --label bad").err
