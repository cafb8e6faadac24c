"""Simulation cannot expose a wrong constant in a loose bound, so each step is tested instead."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import special, stats

from errbound import InputError, bounds
from errbound.bounds.pac_bayes import NORMAL_TAIL_ERROR
from errbound.bounds.rounding import mean_up
from errbound.bounds.votes import committee_tail

mp = mpmath.mp.clone()
mp.dps = 60


def kl(q, p):
    q, p = mp.mpf(q), mp.mpf(p)
    return (q * mp.log(q / p) if q else 0) + (1 - q) * mp.log((1 - q) / (1 - p))


def assert_inverts(upper, mean, divergence, n, level):
    allowed = (divergence + mp.log(2 * mp.sqrt(n) / level)) / n
    assert upper == 1 or kl(mean, upper) >= allowed
    assert kl(mean, upper * (1 - 1e-9)) < allowed


def committee(k, voters, margin):
    right, wrong = (1 + mp.mpf(margin)) / 2, (1 - mp.mpf(margin)) / 2
    return sum(math.comb(voters, j) * right**j * wrong ** (voters - j) for j in range(k + 1))


@given(st.floats(0, 0.99), st.floats(0, 1e4), st.integers(1, 10**9), st.floats(1e-99, 0.9))
def test_pac_bayes_brackets_the_root(mean, divergence, n, delta):
    upper = bounds.pac_bayes_kl_upper(mean, divergence, n, delta, nats=2)
    assert_inverts(upper, mean, divergence, n, delta * mp.exp(-2))


@pytest.mark.parametrize("n", [1, 2, 3, 7, 8, 100])
def test_pac_bayes_pays_for_the_moment_of_its_proof(n):
    """E exp(n kl) for a coin is at most what the bound charges, also below 8 rows."""
    moment = sum(Fraction(math.comb(n, k) * k**k * (n - k) ** (n - k), n**n) for k in range(n + 1))
    charged = mp.exp(n * kl(0, bounds.pac_bayes_kl_upper(0, 0, n, 0.5))) / 2
    assert mp.mpf(moment.numerator) / moment.denominator <= charged


def test_the_normal_tail_is_as_good_as_assumed():
    for x in np.linspace(-9, 37, 500):
        assert abs(special.ndtr(-x) / mp.ncdf(-x) - 1) < NORMAL_TAIL_ERROR / 2


@given(st.lists(st.floats(0, 1), min_size=1, max_size=200))
def test_mean_is_rounded_up(losses):
    exact = sum(map(Fraction, losses)) / len(losses)
    assert exact <= mean_up(np.array(losses)) <= exact * (1 + 1e-13) + 1e-280


def test_linear_bound_against_exact_row_losses():
    margins = [*np.random.default_rng(0).normal(2, 2, 300), -math.inf, math.inf, 50]
    mean = sum(mp.ncdf(-a) for a in margins) / 303
    upper = bounds.linear_gibbs_upper(margins, 7, 0.05, nats=1)
    assert_inverts(upper, mean, 7, 303, 0.05 / mp.e)
    assert bounds.linear_margin_upper(margins, 7, 0.05, nats=1) == 2 * upper


def test_a_rows_loss_is_how_often_drawn_weights_err():
    rng = np.random.default_rng(0)
    rows, signs, w = rng.normal(size=(20, 3)) * 5, rng.choice([-1, 1], 20), rng.normal(size=3)
    losses = special.ndtr(-bounds.linear_margins(rows, signs, w))
    drawn = w + rng.normal(size=(40_000, 3))
    assert losses == pytest.approx((signs * (drawn @ rows.T) <= 0).mean(axis=0), abs=0.01)
    assert ((signs * (rows @ w) <= 0) <= 2 * losses).all()


def test_a_kernel_gives_what_its_features_give():
    rng = np.random.default_rng(0)
    rows, signs = rng.normal(size=(30, 4)), rng.choice([-1, 1], 30)
    (dual, prior), gram = rng.normal(size=(2, 30)), rows @ rows.T
    margins = bounds.linear_margins(rows, signs, dual @ rows)
    assert bounds.kernel_margins(gram, signs, dual) == pytest.approx(margins)
    part = bounds.kernel_margins(gram[:9], signs[:9], dual, gram.diagonal()[:9])
    assert part == pytest.approx(margins[:9])
    expected = np.sum(((dual - prior) @ rows) ** 2) / 2
    assert bounds.linear_kl(dual @ rows, prior @ rows) == pytest.approx(expected)
    assert bounds.kernel_kl(gram, dual, prior) == pytest.approx(expected)


def test_cancellation_flatters_neither_margin_nor_divergence():
    assert bounds.linear_margins([[1, 1, 1]], [1], [1e17, -1, -1e17])[0] <= -1 / math.sqrt(3)
    assert bounds.kernel_kl(np.ones((3, 3)), [1e17, 1, -1e17]) >= 0.5


def test_a_row_without_a_usable_length_is_an_error():
    margins = bounds.linear_margins([[0, 0], [1e-200, 0], [1e200, 0]], [1, 1, 1], [1, 1])
    assert (margins == -math.inf).all()


@given(st.integers(1, 400), st.floats(0, 1), st.lists(st.floats(-1, 1), max_size=3))
def test_committee_tail_is_bracketed(voters, share, margins):
    k = int((voters - 1) * share)
    margins = np.array([*margins, -1, 0, 1, 2 * k / voters - 1, 2 * (k + 0.01) / voters - 1])
    lows, highs = (committee_tail(k, voters, margins, side) for side in (-1, 1))
    for margin, low, high in zip(margins, lows, highs, strict=True):
        exact = committee(k, voters, margin)
        assert low - 1e-300 <= exact <= mp.mpf(high) + 1e-300
        assert high <= low * (1 + 1e-8) + 1e-300


def test_committee_tail_with_many_voters():
    margins = np.linspace(-0.01, 0.03, 41)
    expected = stats.binom.cdf(502_000, 10**6, (1 + margins) / 2)
    assert committee_tail(502_000, 10**6, margins, 1) == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_committee_drawn_from_the_weights_follows_that_tail():
    weights, votes = np.array([0.5, 0.3, 0.2]), np.array([0.8, -1, 0.25])
    draws = [
        (w * (1 + s * v) / 2, s > 0) for w, v in zip(weights, votes, strict=True) for s in (-1, 1)
    ]
    law = np.zeros(5)
    for members in itertools.product(draws, repeat=4):
        law[sum(right for _, right in members)] += math.prod(chance for chance, _ in members)
    got = [committee_tail(k, 4, np.array([weights @ votes]), 1)[0] for k in range(4)]
    assert got == pytest.approx(law.cumsum()[:4])


@pytest.mark.parametrize(("voters", "threshold"), [(1, 0), (9, 3), (40, 22), (40, 39)])
def test_a_wrong_row_is_charged_at_least_the_divisor(voters, threshold):
    divisor = committee_tail(threshold, voters, np.zeros(1), -1)[0]
    assert (committee_tail(threshold, voters, np.linspace(-1, 0, 99), 1) >= divisor).all()
    assert bounds.l1_margin_upper(np.zeros(10_000), 0, voters, threshold, 0.05) == 1


@pytest.mark.parametrize("rivals", [1, 3])
def test_l1_bound_against_exact_arithmetic(rivals):
    distinct = np.random.default_rng(0).uniform(0.2, 1, (20, rivals))
    distinct[0] = -0.5
    mean = sum(min(1, sum(committee(17, 31, m) for m in row)) for row in distinct) / 20
    margins = np.repeat(distinct, 500, axis=0).squeeze()
    upper = bounds.l1_margin_upper(margins, 2, 31, 17, 0.05, nats=1)
    assert upper < 1
    assert_inverts(upper * committee(17, 31, 0), mean, 62, 10_000, 0.05 / mp.e / (31 * 31 * 32))


def test_margins_may_be_flat_ragged_or_a_table():
    for margins in ([1, 0.5, -2], [[1], [3, 0.5], [-2, 9]], np.array([[1, 2], [3, 0.5], [-2, 9]])):
        assert bounds.margin_loss(margins, 1) == pytest.approx(2 / 3)
        assert bounds.ramp_loss(margins, 1) == pytest.approx(0.5)
    assert bounds.margin_loss([[], [-math.inf]], 1) == 0.5
    assert bounds.margin_loss([0, 0], 0) == bounds.ramp_loss([0, 0], 1) == 1


def test_loglinear_objective_does_not_overflow():
    assert bounds.loglinear_objective([[-1000, -1000], [1000], []], 0.5, 2) == pytest.approx(
        -1001 - math.log(2)
    )


def test_no_rows_or_an_infinite_divergence_prove_nothing():
    assert bounds.linear_gibbs_upper([], 0, 0.05) == bounds.l1_margin_upper([], 0, 3, 1, 0.05) == 1
    assert bounds.linear_gibbs_upper([9], math.inf, 0.05) == 1
    assert bounds.l1_margin_upper([1] * 999, 0, 5000, 0, 0.05) == 1  # the divisor underflows


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (bounds.pac_bayes_kl_upper, (0.1, -1, 10, 0.05), "kl"),
        (bounds.linear_gibbs_upper, ([1, math.nan], 1, 0.05), "-inf"),
        (bounds.linear_gibbs_upper, ([[1, 2]], 1, 0.05), "flat list"),
        (bounds.l1_margin_upper, ([1.5], 1, 3, 1, 0.05), "divide"),
        (bounds.l1_margin_upper, ([0.5], 1, 3, 3, 0.05), "threshold"),
        (bounds.l1_rademacher_upper, (0.1, 10, 20, 0, 0.05), "gamma"),
        (bounds.linear_margins, ([[1], [2]], [0, 1], [1]), "signs"),
        (bounds.linear_margins, ([[1], [2]], [1, 1], [1, 2]), "weights"),
        (bounds.kernel_kl, ([[1, 2], [2, 1]], [1, -1]), "semidefinite"),
        (bounds.kernel_margins, ([[1, 2, 3]], [1], [1, 1, 1]), "square"),
        (bounds.margin_loss, ([], 1), "empty"),
        (bounds.margin_loss, (["a"], 1), "numbers"),
    ],
)
def test_bad_arguments_are_named(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        function(*arguments)
