"""The inversions against 100-digit arithmetic: on the safe side of the root, and close to it."""

import math

import mpmath
import pytest
from hypothesis import given, strategies as st

from errbound import InputError, bounds
from errbound.bounds.binomial import log_tail_upper
from errbound.bounds.rounding import last_proven

mp = mpmath.mp.clone()
mp.dps = 100
CLOSE = 1e-10

deltas = st.one_of(st.floats(1e-300, 0.999), st.sampled_from([0.05, 0.5, 1e-12]))
sizes = st.one_of(st.integers(1, 400), st.integers(1, 10**9))
counts = sizes.flatmap(lambda n: st.tuples(st.integers(0, min(n - 1, 400)), st.just(n)))


def tail(k, n, p):
    p = mp.mpf(p)
    return mp.fsum(mp.binomial(n, j) * p**j * (1 - p) ** (n - j) for j in range(k + 1))


def kl(q, p):
    q, p = mp.mpf(q), mp.mpf(p)
    return (q * mp.log(q / p) if q else 0) + ((1 - q) * mp.log1p((p - q) / (1 - p)) if q < 1 else 0)


@given(counts, deltas, st.one_of(st.just(0.0), st.floats(0, 5000)))
def test_upper_bound_brackets_the_root(count, delta, nats):
    upper, level = bounds.occam_upper(*count, delta, nats), delta * mp.exp(-nats)
    assert tail(*count, upper) <= level < tail(*count, upper * (1 - CLOSE))


@given(counts, st.floats(1e-60, 0.999))
def test_lower_bound_brackets_the_root(count, delta):
    k, n = count
    lower = bounds.binomial_lower(k + 1, n, delta)
    assert 1 - tail(k, n, lower) <= delta < 1 - tail(k, n, min(1, lower * (1 + CLOSE)))


@given(st.floats(0, 1), st.floats(1e-30, 100))
def test_kl_inversions_bracket_their_roots(mean, nats):
    upper, lower = bounds.kl_upper(mean, nats), bounds.kl_lower(mean, nats)
    assert upper == 1 or kl(mean, upper) >= nats
    assert kl(mean, max(mean, upper * (1 - CLOSE))) < nats if mean < 1 else upper == 1
    assert lower == 0 or kl(mean, lower) >= nats
    if mean < 1 and lower > 1e-290:
        assert kl(mean, min(mean, lower * (1 + CLOSE))) < nats


def test_tail_at_huge_n():
    log_tail = log_tail_upper(30_000_000, 100_000_000, (3, 10))
    assert math.exp(log_tail) == pytest.approx(0.500049, abs=1e-6)


def test_tail_that_underflows_a_double():
    exact = mp.log(tail(500, 10_000, 0.33))
    assert exact <= log_tail_upper(500, 10_000, (0.33).as_integer_ratio()) <= exact + 1e-9


@pytest.mark.parametrize("n", [1, 7, 60])
def test_worst_failure_rate_is_delta(n):
    """The bound fails most often when the truth is just above one of its values."""
    worst = max(tail(k, n, bounds.binomial_upper(k, n, 0.05)) for k in range(n))
    assert 0.05 - 1e-12 < worst <= 0.05


def test_no_rows_prove_nothing():
    assert bounds.binomial_upper(0, 0, 0.05) == bounds.kl_bound(0, 0, 0.05) == 1
    assert bounds.hoeffding_bentkus_upper(0, 0, 0.05) == 1
    assert bounds.binomial_lower(0, 0, 0.05) == 0


def test_an_infinite_price_proves_nothing():
    assert bounds.occam_upper(0, 10, 0.05, math.inf) == 1
    assert bounds.occam_kl_upper(0, 10, 0.05, math.inf) == 1


def test_solver_keeps_the_safe_end_on_nan():
    assert last_proven(lambda p: math.nan <= p, safe=1.0, unsafe=0.0) == 1


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (bounds.binomial_upper, (2.5, 10, 0.05), "whole number"),
        (bounds.binomial_upper, (11, 10, 0.05), "errors"),
        (bounds.binomial_lower, (-1, 10, 0.05), "errors"),
        (bounds.binomial_upper, (1, 10, 0), "delta"),
        (bounds.binomial_upper, (1, 10, 1), "delta"),
        (bounds.binomial_upper, (1, 10, math.nan), "delta"),
        (bounds.occam_upper, (1, 10, 0.05, -1), "nats"),
        (bounds.kl_upper, (1.1, 0.1), "mean"),
        (bounds.kl_upper, (0.1, math.nan), "nats"),
        (bounds.hoeffding_bentkus_upper, (11, 10, 0.05), "total"),
    ],
)
def test_bad_arguments_are_named(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        function(*arguments)
