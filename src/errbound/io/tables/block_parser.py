"""The quick way through a block of delimited text in which every line is one whole row.

Polars pads a short row and is lenient with quotes, so its result is kept only for a checked block.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from errbound.arrays import Array
from errbound.io.tables.cells import tidy
from errbound.io.tables.dialect import Dialect
from errbound.io.tables.options import SPACES

_END, _ZERO = ord("\n"), ord("0")
_SLICE = 2**17  # bytes, whose masks stay in the cache


def plain_line_ends(block: bytes, dialect: Dialect, width: int) -> Array | None:
    """Return where each line ends, as one column, if no cell needs a closer look.

    No cell is then quoted, padded or starts like 007, and the lines have `width` cells on average.
    So if none of them is short, the block is regular.
    """
    quoted = dialect.quote and dialect.quote.encode() in block
    if quoted or dialect.delimiter == SPACES or not block.isascii():
        return None
    whole = np.frombuffer(block, np.uint8)
    ends = []
    cells = 0
    for start in range(0, len(whole), _SLICE):
        stop = start + _SLICE
        # Each slice comes with the byte before it and the one after. The last byte is a line end.
        octets = np.concatenate([whole[[start - 1]], whole[start:stop], whole[stop : stop + 1]])
        if stop >= len(whole):
            octets = np.append(octets, whole[-1])
        line_end = octets == _END
        edge = line_end | (octets == ord(dialect.delimiter))
        odd = ((octets <= ord("'")) & ~edge)[1:-1]
        code = (octets[1:-1] == _ZERO) & (octets[2:] - _ZERO < 10)
        if (edge[:-2] & (odd | code)).any() or (odd & edge[2:]).any():
            return None
        cells += int(np.count_nonzero(edge[1:-1]))
        ends.append(start + np.flatnonzero(line_end[1:-1]))
    lines = np.concatenate(ends)
    return lines[:, None] if cells == len(lines) * width else None


def cell_ends(block: bytes, dialect: Dialect, width: int) -> Array | None:
    """Return where each cell ends, by row and column, or None if the block is not regular."""
    octets = np.frombuffer(block, np.uint8)
    delimiter = ord(dialect.delimiter)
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
    starts = _starts(ends, places)
    first = octets.take(starts)
    suspect = (first <= ord("'")) & (first != _END) & (first != ord("\t"))  # a blank or a quote
    zeros = np.flatnonzero(first == _ZERO)
    suspect.flat[zeros] = octets.take(starts.flat[zeros] + 1) - _ZERO < 10
    return {places[place] for place in np.unique(np.flatnonzero(suspect) % len(places)).tolist()}


def _starts(ends: Array, places: Sequence[int]) -> Array:
    starts: Array = ends.take(np.array(places) - 1, axis=1) + 1
    if places[0] == 0:  # which comes after the last cell of the row before
        starts[:, 0] = np.append(0, starts[:-1, 0])
    return starts


def parse(
    block: bytes, dialect: Dialect, width: int, places: Sequence[int], numbers: Collection[int]
) -> pl.DataFrame | None:
    """Return the columns at these rising places, or None if one of `numbers` holds a word.

    The result means nothing until the block is found to be regular.
    """
    try:
        return pl.read_csv(
            block,
            has_header=False,
            separator=dialect.delimiter,
            quote_char=dialect.quote or None,
            schema={str(p): pl.Float64 if p in numbers else pl.String for p in range(width)},
            columns=places if len(places) < width else None,
        )
    except pl.exceptions.PolarsError:
        return None


def tidied(
    frame: pl.DataFrame | None, block: bytes, dialect: Dialect, ends: Array, places: Sequence[int]
) -> dict[int, pl.Series] | None:
    """Return the columns by place. Trimming is slow, so the cells' edges are looked at first."""
    if frame is None or len(frame) != len(ends):
        return None
    texts = [p for p, kind in zip(places, frame.dtypes, strict=True) if kind == pl.String]
    plain = block.isascii()
    octets = np.frombuffer(block, np.uint8)
    odd = [ord(c) for c in {" ", "\t", "\v", "\f", dialect.quote or " "} - {dialect.delimiter}]
    untidy = bool(texts) and not plain
    if texts and plain and any(bytes([octet]) in block for octet in odd):
        is_odd = np.isin(np.arange(256), odd)
        edges = _starts(ends, texts), ends.take(texts, axis=1) - 1
        untidy = any(is_odd.take(octets.take(edge)).any() for edge in edges)
    return dict(zip(places, tidy(frame, not plain) if untidy else frame, strict=True))
