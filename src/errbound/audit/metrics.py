"""Routes that certify a classifier's metrics, and the threshold that meets a target."""

from functools import partial
from typing import Any

import numpy as np

from errbound.arrays import Floats
from errbound.audit.route import PATIENT_ERROR, Generator, Route, patients
from errbound.goals.from_scores import certify_threshold
from errbound.results.certify import certify_predictions
from errbound.simulate.claims import Claim

_CONFUSION = np.array([[40, 6, 4], [5, 22, 3], [4, 4, 12]]) / 100  # true by predicted class
_COSTS = np.array([[0, 1, 1], [4, 0, 1], [10, 2, 0]])


def true_metrics(joint: Floats) -> dict[str, Floats]:
    """Return each metric's true values, for each class where it has classes."""
    right = np.diag(joint)
    true = joint.sum(axis=1)
    predicted = joint.sum(axis=0)
    return {
        "accuracy": right.sum(keepdims=True),
        "recall": right / true,
        "precision": right / predicted,
        "f1": 2 * right / (true + predicted),
        "fpr": (predicted - right) / (1 - true),
        "balanced-error": 1 - (right / true).mean(keepdims=True),
    }


_TRUE = {**true_metrics(_CONFUSION), "cost": np.array([np.sum(_CONFUSION * _COSTS)])}
_TRUE["error"] = np.array([1 - np.trace(_CONFUSION)])


def _metric(rng: Generator, delta: float, metric: str) -> list[Claim]:
    truth, predicted = np.divmod(rng.choice(9, 400, p=_CONFUSION.ravel()), 3)
    costs = {true: dict(enumerate(row)) for true, row in enumerate(_COSTS.tolist())}
    options: dict[str, Any] = {"costs": costs} if metric == "cost" else {"classes": [0, 1, 2]}
    certificates = certify_predictions(truth, predicted, delta, metric=metric, **options)
    return list(zip(certificates, _TRUE[metric], strict=True))


def _recall_by_groups(rng: Generator, delta: float) -> Claim:
    wrong, groups = patients(rng)
    truth = rng.random(len(wrong)) < 0.3
    certificates = certify_predictions(
        truth, truth ^ wrong, delta, groups, metric="recall", positive=True
    )
    return certificates[0], 1 - PATIENT_ERROR


def _f1_by_groups(rng: Generator, delta: float) -> Claim:
    """Hard groups have fewer positive rows, and groups of 2 rows count as much as those of 12."""
    kinds = rng.integers(2, size=80)
    groups = np.repeat(np.arange(80), np.where(kinds, 2, 12))
    positive = np.array([0.6, 0.2])
    wrong = np.array([0.05, 0.4])
    truth, erred = (rng.random(len(groups)) < rate[kinds[groups]] for rate in (positive, wrong))
    certificates = certify_predictions(
        truth, truth ^ erred, delta, groups, metric="f1", positive=True
    )
    hits = positive @ (1 - wrong)
    return certificates[0], 2 * hits / (2 * hits + wrong.sum())


def _threshold(rng: Generator, delta: float, recall: bool) -> Claim:
    """Negative scores are uniform on [0, 1] and positive ones on [1/2, 3/2]."""
    truth = rng.random(600) < 0.5
    scores = rng.random(600) + truth / 2
    find = partial(certify_threshold, positive=True)
    if recall:
        result = find(truth, scores, delta, recall=0.9)
        return result.certificate, 1.5 - result.threshold
    result = find(truth, scores, delta, false_positive_rate=0.1)
    return result.certificate, 1 - result.threshold


def _tied_threshold(rng: Generator, delta: float) -> Claim:
    """Scores take 50 values, so the rule's treatment of ties counts."""
    scores = rng.integers(50, size=600)
    result = certify_threshold(np.ones(600, int), scores, delta, positive=1, recall=0.901)
    flags = np.greater_equal if result.rule == ">=" else np.greater
    return result.certificate, flags(np.arange(50), result.threshold).mean()


ROUTES = {
    **{
        f"metric-{metric}": Route(
            "400 rows" + (", three classes at once" if len(values) > 1 else ""),
            partial(_metric, metric=metric),
        )
        for metric, values in _TRUE.items()
    },
    "metric-groups": Route("recall, 50 patients of 20 rows", _recall_by_groups),
    "metric-f1-groups": Route("80 groups, the easy ones larger", _f1_by_groups),
    "threshold-recall": Route("90% recall, 600 rows", partial(_threshold, recall=True)),
    "threshold-fpr": Route("10% false positives, 600 rows", partial(_threshold, recall=False)),
    "threshold-ties": Route("recall, scores with 50 values", _tied_threshold),
}
