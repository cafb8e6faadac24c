"""Bounds on a quantile: the least value that at least a given share of rows do not exceed.

An upper bound is a value that provably covers that share, as in `covering`. A lower bound is the
mirror image: it is false only if the rows at or below the quantile, which are at least that share,
passed the test as fewer. Neither needs a range, and ties do no harm. Sides, figures and
candidates are paid for as in `mean`.
"""

from decimal import Decimal
from fractions import Fraction

import msgspec

from errbound.bounds import union_nats
from errbound.bounds.rounding import round_up
from errbound.data.vectors import Span
from errbound.guarantee.certificate import Claim
from errbound.guarantee.covering import Rate, at_least, miss_rate, proves, tails_used
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import claimed_sides, shares, union_words
from errbound.guarantee.tally import Ones, Positive


class QuantileBound(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    value: float
    beyond: Rate  # the rows strictly outside it


class Quantile(Evidence, frozen=True, kw_only=True, tag="quantile"):
    share: float
    subject: str = ""
    higher_is_better: bool
    span: Span
    two_sided: bool
    candidates: Positive
    figures: Positive = 1
    lower: QuantileBound | None = None
    upper: QuantileBound | None = None
    observed: float

    def claim(self, delta: float) -> Claim:
        sides = claimed_sides(self.higher_is_better, self.two_sided)
        nats = sum(map(union_nats, (len(sides), self.candidates, self.figures)))
        stored = {"lower": self.lower, "upper": self.upper}
        edges = {side: edge for side, edge in stored.items() if edge is not None}
        if list(edges) != sides or not 0 < self.share < 1:
            raise ValueError("it lacks a side that it claims, or its quantile is no share")
        for side, edge in edges.items():
            if not proves(edge.beyond, miss_rate(covered(self.share, side)), delta, nats):
                raise ValueError(f"so many rows beyond its {side} bound do not prove it")
        rate = edges[sides[0]].beyond
        union = union_words(candidates=self.candidates, figures=self.figures)
        return Claim(
            quantity=f"{ordinal(self.share)} {'score' if self.higher_is_better else 'loss'}",
            subject=self.subject,
            lower=self.lower.value if self.lower else self.span[0],
            upper=self.upper.value if self.upper else self.span[1],
            sides="both" if self.two_sided else sides[0],
            range=self.span,
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=rate.n,
            unit="row" if isinstance(rate, Ones) else "group",
            observed=self.observed,
            theorem=f"order statistic with {tails_used(rate)}{union}",
            delta_split=shares(delta, sides, self.candidates * self.figures),
        )


class Band(Evidence, frozen=True, kw_only=True, tag="band around predictions"):
    """A band of one width around a model's predictions, which provably covers a share of true
    values.

    Its half-width is at least the absolute error that `covering` finds, and a wider band covers no
    less. Figures and candidates are paid for as in `Mean`.
    """

    coverage: float
    half_width: float = msgspec.field(name="reach")
    misses: Rate
    subject: str = ""
    candidates: Positive
    figures: Positive = 1

    def claim(self, delta: float) -> Claim:
        nats = union_nats(self.candidates) + union_nats(self.figures)
        misses = self.misses
        if not 0 < self.coverage < 1 or not proves(misses, miss_rate(self.coverage), delta, nats):
            raise ValueError("so many misses do not prove the coverage")
        union = union_words(candidates=self.candidates, figures=self.figures)
        half_width = repr(self.half_width).removesuffix(".0")
        return Claim(
            quantity="coverage",
            subject=f"of each prediction plus or minus {half_width} {self.subject}".strip(),
            lower=at_least(self.coverage),
            sides="lower",
            higher_is_better=True,
            delta=delta,
            n=misses.n,
            unit="row" if isinstance(misses, Ones) else "group",
            observed=1 - misses.mean(),
            theorem=f"order statistic with {tails_used(misses)}{union}",
            delta_split=shares(delta, ["lower"], self.candidates * self.figures),
        )


def covered(share: float, side: str) -> float:
    """Return the share of rows that must lie within a bound on that side."""
    return share if side == "upper" else round_up(1 - Fraction(repr(share)))


def ordinal(share: float) -> str:
    """Name a quantile.

    >>> ordinal(0.5), ordinal(0.01), ordinal(0.999)
    ('median', '1st-percentile', '99.9th-percentile')
    """
    if share == 0.5:
        return "median"
    number = f"{(100 * Decimal(repr(share))).normalize():f}"
    ending = "th"
    if "." not in number and number not in ("11", "12", "13"):
        ending = {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")
    return f"{number}{ending}-percentile"
