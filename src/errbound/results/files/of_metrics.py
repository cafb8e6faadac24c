"""From the options of `errbound certify` to metrics, and from a file's columns to their data."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from errbound.arrays import Array
from errbound.data.table import Categories
from errbound.data.vectors import UNIT, read_span
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.io.outcomes import NumberColumn
from errbound.io.results import ResultsFile
from errbound.io.run import Run
from errbound.io.tables.labels import as_spelt
from errbound.metrics import METRICS, Column, Data, Figure, Metric, Slice, get_metric, require_kind
from errbound.metrics.base import ClassScores
from errbound.metrics.classification import LabelMetric
from errbound.metrics.evaluation import (
    Certificates,
    OverallRequest,
    certify_data,
    no_tasks_to_declare,
    read_averaging,
    read_max_weight,
    read_row_weights,
    require_alike,
)
from errbound.metrics.measures import with_unit
from errbound.metrics.values import MeanValue
from errbound.results.files.request import Findings, Request, as_stored
from errbound.results.files.rows import RowReader
from errbound.results.reading import label_text
from errbound.wording import counted, listed, quoted

if TYPE_CHECKING:
    from errbound.io.trec import Topics

UNJUDGED = "A document that was not judged counts as not relevant, here and in the claim."
_MEASUREMENTS = (
    "The predictions look like measurements, and are compared as labels. For a regression model, "
    "pass --cap X or --coverage 0.9."
)
# Without --metric, the first of these options that is given says which metric is meant.
_IMPLIED = {
    "coverage": "coverage",
    "cap": "mae",
    "costs": "cost",
    "truth": "error",
    "prediction": "error",
    "judge": "judged",
    "quantile": "quantile",
    "pass_at": "pass",
    "loss": "loss",
}
_FLAGS_OF = {
    "groups": ("group",),
    "overall": ("overall", "overall_only", "shares", "independent_tasks"),
    "sample_weight": ("weight", "max_weight", "pool_rows"),
}


def metrics_of(request: Request) -> list[Metric]:
    """Return the metrics that a request asks for, each with the options that it takes."""
    implied = (name for flag, name in _IMPLIED.items() if getattr(request, flag) is not None)
    metrics: list[Metric] = []
    for name in request.metric or [next(implied, "score")]:
        kind = require_kind(name)
        options: dict[str, Any] = {}
        for field in kind.__struct_fields__:
            value = getattr(request, kind.flags.get(field, field), None)
            if field == "higher_is_better":
                options[field] = not request.loss
            elif value is not None:
                options[field] = value
        metric = get_metric(name, **options)
        if metric not in metrics:
            metrics.append(metric)
    require_alike(metrics)
    return metrics


def request_for(
    metrics: Sequence[Metric], columns: Sequence[Any], request: Request, spellings: Sequence[str]
) -> tuple[Request, Sequence[Metric]]:
    """Add to a request the options of the command that ask for some metrics of named `columns`.

    `spellings` are the metrics' names, if the user gave them so. If no options can ask for the
    metrics, as for a user's own, they are returned too.
    """
    request = msgspec.structs.replace(request, **_column_flags(metrics[0], columns))
    metrics = [_with_labels_as_text(metric) for metric in metrics]
    if not all(type(metric) in METRICS for metric in metrics):
        return request, metrics

    flags = {}
    for metric in metrics:
        for field, value in msgspec.structs.asdict(metric).items():
            flag = metric.flags.get(field, field)
            if flag in Request.__struct_fields__ and value is not None:
                flags[flag] = value
    if len(spellings) != len(metrics):
        spellings = [metric.names[0] for metric in metrics]
    attempts = [flags, {**flags, "metric": spellings}]
    for metric in metrics:  # a number after an @, as in "quantile@0.9", gives the first option
        for field in metric.__struct_fields__[:1]:
            flag = metric.flags.get(field, field)
            rest = {name: value for name, value in flags.items() if name != flag}
            numbered = [f"{each.names[0]}@{getattr(each, field, '')}" for each in metrics]
            attempts.append({**rest, "metric": numbered})
    for attempt in attempts:
        with suppress(InputError, msgspec.ValidationError):
            stored = as_stored(msgspec.structs.replace(request, **attempt))
            candidate = msgspec.convert(stored, Request)
            if metrics_of(candidate) == metrics:
                return candidate, ()
    return request, metrics


def _column_flags(metric: Metric, names: Sequence[Any]) -> dict[str, str]:
    """Pair names with the options for a metric's columns. A file may tell its scores and items."""
    left_out = [column.flag for column in metric.columns[len(names) :]]
    are_names = all(isinstance(name, str) for name in names)
    may_be_left_out = {"item"} if names else {"item", "score"}
    if not are_names or len(names) > len(metric.columns) or not set(left_out) <= may_be_left_out:
        roles = ", ".join(column.name for column in metric.columns)
        raise InputError(
            f"the metric {listed([metric.name])} reads {counted(len(metric.columns), 'column')} "
            f"({roles}); after the results, give the name of each"
        )
    return {column.flag: name for column, name in zip(metric.columns, names, strict=False)}


