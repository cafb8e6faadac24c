"""The independent units among the rows on which a user's own estimator is certified."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from errbound.arrays import Ints
from errbound.data import frames, vectors
from errbound.data.grouping import find_group, find_identifiers, grouping_notice
from errbound.data.repeats import (
    comparable_columns,
    copies_across,
    copies_notice,
    distinct_rows,
    find_copies,
)
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.provenance import with_units
from errbound.wording import counted, listed, quoted

_IF_INDEPENDENT = "If the rows are independent draws, pass independent=True"


@dataclass(frozen=True)
class HeldRows:
    """The test rows of an estimator: their groups, and which are kept once copies are left out."""

    count: int
    tied: Ints | None  # each row's group, whether that was given or found
    columns: dict[str, Column] = field(default_factory=dict)  # none if declared independent
    keys: Sequence[str] = ()
    group_column: str | None = None
    kept: Ints | None = None  # None is all
    distinct: tuple[str, ...] | None = None  # see `Evidence`
    notices: tuple[str, ...] = ()

    @classmethod
    def read(
        cls, X: Any, y: Any, groups: Any, independent: bool, categorical: str | Sequence[str]
    ) -> Self:
        """Take the `groups`, or else find the column of `X` that ties its rows together."""
        count = frames.count_rows(X)
        tied = None if groups is None else vectors.read_names(groups, "groups", count).codes
        if independent or not count:
            return cls(count, tied)
        features = comparable_columns(X)
        plain = [categorical] if isinstance(categorical, str) else list(categorical)
        absent = [str(name) for name in plain if name not in features]
        if absent:
            raise InputError(f"categorical names {listed(absent)}, which X lacks; check its names")
        columns = dict(features)
        if y is not None:
            prefix = "y" * max(map(len, features))  # so that no feature has the name
            columns |= {prefix + name: c for name, c in comparable_columns(y).items()}
        if any(len(column) != count for column in columns.values()):
            raise InputError(f"X has {counted(count, 'row')}, and y another number; give as many")
        held = cls(count, tied, columns, find_identifiers(Table(features)))
        if tied is not None:
            return held
        name = find_group({name: c for name, c in features.items() if name not in plain})
        if name is None:
            return held
        column = features[name]
        values = column.codes if isinstance(column, Categories) else column
        names, tied = np.unique(values, return_inverse=True)
        notice = grouping_notice(name, count, len(names))
        return replace(held, tied=tied, group_column=name, notices=(notice,))

    @property
    def units(self) -> Ints:
        return np.arange(self.count) if self.tied is None else self.tied

    @property
    def rows(self) -> Ints:
        return np.arange(self.count) if self.kept is None else self.kept

    def with_copies_once(self, among: Ints | None = None) -> Self:
        """Keep the rows `among`, or all, without the later copies of each."""
        held = replace(self, kept=among)
        if not self.columns:
            return held
        columns = {name: take(column, among) for name, column in self.columns.items()}
        units = self.units[held.rows]
        aside = find_copies(columns, units, self.keys)
        if aside is None:
            return held
        kept = held.rows[distinct_rows(columns, units, aside)]
        notices = (*self.notices, copies_notice(len(units), len(kept)))
        return replace(self, kept=kept, distinct=aside, notices=notices)

    def require_apart(self, training: Ints, validation: Ints) -> None:
        """Refuse a split that has a group that was found, or copies, on both sides."""
        cure = f"or search with cv=ShuffleSplit(n_splits=1). {_IF_INDEPENDENT}"
        if self.group_column and np.isin(self.units[validation], self.units[training]).any():
            raise InputError(
                f"{quoted(self.group_column)} repeats, and the split has some of its values in "
                f"both the training and the validation part; split by that column, {cure}"
            )
        if not self.columns:
            return
        rows = np.concatenate([training, validation])
        columns = {name: column[rows] for name, column in self.columns.items()}
        held_out = np.arange(len(rows)) >= len(training)
        shared = copies_across(columns, self.units[rows], held_out, self.keys)
        if shared:
            raise InputError(
                f"{shared:,} of {counted(len(validation), 'validation row')} equal a training row, "
                f"more than chance explains; drop the copies before you split, {cure}"
            )

    def announce(self) -> None:
        for notice in self.notices:
            warnings.warn(notice, Notice, stacklevel=3)

    def stated_in(self, certificate: Certificate) -> Certificate:
        certificate = replace(certificate, notices=(*self.notices, *certificate.notices))
        return with_units(certificate, self.group_column, self.distinct)


def take(given: Any, rows: Ints | None) -> Any:
    """Return some rows of what a user passed, in its own type. None is all of them."""
    if rows is None or given is None:
        return given
    if isinstance(given, list | tuple | range):
        return [given[row] for row in rows]
    return given[rows] if isinstance(given, Categories) else frames.take_rows(given, rows)
