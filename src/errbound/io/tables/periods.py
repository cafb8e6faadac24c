"""Months, quarters, weeks and run-together dates, which are rewritten as the day they start on.

A spelling such as 2024Q1 explains itself. One that is also a number, such as 09.2032 or 31012024,
is a date only in a column of times, and only if the whole column is spelt so.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from errbound.errors import InputError
from errbound.io.tables.cells import Cells
from errbound.io.tables.dates import MONTH, MONTHS, ORDERS, PIVOT, is_date
from errbound.io.tables.numbers import GAPS

_YEAR = r"(?P<year>[0-9]{4})"
_ANY_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_SHORT_YEAR = r"(?P<year>[0-9]{2})"
_NAME = rf"(?P<month>{MONTH})"
_MM = r"(?P<month>[0-9]{2})"
_M = r"(?P<month>[0-9]{1,2})"
_DD = r"(?P<day>[0-9]{2})"
_D = r"(?P<day>[0-9]{1,2})"
_CLOCK = r"(?:[t _]?(?P<hour>[0-9]{2}):?(?P<minute>[0-9]{2})(?::?(?P<second>[0-9]{2}))?z?)?"
_GAP = r"[-/.,_' ]{0,2}"

_PERIODS = [
    rf"{_YEAR}(?:[-/_ ]|{_GAP}m){_M}",
    rf"{_M}[-/_ ]{_YEAR}",
    rf"{_NAME}{_GAP}{_YEAR}",
    rf"{_YEAR}{_GAP}{_NAME}",
    rf"{_ANY_YEAR}{_GAP}q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4]){_GAP}{_ANY_YEAR}",
    rf"(?P<quarter>[1-4])q{_GAP}{_ANY_YEAR}",
    rf"{_YEAR}{_GAP}h(?P<half>[12])",
    rf"h(?P<half>[12]){_GAP}{_YEAR}",
    rf"{_YEAR}{_GAP}(?:w|wk|week) ?(?P<week>[0-9]{{1,2}})(?:-?(?P<weekday>[1-7]))?",
    rf"(?:w|wk|week) ?(?P<week>[0-9]{{1,2}}){_GAP}{_YEAR}",
    rf"{_YEAR}-{_MM}-{_DD}/[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}",  # a week, as pandas writes it
    rf"{_D}{_NAME}{_ANY_YEAR}",
]


class _Spelling(NamedTuple):
    """A way to write dates that could be something else."""

    pattern: str
    order: str = ""  # the value of --dates that chooses it over its twin


# The names are stored in models. Of those that fit a column, the earlier ones are preferred. A
# number loses its leading zeros, and a fraction its trailing ones.
_LONG = {
    "yyyymmdd": _Spelling(_YEAR + _MM + _DD + _CLOCK),
    "ddmmyyyy": _Spelling(_D + _MM + _YEAR + _CLOCK, "dmy"),
    "mmddyyyy": _Spelling(_M + _DD + _YEAR + _CLOCK, "mdy"),
    "yyyymm": _Spelling(_YEAR + _MM),
    "mmyyyy": _Spelling(_M + _YEAR),
    "wwyyyy": _Spelling(rf"(?P<week>[0-9]{{1,2}}){_YEAR}"),
    "mm.yyyy": _Spelling(rf"{_M}[.,](?P<cut_year>[0-9]{{1,4}})"),
    "ww.yyyy": _Spelling(r"(?P<week>[0-9]{1,2})[.,](?P<cut_year>[0-9]{1,4})"),
    "yyyy.mm": _Spelling(rf"{_YEAR}[.,](?P<cut_month>0[1-9]|1[0-2]?)"),
    "yyyy.m": _Spelling(rf"{_YEAR}[.,](?P<month>[1-9]|1[0-2])"),
    "yyyym": _Spelling(rf"{_YEAR}(?P<month>[1-9]|1[0-2])"),
}
# With two digits for the year, too much else looks alike for any of these to be taken unasked.
_SHORT = {
    "ddmmyy": _Spelling(_D + _MM + _SHORT_YEAR, "dmy"),
    "mmddyy": _Spelling(_M + _DD + _SHORT_YEAR, "mdy"),
    "yymmdd": _Spelling(rf"(?P<year>[0-9]{{0,2}}?){_M}{_DD}", "ymd"),
    "mmyy": _Spelling(_M + _SHORT_YEAR, "my"),
    "mm.yy": _Spelling(rf"{_M}(?:[.,](?P<cut_short_year>[0-9]{{1,2}}))?", "my"),
    "mm/yy": _Spelling(rf"(?P<month>[0-9]{{1,2}}|{MONTH})[-/' ]{{1,2}}{_SHORT_YEAR}", "my"),
    "yy/mm": _Spelling(rf"{_SHORT_YEAR}[-/ ](?P<month>[0-9]{{1,2}}|{MONTH})", "ymd"),
}
_SPELLINGS = _LONG | _SHORT
_TWINS = [("ddmmyyyy", "mmddyyyy"), ("ddmmyy", "mmddyy", "yymmdd")]
_YEAR_LAST = ("ddmmyyyy", "mmddyyyy", "mmyyyy", "wwyyyy", "mm.yyyy", "ww.yyyy")
_YEARLESS = (  # the day first, or the month
    r"^(?P<first>0?[1-9]|[12][0-9]|3[01])(?P<second>[.,]?(?:0[1-9]|1[0-2])|[.,][1-9])$",
    r"^(?P<first>0?[1-9]|1[0-2])(?P<second>[.,]?(?:0[1-9]|[12][0-9]|3[01])|[.,][1-9])$",
)
_LIKELY_YEARS = range(1900, 2101)
_SAMPLE = 200  # distinct cells, by which most spellings are ruled out
_NEARLY_ALL = 0.9

Moments = dict[str, datetime]  # by the cell's text


def period_starts(texts: pl.Series, spelling: str = "", order: str | None = None) -> pl.Series:
    """Rewrite the periods among dates, and the cells that have `spelling`, as ISO dates.

    A declared `order` of day and month takes the place of the spelling's own.
    """
    patterns = list(_PERIODS)
    if spelling:
        twins = next((twins for twins in _TWINS if spelling in twins), ())
        spelling = next((twin for twin in twins if _SPELLINGS[twin].order == order), spelling)
        if spelling not in _SPELLINGS:
            raise InputError("the model's note on its times is damaged; refit")
        patterns.insert(0, _SPELLINGS[spelling].pattern)
        texts = _without_zero_fraction(texts)
    others = texts.filter(~is_date(texts)).unique()
    starts: dict[str, str] = {}
    for pattern in patterns:
        matching = others.filter(others.str.contains(f"(?i)^(?:{pattern})$"))
        for text, moment in _moments(pattern, matching.to_list()).items():
            starts.setdefault(text, moment.isoformat())
    return texts.replace(starts) if starts else texts


def find_spelling(cells: Cells, name: str, texts: pl.Series) -> str:
    """Return the spelling of a column of times, or "" if it is none of these. Refuse a doubt."""
    texts = _without_zero_fraction(texts)
    distinct = texts.drop_nulls().unique(maintain_order=True)
    distinct = distinct.filter(~distinct.str.to_lowercase().is_in(GAPS))
    long = _readings(_LONG, distinct)
    whole = {
        spelling: moments for spelling, moments in long.items() if len(moments) == len(distinct)
    }
    if whole:
        return _choose_long(cells, name, texts, whole)
    _refuse_misfits(cells, name, texts, distinct, long)
    _refuse_lost_zeros(cells, name, texts, distinct)
    short = _readings(_SHORT, distinct)
    whole = {key: moments for key, moments in short.items() if len(moments) == len(distinct)}
    spelling = _choose_short(cells, name, texts, whole)
    if not spelling:
        _refuse_yearless(cells, name, texts, distinct)
    return spelling


def _without_zero_fraction(texts: pl.Series) -> pl.Series:
    """One gap in a data frame turns 20240131 into 20240131.0."""
    return texts.str.replace(r"^([0-9]+)[.,]0+$", "${1}")


def _readings(spellings: dict[str, _Spelling], distinct: pl.Series) -> dict[str, Moments]:
    """Read the cells by each spelling that suits a fair part of them."""
    sample = distinct.gather_every(len(distinct) // _SAMPLE + 1).to_list()
    readings = {}
    for key, spelling in spellings.items():
        if 4 * len(_moments(spelling.pattern, sample)) <= len(sample):
            continue
        moments = _moments(spelling.pattern, distinct.to_list())
        likely = {text: moment for text, moment in moments.items() if moment.year in _LIKELY_YEARS}
        if likely and not _are_plain_numbers(key, likely):
            readings[key] = likely
    return readings


def _are_plain_numbers(spelling: str, moments: Moments) -> bool:
    """Tell numbers that have a spelling's shape by chance, as 11990 to 12010 or 1.2 and 2.2 do."""
    is_pointed = spelling in ("mm.yyyy", "ww.yyyy")
    if is_pointed and not any(re.search(r"[.,][0-9]{3}", text) for text in moments):
        return True
    if any(re.match(r"0[0-9]", text) for text in moments):
        return False
    if spelling in ("yyyy.mm", "yyyy.m"):  # as against decimal years
        return not any(re.search(r"[.,](0[1-9]|1[12])$", text) for text in moments)
    if spelling == "yyyym":
        return len(set(map(len, moments))) == 1
    if is_pointed:
        return len({re.split("[.,]", text)[0] for text in moments}) == 1
    if spelling in ("mmyyyy", "wwyyyy"):
        return len({text[:-4] for text in moments}) == 1
    return False


