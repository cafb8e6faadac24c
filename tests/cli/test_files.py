"""Every command reads the same table however it was saved, and a failure loses nothing."""

import gzip
import io
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from errbound.io import content, limits

QUICK = "--family bayes --json"


def german(text):
    """As Excel saves it there, with a title."""
    body = text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    return ("Übersicht" + ";" * text.partition("\n")[0].count(",") + "\r\n\r\n" + body).encode(
        "cp1252"
    )


@pytest.fixture
def clean(patients):
    X, y = patients(90)
    days = [f"2026-{1 + n % 12:02}-{1 + n % 28:02}" for n in range(90)]
    return X.assign(day=days, code=["007", "7", "08"] * 30, outcome=y).to_csv(index=False)


def test_fit_predict_and_verify_agree_on_a_resaved_table(command, clean):
    first = command(f"fit a --target outcome --out m {QUICK}", a=clean, b=german(clean))
    second = command(f"fit b --target OUTCOME {QUICK}")
    assert second.json["certificate"] == first.json["certificate"]
    (line,) = [line for line in second.err.splitlines() if line.startswith("Notice: b:")]
    assert all(option in line for option in ("--encoding", "--delimiter", "--header", "--decimal"))
    piped = command(f"fit - --target outcome {QUICK}", stdin=gzip.compress(clean.encode()))
    assert piped.json["certificate"] == first.json["certificate"]

    pl.read_csv("a", schema_overrides={"code": pl.String}, try_parse_dates=True).write_parquet("p")
    Path("n").write_text(clean.partition("\n")[2])
    expected = command("predict m a --probabilities").out
    for name in "bpn":
        assert command(f"predict m {name} --probabilities").out == expected
        assert command(f"verify m {name}").out.startswith("Verified (recounted)")


def test_predict_reads_by_the_stored_types(command):
    rows = [(f"{1 + n % 28}/{1 + n % 12}/2026", ["007", "7"][n % 2]) for n in range(120)]
    text = "day,code,y\n" + "".join(f"{d},{c},{c}-{int(d.split('/')[1]) > 6}\n" for d, c in rows)
    assert command("fit a --target y --out m --family forest", a=text).status == 0
    new = "code,day\n7,02/11/2026\n7,11/02/2026\n"  # alone, numbers and dates of either order
    assert command("predict m b", b=new).out.split() == ["prediction", "7-True", "7-False"]
    assert "line 2, column 'day'" in command("predict m b", b="code,day\n7,soon\n").err


def test_predict_streams_and_a_late_fault_spares_the_old_output(command, clean, monkeypatch):
    command(f"fit a --target outcome --out m {QUICK}", a=clean)
    whole = command("predict m a --probabilities").out
    monkeypatch.setattr(content, "_CHUNK", 500)
    assert command("predict m a --probabilities").out == whole
    ragged = command("predict m b --probabilities", b=clean + "1,2\n")
    assert (ragged.status, ragged.out) == (2, whole)
    assert command("predict m b --out old", old="kept").status == 2
    assert Path("old").read_text() == "kept"
    assert command("predict m b", b=clean.partition("\n")[0]).out == "prediction\n"


def test_verify_reads_a_file_with_the_options_of_its_fit(command, clean):
    options = "--last-row 91 --na unknown"
    ran = command(f"fit a --target outcome --out m {options} {QUICK}", a=clean + "Source: us\n")
    assert "--na 'unknown' matches no cell" in ran.err
    assert command("verify m a").out.startswith("Verified (recounted)")


def test_a_wide_libsvm_file_stays_sparse(command):
    y = np.arange(150) % 2
    X = sparse.random(150, 300_000, 2e-5, "lil", random_state=np.random.default_rng(0))
    X[np.arange(150), 1500 + y] = 1
    dump_svmlight_file(X.tocsr(), y, "a", zero_based=False)
    ran = command("fit a --out m --family discriminant --json")
    assert "sparse" in ran.err
    assert ran.json["certificate"]["upper"] < 0.1
    assert command("verify m a").out.startswith("Verified (recounted)")
    new = "0 1502:1 900000:4\n0 1501:1\n"
    assert command("predict m b", b=new).out.split() == ["prediction", "1", "0"]
    assert "counts its features from 0" in command("predict m b", b="0 0:1\n").err


