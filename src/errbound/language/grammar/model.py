"""A probabilistic context-free grammar, and parsing with it."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Self

import msgspec
import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.data.tree import Tree, as_trees, as_words
from errbound.errors import InputError, Notice
from errbound.io.archive import Archive
from errbound.language.grammar import chart
from errbound.language.grammar.chart import log_scores, tables_of
from errbound.language.grammar.counts import (
    PreparedTrees,
    RuleCounts,
    check_counts,
    counts_of_rules,
)
from errbound.language.grammar.forest import FlatTrees
from errbound.language.grammar.k_best import k_best
from errbound.language.grammar.lexicon import Lexicon
from errbound.language.grammar.parser import (
    Parser,
    Parses,
    Progress,
    Words,
    as_sentences,
    fingerprints,
    flat_notices,
    in_batches,
)
from errbound.wording import counted

MAX_WORDS = 100
MOST_WORDS = 400
MOST_PARSES = 10_000
ARRAYS = 7  # in its file


class _GrammarHeader(msgspec.Struct):
    vertical: int
    horizontal: int | None
    max_words: int
    smoothed: bool
    states: int
    labels: tuple[str, ...]
    words: tuple[str, ...]
    digest: str


class Grammar(Parser):
    """A grammar estimated by relative frequency. Make one with `fit` or `from_rules`.

    Parameters
    ----------
    counts
        How often each rule was seen.
    vertical, horizontal, max_words
        Kept as the attributes of those names.
    seen
        Fingerprints of the training trees, by which a later score notices them.
    smoothed
        Whether the counts are smoothed, so that unseen words can be parsed.

    Attributes
    ----------
    vertical
        How many labels a phrase's symbol holds: 1 is its own, 2 adds its parent's.
    horizontal
        How many earlier siblings a child depends on. None is all of them.
    max_words
        A longer sentence gets a flat tree. The time to parse is cubic in the length.

    Examples
    --------
    >>> from errbound import Grammar, Tree
    >>> grammar = Grammar.fit([Tree.from_text("(S (NP (NNS dogs)) (VP (VBP bark)))")])
    >>> print(grammar.parse(["cats bark"])[0])
    (ROOT (S (NP (NNS cats)) (VP (VBP bark))))
    """

    kind = "grammar"
    certificate_ = None  # a grammar is certified by scoring it on fresh trees

    def __init__(
        self,
        counts: RuleCounts,
        vertical: int,
        horizontal: int | None,
        max_words: int,
        seen: Ints,
        smoothed: bool = True,
    ) -> None:
        self.vertical, self.horizontal = checked_orders(vertical, horizontal)
        self.max_words = checked_length(max_words)
        self.counts = counts
        self.seen = seen
        self.smoothed = smoothed
        self.tables = tables_of(counts)
        self.lexicon = Lexicon(counts, smoothed)

    @classmethod
    def fit(
        cls,
        trees: Sequence[Tree],
        vertical: int = 2,
        horizontal: int | None = 2,
        *,
        max_words: int = MAX_WORDS,
    ) -> Self:
        """Count the rules and words of all the trees, however long."""
        vertical, horizontal = checked_orders(vertical, horizontal)
        trees = as_trees(trees)
        counts = PreparedTrees(trees).counts(vertical, horizontal)
        return cls(counts, vertical, horizontal, max_words, np.unique(fingerprints(trees)))

    @classmethod
    def from_rules(
        cls,
        rules: Mapping[tuple[str, Sequence[str]], float],
        lexicon: Mapping[tuple[str, str], float],
        start: str = "S",
        *,
        max_words: int = MAX_WORDS,
    ) -> Self:
        """Take the weights of (phrase, children) and (tag, word), normalised but not smoothed."""
        counts = counts_of_rules(rules, lexicon, start)
        return cls(counts, 1, None, max_words, np.zeros(0, np.int64), smoothed=False)

    def __repr__(self) -> str:
        sizes = counted(len(self.counts.rules), "rule"), counted(len(self.counts.words), "word")
        orders = f"vertical={self.vertical}, horizontal={self.horizontal}"
        return f"<Grammar: {orders}, {', '.join(sizes)}>"

    def to_archive(self) -> Archive:
        """Only counts are stored. The probabilities follow from them."""
        counts = self.counts
        header = _GrammarHeader(
            vertical=self.vertical,
            horizontal=self.horizontal,
            max_words=self.max_words,
            smoothed=self.smoothed,
            states=counts.states,
            labels=counts.labels,
            words=counts.words,
            digest=self.digest(),
        )
        arrays = [
            counts.phrase_labels,
            counts.tag_labels,
            counts.rules,
            counts.rule_counts,
            counts.entries,
            counts.entry_counts,
            self.seen,
        ]
        stored = [np.ascontiguousarray(array) for array in arrays]
        return Archive({"grammar": msgspec.to_builtins(header)}, stored, {})

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str]) -> Self:
        header = msgspec.convert(archive.manifest["grammar"], _GrammarHeader)
        phrases, tags, rules, rule_counts, entries, entry_counts, seen = archive.arrays[:ARRAYS]
        counts = RuleCounts(
            header.labels,
            header.words,
            phrases,
            header.states,
            tags,
            rules,
            rule_counts,
            entries,
            entry_counts,
        )
        check_counts(counts)
        if seen.ndim != 1 or seen.dtype != np.int64:
            raise ValueError("its record of sentences is malformed")
        try:
            grammar = cls(
                counts, header.vertical, header.horizontal, header.max_words, seen, header.smoothed
            )
        except InputError as error:
            raise ValueError(str(error)) from None
        if grammar.digest() != header.digest:
            raise ValueError("its grammar is not the one that was saved")
        return grammar

    def digest(self) -> str:
        counts = self.counts
        hasher = hashlib.sha256()
        arrays = [part for part in counts if isinstance(part, np.ndarray)]
        header = counts.labels, counts.words, counts.states, self.max_words, self.smoothed
        hasher.update(json.dumps([*header, [part.shape for part in arrays]]).encode())
        for part in arrays:
            hasher.update(part.astype("<f8").tobytes())
        return f"sha256:{hasher.hexdigest()}"

    def pick(self, sentences: Sequence[Words]) -> tuple[Parses, Ints]:
        parses = self.candidates(sentences, 1)
        return parses, parses.starts[:-1]

    def k_best(self, sentence: Sequence[str], k: int) -> list[tuple[Tree, float]]:
        """Return the k likeliest trees with their natural log probabilities, or all there are.

        The list is empty for a sentence that is too long or has no parse.
        """
        [parses] = self._lists(checks.count("k", k, 1, MOST_PARSES), [as_words(sentence)])
        return [(tree, score) for tree, score in parses if score is not None]

    def k_best_lists(
        self,
        sentences: Iterable[Sequence[str]],
        k: int,
        *,
        n_jobs: int = 1,
        progress: Progress = None,
    ) -> Iterator[list[tuple[Tree, float | None]]]:
        """Yield `k_best` of each sentence, but a flat tree with None in place of an empty list."""
        work = partial(self._lists, checks.count("k", k, 1, MOST_PARSES))
        words = as_sentences(sentences)
        flat = []
        for parses in chain.from_iterable(in_batches(work, words, n_jobs, progress)):
            flat.append(parses[0][1] is None)
            yield parses
        for notice in flat_notices(words, flat, self.max_words):
            warnings.warn(notice, Notice, stacklevel=2)

    def _lists(self, k: int, sentences: Sequence[Words]) -> list[list[tuple[Tree, float | None]]]:
        forest, starts, scores, flat = self.candidates(sentences, k)
        lists: list[list[tuple[Tree, float | None]]] = []
        for sentence, words in enumerate(sentences):
            places = range(starts[sentence], starts[sentence + 1])
            if flat[sentence]:
                lists.append([(forest.tree(place, words), None) for place in places])
            else:
                lists.append(
                    [(forest.tree(place, words), float(scores[place])) for place in places]
                )
        return lists

    def candidates(self, sentences: Sequence[Words], k: int) -> Parses:
        """Return the k best trees of each of a few sentences, as arrays."""
        longest = max((len(s) for s in sentences if len(s) <= self.max_words), default=0)
        try:
            room = chart.workspace(self.tables, longest)
        except MemoryError:
            raise InputError(
                f"the chart for {longest} words does not fit in memory; lower --max-words"
            ) from None
        terminals = [self.lexicon.terminals_of(words) for words in sentences]
        short = [part for part in terminals if len(part) <= self.max_words]
        distinct = np.unique(np.concatenate([[0], *short]))
        tags = log_scores(self.lexicon.probabilities(distinct))
        parts = []
        flat = np.zeros(len(sentences), bool)
        for place, words in enumerate(terminals):
            best = None
            if len(words) <= self.max_words:
                word_tags = np.ascontiguousarray(tags[np.searchsorted(distinct, words)])
                best = k_best(self.tables, chart.fill(self.tables, word_tags, room), k)
            if best is None or not len(best[0]):
                best = self._flat(words)
                flat[place] = True
            parts.append(best)
        scores, label, arity, sizes = map(np.concatenate, zip(*parts, strict=True))
        forest = FlatTrees(
            self.counts.labels, label, arity, np.concatenate([[0], np.cumsum(sizes)])
        )
        return Parses(forest, np.cumsum([0, *(len(part[0]) for part in parts)]), scores, flat)

    def _flat(self, terminals: Ints) -> tuple[Floats, Ints, Ints, Ints]:
        """Put every word, with its commonest tag, right under the root."""
        label = np.append(self.counts.phrase_labels[0], self.lexicon.likeliest_labels(terminals))
        arity = np.zeros(len(label), np.int32)
        arity[0] = len(terminals)
        return np.zeros(1), label.astype(np.int32), arity, np.array([len(label)])


def checked_orders(vertical: int, horizontal: int | None) -> tuple[int, int | None]:
    memory = None if horizontal is None else checks.count("horizontal", horizontal, 0, 100)
    return checks.count("vertical", vertical, 1, 5), memory


def checked_length(max_words: int) -> int:
    return checks.count("the most words to parse", max_words, 1, MOST_WORDS)