def _choose_long(cells: Cells, name: str, texts: pl.Series, readings: dict[str, Moments]) -> str:
    first = next(iter(readings))
    if first == "yyyy.m":
        _require_october(cells, name, texts)
    if first != "ddmmyyyy" or "mmddyyyy" not in readings:
        return first
    declared = cells.reading.read_options.dates
    if declared in ("dmy", "mdy"):
        return "ddmmyyyy" if declared == "dmy" else "mmddyyyy"
    for text, moment in readings["ddmmyyyy"].items():
        if moment != readings["mmddyyyy"][text]:
            cure = cells.reading.cure(name, "pass --dates dmy or mdy", "dates")
            raise _fault(cells, name, texts, text, f"may be day first or month first; {cure}")
    return first


def _require_october(cells: Cells, name: str, texts: pl.Series) -> None:
    """Refuse 2024.1 beside 2024.2 and 2024.11, if 2024.10 has lost its zero."""
    januaries = texts.filter(texts.str.contains(r"[.,]1$"))
    if len(januaries) and not texts.str.contains(r"[.,]10$").any():
        words = "may be January or October; write the months as 2024-01"
        raise _fault(cells, name, texts, januaries[0], words)


def _refuse_misfits(
    cells: Cells, name: str, texts: pl.Series, distinct: pl.Series, readings: dict[str, Moments]
) -> None:
    """Refuse dates that end in their year, where a slip would leave them to sort as numbers."""
    if not any(spelling in readings for spelling in _YEAR_LAST):
        return
    dates = {text for moments in readings.values() for text in moments}
    if len(dates) < min(_NEARLY_ALL * len(distinct), len(distinct) - 1):
        return
    usual = max(readings, key=lambda spelling: len(readings[spelling]))
    misfit = next(text for text in distinct if text not in readings[usual])
    cure = f"correct it, or pass {cells.reading.naming('numeric', name)} if these are numbers"
    raise _fault(cells, name, texts, misfit, f"is not a date as {usual}, unlike the rest; {cure}")


