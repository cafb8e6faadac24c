"""Comparing models on the same items: paired tests, ranks, the best models, and a release gate.

There are three statements, and each is false with probability at most delta on its own:

1. Every model's interval, at delta / M each. They hold together, so they cover the leader.
2. Every model's difference from the leader, and every model's ranks. The leader is known only
   afterwards, so all M (M - 1) / 2 pairs are paid for, and the intervals hold together.
3. The set of models that may be the best.

Slices have the same three, each with a delta of its own that all the slices share. A gate's verdict
is one more.

The tasks of a run have fixed sizes and different means, so their items together are not draws from
one distribution. Their overall figures are those of `evidence.overall`, as for one model.

Gaps are filled against each claim, as in `evidence.gaps`: a model is proven better than another
only if it is so with its own gaps at their worst and the other's at their best.

**Paired tests and ranks.** The test of a pair asks whether the bound on its difference lies below
zero, from one evaluation at zero. So at one level, it is false only on samples where that bound is.

The set of models that may be the best is Gupta's subset selection. A model is ruled out when some
rival beats it in a one-sided paired test. A truly best model is beaten by a given rival with
probability at most the test's level, and it has M - 1 rivals. So at a level of delta / (M - 1), any
given best model stays in the set with probability at least 1 - delta. Two models get delta / 2. The
verdict "A is better than B" takes its direction from the data, and if the two are equal, it is
false whichever way it falls.

The differences are paid for on both sides of every pair, delta / (M (M - 1)) a side. When all of
those bounds hold, each model that they put ahead of another is truly ahead. So a model's rank is at
least one more than the number proven better, and at most M less the number proven worse. That costs
nothing beyond the differences, and holds however true ties are broken.

**The gate** passes if every challenger is proven no more than a margin worse than the baseline. It
has a check for each challenger in each slice, and passes only if all of them do. A false pass needs
a truly bad check to pass, so each may be tested at the whole level of the pass (the
intersection-union test). "Proven worse" can be said of any check, so its level is shared by all.

A lone check is either truly within the margin or not. Only one of the two mistakes is then
possible, and each gets all of delta. With several checks both are possible at once: the pass gets
nine tenths of delta, and the findings of "worse" share the rest. Either way, the verdict is false
with probability at most delta.

A gate on an average over tasks also has a guard for each challenger in each task, and fails if one
is proven more than the margin worse there. A guard is the difference that the slices' own claim
bounds, so the gate never passes beside a table that proves a task worse. That claim pays for both
sides of every pair, so its sides that can fail the gate err with probability at most delta / 2
together, and the checks' findings of "worse" get half of their usual share. If some average is
truly beyond the margin, so is one of its tasks: failing is right, and only the pass can be false.
If none is, only a failure can be. Which task is named rests on the slices' claim.

**Candidates.** If the models were picked, on these items, from more that were all fixed beforehand,
every statement is paid for as if all had been compared. The best of those that were picked is not a
given model, so a model is then ruled out only by the tests of all pairs. Each of M candidates has
its checks at 1 / M of their levels, and its guards err with at most delta / 2 M. So the argument
above holds for each candidate at delta / M, and by a union bound for whichever were picked.

A check shows an interval made of its two one-sided bounds. Its bad end is never put inside the
margin, so it can be false only if the model is truly beyond the margin. A lone check's good end is
likewise never put beyond the margin. So its two ends are never both at risk, and the interval and
the verdict hold together at delta. With several checks, the two levels add up to delta.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from errbound import bounds
from errbound.arrays import Bools, Floats
from errbound.bounds.aimed import AIMED_EXTRA
from errbound.bounds.betting import betting_test
from errbound.bounds.gaffke import gaffke_proves
from errbound.bounds.paired import rivals
from errbound.bounds.rounding import log_inverse_delta
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.evidence.paired import PairedOutcomes
from errbound.guarantee.graded import Histogram, scaled, scaling_error
from errbound.guarantee.tally import Values, is_sorted, shuffled
from errbound.guarantee.weighted import WeightedMean

Difference = Mean | PairedOutcomes | AcrossGaps
# Given a model's place and a price in nats, which of the models before it are proven better.
Beaten = Callable[[int, float], Bools]
_POWER = 0.8  # of the forecast of more units
# The paired binomial bound takes its sign from a sign test at nine tenths of its level.
_SIGN_SHARE = math.log(10 / 9) + 1e-12


class PairedDifferences(NamedTuple):
    """How far one model falls short of another, scaled so that a half means level."""

    shares: Floats
    counts: Floats
    method: str
    edge: float = 0.5  # a half, less an allowance for rounding
    seed: int = 0
    # An average over tasks or with weights, and whether its upper side is meant.
    average: tuple[Overall | WeightedMean, bool] | None = None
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
            method = "aimed" if evidence.rounds else "mixture"
            return cls(shares, counts, method, average=(evidence, upper), stretch=float(stretch))
        tally = evidence.tallies[0]
        if isinstance(tally, WeightedMean):
            above, below, counts = tally.unpack()
            shares = 0.5 + (above - below) / (2 if upper else -2)
            mean_weight = float((above + below) @ counts) / tally.n
            return cls(shares, counts, "weighted", average=(tally, upper), stretch=1 / mean_weight)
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
        overall = None if self.average is None else self.average[0]
        if not isinstance(overall, Overall):
            return 1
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
        if self.method in ("gaffke", "signs", "weighted", "aimed"):
            critical = -normal.inv_cdf(max(math.exp(-nats), 1e-300))
            if self.method == "aimed":
                critical += AIMED_EXTRA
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


class Place(NamedTuple):
    may_be_best: bool
    ranks: tuple[int, int]


def pair_nats(models: int, slices: int) -> float:
    """Return the price of one side of one of all the pairs' differences."""
    return bounds.union_nats(2) + bounds.union_nats(math.comb(models, 2) * slices)


