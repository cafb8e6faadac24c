"""The ledger shows edits and merges, and outlives line endings, versions and rival looks."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from errbound import Holdout, verify

STORED = Path(__file__).parents[2] / "fixtures" / "holdout"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("ledger.jsonl", lambda text: text.replace('"looks":4', '"looks":40')),
        ("ledger.jsonl", lambda text: text.replace('"not proven"', '"proven"')),
        ("ledger.jsonl", lambda text: "".join(text.splitlines(True)[:-1])),
        ("ledger.jsonl", lambda text: "".join(text.splitlines(True)[:-2])),
        ("ledger.jsonl", lambda text: text + "<<<<<<< HEAD\n"),
        ("ledger.jsonl", lambda text: ""),
        ("sealed.digests", lambda text: ""),
        ("sealed.csv", lambda text: text.replace("fr", "en", 1)),
    ],
)
def test_an_edit_shows(shop, name, change):
    shop.write(wrong=100)
    shop.ask()
    path = Path("h", name)
    path.write_text(change(path.read_text()))
    for ran in (shop.ask(0.1), shop.run("holdout status h")):
        assert (ran.status, "edited" in ran.err) == (2, True)


@pytest.mark.parametrize("require", [0.8, 0.9])
def test_a_merge_of_two_branches_shows_even_if_they_asked_alike(shop, require):
    shutil.copytree("h", "base")
    shop.write(wrong=100)
    shop.ask()
    shutil.move("h", "theirs")
    shutil.move("base", "h")
    shop.write(wrong=101)
    shop.ask(require)
    for name in ("ledger.jsonl", "sealed.digests"):
        lines = [
            *Path("h", name).read_text().splitlines(),
            *Path("theirs", name).read_text().splitlines(),
        ]
        Path("h", name).write_text("\n".join(dict.fromkeys(lines)))
    assert "merged" in shop.ask(0.1).err


def test_it_only_grows_and_survives_other_line_endings(shop):
    shop.write()
    shop.ask()
    for path in Path("h").glob("[lso]*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    before = Path("h/ledger.jsonl").read_bytes()
    assert shop.ask(more="--json").json["repeated"]
    assert shop.ask(0.7, "--json").json["look"] == 2
    assert Path("h/ledger.jsonl").read_bytes().startswith(before)


def test_looks_at_once_take_turns(tmp_path):
    sealed = Holdout.create(range(100), tmp_path)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: sealed.check(scores=[True] * 50, require=n / 10), range(4))
        assert sorted(answer.look for answer in answers) == [1, 2, 3, 4]


def test_a_stored_ledger_goes_on_and_a_later_version_is_named(command):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    assert verify("proven.json", "results.csv").recounted
    answers = [row["answer"] for row in Holdout("sealed").status()["answers"]]
    assert answers == ["not proven", "proven"]
    ran = command("certify results.csv --score ok --binary --require 0.5 --holdout sealed --json")
    assert ran.json["level"] == pytest.approx(0.05 / 5 / 8)
    ledger = Path("sealed/ledger.jsonl")
    ledger.write_text(ledger.read_text().replace('"version":1', '"version":2'))
    assert "upgrade errbound" in command("holdout status sealed").err
