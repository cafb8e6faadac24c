"""Bounds by segment, against the exact binomial bound at the delta that each is owed."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, goals
from errbound.data.table import Categories
from errbound.goals.decision import Decision
from errbound.goals.goal import Scored, just_past
from errbound.guarantee.claims import evidence_of
from errbound.tabular.answers import ClassAnswers
from errbound.tabular.verifying.certifying_rows import certified_sample, certifying_part


def held_out(model, X, y):
    rows = certifying_part(model.fitted_, certified_sample(model.fitted_, X, y, None)).rows
    return X.iloc[rows], y.iloc[rows]


def test_they_pay_for_folds_and_segments_and_leave_the_claim_alone(patients):
    X, y = patients(600)
    model = CertifiedClassifier(family="bayes", by="ward").fit(X, y)
    assert model.certificate_ == CertifiedClassifier(family="bayes").fit(X, y).certificate_
    X, y = held_out(model, X, y)
    assert list(model.segments_["ward"]) == ["(missing)", "east", "north", "west"]
    for ward, certificate in model.segments_["ward"].items():
        wrong = (model.predict(X) != y)[X["ward"].fillna("(missing)") == ward]
        level = 1 - 0.05 / 3 / 4 / 4  # folds, segments, and the error beside three rates
        exact = stats.beta.ppf(level, wrong.sum() + 1, len(wrong) - wrong.sum())
        assert certificate.upper == pytest.approx(exact)


def test_delta_is_divided_among_the_columns_before_their_segments(patients):
    X, y = patients(600)
    X["shift"] = np.arange(600) % 2
    model = CertifiedClassifier(family="bayes", by=["ward", "shift"]).fit(X, y)
    assert errbound.verify(model, X, y).faults == ()
    X, y = held_out(model, X, y)
    for name, value, segments in (("ward", "east", 4), ("shift", 0, 2)):
        wrong = (model.predict(X) != y)[X[name] == value]
        level = 1 - 0.05 / 3 / 2 / segments / 4
        exact = stats.beta.ppf(level, wrong.sum() + 1, len(wrong) - wrong.sum())
        assert model.segments_[name][str(value)].upper == pytest.approx(exact)


@pytest.mark.parametrize("size", [1, 3])
def test_a_segment_that_few_units_share_is_paid_for_and_never_named(patients, size, tmp_path):
    X, y = patients(600)
    units = np.arange(600) // size
    X["town"] = np.where(units < 40, [f"hamlet{unit // 4}" for unit in units], "city")
    groups = units if size > 1 else None
    model = CertifiedClassifier(family="bayes", by="town", ignore="town").fit(X, y, groups)
    [(name, certificate)] = model.segments_["town"].items()
    assert name == "city"
    assert certificate.inputs["figures"] == 4 * (1 + model.state_.unnamed_segments["town"]) > 4
    assert "No bound is given for 10 segments of 'town'" in " ".join(model.certificate_.notices)
    errbound.write_report(model, tmp_path / "page", X, y, groups)
    assert "hamlet" not in (tmp_path / "page").read_text() + str(model.to_archive().manifest)
    errbound.save(model, tmp_path / "m")
    assert errbound.verify(errbound.load(tmp_path / "m"), X, y, groups).faults == ()


def test_a_threshold_from_the_same_fold_is_paid_for_and_its_row_not_counted(patients):
    X, y = patients(600)
    model = CertifiedClassifier(family="bayes", by="ward", goal=goals.Recall(0.8, "sick")).fit(X, y)
    by_class = errbound.certify_classes(model, X, y).recall["sick"]
    segments = model.segments_["ward"].values()
    assert {c.inputs["candidates"] for c in (by_class, *segments)} == {3 * 200}
    assert sum(c.n for c in segments) == by_class.n == model.certificate_.n - 1
    assert {c.quantity for c in segments} == {"recall"}


def test_the_row_left_out_set_the_threshold_though_another_lies_nearer_to_it():
    setter = 0.5
    threshold = float(just_past(setter, -1))
    sick = np.array([0.9, threshold - 1e-12, setter])
    truth = Categories(np.zeros(3, np.int32), ("sick", "well"))
    goal = goals.Recall(0.8, "sick")
    scored = Scored(np.c_[sick, 1 - sick], truth.levels, truth, None)
    decision = Decision(goal, goal.rule_at(threshold, truth.levels))
    missed = sick < threshold
    assert ClassAnswers(scored, missed * 1, missed, decision).penalty().rows.tolist() == [0, 1]


@pytest.mark.parametrize(("goal", "candidates"), [(None, 1), (goals.Recall(0.8, "sick"), 3)])
def test_a_segment_that_pays_too_little_fails_without_the_data(patients, goal, candidates):
    model = CertifiedClassifier(family="bayes", by="ward", goal=goal).fit(*patients(600))
    old = model.segments_["ward"]["east"]
    cheaper = replace(evidence_of(old), candidates=candidates)
    model.segments_["ward"]["east"] = cheaper.issue(old.delta, model_digest=old.model_digest)
    assert "not corrected" in errbound.verify(model).faults[0]


COSTS = {"sick": {"sick": 0, "well": 5}, "well": {"sick": 1, "well": 0}}
GOALS = [
    None,
    goals.Cost(COSTS),
    goals.BalancedError(),
    goals.Precision(0.6, "sick"),
    goals.FalsePositiveRate(0.2, "sick"),
    goals.Abstain(0.2),
    goals.Sets(0.9),
]


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("groups", [None, np.arange(900) // 2])
def test_every_goal_is_bounded_stored_and_recounted(patients, goal, groups, tmp_path):
    X, y = patients(900)
    X.loc[:5, "ward"] = [f"one row {k}" for k in range(6)]
    model = CertifiedClassifier(family="bayes", by="ward", goal=goal).fit(X, y, groups)
    errbound.save(model, tmp_path / "m")
    loaded = errbound.load(tmp_path / "m")
    assert loaded.segments_ == model.segments_
    assert loaded.segments_["ward"]["east"].quantity == model.certificate_.quantity
    assert "the counts by segment are as recorded" in errbound.verify(loaded, X, y, groups).checked
    report = loaded.describe(X, y, groups)
    titles = [section.title for section in (*report.summary, *report.details)]
    assert titles[:5] == [
        "Segment by segment",
        "Fairness",
        "Which columns matter",
        "The trade-off",
        "Calibration",
    ]


@pytest.mark.parametrize(("cap", "quantity"), [(None, "coverage"), (30, "mean absolute error")])
def test_a_regressor(patients, cap, quantity):
    X, _ = patients(450)
    y = X.pop("age")
    model = CertifiedRegressor(family="ridge", by="ward", cap=cap).fit(X, y)
    assert model.segments_["ward"]["east"].quantity == quantity
    assert "the counts by segment are as recorded" in errbound.verify(model, X, y).checked


def test_a_segment_cannot_be_dropped_or_swapped(patients):
    model = CertifiedClassifier(family="bayes", by="ward").fit(*patients(300))
    own = model.segments_["ward"]
    for forged in (own | {"east": own["west"]}, {"east": own["east"]}):
        model.segments_ = {"ward": forged}
        assert "not those that were issued together" in errbound.verify(model).faults[0]


def test_an_ignored_column_is_not_learnt_from_or_needed(patients):
    X, y = patients(300)
    model = CertifiedClassifier(family="bayes", by="ward", ignore="ward").fit(X, y)
    assert (model.predict_proba(X.drop(columns="ward")) == model.predict_proba(X)).all()
    assert "ward" not in model.state_.core.encoder.used


def test_refusals(patients):
    with pytest.raises(InputError, match="a few bands"):
        CertifiedClassifier(by="dose").fit(*patients(300))
    with pytest.raises(InputError, match="need held-out rows"):
        CertifiedClassifier(by="ward", all_rows=True).fit(*patients(300))


def test_a_segment_is_named_by_its_evidence_and_cannot_be_dropped(patients):
    model = CertifiedClassifier(family="bayes", by="ward").fit(*patients(600))
    east = model.segments_["ward"]["east"]
    assert evidence_of(east).segment == ("ward", "east")
    assert east.subject == "where 'ward' is 'east'"
    renamed = replace(evidence_of(east), segment=("ward", "roof"))
    model.segments_["ward"]["east"] = renamed.issue(east.delta, model_digest=east.model_digest)
    assert "issued together" in errbound.verify(model).faults[0]
    model.segments_.clear()
    assert "taken out" in errbound.verify(model).faults[0]
