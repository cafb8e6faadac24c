"""What the goals with a target share: a threshold is sought, and the rule itself is counted.

`guarantee.evidence.threshold` says why the search costs nothing.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import force_setattr, replace

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds import checks
from errbound.errors import InputError, Unproven
from errbound.goals.goal import CalibrationData, Goal, Outcome, Scored
from errbound.goals.rules import Rule
from errbound.guarantee.covering import least_within, proves, rate_of, units_like, units_within
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.threshold import (
    FixedSequence,
    Quantity,
    Step,
    allowed_rate,
    is_score,
)
from errbound.guarantee.split import USUAL_FOLDS
from errbound.wording import counted, percent

_GROWTH = 1.025  # of the rows above a threshold, from one to the next
_NEARBY = np.linspace(0.7, 1.3, 7)  # a rate is averaged over these multiples of its rows
_FEW = 10  # rows whose rate says nothing of what more would show
_POWER = 0.84  # the normal quantile of 80%
# Rates of mistakes that a person might ask for instead, from strict to loose.
_ROUND_RATES = np.unique(
    [np.arange(1, 100) / 100, np.arange(1, 100) / 1000, np.arange(1, 100) / 1e4]
)


class Target(Goal, frozen=True):
    """A goal that seeks a threshold at which its `quantity` provably meets `target`."""

    target: float

    quantity: ClassVar[Quantity]
    vouched: ClassVar[tuple[str, ...]] = ("The target was set beforehand.",)

    def __post_init__(self) -> None:
        is_nan = isinstance(self.target, float) and math.isnan(self.target)
        target = math.nan if is_nan else checks.real("the target", self.target, -math.inf)
        if not 0 < target < 1:
            raise InputError("the target must lie strictly between 0 and 1; for 95% use 0.95")
        force_setattr(self, "target", float(target))

    @property
    def allowed(self) -> float:
        """The rate of mistakes that the target allows."""
        return allowed_rate(self.quantity, self.target)

    @property
    def named(self) -> str | UnsetType:
        """The class that the quantity is about."""
        return UNSET

    def rule_at(self, threshold: float, classes: tuple[str, ...]) -> Rule:
        raise NotImplementedError

    def mistakes(self, rule: Rule, rows: Scored) -> tuple[Bools, Bools]:
        """Return where the rule is wrong, and the rows that the quantity is about."""
        raise NotImplementedError

    def ranking(self, rows: Scored) -> tuple[Floats, Bools]:
        """Return the score that the threshold cuts, and a mask whose meaning the search gives."""
        raise NotImplementedError

    def search(self, data: CalibrationData) -> list[Step]:
        """Return the tests that passed, in order."""
        raise NotImplementedError

    def growth(self, data: CalibrationData) -> tuple[float, str]:
        """Return about how many times as many units would prove the target, and why they must."""
        raise NotImplementedError

    def step(self, threshold: float, rows: Scored) -> Step:
        """Count the mistakes of the rule at one threshold."""
        rule = self.rule_at(threshold, rows.classes)
        return Step(threshold, rate_of(*self.mistakes(rule, rows), rows.groups))

    def calibrate(self, data: CalibrationData) -> Outcome | None:
        steps = self.search(data)
        if not steps:
            return None
        rule = self.rule_at(steps[-1].threshold, data.held_out.classes)
        return Outcome(rule, self._evidence(steps, data.options))

    def recount(self, outcome: Outcome, rows: Scored, options: BoundOptions) -> FixedSequence:
        stated = outcome.evidence
        if not isinstance(stated, FixedSequence):
            raise ValueError("the record is not of the model's goal")
        if outcome.rule != self.rule_at(stated.threshold, rows.classes):
            raise ValueError("the model's rule is not the one in the record")
        return self._evidence([self.step(test.threshold, rows) for test in stated.tests], options)

    def _evidence(self, steps: Sequence[Step], options: BoundOptions) -> FixedSequence:
        declared = {"quantity": self.quantity, "positive": self.named, "target": self.target}
        return FixedSequence.passing(steps, candidates=options.candidates, **declared)

    def shortfall(self, folds: Sequence[CalibrationData], units: int) -> Unproven:
        unit = "row" if folds[0].held_out.groups is None else "group"
        factor, why = sorted(map(self.growth, folds))[(len(folds) - 1) // 2]
        provable = self._provable(folds)
        can = "no target" if provable is None else f"a target of about {provable:g}"
        more = None
        cure = f"more {unit}s are unlikely to help"
        if factor < math.inf:
            more = _roughly(units * max(factor - 1, 0.1))
            cure = f"about {counted(more, f'more {unit}')} would do"
            if len(folds) > USUAL_FOLDS:
                cure += ", or try fewer folds, which are larger"
        return Unproven(
            f"no threshold can be proven to meet the target {self.quantity} of {self.target:g}: "
            f"{why}. These {unit}s can prove {can}; for {self.target:g}, {cure}",
            provable,
            more,
        )

    def _provable(self, folds: Sequence[CalibrationData]) -> float | None:
        """Return the strictest round target that these rows can prove, if there is one."""
        rates = _ROUND_RATES[self.allowed < _ROUND_RATES]
        targets = np.round(1 - rates if is_score(self.quantity) else rates, 4).tolist()

        def passes(target: float) -> bool:
            return any(replace(self, target=target).search(data) for data in folds)

        place = bisect_left(targets, True, key=passes)
        return targets[place] if place < len(targets) else None


def _roughly(number: float) -> int:
    """Round up to two significant digits."""
    step = int(10 ** max(math.floor(math.log10(number)) - 1, 0))
    return math.ceil(number / step) * step


class Monotone(Target, frozen=True):
    """A target whose mistakes only grow as the threshold moves one way. It needs no pilot.

    The mask of `ranking` is the rows that the quantity is about.
    """

    sign: ClassVar[int] = -1  # -1 if a row is a mistake for scoring too low, and 1 if too high
    noun: ClassVar[str] = ""  # what those rows are

    def search(self, data: CalibrationData) -> list[Step]:
        rows = data.held_out
        scores, among = self.ranking(rows)
        cover = least_within(
            self.sign * scores, self.allowed, data.options.delta, data.nats, rows.groups, among
        )
        if cover is None or cover.score == math.inf:
            return []
        # A move toward fewer mistakes keeps the target met.
        return [self.step(data.clear_of(self.sign * cover.score + 0.0, self.sign), rows)]

    def growth(self, data: CalibrationData) -> tuple[float, str]:
        rows = data.held_out
        scores, among = self.ranking(rows)
        flawless = rate_of(np.zeros(len(rows), bool), among, rows.groups)
        tested = flawless.n
        least = units_like(flawless, self.allowed, data.options.delta, data.nats)
        if tested >= least and np.isinf(scores).any():
            return math.inf, "too many rows are of classes that the model has no score for"
        kind = f"{self.noun} row".strip()
        if rows.groups is None:
            units = counted(tested, kind)
        elif self.noun:
            units = f"{counted(tested, 'group')} with a {kind}"
        else:
            units = counted(tested, "group")
        why = f"it is tested on {units}, and that takes at least {least:,}"
        return least / max(tested, 0.5), why


class Sequential(Target, frozen=True):
    """A target on the rows above a threshold, whose rate of mistakes may move either way with it.

    The thresholds, from strict to loose, and the one to start at come from the pilot alone. The
    search stops at the first failure, and the strictest thresholds have too few rows to pass. So it
    starts where the pilot makes a pass likeliest.

    The mask of `ranking` is the rows that are mistakes if they are above the threshold.
    """

    def needs_pilot(self, classes: int) -> bool:
        return True

    def search(self, data: CalibrationData) -> list[Step]:
        assert data.pilot is not None
        rows = data.held_out
        delta = data.options.delta
        passed = []
        for score in self.thresholds(data.pilot, rows.units, delta * math.exp(-data.nats)):
            step = self.step(data.clear_of(score, -1), rows)
            if not proves(step.mistakes, self.allowed, delta, data.nats):
                break
            passed.append(step)
        return passed

    def thresholds(self, pilot: Scored, units: int, level: float) -> list[float]:
        """Return the thresholds to test in turn, on so many held-out `units`."""
        from scipy import special

        cuts, seen, rates = self._curve(pilot)
        allowed = self.allowed
        tested = seen * units / pilot.units
        # Half a mistake of doubt keeps a short run without any from looking certain.
        padded = seen + 0.5 / allowed
        rates = (rates * seen + 0.5) / padded
        # Half a mistake more than pass, by the normal tail with its correction for skew.
        z = -special.ndtri(max(level, 1e-300))
        passing = tested * allowed - z * np.sqrt(tested * allowed * (1 - allowed))
        passing = np.floor(passing + (z * z - 1) * (1 - 2 * allowed) / 6 - 0.5) + 0.5
        spread = tested * np.maximum(rates, allowed / 2) * (1 - rates) * (1 + tested / padded)
        power = (passing - tested * rates) / np.sqrt(spread)
        enough = tested >= math.log(max(level, 1e-300)) / math.log1p(-allowed)
        start = int(np.where(enough, power, -np.inf).argmax()) if enough.any() else len(cuts) - 1
        cuts[-1] = min(cuts[-1], 0.0)  # which every probability reaches
        stride = 1 if pilot.groups is None else 2  # a test on groups is far slower
        return [*cuts[start:-1:stride].tolist(), float(cuts[-1])]

    def _curve(self, rows: Scored) -> tuple[Floats, Floats, Floats]:
        """Return falling thresholds, the units that reach each, and their smoothed rates."""
        scores, wrong = self.ranking(rows)
        order = np.argsort(-scores, kind="stable")
        falling = -scores[order]
        units = rows.weights[order].cumsum()
        rates = (rows.weights * wrong)[order].cumsum() / units

        def last_tied(counts: Floats) -> Ints:
            places = np.clip(np.rint(counts).astype(np.int64), 1, len(order)) - 1
            return np.searchsorted(falling, falling[places], side="right") - 1

        powers = np.arange(math.log(len(order), _GROWTH) + 1)
        ends = np.unique(last_tied(len(order) / _GROWTH**powers))
        smoothed = rates[last_tied((ends[:, None] + 1) * _NEARBY)].mean(axis=1)
        return -falling[ends] + 0.0, units[ends], smoothed

    def growth(self, data: CalibrationData) -> tuple[float, str]:
        from scipy import special

        allowed = self.allowed
        delta = data.options.delta
        _, seen, rates = self._curve(data.held_out)
        telling = seen >= min(_FEW, seen[-1])
        seen, rates = seen[telling], rates[telling]
        good = rates < allowed
        if not good.any():
            return math.inf, f"even the surest rows are wrong {percent(rates.min())} of the time"
        seen, rates = seen[good], rates[good]
        z = -special.ndtri(max(delta * math.exp(-data.nats), 1e-300))
        half_width = z * math.sqrt(allowed * (1 - allowed)) + _POWER * np.sqrt(rates * (1 - rates))
        needed = np.maximum(
            (half_width / (allowed - rates)) ** 2, units_within(allowed, delta, data.nats)
        )
        return float((needed / seen).min()), "too few held-out rows are sure enough"
