"""Rare values are planted in every kind of column, and looked for in all that a fit writes."""

import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import Struct, structs
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, Notice
from errbound.data.state import flatten
from errbound.tabular.learners.centres import Mixer
from errbound.tabular.learners.classical.feature_maps import Landmarks
from errbound.tabular.learners.discriminant import Clouds
from errbound.tabular.learners.kernel_machine import Kernel
from errbound.tabular.learners.metric import Weighted
from errbound.tabular.learners.trees import LEAF, Trees

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")

ROWS, OWN_ROWS = 420, 7  # in all, and of each person where there are groups
WORDS = ["zqxjv", "qxj", "07700900123", "vwkzz", "Jxqville"]
SALARY, DEBT, PRICE = 987_654_321.25, -123_456.75, 7_654_321.5
DAY = pd.Timestamp("1987-06-05 04:03:02")


def planted(grouped):
    """Four people have each rare value. With groups, each of them repeats it in many rows."""
    rng = np.random.default_rng(0)
    person = np.arange(ROWS) // (OWN_ROWS if grouped else 1)
    a, b = rng.normal(size=(2, ROWS))
    common = ["good", "bad", "late", "parcel", "thanks", "broken", "again", "refund"]
    X = pd.DataFrame(
        {
            "a": a,
            "b": b,
            "salary": rng.normal(50_000, 9000, ROWS),
            "seen": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(10**8, size=ROWS), "s"),
            "town": rng.choice(["north", "south", "east"], ROWS),
            "note": [" ".join(rng.choice(common, 6)) for _ in range(ROWS)],
        }
    )
    X.loc[person < 4, "salary"] = SALARY
    X.loc[person // 4 == 1, "salary"] = DEBT
    X.loc[person // 4 == 2, "seen"] = DAY
    X.loc[person // 4 == 3, "town"] = "Jxqville"
    X.loc[person // 4 == 4, "note"] += " zqxjv 07700900123"
    label = np.where(a * a + b * b > 1.4, "far", "near").astype(object)
    label[person == 20] = "vwkzz"
    amount = 100 + 10 * np.sin(2 * a) * b + rng.normal(size=ROWS)
    amount[person // 4 == 6] = PRICE
    return X, label, amount, person if grouped else None


def parts_of(state, kind):
    if isinstance(state, kind):
        yield state
    elif isinstance(state, Struct | tuple):
        for part in structs.astuple(state) if isinstance(state, Struct) else state:
            yield from parts_of(part, kind)


def numbers_in(state):
    values, arrays = flatten(state)
    numbers = []
    json.loads(json.dumps(values), parse_float=lambda text: numbers.append(float(text)))
    return np.concatenate([numbers, *(array.ravel() for array in arrays)])


def rare_values(column, groups):
    people = pd.Series(np.arange(len(column)) if groups is None else groups)
    sharing = people.groupby(np.asarray(column)).nunique()
    return sharing.index[sharing < 5].to_numpy()


def centres_and_rows(model, X):
    """Yield each kernel's centres, and the rows as it would store them."""
    fitted = model.fitted_
    x = fitted.encode(X, fitted.new_rows())
    x = getattr(x, "dense", x)
    for kernel in parts_of(model.state_.core, Kernel):
        yield kernel.centres, kernel.metric.embed(x)
    for basis in parts_of(model.state_.core, Landmarks):
        yield basis.rows, x


def assert_no_centre_is_a_row(model, X):
    pairs = list(centres_and_rows(model, X))
    assert pairs
    for centres, rows in pairs:
        assert len(centres)
        assert np.abs(centres[:, None] - rows).max(axis=2).min() > 1e-6


FITS = {
    "default": lambda: CertifiedClassifier(),
    "kernel": lambda: CertifiedClassifier(family="kernel", folds=1),
    "bins": lambda: CertifiedClassifier(family=["bayes", "boosting"], folds=1),
    "rbf": lambda: CertifiedClassifier(family="rbf", criterion="mdl", folds=1),
    "tree on all rows": lambda: CertifiedClassifier(family="tree", criterion="mdl", all_rows=True),
    "regressor": lambda: CertifiedRegressor(coverage=0.5),
    "ridge": lambda: CertifiedRegressor(coverage=0.5, family="ridge", folds=1),
}


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("fit", FITS)
def test_no_planted_value_is_in_the_model_the_certificate_or_the_report(fit, grouped, tmp_path):
    X, label, amount, groups = planted(grouped)
    model = FITS[fit]()
    y = amount if isinstance(model, CertifiedRegressor) else label
    model.fit(X, y, groups)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        errbound.save(model, tmp_path / "m")
    loaded = errbound.load(tmp_path / "m")
    assert errbound.verify(loaded, X, y, groups)
    errbound.write_report(loaded, tmp_path / "r.html", X, y, groups)
    with zipfile.ZipFile(tmp_path / "m") as archive:
        written = [archive.read(name).decode() for name in archive.namelist() if ".json" in name]
    assert written
    written += [model.certificate_.to_json(), json.dumps(flatten(loaded.state_)[0])]
    written.append((tmp_path / "r.html").read_text("utf-8"))
    for text in written:
        for word in [*WORDS, "987654321", "987,654,321", "123456.75", "7654321", "1987-06-05"]:
            assert word not in text

    # Every value of these columns is rare, and so is each that is planted.
    stored = numbers_in(loaded.state_)
    seconds = (X.seen - pd.Timestamp(0)).dt.total_seconds()
    for column in (X.a, X.b, X.salary, seconds, amount):
        assert not np.isin(rare_values(column, groups), stored).any()
    for number in loaded.state_.core.encoder.numbers:
        if number.column == "salary":  # nor do its mean and spread give an outlier away
            assert number.spread < 50_000
    if fit in ("kernel", "rbf"):
        assert_no_centre_is_a_row(loaded, X)


@pytest.mark.parametrize("family", ["kernel", "bayes", "boosting", "discriminant"])
def test_no_knot_edge_or_threshold_is_a_row_or_halfway_between_two(family):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 2))
    X[0, 0] = 1e9
    core = CertifiedClassifier(family=family, folds=1).fit(X, X[:, 1] > 0).state_.core
    stored = numbers_in(core.rule)
    assert np.abs(stored).max() < 1e6
    for number, column in zip(core.encoder.numbers, X.T, strict=True):
        values = np.sort(number(column).astype(np.float32))
        assert not np.isin([*values, *(values[1:] + values[:-1]) / 2], stored).any()


def test_a_forest_holds_no_exact_target():
    X = np.random.default_rng(2).normal(size=(200, 2))
    rule = CertifiedRegressor(family="forest", folds=1).fit(X, X[:, 0]).state_.core.rule
    (trees,) = parts_of(rule.members, Trees)
    assert (trees.feature == LEAF).sum() > 1000
    assert np.diff(np.unique(trees.values * len(trees.roots))).min() > 0.03


@pytest.mark.parametrize("kind", ["copies", "tiny class", "long"])
def test_no_centre_is_a_row(kind):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(4000 if kind == "long" else 300, 4))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    if kind == "copies":
        X[:40], y[:40] = X[0], 2
    if kind == "tiny class":
        y[:15] = 2 + np.arange(15) // 5
    model = CertifiedClassifier(family="kernel", folds=1, independent=True).fit(X, y)
    assert_no_centre_is_a_row(model, X)


def test_no_centre_of_categories_is_a_row_or_has_a_rare_code():
    x = np.random.default_rng(3).integers(1, 6, size=(200, 4)).astype(np.float32)
    x[:4, 0] = 0
    mixer = Mixer(x, 0, np.arange(200), Weighted(True, (), np.ones(4, np.float32)))
    centres = mixer.around(np.arange(200))
    assert len(centres) > 180
    assert centres.min() == 1
    assert not set(map(tuple, centres)) & set(map(tuple, x))


def test_a_centre_mixes_five_groups_though_each_is_far_from_the_others():
    rng = np.random.default_rng(4)
    groups = np.repeat(np.arange(30), 12)
    X = np.eye(30)[groups] + rng.normal(0, 1e-3, (360, 30))
    same = tuple(np.array([[-9.0, 9], [-9, 9]]) for _ in range(30))
    mixer = Mixer(X.astype(np.float32), 30, groups, Weighted(True, same, np.ones(30, np.float32)))
    centres = mixer.around(np.arange(360))
    assert ((centres > 0.02).sum(axis=1) == 5).all()
    assert centres.max() < 0.65
    # Weights that were the same in each column would add up to 1, and could be solved for.
    assert centres.sum(axis=1).std() > 0.05


def test_a_class_of_one_row_has_no_mean():
    X = np.random.default_rng(5).normal(size=(300, 2))
    y = np.where(np.hypot(*X.T) > 1, 0, 1)
    y[:12] = 2 + np.arange(12)
    core = CertifiedClassifier(family="discriminant", folds=1).fit(X, y).state_.core
    assert core.labels == ("0", "1")
    assert [len(clouds.means) for clouds in parts_of(core, Clouds)] == [2]


def test_a_sparse_column_of_few_rows_is_not_kept():
    X = sparse.random(300, 3000, density=0.003, format="lil", random_state=0)
    X[:, 7] = (y := np.arange(300) % 2)[:, None]
    X[:4, 8] = SALARY
    model = CertifiedClassifier(family="discriminant", folds=1).fit(X.tocsr(), y)
    used = model.state_.core.encoder.sparse.used
    assert 7 in used
    assert (X.tocsr()[:, used].getnnz(axis=0) >= 5).all()


def test_saving_speaks_of_a_preprocessor_and_of_a_file_that_holds_rows(tmp_path):
    X = np.random.default_rng(6).normal(size=(90, 2))
    model = CertifiedClassifier(family="bayes", preprocessor=StandardScaler()).fit(X, X[:, 0] > 0)
    with pytest.warns(Notice, match="your fitted preprocessor"):
        errbound.save(model, tmp_path / "m")
    stored = errbound.load(Path(__file__).parents[1] / "fixtures" / "mixture.errbound")
    with pytest.warns(Notice, match="training rows, in its kernel models"):
        errbound.save(stored, tmp_path / "m")
