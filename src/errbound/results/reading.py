"""`read_results`: the files that the commands read, as one table in Python.

A `Results` holds paths and options, and no rows until it is asked for them. `evaluate`, `compare`
and `Monitor.watch` open its files as the commands do, and so give the commands' certificates.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from errbound.arrays import Array
from errbound.errors import InputError
from errbound.wording import counted, listed, quoted, suggestion

if TYPE_CHECKING:
    import polars as pl

    from errbound.io.files import PathLike
    from errbound.io.results import ResultsFile
    from errbound.io.tables.cells import Cells
    from errbound.io.tables.options import ReadOptions

_MODEL = "model"  # the column that is added to the files of several models
# A flag in a message, with any value or placeholder after it. Quoted names are passed over.
_FLAG = re.compile(
    r"""(?<!\w)(?P<quote>['"`]).*?(?P=quote)|(?<![\w/-])--(?P<flag>[a-z][a-z-]*)"""
    r"(?: (?P<value>worst\b|common\b|equal\b|size\b|LOW HIGH|\w+=\w+|[A-Z]{3,}\b))?"
)
_SWITCHES = (
    "independent",
    "independent_tasks",
    "binary",
    "two_sided",
    "keep_all",
    "exact_labels",
    "overall_only",
    "append",
    "all_new",
    "detect_change",
)


@contextmanager
def naming_keywords(**renamed: str) -> Iterator[None]:
    """Word an error for Python: the readers' cures name flags, which here are keywords.

    `renamed` gives the keyword of each flag that has another name. It also serves as a decorator.
    """

    def as_keyword(match: re.Match[str]) -> str:
        if match["flag"] is None:
            return match[0]
        name = match["flag"].replace("-", "_")
        value = match["value"] or ""
        if name in _SWITCHES:
            return f"{name}=True {value}".rstrip()
        if value == "LOW HIGH":
            value = "(LOW, HIGH)"
        elif value:
            value = repr(value)
        return f"{renamed.get(name, name)}={value}"

    try:
        yield
    except InputError as error:
        error.args = (_FLAG.sub(as_keyword, str(error)),)
        raise


@naming_keywords()
def read_results(
    paths: "PathLike | Sequence[PathLike]",
    *,
    where: Mapping[str, Any] | str | Sequence[str] | None = None,
    filter: str | None = None,
    qrels: "PathLike | None" = None,
    **read_options: Any,
) -> "Results":
    """Open a table of results, an evaluation log, the folder of a run, or a TREC run.

    Parameters
    ----------
    paths
        One file or folder, or several: the tasks of one model's run, or for `compare` each
        model's results. The format is told from the content.
    where
        Keep only the rows with these values, as `{"split": "test"}` or as `"split=test"`.
    filter
        The filter to read from an lm-evaluation-harness log.
    qrels
        Relevance judgements. Each file is then a TREC run, and has a row for each topic.
    **read_options
        The commands' options for reading a file: `format`, `sheet`, `encoding`, `delimiter`,
        `quote`, `header`, `first_row`, `last_row`, `decimal`, `dates`, `na`, `keep_all` and
        `exact_labels`. Whatever is left out is worked out from the file.

    Returns
    -------
    Results
        To look at, or to give to `evaluate`, `compare` or `Monitor.watch`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from errbound import evaluate, read_results
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "results.csv")
    >>> _ = path.write_text("id,ok\\n" + "".join(f"{n},{int(n > 2)}\\n" for n in range(100)))
    >>> print(evaluate("score", read_results(path), "ok"))
    True score is at least 92.4%, with 95% confidence.
    >>> folder.cleanup()
    """
    from errbound.io.tables.options import from_keywords

    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    are_paths = isinstance(given, Sequence | Iterator)
    given = list(given) if are_paths else []
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError(
            "give the path of a file or a folder, or a list of paths; evaluate and compare take a "
            "data frame's columns as they are"
        )
    if isinstance(where, Mapping):
        where = [f"{name}={value}" for name, value in where.items()]
    return Results(
        tuple(map(Path, given)),
        as_names(where),
        filter,
        None if qrels is None else Path(qrels),
        from_keywords(read_options, "read_results"),
    )


class Results:
    """A table of results, as `read_results` returns it. `results["column"]` is a NumPy array.

    It has a row for each row of a table, each sample and epoch of a log, or each topic. A run gains
    the column "task", and the files of several models gain "model". The files are read again when
    they are certified, and are refused if they have changed.

    Attributes
    ----------
    paths
        The files and folders.
    where
        The conditions that select its rows, each as COLUMN=VALUE.
    filter
        The filter of an lm-evaluation-harness log.
    qrels
        The judgements of a TREC run.
    read_options
        What was declared of how to read the files.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from errbound import read_results
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "results.csv")
    >>> _ = path.write_text("id,lang,ok\\na,en,1\\nb,fr,0\\nc,en,1\\n")
    >>> results = read_results(path, where={"lang": "en"})
    >>> len(results), results.items, results.metrics, results["ok"].tolist()
    (2, ['a', 'c'], ['ok'], [1, 1])
    >>> folder.cleanup()
    """

    def __init__(
        self,
        paths: tuple[Path, ...],
        where: tuple[str, ...],
        filter: str | None,
        qrels: Path | None,
        read_options: "ReadOptions",
    ) -> None:
        self._paths = paths
        self._qrels = qrels
        self._folder = Path.cwd()
        self.where = where
        self.filter = filter
        self.read_options = read_options
        self._require_files()
        self._stamps = self._current_stamps()
        try:
            self._sources = self._open()
        except InputError:
            from errbound.io.live import is_half_written

            # A monitor can take such a file. Any other use opens it again, and is refused.
            if len(paths) > 1 or qrels or not is_half_written(paths[0], read_options):
                raise

    @cached_property
    def _sources(self) -> list["ResultsFile"]:
        return self._open()

    @property
    def paths(self) -> list[Path]:
        return [self._from_here(path) for path in self._paths]

    @property
    def qrels(self) -> Path | None:
        return None if self._qrels is None else self._from_here(self._qrels)

    def _from_here(self, path: Path) -> Path:
        """Return a path as it was given, unless the working directory has changed."""
        return path if Path.cwd() == self._folder else self._folder / path

    @property
    def columns(self) -> list[str]:
        """The names of the columns. A run has those that all its tasks have."""
        return self._table.columns

    @property
    def items(self) -> list[str]:
        """The distinct items, in order. It is empty if no column's name says that it holds them."""
        return self._distinct(self._sources[0].item)

    @property
    def models(self) -> list[str]:
        """The models that the logs, the files or a column such as "model" name."""
        from errbound.results.files.grouping import MODEL_NAMES

        log = self._sources[0].log
        for name in self.columns:
            if name.casefold() in MODEL_NAMES or name in log.model_columns:
                return self._distinct(name)
        return [log.model] if log.model else []

    @property
    def tasks(self) -> list[str]:
        """The tasks of a run or of logs."""
        from errbound.io.folders import task_of
        from errbound.io.run import Run

        tasks: list[str] = []
        for source in self._sources:
            if isinstance(source, Run):
                tasks += source.parts
            elif source.log.item and self.qrels is None:
                tasks.append(source.log.task or task_of(source.path))
        return list(dict.fromkeys(tasks))

    @property
    def metrics(self) -> list[str]:
        """The scores that a log holds. In a table, the columns of numbers that are not its ids."""
        from errbound.data.grouping import counts_repeats, names_identifier
        from errbound.data.spelling import name_words
        from errbound.io.run import Run
        from errbound.results.files.grouping import INDEX_NAMES

        first = self._sources[0]
        files = first.parts.values() if isinstance(first, Run) else [first]
        logged = [name for file in files for name in (*file.log.metrics, *file.log.others)]
        if logged:
            return list(dict.fromkeys(logged))
        numeric = [name for name, dtype in self._table.schema.items() if dtype.is_numeric()]

        def names_rows(name: str) -> bool:
            is_index = any(word in INDEX_NAMES for word in name_words(name)[-1:])
            return is_index or name == first.item or names_identifier(name) or counts_repeats(name)

        return [name for name in numeric if not names_rows(name)]

    def __len__(self) -> int:
        return self._table.height

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise KeyError(
                f"there is no column {quoted(name)}; {suggestion(str(name), self.columns)}"
            )
        return self._table[name].to_numpy(writable=True)

    def to_polars(self) -> "pl.DataFrame":
        """Return the table. A column holds numbers if every cell is one, and otherwise text."""
        return self._table.clone()

    def to_pandas(self) -> Any:
        """Return the table as a pandas data frame."""
        try:
            import pandas as pd  # type: ignore[import-untyped]
        except ImportError:
            raise InputError("to_pandas needs pandas; install it, or call to_polars") from None
        return pd.DataFrame({name: self[name] for name in self.columns})

    def __repr__(self) -> str:
        parts = [counted(len(self), "row"), counted(len(self.columns), "column")]
        for names, noun in ((self.models, "model"), (self.tasks, "task")):
            if len(names) > 1:
                parts.append(counted(len(names), noun))
        if self.metrics:
            parts.append(f"metrics {listed(self.metrics, 3)}")
        return f"<Results of {listed(map(str, self._paths), 2)}: {', '.join(parts)}>"

    # For `evaluate`, `compare` and `Monitor.watch`.

    def _is_read_like(self, other: "Results") -> bool:
        same_rows = sorted(self.where) == sorted(other.where) and self.filter == other.filter
        return same_rows and self.qrels == other.qrels and self.read_options == other.read_options

    def _unchanged_paths(self) -> list[Path]:
        """Return the paths, once they are found to hold what they held when they were opened."""
        if self._current_stamps() != self._stamps:
            raise InputError(
                f"{listed(map(str, self._paths), 2)} changed after it was opened; call "
                "read_results again"
            )
        return self.paths

    def _only_file(self) -> Path:
        from errbound.io.folders import is_run

        if is_run(self.paths) or self.qrels is not None:
            raise InputError("a monitor takes one table or log, in the order of arrival; read that")
        return self.paths[0]

    def _require_files(self) -> None:
        for path in filter(None, [*self.paths, self.qrels]):
            if not path.exists():
                raise InputError(f"there is no file or folder {path}; check the path")
            if not (path.is_file() or path.is_dir()):
                raise InputError(f"{path} can be read only once; save it to a file first")

    def _current_stamps(self) -> list[tuple[int, int]]:
        from errbound.io.folders import files_of

        self._require_files()
        files, _ = files_of([*self.paths, *filter(None, [self.qrels])])
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]

    def _open(self) -> list["ResultsFile"]:
        """Open one model's file or run if that is what the paths are, and else each model's."""
        from errbound.io.run import open_run
        from errbound.results.files.layout import open_models
        from errbound.results.files.request import ComparisonRequest

        paths = self.paths
        if self.qrels is not None and (self.where or self.filter):
            raise InputError("a TREC run has no rows to select; drop where= and filter=")
        if len(paths) > 1 and self.qrels is None:
            with suppress(InputError):
                return [open_run(paths, self.where, self.filter, self.read_options)]
        request = ComparisonRequest(where=self.where, filter=self.filter, double_precision=True)
        return open_models(paths, request, self.read_options, self.qrels)

    @cached_property
    @naming_keywords()
    def _table(self) -> "pl.DataFrame":
        import polars as pl

        from errbound.results.files.layout import stem_of

        self._unchanged_paths()
        if Path.cwd() != self._folder:
            self._sources = self._open()
        frames = [_frame_of(source) for source in self._sources]
        if len(frames) == 1:
            return frames[0]
        names = [source.log.model or stem_of(source.path) for source in self._sources]
        if len(set(names)) < len(names):
            names = [str(source.path) for source in self._sources]
        for place, (name, frame) in enumerate(zip(names, frames, strict=True)):
            if _MODEL not in frame.columns:
                frames[place] = frame.select(pl.lit(name).alias(_MODEL), pl.all())
        return pl.concat(frames, how="diagonal_relaxed")

    def _distinct(self, name: str | None) -> list[str]:
        if name is None:
            return []
        values = self._table[name].drop_nulls().unique(maintain_order=True)
        return [str(value) for value in values.to_list()]


