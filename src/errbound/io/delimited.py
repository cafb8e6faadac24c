"""From delimited text to cells of text. No type is inferred here: that would merge 007 and 7."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from errbound.errors import InputError
from errbound.io.text import read_text
from errbound.wording import counted, listed, quoted, suggestion

_DELIMITERS = (",", "\t", ";")


@dataclass(frozen=True)
class Cells:
    """A file's columns as trimmed text, with null for an empty cell."""

    path: Path
    columns: dict[str, pl.Series]
    lines: Sequence[int]  # on which each row starts
    guesses: list[str]

    def column(self, name: str, purpose: str) -> pl.Series:
        if name not in self.columns:
            hint = suggestion(name, list(self.columns))
            raise InputError(f"{self.path} has no column {quoted(name)} {purpose}; {hint}")
        return self.columns[name]

    def place(self, name: str, row: int) -> str:
        return f"{self.path}, line {self.lines[row]:,}, column {quoted(name)}"


def read_cells(path: Path) -> Cells:
    """Read a CSV or TSV file with a header, gzipped or not. Blank lines are passed over."""
    text, guesses = read_text(path)
    if not text or text.isspace():
        raise InputError(f"{path} is empty; it needs a header and rows")
    delimiter = _delimiter(path, text)
    if delimiter == ";":
        guesses.append("separated by semicolons")
    header, series, lines = _plain(text, delimiter) or _careful(path, text, delimiter)
    broken = [column.str.contains("\n", literal=True) for column in series] if '"' in text else []
    if rows := [int(mask.arg_true()[0]) for mask in broken if mask.any()]:
        guesses.append(f"a quoted cell runs over several lines, first on line {lines[min(rows)]:,}")
    names = [name.strip() or f"column {place + 1}" for place, name in enumerate(header)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"{path} has several columns named {listed(repeated)}; the first line must give "
            "each column its own name"
        )
    trimmed = (column.str.strip_chars().replace("", None) for column in series)
    return Cells(path, dict(zip(names, trimmed, strict=True)), lines, guesses)


def _delimiter(path: Path, text: str) -> str:
    """Return the commonest delimiter in the header, outside quotes."""
    header = "".join(text[:1_000_000].lstrip("\n").split('"')[::2]).partition("\n")[0]
    if ".tsv" in path.name.lower() and "\t" in header:
        return "\t"
    return max(_DELIMITERS, key=header.count)


_Parsed = tuple[list[str], list[pl.Series], Sequence[int]]


def _plain(text: str, delimiter: str) -> _Parsed | None:
    """Parse quickly if there are no quotes and every line has the header's number of cells.

    Polars pads a short row and passes over a last empty cell, so the delimiters are counted.
    """
    header = text.partition("\n")[0].split(delimiter)
    if '"' in text or len(header) == 1:
        return None
    data = (text if text.endswith("\n") else text + "\n").encode()
    octets = np.frombuffer(data, np.uint8)
    is_end = octets[(octets == ord(delimiter)) | (octets == ord("\n"))] == ord("\n")
    lines = int(is_end.sum())
    if len(is_end) != lines * len(header) or not is_end[len(header) - 1 :: len(header)].all():
        return None
    try:
        frame = pl.read_csv(data, separator=delimiter, has_header=False, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    return header, frame[1:].get_columns(), range(2, lines + 1)


def _careful(path: Path, text: str, delimiter: str) -> _Parsed:
    records = _records(path, text, delimiter)
    header = next(record for _, record in records if record)
    rows, lines = [], []
    for line, record in records:
        if not record and len(header) > 1:
            continue
        record = record or [""]  # in a table of one column, a blank line is a missing value
        if len(record) != len(header):
            raise InputError(
                f"{path}, line {line:,} has {counted(len(record), 'cell')} where the header has "
                f"{len(header)}; mend the line, or put quotes round text that holds {delimiter!r}"
            )
        rows.append(record)
        lines.append(line)
    columns = zip(*rows, strict=True) if rows else [()] * len(header)
    return header, [pl.Series(column, dtype=pl.String) for column in columns], lines


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    source = io.StringIO(text.rstrip("\n"))
    reader, line = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line:,}: {error}; look for an unclosed quote") from None
