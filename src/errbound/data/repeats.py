"""Telling copied rows from rows that are equal by chance, so that copies count once.

Call each distinct row a pattern. A table has copies if either of two tests says so.

1. **Too even.** Far more patterns occur a multiple of k times than independent draws allow, as in
   a file that was appended to itself. This needs no fine column.
2. **Too rare to repeat.** For a pattern that repeats, the number of equal rows that chance would
   give is estimated from the other patterns, and generously. The pattern is cut into blocks that
   each occur whole in another, and the blocks' shares are multiplied. So columns that move
   together, such as a one-hot block or a code and its name, count as one. Sums, products and
   ratios of other columns do not count. A value that no other pattern has gets the share that its
   digits and its column suggest. In a table that looks like its own columns shuffled, each cell is
   a block. Patterns that differ in one column alone raise the estimate of coarse ones. By chance,
   at most a share e of the patterns repeat with an estimate below e. The test asks for twice that
   and four standard deviations, or for three times with identifiers set aside.

Patterns are counted and not rows, so a frequent default row is no sign of copies: it is a part of
the population, and to drop it would change the claim. Neither test depends on the rows' order.

This is a heuristic, since any table could be independent draws from its own patterns. It misses
uneven copies in a coarse table, where most rows have a close neighbour; many copies of up to three
rows; and copies that were altered. It takes draws from a large, fixed stock of long texts or of
precise numbers for copies, unless another column tells some of them apart.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data import frames
from errbound.data.row_hashes import bits, hash_texts, run_sums, scramble
from errbound.data.table import Categories, Column, Table
from errbound.errors import InputError
from errbound.wording import counted

_EXAMINED = 100  # repeated patterns whose chance is estimated
_COMPARED_CELLS = 300_000  # that each of them is compared with
_MARGIN = 2.0  # by which the repeats must outnumber a generous estimate
_MARGIN_WITHOUT_KEYS = 3.0
_EVEN_BY_CHANCE = 1e-6
_EVEN_BY_CHANCE_WITHOUT_KEYS = 1e-9
_DEPENDENCE = 10  # how much likelier rows that share a rare value are to be equal than to differ
_SLIGHT_DEPENDENCE = 3  # allowed for among columns that look independent
_DEFAULT_ROWS = 3  # so many patterns may be frequent for a reason of their own
_FREQUENT = 5
_FEW_VALUES = 20
_FEW_TEXTS = 100
_SHORT_TEXT = 30  # characters
_PRECISE_NUMBERS = 3  # so many in one row tell it apart, however often it occurs
_OFTEN = 0.2  # of the way from chance to certainty
_FITTED_ROWS = 1000
_MISSED_COLUMNS = 32  # the last so many are searched for near misses
_MOST_COLUMNS = 5000
_SPARSE_SLOTS = 24
_NEGLIGIBLE = 1e-12


def find_copies(
    columns: Mapping[str, Column], unit_of_row: Ints, keys: Sequence[str] = ()
) -> tuple[str, ...] | None:
    """Tell whether rows of different units are equal more often than chance explains.

    `columns` are the whole rows, with the label. Copies may have been given identifiers of their
    own, so the rows are also compared without those `keys`. Return the columns in which copies may
    differ, for `distinct_rows`, or None if there are no copies.
    """
    whole = _has_copies(columns, unit_of_row, keys, keys_aside=False)
    others = {name: column for name, column in columns.items() if name not in keys}
    if 0 < len(others) < len(columns):
        if whole:  # what is left may hold copies with fresh identifiers too
            rows = distinct_rows(columns, unit_of_row, ())
            others = {name: column[rows] for name, column in others.items()}
            unit_of_row = unit_of_row[rows]
        if _has_copies(others, unit_of_row, (), keys_aside=True):
            return tuple(keys)
    return () if whole else None


def copies_across(
    columns: Mapping[str, Column], unit_of_row: Ints, held_out: Bools, keys: Sequence[str] = ()
) -> int:
    """Count the held-out rows that are copies of other rows, which a model was trained on.

    Copies among the training rows alone do no harm, and are no sign of others.
    """

    def copies_among(rows: Ints) -> tuple[str, ...] | None:
        return find_copies({name: c[rows] for name, c in columns.items()}, unit_of_row[rows], keys)

    aside = find_copies(columns, unit_of_row, keys)
    if aside is None:
        return 0
    pattern = first_equal(columns, aside)
    crossing = int(np.count_nonzero(np.isin(pattern[held_out], pattern[~held_out])))
    if not crossing:
        return 0
    sides = []
    for rows in (np.flatnonzero(held_out), np.flatnonzero(~held_out)):
        if copies_among(rows) is not None:
            rows = rows[np.unique(pattern[rows], return_index=True)[1]]
        sides.append(rows)
    return 0 if copies_among(np.concatenate(sides)) is None else crossing


def distinct_rows(columns: Mapping[str, Column], unit_of_row: Ints, aside: Sequence[str]) -> Ints:
    """Return the rows, in order, that equal no row of an earlier unit apart from columns `aside`.

    A row that is far more frequent than the other repeated ones, such as a default or a timeout,
    is part of the population. It keeps its share: it is thinned only as the others are on average.
    Certificates are recounted with this, so it is part of the file format.
    """
    pattern = first_equal(columns, aside)
    pairs, place = np.unique(np.column_stack([pattern, unit_of_row]), axis=0, return_inverse=True)
    _, starts, times = np.unique(pairs[:, 0], return_index=True, return_counts=True)
    if times.max() == 1:
        return np.arange(len(pattern))
    is_frequent = times > _FREQUENT * np.median(times[times > 1])
    kept_times = np.where(is_frequent, np.ceil(times / times[~is_frequent].mean()), 1)
    rank = np.arange(len(pairs)) - np.repeat(starts, times)  # of each unit among its pattern's
    return np.flatnonzero((rank < np.repeat(kept_times, times))[place.ravel()])


def first_equal(columns: Mapping[str, Column], aside: Sequence[str]) -> Ints:
    """Return for each row the first that equals it apart from the columns `aside`."""
    hashes = _hashes([_cells(column) for name, column in columns.items() if name not in aside])
    _, first, pattern = np.unique(hashes, return_index=True, return_inverse=True)
    return first[pattern]


def copies_notice(rows: int, distinct: int) -> str:
    """Return the one line that says that copies counted once."""
    return (
        f"Counted copies once: {rows - distinct:,} of {counted(rows, 'row')} equal an earlier one, "
        "more than chance explains. If they are independent draws, pass --independent "
        "(independent=True)."
    )


def weighted_copies() -> InputError:
    """Refuse a weighted claim on copies. Nothing tells whether the weights allow for them."""
    return InputError(
        "some rows are copies, more than chance explains, and their weights may or may not allow "
        "for that; keep each row once, with the whole weight that it stands for, or pass "
        "--independent (independent=True) if they are independent draws"
    )


def comparable_columns(X: Any) -> dict[str, Column]:
    """Return the rows of whatever an estimator takes as columns for `find_copies`."""
    with suppress(ValueError):  # as for nested columns, or a list of arrays of several shapes
        rows = frames.as_rows(X)
        if frames.is_sparse(rows):
            return _sparse_columns(rows)
        if isinstance(rows, Table):
            return dict(rows.columns)
        if len(rows.shape) == 2 and rows.shape[1] <= _MOST_COLUMNS:
            return frames.to_table(rows).columns
        array = frames.to_array(rows)
        if array.dtype.kind == "O" and not all(map(np.isscalar, array.flat)):
            return {"x0": Categories.of(map(_spelt_whole, array))}
        if array.size > _MOST_COLUMNS * len(array):
            return {"x0": frames.whole_rows(array)}
        return frames.to_table(array.reshape(len(array), -1)).columns
    return {"x0": Categories.of(map(_spelt_whole, X)) if isinstance(X, list) else _numbered(X)}


def _spelt_whole(row: Any) -> str:
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return repr(row)


def _numbered(X: Any) -> Floats:
    """Rows that cannot be compared all differ."""
    return np.arange(frames.count_rows(X), dtype=float)


def _sparse_columns(X: Any) -> dict[str, Column]:
    """Give a row's first entries a place and a value each, which undoes a one-hot encoding."""
    X = X.copy()
    X.sum_duplicates()
    X.eliminate_zeros()
    sizes = np.diff(X.indptr)
    values = X.data.astype(float)
    columns: dict[str, Column] = {}
    for slot in range(min(_SPARSE_SLOTS, int(sizes.max(initial=0)))):
        filled = sizes > slot
        for name, entries in (("place", X.indices), ("value", values)):
            column = np.full(len(sizes), np.nan)
            column[filled] = entries[X.indptr[:-1][filled] + slot]
            columns[f"{name} {slot}"] = column
    hashes = scramble(bits(values) + scramble(X.indices))
    hashes[np.arange(len(hashes)) - np.repeat(X.indptr[:-1], sizes) < _SPARSE_SLOTS] = 0
    columns["rest"] = (run_sums(hashes, X.indptr) >> np.uint64(11)).astype(float)
    return columns


