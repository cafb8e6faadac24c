"""Finding the column that ties rows together, and the columns that only number them.

Rows of one patient, user or question are not independent, so where the user named no group such a
column becomes it. `fit`, `certify`, `compare` and the estimators all call `find_group` for that.

The rule reads names, and which rows share a value. It never reads a label or a result, and it
ignores the order of the rows.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto

import numpy as np

from errbound.arrays import Ints
from errbound.data.free_text import find_text
from errbound.data.spelling import name_words
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError
from errbound.wording import counted, listed, quoted

LEAST_GROUPS = 10
_MANY_VALUES = 20  # more than a category usually has
_FEW_WORDS = 3  # as in "new", "returning" and "lapsed"
_EXAMINED_VALUES = 50
_EXAMINED_ROWS = 20_000  # rows, evenly spaced
_NAMED_AS_KEY = re.compile(r"(?i:(^|[\W_])(id|key|index|row)$|^unnamed: )|[a-z](Id|ID)$")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These name a source of rows wherever they stand alone.
_SOURCES = _words(
    "person patient user customer cust participant respondent interviewee volunteer speaker "
    "author writer reviewer visitor borrower applicant policyholder employee household "
    "annotator rater username login email mrn ssn uid pid patid qid usubjid subjid uuid guid "
    "document doc conversation dialogue dialog question prompt problem query"
)
# With few values, these of them name a kind of customer or of problem, or a size.
_KINDS_TOO = _words("customer household problem query")
# These are also the names of ordinary features, such as a school subject or a family's size.
_POSSIBLE_SOURCES = _words(
    "subject subj account acct session client member student family individual donor driver "
    "player owner seller buyer subscriber passenger guest child animal mouse rat device phone "
    "cluster group case encounter admission visit thread chat episode article paper video "
    "recording image scan slide repo repository item example instance"
)
# These name a source if they hold text, such as the passage that several questions are about.
_TEXT_SOURCES = _words("input instruction context passage")
# These are categories even when they are numbered, as in "region_id".
_CATEGORIES = _words(
    "region country state province county city town district area zone zip postcode location "
    "type category subcategory class label target kind segment tier level grade status stage "
    "product brand department channel plan currency language lang locale gender sex race color "
    "colour size industry sector genre topic method mode source platform version variant arm "
    "treatment day weekday week month quarter year hour date time period season "
    "occupation job role model system provider benchmark dataset split fold"
)
# These number the repeats of an item.
_COUNTERS = _words(
    "epoch repeat repetition rep replicate trial attempt try run seed sample rollout iteration "
    "generation completion turn"
)
_IDENTIFYING = _words("id ids identifier uid uuid guid key hash")
_NUMBERING = _words("no nr nbr num number idx index ref code name address text label login handle")
# These follow an identifier's name after a merge or a disguise, as in "user_id_x".
_AFTERTHOUGHTS = _words("x y left right old new orig raw hashed anon anonymised anonymized masked")
_MEASURING = _words(
    "is has was n num number count total per avg mean max min pct share by usage tokens"
)
_FLAGS = _words("0 1 true false yes no y n t f")
_PERSONAL_VALUE = re.compile(r"[^@\s]+@[^@\s]+\.\w+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _Naming(Enum):
    """What a column's name says of it."""

    SOURCE_ID = auto()  # patient_id
    SOURCE = auto()  # patient, id
    SUBJECT = auto()  # subject: a person if it is numbered, and else a field of study
    POSSIBLE = auto()  # session, primary_user
    TEXT = auto()  # passage
    OTHER_ID = auto()  # clinic_id
    CATEGORY = auto()  # region_id
    NOTHING = auto()


def find_group(
    columns: Mapping[str, Column],
    tied: Collection[str] = (),
    slices: Collection[str] = (),
    declared: Collection[str] = (),
) -> str | None:
    """Return the column whose values are the independent units, or None if the rows are.

    Parameters
    ----------
    columns
        Those that may be the group. Leave out the target, the results, and any that the user
        declared categorical.
    tied
        Columns that are known to tie rows together whatever their names, such as recurring items.
    slices
        The columns that the user slices by. One with few values is no source of rows.
    declared
        Those of `tied` that a log names as its clusters. Like a group that the user names, they
        may have any number of values.

    Of nested columns, such as sessions within users, the coarsest is returned. It is an error if
    columns cross, if the group has missing values, or if there are too few groups.
    """
    sources = repeating_sources(columns, tied, slices)
    if not sources:
        return None
    group = _coarsest(sources)
    _require_usable(group, sources[group], 1 if group in declared else LEAST_GROUPS)
    return group


