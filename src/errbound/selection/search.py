"""Running the whole learner once for each fold, and counting each model's errors on its fold."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from errbound import frames
from errbound.certify.folds import PLAN, Fold, Part, make_folds
from errbound.certify.holdout import HoldOut, certify_best_fold, total_loss
from errbound.learners.classical.single import Single
from errbound.learners.ladder import Rung
from errbound.learners.mixture import Mixture
from errbound.learners.study import Study
from errbound.selection import mixing, picking
from errbound.selection.fold_model import Core, FoldModel
from errbound.selection.method import Method
from errbound.selection.preparation import Choice, Prepared, Progress, prepare
from errbound.selection.sample import Sample
from errbound.workers import one_thread


class Outcome(NamedTuple):
    model: FoldModel
    rungs: list[Rung]
    loss: float


def certify_by_folds(
    sample: Sample,
    method: Method,
    preprocessor: Any,
    seed: int,
    n_jobs: int | None,
    progress: Progress,
) -> Choice:
    """Keep the fold model with the lowest bound."""
    folds = make_folds(sample.unit_of_row, seed)
    outcomes = search_folds(sample, folds, method, preprocessor, seed, n_jobs, progress)
    losses = tuple(outcome.loss for outcome in outcomes)
    counts = HoldOut(plan=PLAN, seed=seed, unit=sample.unit, units=sample.units, losses=losses)
    return Choice(
        outcomes[counts.winner(method.delta)].model,
        [rung for outcome in outcomes for rung in outcome.rungs],
        partial(certify_best_fold, counts, method.delta),
    )


def search_folds(
    sample: Sample,
    folds: Sequence[Fold],
    method: Method,
    preprocessor: Any,
    seed: int,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Return each fold's model, the rungs that it tried, and its loss on the fold."""
    report = progress or (lambda done, steps: None)
    families = method.families
    steps, outcomes = len(folds) * len(families), list[Outcome]()
    report(0, steps)
    with one_thread():
        seeds = np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(len(folds))
        prepared = [
            prepare(sample, fold.training, preprocessor, int(fold_seed))
            for fold, fold_seed in zip(folds, seeds, strict=True)
        ]
        climbs: list[Any] = []
        for climb in Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(_climb)(number, family, fold.study, method)
            for number, fold in enumerate(prepared)
            for family in families
        ):
            climbs.append(climb)
            report(len(outcomes) * len(families) + len(climbs), steps)
            if len(climbs) == len(families):
                number = len(outcomes)
                model, rungs = _assemble(prepared[number], climbs, method)
                loss = count_loss(model, sample, folds[number].certifying)
                outcomes.append(Outcome(model, rungs, loss))
                climbs = []
    return outcomes


def count_loss(model: FoldModel, sample: Sample, part: Part) -> float:
    wrong = model.wrong(frames.take_rows(sample.X, part.rows), sample.labels[part.rows])
    return total_loss(wrong, part.starts)


def _climb(fold: int, family: str, study: Study, method: Method) -> mixing.Climb | picking.Scored:
    with one_thread():
        if method.criterion == "auto":
            return mixing.climb_family(fold, family, study)
        return picking.score_family(fold, family, method, picking.rows_of(study))


def _assemble(
    fold: Prepared, climbs: Sequence[Any], method: Method
) -> tuple[FoldModel, list[Rung]]:
    rule: Mixture | Single | None
    if method.criterion == "auto":
        rule, rungs = mixing.combine(climbs, fold.study)
    else:
        _, rule, rungs = picking.pick(climbs, picking.rows_of(fold.study))
    rule = rule or Mixture(fold.study.log_prior, ())
    core = Core(tuple(fold.schema.items()), fold.labels, fold.encoder, rule)
    return FoldModel(fold.preprocessor, core), rungs
