"""Row hashes: a 64-bit number for each row, which tells rows apart and ignores their order."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data import frames
from errbound.data.candidates import CandidateLists
from errbound.data.table import Categories, Column, Table

_BLOCK = 2**16


def scramble(numbers: Array) -> Array:
    """Spread whole numbers over 64 bits, with the constants of SplitMix64."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31))


def sums(hashes: Array, owners: Ints) -> Array:
    """Add up the hashes of each owner, which are numbered from 0."""
    totals = np.zeros(int(owners.max(initial=-1)) + 1, dtype=np.uint64)
    np.add.at(totals, owners, hashes)
    return totals


def hash_texts(texts: Iterable[str]) -> Array:
    hashers = (hashlib.blake2b(t.encode(errors="surrogatepass"), digest_size=8) for t in texts)
    return np.frombuffer(b"".join(hasher.digest() for hasher in hashers), "<u8")


def hash_rows(X: Any, labels: Column) -> Array:
    """Return a hash of each row. Every cell counts, and the label.

    What does not: the names and order of columns, constant columns, units of measure, the letter
    case of categories, and the names of classes.
    """
    hashes = np.zeros(len(labels), dtype=np.uint64)
    for column in X.columns.values() if isinstance(X, Table) else [frames.whole_rows(X)]:
        cells = _cells(column)
        if cells.min() < cells.max():
            salt = scramble(cells.sum(keepdims=True))  # so that equal cells of two columns differ
            for start in range(0, len(hashes), _BLOCK):
                hashes[start : start + _BLOCK] += scramble(cells[start : start + _BLOCK] + salt)
    if not isinstance(labels, Categories):
        return np.asarray(hashes + scramble(_cells(labels)))
    return hashes + scramble(sums(scramble(hashes), labels.codes))[labels.codes]


def _cells(column: Column) -> Array:
    if isinstance(column, Categories):
        return np.asarray(hash_texts([*map(str.casefold, column.levels), ""])[column.codes])
    known = np.sort(column)[: np.count_nonzero(~np.isnan(column))]
    quartiles = known[np.arange(5) * (len(known) - 1) // 4] if len(known) else [0] * 5
    low, first, middle, third, high = quartiles
    with np.errstate(all="ignore"):  # single precision hides the rounding in a change of unit
        scores = ((column - middle) / (third - first or high - low or 1) + 0.0).astype(np.float32)
    return np.where(np.isnan(scores), np.uint64(2**32), scores.view(np.uint32))


def hash_candidates(lists: CandidateLists) -> Array:
    """Return a hash of each candidate: its features by name, its loss and its base score."""
    matrix = lists.features
    names = hash_texts(lists.names_of(np.arange(matrix.shape[1])))
    hashes = scramble(bits(lists.known_losses()))
    for start in range(0, len(hashes), _BLOCK):
        ends = matrix.indptr[start : start + _BLOCK + 1]
        entries = slice(ends[0], ends[-1])
        cells = scramble(bits(matrix.data[entries]) + names[matrix.indices[entries]])
        hashes[start : start + _BLOCK] += run_sums(cells, ends - ends[0])
    return scramble(hashes if lists.base is None else hashes + bits(lists.base))


def run_sums(hashes: Array, starts: Ints) -> Array:
    """Add up the hashes from each start to the next."""
    return np.diff(np.append(np.uint64(0), np.cumsum(hashes))[starts])


def bits(numbers: Floats) -> Array:
    """Return doubles as whole numbers, with one zero and one NaN."""
    return np.nan_to_num(numbers + 0.0, nan=np.pi, copy=False).view(np.uint64)
