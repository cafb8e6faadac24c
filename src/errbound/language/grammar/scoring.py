"""Labelled brackets by the conventions of evalb, and head dependencies.

The root and the tags are no brackets. Punctuation is left out of spans, and a bracket over
nothing else is dropped. PRT counts as ADVP. A bracket that occurs twice must be found twice.
What is punctuation is decided by the true tags, so a wrong tag never voids a sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import compiled
from errbound.data.tree import Tree, as_trees
from errbound.errors import InputError
from errbound.language.grammar.forest import PUNCTUATION, FlatTrees, Links, find_heads
from errbound.wording import counted, one_line, quoted

LOSSES = {"f1": "1 - bracket F1", "dependencies": "share of wrong heads"}
MATCHED, TRUE, PROPOSED, WRONG_HEADS, WORDS, WRONG_TAGS = range(6)


@dataclass(frozen=True)
class ParseScores:
    """The figures pool all sentences' brackets or words, as evalb does. `losses` keeps them apart.

    Attributes
    ----------
    counts
        A row for each sentence: brackets matched, true and proposed; then words with the wrong
        head, words, and words with the wrong tag, none of which counts punctuation.

    Examples
    --------
    >>> from errbound.language.grammar import Tree, score_trees
    >>> truth = Tree.from_text("(S (NP (DT the) (NN dog)) (VP (VBZ barks)))")
    >>> scores = score_trees([truth], [truth])
    >>> scores.exact_match, scores.dependency_error
    (1.0, 0.0)
    """

    counts: Ints

    def __repr__(self) -> str:
        return one_line(
            self, f"bracket F1 is {self.f1:.2%} on {counted(len(self.counts), 'sentence')}"
        )

    def _share(self, part: int, whole: int, otherwise: float) -> float:
        total = int(self.counts[:, whole].sum())
        return int(self.counts[:, part].sum()) / total if total else otherwise

    @property
    def precision(self) -> float:
        return self._share(MATCHED, PROPOSED, float(not self.counts[:, TRUE].any()))

    @property
    def recall(self) -> float:
        return self._share(MATCHED, TRUE, float(not self.counts[:, PROPOSED].any()))

    @property
    def f1(self) -> float:
        return 1 - float(ParseScores(self.counts.sum(axis=0, keepdims=True)).losses("f1")[0])

    @property
    def exact_match(self) -> float:
        return float(np.mean(self.losses("f1") == 0))

    @property
    def dependency_error(self) -> float:
        return self._share(WRONG_HEADS, WORDS, 0.0)

    @property
    def tag_error(self) -> float:
        return self._share(WRONG_TAGS, WORDS, 0.0)

    def losses(self, loss: str = "f1") -> Floats:
        """Return each sentence's 1 - F1, or share of wrong heads. With nothing to find it is 0."""
        if checked_loss(loss) == "f1":
            whole = self.counts[:, TRUE] + self.counts[:, PROPOSED]
            wrong = whole - 2 * self.counts[:, MATCHED]
        else:
            whole = self.counts[:, WORDS]
            wrong = self.counts[:, WRONG_HEADS]
        return np.asarray(wrong / np.maximum(whole, 1))

    def to_dict(self) -> dict[str, float]:
        names = "precision", "recall", "f1", "exact_match", "dependency_error", "tag_error"
        return {"sentences": len(self.counts)} | {name: getattr(self, name) for name in names}


def checked_loss(loss: str) -> str:
    if loss not in LOSSES:
        raise InputError(f"there is no loss {quoted(loss)}; choose f1 or dependencies")
    return loss


def score_trees(truth: Sequence[Tree], parsed: Sequence[Tree]) -> ParseScores:
    """Compare each parse with the true tree of the same words.

    Parameters
    ----------
    truth
        The true trees.
    parsed
        One parse for each, in the same order.

    Returns
    -------
    ParseScores
        Bracket precision, recall and F1, and the shares of wrong heads and tags.

    Examples
    --------
    >>> from errbound.language.grammar import Tree, score_trees
    >>> truth = Tree.from_text("(S (NP (DT the) (NN dog)) (VP (VBZ barks)))")
    >>> score_trees([truth], [Tree.from_text("(S (DT the) (NN dog) (VP (VBZ barks)))")]).f1
    0.8
    """
    truth, parsed = as_trees(truth), as_trees(parsed)
    if len(truth) != len(parsed) or not truth:
        raise InputError(
            f"there are {counted(len(truth), 'true tree')} and {counted(len(parsed), 'parse')}; "
            "give one parse for each tree"
        )
    for place, (true_tree, parse) in enumerate(zip(truth, parsed, strict=True), 1):
        if true_tree.words != parse.words:
            raise InputError(f"parse {place:,} has other words than its true tree; align the two")
    forest = FlatTrees.of([tree.rooted() for tree in parsed])
    return ParseScores(compare(truth, forest, np.arange(len(truth) + 1)))


