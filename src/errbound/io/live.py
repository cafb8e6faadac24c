"""Rows from a pipe, handed on as soon as they are whole."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from errbound.errors import InputError
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.delimited import open_delimited
from errbound.io.tables.json_rows import line_batches
from errbound.io.tables.objects import to_cells
from errbound.io.tables.options import ReadOptions
from errbound.io.text import to_blocks

BARE = "column 1"  # the one column of a stream with no header


def open_live(
    path: Path, stream: io.BufferedIOBase, read_options: ReadOptions, column: str | None
) -> Dataset:
    """Wait for the first row of delimited text, JSON lines or, with no `column`, bare numbers."""
    read_options.check()
    if column is None:
        read_options = replace(read_options, header=0, delimiter=read_options.delimiter or "none")
    reading = Reading(path, read_options)
    start = b""
    chunks = iter(lambda: stream.read1(2**16), b"")
    blocks = (
        block if block.endswith(b"\n") else block + b"\n"
        for block in to_blocks(path, chunks, reading.guesses, read_options.encoding)
    )
    for block in blocks:
        start += block
        if _shows_a_row(start, read_options, column):
            break
    if not start.strip():
        raise InputError(f"nothing arrived on {path}; pipe the results in, or name a file")
    if column is None or not start.lstrip().startswith(b"{"):
        expected = [column] if column else []
        return open_delimited(reading, lambda: chain([start], blocks), expected, start)
    batches = line_batches(reading, chain([start], blocks))
    first = next(batches)

    def source(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        return (to_cells(reading, *batch, wanted) for batch in chain([first], batches))

    return Dataset(reading, list(to_cells(reading, *first).columns), source)


def _shows_a_row(start: bytes, read_options: ReadOptions, column: str | None) -> bool:
    alone = column is None or read_options.header == 0 or start.lstrip().startswith(b"{")
    filled = sum(bool(line.strip()) for line in start.split(b"\n"))
    skipped = max(read_options.header or 0, (read_options.first_row or 1) - 1)
    needed = 1 if alone else 2  # a header comes before the first row
    return filled >= needed and start.count(b"\n") > skipped
