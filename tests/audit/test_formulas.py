"""Bounds so loose that no simulation sees twice delta in them.

Each is held to its formula, written here afresh, and the planted fault must break that.
"""

import dataclasses
import math

import numpy as np
import pytest
from msgspec import structs
from scipy import optimize, special, stats

from errbound import Monitor, certify, certify_predictions, evaluate, select
from errbound.bounds import hoeffding_bentkus_upper
from errbound.guarantee.change_detector import take
from errbound.guarantee.evidence.all_lists import AllLists, ListMargin, Sampled, Winner
from errbound.guarantee.evidence.all_rows import VC, AllRows, Margin, Vote
from errbound.guarantee.evidence.change import NO_ROWS
from errbound.guarantee.evidence.shift import Shift

DELTA, N, KL, CHARGE, CHOICES = 0.05, 500, 3.0, 0.1, 6
LOSSES = np.repeat([0.25, 0.75], [80, 20])


def root(excess, low):
    return optimize.brentq(excess, low, 1 - 1e-9, xtol=1e-14)


def kl_inverse(q, radius):
    return root(lambda p: stats.entropy([q, 1 - q], [p, 1 - p]) - radius, q)


def pac_bayes(level, kl=KL, charge=CHARGE):
    return kl_inverse(charge, (kl + math.log(2 * math.sqrt(N) / level)) / N)


def vc(dimension=3, errors=50, ghost=4 * N):
    patterns = sum(math.comb(N + ghost, size) for size in range(dimension + 1))
    tails = stats.hypergeom.cdf(errors, N + ghost, np.arange(N + ghost), N)
    return (np.argmax(tails <= DELTA / CHOICES / 4 / patterns) - 1 - errors) / ghost


def mixture(level):
    stakes = np.sin(np.pi * (np.arange(64) + 0.5) / 128) ** 2

    def excess(mean):
        wealth = np.log1p(np.outer(stakes, (mean - LOSSES) / (1 - mean))).sum(axis=1)
        return special.logsumexp(wealth) - math.log(64 / level)

    return root(excess, LOSSES.mean())


def betting():
    """On 100 losses of 0. The running mean starts at a half, and its variance at a quarter."""
    seen = np.arange(1, 101)
    stakes = np.sqrt(2 * math.log(1 / DELTA) / (100 * np.cumsum((0.5 / seen) ** 2) / seen))

    def excess(mean):
        return np.log1p(np.minimum(stakes, 0.75 / (1 - mean)) * mean).sum() + math.log(DELTA)

    return root(excess, 0)


def on_rows(terms):
    sample = {"seed": 0, "unit": "row", "units": 2 * N, "centred": True, "loss": 50}
    return AllRows(**sample, choices=CHOICES, terms=terms).issue(DELTA)


def on_lists(form, **own):
    terms = form(kl=KL, prior_length=0, charge=CHARGE, **own)
    sample = {"seed": 0, "unit": "list", "units": N, "apart": True, "binary": True, "loss": 50}
    return AllLists(**sample, centred=True, terms=terms).issue(DELTA)


def macro_f1():
    """Each of two classes has 45 rows right, and they share 10 errors."""
    truth = np.arange(100) % 2
    said = truth ^ (np.arange(100) < 10)
    return certify_predictions(truth, said, DELTA, metric="macro-f1", classes=[0, 1])[0]


