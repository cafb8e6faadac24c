import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest

import errbound
from errbound.cli.certify import certify
from errbound.report.record import split_page, with_record
from errbound.results.standings import Comparison
from errbound.wording import percent


def faults(record):
    return " ".join(errbound.verify(record).faults)


@pytest.fixture
def certified(tmp_path):
    rows = [f"{'abc'[i % 3]},{'abc'[i % 3 if i % 7 else 0]},{i / 300}" for i in range(300)]
    (tmp_path / "in.csv").write_text("\n".join(["truth,said,score", *rows]))

    def run(**options):
        certify(tmp_path / "in.csv", truth="truth", out=tmp_path / "out.json", **options)
        record = json.loads((tmp_path / "out.json").read_text())
        assert not faults(record)
        return record

    return run


def test_every_figure_must_be_there(certified):
    record = certified(prediction="said", metric=["recall"])
    best, *rest = record["certificates"]
    other = certified(prediction="said", metric=["precision"])["certificates"][0]
    assert "3 figures" in faults(record | {"certificates": rest})
    assert "3 figures" in faults({"certificate": best})
    assert "repeats" in faults({"certificate": best, "certificates": [best] * 3})
    assert "another run" in faults(record | {"certificates": [other, *rest]})
    assert "not the weakest" in faults(record | {"certificate": best})
    assert "damaged" in faults(record | {"certificates": 3})
    assert not faults(best)


@pytest.mark.parametrize("target", [{"target_recall": 0.9}, {"target_fpr": 0.1}])
def test_the_threshold_must_be_the_one_certified(certified, target):
    record = certified(score="score", positive="a", **target)
    assert "threshold = 0.5" in faults(record | {"threshold": 0.5})
    assert "rule = '<'" in faults(record | {"rule": "<"})
    assert "observed" in faults(record | {"observed": {"recall": 0.123, "fpr": 0.123}})


def test_a_comparison_must_be_whole_and_agree_with_itself():
    rows = np.arange(200)
    record = errbound.compare({"a": rows < 20, "b": rows < 21, "c": rows < 90}).to_dict()
    a, b, c = record["models"]
    assert not faults(record)
    assert "3 models" in faults(record | {"models": [a, b]})
    assert "leader first" in faults(record | {"certificate": c["certificate"]})
    assert "for 'b'" in faults(record | {"models": [a, b | {"difference": None}, c]})
    assert "for 'z'" in faults(record | {"models": [a, b, c | {"name": "z"}]})
    assert "contradicts" in faults(record | {"may_be_best": ["a"]})
    assert "contradicts" in faults(record | {"best": "a"})


ROWS = np.arange(200)
CLOSE = {"a": ROWS < 20, "b": ROWS < 22, "c": ROWS < 90}


def crowned(record):
    """Name the leader the best, in every place that says so."""
    first, *rest = record["models"]
    name, sure = first["name"], "with 95% confidence"
    verdict = f"{name!r} is the best of {1 + len(rest)} models, {sure}."
    if len(rest) == 1:
        verdict = f"{name!r} is better than {rest[0]['name']!r}, {sure}."
    models = [first, *(model | {"may_be_best": False} for model in rest)]
    said = {"verdict": verdict, "best": name, "may_be_best": [name], "more_items": None}
    return record | said | {"models": models}


@pytest.mark.parametrize("bound", ["gaffke", "betting"])
@pytest.mark.parametrize("scale", [True, 0.7])
@pytest.mark.parametrize("names", ["ab", "abc"])
def test_a_verdict_edited_consistently_fails(names, scale, bound):
    record = errbound.compare({n: CLOSE[n] * scale for n in names}, bound=bound).to_dict()
    assert not faults(record)
    assert "'b' has may_be_best = False" in faults(crowned(record))
    assert "has verdict" in faults(record | {"verdict": "'b' is better."})
    assert "has more_items" in faults(record | {"more_items": 1})
    assert "has p_value" in faults(record | {"p_value": 0.001})
    first, *rest = record["models"]
    assert "has ranks" in faults(record | {"models": [first | {"ranks": [1, 1]}, *rest]})
    bare = {key: value for key, value in crowned(record).items() if key != "units"}
    assert faults(bare | {"models": [model | {"ranks": None} for model in bare["models"]]})


def test_the_values_in_a_record_must_be_its_certificates():
    record = errbound.compare(CLOSE).to_dict()
    other = errbound.compare(CLOSE | {"b": ROWS < 60}).to_dict()
    assert "not those of its" in faults(crowned(record) | {"units": other["units"]})
    assert "lacks the values" in faults(record | {"units": None})
    assert "damaged" in faults(record | {"units": record["units"] | {"packed": "AAAA"}})


