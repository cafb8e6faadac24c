"""The rows of a fit or a recount, read once: X, the target, and the independent units."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Array, Floats, Ints
from errbound.data import frames, row_hashes
from errbound.data.grouping import names_identifier
from errbound.data.sparse_rows import Sparse, stays_sparse, to_sparse
from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column, Table, digest, empty_column
from errbound.data.target import read_numbers, read_target, read_vector, read_weights
from errbound.errors import InputError
from errbound.wording import counted


@dataclass(frozen=True)
class InputRows:
    """X as a model takes it. `read_input` makes it for a fit, and a model's schema for new rows.

    errbound's own families read `table` or `matrix`, with no further conversion. A preprocessor
    and the user's estimators get `raw`. The table beside it then serves only to find columns,
    groups and copies, to shuffle, and for the digest.
    """

    table: Table | None = None  # typed columns, if X has that shape and is not wide and sparse
    matrix: Sparse | None = None  # wide sparse input
    raw: Any = None  # the user's own array or data frame

    @property
    def for_model(self) -> Any:
        """The form that the model starts from."""
        if self.raw is not None:
            return self.raw
        return self.table if self.matrix is None else self.matrix

    def __len__(self) -> int:
        return frames.count_rows(self.for_model)

    def take(self, rows: Ints) -> "InputRows":
        return InputRows(
            table=None if self.table is None else self.table.take(rows),
            matrix=None if self.matrix is None else self.matrix[rows],
            raw=None if self.raw is None else frames.take_rows(self.raw, rows),
        )

    def with_column_taken(self, place: int, rows: Ints) -> "InputRows":
        """Return a copy for the model, in which one column alone has these rows."""
        changed = frames.with_column_taken(self.for_model, place, rows)
        return InputRows(table=changed) if self.raw is None else InputRows(raw=changed)


def read_input(
    X: Any,
    keep_raw: bool,
    na: tuple[str, ...] = (),
    *,
    type_columns: Callable[[Any], Table] = frames.to_table,
    dense: bool = False,
    verbatim: bool = False,
) -> InputRows:
    """Give each column of X its type.

    `keep_raw` is for a preprocessor or the user's estimators. `type_columns` makes a table of X,
    by default from its dtypes. With `dense`, even a wide sparse matrix becomes a table. With
    `verbatim`, text is not trimmed.
    """
    X = frames.as_rows(X)
    if keep_raw:
        is_table = len(X.shape) == 2 and not frames.is_sparse(X)
        return InputRows(table=type_columns(X) if is_table else None, raw=X)
    if stays_sparse(X) and not dense:
        return InputRows(matrix=to_sparse(X, na))
    table = type_columns(X)
    if not verbatim:
        table = table.trimmed()
    return InputRows(table=frames.require_finite(table.with_gaps(na)))


@dataclass(frozen=True)
class Sample:
    """The labelled rows, with their target and their independent units."""

    X: InputRows
    labels: Categories  # its levels are the texts of `classes`
    classes: Array
    unit: Literal["row", "group"]
    unit_of_row: Ints  # numbered in order of first appearance
    unlabelled: int  # rows that were left out
    na: tuple[str, ...]  # further spellings of a missing value in X
    numbers: Floats | None = None  # a numeric target, which has no labels or classes
    declared: bool = False  # the target came as categories, so it is classes whatever they spell
    labelled: Ints | None = None  # the places of the labelled rows among those that were given
    weights: Floats | None = None  # the user's, for each row: finite, at least 0, on any scale
    max_weight: float | None = None  # if it was declared, the claims are weighted

    @property
    def table(self) -> Table | None:
        return self.X.table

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

    @property
    def groups(self) -> Ints | None:
        """Each row's group, numbered from 0 with no gaps. It is None if the rows are the units."""
        if self.unit == "row":
            return None
        return np.unique(self.unit_of_row, return_inverse=True)[1]

    @cached_property
    def row_hashes(self) -> Array:
        return row_hashes.hash_rows(self.table or self.X.for_model, self.target)

    def hashes_without_identifiers(self, ignored: Collection[str]) -> Array:
        """Hash what may differ between samples. Row numbers tell rows apart, but never samples."""
        columns = self.table.columns if self.table else {}
        kept = {
            name: column
            for name, column in columns.items()
            if name not in ignored and not names_identifier(name)
        }
        if not kept or len(kept) == len(columns):
            return self.row_hashes
        return row_hashes.hash_rows(Table(kept), self.target)

    def grouped(self, groups: Categories) -> Self:
        """Make the groups the units. There is one name for each of the rows."""
        named = groups.renamed(canonical)
        gaps = int(np.sum(named.codes < 0))
        if gaps:
            raise InputError(
                f"the group is missing for {counted(gaps, 'labelled row')}; fill it in, since "
                "a row of unknown group could both train and certify"
            )
        return replace(self, unit="group", unit_of_row=named.renumbered().codes)

    def with_table(self, table: Table) -> Self:
        return replace(self, X=replace(self.X, table=table))

    def without(self, columns: Sequence[str]) -> Self:
        """Empty some columns, so that nothing is learnt from them or said of them."""
        if not columns or self.table is None:
            return self
        kinds = self.table.kinds
        emptied = {name: empty_column(kinds[name], self.rows) for name in columns}
        return self.with_table(Table(self.table.columns | emptied, self.table.read_as))

    def take(self, rows: Ints) -> Self:
        """Return these rows alone, as a learner gets them: X has only the form that it reads."""
        X = self.X if self.X.raw is None else InputRows(raw=self.X.raw)
        return self._with_rows(X.take(rows), rows, self.unit_of_row[rows])

    def part(self, rows: Ints) -> Self:
        """Return some rows as a sample of their own, with its units numbered afresh."""
        units = np.unique(self.unit_of_row[rows], return_inverse=True)[1]
        return self._with_rows(self.X.take(rows), rows, units)

    def _with_rows(self, X: InputRows, rows: Ints, units: Ints) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        chosen = replace(self, X=X, unit_of_row=units, weights=weights)
        if self.numbers is not None:
            return replace(chosen, numbers=self.numbers[rows])
        return replace(chosen, labels=self.labels[rows])

    def guessing(self) -> float:
        """Return the error of always guessing the commonest class, each unit counting once."""
        weights = 1 / np.bincount(self.unit_of_row)[self.unit_of_row]
        return float(1 - np.bincount(self.labels.codes, weights).max() / self.units)

    def digest(self) -> str:
        if self.table:
            columns = list(self.table.columns.values())
        else:
            columns = [frames.whole_rows(self.X.for_model)]
        _, first, unit = np.unique(self.unit_of_row, return_index=True, return_inverse=True)
        target = self.labels.renamed(canonical) if self.numbers is None else self.numbers
        return digest([*columns, target, first[unit].astype(float)])


