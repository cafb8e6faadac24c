"""Each kind of evidence near its worst, where it fails nearly as often as delta allows.

No learner runs: simulated losses go straight to the code that issues. Most cases are an `Edge`.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from errbound import goals
from errbound.arrays import Bools, Floats
from errbound.audit.route import UNITS, Edge, Generator, Route
from errbound.data.candidates import CandidateLists
from errbound.data.table import Categories
from errbound.data.vectors import UNIT
from errbound.goals.from_scores import certify_threshold
from errbound.goals.goal import CalibrationData, Goal, Outcome, Scored
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.all_lists import (
    BITS,
    AllLists,
    AnyListTerms,
    ListMargin,
    Sampled,
    Sparse,
    Winner,
)
from errbound.guarantee.evidence.all_rows import AllRows, AnyTerms, Occam
from errbound.guarantee.evidence.best_fold import BestFold, fold_tally
from errbound.guarantee.evidence.goal_fold import (
    CAPPED_ERROR,
    GoalEvidence,
    GoalFold,
    IntervalFold,
    capped_at,
)
from errbound.guarantee.evidence.held_out_lists import HeldOutLists, ListFold, ListGain
from errbound.guarantee.evidence.language import certify_parses, certify_tokens
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.evidence.transfer import Transfer
from errbound.guarantee.graded import MOST_DISTINCT, Histogram
from errbound.guarantee.split import Part
from errbound.guarantee.tally import tally
from errbound.rerank.charges import ScaledModel, measured
from errbound.rerank.space import fit_space
from errbound.results.certify import certify, certify_predictions
from errbound.results.counts import certify_counts
from errbound.results.monitor import Monitor
from errbound.simulate.claims import Claim, Claims
from errbound.tabular.criteria import complexity
from errbound.tabular.learners.classical.additive import Additive, Term
from errbound.tabular.learners.classical.feature_maps import Inputs, Monomials
from errbound.tabular.learners.classical.grid import Grid
from errbound.tabular.learners.classical.hyperplanes import from_real
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.encoding import Layout
from errbound.tabular.learners.metric import standard_knots

_FOURS = np.repeat(np.arange(UNITS), 4)
_FOLD = ListFold(seed=0, unit="list", units=3 * UNITS, apart=False, fold=1)
_NARROW = 1e-6  # far less than a cell of the grid
_FEATURES = 19  # so that the sparse bound's shares add up to 20/21


def _graded(bad: Bools) -> Floats:
    """Gaffke's bound is exact where the worse of two values is 1. With 0 it takes a short cut."""
    return np.where(bad, 1, 0.25)


def _in_fours(bad: Bools) -> Bools:
    """Return which of each unit's four rows are wrong: one, or all."""
    return np.asarray(bad[:, None] | (np.arange(4) == 0)).ravel()


def _grid(bad: Bools, delta: float) -> Certificate:
    """The good losses differ, but all lie in one cell, at the edge that they must be rounded to."""
    return certify(np.where(bad, 1, np.linspace(0.5 - _NARROW, 0.5, len(bad))), delta)


def _balanced(bad: Bools, delta: float) -> Certificate:
    truth = np.arange(UNITS) % 4
    return certify_predictions(truth, truth ^ bad, delta, metric="balanced-error")[0]


def _f1_by_groups(bad: Bools, delta: float) -> Certificate:
    """A good group has two positive rows, which are found, and a bad one four, all missed."""
    truth = (bad[:, None] | (np.arange(4) < 2)).ravel()
    predicted = truth & ~bad[_FOURS]
    return certify_predictions(truth, predicted, delta, _FOURS, metric="f1", positive=True)[0]


def _folds(bad: Bools, delta: float) -> Certificate:
    losses = (UNITS, int(bad.sum()), UNITS)
    return BestFold(seed=0, unit="row", units=3 * UNITS, losses=losses).issue(delta)


def _folds_of_groups(bad: Bools, delta: float) -> Certificate:
    starts = 4 * np.arange(UNITS + 1)
    lost = np.ones(UNITS, bool)
    tallies = [fold_tally(_in_fours(fold), starts, "group") for fold in (lost, bad, lost)]
    rates = tuple(part for part in tallies if isinstance(part, Histogram))
    losses = tuple(part.total for part in rates)
    return BestFold(seed=0, unit="group", units=3 * UNITS, losses=losses, rates=rates).issue(delta)


def _occam(bad: Bools, delta: float, grouped: bool = False) -> Certificate:
    return AllRows(
        seed=0,
        unit="group" if grouped else "row",
        units=2 * UNITS,
        centred=True,
        choices=5,
        loss=int(bad.sum()),
        terms=Occam(20),
    ).issue(delta)


