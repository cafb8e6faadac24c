"""A goal's claim, for the one of K fold models that served it best.

Each fold's model and rule are tested on that fold at delta / K, so any of them may be kept (see
`holdout`). Only the kept fold's evidence is needed for that. The folds' plain errors, in which an
abstention counts as one, are kept as for any classifier, and nothing is claimed of them.
"""

from dataclasses import replace

from msgspec import UNSET, UnsetType

from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence.balanced import BalancedMean
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.graded import Count
from errbound.guarantee.holdout import fold_shares
from errbound.guarantee.projection import Projection, along_chernoff

GoalEvidence = Mean | BalancedMean | FixedSequence


class GoalFold(BestFold, frozen=True, kw_only=True, tag="goal on the best of folds"):
    fold: Count
    kept: GoalEvidence
    pooled: float | UnsetType = UNSET  # a mean's figure over all the folds; no bound depends on it

    def winner(self, delta: float) -> int:
        return self.fold

    def claim(self, delta: float) -> Claim:
        kept, folds = self.kept, len(self.tallies)
        if self.fold >= folds or kept.candidates != folds:
            raise ValueError(f"it does not pay for a choice among {folds} folds")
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
        if isinstance(self.kept, FixedSequence) or self.period:
            return None
        if len(self.sizes) == 1:
            return along_chernoff(self.claim(delta), self.units)
        if self.pooled is UNSET:  # the kept fold's own figure would flatter
            return None
        return along_chernoff(self.claim(delta), self.units, self.pooled)
