"""Which of a table's first lines are titles, which is the header, and where the data start."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from errbound.errors import InputError
from errbound.io.tables.cells import (
    ForModel,
    Reading,
    column_names,
    folded,
    require_width,
)
from errbound.io.tables.dates import looks_like_date
from errbound.io.tables.dialect import Record, usual_width
from errbound.io.tables.numbers import GAPS, looks_numeric
from errbound.io.tables.options import SPACES

_JUDGED = 60  # columns, from both ends
_DESCRIPTION = re.compile(
    r"(u?int(eger)?|float|double|real|num(ber|eric)?|decimal|continuous|discrete|bool(ean)?|"
    r"str(ing)?|text|object|cat(egory|egorical)?|nominal|date(time)?)\d*|[(\[<]\D.*[)\]>]|:?---+:?",
    re.IGNORECASE,
)


class Head(NamedTuple):
    """The top of a table: its columns' names, and where its data start."""

    names: list[str]
    header: list[str]  # as written; empty if there is none
    first_row: int  # the line
    titled: bool
    needed: int  # cells in a row. The rest are unnamed, and may be left off.
    body: list[list[str]]  # some rows of data


class _Body:
    """The later rows of a sample, against which each earlier one is judged."""

    def __init__(self, records: Sequence[Record], width: int, na: Sequence[str]) -> None:
        full = [record.cells for record in records if len(record.cells) == width and record.filled]
        self.rows = [row for row in full[max(len(full) // 3, 1) :] if row != full[0]]
        self.width = width
        self._gaps = {"", *GAPS, *map(str.lower, na)}
        places = sorted({*range(width)[: _JUDGED // 2], *range(width)[-_JUDGED // 2 :]})
        self.columns = {place: [row[place].strip() for row in self.rows[-30:]] for place in places}
        self.used = [place for place, column in self.columns.items() if any(column)]
        self.numeric = [place for place in self.used if self._holds_values(self.columns[place])]

    def _holds_values(self, column: Sequence[str]) -> bool:
        kinds = [_is_value(cell) for cell in column if cell.lower() not in self._gaps]
        return sum(kinds) > 0.6 * len(kinds)

    def judge(self, cells: Sequence[str]) -> tuple[int, int]:
        """Count a row's words, and its numbers, in the columns that hold numbers."""
        above = [cells[place].strip() for place in self.numeric if place < len(cells)]
        kinds = [_is_value(cell) for cell in above if cell.lower() not in self._gaps]
        return len(kinds) - sum(kinds), sum(kinds)

    def is_full(self, cells: Sequence[str]) -> bool:
        filled = [bool(cells[place].strip()) for place in self.used if place < len(cells)]
        if len(self.used) == 2:  # a title is in the first cell, and an index has no name there
            return len(filled) == 2 and filled[1]
        return not self.used or sum(filled) > len(self.used) / 2

    def recurs(self, cells: Sequence[str]) -> bool:
        """Tell whether most of a row's cells occur again in their own columns."""
        again = [cells[p].strip() in self.columns[p] for p in self.used if p < len(cells)]
        return len(self.rows) > 3 and sum(again) > len(again) / 2


def find_head(
    reading: Reading, records: Sequence[Record], delimiter: str, expected: Sequence[str]
) -> Head:
    """Find the header and the first row. A line with one of the `expected` names is the header."""
    options = reading.read_options
    last = options.last_row
    records = [r for r in records if last is None or r.line <= last]
    filled = [record for record in records if record.filled]
    if not filled:
        where = f" from {reading.noun} {options.header:,} on" if options.header else ""
        raise InputError(f"{reading.path} is empty{where}; it needs a header and rows")
    width = usual_width(filled)
    require_width(reading, width)
    body = _Body(filled, width, options.na)
    if options.header:
        top = filled[0]
        headed = True
        if top.line != options.header:
            raise InputError(f"{reading.at(options.header)} is empty; correct --header")
    elif options.header == 0:
        top = filled[0]
        headed = False
    elif reading.is_matrix:
        top = _below_headings(filled, _below_titles(reading, filled, body))
        reading.titles = [record.cells for record in filled if record.line < top.line]
        headed = True
    else:
        asked = {folded(name) for name in expected if not _is_value(name)}
        top = _below_titles(reading, filled, body)
        headed = _names_a_model(reading, top, body) or _is_header(reading, top, body, asked)
    header = list(top.cells) if headed else []
    below = [record for record in filled if record.line > top.line]
    first_row = options.first_row or (top.line + top.lines if headed else top.line)
    if options.header == 0 and not options.first_row:
        first_row = records[0].line
    elif reading.keeps_empty and not headed and not options.first_row:
        for record in reversed(records[: records.index(top)]):  # rows of empty cells above it
            if len(record.cells) <= 1 or record.filled:
                break
            first_row = record.line
    if headed and below and not (options.first_row or options.keep_all or reading.is_matrix):
        first_row = _below_second_header(reading, below[0], body) or first_row
    if headed and len(header) == width - 1 and body.rows:
        header = _widened(reading, header, [r.cells for r in below], delimiter)
    cells = header or [""] * (width if options.header is None else len(top.cells))
    named = [place for place, cell in enumerate(cells, 1) if cell.strip()]
    rows = [r.cells for r in filled if r.line >= first_row and len(r.cells) == len(cells)]
    titled = top is not filled[0] or (options.header or 1) > 1
    needed = max(named[-1], min(width, len(cells))) if named else len(cells)
    return Head(
        names=column_names(reading, cells),
        header=list(top.cells) if headed else [],
        first_row=first_row,
        titled=titled,
        needed=needed,
        body=rows,
    )


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def _below_titles(reading: Reading, records: Sequence[Record], body: _Body) -> Record:
    """Return the first line of the table. A line above it must not be mistakable for a part."""
    width = body.width
    fitting = [r for r in records if len(r.cells) == width and body.is_full(r.cells)]
    top = next((r for r in fitting if not r.cells[0].startswith("# ")), records[0])
    words, numbers = body.judge(top.cells)
    if words <= numbers and fitting and fitting[0].line < top.line:  # the header is a comment
        top = [r for r in fitting if r.line < top.line][-1]
        words, numbers = body.judge(top.cells)
    # Export details can be as wide as a narrow table. An empty line then sets them off.
    for above, record in pairwise(fitting[:12]):
        if record.line > above.line + above.lines and record.cells != fitting[0].cells:
            if body.numeric and body.judge(record.cells) == (len(body.numeric), 0):
                earlier = [r for r in fitting if r.line < record.line]
                if sum(body.judge(r.cells)[0] == 0 for r in earlier) <= len(earlier) / 2:
                    top = record
                    words, numbers = len(body.numeric), 0
            break
    if words <= numbers:  # not surely the header, so the header may be a faulty line above
        for record, following in pairwise(records):
            if record is top:
                break
            apart = following.line > record.line + record.lines or record.cells[0].startswith("#")
            if (record.filled > 1 and not apart) or body.judge(record.cells)[1]:
                top = record
                break
    if top is not records[0] and not reading.is_matrix:
        reading.guess(f"the table starts on {reading.noun} {top.line:,} (--header)")
    return top


def _below_headings(records: Sequence[Record], top: Record) -> Record:
    """Return a matrix's line of labels, below any heading that spans its columns."""
    for record in records[records.index(top) :]:
        cells = {cell.strip() for cell in record.cells[1:]} - {""}
        if len(cells) > 1 or any(map(_is_value, cells)):
            return record if len(cells) > 1 else top
    return top


def _names_a_model(reading: Reading, top: Record, body: _Body) -> bool:
    """Tell a header of numbers, such as 0 and 1, by the model whose columns have those names."""
    names = set(reading.read_options.names) if isinstance(reading.read_options, ForModel) else set()
    cells = [cell.strip() for cell in top.cells]
    if not names or not names <= set(cells) or not all(map(_is_value, names)):
        return False
    if any(names <= set(map(str.strip, row)) for row in body.rows):
        raise InputError(
            f"{reading.at(top.line)} may name the model's columns or be a row like later ones; "
            f"pass --header {top.line} if it names them, or --header 0 if it is data"
        )
    return True


def _is_header(reading: Reading, top: Record, body: _Body, asked: set[str]) -> bool:
    cells = [cell.strip() for cell in top.cells]
    words, numbers = body.judge(cells)
    if words > numbers or not asked.isdisjoint(map(folded, cells)):
        return True
    values = [cell for cell in cells if _is_value(cell)]
    if not body.rows:
        headed = len(values) < len(cells) / 2 or not values
    elif numbers and _count_up(values, words > 0, body):
        reading.guess(f"the numbers on {reading.noun} {top.line:,} are names (--header)")
        headed = True
    elif words:
        raise InputError(
            f"{reading.at(top.line)} has both words and numbers above columns of numbers; pass "
            f"--header {top.line} if it names the columns, or --header 0 if it is data"
        )
    else:
        headed = not numbers and not body.recurs(cells)
    if not headed:
        reading.guess("no header, so columns go by number (--header)")
    return headed


def _count_up(values: Sequence[str], beside_words: bool, body: _Body) -> bool:
    """Tell names such as 0, 1, 2 from a data frame, or rising years or steps beside a word."""
    if not all(value.isdecimal() and len(value) < 19 for value in values):
        return False
    numbers = [int(value) for value in values]
    if beside_words:
        return all(a < b for a, b in pairwise(numbers))
    fractions = any("." in cell for place in body.numeric for cell in body.columns[place])
    counting = numbers[0] < 2 and all(b - a == 1 for a, b in pairwise(numbers))
    return counting and (len(numbers) > 3 or (fractions and len(numbers) > 1 and not numbers[0]))


def _below_second_header(reading: Reading, second: Record, body: _Body) -> int | None:
    """Pass over a line of types or units. Other words in place of every number may be data."""
    words, numbers = body.judge(second.cells)
    if numbers or words < 2 or len(body.rows) < 3:
        return None
    below = second.line + second.lines
    if not all(_DESCRIPTION.fullmatch(cell.strip()) for cell in second.cells if cell.strip()):
        raise InputError(
            f"{reading.at(second.line)} has only words above the numbers; pass --first-row {below} "
            f"if it holds units, --header {second.line} if it names the columns, or --keep-all "
            "if it is data"
        )
    reading.guess(f"{reading.noun} {second.line:,} holds types or units (--first-row)")
    return below


def _widened(
    reading: Reading, header: list[str], rows: Sequence[Sequence[str]], delimiter: str
) -> list[str]:
    """Place a header that is one cell short: rows end in a delimiter, or R wrote their names."""
    if not any(row[-1].strip() for row in rows):
        return [*header, ""]
    distinct = len({row[0] for row in rows}) == len(rows)
    named = not any(map(_is_value, (row[0] for row in rows))) or rows[0][0] == "1"
    if delimiter in (SPACES, "\t") and distinct and named:
        reading.guess("the first column, which the header lacks, names the rows (--header)")
        return ["", *header]
    return header
