"""A release gate: is every challenger proven no more than a margin worse than the baseline?

`guarantee.comparison` says why its verdict and intervals hold.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

from errbound.bounds import checks, union_nats
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.certificate import IF_IN_RANGE, Certificate
from errbound.guarantee.claims import evidence_of, kind_of
from errbound.guarantee.comparison import PairedDifferences, check_interval, check_levels
from errbound.guarantee.evidence.judged import Judged
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.overall import Overall
from errbound.guarantee.provenance import with_scope
from errbound.guarantee.slices import slice_words
from errbound.report.text import chance
from errbound.results.pairs import (
    difference,
    has_gaps,
    mean_difference,
    mean_of,
    observed_range,
)
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import (
    Direction,
    confidence,
    counted,
    in_unit,
    listed,
    one_line,
    quoted,
    suggestion,
)

Outcome = Literal["passed", "worse", "undecided"]
_FINDINGS = {"passed": "within the margin", "worse": "proven worse", "undecided": "undecided"}


def compared_unit(certificate: Certificate) -> str:
    """Return what a comparison counts, such as "item", or "group" if items are tied together."""
    if certificate.unit == "block":
        return "block"
    unit = "group" if certificate.unit == "group" and not certificate.groups_are_items else "item"
    return f"labelled {unit}" if kind_of(certificate) is Judged else unit


def picked_from(tried: int, shown: int) -> int:
    """Return how many candidates a gate's challengers were picked from, or 1 if all are shown."""
    return tried - 1 if tried > shown else 1


def narrowing(scope: str, certificate: Certificate) -> str:
    """Say which items a claim is for, in words that follow a sentence's last word."""
    words = f" {scope}" if scope else ""
    if certificate.on_distinct_rows:
        words += " on distinct rows"
    if certificate.groups_are_items:
        words += ", averaged over items"
    elif certificate.unit == "group":
        words += ", averaged over groups"
        if certificate.group_column is not None:
            words += f" of {quoted(certificate.group_column)}"
    evidence = mean_of(certificate) if has_gaps(certificate) else evidence_of(certificate)
    if evidence.is_weighted:
        words += ", as weighted"
    return words


def sureness(certificate: Certificate, delta: float) -> str:
    """Return the words that end a claim."""
    words = f"with {confidence(delta)} confidence"
    return f"{words}, {IF_IN_RANGE}" if certificate.assumed_range else words


def range_caveat(certificate: Certificate) -> str:
    """Return a sentence to follow a verdict that decides nothing, if the range was assumed."""
    return f" The bounds hold {IF_IN_RANGE}." if certificate.assumed_range else ""


@dataclass(frozen=True)
class GateCheck:
    """One challenger against the baseline, in one slice or on all the items.

    Attributes
    ----------
    certificate : bounds the challenger's value minus the baseline's, on the bad side.
    reverse : bounds the baseline's value minus the challenger's, and can prove it worse.
    """

    model: str
    slice: str | None
    margin: float
    certificate: Certificate
    reverse: Certificate

    def __repr__(self) -> str:
        where = f" {slice_words(self.slice)}".rstrip()
        return one_line(self, f"{quoted(self.model)}{where}: {_FINDINGS[self.outcome]}")

    @property
    def outcome(self) -> Outcome:
        sign = -1 if self.certificate.higher_is_better else 1
        if sign * self.certificate.worst <= self.margin:
            return "passed"
        return "worse" if -sign * self.reverse.worst > self.margin else "undecided"

    @property
    def more_items(self) -> int | None:
        """About how many more items or groups would decide, if the observed difference is true."""
        if self.outcome != "undecided":
            return None
        allowed = self.margin / (2 * mean_of(self.certificate).tallies[0].span[1])
        sides = ((self.certificate, 0.5 + allowed), (self.reverse, 0.5 - allowed))
        for certificate, limit in sides:
            evidence = mean_of(certificate)
            differences = PairedDifferences.of(evidence, first=True)
            nats = union_nats(evidence.figures * evidence.candidates)
            more = differences.more_units(certificate.delta, nats, limit)
            if more:
                return more
        return None

    @property
    def has_gaps(self) -> bool:
        """Whether values are missing, so that the two bounds rest on different fillings."""
        apart = abs(self.certificate.observed + self.reverse.observed)
        return apart > 1e-9 * self.certificate.range[1]


