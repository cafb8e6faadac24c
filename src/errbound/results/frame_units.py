"""The independent units of a data frame of models, from its other columns and its index.

These are put in a table of text, so that the rule is the one for a file of results.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Ints
from errbound.data import frames, grouping, vectors
from errbound.data.spelling import as_number
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.results.score_matrix import numbers_sources
from errbound.wording import listed, quoted, suggestion

_INDEX, _SLICE = "index", "the slice"
_COUNTERS = ("epoch", "repeat", "seed")  # no model is called so, though one may be called "trial"


class FrameUnits(NamedTuple):
    groups: Categories | None = None
    kept: Ints | None = None  # the rows that are left, if copies count once
    found: Mapping[str, Any] = {}  # as fields of the evidence
    notices: tuple[str, ...] = ()


def split_labels(
    given: Any, span: Span, categorical: Collection[str]
) -> tuple[Any, dict[str, Any]]:
    """Return a frame's models, and its columns that describe the items."""
    if not hasattr(given, "columns"):
        return given, {}
    keys = list(given.columns)
    if len(set(map(str, keys))) < len(keys):  # which is refused with the models' names
        return given, {}
    labels = {
        str(key): given[key]
        for key in keys
        if str(key) in categorical or _is_label(str(key), given[key], span)
    }
    return {key: given[key] for key in keys if str(key) not in labels}, labels


def frame_units(
    models: Any, labels: Mapping[str, Any], by: Any, tasks: Any, categorical: Collection[str]
) -> FrameUnits:
    """Find the group among the `labels` and the index, or else the copies among the rows."""
    columns = {name: _names(column) for name, column in labels.items()}
    levels, index = _index_of(models)
    columns = levels | columns
    for name in categorical:
        if name not in columns:
            raise InputError(f"there is no column {quoted(name)}; {suggestion(name, [*columns])}")
    if not columns:
        return FrameUnits()
    rows = len(next(iter(columns.values())))
    if tasks is not None:
        task = vectors.read_names(tasks, "tasks", rows)
        for name, column in columns.items():
            if _numbered_anew(name, index):
                columns[name] = _within(task, column)
    elif by is not None:
        columns[_SLICE] = vectors.read_names(by, "by", rows)
    return _settled(columns, models if labels else {}, index, categorical)


def set_aside_notice(labels: Collection[str]) -> tuple[str, ...]:
    return (f"Set aside, as not models: {listed(labels, 20)}.",) if labels else ()


def _settled(
    columns: dict[str, Categories],
    models: Mapping[Any, Any],
    index: str | None,
    categorical: Collection[str],
) -> FrameUnits:
    import polars as pl

    from errbound.data.repeats import copies_notice
    from errbound.io.results import ResultsFile
    from errbound.io.tables.cells import Cells, Reading
    from errbound.io.tables.dataset import Dataset
    from errbound.results.files.compared_units import describes_rows
    from errbound.results.files.grouping import KnownColumns, count_copies_once, settle_units

    rows = len(next(iter(columns.values())))
    outcomes = {
        str(name): _names(vectors.as_vector(values, f"model {quoted(name)}", rows))
        for name, values in models.items()
    }
    texts = {
        name: pl.Series(frames.to_array(column).tolist(), dtype=pl.String)
        for name, column in (columns | outcomes).items()
    }
    cells = Cells(Reading(Path("the data frame")), texts, np.arange(1, rows + 1))
    results = ResultsFile(Dataset.of(cells))
    # A file would be refused for an item that is listed twice. Here its rows are tied.
    items = [name for name in (index, results.item) if name and name in columns]
    items = [name for name in items if name == index or not grouping.counts_repeats(name)]
    results.dataset.log = results.log._replace(clusters=tuple(items))
    by = _SLICE if _SLICE in columns else None
    units = settle_units(results, KnownColumns([*outcomes], by, categorical=categorical))
    if units.group is not None:
        groups = columns[units.group]
        grouping.find_group({units.group: groups}, tied=[units.group])  # refuses too few
        return FrameUnits(groups, None, {"group_column": units.group}, units.notices)
    if units.distinct is None or not outcomes or not describes_rows(cells, [*outcomes]):
        return FrameUnits()
    count_copies_once(results, units.distinct)
    kept = np.flatnonzero(np.asarray(results.kept))
    return FrameUnits(None, kept, {"distinct": units.distinct}, (copies_notice(rows, len(kept)),))


def _is_label(name: str, column: Any, span: Span) -> bool:
    values = frames.to_array(column)
    if values.dtype.kind in "iuf":
        numbers = values.astype(np.float64)
        counts = grouping.counts_repeats(name) and bool(np.any(numbers > span[1]))
        return counts or name.casefold() in _COUNTERS or numbers_sources(name, numbers, span)
    if values.dtype.kind == "b":
        return False
    present = [value for value in values.tolist() if not frames.is_missing(value)]
    words = [value for value in present if isinstance(value, str) and as_number(value) is None]
    return grouping.names_identifier(name) or 2 * len(words) > len(present)


def _index_of(models: Any) -> tuple[dict[str, Categories], str | None]:
    """Return a pandas index as columns, and the name of the one that holds its repeated labels."""
    parts = models.values() if isinstance(models, Mapping) else [models]
    index = next((part.index for part in parts if hasattr(part, "iloc")), None)
    if index is None:
        return {}, None
    if index.nlevels == 1:
        name = _INDEX if index.name is None else str(index.name)
        return ({}, None) if index.is_unique else ({name: _names(index.to_numpy())}, name)
    columns = {
        f"level {level}" if name is None else str(name): _names(
            index.get_level_values(level).to_numpy()
        )
        for level, name in enumerate(index.names)
    }
    if index.is_unique:
        return columns, None
    return columns | {_INDEX: Categories.of(map(repr, index))}, _INDEX


def _names(column: Any) -> Categories:
    return frames.to_categories(frames.to_array(column)).renumbered()


def _numbered_anew(name: str, index: str | None) -> bool:
    """Tell labels that each task may use for items of its own. A user is the same in all."""
    return not grouping.names_source(name) and (name == index or grouping.names_identifier(name))


def _within(task: Categories, column: Categories) -> Categories:
    pairs = zip(task.codes.tolist(), column.codes.tolist(), strict=True)
    return Categories.of(
        None if code < 0 else f"{own}/{column.levels[code]}" for own, code in pairs
    )
