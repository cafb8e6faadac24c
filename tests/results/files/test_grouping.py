"""`certify` finds the units of a file of results, says so, and `verify` knows them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errbound import bounds

RNG = np.random.default_rng(0)
SOURCE, PLACE = np.divmod(np.arange(200), 5)
OK = (RNG.random(40) < 0.7)[SOURCE].astype(int)
LOWER = bounds.binomial_lower(OK.sum() // 5, 40, 0.05)


def csv(**columns):
    return pd.DataFrame(columns | {"ok": OK}).to_csv(index=False)


def inspect_log(cluster="story", task="quiz"):
    samples = [
        {"id": n, "input": f"{task} {n}", "metadata": {"story": int(story)}}
        | {"scores": {"ok": {"value": int(ok)}}}
        for n, (story, ok) in enumerate(zip(SOURCE, OK, strict=True))
    ]
    scorers = [{"metrics": [{"name": "stderr", "options": {"cluster": cluster}}]}]
    header = {"task": task, "scorers": scorers}
    return json.dumps({"status": "success", "eval": header, "samples": samples})


def promptfoo(providers=("m",)):
    entries = [
        {"id": f"{provider}{n}", "testIdx": n, "promptIdx": 0, "provider": {"id": provider}}
        | {"vars": {"q": int(test), "__repeatIndex": n % 5}, "ok": bool(ok)}
        for provider in providers
        for n, (test, ok) in enumerate(zip(SOURCE, OK, strict=True))
    ]
    return "\n".join(map(json.dumps, entries))


GROUPED = {
    "user_id": csv(id=range(200), user_id=SOURCE),
    "question_id": csv(question_id=SOURCE, lang=PLACE),
    "prompt": csv(prompt=[f"Say {n}" for n in SOURCE], epoch=PLACE),
    "id": csv(id=SOURCE, trial=PLACE),
    "name": csv(name=[f"case {n}" for n in SOURCE], repeat=PLACE),
    "problem": csv(problem=SOURCE, sample_id=PLACE),
    "patient": csv(patient=[f"{'pP'[p % 2]}{n}" for n, p in zip(SOURCE, PLACE, strict=True)]),
    "metadata.story": inspect_log(),
    "test case": promptfoo(),
}


def units_named(column):
    is_item = column in ("id", "question_id", "problem")
    return "averaged over items" if is_item else f"groups of '{column}'"


@pytest.mark.parametrize("column", GROUPED)
def test_rows_of_one_source_count_once(command, column):
    ran = command("certify f --score ok --binary --out c", f=GROUPED[column])
    certificate = json.loads(Path("c").read_text())["certificate"]
    assert (certificate["n"], certificate["unit"]) == (40, "group")
    assert certificate["lower"] == pytest.approx(LOWER, abs=1e-6)
    assert units_named(column) in ran.out
    assert ran.err.count("Grouped by") == 1
    assert units_named(column) in command("verify c f").out
    assert command("verify c f --json").json["scope"] == "recounted"

    vouched = command("certify f --score ok --binary --independent --json --out c")
    assert vouched.json["certificate"]["n"] == 200
    assert command("verify c f --json").json["verified"]


def test_one_column_can_be_declared_a_category(command):
    crossed = csv(user_id=SOURCE, question_id=np.arange(200) % 25)
    assert "--categorical" in command("certify f --score ok", f=crossed).err
    ran = command("certify f --score ok --categorical question_id --json")
    assert ran.json["certificate"]["n"] == 40
    assert command("certify f --score ok --group question_id --json").json["certificate"]["n"] == 25


@pytest.mark.parametrize("item", ["id", "question_id", "number"])
def test_an_item_that_recurs_across_slices_is_the_group(command, item):
    ran = command(
        "certify f --score ok --by lang --overall size", f=csv(**{item: SOURCE}, lang=PLACE)
    )
    assert units_named(item) in ran.out
    assert "not independent" in ran.err


def test_slices_of_one_set_of_items_still_have_an_auc(command):
    text = csv(id=SOURCE, model=PLACE, p=RNG.random(200))
    ran = command("certify f --truth ok --score p --metric auc --by model --json", f=text)
    assert len(ran.json["certificates"]) == 5


def test_an_item_that_is_listed_twice_for_no_reason_is_refused(command):
    assert "listed twice" in command("certify f --score ok", f=csv(id=SOURCE)).err
    several = csv(question_id=SOURCE, model=PLACE)
    assert "--where" in command("certify f --score ok", f=several).err


def test_a_log_names_the_samples_of_its_epochs(command):
    log = json.loads(inspect_log(cluster=None))
    for sample, source, place in zip(log["samples"], SOURCE, PLACE, strict=True):
        sample |= {"id": int(source), "epoch": int(place) + 1, "input": int(source)}
    assert "averaged over items" in command("certify f --out c", f=json.dumps(log)).out
    assert command("verify c f --json").json["verified"]
    assert command("certify f --independent --json").json["certificate"]["n"] == 200


def test_each_task_of_a_run_has_its_own_units(command):
    Path("run").mkdir()
    Path("run/a.csv").write_text(csv(id=SOURCE, epoch=PLACE))
    Path("run/b.csv").write_text(csv(id=range(200)))
    Path("run/c.csv").write_text(csv())
    ran = command("certify run --score ok --json --out c")
    assert [one["n"] for one in ran.json["certificates"]] == [440, 40, 200, 200]
    assert command("verify c run --json").json["verified"]


def test_only_some_logs_of_a_run_may_have_clusters(command):
    files = {"a.json": inspect_log(task="a"), "b.json": inspect_log(cluster=None, task="b")}
    ran = command("certify a.json b.json --json --out c", **files)
    assert [one["n"] for one in ran.json["certificates"]] == [240, 40, 200]
    assert command("verify c a.json b.json --json").json["verified"]


@pytest.mark.parametrize(("column", "shared"), [("question_id", True), ("id", False)])
def test_tasks_share_a_source_but_not_a_plain_numbering(command, column, shared):
    text = csv(**{column: range(200)})
    ran = command("certify en.csv fr.csv --score ok --json", **{"en.csv": text, "fr.csv": text})
    assert ran.json["certificate"]["inputs"]["independent"] is not shared


def test_copies_count_once(command):
    text = csv(sure=RNG.random(40)[SOURCE], length=RNG.random(40)[SOURCE])
    ran = command("certify f --score ok --binary --out c", f=text)
    assert "on distinct rows" in ran.out
    assert json.loads(Path("c").read_text())["certificate"]["lower"] == LOWER
    assert command("verify c f --json").json["verified"]
    assert command("certify f --score ok --independent --json").json["certificate"]["n"] == 200

    ran = command(
        "certify a.csv b.csv --score ok --json --out c", **{"a.csv": text, "b.csv": csv()}
    )
    assert [one["n"] for one in ran.json["certificates"]] == [240, 40, 200]
    assert command("verify c a.csv b.csv --json").json["verified"]


def test_rows_that_match_by_chance_all_count(command):
    text = csv(said=RNG.integers(3, size=200), site=RNG.integers(4, size=200))
    assert command("certify f --score ok --json", f=text).json["certificate"]["n"] == 200


@pytest.mark.parametrize("text", [GROUPED["problem"], GROUPED["id"], promptfoo()])
def test_pass_at_finds_its_items(command, text):
    ran = command("certify f --score ok --pass-at 2 --json --out c", f=text)
    assert (ran.json["certificate"]["n"], ran.json["certificate"]["unit"]) == (40, "item")
    assert command("verify c f --json").json["verified"]


def test_pass_at_groups_items_by_their_source(command):
    text = csv(id=SOURCE, sample=PLACE, user_id=SOURCE // 2)
    assert "groups of 'user_id'" in command("certify f --score ok --pass-at 2", f=text).out


@pytest.mark.parametrize("text", [csv(example_id=SOURCE, model=PLACE), promptfoo("ab")])
def test_pass_at_refuses_several_models(command, text):
    ran = command("certify f --score ok --pass-at 2", f=text)
    assert ran.status == 2
    assert "--where" in ran.err


@pytest.mark.parametrize("counter", ["sample_id", "epoch", "seed", "id"])
@pytest.mark.parametrize("item", ["", "--item problem", "--group problem"])
def test_pass_at_refuses_a_sample_that_is_listed_twice(command, counter, item):
    text = csv(problem=SOURCE, **{counter: np.arange(200) if counter == "id" else PLACE})
    line = f"certify f --score ok --pass-at 2 {item}"
    assert command(line, f=text).status == 0
    assert "listed twice" in command(line, f=text + text.splitlines()[7]).err


def test_a_running_interval_refuses_a_source_that_repeats(command):
    assert "'user_id' repeats" in command("monitor f --score ok", f=GROUPED["user_id"]).err
    assert command("monitor f --score ok --independent").status == 0
    assert command("monitor f --score ok --detect-change --require 0.01").status == 0


@pytest.mark.parametrize("copied", [12, 1000])
def test_a_frequent_row_keeps_its_share_when_copies_count_once(command, copied):
    texts = [f"A comment of its own, with the number {n}" for n in RNG.integers(10**9, size=600)]
    table = pd.DataFrame({"text": [*texts, *["[deleted]"] * 400], "wrong": [0] * 600 + [1] * 400})
    table = pd.concat([table, table[:copied]])
    ran = command("certify f --loss wrong --json", f=table.to_csv(index=False))
    assert "distinct" in ran.json["certificate"]["inputs"]
    assert ran.json["certificate"]["observed"] == pytest.approx(0.4, abs=0.01)


def test_compared_runs_share_their_questions(command):
    for model, shift in (("old", 0), ("new", 1)):
        Path(model).mkdir()
        for language in "abcde":
            table = pd.DataFrame({"question_id": range(40), "ok": np.roll(OK[::5], shift)})
            table.to_csv(f"{model}/{language}.csv", index=False)
    found = command("compare old new --scores --json --out c").json["certificate"]
    named = command("compare old new --scores --json --group question_id").json["certificate"]
    assert (found["lower"], found["upper"]) == (named["lower"], named["upper"])
    assert found["inputs"]["group_column"] == "question_id"
    assert command("verify c old new --json").json["verified"]