@dataclass(frozen=True)
class Guard:
    """One challenger against the baseline in one task, for a gate on the tasks' average.

    Attributes
    ----------
    certificate : an interval for the challenger's value minus the baseline's.
    """

    model: str
    slice: str
    margin: float
    certificate: Certificate

    def __repr__(self) -> str:
        finding = "proven worse" if self.failed else "not proven worse"
        return one_line(self, f"{quoted(self.model)} {slice_words(self.slice)}: {finding}")

    @property
    def proven_shortfall(self) -> float:
        """How much worse than the baseline the challenger is at the least."""
        interval = self.certificate
        return -interval.upper if interval.higher_is_better else interval.lower

    @property
    def failed(self) -> bool:
        return self.proven_shortfall > self.margin


@dataclass(frozen=True)
class Gate:
    """What `compare` finds against a baseline. It is true if it lets the challengers through.

    Attributes
    ----------
    baseline
        The name of the model to beat.
    margin
        How much worse than it a challenger may be.
    delta
        The chance of a false verdict.
    checks
        One for each challenger in each slice.
    scope
        Words that say which items it is for, if not all alike.
    guards
        One for each challenger in each task, if the checks are on the tasks' average. The gate
        fails if any of them did.
    allow_undecided
        Whether it is also true if it is undecided. `passed` still needs proof.

    Examples
    --------
    >>> from errbound import compare
    >>> losses = {"old": [True] * 20 + [False] * 80, "new": [False] * 100}
    >>> compare(losses, baseline="old", margin=0.02).gate.passed
    True
    """

    baseline: str
    margin: float
    delta: float
    checks: tuple[GateCheck, ...]
    scope: str = ""
    guards: tuple[Guard, ...] = ()
    allow_undecided: bool = False

    @property
    def failed_guards(self) -> list[Guard]:
        """Those that prove a task more than the margin worse, with the worst first."""
        failed = [guard for guard in self.guards if guard.failed]
        return sorted(failed, key=lambda guard: -guard.proven_shortfall)

    @property
    def outcome(self) -> Outcome:
        if self.failed_guards:
            return "worse"
        outcomes = {check.outcome for check in self.checks}
        if "worse" in outcomes:
            return "worse"
        return "undecided" if "undecided" in outcomes else "passed"

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def blocked(self) -> bool:
        """Whether it stops the release, so that the command exits with status 3."""
        return self.outcome == "worse" if self.allow_undecided else not self.passed

    def __bool__(self) -> bool:
        return not self.blocked

    @property
    def is_aimed(self) -> bool:
        """Whether its bets on an average over tasks were aimed at the margin."""
        evidence = mean_of(self.checks[0].certificate)
        return isinstance(evidence, Overall) and evidence.rounds > 0

    @property
    def candidates(self) -> int:
        """How many candidates the challengers were picked from, or 1 if they were not picked."""
        return mean_of(self.checks[0].certificate).candidates

    @property
    def certificates(self) -> list[Certificate]:
        certificates = []
        for check in self.checks:
            certificates += [check.certificate, check.reverse]
        return [*certificates, *(guard.certificate for guard in self.guards)]

    def __repr__(self) -> str:
        return one_line(self, str(self))

    def __str__(self) -> str:
        if self.failed_guards:
            return self._failure_in_tasks()
        if self.passed:
            return self._pass()
        outcome = self.outcome
        deciding = [check for check in self.checks if check.outcome == outcome]
        first = deciding[0]
        if outcome == "undecided":  # the gate waits for its slowest check
            first = max(deciding, key=lambda check: check.more_items or math.inf)
        who = quoted(first.model)
        whom = self._baseline_in(slice_words(first.slice))
        others = ""
        if len(deciding) > 1:
            state = "failed" if outcome == "worse" else "are undecided"
            others = f" In all, {len(deciding):,} of {len(self.checks):,} checks {state}."
        if outcome == "worse":
            sure = sureness(self.checks[0].certificate, self.delta)
            return f"Failed: {who} is proven {self._beyond()} than {whom}, {sure}.{others}"
        status = "Not blocked, and not proven" if self.allow_undecided else "Not passed"
        verdict = f"{status}: cannot tell whether {who} is {self._within()} than {whom}."
        return f"{verdict} {self._outlook(first)}{others}{range_caveat(first.certificate)}"

    def _pass(self) -> str:
        first = self.checks[0]
        models = len({check.model for check in self.checks})
        slices = len({check.slice for check in self.checks})
        who = f"{quoted(first.model)} is" if models == 1 else f"all {models:,} challengers are"
        where = f"in each of {slices:,} slices" if slices > 1 else slice_words(first.slice)
        sure = sureness(first.certificate, self.delta)
        if self.candidates > 1:
            sure += f", allowing for {self.candidates:,} candidates"
        return f"Passed: {who} {self._within()} than {self._baseline_in(where)}, {sure}."

    def _outlook(self, check: GateCheck) -> str:
        if check.more_items is not None:
            unit = compared_unit(check.certificate)
            return f"About {check.more_items:,} more {unit}s would decide."
        if check.has_gaps:
            return "The gaps could hide either answer, so complete the results."
        level = "It is right at the margin" if self.margin else "They are level"
        return f"{level}, so more items may never decide."

    def _failure_in_tasks(self) -> str:
        worst = self.failed_guards[0]
        interval = worst.certificate
        whom = quoted(self.baseline) + narrowing(interval.scope, interval)
        verdict = (
            f"Failed: {quoted(worst.model)} is proven {self._beyond()} than {whom}, "
            f"{sureness(interval, self.delta)}. That fails the gate{self.scope}."
        )
        slices = dict.fromkeys(guard.slice for guard in self.failed_guards)
        if len(slices) == 1:
            return verdict
        return f"{verdict} In all, {len(slices):,} slices failed: {listed(slices)}."

    def _beyond(self) -> str:
        return f"more than {self._margin()} worse" if self.margin else "worse"

    def _within(self) -> str:
        return f"no more than {self._margin()} worse" if self.margin else "no worse"

    def _baseline_in(self, where: str) -> str:
        return f"{quoted(self.baseline)} {where}".rstrip() + self.scope

    def _margin(self) -> str:
        """Write the margin as it was given: rounded down, it would claim too much."""
        certificate = self.checks[0].certificate
        exact = Decimal(repr(self.margin))
        if not certificate.is_share:
            return in_unit(f"{exact.normalize():f}", certificate.measure)
        points = f"{(100 * exact).normalize():f}"
        return "1 point" if points == "1" else f"{points} points"

    def table(self) -> list[tuple[str, ...]]:
        """Return the heads, and then the checks, with those that hold the gate shut first."""
        units = f"{compared_unit(self.checks[0].certificate)}s"
        heads = ("model", "slice", units, f"minus {quoted(self.baseline)}", "truly", "finding")
        rows: list[tuple[str, ...]] = [heads]
        for guard in self.failed_guards:
            interval = guard.certificate
            cells = (f"{interval.n:,}", observed_range(interval), interval.bounds_in_words)
            rows.append((guard.model, guard.slice, *cells, _FINDINGS["worse"]))
        order = ("worse", "undecided", "passed")
        for check in sorted(self.checks, key=lambda check: order.index(check.outcome)):
            finding = _FINDINGS[check.outcome]
            more_items = check.more_items
            if more_items:
                finding += f"; about {more_items:,} more {units}"
            at_best = -check.reverse.observed if check.has_gaps else None
            observed = observed_range(check.certificate, at_best)
            where = "overall" if check.slice is None else check.slice
            cells = (f"{check.certificate.n:,}", observed, self._truly(check))
            rows.append((check.model, where, *cells, finding))
        if self.checks[0].slice is None and not self.failed_guards:
            return [(row[0], *row[2:]) for row in rows]
        return rows

    def interval(self, check: GateCheck) -> Span:
        """Return limits on a check's true difference, which hold whatever its outcome was."""
        alone = len(self.checks) == 1
        return check_interval(check.certificate, check.reverse, self.margin, alone)

    def _truly(self, check: GateCheck) -> str:
        def written(end: float, direction: Direction) -> str:
            if abs(end) != self.margin:
                return check.certificate.figure(end, direction)
            exact = Decimal(repr(end))
            if check.certificate.is_share:
                return f"{(100 * exact).normalize():f}%"
            return in_unit(f"{exact.normalize():f}", check.certificate.measure)

        lower, upper = self.interval(check)
        return f"between {written(lower, 'down')} and {written(upper, 'up')}"

    def spending(self) -> str:
        """Say what is promised, and how delta pays for it."""
        sentences = [f"The gate's verdict is false for at most {chance(self.delta)} of samples."]
        first = self.checks[0]
        if len(self.checks) == 1:
            sentences.append("So is its interval, which for that reason always reaches the margin.")
        else:
            sentences.append(
                f"A pass needs all {counted(len(self.checks), 'check')}, so each is tested at "
                f"{chance(first.certificate.delta)}: their intervals hold one at a time, and not "
                f"together. The findings of proven worse share {chance(first.reverse.delta)}, and "
                "do hold together."
            )
        if self.candidates > 1:
            sentences.append(f"Each level is shared among the {self.candidates:,} candidates.")
        if self.allow_undecided:
            sentences.append("An undecided gate blocks nothing, and proves nothing.")
        if self.guards:
            sentences.append(
                "It also fails if any slice is proven more than the margin worse. Which slice, and "
                "its interval, belong to the slices' own claim on their differences."
            )
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        record = {
            "passed": self.passed,
            "outcome": self.outcome,
            "baseline": self.baseline,
            "margin": self.margin,
            "checks": [
                {
                    "model": check.model,
                    "slice": check.slice,
                    "outcome": check.outcome,
                    "more_items": check.more_items,
                    "certificate": check.certificate.to_dict(),
                    "reverse": check.reverse.to_dict(),
                }
                for check in self.checks
            ],
        }
        if self.allow_undecided:
            record |= {"allow_undecided": True, "blocked": self.blocked}
        if self.guards:
            record["guards"] = [
                {
                    "model": guard.model,
                    "slice": guard.slice,
                    "failed": guard.failed,
                    "certificate": guard.certificate.to_dict(),
                }
                for guard in self.guards
            ]
        return record


