"""A row gets the same answer alone as in a batch, and from a dict as from a frame or a file."""

import copy
import csv
import gc
import io
import json
import pickle
import weakref
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, goals
from errbound.data.schema import ColumnSchema
from errbound.errors import InputError
from errbound.tabular import frame_columns
from errbound.tabular.learners.metric import one_hot

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def test_warping_is_numpys_interpolation_to_the_bit():
    rng = np.random.default_rng(0)
    sizes = [1, 2, 3, 7, 32]
    knots = [np.sort(rng.normal(size=(2, size)).astype(np.float32)).astype(float) for size in sizes]
    x = (2 * rng.normal(size=(5000, len(sizes)))).astype(np.float32)
    for place, (values, _) in enumerate(knots):
        x[: len(values), place] = values
    expected = [np.interp(column, *pairs) for column, pairs in zip(x.T, knots, strict=True)]
    assert np.array_equal(one_hot(x, tuple(knots), ()), np.float32(expected).T)


NUMBERS = ["12", "-0.1", "007", "1e-05", "0.1234567890123456789", "9007199254740993", "", "6.870"]
NUMBERS += ["-999.0", "NA", " 5", "1,5", "5%", "1_000", "inf", "yes"]
DATES = ["2024-02-29", "2023-02-29", "0001-01-01", "0000-01-01", "2024-03-31 23:59", "20240331"]
DATES += ["2024-03-31T01:02:03.456789-03:30", "1969-12-31T23:59:59.1Z", "2024-03-31T24:00", ""]


@pytest.mark.parametrize(
    ("known", "texts"),
    [
        (ColumnSchema("a", "numeric", unit="", span=(0, 50)), NUMBERS),
        (ColumnSchema("a", "numeric", unit="", span=(1000, 9000)), NUMBERS),
        (ColumnSchema("a", "numeric", unit="%", span=(0, 1)), NUMBERS),
        (ColumnSchema("a", "numeric", ",", ".,", unit="", span=(0, 9000)), NUMBERS),
        (ColumnSchema("a", "duration"), NUMBERS),
        (ColumnSchema("a", "date"), DATES),
        (ColumnSchema("a", "date", order="dmy", declared=True), DATES),
    ],
)
def test_a_few_texts_are_read_as_many_are(known, texts, monkeypatch):
    def read(text):
        try:
            values = np.array([text], object)
            return frame_columns.read_as_known(known, values, np.arange(1), ["-999"])[0].hex()
        except InputError as error:
            return str(error)

    as_few = list(map(read, texts))
    monkeypatch.setattr(frame_columns, "_FEW_VALUES", 0)
    assert as_few == list(map(read, texts))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    n = 240
    X = pd.DataFrame(
        {
            "rate": np.where(rng.random(n) < 0.1, np.nan, rng.normal(10, 3, n).round(2)),
            "count": rng.integers(0, 9, n),
            "town": rng.choice(np.array(["Oslo", "Bergen", "Bodø", None]), n),
            "owner": rng.random(n) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, n), "h"),
            "address.zip": rng.choice(["007", "7", "12"], n),
            "constant": 1.0,
            "note": "same",
        }
    )
    signal = X["rate"].fillna(14) + X["count"] + 4 * (X["town"] == "Oslo") + 3 * X["owner"]
    return X, signal + X["day"].dt.month + rng.normal(size=n)


@pytest.fixture(scope="module")
def classifier(table):
    X, y = table
    return CertifiedClassifier(goal=goals.Sets(0.8), folds=1).fit(X, y > y.median())


@pytest.fixture(scope="module")
def regressor(table):
    return CertifiedRegressor(coverage=0.8, folds=1).fit(*table)


def from_database(value):
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    return Decimal(repr(value)) if isinstance(value, float) else value


SOURCES = {
    "pandas": lambda X: X.to_dict("records"),
    "json": lambda X: json.loads(X.to_json(orient="records", date_format="iso")),
    "csv": lambda X: list(csv.DictReader(io.StringIO(X.to_csv(index=False)))),
    "database": lambda X: [
        {key: from_database(value) for key, value in row.items()} for row in X.to_dict("records")
    ],
}


@pytest.mark.parametrize("source", SOURCES)
def test_dicts_get_the_answers_of_a_frame_and_a_file(
    source, table, classifier, regressor, tmp_path
):
    X = table[0].head(40)
    X.to_csv(tmp_path / "new.csv", index=False)
    rows = SOURCES[source](X)
    methods = [classifier.predict, classifier.predict_proba, classifier.predict_set]
    for method in [*methods, regressor.predict, regressor.predict_interval]:
        expected = method(X)
        assert np.array_equal(method(errbound.read_table(tmp_path / "new.csv")), expected)
        assert np.array_equal(method(rows), expected)
        assert np.array_equal(np.concatenate([method(row) for row in rows[:20]]), expected[:20])
    assert np.array_equal(regressor.explain(rows[1]).values, regressor.explain(X[1:2]).values)


def test_keys_are_matched_by_name_and_only_those_that_are_read_are_needed(table, regressor):
    row = table[0].to_dict("records")[0]
    other = {key.upper(): row[key] for key in ("day", "owner", "town", "count", "rate")}
    other |= {"address": {"zip": row["address.zip"]}, "tags": ["a"], 3: None}
    assert regressor.predict(other) == regressor.predict(row)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda row: {k: v for k, v in row.items() if k != "rate"}, "the row lacks 'rate'"),
        (lambda row: [row, defaultdict(float)], "at position 1 lacks 'rate', 'count'"),
        (lambda row: [row, (1, 2)], "position 1 is a tuple"),
        (lambda row: row | {"town": ["Oslo", "Bergen"]}, "'town' holds a list"),
        (lambda row: row | {"rate": "high"}, "'rate': 'high' is not a number"),
        (lambda row: row | {"rate": float("inf")}, "'rate' has an infinite value"),
        (lambda row: row | {"rate": 10**400}, "'rate' held numbers"),
        (lambda row: row | {"rate": row["day"]}, "'rate' held no dates"),
        (lambda row: row | {"address.zip": 7}, "as 007 and 7 do"),
    ],
)
def test_a_bad_dict_is_refused_by_name(change, words, table, regressor):
    with pytest.raises(InputError, match=words):
        regressor.predict(change(table[0].to_dict("records")[0]))


def test_what_is_prepared_follows_refits_copies_and_threads(table):
    X, y = table
    rows = X.head(20).to_dict("records")
    model = CertifiedRegressor(family="boosting", coverage=0.8, folds=1).fit(X, y)
    stored = pickle.dumps(model)
    first = model.predict(rows)
    assert pickle.dumps(model) == stored
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(
            np.concatenate([*pool.map(pickle.loads(stored).predict, rows)]), first
        )
    with pytest.raises(NotFittedError):
        clone(model).predict(rows)
    twin = copy.copy(model)
    assert (model.fit(X, y + 1000).predict(rows) > 900).all()
    assert np.array_equal(twin.predict(rows), first)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