def _cells(column: Column) -> Array:
    return column.codes if isinstance(column, Categories) else bits(column)


def _hashes(cells: Sequence[Array]) -> Array:
    hashes = np.zeros(len(cells[0]), np.uint64)
    for place, column in enumerate(cells):
        hashes += _placed(column, place)
    return hashes


def _placed(cells: Array, place: int) -> Array:
    return scramble(cells.astype(np.uint64) + scramble(np.array([place])))


def _has_copies(
    columns: Mapping[str, Column], unit_of_row: Ints, keys: Sequence[str], keys_aside: bool
) -> bool:
    hashes = _hashes([_cells(column) for column in columns.values()])
    ordered = np.sort(hashes)
    if np.all(ordered[1:] != ordered[:-1]):
        return False
    _, first, pattern = np.unique(hashes, return_index=True, return_inverse=True)
    once_in_unit = np.unique(hashes + scramble(unit_of_row), return_index=True)[1]
    times = np.bincount(pattern[once_in_unit])
    if times.max() == 1:
        return False
    # With few groups, each may hold every pattern by chance. So the rows' counts must be even too.
    chance = max(_chance_of_evenness(times), _chance_of_evenness(np.bincount(pattern)))
    if chance < (_EVEN_BY_CHANCE_WITHOUT_KEYS if keys_aside else _EVEN_BY_CHANCE):
        return True
    if len(times) <= _FEW_VALUES:
        return False
    patterns = _Patterns({name: column[first] for name, column in columns.items()}, times, keys)
    return _too_rare_to_repeat(patterns, _MARGIN_WITHOUT_KEYS if keys_aside else _MARGIN)


