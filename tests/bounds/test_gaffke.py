import itertools
import math
from decimal import Decimal, localcontext
from functools import cache

import mpmath
import numpy as np
import pytest
from scipy import stats

from errbound import InputError, bounds
from errbound.bounds import contour, gaffke
from errbound.bounds.gaffke import gaffke_proves, gaffke_proves_each

BELOW_ONE = math.nextafter(1, 0)


def race(values, counts, limit):
    """The tail's logarithm: the units above the limit and those below it outlast each other."""
    with localcontext(prec=60):
        gaps = [Decimal(x) - Decimal(limit) for x in [*np.repeat(values, counts).tolist(), 1]]
        downs = [-gap for gap in gaps if gap < 0]
        row = [Decimal(0)] * len(downs)
        for up in (gap for gap in gaps if gap > 0):
            tail = Decimal(1)
            for j, down in enumerate(downs):
                row[j] = tail = (up * tail + down * row[j]) / (up + down)
        return mpmath.mpf(str(row[-1].ln())) if downs else 0


def residues(values, counts, limit, digits=600):
    """The same for any n, if few lie on one side of the limit. Close values need more digits."""
    with mpmath.workdps(digits):
        gaps = {1 - mpmath.mpf(limit): 1}
        for x, count in zip(values, counts, strict=True):
            gap = mpmath.mpf(x) - limit
            gaps[gap] = gaps.get(gap, 0) + int(count)
        side = min((1, -1), key=lambda s: sum(c for gap, c in gaps.items() if s * gap > 0))
        total = mpmath.mpf(0)
        for pole in (gap for gap, count in gaps.items() if side * gap > 0 and count):
            others = [(gap, count) for gap, count in gaps.items() if gap != pole]
            series = [mpmath.fprod((1 - gap / pole) ** -count for gap, count in others)]
            powers = []
            for k in range(1, gaps[pole]):
                powers.append(1 + sum(count * (gap / (gap - pole)) ** k for gap, count in others))
                series.append(mpmath.fdot(powers, series[::-1]) / k)
            total += series[-1]
        return mpmath.log(total if side > 0 else 1 - total)


def check(exact, values, counts, delta, nats=0.0, excess=1e-9):
    """Assert that the bound is on the safe side of the root, and within `excess` of it."""
    upper = bounds.gaffke_upper(values, counts, delta, nats=nats)
    assert gaffke_proves(values, counts, upper, delta, nats=nats)
    with mpmath.workdps(60):
        level = mpmath.log(delta) - nats
        assert upper == 1 or exact(values, counts, upper) <= level
        assert exact(values, counts, upper * (1 - excess)) > level
    return upper


def awkward_values(rng, size):
    centre = rng.choice([0, 1, 0.5, rng.random()])
    kinds = [
        rng.random(size),
        centre + rng.integers(-3, 4, size) * 2.0**-53,
        centre + rng.normal(size=size) * 10 ** rng.uniform(-15, -1),
        10 ** rng.uniform(-320, 0, size),
        1 - 10 ** rng.uniform(-17, 0, size),
        rng.integers(0, 3, size) / 2,
    ]
    chosen = rng.choice(rng.choice(len(kinds), 2), size)
    return np.clip(np.array(kinds)[chosen, np.arange(size)], 0, 1).tolist()


def awkward_level(rng):
    delta = rng.choice([0.05, rng.uniform(0.001, 0.99), 10 ** -rng.uniform(1, 12), 5e-324])
    return float(delta), float(rng.choice([0, 0, 10 ** rng.uniform(-1, 4)]))


@pytest.mark.parametrize(
    ("values", "counts", "delta", "exact"),
    [
        ([0.3], [1], 0.05, 0.965),
        ([0, 1], [97, 3], 0.05, 0.075710793749830052885),
        ([0.25], [40], 0.05, 0.30411814337913592774),
        ([0, 0.5, 1], [3, 5, 2], 0.025, 0.7093076146311890499),
        ([0, 0.1, 0.35, 0.8], [40, 12, 6, 2], 0.05, 0.14405650779519594064),
        ([0, 0.1, 0.35, 0.8], [40, 12, 6, 2], 1e-12, 0.43915683872583063575),
        ([0, 0.5, 1], [30, 440, 30], 0.05, 0.51380213474940248836),
        ([0, 0.5, 1], [60, 435, 5], 0.05, 0.45849208704411866626),
    ],
)
def test_reference_value(values, counts, delta, exact):
    assert exact <= check(race, values, counts, delta) <= exact * (1 + 3e-10)


def test_safe_and_close_on_small_awkward_samples():
    rng = np.random.default_rng(0)
    for _ in range(150):
        size = rng.integers(1, 7)
        counts = rng.integers(1, rng.choice([2, 4, 30]), size)
        check(race, awkward_values(rng, size), counts, *awkward_level(rng))


