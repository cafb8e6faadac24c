"""Metrics of a model that predicts numbers: a capped mean error, or a band that covers."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import ClassVar

import numpy as np
from msgspec.structs import asdict

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.rounding import round_up
from errbound.errors import InputError
from errbound.guarantee.covering import rate_of
from errbound.guarantee.evidence.goal_fold import UNCAPPED
from errbound.guarantee.evidence.mean import BoundOptions, RootMean
from errbound.guarantee.evidence.quantile import Band
from errbound.metrics.base import ROW_OPTIONS, Column, Data, Figure, Metric, Slice
from errbound.metrics.quantile import read_share, require_cover
from errbound.wording import counted

_NUMBERS = (-1e150, 1e150)  # whose squares are finite
_COLUMNS = (
    Column("truth", "truth", "numbers", _NUMBERS),
    Column("prediction", "prediction", "numbers", _NUMBERS),
)
NEEDS_CAP = (
    f"a cap is needed. {UNCAPPED} Declare beforehand the most that one row's error counts for, "
    "with --cap (cap=); or certify an interval around the predictions with --coverage 0.9 "
    "(coverage=), which needs none"
)


def absolute_errors(truth: Floats, prediction: Floats) -> Floats:
    """Round each upward, so that an interval which reaches that far holds the truth exactly."""
    gap = truth - prediction
    back = gap - truth
    lost = (truth - (gap - back)) - (prediction + back)  # exactly, by Knuth's two-sum
    short = np.sign(lost) * np.sign(gap) > 0
    return np.asarray(np.where(short, np.nextafter(np.abs(gap), np.inf), np.abs(gap)))


class CappedError(Metric, frozen=True):
    """The mean of each row's error, where none counts for more than a cap."""

    accepts = ROW_OPTIONS | {"unit"}
    is_root: ClassVar[bool] = False  # the metric is the root of that mean

    cap: float | None = None

    @property
    def quantity(self) -> str:
        raise NotImplementedError

    def losses(self, truth: Floats, prediction: Floats) -> Floats:
        raise NotImplementedError

    @property
    def columns(self) -> tuple[Column, ...]:
        return _COLUMNS

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        capped = "The cap was set beforehand. The claim says nothing of errors beyond it."
        return [*super().assumptions(data, options), capped]

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        cap = self._checked_cap()
        top = round_up(Fraction(cap) ** 2) if self.is_root else cap
        truth, prediction = data.columns
        losses = self.losses(truth[part.rows], prediction[part.rows])
        evidence = part.mean(
            self.quantity,
            [part.tally(np.minimum(losses, top), span=(0.0, top), roundings=4)],
            subject=f"(each row's capped at {repr(cap).removesuffix('.0')})",
            measure=part.options.measure or "",
        )
        if self.is_root:
            evidence = RootMean(**asdict(evidence))
        yield Figure(evidence, notices=tuple(self._what_the_cap_cut(losses, top, part)))

    def _checked_cap(self) -> float:
        if self.cap is None:
            raise InputError(NEEDS_CAP)
        cap = checks.real("the cap", self.cap, 0, 1e70)
        if not cap > 1e-70:
            raise InputError(
                "the cap must be above 0; give the most that one row's error counts for"
            )
        return cap

    def _what_the_cap_cut(self, losses: Floats, top: float, part: Slice) -> Iterator[str]:
        over = int(np.count_nonzero(losses > top))
        if over:
            weights = np.ones(len(losses)) if part.weights is None else part.weights.values
            uncapped = math.fsum(losses * (weights / (weights.sum() or 1)))
            if self.is_root:
                uncapped **= 0.5
            rows = f"{counted(len(losses), 'row')} {part.words}".strip()
            yield (
                f"The cap cut {over:,} of {rows}. Without it, the observed {self.quantity} is "
                f"{uncapped:.4g}, which is not certified."
            )


class MAE(CappedError, frozen=True):
    """The mean absolute error.

    Parameters
    ----------
    cap
        The most that one row's absolute error counts for, fixed beforehand.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.MAE(cap=5), [10, 20] * 50, [11, 18] * 50))
    True mean absolute error (each row's capped at 5) is at most 1.637, with 95% confidence.
    """

    names = ("mae", "absolute-error", "mean-absolute-error")
    quantity = "mean absolute error"

    def losses(self, truth: Floats, prediction: Floats) -> Floats:
        return absolute_errors(truth, prediction)


class MSE(CappedError, frozen=True):
    """The mean squared error.

    Parameters
    ----------
    cap
        The most that one row's squared error counts for, fixed beforehand.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.MSE(cap=9), [10, 20] * 50, [11, 18] * 50))
    True mean squared error (each row's capped at 9) is at most 2.833, with 95% confidence.
    """

    names = ("mse", "squared-error", "mean-squared-error")
    quantity = "mean squared error"

    def losses(self, truth: Floats, prediction: Floats) -> Floats:
        return np.asarray(np.square(truth - prediction))


class RMSE(MSE, frozen=True):
    """The root of the mean squared error.

    Parameters
    ----------
    cap
        The most that one row's absolute error counts for, fixed beforehand.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.RMSE(cap=3), [10, 20] * 50, [11, 18] * 50))
    True root mean squared error (each row's capped at 3) is at most 1.683, with 95% confidence.
    """

    names = ("rmse", "root-mean-squared-error")  # type: ignore[assignment]
    quantity = "root mean squared error"
    is_root = True


class MAPE(CappedError, frozen=True):
    """The mean absolute error over the size of the true value, so 0.1 for a tenth.

    Parameters
    ----------
    cap
        The most that one row's relative error counts for, fixed beforehand.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> round(evaluate(metrics.MAPE(cap=1), [10, 20] * 50, [11, 18] * 50).upper, 2)
    0.13
    """

    names = ("mape", "mean-absolute-percentage-error")
    quantity = "mean absolute relative error"

    def losses(self, truth: Floats, prediction: Floats) -> Floats:
        """As in scikit-learn, a true value of 0 counts as a tiny one, so any miss is capped."""
        sizes = np.maximum(np.abs(truth), np.finfo(float).eps)
        return np.asarray(np.abs(truth - prediction) / sizes)


class Coverage(Metric, frozen=True):
    """How far around the predictions an interval must reach to hold a share of true values.

    Parameters
    ----------
    coverage
        That share. The reach is in the claim, and in `certificate.inputs["reach"]`.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.Coverage(0.8), range(100), [50] * 100))
    True coverage of each prediction plus or minus 43 is at least 80.0%, with 95% confidence.
    """

    names = ("coverage",)
    accepts = frozenset({"groups"})

    coverage: float = 0.9

    @property
    def columns(self) -> tuple[Column, ...]:
        return _COLUMNS

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        coverage = read_share("the coverage", self.coverage)
        truth, prediction = data.columns
        errors = absolute_errors(truth[part.rows], prediction[part.rows])
        aim = f"prove a coverage of {coverage:g} {part.words}".strip()
        least = require_cover(errors, coverage, part, aim).score
        reach = max(float(Context(4, ROUND_CEILING).plus(Decimal(least))), least)
        yield Figure(
            Band(
                coverage=coverage,
                half_width=reach,
                misses=rate_of(errors > reach, np.ones(len(errors), bool), part.groups),
                candidates=part.options.candidates,
                figures=part.n_claims,
            )
        )
