"""What a look shows, what it costs, and what is refused for free."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from errbound import Holdout, InputError, read_results, verify
from errbound.audit.sealed import SimulatedHoldout
from errbound.guarantee.breakdown import NATURAL_SHARES

GATE = "compare old.csv r.csv --scores --baseline old --margin 0.05 --holdout h"


def everything_shown(shop, line):
    """Run a command in each format on a copy of the hold-out, and return all that can be seen."""
    shown = []
    for flags in ("--out o.json --report o.html", "--markdown"):
        shutil.copytree("h", "kept")
        shown.append(shop.run(f"{line} {flags}"))
        shown += [Path("h/ledger.jsonl").read_bytes(), shop.run("holdout status h")]
        shutil.rmtree("h")
        shutil.move("kept", "h")
    return [*shown, Path("o.json").read_bytes(), Path("o.html").read_bytes()]


@pytest.mark.parametrize("line", ["certify r.csv --score ok --require 0.8 --holdout h", GATE])
def test_results_with_the_same_answer_cannot_be_told_apart(shop, line):
    def shown(**results):
        shop.write(**results)
        return everything_shown(shop, line)

    shop.write("old.csv", wrong=10)
    proven = shown(wrong=0)
    assert proven[0].status == 0
    assert shown(wrong=3, cells=[0.5]) == proven
    unproven = shown(wrong=35)
    assert unproven[0].status == 3
    for results in ({"wrong": 200}, {"cells": [7]}, {"cells": ["oops"]}, {"cells": [""]}):
        assert shown(**results) == unproven


def test_a_class_that_is_absent_or_misspelt_is_only_not_proven(shop):
    line = "certify p.csv --truth t --prediction p --metric recall --positive a --require 0.8"

    def shown(truth, prediction):
        Path("p.csv").write_text(
            "id,t,p\n" + "".join(f"{n},{truth},{prediction}\n" for n in shop.sealed)
        )
        return everything_shown(shop, f"{line} --holdout h")

    assert shown("a", "b") == shown("b", "b") == shown("c", "d")
    assert "Proven: true recall of class 'a' is at least 80.0%" in shown("a", "a")[0].out


def test_each_look_is_the_exact_test_at_its_price(shop):
    for level, excess in ((0.05 / 4, 1), (0.05 / 4 / 2, 0), (0.05 / 4 / 8, 1), (0.05 / 4 / 16, 0)):
        most = int(stats.binom.ppf(level, 200, 0.3)) - 1
        shop.write(wrong=most + excess)
        answer = shop.ask(0.7, "--json").json
        assert (answer["proven"], answer["level"]) == (not excess, pytest.approx(level))
    assert answer["question"] == "true score is at least 70.0%"
    assert (answer["certificate"]["lower"], answer["certificate"]["delta"]) == (0.7, 0.05)
    refused = shop.ask(0.5)
    assert (refused.status, refused.out) == (2, "")
    assert "no look left" in refused.err


def test_the_audits_holdout_answers_as_the_real_one(tmp_path):
    rng = np.random.default_rng(0)
    real, simulated = Holdout.create(range(400), tmp_path, 8), SimulatedHoldout(8, 0.05)
    for _ in range(8):
        wrong = rng.random(200) < 0.18
        assert bool(real.check(losses=wrong, require=0.28)) == bool(simulated.check(wrong, 0.28))
    assert len(set(simulated.look.earlier)) == 2
    assert real.open(losses=wrong).upper == simulated.open(wrong).upper


def test_a_repeat_is_free_however_the_file_is_arranged(shop):
    shop.write(wrong=5)
    first = shop.ask(more="--json").json
    head, *rows = Path("r.csv").read_text().splitlines()
    Path("again.csv").write_text("\n".join([head, *(f"{row}.0" for row in rows[199::-1])]))
    again = shop.ask(more="--json", name="again.csv").json
    assert (again["repeated"], again["certificate"], shop.used) == (True, first["certificate"], 1)
    assert "about the model of that look" in shop.ask().out
    assert not shop.ask(0.81, "--json").json["repeated"]
    shop.write(wrong=6)
    assert not shop.ask(more="--json").json["repeated"]


def test_a_look_that_crashed_is_spent(shop, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    shop.write()
    with monkeypatch.context() as patch:
        patch.setattr("errbound.results.holdout.questions.OneModel.certify", crash)
        with pytest.raises(KeyboardInterrupt):
            Holdout("h").check("r.csv", scores="ok", binary=True, require=0.8)
    assert Holdout("h").status()["answers"][0]["answer"] == "interrupted"
    answer = shop.ask(more="--json").json
    assert (answer["proven"], answer["look"], answer["level"]) == (True, 2, 0.05 / 8)


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda rows: rows[1:], "", "lacks some of the sealed items"),
        (lambda rows: rows[200:], "--missing worst", "has no sealed item"),
        (lambda rows: [*rows, rows[0]], "", "again"),
        (list, "--where ok=1", "by their results"),
        (list, "--delta 0.2", "fixed at 0.05"),
        (list, "--two-sided", "does not go with a hold-out"),
        (list, "--candidates 3", "does not go with a hold-out"),
        (list, "--group lang", "not split by"),
        (list, "--cap 3", "--truth and --prediction"),
        (list, "--out h/ledger.jsonl", "part of the hold-out"),
        (lambda rows: [f"{row[:-1]}{50 + n}" for n, row in enumerate(rows)], "", "open items"),
    ],
)
def test_what_needs_no_sealed_result_is_refused_for_free(shop, change, flags, cause):
    shop.write()
    head, *rows = Path("r.csv").read_text().splitlines()
    Path("r.csv").write_text("\n".join([head, *change(rows)]))
    ran = shop.ask(more=flags)
    assert (ran.status, shop.used) == (2, 0)
    assert cause in ran.err


def test_a_missing_item_counts_as_the_worst_if_asked(shop):
    Path("r.csv").write_text("id,ok\n" + "".join(f"{item},1\n" for item in shop.sealed[20:]))
    assert shop.ask(0.8, "--missing worst").status == 0
    assert shop.ask(0.9, "--missing worst").status == 3


def test_epochs_count_once_and_unknown_groups_are_refused(shop):
    rows = [f"{item},{epoch},1\n" for item in shop.sealed for epoch in range(30)]
    Path("r.csv").write_text("id,epoch,ok\n" + "".join(rows))
    assert shop.ask(0.99).status == 3
    assert "averaged over items" in shop.ask(0.9).out
    assert shop.run("certify r.csv --score ok --pass-at 2 --holdout h --require 0.9").status == 0
    rows = [f"{item},u{n // 4},1\n" for n, item in enumerate(shop.sealed)]
    Path("r.csv").write_text("id,user_id,ok\n" + "".join(rows))
    assert "was not split by it" in shop.ask().err


def test_slices_and_labels_may_come_from_the_sealed_table(shop, read):
    rows = read("h/sealed.csv")
    guesses = [int(row["y"]) ^ (row["lang"] == "fr" and n % 3 == 0) for n, row in enumerate(rows)]
    for name, column in (("p.csv", guesses), ("old.csv", [0] * 200)):
        pairs = zip(shop.sealed, column, strict=True)
        Path(name).write_text("id,p\n" + "".join(f"{item},{guess}\n" for item, guess in pairs))
    line = "certify p.csv --truth y --prediction p --require 0.22 --holdout h"
    assert shop.run(line).status == 0
    sliced = shop.run(f"{line} --by lang")
    assert (sliced.status, "in each sealed slice of 'lang'" in sliced.out) == (3, True)
    gate = shop.run("compare old.csv p.csv --truth y --baseline old.csv --holdout h")
    assert "Proven: true error of 'p' minus that of 'old' is at most 0%" in gate.out
    line = "compare old.csv p.csv --truth y --baseline old --holdout h"
    assert "--allow-undecided does not go" in shop.run(f"{line} --allow-undecided").err
    assert "over the sealed slices of 'lang'" in shop.run(f"{line} --tasks lang").out


def test_opening_is_priced_and_retires_the_set(shop):
    shop.write(wrong=20)
    for require in (0.5, 0.6, 0.98, 0.99):
        shop.ask(require)
    line = "holdout open h r.csv --score ok --binary --json"
    assert shop.run(f"{line} --require 80").status == 2
    certificate = shop.run(f"{line} --out c.json --report c.html").json["certificate"]
    level = 0.05 / 4 * (1 / 2 * 3 / 4 * 1 / 6 * 3 / 8)
    assert certificate["lower"] == pytest.approx(stats.beta.ppf(level, 180, 21))
    assert (certificate["delta"], certificate["observed"]) == (0.05, 0.9)
    assert shop.run(line).json["certificate"] == certificate
    assert verify("c.json", "r.csv").recounted
    assert verify("c.html", "r.csv").recounted
    shop.write(wrong=19)
    assert "retired" in shop.run(line).err
    assert "retired" in shop.ask().err


def test_opening_on_bad_results_spends_a_look_and_shows_nothing(shop):
    shop.write(cells=[7.25])
    ran = shop.run("holdout open h r.csv --score ok")
    assert (ran.status, shop.used, "7.25" in ran.err) == (2, 1, False)
    assert not Holdout("h").status()["retired"]


@pytest.mark.parametrize(("looks", "by"), [(1, None), (2, ["a", "b"] * 50)])
def test_opening_past_the_plan_is_refused_where_the_first_look_leaves_no_room(tmp_path, looks, by):
    sealed = Holdout.create(range(200), tmp_path, looks)
    for look in range(looks):
        sealed.check(scores=[True] * 100, require=look / 10, by=by)
    with pytest.raises(InputError, match="no look left"):
        sealed.open(scores=[True] * 100)


@pytest.mark.parametrize(
    ("line", "files"),
    [("certify r.csv --score ok --require 0.8 --holdout h", "r.csv"), (GATE, "old.csv r.csv")],
)
def test_verify_checks_the_ledger_and_is_no_way_to_ask_anew(shop, line, files):
    shop.write("old.csv", wrong=10)
    shop.write(wrong=5)
    assert shop.run(f"{line} --out c.json --report c.html").status == 0
    for stored in ("c.json", "c.html"):
        assert shop.run(f"verify {stored} {files} --json").json["scope"] == "recounted"
    shop.write(wrong=0)
    better = shop.run(f"verify c.json {files}")
    shop.write(wrong=150)
    assert shop.run(f"verify c.json {files}") == better
    assert better.status == 3

    certificate = json.loads(Path("c.json").read_text())["certificate"]
    certificate["lower"] = certificate["observed"] = certificate["inputs"]["required"] = 0.95
    assert "not proven by look 1" in verify(certificate).faults[0]
    shutil.move("h", "moved")
    assert "--holdout" in verify("c.json").unchecked[0]
    assert "the ledger in moved" in shop.run("verify c.json --holdout moved").out


def test_python_takes_values_in_order_or_by_name(tmp_path):
    sealed = Holdout.create([f"question {n}" for n in range(300)], tmp_path, looks=6)
    items = sealed.sealed_items
    assert Holdout(tmp_path).sealed_items == items
    new = {item: n % 20 > 0 for n, item in enumerate(items)}
    old = [n % 4 > 0 for n in range(150)]
    answer = sealed.check(scores=list(new.values()), require=0.8)
    assert answer
    assert verify(answer)
    assert sealed.check(scores=new | dict.fromkeys(sealed.open_items, False), require=0.8).repeated
    assert sealed.check(scores={"old": old, "new": new}, baseline="old")
    assert not sealed.check(scores={"old": old, "new": new}, baseline="new", margin=0.02)
    assert sealed.check(losses=[n % 7 for n in range(150)], range=(0, 10), require=4.5)
    for faulty in ({"scores": old[1:]}, {"scores": old, "delta": 0.2}, {"scores": old, "rnage": 1}):
        with pytest.raises(InputError):
            sealed.check(require=0.5, **faulty)
    assert sealed.looks_left == 2
    assert verify(sealed.open(scores=new))


def test_a_gate_takes_a_frame_that_names_its_items(tmp_path):
    frame = pl.DataFrame({"id": range(200), "old": [0.5] * 200, "new": [0.9] * 200})
    sealed = Holdout.create(frame.select("id"), tmp_path)
    assert sealed.check(scores=frame.reverse(), baseline="old").question.startswith(
        "true score of 'new' minus that of 'old'"
    )
    assert sealed.check(scores=frame, baseline="old").repeated


def test_a_gap_among_booleans_changes_no_word(tmp_path):
    def asked(folder, first):
        sealed = Holdout.create(range(100), tmp_path / folder)
        return sealed.check(scores=[first] + [False] * 49, require=0.5).to_dict()

    assert asked("a", None) == asked("b", True)


def test_a_score_for_one_class_needs_that_class_named(tmp_path):
    sealed = Holdout.create(range(400), tmp_path)
    asked = {"truth": ["a", "b"] * 100, "scores": [0.9, 0.2] * 100, "require": 0.2}
    with pytest.raises(InputError, match="positive="):
        sealed.check(metric="brier", **asked)
    assert sealed.check(metric="brier", positive="a", **asked).look == 1
    assert sealed.check(metric="auc", positive="a", **asked)
    assert not sealed.check(metric="auc", positive="b", **asked)


def test_a_log_is_matched_by_its_own_ids(command):
    command("holdout create d --out h", d="doc_id\n" + "".join(f"{n}\n" for n in range(200)))
    entry = {"doc": {}, "doc_hash": "x", "filter": "none", "metrics": ["acc"], "resps": []}
    lines = [json.dumps(entry | {"doc_id": n, "doc_hash": f"x{n}", "acc": 1.0}) for n in range(200)]
    ran = command("certify log --holdout h --require 0.9", log="\n".join(lines))
    assert ran.out.startswith("Proven: true score is at least 90.0%, with 95% confidence.")
    assert not ran.err


@pytest.mark.parametrize("index_name", ["id", None])
def test_a_series_of_the_open_items_results_is_not_taken_for_the_sealed(tmp_path, index_name):
    sealed = Holdout.create(pd.DataFrame({"id": [f"q{n}" for n in range(200)]}), tmp_path)

    def right_on(names):
        return pd.Series(True, index=pd.Index(list(names), name=index_name))

    with pytest.raises(InputError, match="names a sealed item"):
        sealed.check(scores=right_on(sealed.open_items.id), require=0.9)
    mixed = [*sealed.open_items.id[1:], sealed.sealed_items.id.iloc[0]]
    with pytest.raises(InputError, match="lacks some"):
        sealed.check(scores=right_on(mixed), require=0.9)
    assert sealed.check(scores=right_on(sealed.sealed_items.id[::-1]), require=0.9).look == 1
    assert sealed.check(scores=sealed.sealed_items.id != "", require=0.9).repeated


def test_a_series_row_numbers_are_not_taken_for_the_items_names(tmp_path):
    frame = pd.DataFrame({"id": range(1, 401)})
    sealed = Holdout.create(frame, tmp_path)
    assert set(sealed.sealed_items.id) <= set(frame.index)
    frame["ok"] = frame.id.isin(sealed.open_items.id)
    with pytest.raises(InputError, match="400 values for 200"):
        sealed.check(scores=frame.ok, require=0.3)
    assert not sealed.check(scores=frame.set_index("id").ok, require=0.3)


def test_a_refusal_does_not_tell_how_many_items_are_lacking_or_which(shop):
    def refusal(items):
        Path("r.csv").write_text("id,ok\n" + "".join(f"{item},1\n" for item in items))
        return shop.ask()

    assert refusal(shop.sealed[1:]) == refusal(shop.sealed[:150])


def test_a_lacking_item_keeps_its_slice_or_is_refused_for_free(shop, read):
    rows = [f"{row['id']},{row['lang']},{row['lang']},1\n" for row in read("h/sealed.csv")]
    Path("r.csv").write_text("id,lang,topic,ok\n" + "".join(rows[10:]))
    refused = shop.ask(0.6, "--missing worst --by topic")
    assert (refused.status, "their 'topic'" in refused.err, shop.used) == (2, True, 0)
    assert shop.ask(0.6, "--missing worst --by lang").status == 0
    assert shop.ask(0.9, "--missing worst --by lang").status == 3


@pytest.mark.parametrize(
    ("options", "can_open"),
    [
        ({"metric": "recall"}, False),
        ({"metric": "macro-f1"}, False),
        ({"metric": "recall", "positive": "a"}, True),
        ({"metric": "macro-f1", "classes": ["a", "b"]}, True),
    ],
)
def test_a_first_look_at_classes_that_it_finds_leaves_no_room_to_open(tmp_path, options, can_open):
    sealed = Holdout.create(range(200), tmp_path, looks=2)
    labels = ["a", "b"] * 50
    for require in (0.5, 0.6):
        assert sealed.check(truth=labels, prediction=labels, require=require, **options)
    assert sealed.status()["can_open"] == can_open


def test_stand_ins_for_slices_are_not_taken_for_the_classes(tmp_path):
    sealed = Holdout.create(range(200), tmp_path)
    labels = [0, 1] * 50
    asked = {"truth": labels, "prediction": labels, "by": ["x"] * 50 + ["y"] * 50, "require": 0.5}
    assumptions = sealed.check(classes=[0, 1], **asked).certificate.assumptions
    assert NATURAL_SHARES in assumptions


def test_a_baselines_blank_prediction_is_no_error_in_the_challengers_favour(shop, read):
    rows = read("h/sealed.csv")
    Path("new.csv").write_text("id,p\n" + "".join(f"{row['id']},{row['y']}\n" for row in rows))
    Path("old.csv").write_text("id,p\n" + "".join(f"{row['id']},{row['y']}\n" for row in rows[:99]))
    line = "compare old.csv new.csv --truth y --baseline old --missing worst --holdout h"
    assert shop.run(line).status == 3


def test_a_gate_in_python_takes_results_as_compare_does_and_prints_as_the_command(shop):
    shop.write("old.csv", wrong=10)
    shop.write()
    shop.run(GATE)
    together = read_results(["old.csv", "r.csv"])
    for results in (together, [read_results("old.csv"), read_results("r.csv")]):
        answer = Holdout("h").check(scores=results, baseline="old", margin=0.05)
        assert answer.proven
        assert answer.repeated
    assert answer.to_markdown().strip() == shop.run(f"{GATE} --markdown").out.strip()
    assert verify(json.loads(answer.to_json()))


def test_verify_says_that_an_unproven_answer_claims_nothing(shop):
    shop.write(wrong=100)
    assert shop.ask(more="--out o.json").status == 3
    assert "claims nothing" in shop.run("verify o.json").err
