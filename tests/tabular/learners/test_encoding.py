import numpy as np

from errbound.data.frames import to_table
from errbound.tabular.learners.encoding import fit_encoder


def test_gaps_rare_levels_and_dead_columns():
    rows = [
        [1, "a", 5, "p"],
        [2, "a", 5, "q"],
        [9, None, 5, "r"],
        [None, None, 5, "s"],
        [2, "b", 5, "t"],
    ]
    rows = [[*row[:3], f"{row[3]}{copy}"] for row in rows for copy in range(5)][:-1]
    encoder = fit_encoder(to_table(rows), np.arange(24))
    assert encoder.layout[:2] == (1, (2, 3))  # x0, whether it is missing, and x1
    later = encoder(to_table([[None, "new", 6, "p"], [2, "b", 7, "z"], [2, "a", 7, "z"]]))
    assert later.tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 2]]
    assert not fit_encoder(to_table(rows), np.arange(24) // 5).categories


def test_extreme_numbers_stay_finite_and_distinct():
    table = to_table(
        np.array([[-1.7e308, 1e12], [1.7e308, 1e12 + 1], [1e-320, 1e12 + 2], [0, 1e300]]).repeat(
            5, axis=0
        )
    )
    x = fit_encoder(table, np.arange(20))(table)
    assert np.isfinite(x).all()
    assert len(set(x[:, 1])) == 4
