"""How a file of lists is to be read, and what every format's parser hands back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.candidates import LARGEST
from errbound.data.state import State, require
from errbound.errors import InputError
from errbound.io.content import Content
from errbound.io.text import read_lines
from errbound.wording import quoted, suggestion

FORMATS = ("svmlight", "jsonl", "moses")
METRICS = ("bleu", "chrf", "ter")
TOKENIZERS = ("13a", "none", "intl", "zh", "char")  # those of sacrebleu that download nothing


class ListOptions(State, frozen=True):
    """The rules that turn a file into lists and losses. They are stored with a model."""

    format: str | None = None  # None: as the first line suggests
    grades: tuple[float, float] | None = None
    base: str | None = None  # the feature that is the base score
    metric: str = "bleu"
    tokenize: str = "13a"
    lowercase: bool = False

    def __post_init__(self) -> None:
        for what, given, known in (
            ("format", self.format or FORMATS[0], FORMATS),
            ("metric", self.metric, METRICS),
            ("tokenizer", self.tokenize, TOKENIZERS),
        ):
            if given not in known:
                raise InputError(
                    f"there is no {what} {quoted(given)}; {suggestion(str(given), known)}"
                )
        if self.grades is not None and not (
            len(self.grades) == 2 and -LARGEST <= self.grades[0] < self.grades[1] <= LARGEST
        ):
            raise InputError("the range of grades is the lowest, then the highest, such as 0 4")


class SideFiles(NamedTuple):
    """The files that go with a file of lists."""

    references: Sequence[Path] = ()
    query: Path | None = None
    groups: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (*self.references, self.query, self.groups) if path]


@dataclass
class ListSource:
    """A file being read."""

    content: Content
    reading: ListOptions
    sides: SideFiles
    judged: bool  # the losses are wanted
    encoding: str | None = None
    guesses: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    references: Sequence[Sequence[str]] = ()  # each file's lines, once they are read

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the lines that are not blank."""
        numbered = read_lines(self.content, self.guesses, self.encoding)
        return ((number, line) for number, line in numbered if line and not line.isspace())

    def side_lines(self, path: Path) -> list[str]:
        return [line for _, line in read_lines(path, self.guesses, self.encoding)]

    def fault(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.content.path}, line {line:,}: {cause}")


class ParsedLists(NamedTuple):
    """The candidates in the file's order."""

    features: Any
    names: tuple[str, ...]
    lines: Ints  # of each candidate
    owners: Ints  # each candidate's list
    ids: Sequence[str]  # of the lists
    judgements: Floats | None = None
    meaning: Literal["loss", "wrong", "grade"] = "loss"  # of the judgements
    base: Floats | None = None
    texts: Sequence[str] | None = None
    groups: Sequence[str] | None = None


def number_in(text: str) -> float | None:
    """Return the number, unless it is none, is too large or is spelt as only Python would."""
    try:
        value = float(text)
    except ValueError:
        return None
    return value if abs(value) <= LARGEST and text.isascii() and "_" not in text else None


def not_a_number(what: str, text: object) -> str:
    return f"{what} is {quoted(text)}, not a finite number of size at most {LARGEST:g}; mend it"


def as_ints(values: Sequence[int]) -> Ints:
    return np.array(values, dtype=np.int64)


class Origin(State, frozen=True):
    """How a command read the certifying lists. Side files are known by their bare names."""

    reading: ListOptions = msgspec.field(default_factory=ListOptions)
    references: tuple[str, ...] = ()
    query: str | None = None
    groups: str | None = None

    def __post_init__(self) -> None:
        for name in filter(None, (*self.references, self.query, self.groups)):
            require(Path(name).name == name and "\0" not in name, "name of a file")

    @classmethod
    def of(cls, reading: ListOptions, sides: SideFiles) -> "Origin":
        query, groups = (path.name if path else None for path in (sides.query, sides.groups))
        return cls(reading, tuple(path.name for path in sides.references), query, groups)

    def sides_of(self, path: Path, given: SideFiles) -> SideFiles:
        """A side file that is not named is sought beside the lists."""
        sides = SideFiles(
            given.references or [path.parent / name for name in self.references],
            given.query or (path.parent / self.query if self.query else None),
            given.groups or (path.parent / self.groups if self.groups else None),
        )
        for side in sides.paths:
            if side not in given.paths and not side.is_file():
                raise InputError(
                    f"the lists were read with {side.name}, which is not beside {path}; name it "
                    "with --references, --query or --groups"
                )
        return sides
