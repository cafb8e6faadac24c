import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errbound import CertifiedClassifier, load, save, verify
from errbound.cli import run

FIT = "fit data.csv --target outcome"
QUICK = f"{FIT} --family bayes"


@pytest.fixture
def data(patients, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = patients(240)
    (frame := X.assign(outcome=y)).to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def call(capsys, data):
    def call(command, status=0):
        got, captured = run(command.split()), capsys.readouterr()
        assert got == status, captured.err
        return captured

    return call


def test_fit_says_the_claim_first_and_then_the_rest(call, fitted):
    out, err = call(f"{FIT} --ladder")
    assert out.startswith(f"{fitted.certificate_}\n")
    for part in (
        "Estimated error",
        "Always guessing",
        "Chosen",
        "Assumes:",
        "upstream",
        "bits needed for an unseen label",
    ):
        assert part in out
    assert "2 numeric ('age', 'dose') and 1 categorical ('ward')" in err
    assert "Nothing was stored" in err


def test_json_has_the_certificate_that_python_gives(call, fitted):
    out = call(f"{FIT} --json --jobs -1").out
    assert json.loads(out)["certificate"] == fitted.certificate_.to_dict()
    Path("fit.json").write_text(out)
    assert "arithmetic only" in call("verify fit.json").out
    assert "needs the model" in call("verify fit.json data.csv", 2).err
    record = json.loads(out)["certificate"]
    Path("edited.json").write_text(json.dumps(record | {"upper": record["upper"] - 1e-9}))
    assert not json.loads(call("verify edited.json --json", 3).out)["verified"]


def test_predict_matches_names_and_takes_unseen_categories(call, data, fitted):
    call(f"{FIT} --out m")
    new = data.iloc[::-1, ::-1].assign(ward=["south", "east"] * 120)
    new.to_csv("new.tsv.gz", sep="\t", index=False)
    out, err = call("predict m new.tsv.gz --probabilities")
    written = pd.read_csv(io.StringIO(out))
    assert written["prediction"].tolist() == fitted.predict(new).tolist()
    assert np.allclose(written["probability_well"], fitted.predict_proba(new)[:, 1])
    assert "'ward' is a new or rare category in 50.0%" in err
    call("predict m new.tsv.gz --out p.csv")
    assert pd.read_csv("p.csv").equals(written[["prediction"]])


def test_predict_reads_by_the_stored_types(call, data):
    data.assign(ward=np.where(data["outcome"] == "sick", "007", "7")).to_csv(
        "data.csv", index=False
    )
    call(f"{QUICK} --out m")
    Path("new.csv").write_text("age,dose,ward\n50,,7\n")
    assert call("predict m new.csv").out == "prediction\nwell\n"
    Path("new.csv").write_text("age,dose,ward\n")
    assert call("predict m new.csv").out == "prediction\n"
    Path("new.csv").write_text("age,dose,ward\nold,1,7\n")
    assert "line 2, column 'age'" in call("predict m new.csv", 2).err


def test_verify_recounts_with_groups_ignored_columns_and_gaps(call, data):
    data = data.assign(
        bed=data.index % 40, note="x", outcome=data["outcome"].mask(data.index < 5, "?")
    )
    data.to_csv("data.csv", index=False)
    out, err = call(f"{QUICK} --out m --group bed --ignore note --na ? --seed 4 --delta 0.1")
    assert "averaged over groups" in out
    assert "Left out 5 rows" in err
    assert "arithmetic only" in call("verify m").out
    out = call("verify m data.csv").out
    assert "arithmetic only" not in out
    assert "as recorded" in " ".join(out.split())
    assert "independently" in out.partition("Not checked")[2]
    call("verify m data.csv --require 0.01", 3)
    data.iloc[::-1].to_csv("other.csv", index=False)
    assert "data differs" in call("verify m other.csv", 3).out


def test_a_model_from_python_works_in_the_command(call, fitted):
    save(fitted, "m")
    assert json.loads(call("verify m data.csv --json").out)["scope"] == "recounted"


def test_require_is_a_gate(call):
    Path("m").write_text("old")
    assert "Not met" in call(f"{QUICK} --out m --require 0.01", 3).err
    assert Path("m").read_text() == "old"
    call(f"{QUICK} --out m --require 0.5")
    call("verify m")


def test_users_text_stays_text(call, data):
    labels = data["outcome"].map({"sick": "=1+1", "well": "-1"})
    data.assign(outcome=labels).rename(columns={"age": "[red]\x1b[2J"}).to_csv(
        "data.csv", index=False
    )
    assert "[red]\\x1b[2J" in call(f"{QUICK} --out m").err
    assert set(call("predict m data.csv").out.split()) == {"prediction", "'=1+1", "-1"}
    assert set(call("predict m data.csv --raw").out.split()) == {"prediction", "=1+1", "-1"}


@pytest.mark.parametrize(
    ("change", "command", "cause"),
    [
        (None, "fit data.csv --target outcom", "did you mean 'outcome'"),
        (None, f"{FIT} --ignore nothing", "no column 'nothing'"),
        (None, f"{FIT} --group outcome", "no other role"),
        (None, f"{FIT} --delta 1.5", "delta"),
        (None, f"{FIT} --require 5", "--require"),
        (None, f"{FIT} --colour", "--colour"),
        (None, "fit data.csv", "--target"),
        (None, "fit absent.csv --target outcome", "cannot read"),
        (None, "fit data.csv --target dose --task classification", "too many"),
        (lambda d: d.assign(outcome="well"), FIT, "one class"),
        (lambda d: d.assign(outcome=None), FIT, "too few rows"),
        (lambda d: d.head(5), FIT, "too few rows"),
        (lambda d: d.head(0), FIT, "too few rows"),
        (lambda d: d.assign(age=np.inf), FIT, "infinite"),
        (None, "predict data.csv data.csv", "not an errbound model"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_output(call, data, change, command, cause):
    if change:
        change(data).to_csv("data.csv", index=False)
    Path("m").write_text("old")
    out, err = call(f"{command} --out m", 2)
    assert (out, len(err.splitlines()), Path("m").read_text()) == ("", 1, "old")
    assert cause in err


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("data.csv", "is an input"),
        ("no/m", "cannot write"),
        (".", "folder"),
        ("m" * 300, "too long"),
    ],
)
def test_a_bad_output_is_refused(call, out, cause):
    assert cause in call(f"{FIT} --out {out}", 2).err


def test_progress_is_drawn_on_a_terminal(data):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "errbound", *QUICK.split(), "--json"]
    out = subprocess.check_output(command, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    assert b"Fitting" in os.read(ours, 4096)
    os.close(ours)
    assert "certificate" in json.loads(out)


def test_python_reads_a_frame_as_the_command_read_the_file(call, data):
    sick = data["outcome"] == "sick"
    data = data.assign(
        flag=sick.map({True: "true", False: "false"}), dose=data["dose"].mask(sick, -999)
    )
    data.to_csv("data.csv", index=False)
    call(f"{FIT} --out m --na=-999")
    written = pd.read_csv(io.StringIO(call("predict m data.csv --probabilities").out))
    frame, model = pd.read_csv("data.csv"), load("m")
    assert frame["flag"].dtype == bool
    assert np.allclose(model.predict_proba(frame)[:, 0], written["probability_sick"], atol=1e-12)
    assert verify(model, frame, frame["outcome"])


def test_two_spellings_of_a_group_or_label_are_one(call, data):
    tail = np.where(data.index < 120, "", ".0")
    bed, label = (
        (data.index % 30).astype(str) + tail,
        np.where(data["outcome"] == "sick", "1", "0") + tail,
    )
    data.assign(bed=bed, outcome=label).to_csv("data.csv", index=False)
    out, err = call(f"{QUICK} --group bed --json")
    assert (json.loads(out)["certificate"]["n"], json.loads(out)["classes"]) == (10, ["0", "1"])
    assert "merged" in err


def test_a_model_without_names_reads_a_file_without_a_header_by_position(call):
    X = np.random.default_rng(0).normal(size=(30, 2))
    save(CertifiedClassifier(family="bayes").fit(X, (X[:, 0] > 0) * 1.0), "m")
    np.savetxt("new.csv", X, delimiter=",")
    assert "no header" in call("predict m new.csv").err
    np.savetxt("new.csv", np.c_[X, X[:, 0] > 0], "%s", ",", header="a,b,y", comments="")
    assert "as recorded" in " ".join(call("verify m new.csv --target y").out.split())


def test_all_rows_prints_the_model_and_both_terms_and_verifies(call):
    out = call(f"{FIT} --all-rows --family tree").out
    assert out.split("\n\n")[2].startswith("The model:\n")
    assert "penalty" not in out
    out = call(f"{FIT} --all-rows --family tree --out m --ladder").out
    for part in ("Occam bound", "pilot slice of 30", "if age >", "penalty", "* tree"):
        assert part in out
    assert "the stored model has bits =" in call("verify m").out
    assert "as recorded" in " ".join(call("verify m data.csv").out.split())
    assert "no certificates" in call(f"{FIT} --criterion occam --family tree").out
    assert json.loads(call(f"{FIT} --all-rows --json").out)["readable"]


def test_a_readable_family_prints_its_goal_and_no_candidates(call):
    out = call(f"{FIT} --family linear --metric balanced-error").out
    for part in ("The model:\n", "if the sum is above", "1 / (1 + exp(", "the goal: "):
        assert part in out
    assert "Candidates tried" not in out
