"""Making a model's `Reference`: its training rows fix the events, and its fold counts them."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data import frames
from errbound.data.grouping import find_counters
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column, Table
from errbound.goals.rules import ABSTAINED, IfConfident
from errbound.goals.target import Target
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.split import Fold, permutation
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.learners.encoding import Category, fit_encoder
from errbound.tabular.learners.rarity import SHARED_BY, fenced, is_shared, pooled
from errbound.tabular.learners.training_set import units_of
from errbound.tabular.monitoring.events import (
    NO_VALUE,
    Event,
    EventCounts,
    Outputs,
    Reference,
    RowCounts,
    Source,
    coded,
    happenings,
)
from errbound.tabular.reasons.background import MOST_COLUMNS, columns_read, evenly

_MOST_TRAINING = 10_000  # rows that fix a column's events
_MOST_SCORED = 500  # training rows that fix the events of the answers
_MOST_COUNTED = 5000  # units of the fold
_BELOW = (0.02, 0.25, 0.5)  # quantiles
_ABOVE = (0.75, 0.98)
_TIED = 0.02  # of the values, from which those on the median need an event above it too
_SINGLE_LEVELS = 8  # the commonest, which have an event each
_RUNS = 4  # into which a longer list of levels is also cut
_MOST_CLASSES = 20
_FEW_LEVELS = 12  # with which a column's slices are counted unasked
_MOST_SLICED = 10  # such columns


def count_reference(
    fitted: FittedTable, sample: Sample, fold: Fold, by: Sequence[str], positive: str | None
) -> Reference | None:
    """Return the events and their counts, or None for a model that held out no rows."""
    if not fitted.held_out:
        return None
    model = fitted.model
    core = model.core
    chosen = evenly(len(fold.training.rows), min(len(fold.training.rows), _MOST_TRAINING))
    rows = fold.training.rows[chosen]
    units = units_of(fold.training.starts)[chosen]

    names: list[str] = []
    if sample.table is not None and (model.takes_raw or not core.encoder.sparse):
        names = columns_read(model, sample.table.columns)[:MOST_COLUMNS]
        names = [name for name in names if name not in fitted.state.ignored]
    training = _table(fitted, sample, names, rows)
    events, categories = _column_events(fitted, training, units)
    held = _held_dates(fitted, training, units)
    scored = evenly(len(rows), min(len(rows), _MOST_SCORED))
    events += _answer_events(
        fitted, _outputs(fitted, sample, rows[scored], held), units[scored], positive
    )

    few = [name for name, coding in categories.items() if len(coding.levels) <= _FEW_LEVELS]
    sliced = list(dict.fromkeys([*by, *few[:_MOST_SLICED]]))
    return _counted(fitted, sample, fold, events, categories, held, sliced)


def recount_reference(
    fitted: FittedTable, sample: Sample, fold: Fold, stored: Reference
) -> Reference:
    """Count a model's stored events again."""
    sliced = list(stored.slices)
    return _counted(fitted, sample, fold, stored.events, stored.categories, stored.held, sliced)


def _counted(
    fitted: FittedTable,
    sample: Sample,
    fold: Fold,
    events: Sequence[Event],
    categories: dict[str, Category],
    held: dict[str, float],
    sliced: Sequence[str],
) -> Reference:
    evidence = fitted.evidence
    assert isinstance(evidence, BestFold)
    core = fitted.state.core
    names = [event.name for event in events if event.source == "column"]

    def count(rows: Ints) -> RowCounts:
        table = _table(fitted, sample, list(dict.fromkeys([*names, *sliced])), rows)
        outputs = _outputs(fitted, sample, rows, held)
        happened = np.array(list(happenings(events, categories, core, table, outputs)), bool)
        happened = happened.reshape(len(events), len(rows))
        slices = {name: _count_slices(table.columns[name], happened) for name in sliced}
        return RowCounts(EventCounts.of(happened), slices)

    first = count(_first_rows(fitted, sample, fold))
    return Reference(
        tuple(events),
        categories,
        first.whole,
        folds=len(evidence.sizes),
        own_threshold=core.decision is not None and isinstance(core.decision.goal, Target),
        slices=first.slices,
        rows_in_a_unit=round(sample.rows / sample.units, 1),
        held=held,
        any_row=count(_random_rows(fold, evidence.seed)) if sample.unit == "group" else None,
    )


