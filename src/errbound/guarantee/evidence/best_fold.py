"""The error of the best of K fold models, from each one's errors. The argument is in `holdout`."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from errbound import bounds
from errbound.arrays import Bools, Ints
from errbound.data.vectors import UNIT
from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.graded import Histogram, HistogramBuilder
from errbound.guarantee.holdout import fold_shares, fold_upper, lowest, over_folds
from errbound.guarantee.period import Period
from errbound.guarantee.projection import Projection, along_chernoff, projected
from errbound.guarantee.split import IN_ORDER, LEAST_UNITS, PLAN, fold_sizes, require_known
from errbound.guarantee.tally import Ones, Seed, Total

FoldTally = Ones | Histogram | Total


class BestFold(Evidence, frozen=True, kw_only=True, tag="best of folds"):
    plan: int = PLAN
    seed: Seed
    unit: Literal["row", "group"]
    units: Annotated[int, msgspec.Meta(ge=LEAST_UNITS)]  # in the whole sample
    losses: tuple[float, ...]  # for each fold, the sum of its units' error rates
    rates: tuple[Histogram, ...] | UnsetType = UNSET  # each fold's groups' own, from plan 2 on
    folds: int | UnsetType = UNSET  # their number, if the user gave it
    period: Period | UnsetType = UNSET  # the one fold, if the units were split in time

    @property
    def sizes(self) -> list[int]:
        require_known(self.plan)
        if self.period:
            if self.period.units >= self.units or self.scope != self.period.scope(self.unit):
                raise ValueError("its claim is not about its last period")
            return [self.period.units]
        return fold_sizes(self.units, None if self.folds is UNSET else self.folds)

    @property
    def estimate(self) -> float:
        """The error pooled over the folds. The winning fold's own error is flattering."""
        return sum(self.losses) / sum(self.sizes)

    @property
    def tallies(self) -> list[FoldTally]:
        if len(self.losses) != len(self.sizes):
            raise ValueError(f"its plan has {len(self.sizes)} folds, not {len(self.losses)}")
        totals = list(zip(self.losses, self.sizes, strict=True))
        if self.unit == "row":
            return [Ones(errors, n) for errors, n in totals]  # type: ignore[arg-type]
        if self.plan == 1:
            return [Total(loss, n) for loss, n in totals]
        if [(h.total, h.n) for h in self.rates or () if h.span == UNIT] != totals:
            raise ValueError("its groups' error rates are not those of its folds")
        return list(self.rates or ())

    def uppers(self, delta: float) -> list[float]:
        return [fold_upper(tally, delta, len(self.sizes)) for tally in self.tallies]

    def winner(self, delta: float) -> int:
        return lowest(self.tallies, delta)

    def claim(self, delta: float) -> Claim:
        sizes = self.sizes
        winner = self.winner(delta)
        return Claim(
            quantity="error",
            upper=self.uppers(delta)[winner],
            delta=delta,
            n=sizes[winner],
            unit=self.unit,
            observed=self.losses[winner] / sizes[winner],
            theorem=over_folds(self.tallies[winner].theorem, len(sizes)),
            delta_split=fold_shares(delta, len(sizes)),
        )

    def project(self, delta: float) -> Projection | None:
        """Give every fold the pooled error, since the winner's own is flattering."""
        if self.period:  # more labels would be of another period
            return None
        if self.rates:
            return along_chernoff(self.claim(delta), self.units, self.estimate)

        def bound_at(factor: int) -> float:
            grown = replace(self, units=self.units * factor)
            losses = tuple(float(round(self.estimate * size)) for size in grown.sizes)
            return min(replace(grown, losses=losses).uppers(delta))

        return projected(self.claim(delta), self.estimate, self.units, bound_at)


def fold_tally(wrong: Bools, starts: Ints, unit: str, plan: int = PLAN) -> FoldTally:
    """Tally one fold's errors. Which theorem applies was declared with the groups."""
    n = len(starts) - 1
    if unit == "row":
        return Ones(total_loss(wrong, starts), n)  # type: ignore[arg-type]
    if plan == 1:
        return Total(total_loss(wrong, starts), n)
    rates = np.add.reduceat(wrong.astype(np.int64), starts[:-1]) / np.diff(starts)
    return HistogramBuilder(UNIT, roundings=1).add(rates).finish()


def total_loss(wrong: Bools, starts: Ints) -> float:
    """Return the sum of the units' error rates, which for single rows is the error count."""
    if len(starts) == len(wrong) + 1:
        return float(wrong.sum())
    errors = np.add.reduceat(wrong.astype(np.int64), starts[:-1])
    return bounds.group_total(errors.tolist(), np.diff(starts).tolist())


def assumptions(
    unit: str, unlabelled: bool, preprocessed: bool, period: Period | None = None
) -> tuple[str, ...]:
    """Return the assumptions of a fitted model's certificate."""
    drawn = (
        f"The {unit}s were drawn independently from the population where the model will be used."
    )
    lines = [
        *(period.assumptions(unit) if period else (drawn, IN_ORDER)),
        "Nothing was fitted to these rows upstream: no scaling, imputing, resampling or "
        "feature selection.",
        "The columns, their types, the options and the seed were not chosen by looking at these "
        "rows or at an earlier run on them.",
    ]
    if unit == "group":
        lines.append("Groups count equally: the claim is for their average, not for each one.")
    if unlabelled:
        lines.append("The rows without a label are like the rest; the claim covers only the rest.")
    if preprocessed:
        lines.append(
            "The preprocessor carries nothing fitted to these rows, and transforms each row "
            "on its own."
        )
    return tuple(lines)
