"""Whether to model a positive, skewed target by its logarithm: whichever has the shorter code."""

import math
from dataclasses import replace

import numpy as np

from errbound.arrays import Floats
from errbound.codes.calibrated import PRECISION
from errbound.data.rungs import Rung, Stopwatch
from errbound.tabular.learners import kernel
from errbound.tabular.learners.target_transform import fit_transform
from errbound.tabular.learners.training_set import TrainingSet

FAMILY = "target"


def choose_transform(raw: TrainingSet, fold: int) -> tuple[TrainingSet, tuple[Rung, ...]]:
    """Return the rows with their target transformed, and the rungs that decided how."""
    watch, plain = Stopwatch(), transformed(raw)
    if raw.y.min() <= 0 or not raw.layout.width or np.mean(plain.y**3) <= 0:
        return plain, ()
    options = {"as it is": plain, "logarithm": transformed(raw, logarithm=True)}
    residuals = kernel.probe(list(options.values()))
    rungs = [
        Rung(fold, FAMILY, name, _bits(rest, option), len(rest), watch.lap())
        for (name, option), rest in zip(options.items(), residuals, strict=True)
    ]
    return options[min(rungs, key=lambda rung: rung.score or 0).name], tuple(rungs)


def transformed(raw: TrainingSet, logarithm: bool = False, tails: bool = False) -> TrainingSet:
    """Return the rows with their target in standard scores."""
    transform = fit_transform(raw.y, raw.unit_of_row, logarithm, raw.weights, tails)
    return replace(raw, y=transform(raw.y), transform=transform)


def _bits(residuals: Floats, training_set: TrainingSet) -> float:
    """Code them by Laplace's law, so that a few wild rows do not decide."""
    assert training_set.transform
    size = float(np.abs(residuals).mean()) + PRECISION
    return math.log2(2 * math.e * size / PRECISION) + training_set.transform.stretch
