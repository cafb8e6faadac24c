"""The whole learner on one fold's training rows, as tasks that may run side by side.

`prepare` encodes the rows. Each family then fits a ladder of settings. By default the best rungs
are mixed, and under a classical criterion one is picked.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from errbound.compiled import plain
from errbound.data.free_text import find_text
from errbound.data.rungs import Rung
from errbound.data.sample import Sample
from errbound.data.schema import ColumnSchema
from errbound.data.sparse_rows import stays_sparse, to_sparse
from errbound.data.table import Categories, Kinds, Table
from errbound.errors import InputError
from errbound.goals.goal import Scored
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.holdout import Subset
from errbound.guarantee.weighted import RowWeights
from errbound.tabular.criteria import picking
from errbound.tabular.families import FAMILIES, FittedPath, PathFitter, families_for
from errbound.tabular.fitted import Observed
from errbound.tabular.fitting.method import Method
from errbound.tabular.fold_model import Core, FoldModel, codes_in
from errbound.tabular.learners import boosting, forest, scout, sparse_ridge
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.encoding import Encoder, fit_encoder, fit_forms, without_outliers
from errbound.tabular.learners.kernel_machine import PlannedKernel
from errbound.tabular.learners.ladder import Ladder
from errbound.tabular.learners.logarithm import choose_transform, transformed
from errbound.tabular.learners.mixture import Mixture, mix
from errbound.tabular.learners.point import fit_rule
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.tabular.learners.regression import Regression
from errbound.tabular.learners.skewed import Rescaled, further_ladders
from errbound.tabular.learners.sparse_encoding import Forms, fit_sparse_encoder
from errbound.tabular.learners.text_scores import add_text_scores
from errbound.tabular.learners.training_set import TrainingSet, units_of
from errbound.tabular.learners.weighting import split_weights
from errbound.tabular.user_steps import (
    ESTIMATOR_COST,
    RawRows,
    fit_estimator,
    fit_preprocessor,
    passed_on,
    require_weights_taken,
    tabulated,
)
from errbound.workers import Task, Work, one_thread

_STRAY_SHARE = 0.02  # of the rows, that may be left out for being in rare classes
_LEAST_OF_A_CLASS = 3  # units
_SEARCHING = 0.8  # the share of a time limit that goes to the ladders
# What cannot be cut, in seconds for each cell. Timing it could let other rows have a say.
_ENCODING = 7e-7  # with the notices and the certificate
_FIRST_RUNG = 2.5e-7  # of one ladder
_FIRST_RUNG_ROWS = 30_000  # the most that a first rung reads
# The ladders that a short limit keeps longest, since each does well alone.
_SURE: list[PathFitter | None] = [sparse_ridge.fit_path, boosting.fit_path, forest.fit_path]


class Choice(NamedTuple):
    """The end of a search: the model that was kept, and the evidence for its certificate."""

    model: FoldModel
    rungs: list[Rung]
    evidence: BestFold | AllRows
    trimmed: bool  # by the time limit
    observed: Observed = Observed()
    selected: str | None = None  # the class whose rates segments would be compared by


class Prepared(NamedTuple):
    """Encoded training rows, and what was fitted to encode them."""

    preprocessor: Any
    kinds: Kinds
    labels: tuple[str, ...]
    encoder: Encoder
    training_set: TrainingSet
    rungs: tuple[Rung, ...] = ()  # that chose a numeric target's transform
    whole: TrainingSet | None = None  # the same rows, with the tails of a numeric target
    from_strings: tuple[ColumnSchema, ...] = ()


class FoldResult(NamedTuple):
    """What the learner returns for one fold."""

    model: FoldModel
    rungs: list[Rung]
    trimmed: bool  # by the time limit
    pilot: Scored | None = None  # for a goal


class _LadderToFit(NamedTuple):
    family: str
    fit_path: PathFitter | None = None  # None for a classical family
    cost: int = 1
    rows: TrainingSet | None = None  # if its target is not the training set's


def learn(
    training: Subset[Sample], fold: int, seed: int, method: Method, folds: int
) -> Work[FoldResult]:
    """Return a task for each ladder. The time limit is shared with the other `folds`."""
    training = rows_to_learn(training, method)
    prepared = prepare(training, method, seed, fold)
    rows = prepared.training_set

    wanted = _ladders_for(method, prepared)
    ladders = wanted
    seconds_left = max(method.seconds - _ENCODING * rows.x.size * folds, 0)
    if method.criterion == "auto":
        (for_this_fold,) = share_time(seconds_left, [1], folds, method.n_jobs)
        ladders = _affordable(wanted, for_this_fold, _FIRST_RUNG * rows.x[:_FIRST_RUNG_ROWS].size)
    limits = share_time(seconds_left, [ladder.cost for ladder in ladders], folds, method.n_jobs)

    tasks = _estimator_tasks(training, fold, prepared, method)
    n_estimators = len(tasks)
    method = method._replace(preprocessor=None, estimators=())  # which the families do not need
    reserve: list[Task] = []
    in_reserve = _families_in_reserve(method, rows)
    for ladder, limit in zip(ladders, limits, strict=True):
        arguments = (fold, ladder, ladder.rows or rows, method, limit)
        queue = reserve if ladder.family in in_reserve else tasks
        queue.append(Task(_fit_ladder, arguments, ladder.cost))
    trimmed = len(ladders) < len(wanted)
    finish = partial(_assemble, prepared, method, n_estimators, trimmed)
    return Work(tasks, finish, reserve, partial(_calls_for_reserve, rows))


def _families_in_reserve(method: Method, rows: TrainingSet) -> tuple[str, ...]:
    """Return those that wait for the others' results. A user who names fewer gets them all."""
    usual = families_for("regression" if rows.regression else "classification")
    if not set(usual) <= set(method.families):
        return ()
    if rows.first_scored:
        if rows.outputs > 2:  # boosting's cost grows with the classes, and a forest's hardly does
            return ("kernel",)
        return ("kernel", "forest")
    if rows.ranking or rows.regression:  # which boosting helps even where a forest is far behind
        return ()
    if rows.layout.sizes:  # the label may follow a rule over categories
        return ()
    return ("boosting", "network")