def _chance_of_evenness(times: Ints) -> float:
    """Bound the chance that so many counts are multiples of one number, by Chernoff's bound."""
    commonest = int(np.bincount(times[times > 1]).argmax())
    least = 1.0
    for k in {2, 3, commonest}:
        usual = 1 / math.sqrt(2 * k)  # no Poisson count above 0 is more often a multiple of k
        share = float(np.mean(times % k == 0))
        if share > usual:
            divergence = share * math.log(share / usual)
            if share < 1:
                divergence += (1 - share) * math.log((1 - share) / (1 - usual))
            least = min(least, math.exp(-(len(times) - 1) * divergence))  # the total fixes one
    return least


def _too_rare_to_repeat(patterns: "_Patterns", margin: float) -> bool:
    times = patterns.times
    repeated = np.flatnonzero(times > 1)
    if np.count_nonzero(times >= _FREQUENT) <= _DEFAULT_ROWS:
        repeated = repeated[times[repeated] < _FREQUENT]
    examined = repeated[:_EXAMINED]
    if not len(examined):
        return False
    chances = np.array([patterns.expected_twins(int(place)) for place in examined])
    order = np.argsort(chances, kind="stable")
    stands_for = len(repeated) / len(examined)
    seen = np.arange(1, len(examined) + 1)
    expected = margin * chances[order] * len(times) / stands_for
    surprising = seen > expected + 4 * np.sqrt(expected)
    if len(examined) < len(repeated):  # one or two would stand for too many
        surprising[:2] = False
    # A stray pair is no reason to drop the many rows that are equal by chance.
    copied = np.cumsum(times[examined[order]] - 1) * stands_for
    matter = (copied >= times.sum() / 100) | (copied >= (times - 1).sum() / 4)
    return bool(np.any(surprising & matter))


