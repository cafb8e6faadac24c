"""The largest gap, or the least ratio, between the true rates of several segments.

Each segment's rate is bounded on both sides, at the share of delta that its own certificate has
(see `mean`). Where all those bounds hold, every rate lies in its interval. So the gap or ratio is
bounded by its extremes over the intervals, and costs no further delta. A segment that is
known to exist and has no bound may have any rate from 0 to 1.
"""

from collections.abc import Iterable
from fractions import Fraction
from itertools import permutations
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, UnsetType

from errbound.bounds import union_nats
from errbound.bounds.rounding import round_down, round_up
from errbound.data.vectors import UNIT
from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import Mean, Unit, shares, union_words
from errbound.guarantee.tally import Positive, Tally
from errbound.guarantee.weighted import WeightedMean, assumed_of_weights, with_weights_named

Interval = tuple[Fraction, Fraction]


class Disparity(Evidence, frozen=True, kw_only=True, tag="disparity between segments"):
    contrast: Literal["gap", "ratio"]  # highest less lowest, or lowest over highest
    rate: str
    subject: str
    unit: Unit
    candidates: Positive
    figures: Positive  # the rates that hold together; a disparity is not counted among them
    tallies: Annotated[tuple[Tally, ...], msgspec.Meta(min_length=2)]
    unbounded: Positive | UnsetType = UNSET  # further segments, which have no tally

    @property
    def label(self) -> str:
        joint = "in" if self.contrast == "gap" else "of"
        return f"{self.contrast} {joint} {self.rate}"

    @property
    def is_weighted(self) -> bool:
        return any(isinstance(tally, WeightedMean) for tally in self.tallies)

    @property
    def assumes(self) -> tuple[str, ...]:
        return assumed_of_weights(self.tallies)

    def follows_from(self, figures: Iterable[Evidence]) -> bool:
        """Tell whether its tallies are those of all the figures that are about its rate."""
        means = [each for each in figures if isinstance(each, Mean) and each.quantity == self.rate]
        return self.tallies == tuple(mean.tallies[0] for mean in means)

    def claim(self, delta: float) -> Claim:
        if self.figures < len(self.tallies) or any(tally.span != UNIT for tally in self.tallies):
            raise ValueError("its tallies are not rates that were each paid for")
        nats = sum(map(union_nats, (2, self.candidates, self.figures)))
        intervals = [
            (tally.bound(False, delta, nats), tally.bound(True, delta, nats))
            for tally in self.tallies
        ]
        if self.unbounded:
            intervals.append((Fraction(0), Fraction(1)))
        if (self.unbounded or 0) > 1:  # more than two would move no extreme
            intervals.append(intervals[-1])
        rates = [Fraction(tally.mean()) for tally in self.tallies if tally.n] or [Fraction(0)]
        if self.contrast == "gap":
            quantity = f"largest {self.label}"
            lower, upper = _gap(intervals)
            observed = max(rates) - min(rates)
        else:
            quantity = f"least {self.label}"
            lower, upper = _ratio(intervals)
            observed = min(rates) / max(rates) if max(rates) else Fraction(1)
        union = union_words(candidates=self.candidates, figures=self.figures)
        return Claim(
            quantity=quantity,
            subject=with_weights_named(self.subject, self.tallies),
            lower=round_down(lower),
            upper=round_up(upper),
            sides="both",
            higher_is_better=self.contrast == "ratio",
            delta=delta,
            n=sum(tally.n for tally in self.tallies),
            unit=self.unit,
            observed=float(observed),
            theorem=self.tallies[0].theorem + union,
            delta_split=shares(delta, ["lower", "upper"], self.candidates),
        )


def _gap(intervals: list[Interval]) -> Interval:
    pairs = list(permutations(intervals, 2))
    least = max(first[0] - second[1] for first, second in pairs)
    most = max(first[1] - second[0] for first, second in pairs)
    return max(least, Fraction(0)), most


def _ratio(intervals: list[Interval]) -> Interval:
    """An upper bound on a rate is never 0. Rates that are all 0 have a ratio of 1."""
    pairs = list(permutations(intervals, 2))
    least = min(first[0] / second[1] for first, second in pairs)
    ruled_out = [first[1] / second[0] for first, second in pairs if second[0] > 0]
    return min(least, Fraction(1)), min([*ruled_out, Fraction(1)])
