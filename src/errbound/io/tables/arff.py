"""Weka's ARFF, dense and sparse. Its header declares each column's type and categories."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from errbound.data.table import numbers_among
from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.io.tables import cells
from errbound.io.tables.cells import Reading, column_names, require_width
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.dates import looks_like_date
from errbound.io.tables.sparse import Entries, SparseRows, first_repeat
from errbound.io.text import read_lines
from errbound.wording import counted, listed, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(\S.*)", re.IGNORECASE)
_LEVELS = re.compile(rf"\{{((?>(?<![^\s,{{])(?:{_QUOTED})|.)*?)\}}[\s,;]*+(?:%.*)?")
_DATE = re.compile(rf"date\s*+({_QUOTED}|[^%]*+)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+({_QUOTED}|(?!['\"])[^,%]*+)\s*+(,|%|$)")
_WORD = re.compile(rf"{_QUOTED}|%.*|[^\s,%]++")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
Lines = Iterator[tuple[int, str]]

_ENTRY = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^\s,{{}}]++)\s*+(,|}}\s*+(?:%.*)?$)")
_WEIGHT = re.compile(r",\s*+\{\s*+([\d.]++)\s*+\}$")

_PIECE = re.compile(r"''|'(?:[^']|'')*+'|([A-Za-z])\1*+|.")
# The strptime directive for a letter that is written once, twice, and so on.
_FIELDS = {"y": "YyY", "Y": "YyY", "M": "mmbB", "L": "mmbB", "E": "aaaA", "d": "d", "D": "j"}
_FIELDS |= {"H": "H", "h": "I", "a": "p", "m": "M", "s": "S", "S": "f"}
_FIELDS |= {"z": "z", "Z": "z", "X": "z"}


class Attribute(NamedTuple):
    """A column, as the header declares it."""

    name: str
    kind: str  # numeric, nominal, string or date
    levels: tuple[str, ...] = ()
    allowed: frozenset[str] = frozenset()  # the levels, whether or not spaces part them
    pattern: str = ""  # of a date
    as_iso: Callable[[str], str | None] | None = None

    @property
    def holds_numbers(self) -> bool:
        """Tell whether every value is a number, and 0 where a sparse row lists none."""
        plain = self.levels[:1] == ("0",) and len(numbers_among(self.levels)) == len(self.levels)
        return self.kind == "numeric" or plain

    @property
    def unlisted(self) -> str | None:
        """What a sparse row means by leaving out a value that is no number: Weka's value 0."""
        return "1970-01-01" if self.kind == "date" else next(iter(self.levels), None)


def _read_header(reading: Reading, lines: Lines) -> list[Attribute]:
    attributes: list[Attribute] = []
    for line, text in lines:
        keyword = re.split(r"[\s%]", text)[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        if keyword == "@relation":
            continue
        match = _ATTRIBUTE.fullmatch(text)
        if not match:
            raise InputError(f"{reading.at(line)} is not `@attribute NAME TYPE`; mend the line")
        name = _unquoted(match[1]) or match[1]
        attributes.append(_attribute(name, match[2], f"{reading.at(line)}, column {quoted(name)}"))
        require_width(reading, len(attributes), limits.SPARSE_COLUMNS)
    raise InputError(f"{reading.path} ends before its @data line; get a fresh copy")


def _attribute(name: str, declared: str, place: str) -> Attribute:
    kind = re.split(r"""[\s%\[('"]""", declared)[0].lower()
    if kind.startswith("{") and "}" in declared:
        match = _LEVELS.fullmatch(declared)
        inside = match[1] if match else declared[1 : declared.rindex("}")]
        spaced = _words(inside)
        parted = [cell for cell in _cells_of(inside) or () if cell]
        levels = _levels(parted if len(parted) > 1 else spaced)
        return Attribute(name, "nominal", levels, frozenset(_levels([*spaced, *parted])))
    if kind in ("numeric", "real", "integer", "string"):
        return Attribute(name, kind if kind == "string" else "numeric")
    match = _DATE.match(declared)
    if kind != "date" or not match:
        raise InputError(
            f"{place}: {quoted(declared)} is no type of a plain column; give numeric, string, "
            "date or {a,b}"
        )
    pattern = _unquoted(match[1])
    if not pattern or "%" in pattern:  # none, or not one of Java's
        return Attribute(name, "date")
    try:
        return Attribute(name, "date", pattern=pattern, as_iso=date_reader(pattern))
    except KeyError as letter:
        raise InputError(
            f"{place}: the letter {letter} in the date pattern {quoted(pattern)} cannot be read; "
            "write the dates as yyyy-MM-dd, or declare a string"
        ) from None


def _levels(written: list[str]) -> tuple[str, ...]:
    return tuple(level for level in map(_unquoted, written) if level is not None)


def _unquoted(word: str) -> str | None:
    word = word.strip()
    if len(word) > 1 and word[0] in "'\"":
        return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), word[1:-1]).strip()
    return None if word == "?" else word


