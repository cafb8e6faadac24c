"""Rates by segment with their gaps and ratios, against Clopper-Pearson intervals."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

from errbound import Certificate, InputError, evaluate
from errbound.guarantee.claims import evidence_of
from errbound.report.certificates import record_of

RNG = np.random.default_rng(0)
SEGMENT = RNG.choice(["a", "b", "c"], 3000)
TRUTH = RNG.random(3000) < 0.4
SELECTED = RNG.random(3000) < 0.2 + 0.5 * TRUTH + 0.2 * (SEGMENT == "a")
TABLE = pd.DataFrame({"y": TRUTH, "said": SELECTED, "race": SEGMENT}).to_csv(index=False)
LINE = "certify t --truth y --prediction said --by race"


@pytest.mark.parametrize(
    ("rate", "among"),
    [("selection rate", TRUTH | True), ("recall", TRUTH), ("false-positive rate", ~TRUTH)],
)
def test_gaps_and_ratios_are_the_extremes_over_the_joint_intervals(rate, among):
    results = evaluate("fairness", TRUTH, SELECTED, by=SEGMENT)
    intervals = []
    for name in "abc":
        rows = SELECTED[among & (name == SEGMENT)]
        intervals.append(binomtest(rows.sum(), len(rows)).proportion_ci(1 - 0.05 / 9))
        stated = results[name][rate]
        assert (stated.lower, stated.upper) == pytest.approx(intervals[-1])
    rates = np.array(list(product(*(np.linspace(*ends, 15) for ends in intervals))))
    gaps, ratios = np.ptp(rates, axis=1), rates.min(axis=1) / rates.max(axis=1)
    for stated, values in (
        (results[f"gap in {rate}"], gaps),
        (results[f"ratio of {rate}"], ratios),
    ):
        assert (stated.lower, stated.upper) == pytest.approx((values.min(), values.max()))
    assert results.upper == max(results[key].upper for key in results.keys[:3])


def test_a_segment_without_positives_leaves_the_gap_in_recall_unknown():
    results = evaluate("fairness", TRUTH & (SEGMENT != "c"), SELECTED, by=SEGMENT)
    assert results["gap in recall"].upper > 0.85
    assert results["ratio of recall"].lower == 0


def test_the_gate_needs_every_gap_proven(command):
    widest = evaluate("fairness", TRUTH, SELECTED, by=SEGMENT).upper
    assert command(f"{LINE} --require-gap {widest + 0.001} --out o", t=TABLE).status == 0
    assert command("verify o t --json").json["scope"] == "recounted"
    assert command(f"{LINE} --require-gap {widest - 0.001}").status == 3
    assert command(f"{LINE} --require-gap 10").status == 2


def test_a_record_without_one_of_its_gaps_fails(command):
    record = command(f"{LINE} --metric fairness --json", t=TABLE).json
    record["certificates"].remove(record["certificate"])
    record["certificate"] = max(record["certificates"][:2], key=lambda gap: gap["upper"])
    assert command("verify r", r=json.dumps(record)).status != 0


def test_fairness_needs_slices():
    with pytest.raises(InputError, match="--by"):
        evaluate("fairness", TRUTH, SELECTED)


@pytest.mark.parametrize("more", ["recall", "selection-rate", "fpr --two-sided"])
def test_a_rate_that_is_also_asked_for_by_name_verifies(command, more):
    command(f"{LINE} --positive true --require-gap 0.9 --out o --metric {more}", t=TABLE)
    assert command("verify o t --json").json["scope"] == "recounted"


@pytest.mark.parametrize("keeps_gaps", [True, False])
def test_a_record_whose_gaps_leave_out_a_slice_or_are_gone_fails(command, keeps_gaps):
    listed = command(f"{LINE} --metric fairness --json", t=TABLE).json["certificates"]
    gaps = list(map(Certificate.from_dict, listed[:6] if keeps_gaps else []))
    for place, gap in enumerate(gaps):
        narrower = replace(evidence_of(gap), tallies=evidence_of(gap).tallies[1:])
        gaps[place] = narrower.issue(gap.delta, data_digest=gap.data_digest)
    record = record_of([*gaps, *map(Certificate.from_dict, listed[6:])])
    assert "not those of its slices' rates" in command("verify r", r=json.dumps(record)).out
