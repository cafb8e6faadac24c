"""Rows from a pipe, handed on as soon as they are whole."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from errbound.errors import InputError
from errbound.io import batches, logs
from errbound.io.delimited import Cells
from errbound.io.results import Results

BARE = "value"  # the name of the one column of a stream with no header


def open_live(path: Path, stream: io.BufferedIOBase, bare: bool) -> Results:
    """Wait for the first row of delimited text, JSON lines or, if `bare`, one number a line."""
    source = _cells(path, _arrivals(path, stream), bare)
    first = next(source, None)
    if first is None:
        raise InputError(f"nothing arrived on {path}; pipe the results in, or name a file")
    return Results(path, list(first.columns), lambda _: chain([first], source))


def _cells(path: Path, arrivals: Iterator[list[str]], bare: bool) -> Iterator[Cells]:
    names, delimiter, line = [BARE] if bare else [], ",", 1
    pending: list[str] = []
    for lines in chain(arrivals, [[]]):
        pending += lines
        if not names:
            start = next((n for n, text in enumerate(pending) if text.strip()), None)
            if start is None:
                continue
            if pending[start].lstrip().startswith("{"):
                names, delimiter = [BARE], ""
            else:
                names, delimiter = batches.read_header(path, pending[start])
                pending, line = pending[start + 1 :], line + start + 1
        whole = _whole_rows(pending, quoting=bool(delimiter), ended=not lines)
        ready, pending = pending[:whole], pending[whole:]
        if delimiter:
            yield batches.parse_rows(path, names, ready, delimiter, line)
        elif ready:
            yield logs.line_cells(path, list(logs.json_lines(path, ready, line)))
        line += whole


def _whole_rows(lines: list[str], quoting: bool, ended: bool) -> int:
    """Count the lines up to the last that ends a row. Blank ones wait, as they may be the end."""
    whole = quotes = 0
    for count, text in enumerate(lines, 1):
        quotes += text.count('"')
        if text.strip() and (ended or not quoting or quotes % 2 == 0):
            whole = count
    return whole


def _arrivals(path: Path, stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """Yield the lines that have arrived, without waiting for more."""
    decoder, rest = codecs.getincrementaldecoder("utf-8-sig")(), ""
    try:
        while data := stream.read1(2**16):
            *lines, rest = (rest + decoder.decode(data)).split("\n")
            if lines:
                yield [line.removesuffix("\r") + "\n" for line in lines]
        if rest := rest + decoder.decode(b"", final=True):
            yield [rest]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; send plain text, unpacked") from None
