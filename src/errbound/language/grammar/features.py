"""What a reranker sees of a parse. A feature is a 64-bit hash of a template and what fills it.

The hashes depend on the words and labels alone, so they mean the same under every grammar.
Stored weights are found by them: a template may be added, but never changed.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from errbound.arrays import Ints
from errbound.compiled import compiled
from errbound.data.tree import composed
from errbound.language.grammar.forest import FlatTrees, Links, find_heads
from errbound.language.grammar.lexicon import shapes
from errbound.language.grammar.parser import Parses, Words

PER_NODE = 32  # more than the features that a node gives, as a phrase and as a child
_EDGE = 1  # stands for what lies beyond a sentence or a rule
_DEPTH = {"-LRB-": 1, "[": 1, "-LSB-": 1, "-RRB-": -1, "]": -1, "-RSB-": -1}


def hashed(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@lru_cache(maxsize=2**16)
def _word(word: str) -> tuple[int, int, int]:
    word = composed(word)
    return hashed(word.lower()), hashed(shapes(word)[0]), _DEPTH.get(word, 0)


def word_table(sentence: Sequence[str]) -> Ints:
    """Return rows of (word, shape, brackets open after it), with an edge before and after."""
    edge = _EDGE, _EDGE, 0
    table = np.array([edge, *map(_word, sentence), edge], np.int64)
    table[:, 2] = np.cumsum(table[:, 2])
    return table


def label_hashes(forest: FlatTrees) -> Ints:
    """Return each node's label's hash."""
    return np.asarray(np.array([hashed(name) for name in forest.names], np.int64)[forest.label])


CONJUNCTION = hashed("CC")


@compiled
def _mix(state: int, value: int) -> int:
    bits = (np.uint64(state) ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(bits ^ bits >> np.uint64(29))  # type: ignore[return-value]


@compiled
def _key(template: int, a: int, b: int, c: int, d: int) -> int:
    return _mix(_mix(_mix(_mix(_mix(0, template), a), b), c), d)


@compiled
def _band(length: int) -> int:
    """Put a length in one of a few bands."""
    if length < 6:
        return length
    if length < 10:
        return 6
    if length < 20:
        return 7
    return 8


@compiled
def write_features(
    root: int,
    end: int,
    label: Ints,
    links: Links,
    head: Ints,
    leaf: Ints,
    words: Ints,
    out: Ints,
) -> int:
    """Write the features of the tree in `root:end`, with repeats, and return their number."""
    parent, before, after, first, stop = links
    word, shape, depth = words[:, 0], words[:, 1], words[:, 2]
    tag = np.full(len(words), _EDGE, np.int64)  # like `word`, it has word i at i + 1
    for node in range(root, end):
        if head[node] < 0:
            tag[stop[node]] = label[node]
    n = 0
    for node in range(root, end):
        kind = label[node]
        above = label[parent[node]] if node > root else _EDGE
        left = first[node] + 1
        right = stop[node]
        head_word = stop[leaf[node]]
        if head[node] < 0:  # a word with its tag
            out[n] = _key(1, kind, word[left], 0, 0)
            out[n + 1] = _key(2, kind, shape[left], tag[left - 1], 0)
            out[n + 2] = _key(3, kind, word[left], above, 0)
            n += 3
            continue
        rule = _mix(0, kind)
        child = node + 1
        length = _band(right - left + 1)
        while child >= 0:
            rule = _mix(rule, label[child])
            side = int(child > head[node]) - int(child < head[node])
            previous = label[before[child]] if before[child] >= 0 else _EDGE
            out[n] = _key(4, kind, previous, label[child], side)  # a bigram of the rule
            n += 1
            if before[child] >= 0:  # the words at the split
                out[n] = _key(5, kind, previous, label[child], word[first[child]])
                out[n + 1] = _key(6, kind, previous, label[child], word[first[child] + 1])
                n += 2
            if side:  # a head and its modifier
                other = stop[leaf[child]]
                arc = _key(7, kind, label[child], side, 0)
                out[n] = _key(8, arc, word[head_word], word[other], 0)
                out[n + 1] = _key(9, arc, word[head_word], tag[other], 0)
                out[n + 2] = _key(10, arc, tag[head_word], word[other], 0)
                out[n + 3] = _key(
                    11, arc, tag[head_word], tag[other], _band(abs(other - head_word))
                )
                n += 4
            if label[child] == CONJUNCTION and before[child] >= 0 and after[child] >= 0:
                first_conjunct = node + 1  # how alike the first and last conjuncts are
                last_conjunct = after[child]
                x, y = stop[leaf[first_conjunct]], stop[leaf[last_conjunct]]
                gap = _band(
                    abs(
                        stop[first_conjunct]
                        - first[first_conjunct]
                        - stop[last_conjunct]
                        + first[last_conjunct]
                    )
                )
                alike = (word[x] == word[y]) + 2 * (shape[x] == shape[y]) + 4 * (tag[x] == tag[y])
                out[n] = _key(12, label[first_conjunct], label[last_conjunct], gap, 0)
                out[n + 1] = _key(
                    13, kind, alike, int(tag[left] == tag[first[last_conjunct] + 1]), 0
                )
                n += 2
            child = after[child]
        out[n] = _key(14, rule, 0, 0, 0)
        out[n + 1] = _key(15, rule, above, 0, 0)
        out[n + 2] = _key(16, rule, word[head_word], 0, 0)
        out[n + 3] = _key(17, kind, above, tag[head_word], 0)
        out[n + 4] = _key(18, kind, length, min(len(words) - 2 - right, 2), 0)
        out[n + 5] = _key(19, kind, word[left - 1], 0, 0)
        out[n + 6] = _key(20, kind, word[left], 0, 0)
        out[n + 7] = _key(21, kind, word[right], 0, 0)
        out[n + 8] = _key(22, kind, word[right + 1], 0, 0)
        out[n + 9] = _key(23, kind, tag[left - 1], tag[left], 0)
        out[n + 10] = _key(24, kind, tag[right], tag[right + 1], 0)
        out[n + 11] = _key(25, kind, tag[left - 1], tag[right + 1], length)
        out[n + 12] = _key(26, int(depth[right] != depth[left - 1]), 0, 0, 0)  # splits a bracket
        n += 13
    return n


class ListFeatures(NamedTuple):
    """The features of k-best lists, as a sparse matrix with a row for each parse.

    Each list has its own columns, named by `keys`. A value is a parse's count of a feature less the
    list's rounded mean count. That moves all the scores in a list alike, and leaves a small share
    of the numbers to store.
    """

    keys: Ints
    values: Ints
    columns: Ints
    sizes: Ints  # of the rows

    def matrix(self, vocabulary: Ints) -> Any:
        """Return the rows with a column for each of these sorted keys. Other features are lost."""
        places = np.searchsorted(vocabulary, self.keys)
        known = places < len(vocabulary)
        known[known] = vocabulary[places[known]] == self.keys[known]
        kept = known[self.columns]
        starts = np.append(0, np.cumsum(self.sizes))
        kept_starts = np.append(0, np.cumsum(kept))[starts].astype(np.int32)
        columns = places.astype(np.int32)[self.columns[kept]]
        shape = len(self.sizes), len(vocabulary)
        return sparse.csr_array((self.values[kept], columns, kept_starts), shape=shape)


def list_features(parses: Parses, sentences: Sequence[Words]) -> ListFeatures:
    """Return the features that tell apart the parses of each sentence."""
    forest = parses.forest
    links = forest.links()
    label = label_hashes(forest)
    head, leaf = find_heads(forest, links)
    parts = []
    n_columns = 0
    for place, sentence in enumerate(sentences):
        roots = forest.starts[parses.starts[place] : parses.starts[place + 1] + 1]
        keys, counts = _count(roots, label, links, head, leaf, word_table(sentence))
        order = np.flatnonzero(counts.any(axis=1))
        order = order[np.argsort(keys[order])]
        values, columns, sizes = _sparse(counts, order, n_columns)
        parts.append(ListFeatures(keys[order], values, columns, sizes))
        n_columns += len(order)
    keys, values, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
    return ListFeatures(keys, values, columns, sizes)


@compiled
def _count(
    roots: Ints, label: Ints, links: Links, head: Ints, leaf: Ints, words: Ints
) -> tuple[Ints, Ints]:
    """Return the distinct features of a list, and each one's value in each parse."""
    trees = len(roots) - 1
    features = np.empty(PER_NODE * (roots[-1] - roots[0]), np.int64)
    ends = np.zeros(trees + 1, np.int64)
    for tree in range(trees):
        out = features[ends[tree] :]
        size = write_features(roots[tree], roots[tree + 1], label, links, head, leaf, words, out)
        ends[tree + 1] = ends[tree] + size
    # Replace each feature by its number among the distinct ones, through an open hash table.
    slots = 2
    while slots <= ends[-1]:
        slots *= 2
    table = np.zeros(slots, np.int32)
    keys = np.empty(ends[-1], np.int64)
    distinct = 0
    for at in range(ends[-1]):
        slot = features[at] & (slots - 1)
        while table[slot] and keys[table[slot] - 1] != features[at]:
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            keys[distinct] = features[at]
            distinct += 1
            table[slot] = distinct
        features[at] = table[slot] - 1
    counts = np.zeros((distinct, trees), np.int16)
    totals = np.zeros(distinct, np.int64)
    for tree in range(trees):
        for at in range(ends[tree], ends[tree + 1]):
            counts[features[at], tree] += 1
            totals[features[at]] += 1
    for feature in range(distinct):
        usual = (2 * totals[feature] + trees) // (2 * trees)
        for tree in range(trees):
            counts[feature, tree] -= usual
    return keys[:distinct], counts


@compiled
def _sparse(counts: Ints, order: Ints, first_column: int) -> tuple[Ints, Ints, Ints]:
    """Return the values, columns and row sizes of the counts that are not 0, a row a parse."""
    room = len(order) * counts.shape[1] + 1
    size = 0
    values = np.empty(room, np.int16)
    columns = np.empty(room, np.int32)
    sizes = np.empty(counts.shape[1], np.int64)
    for tree in range(counts.shape[1]):
        before = size
        for column in range(len(order)):
            values[size] = counts[order[column], tree]
            columns[size] = first_column + column
            size += values[size] != 0
        sizes[tree] = size - before
    return values[:size].copy(), columns[:size].copy(), sizes
