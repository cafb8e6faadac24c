"""The drift alarm's wealth against its definition, a sum over every start, in 60 digits."""

import itertools
import math

import mpmath
import numpy as np
import pytest

from errbound.bounds import change
from errbound.bounds.recent import order_nats
from errbound.guarantee import change_detector

LOOPS = [change.advance, change_detector._advance]


def exact_wealth(losses, limit, rows=0):
    def reserve(t):
        return 1 / mpmath.log(rows + t + 2, 2)

    found = []
    for j in range(1, 9):
        bet = mpmath.mpf(2) ** -j / limit
        gains = [1 + bet * (mpmath.mpf(loss) - limit) for loss in losses.tolist()]
        starts = range(len(gains))
        found.append(sum((reserve(t) - reserve(t + 1)) * mpmath.fprod(gains[t:]) for t in starts))
    return found


@pytest.mark.parametrize("advance", LOOPS)
@pytest.mark.parametrize("rows", [0, 20_000, 10**12])
@pytest.mark.parametrize("limit", [1e-4, 0.05, 0.5, 1.0])
def test_the_wealth_is_never_above_its_exact_value_and_hardly_below(advance, rows, limit):
    rng = np.random.default_rng(0)
    for losses in (rng.random(40), 1.0 * (rng.random(40) < 0.2), np.zeros(40)):
        wealth = np.zeros(8)
        assert advance(wealth, rows, losses, limit, math.inf) == 40
        with mpmath.workdps(60):
            for ours, exact in zip(wealth.tolist(), exact_wealth(losses, limit, rows), strict=True):
                assert exact * (1 - 1e-11) <= ours <= exact


@pytest.mark.parametrize("rows", [0, 7, 10**9])
def test_a_change_is_proven_only_from_the_exact_threshold(rows):
    with mpmath.workdps(60):
        needed = float(1 / mpmath.mpf(0.05) - 1 / mpmath.log(rows + 2, 2))
    assert not change.is_proven([math.nextafter(needed, 0)] * 8, rows, 0.05)
    assert change.is_proven([needed + 1e-12] * 8, rows, 0.05)


def test_wealth_and_reserve_average_one_over_all_outcomes_at_the_limit():
    mean = 0.0
    for outcome in itertools.product([0.0, 1.0], repeat=8):
        change.advance(wealth := np.zeros(8), 0, np.array(outcome), 0.3, math.inf)
        mean += 0.3 ** sum(outcome) * 0.7 ** (8 - sum(outcome)) * wealth.mean()
    assert 1 - 1e-12 < mean + 1 / math.log2(10) < 1


def test_the_order_bound_is_above_the_hypergeometric_tail():
    from scipy.stats import hypergeom

    for rows, wrong in itertools.product([20, 100], [5, 10, 20]):
        arrays = [0.0, 1.0], [970, 30], [rows], [wrong]
        (nats,) = order_nats(*map(np.array, arrays))
        tail = hypergeom.sf(wrong - 1, 1000, 30, rows)
        assert tail <= math.exp(-nats) <= max(tail**0.3, 0.6)
