"""A metric from the user's own function of `y_true` and `y_pred`.

A bound on a mean needs a value for each row. A function that returns one number, as
scikit-learn's do, is called on each row alone, and refused unless it is the mean of those values.
"""

import inspect
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from errbound.arrays import Array, Floats
from errbound.data import vectors
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.metrics.base import ROW_OPTIONS, Column, Data, Figure, Metric, Slice
from errbound.metrics.measures import measured
from errbound.metrics.regression import CappedError
from errbound.wording import quoted

Function = Callable[..., Any]
_PROBED_ROWS = 61  # a prime, so that two classes cannot have one rate by chance
_ROW_BY_ROW = "The metric gives each row a value that depends on that row alone."


def make_metric(
    function: Function,
    *,
    range: Span | None = None,
    cap: float | None = None,
    higher_is_better: bool | None = None,
    name: str | None = None,
) -> Metric:
    """Make a metric from a function of `y_true` and `y_pred`.

    Parameters
    ----------
    function
        It takes two arrays. It returns a value for each row, or their mean as
        `sklearn.metrics.accuracy_score` does. A function that is no such mean is refused.
    range
        The least and greatest value that a row could have, known beforehand. Without it the claim
        assumes 0 to 1, and says so unless every value is 0 or 1.
    cap
        In place of a range, for a regression error: the most that one row counts for.
    higher_is_better
        Whether the values are scores, or else losses. By default they are scores if the
        function's name ends in "score", as scikit-learn's do.
    name
        What claims call it. By default it is the function's name.

    Returns
    -------
    Metric
        For `evaluate`.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> def near_miss(y_true, y_pred):
    ...     return abs(y_true - y_pred) <= 1
    >>> metric = metrics.make_metric(near_miss, higher_is_better=True)
    >>> print(evaluate(metric, [1, 2, 3, 4] * 25, [1, 3, 3, 1] * 25))
    True near miss is at least 66.8%, with 95% confidence.
    """
    if not callable(function):
        raise InputError(f"a metric is made from a function, not a {type(function).__name__}")
    words = name or function_name(function).replace("_", " ")
    if higher_is_better is None:
        higher_is_better = cap is None and function_name(function).split("_")[-1] == "score"
    if cap is None:
        usual = "score" if higher_is_better else "loss"
        return _RowFunction(function, words or usual, range, bool(higher_is_better))
    if range is not None or higher_is_better:
        raise InputError("a cap is for an error, and takes the place of a range; give one of them")
    return _CappedFunction(cap, function=function, words=words or "loss")


def function_name(function: Function) -> str:
    """Return the name of a function or of a partial one. A lambda has none."""
    name = str(getattr(getattr(function, "func", function), "__name__", ""))
    return name if name.isidentifier() else ""


class _RowFunction(Metric, frozen=True):
    accepts = ROW_OPTIONS | {"unit"}

    function: Function
    words: str
    range: Span | None
    higher_is_better: bool

    @property
    def name(self) -> str:
        return self.words

    @property
    def span(self) -> Span:
        return UNIT if self.range is None else vectors.read_span(self.range)

    @property
    def assumes_range(self) -> bool:
        return self.range is None

    @property
    def columns(self) -> tuple[Column, ...]:
        return Column("y_true", "truth", "any"), Column("y_pred", "prediction", "any")

    def _values(self, data: Data) -> Array:
        if self.function not in data.computed:
            data.computed[self.function] = row_values(self.function, *data.columns)
        values = data.computed[self.function]
        if self.span != UNIT:
            values = values + 0.0
        return vectors.read_values(values, f"the metric {quoted(self.words)}", self.span, False)

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        return [*super().assumptions(data, options), _ROW_BY_ROW]

    def digest(self, data: Data) -> str:
        return provenance.digest(self._values(data), data.groups, data.by)

    def settle(self, data: Data, options: BoundOptions) -> BoundOptions:
        return measured(options, self._values(data), self.span)

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        tally = part.tally(self._values(data)[part.rows], span=self.span)
        yield Figure(part.mean(self.words, [tally], higher_is_better=self.higher_is_better))


class _CappedFunction(CappedError, frozen=True, kw_only=True):
    function: Function
    words: str

    @property
    def name(self) -> str:
        return self.words

    @property
    def quantity(self) -> str:
        return self.words

    def losses(self, truth: Floats, prediction: Floats) -> Floats:
        losses = row_values(self.function, truth, prediction) + 0.0
        if not np.all(losses >= 0):
            raise _no_mean(self.function)
        return losses


def row_values(function: Function, truth: Array, prediction: Array) -> Array:
    """Return a function's value on each row."""
    name = quoted(function_name(function) or "loss")
    try:
        whole = np.asarray(function(truth, prediction))
        if whole.ndim:
            values = vectors.as_numbers(whole, f"the result of {name}", len(truth))
            _require_row_by_row(function, truth, prediction, values)
            return values
        with warnings.catch_warnings(action="ignore"):  # some metrics warn of a single row
            values = _row_by_row(function, truth, prediction)
            probe = _probe(truth, prediction)
            of_probe = float(function(*probe)), _row_by_row(function, *probe)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"the metric {name} fails on these rows: {cause}") from error
    for stated, part in ((float(whole), values), of_probe):
        if not math.isclose(part.mean(), stated, rel_tol=1e-6):
            raise _no_mean(function)
    return values


def _require_row_by_row(function: Function, truth: Array, prediction: Array, values: Array) -> None:
    """Refuse values that change with the rows beside them, as ranks or standard scores do."""
    order = np.argsort(values, kind="stable")
    for rows in np.array_split(order, min(2, len(order))):
        alone = np.asarray(function(truth[rows], prediction[rows]), np.float64).ravel()
        if not np.allclose(alone, values[rows], rtol=1e-6, equal_nan=True):
            raise InputError(
                f"the metric {quoted(function_name(function) or 'loss')} gives a row a value that "
                "depends on other rows, or on chance; fix any threshold or scale in it beforehand"
            )


def _probe(truth: Array, prediction: Array) -> tuple[Array, Array]:
    """Return mismatched rows of unequal classes, on which a mean over classes shows itself.

    On the real rows it may equal the mean over rows, as when every prediction is right.
    """
    rng = np.random.default_rng(0)
    rows = rng.choice(len(truth), _PROBED_ROWS)
    rows[: _PROBED_ROWS // 3] = rows[0]
    return truth[rows], prediction[rng.choice(len(truth), _PROBED_ROWS)]


def _row_by_row(function: Function, truth: Array, prediction: Array) -> Floats:
    if truth.dtype.kind == "f" and "multioutput" in inspect.signature(function).parameters:
        at_once = function(truth[None], prediction[None], multioutput="raw_values")
        return np.asarray(at_once, np.float64).reshape(len(truth))
    value_of: dict[tuple[str, str], float] = {}
    values = np.empty(len(truth))
    for row, pair in enumerate(zip(map(repr, truth), map(repr, prediction), strict=True)):
        if pair not in value_of:
            value_of[pair] = float(function(truth[row : row + 1], prediction[row : row + 1]))
        values[row] = value_of[pair]
    return values


def _no_mean(function: Function) -> InputError:
    return InputError(
        f"the metric {quoted(function_name(function) or 'loss')} is no mean of each row's loss, so "
        "it cannot be certified; use one that is, such as mean_absolute_error, or for a median use "
        "certify_quantile"
    )
