"""What a round of boosting follows: each loss's derivatives, and the rows drawn by their size.

`margins`, `slopes` and `curves` have shape (outputs, rows), so that a loop over the rows takes
vector instructions. Two classes or a number need one output. `margins` may go on past the rows.
"""

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import in_place
from errbound.tabular.learners.vectorised import decay

_HUBER = 3.0  # mean absolute residuals, past which a row pulls no harder
_BITS = 16  # of a row's chance to be drawn
_CERTAIN = 2**_BITS


@in_place
def of_two_classes(margins: Floats, y: Ints, slopes: Floats, curves: Floats) -> None:
    """Write the log loss's derivatives."""
    one = np.float32(1)
    for i in range(len(y)):
        small = decay(abs(margins[0, i]))
        p = (one if margins[0, i] > 0 else small) / (one + small)
        slopes[0, i] = np.float32(y[i]) - p
        curves[0, i] = p * (one - p)


@in_place
def of_classes(margins: Floats, y: Ints, slopes: Floats, curves: Floats) -> None:
    """Do the same for more classes, each with its own margin."""
    one = np.float32(1)
    top, total = curves[-1], curves[-2]  # which are written last
    for i in range(len(y)):
        top[i], total[i] = margins[0, i], 0
    for k in range(len(margins)):
        for i in range(len(y)):
            top[i] = max(top[i], margins[k, i])
    for k in range(len(margins)):
        for i in range(len(y)):
            slopes[k, i] = odds = decay(min(top[i] - margins[k, i], np.float32(30)))
            total[i] += odds
    for k in range(len(margins)):
        for i in range(len(y)):
            slopes[k, i] /= -total[i]
    for k in range(len(margins)):
        for i in range(len(y)):
            curves[k, i] = -slopes[k, i] * (one + slopes[k, i])
    for i in range(len(y)):
        slopes[y[i], i] += one


def of_numbers(margins: Floats, y: Floats, slopes: Floats, curves: Floats) -> None:
    """Do the same for a numeric target, under Huber's loss."""
    residuals = np.subtract(y, margins[0, : len(y)], out=slopes[0])
    reach = np.float32(_HUBER * np.abs(residuals).sum() / len(y))
    np.minimum(np.maximum(residuals, -reach), reach, out=residuals)
    curves.fill(1)


@in_place
def draw(
    slopes: Floats,
    curves: Floats,
    share: float,
    focus: float,
    luck: float,
    chances: Floats,
    rows: Ints,
    sample: Floats,
) -> int:
    """Put a share of the rows at the front of `rows` and `sample`, and return their number.

    A part of the chances, `focus`, grows with the slopes. Derivatives are divided by the chances,
    so their sums stay unbiased, and vary less than those of an even sample. A row of `sample` has
    each output's slope, the sum of their curves, 1 to count rows, and zeros up to a multiple of 4.

    The draw is systematic: a row is taken each time that the running sum of the chances, which
    starts at `luck`, passes a whole number.
    """
    outputs, length = slopes.shape
    for i in range(length):
        chances[i] = 0
    for k in range(outputs):
        for i in range(length):
            chances[i] += abs(slopes[k, i])
    total = 1e-20
    for i in range(length):
        total += chances[i]
    even = np.float32(share * (1 - focus))
    scale = np.float32(share * focus * length / total)
    for i in range(length):
        chance = even + scale * chances[i]
        chances[i] = chance if chance < 1 else np.float32(1)
    passed = np.int64(luck * _CERTAIN)
    for i in range(length):
        rows[np.uint64(passed >> _BITS)] = i
        passed += np.int64(chances[i] * np.float32(_CERTAIN))

    drawn = min(int(passed >> _BITS), len(sample))
    for place in range(drawn):
        row = np.uint32(rows[place])
        weight = np.float32(1) / chances[row]
        curve = np.float32(0)
        for k in range(outputs):
            sample[place, k] = weight * slopes[k, row]
            curve += curves[k, row]
        sample[place, outputs], sample[place, outputs + 1] = weight * curve, 1
    return drawn
