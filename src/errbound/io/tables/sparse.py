"""Rows that list only some of their cells, as columns like any others or as one matrix."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from errbound.arrays import Array
from errbound.io.tables import cells
from errbound.io.tables.cells import Cells, Reading


@dataclass(frozen=True)
class Entries:
    """Some rows. Entry i is the cell in row `rows[i]`, which rise, and column `places[i]`."""

    lines: Array
    rows: Array
    places: Array
    values: pl.Series  # numbers, or text with null for a missing value
    full: dict[str, pl.Series] = field(default_factory=dict)  # columns that every row has

    def slices(self, step: int) -> Iterator["Entries"]:
        for start in range(0, len(self.lines), step):
            part = slice(*np.searchsorted(self.rows, [start, start + step]).tolist())
            full = {name: column.slice(start, step) for name, column in self.full.items()}
            lines = self.lines[start : start + step]
            yield Entries(
                lines, self.rows[part] - start, self.places[part], self.values[part], full
            )


@dataclass(frozen=True)
class SparseRows:
    """A table whose `entries` can be read afresh, a batch at a time."""

    reading: Reading
    entries: Callable[[], Iterator[Entries]]
    place: Callable[[str], int | None]  # of a column that is not full
    width: int  # the places run up to this
    first: int = 0  # the place of the first feature
    names: Sequence[str] = ()  # by place, if the file has names
    unlisted: Mapping[int, str | None] = field(default_factory=dict)  # where that is not 0

    def source(self, wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        for entries in self.entries():
            for part in entries.slices(max(cells.BATCH_CELLS // max(len(wanted), 1), 64)):
                yield self.columns(part, wanted)

    def columns(self, entries: Entries, wanted: Sequence[str]) -> Cells:
        order = np.argsort(entries.places, kind="stable")
        places = entries.places[order]
        columns = {}
        size = len(entries.lines)
        for name in wanted:
            place = None if name in entries.full else self.place(name)
            if place is None:
                columns[name] = entries.full[name]
                continue
            listed = order[slice(*np.searchsorted(places, [place, place + 1]))]
            usual = self.unlisted.get(place, "0") if entries.values.dtype == pl.String else 0.0
            values = pl.concat(
                [entries.values.gather(listed), pl.Series([usual], dtype=_kind(usual))]
            )
            source = np.full(size, len(listed))
            source[entries.rows[listed]] = np.arange(len(listed))
            columns[name] = values.gather(source)
        return Cells(self.reading, columns, entries.lines)

    def matrix(self, entries: Entries, first: int, width: int, without: Collection[int]) -> Any:
        """Return `width` columns from the place `first` on, with zeros in the places `without`."""
        from scipy import sparse

        kept = (entries.places >= first) & (entries.places < first + width)
        kept &= ~np.isin(entries.places, list(without))
        values = entries.values.filter(kept).cast(pl.Float64).to_numpy()
        where = entries.rows[kept], entries.places[kept] - first
        return sparse.csr_array((values, where), (len(entries.lines), width))


def _kind(value: object) -> Any:
    return pl.Float64 if isinstance(value, float) else pl.String


def first_repeat(rows: Array, places: Array) -> int | None:
    """Return an entry whose column its row has listed before."""
    if np.all((np.diff(places) > 0) | (np.diff(rows) > 0)):
        return None
    order = np.lexsort((places, rows))
    again = (np.diff(places[order]) == 0) & (np.diff(rows[order]) == 0)
    return int(order[1:][again][0]) if again.any() else None