def _refuse_lost_zeros(cells: Cells, name: str, texts: pl.Series, distinct: pl.Series) -> None:
    """Refuse weeks such as 2024.1 and 2024.10, which are one number."""
    if not distinct.str.contains(r"^(19|20)[0-9]{2}\.[1-5]?[0-9]$").all():
        return
    tenths = distinct.filter(distinct.str.ends_with("0"))
    twice = tenths.filter(tenths.str.head(-1).is_in(distinct.implode()))
    if len(twice):
        words = f"and {twice[0][:-1]} are one number; if they are weeks, write them as 2024-W01"
        raise _fault(cells, name, texts, twice[0], words)


def _choose_short(cells: Cells, name: str, texts: pl.Series, readings: dict[str, Moments]) -> str:
    """Take a year of two digits where it is declared. Refuse where it would change the order."""
    readings = {key: moments for key, moments in readings.items() if _are_few_years(moments)}
    doubtful = [spelling for spelling, moments in readings.items() if _reorders(moments)]
    if not doubtful:
        return ""
    declared = cells.reading.read_options.dates
    accepted = {declared, "my"} if declared in ("dmy", "mdy") else {declared}
    for spelling in readings:
        if _SHORT[spelling].order in accepted:
            return spelling
    orders = dict.fromkeys(_SHORT[spelling].order for spelling in readings)
    options = " or ".join(order if order in ORDERS else "dmy" for order in orders)
    cure = cells.reading.cure(name, f"pass --dates {options} if so", "dates if so")
    text = next(iter(readings[doubtful[0]]))
    if _as_number(text) is not None:
        cure += f", or pass {cells.reading.naming('numeric', name)} if it is a number"
    words = f"may be a date as {' or '.join(readings)}, with two digits for the year; {cure}"
    raise _fault(cells, name, texts, text, words)


