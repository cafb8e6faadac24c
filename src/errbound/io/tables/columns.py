"""From cells to typed columns, for a file and for the strings of a data frame alike.

A column that could be of either type is never guessed.
"""

import msgspec
import numpy as np
import polars as pl

from errbound.arrays import Floats
from errbound.data.grouping import find_group
from errbound.data.schema import ColumnSchema, Type
from errbound.data.table import Categories, Column, numbers_among
from errbound.data.units import thousandths, unit_doubt
from errbound.errors import InputError
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dates import (
    any_dates,
    looks_like_date,
    parse_dates,
    parse_durations,
)
from errbound.io.tables.numbers import GAPS, PASS_DECIMAL, Parsed, looks_numeric, parse_numbers
from errbound.io.tables.periods import find_spelling, period_starts
from errbound.wording import quoted

_BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MAYBE_A_VALUE = r"(?i)^(\W*|[a-z]{0,9}\W+|eur|usd|gbp|chf|jpy)\d|^[-+]?inf"
_WITH_A_UNIT = r"^[-+]?[0-9][0-9.,]* ?([^0-9]{1,8})$"
_FEW_VALUES = 10


def infer_column(cells: Cells, name: str) -> tuple[Column, Type]:
    """Read a whole column as what it plainly is."""
    kind = cells.reading.kinds.get(name)
    if kind:
        return read_column(cells, name, kind), kind
    texts = present(cells, name)
    if texts.dtype != pl.String or not texts.count():
        return read_column(cells, name, "numeric"), "numeric"
    as_categories = None
    if not texts.head(100).cast(pl.Float64, strict=False).count():
        as_categories = categories(texts)
        if are_words(pl.Series(as_categories.levels)):
            return as_categories, "categorical"
    parsed, kind_read = _numbers_or_dates(cells, name, texts)
    as_text = cells.reading.naming("categorical", name)
    if kind_read == "numeric" and _are_codes(texts, parsed):
        if not cells.reading.from_frame:  # where a string is no surprise
            cells.reading.guess("leading zeros make {} categorical (--numeric)", name)
    elif not parsed.words.any() and (parsed.values.count() or parsed.doubt):
        return _finite(cells, name, parsed.accepted(cells, name)), kind_read
    elif parsed.words.any():
        _refuse_strays(cells, name, texts, parsed, kind_read, as_text)
    return as_categories or categories(texts), "categorical"


def read_column(cells: Cells, name: str, kind: Type) -> Column:
    """Read a column, or a batch of it, as `kind`."""
    texts = present(cells, name)
    if kind in ("categorical", "text"):
        return categories(texts.cast(pl.String))
    if kind != "date" and texts.dtype == pl.Float64:
        return _finite(cells, name, texts)
    if kind == "date":
        parsed = _dates(cells, name, _period_starts(cells, name, texts.cast(pl.String)))
    else:
        parsed = as_numbers(cells, name, texts)
        unread = parsed.words.any() and not parsed.values.count()
        if kind == "quantity" and unread and any_dates(texts):
            parsed = _dates(cells, name, texts)
        if kind in ("duration", "quantity") and parsed.words.any() and not parsed.values.count():
            parsed = parse_durations(texts, _gaps(texts))
    if parsed.words.any():
        wanted = kind if kind in ("date", "duration") else "number"
        cure = "correct it, or make it missing"
        if not cells.reading.from_frame:
            cure = "correct it, leave the cell empty, or pass --na if it means missing"
        raise cells.fault(name, _first(parsed.words), f"is not a {wanted}, as needed here; {cure}")
    return _finite(cells, name, parsed.accepted(cells, name))


def infer_feature(cells: Cells, name: str, as_source: Categories | None) -> tuple[Column, Type]:
    """Infer a column's type, but read as categories a group that fits none.

    Identifiers may look like numbers with a stray word, or like dates in an unknown order.
    `as_source` has the column's names, if it could be the group.
    """
    try:
        return infer_column(cells, name)
    except InputError:
        if as_source is None or find_group({name: as_source}) is None:
            raise
    return read_column(cells, name, "categorical"), "categorical"


def read_times(cells: Cells, name: str) -> tuple[Floats, Type]:
    """Read the column that orders the rows in time, as dates, periods or plain numbers."""
    kind = _kind_of_times(cells, name)
    times = read_column(cells, name, kind)
    assert not isinstance(times, Categories)
    return times, kind


