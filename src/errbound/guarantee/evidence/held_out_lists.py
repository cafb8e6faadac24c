"""A reranker's loss on held-out lists. The argument is in `holdout`.

Where the certifying lists were given apart from the training lists, there is one fold. A list's
loss is that of the worst candidate that ties for the top. The winner's is no greater, so the
claim holds for any tie rule.
"""

from fractions import Fraction
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from errbound import bounds
from errbound.bounds.rounding import round_down
from errbound.guarantee.certificate import Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.graded import Count
from errbound.guarantee.holdout import fold_shares, fold_upper, over_folds
from errbound.guarantee.projection import Projection, along_chernoff
from errbound.guarantee.split import IN_ORDER, PLAN, fold_sizes, require_known
from errbound.guarantee.tally import Positive, Seed, Tally


class ListFold(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Which units certified the model."""

    plan: int = PLAN
    seed: Seed
    unit: Literal["list", "group"]
    units: Positive  # in the whole sample or, if `apart`, among the certifying lists
    apart: bool
    fold: Count

    @property
    def sizes(self) -> list[int]:
        require_known(self.plan)
        return [self.units] if self.apart else fold_sizes(self.units)

    def claim(self, n: int, delta: float, theorem: str, **fields: Any) -> Claim:
        """Return a claim on this fold that pays for the others."""
        folds = len(self.sizes)
        if self.fold >= folds or n != self.sizes[self.fold]:
            raise ValueError("its count of units is not that of its fold")
        shares = fold_shares(delta, folds) if folds > 1 else (Share("the held-out lists", delta),)
        theorem = over_folds(theorem, folds)
        return Claim(
            delta=delta, n=n, unit=self.unit, theorem=theorem, delta_split=shares, **fields
        )


class HeldOutLists(Evidence, frozen=True, kw_only=True, tag="held-out lists"):
    split: ListFold
    losses: Tally
    # The mean loss over all the folds, if there are several. No bound depends on it.
    pooled: Annotated[float, msgspec.Meta(ge=0, le=1)] | UnsetType = UNSET

    def claim(self, delta: float) -> Claim:
        if self.losses.span != (0, 1):
            raise ValueError("its losses have the wrong range")
        return self.split.claim(
            self.losses.n,
            delta,
            self.losses.theorem,
            quantity="loss",
            subject="of the top candidate",
            upper=fold_upper(self.losses, delta, len(self.split.sizes)),
            observed=self.losses.mean(),
        )

    def project(self, delta: float) -> Projection | None:
        """Start from the pooled loss, since the kept fold's own is flattering."""
        if len(self.split.sizes) == 1:
            return along_chernoff(self.claim(delta), self.split.units)
        if self.pooled is UNSET:
            return None
        return along_chernoff(self.claim(delta), self.split.units, self.pooled)


class Disagreements(msgspec.Struct, frozen=True, tag="disagreements", tag_field="kind"):
    n: Positive
    only_base_errs: Count
    only_model_errs: Count


class ListGain(Evidence, frozen=True, kw_only=True, tag="gain on lists"):
    """The base ranking's loss minus a reranker's, on the lists that certified the reranker.

    It has a delta of its own. As in `holdout`, that is shared among the folds, so it holds for the
    winner however that was picked.
    """

    split: ListFold
    gains: Disagreements | Tally

    def claim(self, delta: float) -> Claim:
        gains = self.gains
        folds = len(self.split.sizes)
        if isinstance(gains, Disagreements):
            worse = gains.only_model_errs
            better = gains.only_base_errs
            level = round_down(Fraction(delta) / folds)
            lower = 0.0 - bounds.paired_upper(worse, better, gains.n, level)
            theorem = "exact binomial bound"
            observed = (better - worse) / gains.n
        elif gains.span != (-1, 1):
            raise ValueError("its gains have the wrong range")
        else:
            lower = round_down(gains.bound(False, delta, bounds.union_nats(folds)))
            theorem = gains.theorem
            observed = gains.mean()
        return self.split.claim(
            gains.n,
            delta,
            f"paired {theorem}",
            quantity="gain",
            subject="over the base ranking",
            lower=lower,
            sides="lower",
            range=(-1.0, 1.0),
            higher_is_better=True,
            observed=observed,
        )


def assumptions(unit: str, apart: bool) -> tuple[str, ...]:
    """Return the assumptions of a reranker's certificate."""
    which = "certifying " if apart else ""
    also = ", and independently of the training lists" if apart else ""
    lines = [
        f"The {which}{unit}s were drawn independently from the population where the model will be "
        f"used{also}.",
        IN_ORDER,
        f"The candidates, their features and base scores come from a system that was not fitted to "
        f"the {which}lists, and no list was dropped or mended for its losses.",
        "The loss, the options and the seed were not chosen by looking at these lists or at an "
        "earlier run on them.",
    ]
    if unit == "group":
        lines.append("Groups count equally: the claim is for their average, not for each one.")
    return tuple(lines)