def _words(text: str) -> list[str]:
    """Split as Weka does, at commas and spaces alike."""
    return [word for word in _WORD.findall(text) if word[0] != "%"]


def _cells_of(text: str) -> list[str] | None:
    """Split at commas alone. Return None if a quote does not end its cell."""
    cells = []
    at = 0
    while match := _CELL.match(text, at):
        cells.append(match[1].strip())
        if match[2] != ",":
            return cells
        at = match.end()
    return None


def open_table(reading: Reading, content: Content, expected: Sequence[str]) -> Dataset:
    def lines() -> Lines:
        for line, text in read_lines(content, reading.guesses, reading.read_options.encoding):
            text = text.strip()
            if text and text[0] != "%":
                yield line, text if text.isascii() else unicodedata.normalize("NFC", text)

    opening = lines()
    attributes = _read_header(reading, opening)
    is_sparse = next(opening, (0, ""))[1].startswith("{")
    most = limits.SPARSE_COLUMNS if is_sparse else limits.COLUMNS
    names = column_names(reading, [attribute.name for attribute in attributes], most)
    reading.mark = "."
    for name, attribute in zip(names, attributes, strict=True):
        if attribute.kind != "date":
            reading.kinds[name] = "numeric" if attribute.kind == "numeric" else "categorical"

    def entries() -> Iterator[Entries]:
        rest = lines()
        _read_header(reading, rest)
        step = 2000 if is_sparse else max(cells.BATCH_CELLS // 4 // len(names), 1)
        while batch := list(islice(rest, step)):
            yield _entries(reading, attributes, batch)

    places = {name: place for place, name in enumerate(names)}
    unlisted = {
        place: attribute.unlisted
        for place, attribute in enumerate(attributes)
        if not attribute.holds_numbers
    }
    rows = SparseRows(reading, entries, places.get, len(names), 0, names, unlisted)
    return Dataset(
        reading, names, rows.source, target=names[-1], sparse=rows if is_sparse else None
    )


def _dense(reading: Reading, line: int, text: str, width: int) -> list[str | None]:
    """Return the values of a row that lists every column."""
    if "'" not in text and '"' not in text and "%" not in text:
        values = [None if word == "?" else word for word in map(str.strip, text.split(","))]
    else:
        values = [*map(_unquoted, _cells_of(text) or ())]
    if len(values) == width:
        return values
    if len(values) > width == len(values) - values.count(""):  # ARFF writes a gap as ?
        reading.guess_at("passed over doubled commas, as Weka does", line, "mend them if not")
        return [value for value in values if value != ""]
    spaced = _words(text)
    closed = all(word[0] not in "'\"" or re.fullmatch(_QUOTED, word) for word in spaced)
    if closed and len(values) < width == len(spaced):
        return [*map(_unquoted, spaced)]
    if not values and not (closed and "," not in text):
        raise InputError(
            f"{reading.at(line)} has an unclosed quote, or text after one; mend the line"
        )
    raise InputError(
        f"{reading.at(line)} has {counted(len(values if len(values) > 1 else spaced), 'value')} "
        f"where the header declares {width:,}; mend the line"
    )


def _listed(reading: Reading, line: int, text: str, width: int) -> list[tuple[int, str | None]]:
    """Return the index and value of each entry of a sparse row."""
    pairs: list[tuple[int, str | None]] = []
    if "".join(text.split()) == "{}":
        return pairs
    at = 1
    while match := _ENTRY.match(text, at):
        if int(match[1]) >= width:
            break
        pairs.append((int(match[1]), _unquoted(match[2])))
        if match[3] != ",":
            return pairs
        at = match.end()
    raise InputError(
        f"{reading.at(line)} is not {{INDEX VALUE, ...}} with indices from 0 to {width - 1:,}; "
        "mend the line"
    )


def _entries(
    reading: Reading, attributes: Sequence[Attribute], batch: Sequence[tuple[int, str]]
) -> Entries:
    sizes: list[int] = []
    columns: list[int] = []
    texts: list[str | None] = []
    for line, text in batch:
        weight = _WEIGHT.search(text) if text[-1] == "}" else None
        if weight:
            if not weight.start() or not re.fullmatch(r"1(\.0*)?", weight[1]):
                raise InputError(
                    f"{reading.at(line)} has a weight, and a weighted row is no independent draw; "
                    "remove the weights"
                )
            text = text[: weight.start()]
        if text[0] == "{":
            pairs = _listed(reading, line, text, len(attributes))
            columns += [place for place, _ in pairs]
            texts += [value for _, value in pairs]
        else:
            texts += _dense(reading, line, text, len(attributes))
            columns += range(len(attributes))
        sizes.append(len(texts))
    rows = np.repeat(np.arange(len(batch)), np.diff(sizes, prepend=0))
    values = pl.Series(texts, dtype=pl.String)
    for entry in (values == "").arg_true().to_list():  # a gap, unless it is a declared level
        texts[entry] = "" if "" in attributes[columns[entry]].allowed else None
    if (values == "").any():
        values = pl.Series(texts, dtype=pl.String)
    entries = Entries(np.array([line for line, _ in batch]), rows, np.array(columns, int), values)
    _check(reading, attributes, entries)
    _rewrite_dates(reading, attributes, entries)
    return entries


def _fault(
    reading: Reading, attributes: Sequence[Attribute], entries: Entries, entry: int, cause: str
) -> InputError:
    name = quoted(attributes[entries.places[entry]].name)
    return InputError(f"{reading.at(entries.lines[entries.rows[entry]])}, column {name}: {cause}")


def _rewrite_dates(reading: Reading, attributes: Sequence[Attribute], entries: Entries) -> None:
    """Put dates with a declared pattern in ISO form, which can be read in only one way."""
    for place, attribute in enumerate(attributes):
        if attribute.as_iso is None:
            continue
        in_column = np.flatnonzero(entries.places == place)
        if not len(in_column):
            continue
        texts = entries.values.gather(in_column).to_list()
        dates = {text: text and attribute.as_iso(text) for text in dict.fromkeys(texts)}
        odd = next((text for text, date in dates.items() if text and not date), None)
        if odd:
            cause = f"{quoted(odd)} is no date in the declared pattern {quoted(attribute.pattern)}"
            entry = in_column[texts.index(odd)]
            raise _fault(reading, attributes, entries, entry, f"{cause}; correct it, or pass --na")
        entries.values.scatter(
            in_column, pl.Series([dates[text] for text in texts], dtype=pl.String)
        )


def _check(reading: Reading, attributes: Sequence[Attribute], entries: Entries) -> None:
    """Refuse a value that its column's declaration does not allow, unless --na names it."""
    fault = partial(_fault, reading, attributes, entries)
    entry = first_repeat(entries.rows, entries.places)
    if entry is not None:
        raise fault(entry, "it is listed twice; keep one")
    is_number = entries.values.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    numeric = np.array([attribute.kind == "numeric" for attribute in attributes])[entries.places]
    frame = pl.DataFrame({"place": entries.places, "text": entries.values}).with_row_index()
    frame = frame.filter(~(is_number.to_numpy() & numeric)).drop_nulls()
    for entry, place, text in frame.unique(["place", "text"], keep="first").sort("index").rows():
        attribute = attributes[place]
        kind = attribute.kind
        levels = attribute.levels
        if text in reading.read_options.na:
            reading.na_seen.add(text)
            entries.values.scatter((entries.values == text).arg_true(), None)
        elif kind == "numeric" or (kind == "nominal" and text not in attribute.allowed):
            allowed = f"among the declared {listed(levels)}" if levels else "a finite number"
            raise fault(entry, f"{quoted(text)} is not {allowed}; correct it, or pass --na for it")


def date_reader(pattern: str) -> Callable[[str], str | None]:
    """Return what rewrites a date as ISO 8601, or gives None. An unknown letter is a KeyError.

    >>> date_reader("d MMM yy 'at' h:mm a Z")("3 Apr 21 at 1:05 PM +0100")
    '2021-04-03 12:05:00'
    """
    directives = ""
    used: set[str] = set()
    for piece in _PIECE.finditer(pattern):
        letter = piece[1]
        if letter:
            directive = _FIELDS[letter][: len(piece[0])][-1]
            if directive in used:
                raise KeyError(letter)
            directives += f"%{directive}"
            used.add(directive)
        else:
            text = piece[0][1:-1].replace("''", "'") if len(piece[0]) > 2 else piece[0][0]
            directives += text.replace("%", "%%")
    if "p" not in used and "H" not in used:  # without AM or PM, the hours can only run to 23
        directives = directives.replace("%I", "%H")
    year = ""
    if not used & {"y", "Y"}:
        year = "1970 "
        directives = "%Y " + directives

    def read(text: str) -> str | None:
        normalised = text
        if "z" in used:
            normalised = re.sub(r"(?:GMT|UTC)([-+]?)", lambda zone: zone[1] or "Z", text)
            normalised = re.sub(r"(:\d\d(?:\.\d+)? ?[-+]\d\d)$", r"\g<1>00", normalised)
        try:
            moment = datetime.strptime(year + normalised, directives)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
        except (ValueError, OverflowError):
            # Writers of ISO dates often declare more or less of the time than they give.
            is_iso = pattern.startswith("yyyy-MM-dd") and re.match(r"\d{4}-", text)
            return text if is_iso and looks_like_date(text) else None
        return moment.isoformat(" ") if used & set("HIMSfz") else moment.date().isoformat()

    return read
