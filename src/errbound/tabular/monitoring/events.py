"""What a model stores for a watch: events, and how many certifying units had each.

An event is a yes or no for each row. None of this is part of the model's digest.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data.sample import InputRows
from errbound.data.schema import Schema
from errbound.data.state import State, require
from errbound.data.table import Categories, Column, Kinds, Table
from errbound.goals.rules import ABSTAINED, Likeliest, LikelyClasses
from errbound.tabular.fold_model import Core, FoldModel
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.encoding import Category
from errbound.tabular.learners.rarity import SHARED_BY
from errbound.tabular.learners.scale import Estimates
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.wording import percent, quoted

TOLERANCE = 0.05
NO_VALUE = "(missing)"  # the slice of the rows that have no value
_SINGLE_PRECISION = 2e-7  # a value on a cut stays on it, even if a feed holds it as float32
Source = Literal["column", "score", "confidence", "prediction", "width", "decision", "set"]


class Event(State, frozen=True):
    """A test of one column of a row, or of the model's answer to it."""

    source: Source
    test: Literal["missing", "below", "above", "among", "rare"]
    name: str = ""  # of the column, or of the class whose probability is the score
    cut: float = 0.0
    codes: tuple[int, int] = (0, 0)  # the first and the last category or class that it is among

    def __post_init__(self) -> None:
        require(math.isfinite(self.cut), "cut point")

    def holds(self, values: Array) -> Bools:
        """Test numbers or codes. A gap is NaN, and a rare category is -1."""
        margin = abs(self.cut) * _SINGLE_PRECISION
        if self.test == "missing":
            return np.isnan(values)
        if self.test == "below":
            return values < self.cut - margin
        if self.test == "above":
            return values > self.cut + margin
        first, last = (-1, -1) if self.test == "rare" else self.codes
        return (values >= first) & (values <= last)


class EventCounts(State, frozen=True):
    """How many of `n` units had each event. What few units had, or lacked, is stored as one."""

    n: int
    counts: tuple[int, ...]

    def __post_init__(self) -> None:
        require(self.n > 0 and all(0 <= count <= self.n for count in self.counts), "rates")

    @classmethod
    def of(cls, happened: Bools) -> "EventCounts":
        """Count an array of shape (events, units)."""
        n = happened.shape[1]
        counts = happened.sum(axis=1)
        few_had = (counts > 0) & (counts < SHARED_BY)
        few_lacked = (counts < n) & (n - counts < SHARED_BY)
        return cls(n, tuple(np.select([few_had, few_lacked], [1, n - 1], counts).tolist()))

    def span(self, place: int) -> tuple[int, int]:
        """Return the least and the most that an event's count may have been."""
        count = self.counts[place]
        if count == 1:
            return 1, min(SHARED_BY - 1, self.n)
        if count == self.n - 1:
            return max(self.n - SHARED_BY + 1, 0), count
        return count, count


class RowCounts(State, frozen=True):
    """The counts on one row of each certifying unit: on them all, and by column and value."""

    whole: EventCounts
    slices: dict[str, dict[str, EventCounts]]


class Outputs(NamedTuple):
    """A model's answers to some rows: a regressor's estimates, or else the other two."""

    estimates: Estimates | None
    probabilities: Floats
    predicted: Ints
    timeless: "Outputs | None" = None  # the answers with the dates held fixed, if it reads any

    @classmethod
    def of(cls, model: FoldModel, rows: InputRows, held: Mapping[str, float]) -> "Outputs":
        """Answer the rows as they are, and again with the columns that are `held` at a value."""
        outputs = cls._of_encoded(model, model.encode(rows))
        if not held or rows.table is None:
            return outputs
        fixed = {name: np.full(len(rows), value) for name, value in held.items()}
        table = Table(rows.table.columns | fixed, rows.table.read_as)
        return outputs._replace(timeless=cls._of_encoded(model, model.encode(InputRows(table))))

    @classmethod
    def _of_encoded(cls, model: FoldModel, x: Encoded) -> "Outputs":
        core = model.core
        if core.numeric:
            return cls(model.estimates(x), np.zeros((0, 0)), np.zeros(0, np.int64))
        probabilities = model.probabilities(x)
        if core.decision is None and isinstance(core.rule, Single):  # it decides by its own scores
            return cls(None, probabilities, model.predict(x).codes)
        rule = core.decision.rule if core.decision else Likeliest()
        return cls(None, probabilities, rule.decide(probabilities))

    def values(self, core: Core, source: Source, name: str) -> Array:
        """Return what the events of one source test. Only decisions go by the true dates."""
        if self.timeless is not None and source not in ("decision", "set"):
            return self.timeless.values(core, source, name)
        if self.estimates is not None:
            if source == "prediction":
                return self.estimates.prediction
            # The width in radii, which unlike the radius owes nothing to the certifying rows.
            return np.asarray(self.estimates.below.scale + self.estimates.above.scale)
        if source == "score":
            return self.probabilities[:, core.labels.index(name)]
        if source == "confidence":
            return np.asarray(self.probabilities.max(axis=1))
        if source == "set":
            assert core.decision is not None
            assert isinstance(core.decision.rule, LikelyClasses)
            return np.asarray(core.decision.rule.sets(self.probabilities).sum(axis=1))
        return self.predicted


