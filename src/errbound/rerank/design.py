"""Lists as the trainers see them: scaled, shuffled, and with the base score as a last column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.compiled import compiled
from errbound.rerank.model import weigh, worst_of_top

# A candidate's share of its list's target falls by e with each such part of the list's range.
_SOFTNESS = 0.25


@dataclass(frozen=True)
class Design:
    """The features of some lists as one sparse matrix, with each candidate's loss.

    Row r is columns[ends[r] : ends[r + 1]], rising, with its `values`.

    A feature with one value throughout a list is left out of it, since it cannot change a rank.
    """

    ends: Ints
    columns: Ints
    values: Floats
    starts: Ints  # list i is the rows starts[i] : starts[i + 1]
    unit_starts: Ints  # unit u is the lists unit_starts[u] : unit_starts[u + 1]
    losses: Floats
    reach: Floats  # each whole row's length times its number of terms, which bounds rounding
    width: int
    based: bool

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def units(self) -> int:
        return len(self.unit_starts) - 1

    @property
    def matrix(self) -> tuple[Ints, Ints, Floats]:
        return self.ends, self.columns, self.values

    def between(self, low: int, high: int) -> "Design":
        """Return a view of these units."""
        units = self.unit_starts[low : high + 1]
        starts = self.starts[units[0] : units[-1] + 1]
        first, last = starts[0], starts[-1]
        return Design(
            self.ends[first : last + 1],
            self.columns,
            self.values,
            starts - first,
            units - units[0],
            self.losses[first:last],
            self.reach[first:last],
            self.width,
            self.based,
        )

    def scores(self, weights: Floats) -> Floats:
        return multiply(*self.matrix, weights)

    def pulled_back(self, slopes: Floats) -> Floats:
        """Return the sum of the rows, each times its slope."""
        return _sum_rows(*self.matrix, slopes, self.width)

    def list_losses(self, weights: Floats) -> Floats:
        scores, errors = weigh(*self.matrix, weights, np.zeros(len(self.losses)))
        return worst_of_top(scores, errors, self.starts, self.losses)

    @cached_property
    def shares(self) -> Floats:
        """Each list's part in a mean that counts each unit once."""
        sizes = np.diff(self.unit_starts)
        return np.repeat(1 / sizes / self.units, sizes)

    def each_row(self, values: Floats) -> Floats:
        """Give each list's value to each of its rows."""
        return np.repeat(values, np.diff(self.starts))

    def reduced(self, function: np.ufunc, values: Floats) -> Floats:
        """Reduce each list's values, and give the result to each of its rows."""
        sizes = np.diff(self.starts)
        return np.repeat(function.reduceat(values, self.starts[:-1][sizes > 0]), sizes[sizes > 0])

    @cached_property
    def regrets(self) -> Floats:
        """Each candidate's loss above the least of its list."""
        return np.asarray(self.losses - self.reduced(np.minimum, self.losses))

    @cached_property
    def targets(self) -> Floats:
        """The distribution that a likelihood aims at. It is zero in a list of equal losses.

        With two levels of loss it is uniform on the best candidates. Those between the best
        and the worst get a smaller share.
        """
        spread = self.reduced(np.maximum, self.regrets)
        relative = self.regrets / np.where(spread > 0, spread, 1)
        mass = np.maximum(np.exp(-relative / _SOFTNESS) - np.exp(-1 / _SOFTNESS), 0)
        mass[relative == 1] = 0
        return np.where(spread > 0, mass / self.reduced(np.add, mass), 0.0)

    def highest_best(self, scores: Floats) -> Ints:
        """Return each list's row that scores highest among those of least loss, or -1."""
        return highest(np.where(self.regrets == 0, scores, -np.inf), self.starts)

    def references(self) -> Ints:
        """Return a best row of each list: the one farthest along the mean way from bad to good."""
        target_mass = self.reduced(np.add, self.targets)
        evenly = target_mass / self.each_row(np.diff(self.starts))
        return self.highest_best(self.scores(self.pulled_back(self.targets - evenly)))


@compiled
def row_score(ends: Ints, columns: Ints, values: Floats, weights: Floats, row: int) -> float:
    score = 0.0
    for k in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):  # unsigned: no wrap-around
        score += weights[np.uint32(columns[k])] * values[k]
    return score


@compiled
def add_row(ends: Ints, columns: Ints, values: Floats, into: Floats, row: int, by: float) -> None:
    """Add a multiple of one row to a dense vector."""
    for k in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
        into[np.uint32(columns[k])] += by * values[k]


@compiled
def multiply(ends: Ints, columns: Ints, values: Floats, weights: Floats) -> Floats:
    scores = np.empty(len(ends) - 1)
    for row in range(len(scores)):
        scores[row] = row_score(ends, columns, values, weights, row)
    return scores


@compiled
def _sum_rows(ends: Ints, columns: Ints, values: Floats, slopes: Floats, width: int) -> Floats:
    total = np.zeros(width)
    for row in range(len(slopes)):
        if slopes[row] != 0:
            add_row(ends, columns, values, total, row, slopes[row])
    return total


@compiled
def highest(scores: Floats, starts: Ints) -> Ints:
    """Return each list's first row with the top score, or -1 if it is empty."""
    rows = np.full(len(starts) - 1, -1)
    for i in range(len(rows)):
        for row in range(starts[i], starts[i + 1]):
            if rows[i] < 0 or scores[row] > scores[rows[i]]:
                rows[i] = row
    return rows


@compiled
def subtract(
    ends: Ints, columns: Ints, values: Floats, first: int, second: int, where: Ints, gaps: Floats
) -> int:
    """Write the non-zero entries of one row minus another, and return their number."""
    a = ends[first]
    b = ends[second]
    written = 0
    while a < ends[first + 1] or b < ends[second + 1]:
        left = columns[a] if a < ends[first + 1] else 2**31
        right = columns[b] if b < ends[second + 1] else 2**31
        gap = (values[a] if left <= right else 0.0) - (values[b] if right <= left else 0.0)
        where[written], gaps[written] = min(left, right), gap
        written += gap != 0
        a += left <= right
        b += right <= left
    return written


@compiled
def room_for_gaps(ends: Ints) -> tuple[Ints, Floats]:
    """Return the arrays that `subtract` writes to."""
    longest = 0
    for row in range(len(ends) - 1):
        longest = max(longest, ends[row + 1] - ends[row])
    return np.empty(2 * longest + 1, np.int32), np.empty(2 * longest + 1)


@compiled
def squared_distance(
    ends: Ints, columns: Ints, values: Floats, first: int, second: int, where: Ints, gaps: Floats
) -> float:
    total = 0.0
    for k in range(subtract(ends, columns, values, first, second, where, gaps)):
        total += gaps[k] * gaps[k]
    return total
