"""Ridge regression for a numeric target: on straight lines, or on a broken line for each column.

A broken line is stored as its column's knots, so both forms are a `Discriminant` with one score.
"""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats
from errbound.tabular.learners.discriminant import Discriminant, Flat
from errbound.tabular.learners.ladder import Candidate, Ladder, ScoredRung
from errbound.tabular.learners.metric import Knots, one_hot, standard_knots
from errbound.tabular.learners.rarity import pooled
from errbound.tabular.learners.ridge import Spectrum
from errbound.tabular.learners.training_set import TrainingSet

_PENALTIES = (1000.0, 200.0, 40.0, 8.0, 1.5, 0.3, 0.03)
_MOST_INPUTS = 600  # numbers, levels and pieces; a fit costs their cube
_MOST_PIECES, _MOST_ROWS = 6, 10_000  # and the scored rows


class _Ridge(NamedTuple):
    trial: ScoredRung
    weights: Floats  # (inputs, 1)
    bias: Floats


def fit_path(training_set: TrainingSet, ladder: Ladder) -> list[Candidate]:
    (numeric, sizes, _), first = training_set.layout, training_set.first_scored
    sizes = sizes if numeric + sum(sizes) <= _MOST_INPUTS else ()
    rows = np.r_[: min(first, _MOST_ROWS), first : len(training_set.y)]
    if not numeric + sum(sizes) or min(numeric, len(rows)) > 4 * _MOST_INPUTS:
        return []
    x, y = training_set.x[rows, : numeric + len(sizes)], training_set.targets(rows)
    knots, starts = standard_knots(x, numeric), training_set.scored_starts
    inputs, row_weights = one_hot(x, knots, sizes), training_set.effective_weights(rows)

    def fit(name: str, design: Floats) -> _Ridge:
        if row_weights is None:
            means = design.mean(axis=0, dtype=np.float64)
        else:
            means = np.average(design, axis=0, weights=row_weights)
        spectrum = Spectrum(design - means, y, row_weights)
        trials = {
            penalty: ladder.score(
                f"{name}, penalty {penalty:g}", spectrum.left_out(penalty, starts)
            )
            for penalty in _PENALTIES
        }
        penalty = min(trials, key=lambda penalty: trials[penalty].bits)
        weights = spectrum.weights(penalty)
        bias = np.average(y, axis=0, weights=row_weights) - means @ weights
        return _Ridge(trials[penalty], weights, bias)

    best = fit("straight lines", inputs)
    pieces = min(_MOST_PIECES, (_MOST_INPUTS - inputs.shape[1]) // numeric) if numeric else 0
    if pieces > 1 and not ladder.is_spent(0.3):
        places = np.linspace(0, len(x) - 1, pieces + 1).astype(int)
        columns = pooled(x[:, :numeric].T, training_set.unit_of_row[rows])
        corners = [np.unique(column[places]) for column in columns]
        rises = [ramps(x[:, place], at) for place, at in enumerate(corners)]
        broken = fit("broken lines", np.hstack([inputs, *rises]))
        if broken.trial.bits < best.trial.bits:
            knots, weights = _as_knots(knots, corners, broken.weights[:, 0], inputs.shape[1])
            best = broken._replace(weights=weights)
    return [Candidate(Discriminant(knots, sizes, Flat(best.weights, best.bias)), best.trial)]


def ramps(column: Floats, corners: Floats) -> Floats:
    """Return for each piece a column that rises from 0 to 1 across it."""
    return np.asarray(np.clip((column[:, None] - corners[:-1]) / np.diff(corners), 0, 1))


def _as_knots(
    straight: Knots, corners: list[Floats], weights: Floats, inputs: int
) -> tuple[Knots, Floats]:
    """Add each column's straight line and ramps into one map, whose weight is then 1."""
    lines, start = [], inputs
    for place, (ends, at) in enumerate(zip(straight, corners, strict=True)):
        values, stop = np.union1d(ends[0], at), start + len(at) - 1
        images = np.interp(values, *ends) * weights[place] + ramps(values, at) @ weights[start:stop]
        lines.append(np.array([values, images]))
        start = stop
    return tuple(lines), np.r_[np.ones(len(lines)), weights[len(lines) : inputs]][:, None]
