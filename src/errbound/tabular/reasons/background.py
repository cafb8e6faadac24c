"""The background that reasons are measured from: made-up rows that stand for the training rows.

Each column holds evenly spaced quantiles of that column, or its categories in their shares, and
none that fewer than five units have. All that remains is which values go together in a row. That
follows a mix of five neighbouring units, with secret weights as in `learners.centres`. A text is
drawn from the common words of those five.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data import frames, row_hashes
from errbound.data.free_text import is_free_text
from errbound.data.sample import Sample
from errbound.data.schema import Schema
from errbound.data.spelling import canonical
from errbound.data.state import State, require
from errbound.data.table import Categories, Column, Table, empty_column
from errbound.guarantee.split import Part
from errbound.tabular.fold_model import FoldModel
from errbound.tabular.learners.rarity import (
    RARE,
    SHARED_BY,
    count_units,
    fenced,
    is_shared,
    pooled,
    secret_seed,
)
from errbound.tabular.learners.text_encoding import fit_text
from errbound.tabular.learners.training_set import units_of
from errbound.tabular.learners.weighting import draw_by_weight, split_weights

ROWS = 128
MOST_COLUMNS = 500
_MOST_COUNTED = 10_000  # rows that give the quantiles and shares
_MOST_NEAR = 2000  # rows among which neighbours are found
_PARTS = np.array([2.0] + [1.0] * (SHARED_BY - 1))  # of the five on average, the nearest first
_MOST_WORDS = 200
_REDRAWS = 12  # of a row that equals a rare one


class Background(State, frozen=True):
    """The rows, in the columns that the model reads. It is no part of the model's digest."""

    numeric: tuple[str, ...]
    numbers: Floats  # (len(numeric), rows), with NaN for a gap
    categories: dict[str, tuple[str | None, ...]]

    def __post_init__(self) -> None:
        require(self.numbers.dtype == np.float64 and self.numbers.ndim == 2, "background")
        count, rows = self.numbers.shape
        require(count == len(self.numeric) and 0 < rows <= ROWS, "background")
        require(not np.isinf(self.numbers).any(), "background")
        require(all(len(texts) == rows for texts in self.categories.values()), "background")

    def check(self, schema: Schema) -> None:
        kinds = {column.name: column.kind for column in schema.columns}
        require(all(kinds.get(name) == "numeric" for name in self.numeric), "background")
        require(all(kinds.get(name) == "categorical" for name in self.categories), "background")

    def table(self, schema: Schema) -> Table:
        """Return the rows with all of the schema's columns. Those that are not read are empty."""
        rows = self.numbers.shape[1]
        columns = {known.name: empty_column(known.kind, rows) for known in schema.columns}
        columns.update(zip(self.numeric, self.numbers, strict=True))
        for name, texts in self.categories.items():
            columns[name] = Categories.of(texts)
        return Table(columns, {known.name: known for known in schema.columns})


class _Mix(NamedTuple):
    """The rows that each background row is mixed from."""

    parents: Ints  # (rows, SHARED_BY), each of another unit
    rng: np.random.Generator

    def weights(self) -> Floats:
        """Draw the parents' weights, anew for each column."""
        weights = _PARTS * self.rng.uniform(0.3, 1, self.parents.shape)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def mean(self, values: Floats) -> Floats:
        return np.asarray((self.weights() * values[self.parents]).sum(axis=1))


def columns_read(model: FoldModel, names: Collection[str]) -> list[str]:
    """Return those of the original columns that may move the model's output."""
    if model.core.visible is not None:
        return list(model.core.visible.names)
    if model.takes_raw:
        return list(names)
    used = model.core.encoder.used
    return [name for name in names if name in used]


def summarise(model: FoldModel, sample: Sample, training: Part) -> Background | None:
    """Return the background for the `training` rows, or None if they do not allow one."""
    if sample.table is None or (model.core.encoder.sparse and not model.takes_raw):
        return None
    names = columns_read(model, sample.table.columns)
    if not names:
        return Background((), np.zeros((0, 1)), {})
    counted = _counted_rows(sample, training)
    rows = training.rows[counted]
    units = units_of(training.starts)[counted]
    if len(names) > MOST_COLUMNS or len(np.unique(units)) < SHARED_BY:
        return None

    whole = Table({name: sample.table.columns[name] for name in names})
    table = whole.take(rows)
    words = _common_words(model, table, units)
    positions = {name: _positions(column) for name, column in table.columns.items()}
    compared = [positions[name] for name in names if name not in words]
    mix = _find_parents(compared, _positions(sample.target[rows]), units)

    columns: dict[str, Column] = {}
    for name, column in table.columns.items():
        if not isinstance(column, Categories):
            columns[name] = _numbers(column, positions[name], units, mix, model.takes_raw)
        elif name in words:
            columns[name] = _texts(column, words[name], mix)
        else:
            columns[name] = _categories(column, units, mix, model.takes_raw)
    made = _without_rare_rows(Table(columns), whole, sample.unit_of_row, mix.rng)
    if model.takes_raw:
        made = _spelt_as_given(made, model.seen(frames.take_rows(sample.X.raw, rows)))
    return _stored(made)


