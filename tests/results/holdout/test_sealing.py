"""The split: nothing is lost or changed, and nothing that is tied lies in both parts."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from errbound import Holdout, InputError, Notice, select

ODD = ["007", "  indented\n\tcode ", 'say "hi", twice', "=1+1", "NA", "1.50", "", "e\u0301"]


def test_cells_are_copied_exactly(command, read):
    rows = [{"id": f"{n:04}", "text": ODD[n % 8], "n": str(n * n)} for n in range(40)]
    with Path("d.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    assert command("holdout create d.csv --out h --share 0.25").status == 0
    assert len(read("h/sealed.csv")) == 10
    assert sorted(read("h/open.csv") + read("h/sealed.csv"), key=lambda row: row["id"]) == rows
    assert "a hold-out already" in command("holdout create d.csv --out h").err
    assert "at least 10 sealed" in command("holdout create d.csv --out g --share 0.1").err


def test_decimal_commas_keep_their_meaning(command):
    rows = "".join(f"q{n};{n},25\n" for n in range(100))
    command("holdout create d --out h", d="id;amount\n" + rows)
    assert Path("h/open.csv").read_text().startswith("id;amount")
    guesses = "id,guess\n" + "".join(f"q{n},{n}.5\n" for n in range(100))
    line = "certify p --truth amount --prediction guess --cap 1 --require 0.5 --holdout h"
    assert command(line, p=guesses).status == 0


def test_lists_in_json_lines_are_kept(command):
    rows = [{"id": f"q{n}", "ask": f" {n}? ", "choices": ["a", str(n)]} for n in range(30)]
    command("holdout create d --out h", d="\n".join(map(json.dumps, rows)))
    sealed = Holdout("h")
    assert sorted(sealed.open_items + sealed.sealed_items, key=lambda r: int(r["id"][1:])) == rows


def test_groups_stay_whole_and_count_once(tmp_path):
    frame = pd.DataFrame({"id": range(600), "patient_id": np.arange(600) % 60})
    with pytest.warns(Notice, match="Grouped by 'patient_id'"):
        sealed = Holdout.create(frame, tmp_path)
    assert not set(sealed.open_items.patient_id) & set(sealed.sealed_items.patient_id)
    assert not sealed.check(scores=[True] * 300, require=0.9)
    certificate = sealed.check(scores=[True] * 300, require=0.7).certificate
    assert (certificate.n, certificate.group_column) == (30, "patient_id")


def test_copies_stay_with_their_originals(tmp_path):
    values = np.random.default_rng(0).normal(size=(100, 3)).round(5)
    frame = pl.DataFrame(np.vstack([values, values[:40]]), ["a", "b", "c"]).with_row_index("id")
    with pytest.warns(Notice, match="40 of 140 rows"):
        sealed = Holdout.create(frame, tmp_path)
    assert not set(sealed.open_items["a"]) & set(sealed.sealed_items["a"])
    assert sealed.status()["sealed_units"] == 50


@pytest.mark.parametrize(
    "items",
    [
        list(range(30)),
        [[n, f" {n}"] for n in range(30)],
        [{"q": f"{n:03}", "a": n / 7, "tags": [n], "note": None} for n in range(30)],
    ],
)
def test_items_come_back_as_they_were_given(tmp_path, items):
    made = Holdout.create(items, tmp_path)
    again = Holdout(tmp_path)
    assert (again.open_items, again.sealed_items) == (made.open_items, made.sealed_items)


def test_a_model_fitted_on_the_open_part_is_checked_on_the_sealed(command, patients):
    X, y = patients(400)
    X.assign(outcome=y).sort_values("outcome").to_csv("d.csv", index=False)
    assert "'id' was added" in command("holdout create d.csv --out h").err
    assert command("fit h/open.csv --target outcome --family bayes --out m").status == 0
    command("predict m h/sealed.csv --keep id --out p.csv")
    line = "certify p.csv --truth outcome --prediction prediction --holdout h --require"
    assert (command(f"{line} 0.35").status, command(f"{line} 0.05").status) == (0, 3)


RECORDS = [
    {"question": f" {n}?\n", "answer": n, "choices": [n, "b"], "meta": {"hard": n % 2 == 0}}
    for n in range(30)
]


def test_a_scorer_gets_the_same_items_from_json_before_and_after_sealing(command):
    made = command("holdout create d.jsonl --out h", **{"d.jsonl": as_json_lines(RECORDS)})
    assert "Work on h/open.jsonl" in made.err
    assert "passed over" not in made.err
    holdout = Holdout("h")
    both = sorted(holdout.open_items + holdout.sealed_items, key=lambda item: item["answer"])
    assert both == [{"id": item["id"], **r} for item, r in zip(both, RECORDS, strict=True)]
    known = select(lambda _, item: item in holdout.open_items, ["p"], "h/open.jsonl")
    assert known.certificate.observed == 1
    assert holdout.check(scores={item["id"]: True for item in both}, require=0.5)

    Path("h/sealed.jsonl").write_text(as_json_lines(holdout.open_items))
    assert "sealed.jsonl was edited" in command("holdout status h").err


def as_json_lines(records):
    return "\n".join(map(json.dumps, records))


def test_each_line_of_a_text_file_is_an_item(tmp_path):
    lines = [f"What is {n} plus 2, please?" for n in range(30)]
    (tmp_path / "d.txt").write_text("\n".join(lines))
    holdout = Holdout.create(tmp_path / "d.txt", tmp_path / "h")
    assert sorted(holdout.open_items + holdout.sealed_items) == sorted(lines)


@pytest.mark.parametrize(
    "item_of",
    [
        lambda n, user: {"id": n, "meta": {"user_id": user}},
        lambda n, user: SimpleNamespace(number=n, user_id=user),
        lambda n, user: SimpleNamespace(number=n, meta={"user_id": user}),
    ],
)
def test_a_group_inside_an_item_is_found(tmp_path, item_of):
    items = [item_of(n, f"u{n % 40}") for n in range(400)]
    with pytest.warns(Notice, match="Grouped by .*user_id"):
        holdout = Holdout.create(items, tmp_path)
    assert holdout.status()["sealed_units"] == 20
    assert not holdout.check(scores=[True] * 200, require=0.9)
    assert holdout.check(scores=[True] * 200, require=0.5).certificate.n == 20


def test_inner_fields_are_not_added_to_the_items(tmp_path):
    made = Holdout.create(RECORDS, tmp_path)
    assert Holdout(tmp_path).open_items == made.open_items


@pytest.mark.parametrize("form", [list, pd.DataFrame, pl.DataFrame])
def test_select_refuses_sealed_items_until_the_holdout_is_retired(tmp_path, form):
    made = Holdout.create(form([{"id": n} for n in range(40)]), tmp_path)
    calls = []

    def score(candidate, item):
        calls.append(item)
        return True

    for items in (made.sealed_items, Holdout(tmp_path).sealed_items, tmp_path / "sealed.csv"):
        with pytest.raises(InputError, match="these items are sealed"):
            select(score, ["p"], items)
    assert calls == []
    assert select(score, ["p"], made.open_items).calls == 20
    made.open(scores=[True] * 20)
    assert select(score, ["p"], made.sealed_items).calls == 20


def test_a_list_of_sealed_items_does_not_show_them(tmp_path):
    assert repr(Holdout.create(RECORDS, tmp_path).sealed_items) == "<15 sealed items>"
