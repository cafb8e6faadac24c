"""`compare`: from mappings, frames, arrays or files to a comparison. `ranking` draws it.

A frame's other columns and its index are put in a table of text, so that its independent units
are found by the rule for a file of results.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Ints
from errbound.data import frames, grouping, vectors
from errbound.data.spelling import as_number
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.slices import straddles
from errbound.metrics.evaluation import read_averaging
from errbound.metrics.measures import with_range, with_unit
from errbound.metrics.values import losses_or_scores
from errbound.results.ranking import (
    compare_matrix,
    numbers_sources,
    read_score_matrix,
    require_range,
)
from errbound.results.reading import Results, as_names, require_column_names, require_no_options
from errbound.results.standings import Comparison
from errbound.wording import listed, quoted, suggestion

_INDEX = "index"
_SLICE = "the slice"
_COUNTERS = ("epoch", "repeat", "seed")  # no model is called so, though one may be called "trial"


def compare(
    losses_by_model: Mapping[str, Any] | Any = None,
    delta: float = 0.05,
    groups: Any = None,
    *,
    scores: Mapping[str, Any] | Any = None,
    losses: Mapping[str, Any] | Any = None,
    binary: bool = False,
    range: Span | None = None,
    missing: str | None = None,
    baseline: Any = None,
    margin: float = 0.0,
    by: Any = None,
    tasks: Any = None,
    weighting: str | None = None,
    unit: str | None = None,
    bound: str = "gaffke",
    seed: int = 0,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
    item: str | None = None,
    model: str | None = None,
    value: str | None = None,
    truth: str | None = None,
    ignore: str | Sequence[str] = (),
    pass_at: int | None = None,
    metric: str | None = None,
    relevance_level: int | None = None,
) -> Comparison:
    """Compare two or more models that were all fixed before the items were seen.

    Parameters
    ----------
    losses_by_model, scores, losses
        One of them. A mapping from names to vectors, a data frame with a column for each model, or
        an array of shape (items, models). A frame's columns of words or identifiers are set aside.
        Or what `read_results` returns, or a list with that for each model: `groups` and `by` then
        name columns. Values that come first are losses. Results may come first only if their
        direction is known, as that of a log's accuracy is.
    delta
        The chance of a false verdict.
    groups
        Labels of shape (items,) that tie items together. Each group counts once. By default, a
        frame's column that names a source of rows and repeats, or its index if that repeats.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.
    range
        The least and greatest value that could occur, known beforehand. Without it, 0 to 1 is
        assumed and the claims say so, unless every value is 0 or 1. An amount must declare it.
    missing
        What to do about gaps. "worst" fills them against each claim, which then holds whatever
        they hid. "common" keeps only the items that every model has, and the claims are for those.
    baseline
        A model's name. The result's `gate` then passes only if every other model is proven no more
        than `margin` worse.
    margin
        In the units of the values, so 0.02 is two points of accuracy.
    by
        Each item's slice, of shape (items,). The models are also compared in each slice, and a gate
        must pass in each.
    tasks
        Like `by`, for slices whose sizes were fixed beforehand, as in a benchmark suite. A gate
        judges their average, and fails if any is proven more than `margin` worse. If they are `by`
        as well, it must pass in each.
    weighting
        Of the tasks, as in `certify_run`: "equal" (the default) or "size". With `read_results`,
        a run's tasks are its files, and `by` may be weighted too.
    unit
        What the values are written in, such as "ms" or "$".
    bound
        The theorem for graded values and groups, as in `certify`.
    seed
        Keys the shuffle of a theorem that has one, as in `certify`.
    independent
        Declares that the items are independent draws, so that no group is looked for.
    categorical
        A frame's columns that are plain categories, and never the group.
    item, model, value
        With `read_results`, the columns of items, of models' names in a long table, and of results.
    truth
        With `read_results`, a column of true labels. The results are then predicted labels.
    ignore
        With `read_results`, columns that are not models.
    pass_at
        With `read_results`, compare pass@k for this k, from a row for each sample.
    metric
        For TREC runs, the search metric. By default "ndcg@10".
    relevance_level
        For TREC runs, the least grade that is relevant, as trec_eval's -l. By default 1.

    Returns
    -------
    Comparison
        The verdict, each model's `standings` and, with a baseline, the `gate`. It is false if there
        is a gate that did not pass.

    Examples
    --------
    >>> from errbound import compare
    >>> losses = {"old": [True] * 20 + [False] * 80, "new": [False] * 100}
    >>> print(compare(losses))
    'new' is better than 'old', with 95% confidence.
    >>> print(compare(losses, baseline="old", margin=0.02).gate)
    Passed: 'new' is no more than 2 points worse than 'old', with 95% confidence.
    """
    says_direction = losses_by_model is None
    if losses is not None:
        if losses_by_model is not None:
            raise InputError("the losses are given twice; give them first, or as losses=")
        losses_by_model = losses
    higher_is_better, given = losses_or_scores(losses_by_model, scores)
    categorical = as_names(categorical)
    results = _as_results(given)
    if results:
        from errbound.results.files.comparing import compare_results
        from errbound.results.files.request import ComparisonRequest

        if tasks is not None:
            raise InputError("a run's tasks are its files; for a column, pass by= and weighting=")
        require_column_names(groups=groups, by=by, item=item, model=model, value=value, truth=truth)
        request = ComparisonRequest(
            losses=says_direction and not higher_is_better,
            scores=higher_is_better,
            baseline=None if baseline is None else str(baseline),
            margin=margin,
            by=by,
            overall=weighting,
            binary=bool(binary),
            range=None if range is None else vectors.read_span(range),
            unit=unit,
            missing=missing,
            item=item,
            model=model,
            value=value,
            truth=truth,
            group=groups,
            independent=bool(independent),
            categorical=categorical,
            pass_at=pass_at,
            metric=metric,
            relevance_level=relevance_level,
            ignore=as_names(ignore),
            bound=bound,
            seed=seed,
            delta=delta,
        )
        return compare_results(results, request)

    require_no_options(item=item, model=model, value=value, truth=truth)
    require_no_options(ignore=ignore or None, pass_at=pass_at, metric=metric)
    require_no_options(relevance_level=relevance_level)
    require_aligned(
        losses_by_model=losses_by_model, scores=scores, groups=groups, by=by, tasks=tasks
    )
    if by is not None and tasks is not None and not np.array_equal(by, tasks):
        raise InputError(
            "the tasks are the slices; leave out by=, or to gate each, pass them to it"
        )
    if weighting is not None and tasks is None:
        raise InputError("a weighting is of tasks; pass tasks=, with each item's task")
    options = with_unit(BoundOptions.checked(delta, 1, True, bound, seed), unit)
    options, span = with_range(options, range, binary)
    given, labels = _split_labels(given, span, categorical)
    if groups is not None and independent:
        raise InputError("groups= ties items together and independent=True unties them; drop one")
    slices = tasks if by is None else by
    units = FrameUnits(groups)
    if groups is None and not independent:
        units = _frame_units(given, labels, by, tasks, categorical)
    if units.kept is not None:
        if slices is not None:
            slices = vectors.as_vector(slices, "by")[units.kept]
        given = {name: vectors.as_vector(given[name], str(name))[units.kept] for name in given}
    matrix = read_score_matrix(given, units.groups, span, binary, higher_is_better, missing, slices)
    notices = (*units.notices, *matrix.notices)
    if labels:
        notices = (f"Set aside, as not models: {listed(labels, 20)}.", *notices)
    matrix = matrix._replace(notices=notices, units_found=units.fields)
    require_range(matrix, options, matrix.names)
    if isinstance(given, Mapping):
        require_range(
            matrix, options, [frames.series_name(values) or "" for values in given.values()]
        )
    if tasks is not None and matrix.by is not None:
        shared = straddles(matrix.groups, matrix.by)
        matrix = matrix._replace(averaging=read_averaging(weighting or "equal", shared))
    return compare_matrix(matrix, options, baseline, margin, each=by is not None)


def _as_results(given: Any) -> Sequence[Results]:
    """Return what `read_results` gave, as a list. It is empty for anything else."""
    if isinstance(given, Results):
        return [given]
    if isinstance(given, list | tuple) and any(isinstance(part, Results) for part in given):
        if not all(isinstance(part, Results) for part in given):
            raise InputError("only some of these came from read_results; read them all with it")
        return given
    return []


class FrameUnits(NamedTuple):
    groups: Categories | None = None
    kept: Ints | None = None  # the rows that are left, if copies count once
    fields: Mapping[str, Any] = {}  # of the evidence, which say what was found
    notices: tuple[str, ...] = ()


def _split_labels(
    given: Any, span: Span, categorical: Collection[str]
) -> tuple[Any, dict[str, Any]]:
    """Return a frame's models, and its columns that describe the items."""
    if not hasattr(given, "columns"):
        return given, {}
    keys = list(given.columns)
    if len(set(map(str, keys))) < len(keys):  # which is refused with the models' names
        return given, {}
    labels = {
        str(key): given[key]
        for key in keys
        if str(key) in categorical or _is_label(str(key), given[key], span)
    }
    return {key: given[key] for key in keys if str(key) not in labels}, labels