def _counted_rows(sample: Sample, training: Part) -> Ints:
    """Return places among the training rows, each about as often as its weight says."""
    places = np.arange(len(training.rows))
    weights = None
    if sample.weights is not None:
        given = sample.weights[training.rows]
        places = places[given > 0]
        if len(places):
            weights = split_weights(given[places], None, units_of(training.starts)[places]).rows
    count = min(len(places), _MOST_COUNTED)
    if weights is None:
        return places[evenly(len(places), count)]
    return places[draw_by_weight(np.arange(len(places)), weights, count, np.random.default_rng(0))]


def evenly(rows: int, count: int) -> Ints:
    """Return the middle of each of `count` equal stretches of the rows."""
    return (2 * np.arange(count) + 1) * rows // (2 * count)


def _common_words(model: FoldModel, table: Table, units: Ints) -> Mapping[str, set[str]]:
    """Return the words that may be stored, for each column of text."""
    texts = list(model.core.encoder.texts)
    if model.takes_raw:  # whose encoder may read other columns, or none
        some = evenly(len(units), min(len(units), _MOST_NEAR))
        texts = [
            fit_text(name, column[some], units[some], sparse=False)[0]
            for name, column in table.columns.items()
            if isinstance(column, Categories) and is_free_text(column)
        ]
    words: dict[str, set[str]] = {text.column: set() for text in texts}
    for text in texts:
        for part in text.parts:
            if part.cut == "words":
                words[text.column].update(part.vocabulary)
    return words


def _positions(column: Column) -> Floats | Ints:
    """Return a category's code in order of appearance, or a number's rank from 0 to 1.

    Equal numbers have their middle rank, and gaps come last.
    """
    if isinstance(column, Categories):
        return column.renumbered().codes
    _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[value] / len(column))


def _find_parents(columns: list[Floats | Ints], target: Floats | Ints, units: Ints) -> _Mix:
    """Take rows that are evenly spread over the target, each with its nearest other units."""
    near = evenly(len(units), min(len(units), _MOST_NEAR))
    if not is_shared(near, units):  # a few units have nearly all the rows
        near = np.union1d(near, np.unique(units, return_index=True)[1])
    by_target = near[np.argsort(target[near], kind="stable")]
    anchors = by_target[evenly(len(near), min(len(near), ROWS))]

    distances = np.zeros((len(anchors), len(near)), np.float32)
    for column in [*columns, target]:
        values = column.astype(np.float32)
        gaps = values[anchors, None] - values[near]
        if column.dtype.kind == "f":
            distances += gaps * gaps
        else:
            distances += np.float32(0.25) * (gaps != 0)

    parents = np.empty((len(anchors), SHARED_BY), np.int64)
    for turn in range(SHARED_BY):
        parents[:, turn] = near[distances.argmin(axis=1)] if turn else anchors
        distances[units[parents[:, turn], None] == units[near]] = np.inf
    secret = secret_seed(0, np.column_stack([*columns, target]))
    return _Mix(parents, np.random.default_rng(secret))


def _numbers(column: Floats, ranks: Floats, units: Ints, mix: _Mix, keep_whole: bool) -> Floats:
    """Give the column's quantiles to the rows in the order of their parents' ranks.

    `keep_whole` is for the user's own steps, which may take whole numbers as codes.
    """
    numbers = np.full(len(mix.parents), np.nan)
    present = np.isfinite(column)
    if not is_shared(present, units):
        return numbers
    gaps = 0
    if is_shared(~present, units):
        gaps = round(len(numbers) * (1 - present.mean()))
    filled = np.argsort(-mix.mean(present * 1.0), kind="stable")[: len(numbers) - gaps]
    if not len(filled):
        return numbers

    values = column[present]
    (ordered,) = pooled(fenced(values, units[present])[None], units[present])
    quantiles = ordered[evenly(len(ordered), len(filled))]
    if keep_whole and np.array_equal(values, np.round(values)):
        quantiles = np.round(quantiles)
    mixed = mix.mean(np.where(present, ranks, present.mean() / 2))
    numbers[filled[np.argsort(mixed[filled], kind="stable")]] = quantiles
    return numbers


