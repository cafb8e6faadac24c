"""Several models' results, from one file or many, joined by matching their items.

The files describe the same items, so a group that is found in one is the group in all. `grouping`
has the rule for each file.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Floats
from errbound.data.grouping import grouping_notice, names_source
from errbound.data.repeats import copies_notice, weighted_copies
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.io.one_run import differing_arguments
from errbound.io.outcomes import NumberColumn, SeenItems, read_numbers, read_texts
from errbound.io.results import ResultsFile
from errbound.io.run import TASK, Run, merge_notices
from errbound.io.tables.cells import Cells
from errbound.io.tables.opening import is_unnamed
from errbound.metrics.by_row import Meaning
from errbound.metrics.pass_at import pass_rates
from errbound.results.files import grouping
from errbound.results.files.compared_columns import read_beside, read_through
from errbound.results.files.grouping import KnownColumns
from errbound.results.files.layout import ModelColumns, find_layout, metric_of, spelt_as_in, stem_of
from errbound.results.files.request import ComparisonRequest, TableUnits
from errbound.results.files.rows import RowReader
from errbound.wording import listed, quoted

_FOR_GAPS = "complete the results, or pass --missing worst or --missing common"
_FOR_REPEATS = "remove the repeat, or name the right columns with --item and --model"


class Item(NamedTuple):
    name: str
    part: str = ""  # its slice, within which names are distinct
    task: str = ""  # of a run
    epoch: str = "1"


class Entry(NamedTuple):
    """One model's results."""

    name: str
    path: Path
    items: list[Item]
    values: Floats
    ceilings: Floats  # the most that each could be, which differs if a sample has no result
    beside: Floats | None = None  # see `read_beside`


class Leaderboard(NamedTuple):
    """Each model's value on each item, and what is known of the items."""

    values: dict[str, Floats]  # with NaN for a gap
    ceilings: dict[str, Floats]  # for pass@k, the values with each missing sample right
    paths: dict[str, Path]  # where each model was read
    columns: list[str]  # that the values were read from
    groups: list[str] | None
    slices: list[str] | None
    tasks: dict[str, str]  # of each slice, if it joins several tasks of a run
    shared: bool  # an item or a group occurs in several tasks, or else slices
    scope: str
    notices: list[str]
    units_found: dict[str, Any]  # as fields of the evidence
    units: tuple[TableUnits, ...]  # as a request records them
    named_by_path: bool  # some models are told apart only by their files' paths
    beside: dict[str, Floats]  # each model's; see `read_beside`
    meanings: list[Meaning]  # of the values, if a metric gave them

    def model_named(self, name: str | None) -> str | None:
        """Return the model that is called `name`, or else the only one in that file or folder."""
        if name is None or name in self.values:
            return name
        models = [
            model
            for model, path in self.paths.items()
            if path == Path(name) or stem_of(path) == name
        ]
        return models[0] if len(models) == 1 else name


@dataclass
class Sheet:
    """One open file, or one task of a run, with all its rows and the roles of its columns."""

    results: ResultsFile
    request: ComparisonRequest  # spelt as this file has it
    cells: Cells
    layout: ModelColumns
    task: str = ""
    owner: str | None = None  # the model whose run that task is of
    units: TableUnits = TableUnits()  # noqa: RUF009 (it is frozen)
    meanings: list[Meaning] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # of its metric

    @property
    def group(self) -> str | None:
        return self.request.group or self.units.group

    @property
    def apart(self) -> list[str]:
        """The columns in whose every value the items may be listed again."""
        return [name for name in (self.layout.model, self.request.by) if name]

    @property
    def may_repeat_items(self) -> bool:
        """Whether an item may have several rows that no column numbers."""
        item = str(self.layout.item)
        if self.results.log.item:
            return False
        if item == self.group or item in self.request.categorical:
            return True
        if self.request.item:
            return False
        return self.request.independent or (self.group is not None and names_source(item))

    @property
    def plain_columns(self) -> list[str]:
        """Those declared categorical, and any with one value for each model, as its author has."""
        model = self.layout.model
        plain = list(self.request.categorical)
        if model is not None:
            n_models = self.cells.distinct([model])
            plain += [n for n in self.cells.columns if self.cells.distinct([model, n]) == n_models]
        return plain

    @property
    def numbers_anew(self) -> bool:
        """Whether it is one table of tasks whose ids are declared to name other things in each."""
        return self.request.independent_tasks and not self.task

    def known_columns(self) -> KnownColumns:
        item, model, values, counters = self.layout
        others = (self.request.truth, self.request.weight, self.request.judge)
        outcomes = [*values, *filter(None, others)]
        plain = self.plain_columns
        named = self.request.item
        if item is not None and self.request.pass_at is not None:  # its repeats are the samples
            named = item
            plain += [item, *counters]
        elif item is not None and self.cells.is_key([item, *counters, *self.apart]):
            named = item
        return KnownColumns(outcomes, self.request.by, named, model, plain, self.numbers_anew)


