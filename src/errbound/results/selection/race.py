"""Which calls a selection makes, and what it claims. Both follow from the plan and the scores.

**The race.** Picture the scores of all M candidates on all the items as drawn beforehand. Their M
bounds, at delta / M each, hold together whether or not anyone computes them. So any rule may drop
candidates, as long as the winner is scored on every item. The rule here is a heuristic, and proves
nothing about those that it drops.

**The gate.** A challenger is either truly within the margin or not, so only one of its two findings
can be false. Each finding rests on a bound that survives early stopping (`evidence.stopped`), at
delta / K for K challengers. So all the findings hold together, whichever of them ends the run.

A gate that is run again on some of the same items, as when more were added, is a further attempt.
Attempt k, from the second on, has delta / (k (k - 1)). These sum to delta, so all further attempts
hold together however many are made. The first has a delta of its own.

The units are taken in the order of the keyed shuffle (`guarantee.split`), whose key is made from
the items and never from a score. A look waits for all its calls, so their timing decides nothing.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.bounds import checks
from errbound.data.row_hashes import hash_texts
from errbound.data.table import Categories
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee import keys
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.comparison import check_interval
from errbound.guarantee.evidence.mean import BoundOptions, iid_assumptions
from errbound.guarantee.evidence.stopped import StoppedMean
from errbound.guarantee.provenance import digest, with_units
from errbound.guarantee.split import IN_ORDER
from errbound.metrics.measures import measured, with_range, with_unit
from errbound.metrics.values import Loss, Score, quantity_of
from errbound.report.certificates import weakest
from errbound.report.text import chance
from errbound.results.evaluation import evaluate
from errbound.results.gate import (
    Gate,
    GateCheck,
    narrowing,
    picked_from,
    read_baseline,
    read_margin,
)
from errbound.results.pairs import mean_difference
from errbound.results.selection.cache import Value
from errbound.results.selection.content import content_digest, unnumbered
from errbound.results.unit_matrix import UnitMatrix
from errbound.wording import counted

Call = tuple[int, int]  # the places of a candidate and of an item
Fetch = Callable[[Sequence[Call]], Sequence[Value]]
_Some = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
# A stored result is checked by running it again, so these are part of its format.
_FIRST_LOOK = 12  # units
_LEAST_CALLS = 32  # in a later look, so that there are some to run side by side
_STANDARD_ERRORS = 1.85
_GATE_STEP = 16


class SelectionPlan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that is fixed before the first call. Candidates and items go by their keys."""

    names: _Some
    candidates: _Some
    earlier: Annotated[int, msgspec.Meta(ge=0)] = 0  # other candidates that these items have met
    attempt: Annotated[int, msgspec.Meta(ge=2)] | msgspec.UnsetType = msgspec.UNSET  # of a gate
    baseline: str | None
    margin: float
    delta: float
    seed: int
    losses: bool
    binary: bool
    range: Span | None
    unit: str | None
    group_column: str | None
    distinct: tuple[str, ...] | None
    groups: tuple[int, ...] | None
    items: _Some

    def check(self) -> None:
        _, span = self.declared()
        read_margin(self.margin, span, self.baseline is not None)
        if self.baseline is not None:
            read_baseline(self.baseline, self.names)
            if len(self.names) < 2:
                raise InputError("a gate needs a candidate beside the baseline; name one")
        counts = {len(self.names), len(set(self.names)), len(self.candidates)}
        if len(counts) > 1 or len(self.unit_of_item) != len(self.items):
            raise InputError("the plan's lists do not match")

    def declared(self) -> tuple[BoundOptions, Span]:
        options = BoundOptions.checked(self.delta, 1, False, seed=self.seed)
        return with_range(with_unit(options, self.unit), self.range, self.binary)

    @property
    def paid_for(self) -> int:
        return checks.count("candidates", len(self.names) + self.earlier)

    @property
    def attempts_paid_for(self) -> int:
        if self.attempt is msgspec.UNSET:
            return 1
        return checks.count("attempts", self.attempt * (self.attempt - 1))

    @property
    def digest(self) -> str:
        return content_digest(msgspec.json.encode(self))

    @property
    def unit_of_item(self) -> Ints:
        if self.groups is None:
            return np.arange(len(self.items))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def item_hashes(self) -> Array:
        return hash_texts(map(unnumbered, self.items))


