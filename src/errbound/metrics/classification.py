"""A classifier's metrics, from true and predicted labels.

Each is a value for each row, and a mask of the rows that it is about. `guarantee.evidence.mean`
says why such a mean can be bounded, with and without groups.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from errbound.arrays import Bools, Ints
from errbound.data.labels import Labels, cost_matrix, find_class
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.breakdown import NATURAL_SHARES, OWN_RATES, WHOLE_LIST
from errbound.guarantee.evidence import mean as mean_evidence
from errbound.guarantee.evidence.mean import BalancedMean, BoundOptions, Mean
from errbound.guarantee.ratio import Ratio
from errbound.guarantee.tally import Tally
from errbound.metrics.base import (
    PREDICTED_LABELS,
    ROW_OPTIONS,
    TRUE_LABELS,
    Column,
    Data,
    Figure,
    Metric,
    Slice,
)
from errbound.wording import quoted

_BLOCK = 2**20


class LabelMetric(Metric, frozen=True):
    """A metric of true and predicted labels."""

    accepts = ROW_OPTIONS | {"classes", "binary"}
    quantity: ClassVar[str]
    higher_is_better: ClassVar[bool] = False
    allows_sampling_by_label: ClassVar[bool] = False

    @property
    def columns(self) -> tuple[Column, ...]:
        return TRUE_LABELS, PREDICTED_LABELS

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        assumptions = super().assumptions(data, options)
        if self.needs_every_class and not data.labels.declared:
            assumptions.append(WHOLE_LIST)
        if data.weights is not None:  # which may undo sampling by label, and pool a group's rows
            return assumptions
        if not (self.allows_sampling_by_label or _slices_are_classes(data)):
            assumptions.append(NATURAL_SHARES)
        if self.averages_rates and data.groups is not None:
            assumptions.append(OWN_RATES)
        return assumptions

    @property
    def needs_every_class(self) -> bool:
        return False

    @property
    def averages_rates(self) -> bool:
        """Whether, with groups, it averages the groups' own rates of a class."""
        return False

    def digest(self, data: Data) -> str:
        return provenance.digest(*data.labels.columns, data.groups, data.by)

    def _mean(self, part: Slice, tallies: Sequence[Tally], subject: str = "") -> Mean:
        """These are shares, so a unit that was declared for costs is not theirs."""
        evidence = part.mean(
            self.quantity, tallies, higher_is_better=self.higher_is_better, subject=subject
        )
        return replace(evidence, measure=UNSET)


def _slices_are_classes(data: Data) -> bool:
    """Tell whether the column of slices is the true label, so that no slice mixes classes."""
    if data.by is None or not isinstance(data.columns[0], Categories):
        return False
    truth = data.columns[0]
    return truth.levels == data.by.levels and np.array_equal(truth.codes, data.by.codes)


def _labels_in(data: Data, part: Slice) -> tuple[Ints, Ints]:
    return data.labels.truth[part.rows], data.labels.prediction[part.rows]


class Error(LabelMetric, frozen=True):
    """The share of rows whose prediction is not the true label.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.Error(), truth, prediction))
    True error is at most 33.2%, with 95% confidence.
    """

    names = ("error",)
    quantity = "error"

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        truth, prediction = _labels_in(data, part)
        commonest = _commonest_share(data.labels, truth)
        guessing = None if commonest is None else 1 - commonest
        evidence = self._mean(part, [part.tally(truth != prediction)])
        yield Figure(evidence, guessing=guessing, notices=data.labels.notices)


class Accuracy(LabelMetric, frozen=True):
    """The share of rows whose prediction is the true label.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.Accuracy(), truth, prediction))
    True accuracy is at least 66.8%, with 95% confidence.
    """

    names = ("accuracy",)
    quantity = "accuracy"
    higher_is_better = True

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        truth, prediction = _labels_in(data, part)
        guessing = _commonest_share(data.labels, truth)
        evidence = self._mean(part, [part.tally(truth == prediction)])
        yield Figure(evidence, guessing=guessing, notices=data.labels.notices)


