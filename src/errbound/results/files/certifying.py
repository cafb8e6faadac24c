"""From a file of results to certificates, and back again to recount them."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from errbound.certified import DataFile
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import UNBOUNDED, Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.provenance import with_full_names, with_scope, with_source, with_units
from errbound.io.folders import is_run
from errbound.io.legacy import by_earlier_rules
from errbound.io.outcomes import NumberColumn, read_columns
from errbound.io.results import ResultsFile, open_results
from errbound.io.run import GROUP, TASK, Run, open_run
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.io.trec import score_topics
from errbound.metrics import BalancedError, Metric, TopKError, find_kind
from errbound.metrics.evaluation import Certificates
from errbound.metrics.measures import names_amount, require_no_amount, with_range, with_unit
from errbound.results.files.grouping import Units, count_copies_once, require_unpooled_models
from errbound.results.files.of_metrics import (
    certify_metrics,
    certify_scored_topics,
    flags_of,
    metrics_of,
)
from errbound.results.files.request import Findings, Request
from errbound.results.files.rows import RowReader
from errbound.results.files.samples import is_pool_sample, sample_options
from errbound.wording import counted, listed, quoted

_COLUMNS = ["truth", "prediction", "loss", "score", "group", "by", "item", "judge", "confidence"]
_COLUMNS += ["weight"]
_ALWAYS = {"item", "where", "filter", "candidates", "reading", "independent", "categorical"}
_ALWAYS |= {"task_groups", "copied_tasks", "whole"}
_FOR_TOPICS = {"qrels", "metric", "two_sided", "bound", "seed", "candidates", "reading"}
_FOR_TOPICS |= {"relevance_level", "double_precision"}
_FOR_THRESHOLDS = {"truth", "score", "positive", "target_recall", "target_fpr", "edges"}
_FOR_GOALS = _FOR_THRESHOLDS | {"prediction", "probabilities", "confidence", "group", "seed"}
_FOR_GOALS |= {"classes", "costs", "metric", "coverage", "target_precision", "target_error"}


class _Handler(NamedTuple):
    """What certifies one kind of request, and the options that go with it."""

    certify: Callable[[ResultsFile, Request, BoundOptions], Findings]
    flags: set[str]
    name: str  # in messages
    metrics: Sequence[Metric] = ()


def _handler_of(request: Request, metrics: Sequence[Metric] = ()) -> _Handler:
    has_target = request.target_recall is not None or request.target_fpr is not None
    if _is_for_a_goal(request) or (has_target and request.group):
        from errbound.results.files.of_goals import goal

        return _Handler(goal, _ALWAYS | _FOR_GOALS, "a goal for a model's scores")
    if has_target:
        from errbound.results.files.of_goals import threshold

        return _Handler(threshold, _ALWAYS | _FOR_THRESHOLDS, "a target for a threshold")
    metrics = metrics or metrics_of(request)
    name = f"the metric {listed(metric.name for metric in metrics)}"
    return _Handler(partial(certify_metrics, metrics), _ALWAYS | flags_of(metrics), name, metrics)


def _is_for_a_goal(request: Request) -> bool:
    """Tell a request to fix a rule on a model's scores from one to bound its predictions."""
    if TopKError in map(find_kind, request.metric):
        return False
    only_for_goals = (
        request.target_precision,
        request.target_error,
        request.confidence,
        request.probabilities,
    )
    if any(option is not None for option in only_for_goals):
        return True
    has_scores = request.truth and request.score and not request.prediction
    balanced = BalancedError in map(find_kind, request.metric)
    return bool(has_scores and (request.coverage is not None or request.costs or balanced))


