"""The quick audit of every route, and the faults that it must be able to find."""

from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from errbound import InputError, bounds
from errbound.audit import ROUTES, audit_route, select
from errbound.audit.metrics import true_metrics
from errbound.guarantee.evidence import mean
from errbound.guarantee.keys import shuffle_rows

# Trials and delta, by the first pattern that fits. A large delta shows a fault sooner, unless the
# trials are so few that they can show only a route that is nearly always false.
EFFORT = {
    "fit-*-by-label": (10, 0.05),
    "*-copies": (3, 0.05),
    "overfit-*": (5, 0.05),
    "quantile-groups": (8, 0.05),
    "certify-grid": (8, 0.05),
    "metric-f1-groups": (8, 0.05),
    "fit*": (5, 0.05),
    "all-rows-*": (4, 0.05),
    "rerank*": (4, 0.05),
    "parse*": (4, 0.05),
    "next-word*": (8, 0.05),
    "compare-*": (8, 0.05),
    "gate-*": (8, 0.05),
    "shift*": (8, 0.05),
    "breach-weighted": (8, 0.05),
    "*": (25, 0.2),
}


@pytest.mark.parametrize("name", [name for name, route in ROUTES.items() if route.valid])
def test_no_route_is_caught(name):
    trials, delta = next(EFFORT[pattern] for pattern in EFFORT if fnmatchcase(name, pattern))
    found = audit_route(name, delta, trials=trials)
    assert not found.caught, str(found)
    assert replace(found, false=trials).caught


@pytest.mark.parametrize(
    ("name", "delta", "trials"),
    [
        ("training-rows", 0.05, 10),
        ("best-of-many", 0.05, 10),
        ("best-fold", 0.3, 70),
        ("groups-as-rows", 0.05, 60),
        ("documents-as-sentences", 0.05, 50),
        ("peeking", 0.05, 60),
        ("upstream", 0.05, 40),
        ("best-shuffle", 0.2, 100),
        ("copies", 0.05, 3),
        ("shift-by-rows", 0.05, 5),
        ("rounded", 0.05, 120),
        ("normal", 0.05, 200),
    ],
)
def test_each_invalid_procedure_is_caught(name, delta, trials):
    assert audit_route(f"invalid-{name}", delta, trials=trials).caught


@pytest.mark.parametrize(
    ("name", "module", "trials"),
    [
        ("certify-candidates", mean, 10),
        ("certify-slices", mean, 50),
        ("compare-graded-intervals", mean, 40),
        ("search", mean, 60),
        ("fit-sorted", bounds, 100),
        ("fit-segments", mean, 30),
    ],
)
def test_a_union_bound_left_unpaid_in_the_product_is_caught(monkeypatch, name, module, trials):
    monkeypatch.setattr(module, "union_nats", lambda choices: 0.0)
    assert audit_route(name, 0.3, trials=trials).caught


def test_intervals_sized_without_paying_for_the_fold_are_refused(monkeypatch):
    monkeypatch.setattr("errbound.tabular.fitting.intervals.union_nats", lambda choices: 0.0)
    with pytest.raises(ValueError, match="do not prove"):
        ROUTES["fit-regression-heavy-tails"].trial(np.random.default_rng(0), 0.05)


def test_intervals_that_cover_only_on_average_are_caught(monkeypatch):
    """This is split conformal prediction's rank."""
    monkeypatch.setattr(
        "errbound.guarantee.covering.errors_allowed", lambda n, *_, **__: n // 10 - 1
    )
    monkeypatch.setattr("errbound.guarantee.evidence.threshold.proves", lambda *_: True)
    assert audit_route("fit-regression-heavy-tails", trials=25).caught


def test_a_treebank_split_by_the_seed_alone_is_caught(fixed_split):
    assert audit_route("parse-sorted", 0.2, trials=40).caught


def test_the_true_metrics_are_those_of_the_whole_population():
    counts = np.array([[9, 2, 1], [3, 6, 0], [1, 4, 4]])
    truth, said = np.divmod(np.repeat(np.arange(9), counts.ravel()), 3)
    ours = true_metrics(counts / counts.sum())
    precision, recall, f1, _ = sklearn_metrics.precision_recall_fscore_support(truth, said)
    expected = {
        "accuracy": [np.mean(truth == said)],
        "recall": recall,
        "precision": precision,
        "f1": f1,
        "fpr": [np.mean(said[truth != label] == label) for label in range(3)],
        "balanced-error": [1 - sklearn_metrics.balanced_accuracy_score(truth, said)],
    }
    assert all(ours[name] == pytest.approx(expected[name]) for name in ours)


def test_routes_are_selected_by_name_or_pattern():
    assert select([]) == list(ROUTES)
    assert select(["monitor*", "fit", "monitor"]) == ["fit", "monitor", "monitor-graded"]
    with pytest.raises(InputError, match="did you mean 'monitor'"):
        select(["fit", "monitr"])


def test_a_shuffled_fold_is_caught_on_a_source_that_drifts(monkeypatch):
    def shuffled(sample, period, seed):
        return shuffle_rows(sample, seed).split([period.units])[0]

    monkeypatch.setattr("errbound.tabular.fitting.holdout.period_fold", shuffled)
    assert audit_route("fit-time", trials=8).caught