def test_a_gate_must_be_whole_and_follow_from_its_bounds():
    losses = {"old": ROWS < 0, "new": (ROWS < 60) & (ROWS % 2 == 0)}
    record = errbound.compare(losses, baseline="old", margin=0.1, by=ROWS % 2).to_dict()
    gate, (bad, good) = record["gate"], record["gate"]["checks"]
    assert (faults(record), bad["outcome"], good["outcome"]) == ("", "worse", "passed")

    def edited(**changes):
        return faults(record | {"gate": gate | changes})

    assert "has passed = True" in edited(passed=True)
    assert "has outcome" in edited(checks=[bad | {"outcome": "passed"}, good])
    assert "has verdict" in edited(margin=0.9)
    assert "one check for each" in edited(checks=[good])
    assert "another's" in edited(checks=[good | {"slice": "0"}, good])
    assert "slices were compared" in faults(record | {"slices": {"1": record["slices"]["1"]}})
    assert "does not hold the slices" in faults(record | {"slices": {}})
    assert "has verdict" in faults({key: record[key] for key in record if key != "gate"})


STORED = Path(__file__).parent / "fixtures" / "certificates"


@pytest.mark.parametrize("kind", ["binary", "graded", "groups"])
def test_a_released_comparison_is_checked_as_far_as_it_goes(kind):
    record = json.loads((STORED / f"compare-{kind}.json").read_text())
    assert not faults(record)
    assert "has verdict" in faults(record | {"verdict": "'b' is better."})
    flipped = [dict(model) for model in record["models"]]
    flipped[1]["may_be_best"] ^= True
    left = [model["name"] for model in flipped if model["may_be_best"]]
    said = {"models": flipped, "may_be_best": left, "best": left[0] if len(left) == 1 else None}
    assert "has may_be_best" in faults(record | said)


def test_what_a_released_page_cannot_show_is_listed(command):
    said = " ".join(command(f"verify {STORED / 'compare-report.html'}").out.split())
    unchecked = said.partition("Not checked:")[2]
    assert "whether 'c' may be best" in unchecked
    assert "other words and figures" in unchecked


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.html", "8.57%", "5.57%"),
        ("report.html", "is at most", "is at least"),
        ("report.html", "with 95%", "with 99%"),
        ("report.html", "<dd>4.17%", "<dd>1.17%"),
        ("compare-report.html", ">10.0%<", ">1.0%<"),
        ("compare-report.html", "which of 4 models is best: 3", "which of 4 models is best: 2"),
        ("compare-report.html", ">no<", ">yes<"),
    ],
)
def test_a_released_page_whose_figures_were_edited_fails(command, name, old, new):
    page = (STORED / name).read_text("utf-8")
    assert old in page
    assert command("verify p", p=page.replace(old, new)).status == 3


@pytest.mark.parametrize(
    "line",
    [
        "certify f --loss a",
        "certify f --loss a --by g",
        "compare f --losses",
        "compare f --losses --baseline a --by g",
    ],
)
def test_any_edit_of_a_page_fails(command, line):
    rows = "".join(f"{n % 9 == 0:d},{n % 5 == 0:d},{n % 2:d},{'xy'[n % 2]}\n" for n in ROWS)
    command(f"{line} --report r", f="a,b,c,g\n" + rows)
    page = Path("r").read_text("utf-8")
    assert "no signature" in command("verify p", p=page.replace("\n", "\r\n")).out
    for edited in (
        page.replace("drawn independently", "drawn"),
        page.replace("</html>", "</html>Approved."),
        page.replace("<style>", "<style>ul{display:none}"),
        page.replace('"page_digest"', '"x"').replace("drawn independently", "drawn"),
    ):
        assert "page was edited" in command("verify p", p=edited).out
    record, around = split_page(page.encode())
    forged = re.sub(r"(<(?:h1|title)[^>]*>.*?)\d", r"\g<1>77", around.decode())
    ran = command("verify p", p=with_record(forged, json.loads(record)))
    assert (ran.status, "page was edited" in ran.out, "headline is" in ran.out) == (3, False, True)


def test_a_page_without_a_digest_may_word_its_facts_and_write_costs_as_shares(command):
    rows = "y,p\n" + "a,a\nb,b\nb,a\n" * 30
    costs = "truth,a,b\na,0,1\nb,0.5,0\n"
    record = command("certify f --truth y --prediction p --costs c --json", f=rows, c=costs).json
    cost = errbound.Certificate.from_dict(record["certificate"])
    claim = f"True cost is at most {percent(cost.upper, 'up')}, with 95% confidence."
    page = (
        f"<!doctype html><title>{claim}</title><header><h1>{claim}</h1>"
        f"<dt>Observed cost</dt><dd>{percent(cost.observed)}</dd>"
        "<dt>Certified on</dt><dd>90 held-out rows of 270</dd></header>"
        f'<script type="application/json" id="errbound-record">{json.dumps(record)}</script>'
    )
    assert command("verify p", p=page).status == 0
    assert command("verify p", p=page.replace("90 held-out", "900 held-out")).status == 3


