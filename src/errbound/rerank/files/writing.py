"""What `rerank apply` writes: the winners, their texts, or the file's own lines reordered."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from errbound.arrays import Floats, Ints
from errbound.data.candidates import CandidateLists
from errbound.errors import InputError
from errbound.io.predictions import as_formula_safe
from errbound.rerank.files import ListFile, jsonl


def winners_csv(lists: CandidateLists, winners: Ints, scores: Floats, raw: bool) -> bytes:
    """Return a row for each list. An empty list has nothing but its name."""
    rows = np.where(winners < 0, -1, lists.starts[:-1] + winners).tolist()
    safe = str if raw else as_formula_safe
    columns = {
        "list": pl.Series([safe(name) for name in lists.ids or ()], dtype=pl.String),
        "winner": pl.Series(winners).replace(-1, None),
        "score": pl.Series(np.append(scores, np.nan)[rows], nan_to_null=True),
    }
    texts = lists.texts
    if texts is not None:
        picked = [None if row < 0 else safe(texts[row]) for row in rows]
        columns["text"] = pl.Series(picked, dtype=pl.String)
    return pl.DataFrame(columns).write_csv().encode()


def winning_texts(lists: CandidateLists, winners: Ints) -> Iterator[str]:
    """Yield one line for each list, whatever its text holds. An empty list's is empty."""
    texts = lists.texts
    if texts is None:
        raise InputError("these candidates have no texts; use --write winners or --write lists")
    pairs = zip(lists.starts.tolist(), winners.tolist(), strict=False)
    return (
        "" if place < 0 else " ".join(texts[start + place].splitlines()) for start, place in pairs
    )


def reordered_lines(file: ListFile, ranking: Ints) -> Iterator[str]:
    """Yield the candidates' lines list by list, best first, in the format that they came in."""
    lines = dict(file.source.lines())
    starts = file.lists.starts
    if file.format == "jsonl" and jsonl.holds_a_list(next(iter(lines.values()))):
        for line, low, high in zip(lines.values(), starts, starts[1:], strict=False):
            yield jsonl.reordered(line, (ranking[low:high] - low).tolist())
    else:
        yield from map(lines.__getitem__, file.lines[ranking].tolist())
