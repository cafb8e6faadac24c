"""Checking a certificate: its arithmetic always, and its error count where there is data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from errbound.certificate import Certificate
from errbound.certify.recheck import arithmetic_faults
from errbound.errors import InputError

if TYPE_CHECKING:
    from errbound.selection.classifier import CertifiedClassifier

NOT_CHECKED = (
    "that the rows were drawn independently from the population of use",
    "that no other seeds, options or columns were tried",
    "that nothing unpaid for was taken from the certifying rows",
    "the record's assumptions and notices, and its account of the other models that were tried",
)


@dataclass(frozen=True)
class Verification:
    """What was checked, and what was wrong. It is true if nothing was.

    It never vouches for anything in `NOT_CHECKED`.
    """

    certificate: Certificate
    recounted: bool  # if not, it is arithmetic only
    checked: tuple[str, ...]
    faults: tuple[str, ...]

    def __bool__(self) -> bool:
        return not self.faults


def verify(
    subject: "Certificate | CertifiedClassifier", X: Any = None, y: Any = None, groups: Any = None
) -> Verification:
    """Recompute a bound and, given a model and the data it was fitted to, recount its errors."""
    if X is None and (y is not None or groups is not None):
        raise InputError("a recount needs X as well as y; pass both, or neither")
    if isinstance(subject, Certificate):
        if X is not None:
            raise InputError(
                "a recount needs the model; give the model file, or leave out the data"
            )
        certificate = subject
    elif hasattr(subject, "certificate_"):
        certificate = subject.certificate_
    else:
        raise InputError("verify takes a Certificate or a fitted model; open a file with `load`")
    checked, faults = list[str](), arithmetic_faults(certificate)
    if not faults:
        checked.append("the bound follows from the counts in the record")
    recounted = False
    if not isinstance(subject, Certificate):
        from errbound.io.model_file import matches_its_certificate
        from errbound.workflows.recount import recount, reprice

        if matches_its_certificate(subject):
            but = (
                "" if subject.preprocessor_ is None else "; only a recount checks its preprocessor"
            )
            checked.append(f"the model's digest is the one in the record{but}")
        else:
            faults.append("the model is not the one that the certificate is for")
        if not faults:
            reprice(subject, checked, faults)
        if X is not None and not faults:
            recounted = recount(subject, X, y, groups, checked, faults)
    return Verification(certificate, recounted, tuple(checked), tuple(faults))
