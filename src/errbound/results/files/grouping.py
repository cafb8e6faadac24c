"""The independent units of a file of results, when the user named no group.

`data.grouping` has the rule. This reads the columns that it needs, and adds what only results
have: items that are repeated in epochs or slices, and the clusters that a log declares.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from errbound.data import grouping
from errbound.data.table import Categories, Column
from errbound.errors import InputError
from errbound.io.outcomes import count_distinct, parse_numbers, refuse_repeats
from errbound.io.results import ResultsFile
from errbound.io.run import TASK, Run
from errbound.io.tables.cells import Cells
from errbound.io.tables.labels import merge_spellings, read_names, without_gaps
from errbound.io.tables.opening import is_unnamed
from errbound.wording import counted, listed, quoted

MODEL_NAMES = ("model", "model_name", "model_id", "system", "agent", "submission")
_NAMES_OF_A_MODEL = set(MODEL_NAMES) - {"system"}  # which may hold a task's system prompt
INDEX_NAMES = ("index", "idx", "row")
# These name an item and nothing more, so one that is listed twice is a slip and not a group.
_PLAIN_ITEMS = ("id", "item", "item_id", "instance_id", "example_id", "sample_id", "task_id")
_EXAMINED_VALUES = 50
_RECURRING = 0.6  # with no more distinct values a row than this, most values recur
_COARSE_ROWS = 10_000  # so many rows with few distinct ones among them match by chance


@dataclass(frozen=True)
class KnownColumns:
    """What is known of a file's columns, spelt as the file has them."""

    outcomes: Collection[str] = ()  # the values, labels and predictions
    by: str | None = None
    item: str | None = None  # None is the column with a usual name, and "" is none
    model: str | None = None  # of a long table, in which each model lists the items again
    categorical: Collection[str] = ()  # declared to be no source of rows
    independent_slices: bool = False  # declared: each has items and groups of its own

    @property
    def numbered_within(self) -> list[str]:
        """The columns in whose every value an id may be used again, and ties nothing."""
        names = [self.model, self.by if self.independent_slices else None]
        return [name for name in names if name]


class Units(NamedTuple):
    """What was found. With nothing, the rows are the units, or else a log's samples are."""

    group: str | None = None  # a column of the results
    task_groups: Mapping[str, str] = {}  # in a run, each task's own column; see `Run.tie`
    distinct: tuple[str, ...] | None = None  # see `count_copies_once`
    copied_tasks: tuple[str, ...] = ()  # in a run, those in which copies count once
    notices: tuple[str, ...] = ()

    @property
    def name(self) -> str | None:
        """The group, as a claim names it."""
        return self.group or " or ".join(dict.fromkeys(self.task_groups.values())) or None


def settle_units(results: ResultsFile, roles: KnownColumns) -> Units:
    """Find the group of a file or a run, or else whether its copied rows must count once."""
    if isinstance(results, Run):
        return _units_of_run(results, roles)
    units = _group_of(results, roles)
    if units.group is None and item_of(results, roles) is None:
        return _copies_in(results)
    return units


def item_of(results: ResultsFile, roles: KnownColumns) -> str | None:
    return results.item if roles.item is None else roles.item or None


def counters_of(results: ResultsFile, roles: KnownColumns) -> list[str]:
    """Return the columns that number the repeats of an item, such as "epoch"."""
    if results.log.item:
        return [results.log.epoch] if results.log.epoch else []
    taken = {*roles.outcomes, *roles.categorical, *results.where, roles.item, roles.by}
    names = [name for name in results.names if name not in taken and grouping.counts_repeats(name)]
    if not names:
        return []
    first = _first_rows(results, names)
    return [name for name in names if grouping.names_identifier(name) or _is_whole(first, name)]


def several_models(results: ResultsFile, roles: KnownColumns) -> tuple[str, Sequence[str]] | None:
    """Return a column that names more than one model, and those models."""
    taken = {*roles.outcomes, *roles.categorical, *results.where, roles.by, roles.model}
    usual = [name for name in results.names if name.casefold() in MODEL_NAMES]
    for name in [*usual, *results.log.model_columns]:
        if name not in taken:
            models = _read_names(results, [name])[name].renumbered().levels
            if len(models) > 1:
                return name, models
    return None


