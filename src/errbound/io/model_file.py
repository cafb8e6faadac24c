"""Saving and loading a CertifiedClassifier."""

import warnings
from collections.abc import Sequence
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec

from errbound import state
from errbound.certificate import Certificate
from errbound.errors import InputError, Notice
from errbound.io import preprocessor
from errbound.io.archive import Archive, damaged, read_archive, write_archive
from errbound.io.files import PathLike
from errbound.selection.classifier import CertifiedClassifier
from errbound.selection.fitted import Fitted
from errbound.selection.method import as_names

_KIND = "classifier"
_PREPROCESSOR = "preprocessor.skops"


def save(model: CertifiedClassifier, path: PathLike) -> None:
    """Write a fitted model and its certificate to one file, completely or not at all.

    Warns with a `Notice` if the file holds training rows, as a kernel member does.
    """
    if not isinstance(model, CertifiedClassifier) or not hasattr(model, "certificate_"):
        raise InputError("save takes a fitted CertifiedClassifier, then a path; call fit first")
    values, arrays = state.flatten(model._fitted)
    manifest = {
        "kind": _KIND,
        "written_by": {name: version(name) for name in ("errbound", "scikit-learn")},
        "parameters": _parameters(model),
        "certificate": model.certificate_.to_dict(),
        "fitted": values,
        "preprocessor": model.preprocessor_ is not None,
    }
    parts = {}
    if model.preprocessor_ is not None:
        parts[_PREPROCESSOR] = preprocessor.dumps([model.preprocessor, model.preprocessor_])
    write_archive(Path(path), Archive(manifest, arrays, parts))
    if rows := model._fitted.core.rows_held:
        message = (
            f"{path} holds at least {rows:,} training rows, in its kernel members. To keep them "
            "out, fit with --exclude kernel (in Python, exclude='kernel')."
        )
        warnings.warn(message, Notice, stacklevel=2)


def load(path: PathLike, *, trusted: Sequence[str] = ()) -> CertifiedClassifier:
    """Read a model that `save` or `errbound fit` wrote. It predicts as it did when certified.

    `trusted` names any functions and classes of your own that its preprocessor uses.
    """
    model = load_unchecked(Path(path), trusted)
    if not matches_its_certificate(model):
        raise damaged(Path(path), "the model is not the one that its certificate is for")
    return model


def load_unchecked(path: Path, trusted: Sequence[str] = ()) -> CertifiedClassifier:
    """Read a well-formed model, whether or not it is the one that was certified."""
    manifest, arrays, parts = read_archive(path)
    if manifest.get("kind") != _KIND:
        raise InputError(f"{path} holds a model of kind {manifest.get('kind')!r}, not a classifier")
    try:
        model, fitted_preprocessor = CertifiedClassifier(**manifest["parameters"]), None
        certificate = Certificate.from_dict(manifest["certificate"])
        fitted = state.restore(manifest["fitted"], arrays, Fitted)
        if manifest["preprocessor"]:
            model.preprocessor, fitted_preprocessor = preprocessor.loads(
                parts[_PREPROCESSOR], trusted
            )
    except InputError:
        raise
    except (msgspec.ValidationError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise damaged(path, error) from None
    model._adopt(fitted, certificate, fitted_preprocessor)
    return model


def matches_its_certificate(model: CertifiedClassifier) -> bool:
    return state.digest(model._fitted.core) == model.certificate_.model_digest


def _parameters(model: CertifiedClassifier) -> dict[str, Any]:
    """A random generator is stored as None. The seed drawn from it is in the certificate."""
    seed, jobs = model.random_state, model.n_jobs
    return {
        "delta": float(model.delta),
        "random_state": int(seed) if isinstance(seed, Integral) else None,
        "n_jobs": None if jobs is None else int(jobs),
        "criterion": str(model.criterion),
        "na_values": as_names(model.na_values),
        "all_rows": bool(model.all_rows),
        "family": model.family if isinstance(model.family, str) else as_names(model.family),
        "exclude": model.exclude if isinstance(model.exclude, str) else as_names(model.exclude),
    }
