"""The stored form of a kernel member, and its fit on centres that are no training rows."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats
from errbound.compiled import in_place, plain, product
from errbound.data.graph import Tensor
from errbound.data.state import State, require, require_array
from errbound.tabular.learners.centres import Mixer, has_room
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.ladder import Candidate, Ladder, ScoredRung
from errbound.tabular.learners.metric import Metric, Weighted
from errbound.tabular.learners.ridge import Block, LowRank
from errbound.tabular.learners.training_set import TrainingSet
from errbound.tabular.learners.vectorised import decay, decay_to_graph

_BLOCK = 512  # rows whose kernel values are in memory at once
_FEW_ROWS = 16  # for which the inner loop is better run along the centres
_CENTRES, _CENTRES_PER_CLASS, _MOST_CENTRES = 800, 100, 3000
# The refit of a kernel that is the whole model has at most so many centres: for a row, and in all.
_CENTRES_PER_ROW, _REFITTED_CENTRES = 2.6, 1300
_LIGHTER = 0.15  # its penalty, against the exact machine's
_KINKED_PENALTY = 0.02  # the least for a number under a Laplace kernel, or it swings between rows
_MOST_ROWS = 25_000  # and the scored ones
_FULL_GAIN = 0.06  # the share of the code that doubling a few centres must save, to earn all
_LEAST_CENTRES, _CENTRES_IN_A_SECOND = 100, 600  # under a time limit; cost is their square


class Kernel(State, frozen=True, tag="Kernel", dict=True):
    """The sum over the centres of a coefficient times a similarity."""

    metric: Metric
    gamma: float
    centres: Floats  # (centres, metric.width), embedded
    coefficients: Floats  # (centres, outputs)

    def check(self, layout: Layout, outputs: int) -> None:
        self.metric.check(layout)
        require(0 < self.gamma < 1e30, "kernel width")
        require_array(self.centres, np.float32, [None, self.metric.width], "kernel centres")
        require_array(self.coefficients, np.float64, [len(self.centres), outputs], "coefficients")

    @cached_property
    def _centres_by_column(self) -> Floats:
        return np.asfortranarray(self.centres)

    def scores(self, x: Floats) -> Floats:
        points = self.metric.embed(x)
        if len(x) <= _FEW_ROWS:  # the same sums in the same order, so the same bits
            distances = self.metric.distances(points, self._centres_by_column)
            return product(similarity(distances, self.gamma, out=distances), self.coefficients)
        centres, by_class = plain(self.centres), plain(self.coefficients.T)
        scores = np.zeros((len(x), len(by_class)))
        for start in range(0, len(x), _BLOCK):
            rows = slice(start, start + _BLOCK)
            distances = self.metric.distances(centres, points[rows])
            kernel = similarity(distances, self.gamma, out=distances)
            scores[rows] = product(by_class, kernel).T
        return scores

    def to_graph(self, x: Tensor) -> Tensor:
        distances = self.metric.to_graph(x, self.centres)
        kernel = decay_to_graph(distances * self.gamma) + 1
        return kernel.astype(np.float64) @ self.coefficients


def similarity(distances: Floats, gamma: float, out: Floats | None = None) -> Floats:
    """Return 1 + exp(-gamma * distance), for single floats. The 1 is the intercept."""
    out = np.empty_like(distances) if out is None else out
    if out is not distances:
        out[:] = distances
    _to_similarity(out.reshape(-1), np.float32(gamma))
    return out


@in_place
def _to_similarity(values: Floats, gamma: np.float32) -> None:
    for i in range(len(values)):
        values[i] = np.float32(1) + decay(gamma * values[i])


class KernelSetting(NamedTuple):
    """A rung of the kernel family."""

    kernel: str
    metric: Metric  # scaled to a mean distance of 1
    gamma: float
    penalty: float

    def __str__(self) -> str:
        return f"{self.kernel}, gamma {self.gamma:.3g}, penalty {self.penalty:.3g}"


class PlannedKernel(NamedTuple):
    """A kernel that was scored with the rows as its centres. It cannot be stored until `refit`."""

    setting: KernelSetting
    coefficients: Floats  # (rows, outputs)

    def check(self, layout: Layout, outputs: int) -> None:
        self.setting.metric.check(layout)

    def refit(self, training_set: TrainingSet, share: float) -> Kernel:
        """Come as near to it as mixed centres allow. `share` is its part in the model.

        More centres lie near the rows that have larger coefficients. The fit is to the exact
        machine's values, with a penalty on its distance from that machine, which comes to ridge
        on shifted targets.
        """
        _, metric, gamma, penalty = self.setting
        rows = len(training_set.y)
        size = math.ceil(min(_CENTRES_PER_ROW * rows, _REFITTED_CENTRES) * share**0.5)
        chances = np.cumsum(np.linalg.norm(self.coefficients, axis=1) ** 0.5 + 1e-9, dtype=float)
        anchors = np.searchsorted(chances, (np.arange(size) + 0.5) / size * chances[-1])
        mixer = _mixer(metric, training_set, rows)
        centres = metric.embed(mixer.around(anchors))
        if not len(centres):
            return Kernel(metric, gamma, centres, np.zeros((0, training_set.outputs)))
        lighter = _LIGHTER * penalty
        if training_set.regression and not (isinstance(metric, Weighted) and metric.squared):
            lighter = max(lighter, _KINKED_PENALTY)
        weights = training_set.effective_weights()
        pulls = self.coefficients if weights is None else self.coefficients / weights[:, None]
        targets = training_set.targets() - (penalty - lighter) * pulls
        solver = _solver(self.setting, centres, training_set.outputs)
        solver.add(_blocks(self.setting, centres, mixer.points, targets, weights))
        return Kernel(metric, gamma, centres, solver.solve(lighter))


def can_mix(training_set: TrainingSet) -> bool:
    """Tell whether centres can be made, which takes enough units and room between the rows."""
    if training_set.is_long and not training_set.first_scored:
        return False  # scoring every row takes the exact machine, whose cost is their cube
    rows = slice(min(training_set.first_scored, _MOST_ROWS) or None)
    x, units = training_set.x[rows], training_set.unit_of_row[rows]
    return has_room(x, training_set.layout, units)


def _mixer(metric: Metric, training_set: TrainingSet, rows: int) -> Mixer:
    """Mix the first `rows` rows."""
    classes = None if training_set.regression else training_set.y[:rows]
    x, units = training_set.x[:rows], training_set.unit_of_row[:rows]
    return Mixer(x, training_set.layout.numeric, units, metric, classes)


def _solver(setting: KernelSetting, centres: Floats, outputs: int) -> LowRank:
    return LowRank(similarity(setting.metric.distances(centres, centres), setting.gamma), outputs)


def _blocks(
    setting: KernelSetting,
    centres: Floats,
    points: Floats,
    targets: Floats,
    weights: Floats | None,
    first: int = 0,
) -> Iterator[Block]:
    """Yield a few points at a time. Their targets and weights are those from `first` on."""
    for start in range(0, len(points), _BLOCK):
        distances = setting.metric.distances(points[start : start + _BLOCK], centres)
        kernel = similarity(distances, setting.gamma, out=distances).astype(np.float64)
        rows = slice(first + start, first + start + len(kernel))
        yield Block(kernel, targets[rows], None if weights is None else weights[rows])


def fit_low_rank(setting: KernelSetting, training_set: TrainingSet, ladder: Ladder) -> Candidate:
    """Cost is the square of the centres, so classes get them as far as more are seen to help."""
    fitted = min(training_set.first_scored, _MOST_ROWS)
    size = min(fitted, _CENTRES + _CENTRES_PER_CLASS * training_set.outputs, _MOST_CENTRES)
    affordable = max(_LEAST_CENTRES, _CENTRES_IN_A_SECOND * ladder.seconds**0.5)
    if size > affordable:
        size, ladder.trimmed = int(affordable), True
    mixer = _mixer(setting.metric, training_set, fitted)
    scored = setting.metric.embed(training_set.x[training_set.first_scored :])
    rows = np.r_[:fitted, training_set.first_scored : len(training_set.y)]
    targets, weights = training_set.targets(rows), training_set.effective_weights(rows)
    fit = partial(_fit_centres, setting, mixer, scored, targets, weights, ladder)
    if not training_set.regression and size >= 8 * _LEAST_CENTRES:
        few, more = fit(size // 8), fit(size // 4)
        worth = (1 - more.trial.bits / few.trial.bits) / _FULL_GAIN
        if worth < 1 / 3:
            return more
        size = int(size * min(worth, 1))
    return fit(size)


def _fit_centres(
    setting: KernelSetting,
    mixer: Mixer,
    scored: Floats,
    targets: Floats,
    weights: Floats | None,
    ladder: Ladder,
    size: int,
) -> Candidate:
    """Fit the mixer's points, choose the penalty on the `scored` ones, then take those in too."""
    metric, gamma, first = setting.metric, setting.gamma, len(mixer.points)
    centres = metric.embed(mixer.around(np.linspace(0, first - 1, size).astype(int)))
    solver = _solver(setting, centres, targets.shape[1])
    solver.add(ladder.in_time(_blocks(setting, centres, mixer.points, targets, weights), share=0.6))
    solutions = {setting.penalty * f: solver.solve(setting.penalty * f) for f in (10, 1, 0.1)}
    fitted: dict[float, list[Floats]] = {penalty: [] for penalty in solutions}
    for block in _blocks(setting, centres, scored, targets, weights, first):
        solver.add([block])
        for penalty, coefficients in solutions.items():
            fitted[penalty].append(block.kernel @ coefficients)
    trials: dict[float, ScoredRung] = {
        penalty: ladder.score(f"{setting._replace(penalty=penalty)}, rank {size}", np.vstack(parts))
        for penalty, parts in fitted.items()
    }
    penalty = min(trials, key=lambda penalty: trials[penalty].bits)
    return Candidate(Kernel(metric, gamma, centres, solver.solve(penalty)), trials[penalty])
