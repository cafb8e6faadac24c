"""The price of a look, and the room that the first leaves for opening after the last."""

import math
from functools import cache
from itertools import product

import pytest

from errbound import certify_counts, codes
from errbound.audit import audit_route
from errbound.bounds.looks import MOST_LOOKS, least_level, level_after
from errbound.guarantee.evidence.sealed import Look, Opened


def test_the_price_is_the_description_length_of_the_answers():
    for proven, unproven, nats in ((0, 0, 6.9), (0, 49, 9.4), (3, 46, 20.4)):
        level = level_after([True] * proven + [False] * unproven, 50, 0.05)
        assert -math.log(level) == pytest.approx(nats, abs=0.05)
    assert level == pytest.approx(0.001 * 2 ** -codes.kt_bits([3, 46]))
    assert sum(level_after(s, 1, 0.05) for s in product([False, True], repeat=7)) <= 0.05 + 1e-15
    assert level_after([True, False] * (MOST_LOOKS // 2), MOST_LOOKS, 1e-9) > 1e-300


@pytest.mark.parametrize("looks", [1, 2, 3, 8, 30])
def test_no_way_of_asking_risks_more_than_delta_if_it_may_open_after_the_plan(looks):
    @cache
    def risk(proven, unproven):
        level = level_after([True] * proven + [False] * unproven, looks, 0.05)
        if proven + unproven == looks:
            return level
        false_claim = level + risk(proven, unproven + 1)
        true_claim = risk(proven + 1, unproven) + risk(proven, unproven + 1)
        return max(false_claim, true_claim)

    assert (risk(0, 0) <= 0.05) == (looks > 1)


def test_an_opened_bound_must_pay_for_the_earlier_looks():
    base = certify_counts(3, 100, 0.05 / 20).to_dict()
    assert Opened(look=Look("", 20, ()), base=base).issue(0.0501).upper == base["upper"]
    with pytest.raises(ValueError, match="does not pay"):
        Opened(look=Look("", 20, (False,)), base=base).issue(0.0501)


@pytest.mark.parametrize("name", ["invalid-seen-scores", "invalid-unpriced-answers"])
def test_reuse_that_is_not_paid_for_is_caught(name):
    assert audit_route(name, trials=15).caught


@pytest.mark.parametrize("looks", [1, 2, 5, 8])
def test_the_least_level_is_that_of_the_dearest_answers(looks):
    histories = [s for n in range(looks) for s in product([False, True], repeat=n)]
    assert least_level(looks, 0.05) == min(level_after(s, looks, 0.05) for s in histories)
