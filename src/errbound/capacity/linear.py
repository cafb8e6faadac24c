"""Linear classifiers, on the inputs or on features of them, and the labellings that they produce.

The scores that linear classifiers give to n points form a subspace of R^n, here spanned by
vectors of integers. A labelling is the sign pattern of a member with no zero. There is no
tolerance anywhere, so points that are exactly in line count as such, and no others do.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from operator import mul

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.bounds.counting import poly_kernel_vc
from errbound.capacity.classes import HypothesisClass
from errbound.capacity.points import Labelling, Points, check_room, exact_points, labelling
from errbound.errors import InputError

Vector = list[int]


class _Linear(HypothesisClass):
    """A class whose members' scores form a linear space."""

    @abstractmethod
    def scores(self, points: Points) -> Iterable[Vector]:
        """Return vectors, with an entry for each point, that span all the members' scores."""

    def produced(self, points: Points, most: int) -> set[Labelling]:
        return self._patterns(_echelon(self.scores(points)), len(points), most)

    def count(self, points: Points, most: int) -> int:
        basis = _echelon(self.scores(points))
        n = len(points)
        if len(basis) == n:
            return 1 << n
        return len(self._patterns(basis, n, most))

    def missing(self, points: Points, most: int) -> Labelling | None:
        return _impossible_signs(_echelon(self.scores(points)), len(points))

    @staticmethod
    def _patterns(basis: dict[int, Vector], n: int, most: int) -> set[Labelling]:
        check_room(1 << len(basis), most)  # so many points are shattered
        return _sign_patterns(list(basis.values()), n, most)


@dataclass(frozen=True)
class HalfSpaces(_Linear):
    """The rules sign(w.f(x) + b), with no point on the boundary.

    Parameters
    ----------
    features
        Maps an (n, d) array to an (n, m) array, whose values are then taken as exact. Without it
        f(x) = x.
    bias
        Without it b is 0, and a point with f(x) = 0 cannot be labelled.

    Examples
    --------
    >>> from errbound.capacity import HalfSpaces, count_labellings
    >>> count_labellings(HalfSpaces(bias=False), [[1, 0], [0, 1], [1, 1]])
    6
    """

    features: Callable[[Floats], ArrayLike] | None = None
    bias: bool = True

    def scores(self, points: Points) -> Iterable[Vector]:
        n = len(points)
        if self.features is not None:
            points = exact_points(self.features(np.array(points, dtype=np.float64)), "features")
            if len(points) != n:
                raise InputError(f"the feature map must return {n} rows, not {len(points)}")
        vectors = [_whole_multiple(column) for column in zip(*points, strict=True)]
        if self.bias:
            vectors.insert(0, [1] * n)
        return vectors


@dataclass(frozen=True)
class Polynomials(_Linear):
    """The signs of polynomials of at most that degree: the class of the kernel (1 + x.x')^degree.

    The powers are exact, as those of a feature map in floating point are not.

    Parameters
    ----------
    degree
        The highest degree of a term.

    Examples
    --------
    >>> from errbound.capacity import Polynomials, count_labellings
    >>> count_labellings(Polynomials(2), [[0, 0], [0, 1], [1, 0], [1, 1]])
    16
    """

    degree: int

    def scores(self, points: Points) -> Iterable[Vector]:
        monomials = poly_kernel_vc(len(points[0]), self.degree)
        degree = int(self.degree)
        # Stretching an axis to whole numbers maps the class onto itself.
        axes = [_whole_multiple(axis) for axis in zip(*points, strict=True)]
        rows = list(zip([1] * len(points), *axes, strict=True))
        if monomials > 8 * len(rows):  # the kernel's columns span the same space, and are fewer
            return ([sum(map(mul, a, b)) ** degree for b in rows] for a in rows)
        factors = combinations_with_replacement(range(len(rows[0])), degree)
        return ([math.prod(row[j] for j in chosen) for row in rows] for chosen in factors)


def _whole_multiple(values: Sequence[Fraction]) -> Vector:
    """Return the values times their least common denominator."""
    scale = math.lcm(*(value.denominator for value in values))
    return [int(value * scale) for value in values]


def _echelon(vectors: Iterable[Vector]) -> dict[int, Vector]:
    """Return a basis of the span, by the place of each vector's first entry that is not 0."""
    basis: dict[int, Vector] = {}
    for vector in vectors:
        for place in range(len(vector)):
            if vector[place] and place not in basis:
                basis[place] = vector
                break
            if vector[place]:
                vector = _cancel(vector, basis[place], place)
        if len(basis) == len(vector):
            break
    return basis


def _impossible_signs(basis: dict[int, Vector], n: int) -> Labelling | None:
    """Return a sign pattern that the span lacks, unless the span is all of R^n.

    This is Radon's argument: nothing can share the signs of a vector it is orthogonal to.
    """
    free = next((place for place in range(n) if place not in basis), None)
    if free is None:
        return None
    normal = {free: Fraction(1)}
    for place in reversed(range(free)):
        vector = basis[place]
        normal[place] = -sum((vector[i] * a for i, a in normal.items()), Fraction()) / vector[place]
    return sum(1 << i for i, a in normal.items() if a > 0)


def _sign_patterns(basis: list[Vector], n: int, most: int) -> set[Labelling]:
    """Return the sign patterns of the members that have no zero, for independent vectors."""
    if _support(basis) != (1 << n) - 1:  # some point scores 0 under every member
        return set()
    return set(_cells(basis, n, most))


def _cells(basis: list[Vector], places: int, most: int) -> list[Labelling]:
    """Return the signs of one member for each pattern that occurs in the first `places`.

    Places are added one by one. The patterns that a new place splits in two are those of the
    subspace that is 0 there, and a small step off that subspace, either way, gives both halves.
    Each member returned is 0 only where the whole space is.
    """
    live = _support(basis)
    seen = (1 << places) - 1
    first = 0
    for vector in basis:  # each is added at a far larger scale than those before
        first = (first & ~labelling(vector)) | labelling(x > 0 for x in vector)
    cells = {first & seen: first}
    if len(basis) == 1:
        opposite = live ^ first
        cells[opposite & seen] = opposite
        return list(cells.values())
    for place in range(places):
        pivot = next((vector for vector in basis if vector[place]), None)
        if pivot is None:
            continue
        subspace = [_cancel(vector, pivot, place) for vector in basis if vector is not pivot]
        zeroed = live & ~_support(subspace)
        if zeroed & ((1 << place) - 1):
            continue  # an earlier place is parallel to this one, and has made the same split
        step = zeroed & labelling(x > 0 for x in pivot)
        for cell in _cells(subspace, place, most):
            for half in (cell | step, cell | (zeroed ^ step)):
                cells[half & seen] = half
        check_room(len(cells), most)
    return list(cells.values())


def _cancel(vector: Vector, pivot: Vector, place: int) -> Vector:
    """Combine the two so that the result is 0 at `place`, and keep its entries small."""
    a = pivot[place]
    b = vector[place]
    result = [a * x - b * y for x, y in zip(vector, pivot, strict=True)]
    divisor = math.gcd(*result)
    return [x // divisor for x in result] if divisor > 1 else result


def _support(basis: list[Vector]) -> Labelling:
    """Return the places at which some vector is not 0."""
    return labelling(map(any, zip(*basis, strict=True)))
