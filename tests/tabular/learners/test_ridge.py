"""The closed forms against refitting without each unit."""

from itertools import pairwise

import numpy as np
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from errbound.tabular.learners import ridge

RNG = np.random.default_rng(0)
GRAM, TARGETS = rbf_kernel(RNG.normal(size=(12, 3))) + 1, RNG.normal(size=(12, 2))
STARTS = np.array([0, 1, 4, 5, 7, 12])


def refitted(penalty):
    parts = []
    for low, high in pairwise(STARTS):
        kept = np.r_[:low, high:12]
        model = KernelRidge(alpha=penalty, kernel="precomputed")
        parts.append(
            model.fit(GRAM[np.ix_(kept, kept)], TARGETS[kept]).predict(GRAM[low:high, kept])
        )
    return np.vstack(parts)


def test_one_penalty_for_all_rows_or_the_last():
    assert_allclose(ridge.at_penalty(GRAM.copy(), TARGETS, STARTS, 0.1)[1], refitted(0.1))
    _, last = ridge.at_penalty(GRAM.copy(), TARGETS, STARTS[2:] - 4, 0.1, first=4)
    assert_allclose(last, refitted(0.1)[4:])


def test_low_rank_with_every_row_as_a_centre_is_exact():
    solver = ridge.LowRank(GRAM, 2)
    solver.add([ridge.Block(GRAM[:5], TARGETS[:5], None), ridge.Block(GRAM[5:], TARGETS[5:], None)])
    exact = np.linalg.solve(GRAM + 0.5 * np.eye(12), TARGETS)
    assert_allclose(GRAM @ solver.solve(0.5), GRAM @ exact, atol=1e-2)
