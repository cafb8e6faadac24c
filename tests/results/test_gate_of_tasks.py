"""The gate on an average over tasks, its rule for undecided results, and picked challengers."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errbound
from errbound import InputError, compare, items_needed

TASKS = np.repeat(np.arange(8), 100)


def suite(seed, fall=0.0):
    """Return two models' results on eight tasks of 100 items, with five samples of each."""
    rng = np.random.default_rng(seed)
    chance = np.repeat(rng.beta(0.15, 0.1, 800), 5)
    item, sample = np.divmod(np.arange(4000), 5)
    table = pd.DataFrame(
        {"task": [f"t{n // 100}" for n in item], "id": item % 100, "epoch": sample}
    )
    table["old"] = (rng.random(4000) < chance).astype(int)
    is_lost = np.repeat(rng.random(800) < fall / 0.6, 5) & (item < 100)
    table["new"] = ((rng.random(4000) < chance) & ~is_lost).astype(int)
    return table


def test_tasks_in_one_file_are_gated_as_a_run_is(command):
    table = suite(0)
    table.to_csv("all.csv", index=False)
    for name in ("old", "new"):
        Path(name).mkdir()
        for task, part in table.groupby("task"):
            part[["id", "epoch", name]].to_csv(f"{name}/{task}.csv", index=False)
    gate = "--scores --binary --baseline old --margin 0.02"
    ran = command(f"compare all.csv {gate} --tasks task --independent-tasks --out c.json")
    assert ran.status == 0, ran.err
    assert "over 8 tasks of equal weight" in ran.out
    assert command("verify c.json all.csv").status == 0
    assert command(f"compare all.csv {gate} --by task").status == 3
    check = json.loads(Path("c.json").read_text())["gate"]["checks"][0]["certificate"]
    of_run = json.loads(command(f"compare old new {gate} --json").out)["gate"]["checks"][0]
    assert (check["n"], check["lower"]) == (800, of_run["certificate"]["lower"])
    options = {"tasks": "task", "baseline": "old", "margin": 0.02, "binary": True}
    result = compare(scores=errbound.read_results("all.csv"), independent_tasks=True, **options)
    assert result.gate.checks[0].certificate.lower == check["lower"]
    shared = command(f"compare all.csv {gate} --tasks task --group id --json")
    assert "each slice's" in json.loads(shared.out)["certificate"]["theorem"]


def translations():
    """Return 40 questions in 20 languages. Two equal models on 40 items prove no small margin."""
    language, question = np.divmod(np.arange(800), 40)
    right = (question % 5 > 0).astype(int)
    return pd.DataFrame({"lang": language, "id": question, "old": right, "new": right})


@pytest.mark.parametrize("layout", ["id", "named item", "group"])
def test_ids_that_recur_across_tasks_are_shared_unless_declared(command, layout):
    table = translations()
    if layout == "group":
        table = table.assign(passage_id=table.id, id=range(800))
    table.to_csv("t.csv", index=False)
    item = "--item id" if layout == "named item" else ""
    gate = f"compare t.csv --scores --binary --baseline old --margin 0.02 --tasks lang {item}"
    certify = f"certify t.csv --score new --binary --by lang --overall-only --require 0.75 {item}"
    for line in (gate, certify):
        ran = command(f"{line} --out c.json")
        assert ran.status == 3, ran.err
        assert "--independent-tasks" in ran.out + ran.err
        assert command("verify c.json t.csv").status == 0
        ran = command(f"{line} --independent-tasks --out c.json")
        assert ran.status == 0, ran.err
        assert "Grouped" not in ran.out + ran.err
        assert command("verify c.json t.csv").status == 0
        assert command(f"{line} --independent").status == 0
    options = {"tasks": table.pop("lang"), "baseline": "old", "margin": 0.02}
    assert not compare(scores=table, **options)
    assert compare(scores=table, independent_tasks=True, **options)


def test_independent_tasks_keep_an_items_samples_together(command):
    suite(0).to_csv("t.csv", index=False)
    line = "certify t.csv --score new --binary --by task --independent-tasks"
    assert "4,000 rows count as 800 groups" in command(f"{line} --overall-only").err
    options = {"tasks": "task", "independent_tasks": True}
    overall = errbound.evaluate("score", errbound.read_results("t.csv"), "new", **options).main
    assert (overall.n, "each slice's" in overall.theorem) == (800, False)
    for without_average in (line, "compare t.csv --scores --by task --independent-tasks"):
        ran = command(without_average)
        assert (ran.status, "average over tasks" in ran.err) == (2, True)


def test_a_task_that_falls_blocks_even_if_undecided_is_allowed(command):
    suite(0, fall=0.2).to_csv("all.csv", index=False)
    options = "--scores --baseline old --margin 0.02 --tasks task --allow-undecided"
    ran = command(f"compare all.csv {options}")
    assert ran.status == 3
    assert "in slice 't0'" in ran.out


