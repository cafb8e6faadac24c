"""From a table to the one matrix that every family reads."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Floats, Ints
from errbound.data.graph import Tensor, TextInput, concatenate, look_up
from errbound.data.spelling import loosely, matched, respellings, sole_spellings, trimmed
from errbound.data.state import State, require, require_array
from errbound.data.table import Categories, Column, Kinds, Table, numbers_among
from errbound.tabular.learners.added_columns import joined, widened
from errbound.tabular.learners.calendar import Calendar
from errbound.tabular.learners.rarity import SHARED_BY, count_units, fenced, is_shared, pooled
from errbound.tabular.learners.sparse_encoding import Forms, SparseEncoder
from errbound.tabular.learners.text_encoding import Text, fit_text

MOST_LEVELS = 1000
_FAR = 1e9  # typical spreads from the median; values beyond it are clipped
_CELLS = 2**15  # numbers that are scaled at once, unless one column has more


class Number(State, frozen=True, tag="Number"):
    """A numeric column, centred and scaled to survive float32. A gap becomes the median."""

    column: str
    median: float
    spread: float

    def __post_init__(self) -> None:
        require(self.spread > 0, "spread of a column")

    def __call__(self, values: Column) -> Floats:
        assert not isinstance(values, Categories)
        return _scaled(values, self.median, self.spread)

    @staticmethod
    def to_graph(parts: Sequence["Number"], values: Tensor) -> Tensor:
        scaled = (values - [part.median for part in parts]) / [part.spread for part in parts]
        return scaled.clip(-_FAR, _FAR).unless(values.is_nan(), 0).astype(np.float32)


def _scaled(values: Floats, median: Floats | float, spread: Floats | float) -> Floats:
    with np.errstate(over="ignore"):
        scaled = ((values - median) / spread).clip(-_FAR, _FAR)
    return np.where(np.isnan(scaled), 0.0, scaled)


class Gap(State, frozen=True, tag="Gap"):
    """Whether a numeric column is missing, as a category."""

    column: str

    @property
    def size(self) -> int:
        return 2

    def __call__(self, values: Column) -> Floats:
        assert not isinstance(values, Categories)
        return np.isnan(values).astype(np.float32)

    @staticmethod
    def to_graph(parts: Sequence["Gap"], values: Tensor) -> Tensor:
        return values.is_nan().astype(np.float32)


class Category(State, frozen=True, tag="Category", dict=True):
    """A categorical column. Missing (None) is a level; rare and unseen levels share code 0.

    Other spellings are matched here, so that the certifying rows are treated as new ones will be.
    """

    column: str
    levels: tuple[str | None, ...]
    loose: bool = False  # whether another spelling of just one level counts as that level

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {level: place + 1 for place, level in enumerate(self.levels)}

    @cached_property
    def _spellings(self) -> dict[object, str | None]:
        return sole_spellings(self._codes, loosely) if self.loose else {}

    def __call__(self, values: Column) -> Floats:
        assert isinstance(values, Categories)
        respelt = self.respellings(values)
        lookup = [self._codes.get(respelt.get(text, text), 0) for text in (*values.levels, None)]
        return np.array(lookup, dtype=np.float32)[values.codes]

    def respellings(self, values: Categories) -> dict[str | None, str | None]:
        texts: tuple[str | None, ...] = values.levels
        if "" in self._spellings and np.count_nonzero(values.codes < 0):  # a level reads as a gap
            texts = (*texts, None)
        unknown = [text for text in texts if text not in self._codes]
        return matched(unknown, self._spellings, loosely) if unknown and self.loose else {}

    @staticmethod
    def to_graph(parts: Sequence["Category"], columns: Sequence[TextInput]) -> Tensor:
        tables = []
        for part, column in zip(parts, columns, strict=True):
            codes = part(Categories.of(column.spellings.values()))
            tables.append(dict(zip(column.spellings, codes.tolist(), strict=True)))
        return look_up([column.texts for column in columns], tables)


class Layout(NamedTuple):
    """The matrix has `numeric` columns of numbers, then one of codes for each of `sizes`."""

    numeric: int
    sizes: tuple[int, ...]
    sparse: int = 0  # columns of the sparse matrix beside it, if there is one

    @property
    def width(self) -> int:
        return self.numeric + len(self.sizes)


class Encoder(State, frozen=True, dict=True):
    numbers: tuple[Number, ...]
    categories: tuple[Category | Gap, ...]
    na: tuple[str, ...] = ()  # further spellings of a missing value
    sparse: SparseEncoder | None = None  # which makes the table, from wide sparse input
    # These add columns to the table, which `numbers` may then read.
    dates: tuple[Calendar, ...] = ()
    texts: tuple[Text, ...] = ()
    # Weights on the texts' terms, with the intercept last. Their scores follow the `numbers`.
    text_scores: Floats | None = None
    shared_by: int = 0  # the units behind each value and centre; 0 where a file does not say

    def __post_init__(self) -> None:
        require(not (self.sparse and self.texts), "text beside sparse input")
        if self.text_scores is not None:
            require(self.text_scores.ndim == 2 and any(t.parts for t in self.texts), "text scores")
            shape = [self.layout.sparse + 1, None]
            require_array(self.text_scores, np.float32, shape, "text scores")

    @property
    def layout(self) -> Layout:
        sizes = tuple(part.size for part in self.categories)
        wide = [self.sparse, *(part.weights for text in self.texts for part in text.parts)]
        scores = 0 if self.text_scores is None else self.text_scores.shape[1]
        return Layout(
            len(self.numbers) + scores, sizes, sum(len(part.used) for part in wide if part)
        )

    @cached_property
    def used(self) -> set[str]:
        return {part.column for part in self.numbers + self.categories + self.dates + self.texts}

    def respelt(self, table: Table) -> Table:
        """Spell categories as the levels are. If those are exact, only undo a file's trimming."""
        columns = dict(table.columns)
        for part in self.categories:
            if not isinstance(part, Category):
                continue
            old = columns[part.column]
            if isinstance(old, Categories):
                texts = (*old.levels, None)
                new = respellings(texts, part.levels, loosely if part.loose else trimmed)
                columns[part.column] = Categories.of(new.get(t, t) for t in texts)[old.codes]
        return Table(columns, table.read_as)

    def reads(self, kinds: Kinds) -> bool:
        """Tell whether a table with these kinds has the columns that are needed."""
        if self.sparse and kinds != dict.fromkeys(self.sparse.names, "numeric"):
            return False
        added: Kinds = {name: "numeric" for part in self.dates + self.texts for name in part.names}
        kinds = added | kinds
        return all(
            kinds.get(part.column)
            == ("categorical" if isinstance(part, Category | Text) else "numeric")
            for part in self.numbers + self.categories + self.dates + self.texts
        )

    def __call__(self, table: Table) -> Floats:
        return self.forms(table).dense

    def forms(self, table: Table) -> Forms:
        table = table.with_gaps(self.na)
        texts = [text(table.columns[text.column]) for text in self.texts]
        dense, terms = self.matrix(widened(table, self.dates, texts)), joined(texts)
        if self.text_scores is not None:
            dense = self.with_scores(dense, terms @ self.text_scores[:-1] + self.text_scores[-1])
        return Forms(dense, terms)

    def with_scores(self, x: Floats, scores: Floats) -> Floats:
        numbers, codes = np.split(x, [len(self.numbers)], axis=1)
        return np.ascontiguousarray(np.hstack([numbers, scores, codes]), np.float32)

    def matrix(self, table: Table) -> Floats:
        """Encode a table that has its gaps and its added columns."""
        numeric = len(self.numbers)
        rows = len(table)
        by_column = np.empty((numeric + len(self.categories), rows), dtype=np.float32)
        medians, spreads = self._scales
        width = _CELLS // (rows + 1) + 1
        for start in range(0, numeric, width):
            some = slice(start, min(start + width, numeric))
            values = np.array([table.columns[part.column] for part in self.numbers[some]])
            by_column[some] = _scaled(values, medians[some], spreads[some])
        for place, part in enumerate(self.categories, numeric):
            by_column[place] = part(table.columns[part.column])
        return by_column.T.copy()

    @cached_property
    def _scales(self) -> tuple[Floats, Floats]:
        """The numbers' medians and spreads, each of shape (numbers, 1)."""
        medians = np.array([[part.median] for part in self.numbers])
        return medians, np.array([[part.spread] for part in self.numbers])

    def origins(self) -> Floats:
        """Return how a 0 is encoded in each column of numbers. A text's score has no scale."""
        origins = np.zeros(self.layout.numeric, np.float32)
        origins[: len(self.numbers)] = _scaled(np.zeros(1), *self._scales).ravel()
        return origins

    def to_graph(self, numbers: Mapping[str, Tensor], texts: Mapping[str, TextInput]) -> Tensor:
        """Export `forms`, from a column of shape (rows, 1) for each name.

        The parts of one kind share their operators, so that a column adds next to none.
        """
        columns = dict(numbers)
        for number in numbers_among(self.na):
            columns = {name: c.unless(c.equals(number), np.nan) for name, c in columns.items()}
        for date in self.dates:
            columns = date.to_graph(columns[date.column]) | columns

        by_kind: dict[Any, list[int]] = {}
        parts = self.numbers + self.categories
        for place, part in enumerate(parts):
            by_kind.setdefault(type(part), []).append(place)
        blocks = []
        for kind, places in by_kind.items():
            alike = [parts[place] for place in places]
            if alike[0].column in texts:
                blocks.append(kind.to_graph(alike, [texts[part.column] for part in alike]))
            else:
                blocks.append(kind.to_graph(alike, concatenate([columns[p.column] for p in alike])))
        return concatenate(blocks).take(np.argsort(np.concatenate(list(by_kind.values()))))


