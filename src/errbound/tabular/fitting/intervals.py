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
from errbound.tabular.fitting.holdout import fit_folds, fold_fields
from errbound.tabular.fitting.in_time import claimed
from errbound.tabular.fitting.learner import FoldResult
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.preparation import Choice
from errbound.tabular.fold_model import FoldModel
from errbound.tabular.learners.regression import Regression
from errbound.tabular.observed import Observed
from errbound.wording import counted
from errbound.workers import Progress, local_jobs

_DIGITS = 10_000  # a share that too few rows can prove is rounded down to so many parts


class Promise(NamedTuple):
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
    sample: Sample, method: Method, seed: int, progress: Progress | None, promise: Promise
) -> Choice:
    sizes = method.sizes(sample.units)
    terms = BoundOptions(method.delta, len(sizes))
    promise = promise._replace(coverage=_provable(promise.coverage, min(sizes), terms))

    def pick(found: list[Measured]) -> int:
        if promise.cap is None:
            return int(np.argmin([one.figures["width"] for one in found]))
        return int(np.argmin([one.evidence.claim(method.delta).upper for one in found]))

    assess = partial(_calibrate, promise, terms, method.n_jobs)
    results, found, winner = fit_folds(sample, method, seed, progress, assess, pick)
    model, kept = results[winner].model, found[winner]
    assert isinstance(model.core.rule, Regression)
    rule = msgspec.structs.replace(model.core.rule, radius=kept.radius)
    fields = fold_fields(sample, method, seed, [one.misses for one in found])
    return Choice(
        replace(model, core=msgspec.structs.replace(model.core, rule=rule)),
        [rung for result in results for rung in result.rungs],
        IntervalFold(fold=winner, kept=kept.evidence, measure=kept.evidence.measure, **fields),
        any(result.trimmed for result in results),
        Observed(
            by_fold=tuple(one.figures for one in found),
            guessing=guesses(claimed(sample, method.period)),
        ),
    )


def _calibrate(
    promise: Promise,
    terms: BoundOptions,
    n_jobs: int | None,
    result: FoldResult,
    held_out: Subset[Sample],
) -> Measured:
    rows, model = held_out.rows(), result.model
    estimates, groups = model.estimates(model.encode(rows.X), local_jobs(n_jobs)), _groups(rows)
    nats = union_nats(terms.candidates)
    radii = estimates.clear_radii(rows.y)
    cover = least_covering(radii, promise.coverage, terms.delta, nats=nats, groups=groups)
    if cover is None or math.isinf(cover.score):
        raise InputError(
            "no finite intervals can be proven to cover; look for a wild value of the target, or "
            "ask for a lower coverage"
        )
    view = IntervalView(rows.y, estimates.prediction, *estimates.interval(cover.score))
    return measure(view, cover.score, rows, held_out.starts, promise, terms)


def intervals_of(model: FoldModel, rows: Sample) -> IntervalView:
    return IntervalView(rows.y, *model.intervals(model.encode(rows.X)))


def measure(
    view: IntervalView,
    radius: float,
    rows: Sample,
    starts: Ints,
    promise: Promise,
    terms: BoundOptions,
) -> Measured:
    """Count on the answers themselves. Issuing and recounting both call this."""
    missed, errors, groups = ~view.covered, np.abs(view.truth - view.prediction), _groups(rows)
    weights = _weights(rows)
    figures = {
        "coverage": float(weights @ view.covered),
        "width": float(weights @ (view.upper - view.lower)),
        "mae": float(weights @ errors),
        "rmse": _root_mean_square(errors, weights),
    }
    evidence: Mean | FixedSequence
    if (cap := promise.cap) is None:
        step = Step(radius, rate_of(missed, np.ones(len(missed), bool), groups))
        evidence = FixedSequence.passing(
            [step], quantity="coverage", target=promise.coverage, candidates=terms.candidates
        )
    else:
        evidence = capped_error(errors, cap, groups, terms)
        figures["capped_mae"] = evidence.tallies[0].mean()
    return Measured(radius, fold_tally(missed, starts, rows.unit), evidence, figures)


def guesses(sample: Sample, cap: float = math.inf) -> dict[str, float]:
    """Return the errors of always guessing: the median for "mae", and the mean for "rmse"."""
    y, weights = sample.y, _weights(sample)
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
        return (
            None
            if period.units >= least
            else (
                f"too few {unit}s in the last period to prove a coverage of {coverage!r}: "
                f"{period.units:,}, where {least:,} are needed"
            )
        )

    def enough(total: int, count: int | None = folds) -> bool:
        sizes = fold_sizes(total, count)
        return min(sizes) >= units_to_cover(coverage, delta, nats=union_nats(len(sizes)))

    if units >= (least := max(LEAST_UNITS, folds or 0)) and enough(units):
        return None
    needed = bisect_left(range(2**62), True, max(units, least), key=enough)
    counts = range(2, min(folds or 0, units + 1)) if units >= LEAST_UNITS else ()
    fewer = max((count for count in counts if enough(units, count)), default=None)
    instead = f" with {folds} folds ({fewer} folds would do)" if fewer else ""
    return (
        f"too few {unit}s to prove a coverage of {coverage!r}: {counted(units, f'labelled {unit}')}"
        f", where {needed:,} are needed{instead}"
    )


def _provable(coverage: float, units: int, terms: BoundOptions) -> float:
    """Return the coverage, or less if so many units prove no more. No value decides it."""
    nats = union_nats(terms.candidates)
    if units >= units_to_cover(coverage, terms.delta, nats=nats):
        return coverage
    most = math.exp((math.log(terms.delta) - nats) / units) - 1e-9
    return max(math.floor(most * _DIGITS), 1) / _DIGITS


def _groups(rows: Sample) -> Ints | None:
    return np.unique(rows.unit_of_row, return_inverse=True)[1] if rows.unit == "group" else None


def _weights(rows: Sample) -> Floats:
    """Return weights of sum 1 under which the units count equally."""
    weights = 1 / np.bincount(rows.unit_of_row)[rows.unit_of_row]
    return np.asarray(weights / weights.sum())


def _root_mean_square(values: Floats, weights: Floats) -> float:
    from scipy import linalg

    return float(linalg.norm(values * np.sqrt(weights)))  # which neither overflows nor underflows
