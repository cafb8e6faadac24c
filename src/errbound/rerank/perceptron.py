"""The averaged perceptron. Its rungs are numbers of passes over the lists."""

from collections.abc import Iterator, Sequence

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import compiled
from errbound.rerank.design import Design, add_row, row_score


def settings(design: Design) -> Sequence[float]:
    return (1, 2, 3, 5, 8, 12, 20)


def path(design: Design, epochs: Sequence[float]) -> Iterator[Floats]:
    """Yield the mean of the weights after each list so far, at each of these rising epochs."""
    weights = np.zeros(design.width)
    lagged = np.zeros(design.width)
    done = 0
    for wanted in epochs:
        while done < wanted:
            epoch(
                *design.matrix, design.starts, design.regrets, weights, lagged, done * len(design)
            )
            done += 1
        yield weights - lagged / (done * len(design))


@compiled
def epoch(
    ends: Ints,
    columns: Ints,
    values: Floats,
    starts: Ints,
    regrets: Floats,
    weights: Floats,
    lagged: Floats,
    seen: int,
) -> None:
    """Where a worse candidate wins or ties, step from it to the top best one, by its regret.

    `lagged` adds up each step times the number of lists before it, which gives the mean.
    """
    for i in range(len(starts) - 1):
        best = -1
        rival = -1
        best_score = -np.inf
        rival_score = -np.inf
        for row in range(starts[i], starts[i + 1]):
            score = row_score(ends, columns, values, weights, row)
            if regrets[row] == 0:
                if score > best_score:
                    best, best_score = row, score
            elif score > rival_score or (score == rival_score and regrets[row] > regrets[rival]):
                rival, rival_score = row, score
        if rival >= 0 and best >= 0 and rival_score >= best_score:
            for row, step in ((best, regrets[rival]), (rival, -regrets[rival])):
                add_row(ends, columns, values, weights, row, step)
                add_row(ends, columns, values, lagged, row, step * (seen + i))
