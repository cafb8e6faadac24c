"""A cost matrix as a table, whose corner cell says which labels its rows hold."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from errbound.data.spelling import canonical, loosely, name_words, respellings
from errbound.errors import InputError
from errbound.io.outcomes import NumberColumn, parse_numbers, read_numbers, read_texts
from errbound.io.tables.cells import Cells, ForMatrix
from errbound.io.tables.delimited import TOTALS
from errbound.io.tables.opening import is_unnamed, open_table, read_whole
from errbound.io.tables.options import AS_FOUND, ReadOptions
from errbound.wording import quoted

Costs = dict[str, dict[str, float]]
Side = Literal["true", "predicted"]

_SPAN = (-1e100, 1e100)
_TRUE = re.compile(r"y?true|truths?|groundtruth|actuals?|real(ity)?|observed|reference|gold|gt")
_PREDICTED = re.compile(
    r"y?pred(s|ict.*)?|y?hat|guess(ed)?|decision|decided|action|forecast|output|classified|assigned"
)
_ACROSS = re.compile(r"→|->|⇒|▶|►|\b(col(umn)?s?|across)\b", re.IGNORECASE)
_DOWN = re.compile(r"↓|⇓|▼|\b(rows?|down)\b", re.IGNORECASE)
_PARTS = re.compile(r"[\\/|,;]")
_DASH = re.compile(r"[$€£¥ ]*[-\u2013\u2014][$€£¥ ]*")  # as a spreadsheet's accounts show 0
_SHAPE_HINT = re.compile(r" \(--(header|delimiter|quote|keep-all|sheet)\)$")
_OTHER: dict[Side, Side] = {"true": "predicted", "predicted": "true"}


def read_costs(path: Path, of_data: ReadOptions = AS_FOUND) -> Costs:
    """Return `costs[true label][predicted label]`.

    The options of the data's file are tried only where the costs cannot be read without them.
    """
    try:
        return _read(path, ForMatrix())
    except InputError:
        if not (of_data.decimal or of_data.encoding):
            raise
    return _read(path, ForMatrix(decimal=of_data.decimal, encoding=of_data.encoding))


def _read(path: Path, options: ForMatrix) -> Costs:
    dataset = open_table(path, options)
    cells = read_whole(dataset, dataset.names)
    names = [n for n in dataset.names if cells.columns[n].count() or not is_unnamed(n)]
    headings = _headings(dataset.reading.titles)
    if len(names) > 2 and _numbers_the_rows(cells, names):
        names = names[1:]
    elif len(names) > 2 and _spans_the_rows(cells, names[0]):
        headings.append(f"rows: {_side(cells.text(names[0]).drop_nulls()[0])}")
        names = names[1:]
    if len(names) == 3 and {_side(name) for name in names[:2]} == set(_OTHER):
        return _listed_pairs(cells, names)
    if len(names) < 2 or not len(cells):
        raise InputError(f"{path} needs a row for each true label and a column for each predicted")
    first = _column_of_labels(cells, names)
    header = [name for name in names if name != first]
    corner = "" if is_unnamed(first) else first
    if all(cells.columns[name][0] is None for name in header) and _side(cells.text(first)[0] or ""):
        # A pivot table names its columns in the corner, and its rows on a line below.
        corner = cells.text(first)[0]
        cells = cells.take(np.arange(1, len(cells)))
    cells = _with_dashes_as_zeros(_below_units(cells, first, header), first, header)

    labels = read_texts(cells, first).levels
    if len(labels) < len(cells):
        raise InputError(f"{path} lists a label twice; give each one row")
    as_in_rows = respellings(header, labels, loosely)
    for name in list(header):
        is_label = name in labels or name in as_in_rows
        if not is_label and np.isnan(parse_numbers(cells, name)[0]).all():
            dataset.reading.guess("passed over {}, which holds no costs", name)
            header.remove(name)
    by_column: Costs = {}
    for name in header:
        costs = read_numbers(cells, NumberColumn(name, _SPAN)).tolist()
        by_column[as_in_rows.get(name, canonical(name))] = dict(zip(labels, costs, strict=True))
    if not by_column:
        raise InputError(f"{path} has no column of costs; give one for each predicted label")
    if len(by_column) < len(header):
        raise InputError(f"{path} lists a label twice; give each one column")
    by_row = _without_total(cells, _transposed(_without_total(cells, by_column)))
    by_column = _transposed(by_row)

    rows_hold = "true" if by_row == by_column else _agreed_side(cells, [corner, *headings])
    _announce(cells)
    return by_row if rows_hold == "true" else by_column


def _announce(cells: Cells) -> None:
    """Say the guesses, without the options that apply only to the data's file."""
    reading = cells.reading
    reading.guesses = [_SHAPE_HINT.sub("", guess) for guess in reading.guesses]
    reading.announce()


def _listed_pairs(cells: Cells, names: list[str]) -> Costs:
    """Read a table with a row for each pair of a true and a predicted label."""
    truth, prediction = names[:2] if _side(names[0]) == "true" else names[1::-1]
    if not cells.is_key([truth, prediction]):
        raise InputError(f"{cells.reading.path} lists a pair of labels twice; give each one row")
    true = read_texts(cells, truth)
    predicted = read_texts(cells, prediction)
    costs: Costs = {label: {} for label in true.levels}
    for row, cost in enumerate(read_numbers(cells, NumberColumn(names[2], _SPAN)).tolist()):
        costs[true.levels[true.codes[row]]][predicted.levels[predicted.codes[row]]] = cost
    _announce(cells)
    return costs