def gap_in_recall():
    """One segment has 90 of 100 positive rows found, and the other 60 of 100."""
    rows = np.arange(200)
    found = rows % 100 < np.where(rows < 100, 90, 60)
    results = evaluate("fairness", np.ones(200, int), found * 1, by=rows // 100, delta=DELTA)
    return results["gap in recall"]


def ranked_groups():
    """Of 200 groups, half are positive and outscore the rest: too alike to trust the dealing."""
    is_positive = np.arange(400) < 200
    return evaluate("auc", is_positive, is_positive, groups=np.arange(400) // 2, delta=DELTA).main


def ranked_groups_formula():
    """Each of two means over 100 pairs of groups gets half of delta."""
    mixed = 100 * 100 / math.comb(200, 2)
    wrong = hoeffding_bentkus_upper(100 * 2**-24, 100, DELTA / 2)
    right = 1 - hoeffding_bentkus_upper(100 * (1 - mixed + 2**-24), 100, DELTA / 2)
    return wrong / (wrong + right)


def shortfall(certificate):
    return 1 - certificate.lower if certificate.higher_is_better else certificate.upper


def watched():
    monitor = Monitor(DELTA)
    monitor.update(LOSSES)
    return monitor.certificate


def shifted():
    """An event on 100 of 1,000 certifying rows then has every row. Delta sets the alarm's limit."""
    counts = {"certified_count": (100, 100), "certified_units": 1000, "choices": 3, "figures": 40}
    kind = {"binary": True, "higher_is_better": False, "span": (0.0, 1.0), "event": "it rains"}
    test = Shift(limit=0.0, tolerance=0.05, **counts, **kind, **NO_ROWS)
    test = structs.replace(test, limit=test.widest_limit(DELTA))
    alarm = take(test, np.ones(100), DELTA).issue(DELTA)
    return dataclasses.replace(alarm, upper=alarm.lower)


def stopped(planned):
    """Two challengers lose nothing on each item, and the baseline 1. A look comes after 16."""
    candidates = {"old": 1, "new": 0, "newer": 0}
    gate = select(lambda loss, _: loss, candidates, range(planned), "old", losses=True)
    return gate.certificate


def stopped_early():
    stakes = np.sin(np.pi * (np.arange(64) + 0.5) / 128) ** 2

    def excess(mean):
        return np.mean((1 + stakes * mean / (1 - mean)) ** 16) - 2 * 5 / DELTA

    return 2 * root(excess, 0) - 1


# The lists' grids have 13 thetas, 6 etas and 12 prior lengths. Sampling takes 32 passes.
PAC_BAYES = {
    "margin": (
        lambda: on_rows(Margin(KL, 1.0, CHARGE)),
        pac_bayes(DELTA / CHOICES) / stats.norm.cdf(1),
    ),
    "votes": (
        lambda: on_rows(Vote(KL, 7, 4, CHARGE)),
        pac_bayes(DELTA / CHOICES / (7 * 7 * 8), 7 * KL) / stats.binom.cdf(4, 7, 0.5),
    ),
    "lists-margin": (
        lambda: on_lists(ListMargin, theta=1.0),
        pac_bayes(DELTA / (19 * 12)) / stats.norm.cdf(1),
    ),
    "lists-winner": (lambda: on_lists(Winner, eta=0.1), pac_bayes(DELTA / (19 * 12)) / 0.9),
    "lists-sampled": (
        lambda: on_lists(Sampled, theta=1.0),
        pac_bayes(0.8 * DELTA / (13 * 12), KL, kl_inverse(CHARGE, math.log(5 / DELTA) / (32 * N)))
        / stats.norm.cdf(1),
    ),
}
CASES = PAC_BAYES | {
    "vc": (lambda: on_rows(VC(3, 1, 0.0, 0)), vc()),
    "betting": (lambda: certify(np.zeros(100), DELTA, bound="betting"), betting()),
    "mixture": (lambda: certify(LOSSES, DELTA, bound="mixture"), mixture(DELTA)),
    "anytime-graded": (watched, mixture(DELTA / 2)),
    "stopped-early": (lambda: stopped(100), stopped_early()),
    "stopped-last": (lambda: stopped(16), 1 - 2 * (0.8 * DELTA / 2) ** (1 / 16)),
    "shift": (shifted, kl_inverse(0.1, math.log(2 * 40 * 3 / DELTA) / 1000) + 0.05),
    "gap": (gap_in_recall, stats.beta.isf(DELTA / 12, 91, 10) - stats.beta.ppf(DELTA / 12, 60, 41)),
    "ranked-groups": (ranked_groups, ranked_groups_formula()),
    "macro-f1": (macro_f1, 1 - 2 / (1 + 1 / stats.beta.ppf(DELTA / 2, 45, 11))),
}


@pytest.mark.parametrize(
    ("name", "fault"),
    [*((name, "twice delta") for name in CASES), *((name, "no KL") for name in PAC_BAYES)],
)
def test_a_loose_bound_is_its_formula_until_a_fault_is_planted(plant, name, fault):
    issue, exact = CASES[name]
    assert shortfall(issue()) == pytest.approx(exact, abs=1e-8)
    plant(fault)
    assert shortfall(issue()) < exact - 1e-4
