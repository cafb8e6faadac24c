"""The certificate for a mean over independent units, and for figures made of such means.

Each tally's bound fails with probability at most its share of delta. The shares are equal, over
every side claimed, every tally of the figure, every figure reported together and every
candidate that the model was picked from. By the union bound they all hold together, so the
claim survives any rule for picking a candidate or a figure. A figure is the average of its
tallies' means, or for F1 a rising function of one, so it inherits their bounds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from errbound.arrays import Array, Ints
from errbound.bounds import checks, union_nats
from errbound.bounds.f1 import f1_of_overlap
from errbound.bounds.rounding import round_down, round_up
from errbound.data.vectors import UNIT, Span
from errbound.guarantee.certificate import Claim, Share, Sides
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.projection import Projection, along_chernoff, projected
from errbound.guarantee.tally import Graded, Ones, Positive, Tally, read_method, tally

Unit = Literal["row", "group", "item", "topic"]


class Mean(Evidence, frozen=True, kw_only=True, tag="mean of units"):
    quantity: str
    subject: str = ""
    higher_is_better: bool = False
    unit: Unit
    two_sided: bool
    candidates: Positive
    figures: Positive = 1  # that hold together
    tallies: Annotated[tuple[Tally, ...], msgspec.Meta(min_length=1)]

    def claim(self, delta: float) -> Claim:
        tallies, (low, high) = self.tallies, (span := self.tallies[0].span)
        if any(part.span != span for part in tallies) or (self.quantity == "F1" and span != UNIT):
            raise ValueError("its tallies have the wrong ranges")
        good_side: Sides = "lower" if self.higher_is_better else "upper"
        claimed = ["lower", "upper"] if self.two_sided else [good_side]
        bound = partial(self._bound, delta, len(claimed))

        unseen = low if self.higher_is_better else high
        paid = {
            "candidates": self.candidates,
            "figures": self.figures,
            self._part_name: self._parts,
        }
        return Claim(
            quantity=self.quantity,
            subject=self.subject,
            lower=round_down(bound(upper=False)) if "lower" in claimed else low,
            upper=round_up(bound(upper=True)) if "upper" in claimed else high,
            sides="both" if self.two_sided else good_side,
            range=span,
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=sum(part.n for part in tallies),
            unit=self.unit,
            observed=float(
                self._combined([Fraction(p.mean() if p.n else unseen) for p in tallies])
            ),
            theorem=self._theorem + union_words(**paid),
            delta_split=shares(delta, claimed, self.candidates * self.figures),
        )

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
        claim, counts = self.claim(delta), [t for t in self.tallies if isinstance(t, Ones)]
        if len(counts) < len(self.tallies):
            return along_chernoff(claim, claim.n)

        def bound_at(factor: int) -> float:
            tallies = tuple(Ones(count.ones * factor, count.n * factor) for count in counts)
            return replace(self, tallies=tallies).issue(delta).worst

        return projected(claim, claim.observed, claim.n, bound_at)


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

    def tally(self, values: Array, groups: Ints | None = None, span: Span = UNIT) -> Tally:
        return tally(values, span, groups, self.bound, self.seed)

    def mean(self, quantity: str, tallies: Sequence[Tally], grouped: bool, **more: Any) -> Mean:
        """`more` are further fields of the evidence."""
        declared: dict[str, Any] = {"two_sided": self.two_sided, "candidates": self.candidates}
        declared["unit"] = "group" if grouped else "row"
        declared |= {} if self.measure is None else {"measure": self.measure}
        if self.assumed_range:
            declared["assumed_range"] = True
        return Mean(quantity=quantity, tallies=tuple(tallies), **declared | more)


def vouched(grouped: bool, candidates: int = 1, rows: str = "rows") -> list[str]:
    """Return what the user vouches for in any set of results."""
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


def union_words(**paid: int) -> str:
    """Say what a theorem's delta was shared among, by name."""
    words = " and ".join(f"{number:,} {name}" for name, number in paid.items() if number > 1)
    return words and f", union over {words}"


def shares(delta: float, sides: Sequence[str], claims: int) -> tuple[Share, ...]:
    """Share delta equally among `claims`, and this one's part among its sides."""
    part = Fraction(delta) / claims
    own = [Share(f"{side} bound", round_down(part / len(sides))) for side in sides]
    rest = Share(f"the {claims - 1:,} other claims paid for", round_down(part * (claims - 1)))
    return (*own, rest) if claims > 1 else tuple(own)
