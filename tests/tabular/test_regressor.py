"""The regressor's promise, its file, and what it shares with the classifier."""

import dataclasses
import json
import warnings

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_selection import SelectKBest, f_regression

import errbound
from errbound import CertifiedRegressor, InputError, Notice
from errbound.data import state
from errbound.data.sample import read_sample
from errbound.guarantee.keys import shuffle_rows
from errbound.tabular.fitting.holdout import fit_folds
from errbound.tabular.fitting.method import regression_method

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")


def houses(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"area": rng.uniform(30, 200, rows), "town": rng.choice(["hill", "port"], rows)}
    )
    price = X["area"] ** 1.5 * np.where(X["town"] == "hill", 2, 1) * rng.lognormal(0, 0.2, rows)
    return X, price.rename("price")


def ridge(**options):
    return CertifiedRegressor(**{"family": "ridge"} | options)


def inside(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.asarray((lower <= y) & (y <= upper))


def kept_rows(model, X, y, groups=None):
    sample = read_sample(X, y, groups, False, numeric=True)
    return shuffle_rows(sample, 0).folds(model.folds)[model.fold_].certifying.rows


X, Y = houses(300)


@pytest.fixture(scope="module")
def model():
    return CertifiedRegressor().fit(X, Y)


def test_intervals_cover_new_rows_and_widen_with_the_price(model):
    new, truth = houses(4000, 1)
    (lower, upper), guess = model.predict_interval(new).T, model.predict(new)
    assert 0.9 < inside(model, new, truth).mean() < 0.99
    assert np.all((lower >= 0) & (lower < guess) & (guess < upper))
    assert stats.spearmanr(guess, upper - lower).statistic > 0.9
    assert model.estimates_["mae"] == pytest.approx(np.abs(guess - truth).mean(), rel=0.2)
    assert model.estimates_["r2"] == pytest.approx(model.score(new, truth), abs=0.05)


@pytest.mark.parametrize(("coverage", "folds"), [(0.9, 3), (0.7, 5), (0.8, 1)])
@pytest.mark.parametrize("shift", [0, 1e15])
def test_the_public_intervals_miss_no_more_than_the_binomial_tail_allows(coverage, folds, shift):
    y = Y + shift  # at 1e15, a rounding is an eighth
    model = ridge(coverage=coverage, folds=folds).fit(X, y)
    rows = kept_rows(model, X, y)
    tails = stats.binom.cdf(np.arange(len(rows)), len(rows), 1 - coverage)
    misses = np.sum(~inside(model, X.iloc[rows], y.iloc[rows]))
    assert misses == np.flatnonzero(tails <= 0.05 / folds).max()
    assert model.certificate_.observed == pytest.approx(1 - misses / len(rows))
    assert model.certificate_.lower == pytest.approx(coverage)


def test_the_narrowest_fold_is_kept(model):
    widths = [fold["width"] for fold in model.state_.observed.by_fold]
    assert model.fold_ == np.argmin(widths)
    own = np.diff(model.predict_interval(X.iloc[kept_rows(model, X, Y)]))
    assert model.estimates_["width"] == pytest.approx(own.mean())


def test_a_folds_model_owes_nothing_to_its_own_targets(fixed_split):
    def digests(y):
        sample, method = read_sample(X, y, None, False, numeric=True), regression_method(None, None)
        found = fit_folds(sample, method, 0, None, lambda *_: None, lambda _: 0)
        return sample, [state.digest(result.model.core) for result in found.models]

    sample, before = digests(Y)
    spoilt = Y.to_numpy().copy()
    spoilt[shuffle_rows(sample, 0).folds()[0].certifying.rows] *= -1000
    after = digests(spoilt)[1]
    assert [one == other for one, other in zip(before, after, strict=True)] == [True, False, False]


def test_a_row_gets_the_same_interval_alone_or_among_others(model):
    alone = np.vstack([model.predict_interval(X.iloc[[i]]) for i in range(20)])
    assert np.array_equal(alone, model.predict_interval(X)[:20])


def test_the_model_does_not_depend_on_the_jobs(model):
    assert CertifiedRegressor(n_jobs=2).fit(X, Y).certificate_ == model.certificate_


def test_a_cap_certifies_the_mean_of_the_capped_errors():
    model = ridge(cap=400).fit(X, Y)
    rows, found = kept_rows(model, X, Y), model.certificate_
    losses = np.minimum(np.abs(model.predict(X) - Y).to_numpy()[rows], 400)
    weights = np.random.default_rng(0).dirichlet(np.ones(len(rows) + 1), 100_000)
    gaffke = np.quantile(weights @ np.append(losses, 400), 1 - 0.05 / 3)
    assert (found.observed, found.range) == (pytest.approx(losses.mean()), (0, 400))
    assert found.upper == pytest.approx(gaffke, rel=0.005)
    assert found.guessing == pytest.approx(np.minimum(np.abs(Y - Y.median()), 400).mean(), 0.01)
    assert "%," not in str(ridge(cap=1).fit(X, Y / 1000).certificate_)


def test_groups_are_the_units():
    groups = np.repeat(np.arange(150), np.arange(150) % 3 + 1)
    copies, y = X.iloc[groups], Y.iloc[groups]
    model = ridge(coverage=0.8).fit(copies, y, groups)
    assert (model.certificate_.unit, model.certificate_.n) == ("group", 50)
    assert errbound.verify(model, copies, y, groups).recounted
    assert errbound.verify(model, copies, y, groups)


@pytest.mark.parametrize("options", [{}, {"cap": 500.0, "coverage": 0.8, "folds": 2}])
def test_a_stored_model_predicts_alike_and_is_recounted(tmp_path, options):
    model = CertifiedRegressor(**options).fit(X, Y)
    errbound.save(model, tmp_path / "m")
    again = errbound.load(tmp_path / "m", kind="regressor")
    assert again.get_params() == model.get_params()
    assert np.array_equal(again.predict_interval(X), model.predict_interval(X))
    found = errbound.verify(again, X, Y)
    assert (found.faults, found.recounted) == ((), True)
    assert not errbound.verify(again, X, Y + (Y.index == 7))
    with pytest.raises(InputError, match="holds a regressor"):
        errbound.load(tmp_path / "m", kind="classifier")


@pytest.mark.parametrize("cap", [None, 500])
def test_a_model_that_was_changed_and_given_a_new_digest_is_caught(cap):
    model = ridge(cap=cap).fit(X, Y)
    replace, core = msgspec.structs.replace, model.state_.core
    model.state_ = replace(model.state_, core=replace(core, rule=replace(core.rule, bias=0.5)))
    model.certificate_ = dataclasses.replace(model.certificate_, model_digest=model.digest())
    assert errbound.verify(model)
    assert not errbound.verify(model, X, Y)


def test_narrowed_intervals_are_caught_without_the_data():
    model = ridge().fit(X, Y)
    replace, core = msgspec.structs.replace, model.state_.core
    model.state_ = replace(model.state_, core=replace(core, rule=replace(core.rule, radius=0.1)))
    model.certificate_ = dataclasses.replace(model.certificate_, model_digest=model.digest())
    assert "radius" in errbound.verify(model).faults[0]


@pytest.mark.parametrize("edit", [{"mistakes": 4}, {"candidates": 1}, {"n": 99}, {"target": 0.95}])
def test_an_edited_record_fails(model, edit):
    record = json.loads(model.certificate_.to_json())
    record["inputs"]["kept"] |= edit
    assert not errbound.verify(errbound.Certificate.from_dict(record))


@pytest.mark.parametrize(
    "edit",
    [{"subject": "(each row's capped at 5000)"}, {"subject": ""}, {"quantity": "coverage"}],
)
def test_a_capped_claim_cannot_be_reworded(edit):
    record = json.loads(ridge(cap=500).fit(X, Y).certificate_.to_json())
    record["inputs"]["kept"] |= edit
    assert not errbound.verify(errbound.Certificate.from_dict(record | edit))


@pytest.mark.parametrize("value", [7.0, 1e15])
def test_tied_rows_stay_covered_if_the_last_digit_of_the_prediction_changes(value):
    same, y = np.ones((300, 1)), np.where(np.arange(300) < 295, value, 3 * value)
    fitted = ridge().fit(same, y).fitted_
    columns = fitted.rule.predict(fitted.encode(same, fitted.new_rows()))
    for way in (-np.inf, np.inf):
        moved = fitted.rule.estimates(np.nextafter(columns, way))
        assert moved.covers(y, fitted.rule.radius).sum() == 295


def test_a_preprocessor_is_fitted_inside_each_fold():
    rng = np.random.default_rng(0)
    noise, y = rng.normal(size=(150, 2000)), rng.normal(size=150)
    model = ridge(preprocessor=SelectKBest(f_regression, k=20)).fit(noise, y)
    assert model.estimates_["r2"] < 0
    assert errbound.verify(model, noise, y)


def test_learns_from_wide_sparse_rows():
    words = sparse.random(1200, 3000, density=0.004, format="lil", random_state=0)
    words[::2, 5] = 1
    y = 10.0 * (np.arange(1200) % 2) + np.random.default_rng(0).normal(size=1200)
    model = ridge().fit(words.tocsr(), y)
    assert model.estimates_["r2"] > 0.9
    assert errbound.verify(model, words.tocsr(), y)


@pytest.mark.parametrize(
    "y",
    [
        Y * 1e140,
        Y * 1e-200,
        -Y,
        Y.round(-3),
        Y.where(Y.index % 10 == 0, 0),
        Y.where(Y.index == 0, 7),
        Y.where(Y.index > 0, 1e30),
        X["area"] * 2,
        Y > 1500,
    ],
)
def test_awkward_targets_are_fitted_and_verified(y):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        model = CertifiedRegressor().fit(X, y)
    assert not [rung for rung in model.ladder_ if rung.failure]
    assert np.isfinite([*model.estimates_.values(), *model.predict_interval(X).ravel()]).all()
    assert inside(model, X, y).mean() > 0.9
    assert errbound.verify(model, X, y)


def test_with_no_column_that_varies_it_guesses_one_number():
    model = CertifiedRegressor().fit(np.ones((300, 2)), Y)
    assert len(np.unique(model.predict_interval(np.ones((5, 2))))) == 2
    assert "one constant" in model._repr_html_()


def test_too_few_rows_prove_a_lower_coverage_and_say_so():
    with pytest.warns(Notice, match="116 labelled rows, where 117 are needed"):
        model = ridge().fit(X[:116], Y[:116])
    assert model.certificate_.lower == pytest.approx((0.05 / 3) ** (1 / 38), abs=1e-4)
    with pytest.warns(Notice, match="cover only 89.7"):
        model.predict_interval(X)
    assert ridge().fit(X[:117], Y[:117]).certificate_.lower >= 0.9


def test_rows_without_a_target_are_left_out():
    y = Y.where(Y.index >= 20).astype("Float64")
    with pytest.warns(Notice, match="Left out 20 rows"):
        model = ridge().fit(X, y)
    assert model.digest() == ridge().fit(X[20:], Y[20:]).digest()
    assert model.score(X, y) == model.score(X[20:], Y[20:])


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({}, 0 * Y + 3, "constant, at 3"),
        ({}, Y.where(Y.index != 4, np.inf), "infinite value at position 4"),
        ({}, X["town"], "needs numbers"),
        ({}, pd.Series(pd.date_range("2020", periods=300)), "a date"),
        ({"coverage": 90}, Y, "for 90% use 0.9"),
        ({"cap": 0}, Y, "above 0"),
        ({"family": "bayes"}, Y, "predicts classes"),
        ({"exclude": "ridge"}, Y, "no family is left"),
    ],
)
def test_refuses_in_words(options, y, cause):
    with pytest.raises(InputError, match=cause):
        ridge(**options).fit(X, y)