def require_one_model(results: ResultsFile, roles: KnownColumns) -> None:
    """Refuse a file whose rows are those of several models, and not the samples of one."""
    several = several_models(results, roles)
    if several:
        column, models = several
        raise InputError(
            f"{results.path} holds {counted(len(models), 'model')} in column {quoted(column)} "
            f"({listed(models, 3)}), which are not samples of one; keep one with --where "
            f"{column}=NAME, bound each with --by {column}, or use compare"
        )


def require_unpooled_models(
    results: ResultsFile, by: str | None, categorical: Collection[str]
) -> None:
    """Refuse a log with several models in one slice, and a run whose tasks name different ones."""
    parts = list(results.parts.values()) if isinstance(results, Run) else [results]
    declared = {name.casefold() for name in categorical}
    models: dict[frozenset[str], ResultsFile] = {}
    for part in parts:
        usual = [name for name in part.names if name.casefold() in _NAMES_OF_A_MODEL]
        column = part.account.model_column or next(iter(usual), None)
        if column is None or column.casefold() in declared:
            continue
        levels = _read_names(part, [column])[column].renumbered().levels
        if levels:
            models.setdefault(frozenset(level.casefold() for level in levels), part)
        slices = [part.require(by)] if by and part is results else []
        are_apart = slices and _count(part, [*slices, column]) == _count(part, slices)
        if part.account.model_column and not are_apart:
            require_one_model(part, KnownColumns())
    if len(models) > 1:
        each = [f"{part.path} of {listed(sorted(names), 3)}" for names, part in models.items()]
        raise InputError(
            f"these are results of several models: {' and '.join(each[:2])}; give one model's, or "
            "pass --categorical with that column if they are parts of one system"
        )


def require_distinct_samples(results: ResultsFile, roles: KnownColumns, item: str) -> None:
    """Refuse a sample of an item that is listed twice, where some column numbers the samples."""
    counters = [name for name in counters_of(results, roles) if name != item]
    row_id = results.item
    if not counters and row_id and row_id != item and row_id not in roles.categorical:
        counters = [row_id]
    key = [item, *filter(None, (roles.by, roles.model)), *counters]
    if counters and count_distinct(results, [key])[0].distinct > _count(results, [item]):
        cure = f"it has the same {listed(counters)}, so remove the repeat"
        if not results.log.item:
            cure += f", or pass --categorical {counters[0]} if that does not number the samples"
        refuse_repeats(results, list(dict.fromkeys(key)), cure)


def sampled_item(results: ResultsFile, roles: KnownColumns) -> str | None:
    """Return the column that names the items, in a file with a row for each of their samples."""
    usual = results.item
    if usual and not grouping.counts_repeats(usual):
        count = count_distinct(results, [[usual]])[0]
        if count.distinct <= _RECURRING * count.rows:
            return usual
    sources = grouping.repeating_sources(*_candidates(results, roles))
    if not sources:
        return usual
    return max(sources, key=lambda name: len(np.unique(sources[name])))


def count_copies_once(
    results: ResultsFile, aside: Sequence[str], tasks: Sequence[str] = ()
) -> None:
    """Leave out each row that equals an earlier one, apart from the columns `aside`.

    In a run, only its `tasks` lose rows.
    """
    from errbound.data.repeats import distinct_rows

    tables = [results.parts[task] for task in tasks] if isinstance(results, Run) else [results]
    for table in tables:
        table.kept = None
        columns = read_all(table)
        rows = np.arange(len(next(iter(columns.values()))))
        table.kept = np.isin(rows, distinct_rows(columns, rows, aside))


def describes_rows(cells: Cells, outcomes: Sequence[str]) -> bool:
    """Tell whether equal rows can be copies. Results alone are often equal, as on easy items."""
    others = [name for name in cells.columns if name not in outcomes]
    return bool(others) and cells.distinct(others) >= grouping.LEAST_GROUPS


