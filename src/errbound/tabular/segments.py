"""Bounds on the certified quantity in each segment, on the winning fold, and on a class's rates.

`guarantee.breakdown` says why they hold together. A segment that few units share is paid for, and
then left out, since its name could give them away.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.certified import Check
from errbound.data import frames
from errbound.data.labels import Labels
from errbound.data.sample import Sample
from errbound.data.spelling import as_number
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.breakdown import NATURAL_SHARES, OWN_RATES
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.disparity import Disparity
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.slices import segment_words
from errbound.metrics.base import Data, Figure, Metric, Slice
from errbound.metrics.evaluation import Certificates, Key, certify_data
from errbound.metrics.fairness import CONTRASTS, RATES, Fairness
from errbound.tabular.answers import MOST_THRESHOLDS, ClassAnswers, answers_of
from errbound.tabular.files.legacy import with_segment
from errbound.tabular.fitted import FittedTable, Segments
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.tabular.verifying.certifying_rows import (
    basis_of,
    certifying_part,
    sample_of,
    unused_name,
)
from errbound.wording import counted, quoted

MOST_SEGMENTS = 200
_GAP = "(missing)"
_DECLARED = "The columns of segments were chosen beforehand."
_GROUPED = (
    "The segments that occur are all there are. In each, the groups that have rows in it count "
    "equally."
)


def require_few_segments(sample: Sample, columns: Sequence[str]) -> None:
    for name in columns:
        count = _count_segments(sample, name)
        if count > MOST_SEGMENTS:
            raise InputError(
                f"column {quoted(name)} has {count:,} values, and segments may number up to "
                f"{MOST_SEGMENTS}; put its values into a few bands"
            )


def _count_segments(sample: Sample, name: str) -> int:
    return len(_segments(sample, name).renumbered().levels)


def rare_segment_notices(sample: Sample, columns: Sequence[str]) -> Iterator[str]:
    for name in columns:
        rare = _rare(sample, name)
        if rare:
            yield (
                f"No bound is given for {counted(len(rare), 'segment')} of {quoted(name)} that "
                f"fewer than {SHARED_BY} {sample.unit}s share, since a name could give them away."
            )


class _CertifiedQuantity(Metric, frozen=True):
    """What a model's own certificate is about, from its answers and the rows that may count."""

    column: str  # of the segments

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        answers, countable = data.columns
        rows = np.arange(len(countable))[part.rows]
        assert data.by is not None
        value = data.by.levels[data.by.codes[rows[0]]]
        evidence = answers.take(rows[countable[rows]]).evidence(part.options)
        yield Figure(replace(evidence, figures=part.n_claims, segment=(self.column, value)))


def certify_segments(
    model: FittedTable, sample: Sample, columns: Sequence[str], by_column: bool = True
) -> tuple[Segments, dict[str, Certificates], dict[str, int]]:
    """Return the bounds, those on fairness, and for each column how many segments are unnamed.

    A stored model may not have gone `by_column`: it named all segments, and gave each the same.
    """
    if not columns:
        return {}, {}, {}
    assert isinstance(model.evidence, BestFold)
    rows = sample.part(certifying_part(model, sample).rows)
    answers = answers_of(model.model, rows, model.cap)
    penalty = answers.penalty()
    countable = np.isin(np.arange(rows.rows), penalty.rows)
    options = BoundOptions(model.certificate.delta, len(model.evidence.sizes) * penalty.choices)
    assumptions = [*model.certificate.assumptions, _DECLARED]
    if sample.unit == "group":
        assumptions.append(_GROUPED)
    slices = {name: _segments(rows, name).renumbered() for name in columns}
    n_claims = _n_claims(model, {name: len(by.levels) for name, by in slices.items()}, by_column)

    segments = {}
    fairness = {}
    unnamed = {}
    for name, by in slices.items():
        certificates = certify_data(
            [_CertifiedQuantity(name)],
            Data((answers, countable), by=by),
            options,
            basis=basis_of(model, assumptions),
            name_slice=lambda _: "",  # the evidence names its segment
            n_claims=n_claims[name],
        )
        rare = _rare(sample, name) if by_column else set()
        named = sorted(set(by.levels) - rare, key=_in_order)
        segments[name] = {value: certificates[value] for value in named}
        unnamed[name] = len(by.levels) - len(named)
        if model.state.selected is not None:
            assert isinstance(answers, ClassAnswers)
            data = _selection(answers.take(penalty.rows), model.state.selected, by[penalty.rows])
            fairness[name] = certify_data(
                [Fairness(model.state.selected)],
                data,
                options,
                basis=basis_of(model, list(dict.fromkeys([*assumptions, *_of_rates(sample)]))),
                name_slice=partial(_where, name),
                n_claims=n_claims[name],
                unnamed=rare,
                noun=f"values of {quoted(name)}",
                n_slices=_count_segments(sample, name),
            )
    return segments, fairness, unnamed


