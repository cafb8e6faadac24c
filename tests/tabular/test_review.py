"""What a review asks of a fit: ranking, weighted claims and fairness."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, InputError, goals
from errbound.guarantee.claims import evidence_of
from errbound.report.text import as_text
from errbound.tabular.verifying.certifying_rows import certifying_part, sample_of


def loans(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": rng.normal(size=rows).round(3),
            "age": rng.normal(size=rows).round(3),
            "sex": rng.choice(["f", "m"], rows),
        }
    )
    y = np.where(rng.random(rows) < special.expit(2 * X.debt - 2), "bad", "good")
    return X, y


X, Y = loans()
WEIGHTS = pd.Series(np.where(Y == "good", 5.0, 1.0), name="w")
TABLE = X.assign(y=Y, w=WEIGHTS).to_csv(index=False)


def quick(**options):
    return CertifiedClassifier(family="discriminant", **options)


def certifying(model):
    return certifying_part(model.fitted_, sample_of(model.fitted_, X, Y, None)).rows


def reloaded(model, tmp_path):
    errbound.save(model, tmp_path / "model")
    return errbound.load(tmp_path / "model")


def test_two_classes_always_show_their_ranking_and_calibration():
    model = quick(folds=1).fit(X, Y)
    rows = certifying(model)
    probabilities = model.predict_proba(X.iloc[rows])[:, 1]
    assert model.estimates_["auc"] == pytest.approx(roc_auc_score(Y[rows], probabilities))
    assert model.estimates_["brier"] == pytest.approx(
        brier_score_loss(Y[rows] == "good", probabilities)
    )
    assert model.estimates_["calibration_error"] < 0.06
    text = as_text(model.describe())
    assert all(f"Estimated {name}" in text for name in ("AUC", "Brier score", "calibration"))
    assert "auc" not in quick().fit(X, np.arange(900) % 3).estimates_


@pytest.mark.parametrize("groups", [None, np.arange(900) // 3])
@pytest.mark.parametrize(
    ("goal", "name"), [(goals.AUC("bad"), "auc"), (goals.Brier("bad"), "brier")]
)
def test_a_goal_is_its_metric_on_the_kept_fold_at_a_third_of_delta(goal, name, groups, tmp_path):
    model = reloaded(quick(goal=goal, by="sex").fit(X, Y, groups), tmp_path)
    rows = certifying_part(model.fitted_, sample_of(model.fitted_, X, Y, groups)).rows
    scores = model.predict_proba(X.iloc[rows])[:, 0]
    options = {
        "positive": "bad",
        "candidates": 3,
        "groups": None if groups is None else groups[rows],
    }
    alone = errbound.evaluate(name, Y[rows], scores, **options).main
    assert model.certificate_.worst == pytest.approx(alone.worst, abs=2e-5)
    assert not model.certificate_.is_share
    assert model.segments_["sex"]["f"].quantity == model.certificate_.quantity
    assert errbound.verify(model, X, Y, groups).recounted
    assert errbound.verify(model, X, Y, groups)


def test_top_k_counts_the_likeliest_classes():
    classes = np.digitize(
        X.debt + X.age / 4 + np.random.default_rng(1).normal(size=900), [-1, 0, 1]
    )
    model = quick(goal=goals.make_goal(metric="top-2-error"), folds=1).fit(X, classes)
    rows = certifying_part(model.fitted_, sample_of(model.fitted_, X, classes, None)).rows
    alone = errbound.evaluate("top2", classes[rows], model.predict_proba(X.iloc[rows]))
    assert model.certificate_.upper == alone.upper
    with pytest.raises(InputError, match="--positive"):
        quick(goal=goals.AUC()).fit(X, classes)


def test_the_claim_says_whether_it_is_weighted(tmp_path):
    assert "weighted" not in str(quick().fit(X, Y).certificate_)
    steered = quick(by="sex").fit(X, Y, sample_weight=WEIGHTS)
    assert "True error (unweighted) is" in str(steered.certificate_)
    assert "(unweighted)" in str(steered.segments_["sex"]["f"])
    assert errbound.verify(steered, X, Y)

    model = reloaded(quick(max_weight=5, by="sex").fit(X, Y, sample_weight=WEIGHTS), tmp_path)
    rows = certifying(model)
    weighted = {"sample_weight": WEIGHTS.to_numpy()[rows], "max_weight": 5, "candidates": 3}
    alone = errbound.evaluate("error", Y[rows], model.predict(X.iloc[rows]), **weighted).main
    assert str(model.certificate_).startswith(str(alone))
    assert model.certificate_.guessing == pytest.approx(np.average(Y == "bad", weights=WEIGHTS))
    assert "(weighted" in str(model.fairness_["sex"].main)
    assert "(unweighted)" in str(errbound.certify_classes(model, X, Y).recall["bad"])
    assert errbound.verify(model, X, Y, sample_weight=WEIGHTS)
    assert not errbound.verify(model, X, Y, sample_weight=6 - WEIGHTS)
    with pytest.raises(InputError, match="sample_weight"):
        errbound.verify(model, X, Y)


@pytest.mark.parametrize(
    "goal",
    [
        goals.BalancedError(),
        goals.Brier(),
        goals.Cost({"bad": {"bad": 0, "good": 9}, "good": {"bad": 1, "good": 0}}),
    ],
)
def test_other_mean_losses_can_be_weighted(goal):
    model = quick(goal=goal, max_weight=5).fit(X, Y, sample_weight=WEIGHTS)
    assert "(weighted, with weights up to 5)" in str(model.certificate_)
    assert errbound.verify(model, X, Y, sample_weight=WEIGHTS)


def test_a_regressors_capped_error_can_be_weighted():
    amounts = X.debt + np.random.default_rng(2).normal(size=900)
    model = CertifiedRegressor(family="ridge", cap=3, max_weight=5, by="sex")
    model.fit(X, amounts, sample_weight=WEIGHTS)
    assert "capped at 3) (weighted" in str(model.certificate_)
    assert errbound.verify(model, X, amounts, sample_weight=WEIGHTS)
    assert model.describe()
    with pytest.raises(InputError, match="--cap"):
        model.set_params(cap=None).fit(X, amounts, sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"max_weight": 5}, None, "sample_weight="),
        ({"max_weight": 4}, WEIGHTS, "outside 0 to 4"),
        ({"max_weight": 5, "goal": goals.AUC()}, WEIGHTS, "only a mean loss"),
        ({"max_weight": 5, "goal": goals.Recall(0.8, "bad")}, WEIGHTS, "only a mean loss"),
        ({}, -WEIGHTS, "0 or more"),
    ],
)
def test_weights_that_cannot_be_honoured_are_refused(options, weights, message):
    with pytest.raises(InputError, match=message):
        quick(**options).fit(X, Y, sample_weight=weights)


def test_the_command_weighs_without_learning_from_the_weights(command):
    line = "fit t --target y --weight w --max-weight 5 --family discriminant --json --out m"
    record = command(f"{line} --report r.html", t=TABLE).json
    assert "w" not in record["columns"]
    in_python = quick(max_weight=5).fit(X, Y, sample_weight=WEIGHTS)
    assert record["certificate"]["upper"] == in_python.certificate_.upper
    assert command("verify m t --json").json["scope"] == "recounted"
    assert command("verify r.html").status == 0
    assert command("predict m n", n=X.to_csv(index=False)).status == 0


def test_fairness_shares_one_delta_with_the_segments(tmp_path):
    model = reloaded(quick(by="sex", ignore="sex", positive="bad").fit(X, Y), tmp_path)
    rows = certifying(model)
    options = {"positive": "bad", "by": X.sex.to_numpy()[rows], "candidates": 3}
    predicted = model.predict(X.iloc[rows])
    alone = errbound.evaluate("fairness", Y[rows], predicted, delta=0.05 * 3 / 4, **options)
    for key in alone.keys:
        stated = model.fairness_["sex"][key]
        assert (stated.lower, stated.upper) == pytest.approx((alone[key].lower, alone[key].upper))
    assert model.segments_["sex"]["f"].inputs["figures"] == 8
    assert errbound.verify(model, X, Y)

    bounds = model.fairness_["sex"]
    model.fairness_ = {"sex": bounds[1:]}
    assert not errbound.verify(model)
    model.fairness_ = {}
    assert not errbound.verify(model)


def test_fairness_pays_for_a_threshold_that_the_same_rows_set():
    model = quick(by="sex", goal=goals.Recall(0.8, "bad")).fit(X, Y)
    assert model.fairness_["sex"].main.inputs["candidates"] == 3 * 300
    assert "'bad'" in model.fairness_["sex"].main.subject
    assert errbound.verify(model, X, Y)


def test_a_protected_column_is_not_listed_among_those_learnt_from(command):
    ran = command("fit t --target y --ignore w --by sex --ignore sex --family bayes", t=TABLE)
    (line,) = [line for line in ran.err.splitlines() if line.startswith("Read ")]
    assert line.endswith("Not learnt from: 'sex'.")
    assert line.count("'sex'") == 1


def test_the_gate_on_gaps_stores_nothing_unless_it_passes(command, tmp_path):
    line = "fit t --target y --ignore w --by sex --family discriminant --json --out m"
    failed = command(f"{line} --require-gap 0.05", t=TABLE)
    assert failed.status == 3
    assert "largest gap in recall" in failed.err
    assert not (tmp_path / "m").exists()
    assert len(failed.json["fairness"]["sex"]) == 12
    assert command("verify r", r=json.dumps(failed.json)).status == 0
    assert command(f"{line} --require-gap 0.9").status == 0
    assert command("fit t --target y --require-gap 0.1").status == 2


class Recorder(LogisticRegression):
    def fit(self, X, y):
        assert X.shape[1] == 2
        return super().fit(X, y)


@pytest.mark.parametrize("as_array", [False, True])
def test_a_protected_column_is_audited_and_never_shown_to_the_users_estimators(as_array):
    numbers = X.assign(sex=(X.sex == "f") * 1.0)[["debt", "sex", "age"]]
    rows, column = (numbers.to_numpy(), 1) if as_array else (numbers, "sex")
    model = CertifiedClassifier(family=[], estimators=[Recorder()], by=column, ignore=column)
    model.fit(rows, Y)
    assert model.estimators_[0].n_features_in_ == 2
    assert len(next(iter(model.fairness_.values()))) == 12
    without = numbers.drop(columns="sex")
    expected = model.predict_proba(rows)
    assert np.array_equal(
        model.predict_proba(without.to_numpy() if as_array else without), expected
    )
    assert not model.explain(rows[:3]).values[:, 1].any()
    assert errbound.verify(model, rows, Y)


def test_monotone_effects_follow_the_positive_class(tmp_path):
    model = CertifiedClassifier(family="additive", positive="bad", monotonic_cst={"debt": 1})
    model = reloaded(model.fit(X, Y), tmp_path)
    assert model.monotonic_cst == {"debt": 1}
    assert model.estimates_["auc"] > 0.8


GATE = "fit t --target y --by sex --family discriminant --require-gap 0.5"


@pytest.mark.parametrize(("rows", "option"), [(0, ""), (4, ""), (100, "--time day --ignore day")])
def test_the_gaps_allow_any_rate_for_a_segment_without_bounds(command, rows, option):
    X, _ = loans(3000)
    table = X.assign(y=np.where(X.debt > 0, "bad", "good"), day=np.arange(3000))
    table.loc[: rows - 1, "sex"] = "x"
    ran = command(f"{GATE} {option}", t=table.to_csv(index=False))
    assert ran.status == (3 if rows else 0)
    assert ("1 further segment of 'sex'" in ran.out) == bool(rows)
    assert ("across 3 values" in ran.err) == bool(rows)


def test_a_segment_too_rare_to_name_widens_only_one_end_of_a_gap():
    rare = X.assign(sex=["x"] * 4 + list(X.sex[4:]))
    model = quick(by="sex").fit(rare, Y)
    bounds = model.fairness_["sex"]
    least = min(bounds[sex]["recall"].lower for sex in "fm")
    most = max(bounds[sex]["recall"].upper for sex in "fm")
    assert bounds["gap in recall"].upper == pytest.approx(max(most, 1 - least))
    assert bounds["gap in recall"].lower == bounds["ratio of recall"].lower == 0
    assert errbound.verify(model, rare, Y)


def test_the_gate_fails_if_the_model_lacks_the_positive_class(command):
    table = X.assign(y=["odd", *Y[1:]]).to_csv(index=False)
    ran = command(f"{GATE} --positive odd", t=table)
    assert ran.status == 3
    assert "no gap is bounded" in ran.err


def test_bounds_on_fairness_verify_only_at_their_own_delta_and_under_their_own_names():
    model = quick(by="sex").fit(X, Y)
    bounds = model.fairness_["sex"]
    model.fairness_ = {
        "sex": bounds.map(
            lambda bound: evidence_of(bound).issue(0.9, model_digest=bound.model_digest)
        )
    }
    assert not errbound.verify(model, X, Y)
    for first, second in ((0, 1), (6, 7), (6, 9)):
        keys = list(bounds.keys)
        keys[first], keys[second] = keys[second], keys[first]
        model.fairness_ = {"sex": dataclasses.replace(bounds, keys=tuple(keys))}
        assert not errbound.verify(model)


def test_a_weighted_claim_refuses_copies_that_its_weights_may_undo():
    rows = np.r_[np.arange(900), np.repeat(np.flatnonzero(Y == "bad"), 4)]
    oversampled = np.random.default_rng(3).normal(size=(900, 3))[rows]
    weights = np.where(Y[rows] == "bad", 0.2, 1)
    with pytest.raises(InputError, match="whole weight"):
        quick(max_weight=1).fit(oversampled, Y[rows], sample_weight=weights)