def _group_of(results: ResultsFile, roles: KnownColumns, skipped: Collection[str] = ()) -> Units:
    log = results.log
    if log.item and _repeating(results, [log.item], [log.epoch] if log.epoch else []):
        return Units()  # the log is damaged, and the reader will say where
    columns, tied, slices = _candidates(results, roles, skipped)
    group = grouping.find_group(columns, tied, slices, declared=results.log.clusters)
    if group is None:
        return Units()
    column = columns[group]
    groups = len(np.unique(column.codes))
    if roles.by and roles.independent_slices:
        groups = _count(results, list(dict.fromkeys([group, roles.by])))
    notice = grouping.grouping_notice(group, len(column), groups)
    return Units(group, notices=(notice,))


def _candidates(
    results: ResultsFile, roles: KnownColumns, skipped: Collection[str] = ()
) -> tuple[dict[str, Categories], list[str], list[str]]:
    """Read the columns that could be the group, and say which are tied and which are slices."""
    log = results.log
    item = item_of(results, roles)
    slices = [roles.by] if roles.by else []
    taken = {*roles.outcomes, *roles.categorical, *results.where, *skipped, roles.model}
    taken |= {*log.metrics, *log.others, log.item, log.epoch}
    if roles.item == "":
        taken.add(results.item)
    names = [name for name in results.names if name not in taken and log.describes_item(name)]
    if not names:
        return {}, [], slices
    first = _first_rows(results, names)
    tied = [name for name in log.clusters if name in names]
    if not log.item:
        tied += _recurring_items(results, roles, names)
    sources = [name for name in names if grouping.may_be_source(name, _some_values(first, name))]
    if item in sources and item not in tied and _must_be_unique(results, roles):
        sources.remove(item)
    apart = [name for name in (*roles.numbered_within, log.epoch) if name]
    repeating = _repeating(results, list(dict.fromkeys([*tied, *sources])), apart)
    return _read_names(results, repeating), tied, slices


def _must_be_unique(results: ResultsFile, roles: KnownColumns) -> bool:
    """Tell whether a repeated item is a slip, for the reader to refuse, and not a group."""
    item = str(item_of(results, roles))
    if roles.item or item.casefold() in _PLAIN_ITEMS:
        return True
    return several_models(results, roles) is not None


def _recurring_items(results: ResultsFile, roles: KnownColumns, names: Sequence[str]) -> list[str]:
    """Return the column of items, if the slices or the epochs list the same ones again.

    Where no name tells the items, it is a column that tells rows apart only together with those.
    """
    counters = counters_of(results, roles)
    within = roles.numbered_within
    apart = [name for name in (roles.by, *counters) if name and name not in within]
    if not apart:
        return []
    item = item_of(results, roles)
    named = item is not None and item not in counters
    if named:
        options = [name for name in names if name == item and name not in apart]
    else:
        first = _first_rows(results, [*names, *apart, *within])
        options = [name for name in names if name not in apart and _is_label(first, name)]
        options = [name for name in options if first.is_key([name, *apart, *within])]
    for name in options:
        alone, together = count_distinct(results, [[name, *within], [name, *within, *apart]])
        most = alone.rows - 1 if named else _RECURRING * alone.rows
        enough = named or alone.distinct >= grouping.LEAST_GROUPS
        if together.distinct == together.rows and alone.distinct <= most and enough:
            return [name]
    return []


