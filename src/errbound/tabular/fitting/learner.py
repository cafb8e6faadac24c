"""The whole learner on one fold's training rows, as tasks that may run side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from errbound.compiled import plain
from errbound.data.rungs import Rung
from errbound.data.sample import Sample
from errbound.goals.goal import Scored
from errbound.guarantee.holdout import Subset
from errbound.tabular.criteria import picking
from errbound.tabular.families import FAMILIES, PathFitter
from errbound.tabular.fitting import mixing
from errbound.tabular.fitting.method import Method
from errbound.tabular.fitting.own_estimators import COST, RawRows, fit_estimator
from errbound.tabular.fitting.pilot import pilot_scores
from errbound.tabular.fitting.preparation import Prepared, prepare, without_rare_classes
from errbound.tabular.fold_model import Core, FoldModel
from errbound.tabular.learners import boosting, forest, sparse_ridge
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.mixture import Mixture
from errbound.tabular.learners.regression import Regression
from errbound.tabular.learners.training_set import TrainingSet
from errbound.workers import Task, Work, one_thread

_Ladder = tuple[str, PathFitter | None, int]  # its family, what fits it, and its cost

_SEARCHING = 0.8  # the share of a time limit that goes to the ladders
# What cannot be cut, in seconds for each cell. Timing it could let other rows have a say.
_ENCODING = 7e-7  # with the notices and the certificate
_FIRST_RUNG, _FIRST_RUNG_ROWS = 2.5e-7, 30_000  # of one ladder, which reads no more rows for it
# The ladders that a short limit keeps longest, since each does well alone.
_SURE: list[PathFitter | None] = [sparse_ridge.fit_path, boosting.fit_path, forest.fit_path]


class FoldResult(NamedTuple):
    model: FoldModel
    rungs: list[Rung]
    trimmed: bool  # by the time limit
    pilot: Scored | None = None  # for a goal


def learn(
    training: Subset[Sample], fold: int, seed: int, method: Method, folds: int
) -> Work[FoldResult]:
    """Return a task for each ladder. The time limit is shared with the other `folds`."""
    mixed = method.criterion == "auto"
    training = without_rare_classes(training, method)
    prepared = prepare(training, method, seed, fold)
    rows = prepared.training_set
    ladders: list[_Ladder] = [(n, None, 1) for n in method.families]
    if mixed:
        ladders = [
            (name, fit_path, cost)
            for name in method.families
            for fit_path, cost in FAMILIES[name].paths.items()
            if fit_path is not sparse_ridge.fit_path or rows.sparse is not None
        ]
    left, wanted = max(method.seconds - _ENCODING * rows.x.size * folds, 0), len(ladders)
    if mixed:
        (whole,) = share_time(left, [1], folds, method.n_jobs)
        ladders = _affordable(ladders, whole, _FIRST_RUNG * rows.x[:_FIRST_RUNG_ROWS].size)
    seconds = share_time(left, [cost for *_, cost in ladders], folds, method.n_jobs)
    own = _own_tasks(training, fold, prepared, method) if method.estimators else []
    method = method._replace(preprocessor=None, estimators=())  # which the families do not need
    tasks = [
        Task(_fit_ladder, (fold, family, fit_path, rows, method, limit), cost)
        for (family, fit_path, cost), limit in zip(ladders, seconds, strict=True)
    ]
    return Work([*own, *tasks], partial(_assemble, prepared, method, len(own), len(tasks) < wanted))


def _affordable(ladders: list[_Ladder], seconds: float, first_rung: float) -> list[_Ladder]:
    """Keep one ladder, and as many more as have their first rungs paid by half of the time."""
    ranked = sorted(ladders, key=lambda ladder: [*_SURE, ladder[1]].index(ladder[1]))
    kept = [one for n, one in enumerate(ranked) if not n or (n + 1) * first_rung <= seconds / 2]
    return [ladder for ladder in ladders if ladder in kept]


def _own_tasks(
    training: Subset[Sample], fold: int, prepared: Prepared, method: Method
) -> list[Task]:
    sample, rows = training.rows(), prepared.training_set
    groups = rows.unit_of_row if method.grouped else None
    raw = RawRows(sample.X, sample.y, groups, rows.transform or prepared.labels)
    return [
        Task(fit_estimator, (fold, place, estimator, raw, rows), COST)
        for place, estimator in enumerate(method.estimators)
    ]


def share_time(seconds: float, costs: Sequence[int], folds: int, n_jobs: int | None) -> list[float]:
    """Divide a time limit among one fold's ladders, before any fold has run."""
    from joblib import effective_n_jobs

    each_fold = _SEARCHING * seconds * effective_n_jobs(n_jobs) / folds
    return [min(each_fold * cost / sum(costs), _SEARCHING * seconds) for cost in costs]


def _fit_ladder(
    fold: int,
    family: str,
    fit_path: PathFitter | None,
    rows: TrainingSet,
    method: Method,
    seconds: float,
) -> mixing.FittedPath | picking.ScoredFamily:
    # Arrays that come from another process are read-only, and would be compiled for anew.
    rows = replace(rows, x=plain(rows.x), y=plain(rows.y), starts=plain(rows.starts))
    with one_thread():
        if fit_path:
            return mixing.fit_family(fold, family, fit_path, rows, seconds)
        return picking.score_family(fold, family, method, picking.rows_of(rows), seconds=seconds)


def _assemble(
    fold: Prepared, method: Method, own: int, fewer: bool, paths: Sequence[Any]
) -> FoldResult:
    """The first `own` paths are the user's estimators'. A time limit may have left `fewer`."""
    rule: Mixture | Regression | Single | None
    if method.criterion == "auto":
        rule, rungs = mixing.combine(paths, fold.training_set)
    else:
        _, rule, rungs = picking.pick(paths, picking.rows_of(fold.training_set))
    rule = rule or Mixture(fold.training_set.log_prior, ())
    pilot = None
    if method.goal and not isinstance(rule, Regression):
        pilot = pilot_scores(rule, fold.labels, paths, fold.training_set, method.grouped)
    if not isinstance(rule, Single):
        with one_thread():
            rule = mixing.refit_kernels(rule, fold.training_set)
    core = Core(tuple(fold.kinds.items()), fold.labels, fold.encoder, rule)
    estimators = tuple(paths[k].estimator if k in core.supplied else None for k in range(own))
    return FoldResult(
        FoldModel(fold.preprocessor, core, estimators),
        [*fold.rungs, *rungs],
        fewer or any(p.trimmed for p in paths),
        pilot,
    )
