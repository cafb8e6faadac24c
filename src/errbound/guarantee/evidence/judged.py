"""The mean of true scores, from a few of them and a judge's scores on every row.

Each labelled unit has a true score y and the judge's f, and is given a block of unlabelled units
that is its own. Put z = y - w f + w (the mean of f in its block). The labelled units were picked
at random, so f has one mean among them and among the rest, and z has the mean of y however bad
the judge is. The z are independent, and lie within w ranges of the scores' range. So they are
bounded as in `mean`, and the bound is then cut to the scores' range.

The weight w is declared, or follows from the numbers of units. It never depends on a score.
"""

from dataclasses import replace
from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.rounding import round_down, round_up
from errbound.data.vectors import Span, read_span
from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.graded import Count


class Judged(Mean, frozen=True, kw_only=True, tag="judge and labels"):
    """Its one tally is of the corrected values z."""

    span: Span  # of the true scores
    weight: float
    unlabelled: Count

    def claim(self, delta: float) -> Claim:
        span = read_span(self.span)
        corrected_span = widened(span, checks.real("the judge's weight", self.weight, 0, 1))
        if [tally.span for tally in self.tallies] != [corrected_span]:
            raise ValueError("its values' range is not that of its weight")
        claim = super().claim(delta)
        lower, upper, observed = (
            min(max(value, span[0]), span[1])
            for value in (claim.lower, claim.upper, claim.observed)
        )
        return replace(claim, lower=lower, upper=upper, observed=observed, range=span)

    @property
    def _theorem(self) -> str:
        theorem = self.tallies[0].theorem
        if self.weight > 0:
            theorem += (
                f" with a judge's scores on {self.unlabelled:,} more, at weight {self.weight:.3g}"
            )
        return theorem

    def project(self, delta: float) -> None:
        return None


def widened(span: Span, weight: float) -> Span:
    """Return a range that holds every corrected value."""
    low, high = map(Fraction, span)
    widening = Fraction(weight) * (high - low)
    return round_down(low - widening), round_up(high + widening)
