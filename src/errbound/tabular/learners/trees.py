"""A sum of decision trees in flat arrays: the stored form of forests and of boosting."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place, inner, plain
from errbound.data.graph import Tensor, TreeNodes, constant, reached_leaves
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.encoding import Layout

LEAF = -1
_BLOCK = 256  # rows that stay in the cache beside one tree


class TreeArrays(NamedTuple):
    """One tree, in the terms of `Trees`, with its root at node 0."""

    feature: Ints
    threshold: Floats
    link: Ints
    values: Floats


class Trees(State, frozen=True):
    """A row goes left if its number is at most the threshold, or its category equals it."""

    numeric: int  # features before this one are numbers
    roots: Ints  # (trees,)
    feature: Ints  # (nodes,), LEAF at a leaf
    threshold: Floats  # (nodes,)
    link: Ints  # (nodes,): the left child, with the right one after it; at a leaf, its values
    values: Floats  # (any, outputs)

    def check(self, layout: Layout, outputs: int) -> None:
        nodes = self.feature.size
        require_array(self.roots, np.int32, [None], "tree roots")
        require_array(self.feature, np.int32, [nodes], "tree features")
        require_array(self.threshold, np.float32, [nodes], "tree thresholds")
        require_array(self.link, np.int32, [nodes], "tree links")
        require_array(self.values, np.float32, [None, outputs], "leaf values")
        require(self.numeric == layout.numeric, "count of numeric features")
        require(np.all((self.roots >= 0) & (self.roots < nodes)), "tree roots")
        require(np.all((self.feature >= LEAF) & (self.feature < layout.width)), "tree features")
        # Children come after their parent, so every walk ends.
        at_leaf = (self.link >= 0) & (self.link < len(self.values))
        at_split = (self.link > np.arange(nodes)) & (self.link < nodes - 1)
        require(np.where(self.feature == LEAF, at_leaf, at_split).all(), "tree links")

    def total(self, x: Floats) -> Floats:
        """Return the sum of each row's leaves, of shape (rows, outputs)."""
        nodes = plain(self.feature), plain(self.threshold), plain(self.link)
        sums = np.zeros((len(x), self.values.shape[1]))
        places = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
        _add_leaves(x, self.numeric, plain(self.roots), *nodes, plain(self.values), *places, sums)
        return sums

    def to_graph(self, x: Tensor) -> Tensor:
        is_number = self.feature < self.numeric
        nodes = TreeNodes(
            self.roots, self.feature, self.threshold, is_number, self.link, self.link + 1
        )
        leaves = constant(self.values).take(reached_leaves(x, nodes), axis=0)
        return leaves.astype(np.float64).sum(axis=0)


def join(trees: Sequence[TreeArrays], numeric: int) -> Trees:
    roots = np.cumsum([0] + [len(tree.feature) for tree in trees[:-1]])
    first_values = np.cumsum([0] + [len(tree.values) for tree in trees[:-1]])
    sizes = [len(tree.feature) for tree in trees]
    feature, threshold, link, values = map(np.concatenate, zip(*trees, strict=True))
    link += np.where(feature == LEAF, np.repeat(first_values, sizes), np.repeat(roots, sizes))
    return Trees(numeric, roots.astype(np.int32), feature, threshold, link, values)


@inner
def goes_right(value: Any, threshold: Any, is_number: bool) -> Any:
    return value > threshold if is_number else value != threshold


@in_place
def _add_leaves(
    x: Floats,
    numeric: int,
    roots: Ints,
    feature: Ints,
    threshold: Floats,
    link: Ints,
    values: Floats,
    walking: Ints,
    reached: Ints,
    sums: Floats,
) -> None:
    """Move a block of rows down a tree in step, so that no row waits for memory or a branch.

    Unsigned indices spare the test for negative ones.
    """
    for start in range(0, len(x), _BLOCK):
        block, totals = x[start : start + _BLOCK], sums[start : start + _BLOCK]
        for root in roots:
            for i in range(len(block)):
                walking[i], reached[i] = i, root
            count = len(block) * (feature[root] != LEAF)
            while count:
                left = np.uint64(0)
                for place in range(count):
                    row = walking[place]
                    node = reached[row]
                    f = np.uint32(feature[node])
                    value, cut = block[row, f], threshold[node]
                    right = value > cut
                    if numeric < x.shape[1]:
                        right |= (value != cut) & (f >= numeric)
                    reached[row] = child = np.uint32(link[node] + right)
                    walking[left] = row
                    left += np.uint64(feature[child] != LEAF)
                count = np.int64(left)
            for k in range(values.shape[1]):
                for i in range(len(block)):
                    totals[i, k] += values[np.uint32(link[reached[i]]), k]
