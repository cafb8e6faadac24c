"""Checking a certificate: its arithmetic always, and its error count where there is data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from errbound.certificate import Certificate
from errbound.certify import holdout
from errbound.certify.folds import make_folds
from errbound.certify.recheck import arithmetic_faults
from errbound.errors import InputError

if TYPE_CHECKING:
    from errbound.selection.classifier import CertifiedClassifier

NOT_CHECKED = (
    "that the rows were drawn independently from the population of use",
    "that no other seeds, options or columns were tried",
    "that the model was fitted without the certifying rows",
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

        if matches_its_certificate(subject):
            checked.append("the model's digest is the one in the record")
        else:
            faults.append("the model is not the one that the certificate is for")
        if X is not None and not faults:
            recounted = _recount(subject, X, y, groups, checked, faults)
    return Verification(certificate, recounted, tuple(checked), tuple(faults))


def _recount(
    model: "CertifiedClassifier", X: Any, y: Any, groups: Any, checked: list[str], faults: list[str]
) -> bool:
    """Add to `checked` or `faults`, and tell whether the errors could be counted."""
    from errbound import frames
    from errbound.selection.sample import read_sample
    from errbound.selection.search import count_loss

    certificate, fitted = model.certificate_, model._fitted
    counts, preprocessed = holdout.inputs_of(certificate), model.preprocessor_ is not None
    if counts.unit == "group" and groups is None:
        raise InputError("the certificate counts groups; give them too (--group, or groups=)")
    if not preprocessed:
        X = frames.to_table(X, dict(fitted.core.columns), by_name=fitted.names is not None)
    sample = read_sample(X, y, groups, preprocessed)
    if (sample.digest(), sample.units) != (certificate.data_digest, counts.units):
        faults.append("the data differs, in its values or their order, from what was certified on")
        return False
    checked.append("the data's digest is the one in the record")
    fold = make_folds(sample.unit_of_row, counts.seed, counts.plan)[model.fold_]
    loss, stated = count_loss(model._model(), sample, fold.certifying), counts.losses[model.fold_]
    what = "errors" if counts.unit == "row" else "as the sum of its error rates"
    found = f"the model has {loss:,.10g} {what} on the {certificate.n:,} certifying {counts.unit}s"
    if loss == stated:
        checked.append(f"{found}, as recorded")
    else:
        faults.append(f"{found}, and the record says {stated:,.10g}")
    return True
