"""A watch on a model: which tests it runs, how they share delta, and which rows they are given.

Half of delta goes to shifts, and half to the certified limit. With slices, half of each goes to all
rows, and the kth slice to appear gets 1 / (k (k + 1)) of the other half. A stream's part for shifts
is shared equally among its events and their two directions. See `guarantee.evidence.shift`.

Rows of one group are not independent, and no stream can wait for a group's last row. So a group
counts by its first row alone, as it did when the rates were counted. Rows that are declared
independent are compared with a random row of each certifying group.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.bounds import checks
from errbound.data.grouping import names_identifier, names_source
from errbound.data.sample import InputRows
from errbound.data.table import Categories, Table
from errbound.data.target import as_classes
from errbound.data.vectors import UNIT
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.change_detector import onset
from errbound.guarantee.evidence.change import ASSUMPTIONS, NO_ROWS
from errbound.guarantee.evidence.shift import Breach, Shift
from errbound.io.tables.numbers import GAPS
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.monitoring.events import NO_VALUE, EventCounts, Outputs, happenings
from errbound.tabular.monitoring.losses import RowLosses
from errbound.tabular.monitoring.streams import Mark, SeenGroups, Stream
from errbound.wording import counted, listed, quoted, suggestion

MOST_SLICES = 200
ALL_ROWS = 0  # as the number of a slice, which is also that of the rows that are in none


class Alarm(NamedTuple):
    """Something that a `ModelMonitor` has proven.

    Attributes
    ----------
    kind
        "input", "score" or "decision" for a shift, and "limit" if the certified limit is broken.
    what
        The event whose rate moved, such as "'age' is missing", or the certified quantity.
    column
        The input that moved, if one did.
    slice
        The value of `by` in whose rows it happened, or None for all rows.
    certified
        The event's rate on the certifying rows, or the certified limit.
    observed, since
        The figure since the change began, and the row where it did. Both are estimates.
    row
        The row at which it was proven, counted from 1.
    certificate
        The proof, which `verify` checks.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, ModelMonitor
    >>> X, y = make_blobs(900, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> alarm = ModelMonitor(model).update(X + [100, 0]).alarms[0]
    >>> alarm.kind, alarm.column, alarm.since
    ('input', 'x0', 1)
    """

    kind: str
    what: str
    column: str | None
    slice: str | None
    certified: float
    observed: float
    since: int
    row: int
    certificate: Certificate


class WatchSide:
    """The streams of the shifts or of the certified limit, with the rows that they have passed."""

    def __init__(self) -> None:
        self.rows = 0
        self.repeats = 0  # later rows of a group
        self.streams: dict[int, Stream] = {}  # by the number of their slice
        self.groups = SeenGroups()

    def parts(self, count: int, slices: Ints, groups: Array | None) -> list[tuple[int, Ints]]:
        """Return for each slice which of the next rows count. `ALL_ROWS` comes first."""
        counts = np.ones(count, bool) if groups is None else self.groups.are_new(groups)
        self.repeats += count - int(counts.sum())
        parts = [(ALL_ROWS, np.flatnonzero(counts))]
        for number in np.unique(slices[counts]).tolist():
            if number != ALL_ROWS:
                parts.append((number, np.flatnonzero(counts & (slices == number))))
        return parts


class ModelWatch:
    """The tests on one model, and all that they have seen."""

    def __init__(
        self,
        fitted: FittedTable,
        delta: float,
        tolerance: float,
        by: str | None,
        ignore: Sequence[str],
        independent: bool,
    ) -> None:
        self.fitted = fitted
        self.delta = checks.delta(delta)
        self.tolerance = checks.real("the tolerance", tolerance, 0, 0.99)
        self.independent = independent  # as declared, so that every row counts
        self.reference = fitted.state.reference
        if independent and self.reference:
            self.reference = self.reference.for_single_rows()
        features = fitted.state.schema.features
        by_case = {name.casefold(): name for name in features}
        self.by = by if by is None or by in features else by_case.get(by.casefold(), by)
        self.ignore = sorted(set(ignore))
        for name in self.ignore:
            if name not in features:
                hint = suggestion(name, features)
                raise InputError(f"the model has no column {quoted(name)} to ignore; {hint}")
        self.group: str | None = None  # the column, if the rows come in groups
        self.has_labels = False
        self.waiting = 0  # rows, from the first that has no label
        self.slices: list[str] = []  # in order of appearance, and numbered from 1
        self.shifts = WatchSide()
        self.limit = WatchSide()
        self.notices: dict[str, str] = {}  # by their topic
        self._slice_counts = self._counts_by_slice()

    def _counts_by_slice(self) -> dict[str, EventCounts] | None:
        """Return each slice's own rates, or None if each is compared with all certifying rows."""
        if self.by is None or self.reference is None:
            return None
        if self.by in self.reference.slices:
            return self.reference.slices[self.by]
        if self.by in self.fitted.state.schema.features:
            known = (
                f", or choose among {listed(self.reference.slices)}"
                if self.reference.slices
                else ""
            )
            raise InputError(
                f"the model has no rates for the slices of {quoted(self.by)}; fit it with "
                f"--by {quoted(self.by)} (by=){known}"
            )
        self.notices["by"] = (
            f"The model does not know {quoted(self.by)}, so each slice is compared with all the "
            "certifying rows. To compare it with its like, fit with --by (by=)."
        )
        return None

    def require_rates(self, has_labels: bool) -> None:
        """Without rates there is only the certified limit to watch."""
        if self.reference is not None:
            return
        cure = "fit it again" if self.fitted.held_out else "fit it without --all-rows (all_rows=)"
        lack = "holds no rates of its certifying rows"
        if not has_labels:
            raise InputError(
                f"this model {lack}, so no shift can be proven; {cure}, or give labels with "
                "--truth (y=) to watch its certified limit alone"
            )
        self.notices["rates"] = f"The model {lack}, so no shift is watched. For that, {cure}."

    @property
    def tested_columns(self) -> set[str]:
        """The inputs whose values are watched, and not only their gaps."""
        events = self.reference.events if self.reference else ()
        return {e.name for e in events if e.source == "column" and e.test != "missing"}

    def sources_among(self, names: Sequence[str]) -> list[str]:
        """Return the columns, such as "user_id", in which a repeat would tie two rows."""
        used = self.fitted.state.core.encoder.used
        sources = [name for name in names if names_source(name) and name != self.by]
        return [name for name in sources if names_identifier(name) or name not in used]

    # Reading.

    def answer(self, rows: InputRows) -> Outputs:
        return Outputs.of(self.fitted.model, rows, self.reference.held if self.reference else {})

    def happened(self, table: Table | None, outputs: Outputs, rows: int) -> Bools:
        """Return an array of shape (events, rows)."""
        reference = self.reference
        if reference is None or not reference.events:
            return np.zeros((0, rows), bool)
        core = self.fitted.state.core
        return np.array([*happenings(reference.events, reference.categories, core, table, outputs)])

    def fingerprints(self, happened: Bools, with_answers: bool = False) -> Floats:
        """Sum up each row's inputs in a number, by which another row in its place is noticed."""
        events = self.reference.events if self.reference else ()
        totals = np.zeros(happened.shape[1])
        for place, event in enumerate(events):
            if with_answers or event.source == "column":
                totals += happened[place] * (place + 1) ** 2
        return totals

    def slice_numbers(self, column: Categories | None, rows: int) -> Ints:
        if column is None:
            return np.full(rows, ALL_ROWS)
        column = Categories.of([*column.levels, NO_VALUE])[column.codes]
        known = self._slice_counts
        column = as_classes(column, self.slices if known is None else list(known)).renumbered()
        numbers = []
        for value in column.levels:
            has_rates = known is None or value in known
            if value not in self.slices and has_rates and len(self.slices) < MOST_SLICES:
                self.slices.append(value)
            if value in self.slices:
                numbers.append(self.slices.index(value) + 1)
                continue
            numbers.append(ALL_ROWS)
            why = f"is past the first {MOST_SLICES}" if has_rates else "had too few certifying rows"
            self.notices.setdefault(
                "slices",
                f"A slice that {why}, such as {quoted(value)}, is watched only among all rows.",
            )
        return np.array(numbers)[column.codes]

    def as_labels(self, truth: Categories) -> Categories:
        """Spell labels as the model's classes are. "NA" is a missing one, unless it is a class."""
        assert isinstance(self.fitted, FittedClassifier)
        classes = self.fitted.state.texts
        truth = as_classes(truth, classes)
        truth = truth.renamed(lambda t: None if t not in classes and t.lower() in GAPS else t)
        present = truth.renumbered().levels
        unknown = [label for label in present if label not in classes]
        if unknown and len(unknown) == len(present) and not self.limit.rows:
            raise InputError(
                f"the labels {listed(unknown)} are none of the model's classes, {listed(classes)}; "
                "spell them alike, and leave a label that has not come empty"
            )
        if unknown:
            self.notices.setdefault(
                "labels",
                f"The label {quoted(unknown[0])} is none of the model's classes, and counts as a "
                "class of its own. If it means that none has come, leave it empty.",
            )
        return truth

    # Betting.

    def take_events(self, happened: Bools, slices: Ints, groups: Array | None) -> None:
        side = self.shifts
        for number, places in side.parts(len(slices), slices, groups):
            self._stream(side, number).take(happened[:, places], side.rows + 1 + places, self.delta)
        side.rows += len(slices)

    def take_losses(self, losses: RowLosses, slices: Ints, groups: Array | None) -> None:
        side = self.limit
        for number, places in side.parts(len(slices), slices, groups):
            stream = self._stream(side, number)
            places = places[losses.weights[places] > 0]
            values = np.array([losses.values[places], losses.weights[places]])
            if len(places) and stream.tests and not stream.since:
                total = stream.latest.totals[1] + float(values[1].sum())
                mean_weight = min(total / (stream.latest.n + len(places)), 1.0)
                stream.tests[0] = replace(stream.tests[0], mean_weight=mean_weight)
            stream.take(values, side.rows + 1 + places, self.delta)
        side.rows += len(slices)

    def _stream(self, side: WatchSide, number: int) -> Stream:
        if number not in side.streams:
            side.streams[number] = self.new_stream(side, number)
        return side.streams[number]

    def new_stream(self, side: WatchSide, number: int) -> Stream:
        return self._shift_stream(number) if side is self.shifts else self._limit_stream(number)

    def _shares(self, number: int) -> int:
        """Return the number by which delta is divided for one stream."""
        if self.by is None:
            return 2
        return 4 if number == ALL_ROWS else 4 * number * (number + 1)

    def _segment(self, number: int) -> Any:
        return UNSET if number == ALL_ROWS else (self.by, self.slices[number - 1])

    def _shift_stream(self, number: int) -> Stream:
        reference = self.reference
        if reference is None:
            return Stream([], [], Mark(0, 0, []))
        counts = reference.whole
        if number != ALL_ROWS and self._slice_counts is not None:
            counts = self._slice_counts[self.slices[number - 1]]
        stream = Stream([], [], Mark(0, 0, [0.0] * len(reference.events)))
        for place, event in enumerate(reference.events):
            if event.source == "column" and event.name in self.ignore:
                continue
            for falling in (False, True):
                test = Shift(
                    binary=True,
                    higher_is_better=falling,
                    span=UNIT,
                    limit=0.0,
                    event=reference.words(place, self.fitted.state.core.labels),
                    figures=self._shares(number) * 2 * len(reference.events),
                    tolerance=self.tolerance,
                    certified_count=counts.span(place),
                    certified_units=counts.n,
                    choices=reference.choices(place, counts),
                    segment=self._segment(number),
                    **NO_ROWS,
                )
                limit = test.widest_limit(self.delta)
                if 0 < limit < 1:
                    stream.tests.append(replace(test, limit=limit))
                    stream.series.append(place)
        return stream

    def _limit_stream(self, number: int) -> Stream:
        """A slice is held to its own certified bound, since the model's is for all rows."""
        stream = Stream([], [], Mark(0, 0, [0.0, 0.0]))
        certificate: Certificate | None = self.fitted.certificate
        if number != ALL_ROWS:
            bounds = self.fitted.segments.get(str(self.by), {})
            certificate = bounds.get(self.slices[number - 1])
            if self.fitted.max_weight is not None:
                certificate = None
                self.notices["limits"] = "A weighted limit is watched on all rows, not by slice."
            elif not bounds:
                self.notices["limits"] = (
                    f"The model has no bounds for the slices of {quoted(self.by)}, so its limit "
                    "is watched on all rows. For those, fit with --by (by=)."
                )
        if certificate is None:
            return stream
        main = self.fitted.certificate
        test = Breach(
            binary=False,
            higher_is_better=certificate.higher_is_better,
            span=certificate.range,
            limit=certificate.worst,
            quantity=main.quantity,
            subject=main.subject.removesuffix(main.scope).strip(),
            figures=self._shares(number),
            certified_delta=certificate.delta,
            measure="%" if main.is_share else main.measure,
            segment=self._segment(number),
            **NO_ROWS,
        )
        stream.tests.append(test)
        stream.series.append(0)
        return stream

    # What it has proven.

    @property
    def rings(self) -> bool:
        sides = (self.shifts, self.limit)
        return any(stream.since for side in sides for stream in side.streams.values())

    def alarms(self) -> list[tuple[Alarm, Stream, int]]:
        """Return the first alarm on each thing that moved, with its stream and its place there.

        The limit comes first, and then the shifts in the order in which they were proven.
        """
        rung = []
        for side in (self.limit, self.shifts):
            for number, stream in side.streams.items():
                for place in stream.since:
                    test = stream.tests[place]
                    rung.append((side is self.shifts, test.row, number, place, stream))
        alarms = {}
        for is_shift, _, number, place, stream in sorted(rung, key=lambda entry: entry[:4]):
            kind, column = self._moved(stream.series[place]) if is_shift else ("limit", None)
            if (kind, column, number) not in alarms:
                alarm = self._alarm(stream, place, kind, column)
                alarms[kind, column, number] = (alarm, stream, place)
        return list(alarms.values())

    def _moved(self, place: int) -> tuple[str, str | None]:
        assert self.reference is not None
        event = self.reference.events[place]
        if event.source == "column":
            return "input", event.name
        return "decision" if event.source in ("decision", "set", "width") else "score", None

    def _alarm(self, stream: Stream, place: int, kind: str, column: str | None) -> Alarm:
        test = stream.tests[place]
        if isinstance(test, Shift):
            what = test.event
            certified = sum(test.certified_count) / 2 / test.certified_units
        else:
            what = test.quantity
            certified = test.limit
        value = test.segment[1] if test.segment else None
        observed = onset(test).observed
        since = stream.since[place]
        return Alarm(
            kind, what, column, value, certified, observed, since, test.row, self._issue(test)
        )

    def certificates(self) -> list[Certificate]:
        """Return the alarms' certificates or, if there is none, one that claims nothing."""
        alarms = [alarm.certificate for alarm, _, _ in self.alarms()]
        if alarms:
            return alarms
        tests = self._stream(self.shifts, ALL_ROWS).tests
        if self.has_labels or not tests:  # too few certifying rows may leave no shift to prove
            tests = self._stream(self.limit, ALL_ROWS).tests
        nearest = max(tests, key=lambda test: sum(gambler.wealth for gambler in test.gamblers))
        return [self._issue(nearest)]

    def _issue(self, test: Shift | Breach) -> Certificate:
        assumptions = list(ASSUMPTIONS)
        if isinstance(test, Shift):
            assumptions.append("The assumptions of the model's certificate on its own rows hold.")
        if self.group is not None:
            assumptions.append("A group counts by its first row alone, and the claim is for those.")
        return test.issue(
            self.delta, assumptions, model_digest=self.fitted.certificate.model_digest
        )

    def notices_by_topic(self) -> dict[str, str]:
        notices = dict(self.notices)
        if self.reference and not self._stream(self.shifts, ALL_ROWS).tests:
            notices["few"] = (
                "No shift can be proven from so few certifying rows, at this tolerance."
            )
        if self.rings and self.fitted.evidence.distinct is not UNSET:
            notices["copies"] = (
                "The certificate is for distinct rows, and the watch counts every copy. If these "
                "rows have copies, as the fit's had, that may be what differs."
            )
        if self.shifts.repeats:
            notices["groups"] = (
                f"Only the first row of each {quoted(self.group)} counts, so "
                f"{counted(self.shifts.repeats, 'later row')} can raise no alarm. If the rows are "
                "independent draws, pass --independent (independent=True)."
            )
        return notices
