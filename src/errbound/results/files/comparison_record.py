"""Checking a comparison's JSON: its conclusions are drawn again, and must be the ones stated.

A record of three or more models stores their values on every unit, from which each certificate's
evidence and each test follows. Two models need only their difference, and a gate its own bounds.
A record that states no ranks has no such values, and is checked as far as its certificates go.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import msgspec
from msgspec import UNSET

from errbound.arrays import Array
from errbound.certified import Check
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Averaging, Overall
from errbound.guarantee.slices import slice_words
from errbound.guarantee.tally import Ones
from errbound.report.record import VERDICT_DIGEST, verdict_digest
from errbound.report.visible import unfounded_numbers
from errbound.results import gate
from errbound.results.comparison import evidence_on, pooled_words, rank_models
from errbound.results.files.legacy import checks_without_units, released_verdict
from errbound.results.files.stated_comparison import (
    FaultError,
    Record,
    StatedComparison,
    StatedGate,
    is_difference,
    same,
    stated_standings,
)
from errbound.results.pairs import Difference, mean_of, observed_at_best
from errbound.results.qualifiers import narrowing
from errbound.results.standings import Comparison
from errbound.results.unit_matrix import StoredUnits, UnitMatrix
from errbound.wording import counted, printable, quoted


def is_comparison(record: Record, main: Certificate) -> bool:
    """Tell whether a record says anything of a comparison, beyond one certificate."""
    keys = ("verdict", "best", "may_be_best", "models", "gate")
    tags = [kind.__struct_config__.tag for kind in (Mean, Overall, AcrossGaps)]
    return main.route in tags and any(key in record for key in keys)


class ComparisonFindings(NamedTuple):
    checks: list[Check]
    unchecked: list[str]
    verdict: str  # drawn from the evidence, where the record holds enough


def comparison_checks(record: Record) -> ComparisonFindings:
    """Draw a record's conclusions again, and compare. The arithmetic must have passed."""
    verdict = str(record.get("verdict"))
    try:
        stated = msgspec.convert(record, StatedComparison)
        if not any(model.ranks for model in stated.models) and "units" not in record:
            return ComparisonFindings(*checks_without_units(stated), verdict)
        redrawn = _redrawn(stated)
        faults = list(_conclusion_faults(record, redrawn, "the record"))
        verdict = str(redrawn)
    except FaultError as fault:
        faults = [str(fault)]
    except (msgspec.ValidationError, ValueError) as error:
        faults = [f"the record around the certificate is damaged ({error})"]
    if faults:
        return ComparisonFindings([Check(False, fault) for fault in faults], [], verdict)
    done = "the verdict, the ranks and who may be best follow from the values in the record"
    unchecked = []
    if stated.verdict != verdict and VERDICT_DIGEST in record:
        unchecked.append(
            f"the record's own words for that verdict, {stated.verdict!r}: they match their "
            "digest, which is no signature"
        )
    return ComparisonFindings([Check(True, done)], unchecked, verdict)


def _redrawn(stated: StatedComparison, slices: int = 1) -> Comparison:
    standings = stated_standings(stated)
    names, own = [s.name for s in standings], [s.certificate for s in standings]
    gaps = [s.difference for s in standings if s.difference]
    first, lead = mean_of(own[0]), cast(Difference, evidence_of(gaps[0]))
    if first.figures != slices:
        raise FaultError(f"{first.figures:,} slices were compared, but the record holds {slices:,}")
    if isinstance(lead, AcrossGaps):
        lead = lead.against
    options = lead.tallies[0].options if isinstance(lead, Mean) else {"bound": "betting"}
    terms, units = BoundOptions(own[0].delta, len(names), True, **options), None
    terms = terms if first.measure is UNSET else replace(terms, measure=first.measure)
    terms = replace(terms, assumed_range=first.assumed_range is True)
    scope, how = own[0].inputs.get("scope", ""), None
    pooled = pooled_words(len(stated.slices), own[0].unit == "group")
    if isinstance(first, Overall):
        noun = (
            "task" if scope.startswith(f"over {counted(len(first.tallies), 'task')}") else "slice"
        )
        pooled = (how := Averaging(first.weighting, first.independent, noun)).words(
            len(first.tallies)
        )
    if len(names) > 2:
        if stated.units is None:
            raise FaultError("the record lacks the values that its conclusions were drawn from")
        values, tally = _values(stated.units, own[0]), first.tallies[0]
        at_best = None if stated.units_at_best is None else _values(stated.units_at_best, own[0])
        if len(values) != len(names) or (at_best is not None and len(at_best) != len(names)):
            raise FaultError("the values in the record are not those of its certificates")
        units = UnitMatrix(
            names,
            values,
            own[0].range,
            first.higher_is_better,
            first.quantity,
            first.unit == "group",
            getattr(tally, "roundings", 0),
            how,
            tuple(part.n for part in first.tallies) if how else (),
            at_best,
            {"group_column": first.group_column, "distinct": first.distinct},
        )
        held = [msgspec.structs.replace(evidence_of(c), scope=UNSET) for c in (*own, *gaps)]
        if held != [evidence for kind in evidence_on(units, terms, slices) for evidence in kind]:
            raise FaultError("the values in the record are not those of its certificates")
    found = rank_models(names, own, gaps, units, terms)
    parts = {name: _redrawn(part, len(stated.slices)) for name, part in stated.slices.items()}
    if not scope.startswith(pooled) or (scope.startswith("over ") and not parts):
        raise FaultError("the record does not hold the slices that were compared")
    scope = scope.removeprefix(pooled).strip()
    for name, part in parts.items():
        where = f"{slice_words(name)} {scope}".strip()
        mine = part.certificate
        given = (mine.inputs.get("scope"), mine.data_digest, mine.delta)
        if given != (where, own[0].data_digest, own[0].delta):
            raise FaultError(f"the certificates listed for slice {quoted(name)} are another's")
    found = replace(found, slices=parts)
    return found if stated.gate is None else replace(found, gate=_gate(stated.gate, found, scope))


