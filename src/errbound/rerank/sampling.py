"""The margin bound's charge by simulation, which needs no union over a list's rivals."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import compiled, stream, uniform
from errbound.rerank.charges import Rivals

TUNING, FINAL = 2, 3  # name two independent streams of one seed


def noises(rivals: Rivals, passes: int, seed: int, purpose: int) -> Iterator[Floats]:
    """Yield, for each pass, what V - W adds to the margins. Each list has its own V."""
    entropy = np.random.SeedSequence(seed, spawn_key=(purpose,))
    state, design = stream(int(entropy.generate_state(1, np.uint64)[0])), rivals.design
    for _ in range(passes):
        yield rivals.margins(_noise_scores(*design.matrix, design.starts, design.width, state))


def mean_charges(
    rivals: Rivals, margins: Floats, draws: Iterable[Floats], thetas: Iterable[float]
) -> list[float]:
    """Return the mean charge over these draws, at each of the rising thetas."""
    lowered, grid = rivals.lowered(margins), np.array(list(thetas), dtype=np.float64)
    totals, passes = np.zeros((len(grid), len(rivals.floors))), 0
    for noise in draws:
        _add_charges(lowered + noise, rivals.starts, rivals.losses, rivals.floors, grid, totals)
        passes += 1
    return [rivals.mean(total / passes) for total in totals]


@compiled
def _noise_scores(
    ends: Ints, columns: Ints, values: Floats, starts: Ints, width: int, state: Array
) -> Floats:
    scores, noise, owner = np.zeros(len(ends) - 1), np.empty(width), np.full(width, -1)
    for i in range(len(starts) - 1):
        for row in range(starts[i], starts[i + 1]):
            for k in range(ends[row], ends[row + 1]):
                if owner[columns[k]] != i:
                    radius = math.sqrt(-2 * math.log(1 - uniform(state)))
                    noise[columns[k]] = radius * math.cos(2 * math.pi * uniform(state))
                    owner[columns[k]] = i
                scores[row] += noise[columns[k]] * values[k]
    return scores


@compiled
def _add_charges(
    margins: Floats, starts: Ints, losses: Floats, floors: Floats, thetas: Floats, totals: Floats
) -> None:
    """Rivals come worst first, so the first that falls short of a theta decides its charge."""
    for i in range(len(floors)):
        undecided = len(thetas)
        for k in range(starts[i], starts[i + 1]):
            while undecided and not margins[k] > thetas[undecided - 1]:
                undecided -= 1
                totals[undecided, i] += losses[k]
            if not undecided:
                break
        totals[:undecided, i] += floors[i]
