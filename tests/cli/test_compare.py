"""`errbound compare` as a gate, on whole runs, and with a scope."""

import json
from pathlib import Path

import pytest

STAMP = "2025-01-02T03-04-05.678"


def scores(right, n=200):
    return "id,task,ok\n" + "".join(f"q{i},{'ab'[i % 2]},{i < right:d}\n" for i in range(n))


def harness(folder, task, right, n=100):
    rows = [
        {"doc_id": i, "filter": "none", "metrics": ["acc"], "acc": float(i < right)}
        for i in range(n)
    ]
    Path(folder).mkdir(exist_ok=True)
    path = Path(folder, f"samples_{task}_{STAMP}.jsonl")
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def inspect(name, model, task, samples):
    rows = [
        {"id": n, "epoch": e, "input": f"{task}{n}", "scores": {"s": {"value": value}}}
        for n, values in enumerate(samples, 1)
        for e, value in enumerate(values, 1)
    ]
    about = {"task": task, "model": model, "config": {"epochs": len(samples[0])}}
    Path(name).write_text(json.dumps({"status": "success", "eval": about, "samples": rows}))


def test_a_regression_fails_the_gate_although_the_leader_meets_its_requirement(command):
    files = {"old.csv": scores(158), "new.csv": scores(100)}
    ran = command("compare old.csv new.csv --scores --require 0.7", **files)
    assert (ran.status, "--require judges 'old'" in ran.err) == (0, True)
    ran = command("compare old.csv new.csv --scores --require 0.7 --baseline old.csv --out r")
    assert (ran.status, ran.out.split(",")[0]) == (3, "Failed: 'new' is proven worse than 'old'")
    assert "Failed: 'new'" in command("verify r").out
    assert command("compare old.csv new.csv --scores --baseline new").status == 0
    assert command("compare old.csv new.csv --scores --baseline new --require 0.9").status == 3
    ran = command("compare old.csv new.csv --scores --baseline new --by task --markdown")
    assert ran.out.startswith("### Passed: 'old' is no worse than 'new' in each of 2 slices")
    assert command("compare old.csv new.csv --scores --json --markdown").status == 2


def test_a_slice_that_is_missing_is_refused_with_its_row(command):
    ran = command("compare a b --scores --by task", a=scores(9), b=scores(9).replace("q3,b", "q3,"))
    assert (ran.status, "line 5" in ran.err, "'task'" in ran.err) == (2, True, True)
    ran = command("compare a b --scores --by task", b=scores(9).replace("q3,b", "q3,a"))
    assert "lacks item 'q3' of 'a'" in ran.err


@pytest.mark.parametrize("gate", ["", "--baseline a", "--baseline b"])
def test_every_claim_keeps_its_scope(command, gate):
    rows = "".join(f"{'xy'[i % 2]},g{i // 4},{i % 3 == 0:d},0\n" for i in range(200))
    line = f"compare f --losses --where site=x --group g --out r --report p {gate}"
    ran = command(line, f="site,g,a,b\n" + rows)
    scope = "where 'site' is 'x', averaged over groups, with 95% confidence."
    assert ran.out.splitlines()[0].endswith(scope)
    for stored in "rp":
        assert command(f"verify {stored}").out.splitlines()[0].endswith(scope)
    models = json.loads(Path("r").read_text())["models"]
    assert models[1]["difference"]["subject"] == "('a' minus 'b') where 'site' is 'x'"


def test_runs_are_compared_overall_and_task_by_task(command):
    logs = [harness("old", "arc", 50), harness("old", "gsm", 90)]
    logs += [harness("new", "arc", 95), harness("new", "gsm", 75)]
    ran = command("compare old new --scores --json --out r")
    assert ran.json["verdict"].startswith("'new' is better than 'old' over 2 tasks of equal weight")
    assert {task: part["best"] for task, part in ran.json["slices"].items()} == {
        "arc": "new",
        "gsm": "old",
    }
    assert command("verify r").status == 0
    by_logs = command(f"compare {' '.join(map(str, logs))} --scores --json").json
    assert by_logs["slices"] == ran.json["slices"]
    assert command("compare old new --scores --baseline old --margin 0.1").status == 0
    ran = command("compare old new --scores --baseline old")
    assert (ran.status, "worse than 'old' in slice 'gsm'" in ran.out) == (3, True)
    ran = command("compare old new --scores --baseline old/ --by task")
    assert (ran.status, "worse than 'old' in slice 'gsm'" in ran.out) == (3, True)
    assert "than 'new' in task 'gsm'" in command("compare old new --scores --where task=gsm").out
    assert "give a folder for each" in command(f"compare old {logs[2]} --scores").err
    assert "is an input" in command(f"compare old new --scores --out {logs[0]}").err
    logs[3].unlink()
    assert "'new' in new lacks item '0' of 'gsm'" in command("compare old new --scores").err


