"""Procedures known to be invalid. An audit that did not catch these would show nothing."""

from functools import partial
from statistics import NormalDist

import numpy as np

from errbound import bounds
from errbound.audit.fitting import BestColumns, coin_flips
from errbound.audit.honest import copies, rounded_scores
from errbound.audit.language import next_word
from errbound.audit.route import NOISY, PATIENT_ERROR, Generator, Route, any_rate, patients
from errbound.results.certify import certify
from errbound.results.counts import certify_counts
from errbound.simulate.claims import Claim
from errbound.tabular.classifier import CertifiedClassifier


def _training_rows(rng: Generator, delta: float) -> Claim:
    """The model gives each input its commonest label in the sample."""
    X, y = NOISY.sample(300, rng)
    counts = np.zeros_like(NOISY.joint)
    np.add.at(counts, (NOISY.cells(X), y), 1)
    labels = counts.argmax(axis=1)
    certificate = certify(labels[NOISY.cells(X)] != y, delta)
    return certificate, NOISY.expected_loss(lambda X: labels[NOISY.cells(X)])


def _best_of_many(rng: Generator, delta: float) -> Claim:
    rate = any_rate(rng)
    return certify_counts(int(rng.binomial(500, rate, 200).min()), 500, delta), rate


def _best_fold(rng: Generator, delta: float) -> Claim:
    model = CertifiedClassifier(delta, family="bayes").fit(*NOISY.sample(600, rng))
    n = model.certificate_.n
    observed = model.certificate_.observed
    return certify_counts(round(observed * n), n, delta), NOISY.expected_loss(model)


def _groups_as_rows(rng: Generator, delta: float) -> Claim:
    return certify(patients(rng)[0], delta), PATIENT_ERROR


def _peeking(rng: Generator, delta: float) -> Claim:
    """It stops at the row, of 2,000, where the error is furthest below what was hoped for."""
    rows = np.arange(1, 2001)
    errors = np.cumsum(rng.random(2000) < 0.2)
    stop = np.argmin((errors - 0.2 * rows + 0.5) / np.sqrt(rows))
    return certify_counts(int(errors[stop]), int(rows[stop]), delta), 0.2


def _upstream(rng: Generator, delta: float) -> Claim:
    X, y = coin_flips(rng, 150)
    model = CertifiedClassifier(delta, family="bayes").fit(BestColumns().fit_transform(X, y), y)
    return model.certificate_, 0.5


def _best_seed(rng: Generator, delta: float) -> Claim:
    losses = rng.beta(0.2, 0.2, 100)
    return min(bounds.betting_upper(rng.permutation(losses), delta) for _ in range(10)), 0.5


def _normal(rng: Generator, delta: float) -> Claim:
    losses = rng.beta(0.05, 0.95, 30)
    return losses.mean() - NormalDist().inv_cdf(delta) * losses.std(ddof=1) / 30**0.5, 0.05


ROUTES = {
    f"invalid-{name}": Route(about, trial, valid=False)
    for name, about, trial in (
        ("training-rows", "one model's bound on its training rows", _training_rows),
        ("best-of-many", "the best of 200 equal models, unpaid", _best_of_many),
        ("best-fold", "the best of three folds, unpaid", _best_fold),
        ("groups-as-rows", "50 patients counted as 1,000 rows", _groups_as_rows),
        (
            "documents-as-sentences",
            "40 documents counted as 320 sentences",
            partial(next_word, units=40, copies=8, unit="sentence"),
        ),
        ("peeking", "a one-look bound at the best of 2,000 looks", _peeking),
        ("upstream", "20 of 150 noise columns selected before fit", _upstream),
        ("best-shuffle", "betting on the best of 10 shuffles", _best_seed),
        ("copies", "9% copies, declared independent", partial(copies, independent=True)),
        ("rounded", "rounded scores, declared exact", partial(rounded_scores, exact=True)),
        ("normal", "the normal interval on 30 skewed losses", _normal),
    )
}
