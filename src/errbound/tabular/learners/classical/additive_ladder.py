"""Sparse linear models by weights and bits, and boosted stumps by rounds.

Both are fully corrective boosting on the log loss: add the terms that gain most, refit all
the weights, and at each rung round them to whole numbers.
"""

from collections.abc import Iterator

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.tabular.learners.classical.additive import Additive, Term, outputs, term_values
from errbound.tabular.learners.classical.grid import Grid, make_grid
from errbound.tabular.learners.classical.rows import EncodedRows, FittedRung
from errbound.wording import counted

_TERMS = (0, 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 180, 256, 360)
_RIDGE, _BIAS_RIDGE = 0.5, 0.01
_CLIPS = (1.0, 0.7, 0.5)  # of the largest weight, to map to the largest whole number


class AdditivePlan:
    def __init__(self, prior: EncodedRows, units: int, stumps: bool) -> None:
        self._grid, self._stumps = make_grid(prior, units), stumps
        self._precisions = (2, 5) if stumps else (2, 4, 8)
        numbers = sum(map(len, self._grid.edges)) if stumps else self._grid.numeric
        heads = len(outputs(prior.classes))
        most = min((numbers + sum(self._grid.sizes)) * heads, max(units // 4, 2), 128 * heads)
        self._terms = sorted({min(terms, most) for terms in _TERMS})
        self.size = len(self._terms) * len(self._precisions)

    def fit(self, rows: EncodedRows) -> Iterator[FittedRung]:
        fit = _Fit(self._grid, self._stumps, *rows.to_fit(self._grid), rows.classes)
        for terms in self._terms:
            fit.grow_to(terms)
            for precision in self._precisions:
                size = counted(terms, "round" if self._stumps else "weight")
                yield FittedRung(f"{size} at {precision} bits", fit.rounded(precision))


class _Fit:
    """Logistic regression on a growing set of terms. The first `classes` weights are biases."""

    def __init__(self, grid: Grid, stumps: bool, features: Floats, y: Ints, classes: int) -> None:
        from scipy import sparse

        self.grid, self.stumps, self.y, self.classes = grid, stumps, y, classes
        self.features, self.targets = np.asfortranarray(features), np.eye(classes)[y]
        offsets, rows = grid.offsets, len(y)
        cells = (features[:, : grid.width].astype(np.int64) + offsets[:-1]).ravel()
        self.indicators = sparse.csc_array(
            (np.ones(len(cells)), cells, np.arange(rows + 1) * grid.width), (offsets[-1], rows)
        )
        self.feature = np.repeat(np.arange(grid.width), np.diff(offsets))
        self.place = np.arange(offsets[-1]) - offsets[self.feature]
        self.chosen: list[tuple[int, int]] = []  # cell and class
        self.design, self.output = np.ones((rows, classes)), np.arange(classes)
        self.weights = np.log(self.targets.sum(axis=0) + 0.5)
        self.weights -= self.weights.mean()

    def _scores(self, weights: Floats) -> Floats:
        return np.asarray(self.design @ (weights[:, None] * np.eye(self.classes)[self.output]))

    def grow_to(self, terms: int) -> None:
        while len(self.chosen) < terms:
            room = min(terms - len(self.chosen), max(1, len(self.chosen) // 6))
            new = self._best_terms(room)
            if not new:
                return
            self.chosen += new
            columns = [
                term_values(self.features, self.grid, self.stumps, self.feature[c], self.place[c])
                for c, _ in new
            ]
            self.design = np.column_stack([self.design, *columns])
            self.output = np.append(self.output, [output for _, output in new])
            self.weights = np.append(self.weights, np.zeros(len(new)))
            for _ in range(3):
                if self._newton_step() < 1:
                    break

    def _best_terms(self, room: int) -> list[tuple[int, int]]:
        """Rank the terms by their gain with a free bias, one for each feature and class."""
        from scipy import special

        heads, numeric, offsets = outputs(self.classes), self.grid.numeric, self.grid.offsets
        shares = special.softmax(self._scores(self.weights), axis=1)[:, heads]
        slopes, curves = self.targets[:, heads] - shares, shares * (1 - shares) + 1e-12
        slope, curve = self.indicators @ slopes, self.indicators @ curves
        whole_slope, whole_curve, end = slopes.sum(axis=0), curves.sum(axis=0), offsets[numeric]
        usable = np.ones(len(slope), dtype=bool)
        if self.stumps:  # "at most" gains as much as "above"
            slope[:end] = slope[:end].cumsum(axis=0) - self.feature[:end, None] * whole_slope
            curve[:end] = curve[:end].cumsum(axis=0) - self.feature[:end, None] * whole_curve
            usable[offsets[1 : numeric + 1] - 1], square = False, curve
        else:  # a number stands in its first cell
            numbers, first, square = (
                self.features[:, self.grid.width :].T,
                offsets[:numeric],
                curve.copy(),
            )
            slope[first], curve[first] = numbers @ slopes, numbers @ curves
            square[first], usable[:end] = numbers**2 @ curves, self.place[:end] == 0
        gains = (slope - curve * whole_slope / whole_curve) ** 2
        gains *= usable[:, None] / (np.maximum(square - curve**2 / whole_curve, 0) + _RIDGE)
        for cell, output in self.chosen:
            gains[cell, output - heads.start] = 0
        new: list[tuple[int, int]] = []
        while len(new) < room and gains.max() > 1e-3:
            cell, head = np.unravel_index(gains.argmax(), gains.shape)
            new.append((int(cell), heads[head]))
            gains[self.feature == self.feature[cell], head] = 0
        return new

    def _newton_step(self) -> float:
        """Improve the weights, and return about how many nats that gained."""
        from scipy import special

        ridge = np.where(np.arange(len(self.weights)) < self.classes, _BIAS_RIDGE, _RIDGE)

        def evaluate(weights: Floats) -> tuple[float, Floats]:
            logs = special.log_softmax(self._scores(weights), axis=1)
            return ridge @ weights**2 / 2 - logs[np.arange(len(self.y)), self.y].sum(), logs

        loss, logs = evaluate(self.weights)
        shares = np.exp(logs)
        pulls = (self.design.T @ (shares - self.targets))[np.arange(len(ridge)), self.output]
        gradient, weighted = pulls + ridge * self.weights, self.design * shares[:, self.output]
        hessian = np.diag(ridge) - weighted.T @ weighted
        for output in range(self.classes):
            places = np.flatnonzero(self.output == output)
            hessian[np.ix_(places, places)] += weighted[:, places].T @ self.design[:, places]
        step = np.linalg.solve(hessian, gradient)
        for length in 0.5 ** np.arange(12):
            gain = loss - evaluate(self.weights - length * step)[0]
            if gain > 0:
                self.weights = self.weights - length * step
                return float(gain)
        return 0.0

    def rounded(self, precision: int) -> Additive:
        """Return the rounding, among a few scales, that makes the fewest errors."""
        classes, top, means = (
            self.classes,
            2 ** (precision - 1),
            self.design.sum(axis=0) / max(len(self.y), 1),
        )
        largest = np.abs(self.weights[classes:]).max(initial=0) or np.ptp(self.weights) * top or 1.0
        options = []
        for clip in _CLIPS:
            real = self.weights * top / (largest * clip)
            whole = np.clip(np.round(real), -top, top)
            # The biases make up for what rounding took from each class's mean score.
            lost = np.bincount(self.output[classes:], ((real - whole) * means)[classes:], classes)
            bias = real[:classes] + lost
            whole[:classes] = np.clip(np.round(bias - bias[0]), -(2**30), 2**30)
            options.append((np.sum(self._scores(whole).argmax(axis=1) != self.y), whole))
        weights = min(options, key=lambda option: option[0])[1].astype(int).tolist()
        terms = tuple(
            Term(int(self.feature[cell]), int(self.place[cell]), output, weight)
            for (cell, output), weight in zip(self.chosen, weights[classes:], strict=True)
            if weight
        )
        return Additive(self.grid, self.stumps, precision, terms, tuple(weights[:classes]))
