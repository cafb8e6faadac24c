"""Decision trees by leaves: grown by gain net of bits, and pruned by errors against bits."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.tabular.learners.classical.grid import Grid, make_grid
from errbound.tabular.learners.classical.rows import EncodedRows, FittedRung
from errbound.tabular.learners.classical.tree import Branch, DecisionTree, Leaf
from errbound.wording import counted

_MOST_LEAVES = 1024
_ORDERINGS = 3  # a category's codes are ordered by the share of each of the commonest classes


@dataclass
class _Node:
    counts: Ints
    split: Branch | None = None
    yes: int = 0  # the node for no is the next


class TreePlan:
    def __init__(self, prior: EncodedRows, units: int) -> None:
        self._grid = make_grid(prior, units)
        most = min(max(units // 4, 2), _MOST_LEAVES)
        self._leaves = sorted({min(round(1.15**power), most) for power in range(51)})
        self.size = len(self._leaves)

    def fit(self, rows: EncodedRows) -> Iterator[FittedRung]:
        features, y = rows.to_fit(self._grid)
        nodes = _grow(self._grid, features, y, rows.classes, self._leaves[-1])
        path, step = _pruning_path(nodes, self._grid), None
        for most in self._leaves:
            leaves, kept = max((entry for entry in path if entry[0] <= most), key=lambda e: e[0])
            name = counted(leaves, "leaf", "leaves")
            if step is None or step.name != name:
                step = FittedRung(name, _subtree(nodes, kept, self._grid))
            yield step


class _Splitter:
    """Finds a node's best question, over all features at once."""

    def __init__(self, grid: Grid, features: Floats, y: Ints, classes: int) -> None:
        from scipy.special import gammaln

        self.grid, self.classes, self.offsets = grid, classes, grid.offsets
        sizes = np.diff(self.offsets)
        self.feature = np.repeat(np.arange(grid.width), sizes)
        self.is_number, self.size = self.feature < grid.numeric, sizes[self.feature]
        self.place = np.arange(len(self.feature)) - self.offsets[self.feature]
        bins = features[:, : grid.width].astype(np.int64, order="C")
        self.cells = (bins + self.offsets[:-1]) * classes + y[:, None]
        whole = np.arange(max(len(y), sizes.max(initial=0)) + 2)
        self.n_log_n = whole * np.log2(np.maximum(whole, 1))
        self.log_factorial = gammaln(whole + 1) / math.log(2)

    def best(self, rows: Ints, totals: Ints) -> tuple[float, Branch | None]:
        """Return the bits that a split saves on the labels, less half its own price."""
        best: tuple[float, Branch | None] = (-np.inf, None)
        if totals.max() == len(rows) or not self.grid.width:
            return best
        counts = np.bincount(self.cells[rows].ravel(), minlength=len(self.feature) * self.classes)
        counts = counts.reshape(-1, self.classes)
        used = np.flatnonzero(counts.any(axis=1))
        present = np.flatnonzero(totals)
        counts, totals = counts[used][:, present], totals[present]
        feature, is_number, size = self.feature[used], self.is_number[used], self.size[used]
        first, last = np.searchsorted(feature, feature), np.searchsorted(feature, feature, "right")
        before = np.arange(len(used)) - first + 1
        chosen = np.maximum(np.minimum(before, last - first - before), 1)
        subset = self.log_factorial[size] - self.log_factorial[chosen]
        subset += np.log2(chosen * (chosen + 1)) - self.log_factorial[size - chosen]
        price = np.where(is_number, np.log2(np.maximum(size - 1, 1)), subset)
        orderings = min(_ORDERINGS, len(present) - (len(present) == 2)) if self.grid.sizes else 1
        for label in np.argsort(-totals, kind="stable")[:orderings]:
            key = np.where(is_number, used, counts[:, label] / counts.sum(axis=1))
            order = np.lexsort((key, feature))
            left = counts[order].cumsum(axis=0) - feature[:, None] * totals
            gains = self._length(totals) - self._length(left) - self._length(totals - left)
            gains = np.where(before < last - first, gains - price / 2, -np.inf)
            at = int(gains.argmax())
            if gains[at] > best[0]:
                places = self.place[used[order]].tolist()
                if is_number[at]:  # midway across any bins that are empty here
                    picked = [(places[at] + places[at + 1] - 1) // 2]
                else:
                    picked = min(places[first[at] : at + 1], places[at + 1 : last[at]], key=len)
                best = gains[at], Branch(int(feature[at]), tuple(sorted(map(int, picked))))
        return best

    def _length(self, counts: Ints) -> Floats:
        return np.asarray(self.n_log_n[counts.sum(axis=-1)] - self.n_log_n[counts].sum(axis=-1))


def _grow(grid: Grid, features: Floats, y: Ints, classes: int, leaves: int) -> list[_Node]:
    """Split the leaf that gains most, again and again."""
    splitter = _Splitter(grid, features, y, classes)
    nodes: list[_Node] = []
    waiting: list[tuple[float, int, Branch, Ints]] = []

    def add(rows: Ints) -> None:
        nodes.append(_Node(np.bincount(y[rows], minlength=classes)))
        gain, split = splitter.best(rows, nodes[-1].counts)
        if split:
            heapq.heappush(waiting, (-gain, len(nodes) - 1, split, rows))

    add(np.arange(len(y)))
    while waiting and len(nodes) < 2 * leaves - 1:
        _, number, split, rows = heapq.heappop(waiting)
        nodes[number].split, nodes[number].yes = split, len(nodes)
        yes = split.holds(features[rows, split.feature], grid)
        add(rows[yes])
        add(rows[~yes])
    return nodes


def _pruning_path(nodes: list[_Node], grid: Grid) -> list[tuple[int, set[int]]]:
    """Return nested subtrees as their leaves and splits, cutting the weakest link each time.

    A link is as strong as the errors that it saves per bit. So the path holds the subtree
    with the least errors + rate * bits for every rate, and a bound that rises with both is
    lowest on or near it.
    """
    parent, saved, bits = np.full(len(nodes), -1), np.zeros(len(nodes)), np.zeros(len(nodes))
    for number, node in reversed(list(enumerate(nodes))):
        if node.split:
            children = [node.yes, node.yes + 1]
            parent[children] = number
            right = sum(nodes[child].counts.max() for child in children) - node.counts.max()
            saved[number] = right + saved[children].sum()
            split_bits = 2 + math.log2(len(node.counts)) + node.split.bits(grid)
            bits[number] = split_bits + bits[children].sum()
    kept = {number for number, node in enumerate(nodes) if node.split}
    path = [(len(kept) + 1, set(kept))]
    while kept:
        splits = np.fromiter(sorted(kept, reverse=True), int)
        weakest = above = int(splits[np.argmin(saved[splits] / bits[splits])])
        while (above := parent[above]) >= 0:
            saved[above] -= saved[weakest]
            bits[above] -= bits[weakest]
        below = [weakest]
        while below:
            number = below.pop()
            if number in kept:
                kept.remove(number)
                below += [nodes[number].yes, nodes[number].yes + 1]
        path.append((len(kept) + 1, set(kept)))
    return path


def _subtree(nodes: list[_Node], kept: set[int], grid: Grid) -> DecisionTree:
    preorder: list[Leaf | Branch] = []
    waiting = [0]
    while waiting:
        number = waiting.pop()
        node = nodes[number]
        if number in kept and node.split:
            preorder.append(node.split)
            waiting += [node.yes + 1, node.yes]
        else:
            preorder.append(Leaf(tuple(node.counts.tolist())))
    return DecisionTree(grid, tuple(preorder))
