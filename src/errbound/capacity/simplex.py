"""A convex quadratic over weights that sum to 1, for the enclosing ball and the widest margin."""

from collections.abc import Callable

import numpy as np

from errbound.arrays import Floats, Ints

NOISE = 1e-14  # of the largest squared length
_TOLERANCE = 1e-10
_MOST_STEPS = 50_000
_STEPS_PER_JUMP = 100
_MOST_HELD = 200


def minimise(
    column: Callable[[int], Floats], diagonal: Floats, linear: Floats, parts: list[Ints]
) -> Floats:
    """Minimise a.Qa - linear.a, where a >= 0 sums to 1 on each part and Q is given by columns.

    Each step moves weight within a part, to the steepest entry from the one that gains most.
    """
    weights, noise = np.zeros(len(linear)), NOISE * diagonal.max()
    weights[[part[0] for part in parts]] = 1
    slope = 2 * sum(column(part[0]) for part in parts) - linear
    for step in range(1, _MOST_STEPS + 1):
        value = abs(weights @ (slope - linear)) / 2
        gaps = [weights[part] @ (slope[part] - slope[part].min()) for part in parts]
        if sum(gaps) <= _TOLERANCE * value + noise:
            break
        part = parts[int(np.argmax(gaps))]
        to, held = part[slope[part].argmin()], part[weights[part] > 0]
        towards = column(to)
        falls = slope[held] - slope[to]
        curves = np.maximum(diagonal[held] + diagonal[to] - 2 * towards[held], noise)
        best = int(np.argmax(falls**2 / curves))
        source = held[best]
        moved = min(weights[source], falls[best] / (2 * curves[best]))
        weights[source] -= moved
        weights[to] += moved
        slope += 2 * moved * (towards - column(source))
        if step % _STEPS_PER_JUMP == 0 and np.count_nonzero(weights) <= _MOST_HELD:
            _jump(column, weights, slope, parts, noise)
    return weights


def _jump(
    column: Callable[[int], Floats], weights: Floats, slope: Floats, parts: list[Ints], noise: float
) -> None:
    """Solve for the weights now above 0, in place. Pairwise steps crawl where a margin is thin."""
    start = np.flatnonzero(weights)
    columns = np.array([column(i) for i in start.tolist()])
    sums = np.array([np.isin(start, part) for part in parts], dtype=np.float64)
    curve = 2 * columns[:, start] + 100 * noise * np.eye(len(start))  # a ridge, for repeated points
    moved = weights[start]
    for _ in start:
        held = np.flatnonzero(moved)
        system = np.block(
            [
                [curve[np.ix_(held, held)], sums[:, held].T],
                [sums[:, held], np.zeros((len(parts),) * 2)],
            ]
        )
        pull = (slope[start] + curve @ (moved - weights[start]))[held]
        change = np.linalg.solve(system, np.r_[-pull, np.zeros(len(parts))])[: len(held)]
        overshoot = -change / moved[held]
        moved[held] = np.maximum(0, moved[held] + change / max(1, overshoot.max()))
        if overshoot.max() <= 1:
            break
        moved[held[overshoot.argmax()]] = 0
    moved /= sums @ moved @ sums
    slope += 2 * (moved - weights[start]) @ columns
    weights[start] = moved
