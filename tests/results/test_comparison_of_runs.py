"""A comparison's overall figures, where tasks have fixed sizes and different means."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import errbound

TASKS = np.repeat(["large", "small"], [600, 150])


def models(seed=0):
    """'a' is the better by size, and 'b' with equal weights."""
    rates = {"a": [0.2, 0.7], "b": [0.4, 0.1], "c": [0.5, 0.8]}
    luck = np.random.default_rng(seed).random(len(TASKS))
    return {name: luck < np.repeat(pair, [600, 150]) for name, pair in rates.items()}


def verifies(record):
    text = json.dumps(record).encode()
    return bool(errbound.verify(json.loads(text)))


@pytest.mark.parametrize("groups", [None, np.arange(750) // 3, np.arange(750) % 150])
@pytest.mark.parametrize("weighting", ["equal", "size"])
def test_a_models_interval_is_the_one_that_certify_gives(weighting, groups):
    found = errbound.compare(models(), groups=groups, tasks=TASKS, weighting=weighting)
    assert found.standings[0].name == {"equal": "b", "size": "a"}[weighting] or (
        not found.certificate.inputs["independent"]  # both tasks then have 150 groups
    )
    for standing in found.standings:
        alone = errbound.certify_run(
            models()[standing.name],
            TASKS,
            groups=groups,
            weighting=weighting,
            overall_only=True,
            two_sided=True,
            candidates=3,
        ).overall
        own = standing.certificate
        assert (own.lower, own.upper) == pytest.approx((alone.lower, alone.upper), abs=1e-12)
        assert own.subject.endswith(alone.subject)
        assert own.notices == alone.notices
    assert verifies(found.to_dict())


@pytest.mark.parametrize("bound", ["gaffke", "betting", "mixture", "bentkus"])
@pytest.mark.parametrize("names", ["ab", "abc"])
def test_tasks_count_alike_unless_told_otherwise(bound, names):
    given = {name: models()[name] for name in names}
    found = errbound.compare(given, tasks=TASKS, baseline="a", bound=bound)
    assert (found.best, found.gate.checks[0].outcome) == ("b", "passed")
    assert "over 2 tasks of equal weight" in str(found)
    assert verifies(record := found.to_dict())
    assert not verifies(
        json.loads(json.dumps(record).replace("of equal weight", "weighted by size"))
    )
    assert not verifies(record | {"slices": {}})


def test_a_difference_is_the_mixture_bound_on_weighted_differences():
    given = models()
    gap = errbound.compare({n: given[n] for n in "ab"}, tasks=TASKS).standings[1].difference
    weighted = (given["a"] * 1.0 - given["b"]) * np.repeat([150 / 600, 1], [600, 150])
    bets = np.sin(np.pi * (2 * np.arange(1, 65) - 1) / 256)[:, None] ** 2

    def excess(mean):
        wealth = np.log(1 - bets + bets * (1 - weighted) / (1 - mean)).sum(axis=1)
        return special.logsumexp(wealth) - math.log(64 / 0.025)

    assert gap.upper == pytest.approx(optimize.brentq(excess, 0, 0.9) * 750 / 300, abs=1e-8)


@pytest.mark.parametrize("weighting", ["equal", "size"])
def test_no_pair_of_rates_fails_a_difference_more_often_than_delta(weighting):
    sizes, delta = (3, 8), 0.5

    def upper(counts):
        wrong = np.concatenate([np.arange(n) < k for n, k in zip(sizes, counts, strict=True)])
        found = errbound.compare(
            {"old": ~wrong, "new": wrong},
            delta,
            tasks=np.repeat([0, 1], sizes),
            weighting=weighting,
            baseline="old",
        )
        return found.gate.checks[0].certificate.upper

    claimed, worst = np.array([[upper((a, b)) for b in range(9)] for a in range(4)]), 0
    for rates in itertools.product(np.linspace(0, 1, 21), repeat=2):
        each = (stats.binom.pmf(range(n + 1), n, p) for n, p in zip(sizes, rates, strict=True))
        truth = 2 * np.average(rates, weights=sizes if weighting == "size" else None) - 1
        worst = max(worst, np.outer(*each)[claimed < truth].sum())
    assert delta / 4 < worst <= delta


def test_one_right_answer_proves_nothing_of_tasks_weighted_by_size():
    """The plain binomial bound fails too often here, if one small task holds all the chance."""
    wrong = np.arange(40) > 0
    found = errbound.compare({"a": wrong, "b": wrong}, tasks=wrong, weighting="size")
    assert found.certificate.upper == 1


def test_a_weighting_needs_tasks_and_a_known_name():
    with pytest.raises(errbound.InputError, match="pass tasks="):
        errbound.compare(models(), weighting="size")
    with pytest.raises(errbound.InputError, match="equal or size"):
        errbound.compare(models(), tasks=TASKS, weighting="rows")
