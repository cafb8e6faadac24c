"""What is compared when the models come with true labels, a judge's scores or weights.

Each function returns a `ScoreMatrix`, for files and arrays alike. Where a model's figure is no mean
over items, its matrix forms other units from them, the same for every model. Those are independent,
and each has the model's true figure as its mean, so all of `guarantee.comparison` applies to them.

**The AUC's** units are blocks, as in `guarantee.dealing`. A row holds every model's score, so one
shuffle of each class's rows serves them all. Where few keys are likely, the comparison is refused.

**A judge's** units are the corrected labels of `guarantee.evidence.judged`. The same items are
labelled for every model, and each gets the same block of unlabelled items.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from errbound.arrays import Array, Bools, Floats
from errbound.data import vectors
from errbound.data.vectors import UNIT
from errbound.errors import InputError
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.dealing import DEALT
from errbound.guarantee.evidence.judged import widened
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.slices import Rows
from errbound.metrics import AUC, Data, Judged, Metric
from errbound.metrics.auc import block_areas, observed_auc, positive_code
from errbound.metrics.by_row import Meaning, RowValues, not_by_row, values_by_row
from errbound.metrics.evaluation import read_row_weights
from errbound.metrics.judged import at_random, split_together, unlike_the_rest
from errbound.metrics.measures import measured
from errbound.results.ranking import ScoreMatrix, read_score_matrix
from errbound.results.unit_matrix import Correction, UnitMatrix
from errbound.wording import listed, quoted

_MOST_NAMED = 6  # models, in a notice


def require_comparable(metric: Metric) -> None:
    """Refuse a metric that does not read true values and one model's output."""
    if [column.flag == "truth" for column in metric.columns] != [True, False]:
        raise not_by_row(metric)


def read_outputs(metric: Metric, data: Data) -> RowValues:
    """Return what is compared of one model's rows. For the AUC, that is still their scores."""
    if metric.columns[1].kind == "labels" and data.labels.notices:
        raise InputError(
            "a model's predictions hold none of the true labels; mend them, leave out a column "
            "that is no model, or for scores compare a metric such as auc"
        )
    if not isinstance(metric, AUC):
        return values_by_row(metric, data)
    truth, scores = data.columns
    label = truth.levels[positive_code(metric.positive, truth)]
    return RowValues(scores, Meaning(f"AUC of class {quoted(label)}", UNBOUNDED, True, ""))


def positives_in(metric: AUC, truth: Any) -> Bools:
    return np.asarray(truth.codes == positive_code(metric.positive, truth))


def one_meaning(meanings: list[Meaning]) -> Meaning:
    distinct = list(dict.fromkeys(meanings))
    if len(distinct) > 1:
        raise InputError(
            f"the results give different figures ({listed(m.quantity for m in distinct)}); give "
            "every model and task the same classes"
        )
    return distinct[0]


def metric_matrix(
    values: Mapping[str, Array],
    meaning: Meaning,
    groups: Any,
    by: Any,
    missing: str | None,
    options: BoundOptions,
) -> tuple[ScoreMatrix, BoundOptions]:
    """Return the matrix of a metric's values, and the options that say how they are written."""
    higher = meaning.higher_is_better
    if meaning.span == UNBOUNDED and missing == "worst":
        raise InputError("the AUC has no worst score for a gap; keep the common items instead")
    matrix = read_score_matrix(values, groups, meaning.span, False, higher, missing, by)
    matrix = matrix._replace(
        quantity=meaning.quantity,
        roundings=meaning.roundings,
        assumptions=(*matrix.assumptions, *meaning.assumptions),
    )
    measure = meaning.measure if options.measure is None else options.measure
    return matrix, replace(options, measure=measure, assumed_range=meaning.assumes_range)