def _commonest_share(labels: Labels, truth: Ints) -> float | None:
    """Return the accuracy of always guessing the commonest class, if that is a baseline.

    It is none for free-form answers, or for one class. Counting goes by blocks to spare memory.
    """
    if not labels.declared and len(labels.classes) > max(20, len(truth) / 5):
        return None
    counts = np.zeros(len(labels.names))
    for start in range(0, len(truth), _BLOCK):
        counts += np.bincount(truth[start : start + _BLOCK], minlength=len(counts))
    share = float(counts.max() / len(truth))
    return None if share == 1 else share


class ClassRate(LabelMetric, frozen=True):
    """A rate of each class: the mean of some outcomes, over the rows inside a mask."""

    positive: Any = None

    @staticmethod
    def outcomes(actual: Bools, predicted: Bools) -> tuple[Bools, Bools]:
        """From the rows that are of a class and those predicted as it, return outcomes and mask."""
        raise NotImplementedError

    @property
    def needs_every_class(self) -> bool:
        return self.positive is None

    @property
    def averages_rates(self) -> bool:
        return True

    def count(self, data: Data) -> int:
        return len(self._classes(data.labels))

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        truth, prediction = _labels_in(data, part)
        for code in self._classes(data.labels):
            label = data.labels.names[code]
            tally = self.tally(part, truth == code, prediction == code)
            evidence = self._mean(part, [tally], f"of class {quoted(label)}")
            yield Figure(evidence, label, notices=data.labels.notices)

    def tally(self, part: Slice, actual: Bools, predicted: Bools) -> Tally:
        return part.tally(*self.outcomes(actual, predicted))

    def _classes(self, labels: Labels) -> Sequence[int]:
        if self.positive is None:
            return labels.classes
        return [find_class(self.positive, labels.names)]


class Recall(ClassRate, frozen=True):
    """The share of a class's rows that are predicted as it.

    Parameters
    ----------
    positive
        The one class to report on. Without it, every class is reported.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.Recall(positive="a"), truth, prediction))
    True recall of class 'a' is at least 94.1%, with 95% confidence.
    """

    names = ("recall",)
    quantity = "recall"
    higher_is_better = True
    allows_sampling_by_label = True

    @staticmethod
    def outcomes(actual: Bools, predicted: Bools) -> tuple[Bools, Bools]:
        return predicted, actual


class Precision(ClassRate, frozen=True):
    """The share of the rows predicted as a class that are of it.

    Parameters
    ----------
    positive
        The one class to report on. Without it, every class is reported.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.Precision(positive="a"), truth, prediction))
    True precision of class 'a' is at least 56.6%, with 95% confidence.
    """

    names = ("precision",)
    quantity = "precision"
    higher_is_better = True

    @staticmethod
    def outcomes(actual: Bools, predicted: Bools) -> tuple[Bools, Bools]:
        return actual, predicted


class FalsePositiveRate(ClassRate, frozen=True):
    """The share of the other classes' rows that are predicted as a class.

    Parameters
    ----------
    positive
        The one class to report on. Without it, every class is reported.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.FalsePositiveRate(positive="b"), truth, prediction))
    True false-positive rate of class 'b' is at most 5.82%, with 95% confidence.
    """

    names = ("fpr", "false-positive-rate")
    quantity = "false-positive rate"

    @staticmethod
    def outcomes(actual: Bools, predicted: Bools) -> tuple[Bools, Bools]:
        return predicted, ~actual


class SelectionRate(ClassRate, frozen=True):
    """The share of all rows that are predicted as a class. It is bounded on both sides.

    Parameters
    ----------
    positive
        The one class to report on. Without it, every class is reported.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.SelectionRate(positive="b"), truth, prediction))
    True selection rate of class 'b' is between 16.8% and 34.7%, with 95% confidence.
    """

    names = ("selection-rate",)
    quantity = "selection rate"

    @staticmethod
    def outcomes(actual: Bools, predicted: Bools) -> tuple[Bools, Bools]:
        return predicted, np.ones(len(predicted), bool)

    @property
    def averages_rates(self) -> bool:
        return False

    def settle(self, data: Data, options: BoundOptions) -> BoundOptions:
        return dataclasses.replace(options, two_sided=True)


