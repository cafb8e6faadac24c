import math
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from errbound import InputError, codes
from errbound.codes.weight_code import SCALES, frame_bits, precision_at, value_bits, weight_bits


def sample(n, d, classes, seed=0, useful=3):
    rng = np.random.default_rng(seed)
    X, W = rng.normal(size=(n, d)), np.zeros((d, classes))
    W[:useful] = 1.5 * rng.normal(size=W[:useful].shape)
    return X, (X @ W + rng.gumbel(size=(n, classes))).argmax(axis=1), W


def data_bits(logits, y):
    return -log_softmax(logits, axis=1)[np.arange(len(y)), y].sum() / math.log(2)


@pytest.mark.parametrize("classes", [2, 4])
def test_both_lengths_are_those_of_the_model_returned(classes):
    X, y, _ = sample(400, 12, classes)
    code = codes.two_part_logistic(X, y)
    assert code.weights.shape == (12, classes)
    assert code.data_bits == pytest.approx(codes.label_bits(softmax(X @ code.weights, axis=1), y))
    used, k = code.weights[code.weights != 0], code.precision
    assert (used * 2.0**k % 1 == 0).all()
    not_zero = math.log2(1 - 2 ** -codes.gaussian_cell_bits(0, k, code.sigma))
    values = sum(codes.gaussian_cell_bits(w, k, code.sigma) + not_zero for w in used)
    support = codes.kt_bits([len(used), (12 if classes == 2 else 48) - len(used)])
    rank = next(rank for rank in range(1, 99) if precision_at(rank) == k)
    assert code.model_bits == pytest.approx(support + codes.rissanen_bits(rank) + 4 + values)
    assert code.bits == code.model_bits + code.data_bits


def test_the_code_for_weights_obeys_kraft():
    assert 2 * (2.0 ** -value_bits()[1:]).sum(axis=0) == pytest.approx(1, abs=1e-4)
    grid = [np.array(steps) for steps in product(range(-6, 7), repeat=2) if any(steps)]
    lengths = [weight_bits(steps, 2, k)[0] for steps in grid for k in range(-8, 9)]
    assert codes.kraft_sum([frame_bits(0, 2, 1), *lengths]) <= 1
    # With the scale as part of the message, all that is missing is the far precisions.
    frames = sum(2 ** -frame_bits(s, 2, k) * (3 - s) for s in (1, 2) for k in range(-400, 400))
    near = codes.kraft_sum(map(codes.rissanen_bits, range(1, 800)))
    assert len(SCALES) * frames == pytest.approx((1 - 2 ** -frame_bits(0, 2, 1)) * near, rel=1e-4)


def test_the_code_for_labels_obeys_kraft():
    X = sample(7, 2, 2)[0]
    lengths = [codes.two_part_logistic(X, y, 2).bits for y in product(range(2), repeat=7)]
    assert codes.kraft_sum(lengths) <= 1


@pytest.mark.parametrize("seed", range(6))
def test_the_search_is_within_a_bit_of_enumeration(seed):
    X, y, _ = sample(150, 2, 2, seed)
    X[:, 1] += X[:, 0] * (seed % 3)
    grid = np.array(list(product(range(-9, 10), repeat=2)))
    margins = (grid @ X.T) * (2 * y - 1)
    best = min(
        weight_bits(steps, 2, k)[0] + nats / math.log(2)
        for k in range(-3, 4)
        for steps, nats in zip(grid, np.logaddexp(0, -margins / 2**k).sum(axis=1), strict=True)
    )
    assert codes.two_part_logistic(X, y).bits <= best + 1


@pytest.mark.parametrize("seed", range(3))
def test_the_search_beats_rounding_at_every_precision(seed):
    X, y, _ = sample(500, 20, 2, seed)
    X = X + 2 * X[:, :1]
    w = LogisticRegression(fit_intercept=False).fit(X, y).coef_[0]
    rounded = [
        weight_bits(np.rint(w * 2.0**k).astype(int), 20, k)[0]
        + data_bits(np.outer(X @ np.rint(w * 2.0**k) / 2.0**k, [0, 1]), y)
        for k in range(-2, 8)
    ]
    assert codes.two_part_logistic(X, y).bits < min(rounded) - 1


