"""The evidence on the differences between models on the same units, and testing every pair.

`guarantee.comparison` says why they are valid, and holds their arithmetic.
"""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np
from msgspec import UNSET

from errbound.arrays import Bools
from errbound.bounds.gaffke import gaffke_proves_each
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of, kind_of
from errbound.guarantee.comparison import Beaten, Difference, PairedDifferences
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.graded import scaled, scaling_error
from errbound.report.text import as_observed, observed_in
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import quoted

_FEW_VALUES = 16  # with so few distinct values, all of a model's rivals are tested at once


def mean_of(certificate: Certificate) -> Mean:
    """Return the evidence on a mean or on an average over tasks, or raise ValueError.

    If there are gaps, it is the evidence with them filled against the subject.
    """
    evidence = evidence_of(certificate)
    if isinstance(evidence, AcrossGaps):
        return evidence.against
    if type(evidence) not in (Mean, Overall, Judged):
        raise ValueError("it is no certificate of a mean")
    return cast(Mean, evidence)


def has_gaps(certificate: Certificate) -> bool:
    return kind_of(certificate) is AcrossGaps


def observed_at_best(certificate: Certificate) -> float:
    """Return what was observed, with any gaps filled in the subject's favour."""
    if not has_gaps(certificate):
        return certificate.observed
    return AcrossGaps.of(certificate).in_favour.claim(certificate.delta).observed


def observed_range(certificate: Certificate, at_best: float | None = None) -> str:
    """Write what was observed, or the least and the most that its gaps leave open."""
    if at_best is None:
        at_best = observed_at_best(certificate)
    if math.isclose(at_best, certificate.observed, abs_tol=1e-12 * certificate.range[1]):
        return observed_in(certificate)
    least, most = sorted((certificate.observed, at_best))
    return f"{as_observed(certificate, least)} to {as_observed(certificate, most)}"


def subject_of(first: str, second: str) -> str:
    return f"({quoted(first)} minus {quoted(second)})"


def mean_difference(
    units: UnitMatrix, first: int, second: int, options: BoundOptions, **more: Any
) -> Mean:
    """Return evidence for the first model's bad side. `more` are further fields of it."""
    subject = subject_of(units.names[first], units.names[second])
    return units.mean(first, replace(options, candidates=1), second, subject=subject, **more)


def difference(
    units: UnitMatrix, first: int, second: int, options: BoundOptions, pairs: int = 1
) -> Difference:
    """Return the evidence on one of `pairs` differences that hold together."""
    subject = subject_of(units.names[first], units.names[second])
    complete_outcomes = units.values.dtype == bool and units.at_best is None
    if options.bound != "betting" or not complete_outcomes or units.averaging:
        alone = replace(options, candidates=1)
        return units.interval(first, alone, second, subject=subject, figures=pairs)
    of_first = units.values[first]
    of_second = units.values[second]
    return PairedOutcomes(
        quantity=f"difference in {units.quantity}",
        subject=subject,
        higher_is_better=units.higher_is_better,
        pairs=pairs,
        measure=UNSET if options.measure is None else options.measure,
        n=len(of_first),
        only_first=int(np.count_nonzero(of_first & ~of_second)),
        only_second=int(np.count_nonzero(of_second & ~of_first)),
        **units.units_found,
    )


def pairwise_tests(units: UnitMatrix, options: BoundOptions) -> Beaten:
    """Return a function that tests a model against each that is ranked before it.

    Only a rival that did better is tried, which can only prove less. The rival is taken at its
    worst, and the model at its best.
    """

    def one_by_one(model: int, nats: float) -> Bools:
        proven = np.zeros(model, bool)
        for rival in range(model):
            lead = PairedDifferences.of(difference(units, model, rival, options), first=False)
            proven[rival] = lead.proves_better(options.delta, nats)
        return proven

    if options.bound != "gaffke" or len(units.names) == 2 or units.averaging:
        return one_by_one
    if units.weights is not None:
        return one_by_one
    at_best = units.values if units.at_best is None else units.at_best
    levels = np.union1d(units.values, at_best).astype(np.float64)
    if len(levels) > _FEW_VALUES:
        return one_by_one
    codes = levels.searchsorted(units.values).astype(np.uint8)
    cells = len(levels) ** 2
    gaps = np.subtract.outer(levels, levels).ravel()
    shares = scaled(gaps, units.gap_span, flip=units.higher_is_better)
    edge = 0.5 - scaling_error(units.gap_span, units.gap_roundings)

    def all_at_once(model: int, nats: float) -> Bools:
        model_codes = levels.searchsorted(at_best[model]).astype(np.uint8)
        both = (rival * len(levels) + model_codes for rival in codes[:model])
        counts = np.array([np.bincount(pair, minlength=cells) for pair in both])
        return gaffke_proves_each(shares, counts, edge, options.delta, nats=nats)

    return all_at_once
