"""The columns that `compare` reads through a metric, and those that it reads beside the values."""

from typing import Any

import numpy as np

from errbound.arrays import Floats
from errbound.data.vectors import UNIT
from errbound.errors import InputError
from errbound.io.outcomes import NumberColumn, merged, read_numbers, read_texts
from errbound.io.tables.cells import Cells
from errbound.metrics import AUC, Column, Data, Judged, Metric
from errbound.metrics.by_row import RowValues
from errbound.metrics.evaluation import read_max_weight
from errbound.results.files.layout import metric_of
from errbound.results.files.of_metrics import class_scores_in
from errbound.results.files.request import ComparisonRequest, Request
from errbound.results.files.rows import RowReader
from errbound.results.matrices import positives_in, read_outputs
from errbound.wording import quoted


def judged_of(request: ComparisonRequest) -> Judged:
    return Judged(
        request.scores, request.range, request.judge_range, request.judge_weight, request.binary
    )


def read_through(
    metric: Metric, cells: Cells, name: str, reader: RowReader, request: ComparisonRequest
) -> RowValues:
    """Return the metric's value on each row, from the outputs in one column. A gap is NaN."""
    of_truth, of_model = metric.columns
    if of_model.kind == "labels":
        labels = RowReader.labels_in(cells, str(request.truth), name)
        return read_outputs(metric, Data((labels, labels)))
    truth = _read_truth(cells, str(request.truth), of_truth)
    if of_model.kind == "table":
        roles = Request(truth=request.truth, group=request.group, by=request.by)
        scores = class_scores_in(str(request.probabilities), truth, reader, roles)
        return read_outputs(metric, Data((truth, scores)))
    outputs = read_numbers(cells, NumberColumn(name, of_model.span), gaps_allowed=True)
    present = np.flatnonzero(~np.isnan(outputs))
    if not len(present):
        raise InputError(f"{cells.reading.path}: column {quoted(name)} is empty; --ignore it")
    row_values = read_outputs(metric, Data((truth[present], outputs[present])))
    values = np.full(len(outputs), np.nan)
    values[present] = row_values.values
    return row_values._replace(values=values)


def read_beside(cells: Cells, request: ComparisonRequest) -> Floats | None:
    """Return each row's weight, its judge's score, or for the AUC whether it is positive."""
    if request.weight is not None:
        span = (0.0, read_max_weight(request.max_weight))
        return np.asarray(read_numbers(cells, NumberColumn(request.weight, span)), np.float64)
    if request.judge is not None:
        column = judged_of(request).columns[1]
        low, high = column.span
        slack = column.slack * (high - low)
        scores = read_numbers(cells, NumberColumn(request.judge, (low - slack, high + slack)))
        return np.asarray(scores, np.float64)
    metric = metric_of(request)
    if isinstance(metric, AUC):
        truth = _read_truth(cells, str(request.truth), metric.columns[0])
        return positives_in(metric, truth).astype(np.float64)
    return None


def range_of_metric(metric: Metric) -> tuple[float, float]:
    cap = getattr(metric, "cap", None)
    return UNIT if cap is None else (0.0, float(cap))


def _read_truth(cells: Cells, name: str, column: Column) -> Any:
    if column.kind == "labels":
        return merged(cells.reading, {name: read_texts(cells, name)})[name]
    return read_numbers(cells, NumberColumn(name, column.span))
