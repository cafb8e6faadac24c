"""Signs in the data that what the user vouches for may be untrue.

They look at all the rows, so they only ever speak: nothing here reaches a model.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.free_text import find_text
from errbound.data.grouping import find_counters, find_identifiers
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column, Table
from errbound.tabular.learners.rarity import SHARED_BY, count_units
from errbound.wording import counted, listed, quoted

_EXAMINED = 20_000  # rows, evenly spaced, for the tests on single columns
_LEAST_ROWS = 30
_RARE_ROWS = 10
_RARE_SHARE = 0.001
_FALSE_ALARMS = 1e-5  # the chance of a false alarm on rows that do not drift, about
_MIXED = "The certificate is for all these times mixed, and later rows may differ."


def find_notices(sample: Sample, ignored: Sequence[str] = (), in_time: bool = False) -> list[str]:
    """Return the notices on a sample. With `in_time`, drift is expected and goes unmentioned."""
    notices = list(_unlabelled(sample))
    if sample.numbers is None:
        notices += _rare_classes(sample)
    if sample.rows < _LEAST_ROWS:
        return notices
    rows = _spaced(np.arange(sample.rows))
    table = (sample.table or Table({})).take(rows)
    if table.columns:
        passed_over = {*find_text(table, True), *ignored}
        others = Table({n: column for n, column in table.columns.items() if n not in passed_over})
        notices += _identifiers(others, _undeclared_identifiers(table, ignored))
        target = sample.target[rows]
        classes = target.codes if isinstance(target, Categories) else _fifths(target)
        notices += _giveaways(others, classes)
    if not in_time:
        first_of_unit = np.sort(np.unique(sample.unit_of_row, return_index=True)[1])
        notices += _drift_notices(sample, _spaced(first_of_unit))
    return notices


def _undeclared_identifiers(table: Table, ignored: Sequence[str]) -> list[str]:
    explained = set(ignored)
    for name, known in table.read_as.items():
        if known.type == "date" or known.declared:
            explained.add(name)
    return [name for name in find_identifiers(table) if name not in explained]


def _spaced(rows: Ints) -> Ints:
    return rows[:: -(-len(rows) // _EXAMINED)]


def _ranks(column: Column) -> Ints:
    """Number the distinct values from 0, numbers in their order. Missing is one value."""
    values = column.codes if isinstance(column, Categories) else column
    return np.unique(values, return_inverse=True)[1]


def _fifths(numbers: Floats) -> Ints:
    """Return the fifth that each number is in, which stands in for its class."""
    return np.searchsorted(np.quantile(numbers, [0.2, 0.4, 0.6, 0.8]), numbers)


def _unlabelled(sample: Sample) -> Iterator[str]:
    if sample.unlabelled:
        yield (
            f"Left out {counted(sample.unlabelled, 'row')} without a label. The certificate "
            "covers only rows like the labelled ones; label the rest to cover them too."
        )


def class_names(sample: Sample, classes: Sequence[str]) -> str:
    """List some classes, but only count those that too few units share."""
    labels = sample.labels
    sharing = count_units(labels.codes, sample.unit_of_row, len(labels.levels))
    units = dict(zip(labels.levels, sharing, strict=True))
    named = [name for name in classes if units[name] >= SHARED_BY]
    words = [listed(named)] if named else []
    if len(named) < len(classes):
        others = counted(len(classes) - len(named), "label")
        words.append(f"{others} that fewer than {SHARED_BY} {sample.unit}s have")
    return " and ".join(words)


def _rare_classes(sample: Sample) -> Iterator[str]:
    labels = sample.labels
    counts = np.bincount(labels.codes)
    rare = (counts < max(_RARE_ROWS, _RARE_SHARE * len(labels))) & (counts < counts.max() / 2)
    if rare.any():
        names = class_names(sample, [labels.levels[code] for code in np.flatnonzero(rare)])
        yield (
            f"Very rare {'class' if rare.sum() == 1 else 'classes'}: {names} "
            f"({counted(int(counts[rare].sum()), 'row')}). The bound is on the overall error, "
            "and can be low even if every such row is missed. If they matter, fit with "
            "--metric balanced-error."
        )


def _identifiers(table: Table, keys: list[str]) -> Iterator[str]:
    if keys:
        yield (
            f"Identifier column: {listed(keys)}. It says nothing about new rows, and may carry "
            "their order or their label. Leave it out with --ignore (ignore=)."
        )
    for name, column in table.columns.items():
        levels = column.levels[:200] if isinstance(column, Categories) else ()
        if name not in keys and len(levels) > 20 and np.mean([*map(_is_number, levels)]) >= 0.9:
            yield (
                f"Column {quoted(name)} holds mostly numbers but is read as categories. If they "
                "are amounts, correct or empty the other cells."
            )


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]\d+)?", text) is not None


def _giveaways(table: Table, y: Ints) -> Iterator[str]:
    """Find the columns in which a row's neighbour almost always has its label."""
    by_chance = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    if by_chance * len(y) < 10:
        return
    shuffle = np.random.default_rng(0).permutation(len(y))
    leaks = []
    for name, column in table.columns.items():
        ranks = _ranks(column)[shuffle]
        order = np.argsort(ranks, kind="stable")
        changes = np.diff(y[shuffle][order]) != 0
        if isinstance(column, Categories):  # only equal values are neighbours
            changes = changes[np.diff(ranks[order]) == 0]
            unavoidable = 0
        else:
            unavoidable = len(np.unique(y)) - 1
        allowed = unavoidable + 0.02 * by_chance * len(changes)
        if len(changes) >= len(y) / 2 and changes.sum() <= allowed:
            leaks.append(name)
    if leaks:
        yield (
            f"A single column gives the label away: {listed(leaks)}. If it is not known when a "
            "prediction is needed, the certificate does not describe real use: leave it out."
        )


