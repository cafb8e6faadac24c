"""Comparisons through a metric, with weights, with declared shares and with a judge."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import errbound
from errbound import InputError, compare, evaluate, metrics


def scored(rows=1200, rate=0.2):
    rng = np.random.default_rng(0)
    label = (rng.random(rows) < rate).astype(int)
    shared = rng.normal(size=rows)
    table = {"id": np.arange(rows), "label": label}
    for name, skill in {"old": 1.0, "new": 1.6, "weak": 0.3}.items():
        logit = skill * label + shared + 0.3 * rng.normal(size=rows) - 2
        table[name] = (1 / (1 + np.exp(-logit))).round(5)
    return pd.DataFrame(table)


MODELS = ["old", "new", "weak"]
TABLE = scored()


def recorded(command, files, options):
    """Run the command, check that its record is recounted, and return the record."""
    ran = command(f"compare {files} {options} --out c.json")
    assert ran.status in (0, 3), ran.err
    checked = command(f"verify c.json {files}")
    assert checked.status == 0, checked.out + checked.err
    return json.loads(Path("c.json").read_text())


def test_brier_intervals_are_those_of_evaluate():
    result = compare(scores=TABLE[MODELS], truth=TABLE.label, metric="brier")
    assert result.best == "new"
    for standing in result.standings:
        scores = TABLE[standing.name]
        alone = evaluate("brier", TABLE.label, scores, two_sided=True, candidates=3).main
        assert (standing.certificate.lower, standing.certificate.upper) == (
            alone.lower,
            alone.upper,
        )
        assert standing.certificate.observed == pytest.approx(
            sk.brier_score_loss(TABLE.label, scores)
        )
    assert errbound.verify(result)


def test_auc_ranks_and_gates_and_holds_the_samples_area():
    result = compare(scores=TABLE, truth="label", metric="auc", baseline="old", margin=0.02)
    assert [check.outcome for check in result.gate.checks] == ["passed", "worse"]
    assert result.certificate.unit == "block"
    for standing in result.standings:
        area = sk.roc_auc_score(TABLE.label, TABLE[standing.name])
        assert standing.certificate.observed == pytest.approx(area, abs=0.02)
        assert f"{area:.4f}" in " ".join(result.notices)
    assert errbound.verify(result)


def test_every_model_gets_the_same_blocks_in_any_order():
    scores = {"a": TABLE.old, "b": TABLE.old**2, "c": TABLE.new}
    first = compare(scores=scores, truth=TABLE.label, metric="auc")
    by_name = dict(zip(first.units.names, first.units.values, strict=True))
    assert np.array_equal(by_name["a"], by_name["b"])
    rows = np.random.default_rng(1).permutation(len(TABLE))
    moved = {name: scores[name].to_numpy()[rows] for name in "cab"}
    second = compare(scores=moved, truth=TABLE.label.to_numpy()[rows], metric="auc")
    assert second.certificate == first.certificate
    assert compare(scores=scores, truth=TABLE.label, metric="auc", seed=1).certificate != (
        first.certificate
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "auc", "groups": np.arange(1200) // 3}, "one row of each group"),
        ({"metric": "auc", "by": TABLE.label}, "all of one class"),
        ({"metric": "auc", "sample_weight": np.ones(1200), "max_weight": 1}, "no weights"),
        ({"metric": "auc", "tasks": np.arange(1200) % 2, "weighting": "size"}, "equally"),
        ({"metric": "brier", "sample_weight": np.ones(1200)}, "max_weight"),
        ({"metric": metrics.RMSE(cap=1)}, "no mean of a value"),
        ({}, "none of the true labels"),
        ({"metric": "score"}, "no mean of a value"),
    ],
)
def test_what_cannot_be_paired_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        compare(scores=TABLE[MODELS], truth=TABLE.label, **options)


def test_a_class_rate_and_coarse_scores_are_refused():
    said = {"a": TABLE.label, "b": (TABLE.old > 0.3).astype(int)}
    with pytest.raises(InputError, match="no mean of a value"):
        compare(said, truth=TABLE.label, metric="precision", positive=1)
    with pytest.raises(InputError, match="too few different scores"):
        compare({"a": said["a"], "b": said["b"]}, truth=TABLE.label, metric="auc")


def test_labels_tables_of_scores_and_functions():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=300)
    tables = {"noise": rng.random((300, 4)), "good": rng.random((300, 4)) + np.eye(4)[truth] / 2}
    result = compare(scores=tables, truth=truth, metric="top-2-error")
    assert result.best == "good"
    expected = 1 - sk.top_k_accuracy_score(truth, tables["good"], k=2)
    assert result.certificate.observed == pytest.approx(expected)
    words = np.array(list("abcd"))
    frame = pd.DataFrame({name: words[table.argmax(axis=1)] for name, table in tables.items()})
    assert compare(frame, truth=words[truth]).best == "good"
    values = {"near": truth + 0.1, "far": truth + 1.0}
    result = compare(values, truth=truth, metric=sk.mean_absolute_error, cap=2)
    assert result.certificate.observed == pytest.approx(0.1)


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_files_give_what_arrays_give(command, metric):
    TABLE.to_csv("wide.csv", index=False)
    for place, name in enumerate(MODELS):
        part = TABLE[["id", "label", name]].rename(columns={name: "p"})
        part.sample(frac=1, random_state=place).to_csv(f"{name}.csv", index=False)
    TABLE.melt(["id", "label"], var_name="model").to_csv("long.csv", index=False)
    expected = compare(scores=TABLE[MODELS], truth=TABLE.label, metric=metric, baseline="old")
    for files in ("wide.csv", "long.csv", "old.csv new.csv weak.csv"):
        record = recorded(command, files, f"--truth label --metric {metric} --baseline old")
        assert record["verdict"] == str(expected)
        assert record["certificate"]["lower"] == expected.certificate.lower
    results = errbound.read_results("wide.csv")
    again = compare(results, truth="label", metric=metrics.get_metric(metric), baseline="old")
    assert again.certificate == expected.certificate


def test_gaps_in_scores(command):
    table = TABLE.assign(new=TABLE.new.where(TABLE.id > 9))
    table.to_csv("gaps.csv", index=False)
    line = "--truth label --metric"
    assert command(f"compare gaps.csv {line} auc").status == 2
    assert command(f"compare gaps.csv {line} auc --missing worst").status == 2
    record = recorded(command, "gaps.csv", f"{line} auc --missing common")
    whole = compare(scores=table[10:][MODELS], truth=table.label[10:], metric="auc")
    assert record["certificate"]["lower"] == whole.certificate.lower
    record = recorded(command, "gaps.csv", f"{line} brier --missing worst")
    filled = compare(scores=table, truth="label", metric="brier", missing="worst")
    assert filled.has_gaps
    assert record["certificate"]["upper"] == filled.certificate.upper


def test_top_k_and_capped_errors_in_files(command):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=200)
    for name, skill in {"a": 0, "b": 1}.items():
        scores = rng.random((200, 3)) + skill * np.eye(3)[truth]
        table = pd.DataFrame(scores, columns=["p_0", "p_1", "p_2"]).assign(id=range(200), y=truth)
        table.to_csv(f"{name}.csv", index=False)
    record = recorded(command, "a.csv b.csv", "--truth y --metric top-2-error --probabilities p_")
    assert (record["best"], record["certificate"]["observed"]) == ("b", 0)
    cost = rng.uniform(100, 900, 200)
    pd.DataFrame({"y": cost, "near": cost + 2, "far": cost - 30}).to_csv("r.csv", index=False)
    record = recorded(command, "r.csv", "--truth y --metric mae --cap 50 --require 5")
    assert record["certificate"]["observed"] == pytest.approx(2)


@pytest.mark.parametrize("groups", [None, np.arange(1200) // 3])
def test_weighted_means_are_those_of_evaluate(groups):
    weights = np.where(TABLE.label == 1, 1.0, 4.0)
    options = {"sample_weight": weights, "max_weight": 4, "groups": groups}
    result = compare(scores=TABLE[MODELS], truth=TABLE.label, metric="brier", **options)
    assert "as weighted" in str(result)
    for standing in result.standings:
        scores = TABLE[standing.name]
        alone = evaluate("brier", TABLE.label, scores, two_sided=True, candidates=3, **options).main
        assert standing.certificate.observed == pytest.approx(alone.observed)
        assert standing.certificate.upper == pytest.approx(alone.upper, rel=1e-3)
    assert errbound.verify(result)


def two_kinds():
    """The model 'a' wins on the common kind, and 'b' on the rare one."""
    rng = np.random.default_rng(0)
    is_rare = np.arange(1500) < 300
    table = {"id": range(1500), "kind": np.where(is_rare, "rare", "common")}
    for name, rates in {"a": (0.2, 0.9), "b": (0.9, 0.6), "c": (0.1, 0.1)}.items():
        table[name] = (rng.random(1500) < np.where(is_rare, *rates)).astype(int)
    return pd.DataFrame(table), is_rare


def test_weights_turn_a_verdict(command):
    table, is_rare = two_kinds()
    table.assign(w=np.where(is_rare, 8, 1)).to_csv("t.csv", index=False)
    assert recorded(command, "t.csv", "--scores --ignore w")["best"] == "a"
    options = "--scores --weight w --max-weight 8 --baseline a --by kind"
    record = recorded(command, "t.csv", options)
    assert record["best"] == "b"
    record["unit_weights"] = record["slices"]["rare"]["unit_weights"]
    assert command("verify c.json", **{"c.json": json.dumps(record)}).status == 3


def test_declared_shares_turn_a_verdict(command):
    table, is_rare = two_kinds()
    table.to_csv("t.csv", index=False)
    Path("shares.csv").write_text("kind,share\nrare,9\ncommon,1\n")
    record = recorded(command, "t.csv", "--scores --tasks kind --overall shares.csv --baseline a")
    expected = 0.9 * table.b[is_rare].mean() + 0.1 * table.b[~is_rare].mean()
    assert (record["best"], record["certificate"]["observed"]) == ("b", pytest.approx(expected))
    scores = table[["a", "b", "c"]]
    result = compare(scores=scores, tasks=table.kind, weighting={"rare": 0, "common": 1})
    assert (result.best, result.certificate.n) == ("a", 1200)
    assert errbound.verify(result)
    with pytest.raises(InputError, match="the shares lack"):
        compare(scores=scores, tasks=table.kind, weighting={"rare": 1})


def judged(rows=3000, labelled=600):
    """The judge passes most of the wrong answers of the worst model, which so looks the best."""
    rng = np.random.default_rng(0)
    is_labelled = rng.permutation(rows) < labelled
    labels, judge = {}, {}
    for name, (rate, leniency) in {"old": (0.8, 0), "sly": (0.6, 0.9), "new": (0.9, 0)}.items():
        right = rng.random(rows) < rate
        judge[name] = (right | (rng.random(rows) < leniency)).astype(float)
        labels[name] = np.where(is_labelled, right, np.nan)
    return labels, judge


def test_a_biased_judge_does_not_sway_the_gate(command):
    labels, judge = judged()
    assert compare(scores=judge).best == "sly"
    result = compare(scores=labels, judge=judge, baseline="old", margin=0.02)
    assert [check.outcome for check in result.gate.checks] == ["passed", "worse"]
    assert all(c.range in ((0, 1), (-1, 1)) for c in result.certificates)
    alone = compare(scores=labels, missing="common").certificate
    assert result.certificate.upper - result.certificate.lower < alone.upper - alone.lower
    for name in labels:
        columns = {"id": range(3000), "truth": labels[name], "judge": judge[name]}
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
    options = "--scores --judge judge --baseline old --margin 0.02"
    record = recorded(command, "old.csv sly.csv new.csv", options)
    assert record["certificate"]["lower"] == result.certificate.lower


def test_a_judge_takes_slices_and_whole_groups():
    labels, judge = judged()
    assert errbound.verify(compare(scores=labels, judge=judge, by=np.arange(3000) % 2))
    twice = [{name: np.repeat(part[name], 2) for name in part} for part in (labels, judge)]
    result = compare(scores=twice[0], judge=twice[1], groups=np.arange(6000) // 2)
    assert result.certificate.n == 600
    assert errbound.verify(result)
    with pytest.raises(InputError, match="only some of its rows"):
        compare(scores=labels, judge=judge, groups=np.arange(3000) // 2)
    with pytest.raises(InputError, match="only some of the models"):
        compare(scores=labels | {"new": np.roll(labels["new"], 1)}, judge=judge)


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_copied_rows_of_outputs_count_once(command, metric):
    table = TABLE[["label", "old", "new"]][:100]
    table.to_csv("once.csv", index=False)
    pd.concat([table] * 10).to_csv("copied.csv", index=False)
    options = f"--truth label --metric {metric} --baseline old"
    once = json.loads(command(f"compare once.csv {options} --json").out)["certificate"]
    assert "Counted copies once" in command(f"compare copied.csv {options} --out c.json").err
    copied = json.loads(Path("c.json").read_text())["certificate"]
    assert (copied["n"], copied["lower"]) == (once["n"], once["lower"])
    assert command("verify c.json copied.csv").status == 0


def test_copied_rows_with_weights_are_refused(command):
    table = TABLE[["old", "new"]][:100].assign(w=TABLE.weak)
    pd.concat([table] * 10).to_csv("copied.csv", index=False)
    ran = command("compare copied.csv --scores --weight w --max-weight 1")
    assert (ran.status, "copies" in ran.err) == (2, True)
