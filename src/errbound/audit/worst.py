"""Each kind of evidence near its worst, where it fails nearly as often as delta allows.

No learner runs: simulated losses go straight to the code that issues. Most cases are an `Edge`.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from errbound.arrays import Bools, Floats
from errbound.audit.edge import UNITS, Edge
from errbound.audit.route import Generator, Route
from errbound.data.vectors import UNIT
from errbound.goals.from_scores import certify_threshold
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.all_lists import BITS, AllLists, Sparse
from errbound.guarantee.evidence.all_rows import AllRows, Occam
from errbound.guarantee.evidence.best_fold import BestFold, fold_tally
from errbound.guarantee.evidence.held_out_lists import HeldOutLists, ListFold, ListGain
from errbound.guarantee.evidence.language import certify_parses, certify_tokens
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.evidence.transfer import Transfer
from errbound.guarantee.graded import MOST_DISTINCT, Histogram
from errbound.guarantee.tally import tally
from errbound.results.certify import certify, certify_predictions
from errbound.results.counts import certify_counts
from errbound.results.monitor import Monitor
from errbound.simulate.claims import Claim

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
    said = truth & ~bad[_FOURS]
    return certify_predictions(truth, said, delta, _FOURS, metric="f1", positive=True)[0]


def _folds(bad: Bools, delta: float) -> Certificate:
    losses = (UNITS, int(bad.sum()), UNITS)
    return BestFold(seed=0, unit="row", units=3 * UNITS, losses=losses).issue(delta)


def _folds_of_groups(bad: Bools, delta: float) -> Certificate:
    starts, lost = 4 * np.arange(UNITS + 1), np.ones(UNITS, bool)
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


_CLASSES = [
    Edge(
        partial(_sparse, terms=Sparse(_FEATURES, nonzero, bits)),
        models=math.comb(_FEATURES, nonzero) * 2 ** (nonzero * bits),
        lucky=0,
    )
    for nonzero in range(_FEATURES + 1)
    for bits in BITS
]


def _sparse_classes(rng: Generator, delta: float) -> Claim:
    claims = (edge(rng, delta) for edge in _CLASSES)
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
    scores, target = rng.random(2000), rng.uniform(0.4, 0.6)
    found = certify_threshold(np.ones(2000, bool), scores, delta, positive=True, recall=target)
    return found.certificate, 1 - found.threshold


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
    ones, zeros = np.cumsum(outcomes), np.cumsum(~outcomes)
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
