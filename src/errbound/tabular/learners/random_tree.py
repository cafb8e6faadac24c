"""One randomised tree, compiled: growing it, voting with it, and cutting it short.

With one class, the labels are a numeric target in whole steps, and a node's one count is their
sum. Gini's formula then gives the fall in variance, so one compiled loop serves both targets.
"""

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import draw_to_front, in_place, uniform
from errbound.tabular.learners.trees import LEAF, TreeArrays, goes_right


def grow(
    columns: Floats,
    y: Ints,
    rows: Ints,
    numeric: int,
    classes: int,
    tried: int,
    leaf_size: int,
    state: Array,
    gains: Floats,
) -> tuple[tuple[Ints, Floats, Ints, Ints], Ints]:
    """Split each node by the best of `tried` random cuts, in Gini impurity."""
    most = 2 * len(rows)
    feature, link, start, size, labels = np.empty((5, most), np.int32)
    threshold, values = np.empty((2, most), np.float32)
    counts, order = np.empty((most + 1, classes), np.int32), np.arange(len(columns), dtype=np.int32)
    tree, work = (feature, threshold, link, size), (start, values, labels, counts[-1], order)
    nodes = _grow(columns, y, rows, numeric, tried, leaf_size, state, gains, *tree, counts, *work)
    feature, link, size = (array[:nodes].copy() for array in (feature, link, size))
    return (feature, threshold[:nodes].copy(), link, size), counts


@in_place
def _grow(
    columns: Floats,
    y: Ints,
    rows: Ints,
    numeric: int,
    tried: int,
    leaf_size: int,
    state: Array,
    gains: Floats,
    feature: Ints,
    threshold: Floats,
    link: Ints,
    size: Ints,
    counts: Ints,
    start: Ints,
    values: Floats,
    labels: Ints,
    right: Ints,
    order: Ints,
) -> int:
    """Fill the tree's arrays, and return the number of nodes."""
    classes = len(right)
    start[0], size[0], nodes, node = 0, len(rows), 1, -1
    while node + 1 < nodes:
        node += 1
        first, n = start[node], size[node]
        feature[node], threshold[node], link[node] = LEAF, 0, 0
        counts[node] = 0
        differences = 0
        for i in range(n):
            labels[i] = label = y[rows[first + i]]
            counts[node, label if classes > 1 else 0] += 1 if classes > 1 else label
            differences |= label ^ labels[0]
        if n <= leaf_size or not differences:
            continue
        best, seen, here = -1.0, 0, rows[first : first + n]
        for place in range(len(order)):
            draw_to_front(order, place, place + 1, state)
            f = order[place]
            column = columns[f]
            low = high = column[here[0]]
            for i in range(n):
                values[i] = value = column[np.uint64(here[i])]
                low, high = min(low, value), max(high, value)
            if low == high:
                continue
            if f < numeric:
                cut = np.float32(low + uniform(state) * (high - low))
                cut = cut if cut < high else low
            else:
                cut = values[np.int64(uniform(state) * n)]
            n_right = 0
            if classes <= 2:  # sums in registers do not wait for memory
                total = 0
                for i in range(n):
                    side = goes_right(values[i], cut, f < numeric)
                    n_right, total = n_right + side, total + (labels[i] if side else 0)
                right[0] = n_right - total
                right[classes - 1] = total
            else:
                right[:] = 0
                for i in range(n):
                    right[labels[i]] += goes_right(values[i], cut, f < numeric)
                for k in range(classes):
                    n_right += right[k]
            squares_left, squares_right = 0.0, 0.0
            for k in range(classes):
                squares_left += float(counts[node, k] - right[k]) ** 2
                squares_right += float(right[k]) ** 2
            purity = squares_left / (n - n_right) + squares_right / n_right
            if purity > best:
                best, feature[node], threshold[node] = purity, f, cut
            seen += 1
            if seen == tried:
                break
        if seen == 0:
            continue
        f, n_left = feature[node], 0
        for i in range(first, first + n):
            row = rows[i]
            rows[i], rows[first + n_left] = rows[first + n_left], row
            n_left += 1 - goes_right(columns[f, row], threshold[node], f < numeric)
        for k in range(classes):
            best -= float(counts[node, k]) ** 2 / n
        gains[f] += best
        link[node] = nodes
        start[nodes], size[nodes] = first, n_left
        start[nodes + 1], size[nodes + 1] = first + n_left, n - n_left
        nodes += 2
    return nodes


