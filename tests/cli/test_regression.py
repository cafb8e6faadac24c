"""`fit`, `predict` and `verify` on a numeric target."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errbound

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"area": RNG.uniform(30, 200, 240).round(1), "site": np.arange(240) // 2})
TABLE["price"] = (TABLE["area"] * 10 + RNG.normal(0, 60, 240)).round(2)
FIT = "fit data.csv --target price --family ridge --ignore site"


@pytest.fixture
def here(command):
    TABLE.to_csv("data.csv", index=False)
    return command


def test_turns_to_regression_and_says_so(here):
    ran = here(f"{FIT} --out m --report r.html --ladder")
    assert (ran.status, "so this is regression" in ran.err) == (0, True)
    assert ran.out.startswith(
        "True coverage of the predicted intervals is at least 90.0%, with 95%"
    )
    for words in ("Mean interval width", "MAE", "RMSE", "R²", "guessing the median", "uncapped"):
        assert words in ran.out
    page = Path("r.html").read_text("utf-8")
    for words in ("Predicted against true", "Width and coverage", "Why this model"):
        assert words in page
    assert here("verify r.html").status == 0
    assert here("verify m data.csv").out.startswith("Verified (recounted)")


def test_predict_writes_the_very_intervals_of_python(here):
    here(f"{FIT} --out m")
    text = here("predict m data.csv --keep site").out
    written, model = (
        pd.read_csv(io.StringIO(text), dtype=str).map(float),
        errbound.load("m"),
    )
    assert list(written) == ["site", "prediction", "lower", "upper"]
    assert np.array_equal(written["prediction"], model.predict(TABLE))
    assert np.array_equal(written[["lower", "upper"]], model.predict_interval(TABLE))
    assert "--probabilities" in here("predict m data.csv --probabilities").err


def test_the_record_is_that_of_python(here):
    found = here(f"{FIT} --coverage 0.8 --json").json
    model = errbound.CertifiedRegressor(coverage=0.8, family="ridge")
    model.fit(TABLE[["area"]], TABLE["price"])
    assert found["certificate"] == model.certificate_.to_dict()
    assert (found["task"], found["estimates"]) == ("regression", model.estimates_)
    assert found["guessing"]["rmse"] == pytest.approx(TABLE["price"].std(ddof=0))


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(index=False, sep=";", decimal=","),
        TABLE.assign(price=TABLE["price"].map("${:,.2f}".format)).to_csv(index=False),
    ],
)
def test_a_target_as_people_save_it_gives_the_clean_result(here, text):
    clean = here(f"{FIT} --json").json["certificate"]
    assert here(f"{FIT} --json --out m", **{"data.csv": text}).json["certificate"] == clean
    assert here("verify m data.csv").status == 0


def test_the_task_settles_what_the_values_do_not(here):
    TABLE.assign(price=TABLE["price"] // 70).to_csv("data.csv", index=False)
    line = "fit data.csv --target price --family forest --json"
    assert "are classes (--task regression)" in (ran := here(line)).err
    assert ran.json["task"] == "classification"
    for flags in ("--task regression", "--cap 3", "--numeric price"):
        assert here(f"{line} {flags}").json["task"] == "regression"
    TABLE.assign(price=TABLE["price"] // 70 + 0.5).to_csv("data.csv", index=False)
    assert here(line).json["task"] == "regression"
    assert here(f"{line} --task classification").json["task"] == "classification"


def test_a_count_is_a_number_and_its_total_is_shown(here):
    visits = np.random.default_rng(0).poisson(TABLE["area"] / 40)
    TABLE.assign(price=visits).to_csv("data.csv", index=False)
    ran = here(f"{FIT} --report r.html")
    assert "an amount or a count, so this is regression" in ran.err
    assert "of the true total (predicted means average" in ran.out
    assert "of the true total" in Path("r.html").read_text("utf-8")
    record = here(f"{FIT} --json").json
    assert record["prediction"] == "mean"
    assert record["estimates"]["total_ratio"] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("flags", "prediction"),
    [("--predict median", "median"), ("--cap 99", "median"), ("--cap 99 --predict mean", "mean")],
)
def test_a_cap_goes_with_the_median_unless_told_otherwise(here, flags, prediction):
    assert here(f"{FIT} {flags} --json").json["prediction"] == prediction


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--require 0.9", 0),
        ("--require 0.91", 3),
        ("--cap 200 --require 100", 0),
        ("--cap 200 --require 30", 3),
    ],
)
def test_the_gate_is_on_the_headline(here, flags, status):
    assert here(f"{FIT} {flags} --out m").status == status
    assert Path("m").exists() == (status == 0)


def test_groups_and_a_cap_are_reported_and_recounted(here):
    ran = here("fit data.csv --target price --group site --cap 200 --out m --report r.html")
    assert ran.out.startswith("True mean absolute error (each row's capped at 200) averaged over")
    assert here("verify m data.csv").out.startswith("Verified (recounted)")


@pytest.mark.parametrize(
    ("flags", "change", "cause"),
    [
        ("--coverage 0.99", {}, "240 labelled rows, where 1,224 are needed"),
        ("--coverage 0.95 --group site", {}, "120 labelled groups, where 240 are needed"),
        ("--folds 20", {}, "with 20 folds (5 folds would do)"),
        (
            "--time site --family ridge",
            {"site": np.arange(240) // 230},
            "last period to prove a coverage of 0.9: 10, where 29 are needed",
        ),
        ("--task regression", {"price": 2.5}, "constant"),
        ("", {"price": [np.inf, *TABLE["price"][1:]]}, "line 2"),
        ("", {"price": [*TABLE["price"][1:], "ask"]}, "'ask' is not a number"),
        ("--all-rows", {}, "--all-rows is for classes"),
        ("--criterion mdl", {}, "classical criteria are for classes"),
        ("--family tree", {}, "predicts classes"),
        ("--target-error 0.1", {}, "about classes"),
        ("--task classification --cap 1", {}, "--cap"),
        ("--task classification --predict mean", {}, "--predict is for a number"),
        ("--cap -1", {}, "above 0"),
    ],
)
def test_refuses_with_the_cause(here, flags, change, cause):
    TABLE.assign(**change).to_csv("data.csv", index=False)
    ran = here(f"fit data.csv --target price {flags}")
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err.splitlines()[-1]


def test_very_many_whole_numbers_get_a_notice_before_they_are_fitted_as_classes(here):
    pd.DataFrame({"x": np.arange(750), "count": np.arange(750) % 150}).to_csv("c.csv", index=False)
    ran = here("fit c.csv --target count --target-recall 0.9 --positive none")  # never fitted
    assert ran.status == 2
    assert "150 different numbers are taken for classes" in ran.err