def _selection(answers: ClassAnswers, selected: str, by: Categories) -> Data:
    """Return whether each row is of the class and is predicted as it. An abstention is not."""
    rows = answers.scored
    truth = rows.of_class(selected)[0].astype(np.int32)
    prediction = (answers.predicted == rows.classes.index(selected)).astype(np.int32)
    names = (unused_name("(other)", [selected]), selected)
    labels = Labels(truth, prediction, names, [0, 1], True, ())
    groups = None if rows.groups is None else frames.to_categories(rows.groups)
    return Data((labels,), groups, by, weights=rows.row_weights)


def _of_rates(sample: Sample) -> list[str]:
    """Return what bounds on a class's rates assume. Weights make a pooled rate of any sample."""
    if sample.max_weight is not None:
        return []
    return [NATURAL_SHARES, OWN_RATES] if sample.unit == "group" else [NATURAL_SHARES]


def _where(column: str, value: str | None) -> str:
    return segment_words(column, str(value))


def _n_claims(model: FittedTable, sizes: Mapping[str, int], by_column: bool) -> dict[str, int]:
    """Return for each column the number by which delta is divided for one of its segments."""
    in_a_segment = 1 if model.state.selected is None else 1 + len(RATES)
    if by_column:
        return {name: in_a_segment * len(sizes) * size for name, size in sizes.items()}
    return dict.fromkeys(sizes, sum(sizes.values()))


def _rare(sample: Sample, name: str) -> set[str]:
    column = _segments(sample, name).renumbered()
    sharing = count_units(column.codes, sample.unit_of_row, len(column.levels))
    rare = np.flatnonzero(sharing < SHARED_BY)
    return {column.levels[code] for code in rare}


def listed_bounds(segments: Segments) -> list[Certificate]:
    return [certificate for by_value in segments.values() for certificate in by_value.values()]


def listed_rates(fairness: Mapping[str, Certificates]) -> list[Certificate]:
    return [certificate for bounds in fairness.values() for certificate in bounds]


def check_segments(model: FittedTable) -> Iterator[Check]:
    """Check the stored bounds without data: their arithmetic, and that none was taken out."""
    if set(model.state.unnamed_segments) - set(model.segments):
        yield Check(False, "the bounds by segment were taken out of the model's file")
        return
    bounds = [*listed_bounds(model.segments), *listed_rates(model.fairness)]
    if not bounds:
        return
    faults = [f"{bound.subject}: {fault}" for bound in bounds for fault in arithmetic_faults(bound)]
    if faults:
        yield from (Check(False, fault) for fault in faults)
    elif not _were_issued_together(model):
        words = "the bounds by segment are not those that were issued together for the model"
        yield Check(False, words)
    elif not all(_is_paid_for(bound, model) for bound in bounds):
        words = "the bounds by segment are not corrected for the choice of a fold or a threshold"
        yield Check(False, words)
    else:
        yield Check(True, f"the {len(bounds):,} bounds by segment follow from their counts")


def _were_issued_together(model: FittedTable) -> bool:
    """Tell whether each bound is for this model and its own segment, with its share of delta."""
    unnamed = model.state.unnamed_segments
    sizes = {
        name: len(by_value) + max(unnamed.get(name, 0), 0)
        for name, by_value in model.segments.items()
    }
    n_claims = _n_claims(model, sizes, by_column=bool(unnamed))
    for name, by_value in model.segments.items():
        for value, bound in by_value.items():
            evidence = with_segment(evidence_of(bound), name, value)
            if not (
                evidence.segment == (name, value)
                and evidence.together == n_claims[name]
                and _is_for_model(bound, model)
            ):
                return False
    if model.state.selected is None:
        return not model.fairness
    return list(model.fairness) == list(model.segments) and all(
        _are_whole(model, name, n_claims[name]) for name in model.fairness
    )


def _are_whole(model: FittedTable, column: str, n_claims: int) -> bool:
    """Tell whether a column's bounds on fairness are all there, for this model and its segments."""
    bounds = model.fairness[column]
    for key, bound in zip(bounds.keys, bounds, strict=True):
        if not (_is_for_model(bound, model) and _is_about(bound, key, column)):
            return False
    rates = [evidence_of(c) for c, key in zip(bounds, bounds.keys, strict=True) if key.slice]
    contrasts = [
        evidence_of(c) for c, key in zip(bounds, bounds.keys, strict=True) if not key.slice
    ]
    segments = {key.slice for key in bounds.keys if key.slice}
    # A threshold's own unit is left out of the rates, and its segments may have had no other.
    lacking = [bound for value, bound in model.segments[column].items() if value not in segments]
    if any(bound.n for bound in lacking) or len(rates) != len(RATES) * len(segments):
        return False
    if len(contrasts) != (CONTRASTS if len(segments) > 1 else 0):
        return False
    without_rates = len(lacking) + model.state.unnamed_segments.get(column, 0)
    for contrast in contrasts:
        if not isinstance(contrast, Disparity) or not contrast.follows_from(rates):
            return False
        if (contrast.unbounded or 0) < without_rates:
            return False
    return all(each.together == n_claims for each in (*rates, *contrasts))


