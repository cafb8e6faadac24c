"""A smooth additive model, for two classes or a number: a curve for each column, summed.

A curve is a straight line, a line in the column's ranks, and a ramp between each pair of its
quantiles. Each of them rises, so a sign on their coefficients makes the curve monotone. Each
column's ramps, and each category's levels, have a penalty of their own, which is set by the
evidence (MacKay's updates). A column that does not bend thus stays straight, and a category that
says nothing fades out, at no cost in held-out rows.

It is stored as a `Discriminant`, whose knots are the curves.
"""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.tabular.learners import ridge
from errbound.tabular.learners.discriminant import Discriminant, Flat
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.linear import ramps
from errbound.tabular.learners.metric import Knots, standard_knots
from errbound.tabular.learners.rarity import SHARED_BY, count_units, pooled
from errbound.tabular.learners.training_set import TrainingSet

_MOST_INPUTS, _MOST_LEVELS = 700, 300  # a step costs the square of the inputs
_MOST_PIECES, _MOST_ROWS = 8, 30_000  # and the scored rows
_UPDATES, _LAST_STEPS = 10, 2  # Newton's, with the penalties moving and then fixed
_FIRST_PENALTY, _LEAST_PENALTY, _MOST_PENALTY = 10.0, 0.02, 1e5
_POOLED = 1.0  # coefficients' worth of the common penalty, in each block's own
_FOR_GROUPS = (1, 5, 25)  # times the penalties, since the evidence takes rows for independent
_HALVINGS = 8
_INTERCEPT, _LINES, _RANKS = 0, 1, 2  # blocks; those of the ramps and the levels follow


class _Design(NamedTuple):
    """The inputs of some rows. The intercept is first, then each number's, then the levels."""

    inputs: Floats  # (rows, inputs)
    blocks: Ints  # (inputs,): those of one block share a penalty
    kinds: Ints  # (blocks,): those of one kind are drawn to a common penalty
    signs: Ints  # (inputs,): that each coefficient must have, or 0
    curves: list[tuple[Floats, Floats]]  # each number's knots, and its inputs there
    levels: Ints  # the places of the levels that are read, among all the categories' levels


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    layout, first = training_set.layout, training_set.first_scored
    if training_set.outputs > 2 or layout.numeric > _MOST_INPUTS:
        return []
    rows = np.r_[: min(first, _MOST_ROWS), first : len(training_set.y)]
    design = _design(training_set, rows)
    weights = training_set.effective_weights(rows)
    model = _PenalisedFit(design, training_set.y[rows], weights, training_set.regression)
    for _ in ladder.in_time(range(_UPDATES), share=0.7):
        model.step()
        model.update_penalties()
    by_evidence = model.penalties
    candidates = []
    grouped = training_set.units < len(training_set.y)
    for factor in ladder.in_time(_FOR_GROUPS if grouped else (1,)):
        model.penalties = factor * by_evidence
        for _ in range(_LAST_STEPS):
            model.step()
        margins = model.left_out(training_set.scored_starts)[:, None]
        to_scores = np.array([[1.0]] if training_set.regression else [[-0.5, 0.5]])
        # Calibration puts the prior back, as it does for boosting.
        prior = 0.0 if training_set.regression else np.diff(training_set.log_prior)[0]
        name = "curves" if factor == 1 else f"curves, {factor} times as stiff"
        trial = ladder.score(name, (margins - prior) @ to_scores)
        knots, slopes = _stored(design, model.coefficients, sum(layout.sizes))
        form = Flat(slopes[:, None] @ to_scores, (model.coefficients[0] - prior) * to_scores[0])
        candidates.append(Candidate(Discriminant(knots, layout.sizes, form), trial))
    return [min(candidates, key=lambda candidate: candidate.trial.bits)]


