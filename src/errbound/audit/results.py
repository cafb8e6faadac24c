"""Routes that certify a mean from a model's results, at one look or at every row."""

from functools import partial
from typing import Any

import numpy as np

from errbound.audit.fitting import SignOfColumn
from errbound.audit.route import NOISY, PATIENT_ERROR, Generator, Route, any_rate, patients
from errbound.results.certify import certify, certify_slices
from errbound.results.counts import certify_counts
from errbound.results.estimators import certify_estimator
from errbound.results.monitor import Monitor
from errbound.simulate.claims import Claim


def _counts(rng: Generator, delta: float, two_sided: bool = False) -> Claim:
    rate = any_rate(rng)
    return certify_counts(int(rng.binomial(500, rate)), 500, delta, two_sided=two_sided), rate


def _binary(rng: Generator, delta: float) -> Claim:
    rate = any_rate(rng)
    return certify(rng.random(200) < rate, delta), rate


def _best_of_many(rng: Generator, delta: float) -> Claim:
    rate = any_rate(rng)
    return certify_counts(int(rng.binomial(500, rate, 200).min()), 500, delta, candidates=200), rate


def _best_graded(rng: Generator, delta: float) -> Claim:
    losses = rng.random((20, 200))
    return certify(losses[losses.sum(axis=1).argmin()], delta, candidates=20), 0.5


def _graded(rng: Generator, delta: float) -> Claim:
    return certify(rng.beta(0.2, 0.2, 500), delta), 0.5


def _many_values(rng: Generator, delta: float) -> Claim:
    return certify(rng.beta(0.5, 2, 6000), delta, two_sided=True), 0.2


def _skewed(rng: Generator, delta: float, bound: str) -> Claim:
    return certify(rng.beta(0.1, 0.4, 30), delta, bound=bound), 0.2


def _scores(rng: Generator, delta: float) -> Claim:
    stars = rng.choice(5, 200, p=[0.15, 0.05, 0.05, 0.15, 0.6]) + 1.0
    return certify(scores=stars, delta=delta, range=(1, 5), two_sided=True), 4.0


def _ordered(rng: Generator, delta: float) -> Claim:
    """At 850 rows, a shuffle that depends on seed 0 alone keeps too many easy rows in front."""
    difficulty = np.sort(rng.random(850))[::-1]
    losses = rng.beta(0.1 + 2 * difficulty**2, 0.1 + 2 * (1 - difficulty) ** 2)
    return certify(losses, delta), 0.5  # by symmetry


def _groups(rng: Generator, delta: float) -> Claim:
    wrong, groups = patients(rng)
    return certify(wrong, delta, groups), PATIENT_ERROR


def _uneven_groups(rng: Generator, delta: float) -> Claim:
    """Easy groups are larger, so they also tend to be the first to appear in the file."""
    rates = rng.beta(0.5, 0.5, 100)
    groups = rng.permutation(np.repeat(np.arange(100), 1 + (20 * (1 - rates)).astype(int)))
    return certify(rng.random(len(groups)) < rates[groups], delta, groups), 0.5


def _slices(rng: Generator, delta: float) -> list[Claim]:
    by = rng.integers(5, size=1000)
    rates = rng.uniform(0.05, 0.5, 5)
    result = certify_slices(rng.random(1000) < rates[by], by, delta)
    return [(certificate, rates[int(name)]) for name, certificate in result.items()]


def _estimator(rng: Generator, delta: float) -> Claim:
    model = SignOfColumn(1)
    sample = NOISY.sample(int(rng.integers(100, 300)), rng)
    return certify_estimator(model, *sample, delta), NOISY.expected_loss(model)


def _monitor(rng: Generator, delta: float, binary: bool) -> list[Claim]:
    """Each of two monitors stops at the first row where its side of the interval is false."""
    mean = any_rate(rng)
    values: Any = (rng.random(2000) < mean) if binary else rng.binomial(4, mean, 500) / 4
    claims = list[Claim]()
    for scores in (False, True):
        monitor = Monitor(delta, scores=scores, binary=binary, require=mean)
        monitor.update(values)
        if monitor.alarm or (scores and not claims):
            claims.append((monitor.certificate, mean))
    return claims


ROUTES = {
    "certify-counts": Route("errors in 500 rows", _counts),
    "certify-two-sided": Route("the same, both sides", partial(_counts, two_sided=True)),
    "certify-binary": Route("200 outcomes", _binary),
    "certify-candidates": Route("the best of 200 equal models, 500 rows", _best_of_many),
    "certify-graded": Route("500 losses, mostly near 0 or 1", _graded),
    **{
        f"certify-{bound}": Route("30 skewed losses", partial(_skewed, bound=bound))
        for bound in ("gaffke", "betting", "mixture", "bentkus")
    },
    "certify-grid": Route("6,000 distinct losses, both sides", _many_values),
    "certify-graded-candidates": Route("the best of 20 equal models, 200 losses", _best_graded),
    "certify-scores": Route("200 ratings from 1 to 5, both sides", _scores),
    "certify-ordered": Route("850 losses, hard rows first, the default seed", _ordered),
    "certify-groups": Route("50 patients of 20 rows", _groups),
    "certify-uneven-groups": Route("100 interleaved groups, the easy ones larger", _uneven_groups),
    "certify-slices": Route("5 slices at once, 1,000 rows", _slices),
    "certify-estimator": Route("a fixed estimator, 100 to 300 rows", _estimator),
    "monitor": Route("a look after each of 2,000 outcomes", partial(_monitor, binary=True)),
    "monitor-graded": Route("a look after each of 500 losses", partial(_monitor, binary=False)),
}
