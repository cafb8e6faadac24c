"""Bounds that hold after every row at once, and an alarm that may be checked as often.

Both bounds come from Ville's inequality, so the chance that the interval *ever* misses the true
mean is at most delta, and one may stop whenever one likes. For 0-1 outcomes a single martingale
gives both sides. For graded values each side is a mixture of constant bets at delta / 2. The
alarm rings when the whole interval is on the wrong side of the requirement, so a model that
meets the requirement ever sets it off with probability at most delta.

Graded values are kept as a histogram, so that memory does not grow. A value between two grid
points is shared between them in the proportions that keep its mean. The logarithm of a bet's
gain is concave in the value, so that can only understate the wealth, and widen the interval.

The rows must arrive in the order of independent draws from one distribution. A sorted file, or
a model or population that drifts, voids the claim.
"""

from fractions import Fraction

import numpy as np

from errbound import bounds
from errbound.arrays import Ints
from errbound.bounds.rounding import round_down, round_up
from errbound.data.vectors import Span, read_span
from errbound.errors import InputError
from errbound.guarantee.certificate import Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import shares
from errbound.guarantee.graded import Count

ASSUMPTIONS = (
    "The rows arrive in the order in which they were drawn, independently, from one unchanging "
    "population. A sorted file, or drift in the model or its inputs, voids the claim.",
    "The model and the options were fixed before the first row, and the count was never "
    "restarted because of its results.",
)
STEPS = 2**10  # of the grid
PARTS = 2**20  # of one row's weight
GRID = np.arange(STEPS + 1) / STEPS


def watched_quantity(higher_is_better: bool, binary: bool) -> str:
    if higher_is_better:
        return "score"
    return "error" if binary else "loss"


class Anytime(Evidence, frozen=True, kw_only=True, tag="anytime"):
    """The rows so far: (grid point, weight) of their losses, which for scores are shortfalls."""

    binary: bool
    higher_is_better: bool
    span: Span
    histogram: tuple[tuple[Count, int], ...]

    def weights(self) -> Ints:
        """Return the weight of every grid point."""
        weights = np.zeros(STEPS + 1, dtype=np.int64)
        damaged = InputError("the monitor's histogram is damaged; get a fresh copy")
        for point, weight in self.histogram:
            if point > STEPS or not 0 < weight < 2**60 or weights[point]:
                raise damaged
            weights[point] = weight
        total = sum(weight for _, weight in self.histogram)
        whole = not np.any(weights % PARTS) and not weights[1:-1].any()
        if total % PARTS or total >= 2**62 or (self.binary and not whole):
            raise damaged
        return weights

    def claim(self, delta: float) -> Claim:
        weights = self.weights()
        span = read_span(self.span, self.binary)
        n = int(weights.sum()) // PARTS
        total = sum(point * weight for point, weight in self.histogram)
        lower, upper = sorted(map(self._unscaled, self._interval(weights, n, delta)))
        mean_loss = Fraction(total, STEPS * PARTS * n) if n else Fraction(1)
        if self.binary:
            theorem = "anytime binomial bound"
            delta_split: tuple[Share, ...] = (Share("both bounds, at all times", delta),)
        else:
            theorem = "anytime betting mixture bound"
            delta_split = shares(delta, ["lower", "upper"], 1)
        return Claim(
            quantity=watched_quantity(self.higher_is_better, self.binary),
            lower=round_down(lower),
            upper=round_up(upper),
            sides="both",
            range=span,
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=n,
            unit="row",
            observed=float(self._unscaled(mean_loss)),
            theorem=theorem,
            delta_split=delta_split,
        )

    def _interval(self, weights: Ints, n: int, delta: float) -> tuple[Fraction, Fraction]:
        if self.binary:
            errors = int(weights[-1]) // PARTS
            lower = bounds.anytime_binomial_lower(errors, n, delta)
            upper = bounds.anytime_binomial_upper(errors, n, delta)
            return Fraction(lower), Fraction(upper)
        points = np.flatnonzero(weights)
        rows = weights[points] / PARTS
        nats = bounds.union_nats(2)
        tick = Fraction(2, STEPS * PARTS)  # more than scaling and truncating can move a value
        gain, loss = (
            Fraction(bounds.mixture_upper(values, delta, counts=rows, nats=nats)) + tick
            for values in (1 - GRID[points], GRID[points])
        )
        return max(1 - gain, Fraction(0)), min(loss, Fraction(1))

    def _unscaled(self, loss: Fraction) -> Fraction:
        low, high = map(Fraction, self.span)
        return high - loss * (high - low) if self.higher_is_better else low + loss * (high - low)
