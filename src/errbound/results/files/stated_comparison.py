"""What a comparison's JSON states, and whether its certificates are those of one comparison."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.results.pairs import mean_of, observed_at_best, subject_of
from errbound.results.standings import Standing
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


class StatedComparison(msgspec.Struct):
    verdict: str
    best: str | None
    may_be_best: list[str]
    certificate: Record
    models: list[_Model]
    more_items: int | None = None
    p_value: float | None = None
    units: StoredUnits | None = None
    units_at_best: StoredUnits | None = None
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
    first, models = mean_of(main), len(standings)
    if models != first.candidates or models < 2:
        raise FaultError(
            f"{first.candidates:,} models were compared, but the record holds {models:,}"
        )
    sign, slack = -1 if main.higher_is_better else 1, 1e-9 * max(map(abs, main.range))
    seen = np.array([sign * standing.certificate.observed for standing in standings])
    alike = len({_terms_of(standing.certificate) for standing in standings}) == 1
    if standings[0].certificate != main or not alike or np.any(np.diff(seen) < -slack):
        raise FaultError(
            "the record's certificates are not those of one comparison, with the leader first"
        )
    if len({standing.name for standing in standings}) < models:
        raise FaultError("the record lists a model twice")
    for place, standing in enumerate(standings):
        own, gap = standing.certificate, standing.difference
        fits = _subject(own) == f"of {quoted(standing.name)}" and bool(gap) == bool(place)
        if fits and gap:
            paid = models * (models - 1) // 2 * first.figures
            fits = is_difference(gap, standing, standings[0], main.delta, paid)
        if not fits:
            raise FaultError(
                f"the certificates listed for {quoted(standing.name)} are missing or are another "
                "model's"
            )
    left = [standing.name for standing in standings if standing.may_be_best]
    if (stated.may_be_best, stated.best) != (left, left[0] if len(left) == 1 else None) or not left:
        raise FaultError("the record contradicts itself on which models may be the best")
    return standings


def _subject(certificate: Certificate) -> str:
    """Return what it is about, without its scope."""
    return str(_fields(certificate).get("subject", ""))


def _fields(certificate: Certificate) -> Mapping[str, Any]:
    """Return the fields of its evidence, with those of the mean inside evidence across gaps."""
    return {**certificate.inputs.get("against", {}), **certificate.inputs}


def _sample_of(found: Certificate) -> tuple[object, ...]:
    names = ("scope", "weighting", "independent", "group_column", "distinct", "assumed_range")
    how = map(_fields(found).get, names)
    return found.data_digest, found.n, found.unit, found.higher_is_better, *how


def _terms_of(found: Certificate) -> tuple[object, ...]:
    return *_sample_of(found), found.delta, found.range, found.theorem, found.delta_split


def is_difference(
    gap: Certificate, first: Standing, second: Standing, delta: float, paid: int
) -> bool:
    one, other, evidence = first.certificate, second.certificate, evidence_of(gap)
    # Across gaps, the first model is at its worst and the second at its best, and then the reverse.
    seen, expected = [gap.observed], [one.observed - observed_at_best(other)]
    if gap.sides == "both":
        seen.append(observed_at_best(gap))
        expected.append(observed_at_best(one) - other.observed)
    if isinstance(evidence, AcrossGaps):
        evidence = evidence.against
    if not isinstance(evidence, Mean | PairedOutcomes):
        return False
    return (
        (evidence.figures if isinstance(evidence, Mean) else evidence.pairs) == paid
        and (gap.delta, _sample_of(gap)) == (delta, _sample_of(one))
        and evidence.subject == subject_of(first.name, second.name)
        and np.allclose(seen, expected, rtol=0, atol=1e-9 * max(map(abs, one.range)))
    )


def same(stated: object, derived: object) -> bool:
    if isinstance(stated, float) and isinstance(derived, float):  # logarithms differ by machine
        return abs(stated - derived) <= 1e-9 * abs(derived)
    return stated == derived