def in_blocks(matrix: ScoreMatrix, is_positive: Bools, options: BoundOptions) -> ScoreMatrix:
    """Turn a matrix of scores into one whose units are blocks, each with its own AUC."""
    _require_gaffke(options, "the AUC")
    groups = matrix.groups
    if groups is not None and np.bincount(groups.codes).max() > 1:
        raise InputError(
            "the AUC is compared on independent rows, and these are in groups; keep one row of "
            "each group, picked at random, or compare the Brier score, which takes groups"
        )
    is_positive = is_positive[matrix.kept]
    scores = matrix.values.astype(np.float64)
    by_name = np.argsort(matrix.names)

    def blocks(items: UnitMatrix, rows: Rows) -> UnitMatrix:
        areas = block_areas(is_positive[rows], scores[by_name][:, rows], options.seed)
        fields = {**items.units_found, "unit": "block"}
        return replace(items, values=areas[np.argsort(by_name)], roundings=1, units_found=fields)

    notices = matrix.notices
    weights = np.ones(len(is_positive))
    areas = [observed_auc(is_positive, row, weights) for row in scores[:_MOST_NAMED]]
    if None not in areas and len(scores) <= _MOST_NAMED:
        each = ", ".join(f"{quoted(matrix.names[model])} {areas[model]:.4f}" for model in by_name)
        notices += (f"An observed AUC here is a mean over blocks. On all pairs of rows: {each}.",)
    return matrix._replace(
        span=UNIT,
        groups=None,
        form_units=blocks,
        notices=notices,
        assumptions=(*matrix.assumptions, DEALT),
    )


def judged_matrix(
    labels: Mapping[str, Any],
    judge: Mapping[str, Any],
    metric: Judged,
    groups: Any,
    by: Any,
    missing: str | None,
    options: BoundOptions,
) -> tuple[ScoreMatrix, BoundOptions]:
    """Return the matrix of true labels, with NaN for none, that a judge's scores correct."""
    _require_gaffke(options, "a judge")
    if missing == "worst":
        raise InputError("a judge must score every item; complete it, or keep the common items")
    if set(labels) != set(judge):
        raise InputError(f"give the judge's scores for each of {listed(labels)}, and no others")
    of_labels, of_judge = metric.columns
    scores = {
        name: of_judge.clipped(
            vectors.as_numbers(judge[name], f"the judge of {quoted(name)}") + 0.0
        )
        for name in labels
    }
    higher = metric.higher_is_better
    matrix = read_score_matrix(scores, groups, metric.judge_span, False, higher, missing, by)
    items = len(next(iter(scores.values())))
    true = np.array(
        [
            of_labels._replace(name=f"model {quoted(name)}").read(labels[name], items)
            for name in labels
        ]
    )[:, matrix.kept]
    is_known = ~np.isnan(true)
    if np.any(is_known != is_known[0]):
        raise InputError(
            "some items have true labels for only some of the models; pick items at random, and "
            "label every model's answer to each"
        )
    judged = metric.rescaled(matrix.values)
    metric.settle(Data((true, judged)), options)  # checks the weight
    by_name = np.argsort(matrix.names)
    tied = matrix.groups

    def corrected(items: UnitMatrix, rows: Rows) -> UnitMatrix:
        splits = split_together(true[by_name], judged[by_name], tied, rows, options.seed)
        if not len(splits[0].true):
            raise InputError("the items, or a slice's, have no true label; label a random few")
        weight = splits[0].weight(metric.weight)
        values = np.array([split.corrected_values(weight, metric.span) for split in splits])
        return replace(
            items,
            values=values[np.argsort(by_name)],
            span=widened(metric.span, weight),
            grouped=tied is not None,
            roundings=splits[0].roundings,
            correction=Correction(metric.span, weight, len(splits[0].rest)),
        )

    unit = "item" if tied is None else "group"
    splits = split_together(true, judged, tied, slice(None), options.seed)
    notices = [notice for split in splits for notice in unlike_the_rest(split, unit, "")]
    matrix = matrix._replace(
        values=judged,
        span=metric.span,
        quantity="score" if higher else "loss",
        form_units=corrected,
        notices=(*matrix.notices, *notices[:1]),
        assumptions=(*matrix.assumptions, *at_random(unit)),
    )
    options = measured(options, true[is_known], metric.span)
    return matrix, replace(options, measure="%" if options.measure is None else options.measure)


def with_weights(
    matrix: ScoreMatrix, weights: Floats, max_weight: Any, options: BoundOptions
) -> ScoreMatrix:
    """Give each item its weight in the means."""
    _require_gaffke(options, "a weighted mean")
    if matrix.form_units is not None:
        raise InputError("the AUC and a judge take no weights; drop --weight (sample_weight=)")
    return matrix._replace(
        weights=read_row_weights(weights, max_weight).take(matrix.kept),
        assumptions=tuple(line for line in matrix.assumptions if line != NATURAL_SHARES),
    )


def _require_gaffke(options: BoundOptions, what: str) -> None:
    if options.bound != "gaffke":
        raise InputError(f"{what} is compared by the bound gaffke alone; use that")
