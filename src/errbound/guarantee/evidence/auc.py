"""The area under the ROC curve: the chance that a positive row outscores a negative one.

A tie counts a half. Sides, figures and candidates are paid for as in `mean`.

**Independent rows.** Given the classes' sizes, let m be the smaller. The sample's area is an
average, over all ways to match m positives with m negatives, of means of m independent pairs. So
by Jensen's inequality no convex function of it has a larger mean than that of one such matching
(Hoeffding 1963, section 5). The Hoeffding-Bentkus bound uses nothing else, and holds with n = m.

**One class rare.** If the other class has at least twice the rows, it is dealt into m blocks, each
with one row of the rarer class (see `dealing`). The blocks' own areas are independent, with the
true area as their mean, and get Gaffke's bound. The sizes alone decide this.

**Groups.** Take a random row from each of two independent groups. Let b be the chance that their
classes differ, and a that they also stand in the right order. The area is E a / E b. The groups are
dealt into disjoint pairs, which are independent units, and `ratio` bounds it. The bound that needs
no dealing is Hoeffding-Bentkus again, on the means of a and of b - a over all pairs of groups.
"""

from fractions import Fraction
from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType

from errbound import bounds
from errbound.bounds.rounding import round_down, round_up
from errbound.data.vectors import UNIT
from errbound.guarantee.certificate import Claim
from errbound.guarantee.dealing import DEALT
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import claimed_sides, shares, union_words
from errbound.guarantee.graded import Count, Histogram
from errbound.guarantee.ratio import Ratio
from errbound.guarantee.tally import Positive

PAIRS_OF_GROUPS = "The AUC is between random rows of two different random groups."
Proportion = Annotated[float, msgspec.Meta(ge=0, le=1)]
_SUMS = Fraction(1, 2**24)  # more than a mean over all pairs of groups is off by


class RankedPairs(Evidence, frozen=True, kw_only=True, tag="ranked pairs"):
    subject: str
    positives: Count
    negatives: Count
    half_wins: int  # two for each pair in the right order, and one for each tie
    two_sided: bool
    candidates: Positive
    figures: Positive = 1
    blocks: Histogram | UnsetType = UNSET  # their areas
    coarse: bool | UnsetType = UNSET  # few samples are likely

    @property
    def dealt(self) -> Histogram | None:
        return None if self.blocks is UNSET else self.blocks

    @property
    def assumes(self) -> tuple[str, ...]:
        return () if self.dealt is None else (DEALT,)

    @property
    def _pairs(self) -> int:
        return min(self.positives, self.negatives)

    @property
    def _area(self) -> Fraction:
        return Fraction(self.half_wins, 2 * self.positives * self.negatives or 1)

    def undealt(self, upper: bool, delta: float, nats: float) -> Fraction:
        if upper:
            return _above(self._area, self._pairs, delta, nats)
        return 1 - _above(1 - self._area, self._pairs, delta, nats)

    def claim(self, delta: float) -> Claim:
        if not 0 <= self.half_wins <= 2 * self.positives * self.negatives:
            raise ValueError("it counts more wins than pairs")
        theorem = f"Hoeffding-Bentkus bound on {self._pairs:,} independent pairs"
        if self.dealt is not None:
            if (self.dealt.n, self.dealt.span) != (self._pairs, UNIT):
                raise ValueError("its blocks are not one for each row of the rarer class")
            theorem = f"Gaffke bound on {self._pairs:,} blocks"
        n = self.positives + self.negatives if self._pairs else 0
        return _claim(self, delta, self._area, n, theorem)


class RankedGroups(Evidence, frozen=True, kw_only=True, tag="ranked groups"):
    subject: str
    two_sided: bool
    candidates: Positive
    figures: Positive = 1
    groups: Count
    right: Proportion  # the mean of a over all pairs of groups
    wrong: Proportion  # and of b - a
    pairs: Ratio  # the disjoint pairs whose b is above 0
    coarse: bool  # few samples are likely

    @property
    def dealt(self) -> Ratio:
        return self.pairs

    @property
    def assumes(self) -> tuple[str, ...]:
        return PAIRS_OF_GROUPS, DEALT

    def undealt(self, upper: bool, delta: float, nats: float) -> Fraction:
        rising, falling = Fraction(self.right), Fraction(self.wrong)
        if not upper:
            rising, falling = falling, rising
        nats += bounds.union_nats(2)
        most = _above(min(rising + _SUMS, Fraction(1)), self.groups // 2, delta, nats)
        least = 1 - _above(min(1 - falling + _SUMS, Fraction(1)), self.groups // 2, delta, nats)
        share = most / (most + least)
        return share if upper else 1 - share

    def claim(self, delta: float) -> Claim:
        if self.pairs.n > self.groups // 2 or self.right + self.wrong > 1 + _SUMS:
            raise ValueError("it counts more pairs than its groups make")
        mixed = Fraction(self.right) + Fraction(self.wrong)
        area = Fraction(self.right) / (mixed or 1)
        theorem = f"Gaffke bound for a ratio, on {self.groups // 2:,} pairs of groups"
        return _claim(self, delta, area, self.groups if mixed else 0, theorem)


def _claim(
    ranked: RankedPairs | RankedGroups, delta: float, area: Fraction, n: int, theorem: str
) -> Claim:
    sides = claimed_sides(higher_is_better=True, two_sided=ranked.two_sided)
    nats = sum(map(bounds.union_nats, (len(sides), ranked.candidates, ranked.figures)))

    def bound(upper: bool) -> Fraction:
        limits = [area]  # lucky blocks could otherwise prove more than was observed
        if ranked.dealt is not None:
            limits.append(ranked.dealt.bound(upper, delta, nats))
        if ranked.dealt is None or ranked.coarse:
            limits.append(ranked.undealt(upper, delta, nats))
        return max(limits) if upper else min(limits)

    if ranked.coarse:
        theorem = f"wider of the Hoeffding-Bentkus bound and the {theorem}"
    return Claim(
        quantity="AUC",
        subject=ranked.subject,
        lower=round_down(bound(upper=False)),
        upper=round_up(bound(upper=True)) if ranked.two_sided else 1.0,
        sides="both" if ranked.two_sided else "lower",
        higher_is_better=True,
        delta=delta,
        n=n,
        unit="row" if isinstance(ranked, RankedPairs) else "group",
        observed=float(area),
        theorem=theorem + union_words(candidates=ranked.candidates, figures=ranked.figures),
        delta_split=shares(delta, sides, ranked.candidates * ranked.figures),
    )


def _above(mean: Fraction, pairs: int, delta: float, nats: float) -> Fraction:
    return Fraction(bounds.hoeffding_bentkus_upper(round_up(mean * pairs), pairs, delta, nats=nats))
