"""`--keep` copies a cell exactly, and JSON is never taken for delimited text."""

import csv
import io

import pandas as pd
import pytest

import errbound

IDS = [" a ", "b  ", "007"]


@pytest.fixture
def kept(command, fitted):
    errbound.save(fitted, "m")

    def ids_from(name):
        ran = command(f"predict m {name} --keep id")
        return [row["id"] for row in csv.DictReader(io.StringIO(ran.out))]

    return ids_from


@pytest.mark.parametrize("last_ward", ["east", "two\nlines"])
def test_blanks_are_kept(kept, last_ward):
    frame = pd.DataFrame({"id": IDS, "age": 50, "dose": 1, "ward": ["a,b", "east", last_ward]})
    frame.to_csv("rows.csv", index=False)
    frame.to_excel("rows.xlsx", index=False, engine="xlsxwriter")
    assert kept("rows.csv") == IDS
    assert kept("rows.xlsx") == IDS


def test_json_booleans_are_kept(kept):
    frame = pd.DataFrame({"id": [True, "True", False], "age": 50, "dose": 1, "ward": "east"})
    frame.to_json("rows.jsonl", orient="records", lines=True)
    assert kept("rows.jsonl") == ["true", "True", "false"]


@pytest.mark.parametrize("top", ["# run 3", "// run 3", "```json", "Loading the model"])
def test_text_above_json_is_named(command, top):
    ran = command("certify f --score ok", f=top + '\n{"id": 1, "ok": 1}' * 5)
    assert (ran.status, "is JSON from line 2 on" in ran.err) == (2, True)
