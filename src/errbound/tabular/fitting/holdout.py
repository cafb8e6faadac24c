"""The default certificate: the best of K fold models, by the procedure in `guarantee.holdout`.

That hands the learner its training rows and nothing else, so all that remains to check here is
that losses are counted on the model that is returned, by the `predict` that users call. With a
goal, that is its rule's `decide` on the model's probabilities.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET

from errbound.arrays import Ints
from errbound.data.sample import Sample
from errbound.data.table import Categories
from errbound.goals.decision import Decision
from errbound.goals.goal import CalibrationData, Figures, Outcome, Scored
from errbound.goals.least_loss import LeastLoss
from errbound.guarantee.evidence.best_fold import BestFold, FoldTally, fold_tally
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import Histogram
from errbound.guarantee.holdout import FoldModels, Subset, best_of_folds, lowest
from errbound.guarantee.keys import shuffle_rows
from errbound.guarantee.split import PLAN
from errbound.tabular.fitting.in_time import period_fold
from errbound.tabular.fitting.learner import FoldResult, learn
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.preparation import Choice
from errbound.tabular.fold_model import Core, FoldModel, codes_in
from errbound.tabular.observed import Observed
from errbound.tabular.roles import without
from errbound.workers import Progress, local_jobs, one_thread

T = TypeVar("T")


class Counts(NamedTuple):
    errors: FoldTally
    by_class: Ints  # (2, classes): the rows that were found, and all the rows


class Assessed(NamedTuple):
    counts: Counts
    figures: Figures
    trial: CalibrationData | None = None
    outcome: Outcome | None = None


def certify_by_folds(
    sample: Sample, method: Method, seed: int, progress: Progress | None
) -> Choice:
    results, found, winner = fit_classifiers(sample, method, seed, progress)
    model, goal = results[winner].model, method.goal
    fields = fold_fields(sample, method, seed, [f.counts.errors for f in found])
    pooled = map(tuple, np.sum([f.counts.by_class for f in found], axis=0).T.tolist())
    observed = Observed(
        dict(zip(sample.labels.levels, pooled, strict=True)),
        tuple(f.figures for f in found if goal),
    )
    if goal is None:
        evidence = BestFold(**fields)
    elif (outcome := found[winner].outcome) is None:
        raise goal.shortfall([f.trial for f in found if f.trial], sample.units)
    else:
        core = msgspec.structs.replace(model.core, decision=Decision(goal, outcome.rule))
        model = replace(model, core=core)
        if isinstance(goal, LeastLoss):
            claims = [f.outcome.evidence.claim(method.delta) for f in found if f.outcome]
            fields["pooled"] = float(np.mean([claim.observed for claim in claims]))
        evidence = GoalFold(fold=winner, kept=outcome.evidence, **fields)
    rungs = [rung for result in results for rung in result.rungs]
    return Choice(model, rungs, evidence, any(result.trimmed for result in results), observed)


def fit_folds(
    sample: Sample,
    method: Method,
    seed: int,
    progress: Progress | None,
    assess: Callable[[FoldResult, Subset[Sample]], T],
    pick: Callable[[list[T]], int],
) -> FoldModels[FoldResult, T]:
    """Run the learner without each fold, for either kind of target."""
    if method.period:
        folds = [period_fold(sample, method.period, seed)]
    else:
        folds = shuffle_rows(sample, method.seed_to_shuffle(seed)).folds(method.folds)
    seeds = np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(len(folds))
    with one_thread():
        return best_of_folds(
            sample,
            folds,
            lambda training, k: learn(training, k, int(seeds[k]), method, len(folds)),
            assess,
            pick,
            training=without(sample, method.ignored),
            n_jobs=method.n_jobs,
            progress=progress,
        )


def fold_fields(
    sample: Sample, method: Method, seed: int, tallies: Sequence[FoldTally]
) -> dict[str, Any]:
    """Return the fields of `BestFold`, by which the folds can be found again."""
    return {
        "seed": method.seed_to_shuffle(seed),
        "unit": sample.unit,
        "units": sample.units,
        "losses": tuple(tally.total for tally in tallies),
        "rates": tuple(tally for tally in tallies if isinstance(tally, Histogram)) or UNSET,
        "folds": UNSET if method.folds is None else method.folds,
        "period": method.period or UNSET,
        "scope": method.period.scope(sample.unit) if method.period else UNSET,
    }


def fit_classifiers(
    sample: Sample, method: Method, seed: int, progress: Progress | None = None
) -> FoldModels[FoldResult, Assessed]:
    goal, folds = method.goal, len(method.sizes(sample.units))

    def assess(result: FoldResult, held_out: Subset[Sample]) -> Assessed:
        if goal is None:
            return Assessed(count_errors(result.model, held_out, method.n_jobs), {})
        rows = score_rows(result.model, held_out, method.n_jobs)
        trial = CalibrationData(
            result.pilot, rows, BoundOptions(method.delta, folds), recomputed=True
        )
        outcome = goal.calibrate(trial)
        said = outcome.rule.decide(rows.scores) if outcome else rows.scores.argmax(axis=1)
        counts = _count(Categories(said, rows.classes), rows.truth, held_out.starts, sample.unit)
        return Assessed(counts, goal.figures(outcome.rule, rows) if outcome else {}, trial, outcome)

    def pick(found: list[Assessed]) -> int:
        if goal is None:
            return lowest([f.counts.errors for f in found], method.delta)
        regrets = [
            goal.selection_score(f.outcome, f.figures, method.delta) if f.outcome else math.inf
            for f in found
        ]
        return int(np.argmin(regrets))

    return fit_folds(sample, method, seed, progress, assess, pick)


def guessing(sample: Sample, core: Core) -> float | None:
    """Return what a constant answer scores on the certified quantity, where that is a rival."""
    if core.decision is None:
        return sample.guessing()
    groups = sample.unit_of_row if sample.unit == "group" else None
    return core.decision.goal.guessing(sample.labels, groups)


def count_errors(
    model: FoldModel, held_out: Subset[Sample], n_jobs: int | None = None, plan: int = PLAN
) -> Counts:
    """A label that the model never saw is an error, and so is an abstention."""
    rows = held_out.rows()
    guess = model.predict(model.encode(rows.X), local_jobs(n_jobs))
    return _count(guess, rows.labels, held_out.starts, rows.unit, plan)


def score_rows(model: FoldModel, held_out: Subset[Sample], n_jobs: int | None = None) -> Scored:
    rows, sizes = held_out.rows(), np.diff(held_out.starts)
    scores = model.probabilities(model.encode(rows.X), local_jobs(n_jobs))
    groups = np.repeat(np.arange(len(sizes)), sizes) if rows.unit == "group" else None
    return Scored(scores, model.core.labels, rows.labels, groups)


def _count(
    guess: Categories, truth: Categories, starts: Ints, unit: str, plan: int = PLAN
) -> Counts:
    wrong = np.append(codes_in(truth.levels, guess.levels), -1)[guess.codes] != truth.codes
    codes = (truth.codes[~wrong], truth.codes)
    by_class = np.array([np.bincount(some, minlength=len(truth.levels)) for some in codes])
    return Counts(fold_tally(wrong, starts, unit, plan), by_class)
