"""Where the compared models are: in which files and folders, and in which columns of each."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from errbound.data import grouping
from errbound.data.spelling import name_words
from errbound.errors import InputError
from errbound.io.folders import is_run, task_of
from errbound.io.one_run import open_latest
from errbound.io.outcomes import parse_numbers
from errbound.io.results import ResultsFile, open_results, select
from errbound.io.run import TASK, Run, open_run
from errbound.io.tables.account import UnfinishedError
from errbound.io.tables.cells import Cells
from errbound.io.tables.logs import accounted
from errbound.io.tables.opening import is_unnamed, open_table
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.io.trec import USUAL_METRIC, score_topics
from errbound.metrics import Metric, get_metric
from errbound.results.files.grouping import (
    INDEX_NAMES,
    MODEL_NAMES,
    KnownColumns,
    counters_of,
    sampled_item,
)
from errbound.results.files.request import ComparisonRequest
from errbound.results.matrices import require_comparable
from errbound.results.ranking import numbers_sources
from errbound.wording import listed, quoted

_CONTESTANTS = {"model", "system", "agent", "player", "team"}
_OTHER_SIDE = {"a": "b", "1": "2", "left": "right", "first": "second", "winner": "loser"}
_VERDICT_WORDS = {"winner", "win", "won", "outcome", "preference", "preferred", "vote", "verdict"}


def open_models(
    paths: Sequence[Path],
    request: ComparisonRequest,
    read_options: ReadOptions = AS_FOUND,
    qrels: Path | None = None,
) -> list[ResultsFile]:
    """Open each file, or each run. A run is a folder, or one model's logs of several tasks."""
    if qrels is not None:
        return [_open_topics(path, qrels, request, read_options) for path in paths]
    folders = [path for path in paths if is_run([path], read_options)]
    files = [path for path in paths if path not in folders]
    if folders and files:
        raise InputError(
            f"{folders[0]} is a run's folder and {files[0]} is a file; give a folder for each "
            "model, or name all the logs"
        )
    if folders:
        return [_open_run([folder], folder, request, read_options) for folder in folders]
    if len(paths) > 2 and all(map(Path.is_file, paths)):
        runs = _runs_among(paths, request, read_options)
        if runs:
            return [_open_run(run, run[0].parent, request, read_options) for run in runs]

    def open_model(path: Path) -> ResultsFile:
        columns = request.named_columns
        return open_results(path, request.where, request.filter, read_options, columns)

    opened, _ = open_latest(paths, open_model)
    return opened


def _open_topics(
    path: Path, qrels: Path, request: ComparisonRequest, read_options: ReadOptions
) -> ResultsFile:
    metrics = [request.metric or USUAL_METRIC]
    topics = score_topics(
        path,
        qrels,
        metrics,
        read_options.encoding,
        request.relevance_level,
        request.double_precision,
    )
    return ResultsFile(topics.table(), remarks=[f"{path}: {notice}" for notice in topics.notices])


def _open_run(
    paths: Sequence[Path], folder: Path, request: ComparisonRequest, read_options: ReadOptions
) -> Run:
    columns = request.named_columns
    run = open_run(paths, request.where, request.filter, read_options, columns, compared=True)
    run.dataset = replace(run.dataset, reading=replace(run.dataset.reading, path=folder))
    return run


def _runs_among(
    paths: Sequence[Path], request: ComparisonRequest, read_options: ReadOptions
) -> list[list[Path]]:
    """Sort logs by their model, and failing that by their folder too, if they make runs."""
    expected = [name for name in request.named_columns if name and name != TASK]

    def open_log(path: Path) -> ResultsFile:
        return select(accounted(open_table(path, read_options, expected)), ())

    with suppress(UnfinishedError):
        if not open_log(paths[0]).log.item:
            return []
    logs, _ = open_latest(paths, open_log)
    if not all(file.log.item for file in logs):
        return []
    paths = [file.path for file in logs]
    by_model: dict[Hashable, dict[Hashable, Path]] = {}
    by_model_and_folder: dict[Hashable, dict[Hashable, Path]] = {}
    tasks = set()
    for file in logs:
        path = file.path
        model = file.account.model or file.log.model
        task = (file.log.task or task_of(path), *sorted(file.account.arguments.items()))
        tasks.add(task)
        by_model.setdefault(model or path.parent, {})[task] = path
        by_model_and_folder.setdefault((model, path.parent), {})[task] = path
    for runs in (by_model, by_model_and_folder):
        no_task_twice_in_a_run = sum(map(len, runs.values())) == len(paths)
        if no_task_twice_in_a_run and 1 < len(tasks) < len(paths) and len(runs) < len(paths):
            return [list(run.values()) for run in runs.values()]
    return []


