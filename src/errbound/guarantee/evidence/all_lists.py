"""The certificates of a reranker that was trained on the lists that certify it.

A pilot, which is not counted, fixes the features, their scales and the prior's direction. It is
a slice that the seed draws, or the training lists where the counted ones were given apart. Given
the pilot, the counted units are independent draws, and each theorem here holds for all weights
at once, so the search may use them freely. Every choice from a grid below is paid for. The
theorem itself is declared beforehand.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, ClassVar, Literal

import msgspec

from errbound import bounds
from errbound.bounds.candidate_margins import caught, charge_upper, monte_carlo_upper
from errbound.bounds.rounding import SLACK, round_up
from errbound.guarantee.certificate import Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.graded import Count
from errbound.guarantee.split import PLAN, pilot_size, require_known
from errbound.guarantee.tally import Amount, Positive, Seed

# These belong to the plan that a certificate names. A new grid needs a new plan.
BITS = (1, 2, 3, 4, 6, 8)
THETAS = tuple(step / 4 for step in range(13))
ETAS = (0.5, 0.2, 0.1, 0.05, 0.02, 0.005)
PRIOR_LENGTHS = (0.0, *(2.0**power for power in range(2, 13)))
PASSES = 32

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class ListSample(msgspec.Struct, frozen=True):
    """What every theorem needs to know of the sample."""

    n: int
    exact: bool  # each unit's loss is declared to be 0 or 1
    centred: bool  # the prior was fitted to the pilot


class ListTerms(msgspec.Struct, frozen=True, tag_field="form", forbid_unknown_fields=True):
    """What a theorem needs to know of a model."""

    theorem: ClassVar[str]

    def upper(self, loss: float, setting: ListSample, delta: float) -> float:
        """Return the bound for a total `loss` over the units."""
        raise NotImplementedError

    def choices(self, centred: bool) -> int:
        raise NotImplementedError

    def shares(self, centred: bool, delta: float) -> tuple[Share, ...]:
        chosen, others = bounds.split_delta(delta, [1, self.choices(centred) - 1])
        return Share("the chosen point of the grid", chosen), Share("its other points", others)


class Sparse(ListTerms, frozen=True, tag="sparse"):
    """Of the pilot's `features`, `nonzero` have a whole weight from 1 to 2^(bits-1), or minus it.

    The number of weights k gets the share 1 / ((k + 1)(k + 2)), and these sum to 1.
    """

    theorem = "sparse Occam bound"
    features: Count
    nonzero: Count
    bits: int

    def choices(self, centred: bool) -> int:
        return len(BITS)

    def upper(self, loss: float, setting: ListSample, delta: float) -> float:
        _require_in(BITS, self.bits, "number of bits")
        nats = bounds.sparse_ln_size(self.features, self.nonzero, self.bits)
        nats += math.log((self.nonzero + 1) * (self.nonzero + 2) * len(BITS))
        nats *= 1 + SLACK
        if setting.exact:
            return bounds.occam_upper(loss, setting.n, delta, nats)  # type: ignore[arg-type]
        return bounds.occam_kl_upper(round_up(Fraction(loss) / setting.n), setting.n, delta, nats)


class Gaussian(ListTerms, frozen=True):
    """Weights are drawn from N(W, I), `kl` nats from the prior. See `candidate_margins`."""

    kl: Amount
    prior_length: float
    charge: _Share

    def nats(self, centred: bool) -> float:
        _require_in(prior_lengths(centred), self.prior_length, "prior's length")
        return bounds.union_nats(self.choices(centred))


class ListMargin(Gaussian, frozen=True, tag="margin"):
    """`charge` is the mean row term against each list's best candidate."""

    theorem = "PAC-Bayes margin bound for lists"
    theta: float

    def choices(self, centred: bool) -> int:
        return _margin_grid(centred)

    def upper(self, loss: float, setting: ListSample, delta: float) -> float:
        _require_in(THETAS, self.theta, "theta")
        nats = self.nats(setting.centred)
        return charge_upper(self.charge, self.kl, setting.n, self.theta, delta, nats=nats)


class Winner(Gaussian, frozen=True, tag="winner"):
    """`charge` is the mean row term against the candidate that W picks.

    V is charged the greatest loss of a candidate that no other beats by theta, where
    Phi(-theta) = eta / (K - 1) in a list of K. W's pick is among those with probability at
    least 1 - eta, and a rival only if the pick does not beat it by theta.
    """

    theorem = "PAC-Bayes margin bound for lists, winner form"
    eta: float

    def choices(self, centred: bool) -> int:
        return _margin_grid(centred)

    def upper(self, loss: float, setting: ListSample, delta: float) -> float:
        _require_in(ETAS, self.eta, "eta")
        nats = self.nats(setting.centred)
        upper = bounds.pac_bayes_kl_upper(self.charge, self.kl, setting.n, delta, nats=nats)
        return upper / (1 - self.eta) * (1 + SLACK)


class Sampled(Gaussian, frozen=True, tag="sampled"):
    """`charge` is the mean over PASSES draws for each list, made once the weights were final."""

    theorem = "sampled PAC-Bayes margin bound for lists"
    theta: float

    def choices(self, centred: bool) -> int:
        return len(THETAS) * len(prior_lengths(centred))

    def shares(self, centred: bool, delta: float) -> tuple[Share, ...]:
        lists, draws = bounds.split_delta(delta, [4, 1])
        return *super().shares(centred, lists), Share("the draws of weights", draws)

    def upper(self, loss: float, setting: ListSample, delta: float) -> float:
        _require_in(THETAS, self.theta, "theta")
        n = setting.n
        for_lists, for_draws = bounds.split_delta(delta, [4, 1])
        nats = self.nats(setting.centred)
        upper = monte_carlo_upper(
            self.charge, n * PASSES, self.kl, n, for_lists, for_draws, nats=nats
        )
        return upper / caught(self.theta)


AnyListTerms = Sparse | ListMargin | Winner | Sampled


def prior_lengths(centred: bool) -> tuple[float, ...]:
    return PRIOR_LENGTHS if centred else PRIOR_LENGTHS[:1]


def _margin_grid(centred: bool) -> int:
    return (len(THETAS) + len(ETAS)) * len(prior_lengths(centred))


def _require_in(grid: Sequence[float], value: float, what: str) -> None:
    if value not in grid:
        raise ValueError(f"its {what}, {value:g}, is not in the grid that the bound covers: {grid}")


class AllLists(Evidence, frozen=True, kw_only=True, tag="all lists"):
    plan: int = PLAN
    seed: Seed
    unit: Literal["list", "group"]
    units: Positive  # in the whole sample or, if `apart`, among the counted lists
    apart: bool
    centred: bool
    binary: bool
    loss: Amount  # the sum of the counted units' losses
    terms: AnyListTerms

    @property
    def setting(self) -> ListSample:
        require_known(self.plan)
        pilot = 0 if self.apart else pilot_size(self.units, self.centred)
        return ListSample(self.units - pilot, self.binary and self.unit == "list", self.centred)

    def claim(self, delta: float) -> Claim:
        setting = self.setting
        terms = self.terms
        theorem = terms.theorem
        if isinstance(terms, Sparse) and not setting.exact:
            theorem += ", in its kl form"
        return Claim(
            quantity="loss",
            subject="of the top candidate",
            upper=min(terms.upper(self.loss, setting, delta), 1.0),
            delta=delta,
            n=setting.n,
            unit=self.unit,
            observed=self.loss / setting.n,
            theorem=theorem,
            delta_split=terms.shares(self.centred, delta),
        )
