"""A sheet of an xlsx workbook. It is turned into delimited text, whose lines are its rows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from errbound.errors import InputError
from errbound.io import limits, zipped
from errbound.io.content import Content
from errbound.io.tables.cell_formats import shown_codes
from errbound.io.tables.cells import Cells, Reading, folded, tidy_name
from errbound.io.tables.dataset import Dataset, Source
from errbound.io.tables.delimited import open_delimited
from errbound.wording import listed, quoted, suggestion

_COLUMN = re.compile(rb' r=["\']([A-Za-z]{1,8})\d')
_ROW = re.compile(rb' r=["\'][A-Za-z]*(\d{4,12})')
_ANY_FORMULA = re.compile(rb"[<:]f[ >/]")
_FORMULA = re.compile(
    rb"<(?:\w++:)?c ([^<>]*+)>\s*+<(?:\w++:)?f\b[^<>]*+>(?:[^<]*+</(?:\w++:)?f>)?\s*+"
    rb"(?:<(?:\w++:)?v\b[^<>]*+>([^<]*+)(?:</(?:\w++:)?v>)?\s*+)?</(?:\w++:)?c>"
)
_LONGEST_CELL = 2**16

_ROWS = 20_000  # in a block


@dataclass
class Survey:
    """What a sheet's XML shows, and a reader of its values does not. Columns go by letters."""

    entry: str = ""  # its name in the archive
    errors: bool = False
    blank: set[str] = field(default_factory=set)  # where a formula has no stored value
    zeros: set[str] = field(default_factory=set)  # where every formula's 0 may be a placeholder


