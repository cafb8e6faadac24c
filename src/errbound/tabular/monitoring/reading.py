"""Reading production rows by a model's schema. What cannot be read is missing, and is said.

`predict` refuses such rows. A watch must go on, since a broken feed is what it is there to report.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from errbound.arrays import Array
from errbound.data import frames
from errbound.data.grouping import names_identifier
from errbound.data.records import as_records
from errbound.data.sample import InputRows
from errbound.data.schema import ColumnSchema, Schema
from errbound.data.spelling import folded, respellings, trimmed
from errbound.data.table import Categories, Column, Table, empty_column
from errbound.errors import InputError
from errbound.io.ledger import id_names
from errbound.io.tables.cells import Cells, ForModel, Reading
from errbound.io.tables.columns import as_numbers, present, read_known
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.dates import parse_dates, parse_durations
from errbound.io.tables.options import ReadOptions
from errbound.tabular.columns import read_by_schema
from errbound.tabular.files.features import Features
from errbound.tabular.fitted import FittedTable
from errbound.tabular.monitoring.streams import NO_GROUP
from errbound.wording import listed, quoted

Notices = dict[str, str]  # by their topic
GROUP_BITS = 30


class Feed(Features):
    """A file or a pipe of production rows, which `opener` opens by the given options."""

    def __init__(
        self,
        fitted: FittedTable,
        path: Path,
        read_options: ReadOptions,
        opener: Callable[[ForModel], Dataset],
        notices: Notices,
    ) -> None:
        self._opener = opener
        self._notices = notices
        self.roles: Sequence[str] = ()  # the columns that are no features, if it goes by position
        self.has_labels = False
        super().__init__(fitted.schema, fitted.model, path, read_options, keep_empty=True)

    def _open(self, path: Path, options: ForModel) -> Dataset:
        return self._opener(options)

    def _names(self, schema: Schema, roles: Sequence[str]) -> Sequence[str | None]:
        try:
            return super()._names(schema, self.roles)
        except InputError as fault:
            matches = [self._match(name) for name in schema.features]
            # A model may have learnt from the id, which a file of labels also has.
            if self.has_labels and all(names_identifier(name) for name in matches if name):
                raise InputError(f"{fault}. Join late labels to their rows by id") from None
            if self.dataset.headless or not any(matches):
                raise
        _note_lost(self._notices, schema, [name is None for name in matches])
        return matches

    def _table(self, cells: Cells, columns: Sequence[tuple[ColumnSchema, str | None]]) -> Any:
        if self._form:  # the user's own steps get the cells as `predict` gives them
            return super()._table(cells, columns)
        table = Table({})
        for known, name in columns:
            if name:
                table.columns[known.name] = _read_or_skip(cells, name, known, self._notices)
            else:
                table.columns[known.name] = empty_column(known.kind, len(cells))
        return self._encoder.respelt(table) if self._schema.verbatim else table


def _note_lost(notices: Notices, schema: Schema, absent: Sequence[bool]) -> None:
    pairs = zip(schema.columns, absent, strict=True)
    lost = [known.name for known, is_absent in pairs if is_absent and not known.empty]
    if lost:
        notices["lost"] = (
            f"The rows lack {listed(lost)}, which the model needs. That counts as missing."
        )


def _read_or_skip(cells: Cells, name: str, known: ColumnSchema, notices: Notices) -> Column:
    try:
        return read_known(cells, name, known)
    except InputError as fault:
        notices.setdefault(
            f"unreadable {known.name}",
            f"What cannot be read in {quoted(known.name)} counts as missing, and `predict` would "
            f"refuse it: {fault}.",
        )
    texts = present(cells, name).cast(pl.String)
    numbers = texts.cast(pl.Float64, strict=False)
    try:
        unreadable = _words(cells, name, texts, known) | numbers.is_infinite().fill_null(False)
        return read_known(replace(cells, columns={name: texts.set(unreadable, None)}), name, known)
    except InputError:  # the cells are in doubt, as when they have another unit
        if known.type != "numeric" or known.unit or known.decimal == ",":
            return empty_column(known.kind, len(cells))
    values = numbers.to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _words(cells: Cells, name: str, texts: pl.Series, known: ColumnSchema) -> pl.Series:
    """Return the cells that are no value of a column's type."""
    if known.type == "date":
        return parse_dates(cells, name, texts, texts.is_null()).words
    words = as_numbers(cells, name, texts).words
    if known.type == "numeric":
        return words
    return words & parse_durations(texts, texts.is_null()).words


