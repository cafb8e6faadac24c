"""Bets in rounds that are aimed at one limit: a bound on a weighted average of unequal means.

The losses lie in [0, 1] and are independent. Each belongs to a stratum, and each round has some of
every stratum. A loss's share is its stratum's weight over that stratum's count in its round. Before
a round the gambler picks a stake s >= 0, from the earlier rounds alone, and each loss x then
multiplies the wealth by 1 + s share (m - x), which the cap on s keeps positive. Since 1 + y <=
exp(y), a round's expected gain is at most exp(s (m - mu)), where mu is the weighted average of the
strata's means. At m = mu the wealth is therefore a supermartingale, and by Ville's inequality it
ever reaches 1 / delta with probability at most delta. The stakes do not depend on m, except through
the cap, and every factor rises with m. So if the wealth gets there at some m, it does at any above.

That holds for any rule for the stakes. This one plays for the limit that is to be proved, and for
nothing beyond 1 / delta: it is the hedge of a bet that pays 1 / delta or nothing on a normal sum.
A fixed stake wastes what it wins beyond that, and needs 2.45 standard errors at 5%. The hedge needs
about 1.9, where the normal interval, which proves nothing, takes 1.64.
"""

import math
from statistics import NormalDist

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds.rounding import last_proven, log_inverse_delta

AIMED_EXTRA = 0.35  # standard errors that it needs beyond the normal interval's, for forecasts
LEAST_ROUNDS = 20  # with fewer, the stakes learn the spread too late
_CAP = 0.875  # the most of the wealth that one loss may take
_PRIOR_UNITS = 8  # the first guess of the spread counts as so many losses
_PRIOR_SPREAD = 0.125
_NEARLY_WON = 0.98
_SHARES = 2.0**-40  # more than rounded shares can move a round's mean


def aimed_upper(
    losses: Floats, shares: Floats, rounds: Ints, aim: float, delta: float, nats: float = 0.0
) -> float:
    """Bound the weighted average of the strata's true means. `rounds` are numbered from 0.

    The bound holds for any `aim` below 1 that was fixed beforehand, and is tightest there.
    """
    needed = log_inverse_delta(delta, nats)
    order = np.argsort(rounds, kind="stable")
    losses, shares, rounds = losses[order], shares[order], rounds[order]
    starts = np.flatnonzero(np.diff(rounds, prepend=-1))
    limits = _CAP / np.maximum.reduceat(shares, starts)
    stakes = _stakes(losses, shares, starts, limits / (1 - aim), aim, needed)
    # A running sum carries a rounding per loss, and a logarithm magnifies the error of its
    # argument by at most 1 / (1 - cap).
    error = (len(losses) + 64) * 2.0**-51 / (1 - _CAP)

    def proven(mean: float) -> bool:
        staked = np.minimum(stakes, limits / (1 - mean))[rounds] * shares
        gains = np.log1p(staked * (mean - losses))
        by_round = np.add.reduceat(gains - error * np.abs(gains), starts)
        return bool(np.cumsum(by_round).max() >= needed)

    return min(last_proven(proven, safe=1.0, unsafe=0.0) + _SHARES, 1.0)


def _stakes(
    losses: Floats, shares: Floats, starts: Ints, limits: Floats, aim: float, needed: float
) -> Floats:
    """Return each round's stake, which follows from the shares and the earlier rounds' losses."""
    normal = NormalDist()
    payoffs = np.split(shares * (aim - losses), starts[1:])
    exposures = np.add.reduceat(shares**2, starts)
    to_come = np.cumsum(exposures[::-1])[::-1]
    seen = _PRIOR_UNITS * float(np.mean(shares**2))
    squares = seen * _PRIOR_SPREAD**2
    log_wealth = 0.0
    stakes = np.zeros(len(starts))
    for place, payoff in enumerate(payoffs):
        chance = math.exp(min(max(log_wealth - needed, -500), math.log(_NEARLY_WON)))
        hedge = normal.pdf(normal.inv_cdf(chance)) / chance
        stakes[place] = min(hedge / math.sqrt(squares / seen * to_come[place]), limits[place])
        log_wealth += float(np.log1p(stakes[place] * payoff).sum())
        squares += float(np.square(payoff).sum())
        seen += exposures[place]
    return stakes
