"""Searching a trainer's ladder by a bound on the lists that it was trained on."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from errbound.arrays import Floats
from errbound.bounds import kl_upper
from errbound.bounds.candidate_margins import caught
from errbound.data.rungs import Rung, Stopwatch
from errbound.guarantee.evidence.all_lists import (
    BITS,
    ETAS,
    PRIOR_LENGTHS,
    THETAS,
    AnyListTerms,
    ListMargin,
    ListSample,
    Sampled,
    Sparse,
    Winner,
)
from errbound.rerank import charges
from errbound.rerank.charges import Rivals
from errbound.rerank.design import Design
from errbound.rerank.ladder import (
    Learned,
    fit_path,
    marked,
    past_the_best,
    search_out_of_sample,
)
from errbound.rerank.loglinear import code_length
from errbound.rerank.method import RerankMethod

_LENGTHS = tuple(2 ** (step / 2) for step in range(-2, 25))  # of weights, from a prior at zero
_STIFF = 512  # from this length, margins are too far from theta for a slope to guide the weights
_STEPS = 40
_TUNING_PASSES = 4
_SHRINKAGES = (0.0, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.2)  # of the way from the prior


class Offer(NamedTuple):
    """Some weights, with the bound that the search estimates for them."""

    upper: float  # it may exceed 1, so that vacuous bounds can still be ranked
    weights: Floats
    terms: AnyListTerms


class MarginSearch:
    """Lowers the margin bound: over its grid, over the weights' length, and over the weights."""

    def __init__(
        self, counted: Design, direction: Floats, setting: ListSample, delta: float, winners: bool
    ) -> None:
        """`winners` admits the winner form as well."""
        self._counted = counted
        self._direction = direction
        self._winners = winners
        self._setting = setting
        self._delta = delta
        self._rivals = charges.against_best(counted, direction)
        choices = ListMargin(0, 0, 0, 0).choices(setting.centred)
        self._nats = math.log(2 * math.sqrt(setting.n) * choices / delta)
        self._tuning: list[Floats] = []

    def along(self, weights: Floats) -> Offer:
        """Return the best multiple of these weights, against a prior at zero."""
        unit = weights / (np.linalg.norm(weights) or 1)
        return min(self._best_of_forms(unit, _LENGTHS, centred=False), key=_upper)

    def at_prior(self, length: float) -> list[Offer]:
        """Return the prior's own mean at this length, under each form of the bound."""
        return self._best_of_forms(self._direction, (length,), centred=True)

    def descend(self, start: Offer) -> Offer:
        """Minimise the bound in the weights by L-BFGS, at the start's point of the grid."""
        terms = start.terms
        n = self._setting.n
        assert isinstance(terms, ListMargin | Winner)
        prior = terms.prior_length * self._direction
        thetas = self._thetas(terms)
        rivals = self._rivals_for(terms, start.weights)

        def objective(weights: Floats) -> tuple[float, Floats]:
            values, slopes = rivals.terms(rivals.margins(self._counted.scores(weights)), thetas)
            step = weights - prior
            q = min(max(float(self._counted.shares @ values), 1e-12), 1 - 1e-9)
            p = kl_upper(q, (float(step @ step) / 2 + self._nats) / n)
            p = min(max(p, q + 1e-12), 1 - 1e-12)
            by_charge = math.log(p * (1 - q) / (q * (1 - p)))
            spread = p * (1 - p) / (p - q)
            return n * p, spread * (n * by_charge * rivals.pulled_back(slopes) + step)

        if not len(prior):
            return start
        options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-5}
        weights = minimize(objective, start.weights, jac=True, method="L-BFGS-B", options=options).x
        if not np.linalg.norm(weights) <= charges.LONGEST:
            return start
        rivals = self._rivals_for(terms, weights)
        step = weights - prior
        margins = rivals.margins(self._counted.scores(weights))
        kl = float(step @ step) / 2
        judged = [
            self._judged(rivals, margins, replace(other, kl=kl))
            for other in _grid(type(terms), terms.prior_length)
        ]
        upper, best = min(judged, key=lambda pair: pair[0])
        return min(start, Offer(upper, weights, best), key=_upper)

    def sampled(self, start: Offer, seed: int) -> Offer:
        """Tune theta and the distance from the prior for the sampled bound, on draws of its own."""
        assert isinstance(start.terms, ListMargin)
        rivals = self._rivals
        length = start.terms.prior_length
        if not self._tuning:
            self._tuning = list(charges.noises(rivals, _TUNING_PASSES, seed, charges.TUNING))
        prior = length * self._direction
        step = start.weights - prior
        offers = list[Offer]()
        fixed, moving = (rivals.margins(self._counted.scores(w)) for w in (prior, step))
        for share in _SHRINKAGES if np.any(step) else (0.0,):
            weights = prior + share * step
            if np.linalg.norm(weights) > charges.LONGEST:
                break
            means = charges.mean_charges(rivals, fixed + share * moving, self._tuning, THETAS)
            kl = share**2 * float(step @ step) / 2
            price = (kl + self._nats) / self._setting.n
            theta, mean = min(
                zip(THETAS, means, strict=True), key=lambda t: kl_upper(t[1], price) / caught(t[0])
            )
            terms = Sampled(kl, length, mean, theta)
            offers.append(Offer(terms.upper(0, self._setting, self._delta), weights, terms))
        return min(offers, key=_upper)

    def _best_of_forms(
        self, unit: Floats, lengths: tuple[float, ...], centred: bool
    ) -> list[Offer]:
        scores = self._counted.scores(unit)
        offers = list[Offer]()
        for theorem in (ListMargin, Winner) if self._winners else (ListMargin,):
            grid = _grid(theorem, lengths[0] if centred else 0.0)
            rivals = self._rivals_for(grid[0], unit)
            margins = rivals.margins(scores)

            @cache
            def judged(
                i: int,
                j: int,
                rivals: Rivals = rivals,
                margins: Floats = margins,
                theorem: type = theorem,
            ) -> tuple[float, ListMargin | Winner]:
                terms = _grid(theorem, lengths[i] if centred else 0.0)[j]
                terms = replace(terms, kl=0.0 if centred else lengths[i] ** 2 / 2)
                return self._judged(rivals, lengths[i] * margins, terms)

            # Short weights charge every list and long ones cost too much: both ends are flat.
            middle = len(grid) // 3
            first = min(range(0, len(lengths), 2), key=lambda i: judged(i, middle)[0])
            i, j = _downhill(lambda i, j: judged(i, j)[0], (first, middle), len(lengths), len(grid))
            upper, terms = judged(i, j)
            offers.append(Offer(upper, lengths[i] * unit, terms))
        return offers

    def _judged(
        self, rivals: Rivals, margins: Floats, terms: ListMargin | Winner
    ) -> tuple[float, ListMargin | Winner]:
        charge = min(float(self._counted.shares @ rivals.terms(margins, self._thetas(terms))[0]), 1)
        divisor = caught(terms.theta) if isinstance(terms, ListMargin) else 1 - terms.eta
        upper = kl_upper(charge, (terms.kl + self._nats) / self._setting.n) / divisor
        return upper, replace(terms, charge=charge)

    def _thetas(self, terms: ListMargin | Winner) -> Floats | float:
        if isinstance(terms, ListMargin):
            return terms.theta
        return charges.winner_thetas(self._counted, terms.eta)

    def _rivals_for(self, terms: ListMargin | Winner, weights: Floats) -> Rivals:
        if isinstance(terms, ListMargin):
            return self._rivals
        return charges.against_winner(self._counted, weights)


