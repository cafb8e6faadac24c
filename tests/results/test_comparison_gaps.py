"""Gaps in a comparison are filled against each claim."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import errbound

ROWS = np.arange(300)
STORED = Path(__file__).parents[1] / "fixtures" / "certificates"


def faults(record):
    text = json.dumps(record).encode()
    return " ".join(errbound.verify(json.loads(text)).faults)


def gapped(models=3):
    rng = np.random.default_rng(0)
    values = (rng.random((300, models)) < [0.9, 0.6, 0.3][:models]).astype(float)
    return np.where(rng.random(values.shape) < [0.05, 0.1, 0][:models], np.nan, values)


def test_an_interval_runs_from_the_worst_filling_to_the_best():
    scores = {"a": np.where(ROWS < 30, np.nan, ROWS < 230), "b": ROWS < 100}
    own = errbound.compare(scores=scores, missing="worst", binary=True).certificate
    assert own.lower == pytest.approx(stats.beta.ppf(0.05 / 4, 200, 101))
    assert own.upper == pytest.approx(stats.beta.ppf(1 - 0.05 / 4, 231, 70))


@pytest.mark.parametrize("higher", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"by": ROWS % 2}, {"tasks": ROWS < 100}, {"groups": ROWS // 3}, {"bound": "bentkus"}],
)
def test_no_claim_says_more_than_any_filling_would(options, higher):
    def compared(values):
        given = {"scores" if higher else "losses_by_model": values}
        return errbound.compare(**given, missing="worst", baseline=1, margin=0.1, **options)

    values = gapped()
    across = compared(values)
    assert errbound.verify(across)
    for filling in itertools.product([0, 1], [0, 1], [0]):
        whole = compared(np.where(np.isnan(values), filling, values))
        for wide, narrow in zip(across.certificates, whole.certificates, strict=True):
            assert wide.subject == narrow.subject
            assert wide.lower <= narrow.lower + 1e-12
            assert wide.upper >= narrow.upper - 1e-12
        for wide, narrow in zip(across.standings, whole.standings, strict=True):
            assert wide.ranks[0] <= narrow.ranks[0] <= narrow.ranks[1] <= wide.ranks[1]


@pytest.mark.parametrize("bound", ["gaffke", "betting"])
@pytest.mark.parametrize("scale", [1, np.linspace(0.9, 1, 300)])
@pytest.mark.parametrize("others", [{}, {"poor": ROWS < 0}])
def test_the_model_with_the_fewest_gaps_is_not_crowned(others, scale, bound):
    scores = {"played": (ROWS < 200) * scale, "absent": np.where(ROWS < 100, scale, np.nan)}
    result = errbound.compare(scores=scores | others, missing="worst", bound=bound)
    assert (result.may_be_best, result.p_value) == (["played", "absent"], None)
    assert "The gaps could hide either answer" in str(result)
    assert errbound.verify(result)


def test_gaps_decide_a_gate_in_neither_direction():
    scores = {"whole": ROWS < 220, "lossy": np.where(ROWS < 60, np.nan, ROWS < 240)}
    for baseline in scores:
        result = errbound.compare(scores=scores, missing="worst", baseline=baseline, margin=0.02)
        assert result.gate.outcome == "undecided"
        assert "complete the results" in str(result)
    assert errbound.compare(scores=scores, missing="worst", baseline="lossy", margin=0.15)
    assert "60.0% to 80.0%" in result.to_markdown()


def test_common_items_narrow_every_claim():
    result = errbound.compare(scores=gapped(), missing="common", baseline=2, by=ROWS % 2)
    scope = "on items that every model has a result for"
    assert scope in str(result)
    assert all(certificate.subject.endswith(scope) for certificate in result.certificates)
    assert errbound.verify(result)


def test_a_record_cannot_lose_or_change_its_best_filling():
    record = errbound.compare(scores=gapped(), missing="worst").to_dict()
    assert not faults(record)
    assert "not those of its" in faults(record | {"units_at_best": None})
    assert "not those of its" in faults(record | {"units_at_best": record["units"]})


def test_a_gate_cannot_borrow_the_checks_of_another_filling():
    values = gapped(2)
    record = errbound.compare(scores=values, missing="worst", baseline=0).to_dict()
    other = errbound.compare(scores=np.nan_to_num(values), baseline=0).to_dict()
    digests = [each["certificate"]["data_digest"] for each in (other, record)]
    gate = json.loads(json.dumps(other["gate"]).replace(*digests))
    assert "another's" in faults(record | {"gate": gate})


@pytest.mark.parametrize("name", ["gate-filled-worst", "gate-tasks", "compare-gaps"])
def test_stored_records_verify_by_the_rules_that_they_were_made_with(name):
    assert not faults(json.loads((STORED / f"{name}.json").read_text()))


def test_a_sample_with_no_result_is_a_gap_in_pass_at_k(command):
    rows = "".join(f"q{n // 2},{'' if n % 4 == 0 else 1},{n % 4 > 0:d}\n" for n in range(400))
    line = "compare f --pass-at 1 --json --missing"
    across = command(f"{line} worst --baseline old --margin 0.1", f="id,old,new\n" + rows)
    assert (across.status, across.json["gate"]["outcome"]) == (3, "undecided")
    assert across.json["certificate"]["upper"] == 1
    assert command(f"{line} common").json["certificate"]["n"] == 100


def test_a_requirement_is_judged_at_the_worst(command):
    rows = "a,b\n" + "1,0\n" * 150 + ",0\n" * 50
    assert command("compare f --scores --missing worst --require 0.8", f=rows).status == 3
    assert command("compare f --scores --missing worst --require 0.6 --report p").status == 0
    assert command("verify p").status == 0
