"""The certificate for a mean over independent units, and for figures made of such means.

Each tally's bound fails with probability at most its share of delta. The shares are equal, over
every side claimed, every tally of the figure, every figure reported together and every
candidate that the model was picked from. By the union bound they all hold together, so the
claim survives any rule for picking a candidate or a figure. A figure is the average of its
tallies' means, or for F1 a rising function of one, so it inherits their bounds.

**A classifier's metrics.** A metric is a value for each row and a mask of the rows that it is
about. Given how many rows fall inside the mask, they are independent draws from that part of the
population, so their mean is bounded like any other. Recall is about the rows of a class, precision
those predicted as it, the false-positive rate those of other classes, and F1 those that are or are
predicted as it. Balanced error averages the classes' miss rates, and macro-F1 their F1. Delta is
shared equally over all figures. That needs the list of classes to be fixed: it is declared, or it
is assumed that none is absent. A class that a slice lacks gets the worst bound there.

With groups, a unit is a group that has a row inside the mask, and its value is the mean over those
rows. Such groups are again independent draws. That bounds the average of the groups' own recalls,
say, and not the recall of their pooled rows. An average of groups' overlaps would say nothing of
any F1, so that is a ratio of two means instead: the F1 on a random row of a random group (see
`guarantee.ratio`).

**pass@k.** Of s >= k independent samples of an item, c are right. Then 1 - C(s - c, k) / C(s, k),
the share of the sets of k that hold a right one, has that item's pass@k as its mean. So an item is
one unit with a graded score. That needs s not to depend on how the samples turn out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Any, Literal

import msgspec

from errbound import bounds
from errbound.arrays import Array, Bools, Ints
from errbound.bounds import checks, union_nats
from errbound.bounds.f1 import f1_of_overlap
from errbound.bounds.rounding import round_down, round_up
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee.certificate import Claim, Share, Sides
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.projection import Projection, along_chernoff, projected
from errbound.guarantee.tally import Graded, Ones, Positive, Tally, read_method, tally
from errbound.guarantee.weighted import (
    RowWeights,
    WeightedMean,
    assumed_of_weights,
    with_weights_named,
)

Unit = Literal["row", "group", "item", "topic", "block"]


class Mean(Evidence, frozen=True, kw_only=True, tag="mean of units"):
    """The mean of one tally, or the plain average of the means of several."""

    quantity: str
    subject: str = ""
    higher_is_better: bool = False
    unit: Unit
    two_sided: bool
    candidates: Positive
    figures: Positive = 1  # that hold together
    tallies: Annotated[tuple[Tally, ...], msgspec.Meta(min_length=1)]

    def claim(self, delta: float) -> Claim:
        span = self.tallies[0].span
        spans = {tally.span for tally in self.tallies}
        if len(spans) > 1 or (self.quantity == "F1" and span != UNIT):
            raise ValueError("its tallies have the wrong ranges")
        sides = claimed_sides(self.higher_is_better, self.two_sided)
        lower, upper = span
        if "lower" in sides:
            lower = round_down(self._bound(delta, len(sides), upper=False))
        if "upper" in sides:
            upper = round_up(self._bound(delta, len(sides), upper=True))
        if_empty = span[0] if self.higher_is_better else span[1]
        means = [Fraction(tally.mean() if tally.n else if_empty) for tally in self.tallies]
        paid = {
            "candidates": self.candidates,
            "figures": self.figures,
            self._part_name: self._parts,
        }
        return Claim(
            quantity=self.quantity,
            subject=with_weights_named(self.subject, self.tallies),
            lower=lower,
            upper=upper,
            sides="both" if self.two_sided else sides[0],
            range=span,
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=sum(tally.n for tally in self.tallies),
            unit=self.unit,
            observed=float(self._combined(means)),
            theorem=self._theorem + union_words(**paid),
            delta_split=shares(delta, sides, self.candidates * self.figures),
        )

    @property
    def averages_classes(self) -> bool:
        return len(self.tallies) > 1

    @property
    def is_weighted(self) -> bool:
        return any(isinstance(tally, WeightedMean) for tally in self.tallies)

    @property
    def assumes(self) -> tuple[str, ...]:
        return assumed_of_weights(self.tallies)

    @property
    def _parts(self) -> int:
        """How many bounds make up one side."""
        return len(self.tallies)

    @property
    def _part_name(self) -> str:
        return "classes"

    @property
    def _theorem(self) -> str:
        return self.tallies[0].theorem

    def _nats(self, sides: int) -> float:
        return sum(map(union_nats, (sides * self._parts, self.candidates, self.figures)))

    def _bound(self, delta: float, sides: int, upper: bool) -> Fraction:
        return self._combined([t.bound(upper, delta, self._nats(sides)) for t in self.tallies])

    def _combined(self, parts: list[Fraction]) -> Fraction:
        mean = sum(parts, Fraction(0)) / len(parts)
        return f1_of_overlap(mean) if self.quantity == "F1" else mean

    def project(self, delta: float) -> Projection | None:
        if self.is_weighted:
            return None
        claim = self.claim(delta)
        counts = [tally for tally in self.tallies if isinstance(tally, Ones)]
        if len(counts) < len(self.tallies):
            return along_chernoff(claim, claim.n)

        def bound_at(factor: int) -> float:
            tallies = tuple(Ones(count.ones * factor, count.n * factor) for count in counts)
            return msgspec.structs.replace(self, tallies=tallies).issue(delta).worst

        return projected(claim, claim.observed, claim.n, bound_at)


class RootMean(Mean, frozen=True, kw_only=True, tag="root of a mean"):
    """The root of a mean of squares. The root rises, so it inherits the bounds of `Mean`."""

    def claim(self, delta: float) -> Claim:
        claim = super().claim(delta)
        return replace(
            claim,
            lower=_root(claim.lower, -1),
            upper=_root(claim.upper, 1),
            range=(_root(claim.range[0], -1), _root(claim.range[1], 1)),
            observed=math.sqrt(claim.observed),
        )

    def project(self, delta: float) -> None:
        return None


def _root(square: float, direction: int) -> float:
    """Return the square root, rounded up if `direction` is 1 and down if it is -1."""
    root = math.sqrt(square)
    too_close = direction * (Fraction(root) ** 2 - Fraction(square)) < 0
    return math.nextafter(root, direction * math.inf) if too_close else root


class BalancedMean(Mean, frozen=True, kw_only=True, tag="average over classes"):
    """The average of the classes' miss rates, by one Chernoff bound in place of a union over them.

    Given how many rows each class has, their errors are independent, each with its own class's
    rate. That is all that `bounds.balanced_error_upper` needs. Rows of one group may belong to
    several classes, so groups do not come here. Sides, figures and candidates are paid for as in
    `Mean`.
    """

    @property
    def _parts(self) -> int:
        return 1

    @property
    def _theorem(self) -> str:
        return "Chernoff bound for an average over classes"

    def _bound(self, delta: float, sides: int, upper: bool) -> Fraction:
        counts = [tally for tally in self.tallies if isinstance(tally, Ones)]
        if len(counts) < len(self.tallies) or self.quantity == "F1":
            raise ValueError("it is no average of counts")
        bad = [count.ones if upper else count.n - count.ones for count in counts]
        sizes = [count.n for count in counts]
        nats = self._nats(sides)
        share = Fraction(bounds.balanced_error_upper(bad, sizes, delta, nats=nats))
        return share if upper else 1 - share


class MacroF1(Mean, frozen=True, kw_only=True, tag="average F1 over classes"):
    """The average of the classes' F1.

    Each class's F1 is a rising function of one rate: of the rows that are of the class or predicted
    as it, the share that are both. A wrong row counts for two classes, so those rates are not
    independent. Each is bounded at an equal share of delta, as in `Mean`, and the average of the
    bounds is claimed. A class with no such row has F1 at least 0.
    """

    units: Positive  # each counted once

    def claim(self, delta: float) -> Claim:
        claim = super().claim(delta)
        if claim.range != (0, 1) or self.units < max(tally.n for tally in self.tallies):
            raise ValueError("its tallies are not the classes' overlaps")
        return replace(claim, n=self.units)

    def _combined(self, parts: list[Fraction]) -> Fraction:
        return sum(map(f1_of_overlap, parts), Fraction(0)) / len(parts)

    def project(self, delta: float) -> None:
        return None


@dataclass(frozen=True)
class BoundOptions:
    """What the user declares, whatever is being bounded."""

    delta: float = 0.05
    candidates: int = 1
    two_sided: bool = False
    bound: Graded = "gaffke"
    seed: int = 0
    measure: str | None = None  # see `Evidence`
    assumed_range: bool = False  # likewise

    @classmethod
    def checked(
        cls, delta: float, candidates: int, two_sided: bool, bound: str = "gaffke", seed: int = 0
    ) -> "BoundOptions":
        return cls(
            checks.delta(delta),
            checks.count("candidates", candidates, low=1),
            bool(two_sided),
            read_method(bound),
            checks.count("the seed", seed, high=2**53),
        )

    def tally(
        self,
        values: Array,
        groups: Ints | None = None,
        span: Span = UNIT,
        *,
        weights: RowWeights | None = None,
        mask: Bools | None = None,
        roundings: int = 0,
    ) -> Tally:
        """Sum up a value for each row, or for those inside a `mask`."""
        if weights is not None:
            if self.bound != "gaffke":
                raise InputError("only the bound gaffke takes weights; use that")
            return WeightedMean.of(values, weights, span, groups, mask, roundings)
        if mask is not None:
            values = values[mask]
            groups = None if groups is None else groups[mask]
        return tally(values, span, groups, self.bound, self.seed, roundings)

    def mean(self, quantity: str, tallies: Sequence[Tally], grouped: bool, **more: Any) -> Mean:
        """Return the evidence on a mean under these options. `more` are further fields of it."""
        declared: dict[str, Any] = {
            "two_sided": self.two_sided,
            "candidates": self.candidates,
            "unit": "group" if grouped else "row",
        }
        if self.measure is not None:
            declared["measure"] = self.measure
        if self.assumed_range:
            declared["assumed_range"] = True
        if more.get("higher_is_better"):
            tallies = [t.for_a_score() if isinstance(t, WeightedMean) else t for t in tallies]
        return Mean(quantity=quantity, tallies=tuple(tallies), **declared | more)


def iid_assumptions(grouped: bool, candidates: int = 1, rows: str = "rows") -> list[str]:
    """Return the assumptions of any claim on independent results of a fixed model."""
    units = "groups" if grouped else rows
    models = "The model was" if candidates == 1 else f"All {candidates:,} candidates were"
    assumptions = [
        f"The {units} were drawn independently from the population where the model will be used.",
        f"{models} fixed without these {units}: not trained, tuned or designed on them.",
        f"The number of {units}, the options and the seed were not chosen by looking at the "
        "results.",
    ]
    if grouped:
        assumptions.append(
            "Groups count equally: the claim is for their average, not for each one."
        )
    return assumptions


def claimed_sides(higher_is_better: bool, two_sided: bool) -> list[Sides]:
    if two_sided:
        return ["lower", "upper"]
    return ["lower"] if higher_is_better else ["upper"]


def union_words(**paid: int) -> str:
    """Say what a theorem's delta was shared among, by name."""
    words = " and ".join(f"{number:,} {name}" for name, number in paid.items() if number > 1)
    return f", union over {words}" if words else ""


def shares(delta: float, sides: Sequence[str], claims: int) -> tuple[Share, ...]:
    """Share delta equally among `claims`, and this one's part among its sides."""
    part = Fraction(delta) / claims
    spent = [Share(f"{side} bound", round_down(part / len(sides))) for side in sides]
    if claims > 1:
        rest = round_down(part * (claims - 1))
        spent.append(Share(f"the {claims - 1:,} other claims paid for", rest))
    return tuple(spent)