def stem_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


class ModelColumns(NamedTuple):
    """The roles of one file's columns."""

    item: str | None
    model: str | None  # in a long table
    values: list[str]  # each model's, or in a long table the one column of all
    counters: list[str]  # that number an item's epochs or samples


def metric_of(request: ComparisonRequest) -> Metric | None:
    """Return the metric that turns each model's outputs into values, if one is named."""
    if request.metric is None or request.truth is None:
        return None
    options = {"positive": request.positive, "cap": request.cap}
    given = {name: value for name, value in options.items() if value is not None}
    metric = get_metric(request.metric, **given)
    require_comparable(metric)
    if (metric.columns[1].kind == "table") != (request.probabilities is not None):
        raise InputError(
            "top-k error and --probabilities go together; give what each class's column has "
            "before its label, or for another metric name one column with --value"
        )
    return metric


def predicts_labels(request: ComparisonRequest) -> bool:
    """Tell whether the models' columns hold labels, and not numbers."""
    metric = metric_of(request)
    if metric is None:
        return request.truth is not None
    return metric.columns[1].kind == "labels"


def spelt_as_in(
    results: ResultsFile, request: ComparisonRequest, several: bool
) -> ComparisonRequest:
    """Spell the columns as a file does. Of `several`, not each need have those to ignore."""
    item, model, value, truth, group, by, weight, judge = (
        name and results.require(name) for name in request.named_columns
    )
    spell = results.dataset.find if several else results.require
    return msgspec.structs.replace(
        request,
        item=item,
        model=model,
        value=value,
        truth=truth,
        group=group,
        by=by,
        weight=weight,
        judge=judge,
        ignore=tuple(name for name in map(spell, request.ignore) if name),
        categorical=tuple(name for name in map(spell, request.categorical) if name),
    )


def find_layout(results: ResultsFile, cells: Cells, request: ComparisonRequest) -> ModelColumns:
    """Find each role that the request does not name, by the columns' names or their content."""
    if results.chosen is not None:
        epochs = [results.log.epoch] if results.log.epoch else []
        return ModelColumns(
            request.item or results.log.item, request.model, [results.chosen], epochs
        )

    require_no_battles(results, request)
    taken = (*request.named_columns, *request.ignore, *results.where)
    free = [name for name in cells.columns if name not in taken]
    prefix = request.probabilities
    of_classes = [name for name in free if prefix is not None and name.startswith(prefix)]
    free = [name for name in free if name not in of_classes]
    usual = (name for name in free if name.casefold() in MODEL_NAMES and _is_text(cells, name))
    model = request.model or next(usual, None)
    free = [name for name in free if name != model]
    outcomes = [name for name in (request.value, request.truth) if name]
    roles = KnownColumns(outcomes, request.by, request.item, model, request.categorical)
    counters = [
        name
        for name in counters_of(results, roles)
        if name in cells.columns and name != model and _may_count(cells, name, request)
    ]
    item = request.item
    if item is None and request.pass_at is not None:
        item = sampled_item(results, roles)
    item = item or _find_item(results, cells, free, roles, counters, request)
    if model and not item:
        raise InputError(f"say which column of {results.path} names the items, with --item")

    counters = [name for name in counters if name != item]
    aside = [item, *request.categorical, *counters]
    if item is None or cells.is_key([item, *filter(None, (model, request.by))]):
        # Nothing needs numbering, so a column such as "trial" may be a model.
        aside = [
            name for name in aside if name not in counters or not _is_result(cells, name, request)
        ]
        counters = []
    free = [name for name in free if name not in aside and not _is_label(cells, name, request)]
    values = [name for name in free if predicts_labels(request) or not _is_text(cells, name)]
    if request.probabilities is not None:
        if not of_classes:
            raise InputError(
                f"no column of {results.path} starts with {quoted(request.probabilities)}; "
                "--probabilities is what each class's column has before its label"
            )
        values = of_classes[:1]  # which stands for them all
    if request.value:
        values = [request.value]
    if not values or ((model or request.judge) and len(values) > 1):
        raise InputError(
            f"say which column of {results.path} has the results, with --value; choose from "
            f"{listed(values or results.names, 20)}"
        )
    return ModelColumns(item, model, values, counters)


