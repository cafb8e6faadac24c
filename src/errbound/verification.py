"""Checking a certificate: its arithmetic always, and its error count where there is data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from errbound.alignment import require_aligned
from errbound.certified import Certified, Check
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults
from errbound.metrics.evaluation import Certificates
from errbound.models import certificate_of, is_fitted_model
from errbound.results.files.comparison_record import comparison_checks
from errbound.results.standings import Comparison

NOT_CHECKED = (
    "that the rows were drawn independently from the population of use",
    "that no other seeds, options or columns were tried",
    "that the certifying rows shaped the model only in ways that the bound allows for",
    "the record's assumptions and notices, and its account of the other models that were tried",
)


@dataclass(frozen=True)
class Verification:
    """What was checked, and what was wrong. It is true if nothing was.

    It never vouches for anything in `NOT_CHECKED`.

    Attributes
    ----------
    certificate
        The claim that was checked.
    recounted
        Whether the losses were counted again from data. If not, it is arithmetic only.
    checked, faults
        The checks that passed and those that failed, in words.
    unchecked
        What could not be checked of this subject in particular.
    verdict
        That of a comparison, or None.

    Examples
    --------
    >>> from errbound import certify_counts, verify
    >>> verify(certify_counts(errors=3, rows=100)).checked
    ('the bound follows from the counts in the record',)
    """

    certificate: Certificate
    recounted: bool  # if not, it is arithmetic only
    checked: tuple[str, ...]
    faults: tuple[str, ...]
    unchecked: tuple[str, ...] = ()  # of this subject in particular
    verdict: str | None = None  # of a comparison

    def __bool__(self) -> bool:
        return not self.faults

    def with_checks(self, checks: Sequence[Check], unchecked: Sequence[str]) -> "Verification":
        return replace(
            self,
            checked=(*self.checked, *(check.text for check in checks if check.passed)),
            faults=(*self.faults, *(check.text for check in checks if not check.passed)),
            unchecked=(*self.unchecked, *unchecked),
        )


def verify(subject: Any, X: Any = None, y: Any = None, groups: Any = None) -> Verification:
    """Recompute a bound and, given a model and the data that certified it, recount its losses.

    Parameters
    ----------
    subject
        A `Certificate`, `Certificates`, a `Comparison` or a fitted model.
    X, y, groups
        The data that the model was fitted to. For a reranker, `X` is the candidate lists. Without
        them, no loss is recounted.

    Returns
    -------
    Verification
        What was `checked`, and any `faults`. It is true if there were none.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, certify_counts, verify
    >>> bool(verify(certify_counts(errors=3, rows=100)))
    True
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> verify(model, X, y).recounted
    True
    """
    require_aligned(X=X, y=y, groups=groups)
    if X is None and (y is not None or groups is not None):
        raise InputError("a recount needs X as well as y; pass both, or neither")
    if isinstance(subject, Comparison) and X is None:
        return _verify_comparison(subject)
    if isinstance(subject, Certificates) and X is None:
        return _verify_several(subject)
    if isinstance(subject, Certificate):
        if X is not None:
            raise InputError(
                "a recount needs the model; give the model file, or leave out the data"
            )
        certificate = subject
    elif is_fitted_model(subject):
        certificate = certificate_of(subject)
    else:
        raise InputError("verify takes a Certificate or a fitted model; open a file with `load`")
    checks = [Check(False, fault) for fault in arithmetic_faults(certificate)]
    checks = checks or [Check(True, "the bound follows from the counts in the record")]
    counts = []
    if isinstance(subject, Certified):
        own = subject.check()
        checks.append(next(own))
        checks += own if all(check.passed for check in checks) else ()
        if X is not None and all(check.passed for check in checks):
            counts = list(subject.recount(X, y, groups))
    passed, failed = (
        tuple(c.text for c in checks + counts if c.passed == p) for p in (True, False)
    )
    return Verification(certificate, bool(counts) and counts[0].passed, passed, failed)


def _verify_several(certificates: Certificates) -> Verification:
    faults = tuple(fault for each in certificates for fault in arithmetic_faults(each))
    checked = () if faults else ("every bound follows from the counts in the record",)
    return Verification(certificates.main, False, checked, faults)


def _verify_comparison(comparison: Comparison) -> Verification:
    faults = tuple(fault for found in comparison.certificates for fault in arithmetic_faults(found))
    result = Verification(comparison.certificate, False, (), faults, verdict=str(comparison))
    if faults:
        return result
    checks, unchecked, _ = comparison_checks(comparison.to_dict())
    sound = Check(True, "every bound follows from the counts in the record")
    return result.with_checks([sound, *checks], unchecked)
