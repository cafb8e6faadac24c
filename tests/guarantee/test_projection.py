"""More labels never project to a worse bound than fewer, or than the certificate's own."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import errbound
from errbound import CertifiedClassifier, CertifiedRegressor, goals
from errbound.guarantee.certificate import certificates_in
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.split import fold_sizes

RECORDS = sorted((Path(__file__).parents[1] / "fixtures" / "certificates").glob("*.json"))


def check(certificate):
    forecast = evidence_of(certificate).project(certificate.delta)
    if forecast is not None:
        bounds = np.array([certificate.worst, *forecast.bounds[1:]])
        assert (np.diff(-bounds if certificate.higher_is_better else bounds) <= 0).all()
        assert (np.diff(forecast.units) > 0).all()
    return forecast


@given(st.integers(10, 30_000), st.lists(st.floats(0, 0.6), min_size=3, max_size=3))
def test_folds_of_any_size_and_luck(units, rates):
    losses = [float(int(rate * n)) for rate, n in zip(rates, fold_sizes(units), strict=False)]
    check(BestFold(seed=0, unit="row", units=units, losses=tuple(losses)).issue(0.05))


@given(st.integers(1, 5000), st.floats(0, 1))
def test_counts(rows, rate):
    assert check(errbound.certify_counts(int(rate * rows), rows))


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_every_stored_kind_of_evidence(path):
    check(certificates_in(path.read_bytes())[0])


def test_sizes_that_a_lucky_fold_already_beats_are_left_out():
    lucky = BestFold(seed=0, unit="row", units=900, losses=(24.0, 33.0, 33.0)).issue(0.05)
    assert check(lucky).units == [900, 7200, 14_400, 28_800]


COSTS = {"sick": {"sick": 0, "well": 5}, "well": {"sick": 1, "well": 0}}


@pytest.mark.parametrize("groups", [None, np.arange(600) // 2])
@pytest.mark.parametrize(
    ("goal", "name"),
    [(None, None), (goals.Cost(COSTS), "cost"), (goals.BalancedError(), "balanced error")],
)
def test_a_classifier_starts_from_the_pooled_figure(patients, goal, name, groups):
    model = CertifiedClassifier(family="bayes", goal=goal).fit(*patients(600), groups)
    pooled = model.estimates_[name] if goal else model.estimated_error_
    forecast = check(model.certificate_)
    assert forecast.rate == pytest.approx(pooled)
    assert forecast.bounds[-1] > pooled > model.certificate_.observed


def test_a_regressor_starts_from_the_pooled_figure(patients):
    X, _ = patients(600)
    model = CertifiedRegressor(family="ridge", cap=30).fit(X, X.pop("age"))
    forecast = check(model.certificate_)
    assert forecast.rate == pytest.approx(model.estimates_["capped_mae"])
    assert forecast.bounds[-1] > forecast.rate > model.certificate_.observed


def test_a_record_with_only_its_winning_fold_has_no_projection():
    [path] = [path for path in RECORDS if path.stem == "goal-balanced"]
    assert check(certificates_in(path.read_bytes())[0]) is None