def _calls_for_reserve(rows: TrainingSet, paths: Sequence[FittedPath]) -> bool:
    trials = [
        (path.rungs[trial.place].family, trial)
        for path in paths
        for predictor, trial in path.candidates
        if not isinstance(predictor, Rescaled)
    ]
    if not trials:
        return True
    leader = min((trial for _, trial in trials), key=lambda trial: trial.bits)
    if rows.first_scored:
        return scout.finds_more(leader, rows)
    forests = [trial for family, trial in trials if family == "forest"]
    return not forests or scout.keeps_up(forests[0], leader)


def rows_to_learn(training: Subset[Sample], method: Method) -> Subset[Sample]:
    """Leave out the rows of weight zero, and the classes that few units have.

    A model of such a class would describe its units. Where many rows are in small classes, or a
    goal may be about one, only the smallest go.
    """
    sample = training.rows()
    if sample.weights is not None and not sample.weights.all():
        if not sample.weights.any():
            raise InputError("a fold's training rows all have weight zero; give more rows a weight")
        training = training.only(sample.weights > 0)
        sample = training.rows()
    if sample.numbers is not None:
        return training
    codes = sample.labels.codes
    sharing = count_units(codes, units_of(training.starts))[codes]
    rare = sharing < SHARED_BY
    if method.goal or rare.mean() > _STRAY_SHARE:
        rare = sharing < _LEAST_OF_A_CLASS
    if rare.all() or not rare.any():
        return training
    return training.only(~rare)


