"""A judge and a few true labels."""

import itertools

import numpy as np
import pytest
from scipy import stats

import errbound
from errbound.metrics.judged import split_labelled


def sample(labelled=200, rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    judge = rng.beta(0.2, 0.2, rows)
    truth = (rng.random(rows) < judge) + 0.0
    return np.where(np.arange(rows) < labelled, truth, np.nan), judge


def test_every_dealing_is_equally_likely_for_a_fixed_seed_if_the_rows_stand_as_drawn():
    """Given the values, every order is equally likely. The proof needs that of the dealings too."""
    labels, dealings = np.array([0, 1, np.nan, np.nan, np.nan, np.nan]), set()
    for rest in itertools.permutations([0.1, 0.2, 0.3, 0.4]):
        dealt = split_labelled(labels, np.array([0.5, 0.6, *rest]), 1, seed=0)
        dealings.add(tuple(dealt.rest))
    assert len(dealings) == 24


def test_the_order_of_the_rows_and_the_seed_change_little():
    labels, judge = sample()
    found = errbound.certify_judged(labels, judge, two_sided=True)
    for order in (np.argsort(judge), np.arange(len(judge))[::-1]):
        again = errbound.certify_judged(labels[order], judge[order], two_sided=True)
        assert again.lower == pytest.approx(found.lower, abs=0.003)
    assert errbound.certify_judged(labels, judge, two_sided=True, seed=1).lower != found.lower


def test_sorted_rows_are_dealt_like_shuffled_ones():
    judge = np.linspace(0, 1, 3000)
    dealt = split_labelled(np.where(np.arange(3000) % 3 == 0, judge, np.nan), judge, 1, seed=0)
    assert abs(np.corrcoef(dealt.rest[::2], dealt.rest[1::2])[0, 1]) < 0.1
    assert abs(np.corrcoef(dealt.true, dealt.rest[::2])[0, 1]) < 0.1


def test_the_bound_is_gaffkes_on_the_corrected_values():
    """Every block has the same mean, so the corrected values are known."""
    labels, judge = sample(50, 1050)
    judge[50:] = 0.4
    corrected = np.append(labels[:50] + 0.3 * (0.4 - judge[:50]), -0.3)
    averages = np.random.default_rng(0).dirichlet(np.ones(51), 100_000) @ corrected
    found = errbound.certify_judged(labels, judge, weight=0.3)
    assert found.lower == pytest.approx(np.quantile(averages, 0.05), abs=1.5e-3)


def test_a_good_judge_narrows_the_interval_and_its_bias_is_estimated():
    labels, judge = sample()
    found = errbound.certify_judged(labels, 2 + 3 * judge, judge_range=(0, 5), two_sided=True)
    alone = errbound.certify(scores=labels[:200], two_sided=True)
    assert found.upper - found.lower < 0.9 * (alone.upper - alone.lower)
    assert found.estimates["judge's bias"] == pytest.approx(0.2, abs=0.05)
    assert found.estimates["judge's own mean"] == pytest.approx(0.4 + 0.6 * judge.mean())
    assert found.notices == ()


def test_with_too_few_other_rows_the_labels_stand_alone():
    labels, judge = sample(200, 300)
    found, right = errbound.certify_judged(labels, judge), np.nansum(labels)
    assert found.lower == pytest.approx(stats.beta.ppf(0.05, right, 201 - right))
    assert "from the labels alone" in found.notices[0]


def test_labels_on_the_judges_doubtful_rows_are_noticed():
    _, judge = sample()
    labels = np.where(abs(judge - 0.5) < 0.1, judge > 0.5, np.nan)
    assert "picked at random" in errbound.certify_judged(labels, judge).notices[-1]


def test_a_group_is_one_unit():
    labels, judge = sample(50, 500)
    rows = np.repeat(np.arange(500), 2)
    found = errbound.certify_judged(labels[rows], judge[rows], groups=rows)
    assert (found.n, found.unit) == (50, "group")
    assert found.lower == pytest.approx(errbound.certify_judged(labels, judge).lower)


def test_the_bounds_stay_inside_the_range():
    labels, judge = np.append([1.0] * 20, [np.nan] * 200), np.append([0.0] * 20, [1.0] * 200)
    found = errbound.certify_judged(labels, judge, two_sided=True)
    assert 0 <= found.lower <= found.observed <= found.upper == 1