def _frame_units(
    models: Any, labels: Mapping[str, Any], by: Any, tasks: Any, categorical: Collection[str]
) -> FrameUnits:
    """Find the group among the `labels` and the index, or else the copies among the rows."""
    columns = {name: _names(column) for name, column in labels.items()}
    levels, index = _index_of(models)
    columns = levels | columns
    for name in categorical:
        if name not in columns:
            raise InputError(f"there is no column {quoted(name)}; {suggestion(name, [*columns])}")
    if not columns:
        return FrameUnits()
    rows = len(next(iter(columns.values())))
    if tasks is not None:
        task = vectors.read_names(tasks, "tasks", rows)
        for name, column in columns.items():
            if _numbered_anew(name, index):
                columns[name] = _within(task, column)
    elif by is not None:
        columns[_SLICE] = vectors.read_names(by, "by", rows)
    return _find_units(columns, models if labels else {}, index, categorical)


def _find_units(
    columns: dict[str, Categories],
    models: Mapping[Any, Any],
    index: str | None,
    categorical: Collection[str],
) -> FrameUnits:
    import polars as pl

    from errbound.data.repeats import copies_notice
    from errbound.io.results import ResultsFile
    from errbound.io.tables.cells import Cells, Reading
    from errbound.io.tables.dataset import Dataset
    from errbound.results.files.grouping import KnownColumns, count_copies_once, describes_rows
    from errbound.results.files.rows import RowReader

    rows = len(next(iter(columns.values())))
    outcomes = {
        str(name): _names(vectors.as_vector(values, f"model {quoted(name)}", rows))
        for name, values in models.items()
    }
    texts = {
        name: pl.Series(frames.to_array(column).tolist(), dtype=pl.String)
        for name, column in (columns | outcomes).items()
    }
    cells = Cells(Reading(Path("the data frame")), texts, np.arange(1, rows + 1))
    results = ResultsFile(Dataset.of(cells))
    # A file would be refused for an item that is listed twice. Here its rows are tied.
    items = [name for name in (index, results.item) if name and name in columns]
    items = [name for name in items if name == index or not grouping.counts_repeats(name)]
    results.dataset.log = results.log._replace(clusters=tuple(items))
    by = _SLICE if _SLICE in columns else None
    units = RowReader(results, KnownColumns([*outcomes], by, categorical=categorical)).find_units()
    if units.group is not None:
        groups = columns[units.group]
        grouping.find_group({units.group: groups}, tied=[units.group])  # refuses too few
        return FrameUnits(groups, None, {"group_column": units.group}, units.notices)
    if units.distinct is None or not outcomes or not describes_rows(cells, [*outcomes]):
        return FrameUnits()
    count_copies_once(results, units.distinct)
    kept = np.flatnonzero(np.asarray(results.kept))
    return FrameUnits(None, kept, {"distinct": units.distinct}, (copies_notice(rows, len(kept)),))