def prepare(training: Subset[Sample], method: Method, seed: int, fold: int = 0) -> Prepared:
    """Fit all that comes before a ladder to some training rows: classes, preprocessor, encoding."""
    sample = training.rows()
    units = units_of(training.starts)
    allows_sparse = method.criterion == "auto"  # the classical families are dense
    preprocessor = None
    features = sample.X.for_model
    from_strings: tuple[ColumnSchema, ...] = ()
    if method.preprocessor is not None:
        preprocessor, features = fit_preprocessor(
            method.preprocessor, sample.X.raw, sample.y, allows_sparse
        )
        if not (allows_sparse and stays_sparse(features)):
            from_strings = passed_on(method.from_strings, sample.X.raw, features)
            features = tabulated(features, None, from_strings, sample.na, preprocessed=True)
    elif method.estimators and method.families and not stays_sparse(sample.X.raw):
        from_strings = method.from_strings
        features = tabulated(sample.X.raw, None, from_strings, sample.na, preprocessed=False)

    labels: tuple[str, ...] = ()
    y = sample.numbers
    if y is None:
        levels = sample.labels.levels
        labels = tuple(sorted(levels[code] for code in np.unique(sample.labels.codes)))
        y = codes_in(labels, levels)[sample.labels.codes]

    if not method.families:  # so the rows need be no table
        table = Table({})
        encoder = Encoder((), (), sample.na, shared_by=SHARED_BY)
        x = Forms(np.zeros((len(y), 0), np.float32))
    elif isinstance(features, Table):
        table = features
        text = find_text(table.with_gaps(sample.na), method.text)
        monotone = method.monotone.columns if method.monotone else ()
        encoder, x = fit_forms(table, units, sample.na, text, allows_sparse, monotone)
    else:
        if sample.X.raw is not None:
            features = to_sparse(features, sample.na)
        wide = fit_sparse_encoder(features, units)
        table, matrix = wide(features)
        table = without_outliers(table.with_gaps(sample.na), units)
        encoder = fit_encoder(table, units, sample.na, wide)
        x = Forms(encoder(table), matrix)

    weighting = split_weights(sample.weights, y if labels else None, units)
    training_set = TrainingSet(
        x.dense,
        y,
        training.starts,
        encoder.layout,
        seed,
        x.sparse,
        weights=weighting.rows,
        class_shift=weighting.classes,
        ranking=method.ranking and len(labels) == 2,
    )
    rungs: tuple[Rung, ...] = ()
    if sample.numbers is not None:
        training_set, rungs = choose_transform(training_set, fold)
    encoder, training_set = add_text_scores(encoder, training_set)
    training_set = replace(training_set, origins=encoder.origins())
    if method.monotone:
        training_set = replace(training_set, directions=method.monotone.directions(encoder, labels))
    whole = None
    if sample.numbers is not None:
        whole = transformed(replace(training_set, y=y), tails=True)
    return Prepared(
        preprocessor, table.kinds, labels, encoder, training_set, rungs, whole, from_strings
    )


def _ladders_for(method: Method, prepared: Prepared) -> list[_LadderToFit]:
    if method.criterion != "auto":
        return [_LadderToFit(family) for family in method.families]
    rows = prepared.training_set
    ladders = [
        _LadderToFit(family, fit_path, cost)
        for family in method.families
        for fit_path, cost in FAMILIES[family].paths.items()
        if fit_path is not sparse_ridge.fit_path or rows.sparse is not None
    ]
    if prepared.whole is not None:
        further = further_ladders(rows, prepared.whole, method.prediction)
        ladders += [_LadderToFit(*one) for one in further if one.family in method.families]
    return ladders


def _affordable(
    ladders: list[_LadderToFit], seconds: float, first_rung: float
) -> list[_LadderToFit]:
    """Keep one ladder, and as many more as have their first rungs paid by half of the time."""

    def rank(ladder: _LadderToFit) -> int:
        return _SURE.index(ladder.fit_path) if ladder.fit_path in _SURE else len(_SURE)

    kept = [
        ladder
        for count, ladder in enumerate(sorted(ladders, key=rank), 1)
        if count == 1 or count * first_rung <= seconds / 2
    ]
    return [ladder for ladder in ladders if ladder in kept]


def _estimator_tasks(
    training: Subset[Sample], fold: int, prepared: Prepared, method: Method
) -> list[Task]:
    if not method.estimators:
        return []
    sample = training.rows()
    rows = prepared.training_set
    groups = rows.unit_of_row if method.grouped else None
    weights = None
    if rows.population_weights is not None:
        require_weights_taken(method.estimators)
        weights = sample.weights
    raw = RawRows(sample.X.raw, sample.y, groups, rows.transform or prepared.labels, weights)
    return [
        Task(fit_estimator, (fold, place, estimator, raw, rows), ESTIMATOR_COST)
        for place, estimator in enumerate(method.estimators)
    ]


def share_time(seconds: float, costs: Sequence[int], folds: int, n_jobs: int | None) -> list[float]:
    """Divide a time limit among one fold's ladders, before any fold has run."""
    from joblib import effective_n_jobs

    each_fold = _SEARCHING * seconds * effective_n_jobs(n_jobs) / folds
    return [min(each_fold * cost / sum(costs), _SEARCHING * seconds) for cost in costs]


