"""Evaluation logs mean what Inspect and lm-evaluation-harness mean by them."""

import json
import math
from itertools import combinations, product
from pathlib import Path

import pytest

from errbound import bounds
from errbound.io import zipped
from errbound.io.content import zstd
from errbound.io.tables.inspect_scores import find_reducer

FIXTURES = Path(__file__).parents[1] / "fixtures" / "formats"


def run(samples, reducers=None, model="m", **header):
    """`samples` holds each sample's scores, epoch by epoch."""
    rows = [
        {"id": n, "epoch": e, "input": f"q{n}", "scores": {"s": {"value": value}}}
        for n, values in enumerate(samples, 1)
        for e, value in enumerate(values, 1)
    ]
    config = {"epochs": len(samples[0]), "epochs_reducer": reducers}
    log = {"status": "success", "eval": {"model": model, "config": config}, "samples": rows}
    return log | {"results": {"total_samples": len(rows)}} | header


@pytest.fixture
def certify(command):
    return lambda log, options="": command(f"certify f --json {options}", f=json.dumps(log))


def observed(ran):
    return ran.json["certificate"]["observed"]


def test_the_gate_is_on_the_reduced_score(certify, command):
    log = run((["CCCI"] * 4 + ["CCCC"]) * 8, ["at_least_4"])
    ran = certify(log, "--require 0.6 --binary --out c")
    assert (ran.status, observed(ran)) == (3, 0.2)
    assert ran.json["certificate"]["lower"] == bounds.binomial_lower(8, 40, 0.05)
    assert "'s', reduced by 'at_least_4'" in ran.err
    assert command("verify c f --json").json["scope"] == "recounted"
    assert observed(certify(log, "--where epoch=1")) == 1
    assert len(certify(log, "--by epoch").json["certificates"]) == 4
    assert command("monitor f --score s --json").json["rows"] == 40


@pytest.mark.parametrize(
    ("reducer", "each"),
    [
        ("mean", [0.75, 0.375, 0.5]),
        ("median", [1, 0.25, 0.5]),
        ("mode", [1, 0.5, 1]),
        ("max", [1, 1, 1]),
        ("min", [0, 0, 0]),
        ("at_least_2", [1, 0, 1]),
        ("pass_at_2", [1, 1 / 2, 5 / 6]),
        ("pass_k_2", [1 / 2, 0, 1 / 6]),
    ],
)
@pytest.mark.parametrize("shape", ["", ".a", ".1"])
def test_each_reducer_on_each_shape(certify, reducer, each, shape):
    wrap = {"": str, ".a": lambda v: {"a": v, "b": 0}, ".1": lambda v: [0, v]}[shape]
    samples = [[*map(wrap, grades)] for grades in ("CICC", "PCIN", "INCC")]
    ran = certify(run(samples, [reducer]), f"--score s{shape}")
    assert observed(ran) == pytest.approx(sum(each) / 3)


def test_passes_are_shares_of_the_ways_to_draw_k_epochs():
    for scores, k in product(product([0, 0.5, 1], repeat=4), range(1, 5)):
        draws = [[score == 1 for score in draw] for draw in combinations(scores, k)]
        for name, rule in (("pass_at", any), ("pass_k", all)):
            assert find_reducer(f"{name}_{k}").reduce(scores) == sum(map(rule, draws)) / len(draws)


def test_a_vote_without_a_majority_is_a_gap(certify):
    log = run(["CCI", "CIP"], ["majority"])
    assert "id '2' has no score by 'majority'" in certify(log).err
    assert observed(certify(log, "--missing worst")) == 0.5


@pytest.mark.parametrize("reducer", ["collect", "mine/best", "at_least"])
def test_an_unknown_reducer_is_refused(certify, reducer):
    ran = certify(run(["CI"], [reducer]))
    assert (ran.status, reducer in ran.err) == (2, True)