def fit_forms(
    table: Table,
    units: Ints,
    na: tuple[str, ...],
    text: Sequence[str],
    sparse: bool,
    monotone: Sequence[str] = (),
) -> tuple[Encoder, Forms]:
    """Fit an encoder that also opens up dates and the `text` columns, and encode these rows.

    `sparse` says that the learner can take sparse columns. A `monotone` date stays one number,
    since its weekday, month and hour go round.
    """
    table = table.with_gaps(na)
    dated = [name for name, known in table.read_as.items() if known.type == "date"]
    dates = tuple(
        Calendar(name) for name in table.columns if name in dated and name not in monotone
    )
    fitted = [fit_text(name, table.columns[name], units, sparse) for name in text]
    texts = [expanded for _, expanded in fitted]
    wider = widened(table, dates, texts)
    wider = without_outliers(wider, units)
    plain = fit_encoder(Table({n: c for n, c in wider.columns.items() if n not in text}), units)
    encoder = replace(
        plain,
        categories=tuple(part for part in plain.categories if part.column in table.columns),
        na=na,
        dates=dates,
        texts=tuple(part for part, _ in fitted),
    )
    return encoder, Forms(encoder.matrix(wider), joined(texts) if sparse else None)


def without_outliers(table: Table, units: Ints) -> Table:
    """Return training rows as the encoder and the families may see them."""
    return Table(
        {
            name: column if isinstance(column, Categories) else fenced(column, units)
            for name, column in table.columns.items()
        }
    )


