"""`compare`: from mappings, frames, arrays or files to a comparison. `ranking` draws it.

A frame's other columns and its index are put in a table of text, so that its independent units
are found by the rule for a file of results.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Ints
from errbound.data import frames, grouping, vectors
from errbound.data.spelling import as_number
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.slices import Rows, straddles
from errbound.metrics import AUC, METRICS, Data, Judged, Metric
from errbound.metrics.evaluation import read_averaging, read_max_weight, read_shares
from errbound.metrics.measures import with_range, with_unit
from errbound.metrics.values import losses_or_scores
from errbound.results import matrices
from errbound.results.evaluation import AnyMetric, read_metrics
from errbound.results.ranking import (
    ScoreMatrix,
    compare_matrix,
    model_columns,
    numbers_sources,
    read_score_matrix,
    require_range,
)
from errbound.results.reading import (
    Results,
    as_names,
    label_text,
    require_column_names,
    require_no_options,
)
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
    weighting: str | Mapping[Any, float] | None = None,
    unit: str | None = None,
    bound: str = "gaffke",
    seed: int = 0,
    independent: bool = False,
    independent_tasks: bool = False,
    categorical: str | Sequence[str] = (),
    item: str | None = None,
    model: str | None = None,
    value: str | None = None,
    truth: Any = None,
    ignore: str | Sequence[str] = (),
    pass_at: int | None = None,
    metric: AnyMetric | None = None,
    relevance_level: int | None = None,
    positive: Any = None,
    cap: float | None = None,
    probabilities: str | None = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
    judge: Any = None,
    judge_range: Span | None = None,
    judge_weight: float | None = None,
    candidates: int = 1,
    allow_undecided: bool = False,
) -> Comparison:
    """Compare two or more models that were all fixed before the items were seen.

    Parameters
    ----------
    losses_by_model, scores, losses
        One of them. A mapping from names to vectors, a data frame with a column for each model, or
        an array of shape (items, models). A frame's columns of words or identifiers are set aside.
        Or what `read_results` returns, or a list with that for each model: `groups`, `by` and
        `tasks` then name columns. Values that come first are losses. Results may come first only if
        their direction is known, as that of a log's accuracy is.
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
        Of the tasks, as in `certify_run`: "equal" (the default), "size", or a mapping with each
        one's share of the population. With `read_results`, a run's tasks are its files, and `by`
        may be weighted too.
    unit
        What the values are written in, such as "ms" or "$".
    bound
        The theorem for graded values and groups, as in `certify`.
    seed
        Keys the shuffle of a theorem that has one, as in `certify`.
    independent
        Declares that the items are independent draws, so that no group is looked for.
    independent_tasks
        Declares that each task has items and groups of its own, even if their ids recur in others.
    categorical
        A frame's columns that are plain categories, and never the group.
    item, model, value
        With `read_results`, the columns of items, of models' names in a long table, and of results.
    truth
        The true labels or values, of shape (items,), or the name of their column. Each model then
        gives what `metric` reads: by default predicted labels, whose errors are compared.
    ignore
        With `read_results`, columns that are not models.
    pass_at
        With `read_results`, compare pass@k for this k, from a row for each sample.
    metric
        With `truth`, "auc", or a mean over the rows such as "brier", "top-5-error" or "mae", in any
        form that `evaluate` takes. It says which way is better. For TREC runs, the search metric,
        by default "ndcg@10".
    relevance_level
        For TREC runs, the least grade that is relevant, as trec_eval's -l. By default 1.
    positive, cap
        The options of a metric that is given by name.
    probabilities
        With `read_results`, for top-k error, what each class's column has before its label.
    sample_weight
        Of shape (items,), or with `read_results` a column's name. Weighted means are compared.
    max_weight
        The most that a weight could be, known beforehand. `sample_weight` needs it.
    judge
        A judge's scores on every item, for each model, or with `read_results` their column. The
        values are then true labels on a random few items, the same for every model, and else NaN.
    judge_range, judge_weight
        The judge's own scale, and its weight, as in `metrics.Judged`.
    candidates
        How many models these were picked from, on these items, not counting a baseline. It covers
        only candidates that were all fixed beforehand. For edits made after seeing a score, use a
        `Holdout`.
    allow_undecided
        The result is false only if a model is proven worse. It then proves nothing by being true.

    Returns
    -------
    Comparison
        The verdict, each model's `standings` and, with a baseline, the `gate`. It is false if there
        is a gate that blocks.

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

        require_column_names(tasks=tasks, judge=judge, sample_weight=sample_weight)
        metric, positive, cap = _by_name(metric, positive, cap)
        shares = None if weighting is None or isinstance(weighting, str) else read_shares(weighting)
        require_column_names(groups=groups, by=by, item=item, model=model, value=value, truth=truth)
        request = ComparisonRequest(
            losses=says_direction and not higher_is_better,
            scores=higher_is_better,
            baseline=None if baseline is None else str(baseline),
            margin=margin,
            by=by,
            tasks=tasks,
            overall=weighting if isinstance(weighting, str) else None,
            shares=shares,
            positive=None if positive is None else label_text(positive),
            cap=cap,
            probabilities=probabilities,
            weight=sample_weight,
            max_weight=None if max_weight is None else read_max_weight(max_weight),
            judge=judge,
            judge_range=None if judge_range is None else vectors.read_span(judge_range),
            judge_weight=judge_weight,
            candidates=candidates,
            allow_undecided=bool(allow_undecided),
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
            independent_tasks=bool(independent_tasks),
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

    require_no_options(item=item, model=model, value=value, probabilities=probabilities)
    require_no_options(ignore=ignore or None, pass_at=pass_at, relevance_level=relevance_level)
    require_aligned(
        losses_by_model=losses_by_model,
        scores=scores,
        groups=groups,
        by=by,
        tasks=tasks,
        truth=truth,
        judge=judge,
        sample_weight=sample_weight,
    )
    _require_with("truth", truth, metric=metric, positive=positive, cap=cap)
    _require_with("tasks", tasks, independent_tasks=independent_tasks or None)
    _require_with("judge", judge, judge_range=judge_range, judge_weight=judge_weight)
    _require_with("sample_weight", sample_weight, max_weight=max_weight)
    if truth is not None and (judge is not None or range is not None):
        raise InputError("with truth=, the metric gives the values and their range; drop the other")
    if by is not None and tasks is not None and not np.array_equal(by, tasks):
        raise InputError(
            "the tasks are the slices; leave out by=, or to gate each, pass them to it"
        )
    if weighting is not None and tasks is None:
        raise InputError("a weighting is of tasks; pass tasks=, with each item's task")
    options = with_unit(BoundOptions.checked(delta, 1, True, bound, seed), unit)
    options, span = with_range(options, range, binary or truth is not None)
    chosen = None
    if truth is not None:
        chosen = read_metrics(metric or "error", {"positive": positive, "cap": cap})[0]
        matrices.require_comparable(chosen)
        given, truth = _split_truth(given, truth)
    are_words = chosen is not None and chosen.columns[1].kind in ("labels", "any")
    given, labels = _split_labels(given, span, categorical, are_words)
    judges = {} if judge is None else _by_model(_split_labels(judge, span, categorical)[0])
    if groups is not None and independent:
        raise InputError("groups= ties items together and independent=True unties them; drop one")
    slices = tasks if by is None else by
    units = FrameUnits(groups)
    if groups is None and not independent:
        beside = [v for v in (truth, sample_weight, *judges.values()) if v is not None]
        units = _frame_units(given, labels, slices, independent_tasks, categorical, beside)
    if units.kept is not None:
        keep = partial(_kept, rows=units.kept)
        slices, truth, sample_weight = map(keep, (slices, truth, sample_weight))
        given = {name: keep(given[name]) for name in given}
        judges = {name: keep(judges[name]) for name in judges}
    if chosen is not None:
        matrix, options = _through_metric(
            chosen, _by_model(given), truth, units.groups, slices, missing, options
        )
    elif judge is not None:
        judged = Judged(higher_is_better, range, judge_range, judge_weight, bool(binary))
        matrix, options = matrices.judged_matrix(
            _by_model(given), judges, judged, units.groups, slices, missing, options
        )
    else:
        matrix = read_score_matrix(
            given, units.groups, span, binary, higher_is_better, missing, slices
        )
    if sample_weight is not None:
        items = len(model_columns(given)[1][0])
        weights = vectors.as_numbers(sample_weight, "sample_weight", items) + 0.0
        matrix = matrices.with_weights(matrix, weights, max_weight, options)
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
        shared = not independent_tasks and straddles(matrix.groups, matrix.by)
        averaging = read_averaging("equal" if weighting is None else weighting, shared)
        matrix = matrix._replace(averaging=averaging)
    return compare_matrix(
        matrix,
        options,
        baseline,
        margin,
        each=by is not None,
        candidates=candidates,
        allow_undecided=allow_undecided,
    )


def _require_with(name: str, value: Any, **options: Any) -> None:
    for option, given in options.items():
        if value is None and given is not None:
            raise InputError(f"{option}= goes with {name}=; give that, or drop it")


def _by_model(given: Any) -> dict[str, Any]:
    return dict(zip(*model_columns(given), strict=True))


def _kept(column: Any, rows: Ints) -> Any:
    return None if column is None else vectors.as_vector(column, "a column")[rows]


def _by_name(metric: Any, positive: Any, cap: float | None) -> tuple[str | None, Any, float | None]:
    """Return a metric as a record names it, with its options."""
    if metric is None or isinstance(metric, str):
        return metric, positive, cap
    chosen = read_metrics(metric, {"positive": positive, "cap": cap})[0]
    fields = msgspec.structs.asdict(chosen)
    if type(chosen) not in METRICS or not set(fields) <= {"positive", "cap", "k"}:
        raise InputError("a record of files cannot name this metric; pass the columns themselves")
    name = f"{chosen.name}@{fields['k']}" if "k" in fields else chosen.name
    return name, fields.get("positive"), fields.get("cap")


def _split_truth(given: Any, truth: Any) -> tuple[Any, Any]:
    """Return the models and the true labels, which may be named as one of a frame's columns."""
    if not isinstance(truth, str):
        return given, truth
    names = [str(name) for name in getattr(given, "columns", ())]
    if truth not in names:
        raise InputError(f"there is no column {quoted(truth)}; pass the true labels themselves")
    return given[[key for key in given.columns if key != truth]], given[truth]


def _through_metric(
    metric: Metric,
    outputs: Mapping[str, Any],
    truth: Any,
    groups: Any,
    by: Any,
    missing: str | None,
    options: BoundOptions,
) -> tuple[ScoreMatrix, BoundOptions]:
    """Return the matrix of what a metric makes of each model's outputs."""
    of_truth, of_model = metric.columns
    true: Any = of_truth.read(truth, None)
    values = {}
    meanings = []
    notices = []
    for name, output in outputs.items():
        column = of_model._replace(name=f"model {quoted(name)}")
        present: Rows = slice(None)
        if missing is not None and column.kind == "numbers":
            output = vectors.as_numbers(output, column.name, len(true)) + 0.0
            present = np.flatnonzero(~np.isnan(output))
            output = output[present]
        data = Data((true[present], column.read(output, len(true[present]))))
        row_values = matrices.read_outputs(metric, data)
        values[name] = row_values.values
        if len(row_values.values) < len(true):
            values[name] = np.full(len(true), np.nan)
            values[name][present] = row_values.values
        meanings.append(row_values.meaning)
        notices += [f"{quoted(name)}: {notice}" for notice in row_values.notices]
    meaning = matrices.one_meaning(meanings)
    matrix, options = matrices.metric_matrix(values, meaning, groups, by, missing, options)
    matrix = matrix._replace(notices=(*notices, *matrix.notices))
    if isinstance(metric, AUC):
        matrix = matrices.in_blocks(matrix, matrices.positives_in(metric, true), options)
    return matrix, options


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
    given: Any, span: Span, categorical: Collection[str], are_words: bool = False
) -> tuple[Any, dict[str, Any]]:
    """Return a frame's models, whose outputs may be words, and the columns that describe items."""
    if not hasattr(given, "columns"):
        return given, {}
    keys = list(given.columns)
    if len(set(map(str, keys))) < len(keys):  # which is refused with the models' names
        return given, {}

    def describes_items(name: str, column: Any) -> bool:
        if are_words:
            return grouping.names_identifier(name) or grouping.names_source(name)
        return _is_label(name, column, span)

    labels = {
        str(key): given[key]
        for key in keys
        if str(key) in categorical or describes_items(str(key), given[key])
    }
    return {key: given[key] for key in keys if str(key) not in labels}, labels