def read_leaderboard(
    sources: Sequence[ResultsFile], request: ComparisonRequest, recorded: bool = False
) -> Leaderboard:
    """Read and join open files or runs. If the request is `recorded`, follow the units it names."""
    joiner = _Joiner(request, several=len(sources) > 1)
    by_source = [joiner.open(source) for source in sources]
    sheets = [sheet for of_source in by_source for sheet in of_source]
    if recorded:
        _follow_units(sheets, request.units)
    else:
        for source, of_source in zip(sources, by_source, strict=True):
            _find_units(source, of_source)
        _share_groups(sheets)
    for of_task in _by_task(sheets):
        _leave_out_copies(of_task)
        joiner.require_same_task(of_task)
    _match_by_group(sheets)

    entries = []
    for source, of_source in zip(sources, by_source, strict=True):
        of_sheets = [entry for sheet in of_source for entry in joiner.read(sheet)]
        entries += _join_tasks(of_sheets, source.path) if isinstance(source, Run) else of_sheets
    names = _distinct_names(entries, request.names if recorded else ())
    return joiner.join(sheets, dict(zip(names, entries, strict=True)), sources[0])


# The independent units.


def _find_units(source: ResultsFile, sheets: Sequence[Sheet]) -> None:
    """Find the units of one file, or of the run whose tasks the `sheets` are."""
    request = sheets[0].request
    if request.pass_at is not None:
        for sheet in sheets:
            _require_samples(sheet)
    if request.group is not None or request.independent:
        return
    shared = _shared_by_tasks(source, sheets) if len(sheets) > 1 else None
    for sheet in sheets:
        if shared is not None:
            sheet.units = TableUnits(shared, across_tasks=True)
            continue
        units = RowReader(sheet.results, sheet.known_columns()).find_units()
        distinct = units.distinct
        if distinct is not None and not _tells_copies(sheet):
            distinct = None
        sheet.units = TableUnits(units.group or _recurring_item(sheet), distinct=distinct)


def _tells_copies(sheet: Sheet) -> bool:
    """Tell whether equal rows can be copies. Easy items give equal results, but unequal outputs."""
    metric = metric_of(sheet.request)
    if metric is not None and metric.columns[1].kind != "labels":
        return True
    return grouping.describes_rows(sheet.cells, sheet.layout.values)


def _require_samples(sheet: Sheet) -> None:
    if sheet.layout.item is None:
        raise InputError(f"say which column of {sheet.results.path} names the items, with --item")
    columns = replace(sheet.known_columns(), categorical=sheet.plain_columns)
    RowReader(sheet.results, columns).of_samples()


def _shared_by_tasks(run: ResultsFile, sheets: Sequence[Sheet]) -> str | None:
    """Return a source, such as a user, whose rows are tied whichever task they are in."""
    each = [sheet.known_columns() for sheet in sheets]
    outcomes = {name for columns in each for name in columns.outcomes}
    plain = {name for columns in each for name in columns.categorical}
    return RowReader(run, replace(each[0], outcomes=outcomes, categorical=plain)).find_units().group


def _recurring_item(sheet: Sheet) -> str | None:
    """Return the column of items if one is in several slices or epochs, as in a log."""
    item, model, _, counters = sheet.layout
    if item is None or item in sheet.request.categorical:
        return None
    again = [sheet.request.by] if sheet.request.by else []
    if sheet.request.pass_at is None:
        again += counters
    within = [item, model] if model else [item]
    if sheet.request.by and sheet.numbers_anew:
        within.append(again.pop(0))
    return item if sheet.cells.distinct([*within, *again]) > sheet.cells.distinct(within) else None


