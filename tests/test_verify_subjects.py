"""`verify` takes a path or any result, and recounts from files as the command does."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

import errbound
from errbound import InputError, goals, verify

FIXTURES = Path(__file__).parent / "fixtures"
RELEASE = FIXTURES / "release_1"
ROWS = np.arange(300)
WRONG = ROWS % 9 == 0
TRUTH = np.where(ROWS % 2, "yes", "no")
SCORES = (ROWS % 2) * 0.4 + ROWS / 501
BOTH = np.column_stack([1 - SCORES, SCORES])


def watched():
    monitor = errbound.Monitor(binary=True)
    monitor.update(WRONG)
    return monitor


RESULTS = {
    "certificates": lambda: errbound.evaluate("loss", WRONG, by=ROWS % 2),
    "some of them": lambda: errbound.evaluate("loss", WRONG, by=ROWS % 4)[:2],
    "list": lambda: [errbound.certify(WRONG), errbound.compare({"a": WRONG, "b": ~WRONG})],
    "dict": lambda: errbound.certify_slices(WRONG, by=ROWS % 2),
    "run": lambda: errbound.certify_run(WRONG, tasks=ROWS % 2),
    "threshold": lambda: errbound.certify_threshold(TRUTH, SCORES, positive="yes", recall=0.8),
    "fpr": lambda: errbound.certify_goal(goals.FalsePositiveRate(0.2, "yes"), TRUTH, SCORES),
    "sets": lambda: errbound.certify_goal(goals.Sets(0.8), TRUTH, BOTH),
    "abstain": lambda: errbound.certify_goal(goals.Abstain(0.4), TRUTH, BOTH),
    "balanced": lambda: errbound.certify_goal(goals.BalancedError(), TRUTH, BOTH),
    "json": lambda: errbound.certify(WRONG).to_dict(),
    "monitor": watched,
}


@pytest.mark.parametrize("name", RESULTS)
def test_any_result_verifies(name):
    result = verify(RESULTS[name]())
    assert (result.faults, result.scope) == ((), "arithmetic only")


def test_a_fault_anywhere_in_a_result_is_found():
    good = errbound.certify(WRONG)
    bad = replace(good, upper=0.01)
    comparison = RESULTS["list"]()[1]
    assert not verify([good, bad])
    assert not verify({"a": {"b": bad}, "c": good})
    assert not verify(RESULTS["run"]()._replace(tasks={"0": bad}))
    assert not verify([good, replace(comparison, more_items=7)])
    assert not verify(RESULTS["threshold"]()._replace(threshold=0.99))
    certified = RESULTS["fpr"]()
    for change in ({"threshold": 0.01}, {"strict": False}, {"positive": 0}):
        rule = msgspec.structs.replace(certified.rule, **change)
        assert not verify(certified._replace(rule=rule))


@pytest.mark.parametrize("subject", [[], {}, 3, [3], ["certificate.json"]])
def test_what_holds_no_certificate_is_refused(subject):
    with pytest.raises(InputError, match="holds no certificate"):
        verify(subject)


@pytest.mark.parametrize(
    "name", ["tree.errbound", "certificate.json", "monitor.json", "certificates/report.html"]
)
def test_a_path_gives_what_the_command_prints(command, name):
    printed = command(f"verify {FIXTURES / name} --json").json
    assert printed["verified"]
    assert verify(FIXTURES / name).to_dict() == verify(str(FIXTURES / name)).to_dict() == printed


def test_a_model_or_a_certificate_is_recounted_from_a_path():
    model = errbound.load(FIXTURES / "reranker.errbound")
    assert verify(model, str(FIXTURES / "lists.txt")).recounted
    record = RELEASE / "records" / "certify-mse.json"
    certificate = errbound.Certificate.from_json(record.read_text("utf-8"))
    for subject in (record, certificate):
        assert verify(subject, [RELEASE / "data" / "results.csv"], delimiter="comma").recounted
    with pytest.raises(InputError, match="did you mean 'delimiter'"):
        verify(record, RELEASE / "data" / "results.csv", delimeter="comma")
    with pytest.raises(InputError, match="path of the file"):
        verify(record, WRONG)


def table(errors_of_b):
    rows = (f"{n},{n % 9 == 0:d},{n < errors_of_b:d},{n % 4 == 0:d},{'xy'[n % 2]}\n" for n in ROWS)
    return "item,a,b,c,site\n" + "".join(rows)


@pytest.mark.parametrize(
    "options", ["", "--ignore c --binary --bound betting", "--baseline a --margin 0.1 --by site"]
)
def test_a_comparison_is_recounted_from_its_data(command, options):
    command(
        f"compare f.csv --losses {options} --out r.json --report r.html", **{"f.csv": table(40)}
    )
    Path("other.csv").write_text(table(41))
    for stored in ("r.json", "r.html"):
        assert command(f"verify {stored} f.csv --json").json["scope"] == "recounted"
        result = verify(stored, "other.csv")
        assert (bool(result), result.recounted) == (False, False)


def test_a_recount_finds_names_that_were_exchanged(command):
    command("compare f.csv --losses --out r.json", **{"f.csv": table(40)})
    Path("swapped.csv").write_text(table(40).replace("item,a,b", "item,b,a"))
    assert "does not give the counts" in verify("r.json", "swapped.csv").faults[0]


def released(name):
    (path,) = (RELEASE / "records").glob(f"{name}.json*")
    content = path.read_bytes()
    return json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("compare-graded-gate", ["graded.csv"]),
        ("compare-graded-betting", ["graded.csv"]),
        ("compare-tasks-collapsed", ["old", "new"]),
        ("compare-gate-passed", ["models.csv"]),
        ("compare-gate-slices", ["models.csv"]),
        ("compare-gaps-worst-gate", ["gaps.csv"]),
        ("compare-gaps-common", ["gaps.csv"]),
        ("compare-item-across-slices", ["languages.csv"]),
        ("compare-pass-at", ["samples.csv"]),
    ],
)
def test_a_released_comparison_is_recounted_without_its_options(name, files):
    assert verify(released(name), [RELEASE / "data" / file for file in files]).recounted


@pytest.mark.parametrize(
    ("name", "file"),
    [("compare-gate-slices", "languages.csv"), ("compare-graded-gate", "gaps.csv")],
)
def test_a_released_comparison_says_when_it_cannot_be_recounted(name, file):
    with pytest.raises(InputError, match="cannot be recounted"):
        verify(released(name), RELEASE / "data" / file)