def _table(fitted: FittedTable, sample: Sample, names: Sequence[str], rows: Ints) -> Table:
    """Return some columns as new rows will be read. Those beside raw rows are not yet tidied."""
    if sample.table is None:
        return Table({})
    table = Table({name: sample.table.columns[name][rows] for name in names}, sample.table.read_as)
    return table.trimmed().with_gaps(sample.na) if fitted.model.takes_raw else table


def _outputs(fitted: FittedTable, sample: Sample, rows: Ints, held: dict[str, float]) -> Outputs:
    return Outputs.of(fitted.model, sample.take(rows).X, held)


def _held_dates(fitted: FittedTable, table: Table, units: Ints) -> dict[str, float]:
    """Return a middle value for each time that it reads, or its scores would move with the days."""
    held: dict[str, float] = {}
    if fitted.model.takes_raw:
        return held
    for name, column in table.columns.items():
        is_time = fitted.period is not None and name == fitted.period.column
        is_date = name in table.read_as and table.read_as[name].type == "date"
        if (is_time or is_date) and not isinstance(column, Categories):
            present = np.isfinite(column)
            if is_shared(present, units):
                (ordered,) = pooled(column[present][None], units[present])
                held[name] = float(ordered[len(ordered) // 2])
    return held


def _first_rows(fitted: FittedTable, sample: Sample, fold: Fold) -> Ints:
    """Return one row of each certifying unit: its earliest, or without times its first."""
    rows = fold.certifying.rows
    keys = [rows]
    if fitted.period and sample.table is not None:
        keys.append(np.asarray(sample.table.columns[fitted.period.column])[rows])
    return _least_in_each_unit(fold, keys)


def _random_rows(fold: Fold, seed: int) -> Ints:
    """Return a row of each certifying unit, drawn at random."""
    return _least_in_each_unit(fold, [permutation(len(fold.certifying.rows), seed)])


def _least_in_each_unit(fold: Fold, keys: Sequence[Ints]) -> Ints:
    """The last of the keys decides first."""
    rows, starts = fold.certifying
    return rows[np.lexsort([*keys, units_of(starts)])][starts[:-1]][:_MOST_COUNTED]


def _column_events(
    fitted: FittedTable, table: Table, units: Ints
) -> tuple[list[Event], dict[str, Category]]:
    """Dates and identifiers move on by nature, so of them and of text only the gaps are watched."""
    if not table.columns:
        return [], {}
    moving = {name for name, known in table.read_as.items() if known.type in ("date", "text")}
    moving.update(text.column for text in fitted.state.core.encoder.texts)
    moving.update(find_counters(table))
    if fitted.period:
        moving.add(fitted.period.column)
    events = []
    categories = {}
    for name, column in table.columns.items():
        events.append(Event("column", "missing", name))
        if name in moving:
            continue
        if not isinstance(column, Categories):
            events += _cut_events("column", name, column, units)
            continue
        for part in fit_encoder(Table({name: column}), units).categories:
            assert isinstance(part, Category)
            levels = sorted(part.levels, key=lambda level: (level is None, level))
            categories[name] = Category(name, tuple(levels), loose=True)
            events += _level_events(categories[name], column)
    return events, categories


def _cut_events(source: Source, name: str, values: Floats, units: Ints) -> list[Event]:
    """Cut at quantiles of the pooled values, which give no unit away."""
    present = np.isfinite(values)
    if not is_shared(present, units):
        return []
    values = values[present].astype(np.float64)
    (ordered,) = pooled(fenced(values, units[present])[None], units[present])
    cuts = ordered[(np.array([*_BELOW, *_ABOVE]) * len(ordered)).astype(int)].tolist()
    spread = cuts[-1] - cuts[0]
    sides: list[Literal["below", "above"]] = ["below"] * len(_BELOW)
    sides += ["above"] * len(_ABOVE)
    median, quartile = cuts[len(_BELOW) - 1 : len(_BELOW) + 1]
    if median < quartile and np.mean(values == median) >= _TIED:
        # Or no event would tell the two apart, as with a flag that is 1 in a third of the rows.
        cuts.append(median if source == "column" else (median + quartile) / 2)
        sides.append("above")
    events = []
    for side, cut in zip(sides, cuts, strict=True):
        is_a_value = source == "column" and is_shared(values == cut, units[present])
        if source in ("score", "confidence"):  # whose small distances from 0 and 1 matter
            cut = float(f"{cut:.3g}") if cut < 0.9 else 1 - float(f"{1 - cut:.2g}")
        elif 0 < spread < math.inf and not is_a_value:
            cut = round(cut, 2 - math.floor(math.log10(spread)))
        events.append(Event(source, side, name, cut))
    return list(dict.fromkeys(events))


def _level_events(coding: Category, column: Categories) -> Iterator[Event]:
    """Yield events for the commonest levels, and for runs of levels in the order of their names."""
    name = coding.column
    yield Event("column", "rare", name)
    places = coded(column, coding)
    counts = np.bincount(places[places >= 0].astype(np.int64))
    for place in np.argsort(-counts, kind="stable")[:_SINGLE_LEVELS].tolist():
        yield Event("column", "among", name, codes=(place, place))
    if len(counts) > _SINGLE_LEVELS:
        run_of_level = (np.cumsum(counts) - counts) * _RUNS // counts.sum()
        for run in np.unique(run_of_level):
            first, *others = np.flatnonzero(run_of_level == run).tolist()
            if others:
                yield Event("column", "among", name, codes=(first, others[-1]))


def _answer_events(
    fitted: FittedTable, outputs: Outputs, units: Ints, positive: str | None
) -> list[Event]:
    core = fitted.state.core

    def cut(source: Source, name: str = "") -> list[Event]:
        return _cut_events(source, name, outputs.values(core, source, name), units)

    if not isinstance(fitted, FittedClassifier):
        wide = [event for event in cut("width") if event.test == "above"]
        return cut("prediction") + wide[:1]
    events = cut("score", positive) if positive in core.labels and positive else cut("confidence")
    # The threshold may come from the fold, so it has no say in which classes are watched.
    classes = np.argsort(-outputs.probabilities.sum(axis=0), kind="stable")[:_MOST_CLASSES].tolist()
    abstains = core.decision is not None and isinstance(core.decision.rule, IfConfident)
    if abstains:
        classes.insert(0, ABSTAINED)
    elif len(core.labels) == 2 and positive in core.labels and positive:
        classes = [core.labels.index(positive)]
    events += [Event("decision", "among", codes=(place, place)) for place in classes]
    if fitted.set_rule:
        events.append(Event("set", "above", cut=1.0))
    return events


def _count_slices(column: Column, happened: Bools) -> dict[str, EventCounts]:
    """Count each slice that enough units share. Given their number, they are independent draws."""
    if not isinstance(column, Categories):
        column = frames.to_categories(column)
    column = Categories.of([*column.levels, NO_VALUE])[column.codes]
    sizes = np.bincount(column.codes)
    shared = sorted(np.flatnonzero(sizes >= SHARED_BY).tolist(), key=column.levels.__getitem__)
    return {
        column.levels[code]: EventCounts.of(happened[:, column.codes == code]) for code in shared
    }
