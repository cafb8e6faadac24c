"""The checks that some files are one whole run: every task of one model, and each of them once."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from errbound.errors import InputError
from errbound.io.folders import originals_of, require_no_results, task_of
from errbound.io.results import ResultsFile
from errbound.io.tables import harness
from errbound.io.tables.account import Attempt, UnfinishedError
from errbound.io.tables.cells import Cells
from errbound.wording import listed, quoted

_LEAST_ROWS = 20  # fewer results than this may be equal by chance
_REPEAT_NUMBER = re.compile(r"(?<![a-z])(seed|run|rep|repeat|trial|attempt|epoch|try)[-_ =]?\d+")


def open_latest(
    paths: Sequence[Path], opener: Callable[[Path], ResultsFile]
) -> tuple[list[ResultsFile], list[Path]]:
    """Open some files, and return apart the unfinished logs that a retry among them took up."""
    opened = []
    unfinished = []
    for path in paths:
        try:
            opened.append(opener(path))
        except UnfinishedError as error:
            unfinished.append((path, error))
    attempts = [file.account.attempt for file in opened if file.account.attempt]

    def was_retried(attempt: Attempt | None) -> bool:
        return attempt is not None and any(each.retries(attempt) for each in attempts)

    for _, fault in unfinished:
        if not was_retried(fault.attempt):
            raise fault
    retried = [path for path, _ in unfinished]
    latest = []
    for file in opened:
        if was_retried(file.account.attempt):
            retried.append(file.path)
        else:
            latest.append(file)
    return latest, retried


def by_task(files: Sequence[ResultsFile]) -> dict[str, ResultsFile]:
    """Name the tasks. Those of one name are told apart by the arguments in which they differ."""
    names = [file.log.task or task_of(file.path) for file in files]
    parts: dict[str, ResultsFile] = {}
    for name, file in zip(names, files, strict=True):
        alike = [other for each, other in zip(names, files, strict=True) if each == name]
        arguments = file.account.arguments
        shown = [
            f"{key}={arguments[key]}" for key in differing_arguments(alike) if key in arguments
        ]
        task = f"{name}({', '.join(shown)})" if shown else name
        if task in parts:
            raise InputError(
                f"{parts[task].path} and {file.path} both hold the task {quoted(task)}; give one "
                "model's results, and each task once"
            )
        parts[task] = file
    return parts


def differing_arguments(files: Sequence[ResultsFile]) -> list[str]:
    """Return the names of the task's arguments that are not the same in all of some logs."""
    each = [file.account.arguments for file in files]
    keys = sorted({key for arguments in each for key in arguments})
    return [key for key in keys if len({arguments.get(key) for arguments in each}) > 1]


def require_one_model(files: Collection[ResultsFile]) -> None:
    """Refuse logs that name different models. Two tools spell a model's name in their own ways."""
    by_tool: dict[str, dict[str, Path]] = {}
    for file in files:
        model = file.account.model or file.log.model
        if model:
            by_tool.setdefault(file.account.tool, {})[model] = file.path
        folder = file.path.parent.name
        if file.account.tool == harness.TOOL and "__" in folder:  # as it spells ORG/MODEL
            by_tool.setdefault("folders", {})[folder] = file.path
    for models in by_tool.values():
        if len(models) > 1:
            each = " and ".join(f"{path} of {quoted(m)}" for m, path in list(models.items())[:2])
            raise InputError(f"these are logs of several models: {each}; give one model's logs")