def as_frame(schema: Schema, X: Any) -> Any:
    """Return dicts as a data frame, if the model has columns, and other rows as they are."""
    records = as_records(X)
    if records is None or not schema.columns:
        return X
    return pl.from_dicts([dict(row) for row in records], strict=False, infer_schema_length=None)


def read_rows(fitted: FittedTable, X: Any, notices: Notices) -> InputRows:
    """Return rows from Python as the model takes them, with the table that its events test."""
    if fitted.model.takes_raw:
        reference = fitted.state.reference
        table = None
        if reference and reference.columns:
            table = _table_of(fitted.schema, as_frame(fitted.schema, X), notices)
        return replace(fitted.read(X), table=table)
    if fitted.state.core.encoder.sparse:
        return fitted.read(X)
    return InputRows(table=_table_of(fitted.schema, as_frame(fitted.schema, X), notices))


def _table_of(schema: Schema, X: Any, notices: Notices) -> Table:
    try:
        return frames.require_finite(read_by_schema(schema, X, keep_raw=False))
    except InputError:
        X = frames.as_rows(X)
        places = _places(schema, X)
        if not any(place is not None for place in places):
            raise
    _note_lost(notices, schema, [place is None for place in places])
    columns = {}
    for known, place in zip(schema.columns, places, strict=True):
        if place is None or known.empty:
            columns[known.name] = empty_column(known.kind, frames.count_rows(X))
        else:
            columns[known.name] = _column_of(
                schema, known, frames.take_columns(X, [place]), notices
            )
    return Table(columns)


def _places(schema: Schema, X: Any) -> list[int | None]:
    if schema.names == "none" or not frames.has_text_names(X):
        return [*(schema.places(X.shape[1]) or ())] if len(X.shape) == 2 else []
    names = frames.column_names(X) or []
    alike = respellings(schema.features, names, folded)
    spellings = [alike.get(name, name) for name in schema.features]
    return [names.index(name) if name in names else None for name in spellings]


def _column_of(schema: Schema, known: ColumnSchema, alone: Any, notices: Notices) -> Column:
    """Read a frame of one column. If it is refused, its values are read as a file's cells."""
    single = msgspec.structs.replace(schema, columns=(known,), names="none", file=None)
    try:
        return frames.require_finite(read_by_schema(single, alone, False)).columns[known.name]
    except InputError:
        column = as_names(frames.split(alone)[0])
    texts = pl.Series([*column.levels, None], dtype=pl.String).gather(column.codes)
    reading = Reading(Path("X"), ReadOptions(na=schema.na), noun="position", from_frame=True)
    cells = Cells(reading, {known.name: texts}, range(len(texts)))
    return _read_or_skip(cells, known.name, known, notices)


def as_names(given: Any) -> Categories:
    return frames.to_categories(frames.to_array(given)).renamed(trimmed)


def group_hashes(groups: Categories) -> Array:
    """Hash each row's group to `GROUP_BITS` bits. A row without one stands alone."""
    hashes = np.maximum(id_names(groups.levels) >> np.uint64(64 - GROUP_BITS), NO_GROUP + 1)
    return np.append(hashes, np.uint64(NO_GROUP))[groups.codes]


def coarsest(columns: dict[str, Categories]) -> str | None:
    """Return the column with the fewest values, as users have fewer than their sessions.

    One that varies goes before one that is constant.
    """
    sizes = {name: len(column.renumbered().levels) for name, column in columns.items()}
    varied = {name: size for name, size in sizes.items() if size > 1}
    return min(varied or sizes, key=sizes.__getitem__, default=None)
