"""Tables that are too large, or too unfinished, to hold as text: read a batch of rows at a time."""

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO

import polars as pl

from errbound.errors import InputError
from errbound.io.delimited import Cells
from errbound.wording import counted, quoted

_CHARACTERS = 2**21
_CELLS = 2**20


@dataclass(frozen=True)
class Numbered(Cells):
    """Cells of a file that has no lines. `lines` counts whatever `noun` it has instead."""

    noun: str = "row"

    def place(self, name: str, row: int) -> str:
        return f"{self.path}, {self.noun} {self.lines[row]:,}, column {quoted(name)}"


def tidy(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():  # the short text of a single is another number as a double
        column = column.cast(pl.Float64)
    return column.cast(pl.String).str.strip_chars().replace("", None)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO | gzip.GzipFile]:
    """Open a file, gzipped or not, and explain whatever goes wrong while it is read."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is a cut or damaged gzip file; get a fresh copy") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None


def parquet_batches(path: Path, wanted: Sequence[str] | None) -> Iterator[Cells]:
    """Yield the `wanted` columns as text, or with None, every column and no rows."""
    try:
        frame = pl.scan_parquet(path.resolve(), glob=False)
        plain = [name for name, kind in frame.collect_schema().items() if not kind.is_nested()]
        if wanted is None:
            yield Numbered(path, {name: pl.Series(dtype=pl.String) for name in plain}, (), [])
            return
        rows, step = frame.select(pl.len()).collect().item(), max(_CELLS // len(wanted), 1024)
        # By position, since Polars reads some names as patterns.
        part = frame.select(pl.nth([frame.collect_schema().names().index(n) for n in wanted]))
        for start in range(0, rows, step):
            columns = part.slice(start, step).collect().get_columns()
            numbers = range(start + 1, min(start + step, rows) + 1)
            yield Numbered(path, {column.name: tidy(column) for column in columns}, numbers, [])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is not readable Parquet ({cause}); get a fresh copy") from None


def text_batches(path: Path) -> Iterator[Cells]:
    """Yield a large delimited file in blocks that end between rows."""
    with opened(path) as raw:
        wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        raw.seek(0)
        file = io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig")
        line = 2
        while (first := file.readline()) == "\n":
            line += 1
        names, delimiter = read_header(path, first)
        while text := _block(file):
            lines = text.count("\n")
            columns = _quick(text, lines, delimiter, len(names))
            if columns is None:
                yield parse_rows(path, names, io.StringIO(text), delimiter, line)
            else:
                cells = dict(zip(names, map(tidy, columns), strict=True))
                yield Cells(path, cells, range(line, line + lines), [])
            line += lines


def read_header(path: Path, line: str) -> tuple[list[str], str]:
    delimiter = max(",\t;", key="".join(line.split('"')[::2]).count)
    cells = next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    names = [name.strip() or f"column {place + 1}" for place, name in enumerate(cells)]
    if not names or len(set(names)) < len(names):
        raise InputError(f"the first line of {path} must give each column its own name; mend it")
    return names, delimiter


def parse_rows(
    path: Path, names: Sequence[str], lines: Iterable[str], delimiter: str, first: int
) -> Cells:
    """Parse whole rows, which start on line `first` of the file."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, starts, line = [], [], first
    try:
        for record in reader:
            if record or len(names) == 1:  # in a single column, a blank line is a missing value
                if len(record or [""]) != len(names):
                    found = f"{counted(len(record), 'cell')} where {len(names)} were expected"
                    raise InputError(f"{path}, line {line:,} has {found}; mend the line")
                rows.append(record or [""])
                starts.append(line)
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line:,}: {error}; look for an unclosed quote") from None
    columns = (
        pl.Series([row[place] for row in rows], dtype=pl.String) for place in range(len(names))
    )
    return Cells(path, dict(zip(names, map(tidy, columns), strict=True)), starts, [])


def _block(file: TextIO) -> str:
    """Read whole rows, ending outside quotes. Blank lines at the end of the file are no rows."""
    parts = [file.read(_CHARACTERS) + file.readline()]
    quotes, blank = parts[0].count('"'), parts[0].endswith("\n\n") or parts[0] == "\n"
    while (quotes % 2 or blank) and (line := file.readline()):
        parts.append(line)
        quotes, blank = quotes + line.count('"'), line == "\n"
    text = "".join(parts).rstrip("\n")
    return text and text + "\n"


def _quick(text: str, lines: int, delimiter: str, width: int) -> list[pl.Series] | None:
    """Parse with Polars where counting shows that it cannot have padded or skipped a row."""
    if '"' in text or text.count(delimiter) != lines * (width - 1):
        return None
    try:
        schema = {str(place): pl.String for place in range(width)}
        frame = pl.read_csv(text.encode(), separator=delimiter, has_header=False, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return frame.get_columns() if len(frame) == lines else None
