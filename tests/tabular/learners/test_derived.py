"""Boosting's derived columns are found where they help, and give nothing away."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from errbound.tabular.learners import boosting
from errbound.tabular.learners.derived import find_ratios, find_tables
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.training_set import TrainingSet

ROWS = 15_000
BOARD = np.random.default_rng(9).integers(2, size=(30, 30))


def training(x, y, layout, size=1, **options):
    return TrainingSet(
        x.astype("f4"), y.astype(int), np.arange(0, len(y) + 1, size), layout, 0, **options
    )


def lengths_and_widths(seed):
    rng = np.random.default_rng(seed)
    x = np.exp(rng.normal(size=(ROWS, 1)) + 0.03 * rng.normal(size=(ROWS, 2)))
    return training(x, x[:, 0] > x[:, 1], Layout(2, ()), origins=np.zeros(2, "f4"))


def months_and_days(seed):
    cells = np.random.default_rng(seed).integers(30, size=(ROWS, 2))
    return training(cells, BOARD[*cells.T], Layout(0, (30, 30)))


def boost(rows):
    (candidate,) = boosting.fit_path(rows, Ladder(0, "boosting", rows))
    candidate.predictor.check(rows.layout, rows.outputs)
    return candidate


def tables_of(rows):
    return find_tables(rows, rows.y, rows.y - rows.y.mean(), np.ones(rows.layout.width, int))


@pytest.mark.parametrize(("make", "noise"), [(lengths_and_widths, 0), (months_and_days, 0.2)])
def test_boosting_learns_what_plain_columns_hide(make, noise, monkeypatch):
    rows, new = make(0), make(1)
    rows = replace(rows, y=rows.y ^ (np.random.default_rng(2).random(ROWS) < noise))

    def error():
        return np.mean(boost(rows).predictor.scores(new.x).argmax(axis=1) != new.y)

    with_derived = error()
    monkeypatch.setattr(boosting, "_with_derived", lambda *_: None)
    assert with_derived < 0.6 * error()


def test_noise_gets_no_table():
    rows = months_and_days(0)
    assert not tables_of(replace(rows, y=np.random.default_rng(1).permutation(rows.y)))


def test_a_row_is_trained_on_a_cell_that_has_not_seen_its_unit():
    rows = replace(months_and_days(0), starts=np.arange(0, ROWS + 1, 3))
    ((_, column),) = tables_of(rows)
    unit, y = slice(3000, 3003), rows.y.copy()
    y[unit] = 1 - y[unit]
    ((_, changed),) = tables_of(replace(rows, y=y))
    assert np.array_equal(column[unit], changed[unit])
    assert column[unit].any()
    assert not np.array_equal(column, changed)


def test_a_cell_of_few_units_holds_nothing():
    rows = months_and_days(0)
    x = rows.x.copy()
    x[(x == 7).all(axis=1)] = 8
    x[:40] = 7  # four units of ten rows
    y = BOARD[*x.astype(int).T]
    ((table, _),) = tables_of(training(x, y, rows.layout, size=10))
    assert table.means[7, 7] == 0 != table.means[8, 8]
    ((table, _),) = tables_of(training(x, y, rows.layout))
    assert table.means[7, 7] != 0


def test_a_column_with_a_direction_is_in_no_derived_column():
    directions = np.array([1, 0])
    assert find_ratios(replace(lengths_and_widths(0), directions=directions)) is None
    assert not tables_of(replace(months_and_days(0), directions=directions))


def test_a_stored_column_that_points_outside_the_row_is_refused():
    ratios = find_ratios(lengths_and_widths(0))
    with pytest.raises(ValueError, match="columns of a ratio"):
        ratios.check(Layout(1, ()))
    ((table, _),) = tables_of(months_and_days(0))
    with pytest.raises(ValueError, match="means of a table"):
        msgspec.structs.replace(table, means=table.means[1:]).check(Layout(0, (30, 30)))
