"""The smallest enclosing ball, the widest margin, and their ratio R^2 / gamma^2.

Both are found from inner products alone, so a kernel's Gram matrix can stand for the points.
Each result is one that is really reached, beside a limit that the best cannot pass. These
figures describe a sample: they are no VC dimension and may not go into a VC bound.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from errbound.alignment import require_aligned
from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.errors import InputError

_NOISE = 1e-14  # of the largest squared length
_TOLERANCE = 1e-10
_MOST_STEPS = 50_000
_STEPS_PER_JUMP = 100
_MOST_HELD = 200


@dataclass(frozen=True, eq=False)
class Ball:
    """A ball that holds every point.

    Attributes
    ----------
    radius
        Its radius.
    least_radius
        No ball with a smaller radius holds every point.
    centre
        The mean of the points under `weights`. From a Gram matrix it is None.
    weights
        One for each point.

    Examples
    --------
    >>> from errbound.capacity import enclosing_ball
    >>> enclosing_ball([[0, 0], [6, 8]]).centre.tolist()
    [3.0, 4.0]
    """

    radius: float
    least_radius: float
    centre: Floats | None
    weights: Floats


@dataclass(frozen=True)
class RadiusMargin:
    """The enclosing radius, and the margin that a hyperplane with a bias reaches.

    Attributes
    ----------
    radius
        That of a ball that holds every point.
    margin
        The margin reached. It is 0 if no separating hyperplane was found.
    most_margin
        No hyperplane reaches more than this.

    Examples
    --------
    >>> from errbound.capacity import radius_margin
    >>> result = radius_margin([-3, -1, 1, 3], ["a", "a", "b", "b"])
    >>> round(result.radius, 6), round(result.margin, 6)
    (3.0, 1.0)
    """

    radius: float
    margin: float
    most_margin: float

    @property
    def ratio(self) -> float:
        """R^2 / gamma^2."""
        return (self.radius / self.margin) ** 2 if self.margin else math.inf


def enclosing_ball(points: ArrayLike, *, gram: bool = False) -> Ball:
    """Find the smallest ball around (n, d) points, or with `gram` around those of a Gram matrix.

    Parameters
    ----------
    points
        Of shape (n, d).
    gram
        Whether `points` is a Gram matrix, of shape (n, n).

    Returns
    -------
    Ball
        Its `centre` and `radius`.

    Examples
    --------
    >>> from errbound.capacity import enclosing_ball
    >>> enclosing_ball([[0, 0], [6, 8], [3, 3]]).radius
    5.0
    """
    return _Cloud(points, gram).ball()


def radius_margin(points: ArrayLike, labels: ArrayLike, *, gram: bool = False) -> RadiusMargin:
    """Measure the enclosing radius and the widest margin between points of two labels.

    Parameters
    ----------
    points
        Of shape (n, d).
    labels
        One of two labels for each point.
    gram
        Whether `points` is a Gram matrix, of shape (n, n).

    Returns
    -------
    RadiusMargin
        The `radius`, the `margin` and their squared `ratio`.

    Examples
    --------
    >>> from errbound.capacity import radius_margin
    >>> round(radius_margin([-3, -1, 1, 3], ["a", "a", "b", "b"]).ratio, 6)
    9.0
    """
    require_aligned(points=points, labels=labels)
    cloud = _Cloud(points, gram)
    given = np.asarray(labels)
    if given.shape != cloud.squares.shape or len(set(given.tolist())) != 2:
        raise InputError(f"labels must be {len(cloud.squares)} values of exactly two kinds")
    signs = np.where(given == given[0], 1.0, -1.0)
    sides = [np.flatnonzero(signs == sign) for sign in (1, -1)]
    # The shortest step between the two convex hulls is normal to the best hyperplane.
    weights = _minimise(
        lambda i: signs[i] * signs * cloud.column(i), cloud.squares, np.zeros(len(signs)), sides
    )
    scores = cloud.products(signs * weights)
    length = math.sqrt(max(0, scores @ (signs * weights)))
    gap = float(scores[sides[0]].min() - scores[sides[1]].max())
    margin = 0.0
    if gap > _NOISE * cloud.squares.max() and length > 0:
        margin = gap / (2 * length)
    widest = max(margin, length / 2)
    return RadiusMargin(cloud.ball().radius, margin * cloud.scale, widest * cloud.scale)


class _Cloud:
    """Points, moved to the origin and scaled to about 1 so that their products keep digits."""

    def __init__(self, points: ArrayLike, gram: bool) -> None:
        table = checks.gram(points) if gram else checks.numbers("points", points, 1, 2)
        if table.size == 0:
            raise InputError("points is empty; give at least one")
        self.gram = gram
        self.scale = 1.0
        if gram:
            self.table = table - table[0] - table[:, :1] + table[0, 0]
            self.squares = self.table.diagonal()
        else:
            table = table.reshape(len(table), -1)
            self.origin = table[0]
            self.scale = float(np.abs(table - self.origin).max()) or 1.0
            self.table = (table - self.origin) / self.scale
            self.squares = np.einsum("ij,ij->i", self.table, self.table)

    def column(self, i: int) -> Floats:
        column: Floats = self.table[i] if self.gram else self.table @ self.table[i]
        return column

    def products(self, weights: Floats) -> Floats:
        """Return the inner product of each point with the weighted sum of all."""
        combined: Floats = weights @ self.table
        return combined if self.gram else self.table @ combined

    def ball(self) -> Ball:
        everything = [np.arange(len(self.squares))]
        weights = _minimise(self.column, self.squares, self.squares, everything)
        products = self.products(weights)
        distances = np.maximum(0, self.squares - 2 * products + weights @ products)
        radius = math.sqrt(distances.max()) * self.scale
        least = min(radius, math.sqrt(weights @ distances) * self.scale)
        centre = None if self.gram else self.origin + weights @ self.table * self.scale
        return Ball(radius, least, centre, weights)


def _minimise(
    column: Callable[[int], Floats], diagonal: Floats, linear: Floats, parts: list[Ints]
) -> Floats:
    """Minimise a.Qa - linear.a, where a >= 0 sums to 1 on each part and Q is given by columns.

    Each step moves weight within a part, to the steepest entry from the one that gains most.
    """
    weights = np.zeros(len(linear))
    noise = _NOISE * diagonal.max()
    weights[[part[0] for part in parts]] = 1
    slope = 2 * sum(column(part[0]) for part in parts) - linear
    for step in range(1, _MOST_STEPS + 1):
        value = abs(weights @ (slope - linear)) / 2
        gaps = [weights[part] @ (slope[part] - slope[part].min()) for part in parts]
        if sum(gaps) <= _TOLERANCE * value + noise:
            break
        part = parts[int(np.argmax(gaps))]
        target = part[slope[part].argmin()]
        held = part[weights[part] > 0]
        towards = column(target)
        falls = slope[held] - slope[target]
        curves = np.maximum(diagonal[held] + diagonal[target] - 2 * towards[held], noise)
        best = int(np.argmax(falls**2 / curves))
        source = held[best]
        moved = min(weights[source], falls[best] / (2 * curves[best]))
        weights[source] -= moved
        weights[target] += moved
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
