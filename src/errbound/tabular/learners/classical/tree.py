"""A decision tree, and its length in a prefix code."""

import math

import numpy as np

from errbound.arrays import Bools, Floats
from errbound.data.graph import Tensor, TreeNodes, constant, reached_leaves
from errbound.data.state import State, require
from errbound.tabular.learners.classical.grid import Grid, count_bits
from errbound.tabular.learners.encoding import Layout


class Leaf(State, frozen=True, tag="Leaf"):
    """Only the first commonest class is paid for. The counts just give probabilities."""

    counts: tuple[int, ...]


class Branch(State, frozen=True, tag="Split"):
    """Asks whether a number is above its one threshold, or a category among the codes."""

    feature: int
    places: tuple[int, ...]

    def holds(self, column: Floats, grid: Grid) -> Bools:
        if self.feature < grid.numeric:
            return np.asarray(column > self.places[0])
        wanted = np.zeros(grid.options(self.feature), dtype=bool)
        wanted[list(self.places)] = True
        return wanted[column.astype(np.intp)]

    def bits(self, grid: Grid) -> float:
        if self.feature < grid.numeric:
            return grid.test_bits(self.feature)
        return math.log2(grid.width) + subset_bits(grid.options(self.feature), len(self.places))


def subset_bits(codes: int, chosen: int) -> float:
    """Return the bits for how many codes are chosen, at least one, and then for which."""
    return count_bits(chosen - 1) + math.log2(math.comb(codes, chosen))


class DecisionTree(State, frozen=True, tag="DecisionTree"):
    """Nodes in preorder: a split, the subtree for yes, then the subtree for no."""

    basis: Grid
    nodes: tuple[Leaf | Branch, ...]

    @property
    def counts(self) -> Floats:
        """Of shape (leaves, classes)."""
        return np.array([node.counts for node in self.nodes if isinstance(node, Leaf)], float)

    def check(self, layout: Layout, classes: int) -> None:
        self.basis.check(layout)
        waiting = 1
        for node in self.nodes:
            require(waiting, "shape of tree")
            waiting += 1 if isinstance(node, Branch) else -1
            if isinstance(node, Leaf):
                require(len(node.counts) == classes and min(node.counts) >= 0, "leaf")
                continue
            require(0 <= node.feature < layout.width and node.places, "split")
            require(list(node.places) == sorted(set(node.places)), "split")
            require(
                node.places[0] >= 0 and node.places[-1] < self.basis.options(node.feature), "split"
            )
            require(node.feature >= layout.numeric or len(node.places) == 1, "split")
        require(waiting == 0, "shape of tree")

    def bits(self) -> float:
        """One bit says whether a node is a leaf. Then comes its class, or its question."""
        return math.fsum(
            1 + (math.log2(len(node.counts)) if isinstance(node, Leaf) else node.bits(self.basis))
            for node in self.nodes
        )

    def apply(self, features: Floats) -> Floats:
        """Return the logarithms of each row's smoothed class counts."""
        counts = self.counts
        leaf_of_row, waiting, leaves = (
            np.empty(len(features), np.intp),
            [np.arange(len(features))],
            0,
        )
        for node in self.nodes:
            rows = waiting.pop()
            if isinstance(node, Leaf):
                leaf_of_row[rows], leaves = leaves, leaves + 1
            else:
                yes = node.holds(features[rows, node.feature], self.basis)
                waiting += [rows[~yes], rows[yes]]
        return np.asarray(np.log(counts + 1 / counts.shape[1])[leaf_of_row])

    def to_graph(self, features: Tensor) -> Tensor:
        """Export `apply`. A table answers all the questions, and the tree reads those answers."""
        counts = self.counts
        scores = constant(np.log(counts + 1 / counts.shape[1]))
        branches = [node for node in self.nodes if isinstance(node, Branch)]
        if not branches:
            return scores
        offsets = self.basis.offsets
        tables = [b.holds(np.arange(np.diff(offsets)[b.feature]), self.basis) for b in branches]
        starts = np.cumsum([0, *map(len, tables[:-1])])
        bins = features.take([branch.feature for branch in branches]).astype(np.int64)
        answers = constant(np.concatenate(tables), np.float32).take(bins + starts, axis=0)
        return scores.take(reached_leaves(answers, self._as_nodes()), axis=0)

    def _as_nodes(self) -> TreeNodes:
        """Return it as a tree on the answers to its questions, which goes left for yes."""
        is_leaf = np.array([isinstance(node, Leaf) for node in self.nodes])
        places = np.arange(len(is_leaf))
        for_no = np.zeros(len(is_leaf), np.int64)
        waiting: list[int] = []
        for place in range(len(is_leaf) - 1):
            if is_leaf[place]:
                for_no[waiting.pop()] = place + 1
            else:
                waiting.append(place)
        return TreeNodes(
            roots=np.zeros(1, np.int64),
            feature=np.where(is_leaf, -1, np.cumsum(~is_leaf) - 1),
            threshold=np.ones(len(is_leaf)),
            is_number=np.zeros(len(is_leaf), bool),
            left=np.where(is_leaf, np.cumsum(is_leaf) - 1, places + 1),
            right=for_no,
        )
