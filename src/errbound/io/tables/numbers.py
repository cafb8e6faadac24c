"""Numbers as people write them: decimal commas, thousands, percent and currency signs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from errbound.data.schema import ColumnSchema
from errbound.errors import InputError
from errbound.io.tables.cells import Cells, Reading

# Missing among numbers. Among words, "NA" and "None" are as good a category as any.
GAPS = frozenset(
    ["na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "\\n", "none", "?", "."]
)
PASS_DECIMAL = "pass --decimal point or --decimal comma"

_CURRENCY = "(?:[A-Z]{0,2}[$¢£¥₩₪₫€₱₴₹₺₽]|EUR|USD|GBP|CHF|JPY)"
_FORMATTED = (
    rf"^(?P<open>\()?(?P<sign>[-+])?(?:(?P<before>{_CURRENCY}) ?(?P<inner>-)?)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9.])?)(?:[eE](?P<power>[-+]?[0-9]{1,4}))?"
    rf" ?(?P<after>%|{_CURRENCY})?(?P<trailing>-)?(?P<close>\))?$"
)


def _digits(mark: str, other: str) -> str:
    groups = "|".join(f"(?:[{sign}][0-9]{{3}})+" for sign in (other, " ", "'"))
    lakhs = "|(?:,[0-9]{2})+,[0-9]{3}" if other == "," else ""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups}{lakhs}))"
    return f"^(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)$"


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_NAMES = {".": "point", ",": "comma"}
_TYPOGRAPHY = {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\xa0": " ", "\u202f": " "}
_PLAINLY = str.maketrans(_TYPOGRAPHY)
_formatted = re.compile(_FORMATTED)
_fits = {mark: re.compile(p) for mark, p in _DIGITS.items()}
_plain = re.compile(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][-+]?[0-9]++)?|[-+]?[iI]nf(inity)?")


class Parsed(NamedTuple):
    """What a column is as numbers or as dates, before it is decided that it is either."""

    values: pl.Series  # null for a gap or a word
    words: pl.Series  # which cells are neither a value nor missing
    guesses: tuple[tuple[str, str], ...] = ()
    settles: tuple[tuple[str, str], ...] = ()  # questions, with the answers for later rows
    doubt: InputError | None = None

    def accepted(self, cells: Cells, name: str) -> pl.Series:
        if self.doubt:
            raise self.doubt
        for guess, about in self.guesses:
            cells.reading.guess(guess, about)
        for question, answer in self.settles:
            cells.reading.settled[name, question] = answer
        return self.values


def looks_numeric(cell: str) -> bool:
    return len(cell) < 400 and bool(_plain.fullmatch(cell) or _marks_of(cell))


def _marks_of(cell: str) -> list[str]:
    match = _formatted.match(cell.translate(_PLAINLY)) if len(cell) < 60 else None
    return [mark for mark in _fits if _fits[mark].match(match["digits"])] if match else []


def file_mark(rows: Sequence[Sequence[str]], delimiter: str) -> str | None:
    """Return the decimal mark that some rows show, or "?" if a point might separate thousands."""
    shown: set[str] = set()
    for column in list(zip(*rows, strict=True))[:200]:
        marked = [cell.strip() for cell in column if "," in cell or "." in cell][:20]
        marks = [_marks_of(cell) for cell in marked if cell.lower() not in GAPS]
        if all(marks):
            shown |= {possible[0] for possible in marks if len(possible) == 1}
    if len(shown) == 1:
        return shown.pop()
    return "?" if shown or delimiter == ";" else None


def parse_numbers(cells: Cells, name: str, texts: pl.Series) -> Parsed:
    """Read `texts`, which stand for the column `name`."""
    reading = cells.reading
    values = texts.cast(pl.Float64, strict=False)
    failed = values.is_null() & texts.is_not_null()
    if texts.dtype != pl.String:
        return Parsed(values.fill_nan(None), failed)
    strange = texts.filter(failed).unique()
    gaps = strange.filter(strange.str.to_lowercase().is_in(GAPS)).sort()
    guesses = tuple(("{} among numbers is missing", gap) for gap in gaps)
    words = failed & ~texts.is_in(gaps.implode()).fill_null(False) if len(gaps) else failed
    known = reading.read_options.mark or reading.settled.get((name, "mark"))
    column = reading.known.get(name)
    stored = column.decimal if column else ""
    in_doubt = (known or reading.mark or ".") != "." or (not known and stored == ",")
    if not in_doubt and not _plainly(strange).str.contains(_FORMATTED).any():
        settles = []
        if known is None and texts.str.contains(".", literal=True).any():
            settles.append(("mark", "."))
        settles.append(("unit", ""))
        return Parsed(values.fill_nan(None), words, guesses, tuple(settles))
    parsed = _parse_formatted(cells, name, texts, known)
    special = values.is_not_null() & ~values.is_finite()
    words = parsed.values.is_null() & texts.is_not_null() & ~special & (words | ~failed)
    values = parsed.values.zip_with(~special, values).fill_nan(None)
    return parsed._replace(values=values, words=words, guesses=guesses + parsed.guesses)


def _plainly(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.replace_many(_TYPOGRAPHY)


def _parse_formatted(cells: Cells, name: str, texts: pl.Series, known: str | None) -> Parsed:
    """Read numbers that have separators, signs of units, or a decimal comma."""
    parts = _plainly(texts).str.extract_groups(_FORMATTED).struct.unnest()
    digits = parts["digits"]
    fits = {mark: digits.str.contains(p).fill_null(False) for mark, p in _DIGITS.items()}
    mark, settled, doubt = _choose_mark(cells, name, digits, fits, known)
    other = "," if mark == "." else "."
    minuses = [pl.col("sign").eq_missing("-"), pl.col("inner", "trailing", "open").is_not_null()]
    percent = pl.col("after").eq_missing("%")
    power = pl.col("power").cast(pl.Int64).fill_null(0) - 2 * percent  # so that 7% is exactly 0.07
    bare = pl.col("digits").str.replace_all(f"[{other} ']", "").str.replace(",", ".", literal=True)
    number = pl.concat_str(bare, pl.lit("e"), power).cast(pl.Float64, strict=False)
    signs = pl.sum_horizontal(minuses)
    sound = pl.lit(fits[mark]) & (pl.col("open").is_null() == pl.col("close").is_null())
    values, units = parts.select(
        value=pl.when(sound & (signs < 2)).then(number * (1 - 2 * signs.cast(pl.Int8))),
        unit=pl.coalesce("before", "after").fill_null(""),
    )
    guesses = []
    if mark == "," and digits.str.contains(",").any() and not cells.reading.read_options.mark:
        guesses.append("decimal commas in {}" + cells.reading.hint("decimal"))
    if digits.filter(fits[mark]).str.contains(f"[{other} ']").any():
        guesses.append("thousands separators in {}" + cells.reading.hint("decimal"))
    if parts["open"].count() or parts["trailing"].count():
        guesses.append("(5) or 5- is negative in {}")
    unit, mixed = _one_unit(cells, name, units, (values != 0).fill_null(False))
    if unit:
        guesses.append("5% is 0.05 in {}" if unit == "%" else "dropped the currency sign in {}")
    signs_seen = "".join(sign for sign in ".," if digits.str.contains(sign, literal=True).any())
    settles: tuple[tuple[str, str], ...] = (("unit", unit), ("signs", signs_seen))
    if settled:
        settles += (("mark", mark),)
    doubt = doubt or mixed
    return Parsed(values, values.is_null(), tuple((g, name) for g in guesses), settles, doubt)


def _choose_mark(
    cells: Cells, name: str, digits: pl.Series, fits: dict[str, pl.Series], known: str | None
) -> tuple[str, bool, InputError | None]:
    """Return the decimal mark, whether any cell depends on it, and why it cannot be trusted."""
    only = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
    either = fits["."] & fits[","] & digits.str.contains("[.,]").fill_null(False)
    shown = [mark for mark in only if only[mark].any()]
    mark = known or max(shown, key=lambda mark: only[mark].sum(), default=None)
    if mark is not None:
        other = "," if mark == "." else "."
        if other not in shown:
            return mark, True, None
        cure = cells.reading.cure(name, "check --decimal", "numbers")
        fault = f"does not fit the decimal {_NAMES[mark]}; correct it, or {cure}"
        fits[mark] |= only[other]  # a number all the same, and no word
        return mark, True, cells.fault(name, int(only[other].arg_true()[0]), fault)
    if not either.any():
        return ".", False, None
    usual = cells.reading.mark
    row = int(either.arg_true()[0])
    column = cells.reading.known.get(name)
    if column and column.decimal:
        mark = _mark_for_model(cells.reading, column, digits.filter(either))
    elif usual in _NAMES:
        mark = usual
    elif not usual and "," not in digits[row]:
        mark = "."
    if mark is not None:
        return mark, True, None
    as_fraction = digits[row].replace(",", ".")
    as_whole = re.sub("[.,]", "", digits[row])
    cure = cells.reading.cure(name, PASS_DECIMAL, "numbers")
    return ".", True, cells.fault(name, row, f"may be {as_fraction} or {as_whole}; {cure}")


def _mark_for_model(reading: Reading, column: ColumnSchema, digits: pl.Series) -> str | None:
    """Settle numbers like 9.500 by the model's mark, unless the file or their size denies it."""
    stored = column.decimal
    shown = reading.shown_mark
    other = "," if stored == "." else "."
    fit = {}
    for mark, thousands in ((stored, other), (other, stored)):
        plain = digits.str.replace_all(f"[{thousands} ']", "").str.replace(",", ".", literal=True)
        fit[mark] = column.far(plain.cast(pl.Float64).to_numpy()).mean() < 0.5
        if column.span and column.span[0] > 0:  # a thousandth of a size is never far from it
            fit[mark] &= plain.cast(pl.Float64).to_numpy().max() > column.span[0] / 30
    familiar = digits.str.contains(f"[{column.signs or stored}]").all()
    if shown == other and not (familiar and shown == reading.first_mark):
        return other if fit[other] or not fit[stored] else None
    if shown == stored:
        return stored
    if fit[other] and not fit[stored]:
        return other if other == "." and not reading.mark and not familiar else None
    return stored if familiar or (fit[stored] and not fit[other]) else None


def _one_unit(
    cells: Cells, name: str, units: pl.Series, counting: pl.Series
) -> tuple[str, InputError | None]:
    """Refuse percentages beside bare numbers, and two currencies. Zero needs no unit."""
    distinct = units.filter(counting).unique(maintain_order=True).to_list()
    if "%" not in distinct:
        distinct = [unit for unit in distinct if unit]
    if len(distinct) > 1:
        row = int((counting & (units == distinct[1])).arg_true()[0])
        fault = "has another unit than the cells above it; write all alike"
        return "", cells.fault(name, row, fault)
    return distinct[0] if distinct else "", None
