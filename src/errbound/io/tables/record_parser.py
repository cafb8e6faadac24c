"""The careful way through a block of delimited text: blank lines, titles, quotes and faults."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from errbound.errors import InputError
from errbound.io.tables.cells import Cells, Reading, text_columns
from errbound.io.tables.dialect import Broken, Dialect, Record, split
from errbound.io.tables.header import Head
from errbound.io.tables.numbers import looks_numeric
from errbound.io.tables.options import SPACES
from errbound.wording import counted

_MOST_TITLES = 5  # lines above a repeated header


class Read(NamedTuple):
    """What one block gave."""

    cells: Cells
    unfinished: bytes  # which only the next block can settle
    line: int  # on which that starts
    fault: InputError | None  # that comes after the cells


class RecordParser:
    def __init__(
        self, reading: Reading, dialect: Dialect, head: Head, wanted: Mapping[str, int]
    ) -> None:
        self.reading = reading
        self.dialect = dialect
        self.head = head
        self.wanted = wanted
        self._width = len(head.names)
        self._tidying = not reading.read_options.keep_all
        self._header = [cell.strip() for cell in head.header] if self._width > 1 else []
        between = f"[ {re.escape(dialect.delimiter + dialect.quote)}]*+"
        names = [re.escape(name.split('"')[0]) for name in self._header if name][:3]
        self._header_pattern = re.compile(between.join(names).encode())

    def may_repeat_header(self, block: bytes) -> bool:
        return bool(self._header_pattern.search(block))

    def last_record(self, block: bytes) -> list[str]:
        """Return the cells of the last line that has any."""
        blanks = f" \n{self.dialect.delimiter}".encode()
        tail = block[-1024:]
        kept = tail.rstrip(blanks)  # which spares a copy of the block
        end = len(block) - len(tail) + len(kept) if kept else len(block.rstrip(blanks))
        text = block[block.rfind(b"\n", 0, end) + 1 : end].decode() + "\n"
        with suppress(Broken):
            return next(split(text, self.dialect, 1)).cells
        return []

    def is_title(self, cells: Sequence[str]) -> bool:
        words = bool(cells) and bool(cells[0].strip()) and not looks_numeric(cells[0].strip())
        return words and self._width > 2 and not any(cell.strip() for cell in cells[1:])

    def read(self, block: bytes, line: int, ended: bool) -> Read:
        text = block.decode()
        fault = None
        start = None
        rows: list[Record] = []
        titles: list[Record] = []  # if a header follows them
        try:
            for record in split(text, self.dialect, line):
                line = record.line + record.lines
                cells = record.cells
                if self._width == 1:  # where a blank line is a missing value
                    self._add(rows, record._replace(cells=cells or [""]), text)
                elif not cells:
                    continue
                elif not self._tidying:
                    self._add(rows, record, text)
                elif not cells[0].strip() and not record.filled:
                    self._empty(rows, record)
                elif self._is_header(cells):
                    first = titles[0].line if titles else record.line
                    self.reading.guess_at("passed over a repeated header", first, "--keep-all")
                    titles.clear()
                elif self.head.titled and self.is_title(cells) and len(titles) < _MOST_TITLES:
                    titles.append(record)
                else:
                    while titles:
                        self._add(rows, titles.pop(0), text)
                    self._add(rows, record, text)
            while ended and titles:
                self._add(rows, titles.pop(0), text)
        except Broken as broken:
            line, start = broken.line, broken.start
            if ended or broken.closed:
                fault = self._broken(broken)
        except InputError as error:
            fault = error
        if titles:
            line, start = titles[0].line, titles[0].start
        places = self.wanted.values()
        texts = [[r.cells[p] for r in rows] for p in places]
        named = dict(zip(self.wanted, text_columns(texts, not block.isascii()), strict=True))
        written = {}
        if self.reading.copying:
            untidied = [pl.Series(column, dtype=pl.String) for column in texts]
            written = dict(zip(self.wanted, untidied, strict=True))
        read = Cells(self.reading, named, [r.line for r in rows], written)
        unfinished = b"" if start is None else text[start:].encode()
        return Read(read, unfinished, line, fault)

    def _empty(self, rows: list[Record], record: Record) -> None:
        if self.reading.keeps_empty and len(record.cells) > 1:
            self.reading.guess_at("rows of empty cells are predicted too", record.line)
            rows.append(record._replace(cells=[""] * self._width))
        else:
            self.reading.guess_at("passed over empty rows", record.line, "--keep-all")

    def _is_header(self, cells: Sequence[str]) -> bool:
        header = self._header
        return bool(header) and cells[0].strip() == header[0] and [*map(str.strip, cells)] == header

    def _add(self, rows: list[Record], record: Record, text: str) -> None:
        n_cells = len(record.cells)
        if not self.head.needed <= n_cells <= self._width:
            raise self._ragged(record, text)
        if record.lines > 1:
            self._check_line_ends(record, text)
        record.cells.extend([""] * (self._width - n_cells))
        rows.append(record)

    def _ragged(self, record: Record, text: str) -> InputError:
        n_cells = len(record.cells)
        delimiter = self.dialect.delimiter
        cure = "mend the line"
        if self.reading.is_matrix:
            cure += ", or remove it"
        elif text.find("\n", record.start) >= len(text.rstrip()) and record.line > 2:
            cure += f", or pass --last-row {record.line - 1} if the table ends above it"
        elif record.line == self.head.first_row:
            cure += ", or check --header and --delimiter"
        elif n_cells > self._width:
            held = "a space" if delimiter == SPACES else repr(delimiter)
            cure += f", or put quotes round text that holds {held}"
        other = "the header has" if self.head.header else "the others have"
        return InputError(
            f"{self.reading.at(record.line)} has {counted(n_cells, 'cell')} where {other} "
            f"{self._width}; {cure}"
        )

    def _check_line_ends(self, record: Record, text: str) -> None:
        """A quote that was never meant to enclose anything swallows the rows up to the next."""
        if self.reading.read_options.quote is not None:
            return
        end = record.start
        for _ in range(record.lines):
            start, end = end, text.index("\n", end) + 1
            if (
                self._width == 1
                or text.count(self.dialect.delimiter, start, end) != self._width - 1
            ):
                self.reading.guess_at(
                    "a quoted cell runs over several lines", record.line, "--quote"
                )
                return
        raise InputError(
            f"{self.reading.at(record.line)}: a quote joins {record.lines:,} lines that each look "
            "like a row; pass --quote none if they are rows, or --quote '\"' if they are one"
        )

    def _broken(self, broken: Broken) -> InputError:
        cause = "an unclosed quote"
        if broken.closed:
            cause = "text after a closing quote, or an unclosed quote"
        return InputError(
            f"{self.reading.at(broken.line)} has {cause}; mend the line, or pass --quote none if "
            "quotes are ordinary characters here"
        )