def survey_sheets(reading: Reading, bundle: zipped.ZipFile) -> dict[str, Survey]:
    """Return a survey of each sheet of cells, by its name. A chart's sheet is not one."""
    by_file = {}
    for entry in bundle.namelist():
        survey = _survey(reading, bundle, entry)
        if "worksheets/" in entry:
            by_file[PurePosixPath(entry).name] = survey
    try:
        book = ElementTree.fromstring(zipped.read_entry(bundle, "xl/workbook.xml"))
        links = ElementTree.fromstring(zipped.read_entry(bundle, "xl/_rels/workbook.xml.rels"))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from None
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    stale = any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.findall("{*}calcPr"))
    sheets = {}
    for sheet in book.findall("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets.get(link, "")
        if "chartsheets/" in target:
            continue
        survey = by_file.get(PurePosixPath(target).name, Survey())
        if not stale:
            survey.zeros = set()
        sheets[sheet.get("name", "")] = survey
    return sheets


def _survey(reading: Reading, bundle: zipped.ZipFile, entry: str) -> Survey:
    """Refuse a sheet whose far corner would fill memory."""
    width = 1
    height = 1000
    tail = b""
    survey = Survey(entry)
    valued: set[str] = set()
    with bundle.open(entry) as file:
        while chunk := file.read(2**22):
            if "worksheets/" not in entry:
                continue
            text = tail + chunk
            tail = chunk[-_LONGEST_CELL:]
            survey.errors |= b' t="e"' in text
            width = max([width, *map(_column_number, set(_COLUMN.findall(text)))])
            height = max([height, *map(int, set(_ROW.findall(text)))])
            if not _ANY_FORMULA.search(text):
                continue
            for attributes, value in _FORMULA.findall(text):
                match = _COLUMN.search(b" " + attributes)
                letters = match[1].decode() if match else "?"
                if not value and b't="str"' not in attributes:  # a formula may give empty text
                    survey.blank.add(letters)
                elif value == b"0":
                    survey.zeros.add(letters)
                else:
                    valued.add(letters)
    if width * height > limits.SHEET_CELLS:
        raise InputError(
            f"a sheet of {reading.path} spans {height:,} rows by {width:,} columns, over the limit "
            f"of {limits.SHEET_CELLS:,} cells; delete any stray cells, or save it as CSV"
        )
    survey.zeros -= valued
    return survey


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def open_table(reading: Reading, content: Content, expected: Sequence[str]) -> Dataset:
    reading.noun = "row"
    with zipped.opened(content) as bundle:
        surveys = survey_sheets(reading, bundle)
    try:
        book = fastexcel.read_excel(content.unpacked().read_bytes())
        names = [name for name in book.sheet_names if name in surveys]
        if not names:
            raise InputError(f"{reading.path} has no sheet of cells; give a workbook with a table")
        sheet = _choose(reading, book, names, expected)
        frame, places = _texts(book, sheet, reading.read_options.mark)
    except BaseException as error:
        if not isinstance(error, fastexcel.FastExcelError) and "Panic" not in type(error).__name__:
            raise
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{reading.path} is no readable xlsx ({cause}); save it again") from None
    if surveys[sheet].errors:
        reading.guess("cells with an error such as #DIV/0! are missing")

    def blocks() -> Iterator[bytes]:
        if frame.width:
            for part in frame.iter_slices(_ROWS):
                yield part.write_csv(include_header=False).encode()

    declared = reading.read_options
    reading.read_options = replace(declared, delimiter="comma", quote='"')
    dataset = open_delimited(reading, blocks, expected)
    reading.read_options = declared
    _note_formulas(reading, book, sheet, surveys[sheet], dataset.names)
    if reading.copying and surveys[sheet].entry:
        with zipped.opened(content) as bundle:
            codes = _codes(bundle, surveys[sheet].entry)
        by_name = {name: codes.get(p) for name, p in zip(dataset.names, places, strict=False)}
        dataset.source = _with_codes(dataset.source, by_name)
    return dataset


def _codes(bundle: zipped.ZipFile, entry: str) -> dict[int, dict[int, str]]:
    """Return what the cells formatted as codes show, by their column from 0 and their row."""
    try:
        shown = shown_codes(bundle, entry)
    except ElementTree.ParseError as error:
        raise ValueError(error) from None
    return {_column_number(letters.encode()) - 1: rows for letters, rows in shown.items()}


def _with_codes(source: Source, codes: Mapping[str, dict[int, str] | None]) -> Source:
    """Add to each batch the cells that are written as codes, as 00042 is."""

    def batches(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        for cells in source(wanted, numbers):
            written = dict(cells.written)
            for name in wanted:
                by_row = codes.get(name)
                if by_row:
                    shown = pl.Series([by_row.get(row) for row in cells.lines], dtype=pl.String)
                    written[name] = shown.fill_null(cells.as_written(name))
            yield replace(cells, written=written)

    return batches


def _note_formulas(
    reading: Reading, book: Any, sheet: str, survey: Survey, names: Sequence[str]
) -> None:
    cure = "(open the workbook in a spreadsheet and save it)"
    for columns, text in (
        (survey.blank, "formulas in {} have no stored values, so those cells are missing"),
        (survey.zeros, "formulas in {} are all stored as 0, and may never have been computed"),
    ):
        for place, letters in enumerate(sorted(columns, key=lambda column: (len(column), column))):
            name = None
            if place < 3:  # the rest are only counted
                name = _heading(book, sheet, letters, names)
            reading.guess(f"{text} {cure}", name or f"column {letters}")


def _heading(book: Any, sheet: str, letters: str, names: Sequence[str]) -> str | None:
    try:
        top = book.load_sheet(
            sheet, header_row=None, n_rows=50, use_columns=letters, dtypes="string"
        )
    except fastexcel.FastExcelError:  # nothing is stored in it
        return None
    texts = (tidy_name(text) for column in top.to_polars() for text in column.drop_nulls())
    return next((text for text in texts if text in names), None)


def _choose(reading: Reading, book: Any, names: list[str], expected: Sequence[str]) -> str:
    """Return the sheet that was named, or else the only one that holds such a table."""
    asked = reading.read_options.sheet
    if asked is not None:
        numbered = {
            str(number): name for number, name in enumerate(book.sheet_names, 1) if name in names
        }
        by_case = {folded(name): name for name in names}
        if asked in names:
            return asked
        match = by_case.get(folded(asked), numbered.get(asked))
        if match:
            return match
        raise InputError(f"{reading.path} has no sheet {quoted(asked)}; {suggestion(asked, names)}")
    if len(names) == 1:
        return names[0]
    wanted = set(map(folded, expected))
    tables = []
    fitting = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, n_rows=50, dtypes="string")
        top = sheet.to_polars()
        if sheet.visible == "visible" and top.height > 1:
            if top.width > 1:
                tables.append(name)
            if wanted & {folded(text) for column in top for text in column.drop_nulls()}:
                fitting.append(name)
    choices = fitting or tables or names[:1]
    if len(choices) != 1:
        cure = "save the one to read alone" if reading.is_matrix else "choose one with --sheet"
        raise InputError(f"{reading.path} has tables in {listed(choices)}; {cure}")
    reading.guess(f"read the sheet {quoted(choices[0])} (--sheet)")
    return choices[0]


def _texts(book: Any, name: str, mark: str | None) -> tuple[pl.DataFrame, list[int]]:
    """Return the cells as text, and the place of each column in the sheet.

    fastexcel's own text has nine decimals, so numbers are read apart.
    """
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    places = [column.absolute_index for column in sheet.selected_columns]
    texts = sheet.to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns: list[pl.Series] = []
    for text, number in zip(texts, numbers, strict=True):
        text = text.cast(pl.String)
        number = number.cast(pl.Float64)
        as_fastexcel_writes = text.str.contains(r"^-?(0|[1-9]\d*)(\.\d{0,8}[1-9])?$")
        rounded = as_fastexcel_writes & (text.cast(pl.Float64, strict=False) != number)
        text = number.cast(pl.String).zip_with(rounded.fill_null(False), text)
        if mark == ",":  # which is about numbers typed as text, and must not spoil the real ones
            text = text.str.replace(r"\.", ",").zip_with(as_fastexcel_writes.fill_null(False), text)
        columns.append(
            text.str.replace_all(r"(_x000D_)?\r?\n|\r|\x00", " ").alias(str(len(columns)))
        )
    return pl.DataFrame(columns), places
