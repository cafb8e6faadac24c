"""The one hold-out procedure: learn without a fold, count on it, and keep the best fold.

Fold k's model is a function of the other folds' units and the seed. Given those, its losses on
fold k are independent draws (see `split`) whose mean is its true loss, so its bound at delta / K
fails with probability at most delta / K. By the union bound all K hold together, however much
the folds' training rows overlap, and so any rule may pick among them: the lowest bound, the best
precision at a proven recall, the narrowest intervals. The model must be used as it is: refitting
it voids the certificate.

**A scikit-learn search** is certified by the same union, over candidates on one fold. Its M
candidates are a list that was fixed before any row was seen. Fitted on the training part alone,
they are M models that are independent of the validation part. Their bounds there at delta / M hold
together, so the winner is covered however it was picked. The search's own `best_estimator_` was
refitted on all rows and is not among them: the winner is fitted again on the training part, its
errors are counted afresh, and that model is the one returned.

Since the union covers any rule for picking, the split need not be the search's own. A shuffled
split with a fixed seed takes fixed positions, which fails on sorted rows. So it gives only the
sizes, and the rows are drawn by the keyed split. A split that the user lists is kept as it is. It
is refused if it parts a group or copies: the validation units that it left whole would be those
with few rows, which are no sample of all.

An adaptive search proposes candidates after seeing scores, so its list is not fixed, and a halving
search fits on subsamples that depend on them. Both are refused.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from errbound import bounds
from errbound.arrays import Bools, Ints
from errbound.bounds.rounding import round_up
from errbound.guarantee.certificate import Share
from errbound.guarantee.split import Fold, Part
from errbound.guarantee.tally import Tally, Total
from errbound.workers import Progress, Work, run_all


class Divisible(Protocol):
    def take(self, rows: Any, /) -> Self: ...


S = TypeVar("S", bound=Divisible)
M = TypeVar("M")
T = TypeVar("T")


class Subset(Generic[S]):
    """Whole units of a sample, in shuffled order. Unit u is the rows from `starts[u]` on."""

    def __init__(self, sample: S, part: Part) -> None:
        self._sample = sample
        self._rows = part.rows
        self.starts: Ints = part.starts

    def rows(self) -> S:
        """Return a copy. It is made on demand, so that the folds' copies need not all be held."""
        return self._sample.take(self._rows)

    def only(self, kept: Bools) -> "Subset[S]":
        """Return the rows of a mask, for a learner that leaves some out. A unit may vanish."""
        before = np.append(0, np.cumsum(kept))
        return Subset(self._sample, Part(self._rows[kept], np.unique(before[self.starts])))


class FoldModels(NamedTuple, Generic[M, T]):
    models: list[M]
    results: list[T]
    winner: int


def best_of_folds(
    sample: S,
    folds: Sequence[Fold],
    learn: Callable[[Subset[S], int], Work[M]],
    assess: Callable[[M, Subset[S]], T],
    pick: Callable[[list[T]], int],
    *,
    training: S | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> FoldModels[M, T]:
    """Return each fold's model, what `assess` found on its fold, and which one `pick` keeps.

    `learn` is handed a fold's training rows and its number, and nothing else. They come from
    `training`, if the user set a sample apart for that. Each claim that rests on `assess` must pay
    for the choice, with `union_nats(len(folds))`.
    """
    source = sample if training is None else training
    works = [learn(Subset(source, fold.training), k) for k, fold in enumerate(folds)]
    models = run_all(works, n_jobs, progress)
    results = [
        assess(model, Subset(sample, fold.certifying))
        for model, fold in zip(models, folds, strict=True)
    ]
    return FoldModels(models, results, pick(results))


def fold_upper(tally: Tally | Total, delta: float, folds: int) -> float:
    """Bound one fold's mean loss, at its share of delta."""
    return round_up(tally.bound(True, delta, bounds.union_nats(folds)))


def lowest(tallies: Sequence[Tally | Total], delta: float) -> int:
    """Return the number of the fold whose bound is lowest."""
    return min(range(len(tallies)), key=lambda k: fold_upper(tallies[k], delta, len(tallies)))


def fold_shares(delta: float, folds: int) -> tuple[Share, ...]:
    shares = bounds.split_delta(delta, [1] * folds)
    return tuple(Share(f"fold {k + 1}", share) for k, share in enumerate(shares))


def over_folds(theorem: str, folds: int) -> str:
    return f"{theorem}, union over {folds} folds" if folds > 1 else theorem
