"""A threshold on a score that provably meets a target.

Thresholds are tested at the full delta, in an order fixed beforehand, and the last to pass before
the first failure is kept. One that misses the target is kept only if the first such one passed,
which has probability at most delta. A rate is about some of the rows: given their number, they
are independent draws from that part of the population. For groups, see `ratio`.

Recall, the false-positive rate and coverage move one way with the threshold. So every real number
can be a candidate, and only the last test is recorded (see `covering`). Precision, and the error
among answered rows, can move either way. Their thresholds and the start come from other rows, and
every test is recorded.

What is proven is the target itself. The bound at the chosen count is not claimed.

**Rounded scores.** If scores are rounded to the nearest multiple of h, then "rounded >= t" is
"unrounded >= t - h/2", and "rounded > t" is "unrounded > t + h/2". No rounded score lies between t
and that edge. So at the edge, one rule gives each row the same answer either way, and a claim
counted on one kind of score holds on the other. Scores that are discrete by nature keep their
answers too.

The step is read from the scores, and that needs no delta:

- Recall, false positives and coverage have mistakes that move one way. Their threshold is proven
  where it was found, and then moves toward fewer mistakes, which keeps any target met. So it may
  move by an amount that the same rows chose. A sample can lie on a coarser grid than the true one
  but never on a finer, and the coarsest is taken. So the move reaches the true edge.
- For the other goals a move can add mistakes. Their step is read from the pilot slice alone, and
  the certifying rows are counted at the edge, which was thus fixed before they were seen.

An unrounded score exactly on the edge counts as no mistake for the first kind of goal, however it
was rounded. For the second it counts as rounded up.
"""

import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import UNSET, UnsetType

from errbound.bounds import union_nats
from errbound.bounds.rounding import round_down
from errbound.guarantee.certificate import Claim
from errbound.guarantee.covering import Rate, at_least, miss_rate, proves, tails_used
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import shares, union_words
from errbound.guarantee.graded import Count
from errbound.guarantee.tally import Ones, Positive
from errbound.wording import quoted

Quantity = Literal["recall", "false-positive rate", "precision", "error", "coverage"]


class Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    threshold: float
    mistakes: Rate  # among the rows that the quantity is about


class FixedSequence(Evidence, frozen=True, kw_only=True, tag="threshold by fixed sequence"):
    """A single test on rows is stored as `n` and `mistakes`, and anything else as `steps`."""

    quantity: Quantity
    positive: str | UnsetType = UNSET
    target: float
    threshold: float
    candidates: Positive
    n: Positive | UnsetType = UNSET
    mistakes: Count | UnsetType = UNSET
    steps: Annotated[tuple[Step, ...], msgspec.Meta(min_length=1)] | UnsetType = UNSET

    @classmethod
    def passing(cls, steps: Sequence[Step], **fields: Any) -> Self:
        """Return the evidence of tests that all passed. The last one's threshold is kept."""
        threshold = steps[-1].threshold
        last = steps[-1].mistakes
        if len(steps) == 1 and isinstance(last, Ones) and last.n:
            return cls(threshold=threshold, n=last.n, mistakes=last.ones, **fields)
        return cls(threshold=threshold, steps=tuple(steps), **fields)

    @property
    def tests(self) -> tuple[Step, ...]:
        if self.steps is UNSET and self.n is not UNSET and self.mistakes is not UNSET:
            return (Step(self.threshold, Ones(self.mistakes, self.n)),)
        if self.steps is UNSET or self.steps[-1].threshold != self.threshold:
            raise ValueError("its threshold is not the last that was tested")
        return self.steps

    @property
    def rule(self) -> Literal[">=", ">"]:
        return ">" if self.quantity == "false-positive rate" else ">="

    @property
    def about(self) -> str:
        """Words that narrow the quantity, apart from the threshold."""
        if self.quantity == "error":
            return "among answered rows"
        if self.quantity == "coverage":
            return "of the prediction sets"
        if self.positive is UNSET:
            raise ValueError("it names no class")
        return f"of class {quoted(self.positive)}"

    @property
    def _where(self) -> str:
        if self.quantity == "coverage" and self.threshold == sys.float_info.max:
            return "that hold the likeliest class alone"
        score = "highest score" if self.quantity == "error" else "score"
        return f"at {score} {self.rule} {self.threshold!r}"

    def claim(self, delta: float) -> Claim:
        higher = is_score(self.quantity)
        nats = union_nats(self.candidates)
        rate = allowed_rate(self.quantity, self.target)
        last = self.tests[-1].mistakes
        if not all(proves(test.mistakes, rate, delta, nats) for test in self.tests):
            raise ValueError("so many mistakes do not prove the target")
        side: Literal["lower", "upper"] = "lower" if higher else "upper"
        union = union_words(candidates=self.candidates)
        if isinstance(last, Ones):
            unit = "row"
            observed = (last.n - last.ones if higher else last.ones) / last.n
        else:
            unit = "group"
            observed = 1 - last.mean() if higher else last.mean()
        return Claim(
            quantity=self.quantity,
            subject=f"{self.about} {self._where}",
            lower=at_least(self.target) if higher else 0.0,
            upper=1.0 if higher else rate,
            sides=side,
            higher_is_better=higher,
            delta=delta,
            n=last.n,
            unit=unit,
            observed=observed,
            theorem=f"fixed-sequence test with {tails_used(last)}{union}",
            delta_split=shares(delta, [side], self.candidates),
        )


def is_score(quantity: Quantity) -> bool:
    return quantity in ("recall", "precision", "coverage")


def allowed_rate(quantity: Quantity, target: float) -> float:
    """Return a rate of mistakes that is at least as strict as the decimal that was asked for."""
    if not 0 < target < 1:
        raise ValueError("its target is no share")
    return miss_rate(target) if is_score(quantity) else round_down(Fraction(repr(target)))
