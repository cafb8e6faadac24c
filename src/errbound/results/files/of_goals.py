"""The routes that fix a decision rule on a model's scores."""

from dataclasses import replace
from typing import Any

from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.goals.decision import AnyGoal, make_goal
from errbound.goals.from_scores import ANY_SCORE, certify_goal, certify_threshold
from errbound.goals.rules import Reweighted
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
from errbound.results.files.rows import RowReader
from errbound.wording import listed


def threshold(results: ResultsFile, request: Request, options: BoundOptions) -> Findings:
    """Certify a threshold on one column of scores, for a target recall or false-positive rate."""
    if not request.truth or not request.score:
        raise InputError("a threshold needs the labels and the scores; pass --truth and --score")
    reader = RowReader.for_request(results, request)
    rows = reader.read(NumberColumn(request.score, ANY_SCORE), request.label_columns)
    if rows.groups is not None:
        raise InputError("a threshold needs independent rows; keep one epoch with --where epoch=1")
    truth = rows.labels[request.truth]
    if request.positive is None:
        raise InputError(f"name the class of high scores with --positive: {listed(truth.levels)}")
    result = certify_threshold(
        truth,
        rows.values,
        options.delta,
        positive=as_spelt(
            request.positive, truth, results.dataset.reading.read_options.exact_labels
        ),
        recall=request.target_recall,
        false_positive_rate=request.target_fpr,
        candidates=options.candidates,
        exact=not request.edges,
    )
    observed = {"recall": result.recall, "fpr": result.false_positive_rate}
    record = {"threshold": result.threshold, "rule": result.rule, "observed": observed}
    return Findings(Certificates.of(result.certificate), result, record)


def goal(results: ResultsFile, request: Request, options: BoundOptions) -> Findings:
    """Certify the requested goal on a file's scores, probabilities or confidences."""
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
    reader = RowReader.for_request(results, request)
    rows = reader.read(None, request.label_columns)
    truth = rows.labels[request.truth]
    exact = results.dataset.reading.read_options.exact_labels
    positive = request.positive and as_spelt(request.positive, truth, exact)
    classes = None
    if request.probabilities is not None:
        declared = [as_spelt(name, truth, exact) for name in request.classes]
        classes = declared or sorted(truth.levels)
        scores = reader.class_scores(request.probabilities, classes)
    elif request.classes:
        raise InputError("--classes lists the columns of --probabilities; add that, or drop it")
    else:
        scores = reader.numbers(NumberColumn(given[0], ANY_SCORE))
        if not positive:
            positive = positive_of(truth) if request.score else None
    result = certify_goal(
        _requested_goal(request, positive, truth),
        truth,
        scores,
        options.delta,
        rows.groups,
        classes=classes,
        positive=None if classes else positive,
        prediction=rows.labels.get(request.prediction or ""),
        candidates=options.candidates,
        seed=options.seed,
        exact=not request.edges,
    )
    certificate = result.certificate
    if classes and not request.classes and WHOLE_LIST not in certificate.assumptions:
        certificate = replace(certificate, assumptions=(*certificate.assumptions, WHOLE_LIST))
    record: dict[str, Any] = {"decision": result.words, "observed": dict(result.figures)}
    search = evidence_of(certificate)
    if isinstance(search, FixedSequence):
        record |= {"threshold": search.threshold, "rule": search.rule}
    elif isinstance(result.rule, Reweighted):
        record["shares"] = dict(zip(result.classes, result.rule.shares.tolist(), strict=True))
    return Findings(Certificates.of(certificate), result, record)


def _requested_goal(request: Request, positive: str | None, truth: Categories) -> AnyGoal:
    """Return the one goal of a request. Unlike in `fit`, `positive` may only name the scores."""
    class_targets = (request.target_recall, request.target_precision, request.target_fpr)
    if all(target is None for target in class_targets):
        positive = None
    elif not positive:
        positive = positive_of(truth)
    requested = make_goal(
        costs=request.costs,
        metric=request.metric[0] if request.metric else None,
        positive=positive,
        target_recall=request.target_recall,
        target_precision=request.target_precision,
        target_fpr=request.target_fpr,
        target_error=request.target_error,
        coverage=request.coverage,
    )
    if requested is None or len(set(request.metric)) > 1:
        raise InputError(
            "scores serve one goal at a time; give one of --target-recall, --target-precision, "
            "--target-fpr, --target-error, --coverage, --costs and --metric balanced-error"
        )
    return requested