@dataclass(frozen=True)
class _Values:
    """One column of the patterns, each of which occurs `times` times."""

    column: Column
    times: Ints
    is_key: bool

    @cached_property
    def codes(self) -> Ints:
        """The values numbered from 0, numbers in their order."""
        values = self.column.codes if isinstance(self.column, Categories) else self.column
        return np.unique(values, return_inverse=True)[1].astype(np.int32)

    @cached_property
    def rows(self) -> Floats:
        """How many rows have each value."""
        return np.bincount(self.codes, self.times)

    @cached_property
    def patterns(self) -> Ints:
        """How many patterns have each value."""
        return np.bincount(self.codes)

    @cached_property
    def agreement(self) -> float:
        """The chance that two patterns have one value."""
        return float(np.sum((self.patterns / len(self.codes)) ** 2))

    @cached_property
    def is_small_set(self) -> bool:
        """Whether the rows have shown most of the values that there are."""
        return len(self.rows) <= _FEW_VALUES or self._share_seen_once < 0.2

    @cached_property
    def _share_seen_once(self) -> float:
        return float(np.count_nonzero(self.rows == 1) / self.times.sum())

    @cached_property
    def _is_vocabulary(self) -> bool:
        """Whether the values recur as words and names do: they are few, or some are far ahead."""
        if self.is_small_set or (len(self.rows) <= _FEW_TEXTS and self._share_seen_once < 0.6):
            return True
        many_frequent = np.count_nonzero(self.rows >= _FREQUENT) > max(1, len(self.rows) / 100)
        return bool(many_frequent and self.rows.max() > 4 * np.median(self.rows[self.rows > 1]))

    @cached_property
    def _twins_of_rare_value(self) -> float:
        """Turing's estimate, from the values that two different patterns share."""
        once, twice = (np.count_nonzero(self.patterns == count) for count in (1, 2))
        return float(_DEPENDENCE * 2 * twice / once)

    @cached_property
    def _numbers(self) -> Floats:
        assert not isinstance(self.column, Categories)
        return np.unique(self.column[np.isfinite(self.column)])

    @cached_property
    def step(self) -> float:
        """The step of the grid that the numbers lie on, or 0."""
        return _least_if_it_recurs(self._numbers, 1.01)

    def twins_of_own_value(self, place: int, own_numbers: int) -> float:
        """Estimate how many more rows would have a value that one pattern alone has.

        The pattern has so many `own_numbers` in all. The more, the less it is one of a stock.
        """
        by_chance = float(self.times[place] - 1)
        if self.is_key:
            return self._twins_of_rare_value
        if isinstance(self.column, Categories):
            code = self.column.codes[place]
            text = self.column.levels[code] if code >= 0 else ""
            is_word = " " not in text and self._share_seen_once < 0.8
            if len(text) < _SHORT_TEXT and (is_word or self._is_vocabulary):
                return by_chance
            return self._twins_of_rare_value
        value = float(self.column[place])
        numbers = self._numbers
        if not math.isfinite(value) or len(numbers) <= _FEW_VALUES:
            return by_chance
        if self.is_small_set and own_numbers < _PRECISE_NUMBERS:
            return by_chance
        if self._is_vocabulary and own_numbers == 1:
            return by_chance
        rank = int(np.searchsorted(numbers, value))
        near = numbers[max(rank - 5, 0) : rank + 6]
        density = (len(near) - 1) / (float(near[-1]) - float(near[0]))
        width = max(self.step, _least_if_it_recurs(near, 1.2), _roundness(value))
        return max(density * width, self._twins_of_rare_value)


def _least_if_it_recurs(numbers: Floats, ratio: float) -> float:
    """Return the least gap between sorted numbers, if the third least is within a `ratio` of it."""
    gaps = np.diff(numbers)
    gaps = np.sort(gaps[gaps > 1e-14 * np.abs(numbers[1:])])  # arithmetic's errors are no gaps
    return float(gaps[0]) if len(gaps) > 2 and gaps[2] <= ratio * gaps[0] else 0.0


