"""The certificate for a refitted model, through rows without labels.

Refitting voids a certificate. But wherever the refitted model errs, the certified one errs too
or the two disagree, so its error is at most the certified error plus the rate of disagreement.
That rate needs no labels. On rows that neither model has seen, the disagreements are binomial
and get the exact bound. The claim fails only if one of the two bounds does, so the deltas add.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from errbound.bounds import checks, transfer_upper
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate, Claim, Share
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.graded import Count
from errbound.guarantee.tally import Positive


class Transfer(Evidence, frozen=True, kw_only=True, tag="transfer by disagreement"):
    base: dict[str, Any]
    extra_delta: float
    disagreements: Count
    unlabelled: Positive

    def premises(self) -> Sequence[Certificate]:
        return [Certificate.from_dict(self.base)]

    def claim(self, delta: float) -> Claim:
        """Its delta is the sum of its two parts', whatever is asked for."""
        [base] = self.premises()
        extra = self.extra_delta
        n = self.unlabelled
        kind = (base.quantity, base.subject, base.unit, base.predictor)
        if kind != ("error", "", "row", "deterministic"):
            raise InputError(
                "only a deterministic model's overall error on independent rows carries over; "
                "certify that first, without groups or slices"
            )
        return Claim(
            quantity="error",
            upper=transfer_upper(base.upper, self.disagreements, n, extra),
            delta=checks.delta(_sum(base.delta, extra)),
            n=base.n,
            unit="row",
            observed=min(1.0, base.observed + self.disagreements / n),
            theorem=f"{base.theorem}, carried over by disagreement on {n:,} unlabelled rows",
            delta_split=(Share("the first certificate", base.delta), Share("disagreement", extra)),
        )


def _sum(first: float, second: float) -> float:
    """Add the decimals that the two are written as, so that 0.04 and 0.01 make 0.05.

    A double is within one rounding of its decimal, which the bounds' own slack covers.
    """
    return float(Fraction(repr(first)) + Fraction(repr(second)))
