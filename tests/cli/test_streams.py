"""Outputs that name stdout, closed streams, and a want of memory."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import errbound

FIXTURES = Path(__file__).parents[1] / "fixtures"
CERTIFY = "certify losses.csv --loss loss"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd and ulimit -v")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    for name in ("losses.csv", "patients.csv", "harbour.txt"):
        shutil.copy(FIXTURES / name, tmp_path)
    monkeypatch.chdir(tmp_path)

    def call(line, before=""):
        words = f"{before} {shlex.quote(sys.executable)} -m errbound {line}"
        return subprocess.run(["bash", "-c", words], capture_output=True, text=True, check=False)

    return call


@pytest.mark.parametrize("out", ["/dev/stdout >> log", "/dev/fd/3 3>> log"])
def test_a_log_keeps_its_past(shell, out):
    Path("log").write_text("earlier\n")
    ran = shell(f"{CERTIFY} --out {out}")
    past, record = Path("log").read_text().split("\n", 1)
    assert (ran.returncode, past, json.loads(record)["certificate"]["n"]) == (0, "earlier", 40)
    assert "True loss" in ran.stdout + ran.stderr


def test_a_model_sent_to_stdout_is_whole(shell):
    ran = shell("lm train harbour.txt --out - >> model")
    assert (ran.returncode, Path("-").exists()) == (0, False)
    assert errbound.load("model").kind == "ngram"


@pytest.mark.parametrize(
    ("line", "start"),
    [
        (f"{CERTIFY} --out - --json", "{"),
        (f"{CERTIFY} --report -", "<!doctype"),
        ("lm train harbour.txt --arpa -", "\\data\\"),
        (f"predict {FIXTURES / 'stumps.errbound'} patients.csv --out -", "prediction"),
    ],
)
def test_a_dash_is_stdout_and_has_it_alone(shell, command, line, start):
    ran = command(line)
    assert (ran.status, ran.out.lower().lstrip().startswith(start)) == (0, True)
    assert not Path("-").exists()
    assert start != "{" or ran.json["certificate"]["n"] == 40
    assert command(CERTIFY).out.startswith("True")


def test_stdout_takes_one_output_and_is_never_an_input(shell, command):
    assert "both stdout" in command(f"{CERTIFY} --out - --report /dev/stdout").err
    assert "an input" in shell(f"{CERTIFY} --out - >> losses.csv").stderr
    assert Path("losses.csv").read_bytes() == (FIXTURES / "losses.csv").read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("monitor <&-", "stdin"),
        ("certify - --loss loss <&-", "stdin"),
        (f"{CERTIFY} >&-", "stdout is closed"),
        ("--help >&-", "stdout is closed"),
        (f"{CERTIFY} --out - > /dev/full", "No space"),
    ],
)
def test_a_stream_that_is_needed_and_fails_gets_one_line(shell, line, cause):
    ran = shell(line)
    (said,) = ran.stderr.splitlines()
    assert (ran.returncode, cause in said) == (2, True)


@pytest.mark.parametrize("streams", ["<&- 2>&-", "2> /dev/full"])
def test_a_command_does_without_stderr(shell, streams):
    ran = shell(f"{CERTIFY} --require 0.001 --json {streams}")
    assert (ran.returncode, json.loads(ran.stdout)["certificate"]["n"]) == (3, 40)


def test_too_little_memory_to_load_a_library_is_one_line(shell):
    ran = shell(CERTIFY, before="ulimit -v 60000;")
    (said,) = ran.stderr.splitlines()
    assert (ran.returncode, "out of memory" in said) == (2, True)


def test_a_message_calls_a_dash_stdout(shell):
    ran = shell(f"predict {FIXTURES / 'stumps.errbound'} {FIXTURES / 'patients.csv'} --out -")
    assert "predictions to stdout." in ran.stderr


def test_a_report_is_written_though_the_reader_has_left(shell):
    ran = shell(f"{CERTIFY} --report r.html --require 0.001 | true", "set -o pipefail;")
    assert ran.returncode == 3
    assert "True loss" in Path("r.html").read_text()
