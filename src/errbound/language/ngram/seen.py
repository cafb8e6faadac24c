"""Recognising the text that a model was made from.

Fresh text repeats some sentences too ("thank you ."), and logs or forms repeat most of theirs,
so a match proves nothing. What gives reuse away is a match of a kind that does not recur, or
more matches than the model's own text would lead one to expect.
"""

import hashlib
import math
from typing import Self

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data.state import State, require, require_array
from errbound.language.ngram.corpus import Corpus

_CHANCE = 0.001  # the most that the model's probabilities of all leaked sentences add up to
_SELDOM = 0.01  # the share of long sentences that may have a twin in the model's own text
_MOST_LEAKED = 0.1
_MOST_EXCESS = 0.2
_FALSE_ALARM = 1e-6


class SeenSentences(State, frozen=True):
    """Hashes of the sentences that were counted or held out."""

    fingerprints: Ints  # distinct and sorted
    sentences: int
    singletons: int  # sentences that occur once
    long: int  # sentences of this many words or more seldom occur twice
    texts: dict[str, str]  # "training" or "held-out", by the hash of the whole text

    def __post_init__(self) -> None:
        require_array(self.fingerprints, np.int64, [None], "fingerprints")
        require(0 <= self.singletons <= len(self.fingerprints) <= self.sentences, "fingerprints")
        require(len(self.fingerprints) > 0 and max(self.sentences, self.long) < 2**53, "sentences")
        require(self.long > 0 and set(self.texts.values()) <= {"training", "held-out"}, "sentences")

    @classmethod
    def of(cls, text: Corpus, valid: Corpus | None = None) -> Self:
        uses = {"training": text} if valid is None else {"held-out": valid, "training": text}
        fingerprints = np.concatenate([corpus.fingerprints for corpus in uses.values()])
        lengths = np.concatenate([corpus.lengths for corpus in uses.values()])
        distinct, places, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
        excess = np.bincount(lengths, (counts[places] > 1) - _SELDOM)
        from_here_on = np.append(np.cumsum(excess[::-1])[::-1], 0)
        long = 1 + int(np.argmax(from_here_on[1:] <= 0))
        texts = {_text_hash(corpus): use for use, corpus in uses.items()}
        return cls(distinct, len(fingerprints), int(np.count_nonzero(counts == 1)), long, texts)

    def leaked(self, text: Corpus, bits: Floats) -> Bools:
        """Mark the seen sentences that are too long and too improbable to recur by chance.

        `bits` is each one's code length. A mark depends on the model and that sentence alone.
        """
        improbable = bits > math.log2(len(self.fingerprints) / _CHANCE)
        return self._has(text) & improbable & (text.lengths >= self.long)

    def reuse(self, text: Corpus, leaked: Bools | None = None) -> str | None:
        """Say why the text is plainly not fresh, if it is not."""
        use = self.texts.get(_text_hash(text))
        if use:
            return f"this is the model's own {use} text"
        repeats = int(np.count_nonzero(self._has(text)))
        n_leaked = 0 if leaked is None else len(np.unique(text.fingerprints[leaked]))
        if n_leaked > _MOST_LEAKED * len(text) or self._too_many(repeats, len(text)):
            return (
                f"the model's training or held-out text has {repeats:,} of these {len(text):,} "
                "sentences, more than chance explains"
            )
        return None

    def _has(self, text: Corpus) -> Bools:
        places = np.searchsorted(self.fingerprints[:-1], text.fingerprints)
        return np.asarray(self.fingerprints[places] == text.fingerprints)

    def _too_many(self, repeats: int, sentences: int) -> bool:
        """Compare the share of new sentences with its Good-Turing estimate."""
        new = 1 - repeats / sentences
        expected = self.singletons / self.sentences
        if new >= expected * (1 - _MOST_EXCESS):
            return False
        from scipy.stats import hypergeom

        # A longer text than the model's own makes the estimate no surer.
        drawn = min(sentences, self.sentences)
        novel = math.ceil(new * drawn)
        chance = hypergeom.cdf(novel, drawn + self.sentences, novel + self.singletons, drawn)
        return bool(chance < _FALSE_ALARM)


def _text_hash(text: Corpus) -> str:
    """Hash the sentences in no order."""
    return hashlib.sha256(np.sort(text.fingerprints).astype("<i8").tobytes()).hexdigest()