def test_several_reducers(certify):
    ran = certify(run(["CI", "II"], ["mean", "max"]))
    assert (observed(ran), "Passed over: 's/max'" in ran.err) == (0.25, True)
    log = run(["CI", "II"], ["max", "mean"])
    assert "it has 's/max', 's'" in certify(log).err
    assert observed(certify(log, "--score s/max")) == 0.5
    assert observed(certify(log, "--score s")) == 0.25


def test_a_reducers_unlogged_threshold_is_not_guessed(certify):
    log = run([[8, 9], [2, 3]], ["at_least_2"])
    own = {"name": "s", "reducer": "at_least_2", "metrics": {"accuracy": {"value": 0.5}}}
    log["results"]["scores"] = [own]
    assert "does not say what passes" in certify(log).err
    reduced = [{"sample_id": 1, "value": 1}, {"sample_id": 2, "value": 0}]
    log["reductions"] = [{"scorer": "s", "reducer": "at_least_2", "samples": reduced}]
    assert observed(certify(log)) == 0.5


def test_an_edited_score_outdates_the_logs_own_figures(certify):
    stale = [{"scorer": "s", "reducer": "max", "samples": [{"sample_id": 1, "value": "C"}]}]
    log = run(["II"], ["max"], reductions=stale)
    log["samples"][0]["scores"]["s"]["history"] = [{"value": "C"}, {"value": "I"}]
    log["results"]["scores"] = [{"name": "s", "reducer": "max", "metrics": {"mean": {"value": 1}}}]
    assert "states 1 for 's', and the mean of its samples is 0" in certify(log).err
    log["results"]["scores"][0]["metrics"]["mean"]["value"] = 0
    assert observed(certify(log)) == 0


def test_only_logs_reduced_alike_are_compared(command):
    def compare(one, other, options=""):
        files = {"a": json.dumps(one), "b": json.dumps(other)}
        return command(f"compare a b --scores --json {options}", **files)

    best = run(["ICI"] * 40, ["max"], "best")
    assert "reducers differ" in compare(run(["CIC"] * 40), best).err
    assert "reducers differ" in compare(run(["CI"] * 40, ["max"]), best).err
    assert compare(run(["CIC"] * 40), best, "--where epoch=1").json["may_be_best"] == ["m"]
    assert compare(run(["PPP"] * 40, ["max"]), best).json["may_be_best"] == ["best"]
    assert compare(run(["C"] * 40, ["max"], "one"), run(["I"] * 40)).json["may_be_best"] == ["one"]


def test_a_run_that_is_no_fair_sample_is_refused(certify):
    log = run(["C"] * 40)
    for sample in log["samples"][:20]:
        sample["invalidation"] = {"reason": "answers leaked"}
    assert "20 of the 40 samples in f are marked invalid" in certify(log).err
    assert "marked invalid" in certify(run(["C"], invalidated=True)).err
    assert "early" in certify(run(["C"], results={"early_stopping": {"early_stops": [{}]}})).err
    drained = {"total_samples": 2, "logged_samples": 1}
    assert "1 of its 2" in certify(run(["C", "C"], results=drained)).err


@pytest.mark.parametrize("word", ["c", "i", "50%", "0,5", " yes", "NA", "", "inf", [1]])
@pytest.mark.parametrize("reducer", ["mean", "max"])
def test_what_inspect_has_no_number_for_is_refused(certify, word, reducer):
    ran = certify(run([["C", "C"], ["C", word]], [reducer]), "--score s --missing worst")
    assert (ran.status, "id '2', epoch 2" in ran.err) == (2, True)


def test_what_inspect_has_a_number_for(certify):
    values = ["C", "P", "I", "N", "YES", "no", "True", "FALSE", True, False, "0.25", 0.75]
    assert observed(certify(run([[value] for value in values]))) == pytest.approx(5.5 / 12)


