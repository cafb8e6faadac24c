"""What a command must not wait for."""

import subprocess
import sys
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
HEAVY = {"numba", "pandas", "polars", "scipy", "sklearn"}
FOR_PAGES = {"jinja2", "matplotlib"}


def imported_by(line):
    code = (
        "import sys; before = set(sys.modules); from errbound.cli import run\n"
        "assert run(sys.argv[1:]) == 0; print(*set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", code, *line.split()]
    ran = subprocess.run(command, cwd=FIXTURES, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    return set(ran.stderr.splitlines()[-1].split())


def test_counts_load_only_what_they_use():
    libraries = {"concurrent.futures", "difflib", "gzip", "logging", "rich", "secrets", "tempfile"}
    ours = {"errbound.guarantee.claims", "errbound.io.content", "errbound.report.page"}
    ours |= {"errbound.data.frames", "lazy_loader"}
    found = imported_by("certify --errors 3 --rows 100")
    assert "errbound.bounds.binomial" in found
    assert not found & (HEAVY | FOR_PAGES | libraries | ours)


@pytest.mark.parametrize(
    "files",
    [
        "mixture.errbound patients.csv --probabilities",
        "models/goal-sets.errbound models/visits.csv",
        "models/regressor.errbound models/flats.csv",
    ],
)
def test_predicting_needs_no_estimator(files):
    found = imported_by(f"predict {files}")
    assert "errbound.tabular.fitted" in found
    assert not found & FOR_PAGES
    assert not found & {
        "joblib",
        "pandas",
        "scipy.optimize",
        "scipy.special",
        "scipy.stats",
        "sklearn",
    }
