"""A weighted average of the true means of several slices, such as the tasks of a run.

The slices have fixed sizes and different means, so their units are not draws from one
distribution, and Gaffke's bound is not proved for them. If the slices are independent:

- With equal or declared weights, the average is a weighted sum of independent losses, as a
  balanced error is.
- With weights in proportion to size, it is the mean of all units. Their total is no more spread
  than a binomial count with that mean, for every convex function (Hoeffding 1956, Theorem 3). That
  is all that the Hoeffding-Bentkus bound uses: it is Markov's inequality for an exponential and
  for a hinge. For outcomes of 0 or 1, the binomial's own tail is an upper bound from one below its
  mean downwards (Theorem 4). So the exact binomial bound holds, once it is raised to at least
  (errors + 1) / n.
- Paired differences crowd round the middle of their range, which those bounds cannot use. Each is
  drawn towards the middle in proportion to its weight, so that the plain mean of all is a known
  rising function of the weighted one, and the betting mixture bounds that. Each of its products
  has an expectation of prod (1 - c + c (1 - mu_i) / (1 - m)). At m = the average of the mu_i that
  is at most 1, since a geometric mean is at most the arithmetic one.
- Those bounds on means ignore how little the values vary. If every slice is large enough, as judged
  from the sizes alone, the units are also dealt into blocks (see `dealing`). Blocks get three
  quarters of delta, the bound above the rest, and the tighter is kept: where losses are rare, the
  blocks' is the wider by far.
- A gate knows beforehand which limit it has to prove. If every slice is large enough, its
  differences are dealt into rounds, and bets on them are aimed at that limit (see `bounds.aimed`).
  Those get nine tenths of delta, the mixture the rest, and the tighter is kept.

Slices that share items or groups are not independent. Then, and where rows have weights, each gets
its own bound at an equal share, and the weighted average of those is claimed. Sides, figures and
candidates are paid for as in `mean`.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict, replace

from errbound import bounds
from errbound.arrays import Floats, Ints
from errbound.bounds.aimed import LEAST_ROUNDS, aimed_upper
from errbound.bounds.balanced import weighted_rates_upper
from errbound.bounds.rounding import SLACK, round_up
from errbound.data.vectors import UNIT
from errbound.guarantee.dealing import DEALT, deal, is_coarse, key_of
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.graded import Histogram, HistogramBuilder, scaled, unscaled
from errbound.guarantee.tally import Ones, Seed, Tally, Values
from errbound.wording import counted

Weighting = Literal["equal", "size", "declared"]
_MOST_DEALT = 2**21  # units, past which any bound is narrow
_TO_BLOCKS = math.log(4 / 3) + 1e-12  # the nats that leave three quarters of delta
_TO_TOTALS = math.log(4) + 1e-12
_TO_AIMED = math.log(10 / 9) + 1e-12
_TO_MIXTURE = math.log(10) + 1e-12
_MOST_ROUNDS = 256


class Overall(Mean, frozen=True, kw_only=True, tag="average over slices"):
    weighting: Weighting
    independent: bool
    paired: bool = False  # the values are differences
    shares: tuple[Annotated[float, Meta(gt=0)], ...] | UnsetType = UNSET  # if they were declared
    # Without a seed there are no blocks, and equal weights are never taken for weights by size.
    seed: Seed | UnsetType = UNSET
    aim: float | UnsetType = UNSET  # the shortfall that a difference's bad side is to stay within

    @property
    def averages_classes(self) -> bool:
        return False

    @property
    def assumes(self) -> tuple[str, ...]:
        return (DEALT,) if self._blocks or self.rounds else super().assumes

    def with_seed(self, seed: int) -> "Overall":
        """Return it with the seed, if that gives it a tighter theorem."""
        seeded = replace(self, seed=seed)
        return self if seeded._theorem == self._theorem else seeded

    def aimed_at(self, shortfall: float, seed: int) -> "Overall":
        """Return it with its bets aimed at a limit, if it is large enough for that."""
        aimed = replace(self, aim=shortfall, seed=seed)
        return aimed if aimed.rounds else self

    @property
    def rounds(self) -> int:
        """How many rounds of aimed bets there are, or 0 for none."""
        sizes = [tally.n for tally in self.tallies]
        if self.aim is UNSET or self.seed is UNSET or not self.paired or self._apart:
            return 0
        if min(sizes) < LEAST_ROUNDS or sum(sizes) > _MOST_DEALT:
            return 0
        return min(*sizes, _MOST_ROUNDS)

    @property
    def _weights(self) -> list[Fraction]:
        if self.weighting != "declared":
            return [Fraction(1 if self.weighting == "equal" else t.n) for t in self.tallies]
        if self.shares is UNSET or len(self.shares) != len(self.tallies):
            raise ValueError("it has no share for each slice's mean")
        return list(map(Fraction, self.shares))

    @property
    def _apart(self) -> bool:
        """Whether each slice is bounded on its own."""
        return not self.independent or self.is_weighted

    @property
    def _by_size(self) -> bool:
        if self.weighting == "equal" and self.seed is not UNSET:
            return len({tally.n for tally in self.tallies}) == 1
        return self.weighting == "size"

    @property
    def _blocks(self) -> int:
        """How many blocks there are, or 0 where too few would be worth nothing."""
        sizes = [tally.n for tally in self.tallies]
        if self.seed is UNSET or self.paired or self._apart or sum(sizes) > _MOST_DEALT:
            return 0
        if not min(sizes) or (self._counted and self._by_size):
            return 0
        weights = self._weights
        worth = sum(weights) ** 2 / sum(w**2 / n for w, n in zip(weights, sizes, strict=True))
        return min(sizes) if min(sizes) ** 2 >= 10 * worth else 0

    @property
    def _parts(self) -> int:
        return len(self.tallies) if self._apart else 1

    @property
    def _theorem(self) -> str:
        if self._apart:
            return f"average of each slice's {self.tallies[0].theorem}"
        if self.rounds:
            return f"betting bound in {self.rounds:,} rounds, beside the betting mixture"
        if self.paired:
            return "betting mixture bound for an average over slices"
        if self._blocks:
            return f"Gaffke bound on {self._blocks:,} blocks, beside a bound on the totals"
        if not self._by_size:
            return "Chernoff bound for an average over slices"
        name = "binomial" if self._counted else "Hoeffding-Bentkus"
        return f"{name} bound for units of unequal means"

    @property
    def _part_name(self) -> str:
        return "slices"

    @property
    def _counted(self) -> bool:
        return all(isinstance(tally, Ones) for tally in self.tallies)

    def _combined(self, parts: list[Fraction]) -> Fraction:
        if not all(tally.n for tally in self.tallies):
            raise ValueError("one of its slices is empty")
        weights = self._weights
        return sum((w * p for w, p in zip(weights, parts, strict=True)), Fraction(0)) / sum(weights)

    def _bound(self, delta: float, sides: int, upper: bool) -> Fraction:
        return self.bound(upper, delta, self._nats(sides))

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        """Bound one side. `nats` pays for everything, and so for slices that are bounded apart."""
        if self._apart or not all(tally.n for tally in self.tallies):
            return self._combined([tally.bound(upper, delta, nats) for tally in self.tallies])
        roundings = max(
            t.roundings if isinstance(t, Histogram | Values) else 0 for t in self.tallies
        )
        if self.rounds:
            share = self._with_rounds(upper, delta, nats)
        elif self.paired:
            share = self._of_differences(upper, delta, nats)
        elif self._blocks:
            share = self._with_blocks(upper, delta, nats)
        else:
            share = self._of_totals(upper, delta, nats)
        return unscaled(share, self.tallies[0].span, upper, roundings)

    def _of_totals(self, upper: bool, delta: float, nats: float) -> float:
        totals = [_total(tally, upper) for tally in self.tallies]
        sizes = [tally.n for tally in self.tallies]
        n = sum(sizes)
        total = round_up(sum(map(Fraction, totals), Fraction(0)))
        if self.weighting == "declared":
            weights = np.array(self._weights, np.float64)
            return weighted_rates_upper(np.array(totals), np.array(sizes), weights, delta, nats)
        if not self._by_size:
            return bounds.balanced_error_upper(totals, sizes, delta, nats=nats)
        if self._counted:
            least = round_up(Fraction(min(int(total) + 1, n), n))
            return max(bounds.occam_upper(int(total), n, delta, nats), least)
        return bounds.hoeffding_bentkus_upper(total, n, delta, nats=nats)

    def _dealt(self, upper: bool, blocks: int) -> tuple[list["_DealtSlice"], bool]:
        """Deal each slice's losses into blocks, and tell whether few keys are likely."""
        assert self.seed is not UNSET
        total = sum(self._weights)
        slices = [
            (float(weight / total), *_sorted_losses(tally, upper))
            for weight, tally in zip(self._weights, self.tallies, strict=True)
        ]
        slices.sort(key=lambda part: (part[0], part[1].tolist(), part[2].tolist()))
        key = key_of(self.seed, *(column for part in slices for column in part[1:]))
        dealt = []
        for place, (weight, losses, counts) in enumerate(slices):
            units = np.repeat(losses, counts)
            dealt.append(_DealtSlice(weight, units, deal(len(units), blocks, key + place)))
        return dealt, is_coarse([counts for _, _, counts in slices])

    def _with_rounds(self, upper: bool, delta: float, nats: float) -> float:
        assert self.aim is not UNSET
        low, high = self.tallies[0].span
        if not low < self.aim < high:
            raise ValueError("its aim is outside its range")
        slices, coarse = self._dealt(upper, self.rounds)
        losses = np.concatenate([part.losses for part in slices])
        rounds = np.concatenate([part.block for part in slices])
        shares = np.concatenate([weight / np.bincount(block)[block] for weight, _, block in slices])
        aim = min((self.aim - low) / (high - low), 1 - 2.0**-20)
        observed = math.fsum(part.weight * float(part.losses.mean()) for part in slices)
        dealt = max(aimed_upper(losses, shares, rounds, aim, delta, nats + _TO_AIMED), observed)
        share = min(dealt, self._of_differences(upper, delta, nats + _TO_MIXTURE))
        return max(share, self._of_differences(upper, delta, nats)) if coarse else share

    def _with_blocks(self, upper: bool, delta: float, nats: float) -> float:
        slices, coarse = self._dealt(upper, self._blocks)
        means = np.zeros(self._blocks)
        observed = 0.0
        for weight, units, block in slices:
            means += weight * np.bincount(block, units) / np.bincount(block)
            observed += weight * math.fsum(units) / len(units)
        raised = np.minimum(means * (1 + 2.0**-28), 1)  # more than these sums can round
        blocks = HistogramBuilder(UNIT).add(raised).finish()
        dealt = max(round_up(blocks.bound(True, delta, nats + _TO_BLOCKS)), observed)
        share = min(dealt, self._of_totals(upper, delta, nats + _TO_TOTALS))
        if coarse:
            return max(share, self._of_totals(upper, delta, nats))
        return share

    def _of_differences(self, upper: bool, delta: float, nats: float) -> float:
        losses, counts, stretch = self.drawn_in(upper)
        half = Fraction(1, 2)
        raised = np.minimum(losses + 2.0**-50, 1)  # more than drawing in can round
        plain = Fraction(bounds.mixture_upper(raised, delta, counts=counts, nats=nats))
        return min(max(round_up(half + (plain - half) * stretch), 0.0), 1.0)

    def drawn_in(self, upper: bool) -> tuple[Floats, Floats, Fraction]:
        """Return the units' losses, drawn towards a half by their weights, and their counts.

        The weighted mean's distance from a half is the third value times that of their plain mean.
        """
        sizes = [tally.n for tally in self.tallies]
        parts = [_losses(tally, upper) for tally in self.tallies]
        weights = self._weights
        scale = min(n / weight for n, weight in zip(sizes, weights, strict=True))
        kept = [weight * scale for weight in weights]
        pulls = [float(k / n) for k, n in zip(kept, sizes, strict=True)]
        drawn = [0.5 + (x - 0.5) * pull for (x, _), pull in zip(parts, pulls, strict=True)]
        losses, place = np.unique(np.concatenate(drawn), return_inverse=True)
        counts = np.bincount(place, np.concatenate([counts for _, counts in parts]))
        return losses, counts.astype(np.float64), sum(sizes) / sum(kept, Fraction(0))

    def project(self, delta: float) -> None:
        return None