def _is_for_model(bound: Certificate, model: FittedTable) -> bool:
    main = model.certificate
    return (bound.model_digest, bound.delta) == (main.model_digest, main.delta)


def _is_about(bound: Certificate, key: Key, column: str) -> bool:
    """Tell whether a bound on fairness is filed under its own figure and segment."""
    evidence = evidence_of(bound)
    if isinstance(evidence, Disparity):
        return key.label == evidence.label
    is_of_segment = getattr(evidence, "subject", "").endswith(_where(column, key.slice))
    return key.label == bound.quantity and is_of_segment


def _is_paid_for(segment: Certificate, model: FittedTable) -> bool:
    """Tell whether a bound pays for the folds, and for a threshold: see `SelectionPenalty`."""
    evidence = model.evidence
    if not isinstance(evidence, BestFold):
        return False
    least = len(evidence.sizes)
    if isinstance(evidence, GoalFold) and isinstance(evidence.kept, FixedSequence):
        least *= min(model.certificate.n, MOST_THRESHOLDS)
    return int(getattr(evidence_of(segment), "candidates", 0)) >= least


def recount_segments(model: FittedTable, X: Any, y: Any, groups: Any) -> Iterator[Check]:
    """Bound each segment again from the data, and compare."""
    if not model.segments:
        return
    sample = sample_of(model, X, y, groups)
    if sample.digest() != model.certificate.data_digest:
        return  # which the model's own recount reports
    by_column = bool(model.state.unnamed_segments)
    segments, fairness, _ = certify_segments(model, sample, list(model.segments), by_column)
    fresh = listed_bounds(segments)
    stated = listed_bounds(model.segments)
    same = len(fresh) == len(stated) and all(map(_agree, fresh, stated))
    same &= _counts_of(fairness) == _counts_of(model.fairness)
    yield Check(same, f"the counts by segment are {'as' if same else 'not as'} recorded")


def _counts_of(fairness: Mapping[str, Certificates]) -> list[object]:
    return [(bounds.keys, list(map(evidence_of, bounds))) for bounds in fairness.values()]


def _agree(fresh: Certificate, stated: Certificate) -> bool:
    """Compare all of the evidence, but the tallies by their bound: a last bit varies by machine."""
    counted_again = evidence_of(fresh)
    assert counted_again.segment
    recorded = with_segment(evidence_of(stated), *counted_again.segment)
    if isinstance(counted_again, Mean) and isinstance(recorded, Mean):
        counted_again = replace(counted_again, tallies=recorded.tallies)
    return (
        counted_again == recorded
        and (fresh.n, fresh.delta) == (stated.n, stated.delta)
        and math.isclose(fresh.worst, stated.worst, rel_tol=1e-7)
        and math.isclose(fresh.observed, stated.observed, rel_tol=1e-7)
    )


def segments_to_dict(segments: Segments) -> dict[str, dict[str, object]]:
    return {
        name: {value: bound.to_dict() for value, bound in by_value.items()}
        for name, by_value in segments.items()
    }


def segments_from_dict(record: Mapping[str, Mapping[str, object]]) -> Segments:
    return {
        name: {value: Certificate.from_dict(bound) for value, bound in dict(by_value).items()}
        for name, by_value in dict(record).items()
    }


def fairness_to_dict(fairness: Mapping[str, Certificates]) -> dict[str, list[dict[str, object]]]:
    return {
        name: [
            {"figure": key.label, "segment": key.slice, "certificate": bound.to_dict()}
            for key, bound in zip(bounds.keys, bounds, strict=True)
        ]
        for name, bounds in fairness.items()
    }


def fairness_from_dict(
    record: Mapping[str, Sequence[Mapping[str, Any]]],
) -> dict[str, Certificates]:
    fairness = {}
    for name, entries in dict(record).items():
        keys = [Key(Fairness.names[0], entry["figure"], entry["segment"]) for entry in entries]
        bounds = [Certificate.from_dict(entry["certificate"]) for entry in entries]
        fairness[name] = Certificates(tuple(bounds), tuple(keys))
    return fairness


def _segments(sample: Sample, name: str) -> Categories:
    """Return each row's segment. The rows without a value are a segment too."""
    if sample.table is None or name not in sample.table.columns:
        raise InputError(f"the data lacks {quoted(name)}, which holds the segments")
    column = sample.table.columns[name]
    if not isinstance(column, Categories):
        column = frames.to_categories(column)
    return Categories.of([*column.levels, unused_name(_GAP, column.levels)])[column.codes]


def _in_order(value: str) -> tuple[float, str]:
    number = as_number(value)
    return math.inf if number is None else float(number), value
