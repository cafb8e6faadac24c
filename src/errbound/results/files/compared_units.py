"""The independent units of the files in a comparison. `grouping` has the rule for each file.

The files describe the same items, so a group that is found in one is the group in all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errbound.data import grouping
from errbound.errors import InputError
from errbound.io.results import ResultsFile
from errbound.io.run import Run
from errbound.io.tables.cells import Cells
from errbound.results.files.grouping import (
    KnownColumns,
    count_copies_once,
    require_distinct_samples,
    require_one_model,
    settle_units,
)
from errbound.results.files.layout import LeaderboardColumns, LeaderboardOptions
from errbound.results.files.request import TableUnits


@dataclass
class Sheet:
    """One open file, with the roles of its columns."""

    results: ResultsFile
    layout: LeaderboardOptions  # spelt as this file has it
    cells: Cells
    columns: LeaderboardColumns
    task: str = ""  # of a run
    owner: str | None = None  # the model whose run that is
    found_group: str | None = None
    across_tasks: bool = False  # whether that group's values mean the same in every task
    distinct: tuple[str, ...] | None = None  # set if its copies count once

    @property
    def group(self) -> str | None:
        return self.layout.group or self.found_group

    @property
    def apart(self) -> list[str]:
        """The columns in whose every value the items may be listed again."""
        return [name for name in (self.columns.model, self.layout.by) if name]

    @property
    def may_repeat_items(self) -> bool:
        """Tell whether an item may have several rows that no column numbers."""
        item, layout = str(self.columns.item), self.layout
        if self.results.log.item:
            return False
        if item == self.group or item in layout.categorical:
            return True
        if layout.item:
            return False
        return layout.independent or (self.group is not None and grouping.names_source(item))


def settle_source(source: ResultsFile, sheets: Sequence[Sheet]) -> None:
    """Find the units of one file, or of the run whose tasks the `sheets` are."""
    layout = sheets[0].layout
    if layout.pass_at is not None:
        for sheet in sheets:
            _require_samples(sheet)
    if layout.group is not None or layout.independent:
        return
    shared = (
        _shared_by_tasks(source, sheets) if isinstance(source, Run) and len(sheets) > 1 else None
    )
    for sheet in sheets:
        if shared is not None:
            sheet.found_group, sheet.across_tasks = shared, True
            continue
        units = settle_units(sheet.results, _roles(sheet))
        sheet.found_group = units.group or _recurring_item(sheet)
        if units.distinct is not None and describes_rows(sheet.cells, sheet.columns.columns):
            sheet.distinct = units.distinct


def reconcile(sheets: Sequence[Sheet]) -> None:
    """Give the files of each task one group, or else leave the same copies out of each."""
    for task in dict.fromkeys(sheet.task for sheet in sheets):
        alike = [sheet for sheet in sheets if sheet.task == task]
        finders = [sheet for sheet in alike if sheet.found_group]
        for finder in finders:
            for sheet in alike:
                if sheet.found_group is None and finder.found_group in sheet.cells.columns:
                    sheet.found_group, sheet.across_tasks = finder.found_group, finder.across_tasks
        if finders:
            for sheet in alike:
                sheet.distinct = None
        else:
            _leave_out_copies(alike)


def follow(sheets: Sequence[Sheet], recorded: Sequence[TableUnits]) -> None:
    """Give the files the units that a record names. If it names none, they are plain rows."""
    if not recorded:
        return
    if len(recorded) != len(sheets):
        raise InputError(
            f"the comparison was made from {len(recorded):,} files or tasks, not "
            f"{len(sheets):,}; give the same files, in the same order"
        )
    for sheet, units in zip(sheets, recorded, strict=True):
        sheet.found_group = units.group and sheet.results.require(units.group)
        sheet.across_tasks = units.across_tasks
        sheet.distinct = units.distinct
    for task in dict.fromkeys(sheet.task for sheet in sheets):
        _leave_out_copies([sheet for sheet in sheets if sheet.task == task])


def describes_rows(cells: Cells, outcomes: Sequence[str]) -> bool:
    """Tell whether equal rows can be copies. Results alone are often equal, as on easy items."""
    others = [name for name in cells.columns if name not in outcomes]
    return bool(others) and cells.distinct(others) >= grouping.LEAST_GROUPS


def _roles(sheet: Sheet) -> KnownColumns:
    layout, (item, model, columns, counters) = sheet.layout, sheet.columns
    outcomes = [*columns, *filter(None, [layout.truth])]
    plain = [*layout.categorical, *_about_models(sheet)]
    named = layout.item
    if item is not None and layout.pass_at is not None:  # its repeats are the samples
        named, plain = item, [*plain, item, *counters]
    elif item is not None and sheet.cells.is_key([item, *counters, *sheet.apart]):
        named = item
    return KnownColumns(outcomes, layout.by, named, model, plain)


def _about_models(sheet: Sheet) -> list[str]:
    """Return the columns of a long table that have one value for each model, as its author has."""
    model, cells = sheet.columns.model, sheet.cells
    if model is None:
        return []
    models = cells.distinct([model])
    return [name for name in cells.columns if cells.distinct([model, name]) == models]


def _recurring_item(sheet: Sheet) -> str | None:
    """Return the column of items if one is in several slices or epochs, as in a log."""
    item, cells, layout = sheet.columns.item, sheet.cells, sheet.layout
    if item is None or item in layout.categorical:
        return None
    again = [layout.by] if layout.by else []
    if layout.pass_at is None:
        again += sheet.columns.counters
    within = [item, *filter(None, [sheet.columns.model])]
    return item if cells.distinct([*within, *again]) > cells.distinct(within) else None


def _require_samples(sheet: Sheet) -> None:
    item = sheet.columns.item
    if item is None:
        raise InputError(f"say which column of {sheet.results.path} names the items, with --item")
    plain = [*sheet.layout.categorical, *_about_models(sheet)]
    roles = replace(_roles(sheet), categorical=plain)
    require_one_model(sheet.results, roles)
    require_distinct_samples(sheet.results, roles, item)


def _shared_by_tasks(run: Run, sheets: Sequence[Sheet]) -> str | None:
    """Return a source, such as a user, whose rows are tied whichever task they are in."""
    each = [_roles(sheet) for sheet in sheets]
    outcomes = {name for roles in each for name in roles.outcomes}
    plain = {name for roles in each for name in roles.categorical}
    units = settle_units(run, replace(each[0], outcomes=outcomes, categorical=plain))
    return units.group


def _leave_out_copies(sheets: Sequence[Sheet]) -> None:
    """Files that name no items are matched by position, so all must lose the same rows."""
    copied = [sheet for sheet in sheets if sheet.distinct is not None]
    if not copied:
        return
    aside = copied[0].distinct or ()
    for sheet in sheets:
        count_copies_once(sheet.results, aside)
        kept, first = sheet.results.kept, sheets[0].results.kept
        assert kept is not None
        assert first is not None
        if not np.array_equal(kept, first):
            raise InputError(
                f"rows of {copied[0].results.path} are copies of each other, and the other files "
                "do not repeat the same rows; tie them together with --group COLUMN, or pass "
                "--independent if they are independent draws"
            )
        sheet.cells, sheet.distinct = sheet.cells.take(np.flatnonzero(kept)), aside
