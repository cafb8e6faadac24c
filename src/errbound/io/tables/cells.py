"""What every format is read into. No type is inferred yet: that would merge 007 and 7."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from errbound.arrays import Array
from errbound.data.schema import ColumnSchema, Mark, Type
from errbound.data.spelling import folded as folded, tidy_name as tidy_name
from errbound.errors import InputError, Notice
from errbound.io import limits
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.wording import listed, quoted

BATCH_CELLS = 2**21  # for formats that are not cut into blocks of text
_PARAMETERS = {"na": "na_values", "categorical": "categorical", "numeric": "numeric"}


@dataclass(frozen=True, kw_only=True)
class ForModel(ReadOptions):
    """The options, when a file is read for a fitted model."""

    names: tuple[str, ...] = ()  # of its columns, which tell the header even if they are numbers
    keep_empty: bool = False  # rows of empty cells
    copying: bool = False  # whether some cells will be copied, and so are needed as written


@dataclass(frozen=True, kw_only=True)
class ForMatrix(ReadOptions):
    """The options, when a table is known to have a header of labels, which may look like data."""


@dataclass
class Reading:
    """One file being read: what the user declared, and what has been worked out so far."""

    path: Path
    read_options: ReadOptions = AS_FOUND
    noun: str = "line"  # what places in the file are counted in
    guesses: list[str] = field(default_factory=list)
    mark: str | None = None  # the decimal mark that the file shows; "?" if it may be either
    kinds: dict[str, Type] = field(default_factory=dict)  # that the format declares
    settled: dict[tuple[str, str], str] = field(default_factory=dict)  # by column and question
    known: dict[str, ColumnSchema] = field(default_factory=dict)  # what a model knows of a column
    first_mark: Mark = ""  # the decimal mark that the model's first file showed
    delimited: bool = False  # other formats write their numbers with a point
    from_frame: bool = False  # whether the cells are a data frame's, which has no command's flags
    na_seen: set[str] = field(default_factory=set)
    titles: list[list[str]] = field(default_factory=list)  # the lines above a matrix's header
    _topics: dict[str, tuple[int, dict[str, None]]] = field(default_factory=dict)

    @property
    def shown_mark(self) -> Mark:
        """The decimal mark that the file shows, or "" if it shows none."""
        if self.mark == ",":
            return ","
        if self.mark == "." or not self.delimited:
            return "."
        return ""

    @property
    def is_matrix(self) -> bool:
        """Whether it is a file beside the data, to which no option about a shape applies."""
        return isinstance(self.read_options, ForMatrix)

    @property
    def keeps_empty(self) -> bool:
        return isinstance(self.read_options, ForModel) and self.read_options.keep_empty

    @property
    def copying(self) -> bool:
        return isinstance(self.read_options, ForModel) and self.read_options.copying

    def cure(self, name: str, for_file: str, held: str) -> str:
        """Say how to settle a doubt: in a file by a flag, and in a data frame by converting."""
        if not self.from_frame:
            return for_file
        if name in self.known:
            return f"convert the column, which held {held} when the model was fitted"
        return f"convert the column to {held}"

    def naming(self, option: str, value: str) -> str:
        """Write an option with its value, as the user would: --na '?', or na_values=['?']."""
        if self.from_frame:
            return f"{_PARAMETERS[option]}=[{quoted(value)}]"
        return f"--{option} {quoted(value)}"

    def hint(self, option: str) -> str:
        """Return the option that overrides a guess, in brackets, if the user has one."""
        if not self.from_frame:
            return f" (--{option})"
        return f" ({_PARAMETERS[option]}=)" if option in _PARAMETERS else ""

    def guess(self, text: str, about: str | None = None) -> None:
        """Note a guess once. Its `{}` stands for all the names that it was made `about`."""
        if text not in self._topics:
            self._topics[text] = (len(self.guesses), {})
            self.guesses.append(text)
        place, names = self._topics[text]
        if about is not None and about not in names:
            names[about] = None
            shown = listed([name for name, _ in zip(names, range(3), strict=False)])
            more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
            self.guesses[place] = text.replace("{}", shown + more)

    def guess_at(self, text: str, line: int, option: str = "") -> None:
        if text not in self._topics:
            self._topics[text] = (len(self.guesses), {})
            cure = f" ({option})" if option else ""
            self.guesses.append(f"{text}, first on {self.noun} {line:,}{cure}")

    def at(self, line: int) -> str:
        return f"{self.path}, {self.noun} {line:,}"

    def said(self) -> list[str]:
        """Return the guesses, once all has been read."""
        unmatched = [word for word in self.read_options.na if word not in self.na_seen]
        guesses = list(self.guesses)
        if unmatched:
            guesses.append(f"--na {listed(unmatched)} matches no cell")
        return guesses

    def announce(self) -> None:
        """Say the guesses in one line."""
        guesses = "; ".join(self.said())
        if guesses:
            warnings.warn(f"{self.path}: {guesses}.", Notice, stacklevel=2)


@dataclass(frozen=True)
class Cells:
    """Some rows. A column is trimmed text with null for an empty cell, or else plain numbers."""

    reading: Reading
    columns: dict[str, pl.Series]
    lines: Sequence[int] | Array  # on which each row starts
    written: Mapping[str, pl.Series] = field(default_factory=dict)  # see `as_written`

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> pl.Series:
        return self.columns[name].cast(pl.String)

    def as_written(self, name: str) -> pl.Series:
        """Return a column as the file has it. A format keeps that if the reading is `copying`."""
        return self.verbatim(name).replace("", None)

    def verbatim(self, name: str) -> pl.Series:
        """Return it `as_written`, but with an empty text where the file has one and no gap."""
        return self.written.get(name, self.columns[name]).cast(pl.String)

    def place(self, name: str, row: int) -> str:
        return f"{self.reading.at(int(self.lines[row]))}, column {quoted(name)}"

    def fault(self, name: str, row: int, words: str) -> InputError:
        return InputError(f"{self.place(name, row)}: {quoted(self.text(name)[row])} {words}")

    def hashes(self, key: Sequence[str]) -> Array:
        """Return a 64-bit hash of each row's cells in some columns."""
        frame = pl.DataFrame({str(place): self.text(name) for place, name in enumerate(key)})
        return frame.hash_rows().to_numpy()

    def distinct(self, key: Sequence[str]) -> int:
        return len(np.unique(self.hashes(key)))

    def is_key(self, key: Sequence[str]) -> bool:
        """Tell whether no two rows agree in all of some columns."""
        return self.distinct(key) == len(self)

    def take(self, rows: Array) -> "Cells":
        columns = {name: column.gather(rows) for name, column in self.columns.items()}
        written = {name: column.gather(rows) for name, column in self.written.items()}
        return replace(self, columns=columns, lines=as_array(self.lines)[rows], written=written)


