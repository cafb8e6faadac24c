"""Rows from a pipe or a file that is still being written, handed on as soon as they are whole."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.io.tables import json_rows, opening
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dataset import Dataset, Source
from errbound.io.tables.delimited import open_delimited
from errbound.io.tables.objects import to_cells
from errbound.io.tables.options import ReadOptions
from errbound.io.text import to_blocks

BARE = "column 1"  # the one column of a stream with no header
_LONGEST_CELL = 1000  # lines, after which an open quote is a slip and no cell in the making
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Ending:
    """The end of a text, whose last line may be half written and is then left out.

    A JSON object shows whether it is whole. A row of delimited text with no line end is left out
    unless `is_whole` accepts it.
    """

    def __init__(self) -> None:
        self.is_whole: Callable[[Cells], bool] = lambda _: False
        self.waits = False  # the last line was left out
        self.unended = False  # the last line is being read, and has no end
        self._lines: int | None = None  # all that have an end, once they were handed on

    def chunks(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Cut the bytes at line ends, so that half a character cannot mislead about the rest."""
        start = rest = b""
        lines = 0
        for chunk in chunks:
            start += chunk[: 256 - len(start)]
            rest += chunk
            lines += chunk.count(b"\n")
            end = _after_last_line(rest, _codec(start))
            if len(rest) - end > limits.LINE_BYTES:  # which is for the reader to refuse
                end = len(rest)
            if end:
                yield rest[:end]
                rest = rest[end:]
        self._lines = lines
        codec = _codec(start)
        first, last = (text.decode(codec, "replace").lstrip("\ufeff") for text in (start, rest))
        if first.lstrip().startswith("{"):
            self.waits = last.startswith(("{", "\ufffd")) and not _is_json(last)
        else:
            self.unended = bool(last.strip(" \t\x1a"))
        if rest and not self.waits:
            yield rest

    def whole_rows(self, dataset: Dataset) -> Source:
        """Return the source of delimited text, without a last row that may be half written."""

        def source(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
            line = 0
            try:
                for cells in dataset.source([*dict.fromkeys([*wanted, dataset.names[-1]])], ()):
                    line = int(cells.lines[-1])
                    if self.unended and not self.is_whole(cells.take(np.array([len(cells) - 1]))):
                        self.waits = True
                        cells = cells.take(np.arange(len(cells) - 1))
                    if len(cells):
                        yield cells
            except InputError:  # too few cells, an open quote, or half a character
                if self._lines is None or self._lines - line > _LONGEST_CELL:
                    raise
                self.waits = True

        return source


def open_live(
    path: Path,
    chunks: Iterable[bytes],
    read_options: ReadOptions,
    column: str | None,
    ending: Ending,
) -> Dataset:
    """Wait for the first row of delimited text, JSON lines or, with no `column`, bare numbers."""
    read_options.check()
    if column is None:
        read_options = replace(read_options, header=0, delimiter=read_options.delimiter or "none")
    reading = Reading(path, read_options)
    blocks = (
        block if block.endswith(b"\n") else block + b"\n"
        for block in to_blocks(path, ending.chunks(chunks), reading.guesses, read_options.encoding)
    )
    start, unended = _first_lines(blocks, read_options, column, ending)
    sample = start if start.strip() else unended
    if not sample.strip():
        raise InputError(f"nothing arrived on {path}; pipe the results in, or name a file")
    blocks_again = chain(filter(None, [start, unended]), blocks)
    if column is None or not sample.lstrip().startswith(b"{"):
        dataset = open_delimited(reading, lambda: blocks_again, [column] if column else [], sample)
        return replace(dataset, source=ending.whole_rows(dataset))
    batches = json_rows.line_batches(reading, blocks_again)
    first = next(batches)

    def source(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        return (to_cells(reading, *batch, wanted) for batch in chain([first], batches))

    return Dataset(reading, list(to_cells(reading, *first).columns), source)


def is_pipe(path: Path | None) -> bool:
    """Tell a stream that may never end. None is stdin."""
    return path is None or path.is_fifo() or path.is_char_device()


def piped_chunks(path: Path | None, stack: ExitStack) -> Iterator[bytes]:
    """Return the bytes of a pipe, or with no `path` of stdin, as they arrive."""
    if path is None and sys.stdin is None:
        raise InputError("stdin is closed; pipe the results in, or name a file")
    stream = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
    return iter(lambda: cast(io.BufferedIOBase, stream).read1(2**16), b"")


def half_written_notice(path: Path) -> str:
    return (
        f"The last row of {path} may be half written, and is not counted yet. If the file "
        "is finished, end its last line, close any open quote, and run again."
    )


def open_growing(path: Path, read_options: ReadOptions, column: str, ending: Ending) -> Dataset:
    """Open a file of any format, for one pass. Text may end in a line that is half written."""
    read_options.check()
    if path.is_file() and read_options.sheet is None:
        content = _WholeObjects(path)
        kind = read_options.format or opening.detect_format(content, read_options)
        if kind == "csv" and content.start(1):
            return open_live(path, content.chunks(), read_options, column, ending)
        if kind == "json":
            opening.refuse_stray_options(path, kind, read_options)
            content.ending = ending
            return json_rows.open_table(Reading(path, read_options), content, [column])
    return opening.open_table(path, read_options, [column])


def is_half_written(path: Path, read_options: ReadOptions) -> bool:
    """Tell whether a file can be read once its last line is left out, and only then."""
    ending = Ending()
    try:
        dataset = open_growing(path, read_options, "", ending)
        for _ in dataset.source(dataset.names[:1], ()):
            pass
    except InputError:
        return False
    return ending.waits


class _WholeObjects(Content):
    """A file that, once it is given an `ending`, is without a last object that is half written."""

    ending: Ending | None = None

    def start(self, size: int) -> bytes:
        return next(super().chunks(size), b"")

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        return self.ending.chunks(super().chunks(size)) if self.ending else super().chunks(size)


def _first_lines(
    blocks: Iterator[bytes], read_options: ReadOptions, column: str | None, ending: Ending
) -> tuple[bytes, bytes]:
    """Return lines up to the first row, and apart from them a last line with no end."""
    start = b""
    try:
        for block in blocks:
            if ending.unended:
                return start, block
            start += block
            if _shows_a_row(start, read_options, column):
                break
    except InputError:  # half a character
        if not (ending.unended and start):
            raise
        ending.waits = True
    return start, b""


def _shows_a_row(start: bytes, read_options: ReadOptions, column: str | None) -> bool:
    alone = column is None or read_options.header == 0 or start.lstrip().startswith(b"{")
    filled = sum(bool(line.strip()) for line in start.split(b"\n"))
    skipped = max(read_options.header or 0, (read_options.first_row or 1) - 1)
    needed = 1 if alone else 2  # a header comes before the first row
    return filled >= needed and start.count(b"\n") > skipped


def _codec(start: bytes) -> str:
    """Return an encoding that is right about line ends and braces."""
    for mark, codec in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return codec
    if start[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if start[:1] == b"\0" else "utf-8"


def _after_last_line(text: bytes, codec: str) -> int:
    ends = [0]
    for sign in ("\n".encode(codec), "\r".encode(codec)):
        at = text.rfind(sign)
        while at > 0 and at % len(sign):  # the halves of two characters
            at = text.rfind(sign, 0, at + len(sign) - 1)
        if at >= 0:
            ends.append(at + len(sign))
    return max(ends)


def _is_json(text: str) -> bool:
    try:
        json.loads(text.removesuffix("\x1a"))
    except (ValueError, RecursionError):
        return False
    return True
