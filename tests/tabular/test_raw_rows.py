"""A file's cells and dicts reach the user's steps as the rows that they were fitted to."""

import json
import shlex
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace
from polars.testing import assert_frame_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import errbound
from errbound import CertifiedClassifier, InputError
from errbound.cli import run

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")

N = 120
RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=N).round(3)
Y = pd.Series(np.where(SIGNAL + RNG.normal(size=N) / 3 > 0, "yes", "no"), name="label")


class Spy(TransformerMixin, BaseEstimator):
    """Keeps the last rows that it was given, and passes on the first column."""

    last = None

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        Spy.last = X
        first = X[:, 0] if isinstance(X, np.ndarray) else X[X.columns[0]]
        return np.asarray(first, float)[:, None]


def cycled(*values, dtype=None):
    return pd.Series([values[row % len(values)] for row in range(N)], dtype=dtype)


def mixed_frame():
    moments = cycled("2024-03-31 01:30:00.250", "1969-01-02 00:00:00.000", None)
    columns = {
        "x": SIGNAL.astype(np.float32),
        "small": cycled(1, 2, 3, dtype="int8"),
        "nullable": cycled(1, None, dtype="Int64"),
        "flag": cycled(True, False),
        "maybe": cycled(True, None, False, dtype=object),
        "code": cycled("007", "7", " padded ", "NA", "1.0", "True", None),
        "objects": cycled("a", None, dtype=object),
        "blank": cycled("a", ""),
        "size": cycled("S", "L", "M", dtype=pd.CategoricalDtype(["S", "M", "L"], ordered=True)),
        "numbered": cycled(30, 10, dtype="category"),
        "moment": pd.to_datetime(moments),
        "zoned": pd.to_datetime(moments, utc=True).dt.tz_convert("Europe/Oslo"),
        "day": pd.to_datetime(cycled("2024-02-29", "2020-01-01")).dt.date,
        "wait": pd.to_timedelta(cycled(90, 86_401), "s"),
        "nothing": np.nan,
    }
    return pd.DataFrame(columns)


def fitted(X, y=Y, **options):
    options = {"preprocessor": Spy(), "family": "bayes", "folds": 1} | options
    return CertifiedClassifier(**options).fit(X, y)


def stored(model, folder):
    errbound.save(model, folder / "m")
    return str(folder / "m")


def test_pandas_dtypes_are_rebuilt(tmp_path):
    X = mixed_frame()
    X.assign(label=Y).iloc[:, ::-1].to_csv(tmp_path / "all.csv", index=False)
    model = errbound.load(stored(fitted(X), tmp_path), trusted=[f"{__name__}.Spy"])
    for rows in (errbound.read_table(tmp_path / "all.csv"), X.to_dict("records")):
        model.predict(rows)
        pd.testing.assert_frame_equal(Spy.last, X, check_exact=True)
        assert Spy.last["objects"][1] is None
    model.predict(X.to_dict("records")[0])
    pd.testing.assert_frame_equal(Spy.last, X.head(1), check_exact=True)
    check = errbound.verify(model, tmp_path / "all.csv")
    assert check
    assert check.recounted


def test_polars_dtypes_are_rebuilt(tmp_path):
    X = pl.from_pandas(mixed_frame().drop(columns=["numbered", "wait"]))
    X = X.with_columns(pl.col("size").cast(pl.String).cast(pl.Enum(["S", "M", "L"])))
    X = X.with_columns(pl.col("objects").cast(pl.Categorical))
    X.write_parquet(tmp_path / "all.parquet")
    X.write_csv(tmp_path / "all.csv")
    model = fitted(X)
    for rows in (*map(errbound.read_table, sorted(tmp_path.iterdir())), X.to_dicts()):
        model.predict(rows)
        assert_frame_equal(Spy.last, X, check_exact=True)


@pytest.mark.parametrize("dtype", ["float32", "int64", "object"])
def test_an_array_is_rebuilt(dtype, tmp_path):
    X = np.column_stack([100 * SIGNAL, np.arange(N)]).astype(dtype)
    pd.DataFrame(X, columns=["a", "b"]).to_csv(tmp_path / "new.csv", index=False)
    fitted(X).predict(errbound.read_table(tmp_path / "new.csv"))
    assert Spy.last.dtype == X.dtype
    assert np.array_equal(Spy.last, X)


