"""Checking a comparison's JSON: its conclusions are drawn again, and must be the ones stated.

A record of three or more models stores their values on every unit, from which each certificate's
evidence and each test follows. Two models need only their difference, and a gate its own bounds.
A record that states no ranks has no such values, and is checked as far as its certificates go.
The stored sentence of a verdict decides nothing: it must be what the conclusions are worded as.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import msgspec
from msgspec import UNSET

from errbound.arrays import Array
from errbound.certified import Check, DataFile
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.comparison import check_levels
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Averaging, Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.slices import slice_words
from errbound.guarantee.tally import Ones
from errbound.guarantee.weighted import RowWeights, WeightedMean
from errbound.io.tables.options import ReadOptions
from errbound.results import gate
from errbound.results.files.legacy import (
    checks_without_units,
    filled_at_worst,
    pooling_in_scope,
    possible_requests,
    released_subjects,
    released_verdict,
)
from errbound.results.files.request import ComparisonRequest
from errbound.results.files.stated_comparison import (
    FaultError,
    Record,
    StatedComparison,
    StatedGate,
    is_difference,
    same,
    stated_standings,
)
from errbound.results.pairs import mean_of
from errbound.results.ranking import evidence_on, pooled_words, rank_models
from errbound.results.standings import WORDING, Comparison
from errbound.results.unit_matrix import Correction, StoredUnits, UnitMatrix
from errbound.wording import counted, quoted

_OTHER_VALUES = "the values in the record are not those of its certificates"
_NO_SOURCE = (
    "this comparison cannot be recounted: its record does not say how its files were read, and "
    "they give {}; check the files and any --group, --target or --qrels, or run `errbound compare "
    "--out` again for a record that does"
)
# What writes the verdict of a record, by the number of its wording.
VERDICT_WRITERS: dict[int, Callable[[Comparison], str | None]] = {
    1: released_verdict,
    WORDING: Comparison.__str__,
}


def is_comparison(record: Record, main: Certificate) -> bool:
    """Tell whether a record says anything of a comparison, beyond one certificate."""
    keys = ("verdict", "best", "may_be_best", "models", "gate")
    tags = [kind.__struct_config__.tag for kind in (Mean, Overall, AcrossGaps, Judged)]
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
        redrawn = _redrawn(stated, all_pairs=record.get("all_pairs") is not False)
        faults = list(_conclusion_faults(record, redrawn, "the record"))
        verdict = str(redrawn)
    except FaultError as fault:
        faults = [str(fault)]
    except (msgspec.ValidationError, ValueError) as error:
        faults = [f"the record around the certificate is damaged ({error})"]
    if faults:
        return ComparisonFindings([Check(False, fault) for fault in faults], [], verdict)
    done = "the verdict, the ranks and who may be best follow from the values in the record"
    if stated.slices:
        done += f", overall and in {counted(len(stated.slices), 'slice')}"
    return ComparisonFindings([Check(True, done)], [], verdict)


def _redrawn(stated: StatedComparison, all_pairs: bool, n_slices: int = 1) -> Comparison:
    """Draw a comparison's conclusions from its stated evidence. It may be one of `n_slices`."""
    standings = stated_standings(stated)
    names = [standing.name for standing in standings]
    intervals = [standing.certificate for standing in standings]
    differences = [standing.difference for standing in standings if standing.difference]
    leader = intervals[0]
    paid = mean_of(leader).figures
    if paid != n_slices:
        raise FaultError(f"{paid:,} slices were compared, but the record holds {n_slices:,}")
    options = _options_of(leader, differences[0], mean_of(leader).candidates)
    slices = {
        name: _redrawn(part, all_pairs, len(stated.slices)) for name, part in stated.slices.items()
    }
    averaging, scope = _pooling(leader, stated)
    units = None
    if len(names) > 2:
        units = _stored_units(stated, names, leader, averaging)
        stored = [evidence_of(certificate) for certificate in (*intervals, *differences)]
        unscoped = [msgspec.structs.replace(evidence, scope=UNSET) for evidence in stored]
        of_models, of_differences = evidence_on(units, options, n_slices)
        if unscoped != [*of_models, *of_differences]:
            raise FaultError(_OTHER_VALUES)
    for name, part in slices.items():
        certificate = part.certificate
        expected = (f"{slice_words(name)} {scope}".strip(), leader.data_digest, leader.delta)
        if (certificate.scope, certificate.data_digest, certificate.delta) != expected:
            raise FaultError(f"the certificates listed for slice {quoted(name)} are another's")
    whole = replace(
        rank_models(names, intervals, differences, units, options, all_pairs), slices=slices
    )
    if stated.gate is None:
        return whole
    return replace(whole, gate=_gate(stated.gate, whole, scope))


