"""A whole run: several files or a folder, read as one table with a column of tasks.

Each file is one task, and is read exactly as it would be alone. Its cells keep their own file
and lines, so a fault is reported where it is.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from errbound.errors import InputError
from errbound.io import one_run
from errbound.io.folders import tasks_of
from errbound.io.legacy import EarlierRules
from errbound.io.results import ResultsFile, open_results
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dataset import Dataset, Log
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.wording import counted, listed, quoted, suggestion

# The columns that a run adds.
TASK = "task"
ITEM = "task/item"
GROUP = "task/group"
EPOCH = "epoch"
OWN_METRIC = "each task's metric"


@dataclass
class Run(ResultsFile):
    """Several tasks' results as one table, in order of name. Items are named TASK/ITEM."""

    parts: dict[str, ResultsFile] = field(default_factory=dict)
    skipped: Sequence[str] = ()  # the names of a folder's other files
    retried: Sequence[str] = ()  # and of the unfinished logs that a retry took up
    others: int = 0  # tasks that `where` left out
    task_groups: Mapping[str, str] = field(default_factory=dict)  # see `tie`

    @property
    def item(self) -> str | None:
        return ITEM if ITEM in self.names else None

    @property
    def scope(self) -> str:
        tasks: dict[str, list[str]] = {}
        for task, part in self.parts.items():
            tasks.setdefault(part.scope, []).append(task)
        if len(tasks) == 1:
            return next(iter(tasks))
        scopes = [f"(in {listed(names, 3)}, {scope})" for scope, names in tasks.items() if scope]
        return " ".join(scopes)

    @property
    def notices(self) -> list[str]:
        notices = merge_notices({task: part.notices for task, part in self.parts.items()})
        notices += self.about_files
        if self.others:
            notices.append(f"Kept one task, and not {counted(self.others, 'other')}.")
        return notices

    @property
    def about_files(self) -> list[str]:
        """Notices of the files that may be copies, and of those that were not read."""
        totals = {part.account.totals.name for part in self.parts.values() if part.account.totals}
        skipped = [name for name in self.skipped if name not in totals]
        notices = list(self.remarks)
        if skipped:
            notices.append(f"Passed over, as no task's results: {listed(skipped)}.")
        if self.retried:
            notices.append(f"Passed over, as unfinished and retried: {listed(self.retried)}.")
        return notices

    def require(self, name: str) -> str:
        if name == OWN_METRIC:
            return self.only_metric("--loss or --score")
        if name in (TASK, GROUP, self.item, self.log.epoch):
            return name
        spellings = [part.require(name) for part in self.parts.values()]  # every task must have it
        return spellings[0]

    def only_metric(self, option: str) -> str:
        names = {part.only_metric(option) for part in self.parts.values()}
        if len(names) > 1 and OWN_METRIC not in self.names:
            self.names.append(OWN_METRIC)
        return names.pop() if len(names) == 1 else OWN_METRIC

    def is_loss(self, name: str) -> bool:
        parts = self.parts.items()
        losses = [task for task, part in parts if part.is_loss(_column_in(part, name))]
        if losses and len(losses) < len(parts):
            raise InputError(
                f"lower is better in {listed(losses)} and higher in the other tasks, so they have "
                "no common figure; name the files of one kind, or keep one with --where task=NAME"
            )
        return bool(losses)

    def weighting(self, name: str) -> str | None:
        """Return how the logs weigh the tasks in a column, if they are a group with a figure."""
        first = next(iter(self.parts.values()))
        key = f"{_column_in(first, name)},{first.where.get('filter', 'none')}"
        stated = {
            group.weightings[key]: group.name
            for group in first.account.groups
            if group.tasks == set(self.parts) and key in group.weightings
        }
        if None in stated or len(stated) > 1:
            raise InputError(
                f"no one weighting of the tasks gives the figure that {first.account.totals} "
                f"states for {listed(stated.values())}; choose one with --overall equal or size"
            )
        return next(iter(stated), None)

    def choose(self, name: str, higher_is_better: bool, gaps_allowed: bool = False) -> None:
        for part in self.parts.values():
            part.asked = self.asked
            part.choose(_column_in(part, name), higher_is_better, gaps_allowed)
        parts = self.parts.values()
        self.chosen = name if any(part.chosen for part in parts) else None
        reducers = sorted({part.metric.reducer for part in parts if part.metric.reducer})
        self.metric = self.metric._replace(reducer=" and ".join(reducers) or None)
        self.dataset = _joined(self.path, self.parts, self.task_groups)
        if name not in self.names:
            self.names.append(name)

    def tie(self, task_groups: Mapping[str, str]) -> None:
        """Add the column GROUP, from some tasks' own columns. In the rest an item is a group."""
        self.task_groups = task_groups
        self.dataset = _joined(self.path, self.parts, task_groups)

    def batches(self, wanted: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Cells]:
        return self.dataset.source(wanted, numbers)

    def announce(self) -> None:
        """Say what was guessed about each file."""
        for part in self.parts.values():
            part.dataset.reading.announce()
        super().announce()


