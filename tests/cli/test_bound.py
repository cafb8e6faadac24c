import json
import shlex
import subprocess
import sys
from decimal import Decimal

import pytest

from errbound import bounds
from errbound.cli import run


@pytest.fixture
def ask(capsys):
    def ask(words, status=0):
        assert run(["bound", *shlex.split(words)]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in words else out

    return ask


def test_every_export_is_listed_and_explained(ask):
    listing, records = ask(""), ask("--json")["bounds"]
    names = [name for name in bounds.__all__ if name.islower()]
    assert [record["name"] for record in records] == sorted(names)
    for record in records:
        assert f"  {record['usage']}\n" in listing
        assert ("no certificate:" in " ".join(ask(record["name"]).split())) != record["certifies"]


def test_a_new_export_needs_no_registration(ask, monkeypatch):
    def halved_lower(total: float, delta: float) -> float:
        """Halve it."""
        return total / 2

    monkeypatch.setattr(bounds, "halved_lower", halved_lower, raising=False)
    monkeypatch.setattr(bounds, "__all__", ["halved_lower"])
    assert ask("halved_lower 0.3333339").startswith("halved_lower is 0.166666. This is a lower")


@pytest.mark.parametrize(
    "words",
    [
        "occam_upper 50 500 0.05 2",
        "occam-upper 50 500 --nats 2",
        "occam_upper 50 500 2 --delta 0.05",
        "occam_upper --nats=2 --n 5e2 --errors 50",
        "occam_upper --errors 50 500 --delta=0.05 2",
    ],
)
def test_arguments_go_by_position_or_by_flag(ask, words):
    record = ask(f"{words} --json")
    assert record["value"] == bounds.occam_upper(50, 500, 0.05, 2)
    assert record["arguments"] == {"errors": 50, "n": 500, "delta": 0.05, "nats": 2}


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("binomial_upper 5 100", "0.102254"),
        ("binomial_lower 5 100", "0.0199055"),
        ("binomial_upper 0 1e9 1e-12", "2.76311e-8"),
        ("binomial_upper 3 3", "1"),
        ("hoeffding_sample_size 0.01 --sides 2", "18445"),
        ("finite_class_penalty 1e9 1e-12 --ln-size 1e6", "0.022361"),
        ("vc_hypergeometric_upper 3 50 3", "0.475001"),
        ("linear_gibbs_upper -1x200,3x9000,1x800 50", "0.0531158"),
        ("linear_gibbs_upper --margins -1x200,3x9000,1x800 --kl 50", "0.0531158"),
        ("margin_loss '2,1;0.5,3;0,4;-1' 1", "0.75"),
        ("split_delta 0.5 1,2", "0.166666, 0.333333"),
        ("hoeffding_penalty 0", "inf"),
    ],
)
def test_figures_are_rounded_outward(ask, words, shown):
    assert ask(words).startswith(f"{words.split()[0]} is {shown}. ")
    assert ask(f"{words} --json")["rounded"] == shown


def test_switches_and_files(ask, tmp_path):
    ordered = bounds.compression_upper(0, 1000, 20, 0, 0.05, ordered=True)
    assert ask("compression_upper --ordered 0 1000 20 0 --json")["value"] == ordered
    (file := tmp_path / "margins.txt").write_text("2\r\n-1\r\n0.5\r\n3\r\n")
    record = ask(f"margin_loss {shlex.quote(f'@{file}')} 1 --json")
    assert (record["value"], record["arguments"]["margins"]) == (0.5, [2, -1, 0.5, 3])


@pytest.mark.parametrize(
    "words",
    ["vapnik_penalty_printed 50 3", "vapnik_penalty 50 3", "margin_vc 1 0.1", "kl_upper 0 1"],
)
def test_what_is_no_certificate_says_so_and_passes_no_gate(ask, words):
    headline = ask(words).splitlines()[0]
    assert "no certificate" in headline
    assert "confidence" not in headline
    assert ask(f"{words} --json")["certifies"] is False
    assert "no certificate" in ask(f"{words} --require 1", status=2)


def test_the_gate_follows_the_side_of_the_bound(ask):
    assert "99% confidence" in ask("binomial_upper 5 100 0.01 --require 0.2")
    assert "Not met" in ask("binomial_upper 5 100 --require 0.1", status=3)
    assert Decimal(ask("binomial_lower 95 100 --require 0.8 --json")["rounded"]) > Decimal("0.8")
    assert "Not met" in ask("binomial_lower 95 100 --require 0.9", status=3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("binomal_upper 5 100", "did you mean 'binomial_upper'"),
        ("binomial_upper 5", "needs --n"),
        ("binomial_upper --require 0.1", "needs --errors"),
        ("occam_upper 50 500 0.05", "needs --nats"),
        ("binomial_upper 5 100 0.05 --delta 0.01", "too many"),
        ("binomial_upper 5 --rows 100", "takes no '--rows'"),
        ("binomial_upper --n 5 --n 100", "twice"),
        ("binomial_upper 5 --n", "needs a number"),
        ("binomial_upper five 100", "needs a number"),
        ("binomial_upper 5 100 --delta 95", "delta"),
        ("binomial_upper 5 " + "9" * 400, "too large"),
        ("kl_upper 0.1 0.1 --delta 0.05", "takes no '--delta'"),
        ("margin_loss 1x-3 1", "0x99"),
        ("margin_loss 1x99999999999 1", "over"),
        ("margin_loss @no-such-file 1", "no-such-file"),
        ("group_total '1;2' '3;4'", "flat lists"),
        ("poly_kernel_vc 1e12 1000", "too long"),
        ("--require 0.1", "name a bound"),
    ],
)
def test_bad_input_gets_one_line(ask, words, cause):
    message = ask(words, status=2)
    assert cause in message
    assert message.count("\n") == 1


def test_it_starts_without_the_heavy_libraries():
    script = (
        "import sys; from errbound.cli import run; run(['bound', 'vapnik_upper', '3', '50', '3']); "
        "sys.exit(bool({'numba', 'polars', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_bound_on_a_randomised_predictor_says_so_in_its_first_line(ask):
    assert "randomised" in ask("linear_gibbs_upper 3x100 5").splitlines()[0]
    assert "randomised" not in ask("linear_margin_upper 3x100 5").splitlines()[0]
