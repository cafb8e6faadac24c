"""The graph answers as its model does, on rows that neither has seen."""

import json
import re

import msgspec
import numpy as np
import onnx
import pandas as pd
import pytest

from errbound import CertifiedClassifier, CertifiedRegressor, InputError, goals, read_table
from errbound.data.graph import constant, each_row, graph_input
from errbound.data.spelling import trimmed
from errbound.goals.rules import Rule
from errbound.tabular.export import onnx_file
from errbound.tabular.families import CLASSICAL, families_for
from errbound.tabular.fold_model import Core
from errbound.tabular.learners.calendar import Calendar
from errbound.tabular.learners.encoding import Encoder

# What `export` refuses, with its parts.
REFUSED = {"Supplied", "SparseRidge", "SparseEncoder", "Text", "Terms"}
COMPUTING = ("scores", "decide", "predict", "apply", "features", "distances", "forms", "__call__")


def stored_classes(kind):
    """Return every class that can be a part of a stored `kind`."""
    classes = set()
    pending = [msgspec.inspect.type_info(kind)]
    for info in pending:
        if isinstance(info, msgspec.inspect.StructType) and info.cls not in classes:
            classes.add(info.cls)
            pending += [field.type for field in info.fields]
        pending += [*getattr(info, "types", ()), *getattr(info, "item_types", ())]
        pending += [info.item_type] if hasattr(info, "item_type") else []
    return classes


def without_a_way(classes):
    computing = [kind for kind in classes if set(COMPUTING) & set(vars(kind))]
    ways = {kind: [name for name in vars(kind) if name.endswith("to_graph")] for kind in computing}
    return {kind.__name__ for kind in computing if not ways[kind]}


def test_every_part_of_a_model_has_a_way_into_the_graph():
    class Novel(msgspec.Struct):
        def scores(self, x): ...

    classes = stored_classes(Core)
    assert {"Kernel", "Projected", "Cutoff", "Calendar"} <= {kind.__name__ for kind in classes}
    assert without_a_way(classes) <= REFUSED
    assert without_a_way(stored_classes(tuple[Novel | None, ...])) == {"Novel"}


def test_each_field_of_the_encoder_is_exported_or_refused():
    exported = {"numbers", "categories", "na", "dates"}
    refused = {"sparse", "texts", "text_scores"}
    assert set(Encoder.__struct_fields__) == exported | refused | {"shared_by"}


def assert_same_classes(model, shipped, X):
    answers = shipped.run(X)
    expected = ["" if label is None else str(label) for label in model.predict(X)]
    assert answers["prediction"].tolist() == expected
    given = np.column_stack([answers[f"probability_{label}"] for label in model.classes_])
    np.testing.assert_allclose(given, model.predict_proba(X), rtol=0, atol=5e-10)


def assert_same_numbers(model, shipped, X):
    expected = np.column_stack([model.predict(X), model.predict_interval(X)])
    assert shipped.outputs == ["prediction", "lower", "upper"]
    np.testing.assert_allclose(np.column_stack(list(shipped.run(X).values())), expected, rtol=1e-10)


@pytest.mark.parametrize("family", [*families_for("classification", only_usual=False), *CLASSICAL])
def test_each_family_of_classes(family, visits, ship):
    X, two, three, _ = visits(160)
    y = two if family in ("additive", "stumps") else three
    model = CertifiedClassifier(family=family, folds=1).fit(X, y)
    assert getattr(model.state_.core.rule, "members", True)
    shipped = ship(model, X, y)
    assert_same_classes(model, shipped, visits(150, seed=1)[0])
    assert shipped.certificate.inputs == model.certificate_.inputs


@pytest.mark.parametrize(
    "options",
    [
        *({"family": family} for family in families_for("regression", only_usual=False)),
        {"family": "ridge", "prediction": "median"},
        {"family": "additive", "monotonic_cst": {"age": 1}, "cap": 30},
    ],
    ids=str,
)
def test_each_family_of_numbers(options, visits, ship):
    X, _, _, y = visits(200)
    model = CertifiedRegressor(folds=1, **options).fit(X, y)
    assert model.state_.core.rule.members
    assert_same_numbers(model, ship(model, X, y), visits(150, seed=1)[0])


