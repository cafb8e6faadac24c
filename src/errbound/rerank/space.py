"""The features that a model may use, and their scales.

Both come from training lists alone. A column that varies in none of them is left out, so other
lists, which may have added columns to the matrix, have no effect on a model.
"""

import math
from collections.abc import Sequence

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.compiled import compiled
from errbound.data.candidates import CandidateLists
from errbound.data.state import State, require, require_array
from errbound.rerank.design import Design, room_for_gaps, subtract
from errbound.rerank.model import Linear, arrays_of

_FINEST = 1e-60  # so that no scaled value's square overflows

# Some of the lists: their positions, and where each unit starts among those.
Portion = tuple[Ints, Ints]


class Space(State, frozen=True):
    """A model's features, and the scale that divides each. One more scale is the base score's."""

    names: tuple[str, ...]
    scales: Array

    def __post_init__(self) -> None:
        require_array(self.scales, np.float64, [None], "scales")
        require(len(self.scales) - len(self.names) in (0, 1), "scales")
        require(np.all(self.scales >= _FINEST), "scales")
        require(len(set(self.names)) == len(self.names), "names of features")

    @property
    def based(self) -> bool:
        return len(self.scales) > len(self.names)

    def model(self, weights: Floats, sharpness: float = 1.0) -> Linear:
        """Return the model that gives raw features the scores that `weights` give scaled ones."""
        raw = weights / self.scales
        used = np.flatnonzero(raw[: len(self.names)])
        used = used[np.argsort(-np.abs(weights[used]), kind="stable")]
        names = tuple(self.names[column] for column in used.tolist())
        return Linear(names, raw[used], float(raw[-1]) if self.based else 0.0, float(sharpness))

    def design(self, *parts: tuple[CandidateLists, Portion]) -> Design:
        """Lay out these portions of lists, one after another."""
        room = sum(_entries(lists, portion[0]) for lists, portion in parts)
        columns, values = np.empty(room, np.int32), np.empty(room)  # untouched pages cost nothing
        ends = [np.zeros(1, np.int64)]
        losses, reach, sizes, units = [], [], [], []
        for lists, (positions, unit_starts) in parts:
            rows = rows_of(lists, positions)
            place = lists.spread(self.names, np.arange(len(self.names)), -1).astype(np.int32)
            base = lists.base if self.based and lists.base is not None else np.zeros(0)
            part_ends, part_reach = _lay_out(
                *arrays_of(lists),
                lists.starts,
                base,
                positions,
                place,
                self.scales,
                columns,
                values,
                ends[-1][-1],
            )
            if len(rows):
                _sort_rows(ends[-1][-1], part_ends, columns, values)
                ends.append(part_ends)
            reach.append(part_reach)
            losses.append(lists.known_losses()[rows])
            sizes.append(lists.sizes[positions])
            units.append(np.diff(unit_starts))
        return Design(
            np.concatenate(ends),
            columns,
            values,
            _starts(sizes),
            _starts(units),
            np.concatenate(losses),
            np.concatenate(reach),
            len(self.scales),
            self.based,
        )


def fit_space(lists: CandidateLists, positions: Ints) -> Space:
    """Scale each feature by its typical difference between neighbouring candidates, where any.

    So an indicator keeps the scale 1, however rare it is. The base score's difference in a
    random pair is half as long as all the others together. Any longer, and a perceptron's steps
    in it would drown the features.
    """
    width = lists.features.shape[1]
    base = np.zeros(0) if lists.base is None else lists.base
    squares, counts = _differences(*arrays_of(lists), lists.starts, base, positions, width)
    used = np.flatnonzero(counts)
    scales = np.sqrt(squares[used] / counts[used])
    if counts[width]:
        pairs = np.maximum(lists.sizes[positions] - 1, 0).sum()
        scales[-1] /= math.sqrt(max(counts[:width].sum() / pairs / 4, 1))
    return Space(lists.names_of(used[used < width]), np.maximum(scales, _FINEST))