def read_baseline(baseline: object, names: Sequence[str]) -> str:
    name = str(baseline)
    if name not in names:
        raise InputError(f"the baseline {quoted(name)} is no model; {suggestion(name, names)}")
    return name


def read_margin(margin: float, span: Span, has_baseline: bool) -> float:
    margin = checks.real("the margin", margin, 0) + 0.0
    width = span[1] - span[0]
    if margin and not has_baseline:
        raise InputError("a margin is measured from a baseline; name one with --baseline")
    if margin >= width:
        hint = "; for 2 points use 0.02" if width == 1 else ""
        raise InputError(
            f"the margin must be below the range's width of {width:g}, not {margin:g}{hint}"
        )
    return margin


def gate_checks(
    slices: Mapping[str | None, UnitMatrix],
    baseline: str,
    margin: float,
    options: BoundOptions,
    scope: str,
    guarded: bool,
    aim_seed: int | None,
    **context: Any,
) -> tuple[GateCheck, ...]:
    """Check each challenger in each slice. `context` gives the assumptions and digest.

    With an `aim_seed`, the bets on an average over tasks are aimed at the margin.
    """
    models = len(next(iter(slices.values())).names)
    count = len(slices) * (models - 1)
    picked = picked_from(options.candidates, models)
    for_pass, for_worse = check_levels(options.delta, count, guarded)
    options = replace(options, two_sided=False)
    results = []
    for part, units in slices.items():
        base = units.names.index(baseline)
        where = f"{slice_words(part)} {scope}".strip()
        for name in sorted(set(units.names) - {baseline}):
            model = units.names.index(name)
            forward = mean_difference(units, model, base, options, candidates=picked)
            if isinstance(forward, Overall) and aim_seed is not None:
                forward = forward.aimed_at(margin, aim_seed)
            backward = mean_difference(
                units, base, model, options, candidates=picked, figures=count
            )
            certificate = with_scope(forward.issue(for_pass, **context), where)
            reverse = with_scope(backward.issue(for_worse, **context), where)
            results.append(GateCheck(name, part, margin, certificate, reverse))
    return tuple(results)


def gate_guards(
    tasks: Mapping[str | None, UnitMatrix],
    baseline: str,
    margin: float,
    options: BoundOptions,
    scope: str,
    **context: Any,
) -> tuple[Guard, ...]:
    """Bound each challenger's difference in each task, at the level of the slices' own claim."""
    paid = math.comb(options.candidates, 2) * len(tasks)
    guards = []
    for task, units in tasks.items():
        base = units.names.index(baseline)
        where = f"{slice_words(task)} {scope}".strip()
        for name in sorted(set(units.names) - {baseline}):
            evidence = difference(units, units.names.index(name), base, options, paid)
            interval = with_scope(evidence.issue(options.delta, **context), where)
            guards.append(Guard(name, str(task), margin, interval))
    return tuple(guards)