def _frame_units(
    models: Any,
    labels: Mapping[str, Any],
    slices: Any,
    independent_tasks: bool,
    categorical: Collection[str],
    beside: Sequence[Any],
) -> FrameUnits:
    """Find the group among the `labels` and the index, or else the copies among the rows.

    Rows that differ in a column `beside` the models', such as the true labels, are no copies.
    """
    columns = {name: _names(column) for name, column in labels.items()}
    levels, index = _index_of(models)
    columns = levels | columns
    for name in categorical:
        if name not in columns:
            raise InputError(f"there is no column {quoted(name)}; {suggestion(name, [*columns])}")
    if not columns:
        return FrameUnits()
    rows = len(next(iter(columns.values())))
    if independent_tasks:
        task = vectors.read_names(slices, "tasks", rows)
        for name, column in columns.items():
            if name == index or grouping.names_identifier(name):
                columns[name] = _within(task, column)
    elif slices is not None:
        columns[_SLICE] = vectors.read_names(slices, "by or tasks", rows)
    outcomes = {}
    if labels:
        outcomes = {**models, **{f"outcome {n}": column for n, column in enumerate(beside)}}
    return _find_units(columns, outcomes, index, categorical)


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


def _within(task: Categories, column: Categories) -> Categories:
    pairs = zip(task.codes.tolist(), column.codes.tolist(), strict=True)
    return Categories.of(
        None if code < 0 else f"{number}/{column.levels[code]}" for number, code in pairs
    )
