"""The table of claims: every kind of evidence, by the route that certificates store."""

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.all_lists import AllLists
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.anytime import Anytime
from errbound.guarantee.evidence.auc import RankedPairs
from errbound.guarantee.evidence.balanced import BalancedMean
from errbound.guarantee.evidence.band import Band
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.change import Change
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.held_out_lists import HeldOutLists
from errbound.guarantee.evidence.interval_fold import IntervalFold
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.list_gain import ListGain
from errbound.guarantee.evidence.macro_f1 import MacroF1
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.next_word import NextWord
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.evidence.parses import ParseMean
from errbound.guarantee.evidence.quantile import Quantile
from errbound.guarantee.evidence.root_mean import RootMean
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
        Change,
        FixedSequence,
        GoalFold,
        HeldOutLists,
        IntervalFold,
        Judged,
        ListGain,
        MacroF1,
        Mean,
        NextWord,
        Overall,
        PairedOutcomes,
        ParseMean,
        Quantile,
        RankedPairs,
        RootMean,
        Transfer,
    )
}


def kind_of(certificate: Certificate) -> type[Evidence]:
    if (route := str(certificate.inputs.get("route"))) not in EVIDENCE:
        raise InputError(f"this errbound does not know the route {quoted(route)}; upgrade errbound")
    return EVIDENCE[route]


def evidence_of(certificate: Certificate) -> Evidence:
    try:
        return kind_of(certificate).of(certificate)
    except msgspec.ValidationError as error:
        raise InputError(f"the certificate is damaged ({error}); get a fresh copy") from None
