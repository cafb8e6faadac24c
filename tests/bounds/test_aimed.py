"""The aimed bets, against every sample that two small strata can give."""

import itertools

import numpy as np
import pytest

from errbound.bounds.aimed import aimed_upper

STRATUM = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1])
ROUNDS = np.array([0, 1, 2, 0, 0, 1, 1, 2, 2])
SHARES = np.where(STRATUM, 0.35, 0.3)  # the weights are 0.3 and 0.7
SAMPLES = np.array(list(itertools.product([0.0, 1.0], repeat=9)))


def test_the_exact_chance_of_a_false_bound_is_below_delta_and_not_far():
    uppers = np.array([aimed_upper(losses, SHARES, ROUNDS, 0.5, 0.2) for losses in SAMPLES])
    worst = 0.0
    for rates in itertools.product(np.linspace(0, 1, 41), repeat=2):
        of_units = np.array(rates)[STRATUM]
        chances = np.where(SAMPLES == 1, of_units, 1 - of_units).prod(axis=1)
        worst = max(worst, chances[uppers < 0.3 * rates[0] + 0.7 * rates[1]].sum())
    assert 0.1 < worst <= 0.2


def test_with_stakes_at_their_cap_it_is_the_root_of_one_fixed_bet():
    upper = aimed_upper(np.zeros(4), np.ones(4), np.arange(4), 0.5, 0.05)
    capped = 0.875 / (1 - 0.5)
    assert (1 + capped * upper) ** 4 == pytest.approx(20)
