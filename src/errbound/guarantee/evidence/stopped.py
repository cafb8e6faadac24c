"""The certificate for a mean over a planned number of units, in a run that may stop before the end.

The units are independent draws, taken in an order that owes nothing to their values. A fifth of
delta goes to the mixture of bets, which by Ville's inequality holds after every unit at once. The
rest goes to Gaffke's bound on all the planned units, which is defined whether or not the run gets
that far. By the union bound both hold, so the claim survives any rule for stopping. A run that
stopped early states the first, and one that reached the end states the second.

Sides and candidates are paid for as in `Mean`.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Self

import numpy as np
from msgspec.structs import asdict

from errbound import bounds
from errbound.bounds.mixture import BETS, log_gains
from errbound.guarantee.certificate import Certificate, Claim, Share
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.graded import Histogram, scaled, unscaled
from errbound.guarantee.tally import Positive

_WEIGHTS = (1, 4)  # of the early looks and of the last. They are part of the format.


class StoppedMean(Mean, frozen=True, kw_only=True, tag="mean with early stopping"):
    planned: Positive

    @classmethod
    def so_far(cls, mean: Mean, planned: int) -> Self:
        return cls(**asdict(mean), planned=planned)

    @property
    def is_early(self) -> bool:
        return self._histogram.n < self.planned

    @property
    def _histogram(self) -> Histogram:
        tally = self.tallies[0]
        if len(self.tallies) > 1 or not isinstance(tally, Histogram) or tally.n > self.planned:
            raise ValueError("it is no histogram of at most the planned units")
        return tally

    @property
    def _theorem(self) -> str:
        return "anytime betting mixture bound" if self.is_early else self._histogram.theorem

    def claim(self, delta: float) -> Claim:
        early, last = bounds.split_delta(delta, _WEIGHTS)
        split = (Share("every look before the last", early), Share("the last look", last))
        return replace(super().claim(delta), delta_split=split)

    def _bound(self, delta: float, sides: int, upper: bool) -> Fraction:
        early, last = bounds.split_delta(delta, _WEIGHTS)
        histogram = self._histogram
        if not self.is_early:
            return histogram.bound(upper, last, self._nats(sides))
        losses, counts = histogram.losses(upper)
        share = bounds.mixture_upper(losses, early, counts=counts, nats=self._nats(sides))
        return unscaled(share, histogram.span, upper, histogram.roundings)

    def may_prove(self, limit: float, delta: float) -> bool:
        """Tell cheaply whether an early bound could be as good as `limit`. This claims nothing."""
        losses, counts = self._histogram.losses(upper=not self.higher_is_better)
        edge = scaled(np.array(limit), self._histogram.span, flip=self.higher_is_better)
        wealth = np.logaddexp.reduce(counts @ log_gains(losses, min(float(edge), 1 - 1e-9)))
        early, _ = bounds.split_delta(delta, _WEIGHTS)
        return bool(wealth >= math.log(BETS) - math.log(early) + self._nats(1))

    def last_look(self, delta: float) -> Certificate:
        """Return it as an ordinary mean at the last look's level, for forecasts and wording."""
        fields = asdict(self)
        del fields["planned"]
        fields.update(candidates=1, figures=self.candidates * self.figures)
        _, last = bounds.split_delta(delta, _WEIGHTS)
        return Mean(**fields).issue(last)

    def project(self, delta: float) -> None:
        return None