def _is_label(name: str, column: Any, span: Span) -> bool:
    values = frames.to_array(column)
    if values.dtype.kind in "iuf":
        numbers = values.astype(np.float64)
        counts = grouping.counts_repeats(name) and bool(np.any(numbers > span[1]))
        return counts or name.casefold() in _COUNTERS or numbers_sources(name, numbers, span)
    if values.dtype.kind == "b":
        return False
    present = [value for value in values.tolist() if not frames.is_missing(value)]
    words = [value for value in present if isinstance(value, str) and as_number(value) is None]
    return grouping.names_identifier(name) or 2 * len(words) > len(present)


def _index_of(models: Any) -> tuple[dict[str, Categories], str | None]:
    """Return a pandas index as columns, and the name of the one that holds its repeated labels."""
    parts = models.values() if isinstance(models, Mapping) else [models]
    index = next((part.index for part in parts if hasattr(part, "iloc")), None)
    if index is None:
        return {}, None
    if index.nlevels == 1:
        name = _INDEX if index.name is None else str(index.name)
        return ({}, None) if index.is_unique else ({name: _names(index.to_numpy())}, name)
    columns = {
        f"level {level}" if name is None else str(name): _names(
            index.get_level_values(level).to_numpy()
        )
        for level, name in enumerate(index.names)
    }
    if index.is_unique:
        return columns, None
    return columns | {_INDEX: Categories.of(map(repr, index))}, _INDEX


def _names(column: Any) -> Categories:
    return frames.to_categories(frames.to_array(column)).renumbered()


def _numbered_anew(name: str, index: str | None) -> bool:
    """Tell labels that each task may use for items of its own. A user is the same in all."""
    return not grouping.names_source(name) and (name == index or grouping.names_identifier(name))


def _within(task: Categories, column: Categories) -> Categories:
    pairs = zip(task.codes.tolist(), column.codes.tolist(), strict=True)
    return Categories.of(
        None if code < 0 else f"{number}/{column.levels[code]}" for number, code in pairs
    )