@in_place
def vote(
    feature: Ints,
    threshold: Floats,
    link: Ints,
    size: Ints,
    counts: Ints,
    x: Floats,
    rows: Ints,
    numeric: int,
    leaf_sizes: Ints,
    votes: Floats,
) -> None:
    """Walk each row down once, voting as it passes each of the falling `leaf_sizes`."""
    for i in rows:
        node = 0
        for rung in range(len(leaf_sizes)):
            while feature[node] != LEAF and size[node] > leaf_sizes[rung]:
                f = feature[node]
                node = link[node] + goes_right(x[i, f], threshold[node], f < numeric)
            share = 1.0 / size[node]
            for k in range(counts.shape[1]):
                votes[rung, i, k] += counts[node, k] * share


def cut_short(
    feature: Ints,
    threshold: Floats,
    link: Ints,
    size: Ints,
    leaf_size: int,
    x: Floats,
    y: Ints,
    numeric: int,
    classes: int,
    weights: Floats | None = None,
) -> TreeArrays:
    """Cut a tree short at `leaf_size` and fill its leaves from all rows, in bag or not."""
    feature, threshold, link = feature.copy(), threshold.copy(), link.copy()
    nodes = _cut(feature, threshold, link, size, leaf_size, np.empty_like(link))
    feature, threshold, link = feature[:nodes], threshold[:nodes], link[:nodes]
    counts = np.zeros((nodes, classes + 1), np.int32 if weights is None else np.float64)
    _count_leaves(feature, threshold, link, x, y, numeric, weights, counts)
    values = np.empty((nodes // 2 + 1, classes), np.float32)
    used = _fill_leaves(feature, link, counts, np.zeros(classes, np.int32), values)
    return TreeArrays(feature, threshold, link, values[:used].copy())


@in_place
def _cut(
    feature: Ints, threshold: Floats, link: Ints, size: Ints, leaf_size: int, origin: Ints
) -> int:
    """Move the nodes that stay to the front, and return their number.

    Nodes are in breadth-first order, so none is overwritten before it has moved. `origin` gets
    each node's old place.
    """
    origin[0], nodes, node = 0, 1, 0
    while node < nodes:
        old = origin[node]
        if feature[old] != LEAF and size[old] > leaf_size:
            origin[nodes], origin[nodes + 1] = link[old], link[old] + 1
            feature[node], threshold[node], link[node] = feature[old], threshold[old], nodes
            nodes += 2
        else:
            feature[node], threshold[node] = LEAF, 0
        node += 1
    return nodes


@in_place
def _count_leaves(
    feature: Ints,
    threshold: Floats,
    link: Ints,
    x: Floats,
    y: Ints,
    numeric: int,
    weights: Floats | None,
    counts: Array,
) -> None:
    """Count the classes at each leaf, and in a last column its rows."""
    classes = counts.shape[1] - 1
    for i in range(len(y)):
        node = 0
        while feature[node] != LEAF:
            f = feature[node]
            node = link[node] + goes_right(x[i, f], threshold[node], f < numeric)
        weight = 1 if weights is None else weights[i]
        counts[node, y[i] if classes > 1 else 0] += weight if classes > 1 else weight * y[i]
        counts[node, classes] += weight


@in_place
def _fill_leaves(feature: Ints, link: Ints, counts: Array, pure: Ints, values: Floats) -> int:
    """Link each leaf to a row of `values`, and return the number of rows used.

    Most leaves are pure, and those of one class share a row, which `pure` holds plus 1.
    """
    classes, used = len(pure), 0
    for node in range(len(feature)):
        if feature[node] != LEAF:
            continue
        total, only = counts[node, classes], -1
        for k in range(classes):
            values[used, k] = counts[node, k] / (total + (total == 0))
            only = k if (counts[node, k] == total) & (total > 0) & (classes > 1) else only
        if only >= 0 and pure[only]:
            link[node] = pure[only] - 1
            continue
        link[node], used = used, used + 1
        if only >= 0:
            pure[only] = used
    return used
