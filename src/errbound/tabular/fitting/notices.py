"""Signs in the data that what the user vouches for may be untrue.

They look at all the rows, so they only ever speak: nothing here reaches a model.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.free_text import find_text
from errbound.data.grouping import find_identifiers
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column, Table
from errbound.tabular.fitting.drift import drift_notices
from errbound.wording import counted, listed, quoted

LEAST_NAMED = 5  # the units that must share a value for a notice or a segment to name it
_EXAMINED = 20_000  # rows, evenly spaced, for the tests on single columns
_LEAST_ROWS = 30
_RARE_ROWS, _RARE_SHARE = 10, 0.001


def find_notices(sample: Sample, ignored: Sequence[str] = (), in_time: bool = False) -> list[str]:
    notices = [
        *_unlabelled(sample),
        *(_rare_classes(sample) if sample.numbers is None else ()),
    ]
    if sample.rows < _LEAST_ROWS:
        return notices
    table = sample.table or Table({})
    rows = _spaced(np.arange(sample.rows))
    few, y = table.take(rows), sample.target[rows]
    dates = [name for name, known in table.read_as.items() if known.type == "date"]
    texts = find_text(few, True) if few.columns else []
    declared = [name for name, known in table.read_as.items() if known.declared]
    keys = find_identifiers(few) if few.columns else []
    keys = [name for name in keys if name not in (*ignored, *dates, *declared)]
    others = Table({n: column for n, column in few.columns.items() if n not in {*texts, *ignored}})
    first = np.sort(np.unique(sample.unit_of_row, return_index=True)[1])
    return [
        *notices,
        *_identifiers(others, keys),
        *_giveaways(others, y.codes if isinstance(y, Categories) else _fifths(y)),
        *(() if in_time else drift_notices(sample, _spaced(first))),
    ]


def _spaced(rows: Ints) -> Ints:
    return rows[:: -(-len(rows) // _EXAMINED)]


def _ranks(column: Column) -> Ints:
    """Number the distinct values from 0, numbers in their order. Missing is one value."""
    values = column.codes if isinstance(column, Categories) else column
    return np.unique(values, return_inverse=True)[1]


def _fifths(numbers: Floats) -> Ints:
    """A column that gives away which fifth a number is in all but gives away the number."""
    return np.searchsorted(np.quantile(numbers, [0.2, 0.4, 0.6, 0.8]), numbers)


def _unlabelled(sample: Sample) -> Iterator[str]:
    if sample.unlabelled:
        yield (
            f"Left out {counted(sample.unlabelled, 'row')} without a label. The certificate "
            "covers only rows like the labelled ones; label the rest to cover them too."
        )


def units_with(column: Categories, sample: Sample) -> Ints:
    """Count the units that have each level. No value may be missing."""
    levels = len(column.levels)
    pairs = np.unique(sample.unit_of_row.astype(np.int64) * levels + column.codes)
    return np.bincount(pairs % levels, minlength=levels)


def class_names(sample: Sample, classes: Sequence[str]) -> str:
    """List some classes, but only count those that too few units share."""
    units = dict(zip(sample.labels.levels, units_with(sample.labels, sample), strict=True))
    named = [name for name in classes if units[name] >= LEAST_NAMED]
    words = [listed(named)] if named else []
    if len(named) < len(classes):
        others = counted(len(classes) - len(named), "label")
        words.append(f"{others} that fewer than {LEAST_NAMED} {sample.unit}s have")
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
    shuffle, leaks = np.random.default_rng(0).permutation(len(y)), []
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
