"""A file of results, whatever its format, as batches of cells."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from errbound.arrays import Bools
from errbound.errors import InputError
from errbound.io.tables.account import Account, LogTable
from errbound.io.tables.cells import Cells, Reading, join
from errbound.io.tables.dataset import Dataset, Log, LoggedMetric
from errbound.io.tables.logs import accounted
from errbound.io.tables.opening import open_table, read_whole
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.wording import counted, listed, quoted, suggestion

_ITEM_NAMES = (
    *("instance_id", "example_id", "sample_id", "question_id", "problem_id", "item_id", "doc_id"),
    *("task_id", "item", "id"),
)


@dataclass
class ResultsFile:
    """An open table or log, with the conditions that select its rows."""

    dataset: Dataset
    where: dict[str, str] = field(default_factory=dict)
    left_out: int = 0  # by `where`, on the last pass
    asked: Sequence[str] = ()  # the columns that the user named
    chosen: str | None = None  # the score of a log that is being read
    metric: LoggedMetric = field(default_factory=LoggedMetric)
    kept: Bools | None = None  # of the rows that `where` keeps, if copies count once
    remarks: Sequence[str] = ()  # on how the table was made, if it was computed here
    account: Account = field(default_factory=Account)

    @property
    def path(self) -> Path:
        return self.dataset.path

    @property
    def names(self) -> list[str]:
        return self.dataset.names

    @property
    def log(self) -> Log:
        return self.dataset.log

    @property
    def item(self) -> str | None:
        """The column that names the items, if its name says so."""
        by_case = {name.casefold(): name for name in self.names}
        return self.log.item or next((by_case[n] for n in _ITEM_NAMES if n in by_case), None)

    @property
    def scope(self) -> str:
        """Words that say which rows were kept, if not all."""
        rule = " and ".join(f"{quoted(k)} is {quoted(v)}" for k, v in self.where.items())
        return f"where {rule}" if self.left_out else ""

    @property
    def notices(self) -> list[str]:
        log = self.log
        notices = list(self.remarks)
        if self.chosen is not None:
            choice = f"The metric is {quoted(self.chosen)}{self.metric.about}."
            rest = [name for name in (*log.metrics, *log.others) if name != self.chosen]
            if rest:
                choice += f" Passed over: {listed(rest, 20)}."
            if log.unusable:
                choice += f" Passed over, as not one number an item: {listed(log.unusable, 20)}."
            if self.chosen not in self.asked or self.metric.about:  # or it tells the user nothing
                notices.append(choice)
            notices += self.metric.notices
        elif log.reducers and log.epoch:
            reducers = listed(log.reducers)
            notices.append(f"The epochs are read as they are, not reduced by {reducers}.")
        if self.left_out:
            others = counted(self.left_out, "other")
            notices.append(f"Kept the rows {self.scope}, and not {others}.")
        return notices

    def require(self, name: str) -> str:
        """Return the file's own spelling of a column's name."""
        return self.dataset.require(name)

    def only_metric(self, option: str) -> str:
        """Return the one score that a log holds."""
        if len(self.log.metrics) != 1:
            scores = [*self.log.metrics, *self.log.others]
            unusable = self.log.unusable
            if unusable and not scores:
                raise InputError(
                    f"no metric in {self.path} is one number for each item, so none has a mean to "
                    f"certify: it has {listed(unusable, 20)}; log one that is"
                )
            choices = listed(scores or self.names, 20)
            if unusable:
                choices += f", and passes over {listed(unusable, 20)} as not one number an item"
            raise InputError(f"say what to read from {self.path} with {option}; it has {choices}")
        return self.log.metrics[0]

    def higher_is_better(self, name: str) -> bool | None:
        """Return which way a log says that a column is better, or None if it does not say."""
        return True if name in self.log.marks else self.account.higher_is_better.get(name)

    def is_loss(self, name: str) -> bool:
        """Tell whether a log's metric is a loss, when the user did not say."""
        stated = self.higher_is_better(name)
        if stated is None and name in self.account.higher_is_better:
            raise InputError(
                f"{self.path} does not say which way {quoted(name)} is better; name it with "
                "--score or --loss, or keep the run's results file beside it"
            )
        return stated is False

    def keep_epochs(self) -> None:
        """Have `choose` leave a row for each epoch of a log, and not reduce them to one."""
        if self.log.epoch:
            self.asked = [*self.asked, self.log.epoch]

    def choose(self, name: str, higher_is_better: bool, gaps_allowed: bool = False) -> None:
        """Settle on a column of losses or scores, whose rows are then as the log means them."""
        if name in self.log.marks and not higher_is_better:
            raise InputError(
                f"{quoted(name)} in {self.path} is 1 for a right answer; read it as a score, and "
                "not as a loss"
            )
        if self.higher_is_better(name) not in (None, higher_is_better):
            way, kind, other = ("lower", "loss", "score")
            if not higher_is_better:
                way, kind, other = ("higher", "score", "loss")
            raise InputError(
                f"{way} is better for {quoted(name)} in {self.account.totals or self.path}; read "
                f"it as a {kind}, and not as a {other}"
            )
        if self.account.check is not None:
            self.account.check(name, self.where.get("filter"))
        if self.log.describe is None:
            return
        by_epoch = self.log.epoch is not None and self.log.epoch in (
            *self.where,
            *map(self.dataset.find, self.asked),
        )
        self.chosen = name
        metric = self.log.describe(name, by_epoch)
        cure = "so its score is missing; run it again, or pass --missing worst"
        gaps = {} if gaps_allowed else {line: f"{why}, {cure}" for line, why in metric.gaps.items()}
        self.metric = metric._replace(faults={**gaps, **metric.faults})
        if metric.cells is not None:
            self.dataset = Dataset.of(metric.cells, self.log._replace(epoch=None))

    def batches(self, wanted: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Cells]:
        """Yield the rows that `where` keeps, in batches that are never empty."""
        self.left_out = 0
        numbers = set(numbers) - set(self.where)
        start = 0
        for cells in self.dataset.source(list(dict.fromkeys([*wanted, *self.where])), numbers):
            if self.where:
                kept = np.ones(len(cells), bool)
                for name, value in self.where.items():
                    kept &= cells.text(name).eq_missing(value).to_numpy()
                self.left_out += int((~kept).sum())
                cells = cells.take(np.flatnonzero(kept))
            if self.kept is not None:
                rows = np.flatnonzero(self.kept[start : start + len(cells)])
                start += len(cells)
                cells = cells.take(rows)
            if self.metric.faults:
                self._refuse_faults(cells)
            if len(cells):
                yield cells

    def _refuse_faults(self, cells: Cells) -> None:
        for row, line in enumerate(cells.lines):
            fault = self.metric.faults.get(int(line))
            if fault:
                raise InputError(f"{cells.place(str(self.chosen), row)}: {fault}")

    def whole(self, names: Sequence[str] | None = None, quietly: bool = False) -> Cells:
        """Return all the rows of some columns, by default of every one.

        Of columns that are read `quietly`, since they may go unused, no guess is announced.
        """
        names = self.names if names is None else names
        parts = list(self.batches(names))
        if not parts:
            raise self.no_rows()
        reading = self.dataset.reading
        if quietly:
            reading = Reading(reading.path, reading.read_options, reading.noun, mark=reading.mark)
        return join(reading, names, parts)

    def announce(self) -> None:
        """Say what was guessed about the file, once all has been read."""
        self.dataset.reading.announce()

    def no_rows(self) -> InputError:
        if self.left_out:
            return InputError(
                f"no row of {self.path} has {listed(self.where.values())}; check --where"
            )
        return InputError(f"{self.path} has no rows; give a file with results in it")


