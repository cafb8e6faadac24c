"""Files that a released version stored. They are never made again: every version must open them.

The n-gram model is in `io/test_ngram_files.py`.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
RECORDS = sorted(p.name for p in (FIXTURES / "certificates").iterdir() if p.suffix != ".csv")
# The records of `errbound certify results.csv`, which say how to read that file again.
FROM_RESULTS = [
    *("ones.json", "betting.json", "mixture.json", "bentkus.json", "sorted.json", "groups.json"),
    *("two-sided.json", "slices.json", "where.json", "f1.json", "classes.json", "costs.json"),
    *("balanced-error.json", "threshold-recall.json", "threshold-fpr.json", "report.html"),
    *("gaffke.json", "gaffke-groups.json", "balanced-chernoff.json", "f1-groups.json"),
    *("overall.json", "macro-f1.json", "auc.json", "quantile.json", "band.json", "rmse.json"),
]
# Each model in `models`, and the data that certified it.
MODELS = {
    "groups": "visits.csv",
    "occam-groups": "visits.csv",
    "vc": "visits.csv",
    "rbf": "visits.csv",
    "vote": "visits.csv",
    "network": "visits.csv",
    **dict.fromkeys(("time", "time-groups"), "days.csv"),
    "text": "notes.csv",
    **{f"goal-{name}": "visits.csv" for name in ("cost", "balanced", "recall", "abstain", "sets")},
    **dict.fromkeys(("regressor", "regressor-cap", "regressor-groups"), "flats.csv"),
    **dict.fromkeys(("goal-auc", "goal-brier", "goal-top-k", "weighted"), "visits.csv"),
    "regressor-mean": "flats.csv",
    "derived": "tiles.csv.gz",
    "lists-groups": "binary.txt",
    "lists-graded": "graded.txt",
    "lists-apart": "binary.txt",
    "lists-sparse": "binary.txt",
    "lists-sparse-groups": "binary.txt",
    "lists-sampled": "binary.txt",
    "lists-zero-prior": "binary.txt",
    "lists-margin-apart": "binary.txt",
    "lists-winner": "graded.txt",
    "parser-documents": "trees.ptb",
}


@pytest.fixture
def here(command):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("release_*"))
    return command


@pytest.mark.parametrize(
    ("model", "apply", "data"),
    [
        ("mixture", "predict {} patients.csv", "patients.csv"),
        ("boosting", "predict {} patients.csv", "patients.csv"),
        ("tree", "predict {} patients.csv", "patients.csv"),
        ("stumps", "predict {} patients.csv", "patients.csv"),
        ("polynomial", "predict {} patients.csv", "patients.csv"),
        ("sparse", "predict {} words.svm", "words.svm"),
        ("reranker", "rerank apply {} lists.txt --write texts", "lists.txt"),
        ("margin-reranker", "rerank apply {} lists.txt --write texts", "lists.txt"),
        ("grammar", "pcfg parse {} sentences.txt", None),
        ("parser", "pcfg parse {} sentences.txt", "trees.ptb"),
    ],
)
def test_a_stored_model_predicts_as_it_did_and_is_recounted(here, model, apply, data):
    expected = Path(f"{model}.out").read_text("utf-8")
    assert here(apply.format(f"{model}.errbound")).out == expected
    if data:
        assert here(f"verify {model}.errbound {data}").out.startswith("Verified (recounted)")


def test_a_stored_regressor_predicts_as_it_did(here):
    """Its logarithm's last bit may vary by machine."""
    expected = np.loadtxt("models/regressor.out", delimiter=",", skiprows=1)
    lines = here("predict models/regressor.errbound models/flats.csv").out.splitlines()
    assert np.loadtxt(lines[1:41], delimiter=",") == pytest.approx(expected, rel=1e-9)


def test_a_stored_certificate_is_recounted(here):
    assert here("verify certificate.json losses.csv").out.startswith("Verified (recounted)")


def test_a_stored_monitor_resumes(here):
    more = Path("losses.csv").read_text() + "0.5\n"
    found = here("monitor more --loss loss --state monitor.json --json", more=more).json
    assert (found["rows"], found["new_rows"]) == (41, 1)


def overstated(text):
    """Yield the text once for each bound that it claims, with that bound a little too tight."""
    for opening in re.finditer(r'\{\s*"format": ?"errbound certificate"', text):
        record, end = json.JSONDecoder().raw_decode(text, opening.start())
        step = (record["upper"] - record["lower"]) * 1e-6
        for side, sign in (("lower", 1), ("upper", -1)):
            if record["sides"] in (side, "both"):
                edited = json.dumps(record | {side: record[side] + sign * step})
                yield side, text[: opening.start()] + edited + text[end:]


def test_the_records_cover_every_released_route():
    texts = [(FIXTURES / "certificates" / name).read_text("utf-8") for name in RECORDS]
    assert set(re.findall(r'"route": ?"(.*?)"', "".join(texts))) >= {
        *("best of folds", "all rows", "held-out lists", "gain on lists", "all lists"),
        *("mean of units", "anytime", "next word", "paired outcomes", "parses"),
        *("threshold by fixed sequence", "transfer by disagreement"),
    }


@pytest.mark.parametrize("name", RECORDS)
def test_a_stored_record_verifies(here, name):
    found = here(f"verify certificates/{name} --json").json
    assert (found["verified"], found["scope"]) == (True, "arithmetic only")


@pytest.mark.parametrize("name", FROM_RESULTS)
def test_a_stored_record_is_recounted_from_its_own_results_only(here, name):
    found = here(f"verify certificates/{name} certificates/results.csv --json").json
    assert (found["verified"], found["scope"]) == (True, "recounted")
    fewer = "".join(Path("certificates/results.csv").read_text("utf-8").splitlines(True)[:-10])
    assert not here(f"verify certificates/{name} fewer --json", fewer=fewer).json["verified"]


@pytest.mark.parametrize("name", RECORDS)
def test_a_stored_record_fails_with_any_bound_edited(here, name):
    edits = list(overstated(Path("certificates", name).read_text("utf-8")))
    assert edits
    for side, text in edits:
        ran = here("verify edited --json", edited=text)
        assert ran.status == 3
        assert any(side in fault for fault in ran.json["faults"])


@pytest.mark.parametrize(("model", "data"), MODELS.items())
def test_a_stored_model_is_recounted_on_the_split_it_had(here, model, data):
    found = here(f"verify models/{model}.errbound models/{data} --json").json
    assert (found["verified"], found["scope"]) == (True, "recounted")


@pytest.mark.parametrize("model", MODELS)
def test_a_stored_model_fails_with_any_bound_edited(here, model):
    with zipfile.ZipFile(f"models/{model}.errbound") as stored:
        entries = {name: stored.read(name) for name in stored.namelist()}
    edits = list(overstated(entries["manifest.json"].decode()))
    assert edits
    for side, manifest in edits:
        with zipfile.ZipFile("edited.errbound", "w") as edited:
            for name, content in (entries | {"manifest.json": manifest}).items():
                edited.writestr(name, content)
        ran = here("verify edited.errbound --json")
        assert ran.status == 3
        assert any(side in fault for fault in ran.json["faults"])