def _below_units(cells: Cells, first: str, header: list[str]) -> Cells:
    """Pass over a first row that has no cost, and is of no label."""
    label = loosely(cells.text(first)[0] or "")
    has_costs = any(not np.isnan(parse_numbers(cells, name)[0][0]) for name in header)
    if len(cells) < 3 or has_costs or label in map(loosely, header):
        return cells
    cells.reading.guess(f"passed over {cells.reading.noun} {cells.lines[0]}, which holds no costs")
    return cells.take(np.arange(1, len(cells)))


def _with_dashes_as_zeros(cells: Cells, first: str, header: list[str]) -> Cells:
    """Read a dash as no cost, where the prediction is right."""
    labels = [loosely(label or "") for label in cells.text(first)]
    columns = dict(cells.columns)
    for name in header:
        if loosely(name) in labels:
            row = labels.index(loosely(name))
            if _DASH.fullmatch(cells.text(name)[row] or ""):
                columns[name] = cells.text(name).clone().scatter(row, "0")
    return replace(cells, columns=columns)


def _transposed(costs: Costs) -> Costs:
    inner = next(iter(costs.values()))
    return {label: {name: costs[name][label] for name in costs} for label in inner}


def _without_total(cells: Cells, lines: Costs) -> Costs:
    """Drop a last row or column that is called Total, and is the sum of the others."""
    *labels, last = lines
    if len(labels) < 2 or not TOTALS.fullmatch(last.rstrip(":")):
        return lines
    sums = [sum(lines[label][name] for label in labels) for name in lines[last]]
    if not np.allclose(sums, list(lines[last].values())):
        return lines
    cells.reading.guess("passed over {}, which sums up the costs", last)
    return {label: lines[label] for label in labels}


def _column_of_labels(cells: Cells, names: list[str]) -> str:
    """Return the first column, unless it holds numbers and another is called "truth" or so."""
    if parse_numbers(cells, names[0])[1].any() or _sides(names[0]) or is_unnamed(names[0]):
        return names[0]
    return next((name for name in names if _sides(name)), names[0])


def _numbers_the_rows(cells: Cells, names: list[str]) -> bool:
    """Tell the index that a data frame writes before a column of labels."""
    counts = cells.text(names[0]).to_list()
    is_count = any(counts == [str(start + row) for row in range(len(cells))] for start in (0, 1))
    return is_unnamed(names[0]) and is_count and len(names) == len(cells) + 2


def _spans_the_rows(cells: Cells, name: str) -> bool:
    """Tell a column that has only a heading such as "Actual", beside the labels."""
    texts = cells.text(name).drop_nulls().unique()
    return len(cells) > 1 and len(texts) == 1 and _side(texts[0]) is not None


def _headings(titles: list[list[str]]) -> list[str]:
    """Return what the lines above the labels say of the two sides, in the words of a corner."""
    headings = []
    for first, *others in titles:
        for text in (first, *others):
            if _ACROSS.search(text) or _DOWN.search(text):
                headings.append(text)
            elif _side(text) and len(name_words(text)) <= 2:
                # Alone in the first cell, it may head the rows, or be merged across the columns.
                if text in others:
                    headings.append(f"columns: {text}")
                elif any(map(_side, others)):
                    headings.append(f"rows: {text}")
    return headings


def _agreed_side(cells: Cells, statements: list[str]) -> Side:
    """Return which labels the rows hold, by the corner cell and the headings."""
    sides = {_rows_hold(cells, text) for text in statements if _sides(text)}
    if len(sides) == 1:
        return sides.pop()
    titles = [text for line in cells.reading.titles for text in line]
    if sides or any(_sides(text) and len(name_words(text)) <= 2 for text in titles):
        raise InputError(
            f"{cells.reading.path}: the headings leave in doubt which way the costs run; keep only "
            "the corner cell, with truth if each row is a true label, or else predicted"
        )
    cells.reading.guess("took the rows for the true labels (write truth in the corner cell)")
    return "true"


def _rows_hold(cells: Cells, corner: str) -> Side:
    r"""Read a corner such as "truth", "predicted \ actual" or "predicted →"."""
    parts = [part for part in _PARTS.split(corner) if _sides(part)]
    marked = set()
    for part in parts:
        side = _side(part)
        is_across = bool(_ACROSS.search(part))
        if side and is_across != bool(_DOWN.search(part)):
            marked.add(_OTHER[side] if is_across else side)
    if len(marked) == 1:
        return marked.pop()
    side = _side(parts[0])
    if side and not marked and not (_ACROSS.search(corner) or _DOWN.search(corner)):
        return side
    raise InputError(
        f"{cells.reading.path}: the corner cell {quoted(corner)} does not say which way the costs "
        "run; write truth there if each row is a true label, or predicted if it is a predicted one"
    )


def _sides(text: str) -> set[Side]:
    sides: set[Side] = set()
    for word in name_words(text):
        if _TRUE.fullmatch(word):
            sides.add("true")
        elif _PREDICTED.fullmatch(word):
            sides.add("predicted")
    return sides


def _side(text: str) -> Side | None:
    """Return which labels some words name, unless it is both or neither."""
    sides = _sides(text)
    return sides.pop() if len(sides) == 1 else None
