"""A regressor's certificate, by the same folds as a classifier's.

Each fold's model gets its radius from its own fold, and the narrowest is kept; with a cap, the one
with the lowest bound. Coverage is counted by `Estimates.interval`, which `predict_interval` calls.
"""

import math
from bisect import bisect_left
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import union_nats
from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.guarantee.covering import least_covering, rate_of, units_to_cover
from errbound.guarantee.evidence.best_fold import FoldTally, fold_tally
from errbound.guarantee.evidence.goal_fold import IntervalFold
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.threshold import FixedSequence, Step
from errbound.guarantee.holdout import Subset
from errbound.guarantee.period import Period
from errbound.guarantee.split import LEAST_UNITS, fold_sizes
from errbound.report.views import IntervalView
from errbound.tabular.answers import capped_error
from errbound.tabular.fitted import Observed
from errbound.tabular.fitting.holdout import fit_folds, fold_fields
from errbound.tabular.fitting.in_time import claimed
from errbound.tabular.fitting.learner import Choice, FoldResult
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.weights import claim_weights, counting_weights
from errbound.tabular.fold_model import FoldModel
from errbound.tabular.learners.regression import Regression
from errbound.wording import counted
from errbound.workers import Progress, local_jobs

_DIGITS = 10_000  # a share that too few rows can prove is rounded down to so many parts


class IntervalTarget(NamedTuple):
    """What the user asks to have certified."""

    coverage: float
    cap: float | None = None


class Measured(NamedTuple):
    """One fold's model, with its radius, on that fold."""

    radius: float
    misses: FoldTally
    evidence: Mean | FixedSequence
    figures: dict[str, float]


def certify_intervals(
    sample: Sample, method: Method, seed: int, progress: Progress | None, target: IntervalTarget
) -> Choice:
    """Fit a regressor without each fold, size its intervals there, and keep the best."""
    sizes = method.sizes(sample.units)
    options = BoundOptions(method.delta, len(sizes))
    target = target._replace(coverage=_provable(target.coverage, min(sizes), options))

    def pick(folds: list[Measured]) -> int:
        if target.cap is None:
            return int(np.argmin([fold.figures["width"] for fold in folds]))
        return int(np.argmin([fold.evidence.claim(method.delta).upper for fold in folds]))

    assess = partial(_calibrate, target, options, method.n_jobs)
    results, folds, winner = fit_folds(sample, method, seed, progress, assess, pick)
    model = results[winner].model
    kept = folds[winner]
    assert isinstance(model.core.rule, Regression)
    rule = msgspec.structs.replace(model.core.rule, radius=kept.radius)
    fields = fold_fields(sample, method, seed, [fold.misses for fold in folds])
    if target.cap is not None:
        errors = [fold.figures["capped_mae"] for fold in folds]
        fields["pooled"] = float(np.average(errors, weights=sizes))
    return Choice(
        replace(model, core=msgspec.structs.replace(model.core, rule=rule)),
        [rung for result in results for rung in result.rungs],
        IntervalFold(fold=winner, kept=kept.evidence, measure=kept.evidence.measure, **fields),
        any(result.trimmed for result in results),
        Observed(
            by_fold=tuple(fold.figures for fold in folds),
            guessing=guessing_errors(claimed(sample, method.period)),
        ),
    )


def _calibrate(
    target: IntervalTarget,
    options: BoundOptions,
    n_jobs: int | None,
    result: FoldResult,
    held_out: Subset[Sample],
) -> Measured:
    """Find the least radius that provably covers, on the model's own fold."""
    rows = held_out.rows()
    estimates = result.model.estimates(result.model.encode(rows.X), local_jobs(n_jobs))
    nats = union_nats(options.candidates)
    radii = estimates.clear_radii(rows.y)
    cover = least_covering(radii, target.coverage, options.delta, nats=nats, groups=rows.groups)
    if cover is None or math.isinf(cover.score):
        raise InputError(
            "no finite intervals can be proven to cover; look for a wild value of the target, or "
            "ask for a lower coverage"
        )
    lower, upper = estimates.interval(cover.score)
    view = IntervalView(rows.y, estimates.prediction, lower, upper)
    return measure(view, cover.score, rows, held_out.starts, target, options)


def intervals_of(model: FoldModel, rows: Sample) -> IntervalView:
    prediction, lower, upper = model.intervals(model.encode(rows.X))
    return IntervalView(rows.y, prediction, lower, upper)