def test_files_verify_after_their_messages_are_reworded(command, monkeypatch):
    rows = "a,b\n" + "".join(f"{n % 9 == 0:d},{n % 5 == 0:d}\n" for n in ROWS)
    command("compare f --losses --baseline a --out gate --report page", f=rows)
    command("certify f --loss a --report one")
    monkeypatch.setattr(Comparison, "__str__", lambda self: "Other words.")
    monkeypatch.setattr(errbound.Certificate, "__str__", lambda self: "Other words.")
    for path in ("gate", "page", "one", STORED / "gate-tasks.json", STORED / "report.html"):
        assert command(f"verify {path} --json").json["faults"] == []


@pytest.mark.parametrize("wording", [{}, {"wording": 1}, {"wording": 3}])
def test_a_verdict_whose_words_alone_were_edited_fails(wording):
    record = json.loads(errbound.compare(CLOSE, baseline="c", margin=0.25).to_json())
    assert not faults(record)
    for verdict in (
        "Within 25 points of 'c', at 95%.",
        record["verdict"].replace("worse", "better"),
    ):
        assert faults(record | wording | {"verdict": verdict})


def test_a_comparisons_page_must_show_its_whole_verdict(command):
    errbound.write_report(errbound.compare(CLOSE, baseline="c", margin=0.25), "r")
    record, around = split_page(Path("r").read_bytes())
    forged = re.sub(r"(<h1[^>]*>.{6}).*?</h1>", r"\1</h1>", around.decode())
    assert "headline is" in command("verify p", p=with_record(forged, json.loads(record))).out


def test_the_json_of_certificates_from_python_is_checked_as_a_set(command):
    results = errbound.evaluate("loss", [n % 7 == 0 for n in ROWS], by=[n % 3 for n in ROWS])
    record = results.to_dict()
    assert "all 3 certificates" in command("verify r", r=results.to_json()).out
    best = min(results, key=lambda certificate: certificate.upper).to_dict()
    assert "not the weakest" in faults(record | {"certificate": best})
    assert "damaged" in faults(record | {"certificates": [*record["certificates"], None]})
    assert any(
        "1 further bound" in line for line in errbound.verify(results[:2].to_dict()).unchecked
    )


def test_slices_with_long_names_are_told_apart(command):
    rows = "".join(f"{n % 9 == 0:d},{'x' * 70}{n % 2}\n" for n in range(180))
    record = command("certify f --loss a --binary --by g --json", f="a,g\n" + rows).json
    assert errbound.verify(record, "f").recounted
    assert "repeats" in faults(record | {"certificates": [record["certificate"]] * 2})
    for certificate in (record["certificate"], *record["certificates"]):
        del certificate["inputs"]["full_names"]  # as a release stored it
    assert errbound.verify(record, "f").recounted


def test_a_recount_checks_the_figure_for_guessing(certified, tmp_path):
    record = certified(prediction="said")
    assert errbound.verify(record, tmp_path / "in.csv")
    record["certificate"]["guessing"] = 0.9
    assert "the figure for always guessing" in errbound.verify(record).not_checked
    assert "guessing = 0.9" in errbound.verify(record, tmp_path / "in.csv").faults[0]


@pytest.mark.parametrize("name", ["compare-gate", "compare-gate-slices", "compare-graded-gate"])
def test_a_released_verdict_that_was_edited_fails(name):
    path = STORED.parent / "release_1" / "records" / f"{name}.json.gz"
    record = json.loads(gzip.decompress(path.read_bytes()))
    assert not faults(record)
    assert "has verdict" in faults(record | {"verdict": record["verdict"].replace("'old'", "'x'")})


def test_a_headline_must_show_its_bound_rounded_outward(command):
    errbound.write_report(errbound.certify_counts(errors=3, rows=100), "r")
    record, around = split_page(Path("r").read_bytes())
    for shown, status in (("7.6%", 0), ("7.57%", 3), ("3.00%", 3)):
        page = with_record(around.decode().replace("7.58%", shown), json.loads(record))
        assert command("verify p", p=page).status == status


def test_a_released_report_of_plain_numbers_verifies(command):
    page = (STORED / "range-report.html").read_text("utf-8")
    assert "is between 0.4817 and 0.5949, with" in command("verify p", p=page).out
    assert command("verify p", p=page.replace("0.5949", "0.5849")).status == 3