def join(reading: Reading, names: Sequence[str], parts: Sequence[Cells]) -> Cells:
    """Put batches end to end. A column whose batches differ in type becomes text."""
    columns = {}
    written = {}
    for name in names:
        if any(name in part.written for part in parts):
            written[name] = pl.concat([part.verbatim(name) for part in parts])
        pieces = [part.columns[name] for part in parts] or [pl.Series(dtype=pl.String)]
        if len({piece.dtype for piece in pieces}) > 1:
            pieces = [piece.cast(pl.String) for piece in pieces]
        columns[name] = pl.concat(pieces, rechunk=False) if len(pieces) > 1 else pieces[0]
    lines = np.concatenate([*(as_array(part.lines) for part in parts), _NO_LINES])
    return Cells(reading, columns, lines, written)


_NO_LINES = np.empty(0, np.int64)


def as_array(lines: Sequence[int] | Array) -> Array:
    if isinstance(lines, range):
        return np.arange(lines.start, lines.stop)
    return np.asarray(lines, np.int64)


def tidy(frame: pl.DataFrame, accents: bool = True) -> list[pl.Series]:
    """Trim the text, compose its accents, and make empty cells null."""
    text = pl.col(pl.String).str.strip_chars()
    text = text.str.normalize("NFC") if accents else text
    return frame.with_columns(text.replace("", None)).get_columns()


def text_columns(columns: Sequence[Sequence[str | None]], accents: bool = True) -> list[pl.Series]:
    series = [pl.Series(str(place), texts, pl.String) for place, texts in enumerate(columns)]
    return tidy(pl.DataFrame(series), accents) if series else []


def column_names(reading: Reading, header: Sequence[str], most: int = limits.COLUMNS) -> list[str]:
    require_width(reading, len(header), most)
    names = [tidy_name(name) or f"column {place}" for place, name in enumerate(header, 1)]
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        otherwise = "" if reading.is_matrix else ", or name the header's line with --header"
        raise InputError(
            f"{reading.path} has several columns named {listed(repeated)}; give each its own "
            f"name{otherwise}"
        )
    return names


def require_width(reading: Reading, width: int, most: int = limits.COLUMNS) -> None:
    if width > most:
        raise InputError(
            f"{reading.path} has {width:,} columns, over the limit of {most:,}; keep fewer"
            + (", or save it as LIBSVM" if most == limits.COLUMNS else "")
        )