def _share_groups(sheets: Sequence[Sheet]) -> None:
    """Give a task's group to all its files that have the column. Copies then all count."""
    for of_task in _by_task(sheets):
        for units in [sheet.units for sheet in of_task if sheet.units.group]:
            for sheet in of_task:
                if sheet.units.group is None and units.group in sheet.cells.columns:
                    sheet.units = units
        if any(sheet.units.group for sheet in of_task):
            for sheet in of_task:
                sheet.units = msgspec.structs.replace(sheet.units, distinct=None)


def _follow_units(sheets: Sequence[Sheet], recorded: Sequence[TableUnits]) -> None:
    """Give the files the units that a record names. If it names none, they are plain rows."""
    if not recorded:
        return
    if len(recorded) != len(sheets):
        raise InputError(
            f"the comparison was made from {len(recorded):,} files or tasks, not "
            f"{len(sheets):,}; give the same files, in the same order"
        )
    for sheet, units in zip(sheets, recorded, strict=True):
        group = units.group and sheet.results.require(units.group)
        sheet.units = msgspec.structs.replace(units, group=group)


def _leave_out_copies(sheets: Sequence[Sheet]) -> None:
    """Files that name no items are matched by position, so all must lose the same rows."""
    copied = next((sheet for sheet in sheets if sheet.units.distinct is not None), None)
    if copied is None:
        return
    if copied.request.weight is not None:
        raise weighted_copies()
    aside = copied.units.distinct or ()
    for sheet in sheets:
        grouping.count_copies_once(sheet.results, aside)
        kept = np.asarray(sheet.results.kept)
        if not np.array_equal(kept, np.asarray(sheets[0].results.kept)):
            raise InputError(
                f"rows of {copied.results.path} are copies of each other, and the other files "
                "do not repeat the same rows; tie them together with --group COLUMN, or pass "
                "--independent if they are independent draws"
            )
        sheet.cells = sheet.cells.take(np.flatnonzero(kept))
        sheet.units = msgspec.structs.replace(sheet.units, distinct=aside)


def _match_by_group(sheets: Sequence[Sheet]) -> None:
    """Take the groups for the items, if files that name no items list them in different orders."""
    if any(sheet.layout.item or sheet.group is None for sheet in sheets):
        return
    reordered = False
    for of_task in _by_task(sheets):
        first, *others = (RowReader.names_in(s.cells, str(s.group)) for s in of_task)
        if any(Counter(groups) != Counter(first) for groups in others):
            return
        reordered = reordered or any(groups != first for groups in others)
    if reordered:
        for sheet in sheets:
            sheet.layout = sheet.layout._replace(item=sheet.group)


def _by_task(sheets: Sequence[Sheet]) -> list[list[Sheet]]:
    tasks: dict[str, list[Sheet]] = {}
    for sheet in sheets:
        tasks.setdefault(sheet.task, []).append(sheet)
    return list(tasks.values())


# The items and their values.


