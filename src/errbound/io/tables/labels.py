"""Labels and other names, which stay text, and the spellings that are taken for one."""

import re
from collections import Counter
from collections.abc import Container, Sequence

import numpy as np
import polars as pl

from errbound.data.spelling import canonical
from errbound.data.table import Categories
from errbound.io.tables.cells import Cells, Reading, folded
from errbound.io.tables.columns import categories, present
from errbound.io.tables.numbers import GAPS, looks_numeric
from errbound.wording import quoted

_ANSWERS = ({"no": 0, "yes": 1}, {"false": 0, "true": 1}, {"0": 0, "1": 1}, {"n": 0, "y": 1})
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+0?[0-9]")  # as numpy.savetxt writes a class
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # from full-width forms


def read_names(cells: Cells, name: str) -> Categories:
    """Read a column as labels, whatever its cells look like."""
    column = present(cells, name)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    return categories(column.cast(pl.String))


def without_gaps(reading: Reading, name: str, column: Categories) -> Categories:
    """Make "NA" and the like missing among numbers. Among words they are names like any other."""
    levels = pl.Series(column.levels, dtype=pl.String)
    lower = levels.str.to_lowercase()
    gaps = lower.is_in(GAPS - {"none", "."})
    if not gaps.any():
        return column
    rest = levels.filter(~gaps)
    among_numbers = len(rest) and not rest.cast(pl.Float64, strict=False).null_count()
    meaning = "missing" if among_numbers else "a name like any other (--na)"
    spellings = levels.filter(gaps).sort().to_list()
    for gap in spellings:
        reading.guess(f"{{}} in {quoted(name)} is {meaning}", gap)
    if not among_numbers:
        return column
    return column.renamed(lambda text: None if text in spellings else text)


def spelling_key(text: str, exact: bool) -> str:
    """Return what a label's spellings share: 7, 7.0 and 7,0; and unless `exact`, Yes and yes."""
    if not exact and not text.isascii():
        text = text.translate(_NARROW)
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    if text[-1] == "0":
        stripped = text.rstrip("0")
        if stripped[-1:] in (".", ",") and _is_whole(stripped[:-1]):
            return text if text.endswith(",000") else stripped[:-1]
    if text[0] == "+" and _is_whole(text[1:]):
        return text[1:]
    if exact:
        return canonical(text)
    if text[0] == "'" and text[1:2] in ("=", "+", "-", "@"):  # as predictions are written
        text = text[1:]
    return folded(text)


def _is_whole(text: str) -> bool:
    return text.removeprefix("-").isdecimal()


def merge_spellings(
    reading: Reading, names: Sequence[str], columns: Sequence[Categories]
) -> list[Categories]:
    """Give the columns one spelling of each label: the first column's shortest, commonest one."""
    exact = reading.read_options.exact_labels
    keys = [{text: spelling_key(text, exact) for text in column.levels} for column in columns]
    if not exact:
        _match_answers(keys)
    chosen: dict[str, str] = {}
    for column, key in zip(columns, keys, strict=True):
        ranked: Sequence[str] = column.levels
        if len(set(key.values())) < len(key):
            counts = np.bincount(column.codes[column.codes >= 0], minlength=len(key)).tolist()
            rows = Counter(dict(zip(column.levels, counts, strict=True)))
            ranked = sorted(key, key=lambda text: (len(text), -rows[text], text))
        for text in ranked:
            chosen.setdefault(key[text], text)
    merged = []
    for name, column, key in zip(names, columns, keys, strict=True):
        new = {text: chosen[key[text]] for text in key}
        changed = next((text for text in new if new[text] != text), None)
        if changed:
            option = "" if canonical(changed) == canonical(new[changed]) else " (--exact-labels)"
            pair = f"{quoted(changed)} and {quoted(new[changed])}"
            reading.guess(f"spellings such as {pair} are merged in {quoted(name)}{option}")
            column = column.renamed(new.__getitem__)
        merged.append(column)
        _note_oddities(reading, name, column, chosen)
    return merged


def _note_oddities(reading: Reading, name: str, column: Categories, known: Container[str]) -> None:
    """Name what is kept as a label of its own, but may be a slip."""
    words = [text for text in column.levels if not looks_numeric(text)]
    if len(words) == 1 < len(column.levels) - 1:
        reading.guess(
            f"{{}} among the numbers of {quoted(name)} is a name of its own (--na)", words[0]
        )
    for text in words:
        if text.endswith(".") and folded(text[:-1]) in known:
            reading.guess(f"{{}} in {quoted(name)} differs from another by its full stop", text)


def _match_answers(keys: Sequence[dict[str, str]]) -> None:
    """Where one column says yes and no, and another true and false or 1 and 0, use the first's."""
    kinds = [next((a for a in _ANSWERS if set(key.values()) <= set(a)), None) for key in keys]
    first = kinds[0]
    if first:
        for key, kind in zip(keys, kinds, strict=True):
            if kind:
                key.update({text: list(first)[kind[answer]] for text, answer in key.items()})


def as_spelt(label: str, column: Categories, exact: bool) -> str:
    """Return the spelling that `column` has for a label that the user typed."""
    if not label or label in column.levels:
        return label
    key = spelling_key(label, exact)
    return next((text for text in column.levels if spelling_key(text, exact) == key), label)