def require_no_battles(results: ResultsFile, request: ComparisonRequest) -> None:
    """Refuse a table whose rows each name two models and say which won, as an arena's do."""
    sides = _sides_among([name for name in results.names if name not in request.ignore])
    if sides is None or request.truth or request.model:
        return
    cells = results.whole()
    names_results = request.value in cells.columns and not _is_text(cells, str(request.value))
    if all(_is_text(cells, name) for name in sides) and not names_results:
        raise InputError(
            f"{results.path} is a table of battles between {quoted(sides[0])} and "
            f"{quoted(sides[1])}, and compare needs each model's result on the same items; for "
            "one pair's win rate, write its wins as a column of 0 and 1, and certify that"
        )


def _sides_among(names: Sequence[str]) -> tuple[str, str] | None:
    """Return two columns such as "model_a" and "model_b", if some column says which side won."""
    by_words = {tuple(name_words(name)): name for name in names}
    if not any(_VERDICT_WORDS.intersection(words) for words in by_words):
        return None
    for words, name in by_words.items():
        other = tuple(_OTHER_SIDE.get(word, word) for word in words)
        is_side = words in (("left",), ("winner",)) or _CONTESTANTS.intersection(words)
        if is_side and other != words and other in by_words:
            return name, by_words[other]
    return None


def _find_item(
    results: ResultsFile,
    cells: Cells,
    free: Sequence[str],
    roles: KnownColumns,
    counters: Sequence[str],
    request: ComparisonRequest,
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
        if (_is_text(cells, name) and not predicts_labels(request))
        or _is_label(cells, name, request)
    ]
    n_models = cells.distinct([roles.model]) if roles.model else 1
    rows_a_model = len(cells) / n_models
    repeating_source = None
    for name in labels:
        if name not in apart and cells.is_key([name, *apart]):
            return name
        if cells.distinct([name]) > 0.6 * rows_a_model:  # mostly, so that a repeat is caught
            if not grouping.names_source(name):
                return name
            repeating_source = repeating_source or name
    if results.item is not None and results.item == request.group:
        return results.item
    return repeating_source or usual


def _is_result(cells: Cells, name: str, request: ComparisonRequest) -> bool:
    """Tell a column that varies, and only within the range."""
    values, words = parse_numbers(cells, name)
    outside = (values < request.span[0]) | (values > request.span[1])
    return not (words.any() or outside.any()) and cells.distinct([name]) > 1


def _may_count(cells: Cells, name: str, request: ComparisonRequest) -> bool:
    """Tell a counter, such as "epoch" or "run_index", from a model such as "old_run"."""
    words = name_words(name)
    if len(words) == 1 or not grouping.counts_repeats(words[-1]):
        return True
    values, _ = parse_numbers(cells, name)
    return bool(np.any(values > request.span[1]))


def _is_label(cells: Cells, name: str, request: ComparisonRequest) -> bool:
    """Tell a column that names rows or their sources, and so is no model's results."""
    if _is_index(cells, name, request):
        return True
    if request.truth is None or not predicts_labels(request):
        return numbers_sources(name, parse_numbers(cells, name)[0], request.span)
    if not grouping.may_be_source(name, []):
        return False
    # A model predicts the true labels, whatever it is called.
    values, truths = (set(cells.text(column).unique()) for column in (name, request.truth))
    return len(values - truths) > len(values) / 2


def _is_text(cells: Cells, name: str) -> bool:
    """Tell whether most cells are words. A stray word in a model's column is an error instead."""
    values, words = parse_numbers(cells, name)
    return bool(words.sum() > np.count_nonzero(~np.isnan(values)))


def _is_index(cells: Cells, name: str, request: ComparisonRequest) -> bool:
    """Tell numbers that name rows, by their name or by counting up past the range."""
    values, _ = parse_numbers(cells, name)
    if name.casefold() in INDEX_NAMES or name.casefold().endswith("_id"):
        return True
    if is_unnamed(name) and not all(map(is_unnamed, cells.columns)):
        return name == next(iter(cells.columns))
    finite = len(values) > 3 and np.isfinite(values).all()
    return bool(finite and np.all(np.diff(values) == 1) and values[-1] > request.span[1])