def measure(
    view: IntervalView,
    radius: float,
    rows: Sample,
    starts: Ints,
    target: IntervalTarget,
    options: BoundOptions,
) -> Measured:
    """Count on the answers themselves. Issuing and recounting both call this."""
    missed = ~view.covered
    errors = np.abs(view.truth - view.prediction)
    groups = rows.groups
    weights = _weights(rows)
    figures = {
        "coverage": float(weights @ view.covered),
        "width": float(weights @ (view.upper - view.lower)),
        "mae": float(weights @ errors),
        "rmse": _root_mean_square(errors, weights),
        "predicted_mean": _mean_of_rows(view.prediction, rows),
        "true_mean": _mean_of_rows(view.truth, rows),
    }
    outside = (view.prediction < view.lower) | (view.prediction > view.upper)
    if outside.any():
        figures["outside"] = float(weights @ outside)
    evidence: Mean | FixedSequence
    if target.cap is None:
        step = Step(radius, rate_of(missed, np.ones(len(missed), bool), groups))
        evidence = FixedSequence.passing(
            [step], quantity="coverage", target=target.coverage, candidates=options.candidates
        )
    else:
        evidence = capped_error(errors, target.cap, groups, options, claim_weights(rows))
        figures["capped_mae"] = evidence.tallies[0].mean()
    return Measured(radius, fold_tally(missed, starts, rows.unit), evidence, figures)


def guessing_errors(sample: Sample, cap: float = math.inf) -> dict[str, float]:
    """Return the errors of always guessing: the median for "mae", and the mean for "rmse"."""
    y = sample.y
    weights = _weights(sample)
    median = np.quantile(y, 0.5, weights=weights, method="inverted_cdf")
    return {
        "mae": float(weights @ np.minimum(np.abs(y - median), cap)),
        "rmse": _root_mean_square(y - weights @ y, weights),
    }


def shortfall(
    units: int,
    unit: str,
    coverage: float,
    delta: float,
    folds: int | None,
    period: Period | None = None,
) -> str | None:
    """Say how many rows or groups a coverage needs, if that is more than there are."""
    if period:
        least = units_to_cover(coverage, delta)
        if period.units >= least:
            return None
        return (
            f"too few {unit}s in the last period to prove a coverage of {coverage!r}: "
            f"{period.units:,}, where {least:,} are needed"
        )

    def enough(total: int, count: int | None = folds) -> bool:
        sizes = fold_sizes(total, count)
        return min(sizes) >= units_to_cover(coverage, delta, nats=union_nats(len(sizes)))

    least = max(LEAST_UNITS, folds or 0)
    if units >= least and enough(units):
        return None
    needed = bisect_left(range(2**62), True, max(units, least), key=enough)
    counts = range(2, min(folds or 0, units + 1)) if units >= LEAST_UNITS else ()
    fewer = max((count for count in counts if enough(units, count)), default=None)
    instead = f" with {folds} folds ({fewer} folds would do)" if fewer else ""
    return (
        f"too few {unit}s to prove a coverage of {coverage!r}: {counted(units, f'labelled {unit}')}"
        f", where {needed:,} are needed{instead}"
    )


def _provable(coverage: float, units: int, options: BoundOptions) -> float:
    """Return the coverage, or less if so many units prove no more. No value decides it."""
    nats = union_nats(options.candidates)
    if units >= units_to_cover(coverage, options.delta, nats=nats):
        return coverage
    most = math.exp((math.log(options.delta) - nats) / units) - 1e-9
    return max(math.floor(most * _DIGITS), 1) / _DIGITS


def _weights(rows: Sample) -> Floats:
    """Return weights of sum 1 under which the rows count as they do in the claim."""
    weights = counting_weights(rows)
    return np.asarray(weights / weights.sum())


def _mean_of_rows(values: Floats, rows: Sample) -> float:
    """Return the total over the number of rows. A row counts by its weight, whatever its group."""
    if rows.weights is None or not rows.weights.any():
        return float(values.mean())
    return float(np.average(values, weights=rows.weights / rows.weights.max()))


def _root_mean_square(values: Floats, weights: Floats) -> float:
    from scipy import linalg

    return float(linalg.norm(values * np.sqrt(weights)))  # which neither overflows nor underflows
