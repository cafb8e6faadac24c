"""One round of gradient boosting, compiled: a tree on binned columns, and the update.

One tree serves all classes, with a vector in each leaf. `gradients` lays out `slopes`.

With one output, a column may have a direction. At each split on it, all the leaves on one side are
then kept at or below a value, and all on the other at or above it. Two rows that differ in that
column alone part at such a split or not at all, so the tree is monotone in it.
"""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import draw_to_front, in_place, inner
from errbound.tabular.learners.trees import LEAF, TreeArrays, goes_right
from errbound.tabular.learners.vectorised import add_four, fetch

_LEAST_GAIN = 1e-4
_LARGEST_STEP = 4.0
_BLOCK = 128  # rows that stay in the first cache
_AHEAD = 12  # rows; those of a node lie scattered, so each is fetched before its turn
_LINE, _MOST_FETCHED = 32, 128  # bins in a line of the cache, and fetched of one row


class Damping(NamedTuple):
    """What holds a tree back."""

    rate: float = 0.2
    ridge: float = 0.3  # on leaf values
    least_rows: int = 3  # in a leaf


class Grower:
    """Grows trees on `bins`, each on `tried` of its columns, and keeps the arrays to work in."""

    def __init__(
        self,
        bins: Ints,
        offsets: Ints,
        numeric: int,
        outputs: int,
        depth: int,
        tried: int,
        damping: Damping,
        directions: Ints | None,
    ) -> None:
        self._damping = damping
        self._directions = None if directions is None else directions.astype(np.float32)
        self._bins, self._numeric, self._depth = bins, numeric, depth
        self._sizes, self._tried = np.diff(offsets), tried
        self._columns = np.arange(bins.shape[1], dtype=np.int32)
        self._most_cells = int(np.sort(self._sizes)[::-1][:tried].sum())
        self._work = (
            np.zeros(tried + 1, np.int32),
            np.empty((depth + 2, 4), np.int32),
            np.empty(len(bins), np.int32),
            np.empty((2, outputs + 2), np.float32) if outputs > 1 else None,
            damping,
            self._directions,
        )
        self._steps = np.empty((2 ** (depth + 1), 4), np.uint32)
        self._leaf_of = np.empty(len(bins), np.uint32)

    def add_tree(
        self,
        shaping: Ints,
        filling: Ints,
        weights: Floats,
        slopes: Floats,
        curves: Floats,
        margins: Floats,
        state: Array,
    ) -> TreeArrays:
        """Grow a tree on the rows `shaping`, and add it to all rows' margins.

        The rows `filling` give the leaves their values. Their slopes carry the `weights`.
        """
        bins, numeric, depth, leaf_of = self._bins, self._numeric, self._depth, self._leaf_of
        columns, tree = self._columns.copy(), np.empty((3, len(self._steps)), np.int32)
        draw_to_front(columns, 0, self._tried, state)
        sums = np.empty((depth + 2, self._most_cells, slopes.shape[1]), np.float32)
        nodes = _grow(bins, numeric, self._sizes, columns, shaping, slopes, tree, sums, *self._work)
        _find_leaves(bins, numeric, tree, nodes, depth, self._steps, leaf_of)
        values = np.zeros(((nodes + 1) // 2, margins.shape[1]), np.float32)
        curvature = values.copy()
        _sum_leaves(leaf_of, filling, weights, slopes, curves, values, curvature)
        if self._directions is None:
            _free_steps(values, curvature, self._damping)
        else:
            work = np.empty((nodes, 4))
            _ordered_steps(tree, self._directions, values, curvature, self._damping, work)
        _add_steps(leaf_of, values, margins)
        return TreeArrays(tree[0, :nodes], tree[1, :nodes], tree[2, :nodes], values)


@in_place
def _grow(
    bins: Ints,
    numeric: int,
    sizes: Ints,
    columns: Ints,
    rows: Ints,
    slopes: Floats,
    tree: Ints,
    sums: Floats,
    cells: Ints,
    stack: Ints,
    spare: Ints,
    work: Floats | None,
    damping: Damping,
    directions: Floats | None,
) -> int:
    """Write each node's feature, cut and link down a column of `tree`. Return the nodes' number.

    It goes depth first. A waiting node is (node, first row, rows, level), and the histogram at
    its place in the stack is its own. The first `columns` are tried, as far as `cells` has room.
    """
    for j in range(len(cells) - 1):
        cells[j + 1] = cells[j] + sizes[columns[j]]
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, len(rows), 0
    top, nodes, leaves, is_new = 0, 1, 0, True
    while top >= 0:
        node, first, n, level = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        f, at, may_split = LEAF, 0, level < len(stack) - 2
        if is_new & may_split:
            _histogram(bins, rows[first : first + n], columns, cells, slopes, sums, top)
        if may_split & (n >= 2 * damping.least_rows):
            if work is None:  # settled before compiling, so a table waits for one search alone
                f, at = _split_for_one(sums[top], columns, cells, numeric, damping, directions)
            else:
                f, at = _split_for_many(sums[top], columns, cells, numeric, damping, work)
        tree[0, node], tree[1, node], is_new = f, at, f != LEAF
        if f == LEAF:
            tree[2, node], leaves, top = leaves, leaves + 1, top - 1
            continue
        n_left = n_right = 0
        for place in range(first, first + n):
            fetch(bins, rows[min(place + 2 * _AHEAD, first + n - 1)] * bins.shape[1] + f)
            row = rows[place]
            side = goes_right(bins[row, f], at, f < numeric)
            rows[first + n_left] = spare[n_right] = row
            n_left, n_right = n_left + 1 - side, n_right + side
        for place in range(n_right):
            rows[first + n_left + place] = spare[place]
        # The smaller child goes on top, and so is counted next.
        left, right = top + (n_left <= n_right), top + (n_left > n_right)
        stack[left, 0], stack[left, 1], stack[left, 2] = nodes, first, n_left
        stack[right, 0], stack[right, 1], stack[right, 2] = nodes + 1, first + n_left, n_right
        stack[left, 3] = stack[right, 3] = level + 1
        tree[2, node], nodes, top = nodes, nodes + 2, top + 1
    return nodes


@inner
def _histogram(
    bins: Ints, rows: Ints, columns: Ints, cells: Ints, slopes: Floats, stacked: Floats, top: int
) -> None:
    """Sum the rows of `slopes` by bin at `top`, and leave the rest of the parent's sums below it.

    Unsigned indices spare the test for negative ones.
    """
    length, width, sums = bins.shape[1], slopes.shape[1], stacked[top]
    used, flat, parent = cells[-1] * width, sums.flat, stacked[top - 1].flat
    for cell in range(used):
        flat[cell] = 0
    for place in range(len(rows)):
        row, soon = rows[place], rows[min(place + _AHEAD, len(rows) - 1)]
        for j in range(0, min(length + _LINE - 1, _MOST_FETCHED), _LINE):
            fetch(bins, soon * length + j)
        fetch(slopes, soon * width)
        i = np.uint64(row)
        if width == 4:
            for j in range(len(cells) - 1):
                add_four(sums, 4 * (cells[j] + bins[i, np.uint64(columns[j])]), slopes, 4 * row)
        else:
            for j in range(len(cells) - 1):
                at = width * (cells[j] + bins[i, np.uint64(columns[j])])
                for k in range(0, width, 4):
                    add_four(sums, at + k, slopes, width * row + k)
    for cell in range(used * (top > 0)):
        parent[cell] -= flat[cell]


@inner
def _split_for_many(
    sums: Floats, columns: Ints, cells: Ints, numeric: int, damping: Damping, work: Floats
) -> tuple[int, int]:
    """Return the feature and bin with the greatest gain, or LEAF if none gains."""
    outputs = work.shape[1] - 2
    whole, left = work[0], work[1]
    whole[:] = 0
    for cell in range(cells[1]):
        for k in range(outputs + 2):
            whole[k] += sums[cell, k]
    best, best_feature, best_bin = np.float32(0), LEAF, 0
    for k in range(outputs):
        best += whole[k] * whole[k]
    ridge, least = np.float32(damping.ridge), damping.least_rows
    best = best / (whole[outputs] + ridge) + np.float32(_LEAST_GAIN)
    for j in range(len(cells) - 1):
        keep = np.float32(columns[j] < numeric)  # a category stands alone against the rest
        left[:] = 0
        for cell in range(cells[j], cells[j + 1]):
            if sums[cell, outputs + 1] == 0:
                continue
            curve = left[outputs] = keep * left[outputs] + sums[cell, outputs]
            n = left[outputs + 1] = keep * left[outputs + 1] + sums[cell, outputs + 1]
            squares_left = squares_right = np.float32(0)
            for k in range(outputs):
                slope = left[k] = keep * left[k] + sums[cell, k]
                squares_left += slope * slope
                squares_right += (whole[k] - slope) * (whole[k] - slope)
            gain = squares_left / (curve + ridge) + squares_right / (whole[outputs] - curve + ridge)
            if gain > best and least <= n <= whole[outputs + 1] - least:
                best, best_feature, best_bin = gain, columns[j], cell - cells[j]
    return best_feature, best_bin


@inner
def _split_for_one(
    sums: Floats,
    columns: Ints,
    cells: Ints,
    numeric: int,
    damping: Damping,
    directions: Floats | None,
) -> tuple[int, int]:
    """Make the same search for one output, with its sums in registers.

    A split that goes against its column's direction is passed over.
    """
    zero, ridge, least = np.float32(0), np.float32(damping.ridge), np.float32(damping.least_rows)
    all_slope = all_curve = all_n = zero
    for cell in range(cells[1]):
        all_slope, all_curve = all_slope + sums[cell, 0], all_curve + sums[cell, 1]
        all_n += sums[cell, 2]
    best = all_slope * all_slope / (all_curve + ridge) + np.float32(_LEAST_GAIN)
    best_feature, best_bin = LEAF, 0
    for j in range(len(cells) - 1):
        slope = curve = n = zero
        column, is_category = sums[cells[j] : cells[j + 1]], columns[j] >= numeric
        for cell in range(len(column)):
            if is_category:
                slope = curve = n = zero
            slope, curve, n = slope + column[cell, 0], curve + column[cell, 1], n + column[cell, 2]
            rest = all_slope - slope
            gain = slope * slope / (curve + ridge) + rest * rest / (all_curve - curve + ridge)
            if gain > best and (column[cell, 2] != 0) & (n >= least) & (n <= all_n - least):
                if directions is not None:
                    rise = rest / (all_curve - curve + ridge) - slope / (curve + ridge)
                    if rise * directions[columns[j]] < 0:
                        continue
                best, best_feature, best_bin = gain, columns[j], cell
    return best_feature, best_bin


@in_place
def _find_leaves(
    bins: Ints, numeric: int, tree: Ints, nodes: int, depth: int, steps: Ints, leaves: Ints
) -> None:
    """Find each row's leaf, a level at a time and with no branch to mispredict.

    A step is a column, a span of its bins to send left (the lowest, and how many more), and the
    left child. A leaf sends all of them back to itself.
    """
    for node in range(nodes):
        f, cut = tree[0, node], tree[1, node]
        is_leaf, lowest = f == LEAF, cut * (f >= numeric)
        steps[node, 0], steps[node, 1] = f + is_leaf, lowest
        steps[node, 2], steps[node, 3] = (2**16, node) if is_leaf else (cut - lowest, tree[2, node])
    for start in range(0, len(bins), _BLOCK):
        block, reached = bins[start : start + _BLOCK], leaves[start : start + _BLOCK]
        for i in range(len(block)):
            reached[i] = 0
        for _ in range(depth):
            for i in range(len(block)):
                at = reached[i]
                above = np.uint32(block[i, steps[at, 0]] - steps[at, 1])
                reached[i] = steps[at, 3] + (above > steps[at, 2])
        for i in range(len(block)):
            reached[i] = tree[2, reached[i]]


@in_place
def _sum_leaves(
    leaf_of: Ints,
    rows: Ints,
    weights: Floats,
    slopes: Floats,
    curves: Floats,
    values: Floats,
    curvature: Floats,
) -> None:
    """Add the slopes of `rows` to their leaves' `values`, and their curves to `curvature`."""
    outputs = values.shape[1]
    for place in range(len(rows)):
        one = np.uint32(rows[place])
        for k in range(outputs):
            values[leaf_of[one], k] += slopes[one, k] / weights[one]
            curvature[leaf_of[one], k] += curves[one, k]


@in_place
def _ordered_steps(
    tree: Ints,
    directions: Floats,
    values: Floats,
    curvature: Floats,
    damping: Damping,
    work: Floats,
) -> None:
    """Turn each leaf's sums into a damped Newton step, within what the directions allow.

    `work` has a row for each node: its slope, its curvature, and its least and greatest step.
    """
    for node in range(len(work) - 1, -1, -1):
        link = tree[2, node]
        if tree[0, node] == LEAF:
            work[node, 0], work[node, 1] = values[link, 0], curvature[link, 0]
        else:
            work[node, 0] = work[link, 0] + work[link + 1, 0]
            work[node, 1] = work[link, 1] + work[link + 1, 1]
    work[0, 2], work[0, 3] = -_LARGEST_STEP, _LARGEST_STEP
    for node in range(len(work)):
        f, link = tree[0, node], tree[2, node]
        low, high = work[node, 2], work[node, 3]
        if f == LEAF:
            values[link, 0] = damping.rate * _step_within(work[node], low, high, damping)
            continue
        work[link, 2] = work[link + 1, 2] = low
        work[link, 3] = work[link + 1, 3] = high
        if directions[f] != 0:
            lower, upper = (link, link + 1) if directions[f] > 0 else (link + 1, link)
            below = _step_within(work[lower], low, high, damping)
            above = _step_within(work[upper], low, high, damping)
            work[lower, 3] = work[upper, 2] = (below + above) / 2


@inner
def _step_within(sums: Floats, low: float, high: float, damping: Damping) -> float:
    return min(max(float(sums[0]) / (sums[1] + damping.ridge), low), high)


@in_place
def _free_steps(values: Floats, curvature: Floats, damping: Damping) -> None:
    """Turn each leaf's sums into a damped Newton step."""
    outputs = values.shape[1]
    for leaf in range(len(values)):
        for k in range(outputs):
            step = values[leaf, k] / (curvature[leaf, k] + damping.ridge)
            values[leaf, k] = damping.rate * max(-_LARGEST_STEP, min(_LARGEST_STEP, step))


@in_place
def _add_steps(leaf_of: Ints, values: Floats, margins: Floats) -> None:
    for i in range(len(margins)):
        for k in range(margins.shape[1]):
            margins[i, k] += values[leaf_of[i], k]
