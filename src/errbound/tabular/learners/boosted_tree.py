"""One round of gradient boosting, compiled: a tree on binned columns, and the update.

One tree serves all classes, with a vector in each leaf. Its splits are chosen on a sample of the
rows and columns, and then all the rows give the leaves their values. A column of many bins is
read through wider ones, whose edges move from tree to tree. That is quicker, and smooths the sum.

With one output, a column may have a direction. At each split on it, all the leaves on one side are
then kept at or below a value, and all on the other at or above it. Two rows that differ in that
column alone part at such a split or not at all, so the tree is monotone in it.
"""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import draw_to_front, in_place, inner, uniform
from errbound.tabular.learners import gradients
from errbound.tabular.learners.trees import LEAF, TreeArrays, goes_right, sweep
from errbound.tabular.learners.vectorised import add_four, fetch

COARSE_BINS = 48  # about the most that a tree sees of a column of numbers
_LEAST_COLUMNS, _MOST_COLUMNS = 4, 200  # that a tree tries
_LEAST_GAIN = 1e-4
_LARGEST_STEP = 4.0
_BLOCK = 1024  # rows that stay in the first cache
_AHEAD = 12  # rows; those of a node lie scattered, so each is fetched before its turn
_LINE, _MOST_FETCHED = 32, 128  # bins in a line of the cache, and fetched of one row
_LANES = 4  # sums that are kept for a leaf, so that a row need not wait for the last one's
# What is known of each column that a tree tries.
_COLUMN, _IS_NUMBER, _DIRECTION, _SHIFT, _NUDGE, _FIRST_CELL = range(6)


class Growth(NamedTuple):
    """How a tree is grown, and what holds it back."""

    rate: float
    depth: int
    ridge: float  # on leaf values
    least_rows: int  # of the sample, in a leaf
    row_share: float = 0.8
    column_share: float = 0.5
    focus: float = 0.0  # as in `gradients.draw`


