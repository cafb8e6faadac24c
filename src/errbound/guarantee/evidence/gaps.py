"""An interval for a mean some of whose values are missing, whatever they were.

With each gap filled against the subject, every unit's value is at most as good as its true one,
and so is their true mean. The bound on the bad side of those values therefore holds for the true
values. The good side comes from the values with each gap filled in the subject's favour. For a
difference, the second model's gaps are filled the other way from the first's.

Each side is one side of a two-sided claim, at that side's share of delta. Nothing is assumed of
why a value is missing, except that each unit, with its gaps, is still an independent draw.
"""

import dataclasses
from typing import Annotated, Self

import msgspec

from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.tally import Tally


class AcrossGaps(Evidence, frozen=True, kw_only=True, tag="mean across gaps"):
    against: Mean | Overall
    favourable_tallies: Annotated[tuple[Tally, ...], msgspec.Meta(min_length=1)]

    @classmethod
    def between(cls, against: Mean, in_favour: Mean) -> Self:
        wording = {name: getattr(against, name) for name in Evidence.__struct_fields__}
        return cls(against=against, favourable_tallies=in_favour.tallies, **wording)

    @property
    def in_favour(self) -> Mean:
        return msgspec.structs.replace(self.against, tallies=self.favourable_tallies)

    @property
    def together(self) -> int:
        return self.against.together

    def claim(self, delta: float) -> Claim:
        """The observed value is the one with the gaps filled against the subject."""
        shapes = [
            [(tally.n, tally.span) for tally in tallies]
            for tallies in (self.against.tallies, self.favourable_tallies)
        ]
        if shapes[0] != shapes[1]:
            raise ValueError("its two fillings are not of the same units")
        bad = self.against.claim(delta)
        good = self.in_favour.claim(delta)
        if bad.higher_is_better:
            return dataclasses.replace(bad, upper=good.upper)
        return dataclasses.replace(bad, lower=good.lower)