def _frame_of(source: "ResultsFile") -> "pl.DataFrame":
    import polars as pl

    cells = source.whole()
    columns = {name: _typed(cells, name) for name in cells.columns}
    item = source.log.item or source.account.paired_by
    if item and not columns[item].cast(pl.String).equals(cells.text(item)):
        columns[item] = cells.text(item)  # a log's ids are as they are: 1.10 is not 1.1
    frame = pl.DataFrame(columns)
    source.announce()
    return frame


def _typed(cells: "Cells", name: str) -> "pl.Series":
    """Return a column as numbers if `certify` could read it so, and no spelling would be lost."""
    import polars as pl

    from errbound.io.tables.columns import as_numbers, present

    texts = present(cells, name)
    if texts.dtype != pl.String:
        return texts
    if texts.str.contains(r"^(0\d+|-?\d{16,})$").any():  # codes, and ids too long for a double
        return texts
    try:
        parsed = as_numbers(cells, name, texts)
        if parsed.words.any() or not parsed.values.count():
            return texts
        numbers = parsed.accepted(cells, name)
    except InputError:  # it is refused, with the cure, if it is certified
        return texts
    return numbers.cast(pl.Int64) if _are_whole(numbers) else numbers


def _are_whole(numbers: "pl.Series") -> bool:
    return not numbers.null_count() and bool(((numbers % 1 == 0) & (numbers.abs() < 2**53)).all())


def as_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return one name, or several, as a tuple."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def label_text(label: Any) -> str:
    """Return a label as a file would hold it."""
    from errbound.data.frames import text_of

    return str(text_of(label))


def require_column_names(**options: Any) -> None:
    for option, name in options.items():
        if name is not None and not isinstance(name, str):
            raise InputError(f"with read_results, {option}= is the name of a column; give that")


def require_no_options(**options: Any) -> None:
    for option, value in options.items():
        if value is not None:
            raise InputError(f"{option}= is for what read_results returns; drop it, or pass that")