def _options_of(leader: Certificate, difference: Certificate, n_models: int) -> BoundOptions:
    """Return the options that a comparison was made with."""
    evidence = evidence_of(difference)
    if isinstance(evidence, AcrossGaps):
        evidence = evidence.against
    theorem = evidence.tallies[0].options if isinstance(evidence, Mean) else {"bound": "betting"}
    mean = mean_of(leader)
    return BoundOptions(
        delta=leader.delta,
        candidates=n_models,
        two_sided=True,
        measure=None if mean.measure is UNSET else mean.measure,
        assumed_range=mean.assumed_range is True,
        **theorem,
    )


def _pooling(leader: Certificate, stated: StatedComparison) -> tuple[Averaging | None, str]:
    """Return how the overall figures average any slices, and the rest of their scope."""
    mean = mean_of(leader)
    n_slices = len(stated.slices)
    pooling = stated.pooling or pooling_in_scope(leader, n_slices)
    averaging = None
    start = pooled_words(n_slices, leader.unit == "group" or mean.is_weighted)
    if isinstance(mean, Overall) and n_slices:
        averaging = Averaging(mean.weighting, mean.independent, pooling.noun)
        start = averaging.words(len(mean.tallies))
    lacks_slices = isinstance(mean, Overall) and not n_slices
    if lacks_slices or leader.scope != f"{start} {pooling.kept}".strip():
        raise FaultError("the record does not hold the slices that were compared")
    return averaging, pooling.kept


def _stored_units(
    stated: StatedComparison, names: list[str], leader: Certificate, averaging: Averaging | None
) -> UnitMatrix:
    if stated.units is None:
        raise FaultError("the record lacks the values that its conclusions were drawn from")
    values = _values(stated.units, leader)
    at_best = None if stated.units_at_best is None else _values(stated.units_at_best, leader)
    if len(values) != len(names) or (at_best is not None and len(at_best) != len(names)):
        raise FaultError(_OTHER_VALUES)
    mean = mean_of(leader)
    tally = mean.tallies[0]
    weights = None
    roundings = getattr(tally, "roundings", 0)
    if isinstance(tally, WeightedMean):
        if stated.unit_weights is None:
            raise FaultError(_OTHER_VALUES)
        most = tally.max_weight
        weights = RowWeights(stated.unit_weights.values(leader.n, (0, most))[0], most)
        roundings -= 1  # which the tally added
    units_found: dict[str, object] = {"group_column": mean.group_column, "distinct": mean.distinct}
    if mean.unit == "block":
        units_found["unit"] = mean.unit
    correction = None
    if isinstance(mean, Judged):
        correction = Correction(mean.span, mean.weight, mean.unlabelled)
    return UnitMatrix(
        names,
        values,
        tally.span,
        mean.higher_is_better,
        mean.quantity,
        grouped=mean.unit == "group",
        roundings=roundings,
        averaging=averaging,
        sizes=tuple(tally.n for tally in mean.tallies) if averaging else (),
        at_best=at_best,
        units_found=units_found,
        shares=(mean.shares or ()) if isinstance(mean, Overall) else (),
        weights=weights,
        correction=correction,
    )


def _values(stored: StoredUnits, certificate: Certificate) -> Array:
    tally = mean_of(certificate).tallies[0]
    values = stored.values(certificate.n, tally.span)
    return values.astype(bool) if isinstance(tally, Ones) else values


def _gate(stated: StatedGate, whole: Comparison, scope: str) -> gate.Gate:
    main = whole.certificate
    names = sorted(standing.name for standing in whole.standings)
    margin = gate.read_margin(stated.margin, main.range, True)
    sliced = any(check.slice is not None for check in stated.checks)
    parts = cast(dict[str | None, Comparison], whole.slices if sliced else {None: whole})
    wanted = [(part, name) for part in parts for name in names if name != stated.baseline]
    if stated.baseline not in names or [(c.slice, c.model) for c in stated.checks] != wanted:
        raise FaultError("the gate does not have one check for each challenger in each slice")
    # A gate without guards spent all of delta on its checks, so guards cannot be dropped unseen.
    for_pass, for_worse = check_levels(main.delta, len(wanted), bool(stated.guards))
    picked = gate.picked_from(whole.models_tried, len(names))
    checks = []
    for check in stated.checks:
        forward = Certificate.from_dict(check.certificate)
        reverse = Certificate.from_dict(check.reverse)
        by_name = {standing.name: standing for standing in parts[check.slice].standings}
        model = by_name[check.model]
        base = by_name[stated.baseline]
        if not (
            is_difference(forward, model, base, for_pass, picked)
            and is_difference(reverse, base, model, for_worse, picked * len(wanted))
            and getattr(mean_of(forward), "aim", UNSET) in (UNSET, margin)
        ):
            raise FaultError(f"the gate's certificates for {quoted(check.model)} are another's")
        checks.append(gate.GateCheck(check.model, check.slice, margin, forward, reverse))
    words = gate.narrowing(scope, main) if sliced else whole.scope
    guards = _guards(stated, whole, margin) if stated.guards else ()
    return gate.Gate(
        stated.baseline, margin, main.delta, tuple(checks), words, guards, stated.allow_undecided
    )


