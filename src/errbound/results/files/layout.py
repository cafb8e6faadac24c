"""Which columns of a leaderboard name the items, name the models, and hold the results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from errbound.data import grouping
from errbound.data.spelling import name_words
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.io.outcomes import parse_numbers
from errbound.io.results import ResultsFile
from errbound.io.tables.cells import Cells
from errbound.io.tables.opening import is_unnamed
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.results.files.grouping import (
    INDEX_NAMES,
    MODEL_NAMES,
    KnownColumns,
    counters_of,
    sampled_item,
)
from errbound.results.score_matrix import numbers_sources
from errbound.wording import listed


@dataclass(frozen=True)
class LeaderboardOptions:
    """What the user says of the files. A role that is None is found by its name or its content."""

    item: str | None = None
    model: str | None = None
    value: str | None = None
    truth: str | None = None  # if given, the results are predicted labels
    group: str | None = None
    ignore: Sequence[str] = ()
    where: Sequence[str] = ()
    filter: str | None = None
    higher_is_better: bool = False
    span: Span = UNIT
    binary: bool = False
    gaps_allowed: bool = False
    form: ReadOptions = AS_FOUND
    by: str | None = None
    pass_at: int | None = None  # if given, an item has a row for each sample
    qrels: Path | None = None  # if given, each file is a TREC run
    metric: str | None = None  # of such runs
    independent: bool = False
    categorical: Sequence[str] = ()

    @property
    def declared(self) -> tuple[str | None, ...]:
        return self.item, self.model, self.value, self.truth, self.group, self.by

    def as_in(self, results: ResultsFile, several: bool) -> "LeaderboardOptions":
        """Spell the columns as a file does. Of `several`, not each need have those to ignore."""
        item, model, value, truth, group, by = (
            name and results.require(name) for name in self.declared
        )
        spell = results.dataset.find if several else results.require
        ignore = [name for name in map(spell, self.ignore) if name]
        categorical = [name for name in map(spell, self.categorical) if name]
        spelt = replace(self, item=item, model=model, value=value, truth=truth, group=group)
        return replace(spelt, by=by, ignore=ignore, categorical=categorical)


class LeaderboardColumns(NamedTuple):
    item: str | None
    model: str | None  # in a long table
    columns: list[str]
    counters: list[str]  # that number an item's epochs or samples


def find_roles(
    results: ResultsFile, cells: Cells, layout: LeaderboardOptions
) -> LeaderboardColumns:
    taken = (*layout.declared, *layout.ignore, *results.where)
    free = [name for name in cells.columns if name not in taken]
    if results.chosen is not None:
        item, epoch = layout.item or results.log.item, results.log.epoch
        return LeaderboardColumns(item, layout.model, [results.chosen], [epoch] if epoch else [])

    usual = (n for n in free if n.casefold() in MODEL_NAMES and _is_text(cells, n))
    model = layout.model or next(usual, None)
    free = [name for name in free if name != model]
    outcomes = [name for name in (layout.value, layout.truth) if name]
    roles = KnownColumns(outcomes, layout.by, layout.item, model, layout.categorical)
    counters = [
        name
        for name in counters_of(results, roles)
        if name in cells.columns and name != model and _may_count(cells, name, layout)
    ]
    item = layout.item
    if item is None and layout.pass_at is not None:
        item = sampled_item(results, roles)
    item = item or _find_item(results, cells, free, roles, counters, layout)
    if model and not item:
        raise InputError(f"say which column of {results.path} names the items, with --item")

    counters = [name for name in counters if name != item]
    aside = [item, *layout.categorical, *counters]
    if item is None or cells.is_key([item, *filter(None, (model, layout.by))]):
        # Nothing needs numbering, so a column such as "trial" may be a model.
        aside = [
            name for name in aside if name not in counters or not _is_result(cells, name, layout)
        ]
        counters = []
    free = [name for name in free if name not in aside and not _is_label(cells, name, layout)]
    columns = [name for name in free if layout.truth or not _is_text(cells, name)]
    columns = [layout.value] if layout.value else columns
    if not columns or (model and len(columns) > 1):
        raise InputError(
            f"say which column of {results.path} has the results, with --value; choose from "
            f"{listed(columns or results.names, 20)}"
        )
    return LeaderboardColumns(item, model, columns, counters)


def _find_item(
    results: ResultsFile,
    cells: Cells,
    free: Sequence[str],
    roles: KnownColumns,
    counters: Sequence[str],
    layout: LeaderboardOptions,
) -> str | None:
    """Return the column with a usual name, or else the first that tells the rows apart."""
    within = [name for name in (roles.model, roles.by) if name]
    usual = results.item if results.item in free else None
    if usual and (usual not in counters or cells.is_key([usual, *within])):
        return usual
    apart = [*within, *counters]
    if apart and cells.is_key(apart):  # any column would then seem to be a key
        apart = within
    # Predicted labels are words too.
    labels = [
        name
        for name in free
        if (_is_text(cells, name) and not layout.truth) or _is_label(cells, name, layout)
    ]
    each = len(cells) / (cells.distinct([roles.model]) if roles.model else 1)
    repeating_source = None
    for name in labels:
        if name not in apart and cells.is_key([name, *apart]):
            return name
        if cells.distinct([name]) > 0.6 * each:  # mostly is enough, so that a repeat is caught
            if not grouping.names_source(name):
                return name
            repeating_source = repeating_source or name
    if results.item is not None and results.item == layout.group:
        return results.item
    return repeating_source or usual


def _is_result(cells: Cells, name: str, layout: LeaderboardOptions) -> bool:
    """Tell a column that varies, and only within the range."""
    values, words = parse_numbers(cells, name)
    outside = (values < layout.span[0]) | (values > layout.span[1])
    return not (words.any() or outside.any()) and cells.distinct([name]) > 1


def _may_count(cells: Cells, name: str, layout: LeaderboardOptions) -> bool:
    """Tell a counter, such as "epoch" or "run_index", from a model such as "old_run"."""
    words = name_words(name)
    if len(words) == 1 or not grouping.counts_repeats(words[-1]):
        return True
    values, _ = parse_numbers(cells, name)
    return bool(np.any(values > layout.span[1]))


def _is_label(cells: Cells, name: str, layout: LeaderboardOptions) -> bool:
    """Tell a column that names rows or their sources, and so is no model's results."""
    if _is_index(cells, name, layout):
        return True
    if layout.truth is None:
        return numbers_sources(name, parse_numbers(cells, name)[0], layout.span)
    if not grouping.may_be_source(name, []):
        return False
    # A model predicts the true labels, whatever it is called.
    values, truths = (set(cells.text(column).unique()) for column in (name, layout.truth))
    return len(values - truths) > len(values) / 2


def _is_text(cells: Cells, name: str) -> bool:
    """Tell whether most cells are words. A stray word in a model's column is an error instead."""
    values, words = parse_numbers(cells, name)
    return bool(words.sum() > np.count_nonzero(~np.isnan(values)))


def _is_index(cells: Cells, name: str, layout: LeaderboardOptions) -> bool:
    """Tell numbers that name rows, by their name or by counting up past the range."""
    values, _ = parse_numbers(cells, name)
    if name.casefold() in INDEX_NAMES or name.casefold().endswith("_id"):
        return True
    if is_unnamed(name) and not all(map(is_unnamed, cells.columns)):
        return name == next(iter(cells.columns))
    finite = len(values) > 3 and np.isfinite(values).all()
    return bool(finite and np.all(np.diff(values) == 1) and values[-1] > layout.span[1])
