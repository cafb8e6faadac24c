"""The alarms of a watch on a model: a rate has shifted, or what was certified has been broken.

Both are drift alarms (see `change`), and each gets delta / `figures`. A watch hands out shares that
add up to at most 1 over all its events, directions and slices. So by the union bound, the chance
that any of them ever rings falsely is at most delta.

**A shift.** An event is a yes or no for each row, fixed without the certifying rows. Those give its
count, and half of the alarm's share bounds its true rate on one side, by Chernoff's bound. The
limit lies a tolerance beyond that bound, and the other half tests the new rows against it. If
neither fails, an alarm proves that some row's chance of the event, given the rows before it, was
further than the tolerance from the rate in the certified population. It says nothing of accuracy.

The bound pays for `choices`: the folds, of which any may have been kept, and for a decision by a
threshold that the fold itself set, the fold's n units as well. Such events are nested as the
threshold moves. Among nested events, the one of greatest rate whose bound at count k would be
false does not depend on the sample, and it has count k or less whenever any of them has. So a
union over the n counts covers every threshold at once, and likewise from below.

A count that few units make is known only to lie in a range, and the bound takes its safe end.

**A breach.** The certified quantity is a ratio E[w l] / E[w] of a loss l in [0, 1] and a weight w
in [0, 1], which is 1 unless the claim is weighted. With r the certified limit, the value
w l + (1 - w) r lies in [0, 1], and its mean is above r just if the ratio is. Rows that the quantity
is not about, as recall is not about negatives, are left out. The alarm's claim needs nothing of
the model's certificate. To conclude that the population has changed does, and adds its delta.
"""

from dataclasses import replace
from fractions import Fraction
from typing import Annotated

import msgspec

from errbound.bounds import checks, union_nats
from errbound.bounds.kl import kl_lower, kl_upper, per_unit
from errbound.bounds.rounding import log_inverse_delta, round_down, round_up
from errbound.data.vectors import UNIT
from errbound.guarantee.certificate import Claim, Share
from errbound.guarantee.evidence.change import Change
from errbound.guarantee.graded import Count
from errbound.guarantee.tally import Positive

_LAST_DIGITS = 1e-9  # by which a limit stays clear, since logarithms vary by machine
_OF_SOME_ROW = "expected of some row so far, given the rows before it,"


def shift_limit(
    count: tuple[int, int], n: int, falling: bool, tolerance: float, delta: float, among: int
) -> float:
    """Return the rate a tolerance past the bound at delta / `among`, maybe outside 0 to 1.

    `count` is the least and the most of `n` units that the event may have had.

    >>> round(shift_limit((100, 100), 1000, False, 0.05, 0.05, 100), 3)
    0.191
    """
    least, most = count
    if not 0 <= least <= most <= n:
        raise ValueError("its count is not one of its certifying units")
    nats = per_unit(log_inverse_delta(delta, union_nats(among)), n)
    if falling:
        return kl_lower(round_down(Fraction(least, n)), nats) - tolerance - _LAST_DIGITS
    return kl_upper(round_up(Fraction(most, n)), nats) + tolerance + _LAST_DIGITS


class Shift(Change, frozen=True, kw_only=True, tag="shift"):
    """A watch on one event's rate. With `higher_is_better` it is for a fall, and else a rise."""

    event: str  # such as "'age' is missing"
    figures: Positive
    tolerance: Annotated[float, msgspec.Meta(ge=0, lt=1)]
    certified_count: tuple[Count, Count]  # the least and the most that it may have been
    certified_units: Positive
    choices: Positive
    row: Count = 0  # of the whole stream, at which it rang or stands

    def level(self, delta: float) -> float:
        return round_down(Fraction(checks.delta(delta)) / (2 * self.figures))

    def widest_limit(self, delta: float) -> float:
        """Return the limit that the certifying rows allow."""
        among = 2 * self.figures * self.choices
        count = self.certified_count
        falling = self.higher_is_better
        return shift_limit(count, self.certified_units, falling, self.tolerance, delta, among)

    def claim(self, delta: float) -> Claim:
        beyond = self.limit - self.widest_limit(delta)
        if self.higher_is_better:
            beyond = -beyond
        if beyond < -_LAST_DIGITS / 2 or not self.binary or self.span != UNIT:
            raise ValueError("its limit is not a tolerance away from the certified rate")
        level = self.level(delta)
        return replace(
            super().claim(delta),
            quantity="chance",
            subject=f"that {self.event}, {_OF_SOME_ROW}",
            theorem="anytime test of a change, against a Chernoff bound on the certified rate",
            delta_split=(
                Share("this event's rate in the certified population", level),
                Share("a false alarm on this event, at any time", level),
                *_the_rest(delta, self.figures),
            ),
        )


class Breach(Change, frozen=True, kw_only=True, tag="breach of a certified limit"):
    """A watch on what a model's certificate bounds. `limit` is that certificate's bound."""

    quantity: str
    subject: str
    figures: Positive
    certified_delta: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    mean_weight: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0  # for the estimates alone
    row: Count = 0  # of the whole stream, at which it rang or stands

    def level(self, delta: float) -> float:
        return round_down(Fraction(checks.delta(delta)) / self.figures)

    def unscaled(self, loss: float) -> float:
        if self.mean_weight < 1:
            limit = self.scaled_limit
            loss = min(max(limit + (loss - limit) / self.mean_weight, 0.0), 1.0)
        return super().unscaled(loss)

    def claim(self, delta: float) -> Claim:
        return replace(
            super().claim(delta),
            quantity=self.quantity,
            subject=f"{self.subject} {_OF_SOME_ROW}".strip(),
            delta_split=(
                Share("a false alarm on this limit, at any time", self.level(delta)),
                *_the_rest(delta, self.figures),
            ),
        )


def _the_rest(delta: float, figures: int) -> list[Share]:
    if figures == 1:
        return []
    return [
        Share("the watch's other alarms", round_down(Fraction(delta) * (figures - 1) / figures))
    ]
