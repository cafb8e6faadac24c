"""Searching a trainer's ladder on lists that it has not seen, then fitting the chosen rung."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats
from errbound.data.rungs import Rung, Stopwatch
from errbound.rerank.design import Design
from errbound.rerank.loglinear import code_length
from errbound.rerank.method import RerankMethod

# Shares of the units. Each block is scored by a model of all that came before it.
_CUTS = {"heldback": (0.7, 1.0), "prequential": (0.4, 0.7, 1.0)}
_BASE = "base score alone"


class Learned(NamedTuple):
    """The weights of the chosen rung, in scaled features, and all the rungs that were tried."""

    weights: Floats
    sharpness: float
    rungs: list[Rung]


class _Trial(NamedTuple):
    setting: float | None  # None is the base score alone
    score: float
    spread: float  # of the calibrated scores on the last block


def settings_of(method: RerankMethod, design: Design) -> Sequence[float]:
    return method.trainer.settings(design) if method.setting is None else [method.setting]


def fit_path(method: RerankMethod, design: Design) -> Iterator[tuple[float | None, str, Floats]]:
    """Yield each rung's setting, name and weights, from the simplest."""
    trainer = method.trainer
    if method.setting is not None:
        yield method.setting, trainer.name(method.setting), trainer.fit(design, method.setting)
        return
    if design.based:
        yield None, _BASE, _base_alone(design)
    settings = trainer.settings(design)
    for setting, weights in zip(settings, trainer.path(design, settings), strict=True):
        yield setting, trainer.name(setting), weights


def past_the_best(scores: Sequence[float]) -> bool:
    """Tell whether a ladder has risen twice running, to clearly above its lowest score."""
    return (
        len(scores) > 2 and scores[-1] > scores[-2] > scores[-3] and scores[-1] > 1.01 * min(scores)
    )


def marked(rungs: Sequence[Rung], place: int) -> list[Rung]:
    """Return the rungs with all the weight on the one at this place."""
    return [dataclasses.replace(r, weight=float(k == place)) for k, r in enumerate(rungs)]


def search_out_of_sample(method: RerankMethod, design: Design, fold: int = 0) -> Learned:
    """Choose by the loss on held-back lists or by prequential code length."""
    watch = Stopwatch()
    trainer = method.trainer
    cuts = sorted({max(round(share * design.units), 1) for share in _CUTS[method.criterion]})
    if method.setting is not None or len(cuts) < 2:
        setting = settings_of(method, design)[0]
        weights = trainer.fit(design, setting)
        if method.name == "loglinear":  # its scores are log odds already
            sharpness = 1.0
        else:
            sharpness = code_length(design, design.scores(weights))[0]
        rung = Rung(fold, method.name, trainer.name(setting), None, 0, watch.lap(), 1.0)
        return Learned(weights, sharpness, [rung])
    blocks = [design.between(low, high) for low, high in pairwise(cuts)]
    rungs = list[Rung]()
    trials = list[_Trial]()
    lists = sum(map(len, blocks))
    paths = [fit_path(method, design.between(0, cut)) for cut in cuts[:-1]]
    for steps in zip(*paths, strict=True):
        rung_setting, name, _ = steps[0]
        total = 0.0
        for block, (_, _, weights) in zip(blocks, steps, strict=True):
            scores = block.scores(weights)
            sharpness, score = code_length(block, scores)
            if method.criterion == "heldback":
                score = float(block.shares @ block.list_losses(weights))
            total += score * len(block) / lists
        trials.append(_Trial(rung_setting, total, sharpness * _spread(blocks[-1], scores)))
        rungs.append(Rung(fold, method.name, name, total, lists, watch.lap()))
        if past_the_best([trial.score for trial in trials if trial.setting is not None]):
            break
    place = int(np.argmin([trial.score for trial in trials]))
    best = trials[place]
    weights = _base_alone(design) if best.setting is None else trainer.fit(design, best.setting)
    # More lists give longer weights, so the calibration is carried over by the scores' spread.
    spread = _spread(blocks[-1], blocks[-1].scores(weights))
    return Learned(weights, best.spread / spread if spread > 1e-25 else 0.0, marked(rungs, place))


def _base_alone(design: Design) -> Floats:
    return np.append(np.zeros(design.width - 1), 1.0)


def _spread(design: Design, scores: Floats) -> float:
    below = scores - design.reduced(np.maximum, scores)
    return float(np.sqrt(below @ below / max(len(below), 1)))
