"""Making a table's units independent: a source of rows becomes the group, and copies count once.

A fit finds out what is needed, and its certificate records that. A recount follows the record and
finds nothing anew, so a model verifies by the rules that it was made with.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from errbound.data import row_hashes
from errbound.data.free_text import is_free_text, with_text
from errbound.data.grouping import find_group, find_identifiers, grouping_notice, names_identifier
from errbound.data.repeats import comparable_columns, copies_notice, distinct_rows, find_copies
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column
from errbound.tabular.fitting.sources import Sources
from errbound.tabular.roles import Declared, part_of, without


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
    table = sample.table
    if raw or table is None or group not in table.columns:
        return Units(sample, group, notices=(notice,))
    if group not in declared.ignore:
        if group in declared.text:
            return Units(sample, group, notices=(notice,))
        if declared.finds_text and _is_prose(group, table.columns[group]):
            table = with_text(table, [group])
            return Units(replace(sample, X=table, table=table), group, notices=(notice,))
        if set(table.columns) <= {group, *declared.ignore}:  # it is all there is to learn from
            return Units(sample, group, notices=(notice,))
    if group not in (*declared.time, *declared.by):
        sample = without(sample, [group])  # so that it has no part in the shuffle or the schema
    return Units(sample, group, (group,), notices=(notice,))


def _is_prose(name: str, column: Column) -> bool:
    """Tell a column of free text that is no identifier, however often each text repeats."""
    if names_identifier(name) or not isinstance(column, Categories):
        return False
    return is_free_text(Categories.of(column.renumbered().levels))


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
    columns = sample.table.columns if sample.table else comparable_columns(sample.X)
    target = "y" * (max(map(len, columns), default=0) + 1)  # a name that no column has
    return {**columns, target: sample.target}


def _varies(column: Column) -> bool:
    values = column.codes if isinstance(column, Categories) else row_hashes.bits(column)
    return bool(values.min() < values.max())
