import inspect
import pickle
import pydoc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import errbound
from errbound import Certificate, InputError, bounds
from errbound.guarantee.provenance import with_scope
from errbound.guarantee.tally import shuffled


def test_certify_is_a_plain_function():
    assert inspect.isfunction(errbound.certify)
    assert "two_sided" in pydoc.render_doc(errbound.certify)
    assert pickle.loads(pickle.dumps(errbound.certify)) is errbound.certify


@pytest.mark.parametrize(
    ("errors", "rows", "options", "lower", "upper"),
    [
        (0, 18, {"two_sided": True, "delta": 0.01}, 0, 0.254985),
        (18, 18, {"two_sided": True, "delta": 0.01}, 0.745015, 1),
        (0, 1000, {"two_sided": True, "delta": 1e-7}, 0, 0.01667072),
        (0, 25, {}, 0, 0.112928),
        (0, 5000, {}, 0, 0.000599),
        (30_000_000, 10**8, {"delta": 0.500049}, 0, 0.3),
    ],
)
def test_counts_at_the_edges(errors, rows, options, lower, upper):
    found = errbound.certify_counts(errors, rows, **options)
    assert (found.lower, found.upper) == pytest.approx((lower, upper), abs=1e-6)


def test_the_best_of_200_is_paid_for():
    uppers = [errbound.certify_counts(50, 500, candidates=m).upper for m in (1, 200)]
    assert uppers == pytest.approx([0.1249, 0.1545], abs=1e-4)


def test_the_theorem_is_declared_and_not_picked():
    wrong = np.arange(200) % 20 == 3
    exact = bounds.binomial_upper(10, 200, 0.05)
    assert errbound.certify(wrong).upper == errbound.certify(wrong * 1, binary=True).upper == exact
    assert errbound.certify(wrong.tolist()).upper == exact
    graded = errbound.certify(wrong * 1, bound="betting")
    assert graded.upper == bounds.betting_upper(shuffled(wrong * 1.0, 0), 0.05)
    assert "--binary" in graded.notices[0]
    by_sum = errbound.certify(wrong * 1, bound="bentkus")
    assert by_sum.upper == bounds.hoeffding_bentkus_upper(10, 200, 0.05)


def test_sorted_values_cannot_lean_on_a_lucky_seed():
    losses = [0.0] * 450 + [1.0] * 50
    floor = bounds.mixture_upper(losses, 0.05)
    assert (
        min(errbound.certify(losses, bound="betting", seed=seed).upper for seed in range(10))
        >= floor
        > 0.1
    )


def test_scores_and_ranges_mirror_losses():
    losses = np.random.default_rng(0).random(80)
    upper, scored = (
        errbound.certify(losses).upper,
        errbound.certify(scores=5 - 4 * losses, range=(1, 5)),
    )
    assert (scored.lower, scored.upper) == pytest.approx((5 - 4 * upper, 5))
    assert scored.lower < 5 - 4 * upper
    assert str(scored).startswith(f"True score is at least {int(scored.lower * 1000) / 1000:.3f},")


def test_a_group_counts_once_however_many_rows_it_has():
    wrong = np.random.default_rng(1).random(50) < 0.2
    found = errbound.certify(np.repeat(wrong, 20), groups=np.repeat(np.arange(50), 20))
    assert (found.n, found.unit) == (50, "group")
    assert found.upper == pytest.approx(errbound.certify(wrong * 1.0).upper)


def test_slices_share_delta():
    found = errbound.certify_slices([True, False, False, False] * 30, ["a", "b"] * 60)
    assert found["a"].upper == pytest.approx(bounds.binomial_upper(30, 60, 0.025))
    assert found["b"].upper == pytest.approx(bounds.binomial_upper(0, 60, 0.025))


def test_skewed_scores_fail_within_delta():
    draws = np.random.default_rng(2).beta(0.1, 0.9, (150, 30))
    failures = np.mean([errbound.certify(row, delta=0.1).upper < 0.1 for row in draws])
    normal = draws.mean(axis=1) + 1.2816 * draws.std(axis=1, ddof=1) / 30**0.5
    assert failures <= 0.1 < np.mean(normal < 0.1)


@pytest.mark.parametrize(
    ("losses", "options", "cause"),
    [
        ([0, 1.5], {}, "position 1.*outside the range"),
        ([0, np.nan], {}, "position 1.*NaN"),
        (pd.Series([True, None], dtype="boolean"), {}, "position 1.*missing"),
        (np.ma.array([0, 1], mask=[0, 1]), {}, "position 1.*missing"),
        ([0, 0.5], {"binary": True}, "neither 0 nor 1"),
        (["0", "1"], {}, "not a number"),
        ([], {}, "empty"),
        ([0, 1], {"groups": [1]}, "one for each row"),
        ([0, 1], {"groups": [1, None]}, "missing"),
        ([0, 1], {"range": (1, 0)}, "low to high"),
        ([0, 1], {"scores": [0, 1]}, "either"),
        ([0, 1], {"candidates": 0}, "candidates"),
        ([0, 1], {"bound": "best"}, "no bound"),
    ],
)
def test_bad_input_is_refused(losses, options, cause):
    with pytest.raises(InputError, match=cause):
        errbound.certify(losses, **options)


def every_route():
    rng = np.random.default_rng(3)
    a, b, graded = rng.random(200) < 0.1, rng.random(200) < 0.4, rng.random(200)
    monitors = [errbound.Monitor(binary=True), errbound.Monitor(scores=True, range=(-2, 2))]
    for monitor, values in zip(monitors, (a, graded), strict=True):
        monitor.update(values)
    return [
        errbound.certify(a, candidates=3),
        errbound.certify(-graded, range=(-3, 0), two_sided=True, groups=np.arange(200) // 2),
        errbound.certify(scores=graded, bound="mixture"),
        *errbound.certify_predictions(b, a | b, metric=["f1", "balanced-error"], positive=True),
        errbound.certify_threshold(b, graded, positive=True, recall=0.8).certificate,
        errbound.compare({"a": a, "b": b}).standings[1].difference,
        errbound.compare(scores={"a": a * 0.5, "b": graded}).standings[1].difference,
        with_scope(errbound.certify(a), "where 'site' is 'A'"),
        with_scope(errbound.compare({"a": a, "b": b}).standings[1].difference, "on Mondays"),
        with_scope(
            errbound.certify_threshold(b, graded, positive=1, recall=0.8).certificate, "here"
        ),
        *(monitor.certificate for monitor in monitors),
    ]


@pytest.mark.parametrize("certificate", every_route(), ids=lambda c: c.theorem)
def test_every_route_survives_json_and_resists_editing(certificate):
    assert Certificate.from_json(certificate.to_json()) == certificate
    assert errbound.verify(Certificate.from_json(certificate.to_json()))
    assert sum(share.delta for share in certificate.delta_split) <= certificate.delta * (1 + 1e-15)
    edits = {
        "upper": certificate.upper - 1e-9,
        "lower": certificate.lower + 1e-9,
        "delta": 0.01,
        "higher_is_better": not certificate.higher_is_better,
        "subject": "of another",
        "inputs": {"route": certificate.inputs["route"]},
    }
    for name, value in edits.items():
        assert not errbound.verify(replace(certificate, **{name: value})), name