def _with_labels_as_text(metric: Metric) -> Metric:
    """Return a metric with its options as the command has them: a file's labels are text."""
    changes: dict[str, Any] = {}
    for field, value in msgspec.structs.asdict(metric).items():
        if value is None:
            continue
        if field == "positive":
            changes[field] = label_text(value)
        elif field in ("range", "judge_range"):
            changes[field] = read_span(value)
        elif field == "costs" and _is_table(value):
            changes[field] = {
                label_text(truth): {label_text(label): cost for label, cost in row.items()}
                for truth, row in value.items()
            }
    return msgspec.structs.replace(metric, **changes)


def _is_table(costs: Any) -> bool:
    return isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values())


def flags_of(metrics: Sequence[Metric]) -> set[str]:
    """Return the options of the command that go with some metrics."""
    flags = {"metric", "by"}
    for metric in metrics:
        flags |= {metric.flags.get(field, field) for field in metric.__struct_fields__}
        for option in metric.accepts:
            flags.update(_FLAGS_OF.get(option, [option]))
        for column in metric.columns:
            flags.add(column.flag)
            if column.gaps == "worst":
                flags.add("missing")
    if _outcome(metrics[0]) and "pass_at" not in flags:
        flags |= {"loss", "score"}  # if both are given, that is said
    return flags


def certify_metrics(
    metrics: Sequence[Metric], results: ResultsFile, request: Request, options: BoundOptions
) -> Findings:
    """Read the columns that the metrics take, and certify them."""
    first = metrics[0]
    names = _column_names(first, results, request)
    if isinstance(first, MeanValue) and names[0] in results.log.marks:
        options = replace(options, assumed_range=False)  # the tool keeps its marks from 0 to 1
        if options.measure is None and not first.binary:
            options = with_unit(options, "%" if first.span == UNIT else "")
    reader = RowReader.for_request(results, request)
    data, filled = _read_data(first, names, reader, request, options)
    if request.weight is not None:
        most = read_max_weight(request.max_weight)
        weights = reader.numbers(NumberColumn(request.weight, UNBOUNDED))
        is_whole = request.pool_rows is not None and not request.where
        checked = read_row_weights(weights, most)._replace(
            pool=request.pool_rows, is_whole=is_whole
        )
        data = replace(data, weights=checked)
    elif request.max_weight is not None:
        raise InputError("--max-weight is the limit of --weight; name that column, or drop it")
    notices = [f"Filled {counted(filled, 'gap')} with the worst value."] if filled else []

    if isinstance(data.columns[0], Categories):
        truth = data.columns[0]
        exact = results.dataset.reading.read_options.exact_labels
        data = replace(data, classes=[as_spelt(c, truth, exact) for c in request.classes] or None)
        metrics = [_with_positive_as_spelt(metric, truth, exact) for metric in metrics]
    labels = {}
    if isinstance(first, LabelMetric):
        truth, prediction = data.columns
        if _are_measurements(truth, prediction):
            warnings.warn(_MEASUREMENTS, Notice, stacklevel=2)
        labels = {"truth": truth, "prediction": prediction, "groups": data.groups, "by": data.by}
        labels["classes"] = data.classes
    overall = _overall(reader, request, "overall" in first.accepts)
    certificates = certify_data(metrics, data, options, overall=overall, notices=notices)
    return Findings(certificates, labels=labels)


