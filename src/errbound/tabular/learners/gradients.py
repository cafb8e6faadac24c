"""What a round of boosting follows: each loss's derivatives, and the rows drawn by their size.

`slopes` has a column for each output and two more: the curvature summed over the outputs, and 1 to
count rows. Zeros then pad it to a multiple of four. Two classes or a number need one output.
"""

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import in_place, uniform
from errbound.tabular.learners.vectorised import decay

_HUBER = 3.0  # mean absolute residuals, past which a row pulls no harder
_EVEN = 0.3  # the part of a focused sample that takes no account of slopes


@in_place
def of_two_classes(margins: Floats, y: Ints, slopes: Floats, curves: Floats) -> None:
    """Write the log loss's derivatives for the rows of `y`. `margins` and `curves` are flat."""
    one = np.float32(1)
    for i in range(len(y)):
        small = decay(abs(margins[i]))
        curves[i] = (one if margins[i] > 0 else small) / (one + small)
    for i in range(len(y)):
        p = curves[i]
        slopes[i, 0], slopes[i, 2] = np.float32(y[i]) - p, one
        slopes[i, 1] = curves[i] = p * (one - p)


@in_place
def of_classes(margins: Floats, y: Ints, slopes: Floats, curves: Floats) -> None:
    """Do the same for more classes, each with its own margin."""
    outputs, one = len(margins) // len(slopes), np.float32(1)
    for i in range(len(y)):
        row, out = margins[i * outputs :], curves[i * outputs :]
        top = row[0]
        for k in range(outputs):
            top = max(top, row[k])
        for k in range(outputs):
            out[k] = min(top - row[k], np.float32(30))
    for i in range(len(y) * outputs):
        curves[i] = decay(curves[i])
    for i in range(len(y)):
        out = curves[i * outputs :]
        z = total = np.float32(0)
        for k in range(outputs):
            z += out[k]
        z = one / z
        for k in range(outputs):
            p = out[k] * z
            slopes[i, k], out[k] = -p, p * (one - p)
            total += p * (one - p)
        slopes[i, y[i]] += one
        slopes[i, outputs], slopes[i, outputs + 1] = total, one


@in_place
def of_numbers(margins: Floats, y: Floats, slopes: Floats, curves: Floats) -> None:
    """Do the same for a numeric target, under Huber's loss."""
    total = 0.0
    for i in range(len(y)):
        total += abs(y[i] - margins[i])
    reach = _HUBER * total / len(y)
    for i in range(len(y)):
        slopes[i, 0] = max(-reach, min(reach, y[i] - margins[i]))
        slopes[i, 1] = slopes[i, 2] = curves[i] = 1


@in_place
def weigh(weights: Floats, slopes: Floats, curves: Floats) -> None:
    """Multiply each row's derivatives by its weight. It still counts as one row."""
    outputs = curves.shape[1]
    for i in range(len(weights)):
        for k in range(outputs):
            slopes[i, k] *= weights[i]
            curves[i, k] *= weights[i]
        slopes[i, outputs] *= weights[i]


@in_place
def draw_evenly(rows: Ints, share: float, state: Array) -> int:
    """Put a sample at the front of `rows`, and return its size."""
    n = 0
    for i in range(len(rows)):
        rows[n] = i
        n += uniform(state) < share
    return n


@in_place
def draw_focused(
    rows: Ints, weights: Floats, slopes: Floats, outputs: int, share: float, state: Array
) -> int:
    """Do the same with chances that grow with the slopes, and weight derivatives by the inverse.

    Their sums stay unbiased, and vary less than those of an even sample of that size.
    """
    total, n = 0.0, 0
    for i in range(len(rows)):
        size = np.float32(1e-20)
        for k in range(outputs):
            size += abs(slopes[i, k])
        weights[i], total = size, total + float(size)
    scale = share * (1 - _EVEN) * len(rows) / total
    for i in range(len(rows)):
        chance = min(1.0, share * _EVEN + scale * weights[i])
        drawn = uniform(state) < chance
        rows[n], weights[i] = i, 1 / np.float32(chance) if drawn else 1
        n += drawn
    for i in rows[:n]:
        for k in range(outputs + 1):
            slopes[i, k] *= weights[i]
    return n
