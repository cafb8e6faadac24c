"""Means of what a classifier's probabilities give each row: the Brier score and top-k error."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds import checks
from errbound.data.labels import find_class
from errbound.data.spelling import as_number, canonical
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.metrics.auc import SCORES, positive_code
from errbound.metrics.base import (
    ROW_OPTIONS,
    TRUE_LABELS,
    ClassScores,
    Column,
    Data,
    Figure,
    Metric,
    Slice,
)
from errbound.wording import quoted

BRIER = "Brier score"


class _OfProbabilities(Metric, frozen=True):
    accepts = ROW_OPTIONS

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        if data.weights is not None:  # which may undo sampling by label
            return super().assumptions(data, options)
        return [*super().assumptions(data, options), NATURAL_SHARES]


class Brier(_OfProbabilities, frozen=True):
    """The mean squared gap between a class's probability and whether the row is of it.

    Parameters
    ----------
    positive
        The class that the probabilities are of. It may be left out if the labels are 0 and 1, -1
        and 1, or true and false.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.Brier(), [0, 1] * 100, [0.1, 0.8] * 100))
    True Brier score of class '1' is at most 0.03961, with 95% confidence.
    """

    names = ("brier", "brier-score", "brier-score-loss")

    positive: Any = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return TRUE_LABELS, SCORES

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        truth, probabilities = data.columns
        outside = (probabilities < 0) | (probabilities > 1)
        if outside.any():
            raise InputError(
                f"the Brier score needs probabilities from 0 to 1, and one score is "
                f"{probabilities[outside][0]:g}; convert them, or use the AUC"
            )
        code = positive_code(self.positive, truth)
        label = truth.levels[code]
        is_positive = truth.codes[part.rows] == code
        tally = part.tally(np.square(probabilities[part.rows] - is_positive), roundings=4)
        evidence = part.mean(BRIER, [tally], subject=f"of class {quoted(label)}", measure="")
        share = float(is_positive.mean())
        guessing = share * (1 - share) if part.groups is None else None
        yield Figure(evidence, guessing=guessing or None)


class TopKError(_OfProbabilities, frozen=True):
    """The share of rows whose true class is not among the k with the highest scores.

    A tie counts against the model. The scores have a column for each class: named as the classes
    are, in the order of `classes`, or else in the sorted order of the labels, as in scikit-learn.

    Parameters
    ----------
    k
        How many classes a row may offer.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.TopKError(2), [0, 1] * 50, [[0.5, 0.3, 0.2]] * 100))
    True top-2 error among 3 classes is at most 2.96%, with 95% confidence.
    """

    names = ("top-k-error", "top-k", "top")
    accepts = ROW_OPTIONS | {"classes", "binary"}

    k: int = 5

    @property
    def columns(self) -> tuple[Column, ...]:
        return TRUE_LABELS, Column("scores", "probabilities", "table")

    def digest(self, data: Data) -> str:
        return provenance.digest(_columns_of(data), *data.columns[1].values.T, data.groups, data.by)

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        scores = data.columns[1].values[part.rows]
        k = read_k(self.k, scores.shape[1])
        missed = outside_top(k, scores, _columns_of(data)[part.rows])
        subject = f"among {scores.shape[1]:,} classes"
        yield Figure(part.mean(top_k_words(k), [part.tally(missed)], subject=subject))


def top_k_words(k: int) -> str:
    return f"top-{k} error"


def read_k(k: Any, classes: int) -> int:
    checked = checks.count("k", k, low=1)
    if checked >= classes:
        raise InputError(
            f"the top {checked:,} of {classes:,} classes are all of them; choose a smaller k, as "
            "in top-2-error"
        )
    return checked


def outside_top(k: int, scores: Floats, column: Ints) -> Bools:
    """Mark the rows where k other classes score as high as the true one, or it has no column."""
    of_true_class = scores[np.arange(len(scores)), column]
    return np.asarray((column < 0) | ((scores >= of_true_class[:, None]).sum(axis=1) > k))


def _columns_of(data: Data) -> Ints:
    """Return the column of each row's true class."""
    if TopKError not in data.computed:
        truth, scores = data.columns
        names = _names_of_columns(truth, scores, data.classes)
        places = [find_class(level, names) for level in truth.levels]
        data.computed[TopKError] = np.array(places)[truth.codes]
    return data.computed[TopKError]


def _names_of_columns(truth: Categories, scores: ClassScores, classes: Any) -> tuple[str, ...]:
    from errbound.data.frames import text_of

    width = scores.values.shape[1]
    if classes is not None:
        if len(classes) != width:
            raise InputError(f"there are {len(classes):,} classes for {width:,} columns of scores")
        return tuple(str(text_of(name)) for name in classes)
    if scores.names is not None:
        return scores.names
    positions = tuple(map(str, range(width)))
    labels = set(map(canonical, truth.levels))
    if canonical("0") in labels and labels <= set(map(canonical, positions)):
        return positions
    if len(truth.levels) != width:
        raise InputError(
            f"{len(truth.levels):,} labels occur, and the scores have {width:,} columns; give the "
            "class of each column with classes=, such as model.classes_"
        )
    if None in map(as_number, truth.levels):
        return tuple(sorted(truth.levels))
    return tuple(sorted(truth.levels, key=float))
