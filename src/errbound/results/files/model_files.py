"""Which of the files and folders given to `compare` are one model's."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from errbound.errors import InputError
from errbound.io.folders import is_run, task_of
from errbound.io.results import ResultsFile, open_results
from errbound.io.run import TASK, open_run
from errbound.io.tables.opening import open_table
from errbound.io.trec import USUAL_METRIC, score_topics
from errbound.results.files.layout import LeaderboardOptions


@dataclass
class ScoredRun(ResultsFile):
    """A TREC run's score on each topic."""

    remarks: Sequence[str] = ()

    @property
    def notices(self) -> list[str]:
        return list(self.remarks)


def open_models(paths: Sequence[Path], layout: LeaderboardOptions) -> list[ResultsFile]:
    """Open each file, or each run. A run is a folder, or one model's logs of several tasks."""
    if layout.qrels is not None:
        return [_open_topics(path, layout.qrels, layout) for path in paths]
    if folders := [path for path in paths if is_run([path])]:
        if len(folders) < len(paths):
            file = next(path for path in paths if path not in folders)
            raise InputError(
                f"{folders[0]} is a run's folder and {file} is a file; give a folder for each "
                "model, or name all the logs"
            )
        return [_open_run([path], path, layout) for path in paths]
    if len(paths) > 2 and all(map(Path.is_file, paths)) and (runs := _runs_among(paths, layout)):
        return [_open_run(run, run[0].parent, layout) for run in runs]
    return [
        open_results(p, layout.where, layout.filter, layout.form, layout.declared) for p in paths
    ]


def _open_topics(path: Path, qrels: Path, layout: LeaderboardOptions) -> ResultsFile:
    topics = score_topics(path, qrels, [layout.metric or USUAL_METRIC], layout.form.encoding)
    return ScoredRun(topics.table(), remarks=[f"{path}: {notice}" for notice in topics.notices])


def _open_run(paths: Sequence[Path], folder: Path, layout: LeaderboardOptions) -> ResultsFile:
    run = open_run(paths, layout.where, layout.filter, layout.form, layout.declared)
    run.dataset = replace(run.dataset, reading=replace(run.dataset.reading, path=folder))
    return run


def _runs_among(paths: Sequence[Path], layout: LeaderboardOptions) -> list[list[Path]]:
    """Sort logs by their model, and failing that by their folder too, if they make runs."""
    logs, expected = [], [name for name in layout.declared if name and name != TASK]
    for path in paths:
        if not (log := open_table(path, layout.form, expected).log).item:
            return []
        logs.append((path, log.model, log.task or task_of(path)))
    keys: list[Callable[[Path, str | None], Hashable]] = [
        lambda path, model: model or path.parent,
        lambda path, model: (model, path.parent),
    ]
    tasks = len({task for _, _, task in logs})
    for key in keys:
        runs: dict[Hashable, dict[str, Path]] = {}
        for path, model, task in logs:
            runs.setdefault(key(path, model), {})[task] = path
        # No run has a task twice, and some task is in two runs.
        if 1 < tasks < sum(map(len, runs.values())) == len(paths) > len(runs):
            return [list(run.values()) for run in runs.values()]
    return []
