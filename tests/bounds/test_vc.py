"""The VC bounds against whole-number arithmetic."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, strategies as st

from errbound import InputError, bounds
from errbound.bounds.counting import ln_choose
from errbound.bounds.rounding import SLACK
from errbound.bounds.vc import log_hypergeometric_upper

mp = mpmath.mp.clone()
mp.dps = 200

deltas = st.one_of(st.floats(1e-30, 0.999), st.just(0.05))


def sauer(n, d):
    return sum(math.comb(n, i) for i in range(min(n, d) + 1))


def tail(k, n, marked, total):
    ways = sum(math.comb(marked, j) * math.comb(total - marked, n - j) for j in range(k + 1))
    return Fraction(ways, math.comb(total, n))


@given(st.one_of(st.integers(0, 100), st.integers(0, 10**15)), st.floats(0, 1))
def test_ln_choose_has_a_small_relative_error(n, share):
    for k in (int(n * share), min(n, 16), min(n, 15)):
        exact = mp.log(mp.binomial(n, k))
        assert abs(ln_choose(n, k) - exact) <= SLACK / 8 * exact


@given(st.one_of(st.integers(0, 500), st.integers(0, 10**15)), st.integers(0, 300))
def test_ln_sauer(n, d):
    exact = mp.log(sauer(n, d))
    assert exact <= bounds.ln_sauer(n, d) <= exact * (1 + 1e-12)


def test_ln_sauer_takes_a_dimension_of_any_size():
    huge = bounds.poly_kernel_vc(10**6, 200)
    assert bounds.ln_sauer(100, huge) == pytest.approx(100 * math.log(2))
    assert bounds.vc_hypergeometric_upper(0, 100, huge, None, 0.05) == 1


@given(st.integers(1, 300), st.floats(0, 1), st.integers(0, 12), st.integers(1, 4), deltas)
def test_vapnik(n, share, d, rivals, delta):
    k = int(n * share**3)
    root = mp.sqrt((mp.log(4 * sauer(2 * n * rivals, d)) - mp.log(delta) + 2) / n)
    exact = min(1, mp.mpf(k + 1) / n + root)
    assert exact <= bounds.vapnik_upper(k, n, d, delta, rivals=rivals, nats=2) <= exact + 1e-12


@given(
    st.integers(1, 200),
    st.floats(0, 1),
    st.integers(0, 6),
    st.integers(1, 800),
    st.integers(1, 4),
    deltas,
)
def test_hypergeometric_is_the_exact_inversion(n, share, d, ghost, rivals, delta):
    k, total = int((n - 1) * share**2), n + ghost
    level = Fraction(delta) / (4 * 3 * sauer(total * rivals, d))
    got = bounds.vc_hypergeometric_upper(k, n, d, ghost, delta, rivals=rivals, nats=math.log(3))
    steps = round(got * ghost)
    assert Fraction(steps, ghost) <= got <= 1
    assert tail(k, n, steps + 1 + k, total) <= level
    assert steps == 1 or tail(k, n, steps + k, total) > level * (1 - 1e-9)


def test_hypergeometric_tail_is_safe_for_every_small_urn():
    for total, n in [(2, 1), (12, 5), (12, 11), (30, 6)]:
        for k in range(n):
            for marked in range(k, total - n + k + 1):
                exact, got = (
                    tail(k, n, marked, total),
                    log_hypergeometric_upper(k, n, marked, total),
                )
                assert mp.log(exact.numerator) - mp.log(exact.denominator) <= got
                assert exact > 0.25 or got <= math.log(exact) + 1e-11


def test_hypergeometric_tail_at_huge_sizes():
    k, n, marked, total = 300, 10**9, 4000, 5 * 10**9
    ways = sum(mp.binomial(n, j) * mp.binomial(total - n, marked - j) for j in range(k + 1))
    exact = mp.log(ways / mp.binomial(total, marked))
    assert exact <= log_hypergeometric_upper(k, n, marked, total) <= exact + 1e-3


@given(st.integers(1, 10**6), st.floats(0, 1), st.integers(1, 200))
def test_hypergeometric_lies_between_the_binomial_bound_and_vapnik(n, share, d):
    k = int(n * share)
    upper = bounds.vc_hypergeometric_upper(k, n, d, None, 0.05)
    assert bounds.binomial_upper(k, n, 0.05) <= upper <= bounds.vapnik_upper(k, n, d, 0.05)


def test_hypergeometric_covers_the_best_threshold_on_coin_flips():
    n, labels = 200, np.random.default_rng(0).integers(0, 2, (2000, 200))
    errors = labels.sum(axis=1) + np.minimum(0, (1 - 2 * labels).cumsum(axis=1).min(axis=1))
    values, counts = np.unique(errors, return_counts=True)
    paid = np.array([bounds.vc_hypergeometric_upper(k, n, 1, None, 0.05) for k in values])
    unpaid = np.array([bounds.binomial_upper(k, n, 0.05) for k in values])
    assert counts[paid < 0.5].sum() <= 0.05 * 2000 < counts[unpaid < 0.5].sum()


def test_no_rows_or_an_infinite_price_prove_nothing():
    assert (
        bounds.vapnik_upper(0, 0, 1, 0.05) == bounds.vapnik_upper(0, 9, 1, 0.05, nats=math.inf) == 1
    )
    assert bounds.vc_hypergeometric_upper(0, 0, 1, None, 0.05) == 1
    assert bounds.vc_hypergeometric_upper(0, 99, 1, None, 0.05, nats=math.inf) == 1


def test_margin_vc():
    assert bounds.margin_vc(1, 1) == 2  # the points -1 and +1
    assert bounds.margin_vc(1, 0.75) == 3  # an equilateral triangle, which rounding down misses
    assert bounds.margin_vc(2.1, 0.3) == 50
    assert bounds.margin_vc(1, 0.01, 5) == bounds.margin_vc(1, 0, 5) == 6


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bounds.vapnik_penalty(50, 101, 0.05), "2n"),
        (lambda: bounds.vapnik_penalty_printed(50, 0, 0.05), "dimension"),
        (lambda: bounds.vapnik_upper(0, 50, 2.5, 0.05), "dimension"),
        (lambda: bounds.vapnik_upper(0, 50, 2, 0.05, nats=-1), "nats"),
        (lambda: bounds.vc_hypergeometric_upper(0, 50, 2, 0, 0.05), "ghost"),
        (lambda: bounds.vc_hypergeometric_upper(0, 50, 2, None, 0.05, nats=-1), "nats"),
        (lambda: bounds.vc_hypergeometric_upper(0, 50, 2, None, 0.05, rivals=0), "rivals"),
        (lambda: bounds.vc_hypergeometric_upper(50, 50, 2, None, 5), "delta"),
        (lambda: bounds.margin_vc(1, 0), "gamma"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