class _Joiner:
    """Opens and reads one file after another, and keeps what they must all agree on."""

    def __init__(self, request: ComparisonRequest, several: bool) -> None:
        self._request = request
        self._several = several
        self._groups: dict[Item, str] = {}
        self._questions: dict[Item, str] = {}
        self._reducers: dict[str, dict[str, Path]] = {}  # by task, each with its first log
        self._has_epochs = False
        self._notices: list[str] = []
        self._notices_by_source: dict[str, list[str]] = {}  # of each task, or else each file
        self._scopes: list[str] = []

    def open(self, source: ResultsFile) -> list[Sheet]:
        """Open a file, or each task of a run as it would be opened alone."""
        if not isinstance(source, Run):
            return [self._open_sheet(source)]
        owner = source.log.model or source.path.resolve().name
        sheets = [self._open_sheet(part, task, owner) for task, part in source.parts.items()]
        self._notices += source.about_files
        if source.others:
            self._scopes.insert(0, f"in task {listed(source.parts)}")
        return sheets

    def _open_sheet(self, results: ResultsFile, task: str = "", owner: str | None = None) -> Sheet:
        request = self._request
        if task and request.by == TASK:
            request = msgspec.structs.replace(request, by=None)
        request = spelt_as_in(results, request, several=self._several or bool(task))
        paired_by = results.account.paired_by
        if paired_by and not request.truth:
            value = request.value or results.only_metric("--value")
            request = msgspec.structs.replace(request, item=request.item or paired_by, value=value)
        if (results.log.item or paired_by) and (request.judge or request.weight):
            raise InputError(
                f"{results.path} is a log, and --judge and --weight read tables; write its items "
                "and scores to one, with those columns"
            )
        if (results.log.item or paired_by) and not request.truth:
            self._choose_metric(results, request, task)
        cells = results.whole()
        in_use = {n: c for n, c in cells.columns.items() if c.count() or not is_unnamed(n)}
        cells = replace(cells, columns=in_use)
        self._scopes.append(results.scope)
        notices = self._notices_by_source.setdefault(task or str(results.path), [])
        notices += results.notices

        layout = find_layout(results, cells, request)
        used = [*layout.values, layout.model, request.group, request.truth, request.by]
        used += [request.weight, request.judge]
        if layout.item in (request.item, results.item):  # otherwise it was guessed from its cells
            used.append(layout.item)
        aside = [name for name in cells.columns if name not in used]
        if aside and not results.log.item and request.value is None and not request.probabilities:
            role = f" Items are named by {quoted(layout.item)}." if layout.item in aside else ""
            notices.append(f"Set aside, as not models: {listed(aside, 20)}.{role}")
        return Sheet(results, request, cells, layout, task, owner)

    def _choose_metric(self, results: ResultsFile, request: ComparisonRequest, task: str) -> None:
        name = request.value or results.only_metric("--value")
        if request.value:
            results.asked = [*results.asked, request.value]
        if request.pass_at is not None:
            results.keep_epochs()
        results.choose(name, request.scores, gaps_allowed=request.missing is not None)
        reducers = self._reducers.setdefault(task, {})
        if results.metric.reducer:
            reducers.setdefault(results.metric.reducer, results.path)
        if len(reducers) > 1:
            each = " and ".join(f"{path} by {reducer}" for reducer, path in reducers.items())
            raise InputError(
                f"the epoch reducers differ, so the scores are not of one kind: {each}; score the "
                "logs alike, or compare one epoch with --where epoch=1"
            )

    def require_same_task(self, sheets: Sequence[Sheet]) -> None:
        """Refuse logs that give one item different targets or choices."""
        logs = [sheet for sheet in sheets if sheet.results.account.tool]
        if len(logs) < 2:
            return
        known: dict[tuple[str, str], tuple[str, Path]] = {}
        for sheet in logs:
            results = sheet.results
            column = results.account.paired_by or str(results.log.item)
            items = sheet.cells.text(column).unique(maintain_order=True).to_list()
            for aspect, digests in results.account.answers().items():
                for item in filter(digests.__contains__, items):
                    digest, path = known.setdefault((aspect, item), (digests[item], results.path))
                    if digest != digests[item]:
                        raise InputError(
                            f"the items do not match, as {path} and {results.path} differ in the "
                            f"{aspect} of {quoted(item)}; compare results on the same items, with "
                            "any shuffle seeded"
                        )
        arguments = differing_arguments([sheet.results for sheet in logs])
        if arguments:
            self._notices.append(
                f"The logs differ in the task's arguments ({listed(arguments)}), so the comparison "
                "is of those too."
            )

    def read(self, sheet: Sheet) -> list[Entry]:
        """Return the results of each model in a sheet."""
        items = self._read_items(sheet)
        results = sheet.results
        is_of_one_model = results.log.item or (self._several and len(sheet.layout.values) == 1)
        beside = read_beside(sheet.cells, sheet.request)
        entries = []
        for name, column, rows in _models_in(sheet):
            if is_of_one_model and not sheet.layout.model:
                name = sheet.owner or results.log.model or stem_of(results.path)
            values = column[rows]
            if sheet.request.pass_at is None:
                distinct = _told_apart(sheet, items, rows)
                of_rows = None if beside is None else beside[rows]
                entries.append(Entry(name, results.path, distinct, values, values, of_rows))
            else:
                samples = Entry(name, results.path, [items[row] for row in rows], values, values)
                entries.append(_pass_rates(samples, sheet.request.pass_at))
        self._notices += sheet.notices
        results.announce()
        return entries

    def _read_items(self, sheet: Sheet) -> list[Item]:
        """Return each row's item, once its group and question agree with the other files'."""
        cells = sheet.cells
        item = sheet.layout.item
        by = sheet.request.by
        if item:
            names = RowReader.names_in(cells, item)
        else:
            names = [str(row + 1) for row in range(len(cells))]
        parts = RowReader.names_in(cells, by) if by else [""] * len(cells)
        samples = [
            Item(name, part, sheet.task, "") for name, part in zip(names, parts, strict=True)
        ]
        epochs = ["1"] * len(cells)
        if sheet.layout.counters and sheet.request.pass_at is None:
            self._has_epochs = True
            counters = [RowReader.names_in(cells, name) for name in sheet.layout.counters]
            epochs = ["/".join(numbers) for numbers in zip(*counters, strict=True)]

        if sheet.group is not None:
            groups = RowReader.names_in(cells, sheet.group)
            fault = "is in another group elsewhere; compare results on the same items"
            if sheet.units.group is not None:
                fault += ", or name the group with --group"
                if sheet.task and not sheet.units.across_tasks:
                    groups = [f"{sheet.task}/{group}" for group in groups]
                elif sheet.numbers_anew:
                    groups = [repr(pair) for pair in zip(parts, groups, strict=True)]
            _agree(cells, sheet.group, zip(samples, groups, strict=True), self._groups, fault)
        question = sheet.results.log.fingerprint or sheet.request.truth
        # The rows of a repeated item, such as a document, may have different true labels.
        repeats = item and sheet.may_repeat_items and not cells.is_key([item, *sheet.apart])
        if question and not repeats:
            questions = zip(samples, RowReader.names_in(cells, question), strict=True)
            fault = "is another question elsewhere; compare results on the same items"
            _agree(cells, question, questions, self._questions, fault)
        return [
            Item(sample.name, sample.part, sample.task, epoch)
            for sample, epoch in zip(samples, epochs, strict=True)
        ]

    def join(
        self, sheets: Sequence[Sheet], entries: dict[str, Entry], first: ResultsFile
    ) -> Leaderboard:
        """Match the items of all the models."""
        named = {sheet.layout.item is not None for sheet in sheets}
        if len(named) > 1:
            raise InputError(
                "only some of the files name their items; add that column to the others"
            )
        if named == {False} and self._several:
            if len({len(entry.items) for entry in entries.values()}) > 1:
                raise InputError(
                    "the files differ in length and do not name their items; pass --item"
                )
            self._notices.append("No column names the items, so rows are matched by position.")

        items = list(dict.fromkeys(item for entry in entries.values() for item in entry.items))
        place_of = {item: place for place, item in enumerate(items)}
        values = {}
        ceilings = {}
        beside = {}
        for name, entry in entries.items():
            if len(entry.items) < len(items) and self._request.missing is None:
                raise self._lacks_items(name, entry, items)
            places = [place_of[item] for item in entry.items]
            values[name], ceilings[name] = np.full((2, len(items)), np.nan)
            values[name][places] = entry.values
            ceilings[name][places] = entry.ceilings
            if entry.beside is not None:
                beside[name] = np.full(len(items), np.nan)
                beside[name][places] = entry.beside

        is_run = len({item.task for item in items}) > 1
        slices = _slices_of(items, is_run)
        tasks = {}
        if is_run and slices:
            tasks = {name: item.task for name, item in zip(slices, items, strict=True)}
        groups = self._groups_of(items)
        units_found = self._units_found(sheets, groups)
        units = tuple(sheet.units for sheet in sheets)
        ties = [self._groups]
        if is_run and first.log.fingerprint is not None:  # its tasks number their items alike
            ties.append(self._questions)
        names_tie = bool(self._request.item) or (not is_run and named == {True})
        shared = _overlap(items, ties, names_tie and not self._request.independent, is_run)
        return Leaderboard(
            values=values,
            ceilings=ceilings,
            paths={name: entry.path for name, entry in entries.items()},
            columns=[name for sheet in sheets for name in sheet.layout.values],
            groups=groups,
            slices=slices,
            tasks=tasks,
            shared=shared and not self._request.independent_tasks,
            scope=" and ".join(dict.fromkeys(filter(None, self._scopes))),
            notices=[*merge_notices(self._notices_by_source), *dict.fromkeys(self._notices)],
            units_found=units_found,
            units=() if set(units) == {TableUnits()} else units,
            named_by_path=any(name != entry.name for name, entry in entries.items()),
            beside=beside,
            meanings=[meaning for sheet in sheets for meaning in sheet.meanings],
        )

    def _lacks_items(self, name: str, entry: Entry, items: list[Item]) -> InputError:
        present = set(entry.items)
        item = next(item for item in items if item not in present)
        which = quoted(item.name)
        if self._has_epochs:
            which += f" in epoch {item.epoch}"
        if item.task or item.part:
            which += f" of {quoted(item.task or item.part)}"
        return InputError(
            f"the items do not match: model {quoted(name)} in {entry.path} lacks item {which} "
            f"({len(items) - len(entry.items):,} in all); {_FOR_GAPS}"
        )

    def _groups_of(self, items: list[Item]) -> list[str] | None:
        """An item that no file puts in a group is one of its own, with all its epochs."""
        if not self._groups:
            return None
        samples = [item._replace(epoch="") for item in items]
        groups = [self._groups.get(sample, repr(sample)) for sample in samples]
        if self._request.group is None and len(set(groups)) == len(groups):
            return None  # only samples repeated
        return groups

    def _units_found(self, sheets: Sequence[Sheet], groups: list[str] | None) -> dict[str, Any]:
        """Return what the claims must say of units that the user did not name, and give notice."""
        fields: dict[str, Any] = {}
        column = " or ".join(dict.fromkeys(s.units.group for s in sheets if s.units.group))
        if column and groups is not None:
            fields["group_column"] = column
            are_epochs = self._has_epochs and all(s.results.log.item == column for s in sheets)
            if not are_epochs:  # which are never independent, so there is nothing to choose
                self._notices.append(grouping_notice(column, len(groups), len(set(groups))))
        for sheet in sheets:
            if sheet.units.distinct is not None and sheet.results.kept is not None:
                fields["distinct"] = sheet.units.distinct
                self._notices.append(copies_notice(len(sheet.results.kept), len(sheet.cells)))
        return fields


