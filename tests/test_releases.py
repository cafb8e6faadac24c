"""What a release stored opens, verifies, predicts and resumes, by the rules it was made with.

Each `fixtures/release_*` has a manifest of its files, and the script that wrote them once.
"""

import csv
import gzip
import json
import pkgutil
import re
import runpy
import shutil
import zipfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import msgspec
import pandas as pd
import pytest

import errbound

FIXTURES = Path(__file__).parent / "fixtures"
MANIFESTS = {
    path.parent: json.loads(path.read_text("utf-8"))
    for path in sorted(FIXTURES.glob("release_*/manifest.json"))
}


def marks(fixture, written_by):
    same_scikit_learn = written_by["scikit-learn"] == version("scikit-learn")
    if fixture.get("skops") and not same_scikit_learn:
        yield pytest.mark.skip(reason="a stored scikit-learn object needs its own version")


def fixtures_with(key):
    """Run a test on each fixture whose entry has this key."""
    cases = [
        pytest.param(
            folder,
            fixture,
            id=f"{folder.name}/{fixture['file']}",
            marks=list(marks(fixture, manifest["written_by"])),
        )
        for folder, manifest in MANIFESTS.items()
        for fixture in manifest["fixtures"]
        if fixture.get(key)
    ]
    return pytest.mark.parametrize(("folder", "fixture"), cases)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """Commands run in a copy, so that none can change a fixture."""
    root = tmp_path_factory.mktemp("releases")
    for folder in MANIFESTS:
        shutil.copytree(folder, root / folder.name)
    return root


@pytest.fixture
def here(command, copies, folder, monkeypatch):
    monkeypatch.chdir(copies / folder.name)
    return command


def nearly(value, tolerance=1e-9):
    """The last digits of a number may vary by machine."""
    return value if isinstance(value, str) else pytest.approx(value, rel=tolerance, abs=tolerance)


def assert_claims(certificate, claim):
    expected = {name: nearly(value) for name, value in claim.items()}
    assert {name: certificate[name] for name in claim} == expected


def cells(lines):
    for row in csv.reader(lines):
        for cell in row:
            try:
                yield float(cell)
            except ValueError:
                yield cell


@fixtures_with("claim")
def test_it_verifies_without_its_data(here, fixture):
    result = here(f"verify {fixture['file']} --json").json
    assert (result["faults"], result["verified"], result["scope"]) == ([], True, "arithmetic only")
    assert_claims(result["certificate"], fixture["claim"])


@fixtures_with("data")
def test_it_is_recounted_from_its_data(here, fixture):
    result = here(f"verify {fixture['file']} {fixture['data']} --json").json
    assert (result["faults"], result["verified"], result["scope"]) == ([], True, "recounted")


@pytest.mark.parametrize("folder", MANIFESTS, ids=lambda folder: folder.name)
@pytest.mark.parametrize(
    ("file", "data"),
    [
        ("models/copied-rows.errbound", "data/copied-wards.csv"),
        ("records/certify-copied-rows.json", "data/copied-results.csv"),
        ("records/certify-pass-at-listed-twice.json", "data/samples-twice.csv"),
    ],
)
def test_a_claim_that_counted_copies_is_not_recounted_without_them(here, file, data):
    distinct = "".join(dict.fromkeys(Path(data).read_text("utf-8").splitlines(keepends=True)))
    assert not here(f"verify {file} distinct --json", distinct=distinct).json["verified"]


@fixtures_with("predicts")
def test_it_predicts_as_it_did(here, fixture):
    expected = Path(fixture["predicts"]["output"]).read_text("utf-8").splitlines()
    ran = here(fixture["predicts"]["command"])
    assert ran.status == 0, ran.err
    assert len(expected) > 1
    predicted = list(cells(ran.out.splitlines()[: len(expected)]))
    assert predicted == [nearly(cell, 1e-6) for cell in cells(expected)]


@fixtures_with("scores")
def test_it_scores_a_text_as_it_did(here, fixture):
    expected = json.loads(Path(fixture["scores"]["output"]).read_text("utf-8"))
    figures = {name: value for name, value in expected.items() if isinstance(value, int | float)}
    assert figures
    assert_claims(here(fixture["scores"]["command"]).json, figures)


@fixtures_with("frame")
def test_python_opens_it_and_recounts_it_from_a_frame(folder, fixture):
    model, frame = errbound.load(folder / fixture["file"]), fixture["frame"]
    X = pd.read_csv(folder / frame["file"])
    y = X.pop(frame["target"])
    groups = X.pop(frame["group"]) if frame["group"] else None
    result = errbound.verify(model, X, y, groups)
    assert (result.faults, result.recounted) == ((), True)
    expected = [nearly(prediction, 1e-6) for prediction in frame["first"]]
    assert model.predict(X[: len(expected)]).tolist() == expected


@fixtures_with("resumes")
def test_a_monitor_resumes_and_its_next_state_verifies(here, folder, fixture):
    try:
        result = here(fixture["resumes"]["command"]).json
        later = here(f"verify {fixture['file']} --json").json
    finally:
        shutil.copy(folder / fixture["file"], fixture["file"])
    assert result["new_rows"] == fixture["resumes"]["new_rows"]
    assert_claims(result["certificate"], fixture["resumes"]["claim"])
    assert later["verified"]
    assert_claims(later["certificate"], fixture["resumes"]["claim"])


@pytest.mark.parametrize("folder", MANIFESTS, ids=lambda folder: folder.name)
def test_the_manifest_lists_every_file_and_none_is_written_again(folder, copies):
    listed = {fixture["file"] for fixture in MANIFESTS[folder]["fixtures"]}
    stored = [*folder.glob("models/*"), *folder.glob("records/*")]
    assert listed == {path.relative_to(folder).as_posix() for path in stored}
    with pytest.raises(SystemExit, match="never made again"):
        runpy.run_path(str(folder / "write.py"))["main"](copies / folder.name, "another commit")


def tags_in_source():
    """Return each (field, tag) that a file may hold: routes, kinds, predictors, goals and so on."""
    tags = set()
    for module in pkgutil.walk_packages(errbound.__path__, "errbound."):
        if module.name.endswith("__main__"):
            continue
        for kind in vars(import_module(module.name)).values():
            if not isinstance(kind, type) or getattr(kind, "__module__", "") != module.name:
                continue
            if hasattr(kind, "from_archive") and isinstance(getattr(kind, "kind", None), str):
                tags.add(("kind", kind.kind))
            if issubclass(kind, msgspec.Struct) and kind.__struct_config__.tag:
                config = kind.__struct_config__
                only_a_base = kind.__subclasses__() and config.tag == kind.__name__
                if not only_a_base:
                    tags.add((config.tag_field, config.tag))
    return tags


def tags_in_files(folder):
    tags = set()
    for path in folder.rglob("*"):
        if path.suffix == ".errbound":
            content = zipfile.Path(path, "manifest.json").read_bytes()
        elif path.suffix == ".gz":
            content = gzip.decompress(path.read_bytes())
        elif path.suffix in (".json", ".jsonl"):
            content = path.read_bytes()
        else:
            continue
        tags.update(re.findall(r'"(\w+)": ?"([^"]*)"', content.decode()))
    return tags


def test_every_route_model_kind_predictor_and_goal_has_a_fixture():
    """A tag that no release has stored needs a file anywhere in `fixtures`."""
    tags = tags_in_source()
    assert {("route", "anytime"), ("kind", "ngram"), ("type", "Kernel"), ("goal", "sets")} <= tags
    assert tags - tags_in_files(FIXTURES) == set()