@pytest.mark.parametrize("option", ["", "--overall size"])
def test_a_run_is_weighted_as_certify_weights_it(command, option):
    for folder, right in (("old", (10, 270)), ("new", (45, 210))):
        harness(folder, "arc", right[0], 50), harness(folder, "gsm", right[1], 300)
    leader = command(f"compare old new --scores --json --out r --report p {option}").json
    name, own = leader["models"][0]["name"], leader["certificate"]
    line = f"certify {name} --overall-only --two-sided --candidates 2 --json {option}"
    alone = command(line).json["certificate"]
    assert name == ("old" if option else "new")
    assert (own["lower"], own["upper"]) == (alone["lower"], alone["upper"])
    assert command("verify r").status == command("verify p").status == 0


def test_a_tables_slices_can_be_averaged_as_tasks(command):
    line = "compare a b --scores --overall equal"
    assert "or --by" in command(line, a=scores(150), b=scores(90)).err
    ran = command(f"{line} --by task --out r")
    assert ("over 2 slices of equal weight" in ran.out, "not independent" in ran.err) == (
        True,
        False,
    )
    assert command("verify r").status == 0
    twice = "id,task,ok\n" + "".join(f"q{i // 2},{'ab'[i % 2]},{i % 3 % 2}\n" for i in range(60))
    assert "not independent" in command(f"{line} --by task", a=twice, b=twice).err


def test_logs_in_one_folder_are_sorted_by_their_model(command):
    for model, sample in (("small", "CII"), ("large", "CCI")):
        for task in "xy":
            inspect(f"{model}-{task}.json", model, task, [sample] * 40)
    logs = "small-x.json large-x.json large-y.json small-y.json"
    found = command(f"compare {logs} --scores --json").json
    assert (found["best"], found["certificate"]["n"], [*found["slices"]]) == (
        "large",
        80,
        ["x", "y"],
    )
    assert "mixture" in found["models"][1]["difference"]["theorem"]
    assert "Gaffke" in found["slices"]["x"]["models"][1]["difference"]["theorem"]
    found = command(f"compare {logs} --pass-at 2 --json").json
    assert [m["certificate"]["observed"] for m in found["models"]] == pytest.approx([1, 2 / 3])


def test_pass_at_k_takes_an_item_as_a_unit(command):
    rows = [
        f"{m},q{i},{s < right:d}\n"
        for m, right, samples in (("a", 1, 4), ("b", 3, 5))
        for i in range(60)
        for s in range(samples)
    ]
    ran = command("compare f --pass-at 2 --item q --out r", f="model,q,ok\n" + "".join(rows))
    own = [model["certificate"] for model in json.loads(Path("r").read_text())["models"]]
    assert [(c["quantity"], c["n"]) for c in own] == [("pass@2", 60)] * 2
    assert [c["observed"] for c in own] == pytest.approx([0.9, 0.5])
    assert ("90.0%" in ran.out, command("verify r").status) == (True, 0)
    assert "item 'q0' has 4 samples" in command("compare f --pass-at 5 --item q").err


def test_only_shares_print_as_percentages(command):
    line = "compare f --losses --baseline a --margin 0.05 --unit $ --range 0 1 --out r"
    ran = command(line, f="a,b,c\n" + "0.0133,0.0141,0.02\n" * 200)
    assert "no more than $0.05 worse" in ran.out
    assert ("$0.0133" in ran.out, "1.33%" in ran.out) == (True, False)
    assert command("verify r").status == 0