@pytest.mark.parametrize("n", [10**4, 10**8, 10**12 - 10])
@pytest.mark.parametrize(("delta", "nats"), [(0.05, 0), (1e-300, 5000)])
@pytest.mark.parametrize(
    ("values", "rest"),
    [([0.3], []), ([1e-15, 0.2], [3]), ([0.5, 0], [9]), ([BELOW_ONE, 0.1, 0.7], [2, 1])],
)
def test_safe_and_close_with_huge_counts(values, rest, n, delta, nats):
    check(residues, values, [n, *rest], delta, nats)


def test_the_tail_itself_is_never_understated():
    """The solver stops short of the root, which would hide a missing allowance."""
    rng = np.random.default_rng(1)
    for _ in range(100):
        values = np.append(np.sort(rng.random(rng.integers(1, 5))), 1)
        counts, limit = rng.integers(1, rng.choice([2, 40]), len(values)), rng.uniform(values[0], 1)
        got, _ = gaffke.log_tail(values, counts.astype(float), limit)
        counts[-1] -= 1
        assert 0 <= got - race(values, counts, limit) <= 1e-9


@pytest.mark.parametrize("sides", [1, 2, 3, 6])
def test_a_path_cut_short_costs_only_tightness(monkeypatch, sides):
    monkeypatch.setattr(contour, "_MOST_SIDES", sides)
    for limit in (0.35, 0.5, 0.7, 0.9):
        got, _ = gaffke.log_tail(np.array([0.1, 0.4, 1]), np.array([2.0, 1, 1]), limit)
        assert got > race([0.1, 0.4], [2, 1], limit) + 1e-6


@pytest.mark.parametrize("height", [0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 2.0])
def test_a_side_too_long_for_the_rule_is_paid_for(monkeypatch, height):
    # F = (1 - w^2)^-2000 is a peak of width 0.016, and its integral is Wallis's.
    power = 4000 * height**2 / (1 + height**2)
    monkeypatch.setattr(contour, "_descend", lambda *_: (np.array([0, 1j * height]), power))
    with np.errstate(all="ignore"):
        upper, _ = contour.integral_upper(np.array([-1.0, 1]), np.array([2000.0, 2000]))
    assert upper >= math.pi / 2 * (math.comb(3998, 1999) / 4**1999)


def test_rounding_is_paid_for_where_huge_terms_cancel():
    for down in range(10**11, 10**11 + 20):
        up = 3 * down + 3 * 10**6  # away from the saddle point, where the phase's error counts
        with np.errstate(all="ignore"):
            upper, _ = contour.integral_upper(np.array([1.0, -3]), np.array([up, down], float))
        # The integral is pi times the density at 0 of one gamma variable less three times another.
        with mpmath.workdps(40):
            ways = mpmath.binomial(up + down - 2, down - 1)
            exact = mpmath.pi * ways * mpmath.mpf(0.75) ** (up - 1) / mpmath.mpf(4) ** down
            assert exact <= upper <= exact * (1 + 1e-4)


def test_the_gauss_rule_is_rounded_to_nearest():
    with mpmath.workdps(40):
        for node, weight in zip(contour.NODES, contour.WEIGHTS, strict=True):
            x = mpmath.findroot(lambda x: mpmath.legendre(16, x), 2 * node - 1)
            assert node == float((1 + x) / 2)
            assert weight == float((1 - x * x) / (16 * mpmath.legendre(15, x)) ** 2)
    assert len(set(contour.NODES)) == 16


def test_many_distinct_values():
    check(race, np.random.default_rng(2).beta(0.5, 2, 600), np.ones(600, int), 0.05)


@pytest.mark.parametrize(("ones", "n"), [(0, 0), (0, 1), (1, 1), (3, 100), (50, 50), (7, 10**12)])
@pytest.mark.parametrize(("delta", "nats"), [(0.05, 0), (1e-300, 3000)])
def test_zeros_and_ones_get_the_binomial_bound_to_the_bit(ones, n, delta, nats):
    got = bounds.gaffke_upper([1, 0.3, 0], [ones, 0, n - ones], delta, nats=nats)
    assert got == bounds.occam_upper(ones, n, delta, nats)
    assert gaffke_proves([1, 0], [ones, n - ones], got, delta, nats=nats)


@pytest.mark.parametrize(("ones", "n"), [(1, 3), (40, 500), (3 * 10**7, 10**8)])
def test_two_values_get_the_binomial_bound_rescaled(ones, n):
    got = bounds.gaffke_upper([0.25, 1], [n - ones, ones], 0.01)
    assert got == pytest.approx(0.25 + 0.75 * stats.beta.isf(0.01, ones + 1, n - ones), rel=1e-9)


