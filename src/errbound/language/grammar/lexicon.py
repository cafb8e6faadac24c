"""The probability of a word under each tag, with unknown words modelled by their shape.

The terminals are the words seen in training and one unknown word of each shape. Under every tag
their probabilities sum to 1. A tag's mass for novelty is its count of words seen once (the
Good-Turing estimate), shared among shapes as those words are. Half of a shape's share goes to
its unknown word and half to its rare words, so that these can take tags they were not seen with.
A tag that knows its parent is interpolated with the plain tag, as Witten and Bell do.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from errbound.arrays import Floats, Ints
from errbound.data.tree import composed
from errbound.language.grammar.counts import RuleCounts

RARE = 10  # occurrences, at most
_SHAPE_SUPPORT = 12  # words seen once, for a shape to be told from a coarser one
_LONGEST_SUFFIX = 3


def shapes(word: str) -> list[str]:
    """Return the word's shapes, from the finest to the one that all words have.

    >>> shapes("Sox9"), shapes("walking")
    (['Aa9', ''], ['a:ing', 'a:ng', 'a:g', 'a', ''])
    """
    has_upper = any(map(str.isupper, word))
    if not has_upper:
        shape = "a" if any(map(str.isalpha, word)) else "."
    elif not any(map(str.islower, word)):
        shape = "A"
    elif word[1:] == word[1:].lower():
        shape = "Aa"
    else:
        shape = "aA"
    if any(map(str.isdigit, word)):
        shape += "9"
    if "-" in word:
        shape += "-"
    longest = min(_LONGEST_SUFFIX, len(word) - 2)
    endings = (word[-size:] for size in range(longest, 0, -1))
    return [*(f"{shape}:{end}" for end in endings if end.isalpha()), shape, ""]


class Lexicon:
    """P(word | tag). Unless `smoothed`, it is the relative frequency, and 0 for an unknown word."""

    def __init__(self, counts: RuleCounts, smoothed: bool) -> None:
        self.words = {word: place for place, word in enumerate(counts.words)}
        self.plain_labels, self._plain = np.unique(counts.tag_labels, return_inverse=True)
        word, tag = counts.entries.T
        weights = counts.entry_counts
        rows = len(counts.words)
        tags = len(counts.tag_labels)
        by_plain = sparse.csr_array((weights, (word, self._plain[tag])))
        frequency = np.bincount(word, weights)
        rare = np.flatnonzero(frequency <= RARE)

        self.shapes, novelty = _novelty(counts.words, frequency, by_plain)
        self._shape = np.concatenate([np.zeros(rows, np.int64), np.arange(len(self.shapes))])
        self._shape[rare] = [self._shape_of(counts.words[place]) for place in rare.tolist()]
        rare_per_shape = np.bincount(self._shape[rare], minlength=len(self.shapes))
        self._share = np.concatenate([np.zeros(rows), np.where(rare_per_shape > 0, 0.5, 1.0)])
        self._share[rare] = 0.5 / rare_per_shape[self._shape[rare]]
        self._novelty = novelty if smoothed else np.zeros_like(novelty)
        self._plain_totals = by_plain.sum(axis=0) + self._novelty.sum(axis=0)

        self.terminals = rows + len(self.shapes)
        by_plain.resize((self.terminals, len(self.plain_labels)))
        self._by_plain = by_plain
        self._by_tag = sparse.csr_array((weights, (word, tag)), shape=(self.terminals, tags))
        totals = np.bincount(tag, weights)
        types = np.bincount(tag)
        split = np.bincount(self._plain)[self._plain] > 1
        self._tag_weight = np.where(split, 1 / (totals + types), 0)
        self._plain_weight = np.where(split, types * self._tag_weight, 1)

    def _shape_of(self, word: str) -> int:
        return next(self.shapes[shape] for shape in shapes(word) if shape in self.shapes)

    def terminal(self, word: str) -> int:
        """Return a word's number, or its shape's if it is unknown.

        An unknown word in title case stands for its lower-case form, if that is known.
        """
        word = composed(word)
        number = self.words.get(word)
        if number is None and word.istitle():
            number = self.words.get(word.lower())
        if number is None:
            return len(self.words) + self._shape_of(word)
        return number

    def terminals_of(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self.terminal, words), np.int64, len(words))

    def probabilities(self, terminals: Ints) -> Floats:
        """Return P(terminal | tag), of shape (terminals, tags)."""
        plain = self._plain_counts(terminals) / self._plain_totals
        refined = self._by_tag[terminals].toarray() * self._tag_weight
        return np.asarray(refined + plain[:, self._plain] * self._plain_weight)

    def likeliest_labels(self, terminals: Ints) -> Ints:
        """Return the label that each terminal has most often."""
        return np.asarray(self.plain_labels[self._plain_counts(terminals).argmax(axis=1)])

    def _plain_counts(self, terminals: Ints) -> Floats:
        novel = self._novelty[self._shape[terminals]] * self._share[terminals, None]
        return np.asarray(self._by_plain[terminals].toarray() + novel)


def _novelty(
    words: Sequence[str], frequency: Floats, by_plain: sparse.csr_array
) -> tuple[dict[str, int], Floats]:
    """Return the shapes that are told apart, and each one's count of novel words by plain tag."""
    once = np.flatnonzero(frequency <= 1)
    novel = once if len(once) else np.arange(len(words))
    chains = [shapes(words[place]) for place in novel.tolist()]
    support = Counter(shape for chain in chains for shape in chain)
    kept = sorted(shape for shape, size in support.items() if size >= _SHAPE_SUPPORT or not shape)
    number = {shape: place for place, shape in enumerate(kept)}
    finest, within = np.zeros((2, len(kept), by_plain.shape[1]))
    for chain, tags in zip(chains, by_plain[novel].toarray() > 0, strict=True):
        places = [number[shape] for shape in chain if shape in number]
        finest[places[0]] += tags
        within[places] += tags
    # One more word of each shape, tagged as those within it are, so that none is impossible.
    novelty = finest + within / within.sum(axis=1, keepdims=True)
    return number, novelty if len(once) else novelty / novelty.sum()
