"""The margin and vote bounds, on a model that has learnt coin flips by heart.

errbound's own searches steer by the bound and so never return such a model, which leaves their
certificates far from false. Here least squares gives every row a wide margin, the true error is
one half, and only the divergence from the prior keeps the claim true.
"""

from functools import partial

import numpy as np

from errbound.arrays import Floats
from errbound.audit.route import Generator, Route
from errbound.data.candidates import CandidateLists
from errbound.guarantee.evidence.all_lists import (
    AllLists,
    AnyListTerms,
    ListMargin,
    Sampled,
    Winner,
)
from errbound.guarantee.evidence.all_rows import AllRows, AnyTerms
from errbound.guarantee.split import Part
from errbound.rerank.charges import ScaledModel, measured
from errbound.rerank.space import fit_space
from errbound.simulate.claims import Claim
from errbound.tabular.criteria import complexity
from errbound.tabular.learners.classical.additive import Additive, Term
from errbound.tabular.learners.classical.feature_maps import Inputs, Monomials
from errbound.tabular.learners.classical.grid import Grid
from errbound.tabular.learners.classical.hyperplanes import from_real
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.metric import standard_knots

_UNITS, _COLUMNS, _LEAD = 80, 240, 100


def _by_heart(features: Floats, signs: Floats) -> Floats:
    """Return the shortest weights that score each row as its sign."""
    return np.asarray(features.T @ np.linalg.solve(features @ features.T, signs))


def _noise(rng: Generator) -> Floats:
    return rng.standard_normal((_UNITS, _COLUMNS), np.float32)


def _rows(rng: Generator) -> EncodedRows:
    y = rng.integers(2, size=_UNITS)
    return EncodedRows(_noise(rng), y, np.arange(_UNITS + 1), Layout(_COLUMNS, ()), 2)


def _on_rows(terms: AnyTerms, loss: float, delta: float) -> Claim:
    pilot_too = 2 * _UNITS
    evidence = AllRows(
        seed=0, unit="row", units=pilot_too, centred=True, choices=1, loss=loss, terms=terms
    )
    return evidence.issue(delta), 0.5


def _margin(rng: Generator, delta: float) -> Claim:
    rows, basis = _rows(rng), Monomials(Inputs(standard_knots(_noise(rng), _COLUMNS), ()), 1)
    weights = _LEAD * _by_heart(rows.features(basis), 2.0 * rows.y - 1)
    model = from_real(basis, np.column_stack([-weights, weights]))
    return _on_rows(complexity.margin_terms(model, rows), complexity.loss_of(model, rows), delta)


def _votes(rng: Generator, delta: float) -> Claim:
    """Each column has one stump, which asks for its sign."""
    rows, ones = _rows(rng), np.ones(_COLUMNS)
    grid = Grid((np.zeros(1, np.float32),) * _COLUMNS, 0 * ones, ones, ())
    real = _by_heart(np.sign(rows.x, dtype=float), 2.0 * rows.y - 1)
    weights = np.rint(64 * real / np.abs(real).max()).astype(int).tolist()
    stumps = tuple(Term(column, 0, 1, 2 * w) for column, w in enumerate(weights) if w)
    model = Additive(grid, True, 8, stumps, (0, -sum(weights)))
    terms = complexity.vote_terms(model, rows, voters=1001, threshold=525)
    return _on_rows(terms, complexity.loss_of(model, rows), delta)


def _lists(rng: Generator, delta: float, terms: AnyListTerms) -> Claim:
    """A list has two candidates with opposite features, and a coin says which is right."""
    units = np.arange(_UNITS + 1)

    def draw() -> tuple[CandidateLists, Floats, Floats]:
        x, second = _noise(rng).astype(float), rng.random(_UNITS) < 0.5
        features, losses = np.hstack([x, -x]).reshape(-1, _COLUMNS), np.c_[second, ~second].ravel()
        return CandidateLists(features, 2 * units, losses), x, 1 - 2.0 * second

    space, (lists, x, signs) = fit_space(draw()[0], units[:-1]), draw()
    design = space.design((lists, Part(units[:-1], units)))
    weights = _by_heart(x * space.scales, signs)
    basis = ScaledModel(space, weights * _LEAD / np.linalg.norm(weights), 0 * weights)
    return AllLists(
        seed=0,
        unit="list",
        units=_UNITS,
        apart=True,
        centred=False,
        binary=True,
        loss=float(design.list_losses(weights).sum()),
        terms=measured(terms, basis, design, seed=int(rng.integers(2**31))),
    ).issue(delta), 0.5


_ON_ROWS, _ON_LISTS = (f"80 {units} of noise, learnt by heart" for units in ("rows", "lists"))
_FORMS: dict[str, AnyListTerms] = {
    "margin": ListMargin(kl=0, prior_length=0, charge=0, theta=2),
    "winner": Winner(kl=0, prior_length=0, charge=0, eta=0.02),
    "sampled": Sampled(kl=0, prior_length=0, charge=0, theta=2),
}
ROUTES = {
    "overfit-margin": Route(_ON_ROWS, _margin),
    "overfit-votes": Route(_ON_ROWS, _votes),
    **{
        f"overfit-lists-{name}": Route(_ON_LISTS, partial(_lists, terms=terms))
        for name, terms in _FORMS.items()
    },
}
