"""Telling copied rows from rows that are equal by chance, so that copies count once."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from errbound.arrays import Array, Ints
from errbound.data import frames
from errbound.data.marks import bits, scramble
from errbound.data.table import Categories, Column, Table
from errbound.wording import counted, percent

_DEPENDENCE = 10  # how much likelier a cell may be to match, given that all the others do
_MANY_VALUES = 50


def find_copies(
    columns: Mapping[str, Column], unit_of_row: Ints, keys: Sequence[str] = ()
) -> tuple[str, ...] | None:
    """Tell whether rows of different units are equal more often than chance explains.

    `columns` are the whole rows, with the label. Copies may have been given identifiers of their
    own, so the rows are also compared without those `keys`. Return the columns in which copies may
    differ, for `distinct_rows`, or None if there are no copies.
    """
    cells = {name: _cells(column) for name, column in columns.items()}
    for aside in dict.fromkeys([tuple(keys), ()]):
        compared = [cells[name] for name in cells if name not in aside]
        if compared and copies(compared, unit_of_row):
            return aside
    return None


def distinct_rows(columns: Mapping[str, Column], unit_of_row: Ints, aside: Sequence[str]) -> Ints:
    """Return the rows, in order, that equal no row of an earlier unit apart from columns `aside`.

    Certificates are recounted with this, so it is part of the file format.
    """
    compared = [_cells(column) for name, column in columns.items() if name not in aside]
    marks = np.zeros(len(unit_of_row), np.uint64)
    for place, cells in enumerate(compared):
        marks += scramble(cells.astype(np.uint64) + scramble(np.array([place])))
    _, first, copy_of = np.unique(marks, return_index=True, return_inverse=True)
    return np.flatnonzero(unit_of_row == unit_of_row[first[copy_of]])


def copies_notice(rows: int, distinct: int) -> str:
    """Return the one line that says that copies counted once."""
    return (
        f"Counted copies once: {rows - distinct:,} of {counted(rows, 'row')} equal an earlier one, "
        "more than chance explains. If they are independent draws, pass --independent "
        "(independent=True)."
    )


def copy_notices(
    X: Any, labels: Column, unit_of_row: Ints, keys: Sequence[str] = ()
) -> Iterator[str]:
    """Copies may have been given identifiers of their own, so look without those `keys` too."""
    columns = X.columns if isinstance(X, Table) else {"": frames.whole_rows(X)}
    cells, target = {name: _cells(column) for name, column in columns.items()}, _cells(labels)
    repeats = max(
        copies([*(cells[n] for n in cells if n not in aside), target], unit_of_row)
        for aside in {(), tuple(keys)}
    )
    if repeats:
        yield (
            f"{counted(repeats, 'row')} ({percent(repeats / len(labels))}) "
            f"repeat{'s' * (repeats == 1)} an earlier row, more than chance explains. Copies void "
            "the certificate: drop the duplicates, or tie them together with --group (groups=)."
        )


def _cells(column: Column) -> Array:
    return column.codes if isinstance(column, Categories) else bits(column)


def copies(columns: Sequence[Array], unit_of_row: Ints) -> int:
    """Count the rows that equal a row of another unit, or return 0 if chance can explain them.

    `columns` hold whole numbers. Chance is judged in two ways, and both are allowed for: by the
    repeats that appear when each column is shuffled, and by the rows that miss being equal in one
    column only. Where rows match by chance many nearly do, and beside copies few do.
    """

    def cells(place: int) -> Array:
        return scramble(columns[place].astype(np.uint64) + scramble(np.array([place])))

    marks = sum(map(cells, range(len(columns))), np.zeros(len(unit_of_row), np.uint64))
    _, first, copy_of = np.unique(marks, return_index=True, return_inverse=True)
    if not (repeats := int(np.sum(unit_of_row != unit_of_row[first[copy_of]]))):
        return 0
    kept = np.unique(marks + scramble(unit_of_row), return_index=True)[1]  # once in each unit
    times, rng = np.bincount(copy_of[kept]), np.random.default_rng(0)
    shuffled, near, most = np.zeros(len(kept), np.uint64), 0.0, math.inf
    for own in map(cells, range(len(columns))):
        shuffled += rng.permutation(own[kept])
        counts = np.unique(own[first], return_counts=True)[1]
        match = min(1, _DEPENDENCE * float(counts @ (counts - 1)) / len(first) ** 2)
        _, rest, alike = np.unique(
            marks[first] - own[first], return_inverse=True, return_counts=True
        )
        near += match * float(times @ (alike[rest] > 1)) / 2
        if len(counts) > _MANY_VALUES:  # shuffling one such column leaves its copies in it
            most = min(most, match * len(kept) ** 2 / 2)
    chance = near + min(2 * (len(kept) - len(np.unique(shuffled))), most)
    return repeats if len(kept) - len(first) > chance + 4 * math.sqrt(chance) else 0