def test_an_undecided_gate_that_is_allowed_claims_nothing(command):
    scores = {"old": [1, 0, 1, 1] * 5, "new": [0, 1, 1, 1] * 5}
    result = compare(scores=scores, baseline="old", margin=0.02, allow_undecided=True)
    assert result
    assert result.gate
    assert (result.gate.passed, result.gate.outcome) == (False, "undecided")
    assert str(result).startswith("Not blocked, and not proven: cannot tell")
    with pytest.raises(InputError, match="baseline"):
        compare(scores=scores, allow_undecided=True)
    pd.DataFrame(scores).to_csv("t.csv", index=False)
    line = "compare t.csv --scores --baseline old --margin 0.02"
    assert command(line).status == 3
    assert command(f"{line} --allow-undecided --out c.json").status == 0
    assert command("verify c.json t.csv").status == 0
    record = json.loads(Path("c.json").read_text())
    del record["source"]["allow_undecided"]
    assert command("verify c.json t.csv", **{"c.json": json.dumps(record)}).status == 3


def test_candidates_are_paid_for_in_every_statement(command):
    rng = np.random.default_rng(0)
    scores = {"old": rng.random(500) < 0.7, "new": rng.random(500) < 0.8}
    picked = compare(scores=scores, baseline="old", candidates=20)
    alone = compare(scores=scores, baseline="old", delta=0.05 / 20)
    lower = picked.gate.checks[0].certificate.lower
    assert lower == pytest.approx(alone.gate.checks[0].certificate.lower, abs=1e-9)
    for claims, of in ((21 / 2, "certificate"), (21 * 20 / 2, "difference")):
        plain = compare(scores=scores, delta=0.05 / claims).standings[1]
        assert getattr(picked.standings[1], of).upper == pytest.approx(getattr(plain, of).upper)
    assert compare(scores=scores).best == "new"
    assert compare(scores=scores, candidates=1000).best is None
    pd.DataFrame(scores).astype(int).assign(third=0, task=TASKS[:500]).to_csv("t.csv", index=False)
    command("compare t.csv --scores --baseline old --candidates 20 --tasks task --out c.json")
    assert command("verify c.json t.csv").status == 0
    record = json.loads(Path("c.json").read_text())
    del record["models_tried"]
    assert command("verify c.json", **{"c.json": json.dumps(record)}).status == 3


def test_the_aimed_bound_ignores_the_order_and_beats_the_mixture():
    rng = np.random.default_rng(1)
    chance = rng.beta(0.25, 0.25, 800)
    old, new = rng.binomial(5, chance, (2, 800)) / 5
    options = {"baseline": "old", "margin": 0.02, "range": (0, 1)}
    rows = rng.permutation(800)
    first, second = (
        compare(scores={"old": old[r], "new": new[r]}, tasks=TASKS[r], **options).gate.checks[0]
        for r in (slice(None), rows)
    )
    assert first.certificate == second.certificate
    assert any("shuffle" in line for line in first.certificate.assumptions)
    mixture = errbound.bounds.mixture_upper((1 + old - new) / 2, 0.05)
    assert first.certificate.lower > 1 - 2 * mixture


def test_a_record_whose_bets_were_not_aimed_is_recounted(command, monkeypatch):
    suite(0).to_csv("all.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr("errbound.guarantee.evidence.overall.Overall.aimed_at", lambda self, *_: self)
        command(
            "compare all.csv --scores --baseline old --tasks task --independent-tasks --out c.json"
        )
    assert "aimed" not in json.loads(Path("c.json").read_text())["source"]
    assert command("verify c.json all.csv").status == 0


@pytest.mark.parametrize(("disagreement", "difference"), [(0.1, 0), (0.01, 0), (0.2, -0.02)])
def test_a_planned_gate_passes_about_as_often_as_forecast(disagreement, difference):
    items = items_needed(difference, disagreement, margin=0.02)
    chances = [(disagreement - difference) / 2, 1 - disagreement, (disagreement + difference) / 2]
    counts = np.random.default_rng(0).multinomial(items, chances, 400)
    uppers = [errbound.bounds.gaffke_upper([0, 0.5, 1], row, 0.05) for row in counts]
    assert 0.74 < np.mean(np.array(uppers) <= 0.51) < 0.88


def test_plan_sizes_a_gate(command):
    ran = command("plan --margin 0.02 --disagreement 0.1 --tasks 8 --json")
    items = json.loads(ran.out)["items"]
    assert items == items_needed(0, 0.1, margin=0.02, tasks=8) > items_needed(0, 0.1, margin=0.02)
    assert items % 8 == 0
    assert command("plan --margin 0.02 --disagreement 0.1 --difference 0.03").status == 2


def test_the_guides_test_and_job_pass_and_can_fail(command):
    guide = Path(__file__).parents[2] / "docs/tasks/llm-evaluation.md"
    blocks = re.findall(r"```(\w+)\n(.*?)```", guide.read_text("utf-8"), re.DOTALL)
    code = [text for language, text in blocks if language == "python"]
    job = next(text for language, text in blocks if language == "yaml")
    line = re.search(r"errbound (compare .*?) >", " ".join(job.replace("\\\n", "").split()))[1]
    sealing = re.search(r"\$ errbound (holdout create .*)", guide.read_text("utf-8"))[1]
    names = {}
    exec(code[0], names)
    assert command(sealing).status == 0
    for text in code[1:]:
        exec(text, names)
    assert command(line).status == 0
    pd.read_csv("edited.csv").assign(correct=0).to_csv("edited.csv", index=False)
    assert command(line).status == 3
    names["score"] = lambda prompt, item: prompt == 0.80  # the baseline alone is right
    with pytest.raises(AssertionError, match="Not proven"):
        exec(next(text for text in code if "assert answer" in text), names)
