"""The average over tasks, against exact failure rates where the tasks' means differ."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

import errbound

SIZES = (4, 12)
TASKS = np.repeat([0, 1], SIZES)


@pytest.mark.parametrize("delta", [0.05, 0.6])
@pytest.mark.parametrize("weighting", ["equal", "size"])
def test_no_pair_of_rates_fails_more_often_than_delta(weighting, delta):
    def upper(counts):
        wrong = np.concatenate([np.arange(n) < k for n, k in zip(SIZES, counts, strict=True)])
        found = errbound.certify_run(wrong, TASKS, delta, weighting=weighting, overall_only=True)
        return found.overall.upper

    claimed = np.array([[upper((a, b)) for b in range(13)] for a in range(5)])
    worst = 0
    for rates in itertools.product(np.linspace(0, 1, 31), repeat=2):
        chances = np.outer(
            *(stats.binom.pmf(range(n + 1), n, p) for n, p in zip(SIZES, rates, strict=True))
        )
        truth = np.average(rates, weights=SIZES if weighting == "size" else None)
        worst = max(worst, chances[claimed < truth - 1e-12].sum())
    assert delta / 4 < worst <= delta + 1e-12


def test_graded_scores_weighted_by_size_get_hoeffding_bentkus_at_their_share():
    scores = np.linspace(2, 5, 160)
    tasks = np.arange(160) >= 20  # one is too small for blocks
    found = errbound.certify_run(None, tasks, scores=scores, weighting="size", range=(1, 5))
    short, level = np.mean((5 - scores) / 4), 0.05 / 3
    chernoff = optimize.brentq(
        lambda p: 160 * stats.entropy([short, 1 - short], [p, 1 - p]) + math.log(level), short, 0.99
    )
    errors = np.array([0, 1]) + round(160 * short)  # the total is whole, but for rounding
    bentkus = stats.beta.isf(level / math.e, errors + 1, 160 - errors)
    widest, narrowest = (5 - 4 * min(chernoff, one) for one in bentkus[::-1])
    assert widest - 1e-9 <= found.overall.lower <= narrowest
    assert [c.delta_split[0].delta for c in found.tasks.values()] == pytest.approx([level] * 2)


def test_tasks_that_share_groups_get_the_average_of_their_own_bounds():
    wrong, (tasks, items) = np.arange(80) % 5 == 0, np.divmod(np.arange(80), 40)
    found = errbound.certify_run(wrong, tasks, groups=items, overall_only=True).overall
    assert found.upper == pytest.approx(stats.beta.isf(0.025, 9, 32))


@pytest.mark.parametrize("n", [1, 2, 7, 40, 300])
def test_bentkuss_factor_follows_from_the_convex_order_alone(n):
    """So it holds for unequal means and for AUC. Markov's inequality is taken on the best hinge."""
    counts = np.arange(n + 1)
    for rate in np.linspace(0.01, 0.99, 25):
        below = stats.binom.cdf(counts, n, rate)
        hinges = np.cumsum(below)  # entry h - 1 is the mean of max(h - count, 0)
        for total in counts[(counts < n * rate) & (below > 1e-200)]:
            best = (hinges[total:] / (counts[total:] + 1 - total)).min()
            assert min(best, 1) <= math.e * below[total]
