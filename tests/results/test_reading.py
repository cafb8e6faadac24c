"""`read_results` shows what the commands read, and Python then gives the commands' results."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errbound import InputError, Monitor, Notice, compare, evaluate, metrics, read_results, verify

DATA = Path(__file__).parents[1] / "fixtures" / "release_1" / "data"
COSTS = {a: {b: int(a != b) for b in ("cat", "dog", "owl")} for a in ("cat", "dog", "owl")}
LABELS = "results.csv --truth truth --prediction said"

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


@pytest.fixture
def command(command):
    shutil.copytree(DATA, ".", dirs_exist_ok=True)
    pd.DataFrame(COSTS).T.rename_axis("truth").to_csv("plain-costs.csv")
    return command


def results(**options):
    return read_results("results.csv", **options)


def as_json(result):
    return json.dumps(result.to_dict(), sort_keys=True)


EVALUATIONS = {
    "results.csv --score grade": lambda: evaluate("score", results(), "grade"),
    "results.csv --loss ms --range 0 2000 --unit ms --group batch --two-sided": lambda: evaluate(
        metrics.Loss((0, 2000)), results(), "ms", unit="ms", groups="batch", two_sided=True
    ),
    "results.csv --loss wrong --binary --where region=north --candidates 3": lambda: evaluate(
        "loss", results(where={"region": "north"}), "wrong", binary=True, candidates=np.int64(3)
    ),
    "results.csv --score grade --bound betting --seed 3 --delta 0.1": lambda: evaluate(
        "score", results(), "grade", bound="betting", seed=3, delta=0.1
    ),
    "results.csv --score patchy --missing worst --by region --overall equal": lambda: evaluate(
        "score", results(), "patchy", missing="worst", tasks="region"
    ),
    LABELS: lambda: evaluate("error", results(), "truth", "said"),
    f"{LABELS} --metric recall --metric f1 --positive cat --by region": lambda: evaluate(
        ["recall", "f1"], results(), "truth", "said", positive="cat", by="region"
    ),
    f"{LABELS} --costs plain-costs.csv": lambda: evaluate(
        metrics.Cost(COSTS), results(), "truth", "said"
    ),
    "results.csv --truth wrong --score grade --metric auc --positive 0": lambda: evaluate(
        metrics.AUC(positive=0), results(), "wrong", "grade"
    ),
    "results.csv --truth price --prediction estimate --metric rmse --cap 20": lambda: evaluate(
        "rmse", results(), "price", "estimate", cap=20
    ),
    "results.csv --loss ms --quantile 0.9": lambda: evaluate("quantile@0.9", results(), "ms"),
    "results.csv --loss ms --metric quantile@0.5 --metric quantile@0.9": lambda: evaluate(
        [metrics.Quantile(0.5), metrics.Quantile(0.9)], results(), "ms"
    ),
    "results.csv --score checked --judge grade": lambda: evaluate(
        "judged", results(), "checked", "grade"
    ),
    "users.csv --loss wrong": lambda: evaluate("loss", read_results("users.csv"), "wrong"),
    "users.csv --loss wrong --independent": lambda: evaluate(
        "loss", read_results("users.csv"), "wrong", independent=True
    ),
    "users.csv --loss wrong --categorical user_id": lambda: evaluate(
        "loss", read_results("users.csv"), "wrong", categorical="user_id"
    ),
    "copied-results.csv --score grade": lambda: evaluate(
        "score", read_results("copied-results.csv"), "grade"
    ),
    "languages.csv --score old --item ''": lambda: evaluate(
        "score", read_results("languages.csv"), "old", item=""
    ),
    "semicolons.csv --score grade --delimiter semicolon --decimal comma": lambda: evaluate(
        "score", read_results("semicolons.csv", delimiter="semicolon", decimal="comma"), "grade"
    ),
    "samples.csv --score passed --item problem --pass-at 2 --where model=old": lambda: evaluate(
        "pass@2", read_results("samples.csv", where="model=old"), "passed", "problem"
    ),
    "epochs.json": lambda: evaluate("score", read_results("epochs.json")),
    "epochs.json --pass-at 2": lambda: evaluate("pass@2", read_results("epochs.json")),
    "harness.jsonl": lambda: evaluate("score", read_results("harness.jsonl")),
    "old --score correct": lambda: evaluate("score", read_results("old"), "correct"),
    "old/t0.csv old/t1.csv --score correct --overall size": lambda: evaluate(
        "score", read_results(["old/t0.csv", "old/t1.csv"]), "correct", overall="size"
    ),
    "old.run --qrels qrels.txt --metric map": lambda: evaluate(
        "map", read_results("old.run", qrels="qrels.txt")
    ),
}


@pytest.mark.parametrize("line", EVALUATIONS)
def test_evaluate_gives_the_commands_certificates(command, line):
    expected = command(f"certify {line} --json").json
    assert as_json(EVALUATIONS[line]()) == json.dumps(expected, sort_keys=True)


def test_a_users_own_metric_gets_the_units_that_are_found(command):
    def differs(y_true, y_pred):
        return (y_true != y_pred) * 1.0

    users = read_results("users.csv")
    certificate = evaluate(differs, users, "truth", "said", range=(0, 1)).main
    error = evaluate("error", users, "truth", "said").main
    assert (certificate.unit, certificate.n) == ("group", len(set(users["user_id"])))
    assert certificate.upper == pytest.approx(error.upper)
    assert "source" not in certificate.inputs


COMPARISONS = {
    "graded.csv --losses": lambda: compare(losses=read_results("graded.csv")),
    "graded.csv --scores --baseline old --margin 0.1 --range 0 1": lambda: compare(
        scores=read_results("graded.csv"), baseline="old", margin=0.1, range=(0, 1)
    ),
    "user-models.csv --losses": lambda: compare(losses=read_results("user-models.csv")),
    "gaps.csv --scores --missing worst": lambda: compare(
        scores=read_results("gaps.csv"), missing="worst"
    ),
    "models.csv --scores --item item --ignore batch --by region --overall size": lambda: compare(
        scores=read_results("models.csv"),
        item="item",
        ignore="batch",
        by="region",
        weighting="size",
    ),
    "said.csv --truth truth": lambda: compare(read_results("said.csv"), truth="truth"),
    "samples.csv --model model --value passed --pass-at 2": lambda: compare(
        read_results("samples.csv"), model="model", value="passed", pass_at=2
    ),
    "old new --scores --value correct --baseline old": lambda: compare(
        scores=[read_results("old"), read_results("new")], value="correct", baseline="old"
    ),
    "old new --scores --value correct": lambda: compare(
        scores=read_results(["old", "new"]), value="correct"
    ),
    "harness.jsonl harness.jsonl --scores": lambda: compare([read_results("harness.jsonl")] * 2),
    "old.run new.run --qrels qrels.txt --metric map": lambda: compare(
        read_results(["old.run", "new.run"], qrels="qrels.txt"), metric="map"
    ),
}


@pytest.mark.parametrize("line", COMPARISONS)
def test_compare_gives_the_commands_comparison(command, line):
    expected = command(f"compare {line} --json").json
    assert as_json(COMPARISONS[line]()) == json.dumps(expected, sort_keys=True)


def test_what_python_read_is_recounted_from_its_file(command):
    north = results(where={"region": "north"})
    assert verify(evaluate("recall", north, "truth", "said"), "results.csv").recounted
    comparison = compare(scores=read_results("user-models.csv"))
    assert verify(comparison, "user-models.csv").recounted
    pd.read_csv("user-models.csv").assign(old=0).to_csv("other.csv", index=False)
    assert not verify(comparison, "other.csv")


def test_a_logs_metric_is_never_taken_for_a_loss_unasked(command):
    for model, value in (("a", 0.2), ("b", 0.9)):
        lines = [{"doc_id": n, "metrics": ["house"], "house": value} for n in range(50)]
        Path(f"{model}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    logs = read_results(["a.jsonl", "b.jsonl"])
    with pytest.raises(InputError, match="which way 'house' is better"):
        compare(logs)
    assert (compare(scores=logs).best, compare(losses=logs).best) == ("b", "a")


def test_a_table_shows_its_rows(command):
    table = read_results("samples.csv")
    frame = pd.read_csv("samples.csv")
    assert (len(table), table.columns) == (len(frame), list(frame))
    assert (table.models, table.tasks) == (["old", "new"], [])
    assert "passed" in table.metrics
    assert table["passed"].tolist() == frame["passed"].tolist()
    assert table.to_pandas().to_dict() == frame.to_dict()
    assert table.to_polars().shape == frame.shape
    assert repr(table).startswith(f"<Results of 'samples.csv': {len(frame):,} rows, 4 columns, 2 m")
    with pytest.raises(KeyError, match="'passed'"):
        table["pased"]


def test_columns_are_read_as_certify_reads_them(command):
    Path("f.csv").write_text("id;x;ok;long\n007;0,5;true;9007199254740993\n7;;false;1\n")
    table = read_results("f.csv")
    assert table.items == ["007", "7"]
    np.testing.assert_array_equal(table["x"], [0.5, np.nan])
    assert table["ok"].tolist() == [1, 0]
    assert table["long"][0] == "9007199254740993"


def test_logs_and_runs_show_their_models_tasks_and_metrics(command):
    log = read_results("epochs.json")
    assert len(log) > len(log.items) == evaluate("score", log).main.n
    assert log[log.metrics[0]].mean() == pytest.approx(evaluate("score", log).main.observed)
    assert len(log.models) == len(log.tasks) == 1
    assert read_results("old").tasks == [f"t{task}" for task in range(6)]
    both = read_results(["old", "new"])
    assert (both.models, len(both)) == (["old", "new"], 2 * len(read_results("old")))
    topics = read_results("old.run", qrels="qrels.txt")
    assert topics["NDCG@10"].mean() == pytest.approx(evaluate("score", topics).main.observed)


def test_results_outlast_a_change_of_folder_and_refuse_a_change_of_file(command):
    table = results()
    expected = evaluate("loss", table, "wrong")
    os.chdir("old")
    assert evaluate("loss", table, "wrong") == expected
    assert table["wrong"].mean() == pytest.approx(expected.main.observed)
    Path("../results.csv").write_text("wrong\n0\n")
    with pytest.raises(InputError, match="changed after it was opened"):
        evaluate("loss", table, "wrong")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: read_results("absent.csv"), "no file or folder"),
        (lambda: read_results(pd.DataFrame({"a": [1]})), "give the path"),
        (lambda: results(delimeter=";"), "'delimiter'"),
        (lambda: results(header="x"), "option for reading"),
        (lambda: evaluate("error", results(), "truth"), "reads 2 columns"),
        (lambda: evaluate("loss", read_results("harness.jsonl")), "give the name"),
        (lambda: evaluate("loss", results(), "wrong", by=["a"]), "by= is the name of a column"),
        (lambda: evaluate("loss", [0, 1], item="id"), "item= is for what read_results"),
        (lambda: compare({"a": [0], "b": [1]}, value="x"), "value= is for what read_results"),
        (lambda: compare([results(), results(where="region=north")]), "different options"),
        (lambda: compare([results(), {"a": [0]}]), "only some"),
        (lambda: compare([read_results(["old/t0.csv", "old/t1.csv"])] * 2), "several files"),
        (lambda: Monitor().watch(read_results("old"), "correct"), "one table or log"),
        (lambda: Monitor().watch(results(), "truth", "said"), "binary=True"),
        (lambda: Monitor().watch(read_results("users.csv"), "wrong"), "'user_id' repeats"),
    ],
)
def test_bad_input_is_refused_with_its_cure(command, call, words):
    with pytest.raises(InputError, match=words):
        call()


@pytest.mark.parametrize(
    ("flags", "options", "columns"),
    [
        ("--score grade", {"scores": True}, ["grade"]),
        ("--truth truth --prediction said", {"binary": True}, ["truth", "said"]),
        (
            "--loss wrong --require 0.9 --detect-change",
            {"require": 0.9, "detect_change": True},
            ["wrong"],
        ),
    ],
)
def test_a_monitor_keeps_the_commands_state(command, flags, options, columns):
    monitor = Monitor(**options)
    for name in ("results-start.csv", "results.csv", "results.csv"):
        expected = command(f"monitor {name} {flags} --state theirs --json").json
        certificate = monitor.watch(read_results(name), *columns, state="ours")
        assert json.loads(certificate.to_json()) == expected["certificate"]
        assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert monitor.n == len(results())


def test_a_monitor_counts_no_row_twice_and_loses_none(command):
    start, rest = read_results("results-start.csv"), read_results("results-rest.csv")
    monitor = Monitor(binary=True)
    looks = []
    monitor.watch(start, "wrong", state="s", every=50, callback=looks.append)
    assert [look.n for look in looks] == list(range(50, len(start) + 1, 50))
    monitor.watch(rest, "wrong", state="s", append=True)
    with pytest.warns(Notice, match="Passed over 60 rows"):
        monitor.watch(rest, "wrong", state="s", append=True)
    with pytest.raises(InputError, match="counted twice"):
        monitor.watch(rest, "wrong")
    assert monitor.n == len(start) + len(rest)
    monitor.update([1])
    with pytest.raises(InputError, match="could be lost"):
        monitor.watch(rest, "wrong", state="s", append=True)


def test_a_monitor_gives_the_commands_notices(command):
    with pytest.warns(Notice, match="Kept the rows"):
        Monitor().watch(results(where={"region": "north"}), "wrong")


def test_a_table_must_say_which_way_is_better_and_verify_takes_results(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text("old,new\n" + "0,1\n1,1\n0,0\n" * 20)
    with pytest.raises(InputError, match="scores="):
        compare(read_results(path), baseline="old")
    results = read_results(path)
    assert verify(compare(scores=results), results).recounted