def _units_of_run(run: Run, roles: KnownColumns) -> Units:
    """A source such as a user may be shared by the tasks. Items are numbered by each task anew."""
    numbered_anew = {TASK, run.item, *INDEX_NAMES}
    numbered_anew |= {name for name in run.names if name.casefold() in _PLAIN_ITEMS}
    numbered_anew |= {name for part in run.parts.values() for name in part.log.clusters}
    numbered_anew |= {part.log.item for part in run.parts.values()}
    numbered_anew |= {part.log.fingerprint for part in run.parts.values()}
    shared = [name for name in run.names if name not in numbered_anew]
    sources = [name for name in shared if grouping.names_source(name)]
    within = replace(roles, by=None) if roles.by == TASK else roles
    if not any(part.log.item for part in run.parts.values()):
        others = [name for name in run.names if name not in sources]
        # An item such as "question_id" is a source that the tasks may share.
        across = replace(within, item=None) if within.item in sources else within
        units = _group_of(run, across, skipped=others)
        if units.group is not None:
            return units
    task_groups = {}
    copied = []
    aside: list[str] = []
    notices: dict[str, list[str]] = {}
    for task, part in run.parts.items():
        units = settle_units(part, within)
        if units.group is not None:
            task_groups[task] = units.group
        if units.distinct is not None:
            copied.append(task)
            aside += units.distinct
        for notice in units.notices:
            notices.setdefault(notice, []).append(task)
    distinct = tuple(dict.fromkeys(aside)) if copied else None
    of_tasks = tuple(f"{listed(tasks)}: {notice}" for notice, tasks in notices.items())
    return Units(None, task_groups, distinct, tuple(copied), of_tasks)


def _copies_in(results: ResultsFile) -> Units:
    keys = [name for name in results.names if name.casefold() in INDEX_NAMES or is_unnamed(name)]
    if len(keys) == len(results.names):  # a file with no header
        keys = []
    compared = [name for name in results.names if name not in keys]
    if len(compared) < 2:
        return Units()
    first = _first_rows(results, compared)
    if len(first) > _COARSE_ROWS and first.distinct(compared) < len(first) / 100:
        return Units()
    count = count_distinct(results, [compared])[0]
    if count.distinct == count.rows:
        return Units()

    from errbound.data.repeats import copies_notice, distinct_rows, find_copies

    columns = read_all(results)
    rows = np.arange(count.rows)
    aside = find_copies(columns, rows, keys)
    if aside is None:
        return Units()
    notice = copies_notice(count.rows, len(distinct_rows(columns, rows, aside)))
    return Units(distinct=aside, notices=(notice,))


def _repeating(results: ResultsFile, names: Sequence[str], apart: Sequence[str]) -> list[str]:
    """Return the columns with a value in two rows that agree in the columns `apart`."""
    counts = count_distinct(results, [[name, *apart] for name in names])
    return [name for name, count in zip(names, counts, strict=True) if count.distinct < count.rows]


def _count(results: ResultsFile, key: Sequence[str]) -> int:
    return count_distinct(results, [key])[0].distinct


def _first_rows(results: ResultsFile, names: Sequence[str]) -> Cells:
    for cells in results.batches(list(dict.fromkeys(names))):
        return cells
    raise results.no_rows()


def _some_values(cells: Cells, name: str) -> list[str]:
    return cells.text(name).drop_nulls().head(_EXAMINED_VALUES).to_list()


def _is_whole(cells: Cells, name: str) -> bool:
    return all(value.removesuffix(".0").isdecimal() for value in _some_values(cells, name))


def _is_label(cells: Cells, name: str) -> bool:
    """Tell a column of words or whole numbers from one of measurements."""
    return not any(map(grouping.is_fraction, _some_values(cells, name)))


def _read_names(results: ResultsFile, names: Sequence[str]) -> dict[str, Categories]:
    """Read columns as --group does, but with their missing values."""
    if not names:
        return {}
    cells = results.whole(names, quietly=True)
    columns = {}
    for name in names:
        column = without_gaps(cells.reading, name, read_names(cells, name))
        columns[name] = merge_spellings(cells.reading, [name], [column])[0]
    return columns


def read_all(results: ResultsFile) -> dict[str, Column]:
    """Read every column, as numbers if it has no word, for the rules on groups and copies."""
    cells = results.whole(quietly=True)
    columns: dict[str, Column] = {}
    for name in results.names:
        numbers, words = parse_numbers(cells, name)
        columns[name] = read_names(cells, name) if words.any() else numbers
    return columns
