"""Making a table's units independent: a source of rows becomes the group, and copies count once.

A fit finds out what is needed, and its certificate records that. A recount follows the record and
finds nothing anew, so a model verifies by the rules that it was made with.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from errbound.data import frames, row_hashes
from errbound.data.free_text import is_free_text, with_text
from errbound.data.grouping import (
    find_group,
    find_identifiers,
    grouping_notice,
    may_be_source,
    names_identifier,
)
from errbound.data.repeats import (
    comparable_columns,
    copies_notice,
    distinct_rows,
    find_copies,
    weighted_copies,
)
from errbound.data.sample import Sample
from errbound.data.schema import Schema
from errbound.data.spelling import folded, respellings
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError
from errbound.tabular.fitting.method import Declared
from errbound.wording import quoted

SHOWN_VALUES = 1000  # by which a column is told, if its name says nothing


@dataclass(frozen=True)
class Sources:
    """A name for each row, in each column that may be the group.

    The reader of a file passes these as `groups`, since its table has lost the cells' spelling, and
    lacks the ignored columns.
    """

    columns: dict[str, Categories]


class IndependentUnits(NamedTuple):
    """A sample of independent units, and what was done to get it."""

    sample: Sample
    group: str | None = None  # the column that was found to tie rows together
    unlearnt: tuple[str, ...] = ()  # that column, if it is in the table and is no feature
    distinct: tuple[str, ...] | None = None  # see `Evidence`
    notices: tuple[str, ...] = ()


def grouped_by_source(sample: Sample, sources: Sources, declared: Declared) -> IndependentUnits:
    """Make the groups the units, if a column names a source of rows and repeats.

    That column is no feature, unless it holds text or is all there is to learn from. Raw rows stay
    whole.
    """
    assert sample.labelled is not None
    columns = {name: column[sample.labelled] for name, column in sources.columns.items()}
    group = find_group(columns, slices=declared.by)
    if group is None:
        return IndependentUnits(sample)
    sample = sample.grouped(columns[group])
    units = IndependentUnits(
        sample, group, notices=(grouping_notice(group, sample.rows, sample.units),)
    )
    table = sample.table
    if sample.X.raw is not None or table is None or group not in table.columns:
        return units
    if group not in declared.ignore:
        if group in declared.text:
            return units
        if declared.finds_text and _is_prose(group, table.columns[group]):
            return units._replace(sample=sample.with_table(with_text(table, [group])))
        if set(table.columns) <= {group, *declared.ignore}:
            return units
    if group not in (*declared.time, *declared.by):
        sample = sample.without([group])  # so that it has no part in the shuffle or the schema
    return units._replace(sample=sample, unlearnt=(group,))


def _is_prose(name: str, column: Column) -> bool:
    """Tell a column of free text that is no identifier, however often each text repeats."""
    if names_identifier(name) or not isinstance(column, Categories):
        return False
    return is_free_text(Categories.of(column.renumbered().levels))


def with_copies_once(units: IndependentUnits, declared: Declared) -> IndependentUnits:
    """Drop the later copies of each row, if there are more than chance explains."""
    sample = units.sample
    # The reader of a file leaves these columns out, so they tell no rows apart here either.
    unread = [name for name in declared.ignore if name not in (*declared.time, *declared.by)]
    columns = {name: cells for name, cells in _whole_rows(sample).items() if name not in unread}
    aside = find_copies(columns, sample.unit_of_row, _identifiers_to_set_aside(sample, unread))
    if aside is None:
        return units
    if sample.max_weight is not None:
        raise weighted_copies()
    distinct = (*aside, *unread)
    kept = without_copies(sample, distinct)
    notices = (*units.notices, copies_notice(sample.rows, kept.rows))
    return units._replace(sample=kept, distinct=distinct, notices=notices)


def _identifiers_to_set_aside(sample: Sample, unread: Sequence[str]) -> list[str]:
    """Return the identifiers, unless without them only the target would tell rows apart."""
    if sample.table is None:
        return []
    keys = [name for name in find_identifiers(sample.table) if name not in unread]
    others = [cells for name, cells in sample.table.columns.items() if name not in (*keys, *unread)]
    return keys if any(map(_varies, others)) else []


def without_copies(sample: Sample, aside: Sequence[str]) -> Sample:
    """Drop the rows that equal one of an earlier unit, apart from the columns `aside`."""
    return sample.part(distinct_rows(_whole_rows(sample), sample.unit_of_row, aside))


def _whole_rows(sample: Sample) -> dict[str, Column]:
    """Return the columns by which rows are compared, with the target."""
    columns = sample.table.columns if sample.table else comparable_columns(sample.X.for_model)
    target = "y" * (max(map(len, columns), default=0) + 1)  # a name that no column has
    return {**columns, target: sample.target}


def _varies(column: Column) -> bool:
    values = column.codes if isinstance(column, Categories) else row_hashes.bits(column)
    return bool(values.min() < values.max())


def find_sources(X: Any, sample: Sample, skip: Collection[str]) -> Sources:
    """Read the columns of X that may name a source of rows, as `--group` would read them.

    The sample's own table will not do: as doubles, long identifiers merge, and as categories, the
    spellings of one identifier stay apart. The named levels of a pandas index count as columns.
    """
    if sample.table is None:
        return Sources({})
    sources = {}
    for name, given in _given_columns(frames.as_rows(X)).items():
        column = sample.table.columns.get(name)
        values = column.levels[:SHOWN_VALUES] if isinstance(column, Categories) else ()
        if name not in skip and may_be_source(name, values):
            sources[name] = _as_group_names(name, given, sample.na, exact=False)
    return Sources(sources)


def recorded_groups(schema: Schema, X: Any, name: str) -> Categories:
    """Return the groups by the column that a certificate names."""
    given = _given_columns(X)
    features = schema.features
    spelling = respellings([name], given, folded).get(name, name)
    goes_by_position = not frames.has_text_names(X) and len(given) == len(features)
    if spelling not in given and name in features and goes_by_position:
        spelling = list(given)[features.index(name)]
    if spelling not in given:
        raise InputError(
            f"the certificate counts groups of {quoted(name)}, which X lacks; add that column, or "
            "give it as groups="
        )
    exact = bool(schema.file and schema.file.options.get("exact_labels"))
    return _as_group_names(name, given[spelling], schema.na, exact)


def _given_columns(X: Any) -> dict[str, Any]:
    """Return the columns of what `frames.as_rows` gave, untyped, and those of its index."""
    if frames.is_sparse(X):
        return {}
    columns = frames.split(X)
    names = frames.column_names(X) or frames.unnamed(len(columns))
    given = dict(zip(names, columns, strict=True))
    index: Any = getattr(X, "index", None)
    for level, name in enumerate(getattr(index, "names", ())):
        if isinstance(name, str) and name not in given:
            given[name] = index.get_level_values(level).to_numpy()
    return given


def _as_group_names(name: str, given: Any, na: tuple[str, ...], exact: bool) -> Categories:
    from errbound.io.tables.cells import Reading
    from errbound.io.tables.labels import spelling_key, without_gaps

    column, _ = frames.to_column(name, given, "categorical")
    column = Table({name: column}).trimmed().with_gaps(na).columns[name]
    assert isinstance(column, Categories)
    column = without_gaps(Reading(Path("X")), name, column)
    return column.renamed(lambda text: spelling_key(text, exact))