def _fit_ladder(
    fold: int, ladder: _LadderToFit, rows: TrainingSet, method: Method, seconds: float
) -> FittedPath | picking.ScoredFamily:
    # Arrays that come from another process are read-only, and would be compiled for anew.
    rows = replace(rows, x=plain(rows.x), y=plain(rows.y), starts=plain(rows.starts))
    with one_thread():
        if ladder.fit_path:
            return _fit_family(fold, ladder.family, ladder.fit_path, rows, seconds)
        encoded = picking.rows_of(rows)
        return picking.score_family(fold, ladder.family, method, encoded, seconds=seconds)


def _assemble(
    prepared: Prepared, method: Method, n_estimators: int, trimmed: bool, paths: Sequence[Any]
) -> FoldResult:
    """Make the fold's model from its fitted ladders. The user's estimators come first in them."""
    rows = prepared.training_set
    rule: Mixture | Regression | Single | None
    if method.criterion == "auto":
        rule, rungs = _combine(paths, prepared, method)
    else:
        _, rule, rungs = picking.pick(paths, picking.rows_of(rows))
    rule = rule or Mixture(rows.log_prior, ())
    pilot = None
    if method.goal and not isinstance(rule, Regression):
        pilot = _pilot_scores(rule, prepared.labels, paths, rows, method.grouped)
        weights = rows.population_weights
        if method.weighted and weights is not None:
            weights = weights[rows.first_scored :]
            pilot = replace(pilot, row_weights=RowWeights(weights, float(weights.max())))
    if not isinstance(rule, Single):
        with one_thread():
            rule = refit_kernels(rule, rows)
    columns = tuple(prepared.kinds.items())
    core = Core(
        columns,
        prepared.labels,
        prepared.encoder,
        rule,
        monotone=method.monotone,
        visible=method.visible,
        from_strings=prepared.from_strings,
    )
    estimators = tuple(
        paths[place].estimator if place in core.supplied else None for place in range(n_estimators)
    )
    return FoldResult(
        FoldModel(prepared.preprocessor, core, estimators),
        [*prepared.rungs, *rungs],
        trimmed or any(path.trimmed for path in paths),
        pilot,
    )


def _fit_family(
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
            share = member.weight / total if total else 1 / len(members)
            kernel = member.predictor.refit(training_set, share)
            members[place] = structs.replace(member, predictor=kernel)
    return structs.replace(rule, members=tuple(members))


def _combine(
    paths: Sequence[FittedPath], prepared: Prepared, method: Method
) -> tuple[Mixture | Regression, list[Rung]]:
    """Return the mixture, and all the rungs with their shares in it."""
    offered = [(path.rungs, candidate) for path in paths for candidate in path.candidates]
    candidates = [candidate for _, candidate in offered]
    rows, whole = prepared.training_set, prepared.whole
    mixture: Mixture | Regression
    if whole is None:
        mixture, weights = mix(candidates, rows)
    else:
        mixture, weights = fit_rule(candidates, rows, whole, method.prediction, method.coverage)
    for (rungs, candidate), weight in zip(offered, weights, strict=True):
        if weight:
            place = candidate.trial.place
            rungs[place] = replace(rungs[place], weight=float(weight / weights.sum()))
    return mixture, [rung for path in paths for rung in path.rungs]


def _pilot_scores(
    rule: Mixture | Single,
    labels: tuple[str, ...],
    paths: Sequence[Any],
    rows: TrainingSet,
    grouped: bool,
) -> Scored:
    """Return a rule's probabilities on its own training rows, from which a goal fixes its rule.

    A mixture's are out of sample. A classical rung has none such, which only costs power.
    """
    first = rows.first_scored
    if isinstance(rule, Mixture):
        offered = (c for path in paths for c in path.candidates) if rule.members else ()
        trials = {id(candidate.predictor): candidate.trial for candidate in offered}
        member_scores = (trials[id(member.predictor)].scores for member in rule.members)
        scores = rule.pool(member_scores, len(rows.y) - first)
    else:
        scores = rule.probabilities(rows.x[first:])
    units = rows.unit_of_row
    shares = np.bincount(rows.y, 1 / np.diff(rows.starts)[units]) / rows.units
    if rows.class_shift is not None:  # a rule divides the probabilities by the shares behind them
        shares = shares * np.exp(rows.class_shift)
        shares /= shares.sum()
    groups = units[first:] - units[first] if grouped else None
    return Scored(scores, labels, Categories(rows.y[first:], labels), groups, shares)
