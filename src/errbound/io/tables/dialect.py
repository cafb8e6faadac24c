"""Splitting delimited text into records, and judging its delimiter from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from errbound.io.tables.cells import ForModel, Reading, folded
from errbound.io.tables.numbers import GAPS, looks_numeric
from errbound.io.tables.options import DELIMITERS, SPACES

_EXCELS_LINE = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\n', re.IGNORECASE)
_ANY_DELIMITER = re.compile(r"[,;\t|]")
_NAMES = {";": "semicolons", "|": "bars", SPACES: "spaces"}  # commas and tabs go without saying


class Dialect(NamedTuple):
    """How cells are separated and quoted."""

    delimiter: str
    quote: str  # empty for none
    padding: bytes = b""  # a sign that fills out the end of each line


class Record(NamedTuple):
    """One row of text, which a quoted cell may spread over several lines."""

    line: int
    start: int  # in the text
    cells: list[str]  # empty for a blank line
    lines: int = 1

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


class Broken(Exception):
    """A quote that is never closed or, if `closed`, is followed by more of its cell."""

    def __init__(self, line: int, start: int, closed: bool) -> None:
        self.line = line
        self.start = start
        self.closed = closed


def split(text: str, dialect: Dialect, line: int) -> Iterator[Record]:
    """Yield the records of `text`, which ends in a line end and starts on `line`.

    Unlike the csv module, this takes blanks on both sides of a quoted cell, and runs of blanks.
    """
    delimiter = dialect.delimiter
    quote = dialect.quote
    start = 0
    while start < len(text):
        end = text.index("\n", start)
        content = text[start:end]
        lines = 1
        if quote and quote in content:
            cells, end = _quoted(text, start, dialect, line)
            lines += text.count("\n", start, end)
        elif delimiter == SPACES:
            cells = [cell for cell in content.replace("\t", " ").split(" ") if cell]
        else:
            cells = content.split(delimiter) if delimiter in content or content.strip() else []
        yield Record(line, start, cells, lines)
        line += lines
        start = end + 1


def _quoted(text: str, start: int, dialect: Dialect, line: int) -> tuple[list[str], int]:
    """Return the cells of the record at `start`, and where it ends."""
    cell, enclosed = _patterns(dialect)
    quote = dialect.quote
    cells = []
    at = start
    while match := cell.match(text, at):
        cells.append(match[2] if match[1] is None else match[1].replace(quote * 2, quote))
        at = match.end()
        if text[at - 1] == "\n":
            return cells, at - 1
    raise Broken(line, start, closed=bool(enclosed.match(text, at)))


@cache
def _patterns(dialect: Dialect) -> tuple[re.Pattern[str], re.Pattern[str]]:
    quote, delimiter = re.escape(dialect.quote), re.escape(dialect.delimiter)
    blanks = " *+" if dialect.delimiter == "\t" else r"[ \t]*+"
    enclosed = f"{quote}((?:[^{quote}]++|{quote}{quote})*+){quote}"
    if dialect.delimiter == SPACES:
        bare = rf"{blanks}([^ \t\n]*+)"
        end = r"(?:[ \t]*+\n|[ \t]++)"
    else:
        bare = rf"([^{delimiter}\n]*+)"
        end = rf"{blanks}[{delimiter}\n]"
    cell = f"(?:{blanks}{enclosed}|(?!{blanks}{quote}){bare}){end}"
    return re.compile(cell), re.compile(blanks + enclosed)


def find_dialect(reading: Reading, text: str) -> tuple[Dialect, list[Record]]:
    """Return the dialect, and the records of `text` that may be the header or data."""
    options = reading.read_options
    delimiter = options.separator
    quote = options.quote_mark
    line = 1
    declaration = _EXCELS_LINE.match(text)
    if declaration:
        delimiter = delimiter or declaration[1]
        text = text[declaration.end() :]
        line = 2
    start = options.first_row if options.header == 0 else options.header
    if start:
        text = text.split("\n", max(start - line, 0))[-1]
        line = max(start, line)
    if delimiter is None and isinstance(options, ForModel) and len(options.names) == 1:
        alone = folded(text.lstrip().partition("\n")[0].strip(quote)) == folded(options.names[0])
        delimiter = "\0" if alone else None  # a model's one column, whatever its cells hold
    if delimiter is None:
        delimiter = _delimiter(text, quote)
        if delimiter in _NAMES:
            reading.guess(f"separated by {_NAMES[delimiter]} (--delimiter)")
    dialect = Dialect(delimiter, quote)
    if delimiter == ";" and not options.keep_all and text[: text.find("\n")].endswith(","):
        reading.guess("dropped the commas that pad the ends of lines (--keep-all)")
        dialect = dialect._replace(padding=b",")
        text = unpadded(text.encode(), b",").decode()
    return dialect, _sample(text, dialect, line)


def unpadded(block: bytes, padding: bytes) -> bytes:
    return b"\n".join(line.rstrip(padding) for line in block.split(b"\n")) if padding else block


def usual_width(records: Sequence[Record]) -> int:
    """Return the commonest number of cells. In a tie, that of the first line with several."""
    widths = Counter(len(record.cells) for record in records if record.filled)
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


def _delimiter(text: str, quote: str) -> str:
    """Return the delimiter that cuts the lines most evenly, into the most plausible cells."""
    first, *rest = [line.strip() for line in text.split("\n") if line.strip()] or [""]
    one_name = not _ANY_DELIMITER.search(first) and not looks_numeric(first.split(" ")[0])
    rest = [line for line in rest if line.lower() not in GAPS and line != 2 * quote]
    if one_name and rest and all(map(looks_numeric, rest)):
        return "\0"  # one column, whose commas are within its numbers
    scores = {
        delimiter: _score(_sample(text, Dialect(delimiter, quote), 1), delimiter)
        for delimiter in DELIMITERS.values()
        if delimiter in text
    }
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return max(",\t;", key=first.count)


def _sample(text: str, dialect: Dialect, line: int) -> list[Record]:
    """Return the records up to any broken one, which is refused when the rows are read."""
    records: list[Record] = []
    try:
        records.extend(split(text, dialect, line))
    except Broken as broken:
        if len(records) < 3:  # too few to judge by
            rest = text[broken.start :].replace(dialect.quote, "")
            records.extend(split(rest, dialect, broken.line))
    return records


def _score(records: Sequence[Record], delimiter: str) -> float:
    """Rate how plausibly a delimiter has cut these records. 0 rules it out."""
    rows = [record.cells for record in records if record.cells]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    full = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in full[:20] for cell in row[:30] if cell.strip()]
    merits = [_merit(cell) for cell in cells]
    share = count / len(rows)
    merit = sum(merits) / max(len(merits), 1)
    headed = len(rows[0]) == width
    if not headed and (count < 2 or share < 0.5):
        return 0
    if delimiter == SPACES and (share < 0.6 or (merit < 0.81 and not (headed and share == 1))):
        return 0  # words with spaces between them
    score = share * (1 + merit)
    if not headed:
        score *= 0.8
    if delimiter == SPACES:
        score *= 0.95
    return score


def _merit(cell: str) -> float:
    """A number speaks most for the cut that made it, and a cell that holds a delimiter least."""
    if looks_numeric(cell):
        return 1
    return 0 if _ANY_DELIMITER.search(cell) else 0.8