def _models_in(sheet: Sheet) -> Iterator[tuple[str, Floats, list[int]]]:
    """Yield each model's name, the column that holds its values, and its rows."""
    for name in sheet.layout.values:
        values = _values_in(sheet, name)
        if sheet.layout.model is None:
            yield name, values, list(range(len(values)))
            continue
        models = read_texts(sheet.cells, sheet.layout.model)
        for level, code in sorted((level, code) for code, level in enumerate(models.levels)):
            yield level, values, np.flatnonzero(models.codes == code).tolist()


def _values_in(sheet: Sheet, name: str) -> Floats:
    cells = sheet.cells
    request = sheet.request
    alone = len(sheet.layout.values) == 1
    metric = metric_of(request)
    if metric is not None:
        reader = RowReader(sheet.results, sheet.known_columns())
        values, meaning, notices = read_through(metric, cells, name, reader, request)
        sheet.meanings.append(meaning)
        sheet.notices += [f"{cells.reading.path}, {quoted(name)}: {notice}" for notice in notices]
        return _without_gaps(sheet, name, values.astype(np.float64))
    if request.truth is not None:
        labels = RowReader.labels_in(cells, request.truth, name)
        if labels.notices and not alone:
            raise InputError(
                f"{cells.reading.path}: column {quoted(name)} holds none of the true labels; "
                "mend it, or pass --ignore for it"
            )
        right = labels.truth == labels.prediction
        return np.asarray(right if request.scores else ~right, dtype=np.float64)
    try:
        column = NumberColumn(name, request.span, request.binary)
        values = read_numbers(cells, column, gaps_allowed=True)
    except InputError as error:
        if alone:
            raise
        raise InputError(f"{error} (--ignore it if it is no model)") from None
    return values if request.judge else _without_gaps(sheet, name, values)


