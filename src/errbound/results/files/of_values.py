"""The routes from a column of losses or scores."""

import math
from dataclasses import replace

from errbound.data import vectors
from errbound.errors import InputError
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.outcomes import NumberColumn, merged, read_columns
from errbound.io.results import Results
from errbound.results.files.request import Findings, Request
from errbound.results.files.rows import filled, outcome_of, read_column, read_rows
from errbound.results.measures import with_unit
from errbound.results.pass_at import certify_samples
from errbound.results.quantiles import certify_quantiles
from errbound.results.values import ValueStream, certify_values


def mean(results: Results, request: Request, terms: BoundOptions) -> Findings:
    name = outcome_of(results, request)
    span = vectors.read_span(request.range or vectors.UNIT, request.binary)
    if name in results.log.marks:  # the tool itself keeps these from 0 to 1
        terms = replace(terms, assumed_range=False)
    if name in results.log.marks and terms.measure is None and not request.binary:
        terms = with_unit(terms, "%" if span == vectors.UNIT else "")
    stream = ValueStream(span) if terms.bound == "gaffke" and not request.binary else None
    outcome = NumberColumn(name, span, request.binary, _fill(request, span))
    columns, groups, by = read_rows(results, request, outcome, stream)
    if stream and not columns.names:
        return Findings([stream.certify(not request.loss, terms, filled(columns))])
    losses, scores = (columns.values, None) if request.loss else (None, columns.values)
    found = certify_values(losses, scores, terms, groups, by, request.binary, span, filled(columns))
    return Findings(list(found.values()))


def quantile(results: Results, request: Request, terms: BoundOptions) -> Findings:
    assert request.quantile is not None
    span = vectors.read_span(request.range) if request.range else UNBOUNDED
    outcome = NumberColumn(outcome_of(results, request), span, fill=_fill(request, span))
    columns, groups, by = read_rows(results, request, outcome)
    asked = columns.values, request.quantile, not request.loss
    return Findings(certify_quantiles(*asked, terms, groups, by, span, filled(columns)))


def judged(results: Results, request: Request, terms: BoundOptions) -> Findings:
    from errbound.results.judges import JUDGE_SLACK, Judge, certify_with_judge

    if not request.judge or request.judge == (request.loss or request.score or request.judge):
        raise InputError(
            "a judge needs true labels in another column; name it with --score or --loss"
        )
    name = outcome_of(results, request, gaps_allowed=True)
    span = vectors.read_span(request.range or vectors.UNIT, request.binary)
    if request.binary:
        read_column(results, NumberColumn(name, span, binary=True, fill=0))
    columns, groups, by = read_rows(results, request, NumberColumn(name, span, fill=math.nan))
    low, high = scale = vectors.read_span(request.judge_range or span)
    slack = JUDGE_SLACK * (high - low)
    try:
        said = read_column(results, NumberColumn(request.judge, (low - slack, high + slack)))
    except InputError as error:
        cure = "the judge must score every row, on the labels' scale or that of --judge-range"
        raise InputError(f"{error} ({cure})") from None
    judge = Judge(said.clip(low, high), scale, request.judge_weight)
    return Findings(
        certify_with_judge(columns.values, judge, not request.loss, span, terms, groups, by)
    )


def pass_at(results: Results, request: Request, terms: BoundOptions) -> Findings:
    """A row is a sample. The items are those of --item or of the log, or else the groups."""
    assert request.pass_at is not None
    results.asked = [*results.asked, *filter(None, [results.log.epoch])]  # so they are not reduced
    name = outcome_of(results, request)
    if not (item := request.item or results.log.item or request.group or results.item):
        raise InputError("pass@k needs the item that each sample is for; name it with --item")
    group = None if request.group == item else request.group
    outcome = NumberColumn(name, binary=True, fill=_fill(request, vectors.UNIT))
    columns = read_columns(
        results, outcome, [*dict.fromkeys(filter(None, (item, group, request.by)))]
    )
    for column in filter(None, (group, request.by)):
        columns.names.update(merged(results.dataset.reading, {column: columns.names[column]}))
    groups, by = columns.names.get(group or ""), columns.names.get(request.by or "")
    found = certify_samples(columns.values, columns.names[item], request.pass_at, terms, groups, by)
    return Findings([replace(c, notices=tuple(filled(columns))) for c in found])


def _fill(request: Request, span: vectors.Span) -> float | None:
    return None if request.missing is None else span[1] if request.loss else span[0]
