import math
from itertools import product

import numpy as np
import pytest

from errbound import InputError, codes
from errbound.codes.calibrated import calibration_nats, guess_nats, mixture_bits


def add_one(_, labels, block):
    counts = np.bincount(labels, minlength=3) + 1
    return np.tile(counts / counts.sum(), (len(block), 1))


def test_adding_one_row_by_row_is_laplaces_code():
    y = np.random.default_rng(0).choice(3, 40, p=[0.7, 0.2, 0.1])
    bits = codes.prequential_bits(add_one, np.zeros(40), y, 3, range(40))
    assert bits == pytest.approx(codes.laplace_bits(np.bincount(y)))


@pytest.mark.parametrize("starts", [None, [2, 3], []])
def test_blocks_form_a_complete_code(starts):
    strings = product(range(3), repeat=5)
    lengths = (codes.prequential_bits(add_one, np.zeros(5), y, 3, starts) for y in strings)
    assert codes.kraft_sum(lengths) == pytest.approx(1)


@pytest.mark.parametrize(("classes", "starts", "cause"), [(2, None, "shape"), (3, [2, 1], "rise")])
def test_bad_forecasts_and_starts_are_refused(classes, starts, cause):
    with pytest.raises(InputError, match=cause):
        codes.prequential_bits(add_one, np.zeros(4), [0, 1, 0, 1], classes, starts)


@pytest.mark.parametrize("shares", [True, False])
def test_calibrating_is_paid_for(shares):
    outputs = np.random.default_rng(0).dirichlet([1, 1, 1], 4)
    outputs[0] = [1, 0, 0] if shares else [3, -np.inf, 0]

    def bits(y):
        parts = (slice(0, 2), slice(2, 4))
        return mixture_bits([calibration_nats(outputs[p], np.array(y[p]), shares) for p in parts])

    total = codes.kraft_sum(bits(y).sum() for y in product(range(3), repeat=4))
    assert total == pytest.approx(1)


def test_guesses_form_a_code_in_which_errors_never_pay():
    lengths = [mixture_bits([guess_nats(np.arange(9) < k, 3)])[0] for k in range(10)]
    assert (np.diff(lengths) > 0).all()
    assert sum(math.comb(9, k) * 2 ** (k - lengths[k]) for k in range(10)) == pytest.approx(1)


def test_true_probabilities_lose_only_a_few_bits_and_scores_need_no_scale():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([1, 1, 1], 5000)
    y = (np.log(shares) + rng.gumbel(size=shares.shape)).argmax(axis=1)
    assert mixture_bits([calibration_nats(shares, y, True)])[0] < codes.label_bits(shares, y) + 10
    small, large = (calibration_nats(np.log(shares) * s, y, False) for s in (1e-9, 1e9))
    assert small == pytest.approx(large)
