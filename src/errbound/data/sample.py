"""The labelled rows of a fit or a recount, checked and put in one form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Array, Floats, Ints
from errbound.data import frames, row_hashes
from errbound.data.sparse_rows import stays_sparse, to_sparse
from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column, Table, digest
from errbound.data.target import read_numbers, read_target, read_vector
from errbound.errors import InputError
from errbound.wording import counted


@dataclass(frozen=True)
class Sample:
    X: Any  # a Table, a wide sparse matrix, or whatever the user's preprocessor takes
    table: Table | None  # X as a table, if it has that shape
    labels: Categories  # its levels are the texts of `classes`
    classes: Array
    unit: Literal["row", "group"]
    unit_of_row: Ints  # numbered in order of first appearance
    unlabelled: int  # rows that were left out
    na: tuple[str, ...]  # further spellings of a missing value in X
    numbers: Floats | None = None  # a numeric target, which has no labels or classes
    declared: bool = False  # the target came as categories, so it is classes whatever they spell
    labelled: Ints | None = None  # the places of the labelled rows among those that were given

    @property
    def rows(self) -> int:
        return len(self.unit_of_row)

    @property
    def target(self) -> Column:
        return self.labels if self.numbers is None else self.numbers

    @property
    def y(self) -> Array:
        """The target, as scikit-learn takes it."""
        return self.classes[self.labels.codes] if self.numbers is None else self.numbers

    @property
    def units(self) -> int:
        return int(self.unit_of_row.max(initial=-1)) + 1

    @cached_property
    def row_hashes(self) -> Array:
        return row_hashes.hash_rows(self.table or self.X, self.target)

    def grouped(self, groups: Categories) -> Self:
        """Make the groups the units. There is one name for each of the rows."""
        named = groups.renamed(canonical)
        if gaps := int(np.sum(named.codes < 0)):
            raise InputError(
                f"the group is missing for {counted(gaps, 'labelled row')}; fill it in, since "
                "a row of unknown group could both train and certify"
            )
        return replace(self, unit="group", unit_of_row=named.renumbered().codes)

    def take(self, rows: Ints) -> Self:
        """Return these rows alone, as a learner gets them."""
        X, units = frames.take_rows(self.X, rows), self.unit_of_row[rows]
        if self.numbers is not None:
            return replace(self, X=X, table=None, numbers=self.numbers[rows], unit_of_row=units)
        return replace(self, X=X, table=None, labels=self.labels[rows], unit_of_row=units)

    def guessing(self) -> float:
        """Return the error of always guessing the commonest class, each unit counting once."""
        weights = 1 / np.bincount(self.unit_of_row)[self.unit_of_row]
        return float(1 - np.bincount(self.labels.codes, weights).max() / self.units)

    def digest(self) -> str:
        columns = self.table.columns.values() if self.table else [frames.whole_rows(self.X)]
        _, first, unit = np.unique(self.unit_of_row, return_index=True, return_inverse=True)
        target = self.labels.renamed(canonical) if self.numbers is None else self.numbers
        return digest([*columns, target, first[unit].astype(float)])


def read_sample(
    X: Any,
    y: Any,
    groups: Any,
    preprocessed: bool,
    na: tuple[str, ...] = (),
    verbatim: bool = False,
    numeric: bool = False,
) -> Sample:
    """Leave out the rows that have no label, and number the independent units."""
    require_aligned(X=X, y=y, groups=groups)
    X = frames.as_rows(X)
    table: Table | None = None
    if not preprocessed and stays_sparse(X):
        X = to_sparse(X, na)
    elif not preprocessed:
        table = frames.to_table(X) if verbatim else frames.to_table(X).trimmed()
        X = table = frames.require_finite(table.with_gaps(na))
    elif len(X.shape) == 2 and not frames.is_sparse(X):
        table = frames.to_table(X)
    rows = frames.count_rows(X)
    numbers, labels, classes = None, Categories.of([]), np.zeros(0)
    if numeric:
        numbers = read_numbers(y, rows)
        numbers = numbers[kept := np.flatnonzero(~np.isnan(numbers))]
    else:
        labels, classes = read_target(y, rows)
        labels = labels[kept := np.flatnonzero(labels.codes >= 0)]
    if len(kept) < rows:
        X, table = frames.take_rows(X, kept), table.take(kept) if table else None
    unlabelled, declared = rows - len(kept), isinstance(y, Categories)
    units = np.arange(len(kept))
    sample = Sample(
        X, table, labels, classes, "row", units, unlabelled, na, numbers, declared, kept
    )
    if groups is None:
        return sample
    return sample.grouped(read_vector(groups, "groups", rows)[0][kept])
