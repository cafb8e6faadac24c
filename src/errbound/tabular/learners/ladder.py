"""The record of the rungs that a family tries, and the members that it puts forward."""

import math
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.rungs import Rung, Stopwatch
from errbound.tabular.learners.budget import Budget
from errbound.tabular.learners.calibration import Calibration, calibrate, calibrate_numbers
from errbound.tabular.learners.training_set import TrainingSet


def describe_failure(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())


class ScoredRung(NamedTuple):
    """A rung that was scored."""

    place: int  # in `Ladder.rungs`
    scores: Floats
    calibration: Calibration

    @property
    def bits(self) -> float:
        return self.calibration.bits


class Candidate(NamedTuple):
    """A fitted predictor, and the trial that stands for it on the scored rows."""

    predictor: Any  # one of `mixture.Predictor`
    trial: ScoredRung


class Ladder(Budget):
    """Scores and times one family's rungs on a training set, within `seconds` of CPU time."""

    def __init__(
        self, fold: int, family: str, training_set: TrainingSet, seconds: float = math.inf
    ) -> None:
        super().__init__(seconds)
        self.rungs: list[Rung] = []
        self._fold, self._family = fold, family
        self._training_set = training_set
        self._outputs = training_set.outputs
        self._log_prior = np.zeros(0) if training_set.regression else training_set.log_prior
        self._watch = Stopwatch()

    def score(self, name: str, scores: Floats, rows: Ints | None = None) -> ScoredRung:
        """Record a rung by its out-of-sample scores for `rows`, by default the scored ones."""
        training_set = self._training_set
        scored = slice(training_set.first_scored, None) if rows is None else rows
        y = training_set.y[scored]
        if scores.shape != (len(y), self._outputs):
            raise ValueError(f"it gave scores of shape {scores.shape} for {len(y)} rows")
        weights = training_set.effective_weights(scored)
        if training_set.transform:
            calibration = calibrate_numbers(scores, y, training_set.transform.stretch, weights)
        else:
            calibration = calibrate(scores, y, self._log_prior, weights)
        self._record(name, calibration.bits, len(y), None)
        return ScoredRung(len(self.rungs) - 1, scores, calibration)

    def fail(self, name: str, error: Exception) -> None:
        self._record(name, None, 0, describe_failure(error))

    def _record(self, name: str, bits: float | None, rows: int, failure: str | None) -> None:
        seconds = self._watch.lap()
        self.rungs.append(Rung(self._fold, self._family, name, bits, rows, seconds, 0.0, failure))
