"""What an audit of one procedure found."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from errbound.bounds import binomial_lower, binomial_upper
from errbound.simulate.claims import TrialOutcome
from errbound.wording import confidence, counted, percent

# The interval misses the failure rate this often. It is small because an audit looks at many
# routes, and some of them fail with a chance of exactly delta.
MISS = 0.001
POWER = 0.9


@dataclass(frozen=True)
class Finding:
    """How often a procedure's claim was false, and how far its bound was from the truth.

    Attributes
    ----------
    delta
        The failure rate that the procedure promises.
    trials, false
        How many trials ran, and in how many a claim was false.
    doubtful
        Further trials whose bound was too near a Monte Carlo truth to tell.
    mean_slack, least_slack
        By how much the bound exceeded the truth (or, for a lower bound, fell short of it). A
        negative slack is a false claim. None if no bound was a finite number.
    capped
        Whether the time ran out before all the trials that were asked for.
    seconds
        The CPU time of the trials.

    Examples
    --------
    >>> from errbound.simulate import audit_claims
    >>> finding = audit_claims(lambda rng: (0.2, 0.3), trials=20)  # a bound below the truth
    >>> finding.false, finding.rate, finding.caught
    (20, 1.0, True)
    """

    delta: float
    trials: int
    false: int
    doubtful: int
    mean_slack: float | None
    least_slack: float | None
    capped: bool
    seconds: float

    @classmethod
    def of(
        cls, outcomes: Sequence[TrialOutcome], delta: float, capped: bool, seconds: float
    ) -> Self:
        slacks = [o.slack for o in outcomes if o.slack is not None and math.isfinite(o.slack)]
        return cls(
            delta=delta,
            trials=len(outcomes),
            false=sum(outcome.false for outcome in outcomes),
            doubtful=sum(outcome.doubtful for outcome in outcomes),
            mean_slack=math.fsum(slacks) / len(slacks) if slacks else None,
            least_slack=min(slacks, default=None),
            capped=capped,
            seconds=seconds,
        )

    @property
    def rate(self) -> float:
        return self.false / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 99.9% interval for the failure rate. Doubtful trials widen it upward."""
        return (
            binomial_lower(self.false, self.trials, MISS / 2),
            binomial_upper(self.false + self.doubtful, self.trials, MISS / 2),
        )

    @property
    def caught(self) -> bool:
        """Whether the claim is shown to fail more often than delta. If not, nothing is proven."""
        return self.interval[0] > self.delta

    @property
    def detectable(self) -> float | None:
        """The least failure rate that so many trials catch nine times in ten, if there is one."""
        needed = bisect_left(
            range(self.trials + 1), True, key=lambda false: replace(self, false=false).caught
        )
        if needed > self.trials:
            return None
        return binomial_upper(needed - 1, self.trials, 1 - POWER)

    @property
    def interval_in_words(self) -> str:
        lower, upper = self.interval
        return f"{percent(lower, 'down')} to {percent(upper, 'up')}"

    def __str__(self) -> str:
        text = (
            f"{'Caught' if self.caught else 'Not caught'}: false in {self.false:,} of "
            f"{counted(self.trials, 'trial')} ({confidence(MISS)} interval "
            f"{self.interval_in_words}), where {100 * self.delta:g}% is allowed."
        )
        if not self.caught:
            detectable = self.detectable
            if detectable is None:
                text += " So few trials could catch nothing."
            else:
                text += f" A rate of {percent(detectable, 'up')} would be caught nine times in ten."
        if self.doubtful:
            text += f" Another {self.doubtful:,} were too close to call; more draws would tell."
        if self.mean_slack is not None:
            text += f" The mean slack is {self.mean_slack:.3g}."
        return text

    def to_dict(self) -> dict[str, Any]:
        derived = {"rate": self.rate, "interval": list(self.interval), "caught": self.caught}
        return {**asdict(self), **derived, "detectable": self.detectable}
