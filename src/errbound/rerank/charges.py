"""What the margin bounds charge each list: see `bounds.candidate_margins` for the argument.

Fitting and verifying both take a model's terms from `priced` and `measured`.

The proofs are for exact arithmetic, and a model picks in floating point. So a rival that lies
within 2^-26 of `Design.reach` of its reference counts as equal to it, and is always charged.
For any other, and weights no longer than LONGEST, rounding moves a margin by under 2^-12. That
much is added to theta in the charge's definition, and twice as much is taken off each margin.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtri

from errbound.arrays import Array, Floats, Ints
from errbound.bounds import linear_kl
from errbound.bounds.pac_bayes import NORMAL_TAIL_ERROR
from errbound.bounds.rounding import mean_up
from errbound.compiled import compiled, stream, uniform
from errbound.data.state import State, require_array
from errbound.guarantee.evidence.all_lists import PASSES, AnyListTerms, ListMargin, Sparse, Winner
from errbound.rerank.design import Design, highest, room_for_gaps, squared_distance
from errbound.rerank.space import Space

LONGEST = 2.0**13
ALLOWANCE = 2.0**-11
TUNING, FINAL = 2, 3  # name two independent streams of one seed
_FAR = 8.0
_FAR_TAIL = 1e-15  # Phi(-8) is 6.2e-16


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
        """The row of each rival's reference."""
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
    """Return the rivals of the best candidate that `direction`, fitted to other lists, prefers."""
    return rivals_of(design, design.highest_best(design.scores(direction)))


def against_winner(design: Design, weights: Floats) -> Rivals:
    """Return the rivals of the candidate that these weights pick."""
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
    terms = floors.copy()
    slopes = np.zeros(len(margins))
    for i in range(len(terms)):
        chance = 0.0
        level = floors[i]
        last = starts[i + 1]
        for k in range(starts[i], starts[i + 1]):
            x = margins[k] - thetas[i]
            slopes[k] = _FAR_TAIL if x > _FAR else math.erfc(x / math.sqrt(2)) / 2
            chance += slopes[k]
            if chance >= 1:
                level = losses[k]
                last = k
                slopes[k] = 0.0
                break
        terms[i] = level
        for k in range(starts[i], last):
            x = margins[k] - thetas[i]
            excess = losses[k] - level
            terms[i] += slopes[k] * excess
            slopes[k] = 0.0 if x > _FAR else -excess * math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return terms, slopes


def noises(rivals: Rivals, passes: int, seed: int, purpose: int) -> Iterator[Floats]:
    """Yield, for each pass, what V - W adds to the margins. Each list has its own V.

    A charge that is found by such simulation needs no union over a list's rivals.
    """
    entropy = np.random.SeedSequence(seed, spawn_key=(purpose,))
    state = stream(int(entropy.generate_state(1, np.uint64)[0]))
    design = rivals.design
    for _ in range(passes):
        yield rivals.margins(_noise_scores(*design.matrix, design.starts, design.width, state))


def mean_charges(
    rivals: Rivals, margins: Floats, draws: Iterable[Floats], thetas: Iterable[float]
) -> list[float]:
    """Return the mean charge over these draws, at each of the rising thetas."""
    lowered = rivals.lowered(margins)
    grid = np.array(list(thetas), dtype=np.float64)
    totals = np.zeros((len(grid), len(rivals.floors)))
    passes = 0
    for noise in draws:
        _add_charges(lowered + noise, rivals.starts, rivals.losses, rivals.floors, grid, totals)
        passes += 1
    return [rivals.mean(total / passes) for total in totals]


@compiled
def _noise_scores(
    ends: Ints, columns: Ints, values: Floats, starts: Ints, width: int, state: Array
) -> Floats:
    scores = np.zeros(len(ends) - 1)
    noise = np.empty(width)
    owner = np.full(width, -1)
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


class ScaledModel(State, frozen=True):
    """A model in the pilot's terms."""

    space: Space
    weights: Array  # of the scaled features
    direction: Array  # of the pilot's own model, which the prior lies along

    def __post_init__(self) -> None:
        for array in (self.weights, self.direction):
            require_array(array, np.float64, self.space.scales.shape, "scaled weights")


def priced(terms: AnyListTerms, weights: Array, direction: Array) -> AnyListTerms:
    """Return the terms with all that follows from the model alone computed afresh."""
    if isinstance(terms, Sparse):
        if np.any(weights % 1) or np.any(np.abs(weights) > 2.0 ** (min(terms.bits, 64) - 1)):
            raise ValueError(f"the model's weights are not whole numbers of {terms.bits} bits")
        return replace(terms, features=len(weights), nonzero=int(np.count_nonzero(weights)))
    if not np.linalg.norm(weights) <= LONGEST:
        raise ValueError("the model's weights are too long for the bound's rounding allowance")
    return replace(terms, kl=linear_kl(weights, terms.prior_length * direction))


def measured(terms: AnyListTerms, basis: ScaledModel, counted: Design, seed: int) -> AnyListTerms:
    """Return the terms with the charge on the counted lists computed afresh as well."""
    terms = priced(terms, basis.weights, basis.direction)
    if isinstance(terms, Sparse):
        return terms
    if isinstance(terms, Winner):
        rivals = against_winner(counted, basis.weights)
    else:
        rivals = against_best(counted, basis.direction)
    margins = rivals.margins(counted.scores(basis.weights))
    if isinstance(terms, Winner):
        charge = rivals.mean(rivals.terms(margins, winner_thetas(counted, terms.eta))[0])
    elif isinstance(terms, ListMargin):
        charge = rivals.mean(rivals.terms(margins, terms.theta)[0])
    else:
        draws = noises(rivals, PASSES, seed, FINAL)
        [charge] = mean_charges(rivals, margins, draws, [terms.theta])
    return replace(terms, charge=charge)
