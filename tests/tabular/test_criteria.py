"""The classical criteria as a user meets them, within folds and on all rows."""

import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats

from errbound import CertifiedClassifier, InputError, load, save, verify
from errbound.bounds import mdl_total_upper
from errbound.data import state
from errbound.data.sample import read_sample
from errbound.guarantee.evidence import all_rows
from errbound.guarantee.keys import shuffle_rows
from errbound.guarantee.split import Shuffle
from errbound.tabular.criteria.scoring import CRITERIA
from errbound.tabular.fitting.holdout import fit_classifiers
from errbound.tabular.fitting.method import choose_method

PAIRS = [(name, family) for name, c in CRITERIA.items() for family in c.families]
BOUNDS = [(name, family) for name, c in CRITERIA.items() for family in c.certifies]


def on_all_rows(criterion, family=None, **options):
    return CertifiedClassifier(criterion=criterion, family=family, all_rows=True, **options)


@pytest.mark.parametrize(("criterion", "family"), PAIRS)
def test_within_folds_the_lowest_total_is_kept(patients, criterion, family):
    model = CertifiedClassifier(criterion=criterion, family=family).fit(*patients(150))
    rungs = [rung for rung in model.ladder_ if rung.fold == model.fold_]
    assert all(rung.score == rung.fit + rung.penalty for rung in rungs)
    assert [rung.score for rung in rungs if rung.weight] == [min(rung.score for rung in rungs)]
    assert "binomial" in model.certificate_.theorem
    if (criterion, family) != ("margin", "stumps"):  # too loose for 100 rows to choose by
        assert model.score(*patients(1000, seed=1)) > 0.7


