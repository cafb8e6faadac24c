import csv
import json
from pathlib import Path

import pytest

import errbound
from errbound.cli import run

TEXT = (Path(__file__).parents[1] / "fixtures" / "harbour.txt").read_text("utf-8")
FRESH = [
    f"the {who} {does} the {what} ."
    for who in ("pilot", "baker", "keeper", "seal")
    for does in ("leaves", "reads", "brings")
    for what in ("ferry", "bread", "letters")
]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a line in a folder with a text, fresh text and a model. Return status, out and err."""
    monkeypatch.chdir(tmp_path)
    Path("text").write_text(TEXT, "utf-8")
    Path("fresh").write_text("\n".join(FRESH))

    def call(line):
        return run(line.split()), *capsys.readouterr()

    assert call("lm train text --out model --order 2")[0] == 0
    return call


def test_train_says_what_it_chose_and_stored(command):
    status, out, _ = command("lm train text")
    assert status == 0
    assert "chosen by code length" in out.splitlines()[0]
    assert "nothing; --out MODEL" in out
    record = json.loads(command("lm train text --valid fresh --out m --weights fixed --json")[1])
    assert record["order"] == min(record["ladder"], key=lambda rung: rung["code_bits"])["order"]
    assert record["held_out_perplexity"] == pytest.approx(errbound.load("m").perplexity(FRESH))
    assert [len(level) for level in record["weights"]] == [1] * record["order"]


def test_score_certifies_and_verify_agrees(command):
    status, out, _ = command("lm score model fresh --json --out found --sentences rows")
    record = json.loads(out)
    assert status == 0
    assert record["perplexity"] == errbound.load("model").perplexity(FRESH)
    assert record["perplexity"] == pytest.approx(2 ** record["bits_per_word"])
    assert (record["tokens"], record["unknown"], record["certificate"]["n"]) == (36 * 7, 9, 36)
    rows = list(csv.DictReader(Path("rows").read_text().splitlines()))
    assert sum(float(row["bits"]) for row in rows) == pytest.approx(record["bits"])
    observed = sum(float(row["error"]) for row in rows) / 36
    assert observed == pytest.approx(record["certificate"]["observed"])
    assert command("verify found")[0] == 0
    assert command("lm score model fresh")[1].startswith("Perplexity is")


def test_the_gate(command):
    assert command("lm score model fresh --require 0.9")[0] == 0
    assert command("lm score model fresh --require 0.1")[0] == 3


@pytest.mark.parametrize("own", ["text", "fresh"])
def test_own_text_gets_a_perplexity_but_no_certificate(command, own):
    command("lm train text --valid fresh --out model")
    status, out, err = command(f"lm score model {own} --json")
    assert status == 0
    assert {"perplexity", "not_certified"} <= json.loads(out).keys()
    assert "certificate" not in json.loads(out)
    assert "No certificate" in err
    assert command(f"lm score model {own} --require 1")[0] == 3


def test_empty_lines_make_documents_the_unit(command):
    Path("parts").write_text("\n\n".join("\n".join(FRESH[i::6]) for i in range(6)))
    found = json.loads(command("lm score model parts --json")[1])["certificate"]
    assert (found["unit"], found["n"]) == ("document", 6)
    found = json.loads(command("lm score model parts --json --unit sentence")[1])["certificate"]
    assert (found["unit"], found["n"]) == ("sentence", 36)


def test_export_writes_what_train_does(command):
    command("lm train text --order 2 --arpa first")
    assert command("lm export model --arpa second")[0] == 0
    assert Path("first").read_bytes() == Path("second").read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lm train empty --out model", "empty is empty"),
        ("lm train text --valid empty --out model", "empty is empty"),
        ("lm train missing --out model", "cannot read missing"),
        ("lm train model", "model is"),
        ("lm train arpa", "ARPA model, not a corpus"),
        ("lm train text --out text", "is an input"),
        ("lm train text --out model --arpa ./model", "two outputs"),
        ("lm train text --out model --arpa nowhere/arpa", "cannot write"),
        ("lm train text --order 0", "the order"),
        ("lm train text --weights flat", "flat"),
        ("lm score model empty", "empty is empty"),
        ("lm score text model", "not an errbound model file; `errbound lm train"),
        ("lm score arpa text", "not an errbound model file"),
        ("lm score cut fresh", "damaged"),
        ("lm score model fresh --require 5", "--require"),
        ("lm score model fresh --delta 0", "delta"),
        ("lm score model fresh --out model", "is an input"),
        ("lm export model --arpa model", "is an input"),
        ("predict model fresh", "errbound lm score"),
        ("verify model", "holds no certificate"),
        ("verify model fresh", "holds no certificate"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(command, line, cause):
    command("lm export model --arpa arpa")
    Path("empty").write_text(" \n\n")
    Path("cut").write_bytes(Path("model").read_bytes()[:-40])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
