"""Pick a model by fit plus complexity, and get a certificate on its true error.

Names are imported on first use, so that a small command does not wait for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from errbound import bounds, capacity, codes
    from errbound.bounds.budget import bits_allowed, rows_needed, rows_needed_vc
    from errbound.bounds.power import items_needed, labels_needed
    from errbound.candidates import CandidateLists
    from errbound.certificate import Certificate
    from errbound.certify.comparison import Comparison, compare
    from errbound.certify.estimators import certify_estimator, certify_search
    from errbound.certify.metrics import certify_predictions
    from errbound.certify.monitor import Monitor
    from errbound.certify.threshold import certify_threshold
    from errbound.certify.transfer import certify_refit
    from errbound.certify.values import certify, certify_counts, certify_slices
    from errbound.errors import InputError, Notice
    from errbound.io.corpus import write_arpa
    from errbound.io.lists import read_lists
    from errbound.io.model_file import load, save
    from errbound.io.treebank import read_treebank
    from errbound.language.grammar.ladder import choose_grammar
    from errbound.language.grammar.model import Grammar
    from errbound.language.grammar.tree import Tree
    from errbound.language.ngram.model import NgramModel
    from errbound.selection.certifying_rows import certify_classes
    from errbound.selection.classifier import CertifiedClassifier
    from errbound.selection.complexity_search import ComplexitySearch
    from errbound.selection.next_word import certify_next_word
    from errbound.selection.reranker import CertifiedReranker
    from errbound.workflows.parse_reranking import train_parser
    from errbound.workflows.parse_scoring import score_parser
    from errbound.workflows.reporting import write_report
    from errbound.workflows.verification import verify

__all__ = [
    "CandidateLists",
    "Certificate",
    "CertifiedClassifier",
    "CertifiedReranker",
    "Comparison",
    "ComplexitySearch",
    "Grammar",
    "InputError",
    "Monitor",
    "NgramModel",
    "Notice",
    "Tree",
    "bits_allowed",
    "bounds",
    "capacity",
    "certify",
    "certify_classes",
    "certify_counts",
    "certify_estimator",
    "certify_next_word",
    "certify_predictions",
    "certify_refit",
    "certify_search",
    "certify_slices",
    "certify_threshold",
    "choose_grammar",
    "codes",
    "compare",
    "items_needed",
    "labels_needed",
    "load",
    "read_lists",
    "read_treebank",
    "rows_needed",
    "rows_needed_vc",
    "save",
    "score_parser",
    "train_parser",
    "verify",
    "write_arpa",
    "write_report",
]

_HOMES = {
    "Comparison": "certify.comparison",
    "compare": "certify.comparison",
    "certify_estimator": "certify.estimators",
    "certify_search": "certify.estimators",
    "certify_predictions": "certify.metrics",
    "Monitor": "certify.monitor",
    "certify_threshold": "certify.threshold",
    "certify_refit": "certify.transfer",
    "certify_counts": "certify.values",
    "certify_slices": "certify.values",
    "items_needed": "bounds.power",
    "labels_needed": "bounds.power",
    "bits_allowed": "bounds.budget",
    "rows_needed": "bounds.budget",
    "rows_needed_vc": "bounds.budget",
    "Certificate": "certificate",
    "CertifiedClassifier": "selection.classifier",
    "ComplexitySearch": "selection.complexity_search",
    "InputError": "errors",
    "Notice": "errors",
    "NgramModel": "language.ngram.model",
    "certify_next_word": "selection.next_word",
    "write_arpa": "io.corpus",
    "CandidateLists": "candidates",
    "CertifiedReranker": "selection.reranker",
    "read_lists": "io.lists",
    "Grammar": "language.grammar.model",
    "Tree": "language.grammar.tree",
    "choose_grammar": "language.grammar.ladder",
    "read_treebank": "io.treebank",
    "train_parser": "workflows.parse_reranking",
    "score_parser": "workflows.parse_scoring",
    "write_report": "workflows.reporting",
    "certify_classes": "selection.certifying_rows",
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
