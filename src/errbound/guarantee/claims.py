"""The table of the kinds of evidence, and checking that a claim follows from its evidence."""

from dataclasses import fields

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import UNBOUNDED, Certificate, Claim
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.all_lists import AllLists
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.anytime import Anytime
from errbound.guarantee.evidence.auc import RankedGroups, RankedPairs
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.change import Change
from errbound.guarantee.evidence.disparity import Disparity
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.goal_fold import GoalFold, IntervalFold
from errbound.guarantee.evidence.held_out_lists import HeldOutLists, ListGain
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.language import NextWord, ParseMean
from errbound.guarantee.evidence.mean import BalancedMean, MacroF1, Mean, RootMean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.evidence.quantile import Band, Quantile
from errbound.guarantee.evidence.sealed import Opened, Proven
from errbound.guarantee.evidence.shift import Breach, Shift
from errbound.guarantee.evidence.stopped import StoppedMean
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.evidence.transfer import Transfer
from errbound.wording import quoted

EVIDENCE: dict[str, type[Evidence]] = {
    str(kind.__struct_config__.tag): kind
    for kind in (
        AcrossGaps,
        AllLists,
        AllRows,
        Anytime,
        BalancedMean,
        Band,
        BestFold,
        Breach,
        Change,
        Disparity,
        FixedSequence,
        GoalFold,
        HeldOutLists,
        IntervalFold,
        Judged,
        ListGain,
        MacroF1,
        Mean,
        NextWord,
        Opened,
        Overall,
        PairedOutcomes,
        ParseMean,
        Proven,
        Quantile,
        RankedGroups,
        RankedPairs,
        RootMean,
        Shift,
        StoppedMean,
        Transfer,
    )
}
_MUST_MATCH = [field.name for field in fields(Claim) if field.name not in ("lower", "upper")]
# Logarithms differ in the last place between machines, and so may a step of a bound's search.
_TOLERANCE = 1e-9


def kind_of(certificate: Certificate) -> type[Evidence]:
    """Return the class of the evidence that a certificate rests on."""
    route = certificate.route
    if route not in EVIDENCE:
        raise InputError(f"this errbound does not know the route {quoted(route)}; upgrade errbound")
    return EVIDENCE[route]


def evidence_of(certificate: Certificate) -> Evidence:
    """Return a certificate's `inputs` as typed evidence."""
    try:
        return kind_of(certificate).of(certificate)
    except msgspec.ValidationError as error:
        raise InputError(f"the certificate is damaged ({error}); get a fresh copy") from None


def arithmetic_faults(certificate: Certificate) -> list[str]:
    """Return each way in which the record does not follow from its inputs."""
    kind = kind_of(certificate)
    try:
        evidence = kind.of(certificate)
        fresh = evidence.issue(certificate.delta)
        faults = [fault for base in evidence.premises() for fault in arithmetic_faults(base)]
        if faults:
            raise ValueError(f"the first certificate does not verify ({faults[0]})")
    except (ValueError, msgspec.ValidationError) as error:
        return [f"the bound cannot be recomputed from the record: {error}"]
    wrong = [name for name in _MUST_MATCH if getattr(certificate, name) != getattr(fresh, name)]
    slack = 0 if fresh.range == UNBOUNDED else _TOLERANCE * (fresh.upper - fresh.lower)
    if not certificate.upper >= fresh.upper - slack:
        wrong.append("upper")
    if not certificate.lower <= fresh.lower + slack:
        wrong.append("lower")
    if not wrong:
        return []
    stated = certificate.to_dict()
    derived = fresh.to_dict()
    return [
        f"the record has {name} = {stated[name]!r}, but its inputs give {derived[name]!r}"
        for name in wrong
    ]
