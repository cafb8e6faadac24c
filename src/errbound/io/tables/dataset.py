"""An open table of any format, and finding its columns by name."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from errbound.errors import InputError
from errbound.io.tables.cells import Cells, Reading, folded, tidy_name
from errbound.io.tables.sparse import SparseRows
from errbound.wording import listed, quoted, suggestion

Source = Callable[[Sequence[str], Collection[str]], Iterator[Cells]]


class LoggedMetric(NamedTuple):
    """What a log says of one of its scores. Rows go by their lines."""

    about: str = ""  # words to follow its name
    reducer: str | None = None  # equal in two logs if their epochs are reduced alike
    cells: Cells | None = None  # one row an item, to be read in place of the epochs
    faults: Mapping[int, str] = {}  # why a row's value is no number
    gaps: Mapping[int, str] = {}  # why a row has none
    notices: tuple[str, ...] = ()


class Log(NamedTuple):
    """What a known kind of evaluation log says about its own columns."""

    item: str | None = None
    fingerprint: str | None = None  # equal for the same question in two logs
    metrics: tuple[str, ...] = ()  # the scores that it holds, of which a lone one is read unasked
    model: str | None = None
    epoch: str | None = None  # set if items were run more than once
    marks: tuple[str, ...] = ()  # the scores in which higher is surely better
    others: tuple[str, ...] = ()  # scores that are read only if named
    unusable: tuple[str, ...] = ()  # scores that are not one number for each item
    describe: Callable[[str, bool], LoggedMetric] | None = None  # a score; epoch by epoch if True
    reducers: tuple[str, ...] = ()  # of the epochs, other than the mean
    task: str | None = None
    clusters: tuple[str, ...] = ()  # columns that the log declares to tie its rows together
    model_columns: tuple[str, ...] = ()  # that tell its models apart, if it can hold several
    about_items: str = ""  # what the names of the user's own fields start with

    def describes_item(self, name: str) -> bool:
        """Tell a column that is about the item from one that is the tool's own bookkeeping."""
        return name.startswith(self.about_items) or name in (*self.clusters, self.fingerprint)


@dataclass
class Dataset:
    """An open table. `source(wanted, numbers)` yields its rows afresh, in batches.

    A batch has at least the `wanted` columns. Those among `numbers` may come as plain numbers
    where that loses nothing but their spelling.
    """

    reading: Reading
    names: list[str]
    source: Source
    log: Log = field(default_factory=Log)
    target: str | None = None  # the column of labels, if the format has one
    headless: bool = False
    sparse: SparseRows | None = None
    unusable: Mapping[str, str] = field(default_factory=dict)  # what such a column holds instead

    @classmethod
    def of(cls, cells: Cells, log: Log | None = None) -> "Dataset":
        return cls(cells.reading, list(cells.columns), lambda *_: iter([cells]), log or Log())

    @property
    def path(self) -> Path:
        return self.reading.path

    def find(self, name: str) -> str | None:
        """Look up a column by its name, in any letter case, or if it has none, by its number."""
        if name in self._known:
            return name
        if self.sparse:
            place = self.sparse.place(name)
            if place is not None:
                return name if place >= self.sparse.first else None
        alike = self._alike.get(folded(name), [])
        if tidy_name(name) in alike:
            return tidy_name(name)
        if len(alike) == 1:
            self.reading.guess("matched {} in another letter case", name)
            return alike[0]
        unnamed = f"column {name}"
        return unnamed if unnamed in self._known else None

    def require(self, name: str, purpose: str = "") -> str:
        column = self.find(name)
        if column is not None:
            return column
        hint = suggestion(name, self.names[:2000])
        if name in self.log.unusable:
            scores = [*self.log.metrics, *self.log.others]
            raise InputError(
                f"{quoted(name)} in {self.path} is not one number for each item, so it has no mean "
                f"to certify; {f'choose from {listed(scores)}' if scores else 'log one that is'}"
            )
        if name in self.unusable:
            raise InputError(
                f"column {quoted(name)} of {self.path} holds {self.unusable[name]}, which cannot "
                "be used; save it as plain numbers or text"
            )
        guesses = [guess for guess in self.reading.guesses if "--" in guess]
        if self.headless:
            hint = (
                f"it seems to have no header, so give a number from 1 to {len(self.names):,}, or "
                "name the header's line with --header"
            )
        elif guesses:
            hint += f" [{'; '.join(guesses)}]"
        wanted = f"{quoted(name)} {purpose}" if purpose else quoted(name)
        raise InputError(f"{self.path} has no column {wanted}; {hint}")

    @cached_property
    def _known(self) -> set[str]:
        return set(self.names)

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(folded(name), []).append(name)
        return alike