def _kind_of_times(cells: Cells, name: str) -> Type:
    declared = cells.reading.kinds.get(name)
    if declared in ("date", "duration"):
        return declared
    texts = present(cells, name).cast(pl.String)
    if any_dates(texts):
        return "date"
    spelling = find_spelling(cells, name, texts)
    if spelling:
        cells.reading.settled[name, "spelling"] = spelling
        hint = cells.reading.hint("numeric")
        cells.reading.guess(f"the times in {{}} are written as {spelling}{hint}", name)
        return "date"
    first = texts.filter(~_gaps(texts)).drop_nulls().first()
    return "numeric" if first is None or looks_numeric(str(first)) else "date"


def _period_starts(cells: Cells, name: str, texts: pl.Series) -> pl.Series:
    reading = cells.reading
    spelling = reading.settled.get((name, "spelling"), "")
    if name in reading.known:
        spelling = reading.known[name].spelling
    return period_starts(texts, spelling, reading.read_options.dates)


def schema_of(cells: Cells, name: str, column: Column, kind: Type) -> ColumnSchema:
    """Record what was declared or worked out while a whole column was read as `kind`."""
    options = cells.reading.read_options
    settled = cells.reading.settled
    schema: dict[str, object] = {"name": name, "type": kind}
    if kind == "date":
        schema["order"] = options.dates or settled.get((name, "order"), "")
        schema["declared"] = bool(options.dates)
        schema["spelling"] = settled.get((name, "spelling"), "")
    elif not isinstance(column, Categories):
        has_fractions = any((np.floor(part) < part).any() for part in _in_parts(column))
        pointed = "." if has_fractions else ""
        schema["decimal"] = options.mark or settled.get((name, "mark"), pointed)
        schema["signs"] = settled.get((name, "signs"), pointed)
        schema["unit"] = settled.get((name, "unit"), "")
    return msgspec.convert(schema, ColumnSchema)


