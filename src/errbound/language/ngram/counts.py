"""Counting n-grams, and finding them again.

The n-grams of one length are a sorted array of keys. A key is context * size + word, where
`size` is that of the vocabulary and `context` is the place of the n-gram's first n - 1 words
among the n-grams that are one shorter. Unigrams all have the context 0, and every word has one.
No n-gram reaches across the start of a sentence.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.state import State, require, require_array
from errbound.language.ngram.corpus import START

ABSENT = -1


class Grams(State, frozen=True):
    """The n-grams of one length, and how often each was seen."""

    keys: Ints
    counts: Ints

    def __post_init__(self) -> None:
        require_array(self.keys, np.int64, [None], "n-grams")
        require_array(self.counts, np.int64, self.keys.shape, "counts")
        require(np.all(self.keys >= 0) and np.all(self.keys[1:] > self.keys[:-1]), "n-grams")
        require(np.all(self.counts >= 0), "counts")

    def find(self, keys: Ints) -> Ints:
        """Return the place of each key, or ABSENT."""
        if len(self.keys) == 0:
            return np.full(len(keys), ABSENT)
        places = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[places] == keys, places, ABSENT)

    def totals(self, size: int, contexts: int) -> Floats:
        """Return how often each context was followed by anything."""
        return np.bincount(self.keys // size, self.counts, minlength=contexts)


class Match(NamedTuple):
    """For each token, the place of its context and of the n-gram that it ends, or ABSENT."""

    contexts: Ints
    grams: Ints


def count_grams(tokens: Ints, size: int) -> Iterator[Grams]:
    """Yield the unigrams, the bigrams and so on without end."""
    yield Grams(np.arange(size), np.bincount(tokens[tokens != START], minlength=size))
    ends = np.arange(len(tokens) - 1)  # of each n-gram in the text
    places = tokens[:-1]  # of each among the n-grams of its length
    starts_sentence = np.append(tokens == START, True)
    while True:
        extendable = ~starts_sentence[ends + 1]
        ends = ends[extendable] + 1
        keys = places[extendable] * size + tokens[ends]
        keys, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        yield Grams(keys, counts)


def match(levels: Iterable[Grams], tokens: Ints, size: int) -> Iterator[Match]:
    """Yield what each length of n-gram knows of the tokens that are predicted: all but START."""
    predicted = tokens != START
    contexts = np.zeros(len(tokens), dtype=np.int64)
    for length, grams in enumerate(levels, 1):
        places = tokens if length == 1 else grams.find(contexts * size + tokens)
        yield Match(contexts[predicted], places[predicted])
        contexts = np.append(ABSENT, places[:-1])


def take(values: Floats, places: Ints) -> Floats:
    """Return the values at these places, and 0 where the place is ABSENT."""
    taken = np.zeros(len(places), dtype=values.dtype)
    present = places != ABSENT
    taken[present] = values[places[present]]
    return taken
