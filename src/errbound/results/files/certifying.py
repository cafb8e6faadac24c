"""From a file of results to certificates, and back again to recount them."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from errbound.certified import DataFile
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import UNBOUNDED, Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.provenance import narrowed, with_source, with_units
from errbound.io.folders import is_run
from errbound.io.outcomes import NumberColumn
from errbound.io.results import Results, open_results
from errbound.io.run import TASK, Run, open_run
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.io.trec import score_topics
from errbound.results.files.request import Findings, Request
from errbound.results.files.routes import FOR_TOPICS, route_of
from errbound.results.files.rows import (
    apply_units,
    find_units,
    read_column,
    recorded_units,
    slices_overlap,
)
from errbound.results.measures import names_amount, require_no_amount, with_range, with_unit
from errbound.results.overall import can_average, read_averaging, with_overall
from errbound.results.topics import certify_scored

_COLUMNS = ("truth", "prediction", "loss", "score", "group", "by", "item", "judge", "confidence")


def certify_file(
    path: Path | Sequence[Path],
    request: Request,
    delta: float,
    form: ReadOptions = AS_FOUND,
    qrels: Path | None = None,
    recorded: Evidence | None = None,
) -> Findings:
    """Certify one file, or the files and folders of a run.

    `form` takes the place of the one in the request, for a file that was saved again. To
    recount, give the `recorded` evidence: what it found of the units and the range is then kept.
    """
    paths = [path] if isinstance(path, Path) else path
    declared = request.candidates, request.two_sided, request.bound, request.seed
    terms = with_unit(BoundOptions.checked(delta, *declared), request.unit)
    form = msgspec.convert(request.reading or {}, ReadOptions) if form == AS_FOUND else form
    if request.qrels or qrels:
        return _topics(paths, request, terms, form, qrels)
    route, stored = route_of(request), request
    _source(request, route.takes, route.name)
    if route.needs_range and recorded is None:
        terms, _ = with_range(terms, request.range, request.binary)
    elif route.needs_range and recorded is not None:
        terms = replace(terms, assumed_range=bool(recorded.assumed_range))
    asked = {role: name for role in _COLUMNS if (name := getattr(request, role))}
    if request.task_groups:
        del asked["group"]  # the run adds that column
    opening = request.where, request.filter, form, [*asked.values()]
    results = open_run(paths, *opening) if is_run(paths) else open_results(paths[0], *opening)
    spelt = {role: results.require(name) for role, name in asked.items()}
    if isinstance(results, Run):
        if "by" not in route.takes:
            raise InputError(f"{route.name} is for one file, not a run; certify each on its own")
        if spelt.setdefault("by", TASK) != TASK:
            raise InputError("the slices of a run are its tasks; drop --by, or give one file")
    request = msgspec.structs.replace(request, **spelt)
    if recorded is None:
        settled, units = find_units(results, request)
    else:
        settled, units = {}, recorded_units(recorded)
    request, stored = (msgspec.structs.replace(each, **settled) for each in (request, stored))
    apply_units(results, request, units)
    route = route_of(request)
    source = _source(stored, route.takes, route.name)
    if terms.assumed_range and recorded is None:
        _refuse_amounts(results, request)
    try:
        found = _averaged(route.certify(results, request, terms), results, request)
    except InputError:
        for notice in units.notices:  # which may explain the error
            warnings.warn(notice, Notice, stacklevel=2)
        raise
    results.announce()
    certificates = []
    for certificate in found.certificates:
        notices = (*results.notices, *units.notices, *certificate.notices)
        certificate = narrowed(replace(certificate, notices=notices), results.scope)
        column = units.name if certificate.unit == "group" else None
        certificates.append(with_source(with_units(certificate, column, units.distinct), source))
    decision = found.decision and found.decision._replace(certificate=certificates[0])
    return found._replace(certificates=certificates, decision=decision)


def _refuse_amounts(results: Results, request: Request) -> None:
    """Refuse a column that is named as an amount, unless it holds only 0 and 1."""
    name = request.loss or request.score
    if name is None or not names_amount(name):
        return
    values = read_column(results, NumberColumn(name, UNBOUNDED, fill=0))
    require_no_amount(name, values)


def _source(request: Request, takes: set[str], kind: str) -> dict[str, Any]:
    """Return the request as it is stored, once all its options are found to go together."""
    source: dict[str, Any] = msgspec.to_builtins(request)
    if "bound" not in takes and request.bound == "gaffke":
        del source["bound"]
    if stray := [name for name in source if name not in takes]:
        option = "--" + stray[0].replace("_", "-")
        raise InputError(f"{option} does not go with {kind}; drop it, or see `certify --help`")
    return source


def _averaged(found: Findings, results: Results, request: Request) -> Findings:
    """Add the overall figure, which a run has unasked if its tasks' figures are plain means."""
    asked, run = request.overall is not None or request.overall_only, isinstance(results, Run)
    if not (asked or run) or (request.overall == "none" and not request.overall_only):
        return found
    if not can_average(found.certificates):
        if not asked:
            return found
        raise InputError(
            "an overall figure is an average of the slices' means, such as their errors or "
            "scores; give a run or --by, and a metric of that kind"
        )
    if len(found.certificates) == 1 and not asked:
        return found
    shared, noun = slices_overlap(results, request), "task" if run else "slice"
    how = read_averaging(request.overall or "equal", shared, noun)
    return Findings(with_overall(found.certificates, how, request.overall_only))


def _topics(
    paths: Sequence[Path],
    request: Request,
    terms: BoundOptions,
    form: ReadOptions,
    qrels: Path | None,
) -> Findings:
    if qrels is None or not request.qrels:
        cure = "pass its judgements with --qrels" if request.qrels else "drop --qrels"
        raise InputError(f"this is {'' if request.qrels else 'not '}for a TREC run; {cure}")
    source = _source(request, FOR_TOPICS, "--qrels")
    if is_run(paths):
        raise InputError("--qrels takes one run's file; for several systems, use compare")
    if stray := [name for name in form.declared() if name != "encoding"]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to a TREC run; drop it")
    topics = score_topics(paths[0], qrels, request.metric, form.encoding)
    return Findings([with_source(c, source) for c in certify_scored(topics, terms)])


def recount(certificates: Sequence[Certificate], data: DataFile) -> list[str]:
    """Read the data as the certificates' source was read, and return how it differs from them."""
    fresh: dict[Any, list[Certificate]] = {}
    for stated in certificates:
        if (source := (evidence := evidence_of(stated)).source) is msgspec.UNSET:
            raise InputError(
                "only a certificate from `errbound certify FILE`, or a model file, can be "
                "recounted; leave out the data"
            )
        found = evidence.group_column, evidence.distinct, evidence.assumed_range
        key = (msgspec.json.encode(source), stated.delta, found)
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
        if evidence not in others:
            return [f"the data does not give the counts in the record for: {stated}"]
    return []