def _sparse(bad: Bools, delta: float, terms: Sparse) -> Certificate:
    return AllLists(
        seed=0,
        unit="list",
        units=len(bad),
        apart=True,
        centred=False,
        binary=True,
        loss=int(bad.sum()),
        terms=terms,
    ).issue(delta)


_SPARSE_CLASSES = [
    Edge(
        partial(_sparse, terms=Sparse(_FEATURES, nonzero, bits)),
        models=math.comb(_FEATURES, nonzero) * 2 ** (nonzero * bits),
        lucky=0,
    )
    for nonzero in range(_FEATURES + 1)
    for bits in BITS
]


def _sparse_classes(rng: Generator, delta: float) -> Claim:
    claims = (edge(rng, delta) for edge in _SPARSE_CLASSES)
    return min(claims, key=lambda claim: claim[0].upper - claim[1])


def _lists(bad: Bools, delta: float) -> Certificate:
    losses = tally(_graded(bad), UNIT, None, "gaffke", 0)
    return HeldOutLists(split=_FOLD, losses=losses).issue(delta)


def _gain(bad: Bools, delta: float) -> Certificate:
    gains = tally(np.where(bad, -1, 0.5), (-1.0, 1.0), None, "gaffke", 0, roundings=1)
    return ListGain(split=_FOLD, gains=gains).issue(delta)


def _paired(bad: Bools, delta: float) -> Certificate:
    """The two models differ on every row."""
    return PairedOutcomes(
        quantity="difference in error",
        subject="",
        higher_is_better=False,
        pairs=1,
        n=len(bad),
        only_first=int(bad.sum()),
        only_second=int((~bad).sum()),
    ).issue(delta)


def _transfer(bad: Bools, delta: float) -> Certificate:
    """The first model never errs, and the second errs wherever they differ."""
    base = certify_counts(0, 10**9, delta / 50).to_dict()
    return Transfer(
        base=base, extra_delta=0.98 * delta, disagreements=int(bad.sum()), unlabelled=UNITS
    ).issue(delta)


def _next_word(bad: Bools, delta: float) -> Certificate:
    return certify_tokens(_in_fours(bad), _FOURS, "sentence", BoundOptions(delta))


def _parses(bad: Bools, delta: float) -> Certificate:
    return certify_parses(_graded(bad), None, None, "f1", BoundOptions(delta)).loss


def _threshold(rng: Generator, delta: float) -> Claim:
    """With so many rows, the steps of the binomial tail are small."""
    scores = rng.random(2000)
    target = rng.uniform(0.4, 0.6)
    result = certify_threshold(np.ones(2000, bool), scores, delta, positive=True, recall=target)
    return result.certificate, 1 - result.threshold


def _betting(rng: Generator, delta: float) -> Claim:
    return certify(rng.beta(0.2, 0.2, 1000), delta, bound="betting"), 0.5


def _watched(outcomes: Bools, delta: float) -> Certificate:
    monitor = Monitor(delta, binary=True)
    monitor.update(outcomes)
    return monitor.certificate


def _anytime(rng: Generator, delta: float) -> Claim:
    """An error on the first row barely misleads it. It stops where the rows mislead most."""
    rate = _watched(np.ones(1, bool), delta).lower * (1 - 1e-9)
    outcomes = rng.random(1000) < rate
    ones = np.cumsum(outcomes)
    zeros = np.cumsum(~outcomes)
    odds = special.betaln(ones + 0.5, zeros + 0.5) - ones * np.log(rate) - zeros * np.log1p(-rate)
    return _watched(outcomes[: odds.argmax() + 1], delta), rate


def _by(bound: str) -> Edge:
    return Edge(lambda bad, delta: certify(bad / 1.0, delta, bound=bound), lucky=0)