def _in_parts(values: Floats) -> list[Floats]:
    """Split values so that a look at each needs no fresh memory, and can stop early."""
    return np.array_split(values, len(values) // 2**15 + 1)


def read_known(cells: Cells, name: str, known: ColumnSchema) -> Column:
    """Read a column, or a batch of it, as a model read its own."""
    cells.reading.known[name] = known
    cells.reading.settled.pop((name, "unit"), None)
    column = read_column(cells, name, known.type)
    if isinstance(column, Categories):
        return column
    unit = cells.reading.settled.get((name, "unit"), "")
    doubt = unit_doubt(known, column, unit, cells.columns[name].dtype != pl.String)
    if doubt:
        raise InputError(f"{cells.reading.path}: column {quoted(name)} {doubt}")
    undeclared = cells.reading.delimited and not cells.reading.read_options.mark
    row = thousandths(known, column) if undeclared else None
    if row is not None:
        cure = cells.reading.cure(name, PASS_DECIMAL, "numbers")
        raise InputError(
            f"{cells.place(name, row)}: {column[row]:.3f} may be {1000 * column[row]:.0f}, like "
            f"the values that the model was fitted to; {cure}"
        )
    if known.unit == "%" and not unit and np.nan_to_num(column).any():
        cells.reading.guess("0.05 is 5% in {}, which held percentages", name)
    return column


def require_one_order(reading: Reading) -> None:
    """Refuse dates that were taken in the model's order, if others in the file are in another."""
    assumed = [name for name in reading.known if (name, "assumed") in reading.settled]
    if not assumed:
        return
    for name, known in reading.known.items():
        order = reading.settled.get((name, "order"))
        if known.order and order not in (None, known.order):
            raise InputError(
                f"{reading.path}: the dates in {quoted(name)} are in another order than when the "
                f"model was fitted, so those in {quoted(assumed[0])} may be too; pass --dates "
                f"{order} if so"
            )


def as_numbers(cells: Cells, name: str, texts: pl.Series) -> Parsed:
    """Read a column that is known to hold numbers, where yes and true can only mean 1."""
    parsed = parse_numbers(cells, name, texts)
    if parsed.words.any():
        digits = texts.str.to_lowercase().replace_strict(_BOOLEANS, default=None)
        if digits.count():
            return parse_numbers(cells, name, digits.zip_with(digits.is_not_null(), texts))
    return parsed


def present(cells: Cells, name: str) -> pl.Series:
    """Make the --na words missing, and any other spelling of those that are numbers."""
    column = cells.columns[name]
    reading = cells.reading
    for word in reading.read_options.na:
        matches = column.cast(pl.String) == word if column.dtype == pl.String else None
        for number in numbers_among([word]):
            plain = column.str.replace(",", ".") if _has_commas(cells, name) else column
            same = plain.cast(pl.Float64, strict=False).eq_missing(number)
            matches = same if matches is None else matches | same
        if matches is not None and matches.any():
            reading.na_seen.add(word)
            column = column.set(matches.fill_null(False), None)
    return column


def categories(texts: pl.Series) -> Categories:
    """Number the texts in order of first appearance. Most levels show early, which saves a pass."""
    levels = texts.head(5000).drop_nulls().unique(maintain_order=True)
    codes = texts.cast(pl.Enum(levels), strict=False)
    if codes.null_count() > texts.null_count():
        later = texts.filter(codes.is_null()).drop_nulls().unique(maintain_order=True)
        levels = pl.concat([levels, later])
        codes = texts.cast(pl.Enum(levels))
    numbered = codes.to_physical().cast(pl.Int32).fill_null(-1)
    return Categories(numbered.to_numpy(writable=True), tuple(levels.to_list()))


def are_words(levels: pl.Series) -> bool:
    """Tell quickly that no level is a number or a date, or starts as one does."""
    suspects = levels.filter(levels.str.contains(_MAYBE_A_VALUE))
    return len(suspects) <= 1000 and all(
        text[0].isalpha()
        and text.isascii()
        and not looks_numeric(text)
        and not looks_like_date(text)
        for text in suspects
    )


def _has_commas(cells: Cells, name: str) -> bool:
    mark = cells.reading.read_options.mark or cells.reading.mark
    return mark == "," and cells.columns[name].dtype == pl.String


def _numbers_or_dates(cells: Cells, name: str, texts: pl.Series) -> tuple[Parsed, Type]:
    parsed = parse_numbers(cells, name, texts)
    if parsed.words.any() and any_dates(texts.filter(parsed.words).head(1000)):
        dates = _dates(cells, name, texts)
        if dates.values.count() > parsed.values.count():
            return dates, "date"
    return parsed, "numeric"


def _dates(cells: Cells, name: str, texts: pl.Series) -> Parsed:
    return parse_dates(cells, name, texts, _gaps(texts))


def _gaps(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(GAPS).fill_null(False)


def _are_codes(texts: pl.Series, parsed: Parsed) -> bool:
    if parsed.words.any() or not texts.str.starts_with("0").any():
        return False
    numbers = texts.filter(parsed.values.is_not_null())
    return bool(numbers.str.contains(r"^0\d+$").any() and not numbers.str.contains("[-.,]").any())


def _refuse_strays(
    cells: Cells, name: str, texts: pl.Series, parsed: Parsed, kind: Type, as_text: str
) -> None:
    """Refuse a column of numbers that a few words would turn into categories."""
    row = _first(parsed.words)
    words = texts.filter(parsed.words)
    values = parsed.values.drop_nulls()
    distinct = words.unique()
    noun = "date" if kind == "date" else "number"
    if len(distinct) > _FEW_VALUES:
        units = distinct.str.extract(_WITH_A_UNIT)
        if not units.null_count() and units.n_unique() == 1:
            cure = f"remove the unit {quoted(units[0].strip())} from the cells, or pass {as_text}"
            raise cells.fault(name, row, f"is not a plain number; {cure}")
    varied = values.n_unique() > _FEW_VALUES
    few = len(words) <= max(1, len(values) / 10) or len(distinct) <= 2
    lone = len(values) >= 20 and len(words) <= max(1, len(values) / 200)
    if (few and varied) or lone:
        parts = texts[row].split()
        if len(parts) == 2 and all(map(looks_numeric, parts)):
            raise cells.fault(name, row, "is two numbers, so a delimiter is missing; mend the line")
        as_missing = cells.reading.naming("na", texts[row])
        cure = f"correct it, pass {as_missing} if it means missing, or pass {as_text}"
        raise cells.fault(name, row, f"is not a {noun}, unlike the rest; {cure}")
    if varied and len(values) > len(words):
        hint = cells.reading.hint("na")
        cells.reading.guess("words among the numbers make {} categorical" + hint, name)


def _first(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])


def _finite(cells: Cells, name: str, numbers: pl.Series) -> Floats:
    parts = [part.to_numpy() for part in numbers.get_chunks()]
    values: Floats = np.concatenate([np.empty(0), *parts])
    if np.isinf(values).any():
        cure = "replace it with a number, or leave the cell empty"
        raise cells.fault(name, int(np.isinf(values).argmax()), f"is infinite; {cure}")
    return values
