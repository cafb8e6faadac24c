"""What the margin bounds charge each list: see `bounds.candidate_margins` for the argument.

The proofs are for exact arithmetic, and a model picks in floating point. So a rival that lies
within 2^-26 of `Design.reach` of its reference counts as equal to it, and is always charged.
For any other, and weights no longer than LONGEST, rounding moves a margin by under 2^-12. That
much is added to theta in the charge's definition, and twice as much is taken off each margin.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from errbound.arrays import Floats, Ints
from errbound.bounds.pac_bayes import NORMAL_TAIL_ERROR
from errbound.bounds.rounding import mean_up
from errbound.compiled import compiled
from errbound.rerank.design import Design, highest, room_for_gaps, squared_distance

LONGEST = 2.0**13
ALLOWANCE = 2.0**-11
_FAR, _FAR_TAIL = 8.0, 1e-15  # Phi(-8) is 6.2e-16


class Rivals(NamedTuple):
    """For each list, the candidates that lose more than its reference, worst first."""

    design: Design
    references: Ints  # a row of each list, or -1 if it is empty
    starts: Ints
    rows: Ints
    losses: Floats
    floors: Floats  # each reference's loss
    distances: Floats  # from the reference; 0 for a rival that cannot be told from it

    @property
    def opposed(self) -> Ints:
        return np.repeat(self.references, np.diff(self.starts))

    def margins(self, scores: Floats) -> Floats:
        """Return W.u for each rival, which is linear in the scores, and 0 at a distance of 0."""
        return np.asarray((scores[self.opposed] - scores[self.rows]) * self._per_distance())

    def lowered(self, margins: Floats) -> Floats:
        """Return the margins as the bounds may use them."""
        return np.where(self.distances > 0, margins - ALLOWANCE, -np.inf)

    def terms(self, margins: Floats, thetas: Floats | float) -> tuple[Floats, Floats]:
        """Return each list's row term, and the terms' slopes in each rival's margin."""
        each = np.broadcast_to(thetas, len(self.floors)).astype(np.float64)
        return _terms(self.lowered(margins), self.starts, self.losses, self.floors, each)

    def pulled_back(self, slopes: Floats) -> Floats:
        """Turn the row terms' slopes in the margins into their mean's slope in the weights."""
        slopes = slopes * self._per_distance() * np.repeat(self.design.shares, np.diff(self.starts))
        by_row = np.bincount(self.opposed, slopes, len(self.design.losses)).astype(np.float64)
        by_row[self.rows] = -slopes
        return self.design.pulled_back(by_row)

    def mean(self, terms: Floats) -> float:
        """Average the lists' terms, each unit counting once, and round up."""
        sizes = np.diff(self.design.unit_starts)
        sums = int(sizes.max()) + int(np.diff(self.starts).max())
        means = np.add.reduceat(terms, self.design.unit_starts[:-1]) / sizes
        return mean_up(means, NORMAL_TAIL_ERROR + sums * 2.0**-51)

    def _per_distance(self) -> Floats:
        return np.asarray((self.distances > 0) / np.maximum(self.distances, 1e-100))


def rivals_of(design: Design, references: Ints) -> Rivals:
    floors = np.append(design.losses, 1.0)[references]
    lists = design.each_row(np.arange(len(design)))
    rows = np.flatnonzero(design.losses > floors[lists])
    if np.any(design.losses[rows] != 1):
        rows = rows[np.lexsort((-design.losses[rows], lists[rows]))]
    starts = np.searchsorted(lists[rows], np.arange(len(design) + 1))
    distances = _distances(*design.matrix, design.reach, references[lists[rows]], rows)
    return Rivals(design, references, starts, rows, design.losses[rows], floors, distances)


def against_best(design: Design, direction: Floats) -> Rivals:
    """The reference is the best candidate that `direction`, fitted to other lists, prefers."""
    return rivals_of(design, design.highest_best(design.scores(direction)))


def against_winner(design: Design, weights: Floats) -> Rivals:
    return rivals_of(design, highest(design.scores(weights), design.starts))


def winner_thetas(design: Design, eta: float) -> Floats:
    return np.asarray(-ndtri(eta / np.maximum(np.diff(design.starts) - 1, 1)))


@compiled
def _distances(
    ends: Ints, columns: Ints, values: Floats, reach: Floats, firsts: Ints, seconds: Ints
) -> Floats:
    where, gaps = room_for_gaps(ends)
    distances = np.zeros(len(firsts))
    for k in range(len(firsts)):
        a, b = firsts[k], seconds[k]
        distance = math.sqrt(squared_distance(ends, columns, values, a, b, where, gaps))
        if distance > 2.0**-26 * (reach[a] + reach[b]) + 1e-100:
            distances[k] = distance
    return distances


@compiled
def _terms(
    margins: Floats, starts: Ints, losses: Floats, floors: Floats, thetas: Floats
) -> tuple[Floats, Floats]:
    """Sum by parts: each rival adds its chance times its loss, until the chances reach 1."""
    terms, slopes = floors.copy(), np.zeros(len(margins))
    for i in range(len(terms)):
        chance, level, last = 0.0, floors[i], starts[i + 1]
        for k in range(starts[i], starts[i + 1]):
            x = margins[k] - thetas[i]
            slopes[k] = _FAR_TAIL if x > _FAR else math.erfc(x / math.sqrt(2)) / 2
            chance += slopes[k]
            if chance >= 1:
                level, last, slopes[k] = losses[k], k, 0.0
                break
        terms[i] = level
        for k in range(starts[i], last):
            x, excess = margins[k] - thetas[i], losses[k] - level
            terms[i] += slopes[k] * excess
            slopes[k] = 0.0 if x > _FAR else -excess * math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return terms, slopes
