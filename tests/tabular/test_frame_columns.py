"""A data frame is read like its file, and alike through every library."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import errbound
from errbound import CertifiedClassifier, InputError, Notice, read_table
from errbound.cli import run

ROWS = 240
RNG = np.random.default_rng(0)
STEP = RNG.integers(0, 24, ROWS)
Y = np.where(STEP >= 12, "late", "early")
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(20 * STEP, "D")
NOISE = RNG.normal(size=ROWS).round(3)
LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "pandas on arrow": lambda f: pa.Table.from_pandas(f).to_pandas(types_mapper=pd.ArrowDtype),
}


def classifier(**options):
    return CertifiedClassifier(family="bayes", folds=1, independent=True, **options)


def by_command(path, *flags):
    out = path.with_suffix(".model")
    words = ["--target", "y", "--family", "bayes", "--folds", "1", "--independent", "--jobs", "1"]
    assert run(["fit", str(path), *words, "--out", str(out), *flags]) == 0
    return errbound.load(out)


def saved(tmp_path, column, **options):
    path = tmp_path / "rows.csv"
    pd.DataFrame({"c": column, "noise": NOISE, "y": Y}).to_csv(path, index=False, **options)
    return path


@pytest.mark.parametrize(
    ("column", "flags"),
    [
        (DAYS.strftime("%Y-%m-%d %H:%M:%S"), []),
        (DAYS.strftime("%d/%m/%Y"), []),
        (["?", *(STEP[1:] / 4)], []),
        ([f"{step}%" for step in STEP], []),
        ([f"{1000 + 7 * step:,}" for step in STEP], []),
        (DAYS.strftime("%m.%Y"), ["--time", "c"]),
        (DAYS.strftime("%d%m%Y"), ["--time", "c"]),
        (DAYS.strftime("%b %Y"), ["--time", "c"]),
    ],
)
def test_a_frame_gives_the_commands_model(tmp_path, column, flags):
    path = saved(tmp_path, column)
    expected = by_command(path, *flags)
    assert expected.state_.schema.columns[0].kind == "numeric"
    for frame in (pd.read_csv(path), pl.read_csv(path, infer_schema_length=None)):
        X = frame[["c", "noise"]]
        model = classifier(time="c" if flags else None).fit(X, frame["y"])
        assert model.certificate_.data_digest == expected.certificate_.data_digest
        assert model.digest() == expected.digest()
        assert errbound.verify(model, X, frame["y"])
        assert errbound.verify(model, path, target="y")
        assert (model.predict_proba(X[:3]) == expected.predict_proba(read_table(path))[:3]).all()


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (DAYS.to_period("M"), {}),
        (DAYS.to_period("W"), {"categorical": "c"}),
        (pd.Categorical(DAYS.to_period("Q")), {}),
        (pd.Categorical(DAYS + pd.Timedelta("5h")), {"categorical": "c"}),
        (pd.cut(STEP, [0, 5, 11, 17, 30]), {}),
        (pd.qcut(STEP / 7, 4), {}),
        (pd.Categorical(np.float32(STEP // 4 / 10)), {"categorical": "c"}),
    ],
)
def test_every_library_gives_the_same_predictions(column, options):
    frame = pd.DataFrame({"c": column})
    for convert in LIBRARIES.values():
        model = classifier(**options).fit(convert(frame), Y)
        expected = model.predict_proba(convert(frame))
        assert np.mean((expected[:, 1] > 0.5) == (Y == "late")) > 0.8
        for other in LIBRARIES.values():
            np.testing.assert_allclose(model.predict_proba(other(frame)), expected, atol=1e-6)


def types(X, **options):
    model = classifier(**options).fit(X, Y)
    return [known.type for known in model.state_.schema.columns]


def test_what_is_declared_is_obeyed():
    digits = pd.DataFrame({"c": STEP.astype(str)})
    with pytest.warns(Notice, match=r"the strings in 'c' are numbers \(categorical=\)"):
        assert types(digits) == ["numeric"]
    assert types(digits, categorical="c") == types(digits.astype("category")) == ["categorical"]
    codes = pd.DataFrame({"c": [f"{step:03}" for step in STEP]})
    assert (types(codes), types(codes, numeric="c")) == (["categorical"], ["numeric"])
    months = pd.DataFrame({"c": DAYS.strftime("%Y%m").astype(int)})
    assert (types(months, time="c"), types(months, time="c", numeric="c")) == (
        ["date"],
        ["numeric"],
    )


def test_a_refusal_names_pythons_cure():
    stray = pd.DataFrame({"c": ["unknown", *STEP[1:]], "noise": NOISE})
    with pytest.raises(InputError, match=r"position 0.*na_values=\['unknown'\].*categorical="):
        types(stray)
    assert types(stray, na_values="unknown")[0] == "numeric"
    assert types(stray, ignore="c")[0] == "categorical"
    doubtful = pd.DataFrame({"c": [f"0{1 + step % 9}/03/2024" for step in STEP]})
    with pytest.raises(InputError, match="day first or month first; convert the column to dates"):
        types(doubtful)


def test_times_are_read_beside_the_users_own_steps():
    from sklearn.compose import make_column_transformer

    X = pd.DataFrame({"c": DAYS.strftime("%m.%Y").astype(float), "noise": NOISE})
    steps = make_column_transformer(("passthrough", ["noise"]))
    model = classifier(time="c", preprocessor=steps).fit(X, STEP % 2)
    assert model.periods_[-1]["period"].endswith("2024-04-01")
    assert errbound.verify(model, X, STEP % 2)


def test_read_table_takes_the_commands_options(tmp_path):
    days = [f"{1 + step // 12:02}/{1 + step % 12:02}/2024" for step in STEP]
    path = saved(tmp_path, days, sep="!", decimal=",")
    flags = ["--delimiter", "!", "--dates", "dmy", "--ignore", "noise"]
    table = read_table(path, delimiter="!", dates="dmy")
    model = classifier(ignore="noise").fit(table, "y")
    assert model.certificate_ == by_command(path, *flags).certificate_
    assert model.get_params() == classifier(ignore="noise").get_params()
    errbound.save(model, tmp_path / "m")
    assert errbound.verify(tmp_path / "m", path)
    assert (errbound.load(tmp_path / "m").predict(table) == model.predict(table)).all()
    with pytest.raises(InputError, match="give y as a column's name"):
        classifier().fit(table, Y)
    with pytest.raises(InputError, match="read_table takes no sep="):
        read_table(path, sep="!")


@pytest.mark.filterwarnings("ignore::errbound.Notice")
@pytest.mark.parametrize("steps", ["estimators", "preprocessor"])
@pytest.mark.parametrize("held", ["dates", "numbers"])
def test_the_families_read_strings_beside_the_users_steps(tmp_path, steps, held):
    from sklearn.compose import make_column_transformer
    from sklearn.dummy import DummyClassifier

    moments = DAYS + pd.to_timedelta(np.arange(ROWS), "min")
    strings = list(moments.strftime("%Y-%m-%d %H:%M"))
    if held == "numbers":
        strings = ["?", *map(str, (STEP + np.arange(ROWS) / 1000).round(3)[1:])]
    X = pd.DataFrame({"noise": NOISE, "c": strings})
    options = {
        "estimators": [DummyClassifier()],
        "preprocessor": make_column_transformer(("passthrough", ["c", "noise"])),
    }
    model = classifier(**{steps: options[steps]}).fit(X, Y)
    assert model.score(X, Y) > 0.85
    assert errbound.verify(model, X, Y)
    assert np.abs(model.explain(X[1:9]).values).sum(axis=0).argmax() == 1
    errbound.save(model, tmp_path / "m")
    loaded = errbound.load(
        tmp_path / "m",
        trusted=["numpy.dtype", "sklearn.compose._column_transformer._RemainderColsList"],
    )
    assert (loaded.predict(X[["c", "noise"]]) == model.predict(X)).all()
    declared = classifier(categorical="c", **{steps: options[steps]}).fit(X, Y)
    assert declared.score(X, Y) < 0.7