def repeating_sources(
    columns: Mapping[str, Column], tied: Collection[str] = (), slices: Collection[str] = ()
) -> dict[str, Ints]:
    """Return each column that `find_group` must choose among, with its values numbered."""
    sources = {}
    for name, column in columns.items():
        if name in tied or is_source(name, column):
            codes = _codes(column)
            if name in slices and _count(codes) < LEAST_GROUPS:
                continue
            if _repeats(codes, constant_counts=name in tied):
                sources[name] = codes
    uncounted = {name: codes for name, codes in sources.items() if not counts_repeats(name)}
    return uncounted or sources


def names_source(name: str) -> bool:
    """Tell a name such as "user_id" or "question", which is a source whatever its values."""
    has_noun = bool(_stem(name)[0])  # a bare "id" is numbered anew in each file
    return has_noun and _naming(name) in (_Naming.SOURCE_ID, _Naming.SOURCE)


def names_identifier(name: str) -> bool:
    return _stem(name)[1] in _IDENTIFYING


def may_be_source(name: str, some_values: Sequence[str]) -> bool:
    """Tell whether `find_group` could choose a column, so that a reader can skip the others."""
    naming = _naming(name)
    if naming is _Naming.NOTHING:
        return _are_personal(some_values)
    return naming is not _Naming.CATEGORY


def counts_repeats(name: str) -> bool:
    """Tell a column that numbers the repeats of an item, such as "epoch" or "sample_id"."""
    words, _ = _stem(name)
    return bool(words) and words[-1] in _COUNTERS


def grouping_notice(column: str, rows: int, groups: int) -> str:
    """Return the one line that says that a group was found."""
    return (
        f"Grouped by {quoted(column)}, which repeats: {counted(rows, 'row')} count as "
        f"{counted(groups, 'group')}. If the rows are independent draws, pass --independent "
        "(independent=True)."
    )


def _stem(name: str) -> tuple[list[str], str | None]:
    """Split a name into its words and an identifier's suffix, as in "user_id" or "idUser"."""
    words = name_words(name)
    if not _IDENTIFYING.isdisjoint(words):
        while words[-1] in _AFTERTHOUGHTS or words[-1].isdecimal():
            words.pop()
    if not words:
        return words, None
    last = words[-1]
    if last in _IDENTIFYING and (len(words) > 1 or last not in _SOURCES):
        return words[:-1], last
    if len(words) > 1 and last in _NUMBERING:
        return words[:-1], last
    if len(words) > 1 and words[0] == "id":
        return words[1:], "id"
    for ending in ("id", "key", "no", "num", "name"):
        noun = last.removesuffix(ending)
        if noun != last and noun in _SOURCES | _POSSIBLE_SOURCES:
            return [*words[:-1], noun], ending
    return words, None


def _naming(name: str) -> _Naming:
    words, suffix = _stem(name)
    if not words:
        if suffix == "id":
            return _Naming.SOURCE
        return _Naming.OTHER_ID if suffix in _IDENTIFYING else _Naming.NOTHING
    noun = words[-1]
    if noun in _CATEGORIES:
        return _Naming.CATEGORY
    if suffix in _IDENTIFYING:
        # Items and groups are as often numbered kinds, such as an age group, as they are sources.
        if noun in (_SOURCES | _POSSIBLE_SOURCES) - {"item", "group"}:
            return _Naming.SOURCE_ID
        return _Naming.OTHER_ID
    if not _MEASURING.isdisjoint(words[:-1]):
        return _Naming.NOTHING
    alone = len(words) == 1 or name_words(name.rpartition(".")[2]) == [noun]
    if noun in _SOURCES:
        return _Naming.SOURCE if alone else _Naming.POSSIBLE
    if noun in ("subject", "subj") and alone:
        return _Naming.SUBJECT
    if noun in _POSSIBLE_SOURCES and (alone or noun != "group"):
        return _Naming.POSSIBLE
    if noun in _TEXT_SOURCES:
        return _Naming.TEXT
    return _Naming.NOTHING


def is_source(name: str, column: Column) -> bool:
    """Tell by a column's name and distinct values whether rows that share one are tied."""
    naming = _naming(name)
    if naming is _Naming.CATEGORY:
        return False
    if naming is _Naming.NOTHING:
        return isinstance(column, Categories) and _are_personal(column.levels)
    if naming is _Naming.SOURCE_ID:
        return True
    values = _distinct_values(column)
    if any(map(is_fraction, values[:_EXAMINED_VALUES])):
        return False
    if {value.casefold() for value in values[:_EXAMINED_VALUES]} <= _FLAGS:
        return False
    numbered = _share(values, r".*\d.*") > 0.5
    are_codes = numbered and _share(values, r"-?\d+") < 0.5  # such as "S07"
    if naming is _Naming.SOURCE and name_words(name)[-1] in _KINDS_TOO:
        return are_codes or len(values) >= LEAST_GROUPS
    if naming is _Naming.SOURCE:
        return numbered or len(values) > _FEW_WORDS
    if naming is _Naming.SUBJECT:
        return numbered
    if naming is _Naming.TEXT:
        return len(values) >= LEAST_GROUPS and _share(values, r"-?\d+") < 0.5
    if naming is _Naming.POSSIBLE and are_codes:
        return len(values) >= LEAST_GROUPS
    return len(values) >= _MANY_VALUES


