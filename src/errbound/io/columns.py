"""From cells of text to typed columns. A column that could be either type is never guessed."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from errbound.arrays import Floats
from errbound.errors import InputError
from errbound.io.delimited import Cells
from errbound.table import Categories, Column, Kind, canonical, numbers_among
from errbound.wording import listed, quoted

# Missing among numbers. Among words, "NA" and "None" are as good a category as any.
_USUAL_GAPS = ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"]
_BOOLEANS = {"true": "1", "false": "0"}
_LEADING_ZERO = r"^0\d+$"
_DRESSED_NUMBER = re.compile(r"[-+(\u2212$€£\s]*\d[\d.,'\s]*[-)%$€£\s]*")
_FEW_VALUES = 10


def read_column(cells: Cells, name: str, kind: Kind | None, na: Sequence[str] = ()) -> Column:
    """Read a column as `kind` or, if that is None, as what it plainly is."""
    texts = _without(cells.column(name, "that the model needs"), na)
    if kind == "categorical":
        return _categories(texts)
    numbers, words = _parse(texts, booleans=kind == "numeric")
    if (
        kind is None
        and texts.str.contains(_LEADING_ZERO).any()
        and not texts.str.contains(r"[-.]").any()
    ):
        return _categories(texts)
    if not words.any():
        return _finite(cells, name, texts, numbers)
    row = int(words.arg_true()[0])
    found = f"{cells.place(name, row)}: {quoted(texts[row])} is not a"
    if kind == "numeric":
        raise InputError(f"{found} number, as the model needs; correct it or leave the cell empty")
    distinct = texts.filter(words).unique(maintain_order=True)
    as_text = f"--categorical {quoted(name)}"
    if len(distinct) > _FEW_VALUES and all(map(_DRESSED_NUMBER.fullmatch, distinct.head(100))):
        raise InputError(f"{found} plain number; write numbers like 1234.5, or pass {as_text}")
    values = numbers.drop_nulls()
    stray = words.sum() <= max(1, len(values) / 10) or len(distinct) <= 2
    if stray and values.n_unique() > _FEW_VALUES:
        raise InputError(
            f"{found} number, unlike the rest; correct it, pass --na {quoted(texts[row])} if it "
            f"means missing, or pass {as_text}"
        )
    return _categories(texts)


def read_names(cells: Cells, name: str, purpose: str, na: Sequence[str] = ()) -> Categories:
    """Read labels or groups, which stay text even when they look like numbers."""
    texts = _without(cells.column(name, purpose), na)
    numbers, words = _parse(texts, booleans=False)
    gaps = numbers.is_null() & ~words & (texts.str.to_lowercase() != "none").fill_null(False)
    if gaps.any():
        among_numbers, found = (
            not words.any() and numbers.count(),
            listed(texts.filter(gaps).unique().sort()),
        )
        meaning = "missing" if among_numbers else "a name like any other, unless --na says so"
        cells.guesses.append(f"{found} in {quoted(name)} is {meaning}")
        texts = texts.set(gaps, None) if among_numbers else texts
    names = _categories(texts)
    shortest = {
        canonical(text): text for text in sorted(names.levels, key=lambda t: (len(t), t))[::-1]
    }
    if len(shortest) < len(names.levels):
        cells.guesses.append(
            f"spellings like 7 and 7.0, or true and True, are merged in {quoted(name)}"
        )
    return names.renamed(lambda text: shortest[canonical(text)])


def _without(texts: pl.Series, na: Sequence[str]) -> pl.Series:
    """Make the `na` words missing, and any other spelling of those that are numbers."""
    if not na:
        return texts
    same_number = texts.cast(pl.Float64, strict=False).is_in(
        pl.Series(numbers_among(na), dtype=pl.Float64).implode()
    )
    return texts.set((texts.is_in(list(na)) | same_number).fill_null(False), None)


def _parse(texts: pl.Series, booleans: bool) -> tuple[pl.Series, pl.Series]:
    """Return the numbers, and which cells are neither a number nor missing."""
    numbers = texts.cast(pl.Float64, strict=False).fill_nan(None)
    words = numbers.is_null() & texts.is_not_null()
    if words.any():
        lower = texts.str.to_lowercase()
        if booleans:
            numbers = lower.replace(_BOOLEANS).cast(pl.Float64, strict=False).fill_nan(None)
        words = numbers.is_null() & ~lower.is_in(_USUAL_GAPS).fill_null(True)
    return numbers, words


def _finite(cells: Cells, name: str, texts: pl.Series, numbers: pl.Series) -> Floats:
    values: Floats = numbers.to_numpy(writable=True)
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise InputError(
            f"{cells.place(name, row)}: {quoted(texts[row])} is infinite; replace it with a "
            "number, or leave the cell empty"
        )
    return values


def _categories(texts: pl.Series) -> Categories:
    levels = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return Categories(codes.to_numpy(writable=True), tuple(levels))