_QUARTER = partial(Edge, good=0.25)
_CASES: dict[str, tuple[str, Callable[[Generator, float], Claim]]] = {
    "counts": ("100 outcomes", Edge(certify)),
    "candidates": (
        "the best of 200 equal models",
        Edge(lambda bad, delta: certify(bad, delta, candidates=200), models=200),
    ),
    "gaffke": ("100 losses of two values", _QUARTER(lambda bad, d: certify(_graded(bad), d))),
    "groups": ("100 groups of 4", _QUARTER(lambda bad, d: certify(_in_fours(bad), d, _FOURS))),
    "grid": (
        "4,200 distinct losses",
        Edge(_grid, good=0.5 - _NARROW / 2, lucky=0, units=MOST_DISTINCT + 104),
    ),
    "betting": ("1,000 losses, mostly near 0 or 1", _betting),
    "mixture": ("100 losses, nearly all 0", _by("mixture")),
    "bentkus": ("100 losses, nearly all 0", _by("bentkus")),
    "balanced": ("four classes with rare errors", Edge(_balanced, lucky=0)),
    "f1-groups": ("100 groups of 4", Edge(_f1_by_groups, good=1, bad=0)),
    "anytime": ("the worst of 1,000 looks at rare errors", _anytime),
    "threshold": ("2,000 positive rows", _threshold),
    "paired": ("1,000 rows where two models differ", Edge(_paired, -1, lucky=600, units=1000)),
    "transfer": ("a refit that errs wherever it differs", Edge(_transfer)),
    "folds": ("the best of three equal models", Edge(_folds, models=3)),
    "folds-groups": ("the same, on groups of 4", _QUARTER(_folds_of_groups, models=3)),
    "occam": ("the best of five classes of 2^20 models", Edge(_occam, models=5 * 2**20)),
    "occam-groups": (
        "the same, on groups",
        Edge(partial(_occam, grouped=True), models=5 * 2**20, lucky=0),
    ),
    "lists": ("the best of three equal rerankers", _QUARTER(_lists, models=3)),
    "gain": ("the best of three equal gains", Edge(_gain, good=0.5, bad=-1, models=3)),
    "sparse": ("the best reranker of every size and precision", _sparse_classes),
    "next-word": ("100 sentences of 4 words", _QUARTER(_next_word)),
    "parses": ("100 sentences", _QUARTER(_parses)),
}
ROUTES = {f"worst-{name}": Route(*case) for name, case in _CASES.items()}


# The goals. Most keep the luckiest of three equal fold models.


_FOLDS = 3
_MANY = 2000  # with many rows, the steps of the binomial tail are small
_CLASSES = ("0", "1")
_COST = goals.Cost({"0": {"0": 1, "1": 2}, "1": {"0": 4, "1": 0}})


def _kept(kind: type[GoalFold], kept: GoalEvidence, rows: int, delta: float) -> Certificate:
    losses = (0,) * _FOLDS
    return kind(seed=0, unit="row", units=_FOLDS * rows, losses=losses, fold=1, kept=kept).issue(
        delta
    )


def _scored(truth: Bools, scores: Floats) -> Scored:
    return Scored(np.c_[1 - scores, scores], _CLASSES, Categories(truth.astype(np.int32), _CLASSES))


def _calibrate(goal: Goal, truth: Bools, scores: Floats, delta: float) -> Outcome:
    data = CalibrationData(
        None, _scored(truth, scores), BoundOptions(delta, _FOLDS), recomputed=True
    )
    outcome = goal.calibrate(data)
    assert outcome is not None
    return outcome


def _cost(bad: Bools, delta: float) -> Certificate:
    """The model is sure of the first class, and a bad row is of the second."""
    return _kept(GoalFold, _calibrate(_COST, bad, np.zeros(UNITS), delta).evidence, UNITS, delta)


def _recall(rng: Generator, delta: float) -> Claims:
    goal = goals.Recall(rng.uniform(0.4, 0.6), "1")
    truth = np.ones(_MANY, bool)
    evidence = [_calibrate(goal, truth, rng.random(_MANY), delta).evidence for _ in range(_FOLDS)]
    searches = (search for search in evidence if isinstance(search, FixedSequence))
    boldest = max(searches, key=lambda search: search.threshold)
    return [(_kept(GoalFold, boldest, _MANY, delta), 1 - boldest.threshold)]


def _capped(bad: Bools, delta: float) -> Certificate:
    options = BoundOptions(delta, _FOLDS)
    errors = options.tally(np.where(bad, 4.0, 1.0), None, (0.0, 4.0))
    kept = options.mean(CAPPED_ERROR, [errors], False, subject=capped_at(4.0), measure="")
    return _kept(IntervalFold, kept, UNITS, delta)


def _precision(rng: Generator, delta: float) -> Claims:
    """Precision is a hair short of the target at every threshold, so any pass is false."""
    target = rng.uniform(0.4, 0.6)
    pilot, rows = (_scored(rng.random(n) < target - 1e-9, rng.random(n)) for n in (200, _MANY))
    outcome = goals.Precision(target, "1").calibrate(
        CalibrationData(pilot, rows, BoundOptions(delta))
    )
    if outcome is not None:
        return [(outcome.evidence.issue(delta), target - 1e-9)]
    return True  # a refusal claims nothing


ROUTES |= {
    "worst-goal-cost": Route("the cheapest of three equal models", Edge(_cost, 1, 4, _FOLDS)),
    "worst-goal-recall": Route("the boldest threshold of three equal models", _recall),
    "worst-goal-precision": Route("2,000 rows, just short at every threshold", _precision),
    "worst-goal-cap": Route("the best of three equal regressors", Edge(_capped, 1, 4, _FOLDS)),
}


