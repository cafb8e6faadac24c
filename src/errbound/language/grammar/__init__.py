"""Probabilistic context-free grammars: estimating them, parsing with them, scoring the parses."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from errbound.language.grammar.ladder import choose_grammar
    from errbound.language.grammar.model import Grammar
    from errbound.language.grammar.scoring import score_trees
    from errbound.language.grammar.tree import Tree

__all__ = ["Grammar", "Tree", "choose_grammar", "score_trees"]

_HOMES = {"Grammar": "model", "Tree": "tree", "choose_grammar": "ladder", "score_trees": "scoring"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading trees does not wait for the compiler."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