def test_each_goals_rule(visits, ship):
    X, _, y, _ = visits(400)
    fresh = visits(150, seed=1)[0]
    costs = {truth: dict.fromkeys(set(y), len(truth)) | {truth: 0} for truth in set(y)}
    rules = set()
    for goal in (
        goals.Recall(0.8, "sick"),
        goals.FalsePositiveRate(0.2, "well"),
        goals.Precision(0.6, "well"),
        goals.Cost(costs),
        goals.BalancedError(),
        goals.AUC("sick"),
        goals.Abstain(0.15),
        goals.Sets(0.97),
    ):
        model = CertifiedClassifier(family="discriminant", goal=goal, folds=1).fit(X, y)
        shipped = ship(model, X, y)
        assert_same_classes(model, shipped, fresh)
        assert shipped.certificate.inputs == model.certificate_.inputs
        rules.add(type(model.state_.core.decision.rule))
    assert rules == stored_classes(Rule)
    sets = [set(json.loads(text)) for text in shipped.run(fresh)["set"]]
    assert sets == [set(model.classes_[row]) for row in model.predict_set(fresh)]
    assert len(set(map(len, sets))) > 1
    assert shipped.run(fresh[:0])["set"].tolist() == []


def test_weights_and_monotone_columns(visits, ship):
    X, y, _, _ = visits(160)
    weights = np.where(y == "sick", 3.0, 1.0)
    model = CertifiedClassifier(folds=1, monotonic_cst={"age": -1})
    model.fit(X, y, sample_weight=weights)
    assert_same_classes(model, ship(model, X, y), visits(150, seed=1)[0])


def test_a_row_gets_the_same_bits_in_any_batch(visits, ship):
    X, _, _, y = visits(200)
    shipped = ship(CertifiedRegressor(family=["kernel", "forest"], folds=1).fit(X, y), X, y)
    whole = shipped.run(X)
    for rows in (slice(0, 1), slice(7, 8), slice(3, 20), slice(None, None, -1), slice(0, 0)):
        for name, values in shipped.run(X[rows]).items():
            np.testing.assert_array_equal(values, whole[name][rows])


def test_spellings_of_categories_and_gaps(patients, ship):
    X, y = patients(300)
    X["ward"] = X["ward"].replace({"east": "Côte est", "west": "7", "north": "yes"})
    X["band"] = pd.cut(X["age"], [0.0, 45.0, 52.5, 100.0])
    model = CertifiedClassifier(family="bayes", na_values=["?", -999], folds=1).fit(X, y)
    shipped = ship(model, X, y)
    wards = ["Côte est", "CÔTE EST", "  côte est ", "Co\u0302te est", "7.0", "True", "YES", "1"]
    wards += ["?", "NA", "NaN", "", "  ", None, "never seen", "-999", "-", "0:7"]
    fresh = X[: len(wards)].assign(ward=wards, dose=-999.0)
    assert_same_classes(model, shipped, fresh)
    for row in range(len(wards)):
        assert_same_classes(model, shipped, fresh[row : row + 1])


def test_a_spelling_that_the_graph_cannot_tidy_is_refused(patients, ship):
    X, y = patients(200)
    untidy = X.assign(ward=X["ward"] + "\t")
    model = CertifiedClassifier(family="bayes", folds=1).fit(untidy, y)
    with pytest.raises(InputError, match=r"column 'ward' has '\w+\\t', which the model reads as"):
        ship(model, untidy, y)
    assert_same_classes(model, ship(model, X, y), X)


@pytest.mark.parametrize("untidy", ["east\t", "east\xa0", "7.000", "tRUE"], ids=ascii)
def test_a_file_and_a_frame_are_certified_only_as_they_are_spelt(untidy, patients, ship, tmp_path):
    X, y = patients(120)
    X["ward"] = X["ward"].replace({"east": untidy, "west": " west "})
    path = tmp_path / "patients.csv"
    X.assign(state=y).to_csv(path, index=False)
    model = CertifiedClassifier(family="bayes", folds=1).fit(read_table(path), "state")
    for data, labels in ((path, None), (X, y)):
        with pytest.raises(InputError, match=re.escape(f"column 'ward' has {untidy!a}, which")):
            ship(model, data, labels)
    X["ward"] = X["ward"].replace({untidy: trimmed(untidy)})
    X.assign(state=y).to_csv(path, index=False)
    assert_same_classes(model, ship(model, path, None), X)


