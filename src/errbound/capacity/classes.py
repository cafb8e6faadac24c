"""Classes whose labellings follow from the order of the points, or from trying every member."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import combinations, count
from operator import xor

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.capacity.growth import interval_growth, interval_vc
from errbound.capacity.points import Labelling, Points, check_room, cuts, distinct, labelling
from errbound.errors import InputError


class HypothesisClass(ABC):
    """A set of rules that label points 0 or 1.

    A new class needs only `produced`. A labelling is a whole number, whose bit i is set if point i
    is labelled 1.

    Examples
    --------
    >>> from errbound.capacity import HypothesisClass, count_labellings
    >>> class Constants(HypothesisClass):
    ...     def produced(self, points, most):
    ...         return {0, 2 ** len(points) - 1}
    >>> count_labellings(Constants(), [[1], [2], [3]])
    2
    """

    @abstractmethod
    def produced(self, points: Points, most: int) -> set[Labelling]:
        """Return every labelling of `points` by a member, or refuse if there are over `most`."""

    def count(self, points: Points, most: int) -> int:
        return len(self.produced(points, most))

    def missing(self, points: Points, most: int) -> Labelling | None:
        """Return a labelling that no member produces, if there is one."""
        produced = self.produced(points, most)
        first = next(labels for labels in count() if labels not in produced)
        return first if first < 1 << len(points) else None


@dataclass(frozen=True)
class Thresholds(HypothesisClass):
    """The rules x_j > t. On several inputs these are stumps.

    Parameters
    ----------
    both_ways
        Whether the rules x_j < t belong too.

    Examples
    --------
    >>> from errbound.capacity import Thresholds, count_labellings
    >>> count_labellings(Thresholds(both_ways=True), [[1], [2], [3]])
    6
    """

    both_ways: bool = False

    def produced(self, points: Points, most: int) -> set[Labelling]:
        flips = (0, (1 << len(points)) - 1) if self.both_ways else (0,)
        axes = zip(*points, strict=True)
        return distinct((cut ^ flip for x in axes for cut in cuts(x) for flip in flips), most)


@dataclass(frozen=True)
class Intervals(HypothesisClass):
    """The rules that say 1 inside a union of at most so many intervals on a line.

    Parameters
    ----------
    intervals
        The most intervals in a rule.

    Examples
    --------
    >>> from errbound.capacity import Intervals, count_labellings
    >>> count_labellings(Intervals(1), [[1], [2], [3]])
    7
    """

    intervals: int = 1

    def produced(self, points: Points, most: int) -> set[Labelling]:
        check_room(self.count(points, most), most)
        ends = list(cuts(_line(points)))
        sizes = range(0, min(interval_vc(self.intervals), len(ends)) + 1, 2)
        return {reduce(xor, chosen, 0) for size in sizes for chosen in combinations(ends, size)}

    def count(self, points: Points, most: int) -> int:
        return interval_growth(len(set(_line(points))), self.intervals)

    def missing(self, points: Points, most: int) -> Labelling | None:
        line = _line(points)
        order = sorted(range(len(line)), key=line.__getitem__)
        if len(set(line)) < len(line) or len(line) > interval_vc(self.intervals):
            # Alternating labels part any equal points, and need the most intervals.
            return sum(1 << i for i in order[::2])
        return None


@dataclass(frozen=True)
class Boxes(HypothesisClass):
    """The rules that say 1 inside a box whose sides are parallel to the axes.

    Examples
    --------
    >>> from errbound.capacity import Boxes, count_labellings
    >>> count_labellings(Boxes(), [[0, 1], [1, 0], [1, 2], [2, 1]])
    16
    """

    def produced(self, points: Points, most: int) -> set[Labelling]:
        everything = (1 << len(points)) - 1
        boxes = {everything}
        for axis in zip(*points, strict=True):
            ends = list(cuts(axis))
            for flip in (0, everything):
                boxes = distinct((box & (end ^ flip) for box in boxes for end in ends), most)
        return boxes

    def missing(self, points: Points, most: int) -> Labelling | None:
        # A point can be left out alone only if it alone is the furthest out in some direction.
        everything = (1 << len(points)) - 1
        alone = set()
        for axis in zip(*points, strict=True):
            ends = list(cuts(axis))
            alone |= {ends[1], everything ^ ends[-2]}
        for i in range(len(points)):
            point = 1 << i
            if point not in alone:
                return everything ^ point
        return None


@dataclass(frozen=True)
class FiniteClass(HypothesisClass):
    """A list of rules, such as fitted models' `predict`.

    Parameters
    ----------
    rules
        Each takes an (n, d) array and returns n labels: 0 and 1, -1 and +1, or booleans.

    Examples
    --------
    >>> from errbound.capacity import FiniteClass, count_labellings
    >>> count_labellings(FiniteClass([lambda X: X[:, 0] > 1, lambda X: X[:, 0] > 2]), [[0], [3]])
    1
    """

    rules: Sequence[Callable[[Floats], ArrayLike]]

    def produced(self, points: Points, most: int) -> set[Labelling]:
        table = np.array(points, dtype=np.float64)
        return distinct((_answers(rule(table.copy()), len(table)) for rule in self.rules), most)


def _answers(labels: ArrayLike, n: int) -> Labelling:
    """Return the labelling that a rule's output stands for."""
    flat = np.ravel(labels).tolist()
    if len(flat) != n or not (set(flat) <= {0, 1} or set(flat) <= {-1, 1}):
        raise InputError("a rule must return one label for each point: 0 or 1, or else -1 or +1")
    return labelling(label == 1 for label in flat)


def _line(points: Points) -> list[Fraction]:
    """Return points of one input as numbers."""
    if len(points[0]) != 1:
        raise InputError(f"intervals take 1 input, not {len(points[0])}; use Boxes for more")
    return [point[0] for point in points]
