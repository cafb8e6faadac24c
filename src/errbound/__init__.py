"""Pick a model by fit plus complexity, and get a certificate on its true error.

Names are imported on first use, so that a small command does not wait for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from errbound import bounds, capacity, codes
    from errbound.certificate import Certificate
    from errbound.errors import InputError, Notice
    from errbound.io.model_file import load, save
    from errbound.selection.classifier import CertifiedClassifier
    from errbound.workflows.verification import verify

__all__ = [
    "Certificate",
    "CertifiedClassifier",
    "InputError",
    "Notice",
    "bounds",
    "capacity",
    "codes",
    "load",
    "save",
    "verify",
]

_HOMES = {
    "Certificate": "certificate",
    "CertifiedClassifier": "selection.classifier",
    "InputError": "errors",
    "Notice": "errors",
    "load": "io.model_file",
    "save": "io.model_file",
    "verify": "workflows.verification",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