def _without_gaps(sheet: Sheet, name: str, values: Floats) -> Floats:
    """Return the values, or refuse their gaps if the request does not say what to do with them."""
    gaps = np.isnan(values)
    if gaps.any() and sheet.request.missing is None:
        place = sheet.cells.place(name, int(gaps.argmax()))
        raise InputError(f"{place}: the value is missing or NaN; {_FOR_GAPS}")
    return values


def _told_apart(sheet: Sheet, items: list[Item], rows: list[int]) -> list[Item]:
    """Return one model's items. Repeats are refused, or if they are allowed, numbered in order."""
    if not sheet.may_repeat_items:
        keys = ((row, items[row]) for row in rows)
        SeenItems(_FOR_REPEATS).add(sheet.cells, str(sheet.layout.item), keys)
        return [items[row] for row in rows]
    earlier = Counter[Item]()
    distinct = []
    for row in rows:
        item = items[row]
        if earlier[item]:
            distinct.append(item._replace(epoch=f"{item.epoch}, repeat {earlier[item]}"))
        else:
            distinct.append(item)
        earlier[item] += 1
    return distinct


def _pass_rates(samples: Entry, k: int) -> Entry:
    """Turn one model's samples into each item's score, with missing ones wrong and then right."""
    codes = {item: code for code, item in enumerate(dict.fromkeys(samples.items))}
    names = tuple(item.name for item in codes)
    items = Categories(np.array([codes[item] for item in samples.items]), names)
    try:
        least = pass_rates(samples.values == 1, items, k).values
        most = pass_rates(samples.values != 0, items, k).values
    except InputError as error:
        raise InputError(f"{samples.path}: {error}") from None
    return samples._replace(items=list(codes), values=least, ceilings=most)


