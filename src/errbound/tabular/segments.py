"""Bounds on the certified quantity in each segment, on the winning fold.

They have a delta of their own. Each fold gets delta / K of it, and divides that equally among the
columns. A column shares its part among its segments that occur in the fold (see
`guarantee.slices`). That argument is given one column's values, so another column's number of
segments, which may go with the losses, must have no say. So the bounds hold together for every
fold, and for the winner, however it was picked. A threshold that was found on the fold is paid for
as well.

A segment that few units share is paid for, and then left out, since its name could give them away.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.certified import Check
from errbound.data import frames
from errbound.data.sample import Sample
from errbound.data.spelling import as_number
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.slices import slices_of
from errbound.tabular.answers import MOST_THRESHOLDS, answers_of
from errbound.tabular.fitted import FittedTable, Segments
from errbound.tabular.fitting.notices import LEAST_NAMED, units_with
from errbound.tabular.roles import part_of
from errbound.tabular.verifying.certifying_rows import certifying_part, sample_of
from errbound.wording import counted, quoted

MOST_SEGMENTS = 200
_GAP = "(missing)"
_DECLARED = "The columns of segments were chosen beforehand."
_GROUPED = (
    "The segments that occur are all there are. In each, the groups that have rows in it count "
    "equally."
)


def require_few(sample: Sample, columns: Sequence[str]) -> None:
    for name in columns:
        if (count := len(_segments(sample, name).renumbered().levels)) > MOST_SEGMENTS:
            raise InputError(
                f"column {quoted(name)} has {count:,} values, and segments may number up to "
                f"{MOST_SEGMENTS}; put its values into a few bands"
            )


def rare_segment_notices(sample: Sample, columns: Sequence[str]) -> Iterator[str]:
    for name in columns:
        if rare := _rare(sample, name):
            yield (
                f"No bound is given for {counted(len(rare), 'segment')} of {quoted(name)} that "
                f"fewer than {LEAST_NAMED} {sample.unit}s share, since a name could give them away."
            )


def certify_segments(
    model: FittedTable, sample: Sample, columns: Sequence[str], by_column: bool = True
) -> tuple[Segments, dict[str, int]]:
    """Return the bounds, and for each column how many segments were left unnamed.

    A stored model may not have gone `by_column`: it named all segments, and gave each the same.
    """
    if not columns:
        return {}, {}
    main, evidence = model.certificate, model.evidence
    assert isinstance(evidence, BestFold)
    rows = part_of(sample, certifying_part(model, sample)[0].rows)
    answers = answers_of(model.model, rows, model.cap)
    price = answers.price()
    terms = BoundOptions(main.delta, len(evidence.sizes) * price.choices)
    parts = {name: slices_of(_segments(rows, name)) for name in columns}
    vouched = [*main.assumptions, _DECLARED, *[_GROUPED] * (sample.unit == "group")]
    digests = {"model_digest": main.model_digest, "data_digest": main.data_digest}
    places = np.arange(rows.rows)
    countable = np.isin(places, price.rows)
    figures = _figures({name: len(own) for name, own in parts.items()}, by_column)

    def issue(name: str, value: str) -> Certificate:
        own = places[parts[name][value]]
        found = answers.take(own[countable[own]]).evidence(terms)
        subject = f"{found.subject} {_where(name, value)}".strip()
        found = replace(
            found,
            subject=subject,
            figures=figures[name],
            scope=evidence.scope,
            group_column=evidence.group_column,
            distinct=evidence.distinct,
        )
        return found.issue(main.delta, vouched, **digests)

    segments, unnamed = {}, {}
    for name, own in parts.items():
        named = set(map(str, own)) - (_rare(sample, name) if by_column else set())
        segments[name] = {value: issue(name, value) for value in sorted(named, key=_in_order)}
        unnamed[name] = len(own) - len(named)
    return segments, unnamed


def _figures(sizes: Mapping[str, int], by_column: bool) -> dict[str, int]:
    """Return for each column the number by which delta is divided for one of its segments."""
    if by_column:
        return {name: len(sizes) * size for name, size in sizes.items()}
    return dict.fromkeys(sizes, sum(sizes.values()))


def _rare(sample: Sample, name: str) -> set[str]:
    column = _segments(sample, name).renumbered()
    rare = np.flatnonzero(units_with(column, sample) < LEAST_NAMED)
    return {column.levels[code] for code in rare}


def listed_bounds(segments: Segments) -> list[Certificate]:
    return [certificate for own in segments.values() for certificate in own.values()]


def check_segments(model: FittedTable) -> Iterator[Check]:
    """Check the stored bounds without data: their arithmetic, and that none was taken out."""
    if not (found := listed_bounds(model.segments)):
        return
    faults = [f"{c.subject}: {fault}" for c in found for fault in arithmetic_faults(c)]
    unnamed = model.state.unnamed_segments
    sizes = {name: len(own) + max(unnamed.get(name, 0), 0) for name, own in model.segments.items()}
    figures = _figures(sizes, by_column=bool(unnamed))
    if not faults and not all(
        _where(name, value) in c.subject
        and (evidence_of(c).together, c.model_digest)
        == (figures[name], model.certificate.model_digest)
        for name, own in model.segments.items()
        for value, c in own.items()
    ):
        faults.append("the bounds by segment are not those that were issued together for the model")
    if not faults and not all(_is_paid_for(c, model) for c in found):
        faults.append("the bounds by segment do not pay for the choice of a fold or a threshold")
    yield from (Check(False, fault) for fault in faults)
    if not faults:
        yield Check(True, f"the {len(found):,} bounds by segment follow from their counts")


def _is_paid_for(segment: Certificate, model: FittedTable) -> bool:
    """A threshold is one of at least as many as there are units, or of a list; see `Price`."""
    if not isinstance(evidence := model.evidence, BestFold):
        return False
    searched = isinstance(evidence, GoalFold) and isinstance(evidence.kept, FixedSequence)
    least = len(evidence.sizes) * (min(model.certificate.n, MOST_THRESHOLDS) if searched else 1)
    return getattr(evidence_of(segment), "candidates", 0) >= least


def recount_segments(model: FittedTable, X: Any, y: Any, groups: Any) -> Iterator[Check]:
    if not model.segments:
        return
    if (sample := sample_of(model, X, y, groups)).digest() != model.certificate.data_digest:
        return  # which the model's own recount reports
    by_column = bool(model.state.unnamed_segments)
    fresh = listed_bounds(certify_segments(model, sample, list(model.segments), by_column)[0])
    stated = listed_bounds(model.segments)
    same = len(fresh) == len(stated) and all(
        (a.subject, a.n, a.theorem, a.delta) == (b.subject, b.n, b.theorem, b.delta)
        and math.isclose(a.worst, b.worst, rel_tol=1e-7)
        and math.isclose(a.observed, b.observed, rel_tol=1e-7)
        for a, b in zip(fresh, stated, strict=True)
    )
    yield Check(same, f"the counts by segment are {'as' if same else 'not as'} recorded")


def segments_to_dict(segments: Segments) -> dict[str, dict[str, object]]:
    return {name: {v: c.to_dict() for v, c in own.items()} for name, own in segments.items()}


def segments_from_dict(record: Mapping[str, Mapping[str, object]]) -> Segments:
    return {
        name: {value: Certificate.from_dict(c) for value, c in dict(own).items()}
        for name, own in dict(record).items()
    }


def _segments(sample: Sample, name: str) -> Categories:
    """The rows without a value are a segment too."""
    if sample.table is None or (column := sample.table.columns.get(name)) is None:
        raise InputError(f"the data lacks {quoted(name)}, which holds the segments")
    column = column if isinstance(column, Categories) else frames.to_categories(column)
    gap = _GAP + "*" * max(map(len, column.levels), default=0) * (_GAP in column.levels)
    return Categories.of([*column.levels, gap])[column.codes]


def _where(name: str, value: str) -> str:
    return f"where {quoted(name)} is {quoted(value)}"


def _in_order(value: str) -> tuple[float, str]:
    number = as_number(value)
    return math.inf if number is None else float(number), value
