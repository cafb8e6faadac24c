"""The units that a comparison finds when no group is named, and the range of amounts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import errbound
from errbound import InputError

SOURCE, PLACE = np.divmod(np.arange(200), 5)
OLD, NEW = (np.random.default_rng(0).random((2, 200)) < 0.6).astype(int)
LANG = np.array(list("abcde"))[PLACE]
WORDS = np.array([f"text {n}" for n in range(200)])
TIED = {
    "question_id": {"question_id": SOURCE, "lang": LANG},
    "user_id": {"id": np.arange(200), "user_id": SOURCE},
    "userId": {"userId": SOURCE, "text": WORDS},
    "patient": {"patient": SOURCE},
    "session": {"session": SOURCE},
    "id": {"id": SOURCE, "epoch": PLACE},
    "name": {"name": WORDS[SOURCE], "seed": PLACE},
    "prompt": {"prompt": WORDS[SOURCE], "sample_id": PLACE},
    "doc_id": {"doc_id": SOURCE, "id": np.arange(200)},
}
GROUPED = errbound.compare(scores={"old": OLD, "new": NEW}, groups=SOURCE)


def write(layout, columns):
    """Write the two models' scores beside some columns, and return the files' names."""
    about = pd.DataFrame(columns)
    each = {"old": about.assign(ok=OLD), "new": about.assign(ok=NEW)}
    if layout == "wide":
        about.assign(old=OLD, new=NEW).to_csv("f.csv", index=False)
    elif layout == "long":
        pd.concat([f.assign(model=m) for m, f in each.items()]).to_csv("f.csv", index=False)
    else:
        for model, frame in each.items():
            frame.to_csv(f"{model}.csv", index=False)
        return "old.csv new.csv"
    return "f.csv"


def write_runs(columns):
    for model, scores in (("old", OLD), ("new", NEW)):
        Path(model).mkdir()
        for task in "xy":
            pd.DataFrame(columns).assign(ok=scores).to_csv(f"{model}/{task}.csv", index=False)


def units(record):
    own = record["certificate"]
    return own["n"], own["inputs"].get("group_column")


@pytest.mark.parametrize("layout", ["wide", "long", "files"])
@pytest.mark.parametrize("group", TIED)
def test_a_repeating_source_is_the_group(command, group, layout):
    ran = command(f"compare {write(layout, TIED[group])} --scores --json --out r")
    if layout == "long" and group in ("patient", "session"):
        assert (ran.status, "--item" in ran.err) == (2, True)
        return
    assert (units(ran.json), len(ran.json["models"])) == ((40, group), 2)
    assert ran.json["certificate"]["lower"] == GROUPED.certificate.lower
    units_named = "items" if group in ("id", "doc_id", "question_id") else f"groups of {group!r}"
    assert f"averaged over {units_named}" in ran.json["verdict"]
    assert ran.err.count(f"Grouped by {group!r}, which repeats: 200 rows count as 40") == 1
    assert command("verify r").status == 0


@pytest.mark.parametrize("layout", ["wide", "long", "files"])
@pytest.mark.parametrize("group", ["question_id", "user_id", "id"])
def test_the_user_may_vouch_for_the_rows(command, group, layout):
    line = f"compare {write(layout, TIED[group])} --scores --json"
    for option in ("--independent", f"--categorical {group}"):
        assert units(command(f"{line} {option}").json) == (200, None)
    assert "drop one" in command(f"{line} --independent --group {group}").err


@pytest.mark.parametrize("layout", ["wide", "long", "files"])
@pytest.mark.parametrize("item", ["question_id", "id", "name"])
def test_an_item_in_several_slices_is_the_group(command, item, layout):
    files = write(layout, {item: WORDS[SOURCE], "lang": LANG})
    for option in ("--scores", "--pass-at 1"):
        assert units(command(f"compare {files} {option} --by lang --json").json) == (40, item)


def test_a_long_tables_items_repeat_only_within_a_model(command):
    write("long", {"question_id": np.arange(200)})
    table = pd.read_csv("f.csv")
    table.assign(author="by " + table.model, run_id=table.model).to_csv("f.csv", index=False)
    assert units(command("compare f.csv --scores --json").json) == (200, None)
    write("long", {"id": SOURCE})
    assert "listed twice" in command("compare f.csv --scores").err


def test_too_few_groups_and_crossed_ones_are_refused(command):
    assert "only 5 groups" in command(f"compare {write('wide', {'user_id': PLACE})} --scores").err
    crossed = write("wide", {"user_id": SOURCE, "doc_id": np.arange(200) % 40})
    assert "tie different rows" in command(f"compare {crossed} --scores").err


def test_a_group_in_one_file_is_the_group_in_all(command):
    write("files", TIED["user_id"])
    pd.read_csv("old.csv").drop(columns="user_id")[::-1].to_csv("old.csv", index=False)
    assert units(command("compare old.csv new.csv --scores --json").json) == (40, "user_id")


@pytest.mark.parametrize("names", [["control", "trial"], ["old_run", "new_run"], ["doc", "prompt"]])
def test_a_model_may_be_named_like_a_counter_or_a_source(command, names):
    table = pd.DataFrame(dict(zip(names, (OLD, NEW), strict=True)))
    for frame in (table, table.assign(id=WORDS)):
        record = command("compare f --scores --json", f=frame.to_csv(index=False)).json
        assert (units(record), len(record["models"])) == ((200, None), 2)
        assert errbound.compare(scores=frame).certificate.n == 200


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": np.arange(200)}, (400, None, True)),
        (TIED["id"], (80, "id", True)),
        (TIED["user_id"], (80, "user_id", False)),
    ],
)
def test_tasks_share_their_users_but_not_their_numbering(command, columns, expected):
    write_runs(columns)
    record = command("compare old new --scores --json --out r").json
    assert (*units(record), record["certificate"]["inputs"]["independent"]) == expected
    assert command("verify r").status == 0


@pytest.mark.parametrize("epochs", [1, 2])
def test_a_logs_clusters_are_its_groups(command, epochs):
    for model, scores in (("old", OLD), ("new", NEW)):
        samples = [
            {"id": n, "epoch": epoch + 1, "input": n, "metadata": {"story": n // 5}}
            | {"scores": {"s": {"value": value}}}
            for n, value in enumerate(scores.tolist())
            for epoch in range(epochs)
        ]
        about = {"model": model, "config": {"epochs": epochs}}
        about["scorers"] = [{"metrics": [{"name": "stderr", "options": {"cluster": "story"}}]}]
        Path(model).write_text(json.dumps({"status": "success", "eval": about, "samples": samples}))
    for option in ("--scores", "--pass-at 1"):
        assert units(command(f"compare old new {option} --json").json) == (40, "metadata.story")
    plain = command("compare old new --scores --json --categorical metadata.story").json
    assert units(plain) == (200, "id" if epochs > 1 else None)


@pytest.mark.parametrize("layout", ["wide", "long", "files"])
def test_pass_at_refuses_a_sample_that_is_listed_twice(command, layout):
    files = write(layout, {"problem": WORDS[SOURCE], "sample_id": PLACE})
    assert units(command(f"compare {files} --pass-at 2 --json").json) == (40, None)
    files = write(layout, {"problem": WORDS[SOURCE], "sample_id": PLACE % 4})
    assert "listed twice" in command(f"compare {files} --pass-at 2").err
    files = write(layout, {"id": SOURCE, "epoch": PLACE, "user_id": SOURCE // 2})
    assert units(command(f"compare {files} --pass-at 2 --json").json) == (20, "user_id")


def test_ratings_and_predicted_classes_are_no_sources(command):
    ratings = pd.DataFrame({"prompt": PLACE + 1, "tuned": OLD + 2}).to_csv(index=False)
    assert units(command("compare f --scores --range 1 5 --json", f=ratings).json) == (200, None)
    labels = pd.DataFrame({"patient": WORDS[SOURCE], "y": PLACE, "image": PLACE, "fused": OLD})
    record = command("compare f --truth y --json", f=labels.to_csv(index=False)).json
    assert (units(record), record["best"]) == ((40, "patient"), "image")


def test_copies_count_once(command):
    old, new = np.random.default_rng(0).random((2, 200))
    frame = pd.DataFrame({"sentence": WORDS, "old": old, "new": new}).iloc[SOURCE]
    record = command("compare f --scores --json --out r", f=frame.to_csv(index=False)).json
    assert (units(record), "on distinct rows" in record["verdict"]) == ((40, None), True)
    assert command("verify r").status == 0
    files = {name: frame[["sentence", name]].to_csv(index=False) for name in ("old", "new")}
    assert units(command("compare old new --scores --json", **files).json) == (40, None)
    result = errbound.compare(scores=frame.reset_index(drop=True), by=SOURCE % 2)
    assert (result.certificate.n, "on distinct rows" in str(result)) == (40, True)


def test_equal_results_alone_are_no_copies(command):
    scores = np.random.default_rng(0).random((200, 4)) * (PLACE < 2)[:, None]
    text = pd.DataFrame(scores, columns=list("abcd")).to_csv(index=False)
    assert units(command("compare f --scores --json", f=text).json) == (200, None)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("group", TIED)
def test_a_frames_repeating_source_is_the_group(group, library):
    frame = library.DataFrame(TIED[group] | {"old": OLD, "new": NEW})
    result = errbound.compare(scores=frame)
    assert (units(result.to_dict()), len(result.standings)) == ((40, group), 2)
    assert sum(f"Grouped by {group!r}" in notice for notice in result.notices) == 1
    assert errbound.verify(result)
    assert errbound.compare(scores=frame, independent=True).certificate.n == 200
    assert errbound.compare(scores=frame, categorical=group).certificate.n == 200


def test_repeated_index_labels_are_the_group():
    frame = pd.DataFrame({"old": OLD, "new": NEW}, index=SOURCE)
    assert units(errbound.compare(scores=frame).to_dict()) == (40, "index")
    assert units(errbound.compare(scores=dict(frame), by=LANG).to_dict()) == (40, "index")
    assert "each slice's" in errbound.compare(scores=frame, tasks=LANG).certificate.theorem
    apart = errbound.compare(scores=frame, tasks=LANG, independent_tasks=True).certificate
    assert (apart.n, "each slice's" in apart.theorem) == (200, False)
    assert errbound.compare(scores=frame, independent=True).certificate.n == 200
    levels = pd.MultiIndex.from_arrays([SOURCE, LANG], names=["question_id", "lang"])
    assert units(errbound.compare(scores=frame.set_axis(levels)).to_dict()) == (40, "question_id")
    with pytest.raises(InputError, match="only 5 groups"):
        errbound.compare(scores=frame.set_axis(PLACE))
    with pytest.raises(InputError, match="no column 'user'"):
        errbound.compare(scores=frame, categorical="user")


def test_an_amount_must_declare_its_range(command):
    files = {"old": "cost_usd\n" + "0.02\n" * 50, "new": "cost_usd\n" + "0.01\n" * 50}
    assert "'cost_usd' is an amount" in command("compare old new --losses", **files).err
    assert command("compare old new --losses --range 0 1").status == 0
    assert "are amounts" in command("compare f --losses --unit ms", f="a,b\n0.1,0.2\n").err
    assert command("compare f --losses", f="vit-s,vit-b\n0.1,0.2\n").status == 0
    assert command("compare f --losses", f="cost_a,cost_b\n1,0\n").status == 0
    cost = pd.Series([0.1, 0.2], name="cost")
    for losses in ({"old": cost, "new": cost}, {"latency_a": [0.1], "latency_b": [0.2]}):
        with pytest.raises(InputError, match="is an amount"):
            errbound.compare(losses)