def _design(training_set: TrainingSet, rows: Ints) -> _Design:
    numeric, sizes, _ = training_set.layout
    x, units = training_set.x[rows], training_set.unit_of_row[rows]
    codes = np.cumsum([0, *sizes])[:-1] + x[:, numeric:].astype(np.int64)
    sharing = count_units(codes.ravel(), np.repeat(units, len(sizes)), sum(sizes))
    commonest = np.argsort(-sharing, kind="stable")[:_MOST_LEVELS]
    levels = np.sort(commonest[sharing[commonest] >= SHARED_BY])
    pieces = min(_MOST_PIECES, (_MOST_INPUTS - len(levels)) // max(numeric, 1) - 2)

    columns, blocks, signs, curves = [np.ones((len(x), 1))], [_INTERCEPT], [0], []
    ordered = pooled(x[:, :numeric].T, units)
    for place, line in enumerate(standard_knots(x, numeric)):
        knots, images = _curve_parts(line, ordered[place], pieces)
        columns.append(np.column_stack([np.interp(x[:, place], knots, at) for at in images.T]))
        blocks += [_LINES, _RANKS, *[_RANKS + 1 + place] * pieces][: images.shape[1]]
        direction = 0 if training_set.directions is None else training_set.directions[place]
        signs += [direction] * images.shape[1]
        curves.append((knots, images))
    category_of = np.repeat(np.arange(len(sizes)), sizes)[levels]
    columns.append(codes[:, category_of] == levels)
    blocks += list(_RANKS + 1 + numeric + category_of)
    signs += [0] * len(levels)
    kinds = np.repeat(np.arange(5), [1, 1, 1, numeric, len(sizes)])
    inputs = np.hstack(columns, dtype=np.float64)
    return _Design(inputs, np.array(blocks), kinds, np.array(signs), curves, levels)


def _curve_parts(line: Floats, ordered: Floats, pieces: int) -> tuple[Floats, Floats]:
    """Return a column's knots, and there the values of its line, its ranks and its ramps."""
    if pieces < 2:
        return line[0], line[1][:, None]
    corners = _corners(ordered, pieces)
    if len(corners) < 3:
        return line[0], line[1][:, None]
    knots = np.union1d(line[0], corners)
    ranks = np.searchsorted(ordered, corners) + np.searchsorted(ordered, corners, side="right")
    ranks = (ranks / len(ordered) - 1) * 3**0.5  # with a variance near 1
    parts = [np.interp(knots, *line), np.interp(knots, corners, ranks), ramps(knots, corners)]
    return knots, np.column_stack(parts)


def _corners(ordered: Floats, pieces: int) -> Floats:
    """Cut half by count and half by distinct value, so that a rare step also gets a ramp."""
    values, starts = np.unique(ordered, return_index=True)
    if len(values) <= pieces + 1:
        return np.asarray(values)
    along = starts / len(ordered) + np.arange(len(values)) / len(values)
    places = np.searchsorted(along, np.linspace(0, along[-1], pieces + 1))
    return np.asarray(values[np.unique(places)])


def _stored(design: _Design, coefficients: Floats, levels: int) -> tuple[Knots, Floats]:
    """Return each number's curve, and the weights of the curves and of all the levels."""
    knots, start = [], 1
    for values, images in design.curves:
        curve = np.zeros(len(values))
        for image in images.T:  # one at a time, since BLAS may round two knots differently
            curve += coefficients[start] * image
            start += 1
        knots.append(np.array([values, curve]))
    of_levels = np.zeros(levels)
    of_levels[design.levels] = coefficients[start:]
    return tuple(knots), np.r_[np.ones(len(knots)), of_levels]


class _PenalisedFit:
    """Penalised logistic regression or least squares, with signs on some coefficients."""

    def __init__(self, design: _Design, y: Floats, weights: Floats | None, numeric: bool) -> None:
        self._design, self._y, self._numeric = design, y, numeric
        self._weights = np.ones(len(y)) if weights is None else weights
        self.penalties = np.full(len(design.kinds), _FIRST_PENALTY)
        self.penalties[_INTERCEPT] = 1e-6
        self.coefficients = np.zeros(len(design.blocks))
        mean = float(np.average(y, weights=self._weights))
        self.coefficients[0] = mean if numeric else np.log((mean + 1e-6) / (1 - mean + 1e-6))
        self._products = np.zeros(0)  # of the inputs, by the loss's curvature

    def _derivatives(self, margins: Floats) -> tuple[Floats, Floats]:
        """Return each row's pull on its margin, and its curvature."""
        if self._numeric:
            return self._weights * (self._y - margins), self._weights
        chances = (1 + np.tanh(margins / 2)) / 2
        curves = np.maximum(chances * (1 - chances), 1e-9)
        return self._weights * (self._y - chances), self._weights * curves

    def _loss(self, coefficients: Floats) -> float:
        margins = self._design.inputs @ coefficients
        if self._numeric:
            losses = (self._y - margins) ** 2 / 2
        else:
            losses = np.logaddexp(0, margins) - self._y * margins
        penalty = self.penalties[self._design.blocks] @ coefficients**2 / 2
        return float(self._weights @ losses + penalty)

    def step(self) -> None:
        """Take Newton's step, halved until it gains. Both its ends have the signs asked for."""
        inputs, before = self._design.inputs, self.coefficients
        pulls, curves = self._derivatives(inputs @ before)
        if not (self._numeric and self._products.size):
            scaled = inputs * np.sqrt(curves)[:, None]
            self._products = scaled.T @ scaled
        moments = self._products @ before + pulls @ inputs
        after = _solve_with_signs(self._hessian(), moments, self._design.signs)
        loss = self._loss(before)
        for _ in range(_HALVINGS):
            if self._loss(after) <= loss:
                self.coefficients = after
                return
            after = (before + after) / 2

    def _hessian(self) -> Floats:
        return np.asarray(self._products + np.diag(self.penalties[self._design.blocks]))

    def _free(self) -> Ints:
        """Return the coefficients that their signs do not hold at zero."""
        return np.flatnonzero((self._design.signs == 0) | (self.coefficients != 0))

    def update_penalties(self) -> None:
        """Set each to the block's effective number of coefficients, over their sum of squares."""
        free, kinds = self._free(), self._design.kinds
        blocks = self._design.blocks[free]
        variances = np.linalg.inv(self._hessian()[np.ix_(free, free)]).diagonal()
        freedom = np.bincount(blocks, 1 - self.penalties[blocks] * variances, len(kinds))
        squares: Floats = np.bincount(blocks, self.coefficients[free] ** 2, len(kinds))
        if self._numeric:
            residuals = self._y - self._design.inputs @ self.coefficients
            spare = max(self._weights.sum() - freedom.sum(), 1)
            squares = squares / (self._weights @ residuals**2 / spare + 1e-12)
        common = (np.bincount(kinds, squares) + 1e-9) / (np.bincount(kinds, freedom) + 1e-6)
        penalties = (freedom + _POOLED) / (squares + _POOLED * common[kinds])
        self.penalties[1:] = np.clip(penalties[1:], _LEAST_PENALTY, _MOST_PENALTY)

    def left_out(self, starts: Ints) -> Floats:
        """Return the last `starts[-1]` rows' margins, each after a Newton step without its unit."""
        from scipy import linalg

        free, last = self._free(), slice(-starts[-1], None)
        margins = self._design.inputs @ self.coefficients
        pulls, curves = self._derivatives(margins)
        roots = np.sqrt(curves)[:, None]
        scaled = self._design.inputs[:, free] * roots
        hessian = scaled.T @ scaled + np.diag(self.penalties[self._design.blocks[free]])
        lower = np.linalg.cholesky(hessian)
        root = linalg.solve_triangular(lower, scaled[last].T, lower=True).T
        inside = pulls[last, None] / roots[last]
        outside = ridge.left_out_residuals(root, inside, starts)
        return np.asarray(margins[last] + ((inside - outside) / roots[last])[:, 0])


def _solve_with_signs(hessian: Floats, moments: Floats, signs: Ints) -> Floats:
    """Minimise b @ hessian @ b / 2 - moments @ b, where no b has a sign against `signs`.

    With the signed coefficients last in Cholesky's factor, they are a non-negative least squares
    problem of their own.
    """
    from scipy import linalg, optimize

    order = np.argsort(signs != 0, kind="stable")
    free = int(np.sum(signs == 0))
    upper = linalg.cholesky(hessian[np.ix_(order, order)])
    wanted = linalg.solve_triangular(upper, moments[order], trans="T")
    solution = np.zeros(len(signs))
    if free < len(signs):
        flips = signs[order[free:]]
        sizes, _ = optimize.nnls(
            upper[free:, free:] * flips, wanted[free:], maxiter=30 * len(flips)
        )
        solution[order[free:]] = flips * sizes
    rest = wanted[:free] - upper[:free, free:] @ solution[order[free:]]
    solution[order[:free]] = linalg.solve_triangular(upper[:free, :free], rest)
    return solution
