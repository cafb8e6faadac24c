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

_NOT_BY_CLASS = ("costs", "two_sided", "unit")  # options of a request that a breakdown lacks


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
    first = certificates[0]
    labels = read_labels(truth, prediction, classes)
    digest = provenance.digest(
        *labels.columns,
        vectors.optional_names(groups, "groups", len(labels.truth)),
        vectors.optional_names(by, "by", len(labels.truth)),
    )
    if any(certificate.data_digest != digest for certificate in certificates):
        raise InputError(
            "these are not the labels that were certified; pass the truth, prediction, groups, "
            "by and classes that certify_predictions was given"
        )
    if len(labels.names) > MOST_CLASSES:
        return None
    if by is not None or any(_mean_of(certificate).subject for certificate in certificates):
        return count_classes(labels)
    evidence = _mean_of(first)
    of_classes = certify_predictions(
        truth,
        prediction,
        first.delta,
        groups,
        metric=METRICS,
        classes=classes,
        candidates=evidence.candidates,
        **evidence.tallies[0].options,
    )
    assumptions = tuple(dict.fromkeys((*first.assumptions, *of_classes[0].assumptions)))
    distinct = None if evidence.distinct is UNSET else evidence.distinct

    def of_the_same_rows(certificate: Certificate) -> Certificate:
        certificate = replace(certificate, assumptions=assumptions)
        certificate = provenance.with_scope(certificate, evidence.scope)
        certificate = provenance.with_units(certificate, evidence.group_column or None, distinct)
        if not evidence.source:
            return certificate
        source = {key: value for key, value in evidence.source.items() if key not in _NOT_BY_CLASS}
        return provenance.with_source(certificate, source | {"metric": METRICS})

    return count_classes(labels, [of_the_same_rows(certificate) for certificate in of_classes])


def _mean_of(certificate: Certificate) -> Mean:
    evidence = evidence_of(certificate)
    if not isinstance(evidence, Mean):
        raise InputError("truth and prediction go with the certificates of certify_predictions")
    return evidence
