"""Carrying a certificate over to a refitted model. The argument is with its evidence."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from errbound.bounds import checks
from errbound.data.labels import read_labels
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults
from errbound.guarantee.evidence.transfer import Transfer
from errbound.guarantee.provenance import with_units
from errbound.results.held_rows import HeldRows, take
from errbound.wording import quoted

NO_DISAGREEMENT = (
    "The two models agree on every unlabelled row. If they share a fitted part, refitting has "
    "changed the certified model too, and this certificate is void."
)


def certify_refit(
    certificate: Certificate,
    certified: Any,
    refitted: Any,
    X: Any,
    extra_delta: float = 0.01,
    *,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
) -> Certificate:
    """Carry a `certificate` on the error of one model over to another, through unlabelled `X`.

    Parameters
    ----------
    certificate
        A bound on the error of `certified`.
    certified
        The model as it was when certified, so refit a clone of it.
    refitted
        Any model, trained on any labelled rows.
    X
        Fresh rows, which neither model was fitted to or chosen by. They need no labels.
    extra_delta
        The chance that the bound on the two models' disagreement is false.
    independent, categorical
        As in `certify_estimator`. Copies in `X` count once, and groups in it are refused.

    Returns
    -------
    Certificate
        A bound on the error of `refitted`. Its delta is the first certificate's plus `extra_delta`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from errbound import certify_estimator, certify_refit
    >>> old = DecisionTreeClassifier().fit([[0], [100]], ["no", "yes"])
    >>> new = DecisionTreeClassifier().fit([[0], [102]], ["no", "yes"])
    >>> first = certify_estimator(old, [[10], [90]] * 50, ["no", "yes"] * 50)
    >>> print(certify_refit(first, old, new, [[x] for x in range(100)]))
    True error is at most 9.41%, with 94% confidence.
    """
    if not isinstance(certificate, Certificate):
        raise InputError(
            "certify_refit takes the Certificate first, then its model and the new one"
        )
    if certified is refitted:
        raise InputError(
            "the certified and the refitted model are one object, so the certified one is lost; "
            "keep it as it was, and refit sklearn.base.clone(model)"
        )
    own = getattr(certified, "certificate_", certificate).model_digest
    if certificate.model_digest not in (None, own):
        raise InputError("that certificate is not this model's; pass its own certificate_")
    old, new = predictions(certified, X), predictions(refitted, X)
    held = HeldRows.read(X, None, None, independent, categorical)
    if held.group_column is not None:
        raise InputError(
            f"{quoted(held.group_column)} repeats, and a certificate carries over only through "
            "independent rows; keep one row for each of its values, or pass independent=True"
        )
    held = held.with_copies_once()
    held.announce()
    labels = read_labels(take(old, held.kept), take(new, held.kept))
    transfer = Transfer(
        base=certificate.to_dict(),
        extra_delta=checks.delta(extra_delta),
        disagreements=int(np.count_nonzero(labels.truth != labels.prediction)),
        unlabelled=len(labels.truth),
    )
    assumptions = [
        *(f"For the first certificate: {text}" for text in certificate.assumptions),
        "The model given as certified is the one that the first certificate is for.",
        "The unlabelled rows were drawn independently from the same population, and neither "
        "model was fitted to them or chosen by them.",
    ]
    context = {"guessing": certificate.guessing, "notices": certificate.notices}
    carried = transfer.issue(certificate.delta, assumptions, **context)
    carried = held.stated_in(with_units(carried, None, certificate.inputs.get("distinct")))
    if faults := arithmetic_faults(certificate):
        raise InputError(f"the first certificate does not verify ({faults[0]}); issue it again")
    if transfer.disagreements:
        return carried
    warnings.warn(NO_DISAGREEMENT, Notice, stacklevel=2)
    return replace(carried, notices=(*carried.notices, NO_DISAGREEMENT))


def predictions(model: Any, X: Any) -> Any:
    if not callable(getattr(model, "predict", None)):
        raise InputError(f"a {type(model).__name__} cannot predict; pass a fitted estimator")
    try:
        return model.predict(X)
    except ValueError as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"the model cannot predict these rows: {cause}") from error
