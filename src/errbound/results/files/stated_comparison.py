"""What a comparison's JSON states, and whether its certificates are those of one comparison."""

import math
from typing import Any

import msgspec
import numpy as np

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.weighted import WeightedMean
from errbound.results.pairs import mean_of, observed_at_best, subject_of
from errbound.results.standings import Pooling, Standing
from errbound.results.unit_matrix import StoredUnits
from errbound.wording import quoted

Record = dict[str, Any]


class _Model(msgspec.Struct):
    name: str
    may_be_best: bool
    certificate: Record
    difference: Record | None
    ranks: tuple[int, int] | None = None


class _Check(msgspec.Struct):
    model: str
    slice: str | None
    certificate: Record
    reverse: Record


class _Guard(msgspec.Struct):
    model: str
    slice: str
    certificate: Record


class StatedGate(msgspec.Struct):
    baseline: str
    margin: float
    checks: list[_Check]
    guards: list[_Guard] = []
    allow_undecided: bool = False


class StatedComparison(msgspec.Struct):
    verdict: str
    best: str | None
    may_be_best: list[str]
    certificate: Record
    models: list[_Model]
    wording: int = 1  # of the verdict
    pooling: Pooling | None = None
    more_items: int | None = None
    p_value: float | None = None
    units: StoredUnits | None = None
    units_at_best: StoredUnits | None = None
    unit_weights: StoredUnits | None = None
    models_tried: int | None = None  # if they are more than it lists
    gate: StatedGate | None = None
    slices: dict[str, "StatedComparison"] = {}


class FaultError(Exception):
    """The record cannot be what `compare` wrote."""


def stated_standings(stated: StatedComparison) -> tuple[Standing, ...]:
    """Return the models as stated, once they are found to be those of one whole comparison."""
    main = Certificate.from_dict(stated.certificate)
    standings = tuple(
        Standing(
            model.name,
            Certificate.from_dict(model.certificate),
            None if model.difference is None else Certificate.from_dict(model.difference),
            model.may_be_best,
        )
        for model in stated.models
    )
    leader = mean_of(main)
    n_models = len(standings)
    if (
        stated.models_tried or n_models
    ) != leader.candidates or not 2 <= n_models <= leader.candidates:
        raise FaultError(
            f"{leader.candidates:,} models were compared, but the record holds {n_models:,}"
        )
    sign = -1 if main.higher_is_better else 1
    losses = np.array([sign * standing.certificate.observed for standing in standings])
    in_order = not np.any(np.diff(losses) < -1e-9 * max(map(abs, main.range)))
    alike = len({_setting_of(standing.certificate) for standing in standings}) == 1
    if standings[0].certificate != main or not alike or not in_order:
        raise FaultError(
            "the record's certificates are not those of one comparison, with the leader first"
        )
    if len({standing.name for standing in standings}) < n_models:
        raise FaultError("the record lists a model twice")
    paid = math.comb(leader.candidates, 2) * leader.figures
    for place, standing in enumerate(standings):
        difference = standing.difference
        if difference is None:
            fits = place == 0
        else:
            fits = place > 0 and is_difference(difference, standing, standings[0], main.delta, paid)
        if not fits or mean_of(standing.certificate).subject != f"of {quoted(standing.name)}":
            raise FaultError(
                f"the certificates listed for {quoted(standing.name)} are missing or are another "
                "model's"
            )
    left = [standing.name for standing in standings if standing.may_be_best]
    best = left[0] if len(left) == 1 else None
    if not left or (stated.may_be_best, stated.best) != (left, best):
        raise FaultError("the record contradicts itself on which models may be the best")
    return standings


def _sample_of(certificate: Certificate) -> tuple[object, ...]:
    """Return all that says which units a claim is on, and how they are weighed."""
    evidence = evidence_of(certificate)
    inner = evidence.against if isinstance(evidence, AcrossGaps) else evidence
    averaging: object = None
    if isinstance(inner, Overall):
        averaging = inner.weighting, inner.independent, inner.shares
    elif isinstance(inner, Judged):
        averaging = inner.weight, inner.unlabelled
    elif isinstance(inner, Mean) and isinstance(inner.tallies[0], WeightedMean):
        averaging = inner.tallies[0].max_weight
    return (
        certificate.data_digest,
        certificate.n,
        certificate.unit,
        certificate.higher_is_better,
        evidence.scope,
        evidence.group_column,
        evidence.distinct,
        evidence.assumed_range,
        averaging,
    )


def _setting_of(certificate: Certificate) -> tuple[object, ...]:
    """Return what the intervals of one comparison's models have in common."""
    return (
        _sample_of(certificate),
        certificate.delta,
        certificate.range,
        certificate.theorem,
        certificate.delta_split,
    )


def is_difference(
    gap: Certificate, first: Standing, second: Standing, delta: float, paid: int
) -> bool:
    """Tell whether `gap` is the first model's value minus the second's, as one of `paid` claims."""
    minuend = first.certificate
    subtrahend = second.certificate
    evidence = evidence_of(gap)
    # Across gaps, the first model is at its worst and the second at its best, and then the reverse.
    seen = [gap.observed]
    expected = [minuend.observed - observed_at_best(subtrahend)]
    if gap.sides == "both":
        seen.append(observed_at_best(gap))
        expected.append(observed_at_best(minuend) - subtrahend.observed)
    if isinstance(evidence, Judged):  # whose observed values are cut to their range
        seen = [evidence.tallies[0].mean()]
        expected = [mean_of(minuend).tallies[0].mean() - mean_of(subtrahend).tallies[0].mean()]
    if isinstance(evidence, AcrossGaps):
        evidence = evidence.against
    if isinstance(evidence, Mean):
        claims = evidence.figures * evidence.candidates
    elif isinstance(evidence, PairedOutcomes):
        claims = evidence.pairs
    else:
        return False
    return (
        claims == paid
        and (gap.delta, _sample_of(gap)) == (delta, _sample_of(minuend))
        and evidence.subject == subject_of(first.name, second.name)
        and np.allclose(seen, expected, rtol=0, atol=1e-9 * max(map(abs, minuend.range)))
    )


def same(stated: object, derived: object) -> bool:
    if isinstance(stated, float) and isinstance(derived, float):  # logarithms differ by machine
        return abs(stated - derived) <= 1e-9 * abs(derived)
    return stated == derived