@pytest.mark.parametrize("classes", [2, 3])
def test_useless_features_get_no_weight_and_the_error_is_near_the_least(classes):
    X, y, W = sample(6000, 100, classes, seed=1)
    code = codes.two_part_logistic(X[:1000], y[:1000])
    assert np.count_nonzero(code.weights[3:]) <= 1
    errors = [np.mean((X[1000:] @ w).argmax(axis=1) != y[1000:]) for w in (code.weights, W)]
    assert errors[0] < errors[1] + 0.015


def test_coin_flips_are_not_compressed():
    X, y, _ = sample(300, 200, 2, useful=0)
    code = codes.two_part_logistic(X, y)
    assert not code.weights.any()
    assert code.bits == pytest.approx(300 + codes.kt_bits([200, 0]))


@pytest.mark.parametrize("power", [-40, 40])
def test_the_precision_follows_the_scale_of_the_features(power):
    X, y, _ = sample(400, 5, 2)
    plain, scaled = codes.two_part_logistic(X, y), codes.two_part_logistic(X * 2.0**power, y)
    assert scaled.bits < plain.bits + 14


def test_a_kernel_learns_a_disc_and_its_best_width_is_shortest():
    X = sample(1300, 2, 2)[0]
    y, distances = (X**2).sum(axis=1) < 1.4, cdist(X, X[:300], "sqeuclidean")
    kernels = [np.exp(-gamma * distances) + 1 for gamma in (1e-12, 0.5, 300)]
    found = [codes.two_part_kernel_logistic(kernel[:300], y[:300]) for kernel in kernels]
    assert np.argmin([code.bits for code in found]) == 1
    logits = kernels[1] @ found[1].coefficients
    assert found[1].data_bits == pytest.approx(data_bits(logits[:300], y[:300].astype(int)))
    assert np.mean(logits[300:].argmax(axis=1) != y[300:]) < 0.05


@pytest.mark.parametrize(
    ("X", "y", "classes"),
    [
        (np.zeros((5, 3)), [0, 1, 0, 1, 1], None),
        (np.zeros((4, 0)), [0, 1, 2, 1], None),
        (np.zeros((0, 2)), [], 3),
        (np.ones((60, 4)), [0] * 60, None),
        (np.ones((60, 1)), [0] * 60, 1),
        (np.ones((60, 2)), [0, 4] * 30, 7),
        (np.eye(40) * 1e100, [0, 1] * 20, None),
        (np.ones((40, 2)) * 1e-200, [1] * 40, None),
        (np.outer(np.arange(-30, 30), [1e-8, 0, 0, 0, 1e8, 1e8]), [0] * 30 + [2] * 30, None),
    ],
)
def test_degenerate_inputs_get_a_code_that_decodes(X, y, classes):
    code = codes.two_part_logistic(X, y, classes)
    assert code.data_bits == pytest.approx(data_bits(X @ code.weights, np.array(y, dtype=int)))
    assert codes.decode_logistic(codes.encode_logistic(X, y, code), X).tolist() == y


@pytest.mark.parametrize(
    ("function", "X", "y", "cause"),
    [
        (codes.two_part_logistic, [[np.nan], [1]], [0, 1], "missing"),
        (codes.two_part_logistic, [["a"], ["b"]], [0, 1], "real numbers"),
        (codes.two_part_logistic, [1, 2], [0, 1], "rows and columns"),
        (codes.two_part_logistic, [[1], [2]], [0], "each row"),
        (codes.two_part_logistic, [[1], [2]], [-1, 1], "whole numbers"),
        (codes.two_part_kernel_logistic, [[1], [2]], [0, 1], "every pair"),
    ],
)
def test_bad_arguments_are_named(function, X, y, cause):
    with pytest.raises(InputError, match=cause):
        function(X, y)