def certify_file(
    path: Path | Sequence[Path],
    request: Request,
    delta: float,
    read_options: ReadOptions = AS_FOUND,
    qrels: Path | None = None,
    recorded: Evidence | None = None,
    metrics: Sequence[Metric] = (),
    either_way: bool = False,
) -> Findings:
    """Certify one file, or the files and folders of a run.

    `read_options` take the place of those in the request, for a file that was saved again. To
    recount, give the `recorded` evidence: what it found of the units and the range is then kept.
    Give `metrics` only if no request can name them. The certificates then record no source.
    With `either_way`, a log's metric that the request does not name may be a loss or a score.
    """
    paths = [path] if isinstance(path, Path) else path
    if read_options == AS_FOUND:
        read_options = msgspec.convert(request.reading or {}, ReadOptions)
    if request.qrels or qrels:
        if recorded is None:
            request = msgspec.structs.replace(request, double_precision=True)
        return _topics(paths, request, _options_of(request, delta), read_options, qrels)
    # A stray option is refused before any file is read.
    handler = _handler_of(request, metrics)
    _source(request, handler)
    if recorded is not None and not request.whole:
        read_options = by_earlier_rules(read_options)
    expected = list(_named(request).values())
    results: ResultsFile
    if is_run(paths, read_options):
        results = open_run(paths, request.where, request.filter, read_options, expected)
    else:
        results = open_results(paths[0], request.where, request.filter, read_options, expected)
    if recorded is None and (isinstance(results, Run) or results.account.tool):
        request = _as_the_logs_say(results, request, handler, either_way)
    return certify_results(results, request, delta, recorded, metrics)


def _as_the_logs_say(
    results: ResultsFile, request: Request, handler: _Handler, either_way: bool
) -> Request:
    """Fill in the direction of the metric and the weights of the tasks, where logs give them."""
    require_unpooled_models(results, request.by, request.categorical)
    request = msgspec.structs.replace(request, whole=True)
    flags = [column.flag for metric in handler.metrics for column in metric.columns]
    if flags not in (["score"], ["loss"]):
        return request
    name = request.loss or request.score
    if name is None:
        name = results.only_metric("--loss, --score, or --truth and --prediction")
        if either_way and not request.metric and results.is_loss(name):
            request = msgspec.structs.replace(request, loss=name)
    if isinstance(results, Run) and request.overall is None and "overall" in handler.flags:
        request = msgspec.structs.replace(request, overall=results.weighting(name))
    return request


def _options_of(request: Request, delta: float) -> BoundOptions:
    bound = "betting" if request.bound is None else request.bound
    options = BoundOptions.checked(
        delta, request.candidates, request.two_sided, bound, request.seed
    )
    return with_unit(options, request.unit)


def _named(request: Request) -> dict[str, str]:
    """Return the columns of the file that a request names, by their options."""
    named = {flag: getattr(request, flag) for flag in _COLUMNS if getattr(request, flag)}
    if request.task_groups:
        del named["group"]  # the run adds that column
    return named


def certify_results(
    results: ResultsFile,
    request: Request,
    delta: float,
    recorded: Evidence | None = None,
    metrics: Sequence[Metric] = (),
) -> Findings:
    """Certify an open file or run. Each certificate records the request, to be recounted by."""
    handler = _handler_of(request, metrics)
    stored = request
    spelt = {flag: results.require(name) for flag, name in _named(request).items()}
    if isinstance(results, Run):
        if "by" not in handler.flags:
            raise InputError(f"{handler.name} is for one file, not a run; certify each on its own")
        if spelt.setdefault("by", TASK) != TASK:
            raise InputError("the slices of a run are its tasks; drop --by, or give one file")
    request = msgspec.structs.replace(request, **spelt)
    options = _with_range(_options_of(request, delta), handler, results, request, recorded)

    if is_pool_sample(results):
        settled = sample_options(results, request, "weight" in handler.flags)
        units = Units()
    elif recorded is None:
        flags = [column.flag for metric in handler.metrics for column in metric.columns]
        settled, units = _find_units(results, request, of_samples="item" in flags)
        settled["edges"] = "edges" in handler.flags
    else:
        settled = {"pool_rows": None}  # only a sample's own file can vouch for a pool
        units = _recorded_units(recorded)
    request = msgspec.structs.replace(request, **settled)
    stored = msgspec.structs.replace(stored, **settled)
    _apply_units(results, request, units)
    handler = _handler_of(request, metrics)
    source = _source(stored, handler)
    try:
        findings = handler.certify(results, request, options)
    except InputError:
        for notice in units.notices:  # which may explain the error
            warnings.warn(notice, Notice, stacklevel=2)
        raise
    if recorded is None and request.two_sided and request.missing:
        _require_no_gaps(results, request)
    results.announce()

    def of_this_file(certificate: Certificate) -> Certificate:
        notices = (*results.notices, *units.notices, *certificate.notices)
        certificate = with_scope(replace(certificate, notices=notices), results.scope)
        column = units.name if certificate.unit == "group" else None
        certificate = with_units(certificate, column, units.distinct)
        return certificate if metrics else with_source(certificate, source)

    assert isinstance(findings.certificates, Certificates)
    keys = findings.certificates.keys
    named = [
        with_full_names(certificate, key.label, key.slice)
        for certificate, key in zip(findings.certificates, keys, strict=True)
    ]
    certificates = Certificates(tuple(map(of_this_file, named)), keys)
    decision = findings.decision and findings.decision._replace(certificate=certificates[0])
    return findings._replace(certificates=certificates, decision=decision)


