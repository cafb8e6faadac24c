"""The loss-scaled hinge, by coordinate ascent on its dual. Its rungs are the prior's strengths.

It minimises C |W|^2 plus the sum over lists of max_j (regret_j + score_j - score_r), where r is
the list's reference and j is r or a worse candidate. In the dual each list spreads a mass of 1
over those, and W = sum_j mass_j (f_r - f_j) / 2C. Among several best candidates, the reference
is the one that the previous rung scored highest.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import compiled, draw_to_front, stream
from errbound.rerank.design import Design, add_row, room_for_gaps, row_score, squared_distance
from errbound.rerank.loglinear import STRENGTHS

_MOVES = 3  # of mass within a list, at each visit


def settings(design: Design) -> Sequence[float]:
    return STRENGTHS


def path(
    design: Design, strengths: Sequence[float], tolerance: float = 0.01, epochs: int = 20
) -> Iterator[Floats]:
    """Yield the weights for each strength, once the duality gap is within the tolerance."""
    references = design.references()
    rival = design.regrets > 0
    order = np.flatnonzero(references >= 0)
    mass = np.zeros(len(rival))
    state = stream(1)
    last = strengths[0]
    for strength in strengths:
        # Mass in proportion to the strength keeps the last rung's weights as the start.
        mass = np.where(rival, mass, 0.0) * min(strength / last, 1)
        last = strength
        slopes = -mass
        chosen = references[references >= 0]
        slopes[chosen] = design.reduced(np.add, mass)[chosen]
        mass[chosen] = np.maximum(1 - slopes[chosen], 0)
        weights = design.pulled_back(slopes) / (2 * strength)
        for _ in range(epochs):
            draw_to_front(order, 0, len(order), state)
            gap, hinge = _epoch(
                *design.matrix,
                design.starts,
                design.regrets,
                references,
                order,
                mass,
                weights,
                1 / (2 * strength),
            )
            if gap <= tolerance * (hinge + strength * float(weights @ weights)):
                break
        yield weights
        references = design.highest_best(design.scores(weights))


@compiled
def _epoch(
    ends: Ints,
    columns: Ints,
    values: Floats,
    starts: Ints,
    regrets: Floats,
    references: Ints,
    order: Ints,
    mass: Floats,
    weights: Floats,
    rate: float,
) -> tuple[float, float]:
    """Move mass to each list's worst violator. Return the duality gap and the hinge, as met."""
    where, gaps = room_for_gaps(ends)
    gap = 0.0
    hinge = 0.0
    violation = np.empty(len(mass))
    for i in order:
        for move in range(_MOVES):
            most = references[i]
            least = -1
            mean = 0.0
            violation[most] = row_score(ends, columns, values, weights, most)
            for row in range(starts[i], starts[i + 1]):
                # Only the first move looks at candidates that have no mass.
                if regrets[row] > 0 and (move == 0 or mass[row] > 0):
                    violation[row] = regrets[row] + row_score(ends, columns, values, weights, row)
                    if violation[row] > violation[most]:
                        most = row
                if mass[row] > 0:
                    mean += mass[row] * violation[row]
                    if least < 0 or violation[row] < violation[least]:
                        least = row
            if move == 0:
                gap += violation[most] - mean
                hinge += violation[most] - violation[references[i]]
            excess = violation[most] - violation[least] if least >= 0 else 0.0
            if excess <= 1e-12:
                break
            curve = rate * squared_distance(ends, columns, values, most, least, where, gaps)
            step = mass[least] if excess >= mass[least] * curve else excess / curve
            mass[least] -= step
            mass[most] += step
            add_row(ends, columns, values, weights, least, step * rate)
            add_row(ends, columns, values, weights, most, -step * rate)
    return gap, hinge
