"""Goals through a whole fit: the rule that was counted is the rule that predicts."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats
from sklearn.base import clone

import errbound
from errbound import CertifiedClassifier, InputError, goals
from errbound.data.sample import read_sample
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.keys import shuffle_rows
from errbound.tabular.reporting.classifier import goal_facts

COSTS = {"well": {"well": 0, "sick": 1}, "sick": {"well": 10, "sick": 0}}
GOALS = {
    "cost": goals.Cost(COSTS),
    "balanced error": goals.BalancedError(),
    "recall": goals.Recall(0.9, positive="sick"),
    "false-positive rate": goals.FalsePositiveRate(0.1, positive="sick"),
    "precision": goals.Precision(0.85, positive="sick"),
    "error": goals.Abstain(0.08),
    "coverage": goals.Sets(0.95),
}
pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def quick(goal, **options):
    return CertifiedClassifier(goal=goal, **{"family": "discriminant"} | options)


def measured(model, X, y):
    """Compute the certified quantity from what a user is given."""
    said, y = model.predict(X), y.to_numpy()
    sick, flagged = y == "sick", said == "sick"
    return {
        "cost": lambda: np.mean([COSTS[true][guess] for true, guess in zip(y, said, strict=True)]),
        "balanced error": lambda: (np.mean(~flagged[sick]) + np.mean(flagged[~sick])) / 2,
        "recall": flagged[sick].mean,
        "false-positive rate": flagged[~sick].mean,
        "precision": sick[flagged].mean,
        "error": (said != y)[pd.notna(said)].mean,
        "coverage": lambda: model.predict_set(X)[model.classes_ == y[:, None]].mean(),
    }[model.certificate_.quantity]()


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("quantity", GOALS)
def test_the_certificate_counts_what_predict_does(patients, quantity, tied):
    X, y = patients(1500)
    X = X.assign(age=X["age"] // 4, dose=0) if tied else X
    model = quick(GOALS[quantity]).fit(X, y)
    rows = shuffle_rows(read_sample(X, y, None, False), 0).folds()[model.fold_].certifying.rows
    certificate = model.certificate_
    assert (certificate.quantity, len(certificate.delta_split)) == (quantity, 3)
    assert certificate.observed == pytest.approx(measured(model, X.iloc[rows], y.iloc[rows]))
    X, y = patients(20_000, seed=1)
    X = X.assign(age=X["age"] // 4, dose=0) if tied else X
    assert certificate.lower <= measured(model, X, y) <= certificate.upper


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("quantity", GOALS)
def test_it_is_stored_recounted_and_tied_to_its_rule(patients, tmp_path, quantity, grouped):
    X, y = patients(1500)
    groups = np.arange(1500) // 2 if grouped else None
    model = quick(GOALS[quantity]).fit(X, y, groups)
    errbound.save(model, tmp_path / "model")
    back = errbound.load(tmp_path / "model")
    assert back.goal == model.goal == clone(back).goal
    assert back.predict(X).tolist() == model.predict(X).tolist()
    found = errbound.verify(back, X, y, groups)
    assert (found.recounted, found.faults) == (True, ())
    assert back.certificate_.unit == ("group" if grouped else "row")

    core = back.state_.core
    moved = replace(core.decision, rule=replace(core.decision.rule, threshold=0.999))
    back.state_ = replace(back.state_, core=replace(core, decision=moved))
    assert "not the one" in errbound.verify(back).faults[0]
    assert not all(check.passed for check in back.recount(X, y, groups))


@pytest.mark.parametrize("quantity", ["recall", "false-positive rate", "error", "coverage"])
def test_tied_rows_stay_on_their_side_if_another_machine_rounds_otherwise(quantity):
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(3000, 1)) + 0.0
    y = np.where(rng.random(3000) < (X[:, 0] / 7) ** 2, "sick", "well")
    model = CertifiedClassifier(goal=GOALS[quantity], family="linear", criterion="vc").fit(X, y)
    rule, scores = model.state_.core.decision.rule, model.predict_proba(X)
    answer = rule.sets if quantity == "coverage" else rule.decide
    for direction in (0, 1):
        assert (answer(np.nextafter(scores, direction)) == answer(scores)).all()


def test_the_other_side_is_said_to_be_the_best_of_the_folds(patients):
    facts = dict(goal_facts(quick(GOALS["recall"], folds=5).fit(*patients(1500)).fitted_))
    assert facts["Observed recall"].endswith("(on the best of 5 held-out parts, or folds)")
    assert facts["Observed precision"].endswith("(same rows; not certified)")


def test_the_choice_of_fold_is_paid_for(patients):
    certificate = quick(GOALS["recall"], folds=5).fit(*patients(1500)).certificate_
    evidence = GoalFold.of(certificate)
    tails = stats.binom.cdf(
        [evidence.kept.mistakes, evidence.kept.mistakes + 1], certificate.n, 0.1
    )
    assert tails[0] <= 0.05 / 5 < tails[1]
    with pytest.raises(ValueError, match="choice among 5"):
        replace(evidence, kept=replace(evidence.kept, candidates=1)).claim(0.05)
    with pytest.raises(ValueError, match="not of the rows of its fold"):
        replace(evidence, kept=replace(evidence.kept, n=301)).claim(0.05)


def test_a_rule_that_is_fixed_on_other_rows_ignores_its_own_fold(patients, fixed_split):
    X, y = patients(900)
    rows = shuffle_rows(read_sample(X, y, None, False), 0).folds(1)[0].certifying.rows
    other = y.copy()
    other.iloc[rows] = y.iloc[rows[::-1]].to_numpy()
    one, two = (quick(goals.BalancedError(), folds=1).fit(X, labels) for labels in (y, other))
    assert one.digest() == two.digest()
    assert one.certificate_.upper < 0.3 < two.certificate_.upper


def test_costs_beat_the_likeliest_label(patients):
    (X, y), (new, truth) = patients(900), patients(5000, seed=1)
    said = quick(None).fit(X, y).predict(new)
    plain = np.mean([COSTS[true][guess] for true, guess in zip(truth, said, strict=True)])
    model = quick(GOALS["cost"]).fit(X, y)
    assert measured(model, new, truth) < 0.6 * plain
    assert model.certificate_.guessing == pytest.approx(np.mean(y == "well"))


@pytest.mark.parametrize("quantity", ["recall", "precision", "error", "coverage"])
def test_what_a_refusal_offers_is_true(patients, quantity):
    goal = replace(GOALS[quantity], target=0.015 if quantity == "error" else 0.985)
    goal = replace(goal, target=0.97) if quantity == "precision" else goal
    with pytest.raises(goals.Unproven, match="more rows would do") as refusal:
        quick(goal).fit(*patients(600))
    quick(replace(goal, target=refusal.value.provable)).fit(*patients(600))
    assert refusal.value.more_units < 20_000
    quick(goal).fit(*patients(2 * (600 + refusal.value.more_units)))


def test_a_refusal_under_many_folds_suggests_fewer(patients):
    with pytest.raises(goals.Unproven, match="fewer folds"):
        quick(goals.Recall(0.9, "sick"), folds=10).fit(*patients(400))
    quick(goals.Recall(0.9, "sick"), folds=2).fit(*patients(400))


def test_a_class_of_one_row_and_useless_columns_are_explained(patients):
    X, y = patients(300)
    y[0] = "odd"
    for goal in (goals.Recall(0.5, "odd"), goals.Precision(0.5, "odd")):
        with pytest.raises(goals.Unproven):
            quick(goal).fit(X, y)
    assert quick(goals.BalancedError()).fit(X, y).certificate_.upper > 1 / 3
    with pytest.raises(goals.Unproven, match="unlikely to help"):
        quick(goals.Abstain(0.01)).fit(np.zeros((300, 1)), y)


@pytest.mark.parametrize("options", [{"family": "tree"}, {"family": None}])
def test_other_learners_and_three_numbered_classes(options):
    rng = np.random.default_rng(0)
    y = rng.choice([2, 10, 30], 450, p=[0.6, 0.3, 0.1])
    X = np.c_[np.log(y) + rng.normal(0, 0.4, 450)]
    costs = {true: {said: (true != said) * true for said in (2, 10, 30)} for true in (2, 10, 30)}
    for goal in (goals.Cost(costs), goals.BalancedError(), goals.Recall(0.7, np.int64(10))):
        model = quick(goal, **options).fit(X, y)
        assert errbound.verify(model, X, y)
        assert set(model.predict(X)) == {2, 10, 30}


def test_an_abstention_is_none_a_miss_and_an_empty_quoted_cell(patients, command):
    X, y = patients(1500)
    data = X.assign(outcome=y).to_csv(index=False)
    line = "fit data --target outcome --family discriminant --target-error 0.05 --out model"
    assert "share answered" in command(f"{line} --report page.html", data=data).out
    model, lines = errbound.load("model"), command("predict model data").out.splitlines()
    said = model.predict(X)
    assert lines[1:] == ['""' if label is None else label for label in said]
    assert 0.05 < np.mean(pd.isna(said)) < 0.6
    assert model.score(X, y) == np.mean(said == y)
    assert errbound.certify_classes(model, X, y).classes[-1] == "(no answer)"
    assert command("verify page.html").status == 0


def test_sets_are_json_lists_that_hold_the_prediction(patients, command):
    X, y = patients(900)
    data = X.assign(outcome=y.replace("sick", 'a, "b"')).to_csv(index=False)
    command("fit data --target outcome --family bayes --coverage 0.97 --out model", data=data)
    found, model = (
        pd.read_csv(io.StringIO(command("predict model data").out)),
        errbound.load("model"),
    )
    sets = [json.loads(cell) for cell in found["set"]]
    assert list(found) == ["prediction", "set"]
    assert sets == [model.classes_[row].tolist() for row in model.predict_set(X)]
    assert all(label in own for label, own in zip(found["prediction"], sets, strict=True))
    assert {len(own) for own in sets} == {1, 2}


@pytest.mark.parametrize(
    ("flags", "quantity"),
    [
        ("--costs costs --require 2", "cost"),
        ("--metric balanced-error --folds 2", "balanced error"),
        ("--positive sick --target-recall 0.9 --require 0.9", "recall"),
        ("--positive sick --target-fpr 0.1", "false-positive rate"),
        ("--positive sick --target-precision 0.8", "precision"),
    ],
)
def test_the_command_certifies_that_goal(patients, command, flags, quantity):
    X, y = patients(900)
    files = {
        "data": X.assign(outcome=y).to_csv(index=False),
        "costs": ",well,sick\nwell,0,1\nsick,10,0",
    }
    ran = command(f"fit data --target outcome --family bayes {flags} --json --out model", **files)
    assert (ran.status, ran.json["certificate"]["quantity"]) == (0, quantity)
    assert next(iter(ran.json["estimates"])) == quantity
    assert command("verify record", record=ran.out).status == 0
    assert "Verified (recounted)" in command("verify model data").out


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--positive sick --target-recall 0.999", 3, "more rows would do"),
        ("--target-recall 0.9", 2, "--positive"),
        ("--positive sick", 2, "--target-recall"),
        ("--positive ill --target-fpr 0.1", 2, "no row has the label 'ill'"),
        ("--coverage 90", 2, "use 0.95"),
        ("--coverage 0.9 --target-error 0.1", 2, "two goals"),
        ("--coverage 0.9 --all-rows", 2, "held-out rows"),
        ("--metric f1", 2, "balanced-error"),
        ("--costs costs", 2, "no cost for"),
        ("--folds 0", 2, "folds"),
    ],
)
def test_the_command_refuses_in_words(patients, command, tmp_path, flags, status, words):
    X, y = patients(300)
    files = {"data": X.assign(outcome=y).to_csv(index=False), "costs": ",a,b\na,0,1\nb,10,0"}
    ran = command(f"fit data --target outcome --family bayes {flags} --out model", **files)
    assert (ran.status, words in ran.err, (tmp_path / "model").exists()) == (status, True, False)


def test_without_a_goal_unequal_classes_get_their_recalls_and_a_pointer(patients, command):
    X, _ = patients(300)
    for age, shown in ((62, True), (50, False)):
        data = X.assign(old=X["age"] > age).to_csv(index=False)
        out = command("fit data --target old --family bayes", data=data).out
        assert ("--target-recall" in out, f"of {(X['age'] > age).sum()} rows)" in out) == (
            shown,
        ) * 2


def test_folds_are_stored_and_a_goal_must_be_one(patients, tmp_path):
    X, y = patients(300)
    errbound.save(quick(None, folds=6).fit(X, y), tmp_path / "model")
    model = errbound.load(tmp_path / "model")
    assert (model.folds, model.certificate_.n, len(model.certificate_.delta_split)) == (6, 50, 6)
    assert errbound.verify(model, X, y).faults == ()
    with pytest.raises(InputError, match="gives no sets"):
        model.predict_set(X)
    with pytest.raises(InputError, match="goal must be made"):
        quick("recall").fit(X, y)