def _guards(stated: StatedGate, whole: Comparison, margin: float) -> tuple[gate.Guard, ...]:
    names = sorted(standing.name for standing in whole.standings)
    wanted = [(part, name) for part in whole.slices for name in names if name != stated.baseline]
    if [(guard.slice, guard.model) for guard in stated.guards] != wanted:
        raise FaultError("the gate does not have one guard for each challenger in each slice")
    paid = math.comb(whole.models_tried, 2) * len(whole.slices)
    guards = []
    for guard in stated.guards:
        interval = Certificate.from_dict(guard.certificate)
        by_name = {standing.name: standing for standing in whole.slices[guard.slice].standings}
        model = by_name[guard.model]
        base = by_name[stated.baseline]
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
        if redrawn.gate.allow_undecided or "blocked" in stated_gate:
            yield from _field_faults(stated_gate, redrawn.gate, "the gate", ("blocked",))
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
    """Write the verdict from the evidence, in the wording that the record names, and compare."""
    verdict = record["verdict"]
    wording = record.get("wording", 1)
    if wording not in VERDICT_WRITERS:
        yield f"{owner} has wording = {wording}, which this errbound does not know; upgrade it"
    elif verdict != VERDICT_WRITERS[wording](redrawn):
        yield f"{owner} has verdict = {verdict!r}, but the evidence gives {str(redrawn)!r}"


def recount_comparison(
    record: Record, certificates: Sequence[Certificate], data: DataFile
) -> list[str]:
    """Compare the files again, and return how they differ from a record that passed its checks."""
    if "source" not in record:
        _recount_without_source(record, certificates, data)
        return []
    try:
        request = msgspec.convert(record["source"], ComparisonRequest)
        msgspec.convert(request.reading or {}, ReadOptions)
    except msgspec.ValidationError as error:
        return [f"the record of how its files were read is damaged ({error})"]
    fresh = _compare_again(request, certificates[0], data)
    if fresh.certificate.data_digest != certificates[0].data_digest:
        return ["the data differs, in its values or their order, from what was compared"]
    if request.margin != (record.get("gate") or {}).get("margin", 0):
        return ["the gate's margin is not the one in the record of how it was made"]
    if request.allow_undecided != (record.get("gate") or {}).get("allow_undecided", False):
        return ["the gate's rule for an undecided result is not the one that it was made with"]
    lacking = _first_not_in(fresh, certificates, evidence_of)
    if lacking is not None:
        return [f"the data does not give the counts in the record for: {lacking}"]
    if len(set(fresh.certificates)) > len(certificates):
        return ["the record leaves out some of the certificates that the data gives"]
    return []


def _compare_again(
    request: ComparisonRequest, leader: Certificate, data: DataFile, gaps_at_worst: bool = False
) -> Comparison:
    from errbound.results.files.comparing import compare_files

    return compare_files(
        [data.path, *data.more],
        request,
        evidence_of(leader),
        read_options=data.options,
        qrels=data.qrels,
        gaps_at_worst=gaps_at_worst,
    )


def _first_not_in(
    fresh: Comparison,
    certificates: Sequence[Certificate],
    key: Callable[[Certificate], object],
    subjects: Callable[[Certificate], set[str]] = lambda certificate: {certificate.subject},
) -> Certificate | None:
    """Return a certificate whose `key` is that of no fresh one with its subject, if any."""
    by_subject = defaultdict(list)
    for certificate in fresh.certificates:
        for subject in subjects(certificate):
            by_subject[subject].append(key(certificate))
    return next((c for c in certificates if key(c) not in by_subject[c.subject]), None)


def _recount_without_source(
    record: Record, certificates: Sequence[Certificate], data: DataFile
) -> None:
    """Read the files in each way that the record allows, and refuse unless one gives its counts.

    Other counts prove no fault, since an option that left no trace may explain them.
    """
    stated = msgspec.convert(record, StatedComparison)
    leader = certificates[0]
    difference = Certificate.from_dict(stated.models[1].difference)
    options = _options_of(leader, difference, len(stated.models))
    first_error = None
    outcome = None
    for request in possible_requests(stated, certificates, options, data):
        try:
            fresh = _compare_again(request, leader, data, filled_at_worst(request, certificates))
        except InputError as error:
            first_error = first_error or error
            continue
        same_digest = fresh.certificate.data_digest == leader.data_digest
        if same_digest and _first_not_in(fresh, certificates, _counts, released_subjects) is None:
            return
        outcome = "other counts"
    raise InputError(_NO_SOURCE.format(outcome or f"an error ({first_error})"))


def _counts(certificate: Certificate) -> object:
    evidence = evidence_of(certificate)
    if isinstance(evidence, PairedOutcomes):
        return evidence.n, evidence.only_first, evidence.only_second
    if isinstance(evidence, AcrossGaps):
        return evidence.against.tallies, evidence.favourable_tallies
    return mean_of(certificate).tallies