def _roundness(value: float) -> float:
    """Return the width of the numbers that a value may stand for: 250 and 2/3 are round."""
    last_digit = 10.0 ** int(Decimal(f"{value:.14g}").normalize().as_tuple().exponent)
    if last_digit >= 1:
        return last_digit
    denominators = np.arange(1, 301)
    errors = np.abs(value * denominators - np.rint(value * denominators)) / denominators
    simple = denominators[errors <= max(last_digit / 2, 1e-7 * min(abs(value), 1))]
    return max(last_digit, 1 / float(simple[0]) ** 2) if len(simple) else last_digit


class _Patterns:
    """The distinct rows, in an order that their contents alone decide."""

    def __init__(self, columns: Mapping[str, Column], times: Ints, keys: Sequence[str]) -> None:
        order = np.argsort(_hashes([_contents(column) for column in columns.values()]))
        self.times = times[order]
        every = [_Values(c[order], self.times, name in keys) for name, c in columns.items()]
        varying = [values for values in every if len(values.rows) > 1]
        derived = _derived(varying)
        self.columns = [values for k, values in enumerate(varying) if k not in derived]
        self.codes = np.column_stack([values.codes for values in self.columns])
        self.small = np.array([values.is_small_set for values in self.columns])
        self.compared = max(_COMPARED_CELLS // len(self.columns), 500)
        self._fixed: dict[int, Bools | None] = {}

    def expected_twins(self, place: int) -> float:
        """Estimate generously how many other rows would equal a pattern by chance."""
        own_times = int(self.times[place])
        total = float(self.times.sum())
        rows = np.array([values.rows[values.codes[place]] for values in self.columns])
        free = rows > own_times  # the columns whose value other patterns have too
        shares = (rows - own_times) / total
        alone = np.flatnonzero(~free).tolist()
        if not alone and self._look_shuffled:
            twins = _SLIGHT_DEPENDENCE * total * float(np.prod(rows / total))
            return max(twins, self._twins_by_near_misses)
        numbers = sum(not isinstance(self.columns[k].column, Categories) for k in alone)
        estimates = {k: self.columns[k].twins_of_own_value(place, numbers) for k in alone}
        twins = min(estimates.values(), default=total)
        if twins < _NEGLIGIBLE:
            return twins

        # A rare value may fix other cells, as a product fixes its brand. Those then tell nothing.
        if twins < 0.5:
            fixed = self._fixed_by(min(estimates, key=estimates.__getitem__))
            return twins * self._share(place, free if fixed is None else free & ~fixed, shares)
        for rare in np.flatnonzero(~free | (self.small & (rows < 2 * own_times))).tolist():
            fixed = self._fixed_by(rare)
            if fixed is None:
                return 1.0
            free &= ~fixed
            twins = min(twins, 2.0 * own_times)
        return max(twins * self._share(place, free, shares), self._twins_by_near_misses)

    def _share(self, place: int, columns: Bools, shares: Floats) -> float:
        """Estimate the share of rows that agree with a pattern in some columns."""
        if not columns.any():
            return 1.0
        others, weights = self._others(place, int(np.where(columns, shares, np.inf).argmin()))
        agree = self.codes[others] == self.codes[place]
        return _share_in_blocks(agree[:, columns], weights, shares[columns])

    @cached_property
    def _twins_by_near_misses(self) -> float:
        """Where patterns differ in one column alone, such as the label, others were equal in it."""
        hashes = _hashes([values.codes for values in self.columns])
        most = 0.0
        for place, values in list(enumerate(self.columns))[-_MISSED_COLUMNS:]:
            rest = np.sort(hashes - _placed(values.codes, place))
            near = np.count_nonzero(rest[1:] == rest[:-1]) / len(hashes)
            odds = np.clip(values.agreement / (1 - values.agreement), 0.25, 3)
            most = max(most, float(_DEPENDENCE / 2 * odds * near))
        return most

    @cached_property
    def _look_shuffled(self) -> bool:
        """Whether cells agree independently, and patterns are no closer than once shuffled."""
        codes = self.codes[: self.compared]
        usual = np.array([values.agreement for values in self.columns])
        if len(usual) < _FREQUENT or len(usual) > len(codes) / 2:
            return False
        scales = (1 / np.sqrt(usual * (1 - usual))).astype(np.float32)
        shuffled = np.random.default_rng(0).permuted(codes, axis=0)
        variances, nearest = [], []
        for table in (codes, shuffled):
            alike = np.array([(table == row) @ scales for row in table[:_EXAMINED]])
            np.fill_diagonal(alike, np.nan)
            variances.append(np.nanvar(alike))
            nearest.append(np.nanmax(alike, axis=1).mean())
        # Two equal columns would add 2 to the variance.
        return bool(variances[0] < variances[1] + 1 and nearest[0] < nearest[1] + scales.min() / 4)

    def _fixed_by(self, column: int) -> Bools | None:
        """Tell the columns that tend to agree where this one does, unless it too seldom does."""
        if column not in self._fixed:
            order = np.argsort(self.codes[:, column], kind="stable")
            pairs = np.flatnonzero(np.diff(self.codes[order, column]) == 0)
            pairs = pairs[:: len(pairs) // self.compared + 1]
            self._fixed[column] = None
            if len(pairs) >= _FREQUENT:
                agree = self.codes[order[pairs]] == self.codes[order[pairs + 1]]
                usual = np.array([values.agreement for values in self.columns])
                self._fixed[column] = agree.mean(axis=0) >= usual + _OFTEN * (1 - usual)
        return self._fixed[column]

    def _others(self, place: int, rarest: int) -> tuple[Ints, Floats]:
        """Return other patterns, with the share of the rows that each stands for.

        Of too many, some are taken, and those that have this one's rarest value come first.
        """
        related = self.codes[:, rarest] == self.codes[place, rarest]
        unrelated = np.flatnonzero(~related)
        related[place] = False
        taken, weights = [], []
        for part in (np.flatnonzero(related), unrelated):
            some = part[: self.compared]
            taken.append(some)
            weights.append(self.times[some] * len(part) / max(len(some), 1))
        return np.concatenate(taken), np.concatenate(weights) / self.times.sum()


def _derived(columns: Sequence[_Values]) -> set[int]:
    """Find the columns that are sums, products or ratios of coarser ones, up to their rounding."""
    numbers = {
        place: values.column[:_FITTED_ROWS]
        for place, values in sorted(enumerate(columns), key=lambda pair: len(pair[1].rows))
        if not isinstance(values.column, Categories)
        and not values.is_key
        and len(values.rows) > 2
        and np.all(np.abs(values.column[:_FITTED_ROWS]) < 1e100)
    }
    derived = set()
    for in_logs in (False, True):
        places = [k for k, column in numbers.items() if not in_logs or column.min() > 1e-100]
        if len(places) < 2 or len(places) > len(numbers[places[0]]) / 4:
            continue
        table = np.column_stack([numbers[k] for k in places])
        steps = np.array([columns[k].step for k in places])
        if in_logs:
            steps = steps * np.sqrt(np.mean(table**-2.0, axis=0))
            table = np.log(table)
        # What the earlier columns leave unexplained of each.
        left = np.abs(np.diag(np.linalg.qr(table - table.mean(axis=0), mode="r")))
        left = left / math.sqrt(len(table))
        spread = table.std(axis=0)
        explained = left < np.minimum(np.maximum(steps, 1e-6 * spread), spread / 4)
        derived.update(np.array(places)[explained].tolist())
    return derived


def _contents(column: Column) -> Array:
    """Return a number for each cell that, unlike a category's code, ignores the rows' order."""
    if isinstance(column, Categories):
        return np.append(hash_texts(column.levels), np.uint64(0))[column.codes]
    return bits(column)


def _share_in_blocks(agree: Bools, weights: Floats, shares: Floats) -> float:
    """Estimate a pattern's share of the population, from the cells in which others `agree`.

    Each block is the most telling set of the remaining columns that another pattern has whole. Its
    share is taken among all rows, or among those that agree in one earlier column if that is more.
    `shares` are those of the single values.
    """
    cells = agree.astype(np.float32)
    information = -np.log(shares).astype(np.float32)
    done = np.zeros(len(shares), bool)
    share = 1.0
    while share > _NEGLIGIBLE:
        block = agree[np.argmax(cells @ np.where(done, 0, information))] & ~done
        if not block.any():
            break
        having = agree[:, block].all(axis=1)
        given_one = weights[having] @ cells[having][:, done] / shares[done]
        share *= min(float(given_one.max(initial=weights[having].sum())), 1.0)
        done |= block
    return share
