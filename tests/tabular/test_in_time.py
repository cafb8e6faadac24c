"""Training on earlier rows and certifying on the latest."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, goals
from errbound.data.sample import read_sample
from errbound.tabular.fitting.notices import find_notices


def drifting(rows=800, seed=0):
    """Ten rows a day, in no order. From the 61st day on, ever more labels are turned over."""
    rng = np.random.default_rng(seed)
    days, x = rng.permutation(np.arange(rows) // 10), rng.normal(size=rows)
    X = pd.DataFrame({"x": x, "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")})
    return X, np.where((x > 0) ^ (rng.random(rows) < (days - 59) / 25), "yes", "no"), days


def fit(X, y, groups=None, **options):
    return CertifiedClassifier(family="bayes", time="day", **options).fit(X, y, groups)


def test_the_claim_is_the_exact_bound_on_the_last_period_and_says_so():
    X, y, days = drifting()
    model, late = fit(X, y), days >= 60
    wrong = model.predict(X) != y
    assert model.certificate_.upper == pytest.approx(
        stats.beta.ppf(0.95, wrong[late].sum() + 1, 200 - wrong[late].sum())
    )
    assert "last period ('day' 2024-03-01 to 2024-03-20) is at most" in str(model.certificate_)
    assert "No bound reaches the future." in str(model.certificate_)
    assert model.certificate_.guessing == pytest.approx(min(np.mean(y[late] == c) for c in set(y)))
    first, *_, last = model.periods_
    assert (first["period"], first["n"]) == ("2024-03-01 to 2024-03-04", 40)
    assert first["error"] == pytest.approx(wrong[late & (days < 64)].mean())
    assert last["error"] > first["error"] + 0.3


def test_a_change_within_the_last_period_is_noticed():
    X, _, days = drifting(1600)
    X["day"] = days // 2
    x = X["x"].to_numpy()
    assert "mistakes change" not in " ".join(fit(X, x > 0).certificate_.notices)
    notices = fit(X, (x > 0) ^ (days > 145)).certificate_.notices
    assert "mistakes change within the last period" in notices[-1]


def test_nothing_of_the_last_period_reaches_the_model():
    X, y, days = drifting()
    other = X.assign(x=np.where(days >= 60, 7, X["x"])), np.where(days >= 60, y[::-1], y)
    digests = {CertifiedClassifier(time="day").fit(*data).digest() for data in ((X, y), other)}
    assert len(digests) == 1


@pytest.mark.parametrize("goal", [None, goals.Recall(0.7, "yes"), goals.BalancedError()])
@pytest.mark.parametrize("grouped", [False, True])
def test_it_is_stored_recounted_and_reported(goal, grouped, tmp_path):
    X, y, days = drifting()
    groups = days if grouped else None
    errbound.save(fit(X, y, groups, goal=goal), tmp_path / "m")
    model = errbound.load(tmp_path / "m")
    found = errbound.verify(model, X, y, groups)
    assert (found.faults, found.recounted, model.time) == ((), True, "day")
    assert "the times give the last period" in found.checked
    by_class = errbound.certify_classes(model, X, y, groups).certificates
    assert all("last period" in c.subject for c in [model.certificate_, *by_class])


def test_a_regressor_covers_the_last_period():
    X, _, days = drifting()
    y = X["x"] + days / 20 + np.random.default_rng(1).normal(0, 0.1, len(X))
    model = CertifiedRegressor(family="ridge", time="day", ignore="day").fit(X, y)
    lower, upper = model.predict_interval(X[["x"]]).T
    assert np.mean(((lower <= y) & (y <= upper))[days >= 60]) == model.certificate_.observed > 0.9
    assert errbound.verify(model, X, y)
    assert set(model.periods_[0]) == {"period", "n", "coverage", "mean width", "MAE"}


def test_a_record_cannot_drop_or_move_its_period():
    certificate = fit(*drifting()[:2]).certificate_
    inputs = dict(certificate.inputs)
    moved = inputs | {"period": {**inputs["period"], "last": 2e9}}
    assert not errbound.verify(replace(certificate, inputs=moved))
    del inputs["scope"]
    assert not errbound.verify(replace(certificate, subject="", inputs=inputs))


def test_rows_of_earlier_groups_in_the_last_period_are_left_out_with_a_notice():
    X, y, days = drifting()
    model = fit(X, y, np.where(days == 79, 0, days))
    assert "Left out 10 rows of the last period" in " ".join(model.certificate_.notices)
    assert "groups like those that began in the last period" in str(model.certificate_)


def test_a_claim_for_groups_ends_at_the_last_time():
    X, y, days = drifting()
    groups = days // 2
    model = fit(X, y, groups)
    certificate, words = model.certificate_, "on their rows up to the last time (2024-03-20)"
    assert f"('day' 2024-03-01 to 2024-03-19) {words}" in str(certificate)
    assert any("Its later rows are not covered" in line for line in certificate.assumptions)
    assert all(
        words in c.subject for c in errbound.certify_classes(model, X, y, groups).certificates
    )
    assert words in model.describe().headline
    moved = {**certificate.inputs, "period": {**certificate.inputs["period"], "end": 2e9}}
    assert not errbound.verify(replace(certificate, inputs=moved))
    assert "last time" not in str(fit(X, y).certificate_)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda day: day.mask(day.index == 7), {}, "no time at position 7"),
        (lambda day: day.dt.day_name(), {}, "position 0.*is not a date"),
        (lambda day: 2024, {}, "equal times are never split"),
        (lambda day: day, {"folds": 3}, "one fold, the last period"),
        (lambda day: day, {"by": "dya"}, "no column 'dya' for by"),
    ],
)
def test_refusals(change, options, words):
    X, y, _ = drifting()
    with pytest.raises(InputError, match=words):
        fit(X.assign(day=change(X["day"])), y, **options)


def test_drift_with_a_date_is_noticed_in_shuffled_rows():
    X, _, days = drifting()
    y = np.random.default_rng(1).random(len(X)) < days / 80
    [notice] = find_notices(read_sample(X, y, None, False))
    assert "drift with 'day': see the label" in notice
    assert "--time 'day'" in notice
    assert not fit(X, y).certificate_.notices
    assert not find_notices(read_sample(X, np.roll(y, 1), None, False))


def test_the_command(command, tmp_path):
    X, y, _ = drifting()
    text = X.assign(y=y, shop=["a", "b"] * 400).to_csv(index=False)
    flags = "--target y --family bayes --time day --by shop --ignore shop --ignore day"
    ran = command(f"fit d.csv {flags} --out m --report r.html", **{"d.csv": text})
    for part in ("No bound reaches the future.", "Period by period:", "Segment by segment:"):
        assert part in ran.out
    assert "counts by segment are as recorded" in command("verify m d.csv").out
    assert command("verify r.html").status == 0
    assert command("predict m new", new="x\n2\n").out == "prediction\nyes\n"
    record = command("fit d.csv --target y --family bayes --time day --group day --by shop --json")
    assert (record.json["certificate"]["n"], [*record.json["segments"]["shop"]]) == (20, ["a", "b"])
    assert "14 other certificates" in command("verify j", j=record.out).out


@pytest.mark.parametrize(
    ("cell", "words"),
    [("", "the time is missing"), ("soon", "not a date"), ("2024-02-31", "not a date")],
)
def test_the_command_names_the_line_of_a_bad_time(command, cell, words):
    X, y, _ = drifting(100)
    X["day"] = X["day"].astype(str).mask(X.index == 7, cell)
    ran = command("fit d --target y --time day", d=X.assign(y=y).to_csv(index=False))
    assert ran.status == 2
    assert "line 9, column 'day'" in ran.err
    assert words in ran.err
