"""The evidence on one mean, and its bounds by a theorem that was declared beforehand.

Booleans get the exact binomial bound. Any other values, and the means of groups, are scaled to
[0, 1] by their declared range and get a bound for graded losses: Gaffke's, unless another is
named. No theorem is ever picked for giving the better number.

Betting needs the units in an order of independent draws, so it shuffles them. A permutation that
the seed alone fixes would meet every file that is ordered alike, by date or by difficulty, with the
same luck. So there are three passes, each keyed by a hash of the seed and:

1. the sum of the values, to shuffle them all;
2. the values at the odd places, in order, to shuffle those at the even places;
3. the values at the even places, in order, to shuffle those at the odd places.

No key says anything of the order of the values that it moves. So independent draws in the order
of drawing are still such draws after each pass, and betting is valid for **every** seed.

In any other order, the first pass restores an order of independent draws if the seed is random
and the generator ideal, and the other two keep it. For one fixed seed that is no theorem. But two
files that differ at all get unrelated shuffles, so the luck is drawn afresh for each, unless
few files are possible. That is so for sorted values of few kinds, which `is_sorted` finds.

For sorted values the order-free mixture bound is also computed, and the *wider* of the two is kept,
which cannot make a claim false.
"""

import hashlib
import math
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from errbound import bounds
from errbound.arrays import Array, Floats, Ints
from errbound.bounds import checks
from errbound.bounds.binomial import lower_at
from errbound.bounds.rounding import log_inverse_delta, round_up
from errbound.data.vectors import UNIT, Span, read_span
from errbound.errors import InputError
from errbound.guarantee.graded import (
    Count,
    Histogram,
    HistogramBuilder,
    Packed,
    pack,
    scaled,
    unscaled,
)
from errbound.guarantee.ratio import Ratio
from errbound.guarantee.split import permutation
from errbound.guarantee.weighted import WeightedMean
from errbound.wording import quoted

Older = Literal["betting", "mixture", "bentkus"]
Graded = Literal["gaffke", Older]
Positive = Annotated[int, msgspec.Meta(ge=1, le=checks.MOST_UNITS)]
Amount = Annotated[float, msgspec.Meta(ge=0)]
Seed = Annotated[int, msgspec.Meta(ge=0)]
_TITLES = {
    "betting": "betting bound",
    "mixture": "betting mixture bound",
    "bentkus": "Hoeffding-Bentkus bound",
}
# Keys see the values on a grid whose edges avoid round numbers, so that the same losses give the
# same shuffle when they come as scores or on another scale.
_KEY_STEPS = 2**24
_KEY_OFFSET = 0.381966


class Ones(msgspec.Struct, frozen=True, tag="ones", tag_field="kind"):
    """How many of `n` outcomes were 1."""

    ones: Count
    n: Count

    @property
    def span(self) -> Span:
        return UNIT

    @property
    def theorem(self) -> str:
        return "exact binomial bound"

    @property
    def options(self) -> dict[str, Any]:
        """What `certify` must be told to make such a tally again."""
        return {}

    @property
    def total(self) -> float:
        return self.ones

    def mean(self) -> float:
        return self.ones / self.n

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        if upper:
            return Fraction(bounds.occam_upper(self.ones, self.n, delta, nats))
        return Fraction(lower_at(self.ones, self.n, log_inverse_delta(delta, nats)))


class Values(Packed, frozen=True, eq=False, kw_only=True, tag="values"):
    """Graded values in their given order, for the bounds with older proofs."""

    n: Count
    span: Span
    method: Older
    seed: Seed
    roundings: Count  # that a value may have suffered, as a group's mean or a difference
    keyed: bool = False  # a record without it was shuffled by the seed alone

    @property
    def theorem(self) -> str:
        return _TITLES[self.method]

    @property
    def options(self) -> dict[str, Any]:
        return {"bound": self.method, "seed": self.seed}

    def unpack(self) -> Floats:
        low, high = read_span(self.span)
        values = self.doubles(self.n)
        if len(values) != self.n or not np.all((values >= low) & (values <= high)):
            raise ValueError("its values do not match their number or their range")
        return values

    def mean(self) -> float:
        return math.fsum(self.unpack()) / self.n

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        losses = scaled(self.unpack(), self.span, flip=not upper)
        return unscaled(self._upper(losses, delta, nats), self.span, upper, self.roundings)

    def _upper(self, losses: Floats, delta: float, nats: float) -> float:
        if self.n == 0:
            return 1.0
        total = math.fsum(losses)
        if self.method == "bentkus":
            if math.fsum(np.append(losses, -total)) > 0:
                total = math.nextafter(total, math.inf)
            return bounds.hoeffding_bentkus_upper(total, self.n, delta, nats=nats)
        # A lucky start can win the bet below the sample's own mean, which is not worth claiming.
        upper = round_up(Fraction(total) / self.n)
        if self.method == "betting":
            upper = max(upper, bounds.betting_upper(self._shuffled(losses), delta, nats=nats))
        if self.method == "mixture" or is_sorted(losses):
            upper = max(upper, _mixture(losses, delta, nats))
        return upper

    def _shuffled(self, losses: Floats) -> Floats:
        return shuffled(losses, self.seed) if self.keyed else losses[permutation(self.n, self.seed)]


