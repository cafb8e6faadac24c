"""Sentences and their trees from a known grammar, few enough to be summed over."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from errbound.arrays import Array, Ints
from errbound.bounds import checks
from errbound.data.tree import Tree, as_words
from errbound.errors import InputError
from errbound.simulate.distribution import (
    DRAWS,
    Distribution,
    Expectation,
    Loss,
    Seed,
    generator,
    losses_of,
    normalised,
)
from errbound.wording import counted, quoted

MOST_TREES = 200_000
Rules = Mapping[tuple[str, tuple[str, ...]], float]
Lexicon = Mapping[tuple[str, str], float]


class SourceGrammar(Distribution):
    """A probabilistic context-free grammar, given that a sentence has at most `longest` words.

    An input is a tuple of words, and its label is a rooted `Tree`. The Bayes rule picks among
    the trees that the grammar gives a sentence.

    Parameters
    ----------
    rules
        Weights by (phrase, children). Those of each phrase are scaled to a sum of 1.
    lexicon
        Weights by (tag, word), scaled likewise.
    start
        The phrase that every tree has at its top.
    longest
        The most words that a sentence may have.

    Attributes
    ----------
    trees, probabilities
        Every tree that can be drawn, and its chance.
    sentences
        The distinct sentences.

    Examples
    --------
    >>> from errbound.simulate import SourceGrammar
    >>> source = SourceGrammar({("S", ("S", "S")): 1, ("S", ("A",)): 3}, {("A", "a"): 1}, longest=3)
    >>> len(source.sentences), len(source.trees), str(source.bayes_error)
    (3, 4, '0.0280 (exact)')
    """

    def __init__(self, rules: Rules, lexicon: Lexicon, start: str = "S", longest: int = 8) -> None:
        longest = checks.count("longest", longest, low=1, high=100)
        chart = _Chart(rules, lexicon)
        derived = [pair for words in range(1, longest + 1) for pair in chart.trees(start, words)]
        if not derived:
            raise InputError(
                f"{quoted(start)} yields no sentence of at most {counted(longest, 'word')}; raise "
                "`longest`"
            )
        self.trees = _objects([tree.rooted() for tree, _ in derived])
        self.probabilities = normalised("the trees' chances", [chance for _, chance in derived], 1)
        self._parses: dict[tuple[str, ...], list[int]] = {}
        for place, tree in enumerate(self.trees):
            self._parses.setdefault(tree.words, []).append(place)
        self.sentences = _objects(list(self._parses))
        number = {words: place for place, words in enumerate(self._parses)}
        self._sentence_of: Ints = np.array([number[tree.words] for tree in self.trees])

    def sample(self, rows: int, seed: Seed = 0) -> tuple[Array, Array]:
        rows = checks.count("rows", rows, low=1)
        drawn = generator(seed).choice(len(self.trees), rows, p=self.probabilities)
        return self.sentences[self._sentence_of[drawn]], self.trees[drawn]

    def bayes_rule(self, X: Any, loss: Loss | None = None) -> Array:
        sentences = [as_words(sentence) for sentence in X]
        best = {words: self._best(words, loss) for words in set(sentences)}
        return _objects([best[words] for words in sentences])

    def _best(self, words: tuple[str, ...], loss: Loss | None) -> Any:
        if words not in self._parses:
            raise InputError(f"the source never says {quoted(' '.join(words))}")
        trees = self.trees[self._parses[words]]
        chances = self.probabilities[self._parses[words]]
        if loss is None or len(trees) == 1:
            return trees[chances.argmax()]
        table = losses_of(loss, np.tile(trees, len(trees)), np.repeat(trees, len(trees)))
        return trees[np.argmin(table.reshape(len(trees), -1) @ chances)]

    def expected_loss(
        self, predictor: Any, loss: Loss | None = None, *, draws: int = DRAWS, seed: Seed = 0
    ) -> Expectation:
        """Return the exact mean loss of a function of sentences, or of an object with `parse`."""
        parse = getattr(predictor, "parse", getattr(predictor, "predict", predictor))
        parses = parse(self.sentences.copy()) if callable(parse) else None
        if (
            not isinstance(parses, Sequence | np.ndarray)
            or len(parses) != len(self.sentences)
            or not all(isinstance(tree, Tree) for tree in parses)
        ):
            raise InputError("the predictor must take a list of sentences and return their trees")
        rooted = _objects([tree.rooted() for tree in parses])[self._sentence_of]
        return Expectation(math.fsum(self.probabilities * losses_of(loss, self.trees, rooted)))


class _Chart:
    """Lists the trees of each symbol over each number of words, with their probabilities."""

    def __init__(self, rules: Rules, lexicon: Lexicon) -> None:
        self.rules = _by_left_side("rules", rules)
        self.words = _by_left_side("lexicon", lexicon)
        both = sorted(self.rules.keys() & self.words.keys())
        if both:
            raise InputError(f"{quoted(both[0])} is both a tag and a phrase; rename one of them")
        for left, right in rules:
            if isinstance(right, str) or not right:
                raise InputError(f"a rule of {quoted(left)} needs a tuple of one or more children")
        self.known: dict[tuple[str, int], list[tuple[Tree, float]] | None] = {}
        self.made = 0

    def trees(self, symbol: str, words: int) -> list[tuple[Tree, float]]:
        if (symbol, words) not in self.known:
            self.known[symbol, words] = None
            self.known[symbol, words] = list(self._expand(symbol, words))
        trees = self.known[symbol, words]
        if trees is None:  # it is still being expanded
            raise InputError(f"{quoted(symbol)} expands to itself alone; break that cycle of rules")
        return trees

    def _expand(self, symbol: str, words: int) -> Iterator[tuple[Tree, float]]:
        if symbol not in self.rules and symbol not in self.words:
            raise InputError(f"no rule or word expands {quoted(symbol)}; add one")
        if words == 1:
            yield from ((Tree.leaf(symbol, w), chance) for w, chance in self.words.get(symbol, ()))
        for right, chance in self.rules.get(symbol, ()):
            for children, below in self._rows(right, words):
                self.made += 1
                if self.made > MOST_TREES:
                    raise InputError(
                        f"the grammar has over {MOST_TREES:,} trees and subtrees; lower `longest`, "
                        "or use fewer words"
                    )
                yield Tree.node(symbol, children), chance * below

    def _rows(self, symbols: Sequence[str], words: int) -> Iterator[tuple[list[Tree], float]]:
        """Yield each sequence of trees for `symbols` that covers so many words, and its chance."""
        if len(symbols) == 1:
            yield from (([tree], chance) for tree, chance in self.trees(symbols[0], words))
            return
        for first in range(1, words - len(symbols) + 2):
            heads = self.trees(symbols[0], first)
            if not heads:
                continue
            for rest, rest_chance in self._rows(symbols[1:], words - first):
                for tree, chance in heads:
                    yield [tree, *rest], chance * rest_chance


def _by_left_side(name: str, weights: Any) -> dict[str, list[tuple[Any, float]]]:
    """Return each left side's expansions, with weights scaled to a sum of 1."""
    if not isinstance(weights, Mapping) or not all(
        isinstance(key, tuple) and len(key) == 2 for key in weights
    ):
        raise InputError(f"{name} must map each pair (left side, right side) to its weight")
    given = defaultdict(list)
    for (left, right), weight in weights.items():
        given[left].append((right, checks.real("a weight", weight, 1e-100, 1e100)))
    totals = {left: math.fsum(weight for _, weight in pairs) for left, pairs in given.items()}
    return {left: [(right, w / totals[left]) for right, w in given[left]] for left in given}


def _objects(items: Sequence[Any]) -> Array:
    return np.fromiter(items, object, len(items))
