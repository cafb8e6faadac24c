"""What every parser does: a tree for each sentence, in batches, with notices of flat ones."""

import warnings
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.certified import Certified
from errbound.data.tree import Tree, as_words, composed
from errbound.errors import InputError, Notice
from errbound.language.grammar.forest import FlatTrees
from errbound.wording import counted
from errbound.workers import run_each

_BATCH = 64  # sentences

Words = tuple[str, ...]
Progress = Callable[[int, int], None] | None
T = TypeVar("T")


class Parses(NamedTuple):
    """Sentence s has the trees `starts[s]:starts[s + 1]`, the best first, and at least one.

    Where `flat` is true its one tree is flat, with a score of 0.
    """

    forest: FlatTrees
    starts: Ints
    scores: Floats
    flat: Bools

    def behind(self) -> Floats:
        """Return each tree's score less the best of its list."""
        best = np.repeat(self.scores[self.starts[:-1]], np.diff(self.starts))
        return np.asarray(self.scores - best)

    def first_highest(self, values: Floats) -> Ints:
        """Return the tree of each list that has the highest value, or the first of several."""
        return np.array([low + values[low:high].argmax() for low, high in pairwise(self.starts)])


class Parser(Certified, ABC):
    """A model that gives each sentence a tree: a grammar, or a grammar with a reranker."""

    max_words: int
    loss: str | None = None  # that it was trained to lower, if it reranks
    seen: Ints  # the `fingerprints` of the sentences that shaped it, which can certify nothing

    @abstractmethod
    def pick(self, sentences: Sequence[Words]) -> tuple[Parses, Ints]:
        """Return the trees that were weighed for a few sentences, and the one picked for each."""

    def parse(
        self, sentences: Iterable[Sequence[str]], *, n_jobs: int = 1, progress: Progress = None
    ) -> list[Tree]:
        """Return each sentence's best tree. A sentence is a list of words, or spaced text.

        One that is too long or has no parse gets a flat tree, and there is a `Notice`.
        """
        words = as_sentences(sentences)
        trees = []
        flat = []
        for batch, is_flat in in_batches(self._trees, words, n_jobs, progress):
            trees += batch
            flat += is_flat.tolist()
        for notice in flat_notices(words, flat, self.max_words):
            warnings.warn(notice, Notice, stacklevel=2)
        return trees

    def _trees(self, sentences: Sequence[Words]) -> tuple[list[Tree], Bools]:
        parses, picked = self.pick(sentences)
        return list(map(parses.forest.tree, picked.tolist(), sentences)), parses.flat


def as_sentences(sentences: Iterable[Sequence[str]]) -> list[Words]:
    if isinstance(sentences, str) or not isinstance(sentences, Iterable):
        raise InputError("give a list of sentences, even if there is only one")
    return [as_words(sentence) for sentence in sentences]


def fingerprints(trees: Iterable[Tree]) -> Ints:
    """Return a 32-bit hash of each tree's words."""
    texts = (composed(" ".join(tree.words)).encode(errors="surrogatepass") for tree in trees)
    return np.fromiter(map(zlib.crc32, texts), np.int64)


def in_batches(
    work: Callable[[Sequence[Any]], T], items: Sequence[Any], n_jobs: int, progress: Progress
) -> Iterator[T]:
    """Apply `work` to the items a few at a time, in order. Compiled code shares the threads."""
    if not isinstance(n_jobs, int) or n_jobs == 0:
        raise InputError(f"the number of jobs cannot be {n_jobs}; give 1 or more, or -1 for all")
    starts = range(0, len(items), _BATCH)
    calls = ((work, (items[start : start + _BATCH],)) for start in starts)
    for done, result in enumerate(run_each(calls, n_jobs, prefer="threads"), 1):
        if progress:
            progress(min(done * _BATCH, len(items)), len(items))
        yield result


def flat_notices(sentences: Sequence[Words], flat: Sequence[bool], max_words: int) -> list[str]:
    """Say how many sentences got a flat tree, for each cause."""
    places = [place for place, is_flat in enumerate(flat) if is_flat]
    long = [place for place in places if len(sentences[place]) > max_words]
    causes = {
        f"of more than {counted(max_words, 'word')}": long,
        "that the grammar cannot parse": sorted(set(places).difference(long)),
    }
    return [
        f"A flat tree was given to {counted(len(affected), 'sentence')} {cause} "
        f"(the first is number {affected[0] + 1:,})."
        for cause, affected in causes.items()
        if affected
    ]