def open_results(
    path: Path,
    where: Sequence[str] = (),
    filter: str | None = None,
    read_options: ReadOptions = AS_FOUND,
    expected: Sequence[str | None] = (),
    of_run: bool = False,
) -> ResultsFile:
    """Open a file by its content. `where` holds conditions of the form COLUMN=VALUE."""
    asked = [name for name in expected if name]
    dataset = accounted(open_table(path, read_options, asked))
    return results_in(dataset, where, filter, asked, of_run)


def results_in(
    dataset: Dataset,
    where: Sequence[str],
    filter: str | None,
    asked: Sequence[str],
    of_run: bool = False,
) -> ResultsFile:
    """Select from an open table the rows that meet `where`, and those of one of a log's filters."""
    path = dataset.path
    if dataset.log.item == "doc_id":  # the harness's account needs no rows to be held
        dataset = accounted(dataset)
    results = replace(select(dataset, where), asked=asked)
    if results.log.item == "doc_id" and "filter" in results.names:
        column = read_whole(results.dataset, ["filter"]).text("filter")
        filters = column.drop_nulls().unique().sort().to_list()
        filter = filter or results.where.get("filter")
        if of_run and len(filters) == 1 and filter not in filters:
            filter = None  # it is for the run's other tasks
        if filter is None and len(filters) > 1:
            raise InputError(
                f"{path} lists each item once for each of the filters {listed(filters)}; choose "
                "one with --filter"
            )
        if filter is not None and filter not in filters:
            raise InputError(
                f"{path} has no filter {quoted(filter)}; {suggestion(filter, filters)}"
            )
        if filter is not None:
            results.where["filter"] = filter
    elif filter is not None and not of_run:
        raise InputError(f"{path} is no lm-evaluation-harness log with filters; drop --filter")
    return results


def select(dataset: Dataset, where: Sequence[str]) -> ResultsFile:
    """Return the rows of a table that meet conditions of the form COLUMN=VALUE."""
    results = ResultsFile(dataset)
    if isinstance(dataset, LogTable):
        results.account = dataset.account
    for condition in where:
        name, sign, value = (part.strip() for part in condition.partition("="))
        if not sign or dataset.find(name) in results.where:
            raise InputError(f"--where takes COLUMN=VALUE, once a column, not {quoted(condition)}")
        results.where[results.require(name)] = value
    return results
