"""From a numeric target to the standard scores that the families fit, and back."""

import math

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor
from errbound.data.state import State, require
from errbound.tabular.learners.rarity import fenced, is_shared, shared_range

_LOGARITHMS = (-700.0, 400.0)  # past which a prediction could vanish, or a sum overflow
_GRAIN = 0.5  # standard scores, to which an end that is one unit's value is rounded outward
_TAIL = 0.025  # of the rows, on each side of the bulk


class TargetTransform(State, frozen=True):
    """The standard score of the target or of its logarithm, held between two fences."""

    logarithm: bool
    low: float  # the fences, after any logarithm
    high: float
    centre: float
    spread: float
    stretch: float  # the bits that a row's code gains on the way back to the target
    floor: float | None  # that the target seems unable to pass
    ceiling: float | None

    def __post_init__(self) -> None:
        require(math.isfinite(self.low + self.high + self.centre + self.spread), "target's range")
        require(self.low <= self.high and self.spread > 0, "target's spread")
        require(self.limits[0] <= self.limits[1], "target's limits")

    @property
    def limits(self) -> tuple[float, float]:
        return (
            -math.inf if self.floor is None else self.floor,
            math.inf if self.ceiling is None else self.ceiling,
        )

    def __call__(self, y: Floats) -> Floats:
        values = np.clip(np.log(y) if self.logarithm else y, self.low, self.high)
        return np.asarray((values - self.centre) / self.spread)

    def of_predictions(self, predictions: Floats) -> Floats:
        """Return their standard scores. They may pass the fences, as far as `inverse` allows."""
        reach = self.high - self.low
        if self.logarithm:  # one that is not positive is taken as the least
            predictions = np.log(np.where(predictions > 0, predictions, math.exp(self.low)))
        values = np.clip(predictions, self.low - reach, self.high + reach)
        return np.asarray((values - self.centre) / self.spread)

    def inverse(self, scores: Floats) -> Floats:
        reach = self.high - self.low  # so far a model may extrapolate
        low, high = self.low - reach, self.high + reach
        values = self.centre + self.spread * scores
        if not self.logarithm:
            return _clipped_twice(values, (low, high), self.limits)
        values = np.exp(_clipped_twice(values, (low, high), _LOGARITHMS))
        return np.asarray(values.clip(*self.limits))

    def slope(self, predictions: Floats) -> Floats:
        """Return how far the target moves with a standard score, near each of `predictions`."""
        return self.spread * (predictions if self.logarithm else np.ones(len(predictions)))

    def inverse_to_graph(self, scores: Tensor) -> Tensor:
        reach = self.high - self.low
        values = (scores * self.spread + self.centre).clip(self.low - reach, self.high + reach)
        if self.logarithm:
            values = values.clip(*_LOGARITHMS).apply("Exp")
        return values.clip(*self.limits)


def _clipped_twice(values: Floats, first: tuple[float, float], then: tuple[float, float]) -> Floats:
    """Clip to one range and then to another, in one pass."""
    low, high = (min(max(end, then[0]), then[1]) for end in first)
    return np.minimum(np.maximum(values, low), high)


def fit_transform(
    y: Floats, units: Ints, logarithm: bool, weights: Floats | None = None, tails: bool = False
) -> TargetTransform:
    """Fit fences well outside the bulk, so that a few wild values cannot steer a fit.

    With `tails`, they hold back only the outliers of fewer than five units.
    """
    values = np.log(y) if logarithm else y
    if not (tails and shared_range(values, units)):
        low, high = np.quantile(values, [_TAIL, 1 - _TAIL], method="nearest")
        reach = 2 * (high - low) or np.inf
        values = np.clip(values, low - reach, high + reach)
    if shared_range(values, units):
        values = fenced(values, units)
    centre, spread = float(np.average(values, weights=weights)), _spread(values)
    stretch = 0.0
    if logarithm or tails:
        stretch = math.log2(spread) + (centre / math.log(2) if logarithm else 0.0)
        stretch -= math.log2(fit_transform(y, units, False).spread)

    def outward(end: float) -> float:
        if is_shared(values == end, units):
            return end
        grains = math.ceil(abs(end - centre) / spread / _GRAIN)
        return centre + math.copysign(grains * _GRAIN * spread, end - centre)

    ends = outward(float(values.min())), outward(float(values.max()))
    return TargetTransform(logarithm, *ends, centre, spread, stretch, *_limits(y, units))


def _limits(y: Floats, units: Ints) -> tuple[float | None, float | None]:
    """Return the extremes at which units pile up. A target with no negative value stops at 0."""
    least, most = float(y.min()), float(y.max())
    piled = [is_shared(y == end, units) for end in (least, most)]
    return least if piled[0] else 0.0 if least >= 0 else None, most if piled[1] else None


def _spread(values: Floats) -> float:
    """Return the standard deviation without squaring a huge or tiny number. It is never 0."""
    size = float(np.ptp(values))
    return (
        size * float(((values - values[0]) / size).std()) if size else abs(float(values[0])) or 1.0
    )