def compare(truth: Sequence[Tree], forest: FlatTrees, starts: Ints) -> Ints:
    """Return the counts of every tree. Those in `starts[s]:starts[s + 1]` are of `truth[s]`."""
    true = FlatTrees.of([tree.rooted() for tree in truth], forest.names)
    names = true.names
    label_class = np.arange(len(names))
    if "PRT" in names and "ADVP" in names:
        label_class[names.index("PRT")] = names.index("ADVP")
    is_scored = np.array([name not in PUNCTUATION for name in names])
    return _compare(_with_heads(true), _with_heads(forest), starts, label_class, is_scored)


class _HeadedTrees(NamedTuple):
    """The arrays of `FlatTrees`, with the links and each node's head word."""

    label: Ints
    arity: Ints
    starts: Ints
    links: Links
    leaf: Ints


def _with_heads(forest: FlatTrees) -> _HeadedTrees:
    links = forest.links()
    _, leaf = find_heads(forest, links)
    return _HeadedTrees(forest.label, forest.arity, forest.starts, links, leaf)


@compiled
def _compare(
    truth: _HeadedTrees, parsed: _HeadedTrees, starts: Ints, label_class: Ints, is_scored: Array
) -> Ints:
    counts = np.zeros((starts[-1], 6), np.int64)
    for sentence in range(len(starts) - 1):
        nodes = slice(truth.starts[sentence], truth.starts[sentence + 1])
        tags = truth.label[nodes][truth.arity[nodes] == 0]
        before = np.zeros(len(tags) + 1, np.int64)  # how many words count, up to each
        for word in range(len(tags)):
            before[word + 1] = before[word] + is_scored[tags[word]]
        wanted, governors, _ = _brackets_and_heads(truth, sentence, before, label_class)
        for tree in range(starts[sentence], starts[sentence + 1]):
            brackets, heads, labels = _brackets_and_heads(parsed, tree, before, label_class)
            row = counts[tree]
            row[TRUE] = len(wanted)
            row[PROPOSED] = len(brackets)
            row[WORDS] = before[-1]
            at = 0
            for bracket in brackets:
                while at < len(wanted) and wanted[at] < bracket:
                    at += 1
                if at < len(wanted) and wanted[at] == bracket:
                    row[MATCHED] += 1
                    at += 1
            for word in range(len(tags)):
                if is_scored[tags[word]]:
                    row[WRONG_HEADS] += heads[word] != governors[word]
                    row[WRONG_TAGS] += labels[word] != tags[word]
    return counts


@compiled
def _brackets_and_heads(
    trees: _HeadedTrees, tree: int, before: Ints, label_class: Ints
) -> tuple[Ints, Ints, Ints]:
    """Return a tree's brackets as sorted numbers, and each word's governor (or -1) and tag."""
    label, arity, starts, links, leaf = trees
    parent, first, stop = links.parent, links.first, links.stop
    brackets = np.empty(starts[tree + 1] - starts[tree], np.int64)
    size = 0
    governors = np.full(len(before) - 1, -1)
    tags = np.empty(len(before) - 1, np.int64)
    for node in range(starts[tree] + 1, starts[tree + 1]):
        start, end = before[first[node]], before[stop[node]]
        if not arity[node]:
            tags[first[node]] = label[node]
        elif start < end:
            bracket = ((start + 1) * len(before) - end) * len(label_class) + label_class[
                label[node]
            ]
            place = size  # preorder is almost sorted already
            while place and brackets[place - 1] > bracket:
                brackets[place] = brackets[place - 1]
                place -= 1
            brackets[place] = bracket
            size += 1
        if leaf[node] != leaf[parent[node]]:
            governors[first[leaf[node]]] = first[leaf[parent[node]]]
    return brackets[:size], governors, tags