def _agree(
    cells: Cells, name: str, rows: Iterator[tuple[Item, str]], known: dict[Item, str], fault: str
) -> None:
    """Record each item's value in a column, which must be the same wherever the item occurs."""
    for row, (item, value) in enumerate(rows):
        if known.setdefault(item, value) != value:
            raise InputError(
                f"{cells.place(name, row)}: the items do not match, as {quoted(item.name)} {fault}"
            )


def _join_tasks(entries: Sequence[Entry], run: Path) -> list[Entry]:
    """Join the tasks that belong to one model."""
    joined = []
    for name in dict.fromkeys(entry.name for entry in entries):
        tasks = [entry for entry in entries if entry.name == name]
        items = [item for task in tasks for item in task.items]
        values = np.concatenate([task.values for task in tasks])
        ceilings = np.concatenate([task.ceilings for task in tasks])
        besides = [task.beside for task in tasks if task.beside is not None]
        beside = np.concatenate(besides) if besides else None
        joined.append(Entry(name, run, items, values, ceilings, beside))
    return joined


def _slices_of(items: list[Item], is_run: bool) -> list[str] | None:
    """Return each item's slice, which never pools tasks, since their sizes are fixed."""
    if is_run:
        slices = ["/".join(filter(None, (item.task, item.part))) for item in items]
    else:
        slices = [item.part for item in items]
    return slices if all(slices) else None


def _overlap(items: list[Item], ties: list[dict[Item, str]], names_tie: bool, is_run: bool) -> bool:
    """Tell whether items that share a group, a question or a name are in two tasks or slices."""
    samples = {item._replace(epoch="") for item in items}
    if names_tie:
        ties = [*ties, {sample: sample.name for sample in samples}]
    for tie in ties:
        pairs = {(tie[s], s.task if is_run else s.part) for s in samples if s in tie}
        if len(pairs) > len(dict(pairs)):
            return True
    return False


def _distinct_names(entries: Sequence[Entry], recorded: Sequence[str]) -> list[str]:
    """Tell models of one name apart by their files, and failing that by number.

    The files may have moved since a record was made, so its names stand if only the paths differ.
    """
    names = [entry.name for entry in entries]
    if len(recorded) == len(set(recorded)) == len(names):
        pairs = zip(recorded, names, strict=True)
        if all(old == new or old.startswith(f"{new} (") for old, new in pairs):
            return list(recorded)
    names = [f"{e.name} ({e.path})" if names.count(e.name) > 1 else e.name for e in entries]
    return [f"{name} #{n + 1}" if names.count(name) > 1 else name for n, name in enumerate(names)]