def _values(stored: StoredUnits, certificate: Certificate) -> Array:
    values = stored.values(certificate.n, certificate.range)
    return values.astype(bool) if isinstance(mean_of(certificate).tallies[0], Ones) else values


def _gate(stated: StatedGate, whole: Comparison, scope: str) -> gate.Gate:
    main, names = whole.certificate, sorted(standing.name for standing in whole.standings)
    margin = gate.read_margin(stated.margin, main.range, True)
    sliced = any(check.slice is not None for check in stated.checks)
    parts = cast(dict[str | None, Comparison], whole.slices if sliced else {None: whole})
    wanted = [(part, name) for part in parts for name in names if name != stated.baseline]
    if stated.baseline not in names or [(c.slice, c.model) for c in stated.checks] != wanted:
        raise FaultError("the gate does not have one check for each challenger in each slice")
    # A gate without guards spent all of delta on its checks, so guards cannot be dropped unseen.
    for_pass, for_worse = gate.check_levels(main.delta, len(wanted), bool(stated.guards))
    checks = []
    for check in stated.checks:
        own, reverse = map(Certificate.from_dict, (check.certificate, check.reverse))
        by_name = {standing.name: standing for standing in parts[check.slice].standings}
        model, base = by_name[check.model], by_name[stated.baseline]
        if not (
            is_difference(own, model, base, for_pass, 1)
            and is_difference(reverse, base, model, for_worse, len(wanted))
        ):
            raise FaultError(f"the gate's certificates for {quoted(check.model)} are another's")
        checks.append(gate.GateCheck(check.model, check.slice, margin, own, reverse))
    words = narrowing(scope, main) if sliced else whole.scope
    guards = _guards(stated, whole, margin) if stated.guards else ()
    return gate.Gate(stated.baseline, margin, main.delta, tuple(checks), words, guards)


def _guards(stated: StatedGate, whole: Comparison, margin: float) -> tuple[gate.Guard, ...]:
    names = sorted(standing.name for standing in whole.standings)
    wanted = [(part, name) for part in whole.slices for name in names if name != stated.baseline]
    if [(guard.slice, guard.model) for guard in stated.guards] != wanted:
        raise FaultError("the gate does not have one guard for each challenger in each slice")
    paid = math.comb(len(names), 2) * len(whole.slices)
    guards = []
    for guard in stated.guards:
        interval = Certificate.from_dict(guard.certificate)
        by_name = {standing.name: standing for standing in whole.slices[guard.slice].standings}
        model, base = by_name[guard.model], by_name[stated.baseline]
        fits = is_difference(interval, model, base, whole.certificate.delta, paid)
        if not fits or interval.sides != "both":
            raise FaultError(f"the gate's certificates for {quoted(guard.model)} are another's")
        guards.append(gate.Guard(guard.model, guard.slice, margin, interval))
    return tuple(guards)


def _conclusion_faults(record: Record, redrawn: Comparison, owner: str) -> Iterator[str]:
    """Yield each stated conclusion that is not the one drawn from the evidence."""
    yield from _verdict_faults(record, redrawn, owner)
    yield from _field_faults(
        record, redrawn, owner, ("best", "may_be_best", "more_items", "p_value")
    )
    for model, standing in zip(record["models"], redrawn.standings, strict=True):
        yield from _field_faults(model, standing, quoted(standing.name), ("may_be_best", "ranks"))
    if redrawn.gate is not None:
        stated_gate = record["gate"]
        yield from _field_faults(stated_gate, redrawn.gate, "the gate", ("passed", "outcome"))
        for stated, check in zip(stated_gate["checks"], redrawn.gate.checks, strict=True):
            yield from _field_faults(stated, check, quoted(check.model), ("outcome", "more_items"))
        for stated, guard in zip(stated_gate.get("guards", ()), redrawn.gate.guards, strict=True):
            yield from _field_faults(stated, guard, quoted(guard.model), ("failed",))
    for name, part in redrawn.slices.items():
        yield from _conclusion_faults(record["slices"][name], part, f"slice {quoted(name)}")


def _field_faults(
    stated: Record, derived: object, owner: str, names: tuple[str, ...]
) -> Iterator[str]:
    for name in names:
        value = getattr(derived, name)
        if isinstance(value, tuple):
            value = list(value)
        if not same(stated.get(name), value):
            yield f"{owner} has {name} = {stated.get(name)!r}, but the evidence gives {value!r}"


def _verdict_faults(record: Record, redrawn: Comparison, owner: str) -> Iterator[str]:
    """Hold the verdict to its digest and its numbers to the evidence, whatever its wording."""
    verdict = record["verdict"]
    if VERDICT_DIGEST not in record:
        sound = verdict == released_verdict(redrawn)
    elif record[VERDICT_DIGEST] != verdict_digest(record):
        sound = False
    else:
        figures = _verdict_figures(redrawn)
        sound = not unfounded_numbers(printable(verdict), redrawn.certificates, figures)
    if not sound:
        yield f"{owner} has verdict = {verdict!r}, but the evidence gives {str(redrawn)!r}"


def _verdict_figures(comparison: Comparison) -> Iterator[float]:
    """Yield the numbers that a verdict may show, besides those of its certificates."""
    yield comparison.more_items or 0
    yield comparison.p_value or 0
    if comparison.has_gaps:
        yield from map(observed_at_best, comparison.certificates)
    if comparison.gate is not None:
        yield comparison.gate.margin
        for check in comparison.gate.checks:
            yield check.more_items or 0
