"""The default learner: fit each family's ladder, and mix the best rungs."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import structs

from errbound.data.rungs import Rung
from errbound.tabular.families import FAMILIES, PathFitter
from errbound.tabular.learners import sparse_ridge
from errbound.tabular.learners.kernel_machine import PlannedKernel
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.mixture import Mixture, mix
from errbound.tabular.learners.regression import Regression, fit_regression
from errbound.tabular.learners.training_set import TrainingSet


class FittedPath(NamedTuple):
    rungs: list[Rung]
    candidates: list[Candidate]
    trimmed: bool = False  # by the time limit
    estimator: Any = None  # fitted, if it is one of the user's


def fit_family(
    fold: int, family: str, fit_path: PathFitter, training_set: TrainingSet, seconds: float
) -> FittedPath:
    """Fit one of a family's ladders. If it fails, it is listed and puts nothing forward."""
    if not training_set.varies or (
        training_set.layout.width == 0 and fit_path is not sparse_ridge.fit_path
    ):
        return FittedPath([], [])
    ladder = Ladder(fold, family, training_set, seconds)
    try:
        candidates = fit_path(training_set, ladder)
        for candidate in candidates:
            candidate.predictor.check(training_set.layout, training_set.outputs)
    except Exception as error:
        ladder.fail(FAMILIES[family].title, error)
        candidates = []
    return FittedPath(ladder.rungs, candidates, ladder.trimmed)


def refit_kernels(rule: Mixture | Regression, training_set: TrainingSet) -> Mixture | Regression:
    """Give the kernels that were kept their centres."""
    members: list[Any] = list(rule.members)
    total = sum(member.weight for member in members)
    for place, member in enumerate(members):
        if isinstance(member.predictor, PlannedKernel):
            members[place] = structs.replace(
                member, predictor=member.predictor.refit(training_set, member.weight / total)
            )
    return structs.replace(rule, members=tuple(members))


def combine(
    paths: Sequence[FittedPath], training_set: TrainingSet
) -> tuple[Mixture | Regression, list[Rung]]:
    """Return the mixture, and all the rungs with their shares in it."""
    offered = [
        (fit_path.rungs, candidate) for fit_path in paths for candidate in fit_path.candidates
    ]
    pool = fit_regression if training_set.regression else mix
    mixture, weights = pool([candidate for _, candidate in offered], training_set)
    for (rungs, candidate), weight in zip(offered, weights, strict=True):
        if weight:
            place, share = candidate.trial.place, float(weight / weights.sum())
            rungs[place] = dataclasses.replace(rungs[place], weight=share)
    return mixture, [rung for fit_path in paths for rung in fit_path.rungs]
