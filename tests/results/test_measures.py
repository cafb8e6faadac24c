"""Only shares are written as percentages."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import errbound
from errbound.report import plots

DOLLARS = np.round(np.random.default_rng(0).uniform(0.005, 0.02, 300), 4)
COSTS = "id,cost,other\n" + "".join(f"{n},{c},{c / 2}\n" for n, c in enumerate(DOLLARS))


def percentages(text):
    return set(re.findall(r"[\d.]+%", text)) - {"95%", "5%"}


@pytest.mark.parametrize(
    "line",
    [
        "certify c --loss cost --require 0.001",
        "certify c --score cost --group id --require 0.5",
        "certify c --loss cost --bound betting --two-sided",
        "monitor c --loss cost --every 100 --require 0.001",
        "monitor c --loss cost --detect-change --require 0.001",
    ],
)
def test_dollars_are_never_percentages(command, line):
    ran = command(f"{line} --range 0 1", c=COSTS)
    assert ran.status in (0, 3)
    assert "0.0" in ran.out
    assert percentages(ran.out + ran.err) == set()


def test_a_declared_unit_reaches_the_gate_the_report_and_verify(command, tmp_path):
    line = "certify c --loss cost --unit $ --range 0 1 --require 0.01 --report r --out o"
    ran = command(line, c=COSTS)
    assert "True loss is at most $0.02" in ran.out
    assert "above $0.01" in ran.err
    assert "requirement of at most $0.01" in (tmp_path / "r").read_text("utf-8")
    assert "(recounted): True loss is at most $0.02" in command("verify o c").out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"losses": [0, 1] * 50}, "58.7%"),
        ({"scores": [0, 1] * 50, "groups": np.arange(100) // 2}, "%,"),
        ({"losses": [0.0] * 100}, "0.02952,"),
        ({"scores": [0.5] * 100, "unit": "%"}, "48.5%"),
        ({"scores": [50] * 100, "unit": "%", "range": (0, 100)}, "48.52%"),
        ({"losses": [0, 1] * 50, "unit": "ms", "range": (0, 1)}, "0.5864 ms"),
    ],
)
def test_what_is_a_share(options, words):
    assert words in str(errbound.certify(**options))


def test_a_cost_matrix_within_one_is_no_share():
    costs = {"a": {"a": 0, "b": 1}, "b": {"a": 0.2, "b": 0}}
    [found] = errbound.certify_predictions(list("ab") * 50, list("aa") * 50, costs=costs)
    assert percentages(str(found)) == set()


@pytest.mark.parametrize("plot", [plots.intervals, plots.projection])
@pytest.mark.parametrize(("values", "share"), [(DOLLARS, False), (DOLLARS > 0.01, True)])
def test_axes_follow_suit(plot, values, share):
    ax = plot(errbound.certify(values), ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    ticks = [tick.get_text() for tick in (*ax.get_xticklabels(), *ax.get_yticklabels())]
    assert any("%" in tick for tick in ticks) == share


ASSUMED = "if every possible value lies in 0 to 1"
GRADES = "grade\n" + "0.25\n0.5\n" * 50


@pytest.mark.parametrize(
    "line",
    [
        "certify g --score grade",
        "certify g --loss grade --bound betting",
        "monitor g --loss grade",
        "monitor g --loss grade --detect-change --require 0.01",
    ],
)
def test_a_range_that_was_not_declared_is_in_the_claim(command, line):
    assert ASSUMED in command(line, g=GRADES).out
    assert ASSUMED not in command(f"{line} --range 0 1").out
    assert ASSUMED not in command(line, g="grade\n" + "0\n1\n" * 50).out


@pytest.mark.parametrize(
    "call",
    [
        lambda values, **more: errbound.certify(values, **more),
        lambda values, **more: errbound.certify(values, groups=np.arange(100) // 2, **more),
        lambda values, **more: errbound.certify_slices(values, ["a", "b"] * 50, **more)["a"],
        lambda values, **more: errbound.certify_run(values, ["a", "b"] * 50, **more).overall,
        lambda values, **more: errbound.certify_judged(values, [0.5] * 100, **more),
    ],
)
def test_python_states_an_assumed_range_and_refuses_an_amount(call):
    values = pd.Series([0.25, 0.5] * 50)
    assumed = call(values)
    assert ASSUMED in str(assumed)
    assert errbound.verify(assumed)
    assert sum("outside 0 to 1" in line for line in assumed.assumptions) == 1
    assert ASSUMED not in str(call(values, range=(0, 1)))
    with pytest.raises(errbound.InputError, match="range="):
        call(values, unit="ms")
    with pytest.raises(errbound.InputError, match="range="):
        call(values.rename("latency_s"))


def test_a_monitor_remembers_that_its_range_was_assumed():
    monitor = errbound.Monitor()
    monitor.update([0, 1, 0])
    assert ASSUMED not in str(monitor.certificate)
    resumed = errbound.Monitor.resume(monitor.certificate)
    resumed.update(0.5)
    assert ASSUMED in str(errbound.Monitor.resume(resumed.certificate).certificate)


@pytest.mark.parametrize("name", ["cost", "cost_usd", "Latency (ms)", "totalTokens", "wall_s"])
@pytest.mark.parametrize("verb", ["certify", "monitor"])
@pytest.mark.parametrize("largest", [0.5, 7])
def test_an_amount_needs_a_range_or_a_quantile(command, verb, name, largest):
    ran = command(f"{verb} c --loss '{name}'", c=f"{name}\n" + "0.01\n" * 99 + f"{largest}\n")
    assert ran.status == 2
    assert "--range" in ran.err
    assert "--quantile" in ran.err
    assert command(f"{verb} c --loss '{name}' --range 0 10").status == 0


@pytest.mark.parametrize(("name", "values"), [("cost_score", "0.5\n0.2\n"), ("on_time", "0\n1\n")])
def test_a_share_or_an_outcome_is_no_amount(command, name, values):
    assert command(f"certify c --score {name}", c=f"{name}\n" + values * 50).status == 0


@pytest.mark.parametrize("verb", ["certify", "monitor"])
def test_an_amount_that_happens_to_be_all_zeros_is_an_amount(command, verb):
    assert "--range" in command(f"{verb} c --loss cost_usd", c="cost_usd\n" + "0\n" * 200).err
