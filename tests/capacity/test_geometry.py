import itertools
import math

import numpy as np
import pytest
from sklearn.svm import SVC

from errbound import InputError, capacity


def smallest_circle(points):
    """The centre is midway between two points, or as far from one of three as from the others."""
    centres = [(a + b) / 2 for a, b in itertools.combinations(points, 2)]
    for a, b, c in itertools.combinations(points, 3):
        centres.append(
            np.linalg.solve(2 * np.array([b - a, c - a]), [b @ b - a @ a, c @ c - a @ a])
        )
    return min(np.linalg.norm(points - centre, axis=1).max() for centre in centres)


@pytest.mark.parametrize("seed", range(8))
def test_ball_against_brute_force(seed):
    points = np.random.default_rng(seed).normal(size=(12, 2))
    ball, exact = capacity.enclosing_ball(points), smallest_circle(points)
    assert [ball.least_radius, ball.radius] == pytest.approx([exact, exact], rel=1e-8)
    assert np.linalg.norm(points - ball.centre, axis=1).max() == pytest.approx(ball.radius)
    assert capacity.enclosing_ball(points @ points.T, gram=True).radius == pytest.approx(exact)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e9), (1e-200, 0), (1e200, 0)])
def test_ball_of_a_simplex_anywhere(scale, shift):
    radius = capacity.enclosing_ball(np.eye(30) * scale + shift).radius
    assert radius / scale == pytest.approx(math.sqrt(29 / 30))


def test_ball_of_one_repeated_point():
    ball = capacity.enclosing_ball([[2, 3]] * 3)
    assert (ball.radius, ball.centre.tolist()) == (0, [2, 3])


@pytest.mark.parametrize("seed", range(4))
def test_margin_against_a_support_vector_machine(seed):
    points = np.random.default_rng(seed).normal(size=(60, 3))
    labels = points[:, 0] > 0.3
    points[labels, 0] += 0.5
    exact = 1 / np.linalg.norm(SVC(kernel="linear", C=1e6, tol=1e-8).fit(points, labels).coef_)
    for given, gram in [(points, False), (points @ points.T, True)]:
        result = capacity.radius_margin(given, labels, gram=gram)
        assert [result.margin, result.most_margin] == pytest.approx([exact, exact], rel=1e-4)
        assert result.ratio == pytest.approx((result.radius / exact) ** 2, rel=1e-3)


def test_exclusive_or_has_a_margin_only_under_a_kernel():
    points, labels = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), [0, 1, 1, 0]
    assert capacity.radius_margin(points, labels).ratio == math.inf
    lifted = capacity.radius_margin((1 + points @ points.T) ** 2, labels, gram=True)
    assert [lifted.margin**2, lifted.ratio] == pytest.approx([2, 3])


@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_margin_vc_allows_the_simplex_that_is_shattered(n):
    results = [capacity.radius_margin(np.eye(n), np.arange(n) < k) for k in range(1, n)]
    margin = min(result.margin for result in results)
    assert capacity.margin_vc(results[0].radius, margin * (1 + 1e-6)) == n


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: capacity.enclosing_ball([]), "empty"),
        (lambda: capacity.enclosing_ball([[math.nan]]), "NaN"),
        (lambda: capacity.enclosing_ball([[1, 0], [1, 1]], gram=True), "symmetric"),
        (lambda: capacity.radius_margin([1, 2], [1, 1]), "two kinds"),
        (lambda: capacity.radius_margin([1, 2, 3], [0, 1]), "3 values"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_thin_margin_is_pinned_down():
    points = np.random.default_rng(0).normal(size=(1000, 5))
    result = capacity.radius_margin(points, points[:, 0] > 0)
    assert np.abs(points[:, 0]).min() <= result.margin == pytest.approx(result.most_margin)
