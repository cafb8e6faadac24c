"""Results class by class. The bounds are those of `certify_predictions`, from a further delta."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import UNSET

from errbound.data import vectors
from errbound.data.labels import read_labels
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.breakdown import METRICS, MOST_CLASSES, Breakdown, count_classes
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.mean import Mean
from errbound.results.certify import certify_predictions


def certify_result_classes(
    certificates: Sequence[Certificate],
    truth: Any,
    prediction: Any,
    groups: Any = None,
    by: Any = None,
    classes: Sequence[Any] | None = None,
) -> Breakdown | None:
    """Break down the labels that `certify_predictions` was given, unless they are too many.

    No bounds are added to figures that are by class already, since a reader would pick between
    the two. Nor are they added to slices, whose pooled rows may list an item twice.
    """
    first, labels = certificates[0], read_labels(truth, prediction, classes)
    named = [
        vectors.optional_names(v, n, len(labels.truth)) for v, n in ((groups, "groups"), (by, "by"))
    ]
    if {c.data_digest for c in certificates} != {provenance.digest(*labels.columns, *named)}:
        raise InputError(
            "these are not the labels that were certified; pass the truth, prediction, groups, "
            "by and classes that certify_predictions was given"
        )
    if len(labels.names) > MOST_CLASSES:
        return None
    if by is not None or any(_mean_of(certificate).subject for certificate in certificates):
        return count_classes(labels)
    evidence = _mean_of(first)
    found = certify_predictions(
        truth,
        prediction,
        first.delta,
        groups,
        metric=METRICS,
        classes=classes,
        candidates=evidence.candidates,
        **evidence.tallies[0].options,
    )
    vouched = tuple(dict.fromkeys((*first.assumptions, *found[0].assumptions)))
    found = [replace(certificate, assumptions=vouched) for certificate in found]
    found = [provenance.with_scope(certificate, evidence.scope) for certificate in found]
    distinct = None if evidence.distinct is UNSET else evidence.distinct
    found = [provenance.with_units(c, evidence.group_column or None, distinct) for c in found]
    if source := evidence.source:
        kept = {
            key: value for key, value in source.items() if key not in ("costs", "two_sided", "unit")
        }
        found = [provenance.with_source(c, kept | {"metric": METRICS}) for c in found]
    return count_classes(labels, found)


def _mean_of(certificate: Certificate) -> Mean:
    if not isinstance(evidence := evidence_of(certificate), Mean):
        raise InputError("truth and prediction go with the certificates of certify_predictions")
    return evidence