def _outcome(metric: Metric) -> Column | None:
    """Return its column of losses or scores, if that is what it is about."""
    column = metric.columns[0]
    return column if column.flag in ("loss", "score") else None


def _column_names(metric: Metric, results: ResultsFile, request: Request) -> list[str]:
    names = [getattr(request, column.flag) for column in metric.columns]
    flags = [column.flag for column in metric.columns]
    if "item" in flags:  # a row is a sample
        results.keep_epochs()
        item = request.item or results.log.item or request.group or results.item
        if not item:
            raise InputError(f"{metric.name} needs the item of each sample; name it with --item")
        names[flags.index("item")] = item
    outcome = _outcome(metric)
    if outcome is not None:
        if names[0] is None and (request.loss or request.score):
            raise InputError(
                f"the metric {listed([metric.name])} reads --{outcome.flag}; give that"
            )
        if names[0] is not None or outcome.gaps != "kept":
            names[0] = _choose_outcome(results, request, outcome)
    if "judge" in flags and names[0] in (None, request.judge):
        raise InputError(
            "a judge needs true labels in another column; name it with --score or --loss"
        )
    if any(name is None for name in names) or len(set(names)) < len(names):
        needed = " and ".join(f"--{flag}" for flag in flags)
        raise InputError(
            f"for the metric {listed([metric.name])}, {needed} go together; name a different "
            "column for each"
        )
    return names


def _choose_outcome(results: ResultsFile, request: Request, column: Column) -> str:
    """Settle on the column of losses or scores, and return its name."""
    if request.loss and request.score:
        raise InputError("give --loss or --score, not both")
    if request.missing not in (None, "worst"):
        raise InputError("one model's gaps can only count as the worst value; pass --missing worst")
    name = request.loss or request.score
    name = name or results.only_metric("--loss, --score, or --truth and --prediction")
    gaps_allowed = column.gaps == "kept" or request.missing is not None
    results.choose(name, column.flag == "score", gaps_allowed)
    return name


def _read_data(
    metric: Metric, names: Sequence[str], reader: RowReader, request: Request, options: BoundOptions
) -> tuple[Data, int]:
    """Return the data, and how many gaps were filled. Labels come with the first numbers."""
    columns = dict(zip(names, metric.columns, strict=True))
    labels = [name for name, column in columns.items() if column.kind in ("labels", "any")]
    tables = [name for name, column in columns.items() if column.kind == "table"]
    numeric = [name for name in names if name not in (*labels, *tables)]
    first = _number_column(numeric[0], columns[numeric[0]], reader, request) if numeric else None
    stream = None
    if isinstance(metric, MeanValue) and request.weight is None:
        stream = metric.new_stream(options)
    items = [name for name in labels if columns[name].flag == "item"]
    rows = reader.read_samples(first, items[0]) if items else reader.read(first, labels, stream)

    values: dict[str, Any] = {name: rows.labels[name] for name in labels}
    for name in labels:
        if columns[name].kind == "any":
            values[name] = _as_array(values[name])
    if numeric:
        values[numeric[0]] = stream if stream and not rows.labels else rows.values
    for name in numeric[1:]:
        values[name] = _read_further(name, columns[name], reader, request)
    for prefix in tables:
        values[prefix] = class_scores_in(prefix, values[labels[0]], reader, request)
    filled = rows.filled if request.missing else 0
    return Data(tuple(values[name] for name in names), rows.groups, rows.slices), filled


