"""LIBSVM text: on each line a label, and then INDEX:VALUE for each feature that is not 0."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from errbound.data.sparse_rows import WIDEST_DENSE
from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.io.tables.cells import Reading
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.sparse import Entries, SparseRows, first_repeat
from errbound.io.text import read_blocks
from errbound.wording import quoted

LABEL, QUERY = "label", "qid"


def open_table(reading: Reading, content: Content, expected: Sequence[str]) -> Dataset:
    def entries() -> Iterator[Entries]:
        line = 1
        for block in read_blocks(content, reading.guesses, reading.read_options.encoding):
            texts = block.decode().split("\n")[:-1]
            yield _parse(reading, texts, line)
            line += len(texts)

    width = 0
    first = 0 if reading.read_options.format == "libsvm0" else 1
    has_queries = False
    for part in entries():
        width = max(width, int(part.places.max(initial=-1)) + 1)
        has_queries |= part.full[QUERY].count() > 0
        if first and not part.places.all():
            if reading.read_options.format:
                line = part.lines[part.rows[part.places.argmin()]]
                raise InputError(f"{reading.at(line)} has a feature 0; pass --format libsvm0")
            first = 0
            reading.guess("features count from 0 (--format)")
    features = range(first, width if width - first <= WIDEST_DENSE else 0)
    rows = SparseRows(reading, entries, _place, width, first)
    names = [LABEL, QUERY] if has_queries else [LABEL]
    names += map(str, features)
    return Dataset(reading, names, rows.source, target=LABEL, sparse=rows)


def _place(name: str) -> int | None:
    return int(name) if name.isascii() and name.isdecimal() and len(name) < 10 else None


def _parse(reading: Reading, texts: list[str], line: int) -> Entries:
    words = pl.Series(texts, dtype=pl.String).str.replace("#.*", "").str.extract_all(r"\S+")
    filled = (words.list.len() > 0).to_numpy()
    lines = np.flatnonzero(filled) + line
    words = words.filter(filled)
    labels = words.list.first()
    pairs = words.list.slice(1)
    rows = np.repeat(np.arange(len(lines)), pairs.list.len().to_numpy())
    pairs = pairs.list.explode().drop_nulls()
    index, value = pairs.str.splitn(":", 2).struct.unnest()
    is_query = (index == QUERY).to_numpy()
    places = index.cast(pl.Int64, strict=False)
    values = value.cast(pl.Float64, strict=False)

    def refuse(faulty: pl.Series, words: str) -> None:
        is_faulty = faulty.fill_null(True).to_numpy() & ~is_query
        if is_faulty.any():
            entry = int(is_faulty.argmax())
            raise InputError(f"{reading.at(lines[rows[entry]])}: {quoted(pairs[entry])} {words}")

    odd = labels.str.contains("[:,]")
    if odd.any():
        row = int(odd.arg_true()[0])
        raise InputError(
            f"{reading.at(lines[row])} starts with {quoted(labels[row])}; give each line one label"
        )
    refuse((places < 0) | values.is_null(), "is not INDEX:NUMBER; mend the line")
    refuse(values.is_infinite(), "is infinite; replace it with a number")
    refuse(
        places >= limits.SPARSE_COLUMNS,
        f"is past the limit of {limits.SPARSE_COLUMNS:,} columns; number the features from 1",
    )
    queries = pl.Series([None] * len(lines), dtype=pl.String)
    if is_query.any():
        queries = queries.scatter(rows[is_query], value.filter(is_query))
    rows = rows[~is_query]
    numbers = places.filter(~is_query).to_numpy()
    entry = first_repeat(rows, numbers)
    if entry is not None:
        raise InputError(
            f"{reading.at(lines[rows[entry]])} lists feature {numbers[entry]} twice; keep one"
        )
    return Entries(lines, rows, numbers, values.filter(~is_query), {LABEL: labels, QUERY: queries})