def fit_encoder(
    table: Table, units: Ints, na: tuple[str, ...] = (), sparse: SparseEncoder | None = None
) -> Encoder:
    """Learn scales and levels from these rows alone, leaving out columns that never vary."""
    numbers: list[Number] = []
    categories: list[Category | Gap] = []
    for name, column in table.with_gaps(na).columns.items():
        if isinstance(column, Categories):
            levels, counts = _common_levels(column, units)
            if levels and counts[0] < len(column):
                categories.append(Category(name, levels, loose=True))
            continue
        gaps = np.isnan(column)
        if gaps.any() and is_shared(gaps, units) and is_shared(~gaps, units):
            categories.append(Gap(name))
        present = column[~gaps]
        if len(present) and present.min() < present.max():
            numbers.append(_number(name, present, units[~gaps]))
    return Encoder(tuple(numbers), tuple(categories), na, sparse, shared_by=SHARED_BY)


def _number(name: str, values: Floats, units: Ints) -> Number:
    (ordered,) = pooled(values[None], units)
    median = ordered[len(ordered) // 2]
    with np.errstate(over="ignore"):
        distances = np.sort(np.abs(ordered[ordered != median] - median))
        spread = (
            distances[len(distances) // 2] if len(distances) else np.abs(values - median).mean()
        )
    return Number(name, float(median), float(min(spread, np.finfo(np.float64).max)))


def _common_levels(column: Categories, units: Ints) -> tuple[tuple[str | None, ...], list[int]]:
    """Return the levels that enough units share, commonest first, and their counts of rows.

    Ties go by the text. The codes were numbered over all rows, so they must decide nothing.
    """
    counts = np.bincount(column.codes + 1)
    levels = (None, *column.levels)
    shared = np.flatnonzero(count_units(column.codes + 1, units) >= SHARED_BY)
    common = sorted(shared, key=lambda c: (-counts[c], c > 0, levels[c] or ""))[:MOST_LEVELS]
    return tuple(levels[c] for c in common), [int(counts[c]) for c in common]