class Total(NamedTuple):
    """The sum of `n` losses from 0 to 1, of which nothing else was kept."""

    total: float
    n: int

    @property
    def theorem(self) -> str:
        return _TITLES["bentkus"]

    def bound(self, upper: bool, delta: float, nats: float) -> Fraction:
        assert upper
        return Fraction(bounds.hoeffding_bentkus_upper(self.total, self.n, delta, nats=nats))


Tally = Ones | Histogram | Ratio | Values | WeightedMean


def tally(
    values: Array, span: Span, groups: Ints | None, method: Graded, seed: int, roundings: int = 0
) -> Tally:
    """Summarise checked values. With `groups`, each group that occurs is one unit."""
    if groups is None and values.dtype == bool:
        return Ones(int(np.count_nonzero(values)), len(values))
    if groups is not None:
        if method == "gaffke" and values.dtype != bool:
            # Summed in rising order, a group's mean does not depend on the order of its rows.
            order = np.argsort(values)
            values = values[order]
            groups = groups[order]
        values, largest = group_means(values, groups, span)
        roundings += largest
    if method == "gaffke":
        return HistogramBuilder(span, roundings).add(values).finish()
    return Values(
        n=len(values),
        span=span,
        method=method,
        seed=seed,
        roundings=roundings,
        packed=pack(values),
        keyed=True,
    )


def group_means(values: Array, groups: Ints, span: Span) -> tuple[Floats, int]:
    """Return the means in order of first appearance, and the size of the largest group."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.bincount(group, weights=values) / sizes
    return np.clip(means[np.argsort(first)], *span), int(sizes.max(initial=0))


def _mixture(losses: Floats, delta: float, nats: float) -> float:
    """Many distinct values are rounded up to a grid, which bounds the time and only widens."""
    steps = 2**14
    coarse = np.ceil(losses * steps) / steps if len(losses) > steps else losses
    return bounds.mixture_upper(coarse, delta, nats=nats)


def read_method(name: str) -> Graded:
    for method in get_args(Graded):
        if name == method:
            return method  # type: ignore[no-any-return]
    raise InputError(
        f"there is no bound {quoted(name)}; choose gaffke, betting, mixture or bentkus"
    )


def shuffled(losses: Floats, seed: int) -> Floats:
    """Return `losses`, which lie from 0 to 1, in the order in which betting takes them."""
    result = losses[permutation(len(losses), _key(seed, 1, _coarse(losses).sum(keepdims=True)))]
    even = result[::2]
    odd = result[1::2]
    even[:] = even[permutation(len(even), _key(seed, 2, _coarse(odd)))]
    odd[:] = odd[permutation(len(odd), _key(seed, 3, _coarse(even)))]
    return result


def is_sorted(values: Array) -> bool:
    if len(values) < 2 or values[0] == values[-1]:
        return False
    return bool(np.all(values[1:] >= values[:-1]) or np.all(values[1:] <= values[:-1]))


def _coarse(losses: Floats) -> Ints:
    return np.asarray(losses * _KEY_STEPS + _KEY_OFFSET, dtype=np.int64)


def _key(seed: int, step: int, numbers: Ints) -> int:
    hasher = hashlib.sha256(f"{seed} {step} ".encode())
    hasher.update(numbers.astype("<i8", copy=False).data)
    return int.from_bytes(hasher.digest()[:16], "little")
