"""`errbound certify` for runs, samples, judges, quantiles, regression models and goals."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errbound
from errbound import goals


def table(rows=600):
    rng = np.random.default_rng(0)
    p1 = rng.beta(0.3, 0.3, rows).round(4)
    label, y = (rng.random(rows) < p1) + 0, rng.normal(100, 20, rows).round(2)
    return pd.DataFrame(
        {
            "label": label,
            "said": (p1 > 0.5) + 0,
            "p0": 1 - p1,
            "p1": p1,
            "sure": np.maximum(p1, 1 - p1),
            "human": np.where(rng.random(rows) < 0.2, label, np.nan),
            "ms": rng.lognormal(5, 1, rows).round(1),
            "y": y,
            "guess": (y + rng.standard_t(2, rows)).round(2),
            "block": np.arange(rows) // 4,
            "site": np.repeat(["east", "west"], [200, rows - 200]),
        }
    )


T = table()
CSV, COSTS = T.to_csv(index=False), {0: {0: 0, 1: 1}, 1: {0: 5, 1: 0}}
BOTH = T[["p0", "p1"]]
SAME = {
    "--score human --judge p1": lambda: errbound.certify_judged(T.human, T.p1),
    "--loss ms --quantile 0.9": lambda: errbound.certify_quantile(T.ms, 0.9),
    "--score ms --quantile 0.1 --group block --two-sided": lambda: errbound.certify_quantile(
        None, 0.1, groups=T.block, scores=T.ms, two_sided=True
    ),
    "--score label --item block --pass-at 2": lambda: errbound.certify_pass_at(T.label, T.block, 2),
    "--score label --group block --pass-at 2": lambda: errbound.certify_pass_at(
        T.label, T.block, 2
    ),
    "--score p1 --by site --overall size": lambda: (
        errbound.certify_run(None, T.site, scores=T.p1, weighting="size").overall
    ),
    "--truth label --score p1 --metric auc": lambda: errbound.certify_auc(T.label, T.p1),
    "--truth label --prediction said --metric macro-f1": lambda: errbound.certify_predictions(
        T.label, T.said, metric="f1_macro"
    )[0],
    "--truth y --prediction guess --cap 5": lambda: errbound.certify_regression(
        T.y, T.guess, cap=5
    ),
    "--truth y --prediction guess --metric rmse --cap 5": lambda: errbound.certify_regression(
        T.y, T.guess, metric="rmse", cap=5
    ),
    "--truth y --prediction guess --coverage 0.9": lambda: errbound.certify_regression(
        T.y, T.guess, coverage=0.9
    ),
    "--truth label --score p1 --target-precision 0.85": lambda: (
        errbound.certify_goal(goals.Precision(0.85, 1), T.label, T.p1).certificate
    ),
    "--truth label --score p1 --target-recall 0.8 --group block": lambda: (
        errbound.certify_goal(goals.Recall(0.8, 1), T.label, T.p1, groups=T.block).certificate
    ),
    "--truth label --prediction said --confidence sure --target-error 0.15": lambda: (
        errbound.certify_goal(goals.Abstain(0.15), T.label, T.sure, prediction=T.said).certificate
    ),
    "--truth label --probabilities p --coverage 0.95": lambda: (
        errbound.certify_goal(goals.Sets(0.95), T.label, BOTH).certificate
    ),
    "--truth label --probabilities p --costs costs": lambda: (
        errbound.certify_goal(goals.Cost(COSTS), T.label, BOTH).certificate
    ),
    "--truth label --score p1 --metric balanced-error": lambda: (
        errbound.certify_goal(goals.BalancedError(), T.label, T.p1, positive=1).certificate
    ),
}


@pytest.mark.parametrize("options", SAME)
def test_the_command_agrees_with_python_and_is_recounted(command, options):
    costs = "truth,0,1\n0,0,1\n1,5,0\n"
    found = command(f"certify t {options} --json --out o", t=CSV, costs=costs).json
    stated, expected = errbound.Certificate.from_dict(found["certificate"]), SAME[options]()
    assert (stated.lower, stated.upper, stated.n) == (expected.lower, expected.upper, expected.n)
    assert command("verify o t --json").json["scope"] == "recounted"
    assert not command("verify o u --json", u=T[:-4].to_csv(index=False)).json["verified"]


@pytest.mark.parametrize(
    "options",
    [
        "--loss ms --quantile 0.9 --unit ms --by site",
        "--score human --judge p1 --by site",
        "--truth y --prediction guess --cap 1 --by site --overall equal",
    ],
)
def test_a_report_is_written_and_recounted_and_no_slice_can_be_dropped(command, options):
    ran = command(f"certify t {options} --report r --out o", t=CSV)
    assert "in slice 'east'" in ran.out
    assert command("verify r t --json").json["scope"] == "recounted"
    record = json.loads(Path("o").read_text())
    record["certificates"].pop()
    assert "certified together" in command("verify cut", cut=json.dumps(record)).out


def test_a_quantile_is_gated_in_its_own_unit(command):
    ran = command("certify t --loss ms --quantile 0.95 --unit ms --require 500", t=CSV)
    assert ran.status == 3
    assert re.search(r"the bound is [\d.]+ ms, above 500 ms", ran.err)
    assert command("certify t --loss ms --quantile 0.95 --require 5000").status == 0


def test_a_quantile_that_is_edited_by_a_hair_fails(command):
    record = command("certify t --loss ms --quantile 0.95 --json", t=CSV).json
    record["certificate"]["upper"] -= 1e-9
    assert command("verify o", o=json.dumps(record)).status == 3


def test_a_judges_estimates_are_shown(command):
    ran = command("certify t --score human --judge p1", t=CSV)
    assert re.search(r"Judge's own mean +[\d.]+% \(an estimate\)", ran.out)
    assert "Judge's bias" in ran.out
    assert ran.err == ""
    assert "The judge did not help" in command("certify t --score human --judge p0").err


def test_a_target_that_cannot_be_proven_exits_3(command):
    ran = command("certify t --truth label --score p1 --target-precision 0.9999", t=CSV)
    assert (ran.status, ran.err[:8]) == (3, "Not met:")


def log(task, samples, reducers=None, question=None):
    rows = [
        {"id": n, "epoch": e, "input": f"{question or task}{n}", "scores": {"s": {"value": value}}}
        for n, values in enumerate(samples, 1)
        for e, value in enumerate(values, 1)
    ]
    config = {"epochs": len(samples[0]), "epochs_reducer": reducers}
    about = {"task": task, "model": "m", "config": config}
    return json.dumps({"status": "success", "eval": about, "samples": rows})


@pytest.fixture
def run(command):
    Path("run").mkdir()
    Path("run/1.json").write_text(log("easy", ["CCCC"] * 90))
    Path("run/2.json").write_text(log("hard", ["CIII"] * 30, ["min"]))
    return command


def test_a_folder_and_its_files_in_any_order_are_one_run(run):
    found = run("certify run --json --out run/out.json").json
    overall, easy, hard = found["certificates"]
    assert found["certificate"] == overall
    assert (overall["subject"], overall["observed"]) == ("over 2 tasks of equal weight", 0.5)
    assert (easy["n"], hard["n"], hard["observed"]) == (90, 30, 0)
    assert run("certify run/2.json run/1.json --json").json["certificate"] == overall
    assert run("verify run/out.json run --json").json["scope"] == "recounted"
    assert run("verify run/out.json run/1.json run/2.json --json").json["scope"] == "recounted"
    assert not run("verify run/out.json run/1.json --json").json["verified"]
    assert "Overall: true score over 2 tasks of equal weight" in run("certify run").out
    assert run("certify run --out run/1.json").status == 2


def test_the_weighting_and_what_is_gated_are_declared(run):
    assert run("certify run --overall size --json").json["certificate"]["observed"] == 0.75
    assert len(run("certify run --overall none --json").json["certificates"]) == 2
    assert run("certify run --require 0.3").status == 3
    assert run("certify run --require 0.3 --overall-only").status == 0


def test_pass_at_k_reads_the_epochs_whatever_the_reducer(run):
    overall, _, hard = run("certify run --pass-at 2 --json").json["certificates"]
    assert (hard["quantity"], hard["observed"], hard["unit"]) == ("pass@2", 0.5, "item")
    assert overall["observed"] == 0.75
    assert "item 'easy/1' has 4 samples" in run("certify run --pass-at 5").err


def test_tasks_that_ask_the_same_questions_are_not_independent(run):
    Path("run/2.json").write_text(log("again", ["CCCC"] * 90, question="easy"))
    ran = run("certify run --json")
    assert ran.json["certificate"]["inputs"]["independent"] is False
    assert "not independent" in ran.err


@pytest.mark.parametrize(
    ("options", "text", "words"),
    [
        ("--score h --judge j", "h,j,id\n1,1,a\n,,b\n", "line 3, column 'j': the value is missing"),
        ("--score h --judge j", "h,j\n1,1\n,4\n", "line 3, column 'j': 4.0 is outside"),
        ("--score h --judge j", "h,j\n,1\n2,1\n", "line 3, column 'h': 2.0 is outside"),
        ("--score h --judge j --binary", "h,j\n,1\n.5,1\n", "line 3, column 'h': 0.5 is neither"),
        ("--score h --judge j", "h,j\n,1\n,0\n", "no row has a true label"),
        ("--score h --judge j --group g", "h,j,g\n1,1,a\n,0,a\n", "group 'a' has true labels on"),
        ("--score j --judge j", "h,j\n1,1\n", "true labels in another column"),
        ("--score h --judge j --judge-weight 2", "h,j\n1,1\n,0\n", "the judge's weight"),
        (
            "--score h --judge j --quantile .5",
            "h,j\n1,1\n",
            "--quantile does not go with the metric",
        ),
        ("--loss x --quantile 0.95", "x\n1\n2\n", "at least 59"),
        ("--loss x --quantile 95", "x\n1\n2\n", "for 95% use 0.95"),
        ("--loss x --quantile 0.5", "x\n1\nslow\n", "line 3, column 'x': 'slow' is not a number"),
        ("--loss x --quantile 0.5 --missing worst", "x,y\n" + ",1\n" * 9, "so many values are"),
        ("--score x --pass-at 1", "id,x\n1,1\n1,.5\n", "line 3, column 'x': 0.5 is neither"),
        ("--score x --pass-at 1", "x\n1\n", "name it with --item"),
        ("--score x --pass-at 0", "id,x\n1,1\n", "k in pass@k"),
        ("--score x --overall equal", "x\n1\n", "give a run or --by"),
        ("--score x --by s --overall mean", "x,s\n1,a\n", "equal, size, none or a file of shares"),
        ("--truth a --prediction b --metric mae", "a,b\n1,2\n", "a cap is needed"),
        ("--truth a --prediction b --cap 1", "a,b\n1,2\n2,\n", "line 3, column 'b': the value"),
        ("--truth a --prediction b --cap 0", "a,b\n1,2\n", "the cap must be above 0"),
        ("--truth a --prediction b --cap 1 --metric r2", "a,b\n1,2\n", "no metric 'r2'"),
        ("--truth a --prediction b --coverage 0.9", "a,b\n1,2\n", "at least 29"),
        ("--truth a --score b --metric auc", "a,b\nx,2\ny,1\n", "--positive"),
        ("--truth a --score b --metric auc --positive x", "a,b\nx,2\n", "needs two classes"),
        ("--truth a --probabilities p --coverage .9", "a,p0\n0,1\n1,0\n", "no column 'p1'"),
        ("--truth a --probabilities p", "a,p0,p1\n0,1,0\n1,0,1\n", "one goal at a time"),
        ("--truth a --confidence b --target-error .1", "a,b\n0,1\n", "give the two together"),
    ],
)
def test_bad_input_is_refused_with_its_cause(command, options, text, words):
    ran = command(f"certify t {options}", t=text)
    assert ran.status == 2
    assert words in ran.err


def test_an_overall_figure_keeps_every_slices_notices(command):
    rows = "y,p,s\n" + "1,1.5,a\n" * 20 + "1,9,b\n" * 20
    ran = command("certify f --truth y --prediction p --cap 2 --by s --overall equal", f=rows)
    assert "The cap cut 20 of 20 rows in slice 'b'" in ran.err


@pytest.mark.parametrize("options", ["", "--quantile 0.5", "--pass-at 1 --item task"])
def test_filled_gaps_give_no_interval(command, options):
    rows = "task,ok\n" + "".join(f"t{i},{i % 2}\n" for i in range(50))
    line = f"certify t --score ok --missing worst {options}"
    assert command(f"{line} --two-sided", t=rows).status == 0
    ran = command(f"{line} --two-sided", t=rows + "t50,\n")
    assert ran.status == 2
    assert "'ok' has 1 gap" in ran.err
    assert command(line).status == 0
