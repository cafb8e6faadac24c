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
from errbound.data.sample import InputRows, Sample
from errbound.data.table import Categories
from errbound.goals.decision import Decision
from errbound.goals.goal import CalibrationData, Figures, Outcome, Scored
from errbound.goals.least_loss import LeastLoss
from errbound.goals.rules import Likeliest
from errbound.guarantee.evidence.best_fold import BestFold, FoldTally, fold_tally
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import Histogram
from errbound.guarantee.holdout import FoldModels, Subset, best_of_folds, lowest
from errbound.guarantee.keys import shuffle_rows
from errbound.guarantee.split import PLAN
from errbound.tabular.fitted import Observed, Ranking
from errbound.tabular.fitting.in_time import period_fold
from errbound.tabular.fitting.learner import Choice, FoldResult, learn
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.ranking import Probabilities, summarise_ranking
from errbound.tabular.fitting.weights import claim_weights, counting_weights
from errbound.tabular.fold_model import Core, FoldModel, codes_in
from errbound.tabular.learners.classical.single import Single
from errbound.workers import Progress, local_jobs, one_thread

T = TypeVar("T")


class Counts(NamedTuple):
    errors: FoldTally
    by_class: Ints  # (2, classes): the rows that were predicted rightly, and all the rows


class Assessed(NamedTuple):
    """How one fold's model did on that fold. The figures, calibration and outcome are a goal's."""

    counts: Counts
    figures: Figures
    calibration: CalibrationData | None = None
    outcome: Outcome | None = None
    probabilities: Probabilities | None = None  # with two classes


def certify_by_folds(
    sample: Sample, method: Method, seed: int, progress: Progress | None
) -> Choice:
    """Fit a classifier without each fold, and keep the best with the evidence of all."""
    method = method.with_folds_for(sample.units)
    results, folds, winner = fit_classifiers(sample, method, seed, progress)
    model = results[winner].model
    goal = method.goal
    fields = fold_fields(sample, method, seed, [fold.counts.errors for fold in folds])
    if goal is None:
        evidence = BestFold(**fields)
    else:
        outcome = folds[winner].outcome
        if outcome is None:
            raise goal.shortfall(
                [fold.calibration for fold in folds if fold.calibration], sample.units
            )
        core = msgspec.structs.replace(model.core, decision=Decision(goal, outcome.rule))
        model = replace(model, core=core)
        if isinstance(goal, LeastLoss):
            claims = [fold.outcome.evidence.claim(method.delta) for fold in folds if fold.outcome]
            fields["pooled"] = float(np.mean([claim.observed for claim in claims]))
        kept = outcome.evidence
        evidence = GoalFold(fold=winner, kept=kept, measure=kept.measure, **fields)

    right, rows = np.sum([fold.counts.by_class for fold in folds], axis=0).tolist()
    observed = Observed(
        by_class=dict(zip(sample.labels.levels, zip(right, rows, strict=True), strict=True)),
        by_fold=() if goal is None else tuple(fold.figures for fold in folds),
        ranking=_ranking(folds, method.positive),
    )
    rungs = [rung for result in results for rung in result.rungs]
    return Choice(model, rungs, evidence, any(result.trimmed for result in results), observed)


def _ranking(folds: Sequence[Assessed], positive: str | None) -> Ranking | None:
    probabilities = [fold.probabilities for fold in folds if fold.probabilities is not None]
    return None if positive is None else summarise_ranking(probabilities, positive)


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
            training=_to_learn_from(sample, method),
            n_jobs=method.n_jobs,
            progress=progress,
        )


def _to_learn_from(sample: Sample, method: Method) -> Sample:
    if method.visible is None:
        return sample.without(method.ignored)
    return replace(sample, X=InputRows(raw=method.visible.select(sample.X.raw)))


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
    """Return each fold's classifier, how it did, and the one to keep."""
    goal = method.goal
    options = BoundOptions(method.delta, len(method.sizes(sample.units)))

    positive = method.positive if len(sample.classes) == 2 else None

    def assess(result: FoldResult, held_out: Subset[Sample]) -> Assessed:
        model = result.model
        if goal is None and positive is None:
            return Assessed(count_errors(model, held_out, method.n_jobs), {})
        rows = score_rows(model, held_out, method.n_jobs)
        calibration = None
        outcome = None
        figures = {}
        if goal is not None:
            calibration = CalibrationData(result.pilot, rows, options, recomputed=True)
            outcome = goal.calibrate(calibration)
            figures = goal.figures(outcome.rule, rows) if outcome else {}
        if goal is None and isinstance(model.core.rule, Single):  # which decides by its own scores
            counts = count_errors(model, held_out, method.n_jobs)
        else:
            codes = (outcome.rule if outcome else Likeliest()).decide(rows.scores)
            predicted = Categories(codes, rows.classes)
            counts = _count(predicted, rows.truth, held_out.starts, sample.unit)
        probabilities = None
        if positive is not None and len(rows.classes) == 2:
            weights = None if sample.weights is None else held_out.rows().weights
            probabilities = Probabilities.of(rows, positive, weights)
        return Assessed(counts, figures, calibration, outcome, probabilities)

    def pick(folds: list[Assessed]) -> int:
        if goal is None:
            return lowest([fold.counts.errors for fold in folds], method.delta)
        scores = [
            goal.selection_score(fold.outcome, fold.figures, method.delta)
            if fold.outcome
            else math.inf
            for fold in folds
        ]
        return int(np.argmin(scores))

    return fit_folds(sample, method, seed, progress, assess, pick)


def guessing(sample: Sample, core: Core) -> float | None:
    """Return what a constant answer scores on the certified quantity, where that is a rival."""
    if core.decision is None:
        return sample.guessing()
    return core.decision.goal.guessing(sample.labels, counting_weights(sample))


def count_errors(
    model: FoldModel, held_out: Subset[Sample], n_jobs: int | None = None, plan: int = PLAN
) -> Counts:
    """Count a model's errors. A label that it never saw is one, and so is an abstention."""
    rows = held_out.rows()
    predicted = model.predict(model.encode(rows.X), local_jobs(n_jobs))
    return _count(predicted, rows.labels, held_out.starts, rows.unit, plan)


def score_rows(model: FoldModel, held_out: Subset[Sample], n_jobs: int | None = None) -> Scored:
    """Return a model's probabilities on held-out rows, as a goal takes them."""
    rows = held_out.rows()
    sizes = np.diff(held_out.starts)
    scores = model.probabilities(model.encode(rows.X), local_jobs(n_jobs))
    groups = np.repeat(np.arange(len(sizes)), sizes) if rows.unit == "group" else None
    return Scored(scores, model.core.labels, rows.labels, groups, row_weights=claim_weights(rows))


def _count(
    predicted: Categories, truth: Categories, starts: Ints, unit: str, plan: int = PLAN
) -> Counts:
    wrong = np.append(codes_in(truth.levels, predicted.levels), -1)[predicted.codes] != truth.codes
    right = np.bincount(truth.codes[~wrong], minlength=len(truth.levels))
    rows = np.bincount(truth.codes, minlength=len(truth.levels))
    return Counts(fold_tally(wrong, starts, unit, plan), np.array([right, rows]))