def _refuse_yearless(cells: Cells, name: str, texts: pl.Series, distinct: pl.Series) -> None:
    """Refuse days and months with no year, as 31.01 and 01.02, which have no order."""
    if any(_are_yearless(distinct, pattern) for pattern in _YEARLESS):
        cure = f"add the year, or pass {cells.reading.naming('numeric', name)} if it is a number"
        words = f"may be a day and a month with no year; {cure}"
        raise _fault(cells, name, texts, distinct[0], words)


def _are_yearless(distinct: pl.Series, pattern: str) -> bool:
    if not len(distinct) or not distinct.str.contains(pattern).all():
        return False
    parts = distinct.str.extract_groups(pattern).struct.unnest()
    firsts = sorted(set(parts["first"].cast(pl.Int64)))
    seconds = parts["second"]
    are_tenths = seconds.str.contains("^[.,].$").all()
    are_in_order = firsts[-1] - firsts[0] + 1 == len(firsts) < 28  # as the years of 2401 and 24.01
    return not (are_tenths or are_in_order or seconds.n_unique() == 1)


def _are_few_years(moments: Moments) -> bool:
    """Tell years from the last two digits of a count, which run through all the hundred."""
    if any(_as_number(text) is None for text in moments):
        return True
    years = sorted({moment.year % 100 for moment in moments.values()})
    gaps = [later - earlier for earlier, later in pairwise([*years, years[0] + 100])]
    return max(gaps) > 50 and (len(years) == 1 or min(gaps) < 5)


def _reorders(moments: Moments) -> bool:
    """Tell whether the cells are in another order as dates than as numbers."""
    numbers = []
    for text in sorted(moments, key=moments.__getitem__):
        number = _as_number(text)
        if number is None:
            return True
        numbers.append(number)
    is_short_count = all(n.is_integer() for n in numbers) and max(numbers) - min(numbers) < 100
    return numbers != sorted(numbers) and not is_short_count


def _as_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"[0-9]+([.,][0-9]+)?", text) else None


def _fault(cells: Cells, name: str, texts: pl.Series, text: str, words: str) -> InputError:
    return cells.fault(name, int((texts == text).arg_true()[0]), words)


def _moments(pattern: str, texts: Sequence[str]) -> Moments:
    """Return the start of each text that has the pattern, and names a day that exists."""
    compiled = re.compile(pattern, re.IGNORECASE)
    moments = {}
    for text in texts:
        match = compiled.fullmatch(text)
        if match is None:
            continue
        try:
            moments[text] = _start(match.groupdict())
        except (ValueError, OverflowError):
            continue
    return moments


def _start(parts: dict[str, str | None]) -> datetime:
    def number(part: str, default: int) -> int:
        return int(parts.get(part) or default)

    year = _year(parts)
    if "week" in parts:
        return _week_start(year, number("week", 0)) + timedelta(days=number("weekday", 1) - 1)
    clock = (number("hour", 0), number("minute", 0), number("second", 0))
    return datetime(year, _month(parts), number("day", 1), *clock)


def _week_start(year: int, week: int) -> datetime:
    """Return an ISO week's Monday. Other calendars' weeks 0 and 53 are kept in their order."""
    if week == 0:
        return datetime.fromisocalendar(year, 1, 1) - timedelta(days=1)
    if week == 53:
        latest = datetime.fromisocalendar(year + 1, 1, 1) - timedelta(days=2)
        return min(datetime.fromisocalendar(year, 52, 1) + timedelta(weeks=1), latest)
    return datetime.fromisocalendar(year, week, 1)


def _year(parts: dict[str, str | None]) -> int:
    if "cut_year" in parts:
        return int((parts["cut_year"] or "").ljust(4, "0"))
    if "cut_short_year" in parts:
        digits = (parts["cut_short_year"] or "").ljust(2, "0")
    else:
        digits = parts["year"] or "0"
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < PIVOT else 1900)


def _month(parts: dict[str, str | None]) -> int:
    if "quarter" in parts:
        return 3 * int(parts["quarter"] or 0) - 2
    if "half" in parts:
        return 6 * int(parts["half"] or 0) - 5
    if "cut_month" in parts:
        return int((parts["cut_month"] or "").ljust(2, "0"))
    month = parts["month"] or ""
    return int(month) if month.isdecimal() else MONTHS.index(month[:3].lower()) + 1
