"""One model against another on the same units: their difference, and whether it is proven.

The test of a pair asks whether the bound on its difference lies below zero, from one evaluation
at zero. So at one level, it is false only on samples where that bound is.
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
from errbound.bounds.rounding import log_inverse_delta
from errbound.guarantee.betting_order import is_sorted, shuffled
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.graded import scaled, scaling_error
from errbound.guarantee.histogram import Histogram
from errbound.guarantee.tally import Values
from errbound.report.text import observed_in
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import quoted

Difference = Mean | PairedOutcomes | AcrossGaps
# Given a model's place and a price in nats, which of the models before it are proven better.
Beaten = Callable[[int, float], Bools]
_POWER, _FEW_VALUES = 0.8, 16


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
    return certificate.inputs.get("route") == AcrossGaps.__struct_config__.tag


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
    units: UnitMatrix, first: int, second: int, terms: BoundOptions, **more: Any
) -> Mean:
    """Return evidence for the first model's bad side. `more` are further fields of it."""
    subject = subject_of(units.names[first], units.names[second])
    return units.mean(first, replace(terms, candidates=1), second, subject=subject, **more)


def difference(
    units: UnitMatrix, first: int, second: int, terms: BoundOptions, pairs: int = 1
) -> Difference:
    """Return the evidence on one of `pairs` differences that hold together."""
    subject = subject_of(units.names[first], units.names[second])
    complete_outcomes = units.values.dtype == bool and units.at_best is None
    if terms.bound != "betting" or not complete_outcomes or units.averaging:
        alone = replace(terms, candidates=1)
        return units.interval(first, alone, second, subject=subject, figures=pairs)
    one, other = units.values[first], units.values[second]
    return PairedOutcomes(
        quantity=f"difference in {units.quantity}",
        subject=subject,
        higher_is_better=units.higher_is_better,
        pairs=pairs,
        measure=UNSET if terms.measure is None else terms.measure,
        n=len(one),
        only_first=int(np.count_nonzero(one & ~other)),
        only_second=int(np.count_nonzero(other & ~one)),
        **units.units_found,
    )


class Gaps(NamedTuple):
    """How far one model falls short of another, scaled so that a half means level."""

    shares: Floats
    counts: Floats
    method: str
    edge: float = 0.5  # a half, less an allowance for rounding
    seed: int = 0
    average: tuple[Overall, bool] | None = None  # over tasks, and whether its upper side is meant
    stretch: float = 1.0  # as in `Overall.drawn_in`

    @classmethod
    def of(cls, evidence: Difference, first: bool) -> "Gaps":
        """Return the shortfall of the difference's first model, or else of its second."""
        if isinstance(evidence, AcrossGaps):
            evidence = evidence.against if first else evidence.in_favour
        upper = first != evidence.higher_is_better
        if isinstance(evidence, PairedOutcomes):
            one, other = evidence.only_first, evidence.only_second
            counts = np.array([other, evidence.n - one - other, one], np.float64)
            return cls(np.array([0, 0.5, 1]), counts if upper else counts[::-1], "signs")
        if isinstance(evidence, Overall):
            shares, counts, stretch = evidence.drawn_in(upper)
            return cls(shares, counts, "mixture", average=(evidence, upper), stretch=float(stretch))
        if not isinstance(found := evidence.tallies[0], Histogram | Values):
            raise ValueError("it holds no differences")
        edge = 0.5 - scaling_error(found.span, found.roundings)
        if isinstance(found, Histogram):
            return cls(*found.losses(upper), "gaffke", edge)
        shares = scaled(found.unpack(), found.span, flip=not upper)
        return cls(shares, np.ones(found.n), found.method, edge, found.seed)

    @property
    def mean(self) -> float:
        return math.fsum(self.shares * self.counts) / float(self.counts.sum())

    @property
    def _apart(self) -> int:
        """How many bounds make up one side."""
        return (
            1 if not self.average or self.average[0].independent else len(self.average[0].tallies)
        )

    def proves_better(self, delta: float, nats: float) -> bool:
        shares, edge = self.shares, self.edge
        if self.mean >= 0.5:
            return False
        if self.average:
            average, upper = self.average
            found = average.bound(upper, delta, nats + bounds.union_nats(self._apart))
            return found < 0 if upper else found > 0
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
        units, mean, normal = int(self.counts.sum()), self.mean, NormalDist()
        if (gap := limit - mean - (limit - 0.5) * (1 - 1 / self.stretch)) <= 1e-12:
            return None
        spread = math.sqrt(math.fsum((self.shares - mean) ** 2 * self.counts) / units)
        nats, room = log_inverse_delta(delta, nats) + math.log(self._apart), 1 - mean
        luck = normal.inv_cdf(_POWER) * spread
        if self.method in ("gaffke", "signs"):
            critical = -normal.inv_cdf(max(math.exp(-nats), 1e-300))
            # The bound's extra unit shifts the mean. With no spread, it alone sets the price.
            needed = ((critical * spread + luck) / gap) ** 2 + max(2, nats * 2 / 3) * room / gap
            needed = max(needed, nats * room / gap)
        else:
            spread = 0.5 if self.method == "bentkus" else spread
            nats += math.log(units) / 2 * (self.method == "mixture")  # it pays for not tuning
            needed = ((math.sqrt(2 * nats) * spread + luck) / gap) ** 2 + nats * room / (0.75 * gap)
        more = max(math.ceil(needed * self._apart) - units, units // 10, 1)
        step = int(10 ** max(len(str(more)) - 2, 0))  # two digits are all that it is good for
        return -(-more // step) * step


def duels(units: UnitMatrix, terms: BoundOptions) -> Beaten:
    """Test ranked models. Only a rival that did better is tried, which can only prove less.

    The rival is taken at its worst, and the model at its best.
    """

    def one_by_one(model: int, nats: float) -> Bools:
        found = (Gaps.of(difference(units, model, r, terms), first=False) for r in range(model))
        return np.array([gaps.proves_better(terms.delta, nats) for gaps in found], bool)

    if terms.bound != "gaffke" or len(units.names) == 2 or units.averaging:
        return one_by_one
    at_best = units.values if units.at_best is None else units.at_best
    levels = np.union1d(units.values, at_best).astype(np.float64)
    if len(levels) > _FEW_VALUES:
        return one_by_one
    codes, cells = levels.searchsorted(units.values).astype(np.uint8), len(levels) ** 2
    gaps = np.subtract.outer(levels, levels).ravel()
    shares = scaled(gaps, units.gap_span, flip=units.higher_is_better)
    edge = 0.5 - scaling_error(units.gap_span, units.gap_roundings)

    def all_at_once(model: int, nats: float) -> Bools:
        own = levels.searchsorted(at_best[model]).astype(np.uint8)
        both = (rival * len(levels) + own for rival in codes[:model])
        counts = np.array([np.bincount(pair, minlength=cells) for pair in both])
        return gaffke_proves_each(shares, counts, edge, terms.delta, nats=nats)

    return all_at_once
