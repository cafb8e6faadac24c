"""The certificates of a sealed hold-out, which answers only "proven" or "not proven".

After the answers s, the next question is a function of s and of things that are independent of the
sealed items. So for each fixed s it is an ordinary question about a fixed model, and a union over
every s covers any way of working. With T looks planned, the question after s is tested at

    delta * KT(s) / T,

where KT is the Krichevsky-Trofimov probability. That sums to 1 over the answers of each length, so
the levels of T looks sum to delta: all the claims of one hold-out hold together. The price of
reuse, ln(1 / KT(s)), is the description length of what was learnt.

The argument needs two outcomes a look, and no more. So a fault in the sealed results must look
exactly like "not proven", and a look that never ended counts as one. A look that opens the set may
show everything, since no question follows it.

**Opening after all T looks** would add delta / T to the sum, but the first look leaves room for it.
If its claim is true, it cannot be falsely proven, and the T later levels sum to delta. If its claim
is false, the set has failed once it is proven, so the answers that start with "proven" need no
cover. They have half of KT, which leaves delta / T + delta / 2, at most delta if T is 2 or more.
This needs the first claim to be fixed by its question, and not to be about whichever slices or
classes the sealed items turn out to have.

**A repeat** of a question on the same model is no new question, so it is free. A repeat is known by
its results, and a changed model may have the same ones. That it does is a third outcome, which the
union does not cover: the user must not choose among changes by it.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from fractions import Fraction
from typing import Annotated, Any

import msgspec

from errbound.bounds.looks import MOST_LOOKS, level_after
from errbound.bounds.rounding import round_down
from errbound.guarantee.certificate import Certificate, Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.tally import Positive

Looks = Annotated[int, msgspec.Meta(ge=1, le=MOST_LOOKS)]
KEPT_SEALED = (
    "Nobody saw the sealed items or their results, and no model was trained or tuned on them.",
    "Every look at them is in this ledger, which was never copied or rolled back.",
)


class Look(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A look's place in the life of a hold-out."""

    holdout: str  # the hash of its ledger's first line
    planned: Looks
    earlier: tuple[bool, ...]  # whether each earlier look was proven

    @property
    def number(self) -> int:
        return len(self.earlier) + 1

    def level(self, delta: float) -> float:
        return level_after(self.earlier, self.planned, delta)

    def shares(self, delta: float) -> tuple[Share, ...]:
        level = self.level(delta)
        rest = round_down(Fraction(delta) - Fraction(level))
        spent = Share(f"look {self.number}", level)
        return spent, Share("the other looks, after any answers that they could have had", rest)


class Proven(Evidence, frozen=True, kw_only=True, tag="proven on a sealed hold-out"):
    """A requirement that sealed items proved. Every field was known before they were looked at.

    It holds no count, so only the ledger and a recount show that the answer was given. The claim's
    `observed` is the requirement itself.
    """

    look: Look
    quantity: str
    subject: str = ""
    higher_is_better: bool
    range: tuple[float, float]
    required: float
    n: Positive
    unit: str

    @property
    def assumes(self) -> tuple[str, ...]:
        return KEPT_SEALED

    def claim(self, delta: float) -> Claim:
        low, high = self.range
        if self.look.number > self.look.planned:
            raise ValueError("its look is past the plan")
        if not low <= self.required <= high:
            raise ValueError("its requirement is outside the range")
        return Claim(
            quantity=self.quantity,
            subject=self.subject,
            lower=self.required if self.higher_is_better else low,
            upper=high if self.higher_is_better else self.required,
            sides="lower" if self.higher_is_better else "upper",
            range=self.range,
            higher_is_better=self.higher_is_better,
            delta=delta,
            n=self.n,
            unit=self.unit,
            observed=self.required,
            theorem=f"test at look {self.look.number} of a sealed hold-out",
            delta_split=self.look.shares(delta),
        )


class Opened(Evidence, frozen=True, kw_only=True, tag="opened hold-out"):
    """An ordinary certificate at the level of a hold-out's last look, stated at the set's delta."""

    look: Look
    base: dict[str, Any]

    @property
    def assumes(self) -> tuple[str, ...]:
        return KEPT_SEALED

    def premises(self) -> Sequence[Certificate]:
        return [Certificate.from_dict(self.base)]

    def claim(self, delta: float) -> Claim:
        [base] = self.premises()
        look = self.look
        if len(look.earlier) > look.planned or len(look.earlier) == look.planned == 1:
            raise ValueError("its look is past the plan")
        if base.delta > look.level(delta):
            raise ValueError("its bound does not pay for the earlier looks")
        claim = Claim(**{field.name: getattr(base, field.name) for field in fields(Claim)})
        return replace(
            claim,
            delta=delta,
            theorem=f"{base.theorem}, priced as look {look.number} of a sealed hold-out",
            delta_split=look.shares(delta),
        )