def set_nats(models: int, slices: int, tried: int = 0) -> float:
    """Return the price of one test that can rule out one of some models, picked from `tried`."""
    if tried > models:
        return pair_nats(tried, slices)
    return bounds.union_nats(rivals(models) * slices)


def places(beaten: Beaten, models: int, slices: int, by_signs: bool, tried: int = 0) -> list[Place]:
    """Place models that are in their observed order. `by_signs` is for paired binomial bounds."""
    nats = pair_nats(max(tried, models), slices)
    to_rule_out = set_nats(models, slices, tried)
    if by_signs:
        nats += _SIGN_SHARE
    ahead = np.zeros((models, models), bool)
    stays = [True]
    for model in range(1, models):
        ahead[:model, model] = beaten(model, nats)
        ruled_out = ahead[:, model].any() or beaten(model, to_rule_out).any()
        stays.append(not ruled_out)
    best = (1 + ahead.sum(axis=0)).tolist()
    worst = (models - ahead.sum(axis=1)).tolist()
    return [Place(stays[model], (best[model], worst[model])) for model in range(models)]


def levels(delta: float, count: int) -> list[float]:
    """Return the delta of each pass, and that of all the findings of "worse"."""
    return [delta, delta] if count == 1 else bounds.split_delta(delta, [9, 1])


def check_levels(delta: float, count: int, guarded: bool) -> tuple[float, float]:
    """Return the `levels`, after leaving room for any guards."""
    for_pass, for_worse = levels(delta, count)
    return for_pass, for_worse / 2 if guarded else for_worse


def check_interval(
    certificate: Certificate, reverse: Certificate, margin: float, alone: bool
) -> tuple[float, float]:
    """Return limits on a check's true difference. `alone` says that it is the gate's only check."""
    sign = -1 if certificate.higher_is_better else 1
    most_shortfall = max(sign * certificate.worst, margin)
    least_shortfall = -sign * reverse.worst
    if alone:
        least_shortfall = min(least_shortfall, margin)
    lower, upper = sorted((sign * least_shortfall + 0.0, sign * most_shortfall + 0.0))
    return lower, upper