def _require_no_gaps(results: ResultsFile, request: Request) -> None:
    """Refuse an interval on filled gaps, whose good end would be false of the true values."""
    name = request.loss or request.score or results.chosen or results.only_metric("--score")
    gaps = read_columns(results, NumberColumn(name, UNBOUNDED, fill=0), []).filled
    if gaps:
        raise InputError(
            f"{quoted(name)} has {counted(gaps, 'gap')}, and with the worst value in each, only "
            "the bad end of an interval holds; drop --two-sided, or if a gap truly is a failure, "
            "write the worst value in its place"
        )


def _find_units(
    results: ResultsFile, request: Request, of_samples: bool
) -> tuple[dict[str, Any], Units]:
    """Return the fields of the request that are settled by the file, and the units they make.

    In a file `of_samples`, as pass@k reads, an item has several rows.
    """
    reader = RowReader.for_request(results, request)
    settled: dict[str, Any] = {}
    if of_samples:
        reader = reader.of_samples()
        if not (request.item or results.log.item or request.group):
            settled["item"] = reader.columns.item or None
    if request.group or request.independent:
        return settled, Units()

    units = reader.find_units()
    if of_samples and units.group and reader.is_name_for_items(units.group):
        units = Units()
    if units.group:
        settled["group"] = units.group
    if units.task_groups:
        settled |= {"group": GROUP, "task_groups": dict(units.task_groups)}
    settled["copied_tasks"] = units.copied_tasks
    if units.name is None and results.log.epoch:
        units = units._replace(group="id")  # `RowReader.read` ties a sample's epochs
    return settled, units


def _recorded_units(evidence: Evidence) -> Units:
    """Return the units as a certificate names them. Its source says how to read them."""
    distinct = None if evidence.distinct is msgspec.UNSET else evidence.distinct
    return Units(evidence.group_column or None, distinct=distinct)


def _apply_units(results: ResultsFile, request: Request, units: Units) -> None:
    tasks = [*(request.task_groups or ()), *request.copied_tasks]
    if tasks and not (isinstance(results, Run) and set(tasks) <= set(results.parts)):
        raise InputError(f"the certificate is for a run with the tasks {listed(tasks)}; give that")
    if request.task_groups and isinstance(results, Run):
        results.tie(request.task_groups)
    if units.distinct is not None:
        if request.weight is not None:
            from errbound.data.repeats import weighted_copies

            raise weighted_copies()
        count_copies_once(results, units.distinct, request.copied_tasks)


