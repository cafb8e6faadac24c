"""The interpolated model in back-off form, which scoring, prediction and export all read.

A stored n-gram has its full interpolated probability. Any other word after the same context
has the probability that the shorter context gives it, times the context's back-off weight.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.state import require
from errbound.language.ngram.corpus import END, START
from errbound.language.ngram.counts import ABSENT, Grams, Match, match
from errbound.language.ngram.training import Buckets


class BackoffTables:
    """Each n-gram's probability and each context's back-off weight, by length, shortest first.

    Raises ValueError if the levels do not fit together.
    """

    def __init__(self, levels: Sequence[Grams], buckets: Sequence[Buckets], size: int) -> None:
        require(len(levels) == len(buckets) > 0, "order")
        require(np.array_equal(levels[0].keys, np.arange(size)), "unigrams")
        require(levels[0].counts[START] == 0 < levels[0].counts[END], "unigrams")
        self.levels = levels
        self.size = size
        self.probabilities: list[Floats] = []  # of each n-gram
        self.backoffs: list[Floats] = []  # by each context
        self._suffixes: list[Ints] = []  # the place of each n-gram less its first word
        for k, (grams, weights) in enumerate(zip(levels, buckets, strict=True)):
            contexts, words = np.divmod(grams.keys, size)
            n_contexts = len(levels[k - 1].keys) if k else 1
            require(np.all(contexts < n_contexts), "contexts")
            if k == 0:
                suffixes = contexts
                shorter = (words != START) / (size - 1)
            else:
                require(np.all(words != START) and np.all(grams.counts > 0), "n-grams")
                suffixes = levels[k - 1].find(self._suffixes[-1][contexts] * size + words)
                require(np.all(suffixes != ABSENT), "n-grams")
                shorter = self.probabilities[-1][suffixes]
            totals = grams.totals(size, n_contexts)
            weight = weights.of(totals)
            direct = weight[contexts] * (grams.counts / totals[contexts])
            self.backoffs.append(1 - weight)
            self.probabilities.append(direct + self.backoffs[-1][contexts] * shorter)
            self._suffixes.append(suffixes)

    def matches(self, tokens: Ints) -> list[Match]:
        return list(match(self.levels, tokens, self.size))

    def bits(self, matches: Sequence[Match]) -> Floats:
        """Return the code length of each token."""
        bits = np.zeros(len(matches[0].grams))
        for k, (contexts, grams) in enumerate(matches):
            stored = grams != ABSENT
            missed = ~stored & (contexts != ABSENT)
            bits[stored] = -np.log2(self.probabilities[k][grams[stored]])
            bits[missed] -= np.log2(self.backoffs[k][contexts[missed]])
        return bits

    def guesses(self, matches: Sequence[Match]) -> Ints:
        """Return the likeliest word in the place of each token, from its context alone."""
        words = np.zeros(len(matches[0].contexts), dtype=np.int64)
        for best, (contexts, _) in zip(self._best, matches, strict=True):
            seen = contexts != ABSENT
            words[seen] = best[contexts[seen]]
        return words

    def distribution(self, contexts: Sequence[int]) -> Floats:
        """Return the probability of every word, given the place of each length of context."""
        probabilities = np.zeros(self.size)
        for k, context in enumerate(contexts):
            if context != ABSENT:
                keys = self.levels[k].keys
                first = context * self.size
                followers = slice(*np.searchsorted(keys, [first, first + self.size]))
                probabilities *= self.backoffs[k][context]
                probabilities[keys[followers] - first] = self.probabilities[k][followers]
        return probabilities

    @cached_property
    def _best(self) -> list[Ints]:
        """The likeliest word after each context. A tie goes to the first in the vocabulary.

        The words never seen after a context keep the order that the shorter context gave them.
        So the best word is one that was seen there, or else the shorter context's best. Only
        the four basic operations decide it, and those round alike on every machine.
        """
        best_by_length = []
        best = np.array([self.size])
        top = np.zeros(1)  # the probability of the best word
        for k, grams in enumerate(self.levels):
            contexts, words = np.divmod(grams.keys, self.size)
            shorter = self._suffixes[k - 1] if k else np.zeros(1, dtype=np.int64)
            inherited = top[shorter] * self.backoffs[k]
            top = inherited.copy()
            np.maximum.at(top, contexts, self.probabilities[k])
            best = np.where(inherited == top, best[shorter], self.size)
            winners = self.probabilities[k] == top[contexts]
            np.minimum.at(best, contexts[winners], words[winners])
            best_by_length.append(best)
        return best_by_length
