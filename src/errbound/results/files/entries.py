"""Reading each model's items and values from one file, wide or long, or from one run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats
from errbound.data.labels import read_labels
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.io.outcomes import NumberColumn, merged, read_numbers, read_texts, repeated
from errbound.io.results import ResultsFile
from errbound.io.run import TASK, Run
from errbound.io.tables.cells import Cells, join
from errbound.io.tables.opening import is_unnamed
from errbound.metrics.pass_at import pass_rates
from errbound.results.files.compared_units import Sheet, follow, reconcile, settle_source
from errbound.results.files.layout import LeaderboardOptions, find_roles
from errbound.results.files.request import TableUnits
from errbound.wording import listed, quoted

GAPS = "complete the results, or pass --missing worst or --missing common"


class Item(NamedTuple):
    name: str
    part: str = ""  # its slice, within which names are distinct
    task: str = ""  # of a run
    epoch: str = "1"


@dataclass
class ModelEntry:
    name: str
    path: Path
    items: list[Item]
    values: Floats
    ceilings: Floats  # the most that each could be, which differs if a sample has no result


@dataclass
class Gathered:
    """What has been gathered from the files so far."""

    layout: LeaderboardOptions
    entries: list[ModelEntry] = field(default_factory=list)
    groups: dict[Item, str] = field(default_factory=dict)
    fingerprints: dict[Item, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    scopes: list[str] = field(default_factory=list)
    named: set[bool] = field(default_factory=set)  # whether each file names its items
    epochs: bool = False
    reducers: dict[str, dict[str, Path]] = field(default_factory=dict)  # by task, with first logs
    sheets: list[Sheet] = field(default_factory=list)


def gather(
    sources: Sequence[ResultsFile],
    layout: LeaderboardOptions,
    recorded: Sequence[TableUnits] | None = None,
) -> Gathered:
    """Read every file, once the units of all are settled, or are taken as `recorded`."""
    reading, several = Gathered(layout), len(sources) > 1
    by_source = [_open_sheets(reading, source, several) for source in sources]
    for source, sheets in zip(sources, by_source, strict=True):
        if recorded is None:
            settle_source(source, sheets)
        reading.sheets += sheets
    if recorded is None:
        reconcile(reading.sheets)
    else:
        follow(reading.sheets, recorded)
    for source, sheets in zip(sources, by_source, strict=True):
        entries = [entry for sheet in sheets for entry in _read_entries(reading, sheet, several)]
        reading.entries += _joined(entries, source.path) if isinstance(source, Run) else entries
    return reading


def _open_sheets(reading: Gathered, source: ResultsFile, several: bool) -> list[Sheet]:
    """Open a file, or each task of a run as it would be opened alone."""
    if not isinstance(source, Run):
        return [_open_sheet(reading, source, several)]
    owner = source.log.model or source.path.resolve().name
    sheets = [
        _open_sheet(reading, part, several, task, owner) for task, part in source.parts.items()
    ]
    if source.skipped:
        reading.notices.append(f"Passed over, as no task's results: {listed(source.skipped)}.")
    if source.others:
        reading.scopes.insert(0, f"in task {listed(source.parts)}")
    return sheets


def _open_sheet(
    reading: Gathered, results: ResultsFile, several: bool, task: str = "", owner: str | None = None
) -> Sheet:
    by = None if task and reading.layout.by == TASK else reading.layout.by
    layout = replace(reading.layout, by=by).as_in(results, several or bool(task))
    if results.log.item and not layout.truth:
        _choose_metric(reading.reducers.setdefault(task, {}), results, layout)
    cells = _whole(results)
    reading.scopes.append(results.scope)
    source = f"{results.path}: " if several and results.chosen else ""
    source = f"{quoted(task)}: " if task else source
    notices = [source + notice for notice in results.notices]

    roles = find_roles(results, cells, layout)
    reading.named.add(roles.item is not None)
    used = (*roles.columns, roles.model, layout.group, layout.truth, layout.by)
    if (aside := [name for name in cells.columns if name not in used]) and not results.log.item:
        role = f" Items are named by {quoted(roles.item)}." if roles.item else ""
        where = f"{listed(aside, 20)} in {results.path.name}"
        reading.notices.append(f"Set aside, as not models: {where}.{role}")
    reading.notices += notices
    return Sheet(results, layout, cells, roles, task, owner)


def _joined(entries: Sequence[ModelEntry], run: Path) -> list[ModelEntry]:
    """Join the tasks that belong to one model."""
    joined = []
    for name in dict.fromkeys(entry.name for entry in entries):
        own = [entry for entry in entries if entry.name == name]
        items = [item for entry in own for item in entry.items]
        values = np.concatenate([entry.values for entry in own])
        ceilings = np.concatenate([entry.ceilings for entry in own])
        joined.append(ModelEntry(name, run, items, values, ceilings))
    return joined


def _read_entries(reading: Gathered, sheet: Sheet, several: bool) -> list[ModelEntry]:
    results, layout, cells = sheet.results, sheet.layout, sheet.cells
    log, (item, model, columns, counters) = results.log, sheet.columns
    rows = range(len(cells.lines))
    names = _texts(cells, item) if item else [str(row + 1) for row in rows]
    parts = _texts(cells, layout.by) if layout.by else [""] * len(rows)
    samples = [Item(name, part, sheet.task, "") for name, part in zip(names, parts, strict=True)]
    epochs = ["1"] * len(rows)
    if counters and layout.pass_at is None:
        reading.epochs = True
        numbers = zip(*(_texts(cells, name) for name in counters), strict=True)
        epochs = ["/".join(number) for number in numbers]
    items = [Item(*sample[:3], epoch) for sample, epoch in zip(samples, epochs, strict=True)]
    _record_groups(reading, sheet, samples)
    question = log.fingerprint or layout.truth
    # The rows of a repeated item, such as a document, may have different true labels.
    if question and not (item and sheet.may_repeat_items and _repeats(sheet, item)):
        fault = "is another question elsewhere; compare results on the same items"
        _agree(cells, question, _texts(cells, question), samples, reading.fingerprints, fault)

    entries = []
    for name, column, own in _models(cells, model, columns, layout):
        if not model and (log.item or (several and len(columns) == 1)):
            name = sheet.owner or log.model or stem_of(results.path)
        values = column[own]
        if layout.pass_at is None:
            own_items = _told_apart(sheet, items, own)
            entries.append(ModelEntry(name, results.path, own_items, values, values))
        else:
            rates = _pass_rates(cells, [items[row] for row in own], values, layout.pass_at)
            entries.append(ModelEntry(name, results.path, *rates))
    results.dataset.reading.announce()
    return entries


def _repeats(sheet: Sheet, item: str) -> bool:
    return not sheet.cells.is_key([item, *sheet.apart])


def _told_apart(sheet: Sheet, items: list[Item], rows: list[int]) -> list[Item]:
    """Return one model's items. Repeats are refused, or if they are allowed, numbered in order."""
    first_row: dict[Item, int] = {}
    times: Counter[Item] = Counter()
    distinct = []
    for row in rows:
        item = items[row]
        if first_row.setdefault(item, row) == row:
            distinct.append(item)
        elif sheet.may_repeat_items:
            times[item] += 1
            distinct.append(item._replace(epoch=f"{item.epoch}, repeat {times[item]}"))
        else:
            cure = "remove the repeat, or name the right columns with --item and --model"
            line = int(sheet.cells.lines[first_row[item]])
            raise repeated(sheet.cells, str(sheet.columns.item), row, line, cure)
    return distinct


