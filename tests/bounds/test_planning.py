import math

import numpy as np
import pytest
from scipy import stats

import errbound
from errbound import InputError, bounds


def power_at(n, target, expected, level):
    allowed = stats.binom.ppf(level, n, target)
    allowed -= stats.binom.cdf(allowed, n, target) > level
    return stats.binom.cdf(allowed, n, expected)


def test_the_usual_formula_asks_for_too_few_labels():
    assert errbound.labels_needed(0.07, 0.05)[:2] == (961, 882)
    assert power_at(457, 0.07, 0.05, 0.05) == pytest.approx(0.48, abs=0.01)


@pytest.mark.parametrize(
    ("target", "expected", "power", "candidates"),
    [(0.01, 0, 0.8, 1), (0.3, 0.2, 0.95, 200), (0.9, 0.5, 0.5, 1), (0.02, 0.01, 0.2, 3)],
)
def test_labels_match_a_scan(target, expected, power, candidates):
    n = np.arange(1, 8000)
    met = power_at(n, target, expected, 0.05 / candidates) >= power
    found = errbound.labels_needed(target, expected, power=power, candidates=candidates)
    assert (found.first, found.labels) == (n[met][0], n[~met][-1] + 1)
    assert found.power >= power


def test_items_give_the_power_and_are_not_many_more_than_needed():
    def power(n):
        differ = np.arange(1, n + 1)
        return stats.binom.pmf(differ, n, 0.2) @ power_at(differ, 0.5, 0.375, 0.025)

    items = errbound.items_needed(0.05, 0.2)
    assert min(map(power, range(items, items + 40, 3))) >= 0.8 > power(int(items * 0.92))


def test_rows_and_bits_are_enough():
    rows = errbound.rows_needed(0.1, 0.05, bits=100)
    for n in range(rows, rows + 25):
        assert bounds.occam_upper(n // 20, n, 0.05, 100 * math.log(2)) <= 0.1
    most = int(2 ** errbound.bits_allowed(0.1545, 0.1, 500))
    uppers = [errbound.certify_counts(50, 500, candidates=m).upper for m in (most, most + 1)]
    assert uppers[0] <= 0.1545 < uppers[1]
    n = errbound.rows_needed_vc(0.2, 0.05, 10)
    growth = math.log(sum(math.comb(2 * n, i) for i in range(11)))
    assert 0.19 < 0.05 + 1 / n + math.sqrt((growth + math.log(80)) / n) <= 0.2


@pytest.mark.parametrize("arguments", [(0.05, 0.05), (7, 5), (0.1, 0.1 - 1e-9), (0.1, 0, 0.05, 1)])
def test_impossible_plans_are_refused(arguments):
    with pytest.raises(InputError):
        errbound.labels_needed(*arguments)