def class_scores_in(
    prefix: str, truth: Categories, reader: RowReader, request: Request
) -> ClassScores:
    """Read a column for each class. One that no row is of still competes, so it is read too."""
    classes = list(request.classes)
    if not classes:
        taken = (request.truth, request.group, request.by, request.weight, reader.item)
        names = [name for name in reader.results.names if name not in taken]
        classes = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
        if prefix[-1:].isalpha() and all(level.isdecimal() for level in truth.levels):
            classes = [name for name in classes if not name[:1].isalpha()]  # "pred" beside "p0"
    if len(classes) < 2:
        raise InputError(
            f"fewer than two columns start with {quoted(prefix)}; --probabilities is what each "
            "class's column has before its label"
        )
    return ClassScores(reader.class_scores(prefix, classes), tuple(classes))


def _number_column(name: str, column: Column, reader: RowReader, request: Request) -> NumberColumn:
    low, high = column.span
    if column.gaps == "kept":
        if column.binary:  # which is checked apart, since Booleans have no place for a gap
            reader.numbers(NumberColumn(name, binary=True, fill=0))
        return NumberColumn(name, column.span, fill=math.nan)
    fill = None
    if column.gaps == "worst" and request.missing is not None:
        fill = high if column.flag == "loss" else low
    slack = column.slack * (high - low) if column.slack else 0
    return NumberColumn(name, (low - slack, high + slack), column.binary, fill)


def _read_further(name: str, column: Column, reader: RowReader, request: Request) -> Array:
    try:
        values = reader.numbers(_number_column(name, column, reader, request))
    except InputError as error:
        if column.flag != "judge":
            raise
        cure = "the judge must score every row, on the labels' scale or that of --judge-range"
        raise InputError(f"{error} ({cure})") from None
    return values.clip(*column.span) if column.slack else values


def _as_array(column: Categories) -> Array:
    """Return numbers if every cell is one, and otherwise texts."""
    try:
        return np.array(column.levels, np.float64)[column.codes]
    except ValueError:
        return np.array(column.levels, object)[column.codes]


def _with_positive_as_spelt(metric: Metric, truth: Categories, exact: bool) -> Metric:
    positive = getattr(metric, "positive", None)
    if not isinstance(positive, str):
        return metric
    return msgspec.structs.replace(metric, positive=as_spelt(positive, truth, exact))


def _are_measurements(truth: Categories, prediction: Categories) -> bool:
    """Tell many fractional predictions, nearly none of which is a true label."""
    strays = set(prediction.levels) - set(truth.levels)
    fractions = sum(bool(re.fullmatch(r"-?\d*[.,]\d+(e[-+]?\d+)?", text)) for text in strays)
    return fractions >= max(10, 0.9 * len(prediction.levels))


def _overall(reader: RowReader, request: Request, possible: bool) -> OverallRequest | None:
    """A run has an overall figure unasked, if its tasks' figures are plain means."""
    is_run = isinstance(reader.results, Run)
    asked = request.overall is not None or request.shares is not None or request.overall_only
    declined = request.overall == "none" and not request.overall_only
    if declined or not (asked or (is_run and possible)):
        if request.independent_tasks:
            raise no_tasks_to_declare()
        return None
    shared = request.by is not None and reader.slices_overlap()
    weighting = request.shares or request.overall or "equal"
    averaging = read_averaging(weighting, shared, "task" if is_run else "slice")
    return OverallRequest(averaging, request.overall_only, optional=not asked)


class _TopicScore(Metric, frozen=True):
    """One of trec_eval's figures. The data has the topics' names, and then each figure's scores."""

    rows_are = "topics"

    quantity: str
    place: int

    @property
    def name(self) -> str:
        return self.quantity

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        return [*super().assumptions(data, options), UNJUDGED]

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        tally = part.tally(data.columns[self.place])
        about = {"unit": "topic", "higher_is_better": True, "measure": ""}
        yield Figure(part.mean(self.quantity, [tally], **about))


def certify_scored_topics(topics: "Topics", options: BoundOptions) -> Certificates:
    """Certify a search system from its scores on each topic of a TREC run."""
    names = Categories(np.arange(len(topics.names)), tuple(topics.names))
    data = Data((names, *map(np.array, topics.scores.values())))
    metrics = [_TopicScore(name, place) for place, name in enumerate(topics.scores, 1)]
    return certify_data(metrics, data, options, notices=topics.notices)