# The margin and vote bounds, on a model that has learnt coin flips by heart. errbound's own
# searches steer by the bound and so never return such a model, which leaves their certificates far
# from false. Here least squares gives every row a wide margin, the true error is one half, and only
# the divergence from the prior keeps the claim true.


_OVERFIT_UNITS = 80
_COLUMNS = 240
_LEAD = 100


def _by_heart(features: Floats, signs: Floats) -> Floats:
    """Return the shortest weights that score each row as its sign."""
    return np.asarray(features.T @ np.linalg.solve(features @ features.T, signs))


def _noise(rng: Generator) -> Floats:
    return rng.standard_normal((_OVERFIT_UNITS, _COLUMNS), np.float32)


def _rows(rng: Generator) -> EncodedRows:
    y = rng.integers(2, size=_OVERFIT_UNITS)
    return EncodedRows(_noise(rng), y, np.arange(_OVERFIT_UNITS + 1), Layout(_COLUMNS, ()), 2)


def _on_rows(terms: AnyTerms, loss: float, delta: float) -> Claim:
    pilot_too = 2 * _OVERFIT_UNITS
    evidence = AllRows(
        seed=0, unit="row", units=pilot_too, centred=True, choices=1, loss=loss, terms=terms
    )
    return evidence.issue(delta), 0.5


def _margin(rng: Generator, delta: float) -> Claim:
    rows = _rows(rng)
    basis = Monomials(Inputs(standard_knots(_noise(rng), _COLUMNS), ()), 1)
    weights = _LEAD * _by_heart(rows.features(basis), 2.0 * rows.y - 1)
    model = from_real(basis, np.column_stack([-weights, weights]))
    return _on_rows(complexity.margin_terms(model, rows), complexity.loss_of(model, rows), delta)


def _votes(rng: Generator, delta: float) -> Claim:
    """Each column has one stump, which asks for its sign."""
    rows = _rows(rng)
    ones = np.ones(_COLUMNS)
    grid = Grid((np.zeros(1, np.float32),) * _COLUMNS, 0 * ones, ones, ())
    real = _by_heart(np.sign(rows.x, dtype=float), 2.0 * rows.y - 1)
    weights = np.rint(64 * real / np.abs(real).max()).astype(int).tolist()
    stumps = tuple(Term(column, 0, 1, 2 * w) for column, w in enumerate(weights) if w)
    model = Additive(grid, True, 8, stumps, (0, -sum(weights)))
    terms = complexity.vote_terms(model, rows, voters=1001, threshold=525)
    return _on_rows(terms, complexity.loss_of(model, rows), delta)


def _overfit_lists(rng: Generator, delta: float, terms: AnyListTerms) -> Claim:
    """A list has two candidates with opposite features, and a coin says which is right."""
    units = np.arange(_OVERFIT_UNITS + 1)

    def draw() -> tuple[CandidateLists, Floats, Floats]:
        x = _noise(rng).astype(float)
        second = rng.random(_OVERFIT_UNITS) < 0.5
        features = np.hstack([x, -x]).reshape(-1, _COLUMNS)
        losses = np.c_[second, ~second].ravel()
        return CandidateLists(features, 2 * units, losses), x, 1 - 2.0 * second

    space = fit_space(draw()[0], units[:-1])
    (lists, x, signs) = draw()
    design = space.design((lists, Part(units[:-1], units)))
    weights = _by_heart(x * space.scales, signs)
    basis = ScaledModel(space, weights * _LEAD / np.linalg.norm(weights), 0 * weights)
    return AllLists(
        seed=0,
        unit="list",
        units=_OVERFIT_UNITS,
        apart=True,
        centred=False,
        binary=True,
        loss=float(design.list_losses(weights).sum()),
        terms=measured(terms, basis, design, seed=int(rng.integers(2**31))),
    ).issue(delta), 0.5


_ON_ROWS, _ON_LISTS = (f"80 {units} of noise, learnt by heart" for units in ("rows", "lists"))
_LIST_BOUNDS: dict[str, AnyListTerms] = {
    "margin": ListMargin(kl=0, prior_length=0, charge=0, theta=2),
    "winner": Winner(kl=0, prior_length=0, charge=0, eta=0.02),
    "sampled": Sampled(kl=0, prior_length=0, charge=0, theta=2),
}
ROUTES |= {
    "overfit-margin": Route(_ON_ROWS, _margin),
    "overfit-votes": Route(_ON_ROWS, _votes),
    **{
        f"overfit-lists-{name}": Route(_ON_LISTS, partial(_overfit_lists, terms=terms))
        for name, terms in _LIST_BOUNDS.items()
    },
}
