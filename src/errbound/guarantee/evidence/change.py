"""A drift alarm: the claim that some row's expected loss was worse than a limit.

A row's expected loss is its mean given all the rows before it, so the rows may depend on each
other and drift at will. Up to the first row at which that mean is above the limit, the wealth of
`bounds.change` is a supermartingale. So the chance that the alarm ever rings before there has been
such a row is at most delta. The claim does not say which row it was, that the model is still worse
than the limit, or that it was ever better. Until the alarm rings, nothing is claimed.

The limit shapes the bets, so it is fixed before the first row, like delta.
"""

import math
from typing import Annotated, Any

import msgspec

from errbound.bounds import change, checks
from errbound.data.vectors import Span, read_span
from errbound.errors import InputError
from errbound.guarantee.certificate import Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.anytime import watched_quantity
from errbound.guarantee.graded import Count

ASSUMPTIONS = (
    "The rows are in the order in which they happened, and none was left out or repeated because "
    "of its value. They need not be independent.",
    "The limit and the options were fixed before the first row, and the watch was never restarted. "
    "Each fresh start spends another delta.",
)
Amount = Annotated[float, msgspec.Meta(ge=0, le=change.MOST_WEALTH)]


class Gambler(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One stake's wealth. The rest is its latest winning run, which serves the estimate alone."""

    wealth: Amount
    run_gain: Amount
    run_rows: Count
    run_total: Amount


# The fields of a test that has seen nothing yet.
NO_ROWS: dict[str, Any] = {
    "n": 0,
    "total": 0.0,
    "gamblers": (Gambler(0.0, 0.0, 0, 0.0),) * change.STAKES,
}


class Change(Evidence, frozen=True, kw_only=True, tag="change"):
    """Totals are of losses scaled to [0, 1], which for scores are shortfalls."""

    binary: bool
    higher_is_better: bool
    span: Span
    limit: float
    n: Count
    total: Amount
    gamblers: tuple[Gambler, ...]

    @property
    def scaled_limit(self) -> float:
        low, high = self.span
        return (high - self.limit if self.higher_is_better else self.limit - low) / (high - low)

    def unscaled(self, loss: float) -> float:
        low, high = self.span
        return high - loss * (high - low) if self.higher_is_better else low + loss * (high - low)

    def level(self, delta: float) -> float:
        """Return the part of delta that its bets may spend."""
        return delta

    def rings(self, delta: float) -> bool:
        wealth = [gambler.wealth for gambler in self.gamblers]
        level = self.level(delta)
        is_near = (max(wealth, default=0) + 1) * level > 0.5  # or exact arithmetic is not needed
        return is_near and change.is_proven(wealth, self.n, level)

    def claim(self, delta: float) -> Claim:
        span = read_span(self.span, self.binary)
        lower, upper = span
        checks.real("the limit", self.limit, lower, upper)
        self.check_bets()
        if self.rings(delta):
            if self.higher_is_better:
                upper = self.limit
            else:
                lower = self.limit
        return Claim(
            quantity=watched_quantity(self.higher_is_better, self.binary),
            subject="expected of some row so far, given the rows before it,",
            lower=lower,
            upper=upper,
            sides="upper" if self.higher_is_better else "lower",
            range=span,
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=self.n,
            unit="row",
            observed=self.unscaled(self.total / self.n if self.n else 1.0),
            theorem="anytime test of a change",
            delta_split=(Share("a false alarm, at any time", delta),),
        )

    def check_bets(self) -> None:
        """Refuse what no rows could give. A bet gains at most exp(stake * loss / limit)."""
        most_nats = self.total / max(self.scaled_limit, change.LEAST_LIMIT) * (1 + 1e-6)
        sound = len(self.gamblers) == change.STAKES and self.total <= self.n
        for bet, gambler in enumerate(self.gamblers, 1):
            sound &= math.log(max(gambler.wealth, 1)) <= math.ldexp(most_nats, -bet)
            sound &= gambler.run_total <= gambler.run_rows <= self.n
        if not sound or (self.binary and self.total % 1):
            raise InputError("the drift alarm's bets are damaged; get a fresh copy")