class Grower:
    """Grows trees on `bins`, of shape (columns, rows), and keeps the arrays to work in.

    Only the first `trained` rows shape the trees. `sizes` has each column's number of bins.
    """

    def __init__(
        self,
        bins: Ints,
        sizes: Ints,
        numeric: int,
        trained: int,
        outputs: int,
        growth: Growth,
        directions: Ints | None,
    ) -> None:
        self._bins, self._numeric, self._growth = bins, numeric, growth
        self._about = np.zeros((len(bins), 6), np.int32)
        self._about[:, _COLUMN] = np.arange(len(bins))
        self._about[:numeric, _IS_NUMBER] = 1
        self._about[:, _DIRECTION] = 0 if directions is None else directions
        self._about[:numeric, _SHIFT] = np.ceil(np.log2(sizes[:numeric] / COARSE_BINS)).clip(0)
        self._sizes, self._order = sizes.astype(np.int32), np.arange(len(bins), dtype=np.int32)
        wanted = np.clip(round(len(bins) * growth.column_share), _LEAST_COLUMNS, _MOST_COLUMNS)
        columns = min(int(wanted), len(bins))
        self._tried = np.zeros((columns + 1, 6), np.int32)

        width = (outputs + 5) // 4 * 4
        most_rows = int(growth.row_share * trained * 1.001) + 2
        most_cells = np.sort((sizes >> self._about[:, _SHIFT]) + 2)[-columns:].sum()
        self._most_nodes = 2 ** (growth.depth + 1)
        self._chances = np.empty(trained, np.float32)
        self._rows = np.empty(trained + 1, np.int32)
        self._sample = np.zeros((most_rows, width), np.float32)
        self._seen = np.empty((most_rows, columns), np.uint16)
        self._work = (
            np.empty((growth.depth + 2, most_cells * width), np.float32),
            np.empty((growth.depth + 2, 4), np.int32),
            np.empty(most_rows, np.int32),
            np.empty((2, outputs + 2), np.float32) if outputs > 1 else None,
        )
        self._reached = np.empty(bins.shape[1], np.uint16)
        self._lanes = np.empty((self._most_nodes, _LANES, 2), np.float32)
        self._nodes = np.empty((self._most_nodes, 4))

    def add_tree(self, slopes: Floats, curves: Floats, margins: Floats, state: Array) -> TreeArrays:
        """Grow a tree, and add it to all rows' margins. Its thresholds are numbers of bins."""
        rate, _, ridge, least_rows, row_share, _, focus = self._growth
        rows, sample, tried = self._rows, self._sample, self._tried
        luck = _draw_columns(self._about, self._sizes, self._order, state, tried)
        drawn = gradients.draw(slopes, curves, row_share, focus, luck, self._chances, rows, sample)
        seen = self._seen[:drawn]
        _look_at(self._bins, rows, tried, seen)
        tree = np.empty((3, self._most_nodes), np.int32)
        nodes = _grow(seen, sample, tried, ridge, least_rows, rows, tree, *self._work)
        feature, cut, link = tree[0, :nodes], tree[1, :nodes], tree[2, :nodes]
        _find_leaves(self._bins, self._numeric, feature, cut, link, self._reached)
        values = np.empty(((nodes + 1) // 2, len(margins)), np.float32)
        work = self._reached, self._lanes, self._nodes
        _fill_leaves(
            feature, link, self._about, slopes, curves, rate, ridge, *work, values, margins
        )
        return TreeArrays(feature, cut, link, values)


@in_place
def _draw_columns(about: Ints, sizes: Ints, order: Ints, state: Array, tried: Ints) -> float:
    """Fill `tried` with some columns, and where their wider bins start. Return one more draw."""
    draw_to_front(order, 0, len(tried) - 1, state)
    for j in range(len(tried) - 1):
        for fact in range(_NUDGE):
            tried[j, fact] = about[order[j], fact]
        tried[j, _NUDGE] = np.int32(uniform(state) * (1 << tried[j, _SHIFT]))
        last = (sizes[order[j]] - 1 + tried[j, _NUDGE]) >> tried[j, _SHIFT]
        tried[j + 1, _FIRST_CELL] = tried[j, _FIRST_CELL] + last + 1
    return uniform(state)


@in_place
def _look_at(bins: Ints, rows: Ints, tried: Ints, seen: Ints) -> None:
    """Copy the drawn rows' wider bins in the tried columns, so that they lie close together."""
    for start in range(0, len(seen), _BLOCK // 4):
        block = seen[start : start + _BLOCK // 4]
        some = rows[start:]
        for j in range(len(tried) - 1):
            column, nudge, shift = bins[tried[j, _COLUMN]], tried[j, _NUDGE], tried[j, _SHIFT]
            for i in range(len(block)):
                block[i, j] = (column[np.uint32(some[i])] + nudge) >> shift


@in_place
def _grow(
    seen: Ints,
    sample: Floats,
    tried: Ints,
    ridge: float,
    least_rows: int,
    rows: Ints,
    tree: Ints,
    sums: Floats,
    stack: Ints,
    spare: Ints,
    work: Floats | None,
) -> int:
    """Write each node's feature, cut and link down a column of `tree`. Return the nodes' number.

    It goes depth first. A waiting node is (node, first row, rows, level), and the histogram at
    its place in the stack is its own.
    """
    for place in range(len(seen)):
        rows[place] = place
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, len(seen), 0
    top, nodes, leaves, is_new = 0, 1, 0, True
    depth = len(stack) - 2
    while top >= 0:
        node, first, n, level = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        j, at = LEAF, 0
        if is_new & (level < depth):
            _histogram(seen, rows[first : first + n], tried, sample, sums, top)
        if (level < depth) & (n >= 2 * least_rows):
            if work is None:  # settled before compiling, so a table waits for one search alone
                j, at = _split_for_one(sums[top], tried, ridge, least_rows)
            else:
                j, at = _split_for_many(sums[top], tried, ridge, least_rows, work)
        is_new = j != LEAF
        if j == LEAF:
            tree[0, node], tree[1, node], tree[2, node] = LEAF, 0, leaves
            leaves, top = leaves + 1, top - 1
            continue
        tree[0, node], tree[2, node] = tried[j, _COLUMN], nodes
        tree[1, node] = ((at + 1) << tried[j, _SHIFT]) - 1 - tried[j, _NUDGE]
        n_left = 0
        if level + 1 < depth:
            n_left = _part(seen, rows[first : first + n], j, at, tried[j, _IS_NUMBER], spare)
        n_right = n - n_left
        # The smaller child goes on top, and so is counted next.
        left, right = top + (n_left <= n_right), top + (n_left > n_right)
        stack[left, 0], stack[left, 1], stack[left, 2] = nodes, first, n_left
        stack[right, 0], stack[right, 1], stack[right, 2] = nodes + 1, first + n_left, n_right
        stack[left, 3] = stack[right, 3] = level + 1
        nodes, top = nodes + 2, top + 1
    return nodes


@inner
def _part(seen: Ints, rows: Ints, j: int, at: int, is_number: bool, spare: Ints) -> int:
    """Move the rows that go left to the front, and return their number."""
    n_left = n_right = np.uint64(0)
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        side = np.uint64(goes_right(seen[row, np.uint64(j)], at, is_number))
        rows[n_left] = spare[n_right] = row
        n_left, n_right = n_left + np.uint64(1) - side, n_right + side
    rest = rows[n_left:]
    for place in range(len(rest)):
        rest[place] = spare[place]
    return len(rows) - len(rest)


@inner
def _histogram(seen: Ints, rows: Ints, tried: Ints, sample: Floats, sums: Floats, top: int) -> None:
    """Sum the rows of `sample` by bin at `top`, and leave the rest of the parent's sums below it.

    Unsigned indices spare the test for negative ones.
    """
    length, width = seen.shape[1], sample.shape[1]
    own, parent = sums[top, : tried[-1, _FIRST_CELL] * width], sums[top - 1]
    for cell in range(len(own)):
        own[cell] = 0
    for place in range(len(rows)):
        row, soon = np.uint32(rows[place]), rows[min(place + _AHEAD, len(rows) - 1)]
        for j in range(0, min(length, _MOST_FETCHED), _LINE):
            fetch(seen, soon * length + j)
        fetch(sample, soon * width)
        if width == 4:
            for j in range(length):
                add_four(own, 4 * (tried[j, _FIRST_CELL] + seen[row, j]), sample, 4 * row)
        else:
            for k in range(0, width, 4):
                for j in range(length):
                    at = width * (tried[j, _FIRST_CELL] + seen[row, j])
                    add_four(own, at + k, sample, width * row + k)
    if top:
        for cell in range(len(own)):
            parent[cell] -= own[cell]


@inner
def _split_for_many(
    sums: Floats, tried: Ints, ridge: float, least: int, work: Floats
) -> tuple[int, int]:
    """Return the tried column and the bin with the greatest gain, or LEAF if none gains."""
    outputs = work.shape[1] - 2
    width = (outputs + 5) // 4 * 4
    whole, left = work[0], work[1]
    whole[:] = 0
    for cell in range(tried[1, _FIRST_CELL]):
        for k in range(outputs + 2):
            whole[k] += sums[width * cell + k]
    best, best_column, best_bin = np.float32(0), LEAF, 0
    for k in range(outputs):
        best += whole[k] * whole[k]
    penalty = np.float32(ridge)
    best = best / (whole[outputs] + penalty) + np.float32(_LEAST_GAIN)
    for j in range(len(tried) - 1):
        keep = np.float32(tried[j, _IS_NUMBER])  # a category stands alone against the rest
        left[:] = 0
        for cell in range(tried[j, _FIRST_CELL], tried[j + 1, _FIRST_CELL]):
            here = sums[width * cell :]
            if here[outputs + 1] == 0:
                continue
            curve = left[outputs] = keep * left[outputs] + here[outputs]
            n = left[outputs + 1] = keep * left[outputs + 1] + here[outputs + 1]
            squares_left = squares_right = np.float32(0)
            for k in range(outputs):
                slope = left[k] = keep * left[k] + here[k]
                squares_left += slope * slope
                squares_right += (whole[k] - slope) * (whole[k] - slope)
            gain = squares_left / (curve + penalty)
            gain += squares_right / (whole[outputs] - curve + penalty)
            if gain > best and least <= n <= whole[outputs + 1] - least:
                best, best_column, best_bin = gain, j, cell - tried[j, _FIRST_CELL]
    return best_column, best_bin


@inner
def _split_for_one(sums: Floats, tried: Ints, ridge: float, least_rows: int) -> tuple[int, int]:
    """Make the same search for one output, with its sums in registers.

    A split that goes against its column's direction is passed over.
    """
    zero, penalty, least = np.float32(0), np.float32(ridge), np.float32(least_rows)
    all_slope = all_curve = all_n = zero
    for cell in range(tried[1, _FIRST_CELL]):
        all_slope, all_curve = all_slope + sums[4 * cell], all_curve + sums[4 * cell + 1]
        all_n += sums[4 * cell + 2]
    best = all_slope * all_slope / (all_curve + penalty) + np.float32(_LEAST_GAIN)
    best_column, best_bin = LEAF, 0
    for j in range(len(tried) - 1):
        slope = curve = n = zero
        column = sums[4 * tried[j, _FIRST_CELL] : 4 * tried[j + 1, _FIRST_CELL]]
        is_number, direction = tried[j, _IS_NUMBER], tried[j, _DIRECTION]
        for cell in range(len(column) // 4):
            if not is_number:
                slope = curve = n = zero
            here = column[4 * cell + 2]
            slope, curve, n = slope + column[4 * cell], curve + column[4 * cell + 1], n + here
            rest = all_slope - slope
            left, right = curve + penalty, all_curve - curve + penalty
            gain = (slope * slope * right + rest * rest * left) / (left * right)
            allowed = (here != 0) & (n >= least) & (n <= all_n - least)
            if allowed & (gain > best) and (rest / right - slope / left) * direction >= 0:
                best, best_column, best_bin = gain, j, cell
    return best_column, best_bin


@in_place
def _find_leaves(
    bins: Ints, numeric: int, feature: Ints, cut: Ints, link: Ints, reached: Ints
) -> None:
    """Write the node at which each row ends."""
    for start in range(0, len(reached), _BLOCK):
        block = reached[start : start + _BLOCK]
        block[:] = 0
        for node in range(len(feature)):
            f = feature[node]
            if f != LEAF:
                here, at = np.uint16(node), np.uint16(cut[node])
                left, right = np.uint16(link[node]), np.uint16(link[node] + 1)
                sweep(bins[f, start:], at, f < numeric, here, left, right, block)


@in_place
def _fill_leaves(
    feature: Ints,
    link: Ints,
    about: Ints,
    slopes: Floats,
    curves: Floats,
    rate: float,
    ridge: float,
    reached: Ints,
    lanes: Floats,
    nodes: Floats,
    values: Floats,
    margins: Floats,
) -> None:
    """Give each leaf a damped Newton step, within what the directions allow, and take it.

    `nodes` has a row for each: its slope, its curvature, and its least and greatest step.
    """
    for k in range(len(slopes)):
        for node in range(len(feature)):
            for lane in range(_LANES):
                lanes[node, lane, 0] = lanes[node, lane, 1] = 0
        for i in range(slopes.shape[1]):
            lanes[reached[i], i & (_LANES - 1), 0] += slopes[k, i]
            lanes[reached[i], i & (_LANES - 1), 1] += curves[k, i]
        for node in range(len(feature) - 1, -1, -1):
            for side in range(2):
                nodes[node, side] = 0
                for lane in range(_LANES):
                    nodes[node, side] += lanes[node, lane, side]
                if feature[node] != LEAF:
                    nodes[node, side] = nodes[link[node], side] + nodes[link[node] + 1, side]

        nodes[0, 2], nodes[0, 3] = -_LARGEST_STEP, _LARGEST_STEP
        for node in range(len(feature)):
            f, left = feature[node], link[node]
            low, high = nodes[node, 2], nodes[node, 3]
            if f == LEAF:
                values[left, k] = rate * _step_within(nodes[node], low, high, ridge)
                lanes[node, 0, 0] = values[left, k]
                continue
            nodes[left, 2] = nodes[left + 1, 2] = low
            nodes[left, 3] = nodes[left + 1, 3] = high
            if about[f, _DIRECTION] != 0:
                lower, upper = (left, left + 1) if about[f, _DIRECTION] > 0 else (left + 1, left)
                below = _step_within(nodes[lower], low, high, ridge)
                above = _step_within(nodes[upper], low, high, ridge)
                nodes[lower, 3] = nodes[upper, 2] = (below + above) / 2
        for i in range(len(reached)):
            margins[k, i] += lanes[reached[i], 0, 0]


@inner
def _step_within(sums: Floats, low: float, high: float, ridge: float) -> float:
    return min(max(float(sums[0]) / (sums[1] + ridge), low), high)