def _batches(
    parts: dict[str, ResultsFile],
    epochs: bool,
    task_groups: Mapping[str, str],
    wanted: Sequence[str],
    numbers: Collection[str],
) -> Iterator[Cells]:
    for task, part in parts.items():
        constants = {TASK: task}
        if epochs and not part.log.epoch:
            constants[EPOCH] = "1"
        sources = {ITEM: part.item, GROUP: task_groups.get(task, part.item)}
        prefixed = {name: sources[name] for name in wanted if name in sources}
        copied = {
            name: _column_in(part, name) for name in wanted if name not in (*constants, *prefixed)
        }
        names = [name for name in prefixed.values() if name]
        plain = {copied[name] for name in numbers if name in copied} - set(names)
        rows = 0
        for cells in part.batches([*copied.values(), *names] or part.names[:1], plain):
            columns = {name: cells.columns[spelt] for name, spelt in copied.items()}
            for name, text in constants.items():
                columns[name] = pl.repeat(text, len(cells), eager=True)
            for name, source in prefixed.items():
                if source is None:
                    texts = pl.int_range(rows, rows + len(cells), eager=True).cast(pl.String)
                else:
                    texts = cells.text(source)
                columns[name] = f"{task}/" + texts
            rows += len(cells)
            yield replace(cells, columns={name: columns[name] for name in wanted})
        if not rows:
            raise part.no_rows()


def _column_in(part: ResultsFile, name: str) -> str:
    return part.log.metrics[0] if name == OWN_METRIC else part.require(name)


def open_run(
    paths: Sequence[Path],
    where: Sequence[str] = (),
    filter: str | None = None,
    read_options: ReadOptions = AS_FOUND,
    expected: Sequence[str | None] = (),
    compared: bool = False,
) -> Run:
    """Open one model's files and folders. The other arguments are those of `open_results`.

    `filter` is for the tasks that have several, and task=NAME in `where` keeps one task. A run
    that is `compared` must have the same tasks as some others.
    """
    files, skipped = tasks_of(paths, read_options)
    kept = []  # the tasks that `where` names
    rest = []
    for condition in where:
        name, sign, value = (side.strip() for side in condition.partition("="))
        if name == TASK and sign:
            kept.append(value)
        else:
            rest.append(condition)
    columns = [name for name in expected if name != TASK]

    def open_task(path: Path) -> ResultsFile:
        return open_results(path, rest, filter, read_options, columns, of_run=True)

    opened, retried = one_run.open_latest(files, open_task)
    one_run.require_one_model(opened)
    parts = one_run.by_task(opened)
    remarks = []
    if not (kept or isinstance(read_options, EarlierRules)):
        remarks = one_run.require_no_copies(parts, compared)
        one_run.require_whole(parts, skipped)
    if filter is not None and not any("filter" in part.where for part in parts.values()):
        raise InputError(f"no task has the filter {quoted(filter)}; correct it, or drop --filter")
    for task in kept:
        if task not in parts:
            raise InputError(f"the run has no task {quoted(task)}; {suggestion(task, [*parts])}")
    chosen = {task: parts[task] for task in sorted(parts) if all(task == k for k in kept)}
    if not chosen:
        raise InputError("--where takes COLUMN=VALUE, once a column, and it names two tasks")
    return Run(
        _joined(paths[0] if len(paths) == 1 else Path("the run"), chosen, {}),
        dict(next(iter(chosen.values())).where),
        asked=[name for name in expected if name],
        remarks=remarks,
        parts=chosen,
        skipped=[path.name for path in skipped],
        retried=[path.name for path in retried],
        others=len(parts) - len(chosen),
    )


def _joined(path: Path, parts: dict[str, ResultsFile], task_groups: Mapping[str, str]) -> Dataset:
    """Describe the columns that all tasks have."""
    first, *others = parts.values()
    logs = [part.log for part in parts.values()]
    named = all(part.item for part in parts.values())
    epoch = EPOCH if any(log.epoch for log in logs) else None
    if epoch and not named:
        raise InputError("some tasks have epochs, and others name no items; add a column 'id'")
    shared = [name for name in first.names if all(name in part.names for part in others)]
    marks = [name for name in first.log.marks if all(name in log.marks for log in logs)]
    if all(set(log.metrics) <= set(log.marks) for log in logs):
        marks.append(OWN_METRIC)
    log = Log(
        item=ITEM if named and (epoch or all(log.item for log in logs)) else None,
        fingerprint=first.log.fingerprint if first.log.fingerprint in shared else None,
        metrics=tuple(name for name in first.log.metrics if name in shared),
        model=next((log.model for log in logs if log.model), None),
        epoch=epoch,
        marks=tuple(marks),
    )
    added = [TASK]
    if named:
        added.append(ITEM)
    if epoch:
        added.append(EPOCH)
    names = list(dict.fromkeys([*added, *shared]))
    reading = Reading(
        path, replace(first.dataset.reading.read_options, na=()), first.dataset.reading.noun
    )
    return Dataset(reading, names, partial(_batches, parts, bool(epoch), task_groups), log)


def merge_notices(by_source: Mapping[str, Sequence[str]]) -> list[str]:
    """Say each notice once, after the names of its tasks or files unless all of them have it."""
    sources: dict[str, list[str]] = {}
    for source, notices in by_source.items():
        for notice in dict.fromkeys(notices):
            sources.setdefault(notice, []).append(source)
    return [
        notice if len(names) == len(by_source) else f"{listed(names)}: {notice}"
        for notice, names in sources.items()
    ]
