"""Splitting rows into slices.

Given every row's slice, the number of slices and their sizes are fixed, and the rows of a slice
are independent draws from it. So delta may be shared among the slices that occur. Nothing is
claimed for one that does not. Groups may straddle slices, and then that argument needs the
list of slices to be fixed, which is listed among the assumptions.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from errbound.arrays import Ints
from errbound.wording import quoted

if TYPE_CHECKING:
    from errbound.data.table import Categories

Rows = Ints | slice


def slices_of(by: Categories | None) -> dict[str | None, Rows]:
    """Return each slice's rows, in their given order. Without slices there is one, None."""
    if by is None:
        return {None: slice(None)}
    order = np.argsort(by.codes, kind="stable")
    ends = np.cumsum(np.bincount(by.codes))
    parts = zip(by.levels, np.split(order, ends[:-1]), strict=False)
    return {name: rows for name, rows in parts if len(rows)}


def codes_in(groups: Categories | None, rows: Rows) -> Ints | None:
    """Number the groups of some rows from 0, with no gaps."""
    return None if groups is None else np.unique(groups.codes[rows], return_inverse=True)[1]


def straddles(names: Categories | None, by: Categories) -> bool:
    """Tell whether any group or item occurs in two slices."""
    if names is None:
        return False
    return len(np.unique([names.codes, by.codes], axis=1).T) > len(np.unique(names.codes))


def slice_words(name: str | None) -> str:
    return "" if name is None else f"in slice {quoted(name)}"


def segment_words(column: str, value: str) -> str:
    return f"where {quoted(column)} is {quoted(value)}"


def slice_assumptions(by: Categories | None, groups: Categories | None) -> list[str]:
    return [] if by is None or groups is None else ["The slices that occur are all there are."]
