"""Setting what one trial claimed beside the truth."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.simulate.distribution import Expectation

# A Monte Carlo truth this many standard errors from a bound, or nearer, leaves the claim in doubt.
DOUBT = 4.0
_ROUNDING = 1e-12  # of a truth that is a sum of doubles

Claim = tuple[Certificate | float | tuple[float, float], Expectation | float]
Claims = Claim | list[Claim] | bool


class TrialOutcome(NamedTuple):
    """Whether one trial's claims were false.

    `slack` is how far the nearest bound lies on the safe side of the truth.
    """

    false: bool
    doubtful: bool = False
    slack: float | None = None
    delta: float | None = None


def judge(claims: Any) -> TrialOutcome:
    """Compare what a trial claimed with the truth.

    Claims in a list must hold together. A Boolean says whether a claim in words was true.
    """
    if isinstance(claims, bool | np.bool_):
        return TrialOutcome(not claims)
    several = claims if isinstance(claims, list) else [claims]
    if not several or not all(isinstance(claim, tuple) and len(claim) == 2 for claim in several):
        raise InputError(
            "a trial must return (bound, truth), a list of such pairs, or whether its claim was "
            f"true; it returned a {type(claims).__name__}"
        )
    slacks, uncertainties = np.transpose([_slack(bound, truth) for bound, truth in several])
    false = bool(np.any(slacks < -uncertainties - _ROUNDING))
    doubtful = not false and bool(np.any(slacks < uncertainties - _ROUNDING))
    deltas = [bound.delta for bound, _ in several if isinstance(bound, Certificate)]
    return TrialOutcome(false, doubtful, float(slacks.min()), max(deltas, default=None))


def plainly_true(bound: Any, truth: Expectation, draws: int) -> bool:
    """Tell whether a rough truth settles a claim, even if its draws missed a rare loss."""
    slack, uncertainty = _slack(bound, truth)
    return slack > uncertainty + 20 / draws


def _slack(bound: Any, truth: Any) -> tuple[float, float]:
    """Return the slack, and how far off it may be because the truth is an estimate."""
    value, error = truth if isinstance(truth, Expectation) else (truth, 0.0)
    if isinstance(bound, Certificate):
        lower = -math.inf if bound.sides == "upper" else bound.lower
        upper = math.inf if bound.sides == "lower" else bound.upper
    elif isinstance(bound, tuple) and len(bound) == 2:
        lower, upper = bound
    else:
        lower, upper = -math.inf, bound
    if not all(isinstance(end, Real) for end in (lower, upper)):
        raise InputError(
            "a bound must be a Certificate, an upper bound or a pair (lower, upper), not a "
            f"{type(bound).__name__}"
        )
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"the truth must be a finite number, not {value!r}")
    if math.isnan(lower) or math.isnan(upper):
        raise InputError("a trial's bound is NaN; to claim nothing, return the end of the range")
    return min(float(upper) - float(value), float(value) - float(lower)), DOUBT * error
