"""Counts are told from numeric codes of classes."""

import numpy as np
import pytest

from errbound.data.counts import is_count

ENGLISH = np.array([82, 15, 28, 43, 127, 22, 20, 61, 70, 2, 8, 40, 24])
ENGLISH = np.append(ENGLISH, [67, 75, 19, 1, 60, 63, 91, 28, 10, 24, 2, 20, 1])


def by_shares(rng, values, shares, rows):
    return rng.choice(values, rows, p=np.array(shares) / np.sum(shares))


COUNTS = {
    "visits": lambda rng, n: rng.negative_binomial(1, 0.15, n),
    "calls": lambda rng, n: rng.poisson(3, n),
    "orders": lambda rng, n: rng.poisson(40, n),
    "claims": lambda rng, n: rng.negative_binomial(0.5, 0.6, n),
    "with many zeros": lambda rng, n: rng.poisson(6, n) * (rng.random(n) < 0.4),
    "nights, from 1": lambda rng, n: rng.geometric(0.2, n),
    "cut off at 30": lambda rng, n: np.minimum(rng.negative_binomial(1, 0.1, n), 30),
    "children": lambda rng, n: by_shares(rng, np.arange(7), [574, 324, 240, 157, 45, 25, 8], n),
    "refunds": lambda rng, n: np.round(rng.lognormal(7, 1, n)) * (rng.random(n) < 0.08),
    "minutes late": lambda rng, n: np.round(8 * rng.standard_t(4, n)),
}
CODES = {
    "digits": lambda rng, n: rng.integers(10, size=n),
    "letters": lambda rng, n: by_shares(rng, np.arange(1, 27), ENGLISH, n),
    "codes": lambda rng, n: by_shares(rng, [101, 205, 330, 412], [90, 8, 1.8, 0.2], n),
    "stars": lambda rng, n: by_shares(rng, np.arange(1, 6), [1, 4, 20, 50, 25], n),
    "quality": lambda rng, n: by_shares(rng, np.arange(3, 10), [2, 16, 145, 220, 88, 17, 1], n),
    "stages": lambda rng, n: by_shares(rng, np.arange(5), [164, 55, 36, 35, 13], n),
    "balanced ids": lambda rng, n: rng.integers(100, size=n),
    "ids in turn": lambda rng, n: np.arange(n + 30) % 100,
    "uneven ids": lambda rng, n: by_shares(rng, np.arange(40), rng.lognormal(size=40), n),
    "ids by size": lambda rng, n: np.repeat(np.arange(46), 5 + n // np.arange(1, 47) ** 2),
    "halves": lambda rng, n: rng.poisson(3, n) / 2,
}


@pytest.mark.parametrize("name", [*COUNTS, *CODES])
@pytest.mark.parametrize("rows", [600, 20_000])
def test_counts_are_numbers_and_codes_are_classes(name, rows):
    for seed in range(10):
        values = (COUNTS | CODES)[name](np.random.default_rng(seed), rows).astype(float)
        assert is_count(*np.unique(values, return_counts=True)) == (name in COUNTS), seed