def read_sample(
    X: Any,
    y: Any,
    groups: Any,
    keep_raw: bool,
    na: tuple[str, ...] = (),
    *,
    numeric: bool = False,
    type_columns: Callable[[Any], Table] = frames.to_table,
    dense: bool = False,
    verbatim: bool = False,
    sample_weight: Any = None,
) -> Sample:
    """Read X by `read_input`, leave out the rows that have no label, and number the units."""
    require_aligned(X=X, y=y, groups=groups, sample_weight=sample_weight)
    inputs = read_input(X, keep_raw, na, type_columns=type_columns, dense=dense, verbatim=verbatim)
    rows = len(inputs)
    numbers = None
    if numeric:
        labels, classes = Categories.of([]), np.zeros(0)
        numbers = read_numbers(y, rows)
        labelled = np.flatnonzero(~np.isnan(numbers))
        numbers = numbers[labelled]
    else:
        labels, classes = read_target(y, rows)
        labelled = np.flatnonzero(labels.codes >= 0)
        labels = labels[labelled]
    sample = Sample(
        X=inputs.take(labelled) if len(labelled) < rows else inputs,
        labels=labels,
        classes=classes,
        unit="row",
        unit_of_row=np.arange(len(labelled)),
        unlabelled=rows - len(labelled),
        na=na,
        numbers=numbers,
        declared=isinstance(y, Categories),
        labelled=labelled,
        weights=None if sample_weight is None else read_weights(sample_weight, rows, labelled),
    )
    if groups is None:
        return sample
    group_names, _ = read_vector(groups, "groups", rows)
    return sample.grouped(group_names[labelled])
