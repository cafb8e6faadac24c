"""The area under the ROC curve: the chance that a positive row outscores a negative one.

A tie counts a half. Given the classes' sizes, let m be the smaller. The sample's area is an
average, over all ways to match m positives with m negatives, of means of m independent pairs. So
by Jensen's inequality no convex function of it has a larger mean than that of one such matching
(Hoeffding 1963, section 5). The Hoeffding-Bentkus bound uses nothing else, and holds with n = m.
Sides, figures and candidates are paid for as in `mean`.
"""

from fractions import Fraction

from errbound import bounds
from errbound.bounds.rounding import round_down, round_up
from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import claimed_sides, shares, union_words
from errbound.guarantee.graded import Count
from errbound.guarantee.tally import Positive


class RankedPairs(Evidence, frozen=True, kw_only=True, tag="ranked pairs"):
    subject: str
    positives: Count
    negatives: Count
    half_wins: int  # two for each pair in the right order, and one for each tie
    two_sided: bool
    candidates: Positive
    figures: Positive = 1

    def claim(self, delta: float) -> Claim:
        halves = 2 * self.positives * self.negatives
        pairs = min(self.positives, self.negatives)
        if not 0 <= self.half_wins <= halves:
            raise ValueError("it counts more wins than pairs")
        area = Fraction(self.half_wins, halves or 1)
        sides = claimed_sides(higher_is_better=True, two_sided=self.two_sided)
        nats = sum(map(bounds.union_nats, (len(sides), self.candidates, self.figures)))

        def above(share: Fraction) -> float:
            return bounds.hoeffding_bentkus_upper(round_up(share * pairs), pairs, delta, nats=nats)

        union = union_words(candidates=self.candidates, figures=self.figures)
        return Claim(
            quantity="AUC",
            subject=self.subject,
            lower=round_down(1 - Fraction(above(1 - area))),
            upper=above(area) if self.two_sided else 1.0,
            sides="both" if self.two_sided else "lower",
            higher_is_better=True,
            delta=delta,
            n=self.positives + self.negatives if pairs else 0,
            unit="row",
            observed=float(area),
            theorem=f"Hoeffding-Bentkus bound on {pairs:,} independent pairs{union}",
            delta_split=shares(delta, sides, self.candidates * self.figures),
        )
