"""Dates and times, as seconds since 1970 in UTC, which is how a data frame's are taken."""

import re

import polars as pl

from errbound.io.tables.cells import Cells
from errbound.io.tables.numbers import Parsed

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_PATTERN = (
    rf"(?i)^(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{MONTH})(?P<one>[-/.]|\.? )"
    rf"(?P<b>[0-9]{{1,2}}|{MONTH})(?P<two>[-/.]|[.,]? )(?P<c>[0-9]{{4}}|[0-9]{{1,2}})"
    r"(?:(?:T|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-6][0-9](?:[.,][0-9]{1,9})?))? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT|(?P<east>[-+][0-9]{2}):?(?P<more>[0-9]{2})?)?)?$"
)
_DURATION = (
    r"^(?:(?P<days>-?[0-9]{1,9}) days?,? ?\+?)?"
    r"(?:(?P<hours>[0-9]{1,9}):(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?)?$"
)
_pattern = re.compile(_PATTERN)
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
PIVOT = 69  # as POSIX has it: 69 is 1969, and 68 is 2068


def looks_like_date(cell: str) -> bool:
    return bool(_pattern.match(cell))


def is_date(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_PATTERN)


def any_dates(texts: pl.Series) -> bool:
    return texts.dtype == pl.String and bool(is_date(texts).any())


def parse_dates(cells: Cells, name: str, texts: pl.Series, gaps: pl.Series) -> Parsed:
    """Take the order that reads the most cells. If two do, and differ, that is a doubt."""
    reading = cells.reading
    parts = texts.str.to_lowercase().str.extract_groups(_PATTERN).struct.unnest()
    known = reading.read_options.dates or reading.settled.get((name, "order"))
    days = {order: _days(parts, order, bool(known)) for order in ([known] if known else ORDERS)}
    column = reading.known.get(name)
    usual = column.order if column else ""
    if column and column.declared and usual and not known:
        days[usual] = _days(parts, usual, declared=True)
    most = max(dates.count() for dates in days.values())
    order, *rivals = [order for order, dates in days.items() if dates.count() == most]
    doubt = None
    settles: tuple[tuple[str, str], ...] = ()
    if rivals and usual in (order, *rivals):
        if not any(days[usual].ne_missing(days[o]).any() for o in (order, *rivals)):
            rivals = [rival for rival in (order, *rivals) if rival != usual]
        else:
            rivals = []
            settles = (("assumed", usual),)
        order = usual
    for rival in rivals:
        differ = days[order].ne_missing(days[rival])
        if differ.any() and not doubt:
            cure = reading.cure(name, f"pass --dates {order} or {rival}", "dates")
            fault = f"may be {ORDERS[order]} or {ORDERS[rival]}; {cure}"
            doubt = cells.fault(name, int(differ.arg_true()[0]), fault)
    values = days[order].cast(pl.Int64) * 86_400.0 + _seconds(parts)
    mattered = not rivals and not known
    guesses = ["dates in {}"]
    if mattered:
        guesses = [f"dates in {{}} are {ORDERS[order]}{reading.hint('dates')}"]
    if ((parts["a"].str.len_bytes() != 4) & (parts["c"].str.len_bytes() < 4)).any():
        guesses.append(f"years of two digits in {{}} run from 19{PIVOT} to 20{PIVOT - 1}")
    words = values.is_null() & texts.is_not_null() & ~gaps
    if mattered:
        settles += (("order", order),)
    return Parsed(values, words, tuple((guess, name) for guess in guesses), settles, doubt)


def parse_durations(texts: pl.Series, gaps: pl.Series) -> Parsed:
    """Read lengths of time and times of day, as data frames write them, into seconds."""
    parts = texts.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64)
    clock = 3600 * parts["hours"] + 60 * parts["minutes"] + parts["seconds"].fill_null(0)
    values = (86_400 * parts["days"].fill_null(0) + clock).fill_null(86_400 * parts["days"])
    return Parsed(values, values.is_null() & texts.is_not_null() & ~gaps)


def _days(parts: pl.DataFrame, order: str, declared: bool) -> pl.Series:
    """Apply `order` to the dates that do not show their own, by a long year or a month's name."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    separator = pl.col("one")
    named_first = a.str.contains("[a-z]")
    named_second = b.str.contains("[a-z]")
    long_first = a.str.contains("^[0-9]{4}")
    long_last = c.str.len_bytes() == 4
    may_be_day_first = (long_last & (order != "mdy")) | (not declared)
    # Dots are used only with the day first; and 1.2.3 is a version, and 1 2 3 a list.
    cell_order = (
        pl.when(long_first)
        .then(pl.lit("ymd"))
        .when(named_first)
        .then(pl.lit("mdy"))
        .when((named_second | (separator == ".")) & may_be_day_first)
        .then(pl.lit("dmy"))
        .when(named_second & (order == "mdy"))
        .then(pl.lit("dmy"))
        .otherwise(pl.lit(order))
    )
    padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
    numeric = (separator == pl.col("two")) & ~separator.str.contains(" ")
    numeric &= long_first | long_last | padded | (separator == "/")
    unlikely = (cell_order == "ymd") & ~long_first & (separator == "/") & (not declared)
    year = pl.when(cell_order == "ymd").then(a).otherwise(c)
    month = pl.when(cell_order == "mdy").then(a).otherwise(b).str.slice(0, 3)
    day = pl.when(cell_order == "ymd").then(c).when(cell_order == "mdy").then(b).otherwise(a)
    number = year.cast(pl.Int32, strict=False)
    century = pl.when(year.str.len_bytes() == 2).then(1900 + 100 * (number < PIVOT).cast(pl.Int32))
    full = pl.when(year.str.len_bytes() == 4).then(number).otherwise(century + number)
    month = month.replace(MONTHS, [str(place) for place in range(1, 13)])
    text = pl.concat_str(full, month, day, separator="-")
    iso = long_first & (separator == "-") & (b.str.len_bytes() == 2) & (c.str.len_bytes() == 2)
    plausible = full.is_between(1000, 9999) | (iso & (full > 0))  # databases write 0001-01-01
    sound = (named_first | named_second | numeric) & ~unlikely & plausible
    sound &= day.str.len_bytes() <= 2
    return parts.select(pl.when(sound).then(text).str.to_date("%Y-%m-%d", strict=False)).to_series()


def _seconds(parts: pl.DataFrame) -> pl.Series:
    """Return the time of day in UTC, or null if there is no such time."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = number("hour")
    sound = hour <= pl.when(half.is_null()).then(24).otherwise(12)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    west = pl.col("east").str.starts_with("-").fill_null(False).cast(pl.Int8)
    zone = 60 * number("east") + number("more") * (1 - 2 * west)
    seconds = 60 * (60 * hour + number("minute") - zone) + number("second")
    return parts.select(pl.when(sound).then(seconds)).to_series()
