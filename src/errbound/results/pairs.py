"""Paired tests of models on the same units, and the ranks and best models that follow from them.

The test of a pair asks whether the bound on its difference lies below zero, from one evaluation
at zero. So at one level, it is false only on samples where that bound is.

The set of models that may be the best is Gupta's subset selection.
A model is ruled out when some rival beats it in a one-sided paired test. A truly best model is
beaten by a given rival with probability at most the test's level, and it has M - 1 rivals. So at
a level of delta / (M - 1), any given best model stays in the set with probability at least
1 - delta. Two models get delta / 2. The verdict "A is better than B" takes its direction from the
data, and if the two are equal, it is false whichever way it falls.

The differences are paid for on both sides of every pair, delta / (M (M - 1)) a side. When all of
those bounds hold, each model that they put ahead of another is truly ahead. So a model's rank is
at least one more than the number proven better, and at most M less the number proven worse. That
costs nothing beyond the differences, and holds however true ties are broken.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import UNSET

from errbound import bounds
from errbound.arrays import Bools, Floats
from errbound.bounds.betting import betting_test
from errbound.bounds.gaffke import gaffke_proves, gaffke_proves_each
from errbound.bounds.paired import rivals
from errbound.bounds.rounding import log_inverse_delta
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of, kind_of
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.graded import Histogram, scaled, scaling_error
from errbound.guarantee.tally import Values, is_sorted, shuffled
from errbound.report.text import observed_in
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import quoted

Difference = Mean | PairedOutcomes | AcrossGaps
# Given a model's place and a price in nats, which of the models before it are proven better.
Beaten = Callable[[int, float], Bools]
_POWER = 0.8  # of the forecast of more units
_FEW_VALUES = 16  # with so few distinct values, all of a model's rivals are tested at once
# The paired binomial bound takes its sign from a sign test at nine tenths of its level.
_SIGN_SHARE = math.log(10 / 9) + 1e-12


def mean_of(certificate: Certificate) -> Mean:
    """Return the evidence on a mean or on an average over tasks, or raise ValueError.

    If there are gaps, it is the evidence with them filled against the subject.
    """
    evidence = evidence_of(certificate)
    if isinstance(evidence, AcrossGaps):
        return evidence.against
    if type(evidence) not in (Mean, Overall):
        raise ValueError("it is no certificate of a mean")
    return cast(Mean, evidence)


def has_gaps(certificate: Certificate) -> bool:
    return kind_of(certificate) is AcrossGaps


def observed_at_best(certificate: Certificate) -> float:
    """Return what was observed, with any gaps filled in the subject's favour."""
    if not has_gaps(certificate):
        return certificate.observed
    return AcrossGaps.of(certificate).in_favour.claim(certificate.delta).observed


def observed_range(certificate: Certificate, at_best: float | None = None) -> str:
    """Write what was observed, or the least and the most that its gaps leave open."""
    if at_best is None:
        at_best = observed_at_best(certificate)
    if math.isclose(at_best, certificate.observed, abs_tol=1e-12 * certificate.range[1]):
        return observed_in(certificate)
    least, most = sorted((certificate.observed, at_best))
    return f"{certificate.figure(least)} to {certificate.figure(most)}"


def subject_of(first: str, second: str) -> str:
    return f"({quoted(first)} minus {quoted(second)})"


def mean_difference(
    units: UnitMatrix, first: int, second: int, options: BoundOptions, **more: Any
) -> Mean:
    """Return evidence for the first model's bad side. `more` are further fields of it."""
    subject = subject_of(units.names[first], units.names[second])
    return units.mean(first, replace(options, candidates=1), second, subject=subject, **more)


