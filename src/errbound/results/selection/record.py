"""Checking a stored selection, by running it again on its own scores or on those of its cache."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from errbound.certified import Check, DataFile
from errbound.errors import InputError
from errbound.guarantee.certificate import FORMAT, Certificate
from errbound.guarantee.claims import evidence_of
from errbound.report.record import DIGEST
from errbound.results.selection.cache import Cache, Value
from errbound.results.selection.calls import read_score
from errbound.results.selection.race import Call, Scoreboard, SelectionPlan, decide
from errbound.results.selection.result import VERSION, Selection
from errbound.wording import counted, quoted


class _Entrant(msgspec.Struct):
    scores: list[Value]


class _StoredSelection(msgspec.Struct):
    calls: Annotated[int, msgspec.Meta(ge=0)]
    notices: tuple[str, ...]
    models: list[_Entrant]
    plan: SelectionPlan


def replayed(record: Mapping[str, Any]) -> tuple[Selection | None, list[Check]]:
    """Return the selection that a record's plan and scores give, if that is what it states."""
    if record["selection"] != VERSION:
        raise InputError(
            f"this selection has format version {record['selection']!r}, and this errbound reads "
            f"version {VERSION}; upgrade errbound"
        )
    try:
        selection = _run_again(msgspec.convert(record, _StoredSelection))
        stated = _comparable({name: part for name, part in record.items() if name != DIGEST})
    except (ValueError, msgspec.ValidationError) as error:
        return None, [Check(False, f"the selection cannot be run again from the record: {error}")]
    derived = _comparable(selection.to_dict())
    wrong = [name for name in stated | derived if stated.get(name) != derived.get(name)]
    if wrong:
        words = "the record's {} does not follow from its plan and its scores"
        return None, [Check(False, words.format(quoted(name))) for name in wrong]
    return selection, [Check(True, "the calls and the verdict follow from its plan and its scores")]


def _run_again(stored: _StoredSelection) -> Selection:
    plan = stored.plan
    plan.check()
    if len(stored.models) != len(plan.names):
        raise ValueError("it does not list each candidate once")
    _, span = plan.declared()
    unread = [iter(model.scores) for model in stored.models]

    def fetch(calls: Sequence[Call]) -> list[Value]:
        scores = [next(unread[candidate], None) for candidate, _ in calls]
        if None in scores:
            raise ValueError("it lacks a score that the run needs")
        return [read_score(score, span, plan.binary) for score in scores]

    decision = decide(plan, fetch)
    needed = sum(map(len, decision.board.scores))
    calls = min(stored.calls, needed)
    name = plan.names[decision.winner]
    return Selection(
        name,
        decision.certificate,
        calls,
        needed - calls,
        decision.gate,
        stored.notices,
        name,
        decision.board,
    )


def _comparable(part: Any) -> Any:
    """Put in each certificate's place what it rests on. Its arithmetic is checked elsewhere."""
    if isinstance(part, dict) and part.get("format") == FORMAT:
        certificate = Certificate.from_dict(part)
        return evidence_of(certificate), certificate.delta
    if isinstance(part, dict):
        return {name: _comparable(inner) for name, inner in part.items()}
    if isinstance(part, list):
        return [_comparable(inner) for inner in part]
    return part


def recount_selection(selection: Selection, data: DataFile) -> tuple[list[Check], list[str]]:
    """Check a selection against its cache. Also return what that leaves unchecked."""
    if data.more:
        raise InputError("a selection is recounted from its cache alone; give that one file")
    plan = selection.board.plan
    cache = Cache.read(data.path)
    used = dict(_scores_by_key(selection.board))
    _, span = plan.declared()
    rounding = 1e-12 * (span[1] - span[0])
    lacking = [key for key in used if key not in cache.scores]
    if lacking:
        return [Check(False, f"the cache lacks {len(lacking):,} of the {len(used):,} scores")], []
    differing = [key for key, score in used.items() if abs(cache.scores[key] - score) > rounding]
    if differing:
        return [Check(False, f"{len(differing):,} of the scores differ from the cache's")], []

    items = set(plan.items)
    seen = set(plan.candidates)
    for candidate, item in cache.scores:  # up to the last call that this selection needed
        if not used:
            break
        used.pop((candidate, item), None)
        if item in items:
            seen.add(candidate)
    if len(seen) > plan.paid_for:
        fault = f"{len(seen):,} candidates had met these items, and {plan.paid_for:,} are paid for"
        return [Check(False, fault)], []
    if {None, plan.digest}.isdisjoint(run.plan for run in cache.runs):
        return [Check(False, "no run in the cache had the record's names, items and options")], []
    later = len(cache.scored_on(items) | seen) - plan.paid_for
    unchecked = ["that the cache holds every call that was made, as it was returned"]
    if later > 0:
        unchecked.append(f"{counted(later, 'further candidate')} that met these items afterwards")
    return [Check(True, "the cache holds the same scores, and no candidate is unpaid")], unchecked


def _scores_by_key(board: Scoreboard) -> Iterator[tuple[tuple[str, str], Value]]:
    plan = board.plan
    for candidate, scores in zip(plan.candidates, board.scores, strict=True):
        for item, score in zip(board.order.rows.tolist(), scores, strict=False):
            yield (candidate, plan.items[item]), score
