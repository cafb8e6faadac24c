"""The integral of F(w) = prod (1 - w b_i)^-c_i up the complex plane, never below its value.

The b_i are real, so the poles of F are too, and the counts c_i add up to at least 2. Every path
from 0 to i * infinity through the upper half plane therefore gives the same integral. A straight
one can oscillate for millions of turns, so ours is a polygon that follows the steepest descent
of |F|, within the cone |Re w| <= Im w / 2, and leaves its last corner vertically. The choice of
the corners decides only how tight the result is. Three errors are bounded and added.

Write B_i = b_i / (1 - w b_i). Within the cone, |1 - w b_i| >= 0.89 max(1, |w b_i|).

Quadrature. Each side takes the Gauss rule of 16 points. Let |F| <= M on the disc about the side's
middle whose radius R is 0.85 of its length. The disc holds the Bernstein ellipse of parameter 3,
so F's Chebyshev coefficients on the side are at most 2 M 3^-k. The rule is exact for k < 32 and
for odd k, and is off by at most 1.01 of the length for any other T_k: in all, by less than
2.3 M 3^-32 of the length. We add 4, which leaves room for rounding. With x_i = R |B_i| < 1 at the
middle, the series of the logarithm gives
ln M <= ln |F| + R |sum c_i B_i| + sum c_i (-ln(1 - x_i) - x_i).

Cut-off. At the last corner let y = Im w, q_i = (y |B_i|)^2 <= 1 and p = sum c_i q_i. Going up to
the height r y multiplies |1 - w b_i|^2 by 1 + q_i (r^2 - 1) >= r^(2 q_i), so |F| falls at least as
r^-p, and what is left out is at most |F| y / (p - 1). We ask for p >= 1.25 and add twice that.

Rounding, in units u = 2^-53 of |w b_i|, for one ln(1 - w b_i). A b_i off by 2 u and a node off by
5 u move it by 8. The arguments of log1p and arctan2 lose 16 more, as the cone keeps 1 - w b_i
away from 0, and these functions, taken to be good to 4 units in the last place, lose 16. Adding
k terms in any order loses 2 k. So ln F is off by less than sum_error(k) |w| sum c_i |b_i|. The
terms of ln M magnify such errors by at most 1 / (1 - x_i) <= 20, and are allowed 32 times as much.
The weights, the exponentials and the sum over the nodes get a relative allowance of their own,
which also dwarfs anything that underflows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from errbound.arrays import Floats
from errbound.bounds.rounding import SLACK

Points = NDArray[np.complex128]

# The Gauss-Legendre rule on [0, 1], each number rounded to nearest.
NODES, WEIGHTS = np.array(
    [
        (0.005299532504175033, 0.013576229705877048),
        (0.02771248846338371, 0.031126761969323947),
        (0.06718439880608412, 0.04757925584124639),
        (0.12229779582249849, 0.06231448562776694),
        (0.19106187779867811, 0.07479799440828837),
        (0.2709916111713863, 0.08457825969750127),
        (0.35919822461037054, 0.09130170752246179),
        (0.4524937450811813, 0.09472530522753425),
        (0.5475062549188188, 0.09472530522753425),
        (0.6408017753896295, 0.09130170752246179),
        (0.7290083888286137, 0.08457825969750127),
        (0.8089381222013219, 0.07479799440828837),
        (0.8777022041775016, 0.06231448562776694),
        (0.9328156011939158, 0.04757925584124639),
        (0.9722875115366163, 0.031126761969323947),
        (0.994700467495825, 0.013576229705877048),
    ]
).T
_MOST_SIDES = 100
_NEGLIGIBLE = 2.0**-40
_CELLS = 2**14  # of a table of points by factors, so that it stays in the cache


def sum_error(n_terms: int) -> float:
    """Return the relative error allowed to a sum of so many computed terms."""
    return SLACK + n_terms * 2.0**-52


def integral_upper(b: Floats, counts: Floats) -> tuple[float, float]:
    """Return an upper bound on Im of the integral of F, and an estimate of that of w F.

    It is tight if 0 is near a saddle point, where sum c_i b_i = 0. Call it with NumPy's
    floating-point warnings off. Where nothing is proven, the bound is infinite or NaN.
    """
    corners, power = _descend(b, counts)
    starts = corners[:-1]
    sides = corners[1:] - corners[:-1]
    nodes = (starts[:, None] + sides[:, None] * NODES).ravel()
    middles = starts + sides / 2
    points = np.concatenate([nodes, middles, corners[-1:]])
    logs = _logs(points, b, counts)
    unit = sum_error(len(b)) * float((counts * np.abs(b)).sum())
    errors = unit * np.abs(points)
    n = len(nodes)

    terms = np.exp(logs[:n]) * (sides[:, None] * WEIGHTS).ravel()
    rounded = (np.abs(terms) * (np.expm1(errors[:n]) + sum_error(n))).sum() * 2

    heights = logs.real[n:] + errors[n:]
    lengths = np.abs(sides)
    radii = 0.85 * lengths + SLACK * np.abs(middles)  # the middles are rounded
    peaks = heights[:-1] + _rises(middles, radii, b, counts) + 32 * unit * radii
    quadrature = 4 * 3.0**-32 * (lengths * np.exp(peaks)).sum()
    cut_off = np.inf
    if power >= 1.25:
        cut_off = 2 * np.exp(heights[-1]) * corners[-1].imag / (power - 1)
    upper = terms.sum().imag + (rounded + quadrature + cut_off)
    return float(upper), float((terms * nodes).sum().imag)


def _descend(b: Floats, counts: Floats) -> tuple[Points, float]:
    """Return the corners of the path, and the power p at the last of them."""
    spread = math.sqrt((counts * b * b).sum())
    w = 1j * min(0.9 / float(np.abs(b).max()), 2.1 / spread)
    corners = [0j]
    while True:
        corners.append(w)
        factors = 1 - w * b
        sizes = np.abs(factors)
        nearness = np.abs(b) / sizes
        depth = float((counts * np.log(sizes)).sum())
        curvature = float((counts * nearness * nearness).sum())
        power = w.imag**2 * curvature
        log_remainder = math.inf
        if power >= 1.25:
            log_remainder = math.log(w.imag * spread / (power - 1)) - depth
        if log_remainder < math.log(_NEGLIGIBLE) or len(corners) > _MOST_SIDES:
            return np.array(corners), power
        slope = complex((counts * b / factors).sum())
        direction = complex(min(max(-slope.real / (w.imag * curvature), -0.5), 0.5), 1)
        # Keep clear of the poles, and let ln M rise by no more than ln |F| has fallen.
        room = 3 + max(depth, 0)
        length = min(
            0.9 / float(nearness.max()), math.sqrt(0.8 * (3 + room) / curvature), room / abs(slope)
        )
        w += length * direction / abs(direction)


def _logs(points: Points, b: Floats, counts: Floats) -> Points:
    """Return ln F at each point, by formulas that keep their digits where w b_i is small."""
    x, y = points.real[:, None], points.imag[:, None]
    square = x * x + y * y
    twice = 2 * x
    size = np.zeros(len(points))
    angle = np.zeros(len(points))
    block = max(_CELLS // len(points), 1)
    for start in range(0, len(b), block):
        part = b[start : start + block]
        weights = counts[start : start + block]
        size += np.einsum("ij,j->i", np.log1p(part * (part * square - twice)), weights)
        angle += np.einsum("ij,j->i", np.arctan2(y * part, 1 - x * part), weights)
    return np.asarray(1j * angle - size / 2)


def _rises(middles: Points, radii: Floats, b: Floats, counts: Floats) -> Floats:
    """Return how far ln |F| can rise within each disc; infinity if a pole is too near."""
    rises = np.empty(len(middles))
    block = max(_CELLS // len(b), 1)
    for start in range(0, len(middles), block):
        rows = slice(start, start + block)
        steps = radii[rows, None] * b / (1 - middles[rows, None] * b)
        x = np.abs(steps)
        curved = np.where(x <= 0.95, -np.log1p(-x) - x, np.inf)
        rises[rows] = np.abs((counts * steps).sum(axis=1)) + (counts * curved).sum(axis=1)
    return rises
