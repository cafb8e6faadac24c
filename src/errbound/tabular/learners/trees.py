"""A sum of decision trees in flat arrays: the stored form of forests and of boosting."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import in_place, inner, plain
from errbound.data.graph import Tensor, TreeNodes, constant, reached_leaves
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.encoding import Layout

LEAF = -1
_BLOCK = 512  # rows that stay in the cache beside one tree
_FEW_ROWS, _FEW_NODES = 32, 400  # with more rows and fewer nodes, a sweep is quicker than a walk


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
        sizes = np.diff(self.roots, append=nodes)
        require(np.all(sizes > 0) and sizes.sum() == nodes, "tree roots")
        require(np.all((self.feature >= LEAF) & (self.feature < layout.width)), "tree features")
        # Children come after their parent and within its tree, so every row ends at a leaf.
        at_leaf = (self.link >= 0) & (self.link < len(self.values))
        ends = np.repeat(self.roots + sizes, sizes)
        at_split = (self.link > np.arange(nodes)) & (self.link < ends - 1)
        require(np.where(self.feature == LEAF, at_leaf, at_split).all(), "tree links")

    def total(self, x: Floats) -> Floats:
        """Return the sum of each row's leaves, of shape (rows, outputs)."""
        nodes = plain(self.feature), plain(self.threshold), plain(self.link)
        sums = np.zeros((len(x), self.values.shape[1]))
        places = np.empty((2, _BLOCK), np.int32)
        columns = np.empty((x.shape[1], min(len(x), _BLOCK)), np.float32)
        roots, values = plain(self.roots), plain(self.values)
        _add_leaves(x, self.numeric, roots, *nodes, values, places, columns, sums)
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


@inner
def sweep(
    column: Array, cut: Any, is_number: bool, node: Any, left: Any, right: Any, reached: Ints
) -> None:
    """Move on the rows that have `reached` a node. All are read, many in one instruction.

    The others get 0 added. An `if` would compile to a masked store, which on some processors
    takes four times as long.
    """
    if is_number:
        for i in range(len(reached)):
            child = right if column[i] > cut else left
            reached[i] += (child - node) * (reached[i] == node)
    else:
        for i in range(len(reached)):
            child = right if column[i] != cut else left
            reached[i] += (child - node) * (reached[i] == node)


@inner
def _walk(
    x: Floats,
    numeric: int,
    feature: Ints,
    threshold: Floats,
    link: Ints,
    walking: Ints,
    reached: Ints,
) -> None:
    """Move rows down a tree in step, so that none waits for memory or a branch.

    Unsigned indices spare the test for negative ones.
    """
    for i in range(len(x)):
        walking[i] = i
    count = len(x) * (feature[reached[0]] != LEAF)
    while count:
        left = np.uint64(0)
        for place in range(count):
            row = np.uint32(walking[place])
            node = np.uint32(reached[row])
            f = np.uint32(feature[node])
            value, cut = x[row, f], threshold[node]
            right = value > cut
            if numeric < x.shape[1]:
                right |= (value != cut) & (f >= numeric)
            reached[row] = child = np.uint32(link[node] + right)
            walking[left] = row
            left += np.uint64(feature[child] != LEAF)
        count = np.int64(left)


@in_place
def _add_leaves(
    x: Floats,
    numeric: int,
    roots: Ints,
    feature: Ints,
    threshold: Floats,
    link: Ints,
    values: Floats,
    places: Ints,
    columns: Floats,
    sums: Floats,
) -> None:
    """Take a block of rows through one tree after another."""
    for start in range(0, len(x), _BLOCK):
        block, totals = x[start : start + _BLOCK], sums[start : start + _BLOCK]
        reached = places[1, : len(block)]
        may_sweep = len(block) > _FEW_ROWS
        if may_sweep:
            for i in range(len(block)):
                for f in range(x.shape[1]):
                    columns[f, i] = block[i, f]
        for tree in range(len(roots)):
            root = roots[tree]
            end = roots[tree + 1] if tree + 1 < len(roots) else len(feature)
            reached[:] = root
            if may_sweep and end - root < _FEW_NODES:
                for node in range(root, end):
                    f, left, right = feature[node], link[node], np.int32(link[node] + 1)
                    if f != LEAF:
                        here = np.int32(node)
                        sweep(columns[f], threshold[node], f < numeric, here, left, right, reached)
            else:
                _walk(block, numeric, feature, threshold, link, places[0], reached)
            for i in range(len(block)):
                reached[i] = link[np.uint32(reached[i])]
            for k in range(values.shape[1]):
                for i in range(len(block)):
                    totals[i, k] += values[np.uint32(reached[i]), k]