class F1(ClassRate, frozen=True):
    """The harmonic mean of a class's precision and recall.

    Parameters
    ----------
    positive
        The one class to report on. Without it, every class is reported.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.F1(positive="a"), truth, prediction))
    True F1 of class 'a' is at least 72.3%, with 95% confidence.
    """

    names = ("f1",)
    quantity = "F1"
    higher_is_better = True

    @staticmethod
    def outcomes(actual: Bools, predicted: Bools) -> tuple[Bools, Bools]:
        return actual & predicted, actual | predicted

    @property
    def averages_rates(self) -> bool:
        return False

    def tally(self, part: Slice, actual: Bools, predicted: Bools) -> Tally:
        if part.groups is None or part.weights is not None:
            return super().tally(part, actual, predicted)
        if part.options.bound != "gaffke":
            raise InputError(
                "F1 by groups is no mean, and only the bound gaffke takes it; use that"
            )
        return Ratio.of(*self.outcomes(actual, predicted), part.groups)


class MacroF1(LabelMetric, frozen=True):
    """The average of the classes' F1.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.MacroF1(), truth, prediction))
    True macro-F1 is at least 61.6%, with 95% confidence.
    """

    names = ("macro-f1", "f1-macro")
    quantity = "macro-F1"
    higher_is_better = True

    @property
    def needs_every_class(self) -> bool:
        return True

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        truth, prediction = _labels_in(data, part)
        overlaps = [F1().tally(part, truth == k, prediction == k) for k in data.labels.classes]
        units = len(truth) if part.groups is None else int(part.groups.max()) + 1
        evidence = mean_evidence.MacroF1(**asdict(self._mean(part, overlaps)), units=units)
        yield Figure(evidence, notices=data.labels.notices)


class BalancedError(LabelMetric, frozen=True):
    """The average of the classes' miss rates, which is 1 less the balanced accuracy.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> print(evaluate(metrics.BalancedError(), truth, prediction))
    True balanced error is at most 36.5%, with 95% confidence.
    """

    names = ("balanced-error", "balanced")
    quantity = "balanced error"
    allows_sampling_by_label = True

    @property
    def needs_every_class(self) -> bool:
        return True

    @property
    def averages_rates(self) -> bool:
        return True

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        truth, prediction = _labels_in(data, part)
        wrong = truth != prediction
        misses = [part.tally(wrong, truth == code) for code in data.labels.classes]
        evidence, guessing = self._mean(part, misses), None
        if len(misses) > 1:
            guessing = 1 - 1 / len(misses)
            if part.options.bound == "gaffke" and part.groups is None and part.weights is None:
                evidence = BalancedMean(**asdict(evidence))
        yield Figure(evidence, guessing=guessing, notices=data.labels.notices)


class Cost(LabelMetric, frozen=True):
    """The mean cost of a row's prediction.

    Parameters
    ----------
    costs
        `costs[true label][predicted label]`, for every pair of classes.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = list("aabb") * 25, list("aaab") * 25
    >>> costs = {"a": {"a": 0, "b": 1}, "b": {"a": 5, "b": 0}}
    >>> print(evaluate(metrics.Cost(costs), truth, prediction))
    True cost is at most 1.657, with 95% confidence.
    """

    names = ("cost",)
    accepts = LabelMetric.accepts | {"unit"}
    quantity = "cost"

    costs: Mapping[Any, Mapping[Any, float]] | None = None

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        if self.costs is None:
            raise InputError("the metric cost and a cost matrix (--costs, costs=) go together")
        matrix, span = cost_matrix(self.costs, data.labels)
        paid = matrix[_labels_in(data, part)]
        evidence = part.mean(self.quantity, [part.tally(paid, span=span)])
        yield Figure(evidence, notices=data.labels.notices)
