"""The features of k-best lists, keeping only what tells a list's parses apart.

A value is a parse's count of a feature less the list's rounded mean count. That moves all the
scores in a list alike, and leaves a small share of the numbers to store.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from errbound.arrays import Ints
from errbound.compiled import compiled
from errbound.language.grammar import features
from errbound.language.grammar.features import PER_NODE, write_features
from errbound.language.grammar.forest import Links
from errbound.language.grammar.heads import find_heads
from errbound.language.grammar.parser import Parses, Words


class Described(NamedTuple):
    """A sparse matrix with a row for each parse. Each list has its own columns, named by `keys`."""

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
        ends = np.append(0, np.cumsum(kept))[np.append(0, np.cumsum(self.sizes))].astype(np.int32)
        parts = self.values[kept], places.astype(np.int32)[self.columns[kept]], ends
        return sparse.csr_array(parts, shape=(len(self.sizes), len(vocabulary)))


def describe(parses: Parses, sentences: Sequence[Words]) -> Described:
    forest = parses.forest
    links, label = forest.links(), features.label_hashes(forest)
    head, leaf = find_heads(forest, links)
    parts, used = [], 0
    for place, sentence in enumerate(sentences):
        roots = forest.starts[parses.starts[place] : parses.starts[place + 1] + 1]
        keys, counts = _count(roots, label, links, head, leaf, features.word_table(sentence))
        order = np.flatnonzero(counts.any(axis=1))
        order = order[np.argsort(keys[order])]
        parts.append((keys[order], *_sparse(counts, order, used)))
        used += len(order)
    return Described(*map(np.concatenate, zip(*parts, strict=True)))


@compiled
def _count(
    roots: Ints, label: Ints, links: Links, head: Ints, leaf: Ints, words: Ints
) -> tuple[Ints, Ints]:
    """Return the distinct features of a list, and each one's value in each parse."""
    trees = len(roots) - 1
    found, ends = (
        np.empty(PER_NODE * (roots[-1] - roots[0]), np.int64),
        np.zeros(trees + 1, np.int64),
    )
    for tree in range(trees):
        out = found[ends[tree] :]
        size = write_features(roots[tree], roots[tree + 1], label, links, head, leaf, words, out)
        ends[tree + 1] = ends[tree] + size
    slots = 2
    while slots <= ends[-1]:
        slots *= 2
    table, keys, distinct = np.zeros(slots, np.int32), np.empty(ends[-1], np.int64), 0
    for at in range(ends[-1]):
        slot = found[at] & (slots - 1)
        while table[slot] and keys[table[slot] - 1] != found[at]:
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            keys[distinct] = found[at]
            distinct += 1
            table[slot] = distinct
        found[at] = table[slot] - 1
    counts, totals = np.zeros((distinct, trees), np.int16), np.zeros(distinct, np.int64)
    for tree in range(trees):
        for at in range(ends[tree], ends[tree + 1]):
            counts[found[at], tree] += 1
            totals[found[at]] += 1
    for feature in range(distinct):
        usual = (2 * totals[feature] + trees) // (2 * trees)
        for tree in range(trees):
            counts[feature, tree] -= usual
    return keys[:distinct], counts


@compiled
def _sparse(counts: Ints, order: Ints, first_column: int) -> tuple[Ints, Ints, Ints]:
    room, size = len(order) * counts.shape[1] + 1, 0
    values, columns = np.empty(room, np.int16), np.empty(room, np.int32)
    sizes = np.empty(counts.shape[1], np.int64)
    for tree in range(counts.shape[1]):
        before = size
        for column in range(len(order)):
            values[size], columns[size] = counts[order[column], tree], first_column + column
            size += values[size] != 0
        sizes[tree] = size - before
    return values[:size].copy(), columns[:size].copy(), sizes
