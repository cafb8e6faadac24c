"""The keys of plan 1, by which stored models find their certifying rows. Nothing else uses them.

They ignore order, as `split` asks, but see too little of some samples to tell them apart.
"""

import hashlib

import numpy as np

from errbound.arrays import Ints
from errbound.data import frames
from errbound.data.candidates import CandidateLists
from errbound.data.row_hashes import scramble
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column
from errbound.guarantee.split import Shuffle

_STEPS = 8  # a number counts by its octile, so neither its unit nor its last digit matters


def shuffle_rows(sample: Sample, seed: int) -> Shuffle:
    """Names, spellings and the order of columns do not change it."""
    marks = scramble(scramble(_outline(sample.labels)))
    if sample.table is None:
        rows = frames.whole_rows(sample.X.for_model)
        marks += np.array([int(level[:16], 16) for level in rows.levels], np.uint64)[rows.codes]
    columns = sample.table.columns.values() if sample.table else ()
    for outline in map(_outline, columns):
        if outline.min() < outline.max():
            marks += scramble(np.arange(outline.max() + 1))[outline]
    totals = np.zeros(sample.units, dtype=np.uint64)
    np.add.at(totals, sample.unit_of_row, scramble(marks))
    return Shuffle(sample.unit_of_row, [_hashed(np.sort(totals).astype("<u8").tobytes(), 32), seed])


def shuffle_lists(lists: CandidateLists, seed: int) -> Shuffle:
    doubles = (lists.features.data, lists.known_losses())
    sums = [int(np.ascontiguousarray(part).view(np.uint64).sum()) for part in doubles]
    sums += [int(lists.features.indices.sum(dtype=np.int64)), int(lists.sizes @ lists.sizes)]
    return Shuffle(lists.unit_of_list, [_hashed(f"{seed} {sums}".encode())])


def _hashed(data: bytes, size: int = 16) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:size], "little")


def _outline(column: Column) -> Ints:
    if isinstance(column, Categories):  # a level counts by how often it occurs
        return np.asarray(np.bincount(column.codes + 1)[column.codes + 1])
    cuts = np.sort(column)[np.arange(_STEPS if len(column) else 0) * len(column) // _STEPS]
    outline = np.where(np.isnan(column), np.uint8(2 * _STEPS), np.uint8(0))
    for cut in cuts:
        outline += column > cut
    return outline