def _record_groups(reading: Gathered, sheet: Sheet, samples: list[Item]) -> None:
    if sheet.group is None:
        return
    groups = _texts(sheet.cells, sheet.group)
    fault = "is in another group elsewhere; compare results on the same items"
    if sheet.found_group is not None:
        fault += ", or name the group with --group"
        if sheet.task and not sheet.across_tasks:
            groups = [f"{sheet.task}/{group}" for group in groups]
    _agree(sheet.cells, sheet.group, groups, samples, reading.groups, fault)


def _pass_rates(
    cells: Cells, items: list[Item], values: Floats, k: int
) -> tuple[list[Item], Floats, Floats]:
    """Turn one model's samples into each item's score, with missing ones wrong and then right."""
    codes = {item: code for code, item in enumerate(dict.fromkeys(items))}
    samples = Categories(np.array([codes[item] for item in items]), tuple(i.name for i in codes))
    try:
        least, most = (pass_rates(right, samples, k).values for right in (values == 1, values != 0))
    except InputError as error:
        raise InputError(f"{cells.reading.path}: {error}") from None
    return list(codes), least, most


def _choose_metric(
    reducers: dict[str, Path], results: ResultsFile, layout: LeaderboardOptions
) -> None:
    name = layout.value or results.only_metric("--value")
    if layout.pass_at is not None and results.log.epoch:  # its epochs are the samples
        results.asked = [*results.asked, results.log.epoch]
    results.choose(name, layout.higher_is_better, layout.gaps_allowed)
    if reducer := results.metric.reducer:
        reducers.setdefault(reducer, results.path)
    if len(reducers) > 1:
        each = " and ".join(f"{path} by {how}" for how, path in reducers.items())
        raise InputError(
            f"the epoch reducers differ, so the scores are not of one kind: {each}; score the logs "
            "alike, or compare one epoch with --where epoch=1"
        )