def test_texts_and_dicts_go_as_they_did_in_the_fit(tmp_path):
    texts = pd.Series([f" {label} number {row} " for row, label in enumerate(Y)], name="text")
    steps = [make_pipeline(TfidfVectorizer(), LogisticRegression())]
    model = fitted(texts, preprocessor=None, estimators=steps, family=[])
    pd.concat([Y, texts], axis=1).to_csv(tmp_path / "all.csv", index=False)
    assert errbound.verify(stored(model, tmp_path), tmp_path / "all.csv").recounted
    assert model.predict({"text": texts[0]}) == model.predict(texts[:1])

    dicts = [{"x": x, f"key {row % 3}": 1} for row, x in enumerate(SIGNAL)]
    model = fitted(dicts, preprocessor=DictVectorizer())
    assert model.score(dicts, Y) > 0.7
    assert np.array_equal(model.predict_proba(dicts[3]), model.predict_proba(dicts)[3:4])
    with pytest.raises(InputError, match="took dict objects in X, so a file cannot"):
        model.predict(errbound.read_table(tmp_path / "all.csv"))


def by_codes(X):
    return np.column_stack([X["x"], X["size"].cat.codes, X["small"].astype(str) == "1"])


def by_index(X):
    return np.column_stack([X["x"], X.index % 7])


def test_what_steps_would_read_otherwise_is_refused_by_name():
    X = mixed_frame()
    row = X.to_dict("records")[0]
    fitted(X).predict(row | {"small": None, "size": "XL"})
    assert Spy.last["small"].isna().all()
    assert list(Spy.last["size"]) == ["XL"]

    strict = fitted(X, preprocessor=FunctionTransformer(by_codes))
    assert np.array_equal(strict.predict_proba(row), strict.predict_proba(X[:1]))
    changes = [("small", None), ("small", 300), ("small", 1.5), ("size", "XL"), ("flag", None)]
    for key, value in [*changes, ("nullable", 2**53 + 1)]:
        with pytest.raises(InputError, match=f"column '{key}'"):
            strict.predict(row | {key: value})
    with pytest.raises(InputError, match="lacks 'code'"):
        strict.predict({key: value for key, value in row.items() if key != "code"})
    with pytest.raises(InputError, match="took list objects in column 'tags'"):
        fitted(X.assign(tags=[[1]] * N)).predict(row)
    with pytest.raises(InputError, match="other answers on rows that were rebuilt"):
        fitted(
            X.set_axis(np.arange(N) + 1), Y.values, preprocessor=FunctionTransformer(by_index)
        ).predict(row)

    strict.state_ = replace(strict.state_, schema=replace(strict.state_.schema, raw=None))
    with pytest.raises(InputError, match="an earlier release fitted"):
        strict.predict(row)


def test_no_rare_category_is_recorded():
    X = mixed_frame()
    X["size"] = pd.Categorical(["A secret", *X["size"][1:]])
    row = X.to_dict("records")[0]
    model = fitted(X)
    assert "secret" not in json.dumps(model.to_archive().manifest)
    model.predict(row)
    assert list(Spy.last["size"]) == ["A secret"]
    with pytest.raises(InputError, match="codes of the categories in column 'size'"):
        fitted(X, preprocessor=FunctionTransformer(by_codes)).predict(row)


def test_the_command_runs_and_recounts_only_what_is_trusted(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_steps.py").write_text("def halved(X):\n    return X / 2\n")
    monkeypatch.syspath_prepend(tmp_path)
    import my_steps

    X = pd.DataFrame(
        {"x": SIGNAL, "n": cycled(1, 2, 3), "shop_id": [f"s{r // 2}" for r in range(N)]}
    )
    step = FunctionTransformer(my_steps.halved)
    model = fitted(
        X, preprocessor=step, estimators=[DecisionTreeClassifier(max_depth=2)], ignore="shop_id"
    )
    path = stored(model, tmp_path)
    data, new, out = (str(tmp_path / name) for name in ("all.csv", "new.csv", "out.csv"))
    X.assign(label=Y).to_csv(data, index=False)
    X[["n", "x"]].head(5).to_csv(new, index=False)
    del sys.modules["my_steps"]

    assert run(["verify", path]) == 0
    assert "arithmetic only" in capsys.readouterr().out
    for line in (["verify", path, data], ["predict", path, new, "--trust", "my_steps.halved"]):
        assert run(line) == 2
        refusal = " ".join(capsys.readouterr().err.split())
        flags = shlex.split(refusal.partition("code, pass ")[2].partition(" to predict")[0])
        assert flags == ["--trust", "my_steps.halved", "--trust", "sklearn.tree._tree.Tree"]
    assert "my_steps" not in sys.modules

    assert run(["verify", path, data, *flags]) == 0
    assert "(recounted)" in capsys.readouterr().out
    assert (
        run(["predict", path, new, "--probabilities", "--reasons", "1", "--out", out, *flags]) == 0
    )
    written = pl.read_csv(out)
    assert np.array_equal(written["probability_yes"], model.predict_proba(X[:5])[:, 1])
    assert np.array_equal(written["effect_1"], model.explain(X[:5]).leading(1)[1][:, 0])

    del sys.modules["my_steps"]
    (tmp_path / "my_steps.py").unlink()
    assert run(["predict", path, new, *flags]) == 2
    assert "PYTHONPATH" in capsys.readouterr().err