@pytest.mark.parametrize(("criterion", "family"), BOUNDS)
def test_on_all_rows_the_bound_holds_and_survives_a_file(patients, tmp_path, criterion, family):
    (X, y), fresh = patients(500), patients(3000, seed=1)
    model = on_all_rows(criterion, family).fit(X, y)
    assert 1 - model.score(*fresh) < model.certificate_.upper < 0.8
    if criterion != "mdl":
        assert model.certificate_.upper == pytest.approx(min(rung.score for rung in model.ladder_))
    save(model, tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert np.array_equal(loaded.predict(fresh[0]), model.predict(fresh[0]))
    assert np.array_equal(model.classes_[loaded.predict_proba(X).argmax(axis=1)], model.predict(X))
    result = verify(loaded, X, y)
    assert (result.faults, result.recounted) == ((), True)


def test_the_certificate_is_never_above_the_bound_from_the_two_part_total(patients):
    model = on_all_rows("mdl").fit(*patients(500))
    n, total = model.certificate_.n, min(rung.score for rung in model.ladder_)
    assert model.certificate_.upper < mdl_total_upper(total * n, n, 0.05 / 3)


def test_the_choice_of_family_is_paid_for(patients):
    every = on_all_rows("occam").fit(*patients(500))
    winner = next(rung.family for rung in every.ladder_ if rung.weight)
    alone = on_all_rows("occam", winner, delta=0.05 / 3).fit(*patients(500))
    assert every.certificate_.upper == pytest.approx(alone.certificate_.upper)


@pytest.mark.parametrize(
    ("criterion", "family"), [("occam", "tree"), ("vc", "polynomial"), ("margin", "rbf")]
)
def test_all_that_is_not_paid_for_comes_from_the_pilot_slice(
    fixed_split, patients, criterion, family
):
    X, y = patients(200)

    def unpaid():
        core = on_all_rows(criterion, family).fit(X, y).state_.core
        basis = core.rule.predictor.basis
        return state.digest(
            [core.labels, core.encoder, getattr(basis, "inputs", basis), getattr(basis, "rows", 0)]
        )

    split = Shuffle(np.arange(200), [0]).pilot(criterion == "margin")
    before, counted = unpaid(), split.certifying.rows
    assert split.training.rows.max() > 150
    X.loc[counted, "age"] = X.loc[counted, "age"] * 3 + 1
    X.loc[counted[::2], "ward"], y[counted[::3]] = "a new ward", "a new class"
    assert unpaid() == before
    X.loc[split.training.rows, "age"] += 1
    assert unpaid() != before


def test_a_folds_rows_do_not_reach_its_classical_model(fixed_split, patients):
    X, y = patients(90)
    folds = shuffle_rows(read_sample(X, y, None, False), 0).folds()

    def digests():
        method = choose_method("prequential", None, None, all_rows=False)
        outcomes = fit_classifiers(read_sample(X, y, None, False), method, 0).models
        return [(state.digest(o.model.core), [rung.score for rung in o.rungs]) for o in outcomes]

    before, rows = digests(), folds[0].certifying.rows
    X.loc[rows, "age"], y[rows[::2]] = 1e6, "a new class"
    assert [old == new for old, new in zip(before, digests(), strict=True)] == [True, False, False]


@pytest.mark.parametrize(
    ("criterion", "family", "grouped"),
    [
        ("occam", None, False),
        ("occam", "tree", True),
        ("vc", None, False),
        ("margin", "polynomial", True),
    ],
)
def test_coin_flips_with_an_identifier_earn_no_claim(criterion, family, grouped):
    rng, claims, trials = np.random.default_rng(0), 0, 20
    unit = np.repeat(np.arange(60), 4 if grouped else 1)
    for _ in range(trials):
        X = pd.DataFrame(
            {
                "id": unit.astype(str),
                "key": rng.permutation(60)[unit],
                "x": rng.normal(size=60)[unit],
            }
        )
        model = on_all_rows(criterion, family).fit(
            X, rng.integers(2, size=60)[unit], unit if grouped else None
        )
        claims += model.certificate_.upper < 0.5
    assert stats.binom.sf(claims - 1, trials, 0.05) > 0.01


def test_groups_are_the_unit_and_get_the_kl_form(patients):
    (X, y), groups = patients(500), np.arange(500) % 100
    model = on_all_rows("occam").fit(X, y, groups)
    assert (model.certificate_.n, model.estimated_error_) == (70, None)
    assert "kl form" in model.certificate_.theorem
    assert verify(model, X, y, groups)


@pytest.mark.parametrize(
    ("criterion", "family", "name", "needs_data"),
    [
        ("occam", "tree", "bits", False),
        ("vc", "linear", "dimension", False),
        ("margin", "polynomial", "charge", True),
    ],
)
def test_verify_recomputes_the_price_from_the_model(patients, criterion, family, name, needs_data):
    X, y = patients(300)
    model = copy.copy(on_all_rows(criterion, family).fit(X, y))
    true, counts = model.certificate_, all_rows.AllRows.of(model.certificate_)
    cheap = replace(counts, terms=replace(counts.terms, **{name: 0})).issue(0.05)
    model.certificate_ = dataclasses.replace(true, upper=cheap.upper, inputs=cheap.inputs)
    assert verify(model.certificate_)
    assert bool(verify(model)) == needs_data
    assert f"the model has {name} =" in verify(model, X, y).faults[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"criterion": "vc", "family": "rbf"},
            "it takes 'polynomial', 'linear', and 'rbf' takes 'margin'",
        ),
        ({"criterion": "occam", "family": "forest"}, "'forest' takes 'auto'"),
        ({"criterion": "evidence", "all_rows": True}, "no bound.*'vc', 'occam', 'margin', 'mdl'"),
        ({"criterion": "prequential", "all_rows": True}, "no bound"),
        ({"family": "forest", "all_rows": True}, "on all rows"),
        ({"criterion": "ocam"}, "did you mean 'occam'"),
    ],
)
def test_a_pair_that_makes_no_sense_is_refused_with_those_that_do(patients, options, cause):
    with pytest.raises(InputError, match=cause):
        CertifiedClassifier(**options).fit(*patients(30))


def test_vc_refuses_groups(patients):
    with pytest.raises(InputError, match="cannot take groups"):
        on_all_rows("vc").fit(*patients(60), np.arange(60) % 20)


def test_verify_counts_the_choices(patients):
    model = on_all_rows("margin", "polynomial").fit(*patients(100))
    true, counts = model.certificate_, all_rows.AllRows.of(model.certificate_)
    assert counts.choices == 6 * 7 * 8  # stored certificates of this plan rely on it
    model.certificate_ = replace(counts, choices=6).issue(0.05, model_digest=true.model_digest)
    assert "allows for 6 choices" in verify(model).faults[0]


def test_a_class_that_the_pilot_lacks_is_named_and_counted(fixed_split):
    y = np.array(["a"] * 300)
    y[Shuffle(np.arange(300), [0]).pilot(False).certifying.rows[:27]] = "b"
    X = np.c_[y == "b", np.arange(300) % 20]  # enough kinds of row to keep the seed
    certificate = on_all_rows("occam").fit(X, y).certificate_
    assert certificate.observed == 0.1
    assert any("never predicts 'b'" in notice for notice in certificate.notices)