def test_where_nothing_can_be_proven_the_bound_is_one():
    assert bounds.gaffke_upper([], None, 0.05) == bounds.gaffke_upper([], [], 0.05) == 1
    assert bounds.gaffke_upper([BELOW_ONE], [10], 0.05) == 1
    for nats in (1e4, 1e308, math.inf):
        assert bounds.gaffke_upper([0.2, 0.3], None, 0.05, nats=nats) == 1


def test_only_the_multiset_matters():
    rng = np.random.default_rng(3)
    values, counts = np.append(rng.random(40), [0, -0.0, 1]), rng.integers(0, 9, 43)
    expected, part = bounds.gaffke_upper(values, counts, 0.05), rng.integers(0, counts + 1)
    assert bounds.gaffke_upper(rng.permutation(values.repeat(counts)), None, 0.05) == expected
    split = [*values, *values[::-1]], [*part, *(counts - part)[::-1]]
    assert bounds.gaffke_upper(*split, 0.05) == expected


def test_it_rises_with_each_loss_and_with_the_price():
    rng = np.random.default_rng(4)
    losses, uppers = rng.random(12) / 2, []
    for place in rng.integers(0, 12, 30):
        losses[place] += (1 - losses[place]) * 10 ** rng.uniform(-5, 0)
        uppers.append(bounds.gaffke_upper(losses, None, 0.05))
    uppers += [bounds.gaffke_upper(losses, None, 0.05, nats=nats) for nats in (1e-6, 1, 30)]
    assert (np.diff(uppers) > 0).all()


@cache
def samples(points, n):
    draws = itertools.combinations_with_replacement(range(points), n)
    return np.array([np.bincount(draw, minlength=points) for draw in draws])


def worst_failure(values, n, delta):
    """Enumerate every sample, under laws whose mean is just above one of the bounds."""
    values, table = np.array(values), samples(len(values), n)
    uppers = np.array([bounds.gaffke_upper(values, counts, delta) for counts in table])
    rng, worst = np.random.default_rng(5), 0.0
    for mean in rng.choice(uppers[uppers < values[-1] - 1e-6], 300) + 1e-12:
        law = rng.dirichlet(np.full(len(values), 0.5))
        end = -1 if law @ values < mean else 0
        moved = (mean - law @ values) / (values[end] - law @ values)
        law = (1 - moved) * law + moved * np.eye(len(values))[end]
        worst = max(worst, stats.multinomial.pmf(table[uppers < mean], n, law).sum())
    return worst


@pytest.mark.parametrize(
    ("values", "n"),
    [((0.2, 1), 15), ((0.1, 0.9), 40), ((0, 0.5, 1), 2), ((0, 0.3, 1), 14), ((0, 0.1, 0.6, 1), 7)],
)
def test_coverage_by_enumeration_which_catches_twice_delta(values, n):
    assert worst_failure(values, n, 0.05) <= 0.05 < worst_failure(values, n, 0.1)


@pytest.mark.parametrize("values", [(0, 0.5, 1), (0.9, 0.2, 0.4)])
@pytest.mark.parametrize("limit", [-0.1, 0, 0.2, 0.5, 0.63, 0.97, 1, 1.5])
@pytest.mark.parametrize(("delta", "nats"), [(0.9, 0), (0.05, 0), (0.05, 8)])
def test_the_tests_of_a_limit_agree_with_the_exact_tail(values, limit, delta, nats):
    table = np.vstack([np.random.default_rng(6).integers(0, 25, (25, 3)), samples(3, 2), [0, 0, 0]])
    level = math.log(delta) - nats
    expected = [limit >= 1 or race(values, counts, limit) <= level for counts in table]
    assert [gaffke_proves(values, row, limit, delta, nats=nats) for row in table] == expected
    assert gaffke_proves_each(values, table, limit, delta, nats=nats).tolist() == expected


def test_a_table_of_no_samples_has_no_answers():
    assert gaffke_proves_each([0, 0.5], np.empty((0, 2)), 0.4, 0.05).shape == (0,)


@pytest.mark.parametrize(
    ("values", "counts", "message"),
    [
        ([0.5, 1.5], None, "position 1"),
        ([math.nan], [1], "position 0"),
        ([0.5], [1, 2], "one count for each"),
        ([0.5], [1.5], "whole number"),
        ([0.5, 0.5], [3, -1], "not -1"),
        ([0.5], [math.nan], "NaN"),
        ([0.5, 0.6], [10**12, 1], "sum of the counts"),
    ],
)
def test_bad_input_is_refused(values, counts, message):
    with pytest.raises(InputError, match=message):
        bounds.gaffke_upper(values, counts, 0.05)