def _drift_notices(sample: Sample, rows: Ints) -> Iterator[str]:
    """Test whether the label or a column depends on each date in turn, and else on the position.

    `rows` are of different units, and in their order.
    """
    table = (sample.table or Table({})).take(rows)
    target = sample.target[rows]
    dates = [name for name, known in table.read_as.items() if known.type == "date"]
    level = _FALSE_ALARMS / (len(dates) + 1)
    keys = find_counters(table) if table.columns else []
    counters = set(keys) - set(dates)  # which rise though no row differs
    columns = {name: column for name, column in table.columns.items() if name not in counters}
    others = {name: column for name, column in columns.items() if name not in dates}
    for name in dates:
        times = table.columns[name]
        assert not isinstance(times, Categories)
        moving = _moving(times, target, others, level)
        if moving:
            yield (
                f"The rows drift with {quoted(name)}: see {moving}. {_MIXED} If that is when a row "
                f"arose, certify on the latest rows with --time {quoted(name)} (in Python, time=)."
            )
            return
    moving = _moving(np.arange(len(rows), dtype=float), target, columns, level)
    if moving:
        yield (
            f"The rows drift with their order: see {moving}. If the order is time, later rows are "
            "not covered: certify on the latest with --time and a column of dates or row numbers "
            "(in Python, time=). If the file was only sorted, pick the seed at random."
        )


def changes_with(times: Floats, outcomes: Column) -> bool:
    """Test one outcome for each unit against its time."""
    return bool(_moving(times, outcomes, {}, _FALSE_ALARMS))


def _moving(times: Floats, target: Column, columns: dict[str, Column], level: float) -> str:
    """Name what changes with the times: the label, some columns, or nothing."""
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < _LEAST_ROWS:
        return ""
    blocks = _bands(times[rows], 5 if len(rows) >= 200 else 2)
    names = [n for n, c in columns.items() if _p_value(c[rows], blocks) < level / 2 / len(columns)]
    moving = []
    if _p_value(target[rows], blocks) < level / 2:
        moving.append("the label")
    if names:
        moving.append(listed(names, 3))
    return " and ".join(moving)


def _bands(values: Floats, count: int) -> Ints:
    """Cut into about equal bands, with equal values kept together. Missing is one value."""
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    bands = ((np.cumsum(counts) - counts / 2) * count / len(values)).astype(int)
    return np.asarray(np.unique(bands, return_inverse=True)[1][ranks])


def _p_value(column: Column, blocks: Ints) -> float:
    """Return the chi-squared p-value of the column's values against a few blocks of rows."""
    from scipy import special

    rows = len(column)
    sizes = np.bincount(blocks)
    if isinstance(column, Categories):
        kinds = column.codes + 1
    else:
        kinds = _bands(column, 4 if rows >= 160 else 2)
    least = 5 * rows // sizes.min()  # the test needs cells that are not too small
    common = np.bincount(kinds) >= least
    kinds = np.where(common, np.cumsum(common), 0)[kinds]
    cells = np.bincount(kinds * len(sizes) + blocks, minlength=(kinds.max() + 1) * len(sizes))
    seen = cells.reshape(-1, len(sizes))
    seen = seen[seen.sum(axis=1) >= least]
    if min(seen.shape) < 2:
        return 1.0
    expected = np.maximum(np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum(), 1e-9)
    statistic = np.sum((seen - expected) ** 2 / expected)
    return float(special.chdtrc((len(seen) - 1) * (len(sizes) - 1), statistic))
