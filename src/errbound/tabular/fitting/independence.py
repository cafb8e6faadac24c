"""Making a table's units independent: a source of rows becomes the group, and copies count once.

A fit finds out what is needed, and its certificate records that. A recount follows the record and
finds nothing anew, so a model verifies by the rules that it was made with.
"""

from collections.abc import Sequence
from typing import NamedTuple

from errbound.data import frames, row_hashes
from errbound.data.free_text import is_free_text
from errbound.data.grouping import find_group, find_identifiers, grouping_notice
from errbound.data.repeats import copies_notice, distinct_rows, find_copies
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column
from errbound.tabular.fitting.sources import Sources
from errbound.tabular.roles import Declared, part_of, without
from errbound.wording import quoted


class Units(NamedTuple):
    """A sample of independent units, and what was done to get it."""

    sample: Sample
    group: str | None = None  # the column that was found to tie rows together
    unlearnt: tuple[str, ...] = ()  # that column, if it is in the table and is no feature
    distinct: tuple[str, ...] | None = None  # see `Evidence`
    notices: tuple[str, ...] = ()


def grouped_by_source(sample: Sample, sources: Sources, declared: Declared, raw: bool) -> Units:
    """`raw` rows go to a preprocessor or to the user's estimators, and so stay whole."""
    assert sample.labelled is not None
    columns = {name: column[sample.labelled] for name, column in sources.columns.items()}
    group = find_group(columns, slices=declared.by)
    if group is None:
        return Units(sample)
    sample = sample.grouped(columns[group])
    notice = grouping_notice(group, sample.rows, sample.units)
    if raw or not _is_left_out(sample, group, declared):
        return Units(sample, group, notices=(notice,))
    if group not in declared.ignore and is_free_text(Categories.of(columns[group].levels)):
        notice += f" To learn from its words as well, pass --text {quoted(group)} (text=)."
    if group not in (*declared.time, *declared.by):
        sample = without(sample, [group])  # so that it has no part in the shuffle or the schema
    return Units(sample, group, (group,), notices=(notice,))


def _is_left_out(sample: Sample, group: str, declared: Declared) -> bool:
    """The group is no feature, unless it is declared as text or is all there is to learn from."""
    if sample.table is None or group not in sample.table.columns:
        return False
    if group in declared.ignore:
        return True
    others = set(sample.table.columns) - {group, *declared.ignore}
    if group in declared.text or not others:
        return False
    column = sample.table.columns[group]
    if isinstance(column, Categories) and is_free_text(column):
        return not others.issubset(find_identifiers(sample.table))
    return True


def with_copies_once(units: Units, declared: Declared) -> Units:
    """Drop the later copies of each row, if there are more than chance explains."""
    sample = units.sample
    # The reader of a file leaves these columns out, so they tell no rows apart here either.
    unread = [name for name in declared.ignore if name not in (*declared.time, *declared.by)]
    columns = {name: cells for name, cells in _whole_rows(sample).items() if name not in unread}
    aside = find_copies(columns, sample.unit_of_row, _keys(sample, unread))
    if aside is None:
        return units
    distinct = (*aside, *unread)
    kept = without_copies(sample, distinct)
    notices = (*units.notices, copies_notice(sample.rows, kept.rows))
    return units._replace(sample=kept, distinct=distinct, notices=notices)


def _keys(sample: Sample, unread: Sequence[str]) -> list[str]:
    """Return the identifiers, unless without them only the target would tell rows apart."""
    if sample.table is None:
        return []
    keys = [name for name in find_identifiers(sample.table) if name not in unread]
    others = [cells for name, cells in sample.table.columns.items() if name not in (*keys, *unread)]
    return keys if any(map(_varies, others)) else []


def without_copies(sample: Sample, aside: Sequence[str]) -> Sample:
    return part_of(sample, distinct_rows(_whole_rows(sample), sample.unit_of_row, aside))


def _whole_rows(sample: Sample) -> dict[str, Column]:
    columns = sample.table.columns if sample.table else {"X": frames.whole_rows(sample.X)}
    target = "y" * (max(map(len, columns)) + 1)  # a name that no column has
    return {**columns, target: sample.target}


def _varies(column: Column) -> bool:
    values = column.codes if isinstance(column, Categories) else row_hashes.bits(column)
    return bool(values.min() < values.max())
