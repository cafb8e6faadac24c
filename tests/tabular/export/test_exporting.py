"""The certificate in an exported file is that file's own, and `verify` finds out if it is not."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnx import helper, numpy_helper
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, Notice, goals
from errbound.guarantee.claims import evidence_of
from errbound.tabular.export import exported, onnx_file
from errbound.tabular.verifying.certifying_rows import certifying_part, sample_of

FIXTURES = Path(__file__).parents[2] / "fixtures"
RELEASE = FIXTURES / "release_1"
DATA_OF = {
    Path(fixture["file"]).stem: RELEASE / fixture["data"]
    for fixture in json.loads((RELEASE / "manifest.json").read_text("utf-8"))["fixtures"]
    if fixture["file"].endswith(".errbound") and fixture.get("data")
}


def released(name):
    return errbound.load(RELEASE / f"models/{name}.errbound"), errbound.read_table(DATA_OF[name])


@pytest.mark.parametrize(
    "name",
    [
        *("default", "kernel-learned", "discriminant-curved", "rare-categories-kernel"),
        *("all-rows-occam", "all-rows-vc", "all-rows-margin", "all-rows-vote", "copied-rows"),
        *("goal-precision", "numbers-default", "numbers-cap", "patient-id-grouped", "time-groups"),
    ],
)
def test_a_released_model_keeps_its_bound(name, ship):
    model, table = released(name)
    shipped = ship(model, table, None)
    assert shipped.certificate.worst == pytest.approx(model.certificate_.worst, rel=1e-9)
    assert shipped.certificate.model_digest != model.certificate_.model_digest
    result = errbound.verify(shipped.path, table.path)
    assert (result.faults, result.recounted) == ((), True)
    assert result.certificate == shipped.certificate


@pytest.mark.parametrize(("name", "data"), [("sets", "visits.csv"), ("intervals", "flats.csv")])
def test_files_of_the_first_format_verify(name, data):
    result = errbound.verify(FIXTURES / f"exports/{name}.onnx", FIXTURES / "models" / data)
    assert (result.faults, result.recounted) == ((), True)


def with_odd_spellings(rows, seed=0):
    """Return rows that one category decides. Some spell it as only the model can read it."""
    rng = np.random.default_rng(seed)
    is_east = rng.random(rows) < 0.5
    wards = np.where(is_east, "far east wing", "west wing").astype(object)
    for row in np.flatnonzero(is_east & (rng.random(rows) < 0.4)):
        wards[row] = "".join(rng.choice([c, c.upper()]) for c in wards[row])
    X = pd.DataFrame({"ward": wards, "noise": rng.normal(size=rows)})
    return X, pd.Series(np.where(is_east ^ (rng.random(rows) < 0.03), "sick", "well"))


def with_rare_spellings_as_west(rows):
    """Add rare wards that are well, so that the graph is wrong on a spelling that it lacks."""
    X, y = with_odd_spellings(rows)
    X.loc[::8, "ward"] = [f"annex {row}" for row in X.index[::8]]
    return X, y.mask(X.index % 8 == 0, "well")


@pytest.mark.parametrize("folds", [1, 3])
def test_the_count_is_the_graphs_own(folds, ship):
    X, y = with_rare_spellings_as_west(600)
    model = CertifiedClassifier(family="bayes", folds=folds, text=False).fit(X, y)
    with pytest.warns(Notice, match="answers differ from the model's on"):
        shipped = ship(model, X, y)
    rows = certifying_part(model.fitted_, sample_of(model.fitted_, X, y, None)).rows
    errors = np.sum(shipped.run(X.iloc[rows])["prediction"] != y.iloc[rows])
    certificate = shipped.certificate
    assert certificate.observed == errors / len(rows) > model.certificate_.observed + 0.1
    alone = errbound.certify_counts(errors=errors, rows=len(rows), delta=0.05 / folds)
    assert certificate.upper == pytest.approx(alone.upper)
    assert errbound.verify(shipped.path, X, y).faults == ()


@pytest.mark.parametrize(
    "model",
    [
        CertifiedClassifier(family="bayes", goal=goals.Recall(0.85, "sick"), text=False),
        CertifiedClassifier(family="bayes", goal=goals.Precision(0.85, "well"), text=False),
        CertifiedRegressor(family="ridge", text=False),
    ],
)
def test_a_target_that_the_graph_misses_writes_nothing(model, ship, tmp_path):
    X, y = with_rare_spellings_as_west(600)
    if isinstance(model, CertifiedRegressor):
        y = (y == "sick") * 10 + X["noise"] ** 3 / 10
    with pytest.raises(goals.Unproven, match="give each category one spelling"):
        ship(model.fit(X, y), X, y)
    assert list(tmp_path.iterdir()) == []


def test_with_groups_the_claim_stays_with_the_exported_fold(ship):
    X, y = with_rare_spellings_as_west(600)
    groups = np.arange(600) // 3
    model = CertifiedClassifier(family="bayes", text=False).fit(X, y, groups)
    shipped = ship(model, X, y, groups=groups)
    evidence = evidence_of(shipped.certificate)
    assert evidence.fold == model.fold_ != np.argmin(evidence.losses)
    assert shipped.certificate.upper == pytest.approx(evidence.uppers(0.05)[model.fold_])
    assert errbound.verify(shipped.path, X, y, groups).faults == ()


def test_a_bound_on_all_rows_needs_the_same_features(ship):
    X, y = with_odd_spellings(300)
    model = CertifiedClassifier(family="tree", all_rows=True, text=False).fit(X, y)
    with pytest.raises(InputError, match=r"all rows \(all_rows\)"):
        ship(model, X, y)


def test_a_weighted_claim_needs_its_weights(patients, ship):
    X, y = patients(150)
    weights = np.where(X["age"] > 50, 2.0, 1.0)
    model = CertifiedClassifier(family="bayes", max_weight=2).fit(X, y, sample_weight=weights)
    with pytest.raises(InputError, match="sample_weight"):
        ship(model, X, y)
    shipped = ship(model, X, y, sample_weight=weights)
    assert shipped.certificate.inputs == model.certificate_.inputs
    assert errbound.verify(shipped.path, X, y, sample_weight=weights).faults == ()
    assert not errbound.verify(shipped.path, X, y, sample_weight=weights[::-1])
    flattering = np.where(model.predict(X) == y, weights, 0.0)
    for other in (weights[::-1], flattering):
        with pytest.raises(InputError, match="these weights do not give the counts"):
            ship(model, X, y, sample_weight=other)


def test_other_data_and_other_objects_are_refused(fitted, patients, ship):
    with pytest.raises(InputError, match="the data differs"):
        ship(fitted, *patients(240, seed=1))
    with pytest.raises(InputError, match="takes a fitted"):
        ship(CertifiedClassifier(), *patients(240))
    model, table = released("bayes")
    model.certificate_ = replace(model.certificate_, upper=0.01)
    with pytest.raises(InputError, match="own certificate does not verify"):
        ship(model, table, None)


def test_what_cannot_be_exported_is_refused_by_name(patients, ship):
    X, y = patients(60)
    X = X[["age"]]
    for options, name in (
        ({"preprocessor": StandardScaler(), "family": "bayes"}, "preprocessor StandardScaler"),
        ({"estimators": [LogisticRegression()], "family": []}, "estimators .LogisticRegression"),
    ):
        with pytest.raises(InputError, match=name):
            ship(CertifiedClassifier(folds=1, **options).fit(X, y), X, y)
    for fixture, name in (("text", "free text in 'note'"), ("sparse", "wide sparse input")):
        with pytest.raises(InputError, match=name):
            ship(*released(fixture), None)


def test_the_record_holds_only_parts_of_the_models_file(ship):
    model, table = released("kernel")
    metadata = ship(model, table, None).session.get_modelmeta().custom_metadata_map
    assert set(metadata) == {"errbound.certificate", "errbound.record"}
    stored = json.loads(metadata["errbound.record"])["fitted"]
    whole = json.loads(json.dumps(model.to_archive().manifest["fitted"]))
    assert (stored["core"].pop("rule")["members"], stored.pop("ladder")) == ([], [])
    assert stored.pop("core").items() <= whole["core"].items()
    assert stored.items() <= whole.items()


@pytest.fixture
def edit(ship):
    """Verify a file after a change to it. With `resealed`, its digest is made to fit."""

    def call(change, name="discriminant", resealed=False):
        model, table = released(name)
        path = ship(model, table, None).path
        graph = onnx.load(path)
        change(graph)
        if resealed:
            metadata = onnx_file.metadata_of(graph)
            certificate = json.loads(metadata[exported.CERTIFICATE])
            certificate["model_digest"] = onnx_file.digest(graph, metadata[exported.RECORD])
            metadata[exported.CERTIFICATE] = json.dumps(certificate)
            helper.set_model_props(graph, metadata)
        path.write_bytes(graph.SerializeToString())
        return errbound.verify(path, table.path if resealed else None)

    return call


def body_of(graph):
    (scan,) = (node for node in graph.graph.node if node.op_type == "Scan")
    return next(attribute.g for attribute in scan.attribute if attribute.name == "body")


def scaling(operator, factor):
    """Return a change that multiplies the constant which the last such operator reads."""

    def change(graph):
        body = body_of(graph)
        *_, node = (node for node in body.node if node.op_type == operator)
        tensor = next(tensor for tensor in body.initializer if tensor.name == node.input[1])
        tensor.raw_data = (numpy_helper.to_array(tensor) * factor).tobytes()

    return change


def in_metadata(key, old, new):
    def change(graph):
        metadata = onnx_file.metadata_of(graph)
        assert old in metadata[key]
        helper.set_model_props(graph, metadata | {key: metadata[key].replace(old, new)})

    return change


def test_an_edit_fails_verification(edit):
    assert edit(
        lambda graph: helper.set_model_props(graph, onnx_file.metadata_of(graph) | {"a": ""})
    )
    assert "not the one" in edit(scaling("MatMul", 1 + 1e-15)).faults[0]
    assert "not the one" in edit(in_metadata(exported.RECORD, "outcome", "other")).faults[0]
    assert (
        "upper" in edit(in_metadata(exported.CERTIFICATE, '"upper": 0.', '"upper": 0.0')).faults[0]
    )


def test_a_recount_finds_an_edit_whose_digest_fits(edit):
    assert edit(scaling("MatMul", 1), resealed=True)
    assert "not those in the record" in edit(scaling("MatMul", -1), resealed=True).faults[0]
    moved = edit(scaling("GreaterOrEqual", 9), "goal-recall", resealed=True)
    assert "not those of its goal's rule" in moved.faults[0]


def test_nothing_foreign_is_run_or_read(edit, monkeypatch):
    def custom_operator(graph):
        body_of(graph).node[0].domain = "com.example"

    def random_operator(graph):
        body_of(graph).node[0].op_type = "RandomUniformLike"

    def function(graph):
        graph.functions.add(name="Add")

    def external_data(graph):
        tensor = body_of(graph).initializer[0]
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="weights.bin")

    for change, words in (
        (custom_operator, "operator 'com.example"),
        (random_operator, "operator 'RandomUniformLike'"),
        (function, "operators of its own"),
        (external_data, "weights outside"),
    ):

        def then_forbid_running(graph, change=change):
            change(graph)
            monkeypatch.setattr(onnxruntime, "InferenceSession", None)

        with pytest.raises(InputError, match=words):
            edit(then_forbid_running, resealed=True)
        monkeypatch.undo()


def test_files_that_cannot_be_verified(edit, tmp_path):
    with pytest.raises(InputError, match="holds no certificate"):
        edit(lambda graph: helper.set_model_props(graph, {}))
    with pytest.raises(InputError, match="format version 2"):
        edit(in_metadata(exported.RECORD, '"version":1', '"version":2'))
    (tmp_path / "cut.onnx").write_bytes((FIXTURES / "exports/sets.onnx").read_bytes()[:900])
    with pytest.raises(InputError, match="cut or damaged"):
        errbound.verify(tmp_path / "cut.onnx")


def test_the_command(command):
    shutil.copy(RELEASE / "models/goal-abstain.errbound", "m.errbound")
    shutil.copy(DATA_OF["goal-abstain"], "d.csv")
    written = command("export m.errbound d.csv --out m.onnx --json").json["certificate"]
    assert command("verify m.onnx --json").json["scope"] == "arithmetic only"
    record = command("verify m.onnx d.csv --json").json
    assert (record["verified"], record["scope"]) == (True, "recounted")
    assert record["certificate"] == written
    assert command("export m.errbound d.csv --out again.onnx").out.startswith("True error among")
    assert Path("again.onnx").read_bytes() == Path("m.onnx").read_bytes()
    for name, part in (("own-estimator", "estimators"), ("preprocessor", "preprocessor")):
        refusal = command(f"export {RELEASE}/models/python-{name}.errbound d.csv --out x.onnx")
        assert (refusal.status, f"{part}, which cannot be exported" in refusal.err) == (2, True)
    assert "is an input" in command("export m.errbound d.csv --out m.errbound").err


def test_without_the_extra():
    code = (
        "import sys; sys.modules['onnx'] = None; from errbound.cli import run; "
        f"sys.exit(run(['verify', {str(FIXTURES / 'exports/sets.onnx')!r}]))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "errbound[onnx]" in done.stderr) == (2, True)
