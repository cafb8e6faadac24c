"""A search over a grid of parameters that scores by fit plus complexity, not by folds."""

from errbound.selection.complexity_search.search import ComplexitySearch

__all__ = ["ComplexitySearch"]
