"""What a regressor predicts: a row's mean, or its median, whatever the target's shape."""

import numpy as np
import pytest

import errbound
from errbound import CertifiedRegressor, InputError
from errbound.data import state
from errbound.data.sample import read_sample
from errbound.guarantee.keys import shuffle_rows
from errbound.report.text import as_text
from errbound.tabular.learners import boosting
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.logarithm import choose_transform, transformed
from errbound.tabular.learners.point import fit_rule
from errbound.tabular.learners.regression import fit_regression
from errbound.tabular.learners.skewed import further_ladders
from errbound.tabular.learners.training_set import TrainingSet

pytestmark = pytest.mark.filterwarnings("ignore::errbound.Notice")

# From a row's size to a target whose mean is that size.
SHAPES = {
    "log-normal": lambda rng, size: size * rng.lognormal(-0.5, 1, len(size)),
    "zeros": lambda rng, size: size * 4 * rng.exponential(rng.random(len(size)) < 0.25),
    "count": lambda rng, size: rng.poisson(size).astype(float),
    "Pareto": lambda rng, size: size * 1.5 * rng.pareto(2.5, len(size)),
    "signed": lambda rng, size: size + 1 - rng.lognormal(-0.5, 1, len(size)),
}


def draw(shape, rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3)).astype("f4")
    means = np.exp(X[:, 0].astype(float))
    return X, SHAPES[shape](rng, means), means


def quick(**options):
    return CertifiedRegressor(family=["boosting", "ridge"], folds=1, **options)


def rule_for(X, y, prediction="mean", **fields):
    """Return the rule of boosting's ladders, and that of its usual ladder alone."""
    raw = TrainingSet(X, y, np.arange(len(y) + 1), Layout(3, ()), 0, **fields)
    rows, whole = choose_transform(raw, 0)[0], transformed(raw, tails=True)
    usual = boosting.fit_path(rows, Ladder(0, "boosting", rows))
    candidates = list(usual)
    for ladder in further_ladders(rows, whole, prediction):
        if ladder.family == "boosting":
            candidates += ladder.fit_path(ladder.rows, Ladder(0, "boosting", ladder.rows))
    return fit_rule(candidates, rows, whole, prediction, 0.9)[0], fit_regression(usual, rows)[0]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [2400, 6000])
def test_it_predicts_the_mean_of_small_and_large_rows(shape, rows):
    model = quick().fit(*draw(shape, rows)[:2])
    X, y, means = draw(shape, 5000, 1)
    predicted, (lower, upper) = model.predict(X), model.predict_interval(X).T
    assert predicted.sum() == pytest.approx(means.sum(), rel=0.1)
    for half in (X[:, 0] < 0, X[:, 0] > 0):
        assert predicted[half].sum() == pytest.approx(means[half].sum(), rel=0.2)
    assert shape == "signed" or predicted.min() > 0
    assert np.all((lower <= predicted) & (predicted <= upper))
    assert np.mean((lower <= y) & (y <= upper)) > 0.89


@pytest.mark.parametrize("shape", ["log-normal", "zeros", "signed"])
def test_the_median_has_nearly_the_least_absolute_error(shape):
    model = quick(prediction="median").fit(*draw(shape, 2000)[:2])
    X, y, means = draw(shape, 5000, 1)
    medians = {"log-normal": means / np.exp(0.5), "zeros": 0, "signed": means + 1 - np.exp(-0.5)}
    assert np.abs(model.predict(X) - y).mean() < 1.02 * np.abs(medians[shape] - y).mean()


def test_a_symmetric_target_gets_no_further_ladder_and_no_second_pooling():
    X, _, means = draw("count", 600)
    model = quick().fit(X, np.log(means) + np.random.default_rng(1).normal(size=600))
    assert not [rung for rung in model.ladder_ if "for the mean" in rung.name]
    assert model.fitted_.rule.point is None


@pytest.mark.parametrize("shape", ["log-normal", "zeros"])
def test_the_intervals_are_those_of_the_robust_centre(shape):
    X, y, _ = draw(shape, 600)
    rule, centre = rule_for(X, y)
    assert rule.point
    assert np.array_equal(rule.predict(X)[:, 1:], centre.predict(X)[:, 1:])


