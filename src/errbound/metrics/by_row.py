"""The value that a metric gives each row, for a metric that is the mean of such values.

A comparison pairs the models row by row, so it needs the values and not their tally. They are
taken from the metric's own `figures`, as it hands them to its slice.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import UNSET

from errbound.arrays import Array, Bools
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions, Mean, iid_assumptions
from errbound.guarantee.tally import Tally
from errbound.metrics.base import Data, Metric, Slice
from errbound.wording import quoted


class Meaning(NamedTuple):
    """What a metric's values are, whichever model they are of."""

    quantity: str
    span: Span = UNIT
    higher_is_better: bool = False
    measure: str | None = None
    roundings: int = 0
    assumptions: tuple[str, ...] = ()  # beyond those of independent rows
    assumes_range: bool = False


class RowValues(NamedTuple):
    values: Array
    meaning: Meaning
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Recording(Slice):
    """A slice that keeps what it is asked to tally of all its rows."""

    tallied: list[tuple[Array, int]] = field(default_factory=list)

    def tally(
        self, values: Array, mask: Bools | None = None, span: Span = UNIT, roundings: int = 0
    ) -> Tally:
        if mask is None:
            self.tallied.append((values, roundings))
        return super().tally(values, mask, span, roundings)


def values_by_row(metric: Metric, data: Data) -> RowValues:
    """Return each row's value, or refuse a metric that is no mean over all the rows."""
    options = BoundOptions()
    data = metric.prepare(data, options)
    part = _Recording(slice(None), options=metric.settle(data, options))
    figures = list(metric.figures(data, part)) if metric.count(data) == 1 else []
    if len(figures) != 1 or len(part.tallied) != 1:
        raise not_by_row(metric)
    evidence = figures[0].evidence
    if type(evidence) is not Mean or len(evidence.tallies) != 1 or evidence.quantity == "F1":
        raise not_by_row(metric)
    values, roundings = part.tallied[0]
    usual = iid_assumptions(grouped=False, rows=metric.rows_are)
    meaning = Meaning(
        f"{evidence.quantity} {evidence.subject}".strip(),
        evidence.tallies[0].span,
        evidence.higher_is_better,
        None if evidence.measure is UNSET else evidence.measure,
        roundings,
        tuple(line for line in metric.assumptions(data, options) if line not in usual),
        metric.assumes_range,
    )
    return RowValues(values, meaning, figures[0].notices)


def not_by_row(metric: Metric) -> InputError:
    return InputError(
        f"the metric {quoted(metric.name)} is no mean of a value that every row has, so models "
        "cannot be paired on it; compare auc, brier, top-5-error, error, accuracy, mae, mse or "
        "mape. For recall, keep one class's rows and compare accuracy"
    )