class Scoreboard:
    """Each candidate's scores so far, on the first items of the shuffled order."""

    def __init__(self, plan: SelectionPlan, fetch: Fetch) -> None:
        self.plan = plan
        self.order = keys.shuffle(plan.unit_of_item, plan.item_hashes, plan.seed).whole()
        self.units = len(self.order.starts) - 1
        self.scores: list[list[Value]] = [[] for _ in plan.names]
        self.reached = [0] * len(plan.names)  # in units
        self._fetch = fetch

    def __getstate__(self) -> dict[str, Any]:
        """A result may be pickled, and its scorer may not."""
        return {name: part for name, part in vars(self).items() if name != "_fetch"}

    def advance(self, candidates: Sequence[int], units: int) -> None:
        """Score these candidates on all of the first so many units."""
        calls = []
        for candidate in candidates:
            items = self.order.rows[len(self.scores[candidate]) : self.order.starts[units]]
            calls += [(candidate, item) for item in items.tolist()]
            self.reached[candidate] = units
        for (candidate, _), score in zip(calls, self._fetch(calls), strict=True):
            self.scores[candidate].append(score)

    def unit_means(self, candidate: int) -> Floats:
        starts = self.order.starts[: self.reached[candidate] + 1]
        sums = np.add.reduceat(np.array(self.scores[candidate], np.float64), starts[:-1])
        return np.asarray(sums / np.diff(starts))

    def values(self, candidates: Sequence[int]) -> Array:
        """Return the scores of candidates that are level, as Booleans if all are that."""
        values = np.array([self.scores[candidate] for candidate in candidates])
        if self.plan.binary:
            return np.asarray(values == 1)
        return values if self.plan.range in (None, UNIT) else values.astype(np.float64)


@dataclass(frozen=True)
class RaceResult:
    winner: int
    certificate: Certificate
    gate: Gate | None
    board: Scoreboard


def decide(
    plan: SelectionPlan,
    fetch: Fetch,
    notices: Sequence[str] = (),
    labels: Categories | None = None,
) -> RaceResult:
    """Run the race or the gate. The groups' own `labels` only go into the data's digest."""
    board = Scoreboard(plan, fetch)
    if plan.baseline is None:
        winner = _race(board)
        return RaceResult(winner, _certify(board, winner, notices, labels), None, board)
    gate = _gate(board, plan.names.index(plan.baseline), notices)
    passed = [check for check in gate.checks if check.outcome == "passed"]
    sign = -1 if plan.losses else 1
    kept = plan.baseline
    if passed:
        kept = max(passed, key=lambda check: sign * check.certificate.observed).model
    deciding = [check.certificate for check in gate.checks if check.outcome == gate.outcome]
    return RaceResult(plan.names.index(kept), weakest(deciding), gate, board)


def _looks(first: int, units: int, step: Callable[[int], int]) -> Iterator[int]:
    """Yield the numbers of units at which to look. The last is all of them."""
    look = first
    while look < units:
        yield look
        look += step(look)
    yield units


def _race(board: Scoreboard) -> int:
    """Drop each candidate that falls clearly behind the leader, and return the winner."""
    sign = -1 if board.plan.losses else 1
    left = list(range(len(board.plan.names)))

    def step(look: int) -> int:
        return math.ceil(max(look / 8, _LEAST_CALLS / len(left)))

    for look in _looks(_FIRST_LOOK, board.units, step):
        if len(left) == 1:
            board.advance(left, board.units)
            return left[0]
        board.advance(left, look)
        means = sign * np.array([board.unit_means(candidate) for candidate in left])
        leader = int(np.argmax([math.fsum(row) for row in means.tolist()]))
        winner = left[leader]
        behind = means[leader] - means
        # One more unit, as far apart as any so far, keeps a short run of luck from deciding.
        spread = np.sqrt((behind**2).sum(axis=1) + np.ptp(means) ** 2)
        stays = behind.sum(axis=1) <= _STANDARD_ERRORS * spread
        left = np.array(left)[stays].tolist()
    return winner


def _certify(
    board: Scoreboard, winner: int, notices: Sequence[str], labels: Categories | None
) -> Certificate:
    plan = board.plan
    kind = Loss if plan.losses else Score
    certificate = evaluate(
        kind(range=plan.range, binary=plan.binary),
        board.values([winner])[0][np.argsort(board.order.rows)],
        groups=plan.groups if labels is None else labels,
        candidates=plan.paid_for,
        delta=plan.delta,
        unit=plan.unit,
    ).main
    certificate = replace(certificate, notices=(*notices, *certificate.notices))
    return with_units(certificate, plan.group_column, plan.distinct)


