"""The notices of `predict`: that a batch is unlike the certifying rows, or is spelt otherwise.

The events, limits and tolerance are those of a watch. A batch may be sorted, and a watch bets on
stretches of rows, so here the one stretch is the whole batch. The best bet on it wins
exp(n kl(rate, limit)), whatever the order, and that is Chernoff's test.
"""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from errbound.arrays import Ints
from errbound.bounds.kl import divergence
from errbound.data.sample import InputRows
from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column, Table
from errbound.errors import Notice
from errbound.guarantee.evidence.shift import shift_limit
from errbound.tabular.fold_model import Core
from errbound.tabular.learners.encoding import Category
from errbound.tabular.monitoring.events import TOLERANCE, Reference, certified_rate, happenings
from errbound.wording import listed, percent, quoted

_DELTA = 0.01
_MOST_SAID = 3
_LEAST_ROWS = math.ceil(math.log(_DELTA / 4) / math.log(TOLERANCE))  # fewer can prove nothing


class NewRows:
    """Counts, a batch at a time, the events of the columns that a model uses."""

    def __init__(self, reference: Reference | None, core: Core) -> None:
        self._reference = reference and reference.for_single_rows()
        self._core = core
        self._rows = 0
        self._counts: Ints | int = 0
        self._uncounted: list[Table] = []
        self._respelt: dict[str, tuple[str | None, str | None]] = {}

    def add(self, rows: InputRows) -> None:
        table = rows.table
        if table is None:
            return
        self._rows += len(table)
        self._uncounted.append(table)
        if self._rows >= _LEAST_ROWS:
            self._count()
        encoder = self._core.encoder
        columns = table.with_gaps(encoder.na).columns
        for part in encoder.categories:
            if isinstance(part, Category) and part.column not in self._respelt:
                self._note_respelling(part, columns[part.column])

    def _count(self) -> None:
        reference = self._reference
        while self._uncounted:
            table = self._uncounted.pop()
            if reference is not None:
                events = [event for event in reference.events if event.source == "column"]
                happened = happenings(events, reference.categories, self._core, table, None)
                self._counts = self._counts + np.array([*map(np.count_nonzero, happened)], int)

    def _note_respelling(self, part: Category, column: Column) -> None:
        """Keep one example of a category that counts as a level with another spelling."""
        if not isinstance(column, Categories):
            return
        column = column.renamed(canonical)
        for text, level in part.respellings(column).items():
            code = -1 if text is None else column.levels.index(text)
            if (column.codes == code).any():
                self._respelt[part.column] = (text, level)
                return

    def _shifted(self, reference: Reference, counts: Ints) -> list[int]:
        """Return the clearest proven event of each column, the clearest first.

        The batch's groups are not known, so it stands for as many as so many rows made in the fit.
        """
        whole = reference.whole
        units = self._rows / reference.rows_in_a_unit
        among = 4 * len(counts)  # two directions, each with a bound and a test
        needed = math.log(among / _DELTA)
        gaps = counts / self._rows - np.array(whole.counts[: len(counts)]) / whole.n
        evidence = {}
        for place in np.flatnonzero(np.abs(gaps) > TOLERANCE).tolist():
            rate = (int(counts[place]), self._rows)
            falling = bool(gaps[place] < 0)
            nearest = whole.counts[place] / whole.n + (-TOLERANCE if falling else TOLERANCE)
            if not 0 < nearest < 1 or units * divergence(rate, nearest.as_integer_ratio()) < needed:
                continue  # which spares nearly every batch the search for a limit
            paid = among * reference.folds
            limit = shift_limit(whole.span(place), whole.n, falling, TOLERANCE, _DELTA, paid)
            is_beyond = rate[0] < limit * rate[1] if falling else rate[0] > limit * rate[1]
            if is_beyond:
                evidence[place] = units * divergence(rate, limit.as_integer_ratio())
        clearest: dict[str, int] = {}
        for place in sorted(evidence, key=evidence.__getitem__, reverse=True):
            if evidence[place] >= needed:
                clearest.setdefault(reference.events[place].name, place)
        return list(clearest.values())

    def notices(self) -> Iterator[str]:
        if self._respelt:
            text, level = (_shown(text) for text in next(iter(self._respelt.values())))
            yield (
                f"Categories in {listed(self._respelt)} were matched to their spelling in "
                f"training, such as {text} to {level}."
            )
        reference = self._reference
        counts = self._counts
        if reference is None or isinstance(counts, int) or not len(counts):
            return
        shifted = self._shifted(reference, counts)
        if shifted:
            yield self._unlike(reference, counts, shifted)

    def _unlike(self, reference: Reference, counts: Ints, shifted: Sequence[int]) -> str:
        clauses = []
        for place in shifted[:_MOST_SAID]:
            before = certified_rate(reference.whole.span(place), reference.whole.n)
            now = percent(counts[place] / self._rows)
            clauses.append(f"{reference.words(place, ())} in {now} of them, against {before}")
        others = [reference.events[place].name for place in shifted[_MOST_SAID:]]
        if others:
            clauses.append(f"{listed(others)} moved too")
        return (
            f"These rows are unlike those that certified the model: {'; '.join(clauses)}. The "
            "certificate may not hold for them."
        )

    def announce(self, stacklevel: int = 1) -> None:
        for notice in self.notices():
            warnings.warn(notice, Notice, stacklevel=stacklevel + 1)


def _shown(level: str | None) -> str:
    return "a gap" if level is None else quoted(level)