def test_codes_that_only_the_model_matches_to_its_own_are_refused(patients, ship):
    X, y = patients(120)
    X["ward"] = np.where(y == "sick", "2134", "501")
    model = CertifiedClassifier(family="bayes", folds=1, categorical=["ward"]).fit(X, y)
    with pytest.raises(InputError, match=r"column 'ward' has '0\d+', which the model reads as"):
        ship(model, X.assign(ward=X["ward"].str.zfill(5)), y)


def test_the_calendar_over_many_centuries():
    rng = np.random.default_rng(0)
    days = np.arange(-150_000, 150_000, 7.0) * 86_400
    seconds = np.concatenate([days, days - 0.5, rng.normal(0, 1e13, 999), [np.nan, 1e300, -1e300]])
    given = graph_input("day", np.float64, ("rows", 1))
    runtime = onnx_file.Runtime(onnx_file.to_model([given], Calendar("day").to_graph(given)))
    parts = runtime.run({"day": seconds[:, None]})
    for name, expected in Calendar("day")(seconds).items():
        np.testing.assert_array_equal(parts[name][:, 0], expected)


@pytest.mark.parametrize("family", ["bayes", "tree", "linear", "rbf"])
@pytest.mark.parametrize("columns", [["age"], ["ward"], ["flat"]], ids=str)
def test_tables_with_one_kind_of_column(family, columns, patients, ship):
    X, y = patients(80)
    X = X.assign(flat=1.0)[columns]
    model = CertifiedClassifier(family=family, folds=1, independent=True).fit(X, y)
    assert_same_classes(model, ship(model, X, y), X)


def test_inputs_and_outputs(patients, ship):
    X, y = patients(120)
    X = X.rename(columns={"age": "prediction", "dose": "~0"}).assign(flat=1.0, code=range(120))
    model = CertifiedClassifier(family="bayes", ignore="code", folds=1).fit(X, y == "sick")
    shipped = ship(model, X, y == "sick")
    assert shipped.inputs == ["prediction_input", "~0", "ward"]
    assert shipped.outputs == ["prediction", "probability_False", "probability_True"]
    assert_same_classes(model, shipped, X.assign(prediction_input=X["prediction"]))
    stored = onnx.load(shipped.path)
    onnx.checker.check_model(stored, full_check=True)
    assert stored.ir_version == 9
    assert {o.domain: o.version for o in stored.opset_import} == {"": 20, "ai.onnx.ml": 3}


def test_equal_operations_are_written_once():
    given = graph_input("x", np.float64, ("rows", 1))
    (doubled,) = each_row(given, 1, lambda row: [(row + 1) * (row + constant([[1.0]]))])
    model = onnx_file.to_model([given], {"y": doubled})
    (body,) = (a.g for node in model.graph.node for a in node.attribute if a.name == "body")
    assert [node.op_type for node in body.node].count("Add") == 1
    assert onnx_file.Runtime(model).run({"x": np.array([[2.0]])})["y"].tolist() == [[9.0]]


def test_the_derived_columns_of_a_long_table_are_exported(ship):
    rng = np.random.default_rng(0)
    board = rng.integers(2, size=(20, 20))
    sides = np.exp(rng.normal(size=(7000, 1)) + 0.03 * rng.normal(size=(7000, 2)))
    X = pd.DataFrame(sides, columns=["length", "width"])
    X["month"], day = rng.integers(20, size=(2, len(X)))
    X["day"] = [f"day {number}" for number in day]
    lean = board[X["month"], day] + (X["length"] > X["width"]) + rng.normal(0, 0.5, len(X))
    y = (lean > 1).rename("passed")
    model = CertifiedClassifier(family="boosting", folds=1).fit(X[:6000], y[:6000])
    (member,) = model.state_.core.rule.members
    assert member.predictor.ratios
    assert member.predictor.tables
    X.loc[6000:6004, "length"] = [0, -5, 1e12, np.nan, 1e-12]
    fitted = X[:6000], y[:6000]
    assert_same_classes(model, ship(model, *fitted), X[6000:])
