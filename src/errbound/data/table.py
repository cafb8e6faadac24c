"""The record for a table: named columns, each of numbers or of categories."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Self, TypeAlias

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.schema import ColumnSchema, Kind
from errbound.data.spelling import canonical, trimmed
from errbound.errors import InputError
from errbound.wording import quoted, suggestion

Kinds = dict[str, Kind]


def numbers_among(words: Iterable[str]) -> list[float]:
    """Return the values of the words that spell a number."""
    numbers = []
    for word in words:
        with suppress(ValueError):
            numbers.append(float(word))
    return numbers


@dataclass(frozen=True)
class Categories:
    """A column of text. `codes` index `levels`, and -1 is a missing value.

    The order of the levels means nothing, and a level need not occur.
    """

    codes: Ints
    levels: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str | None]) -> Self:
        index: dict[str | None, int] = defaultdict(count().__next__, {None: -1})
        codes = np.fromiter(map(index.__getitem__, texts), np.int32)
        return cls(codes, tuple(text for text in index if text is not None))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> "Categories":
        return Categories(self.codes[rows], self.levels)

    def renamed(self, name: Callable[[str], str | None]) -> "Categories":
        """Rename the levels. Those that get the same name merge, and None makes one missing."""
        names = tuple(map(name, self.levels))
        if names == self.levels and len(set(names)) == len(names):
            return self
        return Categories.of([*names, None])[self.codes]

    def renumbered(self) -> "Categories":
        """Return the column with only the levels that occur, in order of first appearance."""
        present, first = np.unique(self.codes[self.codes >= 0], return_index=True)
        present = present[np.argsort(first)]
        new = np.full(len(self.levels) + 1, -1, dtype=np.int32)
        new[present] = np.arange(len(present))
        return Categories(new[self.codes], tuple(self.levels[code] for code in present))


# A numeric column is float64 and finite, with NaN for a missing value.
Column: TypeAlias = Floats | Categories


def empty_column(kind: Kind, rows: int) -> Column:
    """Return a column in which every value is missing."""
    if kind == "categorical":
        return Categories(np.full(rows, -1, np.int32), ())
    return np.full(rows, np.nan)


@dataclass(frozen=True)
class Table:
    """One or more columns of equal length. `read_as` has their types, and no statistics."""

    columns: dict[str, Column]
    read_as: dict[str, ColumnSchema] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def kinds(self) -> Kinds:
        return {
            name: "categorical" if isinstance(column, Categories) else "numeric"
            for name, column in self.columns.items()
        }

    def with_gaps(self, words: Sequence[str]) -> "Table":
        """Make missing each value that one of the `words` spells."""
        if not words:
            return self
        texts = set(map(canonical, words))
        numbers = numbers_among(words)
        return Table(
            {
                name: column.renamed(lambda level: None if level in texts else level)
                if isinstance(column, Categories)
                else np.where(np.isin(column, numbers), np.nan, column)
                for name, column in self.columns.items()
            },
            self.read_as,
        )

    def trimmed(self) -> "Table":
        """Treat the text as a file's cells are treated."""
        columns = {
            name: column.renamed(trimmed) if isinstance(column, Categories) else column
            for name, column in self.columns.items()
        }
        return Table(columns, self.read_as)

    def take(self, rows: Ints) -> "Table":
        return Table({name: column[rows] for name, column in self.columns.items()}, self.read_as)


def find_columns(table: Table | None, keys: Sequence[str], option: str) -> tuple[str, ...]:
    """Return the names of the columns that an option gives by name or by position."""
    if not keys:
        return ()
    if table is None:
        raise InputError(f"{option} names a column, so it needs a dense table; pass one")
    names = list(table.columns)
    name_of = {str(place): name for place, name in enumerate(names)}
    name_of.update({name: name for name in names})
    for key in keys:
        if key not in name_of:
            raise InputError(
                f"X has no column {quoted(key)} for {option}; {suggestion(key, names)}"
            )
    return tuple(dict.fromkeys(name_of[key] for key in keys))


def digest(columns: Sequence[Column]) -> str:
    """Hash the values in their order. Names, file format and dtype make no difference."""
    hasher = hashlib.sha256()
    for column in columns:
        if isinstance(column, Categories):
            column = column.renumbered()
            hasher.update(json.dumps([len(column), column.levels]).encode())
            hasher.update(column.codes.astype("<i4").tobytes())
        else:
            hasher.update(json.dumps([len(column)]).encode())
            plain = np.where(np.isnan(column), np.inf, column + 0.0)  # one NaN, one zero
            hasher.update(plain.astype("<f8").tobytes())
    return f"sha256:{hasher.hexdigest()}"