def _categories(column: Categories, units: Ints, mix: _Mix, known_only: bool) -> Categories:
    """Give the categories, in their shares, to the rows whose parents have them most.

    `known_only` is for the user's own steps, which may refuse the stand-in for rare categories.
    """
    from scipy.optimize import linear_sum_assignment

    column = column.renumbered()
    levels = (None, *column.levels, RARE)
    codes = column.codes + 1
    rare = count_units(codes, units)[codes] < SHARED_BY
    codes[rare] = len(levels) - 1
    offered = codes
    if not rare.all() and (known_only or not is_shared(rare, units)):
        offered = codes[~rare]
    offered = np.sort(offered)[evenly(len(offered), len(mix.parents))]
    matches = codes[mix.parents][:, :, None] == offered
    votes = (mix.weights()[:, :, None] * matches).sum(axis=1)
    _, given = linear_sum_assignment(votes, maximize=True)
    return Categories.of(levels[code] for code in offered[given])


def _texts(column: Categories, common: set[str], mix: _Mix) -> Categories:
    """Draw each text from the common words of its parents' texts, at about their length.

    One that happens to be a text of the data is cut short, since that text may be rare.
    """
    real = {text.lower() for text in column.renumbered().levels}
    texts = []
    for parents, weights in zip(mix.parents, mix.weights(), strict=True):
        words = []
        length = 0.0
        for code, weight in zip(column.codes[parents], weights, strict=True):
            written = re.findall(r"\w+", column.levels[code].lower()) if code >= 0 else []
            words += [word for word in written if word in common]
            length += weight * len(written)
        drawn = mix.rng.permutation(len(words))[: min(round(length), _MOST_WORDS)]
        text = " ".join(words[place] for place in drawn)
        while text and text in real:
            text, _, _ = text.rpartition(" ")
        texts.append(text)
    return Categories.of(texts)


def _without_rare_rows(made: Table, data: Table, units: Ints, rng: np.random.Generator) -> Table:
    """Swap values between rows, until none equals by chance a row that few units have.

    Where the data leave no room for that, each column is shuffled on its own. The rows then say
    nothing of which values go together.
    """
    rare = _rare_rows(data, units, made)
    rows = len(made)
    columns = dict(made.columns)
    names = list(columns)
    for _ in range(_REDRAWS):
        unsafe = np.flatnonzero(np.isin(_hashes(Table(columns)), rare))
        if not len(unsafe):
            return Table(columns)
        for row in unsafe:
            name = names[rng.integers(len(names))]
            other = rng.integers(rows)
            order = np.arange(rows)
            order[[row, other]] = other, row
            columns[name] = columns[name][order]
    safe = np.flatnonzero(~np.isin(_hashes(Table(columns)), rare))
    if len(safe) >= 0.9 * rows:
        return Table(columns).take(safe)
    return Table({name: column[rng.permutation(rows)] for name, column in columns.items()})


def _rare_rows(data: Table, units: Ints, made: Table) -> Ints:
    """Return the hashes of the rows that few units have, and that `made` has the numbers for."""
    possible: Bools = np.ones(len(data), bool)
    for name, column in data.columns.items():
        offered = made.columns[name]
        if not isinstance(column, Categories) and not isinstance(offered, Categories):
            values = column[possible]
            possible[possible] = np.isin(values, offered) | np.isnan(values)
    rows = np.flatnonzero(possible)
    if not len(rows):
        return rows
    hashes, kind = np.unique(_hashes(data.take(rows)), return_inverse=True)
    return np.asarray(hashes[count_units(kind, units[rows]) < SHARED_BY])


def _hashes(table: Table) -> Ints:
    """Hash each row by its cells alone, so that the rows of two tables can be compared."""
    hashes = np.zeros(len(table), np.uint64)
    for column in table.columns.values():
        if isinstance(column, Categories):
            column = column.renumbered()
            cells = row_hashes.hash_texts([*column.levels, ""])[column.codes]
        else:
            cells = row_hashes.bits(column)
        hashes = row_hashes.scramble(hashes + cells)
    return hashes


def _spelt_as_given(made: Table, raw: Any) -> Table:
    """Restore spellings such as True and 7.0, which a table unifies and the user's steps do not."""
    columns = dict(made.columns)
    for (name, column), given in zip(made.columns.items(), frames.split(raw), strict=True):
        if isinstance(column, Categories):
            texts = frames.to_categories(frames.to_array(given))
            counts = Counter(texts.codes[texts.codes >= 0].tolist())
            rising = [texts.levels[code] for code, _ in reversed(counts.most_common())]
            commonest = {canonical(text): text for text in rising}
            levels = tuple(commonest.get(level, level) for level in column.levels)
            columns[name] = Categories(column.codes, levels)
    return Table(columns)


def _stored(table: Table) -> Background:
    numbers = {}
    categories = {}
    for name, column in table.columns.items():
        if isinstance(column, Categories):
            levels = (*column.levels, None)
            categories[name] = tuple(levels[code] for code in column.codes)
        else:
            numbers[name] = column
    array = np.array(list(numbers.values()), np.float64).reshape(len(numbers), len(table))
    return Background(tuple(numbers), array, categories)