def _models(
    cells: Cells, model: str | None, columns: Sequence[str], layout: LeaderboardOptions
) -> Iterator[tuple[str, Floats, list[int]]]:
    """Yield each model's name, the column that holds its values, and its rows."""
    for name in columns:
        values = _values(cells, name, layout, alone=len(columns) == 1)
        if model is None:
            yield name, values, list(range(len(values)))
            continue
        models = read_texts(cells, model)
        for level, code in sorted((level, code) for code, level in enumerate(models.levels)):
            yield level, values, np.flatnonzero(models.codes == code).tolist()


def _values(cells: Cells, name: str, layout: LeaderboardOptions, alone: bool) -> Floats:
    if layout.truth is not None:
        pair = merged(cells.reading, {n: read_texts(cells, n) for n in (layout.truth, name)})
        labels = read_labels(pair[layout.truth], pair[name])
        if labels.notices and not alone:
            raise InputError(
                f"{cells.reading.path}: column {quoted(name)} holds none of the true labels; "
                "mend it, or pass --ignore for it"
            )
        right = labels.truth == labels.prediction
        return np.asarray(right == layout.higher_is_better, dtype=np.float64)
    try:
        values = read_numbers(
            cells, NumberColumn(name, layout.span, layout.binary), gaps_allowed=True
        )
    except InputError as error:
        raise error if alone else InputError(f"{error} (--ignore it if it is no model)") from None
    if (gaps := np.isnan(values)).any() and not layout.gaps_allowed:
        place = cells.place(name, int(gaps.argmax()))
        raise InputError(f"{place}: the value is missing or NaN; {GAPS}")
    return values


def _whole(results: ResultsFile) -> Cells:
    parts = list(results.batches(results.names))
    if not parts:
        raise results.no_rows()
    cells = join(results.dataset.reading, results.names, parts)
    columns = {n: c for n, c in cells.columns.items() if c.count() or not is_unnamed(n)}
    return replace(cells, columns=columns)


def _texts(cells: Cells, name: str) -> list[str]:
    column = read_texts(cells, name)
    return [column.levels[code] for code in column.codes.tolist()]


def _agree(
    cells: Cells,
    name: str,
    values: list[str],
    items: list[Item],
    known: dict[Item, str],
    fault: str,
) -> None:
    """Record each item's value in a column, which must be the same wherever the item occurs."""
    for row, (item, value) in enumerate(zip(items, values, strict=True)):
        if known.setdefault(item, value) != value:
            raise InputError(
                f"{cells.place(name, row)}: the items do not match, as {quoted(item.name)} {fault}"
            )


def stem_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem
