"""Reading several models' results, wide or long, from one file or many, and matching the items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from errbound.arrays import Floats
from errbound.certify.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.io.delimited import Cells
from errbound.io.outcomes import Outcome, parse_numbers, read_numbers, read_texts, repeated
from errbound.io.results import Results, open_results
from errbound.wording import listed, quoted

_MODEL_NAMES = ("model", "model_name", "model_id", "system", "agent", "submission")
_INDEX_NAMES = ("index", "idx", "row", "column 1", "unnamed: 0")
_GAPS = "complete the results, or pass --missing worst or --missing common"
Item = tuple[str, str]  # its name, and its epoch if it has several


@dataclass(frozen=True)
class Layout:
    """What the user says of the files. A role that is None is found by its name or its content."""

    item: str | None = None
    model: str | None = None
    value: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    where: Sequence[str] = ()
    filter: str | None = None
    higher_is_better: bool = False
    span: Span = UNIT
    binary: bool = False
    gaps_allowed: bool = False


class Leaderboard(NamedTuple):
    values: dict[str, Floats]  # with NaN for a gap
    groups: list[str] | None
    notices: list[str]


class _Entry(NamedTuple):
    name: str
    path: Path
    items: list[Item]
    values: Floats


@dataclass
class _Reading:
    """What has been gathered from the files so far."""

    layout: Layout
    entries: list[_Entry] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    named: set[bool] = field(default_factory=set)  # whether each file names its items
    epochs: bool = False


def read_leaderboard(paths: Sequence[Path], layout: Layout) -> Leaderboard:
    reading = _Reading(layout)
    for path in paths:
        _add_file(reading, open_results(path, layout.where, layout.filter), len(paths) > 1)
    entries = reading.entries
    if len(reading.named) > 1:
        raise InputError("only some of the files name their items; add that column to the others")
    if reading.named == {False} and len(paths) > 1:
        if len({len(entry.items) for entry in entries}) > 1:
            raise InputError("the files differ in length and do not name their items; pass --item")
        reading.notices.append("No column names the items, so rows are matched by position.")

    items = list(dict.fromkeys(item for entry in entries for item in entry.items))
    place, values = {item: place for place, item in enumerate(items)}, {}
    for name, entry in zip(_distinct_names(entries), entries, strict=True):
        if len(entry.items) < len(items) and not layout.gaps_allowed:
            item, epoch = min(set(items) - set(entry.items), key=place.__getitem__)
            which = quoted(item) + (f" in epoch {epoch}" if reading.epochs else "")
            raise InputError(
                f"the items do not match: model {quoted(name)} in {entry.path} lacks item {which} "
                f"({len(items) - len(entry.items):,} in all); {_GAPS}"
            )
        values[name] = np.full(len(items), np.nan)
        values[name][[place[item] for item in entry.items]] = entry.values
    grouped = layout.group is not None or reading.epochs
    groups = [reading.groups.get(item, item) for item, _ in items] if grouped else None
    return Leaderboard(values, groups, reading.notices)


def _add_file(reading: _Reading, results: Results, several: bool) -> None:
    layout, log = reading.layout, results.log
    for name in filter(None, (layout.item, layout.model, layout.value, layout.group)):
        results.require(name)
    cells = _whole(results)
    if unknown := [name for name in layout.ignore if name not in results.names and not several]:
        results.require(unknown[0])
    free = [name for name in results.names if name not in (*layout.ignore, *results.where)]
    model = layout.model or next(
        (n for n in free if n.casefold() in _MODEL_NAMES and not log.item and _is_text(cells, n)),
        None,
    )
    item = layout.item or (results.item if results.item in free else None)
    item = item or next(
        (n for n in free if n not in (model, layout.value) and _is_key(cells, n, model, layout)),
        None,
    )
    if model and not item:
        raise InputError(f"say which column of {results.path} names the items, with --item")
    reading.named.add(item is not None)
    reading.epochs |= log.epoch is not None

    rows = range(len(cells.lines))
    names = _texts(cells, item) if item else [str(row + 1) for row in rows]
    items = list(
        zip(names, _texts(cells, log.epoch) if log.epoch else ["1"] * len(rows), strict=True)
    )
    _agree(cells, layout.group, names, reading.groups, "is in another group elsewhere")
    _agree(cells, log.fingerprint, names, reading.fingerprints, "is another question elsewhere")

    free = [name for name in free if name not in (item, model, layout.group)]
    if layout.value or log.item:
        columns = [layout.value or results.only_metric("--value")]
        results.check_direction(columns[0], layout.higher_is_better)
    else:
        columns = [
            name
            for name in free
            if not _is_text(cells, name) and not _is_index(cells, name, layout)
        ]
    if not columns or (model and len(columns) > 1):
        choices = f"choose from {listed(columns or free, 20)}"
        raise InputError(
            f"say which column of {results.path} has the results with --value; {choices}"
        )
    aside = [name for name in results.names if name not in (*columns, model, layout.group)]
    if not log.item and aside:
        role = f" Items are named by {quoted(item)}." if item else ""
        reading.notices.append(
            f"Set aside, as not models: {listed(aside, 20)} in {results.path}.{role}"
        )
    reading.notices += results.notices

    for name, column, own in _models(cells, model, columns, layout):
        if not model and (log.item or (several and len(columns) == 1)):
            name = log.model or _stem(results.path)
        seen: dict[Item, int] = {}
        for row in own if item else ():
            if seen.setdefault(items[row], row) != row:
                cure = "give each model one result for it; in a long table, pass --model COLUMN"
                raise repeated(cells, str(item), row, cells.lines[seen[items[row]]], cure)
        reading.entries.append(_Entry(name, results.path, [items[row] for row in own], column[own]))


def _models(
    cells: Cells, model: str | None, columns: Sequence[str], layout: Layout
) -> Iterator[tuple[str, Floats, list[int]]]:
    """Yield each model's name, the column that holds its values, and its rows."""
    for name in columns:
        values = read_numbers(cells, Outcome(name, layout.span, layout.binary), gaps_allowed=True)
        if (gaps := np.isnan(values)).any() and not layout.gaps_allowed:
            place = cells.place(name, int(gaps.argmax()))
            raise InputError(f"{place}: the value is missing or NaN; {_GAPS}")
        if model is None:
            yield name, values, list(range(len(values)))
            continue
        models = read_texts(cells, model)
        for code, level in enumerate(models.levels):
            yield level, values, np.flatnonzero(models.codes == code).tolist()


def _whole(results: Results) -> Cells:
    parts = list(results.batches(results.names))
    if not parts:
        raise results.no_rows()
    columns = {name: pl.concat([part.columns[name] for part in parts]) for name in results.names}
    return replace(parts[0], columns=columns, lines=[n for part in parts for n in part.lines])


def _texts(cells: Cells, name: str) -> list[str]:
    column = read_texts(cells, name)
    return [column.levels[code] for code in column.codes.tolist()]


def _agree(
    cells: Cells, name: str | None, items: list[str], known: dict[str, str], fault: str
) -> None:
    """Record each item's value in a column, which must be the same wherever the item occurs."""
    if name is None:
        return
    for row, (item, value) in enumerate(zip(items, _texts(cells, name), strict=True)):
        if known.setdefault(item, value) != value:
            raise InputError(
                f"{cells.place(name, row)}: the items do not match, as {quoted(item)} {fault}; "
                "compare results on the same items"
            )


def _is_text(cells: Cells, name: str) -> bool:
    """Tell whether most cells are words. A stray word in a model's column is an error instead."""
    values, words = parse_numbers(cells.columns[name])
    return bool(words.sum() > np.count_nonzero(~np.isnan(values)))


def _is_index(cells: Cells, name: str, layout: Layout) -> bool:
    """Tell row numbers, by their name or by counting up past the range."""
    values, _ = parse_numbers(cells.columns[name])
    if name.casefold() in _INDEX_NAMES:
        return True
    finite = len(values) > 3 and np.isfinite(values).all()
    return bool(finite and np.all(np.diff(values) == 1) and values[-1] > layout.span[1])


def _is_key(cells: Cells, name: str, model: str | None, layout: Layout) -> bool:
    """Tell a column of items. Mostly distinct is enough, so that a repeat is caught."""
    if name == layout.group or not (_is_text(cells, name) or _is_index(cells, name, layout)):
        return False
    each = len(cells.lines) / (cells.columns[model].n_unique() if model else 1)
    return cells.columns[name].n_unique() > 0.6 * each


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _distinct_names(entries: Sequence[_Entry]) -> list[str]:
    """Tell models of one name apart by their files, and failing that by number."""
    names = [entry.name for entry in entries]
    names = [f"{e.name} ({e.path})" if names.count(e.name) > 1 else e.name for e in entries]
    return [f"{name} #{n + 1}" if names.count(name) > 1 else name for n, name in enumerate(names)]
