"""One classical rung as a whole model."""

import math

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor
from errbound.data.state import State, require
from errbound.tabular.learners.calibration import calibrate
from errbound.tabular.learners.classical.additive import Additive
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.classical.tree import DecisionTree
from errbound.tabular.learners.encoding import Layout

Classical = Additive | DecisionTree | Hyperplanes


class Single(State, frozen=True, tag="Single"):
    predictor: Classical
    sharpness: float  # never affects a label, so it is not paid for

    def check(self, layout: Layout, classes: int) -> None:
        require(0 < self.sharpness < math.inf, "sharpness")
        self.predictor.check(layout, classes)

    def _scores(self, x: Floats) -> Floats:
        return self.predictor.apply(self.predictor.basis.features(x))

    def decide(self, x: Floats) -> Ints:
        return np.asarray(self._scores(x).argmax(axis=1))

    def probabilities(self, x: Floats) -> Floats:
        from scipy import special

        return np.asarray(special.softmax(self.sharpness * self._scores(x), axis=1))

    def to_graph(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Export `probabilities` and `decide`, for one encoded row."""
        scores = self.predictor.to_graph(self.predictor.basis.to_graph(x))
        return (scores * self.sharpness).apply("Softmax"), scores.argmax()


def best_sharpness(scores: Floats, y: Ints) -> tuple[float, float]:
    """Return the factor on the scores that codes the known labels best, and its bits a label."""
    scores, y = scores[y >= 0], y[y >= 0]
    if not len(y):
        return 1.0, 0.0
    scores = scores - scores.mean(axis=1, keepdims=True)
    spread = float(scores.std()) or 1.0
    calibration = calibrate(scores / spread, y, np.zeros(scores.shape[1]))
    return max(calibration.sharpness, 1e-3) / spread, calibration.bits


def alone(predictor: Classical, rows: EncodedRows) -> Single:
    if isinstance(predictor, DecisionTree):
        return Single(predictor, 1.0)
    return Single(predictor, best_sharpness(rows.scores(predictor), rows.y)[0])
