"""Running the whole learner once for each fold, and counting each model's errors on its fold.

`_prepare` is the only step that takes training rows from the sample, and all that follows
is handed a `Study` of those rows. That is what keeps a fold's own rows from its model.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from errbound import frames
from errbound.certify.folds import Fold, Part
from errbound.certify.holdout import total_loss
from errbound.learners.encoding import Encoder, fit_encoder
from errbound.learners.ladder import Candidate, Ladder, Rung
from errbound.learners.mixture import mix
from errbound.learners.study import Study
from errbound.selection.families import FAMILIES
from errbound.selection.fold_model import Core, FoldModel, codes_in
from errbound.selection.preprocessing import fit_preprocessor
from errbound.selection.sample import Sample
from errbound.table import Schema

Progress = Callable[[int, int], None]  # steps done, and steps in all


class Outcome(NamedTuple):
    model: FoldModel
    rungs: list[Rung]
    loss: float


class _Prepared(NamedTuple):
    preprocessor: Any
    schema: Schema
    labels: tuple[str, ...]
    encoder: Encoder
    study: Study


class _Climb(NamedTuple):
    rungs: list[Rung]
    candidates: list[Candidate]


def search_folds(
    sample: Sample,
    folds: Sequence[Fold],
    families: Sequence[str],
    preprocessor: Any,
    seed: int,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Return each fold's model, the rungs that it tried, and its loss on the fold."""
    report = progress or (lambda done, steps: None)
    steps, outcomes = len(folds) * len(families), list[Outcome]()
    report(0, steps)
    with _one_thread():
        seeds = np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(len(folds))
        prepared = [
            _prepare(sample, fold.training, preprocessor, int(fold_seed))
            for fold, fold_seed in zip(folds, seeds, strict=True)
        ]
        climbs: list[_Climb] = []
        for climb in Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(_climb)(number, family, fold.study)
            for number, fold in enumerate(prepared)
            for family in families
        ):
            climbs.append(climb)
            report(len(outcomes) * len(families) + len(climbs), steps)
            if len(climbs) == len(families):
                number = len(outcomes)
                model, rungs = _assemble(prepared[number], climbs)
                loss = count_loss(model, sample, folds[number].certifying)
                outcomes.append(Outcome(model, rungs, loss))
                climbs = []
    return outcomes


def count_loss(model: FoldModel, sample: Sample, part: Part) -> float:
    wrong = model.wrong(frames.take_rows(sample.X, part.rows), sample.labels[part.rows])
    return total_loss(wrong, part.starts)


def _prepare(sample: Sample, training: Part, preprocessor: Any, seed: int) -> _Prepared:
    table, codes = frames.take_rows(sample.X, training.rows), sample.labels.codes[training.rows]
    if preprocessor is not None:
        preprocessor, table = fit_preprocessor(preprocessor, table, sample.classes[codes])
    labels = tuple(sorted(sample.labels.levels[code] for code in np.unique(codes)))
    y = codes_in(labels, sample.labels.levels)[codes]
    encoder = fit_encoder(table)
    study = Study(encoder(table), y, training.starts, encoder.layout, seed)
    return _Prepared(preprocessor, table.schema, labels, encoder, study)


def _climb(fold: int, family: str, study: Study) -> _Climb:
    """Climb one family's ladder. If it fails, it is listed and puts nothing forward."""
    if study.classes == 1 or study.layout.width == 0:
        return _Climb([], [])
    ladder = Ladder(fold, family, study)
    try:
        with _one_thread():
            candidates = FAMILIES[family].climb(study, ladder)
        for candidate in candidates:
            candidate.predictor.check(study.layout, study.classes)
    except Exception as error:
        ladder.fail(FAMILIES[family].title, error)
        candidates = []
    return _Climb(ladder.rungs, candidates)


def _assemble(fold: _Prepared, climbs: Sequence[_Climb]) -> tuple[FoldModel, list[Rung]]:
    offered = [(climb.rungs, candidate) for climb in climbs for candidate in climb.candidates]
    mixture, weights = mix([candidate for _, candidate in offered], fold.study)
    for (rungs, candidate), weight in zip(offered, weights, strict=True):
        if weight:
            place, share = candidate.trial.place, float(weight / weights.sum())
            rungs[place] = dataclasses.replace(rungs[place], weight=share)
    core = Core(tuple(fold.schema.items()), fold.labels, fold.encoder, mixture)
    return FoldModel(fold.preprocessor, core), [rung for climb in climbs for rung in climb.rungs]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Hold BLAS to one thread: its rounding, and so the model, would vary with their number."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
