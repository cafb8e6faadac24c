"""The help names every metric, and messages use the words of the place where they are read."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import errbound
from errbound.cli import app
from errbound.metrics import METRICS
from errbound.results.reading import naming_keywords

FLAGS_THAT_CHOOSE = {"judged": "--judge", "pass": "--pass-at"}


@pytest.mark.parametrize("name", [kind.names[0] for kind in METRICS])
def test_the_help_of_metric_names_each_that_has_no_flag_of_its_own(name):
    arguments = app["certify"].assemble_argument_collection(parse_docstring=True)
    helps = {argument.name: argument.parameter.help for argument in arguments}
    has_flag = FLAGS_THAT_CHOOSE.get(name, f"--{name}") in helps
    assert has_flag or name in re.findall(r"[\w-]+", helps["--metric"])


def test_repeated_questions_are_called_items(command):
    rows = "".join(f"{n // 3},{n % 7 > 0:d}\n" for n in range(90))
    ran = command("certify f --score ok --out c", f="question_id,ok\n" + rows)
    assert "averaged over items" in ran.out
    assert "The items were drawn independently" in ran.out
    assert "group" not in ran.out.lower()
    certificate = errbound.Certificate.from_json(Path("c").read_text())
    assert "Items count equally" in certificate._repr_html_()


def test_an_error_in_python_names_keywords(tmp_path):
    path = tmp_path / "gaps.csv"
    path.write_text("old,new\n1,1\n,0\n0,1\n")
    with pytest.raises(errbound.InputError, match="pass missing='worst' or missing='common'"):
        errbound.compare(scores=errbound.read_results(path))
    cure = "column '--x' of a--b.csv: pass --group COLUMN, --range LOW HIGH or --independent"
    with pytest.raises(errbound.InputError) as caught, naming_keywords(group="groups"):
        raise errbound.InputError(cure)
    assert str(caught.value) == (
        "column '--x' of a--b.csv: pass groups='COLUMN', range=(LOW, HIGH) or independent=True"
    )


@pytest.mark.parametrize("call", ["certify_counts(3, 100)", "Certificate.from_json(sys.argv[1])"])
def test_a_notebook_shows_a_certificate_whatever_was_imported(call):
    code = f"import sys, errbound; print(errbound.{call}._repr_html_())"
    stored = json.dumps(errbound.certify_counts(3, 100).to_dict())
    shown = subprocess.run([sys.executable, "-c", code, stored], capture_output=True, text=True)
    assert '<p class="claim"><strong>True error is at most' in shown.stdout, shown.stderr


def test_the_real_command_lays_its_help_out_in_panels():
    words = [sys.executable, "-m", "errbound", "compare", "-h"]
    assert "Release gate" in subprocess.run(words, capture_output=True, text=True).stdout
