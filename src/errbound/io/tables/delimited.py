"""Delimited text as a table, read a block at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from errbound.arrays import Array
from errbound.errors import InputError
from errbound.io import limits
from errbound.io.tables import block_parser
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.dialect import Dialect, find_dialect, unpadded
from errbound.io.tables.header import Head, find_head
from errbound.io.tables.numbers import file_mark
from errbound.io.tables.record_parser import RecordParser
from errbound.io.text import count
from errbound.wording import quoted

_SAMPLE_LINES = 120
_FEWEST_LINES = 16
_SAMPLE_BYTES = 2**17
_PLAIN = re.compile(r"(?:(?:[-+]?(?:0|[1-9][0-9]*+)?(?:\.[0-9]*+)?(?:[eE][-+]?[0-9]++)?)\n)*+")
TOTALS = re.compile(
    r"((grand|sub) ?)?totals?|sum(me)?|gesamt(summe)?|average|mean|overall|totale|somme",
    re.IGNORECASE,
)


def open_delimited(
    reading: Reading,
    blocks: Callable[[], Iterator[bytes]],
    expected: Sequence[str] = (),
    start: bytes | None = None,
) -> Dataset:
    """Open the text that `blocks` gives afresh, judging by its first lines or by `start`."""
    skipped = max(reading.read_options.header or 0, reading.read_options.first_row or 0)
    sample = _first_lines(blocks() if start is None else iter([start]), skipped)
    most_delimiters = max(count(sample, sign) for sign in (b",", b";", b"\t", b"|"))
    too_wide = most_delimiters > limits.COLUMNS * (count(sample, b"\n") + 1)
    if too_wide and b'"' not in sample[: 2**16]:
        raise InputError(
            f"{reading.path} has over {limits.COLUMNS:,} columns, which is the limit; keep fewer, "
            "or save it as LIBSVM"
        )
    dialect, records = find_dialect(reading, sample.decode())
    head = find_head(reading, records, dialect.delimiter, expected)
    if reading.noun == "line":  # the numbers of a workbook say nothing about its text
        reading.mark = file_mark(head.body, dialect.delimiter)
        reading.delimited = True

    def source(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        return _Pass(reading, dialect, head, wanted, numbers).over(blocks())

    return Dataset(reading, head.names, source, headless=not head.header)


def _first_lines(blocks: Iterator[bytes], skipped: int) -> bytes:
    """Return the first lines: fewer of them if they are long, and without counting blank ones."""
    lines: list[bytes] = []
    size = filled = 0
    for block in blocks:
        for match in re.finditer(rb"\n*[^\n]*\n", block):
            lines.append(match[0])
            if len(lines) > skipped:
                size += len(match[0])
                filled += 1
            long = size > _SAMPLE_BYTES and (filled >= _FEWEST_LINES or size > 64 * _SAMPLE_BYTES)
            if long or filled >= _SAMPLE_LINES:
                return b"".join(lines)
    return b"".join(lines)


class _Pass:
    """One pass over the rows. Those before a fault are handed on before it is raised."""

    def __init__(
        self,
        reading: Reading,
        dialect: Dialect,
        head: Head,
        wanted: Sequence[str],
        numbers: Collection[str],
    ) -> None:
        self.reading = reading
        self.dialect = dialect
        self.head = head
        places = {name: place for place, name in enumerate(head.names)}
        self.wanted = {name: places[name] for name in wanted or head.names[:1]}
        self.by_record = RecordParser(reading, dialect, head, self.wanted)
        self.numbers: set[int] = set()
        self.whole: set[int] = set()  # those that show no fraction, and so may turn out to be codes
        if head.body and (reading.read_options.mark or reading.mark or ".") == ".":
            for place in (self.wanted[name] for name in numbers):
                column = "".join(row[place] + "\n" for row in head.body)
                if _PLAIN.fullmatch(column):
                    self.numbers.add(place)
                    if "." not in column:
                        self.whole.add(place)
        longest = max(head.header, key=len, default="").strip().split('"')[0]
        self._sign_of_header = longest.encode() if len(head.names) > 1 else b""

    def over(self, blocks: Iterator[bytes]) -> Iterator[Cells]:
        line = 1
        rest = b""
        first = self.head.first_row
        last = self.reading.read_options.last_row
        for block in chain(blocks, [b""]):
            ended = not block
            block = rest + unpadded(block, self.dialect.padding)
            while line < first and block:
                skipped = block.split(b"\n", min(first - line, 2**20))
                line = line + len(skipped) - 1
                block = skipped[-1]
            if last is not None and count(block, b"\n") > last - line:
                beyond = block.split(b"\n", last - line + 1)[-1]
                block = block[: len(block) - len(beyond)]
                ended = True
            # Blank lines wait, since at the end they are no rows even in a single column.
            filled = len(block) - 1 if block[-2:].strip() else len(block.rstrip(b"\n "))
            cut = block.find(b"\n", filled) + 1 if filled else 0
            if cut < len(block):
                block, rest = block[:cut], block[cut:]
            else:
                rest = b""
            cells = self._by_block(block, line) if block else None
            if cells is not None:
                line += len(cells)
                yield from self._without_totals(cells, block)
            elif block:
                cells, unfinished, line, fault = self.by_record.read(block, line, ended)
                rest = unfinished + rest
                if not fault and not unfinished:
                    yield from self._without_totals(cells, block)
                elif len(cells):
                    yield cells
                if fault:
                    raise fault
            if len(rest) > limits.LINE_BYTES:
                raise InputError(
                    f"{self.reading.at(line)} starts a row of over "
                    f"{limits.size(limits.LINE_BYTES)}; look for an unclosed quote"
                )
            if ended:
                if rest and self.reading.keeps_empty and len(self.head.names) == 1:
                    self.reading.guess('blank lines at the end are no rows; write "" for a gap')
                return

    def _by_block(self, block: bytes, line: int) -> Cells | None:
        """Parse a whole block with Polars, or return None if it must be read record by record."""
        width = len(self.head.names)
        places = sorted(self.wanted.values())
        parse = partial(block_parser.parse, block, self.dialect, width, places)
        presumed_numbers = set(self.numbers)
        with ThreadPoolExecutor(1) as pool:
            # A large block is parsed while it is checked, unless short rows could make it swell.
            early = len(block) > _SAMPLE_BYTES and count(block, b"\n") * width <= len(block)
            parsing = None
            if early:
                parsing = pool.submit(parse, presumed_numbers)
                cells = self._if_plain(block, line, parsing)
                if cells is not None:
                    return cells
            ends = block_parser.cell_ends(block, self.dialect, width)
            if ends is None or self._may_hold_no_data(block, ends):
                return None
            self.numbers -= block_parser.maybe_codes(block, ends, sorted(self.whole & self.numbers))
        if parsing and presumed_numbers == self.numbers:
            frame = parsing.result()
        else:
            frame = parse(self.numbers)
        retried = frame is None and bool(self.numbers)
        if retried:
            frame = parse(())
        by_place = block_parser.tidied(frame, block, self.dialect, ends, places)
        if by_place is None or self._has_empty_row(block, ends, list(by_place.values())):
            return None
        if retried:
            for place, column in by_place.items():
                if column.cast(pl.Float64, strict=False).null_count() > column.null_count():
                    self.numbers.discard(place)
        columns = {name: by_place[place] for name, place in self.wanted.items()}
        written = {}
        if self.reading.copying and frame is not None:
            untidied = dict(zip(places, frame, strict=True))
            written = {name: untidied[place] for name, place in self.wanted.items()}
        return Cells(self.reading, columns, range(line, line + len(ends)), written)

    def _if_plain(
        self, block: bytes, line: int, parsing: Future[pl.DataFrame | None]
    ) -> Cells | None:
        """Take Polars' result as it is. A short row would show as a gap in the last column."""
        width = len(self.head.names)
        if width - 1 not in self.wanted.values():
            return None
        ends = block_parser.plain_line_ends(block, self.dialect, width)
        if ends is None or self._may_hold_no_data(block, ends):
            return None
        frame = parsing.result()
        if frame is None or len(frame) != len(ends) or frame.to_series(-1).null_count():
            return None
        by_place = dict(zip(sorted(self.wanted.values()), frame, strict=True))
        columns = {name: by_place[place] for name, place in self.wanted.items()}
        return Cells(self.reading, columns, range(line, line + len(ends)))

    def _may_hold_no_data(self, block: bytes, ends: Array) -> bool:
        """Look for a repeated header, or for a title whose header is in the next block."""
        if self.reading.read_options.keep_all or not self._sign_of_header:
            return False
        if self.head.titled and self.by_record.is_title(self.by_record.last_record(block)):
            return True
        octets = np.frombuffer(block, np.uint8)
        name = self.head.header[0].strip().encode()
        starts = np.concatenate([[0], ends[:-1, -1] + 1])
        blurred = np.isin(octets[starts], list(f" {self.dialect.quote}".encode()))
        suspects = (octets[starts] == name[0]) | blurred if name else np.ones(1, bool)
        return bool(suspects.any()) and self.by_record.may_repeat_header(block)

    def _has_empty_row(self, block: bytes, ends: Array, columns: Sequence[pl.Series]) -> bool:
        if len(self.head.names) == 1 or not all(column.null_count() for column in columns):
            return False
        bare = np.logical_and.reduce([column.is_null().to_numpy() for column in columns])
        bounds = np.concatenate([[0], ends[:, -1]])
        signs = " \t\n" + "".join(self.dialect[:2])
        lines = (block[bounds[row] : bounds[row + 1]] for row in np.flatnonzero(bare))
        return not all(text.strip(signs.encode()) for text in lines)

    def _without_totals(self, cells: Cells, block: bytes) -> Iterator[Cells]:
        """Refuse a last row that is called Total or the like, as no other row is."""
        if (
            len(cells)
            and not self.reading.read_options.keep_all
            and not self.reading.read_options.last_row
            and not self.reading.is_matrix  # whose reader checks the sums
        ):
            word = next((c.strip() for c in self.by_record.last_record(block) if c.strip()), "")
            line = int(cells.lines[-1])
            late = line > self.head.first_row + 2 and len(self.head.names) > 1
            alone = late and TOTALS.fullmatch(word.rstrip(":")) and block.count(word.encode()) == 1
            if alone and sum(word in map(str.strip, row) for row in self.head.body) < 2:
                if len(cells) > 1:
                    yield cells.take(np.arange(len(cells) - 1))
                raise InputError(
                    f"{self.reading.at(line)} starts with {quoted(word)} and may sum up the "
                    f"others; pass --last-row {line - 1} if so, or --keep-all if it is data"
                )
        if len(cells):
            yield cells