def require_no_copies(parts: Mapping[str, ResultsFile], compared: bool) -> list[str]:
    """Refuse a task that is a copy of another, and return notices of any that may be.

    A task that its log or the log's totals name is known to be one of its own. Equal rows prove
    no copy where they only number their items, as the translations of one test set do. Nor do
    they in a run that is `compared`, where a stray copy is a task that the other runs lack.
    """
    by_name = {task.casefold(): task for task in parts}
    unvouched = [task for task, part in parts.items() if not (part.log.task or part.account.totals)]
    for task in unvouched:
        for name in originals_of(task):
            if by_name.get(name, task) != task:
                raise _copy(parts[task], parts[by_name[name]], "is named as a copy of")
    _refuse_repeats({task: parts[task] for task in unvouched})

    by_columns: dict[frozenset[str], list[str]] = {}
    for task, part in parts.items():
        by_columns.setdefault(frozenset(part.names), []).append(task)
    notices = []
    for tasks in by_columns.values():
        if len(tasks) < 2 or set(tasks).isdisjoint(unvouched):
            continue
        first_with: dict[int, str] = {}
        for task in tasks:
            rows = _rows_of(parts[task])
            first = first_with.setdefault(rows.digest, task)
            if first == task:
                continue
            is_namesake = first.casefold() in task.casefold() or task.casefold() in first.casefold()
            is_converted = parts[first].path.suffix != parts[task].path.suffix
            if is_namesake or (rows.are_named and not compared) or (is_converted and rows.vary):
                raise _copy(parts[task], parts[first], "has the same rows as")
            if rows.vary:
                same = f"{quoted(task)} has the same rows as {quoted(first)}"
                notices.append(f"{same}. If it is a copy, remove it.")
    return notices


def _refuse_repeats(parts: Mapping[str, ResultsFile]) -> None:
    """Refuse files such as qa_seed1 and qa_seed2, whose items would count once in each."""
    firsts: dict[str, ResultsFile] = {}
    for task, part in parts.items():
        first = firsts.setdefault(_REPEAT_NUMBER.sub("", task.casefold()), part)
        if first is not part and not _items(first).isdisjoint(_items(part)):
            raise InputError(
                f"{first.path} and {part.path} are named as repeats of one task, with the same "
                "items; join them in one table with a column 'repeat', or if they are two tasks, "
                "give them names of their own"
            )


def _items(part: ResultsFile) -> set[str]:
    if not part.item:
        return set()
    return set(part.whole([part.item], quietly=True).text(part.item).drop_nulls())


def _copy(copy: ResultsFile, original: ResultsFile, how: str) -> InputError:
    return InputError(
        f"{copy.path} {how} {original.path}, and a task counts once; remove one, or if they are "
        "two tasks, give them names and items of their own"
    )


class _Rows(NamedTuple):
    digest: int  # equal for the same rows in any order and format
    vary: bool  # they are many, and differ in more than their items' numbers
    are_named: bool  # they are many, and told apart by some text


def _rows_of(part: ResultsFile) -> _Rows:
    names = sorted(part.names)
    total = 0
    vary = False
    are_named = False
    for cells in part.batches(names):
        columns = {name: _spelt_alike(cells.text(name)) for name in names}
        hashes = Cells(cells.reading, columns, cells.lines).hashes(names)
        total += int(np.sum(hashes, dtype=np.uint64))
        if len(cells) < _LEAST_ROWS:
            continue
        for name, column in columns.items():
            is_text = column.cast(pl.Float64, strict=False).count() < column.count()
            distinct = column.n_unique()
            vary |= distinct > 1 and name != part.item
            are_named |= is_text and distinct > len(column) / 2
    return _Rows(total % 2**64, vary, are_named)


def _spelt_alike(texts: pl.Series) -> pl.Series:
    """Give 1, 1.0 and true one spelling."""
    plain = texts.str.to_lowercase().replace({"true": "1", "false": "0"})
    return plain.cast(pl.Float64, strict=False).cast(pl.String).fill_null(texts)


def require_whole(parts: Mapping[str, ResultsFile], skipped: Sequence[Path]) -> None:
    """Refuse a folder whose other files may be a task's results, or name a task that it lacks."""
    columns = {name.casefold() for part in parts.values() for name in part.names}
    tasks = {part.log.task or task_of(part.path) for part in parts.values()}
    for path in skipped:
        require_no_results(path, columns, tasks)
        totals = harness.read_totals(path) if path.suffix == ".json" else None
        lacking = [task for task in totals["configs"] if task not in tasks] if totals else []
        if lacking:
            raise InputError(
                f"{path} has totals for {listed(lacking)}, whose samples are not there; add them "
                "(--log_samples), or name the files of the tasks to read"
            )
