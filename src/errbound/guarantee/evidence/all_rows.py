"""The certificate of structural risk minimisation: no row is held out from the search.

A pilot slice, drawn by the seed and sized from the number of units, fixes the classes, the
encoding, the thresholds, the kernels' landmarks and any prior. Given it, the other units are
independent draws, and each theorem here holds for every model of its class at once. Delta is
split equally among the families, and then among each family's listed classes, which leaves
the winner's class delta / choices. So the search may use the counted rows freely, and the
lowest bound holds for the model that has it.
"""

import math
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec.structs import replace

from errbound import bounds
from errbound.bounds.rounding import SLACK, round_up
from errbound.errors import InputError
from errbound.guarantee.certificate import Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.graded import Count
from errbound.guarantee.projection import Projection, projected
from errbound.guarantee.split import LEAST_UNITS, PLAN, pilot_size, require_known
from errbound.guarantee.tally import Amount, Seed


class RowTerms(msgspec.Struct, frozen=True, tag_field="form", forbid_unknown_fields=True):
    """What a theorem needs to know of a model."""

    theorem: ClassVar[str]

    def upper(self, loss: float, n: int, grouped: bool, delta: float, nats: float) -> float:
        """Return the bound, which may exceed 1, for a total `loss` on `n` units."""
        raise NotImplementedError


def _with_bits(nats: float, bits: float) -> float:
    # The allowance covers the rounding of the sums of logarithms that gave the bits.
    return (nats + bits * math.log(2)) * (1 + 64 * SLACK)


class Occam(RowTerms, frozen=True, tag="occam"):
    """The model has `bits` in a prefix code."""

    theorem = "Occam bound"
    bits: Amount

    def upper(self, loss: float, n: int, grouped: bool, delta: float, nats: float) -> float:
        nats = _with_bits(nats, self.bits)
        if grouped:
            return bounds.occam_kl_upper(round_up(Fraction(loss) / n), n, delta, nats)
        return bounds.occam_upper(loss, n, delta, nats)  # type: ignore[arg-type]


class VC(RowTerms, frozen=True, tag="vc"):
    """The model is a linear argmax with `dimension` weights, on features named in `bits`."""

    theorem = "hypergeometric VC bound"
    dimension: Count
    rivals: Annotated[int, msgspec.Meta(ge=1)]
    bits: Amount
    ties: Count  # rows that are right only by the tie rule, which the theorem counts as errors

    def upper(self, loss: float, n: int, grouped: bool, delta: float, nats: float) -> float:
        if grouped:
            raise InputError("the VC bound counts rows, so it cannot take groups")
        errors: Any = loss + self.ties
        return bounds.vc_hypergeometric_upper(
            errors,
            n,
            self.dimension,
            None,
            delta,
            rivals=self.rivals,
            nats=_with_bits(nats, self.bits),
        )


class Margin(RowTerms, frozen=True, tag="margin"):
    """Weights are drawn from a unit Gaussian around the model's, at `kl` nats from the prior.

    A draw is charged on a row unless it beats every rival by `theta`, and `charge` bounds the
    mean. Where the model errs, a draw is charged with probability at least Phi(theta). So
    PAC-Bayes-kl over that bounds the deterministic model. A group's charge is its rows' mean.
    """

    theorem = "PAC-Bayes margin bound"
    kl: Amount
    theta: Amount
    charge: Amount

    def upper(self, loss: float, n: int, grouped: bool, delta: float, nats: float) -> float:
        caught = math.erfc(-self.theta / math.sqrt(2)) / 2 * (1 - SLACK)
        return bounds.pac_bayes_kl_upper(self.charge, self.kl, n, delta, nats=nats) / caught


class Vote(RowTerms, frozen=True, tag="vote"):
    """`voters` stumps are drawn by their weights, which lie `kl` nats from the prior.

    A draw is charged on a row if at most `threshold` of them are right. Where the vote errs,
    that is at least as likely as with fair coins. The pair gets 1 / (T^2 (T + 1)) of delta.
    """

    theorem = "L1 margin bound"
    kl: Amount
    voters: Annotated[int, msgspec.Meta(ge=1, le=10_000)]
    threshold: Count
    charge: Amount

    def upper(self, loss: float, n: int, grouped: bool, delta: float, nats: float) -> float:
        size = self.voters
        if self.threshold >= size:
            raise InputError("the threshold must be below the number of voters")
        caught = Fraction(sum(math.comb(size, j) for j in range(self.threshold + 1)), 2**size)
        nats = (nats + bounds.union_nats(size * size * (size + 1))) * (1 + SLACK)
        kl = size * self.kl * (1 + SLACK)
        return round_up(
            Fraction(bounds.pac_bayes_kl_upper(self.charge, kl, n, delta, nats=nats)) / caught
        )


AnyTerms = Occam | VC | Margin | Vote


class AllRows(Evidence, frozen=True, kw_only=True, tag="all rows"):
    plan: int = PLAN  # also names the lists of degrees, widths, thetas and prior lengths
    seed: Seed
    unit: Literal["row", "group"]
    units: Annotated[int, msgspec.Meta(ge=LEAST_UNITS)]  # in the whole sample
    centred: bool
    choices: Annotated[int, msgspec.Meta(ge=1)]
    loss: Amount  # the sum of the counted units' error rates
    terms: AnyTerms

    @property
    def n(self) -> int:
        require_known(self.plan)
        return self.units - pilot_size(self.units, self.centred)

    def claim(self, delta: float) -> Claim:
        grouped = self.unit == "group"
        nats = bounds.union_nats(self.choices)
        chosen, others = bounds.split_delta(delta, [1, self.choices - 1])
        shares = [Share("the chosen class of models", chosen)]
        if others:
            shares.append(Share("the other classes", others))
        theorem = self.terms.theorem
        if grouped:
            theorem += ", in its kl form over groups"
        return Claim(
            quantity="error",
            upper=min(self.terms.upper(self.loss, self.n, grouped, delta, nats), 1.0),
            delta=delta,
            n=self.n,
            unit=self.unit,
            observed=self.loss / self.n,
            theorem=theorem,
            delta_split=tuple(shares),
        )

    def project(self, delta: float) -> Projection | None:
        """Keep the model, and so its complexity."""

        def bound_at(factor: int) -> float:
            grown = replace(self, units=self.units * factor)
            terms = self.terms
            growth = grown.n / self.n
            if isinstance(terms, VC):
                terms = replace(terms, ties=int(terms.ties * growth))
            loss = self.loss * growth if self.unit == "group" else round(self.loss * growth)
            return replace(grown, loss=loss, terms=terms).claim(delta).upper

        return projected(self.claim(delta), self.loss / self.n, self.units, bound_at)