def _with_range(
    options: BoundOptions,
    handler: _Handler,
    results: ResultsFile,
    request: Request,
    recorded: Evidence | None,
) -> BoundOptions:
    """Note that the range is assumed, and then refuse an amount."""
    if not any(metric.assumes_range for metric in handler.metrics):
        return options
    if recorded is not None:
        return replace(options, assumed_range=bool(recorded.assumed_range))
    name = request.loss or request.score
    options, _ = with_range(options, None, binary=False)
    if name is not None and names_amount(name):
        column = NumberColumn(name, UNBOUNDED, fill=0)
        require_no_amount(name, RowReader.for_request(results, request).numbers(column))
    return options


def _source(request: Request, handler: _Handler) -> dict[str, Any]:
    return _stored(request, handler.flags, handler.name)


def _stored(request: Request, flags: set[str], kind: str) -> dict[str, Any]:
    """Return the request as it is stored, once all its options are found to go together."""
    source: dict[str, Any] = msgspec.to_builtins(request)
    if "bound" not in flags and request.bound == "gaffke":
        del source["bound"]
    for name in source:
        if name not in flags:
            option = "--" + name.replace("_", "-")
            raise InputError(f"{option} does not go with {kind}; drop it, or see `certify --help`")
    return source


def _topics(
    paths: Sequence[Path],
    request: Request,
    options: BoundOptions,
    read_options: ReadOptions,
    qrels: Path | None,
) -> Findings:
    if not request.qrels:
        raise InputError("this is not for a TREC run; drop --qrels")
    if qrels is None:
        raise InputError("this is for a TREC run; pass its judgements with --qrels")
    source = _stored(request, _FOR_TOPICS, "--qrels")
    if is_run(paths):
        raise InputError("--qrels takes one run's file; for several systems, use compare")
    stray = [name for name in read_options.declared() if name != "encoding"]
    if stray:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to a TREC run; drop it")
    topics = score_topics(
        paths[0],
        qrels,
        request.metric,
        read_options.encoding,
        request.relevance_level,
        request.double_precision,
    )
    certificates = certify_scored_topics(topics, options)
    return Findings(certificates.map(lambda certificate: with_source(certificate, source)))


def recount(certificates: Sequence[Certificate], data: DataFile) -> list[str]:
    """Read the data as the certificates' source was read, and return how it differs from them."""
    from errbound.results.files.legacy import without_blocks

    fresh: dict[Any, Sequence[Certificate]] = {}
    for stated in certificates:
        evidence = evidence_of(stated)
        source = evidence.source
        if source is msgspec.UNSET:
            raise InputError(
                "only a certificate from `errbound certify FILE`, or a model file, can be "
                "recounted; leave out the data"
            )
        settled = evidence.group_column, evidence.distinct, evidence.assumed_range
        key = (msgspec.json.encode(source), stated.delta, settled)
        if key not in fresh:
            try:
                request = msgspec.convert(source, Request)
                msgspec.convert(request.reading or {}, ReadOptions)
            except msgspec.ValidationError as error:
                return [f"the record of how its file was read is damaged ({error})"]
            fresh[key] = certify_file(
                [data.path, *data.more], request, stated.delta, data.options, data.qrels, evidence
            ).certificates
        if stated.data_digest != fresh[key][0].data_digest:
            return ["the data differs, in its values or their order, from what was certified on"]
        others = [evidence_of(other) for other in fresh[key]]
        if "bound" not in source:  # such a record may be from before scopes were stated
            others += [msgspec.structs.replace(other, scope=msgspec.UNSET) for other in others]
        if evidence.measure is msgspec.UNSET:  # or from before units were
            others += [msgspec.structs.replace(other, measure=msgspec.UNSET) for other in others]
        if evidence.full_names is msgspec.UNSET:  # or long names
            others += [msgspec.structs.replace(other, full_names=msgspec.UNSET) for other in others]
        others += [without_blocks(other) for other in others]
        if evidence not in others:
            return [f"the data does not give the counts in the record for: {stated}"]
        guessing = fresh[key][others.index(evidence) % len(fresh[key])].guessing
        if stated.guessing is not None and not math.isclose(stated.guessing, guessing or 0):
            return [f"the record has guessing = {stated.guessing}, but the data gives {guessing}"]
    return []
