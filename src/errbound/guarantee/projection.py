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
    """Forecast the bound at each of `FACTORS` times the units, as `bound_at(factor)` gives it.

    A size that would be worse than a smaller one is left out. That happens where the claim was
    lucky beside `rate`, where counts are rounded, and where the plan of folds changes.
    """
    sign = -1 if claim.higher_is_better else 1
    sizes = [units]
    forecasts = [_worst(claim)]
    for factor in FACTORS:
        if not 0 < units * factor <= checks.MOST_UNITS:
            continue
        bound = bound_at(factor)
        if sign * bound <= sign * forecasts[-1]:
            sizes.append(units * factor)
            forecasts.append(bound)
    return Projection(rate, sizes, forecasts) if len(sizes) > 1 else None


def along_chernoff(claim: Claim, units: int, rate: float | None = None) -> Projection | None:
    """Forecast a bound on graded values, along the Chernoff curve through it.

    Give a `rate` to start from if the claim's observed figure won a choice, and so is flattering.
    """
    if rate is None:
        rate = claim.observed
    good, bad = reversed(claim.range) if claim.higher_is_better else claim.range
    if _worst(claim) == bad:
        return None

    def as_loss(value: float) -> float:
        return min(abs((value - good) / (bad - good)), 1 - 2**-53)

    observed = as_loss(claim.observed)
    bound = as_loss(_worst(claim))
    nats = 0.0
    if bound > observed:
        nats = divergence(observed.as_integer_ratio(), bound.as_integer_ratio())

    def bound_at(factor: int) -> float:
        return good + (bad - good) * kl_upper(as_loss(rate), nats / factor)

    return projected(claim, rate, units, bound_at)


def _worst(claim: Claim) -> float:
    return claim.lower if claim.higher_is_better else claim.upper