def _upper(offer: Offer) -> float:
    return offer.upper


def _grid(theorem: type, prior_length: float) -> list[ListMargin | Winner]:
    points = THETAS if theorem is ListMargin else ETAS
    return [theorem(0.0, prior_length, 1.0, point) for point in points]


def _downhill(
    height: Callable[[int, int], float], at: tuple[int, int], rows: int, columns: int
) -> tuple[int, int]:
    """Step to the lowest neighbour on a grid until none is lower."""
    while True:
        around = [
            (i, j)
            for i in range(max(at[0] - 1, 0), min(at[0] + 2, rows))
            for j in range(max(at[1] - 1, 0), min(at[1] + 2, columns))
        ]
        lowest = min(around, key=lambda place: height(*place))
        if height(*lowest) >= height(*at):
            return at
        at = lowest


class SparseSearch:
    """Prunes and rounds a rung's weights to the model with the lowest sparse Occam bound."""

    def __init__(self, counted: Design, setting: ListSample, delta: float) -> None:
        self._counted = counted
        self._setting = setting
        self._delta = delta
        entries = slice(counted.ends[0], counted.ends[-1])
        # The scales make differences alike in size, so a weight's effect grows with its use.
        self._use = np.sqrt(np.bincount(counted.columns[entries], minlength=counted.width))
        least = counted.highest_best(np.zeros(len(counted.losses)))
        self._least = self._total(np.append(counted.losses, 1.0)[least])

    def offer(self, weights: Floats) -> Offer:
        """Keep the k weights of most effect, for k rising until their price alone is too high."""
        order = np.argsort(-np.abs(weights) * self._use, kind="stable")[: np.count_nonzero(weights)]
        best = self._judged(np.zeros(len(weights)), BITS[0], math.inf)
        kept = 0
        misses = 0
        while kept < len(order) and misses < 3:
            kept = min(max(kept + 1, kept * 3 // 2), len(order))
            before = best
            shape = weights[order[:kept]] / (np.abs(weights[order[:kept]]).max() or 1)
            for bits in BITS:
                steps = np.zeros(len(weights))
                steps[order[:kept]] = np.round(shape * 2 ** (bits - 1)) + 0.0
                offer = self._judged(steps, bits, best.upper)
                if offer.upper < best.upper:
                    best = offer
            # The first few weights may leave nearly every list tied.
            misses = misses + 1 if best is before and np.any(best.weights) else 0
        return best

    def _judged(self, steps: Floats, bits: int, to_beat: float) -> Offer:
        terms = Sparse(len(steps), int(np.count_nonzero(steps)), bits)
        if terms.upper(self._least, self._setting, self._delta) >= to_beat:
            return Offer(math.inf, steps, terms)
        loss = self._total(self._counted.list_losses(steps))
        return Offer(terms.upper(loss, self._setting, self._delta), steps, terms)

    def _total(self, losses: Floats) -> float:
        total = min(float(self._counted.shares @ losses), 1.0) * self._setting.n
        return round(total) if self._setting.exact else total


class Bounded(NamedTuple):
    """The model that a bound chose, with the direction of the bound's prior."""

    learned: Learned
    terms: AnyListTerms  # as the search estimated them
    direction: Floats


def search_by_bound(
    method: RerankMethod, design: Design, pilot: int, exact: bool, seed: int, fold: int = 0
) -> Bounded:
    """Choose by the bound on the units after the first `pilot`, which alone shape the prior."""
    watch = Stopwatch()
    counted = design.between(pilot, design.units)
    setting = ListSample(counted.units, exact, method.centred)
    direction = np.zeros(design.width)
    if method.criterion == "occam":
        sparse = SparseSearch(counted, setting, method.delta)
        offers = _until_worse((name, sparse.offer(w)) for _, name, w in fit_path(method, design))
    else:
        guide = method._replace(criterion="prequential")
        direction = search_out_of_sample(guide, design.between(0, pilot)).weights
        direction = direction / (np.linalg.norm(direction) or 1)
        search = MarginSearch(
            counted, direction, setting, method.delta, method.criterion == "margin"
        )
        offers = _from_prior(search) if method.centred else _from_zero(search, method, design)
        if method.criterion == "sampled":
            offers = ((name, search.sampled(offer, seed)) for name, offer in offers)
    rungs = list[Rung]()
    place = 0
    best = None
    for name, offer in offers:
        if best is None or offer.upper < best.upper:
            place = len(rungs)
            best = offer
        fit = float(counted.shares @ counted.list_losses(offer.weights))
        rung = Rung(
            fold=fold,
            family=method.name,
            name=name,
            score=offer.upper,
            rows=len(counted),
            seconds=watch.lap(),
            fit=fit,
            penalty=offer.upper - fit,
        )
        rungs.append(rung)
    assert best is not None
    sharpness = code_length(counted, counted.scores(best.weights))[0]
    return Bounded(Learned(best.weights, sharpness, marked(rungs, place)), best.terms, direction)


def _until_worse(offers: Iterator[tuple[str, Offer]]) -> Iterator[tuple[str, Offer]]:
    """Yield the offers until their bounds have clearly passed the lowest."""
    uppers = []
    for name, offer in offers:
        yield name, offer
        uppers.append(offer.upper)
        if past_the_best(uppers[1:]):
            return


def _from_zero(
    search: MarginSearch, method: RerankMethod, design: Design
) -> Iterator[tuple[str, Offer]]:
    """Offer each rung's best multiple against a prior at zero, and then the bound minimised."""
    best = None
    offers = ((name, search.along(weights)) for _, name, weights in fit_path(method, design))
    for name, offer in _until_worse(offers):
        yield name, offer
        if best is None or offer.upper < best.upper:
            best = offer
    assert best is not None
    yield "the bound minimised", search.descend(search.descend(best))


def _from_prior(search: MarginSearch) -> Iterator[tuple[str, Offer]]:
    """Offer the best model for each length of the prior, from the longest.

    A long prior keeps the pilot's model. A shorter one lets the counted lists mend it.
    """
    uppers = []
    for length in PRIOR_LENGTHS[:0:-1]:
        offers = search.at_prior(length)
        if length < _STIFF:
            offers = [search.descend(offer) for offer in offers]
        best = min(offers, key=lambda offer: offer.upper)
        yield f"prior of length {length:g}", best
        if length < _STIFF:
            uppers.append(best.upper)
        if past_the_best(uppers):
            return
