"""Polynomial kernels by degree and RBF kernels by width and margin, fitted by ridge."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from errbound.arrays import Floats
from errbound.tabular.learners.centres import Mixer, has_room
from errbound.tabular.learners.classical.feature_maps import (
    MOST_FEATURES,
    Inputs,
    Landmarks,
    Monomials,
    make_landmarks,
)
from errbound.tabular.learners.classical.hyperplanes import from_real
from errbound.tabular.learners.classical.rows import EncodedRows, FittedRung
from errbound.tabular.learners.metric import standard_knots

_DEGREES, _POLYNOMIAL_PENALTY = (1, 2, 3, 4, 6, 8), 0.03
_GAMMAS = (0.1, 0.4, 1.6, 6.4)
_PENALTIES = (3.0, 0.3, 0.03, 0.003)  # a smaller one allows longer weights: a narrower margin


class KernelPlan:
    def __init__(self, bases: dict[str, Landmarks | Monomials], penalties: Sequence[float]) -> None:
        self.bases, self._penalties = bases, penalties
        self.size = len(bases) * len(penalties)

    def fit(self, rows: EncodedRows) -> Iterator[FittedRung]:
        for name, basis in self.bases.items():
            features, y = rows.to_fit(basis)
            targets = np.eye(rows.classes)[y] - 1 / rows.classes
            spectrum, vectors = np.linalg.eigh(features.T @ features)
            spectrum, moments = np.maximum(spectrum, 0), vectors.T @ (features.T @ targets)
            for penalty in self._penalties:
                turned = moments / (spectrum + penalty)[:, None]
                # The marginal likelihood of a Gaussian process on each free class indicator,
                # with the noise at its best value.
                free, n = rows.classes - 1, max(len(y), 1)
                noise = max(np.sum(targets**2) - np.sum(moments * turned), 1e-12) / (n * free or 1)
                misfit = n * free / 2 * math.log2(2 * math.pi * math.e * noise)
                factor = free / 2 * float(np.log2(1 + spectrum / penalty).sum())
                title = f"{name}, penalty {penalty:g}" if len(self._penalties) > 1 else name
                yield FittedRung(title, from_real(basis, vectors @ turned), (misfit, factor))


def family_size(basis: Landmarks | Monomials) -> int:
    """Return how many rungs the family of this basis has."""
    return len(_DEGREES) if basis.degree else len(_GAMMAS) * len(_PENALTIES)


def _inputs(prior: EncodedRows) -> Inputs:
    return Inputs(standard_knots(prior.x, prior.layout.numeric), prior.layout.sizes)


def _centres(inputs: Inputs, prior: EncodedRows) -> Floats:
    """They do not depend on the labels."""
    if not has_room(prior.x, prior.layout, prior.unit_of_row):
        raise ValueError("too few different rows or units to mix a kernel's centres from")
    rows = len(prior.x)
    anchors = np.linspace(0, rows - 1, min(rows, MOST_FEATURES - 1)).astype(int)
    return Mixer(prior.x, prior.layout.numeric, prior.unit_of_row, inputs).around(anchors)


def polynomial_plan(prior: EncodedRows, units: int) -> KernelPlan:
    inputs = _inputs(prior)
    centres = cache(partial(_centres, inputs, prior))
    bases: dict[str, Landmarks | Monomials] = {}
    for degree in _DEGREES:
        full = Monomials(inputs, degree)
        if full.size <= MOST_FEATURES:
            bases[f"degree {degree}"] = full
        else:
            bases[f"degree {degree}, low rank"] = make_landmarks(inputs, centres(), degree=degree)
    return KernelPlan(bases, [_POLYNOMIAL_PENALTY])


def rbf_plan(prior: EncodedRows, units: int) -> KernelPlan:
    inputs = _inputs(prior)
    centres = _centres(inputs, prior)
    return KernelPlan(
        {f"gamma {gamma:g}": make_landmarks(inputs, centres, gamma=gamma) for gamma in _GAMMAS},
        _PENALTIES,
    )
