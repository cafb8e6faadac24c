"""The mean of a column of losses or scores. The argument is in `guarantee.evidence.mean`."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from errbound.arrays import Array
from errbound.data import vectors
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import Histogram, HistogramBuilder
from errbound.guarantee.tally import is_sorted
from errbound.metrics.base import ROW_OPTIONS, Column, Data, Figure, Metric, Slice, outcome_column
from errbound.metrics.measures import measured

BINARY_HINT = (
    "Every value is 0 or 1. If no other value could occur, declare it with --binary "
    "(binary=True) to get the exact binomial bound. Decide once: do not keep the better of the two."
)


class ValueStream:
    """Graded values of independent rows, summed up a batch at a time in constant memory."""

    def __init__(self, span: Span) -> None:
        self._builder = HistogramBuilder(span)
        self._hasher = hashlib.sha256(b"values")

    def add(self, batch: Array) -> Self:
        self._builder.add(batch)
        provenance.update(self._hasher, batch, "<f8")
        return self

    @cached_property
    def histogram(self) -> Histogram:
        """The values so far. Add no more once this has been read."""
        return self._builder.finish()

    @property
    def distinct(self) -> Array:
        """The distinct values, or none if they were too many to keep."""
        if self.histogram.scaled_mean is not None:
            return np.empty(0)
        return np.asarray(self.histogram.unpack()[0])

    @property
    def digest(self) -> str:
        return f"sha256:{self._hasher.hexdigest()}"


class MeanValue(Metric, frozen=True):
    """The mean of a column whose values lie in a range. The column may be a `ValueStream`."""

    accepts = ROW_OPTIONS | {"unit"}
    higher_is_better: ClassVar[bool]

    range: Span | None = None
    binary: bool = False

    @property
    def span(self) -> Span:
        return vectors.read_span(UNIT if self.range is None else self.range, self.binary)

    @property
    def assumes_range(self) -> bool:
        return self.range is None and not self.binary

    @property
    def columns(self) -> tuple[Column, ...]:
        fields = {"kind": "outcomes", "span": self.span, "binary": bool(self.binary)}
        return (outcome_column(self.higher_is_better, **fields, gaps="worst"),)

    def new_stream(self, options: BoundOptions) -> ValueStream | None:
        """Return a stream for the values, if the theorem can do without them."""
        if options.bound != "gaffke" or self.binary:
            return None
        return ValueStream(self.span)

    def prepare(self, data: Data, options: BoundOptions) -> Data:
        """Graded values of independent rows are summed up as a file's are, with the same digest."""
        values, stream = data.columns[0], self.new_stream(options)
        if data.groups is not None or data.by is not None or isinstance(values, ValueStream):
            return data
        if stream is None or values.dtype == bool or data.weights is not None:
            return data
        return Data((stream.add(values),))

    def settle(self, data: Data, options: BoundOptions) -> BoundOptions:
        values = data.columns[0]
        if isinstance(values, ValueStream):
            values = values.distinct
        return measured(options, values, self.span)

    def digest(self, data: Data) -> str:
        values = data.columns[0]
        return values.digest if isinstance(values, ValueStream) else super().digest(data)

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        values, higher = data.columns[0], self.higher_is_better
        if isinstance(values, ValueStream):
            quantity = quantity_of(values.distinct, higher)
            yield Figure(part.mean(quantity, [values.histogram], higher_is_better=higher))
            return
        tally = part.tally(values[part.rows], span=self.span)
        evidence = part.mean(quantity_of(values, higher), [tally], higher_is_better=higher)
        notices = () if data.groups is not None else _hints(values, self.span, part.options)
        yield Figure(evidence, notices=tuple(notices))


class Loss(MeanValue, frozen=True):
    """The mean of a column in which lower is better.

    Parameters
    ----------
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.Loss(range=(0, 10)), [1, 2] * 50))
    True loss is at most 1.766, with 95% confidence.
    """

    names = ("loss",)
    higher_is_better = False


class Score(MeanValue, frozen=True):
    """The mean of a column in which higher is better.

    Parameters
    ----------
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    binary
        Declares that only 0 and 1 could occur, as a Boolean array does.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.Score(binary=True), [1] * 90 + [0] * 10))
    True score is at least 83.6%, with 95% confidence.
    """

    names = ("score",)
    higher_is_better = True


def losses_or_scores(losses: Any, scores: Any) -> tuple[bool, Any]:
    """Return whether higher is better, and whichever of the two was given."""
    if (losses is None) == (scores is None):
        raise InputError(
            "give either losses, where lower is better, or scores=, where higher is better"
        )
    return (False, losses) if scores is None else (True, scores)


def quantity_of(values: Array, higher_is_better: bool) -> str:
    if higher_is_better:
        return "score"
    return "error" if values.dtype == bool else "loss"


def looks_binary(values: Array, span: Span) -> bool:
    """Tell whether values that were not declared binary could have been."""
    return values.dtype != bool and span == UNIT and bool(np.all((values == 0) | (values == 1)))


def _hints(values: Array, span: Span, options: BoundOptions) -> Iterator[str]:
    if options.bound != "gaffke" and looks_binary(values, span):
        yield BINARY_HINT
    if options.bound == "betting" and values.dtype != bool and is_sorted(values):
        yield "The values are sorted, so the bound is widened to one that ignores their order."