def rows_of(lists: CandidateLists, positions: Ints) -> Ints:
    """Return the rows of the candidates of these lists."""
    sizes = lists.sizes[positions]
    shifts = lists.starts[positions] - (np.cumsum(sizes) - sizes)
    return np.asarray(np.repeat(shifts, sizes) + np.arange(sizes.sum()))


def _entries(lists: CandidateLists, positions: Ints) -> int:
    return int((np.diff(lists.features.indptr[lists.starts]) + lists.sizes)[positions].sum())


def _starts(sizes: Sequence[Ints]) -> Ints:
    return np.cumsum(np.concatenate([[0], *sizes]))


@compiled
def _differences(
    ends: Ints, columns: Ints, values: Floats, starts: Ints, base: Floats, lists: Ints, width: int
) -> tuple[Floats, Floats]:
    """Return the sum of each column's squared differences, and how many are not zero."""
    squares = np.zeros(width + 1)
    counts = np.zeros(width + 1)
    where, gaps = room_for_gaps(ends)
    for i in lists:
        for row in range(starts[i] + 1, starts[i + 1]):
            for k in range(subtract(ends, columns, values, row, row - 1, where, gaps)):
                squares[where[k]] += gaps[k] ** 2
                counts[where[k]] += 1
        scores = base[starts[i] : starts[i + 1]]
        # Lists come sorted by the base score, so its differences between neighbours are too small.
        if len(scores) and scores.min() < scores.max():
            squares[width] += 2 * len(scores) * scores.var()
            counts[width] += len(scores) - 1
    return squares, counts


@compiled
def _lay_out(
    ends: Ints,
    columns: Ints,
    values: Floats,
    starts: Ints,
    base: Floats,
    lists: Ints,
    place: Ints,
    scales: Floats,
    new_columns: Ints,
    new_values: Floats,
    filled: int,
) -> tuple[Ints, Floats]:
    """Write these lists' scaled rows from `filled` on. Return each row's end and its `reach`."""
    rows = 0
    for i in lists:
        rows += starts[i + 1] - starts[i]
    new_ends = np.empty(rows, np.int64)
    reach = np.empty(rows)
    done = 0
    # How many rows of the list share its first row's value of a column.
    first = np.zeros(len(place))
    agreeing = np.zeros(len(place), np.int64)
    for i in lists:
        low, high = starts[i], starts[i + 1]
        if low == high:
            continue
        for k in range(ends[low], ends[low + 1]):
            first[columns[k]] = values[k]
        for k in range(ends[low], ends[high]):
            agreeing[columns[k]] += first[columns[k]] == values[k]
        for row in range(low, high):
            square = 0.0
            terms = 8
            for k in range(ends[row], ends[row + 1]):
                column = place[columns[k]]
                if column >= 0:
                    value = values[k] / scales[column]
                    square += value * value
                    terms += 1
                    if agreeing[columns[k]] < high - low:
                        new_columns[filled], new_values[filled] = column, value
                        filled += 1
            if len(base):
                square += (base[row] / scales[-1]) ** 2
                new_columns[filled] = len(scales) - 1
                new_values[filled] = base[row] / scales[-1]
                filled += 1
            new_ends[done] = filled
            reach[done] = terms * math.sqrt(square)
            done += 1
        for k in range(ends[low], ends[low + 1]):
            first[columns[k]] = 0.0
            agreeing[columns[k]] = 0
    return new_ends, reach


@compiled
def _sort_rows(low: int, ends: Ints, columns: Ints, values: Floats) -> None:
    """Make each row's columns rise. They already do, unless two matrices order names unalike."""
    for high in ends:
        for k in range(low + 1, high):
            column, value, j = columns[k], values[k], k
            while j > low and columns[j - 1] > column:
                columns[j], values[j] = columns[j - 1], values[j - 1]
                j -= 1
            columns[j], values[j] = column, value
        low = high