@pytest.mark.parametrize(("reducer", "worst"), [("mean", 0.75), ("max", 0.5)])
def test_a_sample_without_a_score_is_never_left_out(certify, reducer, worst):
    log = run([[{"a": 1}, {"a": 1}], [{"a": 1}, math.nan]], [reducer])
    assert "id '2', epoch 2 is unscored" in certify(log).err
    log["samples"][3] |= {"scores": None, "error": {"message": "timeout"}}
    assert "id '2', epoch 2 ended in an error" in certify(log).err
    assert observed(certify(log, "--missing worst")) == worst


def test_several_scorers(certify):
    log = run(["C", "I"])
    for sample in log["samples"]:
        sample["scores"]["steps"] = {"value": [1, 0]}
    ran = certify(log)
    assert (observed(ran), "an item: 'steps'" in ran.err) == (0.5, True)
    for sample in log["samples"]:
        sample["scores"]["id"] = {"value": 1}
    assert "it has 's', 'scores.id'" in certify(log).err


def test_zstandard(command):
    ran = command("certify f --json", f=(FIXTURES / "zstd.eval").read_bytes())
    assert observed(ran) == 0.75
    assert observed(command("certify f --loss x --json", f=zstd.compress(b"x\n0\n1\n"))) == 0.5


def test_a_sample_that_is_a_folder(command):
    log = run(["C", "I"])
    with zipped.ZipFile("e", "w") as bundle:
        for sample in log.pop("samples"):
            folder = f"samples/{sample['id']}_epoch_1"
            bundle.writestr(f"{folder}/sample.json", json.dumps(sample))
            bundle.writestr(f"{folder}/metadata.json", json.dumps({"n": sample["id"]}))
            bundle.writestr(f"{folder}/events/0.json", "[]")
        bundle.writestr("header.json", json.dumps(log))
    assert observed(command("certify e --json --where metadata.n=1")) == 1


def lines(**metrics):
    own = {"filter": "none", "metrics": [*metrics], "doc": {"q": 1}, "resps": [["x"]]}
    return "".join(json.dumps({"doc_id": n} | own | metrics) + "\n" for n in range(9))


@pytest.mark.parametrize(
    ("name", "other", "value"),
    [("acc", "f1", [1, 0]), ("exact_match", "bleu", ["a", "b"]), ("acc", "rouge", {"l": 0.5})],
)
def test_the_harness_metric_is_named_with_those_passed_over(command, name, other, value):
    ran = command("certify f --json", f=lines(**{name: 1.0, other: value}))
    notices = " ".join(ran.json["certificate"]["notices"])
    assert f"is '{name}'" in notices
    assert f"not one number an item: '{other}'" in notices
    assert "is not one number for each item" in command(f"certify f --score {other}").err
    assert f"'{other}'" in command("compare f g --scores", g=lines(**{name: 0.0})).err


def test_a_harness_log_of_pairs_alone(command):
    ran = command("certify f", f=lines(bleu=["a", "b"]))
    assert (ran.status, "it has 'bleu'" in ran.err) == (2, True)


def test_a_column_of_lists_is_named(command):
    text = '{"x": 0, "v": [1]}\n{"x": 1, "v": [2]}\n'
    assert "passed over 'v'" in command("certify f --loss x", f=text).err
    assert "'v' of f holds lists" in command("certify f --loss v").err


@pytest.mark.parametrize("name", ["epochs", "one_epoch", "harness"])
def test_a_released_certificate_recounts(command, name):
    files = {
        "epochs": json.dumps(run(["CIP", "CCN", ["yes", True, 0.25]] * 5, ["mean", "max"])),
        "one_epoch": json.dumps(run(["C", "P", "I"] * 5, ["max"])),
        "harness": lines(acc=1.0, f1=[1, 0]),
    }
    stored = (FIXTURES / f"{name}.certificate.json").read_text()
    ran = command("verify c f --json", c=stored, f=files[name])
    assert (ran.status, ran.json["scope"]) == (0, "recounted")