class _DealtSlice(NamedTuple):
    weight: float
    losses: Floats
    block: Ints  # of each loss


class Averaging(NamedTuple):
    """How slices of fixed sizes make one figure, for one model or for several."""

    weighting: Weighting
    independent: bool
    noun: str = "task"
    shares: Mapping[str, float] | None = None  # of the population, if they were declared

    def words(self, slices: int) -> str:
        weights = {
            "equal": "of equal weight",
            "size": "weighted by size",
            "declared": "weighted by their declared shares",
        }[self.weighting]
        return f"over {counted(slices, self.noun)} {weights}"

    def of(self, like: Mean, tallies: Sequence[Tally], **more: Any) -> Overall:
        """Return the average of `tallies`, with the options of `like`. `more` are other fields."""
        fields: dict[str, Any] = asdict(like) | {"tallies": tuple(tallies)} | more
        return Overall(**fields, weighting=self.weighting, independent=self.independent)


def _losses(tally: Tally, upper: bool) -> tuple[Floats, Floats]:
    """Return the scaled values, or for a lower bound their shortfalls, and their counts."""
    if isinstance(tally, Histogram):
        return tally.losses(upper)
    if isinstance(tally, Values):
        return scaled(tally.unpack(), tally.span, flip=not upper), np.ones(tally.n)
    raise ValueError("it is no average of means")


def _sorted_losses(tally: Tally, upper: bool) -> tuple[Floats, Ints]:
    """Return the losses that occur, in rising order, and their counts."""
    if isinstance(tally, Ones):
        bad = _total(tally, upper)
        losses, counts = np.array([0.0, 1.0]), np.array([tally.n - bad, bad])
    else:
        losses, counts = _losses(tally, upper)
    distinct, place = np.unique(losses[counts > 0], return_inverse=True)
    return distinct, np.bincount(place, counts[counts > 0]).astype(np.int64)


def _total(tally: Tally, upper: bool) -> float:
    """Return at least the sum of the scaled values, or for a lower bound of their shortfalls."""
    if isinstance(tally, Ones):
        if tally.ones > tally.n:
            raise ValueError("it counts more outcomes than units")
        return tally.ones if upper else tally.n - tally.ones
    losses, counts = _losses(tally, upper)
    exact = not np.any(losses % 1)
    return min(math.fsum(losses * counts) * (1 if exact else 1 + SLACK), tally.n)
