"""Predictions as CSV."""

import re
from collections.abc import Mapping

import polars as pl

from errbound.wording import printable

_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def as_formula_safe(label: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = len(label) > 1 and label[0] in "=+-@\t\r" and not _NUMBER.fullmatch(label)
    return f"'{label}" if risky else label


def as_cells(texts: pl.Series, raw: bool, terminal: bool) -> pl.Series:
    """Keep users' text from being run by a spreadsheet, unless `raw`, or by a terminal."""
    risky = texts if terminal else texts.filter(texts.str.contains(r"^[-=+@\t\r]"))
    escaped = {text: as_cell(text, raw, terminal) for text in risky.drop_nulls().unique()}
    return texts.replace(escaped) if escaped else texts


def as_cell(text: str, raw: bool, terminal: bool) -> str:
    text = text if raw else as_formula_safe(text)
    return printable(text) if terminal else text


def to_csv(columns: Mapping[str, pl.Series], header: bool = True) -> bytes:
    return pl.DataFrame(dict(columns)).write_csv(include_header=header).encode()