def difference(
    units: UnitMatrix, first: int, second: int, options: BoundOptions, pairs: int = 1
) -> Difference:
    """Return the evidence on one of `pairs` differences that hold together."""
    subject = subject_of(units.names[first], units.names[second])
    complete_outcomes = units.values.dtype == bool and units.at_best is None
    if options.bound != "betting" or not complete_outcomes or units.averaging:
        alone = replace(options, candidates=1)
        return units.interval(first, alone, second, subject=subject, figures=pairs)
    of_first = units.values[first]
    of_second = units.values[second]
    return PairedOutcomes(
        quantity=f"difference in {units.quantity}",
        subject=subject,
        higher_is_better=units.higher_is_better,
        pairs=pairs,
        measure=UNSET if options.measure is None else options.measure,
        n=len(of_first),
        only_first=int(np.count_nonzero(of_first & ~of_second)),
        only_second=int(np.count_nonzero(of_second & ~of_first)),
        **units.units_found,
    )


class PairedDifferences(NamedTuple):
    """How far one model falls short of another, scaled so that a half means level."""

    shares: Floats
    counts: Floats
    method: str
    edge: float = 0.5  # a half, less an allowance for rounding
    seed: int = 0
    average: tuple[Overall, bool] | None = None  # over tasks, and whether its upper side is meant
    stretch: float = 1.0  # as in `Overall.drawn_in`

    @classmethod
    def of(cls, evidence: Difference, first: bool) -> "PairedDifferences":
        """Return the shortfall of the difference's first model, or else of its second."""
        if isinstance(evidence, AcrossGaps):
            evidence = evidence.against if first else evidence.in_favour
        upper = first != evidence.higher_is_better
        if isinstance(evidence, PairedOutcomes):
            ties = evidence.n - evidence.only_first - evidence.only_second
            counts = np.array([evidence.only_second, ties, evidence.only_first], np.float64)
            return cls(np.array([0, 0.5, 1]), counts if upper else counts[::-1], "signs")
        if isinstance(evidence, Overall):
            shares, counts, stretch = evidence.drawn_in(upper)
            return cls(shares, counts, "mixture", average=(evidence, upper), stretch=float(stretch))
        tally = evidence.tallies[0]
        if not isinstance(tally, Histogram | Values):
            raise ValueError("it holds no differences")
        edge = 0.5 - scaling_error(tally.span, tally.roundings)
        if isinstance(tally, Histogram):
            shares, counts = tally.losses(upper)
            return cls(shares, counts, "gaffke", edge)
        shares = scaled(tally.unpack(), tally.span, flip=not upper)
        return cls(shares, np.ones(tally.n), tally.method, edge, tally.seed)

    @property
    def mean(self) -> float:
        return math.fsum(self.shares * self.counts) / float(self.counts.sum())

    @property
    def _apart(self) -> int:
        """How many bounds make up one side."""
        if self.average is None:
            return 1
        overall, _ = self.average
        return 1 if overall.independent else len(overall.tallies)

    def proves_better(self, delta: float, nats: float) -> bool:
        """Tell whether the mean shortfall is proven below zero, at delta less a price in nats."""
        shares = self.shares
        edge = self.edge
        if self.mean >= 0.5:
            return False
        if self.average:
            average, upper = self.average
            bound = average.bound(upper, delta, nats + bounds.union_nats(self._apart))
            return bound < 0 if upper else bound > 0
        if self.method == "gaffke":
            return gaffke_proves(shares, self.counts, edge, delta, nats=nats)
        if self.method == "signs":
            chance = bounds.sign_test_p(int(self.counts[2]), int(self.counts[0]))
            return math.log(chance) <= -log_inverse_delta(delta, nats)
        if self.method == "bentkus":
            total = math.nextafter(math.fsum(shares), math.inf)
            return bounds.hoeffding_bentkus_upper(total, len(shares), delta, nats=nats) <= edge
        if self.method == "betting":
            if not betting_test(shuffled(shares, self.seed), delta, nats=nats)(edge):
                return False
            if not is_sorted(shares):
                return True
        return bounds.mixture_upper(shares, delta, nats=nats) <= edge

    def sign_test(self) -> float | None:
        """Return the two-sided p-value, if every unit is a whole win, a tie or a whole loss."""
        if self.method not in ("gaffke", "signs") or np.any(2 * self.shares % 1):
            return None
        sides = sorted(int(self.counts[self.shares == end].sum()) for end in (0, 1))
        return min(1.0, 2 * bounds.sign_test_p(*sides))

    def more_units(self, delta: float, nats: float, limit: float = 0.5) -> int | None:
        """Forecast how many more units would prove the mean below `limit`, four times in five.

        It takes the observed mean as the true one, and is None unless that is below the limit.
        """
        units = int(self.counts.sum())
        mean = self.mean
        gap = limit - mean - (limit - 0.5) * (1 - 1 / self.stretch)
        if gap <= 1e-12:
            return None
        spread = math.sqrt(math.fsum((self.shares - mean) ** 2 * self.counts) / units)
        nats = log_inverse_delta(delta, nats) + math.log(self._apart)
        room = 1 - mean
        normal = NormalDist()
        luck = normal.inv_cdf(_POWER) * spread
        if self.method in ("gaffke", "signs"):
            critical = -normal.inv_cdf(max(math.exp(-nats), 1e-300))
            # The bound's extra unit shifts the mean. With no spread, it alone sets the price.
            needed = ((critical * spread + luck) / gap) ** 2 + max(2, nats * 2 / 3) * room / gap
            needed = max(needed, nats * room / gap)
        else:
            if self.method == "bentkus":
                spread = 0.5
            if self.method == "mixture":  # it pays for not tuning
                nats += math.log(units) / 2
            needed = ((math.sqrt(2 * nats) * spread + luck) / gap) ** 2 + nats * room / (0.75 * gap)
        more = max(math.ceil(needed * self._apart) - units, units // 10, 1)
        step = int(10 ** max(len(str(more)) - 2, 0))  # two digits are all that it is good for
        return -(-more // step) * step


def pairwise_tests(units: UnitMatrix, options: BoundOptions) -> Beaten:
    """Return a function that tests a model against each that is ranked before it.

    Only a rival that did better is tried, which can only prove less. The rival is taken at its
    worst, and the model at its best.
    """

    def one_by_one(model: int, nats: float) -> Bools:
        proven = np.zeros(model, bool)
        for rival in range(model):
            lead = PairedDifferences.of(difference(units, model, rival, options), first=False)
            proven[rival] = lead.proves_better(options.delta, nats)
        return proven

    if options.bound != "gaffke" or len(units.names) == 2 or units.averaging:
        return one_by_one
    at_best = units.values if units.at_best is None else units.at_best
    levels = np.union1d(units.values, at_best).astype(np.float64)
    if len(levels) > _FEW_VALUES:
        return one_by_one
    codes = levels.searchsorted(units.values).astype(np.uint8)
    cells = len(levels) ** 2
    gaps = np.subtract.outer(levels, levels).ravel()
    shares = scaled(gaps, units.gap_span, flip=units.higher_is_better)
    edge = 0.5 - scaling_error(units.gap_span, units.gap_roundings)

    def all_at_once(model: int, nats: float) -> Bools:
        model_codes = levels.searchsorted(at_best[model]).astype(np.uint8)
        both = (rival * len(levels) + model_codes for rival in codes[:model])
        counts = np.array([np.bincount(pair, minlength=cells) for pair in both])
        return gaffke_proves_each(shares, counts, edge, options.delta, nats=nats)

    return all_at_once


class Place(NamedTuple):
    may_be_best: bool
    ranks: tuple[int, int]


def set_nats(models: int, slices: int) -> float:
    """Return the price of one test that can rule a model out."""
    return bounds.union_nats(rivals(models) * slices)


def places(beaten: Beaten, models: int, slices: int, by_signs: bool) -> list[Place]:
    """Place models that are in their observed order. `by_signs` is for paired binomial bounds."""
    n_pairs = models * (models - 1) // 2 * slices
    nats = bounds.union_nats(2) + bounds.union_nats(n_pairs)
    if by_signs:
        nats += _SIGN_SHARE
    ahead = np.zeros((models, models), bool)
    stays = [True]
    for model in range(1, models):
        ahead[:model, model] = beaten(model, nats)
        ruled_out = ahead[:, model].any() or beaten(model, set_nats(models, slices)).any()
        stays.append(not ruled_out)
    best = (1 + ahead.sum(axis=0)).tolist()
    worst = (models - ahead.sum(axis=1)).tolist()
    return [Place(stays[model], (best[model], worst[model])) for model in range(models)]