class EarlyCheck(GateCheck):
    """One challenger against the baseline, on the items that it was scored on."""

    @property
    def more_items(self) -> int | None:
        forward = StoppedMean.of(self.certificate)
        if forward.is_early or self.outcome != "undecided":
            return None
        delta = self.certificate.delta
        looks = forward.last_look(delta), StoppedMean.of(self.reverse).last_look(delta)
        return GateCheck(self.model, None, self.margin, *looks).more_items


class EarlyGate(Gate):
    """A gate that may have stopped before the last item. Its findings all hold together."""

    @property
    def is_aimed(self) -> bool:
        return False

    @property
    def candidates(self) -> int:
        paid_for = StoppedMean.of(self.checks[0].certificate).candidates
        return picked_from(paid_for + 1, len(self.checks) + 1)

    def interval(self, check: GateCheck) -> Span:
        return check_interval(check.certificate, check.reverse, self.margin, alone=True)

    def spending(self) -> str:
        evidence = StoppedMean.of(self.checks[0].certificate)
        challengers = counted(evidence.candidates, "challenger")
        if evidence.figures > 1:
            challengers += ", in this and every other attempt after the first"
        return (
            f"The gate's verdict, or any finding or interval in it, is false for at most "
            f"{chance(self.delta)} of samples. For that reason each interval reaches the margin. "
            f"That chance covers {challengers}. A fifth of it goes to stopping at any time, and "
            "the rest to the look at the last item."
        )


def _gate(board: Scoreboard, baseline: int, notices: Sequence[str]) -> Gate:
    """Score each challenger until it passes. One that is proven worse ends the run."""
    plan = board.plan
    challengers = [place for place in range(len(plan.names)) if place != baseline]
    decided: dict[int, GateCheck] = {}
    allowed = plan.margin if plan.losses else -plan.margin
    for look in _looks(_GATE_STEP, board.units, lambda look: max(_GATE_STEP, look // 10)):
        left = [challenger for challenger in challengers if challenger not in decided]
        board.advance([baseline, *left], look)
        for challenger in left:
            forward, backward = _differences(board, challenger, baseline)
            if forward.may_prove(allowed, plan.delta) or backward.may_prove(-allowed, plan.delta):
                check = _check(board, challenger, baseline, notices)
                if check.outcome != "undecided":
                    decided[challenger] = check
        failed = any(check.outcome == "worse" for check in decided.values())
        if failed or len(decided) == len(challengers):
            break
    findings = tuple(
        decided.get(challenger) or _check(board, challenger, baseline, notices)
        for challenger in challengers
    )
    scope = narrowing("", StoppedMean.of(findings[0].certificate).last_look(plan.delta))
    return EarlyGate(plan.names[baseline], plan.margin, plan.delta, findings, scope)


def _differences(
    board: Scoreboard, challenger: int, baseline: int
) -> tuple[StoppedMean, StoppedMean]:
    """Return the evidence on the challenger minus the baseline, and on the reverse."""
    plan = board.plan
    options, span = plan.declared()
    values = board.values([challenger, baseline])
    fields: dict[str, Any] = {"group_column": plan.group_column, "distinct": plan.distinct}
    units = UnitMatrix(
        [plan.names[challenger], plan.names[baseline]],
        values,
        span,
        not plan.losses,
        quantity_of(values, not plan.losses),
        units_found={name: field for name, field in fields.items() if field is not None},
    )
    if plan.groups is not None:
        units = units.by_group(plan.unit_of_item[board.order.rows[: values.shape[1]]], options)
    options = measured(options, values, span)
    paid = {"candidates": plan.paid_for - 1, "figures": plan.attempts_paid_for}
    forward = mean_difference(units, 0, 1, options, **paid)
    backward = mean_difference(units, 1, 0, options, **paid)
    return StoppedMean.so_far(forward, board.units), StoppedMean.so_far(backward, board.units)


def _check(board: Scoreboard, challenger: int, baseline: int, notices: Sequence[str]) -> GateCheck:
    plan = board.plan
    drawn, *others = iid_assumptions(plan.groups is not None, plan.paid_for)
    context = {
        "assumptions": [drawn, IN_ORDER, *others],
        "notices": tuple(notices),
        "data_digest": digest(*board.values([challenger, baseline])),
    }
    forward, backward = _differences(board, challenger, baseline)
    certificate = forward.issue(plan.delta, **context)
    reverse = backward.issue(plan.delta, **context)
    return EarlyCheck(plan.names[challenger], None, plan.margin, certificate, reverse)