def _distinct_values(column: Column) -> list[str]:
    if isinstance(column, Categories):
        present = np.unique(column.codes[column.codes >= 0])
        return sorted(column.levels[code] for code in present.tolist())
    numbers = np.unique(column[~np.isnan(column)]).tolist()
    return [str(int(number)) if number.is_integer() else str(number) for number in numbers]


def is_fraction(text: str) -> bool:
    return re.fullmatch(r"-?\d*\.\d*[1-9]\d*(e-?\d+)?|\de-\d+", text) is not None


def _share(values: Sequence[str], pattern: str) -> float:
    """Return the share of some of the values that match a pattern."""
    examined = values[:_EXAMINED_VALUES]
    matches = [re.fullmatch(pattern, value.casefold(), re.DOTALL) for value in examined]
    return sum(match is not None for match in matches) / max(len(examined), 1)


def _are_personal(values: Sequence[str]) -> bool:
    """Tell email addresses and UUIDs, which name a source whatever their column is called."""
    return _share(values, _PERSONAL_VALUE.pattern) > 0.9


def _codes(column: Column) -> Ints:
    """Number the distinct values. A missing value is -1."""
    if isinstance(column, Categories):
        return column.codes
    codes = np.unique(column, return_inverse=True)[1]
    return np.where(np.isnan(column), -1, codes)


def _count(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes[codes >= 0])))


def _repeats(codes: Ints, constant_counts: bool) -> bool:
    """A constant column describes the whole table, so it ties no rows unless it is declared to."""
    distinct = _count(codes)
    if distinct == 1 and not constant_counts:
        return False
    return bool(distinct < np.count_nonzero(codes >= 0))


def _contains(outer: Ints, inner: Ints) -> bool:
    """Tell whether rows that share a value of `inner` always share one of `outer`."""
    known = inner >= 0
    outer_of_value = np.zeros(int(inner.max()) + 1, outer.dtype)
    outer_of_value[inner[known]] = outer[known]
    return bool(np.all(outer_of_value[inner[known]] == outer[known]))


def _coarsest(sources: Mapping[str, Ints]) -> str:
    for name, codes in sources.items():
        if all(_contains(codes, other) for other in sources.values()):
            return name
    raise InputError(
        f"{listed(sources)} each repeat, and they tie different rows together; name the "
        "independent unit with --group COLUMN (groups=), keep a column as a plain category with "
        "--categorical COLUMN (categorical=), or pass --independent (independent=True) if the "
        "rows are independent draws"
    )


def _require_usable(name: str, codes: Ints, least: int) -> None:
    otherwise = (
        f"name another unit with --group COLUMN (groups=), pass --categorical {quoted(name)} "
        "(categorical=) if it is a plain category, or pass --independent (independent=True) if "
        "the rows are independent draws"
    )
    missing = int(np.count_nonzero(codes < 0))
    if missing:
        raise InputError(
            f"{quoted(name)} repeats, so it is the group, but it is missing in "
            f"{counted(missing, 'row')}; fill it in, {otherwise}"
        )
    groups = _count(codes)
    if groups < least:
        raise InputError(
            f"{quoted(name)} repeats, so the {counted(len(codes), 'row')} are only "
            f"{counted(groups, 'group')}, and at least {least} are needed; collect more, "
            f"{otherwise}"
        )


def find_identifiers(table: Table) -> list[str]:
    """Return the columns that look like a row's number or code. Free text is none."""
    few = table.take(np.arange(0, len(table), -(-len(table) // _EXAMINED_ROWS)))
    keys = {name: column for name, column in few.columns.items() if _is_identifier(name, column)}
    texts = find_text(Table(keys), True) if keys else []
    return [name for name in keys if name not in texts]


def find_counters(table: Table) -> list[str]:
    """Return the identifiers, less any measurement that is named like one: "body_mass_index"."""
    return [name for name in find_identifiers(table) if not _has_fractions(table.columns[name])]


def _has_fractions(column: Column) -> bool:
    return not isinstance(column, Categories) and bool(np.any(np.nan_to_num(column) % 1))


def _is_identifier(name: str, column: Column) -> bool:
    distinct = len(np.unique(column.codes if isinstance(column, Categories) else column))
    if _NAMED_AS_KEY.search(name) and distinct > max(20, len(column) / 100):
        return True
    if isinstance(column, Categories):
        return distinct >= 0.9 * len(column)
    if distinct < len(column) or not np.all(column == np.round(column)):
        return False
    ordered = np.sort(column)
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.all(ordered == column) or ordered[-1] - ordered[0] < 2 * len(column))
