"""The quick way through a block of delimited text in which every line is one whole row.

Polars pads a short row and is lenient with quotes, so it is given only what has been checked.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from errbound.arrays import Array
from errbound.io.tabular.cells import tidy
from errbound.io.tabular.form import SPACES
from errbound.io.tabular.records import Dialect

_END, _ZERO = ord("\n"), ord("0")


def cell_ends(block: bytes, dialect: Dialect, width: int) -> Array | None:
    """Return where each cell ends, by row and column, or None if the block is not even."""
    octets, delimiter = np.frombuffer(block, np.uint8), ord(dialect.delimiter)
    marks = octets == _END
    rows = int(np.count_nonzero(marks))
    marks |= octets == delimiter
    ends = np.flatnonzero(marks)
    if dialect.quote and dialect.quote.encode() in block:
        quotes = np.flatnonzero(octets == ord(dialect.quote))
        beside = np.concatenate([octets[quotes[::2] - 1], octets[quotes[1::2] + 1]])
        proper = (beside == delimiter) | (beside == _END) | (beside == ord(dialect.quote))
        if len(quotes) % 2 or not proper.all():
            return None
        inside = np.bitwise_xor.accumulate(octets == ord(dialect.quote))
        ends = ends[~inside[ends]]
    if len(ends) != rows * width or not (octets[ends[width - 1 :: width]] == _END).all():
        return None
    if dialect.delimiter == SPACES and (b"\t" in block or (np.diff(ends, prepend=-1) == 1).any()):
        return None
    return ends.reshape(rows, width)


def maybe_codes(block: bytes, ends: Array, places: Sequence[int]) -> set[int]:
    """Return the columns among `places` in which a number may start like 007."""
    if not places:
        return set()
    octets = np.frombuffer(block, np.uint8)
    before = np.roll(ends, 1)  # the first cell comes after -1, which wraps to a line end
    before[0, 0] = -1
    starts = (before if len(places) == ends.shape[1] else before[:, places]) + 1
    first, second = octets[starts], octets.take(starts + 1, mode="clip")
    hidden = (first == ord('"')) | (first == ord(" ")) | (first == ord("'"))
    padded = (first == _ZERO) & (second - _ZERO < 10)
    return {places[place] for place in np.flatnonzero((hidden | padded).any(axis=0)).tolist()}


def parse(
    block: bytes, dialect: Dialect, ends: Array, wanted: Mapping[str, int], numbers: Collection[int]
) -> dict[str, pl.Series] | None:
    """Return the `wanted` columns, or None if one of `numbers` holds something else."""
    rows, width = ends.shape
    places = sorted(wanted.values())
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=dialect.delimiter,
            quote_char=dialect.quote or None,
            schema={str(p): pl.Float64 if p in numbers else pl.String for p in range(width)},
            columns=places if len(places) < width else None,
        )
    except pl.exceptions.PolarsError:
        return None
    if len(frame) != rows:
        return None
    plain = block.isascii()
    odd = {" ", "\t", "\v", "\f", dialect.quote or " "} - {dialect.delimiter}
    untidy = pl.String in frame.dtypes and (not plain or any(c.encode() in block for c in odd))
    columns = dict(zip(places, tidy(frame, not plain) if untidy else frame, strict=True))
    return {name: columns[place] for name, place in wanted.items()}
