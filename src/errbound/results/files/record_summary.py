"""Checking that the rest of a command's JSON agrees with the certificates in it.

Each certificate may be sound while the file misleads: one that fails a gate is left out, or the
threshold to deploy is not the one certified. Call this once the certificates' arithmetic passes.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from errbound.guarantee.certificate import FORMAT, Certificate
from errbound.guarantee.claims import evidence_of, kind_of
from errbound.guarantee.evidence.auc import RankedGroups, RankedPairs
from errbound.guarantee.evidence.disparity import Disparity
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.quantile import Band, Quantile
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.metrics import Metric, find_kind
from errbound.metrics.fairness import CONTRASTS, RATES, Fairness
from errbound.report.certificates import main_of
from errbound.results.files.legacy import has_shortened_name

_NOT_MAIN = "the record's main certificate is not the weakest of those it lists, or the overall"


class _Listing(msgspec.Struct):
    certificates: list[dict[str, Any]] = []


class _Rule(msgspec.Struct):
    threshold: float | None = None
    rule: str | None = None
    observed: dict[str, float | None] = {}


def summary_faults(text: str | bytes, main: Certificate) -> list[str]:
    """Return each way in which the record around `main` is incomplete or contradicts it."""
    record = msgspec.json.decode(text)
    evidence = evidence_of(main)
    if record.get("format") == FORMAT and "certificate" not in record:
        return []
    try:
        if isinstance(evidence, FixedSequence):
            return list(_rule_faults(msgspec.convert(record, _Rule), main))
        if (
            isinstance(evidence, Mean | Quantile | RankedPairs | RankedGroups | Band | Disparity)
            and evidence.source is not msgspec.UNSET
        ):
            return list(_listing_faults(msgspec.convert(record, _Listing), main))
        if record.keys() == {"certificate", "certificates"}:
            return list(_subset_faults(msgspec.convert(record, _Listing), main))
    except msgspec.ValidationError as error:
        return [f"the record around the certificate is damaged ({error})"]
    return []


def _rule_faults(stated: _Rule, main: Certificate) -> Iterator[str]:
    evidence = FixedSequence.of(main)
    for name, shown, certified in (
        ("threshold", stated.threshold, evidence.threshold),
        ("rule", stated.rule, evidence.rule),
    ):
        if shown is not None and shown != certified:
            yield f"the record has {name} = {shown!r}, but its certificate is for {certified!r}"
    rate = "fpr" if main.quantity == "false-positive rate" else main.quantity
    observed = stated.observed.get(rate)
    # A mean over groups is summed in one order for the certificate, and in another for the record.
    if observed is not None and not math.isclose(observed, main.observed, abs_tol=1e-12):
        yield (
            f"the record has observed {rate} = {observed!r}, but its certificate is for "
            f"{main.observed!r}"
        )


def _listing_faults(stated: _Listing, main: Certificate) -> Iterator[str]:
    listed = list(map(Certificate.from_dict, stated.certificates)) or [main]
    figures = evidence_of(main).together
    disparities = sum(kind_of(certificate) is Disparity for certificate in listed)
    held = len(listed) - disparities
    if held != figures:
        yield f"{figures:,} figures were certified together, but the record holds {held:,}"
    elif disparities % CONTRASTS:
        yield "the record lacks a gap or a ratio between its slices"
    elif _metrics_of(main) == {Fairness} and not _gaps_follow(listed):
        yield "the record's gaps and ratios are not those of its slices' rates"
    elif not _of_one_run(listed, main):
        yield "the record repeats a certificate, or holds one from another run"
    elif main != main_of(listed):
        yield _NOT_MAIN


def _metrics_of(certificate: Certificate) -> set[type[Metric] | None]:
    """Return the kinds of the metrics that were asked for by name."""
    names = (evidence_of(certificate).source or {}).get("metric", ())
    return set(map(find_kind, msgspec.convert(names, list[str])))


def _gaps_follow(certificates: Sequence[Certificate]) -> bool:
    figures = list(map(evidence_of, certificates))
    contrasts = [each for each in figures if isinstance(each, Disparity)]
    if not contrasts:
        return len(figures) == len(RATES)  # of one slice
    return all(contrast.follows_from(figures) for contrast in contrasts)


def _subset_faults(stated: _Listing, main: Certificate) -> Iterator[str]:
    """Check the JSON of `Certificates`, which may be a selection of those issued together."""
    listed = list(map(Certificate.from_dict, stated.certificates)) or [main]
    if any((c.delta, c.data_digest) != (main.delta, main.data_digest) for c in listed):
        yield "the record holds a certificate from another run"
    elif main != main_of(listed):
        yield _NOT_MAIN


def _of_one_run(certificates: Sequence[Certificate], main: Certificate) -> bool:
    def run(certificate: Certificate) -> object:
        evidence = evidence_of(certificate)
        paid = evidence.together, getattr(evidence, "candidates", None)
        return certificate.delta, certificate.data_digest, evidence.source, evidence.scope, paid

    names = Counter(
        (c.quantity, c.subject, evidence_of(c).full_names)
        for c in certificates
        if not has_shortened_name(c)
    )
    # A rate that fairness bounds may have been asked for by its own name as well.
    asked = _metrics_of(main)
    twice = {rate.quantity for rate in RATES if {rate, Fairness} <= asked}
    are_distinct = all(count <= (2 if name[0] in twice else 1) for name, count in names.items())
    return are_distinct and all(run(c) == run(main) for c in certificates)
