"""Where a bound would stand with more labels, if the observed rate stayed as it is.

These are forecasts and no certificates: nothing was observed at the larger sizes. So they are
plain numbers. Counts are scaled up and put into the certificate's own theorem. Graded values
cannot be, so their bound is moved along the Chernoff curve through it.
"""

from collections.abc import Callable
from typing import NamedTuple

from errbound.bounds import checks
from errbound.bounds.kl import divergence, kl_upper
from errbound.guarantee.certificate import Claim

FACTORS = (2, 4, 8, 16, 32)


class Projection(NamedTuple):
    rate: float  # that is assumed to stay
    units: list[int]  # labelled in all; the first is today's number
    bounds: list[float]  # on the bad side; the first is certified, and they never worsen


def projected(
    claim: Claim, rate: float, units: int, bound_at: Callable[[int], float]
) -> Projection | None:
    """`bound_at` takes the factor by which the units have grown.

    A size that would be worse than a smaller one is left out. That happens where the claim was
    lucky beside `rate`, where counts are rounded, and where the plan of folds changes.
    """
    sign = -1 if claim.higher_is_better else 1
    found = Projection(rate, [units], [claim.lower if claim.higher_is_better else claim.upper])
    for factor in FACTORS:
        if 0 < units * factor <= checks.MOST_UNITS and (
            sign * (bound := bound_at(factor)) <= sign * found.bounds[-1]
        ):
            found.units.append(units * factor)
            found.bounds.append(bound)
    return found if len(found.units) > 1 else None


def along_chernoff(claim: Claim, units: int, rate: float | None = None) -> Projection | None:
    """Start from `rate`, if the claim's own observed figure won a choice and so is flattering."""
    rate = claim.observed if rate is None else rate
    good, bad = claim.range[:: -1 if claim.higher_is_better else 1]
    if (worst := claim.lower if claim.higher_is_better else claim.upper) == bad:
        return None
    seen, bound, start = (
        min(abs((value - good) / (bad - good)), 1 - 2**-53)
        for value in (claim.observed, worst, rate)
    )
    nats = divergence(seen.as_integer_ratio(), bound.as_integer_ratio()) if bound > seen else 0
    return projected(claim, rate, units, lambda f: good + (bad - good) * kl_upper(start, nats / f))
