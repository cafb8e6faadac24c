"""The default learner: climb each family's ladder, and mix the best rungs."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from errbound.learners import sparse_ridge
from errbound.learners.ladder import Candidate, Ladder, Rung
from errbound.learners.mixture import Mixture, mix
from errbound.learners.study import Study
from errbound.selection.families import FAMILIES, Climber


class Climb(NamedTuple):
    rungs: list[Rung]
    candidates: list[Candidate]
    trimmed: bool = False  # by the time limit


def climb_family(fold: int, family: str, climb: Climber, study: Study, seconds: float) -> Climb:
    """Climb one of a family's ladders. If it fails, it is listed and puts nothing forward."""
    if study.classes == 1 or (study.layout.width == 0 and climb is not sparse_ridge.climb):
        return Climb([], [])
    ladder = Ladder(fold, family, study, seconds)
    try:
        candidates = climb(study, ladder)
        for candidate in candidates:
            candidate.predictor.check(study.layout, study.classes)
    except Exception as error:
        ladder.fail(FAMILIES[family].title, error)
        candidates = []
    return Climb(ladder.rungs, candidates, ladder.trimmed)


def combine(climbs: Sequence[Climb], study: Study) -> tuple[Mixture, list[Rung]]:
    """Return the mixture, and all the rungs with their shares in it."""
    offered = [(climb.rungs, candidate) for climb in climbs for candidate in climb.candidates]
    mixture, weights = mix([candidate for _, candidate in offered], study)
    for (rungs, candidate), weight in zip(offered, weights, strict=True):
        if weight:
            place, share = candidate.trial.place, float(weight / weights.sum())
            rungs[place] = dataclasses.replace(rungs[place], weight=share)
    return mixture, [rung for climb in climbs for rung in climb.rungs]