class Reference(State, frozen=True):
    """The events, with their counts on the kept fold. A group is counted by its first row."""

    events: tuple[Event, ...]
    categories: dict[str, Category]  # by which a column's events are coded
    whole: EventCounts
    folds: int
    own_threshold: bool = False  # whether the kept fold set the threshold of the decisions
    slices: dict[str, dict[str, EventCounts]] = {}  # noqa: RUF012 (by column, and then by its value)
    rows_in_a_unit: float = 1.0  # on average
    held: dict[str, float] = {}  # noqa: RUF012 (the dates at which scores are taken)
    any_row: RowCounts | None = None  # with groups, the counts on a random row of each

    def for_single_rows(self) -> "Reference":
        """Return the rates for rows that are taken singly. A first row need not be typical."""
        if self.any_row is None:
            return self
        return replace(self, whole=self.any_row.whole, slices=self.any_row.slices, any_row=None)

    def check(self, schema: Schema, core: Core) -> None:
        if self.any_row is not None:
            self.for_single_rows().check(schema, core)
        tables = [self.whole, *(c for by_value in self.slices.values() for c in by_value.values())]
        require(all(len(table.counts) == len(self.events) for table in tables), "rates")
        require(self.folds > 0 and self.rows_in_a_unit >= 1, "rates")
        kinds = {column.name: column.kind for column in schema.columns}
        require(all(kinds.get(name) == "categorical" for name in self.categories), "events")
        require(all(kinds.get(name) == "numeric" for name in self.held), "events")
        require(all(self._fits(event, kinds, core) for event in self.events), "events")

    def _fits(self, event: Event, kinds: Kinds, core: Core) -> bool:
        first, last = event.codes
        if event.source == "column":
            if event.test != "among":
                return event.name in kinds
            coding = self.categories.get(event.name)
            return coding is not None and 0 <= first <= last < len(coding.levels)
        if event.source == "score":
            return event.name in core.labels
        if event.source == "decision":
            return ABSTAINED <= first == last < len(core.labels)
        if event.source == "set":
            return core.decision is not None and isinstance(core.decision.rule, LikelyClasses)
        return core.numeric == (event.source != "confidence")

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(e.name for e in self.events if e.source == "column"))

    def choices(self, place: int, counts: EventCounts) -> int:
        """Return what the bound on an event's rate pays for: see `guarantee.evidence.shift`."""
        if self.own_threshold and self.events[place].source in ("decision", "set"):
            return self.folds * counts.n
        return self.folds

    def words(self, place: int, labels: Sequence[str]) -> str:
        """Say what an event is, as a clause. `labels` are the model's classes."""
        event = self.events[place]
        first, last = event.codes
        if event.source == "decision" and first == ABSTAINED:
            return "the model abstains"
        if event.source == "decision":
            return f"the model predicts {quoted(labels[first])}"
        if event.source == "set":
            return "the set has several classes"
        at_date = " at a fixed date" if self.held else ""
        if event.source == "width":
            return f"the interval{at_date} is unusually wide"
        subject = {
            "column": quoted(event.name),
            "score": f"the probability of {quoted(event.name)}{at_date}",
            "confidence": f"the highest probability{at_date}",
            "prediction": f"the prediction{at_date}",
        }[event.source]
        if event.test == "missing":
            return f"{subject} is missing"
        if event.test == "rare":
            return f"{subject} is a new or rare category"
        if event.test != "among":
            return f"{subject} is {event.test} {event.cut:,.12g}"
        levels = self.categories[event.name].levels
        if first == last:
            return f"{subject} is {quoted(levels[first])}"
        return f"{subject} is one of {quoted(levels[first])} to {quoted(levels[last])}"


def happenings(
    events: Sequence[Event],
    categories: dict[str, Category],
    core: Core,
    table: Table | None,
    outputs: Outputs | None,
) -> Iterator[Bools]:
    """Yield for each event the rows that have it. Those of one source stand together."""
    columns = {} if table is None else table.with_gaps(core.encoder.na).columns
    tested = None
    values: Array = np.zeros(0)
    for event in events:
        if (event.source, event.name) != tested:
            tested = (event.source, event.name)
            if event.source == "column":
                values = coded(columns[event.name], categories.get(event.name))
            else:
                assert outputs is not None
                values = outputs.values(core, event.source, event.name)
        yield event.holds(values)


def coded(column: Column, coding: Category | None) -> Floats:
    """Return numbers as they are, and each category's place: -1 if it is rare, NaN for a gap."""
    if not isinstance(column, Categories):
        return column
    if coding is None:
        return np.where(column.codes < 0, np.nan, -1.0)
    places = coding(column) - 1
    gaps = (column.codes < 0) & (places < 0)
    if None in coding.levels:
        gaps |= places == coding.levels.index(None)
    return np.where(gaps, np.nan, places)


def certified_rate(count: tuple[int, int], n: int) -> str:
    """Write the share of the certifying units that had an event."""
    least, most = count
    if least == most:
        return percent(least / n)
    if least == 1:
        return f"at most {percent(most / n, 'up')}"
    return f"at least {percent(least / n, 'down')}"