def test_trec_runs_are_compared_topic_by_topic(command):
    pytest.importorskip("pytrec_eval")

    def run(first, second, topics):
        return "".join(f"{t} Q0 {first} 1 2 x\n{t} Q0 {second} 2 1 x\n" for t in range(topics))

    files = {"old": run("bad", "good", 39), "new": run("good", "bad", 40)}
    files["q"] = "".join(f"{topic} 0 good 1\n" for topic in range(40))
    ran = command("compare old new --qrels q --metric mrr --baseline old --json --out r", **files)
    own = [model["certificate"] for model in ran.json["models"]]
    assert [(c["quantity"], c["observed"]) for c in own] == [("MRR", 1), ("MRR", 0.5 * 39 / 40)]
    assert (ran.status, "old: The run lacks 1 topic" in ran.err) == (0, True)
    assert command("verify r").status == 0
    assert "true NDCG@10" in command("compare old new --qrels q").out
    assert "line 1" in command("compare old bad --qrels q", bad="1 Q0 d\n").err
    assert "--qrels" in command("compare old new --scores --metric mrr").err


def test_a_column_of_slices_splits_each_task_of_a_run(command):
    for model, right in (("old", 50), ("new", 150)):
        Path(model).mkdir()
        for task in "xy":
            Path(model, f"{task}.csv").write_text(scores(right).replace("task", "level"))
    found = command("compare old new --scores --by level --json").json
    assert (found["best"], [*found["slices"]]) == ("new", ["x/a", "x/b", "y/a", "y/b"])


def test_tasks_are_weighted_whole_when_a_column_splits_them(command):
    for model, right in (("old", 40), ("new", 80)):
        Path(model).mkdir()
        Path(model, "x.csv").write_text(scores(right, 100).replace("task", "part"))
        Path(model, "y.csv").write_text(scores(right, 400).replace("task", "part"))
    found = command("compare old new --scores --by part --json --out r").json
    assert ([*found["slices"]], found["best"]) == (["x/a", "x/b", "y/a", "y/b"], "new")
    assert "over 2 tasks of equal weight" in found["verdict"]
    assert found["certificate"]["observed"] == pytest.approx(0.5)
    assert command("verify r").status == 0


def test_tasks_that_ask_the_same_questions_are_not_independent(command):
    for model in ("old", "new"):
        Path(model).mkdir()
        for task in "xy":
            inspect(path := f"{model}/{task}.json", model, task, ["C", "I"] * 20)
            Path(path).write_text(Path(path).read_text().replace(f'"input": "{task}', '"input": "'))
    assert "not independent" in command("compare old new --scores").err
    assert "not independent" in command("certify old").err


@pytest.mark.parametrize("column", ["id", "case", "theme"])
def test_files_in_different_orders_are_matched_by_their_group(command, column):
    rows = [f"q{i},{epoch},{int(i + epoch > 1)},t0\n" for i in range(3) for epoch in range(2)]
    head = f"{column},epoch,correct,task\n"
    files = {"old": head + "".join(rows), "new": head + "".join(rows[::-1])}
    ran = command(f"compare old new --scores --value correct --group {column} --out o", **files)
    assert ran.status == 0, ran.err
    assert "position" not in ran.err
    assert "0% (-70.8% to 70.8%)" in ran.out  # of three differences that are all 0
    assert command("verify o old new").status == 0


def test_differences_that_cancel_are_zero(command):
    table = "id,old,new\n" + "".join(f"q{3 * i},0.3,0.4\nq{3 * i + 1},0.1,0\n" for i in range(20))
    assert " 0% (" in command("compare t --scores --range 0 1 --unit %", t=table).out
    assert "00000" not in command("compare t --scores --baseline old").out


@pytest.mark.parametrize(
    ("head", "verdict"),
    [("question_id,model_a,model_b,winner", "tie"), ("id,left,right,leftWon", "1")],
)
@pytest.mark.parametrize("options", ["", "--scores"])
def test_a_table_of_battles_is_refused(command, head, verdict, options):
    rows = "".join(f"{i},{'ABC'[i % 3]},{'BCA'[i % 3]},{verdict}\n" for i in range(30))
    ran = command(f"compare arena {options}", arena=f"{head}\n{rows}")
    assert ran.status == 2
    assert "is a table of battles" in ran.err


def test_two_models_scores_beside_a_winner_are_no_battles(command):
    rows = "".join(f"q{i},{i % 2},1,model_b\n" for i in range(30))
    assert command("compare t --scores", t=f"id,model_a,model_b,winner\n{rows}").status == 0
