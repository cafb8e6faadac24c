"""All that a model knows of its columns, by which it reads new rows as it read its own.

Ranges and shares of gaps are taken from all the rows, after fitting. They choose between two ways
to read a text, refuse, and give notices. No learner sees them.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from errbound.arrays import Floats
from errbound.data.state import State, require

Kind = Literal["numeric", "categorical"]  # how a column is held in a `Table`
# What it holds. A "quantity" is a number or a date, where a model's file does not say which.
Type = Literal["numeric", "categorical", "text", "date", "duration", "quantity"]
Mark = Literal["", ".", ","]
Library = Literal["numpy", "pandas", "polars"]
Held = Literal["text", "boolean", "integer", "float", "date", "datetime", "duration"]
Gap = Literal["NaN", "None", "NA", "NaT"]

_HELD_AS: dict[Type, Kind] = {
    "numeric": "numeric",
    "categorical": "categorical",
    "text": "categorical",
    "date": "numeric",  # seconds since 1970, in UTC
    "duration": "numeric",  # seconds, which for a time of day are counted from midnight
    "quantity": "numeric",
}


class ColumnSchema(State, frozen=True):
    """What `fit` was told or worked out about one column."""

    name: str
    type: Type
    decimal: Mark = ""  # if it was declared, or showed
    signs: str = ""  # those of the point and the comma that its numbers had
    unit: str | None = None  # "%", a currency, or "" for bare numbers; None if it is not known
    order: Literal["", "dmy", "mdy", "ymd"] = ""  # of dates, if it was declared or showed
    spelling: str = ""  # of times that look like numbers, such as "ddmmyyyy"
    declared: bool = False  # whether the user gave that order, or said that these are categories
    padded: bool = False  # whether two categories are one number, as 007 and 7 are
    span: tuple[float, float] | None = None  # the least and greatest value, or round ones beyond
    missing: float = 0.0  # the share of rows

    def __post_init__(self) -> None:
        require(0 <= self.missing <= 1, "share of missing values")
        require(not self.span or -math.inf < self.span[0] <= self.span[1] < math.inf, "range")

    @property
    def kind(self) -> Kind:
        return _HELD_AS[self.type]

    @property
    def empty(self) -> bool:
        """A column that had no value is not read again."""
        return self.missing == 1

    def far(self, values: Floats) -> Any:
        """Tell which values miss the range by over twice its width; dates, by over once."""
        if self.span is None:
            return np.zeros(len(values), bool)
        low, high = self.span
        slack = (high - low) * (1 if self.type == "date" else 2)
        return (values < low - slack) | (values > high + slack)


class SparseLayout(State, frozen=True):
    """Where the features stood in a file of sparse rows."""

    first: int
    without: tuple[int, ...] = ()  # the places that are no features
    names: str = ""  # the digest of the columns' names


class FileLayout(State, frozen=True):
    """The file that a model was fitted to."""

    options: dict[str, Any] = msgspec.field(default_factory=dict)  # those that were given
    columns: tuple[str, ...] = ()  # all of them, by which rows with no header are read
    decimal: Mark = ""  # the mark that the file showed as a whole
    sparse: SparseLayout | None = None


class RawColumn(State, frozen=True):
    """One column as a preprocessor or the user's estimators were given it."""

    label: str | int | None
    dtype: str  # by its library's name for it
    held: Held
    gaps: tuple[Gap, ...] = ()  # what stood for a missing value among texts or objects
    words: tuple[str, ...] = ()  # its texts that a reader might take for gaps, such as NA
    categories: tuple[bool | int | float | str, ...] | None = None  # of its dtype, in order
    ordered: bool = False
    withheld: bool = False  # whether some categories are left out, since few units have them
    hidden: bool = False  # whether it is ignored, so that only a recount reads it


class RawForm(State, frozen=True):
    """The frame or array that a preprocessor or the user's estimators were fitted to."""

    library: Library = "numpy"
    columns: tuple[RawColumn, ...] = ()
    vector: bool = False  # whether it had one dimension, as a list of texts does
    # Whether the steps answered alike with the categories in another order, and with floats for
    # whole numbers.
    takes_any_category: bool = False
    takes_floats: bool = False
    obstacle: str = ""  # why no such rows can be made from their values, if so


class Schema(State, frozen=True):
    """The columns that a model is given, before any preprocessor."""

    columns: tuple[ColumnSchema, ...] = ()  # none for a wide sparse matrix, or what is no table
    width: int | None = None  # of X, if it had one
    names: Literal["none", "text", "other"] = "none"  # with none, the columns are x0, x1...
    na: tuple[str, ...] = ()  # further spellings of a missing value
    target: str | None = None
    group: str | None = None
    file: FileLayout | None = None
    verbatim: bool = False  # whether a data frame's text is taken without trimming
    portable: bool = False  # whether periods, bins and float32 are named alike from any library
    raw: RawForm | None = None  # with a preprocessor or the user's estimators

    def __post_init__(self) -> None:
        require(len(set(self.features)) == len(self.columns), "list of columns")
        if self.raw is not None and not self.raw.obstacle:
            width = 1 if self.raw.vector else len(self.columns)
            require(len(self.raw.columns) == width, "list of dtypes")

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def shown_as(self) -> dict[str, str]:
        """Each column as numeric, categorical or text."""
        return {c.name: "text" if c.type == "text" else c.kind for c in self.columns}

    @property
    def numbered(self) -> bool:
        """Whether the names are only those that a data frame gives by default."""
        return self.names == "other" and are_places(self.features)

    def places(self, width: int) -> list[int] | None:
        """Find the features in unnamed rows: those of the first file, less its labels, or alone."""
        features, known = self.features, self.file.columns if self.file else ()
        for order in (features, known, [name for name in known if name != self.target]):
            if len(order) == width and set(features) <= set(order):
                place = {name: place for place, name in enumerate(order)}
                return [place[name] for name in features]
        return None


def are_places(names: Sequence[str]) -> bool:
    return all(name == str(place) for place, name in enumerate(names))
