"""Choosing how much context a grammar's rules get, without parsing anything.

A rung sorts the same events (a child with whether it is the last; a word) into finer or coarser
contexts. Relative frequencies give an unseen event no probability, so for comparing rungs each
context leans on a table that all rungs share: the event given only the plain label above it.
Both criteria are heuristics, and neither is a certificate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from errbound.arrays import Bools, Floats, Ints
from errbound.data.tree import Tree, as_trees
from errbound.errors import InputError
from errbound.language.grammar.counts import PreparedTrees, numbered
from errbound.language.grammar.model import (
    MAX_WORDS,
    Grammar,
    checked_length,
    checked_orders,
)
from errbound.language.grammar.parser import Progress, fingerprints
from errbound.wording import one_line, quoted

CRITERIA = "description", "likelihood"
VERTICAL = (1, 2, 3)
HORIZONTAL = (0, 1, 2, None)
_STRENGTHS = 4.0 ** np.arange(-1, 11)
_HELD_OUT = 0.1


@dataclass(frozen=True)
class GrammarRung:
    """`bits` is per word: of all the trees, or of those held out."""

    """One pair of orders that was tried. `bits` is per word: of all trees, or of those held out."""
    vertical: int
    horizontal: int | None
    rules: int
    bits: float


@dataclass(frozen=True)
class GrammarChoice:
    """The result of `choose_grammar`.

    Attributes
    ----------
    grammar
        The grammar with the winning orders.
    criterion
        What chose it: "description" or "likelihood".
    ladder
        Each pair of orders that was tried, with its bits.

    Examples
    --------
    >>> from errbound import Tree, choose_grammar
    >>> trees = [Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP bark{i})))") for i in range(40)]
    >>> choose_grammar(trees, vertical=[1, 2], horizontal=[1]).criterion
    'description'
    """

    grammar: Grammar
    criterion: str
    ladder: tuple[GrammarRung, ...]

    def __repr__(self) -> str:
        return one_line(self, f"{self.grammar!r}, of {len(self.ladder):,} tried")


def choose_grammar(
    trees: Sequence[Tree],
    valid: Sequence[Tree] | None = None,
    *,
    criterion: str | None = None,
    vertical: Sequence[int] = VERTICAL,
    horizontal: Sequence[int | None] = HORIZONTAL,
    max_words: int = MAX_WORDS,
    progress: Progress = None,
) -> GrammarChoice:
    """Fit `trees` with the pair of orders that takes the fewest bits.

    "description" is the length of a Bayesian mixture code for `trees`. "likelihood" is that of
    `valid`, or else of the last tenth of `trees`, given the rest; it is the default with `valid`.

    Parameters
    ----------
    trees
        The training trees.
    valid
        Held-out trees, for the criterion "likelihood".
    criterion
        "description" or "likelihood".
    vertical, horizontal
        The orders to choose from. `Grammar` says what they mean.
    max_words
        A longer sentence gets a flat tree. The time to parse is cubic in the length.
    progress
        Called with the number of steps done and their total.

    Returns
    -------
    GrammarChoice
        The `grammar`, and the score of every pair that was tried.

    Examples
    --------
    >>> from errbound import Tree, choose_grammar
    >>> trees = [Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP bark{i})))") for i in range(40)]
    >>> choose_grammar(trees, vertical=[1, 2], horizontal=[1]).grammar.vertical
    1
    """
    criterion = checked_criterion(criterion, valid is not None)
    orders = [checked_orders(v, h) for v in vertical for h in horizontal]
    if not orders:
        raise InputError("there is no grammar to try; give at least one order of each kind")
    checked_length(max_words)
    trees = as_trees(trees)
    valid_trees = [] if valid is None else as_trees(valid)
    training = PreparedTrees(trees)
    all_trees = training
    n_training = len(trees)
    if valid is not None:
        all_trees = PreparedTrees([*trees, *valid_trees])
    elif criterion == "likelihood":
        n_training -= max(int(n_training * _HELD_OUT), 1)
    held = np.arange(len(all_trees.is_tag)) >= all_trees.forest.starts[n_training]
    if criterion == "likelihood" and (held.all() or not held.any()):
        raise InputError("held-out likelihood needs trees to hold out; use the description length")

    label = all_trees.forest.label.astype(np.int64)
    links = all_trees.links
    tags = all_trees.is_tag
    nodes = links.parent >= 0
    child = (label * 2 + tags) * 2 + (links.after >= 0)
    children = _Events(label[links.parent[nodes]], child[nodes], held[nodes])
    words = _Events(label[tags], all_trees.tokens, held[tags])
    tokens = int(np.count_nonzero(held[tags])) or len(all_trees.tokens)
    rungs = []
    for done, (ancestors, siblings) in enumerate(orders, 1):
        symbols = all_trees.symbols(ancestors, siblings)
        rule_bits, rules = children.bits(symbols.source[nodes])
        word_bits, _ = words.bits(symbols.symbol[tags])
        rungs.append(GrammarRung(ancestors, siblings, rules, (rule_bits + word_bits) / tokens))
        if progress:
            progress(done, len(orders))
    best = min(rungs, key=lambda rung: (round(rung.bits, 9), rung.rules))
    counts = training.counts(best.vertical, best.horizontal)
    seen = np.unique(fingerprints([*trees, *valid_trees]))
    grammar = Grammar(counts, best.vertical, best.horizontal, max_words, seen)
    return GrammarChoice(grammar, criterion, tuple(rungs))


def checked_criterion(criterion: str | None, has_valid: bool) -> str:
    if criterion is None:
        return "likelihood" if has_valid else "description"
    if criterion not in CRITERIA:
        raise InputError(
            f"there is no criterion {quoted(criterion)}; choose description or likelihood"
        )
    if has_valid and criterion == "description":
        raise InputError("the description length uses no held-out trees; leave them out")
    return criterion


class _Events:
    """Outcomes, each under a plain label, with the shared table's probability for each."""

    def __init__(self, plain: Ints, outcomes: Ints, held: Bools) -> None:
        outcomes = numbered(outcomes)
        alphabet = int(outcomes.max()) + 1
        self.pair = numbered(plain * alphabet + outcomes)
        self.held = held
        seen = np.bincount(self.pair, ~held)[self.pair]
        self.shared = (seen + 1 / alphabet) / (np.bincount(plain, ~held)[plain] + 1)

    def bits(self, contexts: Ints) -> tuple[float, int]:
        """Return the code length given these contexts, and the number of rules that were seen."""
        cell = numbered(contexts * (int(self.pair.max()) + 1) + self.pair)
        seen = np.bincount(cell, ~self.held)
        held_out = np.bincount(cell, self.held)
        context = np.empty(len(seen), np.int64)
        shared = np.empty(len(seen))
        context[cell] = contexts
        shared[cell] = self.shared
        totals = np.bincount(context, seen)

        def nats(strength: float) -> float:
            prior: Floats = strength * shared
            if held_out.any():
                return float(-held_out @ np.log((seen + prior) / (totals[context] + strength)))
            whole = np.sum(gammaln(totals + strength) - gammaln(strength))
            return float(whole - np.sum(gammaln(seen + prior) - gammaln(prior)))

        least = min(map(nats, _STRENGTHS)) + np.log(len(_STRENGTHS))
        return float(least / np.log(2)), int(np.count_nonzero(seen))
