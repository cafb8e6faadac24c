"""A table's rows in time: the last period, its fold, and the figures within it."""

from collections.abc import Iterator

import numpy as np
from msgspec import UNSET

from errbound.arrays import Floats
from errbound.data.sample import Sample
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.keys import shuffle_rows
from errbound.guarantee.period import Cut, Period, cut_in_time
from errbound.guarantee.split import Fold
from errbound.tabular.answers import answers_of
from errbound.tabular.fitted import Stretch
from errbound.tabular.fitting.notices import changes_with
from errbound.tabular.fold_model import FoldModel
from errbound.wording import counted, quoted

_MOST_STRETCHES = 6
_UNITS_IN_A_STRETCH = 20


def last_period(sample: Sample, column: str, dated: bool) -> Period:
    """Return the period of the latest units, which certify."""
    cut = _cut(sample, column)
    units = len(np.unique(sample.unit_of_row[cut.latest]))
    end = float(_times(sample, column).max()) if sample.unit == "group" else UNSET
    return Period(column, dated, float(cut.began.min()), float(cut.began.max()), units, end)


def period_fold(sample: Sample, period: Period, seed: int) -> Fold:
    return _cut(sample, period.column).fold(lambda rows: shuffle_rows(sample.part(rows), seed))


def claimed(sample: Sample, period: Period | None) -> Sample:
    """Return the rows of the population that the claim is about, on which guessing is judged."""
    return sample if period is None else sample.part(_cut(sample, period.column).latest)


def period_notices(model: FoldModel, sample: Sample, period: Period) -> Iterator[str]:
    cut = _cut(sample, period.column)
    unused = sample.rows - len(cut.earlier) - len(cut.latest)
    if unused:
        yield (
            f"Left out {counted(unused, 'row')} of the last period, whose groups began earlier. "
            "The claim is for new groups, on their rows up to the last time."
        )
    rows = sample.part(cut.latest)
    first = np.unique(rows.unit_of_row, return_index=True)[1]
    wrong = Categories(answers_of(model, rows).wrong[first].astype(np.int32), ("right", "wrong"))
    if changes_with(cut.began[first], wrong):
        yield (
            "The model's mistakes change within the last period, so that period's average may be "
            "far from its latest rows. See the figures period by period."
        )
    if period.units < sample.units // 8:
        yield (
            f"The last period has only {counted(period.units, sample.unit)}, since equal times are "
            "never split. Finer times would certify on a quarter."
        )


def stretches(model: FoldModel, sample: Sample, period: Period) -> tuple[Stretch, ...]:
    """Cut the last period into about equal parts, again keeping equal times together."""
    cut = _cut(sample, period.column)
    rows = sample.part(cut.latest)
    count = min(max(period.units // _UNITS_IN_A_STRETCH, 1), _MOST_STRETCHES)
    began = cut.began[np.unique(rows.unit_of_row, return_index=True)[1]]
    ends = np.quantile(began, np.arange(1, count) / count, method="inverted_cdf")
    stretch_of_row = np.searchsorted(ends, cut.began)
    answers = answers_of(model, rows)
    parts = []
    for stretch in np.unique(stretch_of_row):
        inside = np.flatnonzero(stretch_of_row == stretch)
        times = cut.began[inside]
        units = len(np.unique(rows.unit_of_row[inside]))
        figures = answers.take(inside).figures()
        parts.append(Stretch(float(times.min()), float(times.max()), units, figures))
    return tuple(parts)


def _cut(sample: Sample, column: str) -> Cut:
    return cut_in_time(_times(sample, column), sample.unit_of_row, sample.unit)


def _times(sample: Sample, column: str) -> Floats:
    if sample.table is None or column not in sample.table.columns:
        raise InputError(f"the data lacks {quoted(column)}, which holds the times")
    times = sample.table.columns[column]
    among = " among the labelled rows" if sample.unlabelled else ""
    gaps = times.codes < 0 if isinstance(times, Categories) else ~np.isfinite(times)
    if gaps.any():
        raise InputError(
            f"column {quoted(column)} has no time at position {gaps.argmax()}{among}; fill it in "
            "or drop the row, since a row of unknown time could train or certify"
        )
    if isinstance(times, Categories):
        raise InputError(
            f"column {quoted(column)} holds text, such as {quoted(times.levels[times.codes[0]])} "
            f"at position 0{among}, which has no order; convert it to dates or numbers"
        )
    return times
