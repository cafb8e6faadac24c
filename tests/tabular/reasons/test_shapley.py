"""The values of plain functions, against the definition as a mean over all orders."""

from itertools import permutations

import numpy as np
import pytest

from errbound.tabular.reasons import shapley


def values_of(function, row, background):
    def output(from_row, places):
        return function(np.where(from_row, row, background[places]))

    return shapley.shapley_values(output, len(row), function(background), function(row[None])[0])


def by_definition(function, row, background):
    values = np.zeros(len(row))
    orders = list(permutations(range(len(row))))
    for order in orders:
        mixed = background.copy()
        for column in order:
            before = function(mixed).mean()
            mixed[:, column] = row[column]
            values[column] += function(mixed).mean() - before
    return values / len(orders)


def tangled(x):
    return np.tanh(x.sum(axis=1)) + x[:, :3].prod(axis=1)


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_few_columns_are_exact(columns):
    row, *background = np.random.default_rng(0).normal(size=(21, columns))
    background = np.array(background)
    wanted = by_definition(tangled, row, background)
    assert values_of(tangled, row, background) == pytest.approx(wanted, abs=1e-12)


def test_walks_are_exact_for_pairs_and_give_an_unused_column_nothing():
    rng = np.random.default_rng(1)
    row, background = rng.normal(size=150), rng.normal(size=(70, 150))
    pairs = np.triu(rng.normal(size=(150, 150)), 1)
    pairs[:, -1] = 0
    values = values_of(lambda x: ((x @ pairs) * x).sum(axis=1), row, background)
    halfway = (row + background) / 2
    assert values == pytest.approx(
        ((row - background) * (halfway @ (pairs + pairs.T))).mean(axis=0)
    )
    assert abs(values[-1]) < 1e-12


def test_walks_add_up_and_come_near_the_exact_values(monkeypatch):
    rng = np.random.default_rng(2)
    row, background = rng.normal(size=9), rng.normal(size=(128, 9))
    assert not shapley.is_exact(9, 128)
    sampled = values_of(tangled, row, background)
    monkeypatch.setattr(shapley, "_MOST_EXACT", 2**20)
    exact = values_of(tangled, row, background)
    assert sampled.sum() == pytest.approx(tangled(row[None])[0] - tangled(background).mean())
    assert 0 < np.abs(sampled - exact).max() < 0.06 * np.abs(exact).max()