def test_where_nearly_every_value_is_zero_the_interval_stays_narrow_and_that_is_said():
    X, y, _ = draw("log-normal", 2400)
    model = quick().fit(X, y * (np.arange(2400) % 30 == 0))
    assert np.median(model.predict_interval(X)[:, 1] / model.predict(X)) < 1
    assert model.estimates_["outside"] > 0.5
    assert "the mean lies outside the interval" in " ".join(as_text(model.describe()).split())


def test_the_total_is_that_of_the_held_out_rows():
    X, y, _ = draw("zeros", 600)
    model = quick().fit(X, y)
    sample = read_sample(X, y, None, False, numeric=True)
    held = shuffle_rows(sample, 0).folds(1)[0].certifying.rows
    ratio = model.predict(X[held]).sum() / y[held].sum()
    assert model.estimates_["total_ratio"] == pytest.approx(ratio)
    assert "total_ratio" not in quick().fit(X, y - y.mean()).estimates_


@pytest.mark.parametrize("prediction", ["mean", "median"])
def test_it_is_stored_and_its_segments_count_the_public_intervals(tmp_path, prediction):
    X, y, _ = draw("zeros", 800)
    X[:, 2] = X[:, 2] > 0
    errbound.save(quick(prediction=prediction, by=2).fit(X, y), tmp_path / "m")
    model = errbound.load(tmp_path / "m")
    assert model.prediction == prediction
    assert errbound.verify(model, X, y)
    (segments,) = model.segments_.values()
    misses = sum((1 - segment.observed) * segment.n for segment in segments.values())
    assert misses == pytest.approx((1 - model.certificate_.observed) * model.certificate_.n)


def test_how_wild_one_value_is_leaves_no_trace():
    X, y, _ = draw("log-normal", 400)
    rules = [rule_for(X, np.append(y[1:], wild))[0] for wild in (1e9, 1e12)]
    assert state.digest(rules[0]) == state.digest(rules[1])


@pytest.mark.parametrize("prediction", ["mean", "median"])
def test_weights_give_the_weighted_figure(prediction):
    X, y, means = draw("log-normal", 2400)
    heavy = np.arange(2400) % 2 == 0
    weights = np.where(heavy, 1.98, 0.02)
    rule, _ = rule_for(X, np.where(heavy, y, y / 4), prediction, weights=weights)
    wanted = means.mean() if prediction == "mean" else means.mean() / np.exp(0.5)
    assert rule.predict(X)[:, 0].mean() == pytest.approx(wanted, rel=0.12)


@pytest.mark.parametrize("shape", ["log-normal", "zeros", "signed"])
@pytest.mark.parametrize("prediction", ["mean", "median"])
def test_it_is_monotone_where_the_members_are(shape, prediction):
    X, y, _ = draw(shape, 600)
    rule, _ = rule_for(X, y, prediction, directions=np.array([1, -1, 0]))
    before = rule.predict(X)[:, 0]
    after = rule.predict(X + np.array([0.1, -0.3, 0], "f4"))[:, 0]
    assert np.all(after >= before)
    assert shape == "zeros" or np.any(after > before)


def test_an_unknown_prediction_is_refused():
    with pytest.raises(InputError, match="'mean' or 'median', not 'mode'"):
        quick(prediction="mode").fit(*draw("count", 200)[:2])


def test_rates_that_are_weighted_by_exposure_give_back_the_number_of_claims():
    X, _, means = draw("count", 1600)
    rng = np.random.default_rng(1)
    years = rng.choice([0.1, 1.0], 1600)
    claims = rng.poisson(means * years * np.where(years < 1, 3, 1))  # short policies are riskier
    model = quick().fit(X, claims / years, sample_weight=years)
    assert model.predict(X) @ years == pytest.approx(claims.sum(), rel=0.07)
    assert model.estimates_["total_ratio"] == pytest.approx(1, abs=0.2)
    equal = quick().fit(X, claims, sample_weight=np.full(1600, 3.0))
    assert np.array_equal(equal.predict(X), quick().fit(X, claims).predict(X))
