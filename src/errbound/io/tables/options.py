"""What a user may declare about a table's file. Whatever is left out is worked out from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from errbound.errors import InputError
from errbound.io.encodings import Remembered
from errbound.wording import quoted, suggestion

SPACES = " "  # as a delimiter, any run of blanks
DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "spaces": SPACES}
_ALIASES = {"\\t": "\t", "space": SPACES, "pipe": "|", "none": "\0"}

Format = Literal["csv", "parquet", "json", "xlsx", "arff", "libsvm", "libsvm0"]
Order = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table.

    Parameters
    ----------
    format
        csv is any delimited text; libsvm0 counts its features from 0.
    sheet
        The sheet of a workbook, by name or by number from 1.
    encoding
        The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    delimiter
        comma, semicolon, tab, bar, spaces, none, or any one character.
    quote
        The character that encloses a cell, or none.
    header
        The line that names the columns. With 0 there is none, and columns go by number.
    first_row
        The line on which the data start.
    last_row
        The line on which the data end.
    decimal
        The decimal mark, point or comma. The other then separates thousands.
    dates
        The order of day, month and year in a date such as 03/04/2026.
    na
        A further spelling of a missing value. May be repeated.
    keep_all
        Take as data what looks like none: empty rows, repeated headers, totals, row numbers.
    exact_labels
        Keep apart labels and groups that differ only in case or spacing.
    """

    format: Format | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: int | None = None
    first_row: int | None = None
    last_row: int | None = None
    decimal: str | None = None
    dates: Order | None = None
    na: tuple[str, ...] = ()
    keep_all: bool = False
    exact_labels: bool = False

    def check(self) -> None:
        for option, text, meant in (
            ("--delimiter", self.delimiter, self.separator),
            ("--quote", self.quote, self.quote_mark or "'"),
        ):
            if text is not None and not (meant and len(meant) == 1 and _may_separate(meant)):
                raise InputError(f"{option} cannot be {quoted(text)}; give one ASCII sign, or none")
        if self.quote_mark in (self.separator, *DELIMITERS.values()):
            raise InputError("--quote cannot be a delimiter; give another character, or none")
        if self.decimal not in (None, ".", ",", "point", "comma"):
            raise InputError(f"--decimal cannot be {quoted(self.decimal)}; give point or comma")
        header = self.header or 0
        first = self.first_row
        last = self.last_row
        if header < 0 or (first is not None and first <= header):
            raise InputError("lines count from 1, and --first-row must come after --header")
        if last is not None and last < (first or header + 1):
            raise InputError("--last-row must not come before the first row; correct it")

    @property
    def separator(self) -> str | None:
        if self.delimiter is None:
            return None
        return (DELIMITERS | _ALIASES).get(self.delimiter, self.delimiter)

    @property
    def quote_mark(self) -> str:
        if self.quote is None:
            return '"'
        return "" if self.quote == "none" else self.quote

    @property
    def mark(self) -> str | None:
        if self.decimal is None:
            return None
        return {"point": ".", "comma": ","}.get(self.decimal, self.decimal)

    def declared(self) -> dict[str, Any]:
        """Return the options that were given."""
        given = ((field, getattr(self, field.name)) for field in fields(ReadOptions))
        return {
            field.name: value
            for field, value in given
            if value != field.default and not isinstance(value, Remembered)
        }


def from_keywords(given: Mapping[str, Any], caller: str) -> ReadOptions:
    """Return the options that the public function `caller` was given as keywords."""
    known = [field.name for field in fields(ReadOptions)]
    for name in given:
        if name not in known:
            raise InputError(f"{caller} takes no {name}=; {suggestion(name, known)}")
    options = {name: value for name, value in given.items() if value is not None}
    if "na" in options:
        several = isinstance(options["na"], Iterable) and not isinstance(options["na"], str)
        options["na"] = [str(word) for word in (options["na"] if several else [options["na"]])]
    if isinstance(options.get("sheet"), int):
        options["sheet"] = str(options["sheet"])
    import msgspec

    try:
        return msgspec.convert(options, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"an option for reading the file is wrong ({error}); correct it") from None


def _may_separate(sign: str) -> bool:
    return sign.isascii() and not sign.isalnum() and sign not in "\r\n"


AS_FOUND = ReadOptions()
