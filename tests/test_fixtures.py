"""Files that a released version stored. They are never made again: every version must open them.

The n-gram model is in `io/test_ngram_files.py`.
"""

import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def here(command):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)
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


def test_a_stored_certificate_is_recounted(here):
    assert here("verify certificate.json losses.csv").out.startswith("Verified (recounted)")


def test_a_stored_monitor_resumes(here):
    more = Path("losses.csv").read_text() + "0.5\n"
    found = here("monitor more --loss loss --state monitor.json --json", more=more).json
    assert (found["rows"], found["new_rows"]) == (41, 1)
