"""A goal's claim, for the one of K fold models that served it best.

Each fold's model and rule are tested on that fold at delta / K, so any of them may be kept (see
`holdout`). Only the kept fold's evidence is needed for that. The folds' plain errors, in which an
abstention counts as one, are kept as for any classifier, and nothing is claimed of them.
"""

from dataclasses import replace

from msgspec import UNSET, UnsetType

from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence.auc import RankedGroups, RankedPairs
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.mean import BalancedMean, Mean
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.graded import Count
from errbound.guarantee.holdout import fold_shares
from errbound.guarantee.projection import Projection, along_chernoff

Counted = Mean | BalancedMean | RankedPairs | RankedGroups  # for a rule that other rows fixed
GoalEvidence = Counted | FixedSequence
CAPPED_ERROR = "mean absolute error"
UNCAPPED = (
    "An uncapped mean error cannot be certified: one row in a million, which no sample is likely "
    "to hold, could be wrong by enough to make it any size."
)


class GoalFold(BestFold, frozen=True, kw_only=True, tag="goal on the best of folds"):
    fold: Count
    kept: GoalEvidence
    pooled: float | UnsetType = UNSET  # a mean's figure over all the folds; no bound depends on it

    @property
    def averages_classes(self) -> bool:
        return self.kept.averages_classes

    @property
    def is_weighted(self) -> bool:
        return self.kept.is_weighted

    @property
    def assumes(self) -> tuple[str, ...]:
        return self.kept.assumes

    def winner(self, delta: float) -> int:
        return self.fold

    def claim(self, delta: float) -> Claim:
        kept = self.kept
        folds = len(self.tallies)
        if self.fold >= folds or kept.candidates != folds:
            raise ValueError(f"it is not corrected for a choice among {folds} folds")
        claim = kept.claim(delta)
        counts = [t.n for t in kept.tallies] if isinstance(kept, Mean) else [claim.n]
        if claim.unit != self.unit or max(counts) > self.sizes[self.fold]:
            raise ValueError(f"its counts are not of the {self.unit}s of its fold")
        return replace(
            claim,
            subject=kept.about if isinstance(kept, FixedSequence) else claim.subject,
            theorem=claim.theorem.replace("candidates", "folds"),
            delta_split=fold_shares(delta, folds),
        )

    def project(self, delta: float) -> Projection | None:
        """Start from the pooled figure. A target stays where it is, however many rows there are."""
        if not isinstance(self.kept, Mean) or self.is_weighted or self.period:
            return None
        if len(self.sizes) == 1:
            return along_chernoff(self.claim(delta), self.units)
        if self.pooled is UNSET:  # the kept fold's own figure would flatter
            return None
        return along_chernoff(self.claim(delta), self.units, self.pooled)


def capped_at(cap: float) -> str:
    return f"(each row's capped at {repr(float(cap)).removesuffix('.0')})"


class IntervalFold(GoalFold, frozen=True, kw_only=True, tag="intervals on the best of folds"):
    """A regressor's claim, for the kept one of K fold models. `GoalFold` pays for that choice.

    A fold's model fixes, without the fold, a nested interval about each prediction for every
    radius. A row's score is the least radius that covers it, and `covering` finds the radius that
    provably covers the share. Or the claim is a mean of absolute errors, each capped at a number
    declared beforehand.

    `losses` are each fold's rows outside their intervals.
    """

    kept: Mean | FixedSequence

    def claim(self, delta: float) -> Claim:
        claim = super().claim(delta)
        quantity = CAPPED_ERROR if isinstance(self.kept, Mean) else "coverage"
        is_whole = claim.n == self.sizes[self.fold] or (self.is_weighted and not claim.n)
        if claim.quantity != quantity or not is_whole:
            raise ValueError("it is not a regressor's claim on the whole of its fold")
        if isinstance(self.kept, Mean):
            low, cap = claim.range
            if (low, self.kept.subject, claim.sides) != (0, capped_at(cap), "upper"):
                raise ValueError("its words are not those of its cap")
            return claim
        theorem = claim.theorem.replace("fixed-sequence test", "order statistic")
        return replace(claim, subject="of the predicted intervals", theorem=theorem)
