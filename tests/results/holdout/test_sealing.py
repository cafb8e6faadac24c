"""The split: nothing is lost or changed, and nothing that is tied lies in both parts."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from errbound import Holdout, Notice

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