def test_a_wide_arff_file_keeps_its_label_and_ignored_columns_out(command):
    head = "@relation r\n" + "".join(f"@attribute w{n} {{0,1}}\n" for n in range(1200)) + "@data\n"
    flips = np.random.default_rng(0).integers(2, size=120)
    rows = "".join(f"{{{n % 9 + 5} 1{',900 1,1199 1' * flip}}}\n" for n, flip in enumerate(flips))
    fit = "fit a --target w900 --out m --family discriminant --json"
    assert command(fit, a=head + rows).json["certificate"]["upper"] < 0.2
    assert command(f"{fit} --ignore w1199").json["certificate"]["upper"] > 0.45
    assert command("verify m a").out.startswith("Verified (recounted)")
    assert "other columns" in command("predict m b", b=head.replace("w7 ", "v ") + rows).err


@pytest.mark.parametrize(
    ("truth", "prediction"),
    [
        ("1 0", "1.0 0.0"),
        ("yes no", "TRUE FALSE"),
        ("Yes No", "1 0"),
        ("Cat dog", "cat DOG"),
        ("+1 -1", "1 -1"),
        ("1 0", "1.000000000000000000e+00 0.000000000000000000e+00"),
        ("1 0", "\uff11 \uff10"),
    ],
)
def test_spellings_of_a_label_agree(command, truth, prediction):
    (t, u), (p, q) = truth.split(), prediction.split()
    text = "t,p\n" + f"{t},{p}\n{u},{q}\n" * 10 + f"{t},{q}\n"
    line = "certify f --truth T --prediction p --json"
    assert command(line, f=text).json["certificate"]["observed"] == 1 / 21
    found = command(f"{line} --metric recall --positive {t.upper()}").json["certificate"]
    assert found["observed"] == 10 / 11


@pytest.mark.parametrize(
    "words", [("yes", "no"), ("TRUE", "FALSE"), ("100%", "0%"), ("1,0", "0,0")]
)
def test_outcomes_in_words(command, words):
    text = "id;right\n" + "".join(f"{n};{words[n % 4 == 0]}\n" for n in range(40))
    ran = command("certify - --score right --binary --json", stdin=text)
    assert ran.json["certificate"]["observed"] == 0.75


def test_results_commands_agree_on_a_resaved_table(command):
    text = "item,a,b\n" + "".join(f"q{n},{n % 7 / 8},{n % 5 / 8}\n" for n in range(60))
    for line in ("certify {} --loss a", "compare {} --losses", "monitor {} --loss a"):
        one = command(line.format("f") + " --json", f=text, g=german(text)).json
        other = command(line.format("g") + " --json").json
        assert one["certificate"] == other["certificate"]
    command("certify h --loss a --last-row 61 --out c", h=text + "end\n")
    assert command("verify c h").out.startswith("Verified (recounted)")


def zipped(name, size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr(name, b" " * size)
    return file.getvalue()


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        ("fit f --target y", "y," + "a" * 20_000, "line longer than the limit"),
        ("fit f --target y", gzip.compress(b"1,2\n" * 50_000), "unpacks to over"),
        ("fit f --target y", zipped("xl/workbook.xml", 200_000), "unpacks to over"),
        ("fit f --target y", ",".join(["y", *(f"c{n}" for n in range(300))]) + "\n", "limit"),
        ("fit f", "1 1:1 99999999:1\n", "past the limit"),
        ("fit f", "1 1:1 90:1\n0 2:1\n" * 50, "over the limit of 1,000 cells"),
        ("predict f f", zipped("manifest.json", 200_000), "unpacks to over"),
    ],
)
def test_limits(command, monkeypatch, line, text, cause):
    small = {"LINE_BYTES": 10_000, "UNPACKED_BYTES": 10_000, "COLUMNS": 100, "FILLED_CELLS": 1000}
    for name, limit in small.items():
        monkeypatch.setattr(limits, name, limit)
    ran = command(line, f=text)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert cause in ran.err


@pytest.mark.parametrize(
    "line",
    [
        "fit f --target y --out {}",
        "predict m f --out {}",
        "certify f --loss x --out {}",
        "compare f --losses --out {}",
        "monitor f --loss x --state {}",
        "rerank train f --out {}",
        "rerank apply m f --out {}",
        "lm train f --out {}",
        "pcfg train f --out {}",
        "pcfg parse m f --out {}",
    ],
)
def test_a_bad_output_is_found_before_the_input_is_read(command, line):
    assert "is an input" in command(line.format("./f"), f="\0 unreadable", m="\0").err
    assert "cannot write" in command(line.format("nowhere/out")).err
    assert Path("f").read_text() == "\0 unreadable"


WRITER = """
import sys, time, pathlib
from errbound.io.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half" * 10000)
    print(flush=True)
    time.sleep(60)
"""


def test_a_kill_spares_the_old_file(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        writer.send_signal(signal.SIGKILL)
    assert path.read_text() == "old"
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_RDWR))
    except (AttributeError, OSError):
        return  # there are no unnamed files here, so a hidden draft stays
    assert list(tmp_path.iterdir()) == [path]
