"""The routes that fix a decision rule on a model's scores."""

from dataclasses import replace
from typing import Any

import numpy as np

from errbound import goals
from errbound.arrays import Floats
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.goals.decision import AnyGoal
from errbound.goals.from_scores import certify_goal
from errbound.goals.rules import Reweighted
from errbound.goals.score_columns import ANY_SCORE
from errbound.goals.threshold import certify_threshold
from errbound.guarantee.breakdown import WHOLE_LIST
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.io.outcomes import NumberColumn
from errbound.io.results import ResultsFile
from errbound.io.tables.labels import as_spelt
from errbound.metrics.auc import positive_of
from errbound.metrics.evaluation import Certificates
from errbound.results.files.request import Findings, Request
from errbound.results.files.rows import read_column, read_rows
from errbound.wording import listed, quoted


def threshold(results: ResultsFile, request: Request, terms: BoundOptions) -> Findings:
    if not request.truth or not request.score:
        raise InputError("a threshold needs the labels and the scores; pass --truth and --score")
    columns, groups, _ = read_rows(results, request, NumberColumn(request.score, ANY_SCORE))
    if groups is not None:
        raise InputError("a threshold needs independent rows; keep one epoch with --where epoch=1")
    truth = columns.names[request.truth]
    if request.positive is None:
        raise InputError(f"name the class of high scores with --positive: {listed(truth.levels)}")
    found = certify_threshold(
        truth,
        columns.values,
        terms.delta,
        positive=as_spelt(
            request.positive, truth, results.dataset.reading.read_options.exact_labels
        ),
        recall=request.target_recall,
        false_positive_rate=request.target_fpr,
        candidates=terms.candidates,
        exact=not request.edges,
    )
    observed = {"recall": found.recall, "fpr": found.false_positive_rate}
    record = {"threshold": found.threshold, "rule": found.rule, "observed": observed}
    return Findings(Certificates.of(found.certificate), found, record)


def goal(results: ResultsFile, request: Request, terms: BoundOptions) -> Findings:
    given = [
        name
        for name in (request.score, request.probabilities, request.confidence)
        if name is not None
    ]
    if not request.truth or len(given) != 1:
        raise InputError(
            "a goal needs --truth, and one of --score for one class, --probabilities for them all, "
            "and --confidence with --prediction"
        )
    if (request.confidence is None) != (request.prediction is None):
        raise InputError("--confidence is in the answers of --prediction; give the two together")
    columns, groups, _ = read_rows(results, request, None)
    truth, exact = columns.names[request.truth], results.dataset.reading.read_options.exact_labels
    positive = request.positive and as_spelt(request.positive, truth, exact)
    classes = None
    if request.probabilities is not None:
        declared = [as_spelt(name, truth, exact) for name in request.classes]
        classes = declared or sorted(truth.levels)
        scores = _probabilities(results, request.probabilities, classes)
    elif request.classes:
        raise InputError("--classes lists the columns of --probabilities; add that, or drop it")
    else:
        scores = read_column(results, NumberColumn(given[0], ANY_SCORE))
        positive = positive or (positive_of(truth) if request.score else None)
    found = certify_goal(
        _goal_of(request, positive, truth),
        truth,
        scores,
        terms.delta,
        groups,
        classes=classes,
        positive=None if classes else positive,
        prediction=columns.names.get(request.prediction or ""),
        candidates=terms.candidates,
        seed=terms.seed,
        exact=not request.edges,
    )
    certificate = found.certificate
    if classes and not request.classes and WHOLE_LIST not in certificate.assumptions:
        certificate = replace(certificate, assumptions=(*certificate.assumptions, WHOLE_LIST))
    record: dict[str, Any] = {"decision": found.words, "observed": dict(found.figures)}
    if isinstance(search := evidence_of(certificate), FixedSequence):
        record |= {"threshold": search.threshold, "rule": search.rule}
    elif isinstance(found.rule, Reweighted):
        record["shares"] = dict(zip(found.classes, found.rule.shares.tolist(), strict=True))
    return Findings(Certificates.of(certificate), found, record)


def _probabilities(results: ResultsFile, prefix: str, classes: list[str]) -> Floats:
    purpose = "for the scores of class {}, which --probabilities and the label name"
    names = [results.dataset.require(prefix + c, purpose.format(quoted(c))) for c in classes]
    return np.column_stack([read_column(results, NumberColumn(n, ANY_SCORE)) for n in names])


def _goal_of(request: Request, positive: str | None, truth: Categories) -> AnyGoal:
    of_class: dict[type[goals.Recall | goals.FalsePositiveRate | goals.Precision], float | None] = {
        goals.Recall: request.target_recall,
        goals.FalsePositiveRate: request.target_fpr,
        goals.Precision: request.target_precision,
    }
    found: list[AnyGoal] = [
        kind(target, positive or positive_of(truth))
        for kind, target in of_class.items()
        if target is not None
    ]
    found += [] if request.target_error is None else [goals.Abstain(request.target_error)]
    found += [] if request.coverage is None else [goals.Sets(request.coverage)]
    found += [] if request.costs is None else [goals.Cost(request.costs)]
    metrics = {name.lower().replace("_", "-") for name in request.metric}
    found += [goals.BalancedError()] * ("balanced-error" in metrics)
    if len(found) != 1 or metrics - {"balanced-error", "cost" * bool(request.costs)}:
        raise InputError(
            "scores serve one goal at a time; give one of --target-recall, --target-precision, "
            "--target-fpr, --target-error, --coverage, --costs and --metric balanced-error"
        )
    return found[0]
