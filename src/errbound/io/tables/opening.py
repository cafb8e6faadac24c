"""Opening a table of any format, which is told by its content and never by its name."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from errbound.errors import InputError
from errbound.io.content import STDIN, Content
from errbound.io.tables import arff, json_rows, libsvm, parquet, workbook
from errbound.io.tables.cells import Cells, Reading, join
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.delimited import open_delimited
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.io.text import read_blocks, to_blocks

_SHAPE_OPTIONS = {"encoding", "delimiter", "quote", "header", "first_row", "last_row", "sheet"}
Opener = Callable[[Reading, Content, Sequence[str]], Dataset]


def _open_text(reading: Reading, content: Content, expected: Sequence[str]) -> Dataset:
    blocks = partial(read_blocks, content, reading.guesses, reading.read_options.encoding)
    return open_delimited(reading, blocks, expected)


# How each format is opened, and the options about a file's shape that it takes.
_FORMATS: dict[str, tuple[Opener, set[str]]] = {
    "csv": (_open_text, _SHAPE_OPTIONS - {"sheet"}),
    "xlsx": (workbook.open_table, {"sheet", "header", "first_row", "last_row"}),
    "parquet": (parquet.open_table, set()),
    "json": (json_rows.open_table, {"encoding"}),
    "eval": (json_rows.open_table, set()),
    "arff": (arff.open_table, {"encoding"}),
    "libsvm": (libsvm.open_table, {"encoding"}),
    "libsvm0": (libsvm.open_table, {"encoding"}),
}
_ARFF = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_OBJECT = re.compile(rb'\{\s*+"[^"]++"\s*+:[^\t]*\}')
_REMARKS = re.compile(rb'(?:\s*+(?:#|//|```)[^\n]*+\n)++\s*+(?=\{\s*+"|\[\s*+\{)')
_JUDGED_LINES = 50
_PAIRS = rb"(?:[ \t]++(?:qid|\d++):[-+.\w]++)"
_LIBSVM = re.compile(
    rb"(?:\s*+(?:#[^\n]*+|[-+.\d]++[ \t]*+(?=\n)))*+\s*+[-+.,\w]++"
    + _PAIRS
    + rb"++[ \t]*+(#|\n|\S*\Z)"
)
_CLOCKS = re.compile(rb"(?:\s*+\S++[ \t]++\d\d?:[0-5]\d[ \t]*+\n){2}")
_PAIR = re.compile(rb"(?<!\S)(\d++):([-+.\w]++)(?=\s)")


def open_table(
    path: Path, options: ReadOptions = AS_FOUND, expected: Sequence[str] = ()
) -> Dataset:
    """Open a table. The names in `expected` will be asked for, which helps to find the header."""
    options.check()
    if path != STDIN and path.is_dir() and options.format in (None, "parquet"):
        refuse_stray_options(path, "parquet", options)
        return parquet.open_folder(Reading(path, options))
    content = Content(path)
    kind = options.format or detect_format(content, options)
    refuse_stray_options(content.path, kind, options)
    opener, _ = _FORMATS[kind]
    return opener(Reading(content.path, options), content, expected)


def refuse_stray_options(path: Path, kind: str, options: ReadOptions) -> None:
    """Refuse an option about a file's shape that its format does not take."""
    _, accepted = _FORMATS[kind]
    stray = [name for name in options.declared() if name in _SHAPE_OPTIONS - accepted]
    if stray:
        option = "--" + stray[0].replace("_", "-")
        name = "text" if kind == "csv" else kind
        raise InputError(f"{option} does not apply to {path}, which is {name}; drop it")


def detect_format(content: Content, options: ReadOptions) -> str:
    start = content.start(2**18)
    if parquet.is_parquet(start):
        return "parquet"
    if start.startswith(b"PK\x03\x04"):
        from errbound.io.zipped import opened

        with opened(content) as bundle:
            return _zipped_format(content.path, bundle.namelist())
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{content.path} is an xls workbook, or one with a password; save it as plain xlsx"
        )
    if options.delimiter:
        return "csv"
    try:
        text = next(to_blocks(content.path, [start], [], options.encoding), b"")
    except InputError:  # said properly once the text is read
        return "csv"
    if re.match(rb'\s*+(\{\s*+["}]|\[\s*+[{\]])', text):
        return "json"
    _refuse_text_above_json(content.path, text)
    if _ARFF.match(text):
        return "arff"
    return "libsvm" if _LIBSVM.match(text) and not _are_clocks(text) else "csv"


def _refuse_text_above_json(path: Path, text: bytes) -> None:
    """Refuse JSON below a comment, a fence or a program's chatter, which would pass for a table."""
    lines = [line.strip() for line in text.split(b"\n", _JUDGED_LINES)[:_JUDGED_LINES]]
    are_objects = [bool(_OBJECT.fullmatch(line)) for line in lines]
    remarks = _REMARKS.match(text)
    if remarks:
        first = remarks[0].count(b"\n") + 1
    elif 2 * sum(are_objects) > sum(map(bool, lines)):
        first = are_objects.index(True) + 1
    else:
        return
    raise InputError(
        f"{path} is JSON from line {first} on, and what stands above that is not; remove it, and "
        "any closing fence"
    )


def _are_clocks(text: bytes) -> bool:
    """Tell times of day from features. One feature alone is numbered 1, or else 0."""
    if not _CLOCKS.match(text):
        return False
    pairs = _PAIR.findall(text)
    if any(re.fullmatch(rb"0\d", part) for pair in pairs for part in pair):
        return True
    fit = all(re.fullmatch(rb"[12]?\d:[0-5]\d", b":".join(pair)) for pair in pairs)
    return fit and {hour for hour, _ in pairs} not in ({b"0"}, {b"1"})


def _zipped_format(path: Path, entries: Collection[str]) -> str:
    if "xl/workbook.xml" in entries:
        return "xlsx"
    if any(name == "header.json" or name.startswith("_journal/") for name in entries):
        return "eval"
    if "xl/workbook.bin" in entries or "content.xml" in entries:
        raise InputError(f"{path} is an xlsb or OpenDocument file; save it as xlsx")
    if "manifest.json" in entries:
        raise InputError(
            f"{path} is a model, and a table belongs here; check the order of the files"
        )
    raise InputError(
        f"{path} is a zip archive, but no xlsx workbook; unpack it, or save it as xlsx"
    )


def read_whole(dataset: Dataset, wanted: Sequence[str], numbers: Collection[str] = ()) -> Cells:
    """Return all rows. A column among `numbers` is all numbers, or else text as written."""
    reading = dataset.reading
    parts = list(dataset.source(wanted, numbers))
    mixed = []
    for name in numbers:
        if len({part.columns[name].dtype for part in parts}) > 1:
            if all(_is_plain(part.columns[name]) for part in parts):
                for part in parts:
                    part.columns[name] = part.columns[name].cast(pl.Float64)
            else:
                mixed.append(name)
    cells = join(reading, list(set(wanted) - set(mixed)) if mixed else wanted, parts)
    if not mixed:
        return cells
    as_text = join(reading, mixed, list(dataset.source(mixed, ())))
    if len(as_text) != len(cells):
        raise InputError(f"{reading.path} changed while it was read; wait until it is complete")
    columns = cells.columns | as_text.columns
    return replace(cells, columns={name: columns[name] for name in wanted})


def _is_plain(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return True
    numbers = column.cast(pl.Float64, strict=False)
    return numbers.count() == column.count() and not column.str.contains(r"^0\d+$").any()


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"(column|Unnamed:) \d+", name))
