"""Free text as weighted counts of word and character n-grams, and as a few dense columns.

A term that few units share is not stored. It counts in a bucket with several others, found by its
hash. Most buckets are occupied, so a guess at a term lands in one whether or not it is right.
"""

import re
import zlib
from collections.abc import Sequence
from functools import partial
from itertools import repeat
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Bools, Ints
from errbound.data.sparse_rows import Sparse, to_sparse
from errbound.data.spelling import loosely
from errbound.data.state import State, require
from errbound.data.table import Categories, Column
from errbound.tabular.learners.rarity import SHARED_BY, count_units_by_column
from errbound.tabular.learners.sparse_encoding import SparseEncoder, weigh_columns

Cut = Literal["words", "characters", "pieces"]  # runs of 2 to 4 characters; and of 1 to 4
Expanded = tuple[dict[str, Column], list[Sparse]]  # dense columns, and blocks of sparse ones

_MOST_TERMS = 50_000  # of each cut
_TERMS_IN_A_BUCKET = 6  # of the training texts, on average
_RARITY_POWER, _BUCKET_WEIGHT = 1.4, 0.7  # rare terms tell more, and a bucket is partly noise
_LONG_NUMBER = re.compile(r"\d{7}")  # such as a telephone's, which is hashed however common
_DENSE_WORDS, _WORDS_ALONE = 20, 200  # beside the sparse columns, and without them


class Terms(State, frozen=True):
    """How a text is cut and hashed is part of the file format."""

    cut: Cut
    vocabulary: tuple[str, ...]
    weights: SparseEncoder
    buckets: int = 0  # columns after the vocabulary's, which all other terms share

    def __post_init__(self) -> None:
        size = len(self.vocabulary)
        require(size == len(set(self.vocabulary)) and self.buckets >= 0, "vocabulary")
        require(0 < size + self.buckets == self.weights.width, "vocabulary")
        require(np.all(self.weights.used[self.weights.common] < size), "commonest terms")

    @property
    def common(self) -> list[str]:
        return [self.vocabulary[place] for place in self.weights.used[self.weights.common]]


class Text(State, frozen=True):
    """A column of free text. A gap is the empty text."""

    column: str
    parts: tuple[Terms, ...]

    @property
    def names(self) -> list[str]:
        """Those of its dense columns: its length, and the counts of its commonest terms."""
        counts = (f'count of "{term}"' for part in self.parts for term in part.common)
        return [f"{what} in {self.column}" for what in ("characters", *counts)]

    def __call__(self, values: Column) -> Expanded:
        texts, rows = _distinct(values)
        counts = [
            _gather(*_count(texts, part.cut), part.vocabulary, part.buckets) for part in self.parts
        ]
        return self.expand(texts, rows, counts)

    def expand(self, texts: Sequence[str], rows: Array, counts: Sequence[Sparse]) -> Expanded:
        """`counts` has each part's, for `texts`. `rows` has each row's place among them."""
        dense: list[Any] = [np.array([len(text) for text in texts], np.float64)]
        blocks = []
        for part, counted in zip(self.parts, counts, strict=True):
            common, weighted = part.weights(counted)
            dense += common.columns.values()
            blocks.append(weighted[rows])
        return {name: column[rows] for name, column in zip(self.names, dense, strict=True)}, blocks


def fit_text(name: str, values: Column, units: Ints, sparse: bool) -> tuple[Text, Expanded]:
    """Learn from these rows alone. A term must be shared by enough units, and by as many texts.

    A learner that takes no `sparse` columns gets the commonest words alone.
    """
    texts, rows = _distinct(values)
    parts, counts = list[Terms](), list[Sparse]()
    plans: dict[Cut, int] = (
        {"words": _DENSE_WORDS, "pieces": 0} if sparse else {"words": _WORDS_ALONE}
    )
    for cut, dense in plans.items():
        counted, terms = _count(texts, cut)
        kept = _nameable(counted, terms, rows, units)[: _MOST_TERMS if sparse else dense]
        vocabulary = tuple(terms[np.sort(kept)])
        buckets = min((len(terms) - len(kept)) // _TERMS_IN_A_BUCKET, _MOST_TERMS) if sparse else 0
        counted = _gather(counted, terms, vocabulary, buckets)
        shared = _are_shared(counted, rows, units)
        if shared.any():
            counts.append(counted)
            weights = weigh_columns(counted, shared[counted.indices], dense, named=len(vocabulary))
            damping = np.where(weights.used < len(vocabulary), 1, _BUCKET_WEIGHT)
            weights = replace(weights, rarity=weights.rarity**_RARITY_POWER * damping)
            parts.append(Terms(cut, vocabulary, weights, buckets))
    text = Text(name, tuple(parts))
    return text, text.expand(texts, rows, counts)


def _nameable(counts: Sparse, terms: Array, rows: Array, units: Ints) -> Ints:
    """Return the places of the terms that may be stored, the commonest first."""
    shared = np.flatnonzero(_are_shared(counts, rows, units))
    shared = shared[np.array([not _LONG_NUMBER.search(term) for term in terms[shared]], bool)]
    spread = np.bincount(counts.indices, minlength=len(terms))
    return np.asarray(shared[np.argsort(-spread[shared], kind="stable")])


def _are_shared(counts: Sparse, rows: Array, units: Ints) -> Bools:
    """`counts` has a row for each different text. Copies of one text do not make it common."""
    in_texts = np.bincount(counts.indices, minlength=counts.shape[1])
    in_units = count_units_by_column(counts[rows], units)
    return np.asarray(np.minimum(in_texts, in_units) >= SHARED_BY)


def _gather(counts: Sparse, terms: Array, vocabulary: Sequence[str], buckets: int) -> Sparse:
    """Add the counts of `terms` into the columns of the vocabulary and of the buckets."""
    from scipy import sparse

    known = {term: place for place, term in enumerate(vocabulary)}
    columns = np.fromiter(map(known.get, terms, repeat(-1)), np.int64, len(terms))
    if buckets:
        spelt = map(str.encode, terms[columns < 0], repeat("utf-8"), repeat("surrogatepass"))
        columns[columns < 0] = len(known) + np.fromiter(map(zlib.crc32, spelt), np.int64) % buckets
    taken = np.flatnonzero(columns >= 0)
    shape = (len(terms), len(known) + buckets)
    into = sparse.csr_array((np.ones(len(taken)), (taken, columns[taken])), shape)
    return to_sparse(counts @ into)


def _distinct(values: Column) -> tuple[list[str], Array]:
    """Return the texts that occur, then the empty one, and each row's place among them."""
    assert isinstance(values, Categories)
    # pandas reads NA as a gap, and a file's reader does not.
    values = values.renumbered().renamed(lambda t: t if len(t) > 4 or loosely(t) else None)
    return [*values.levels, ""], values.codes % (len(values.levels) + 1)


def _count(texts: Sequence[str], cut: Cut) -> tuple[Sparse, Array]:
    """Return the count of each term in each text, and the terms."""
    if cut == "words":
        return _vectorise(texts, token_pattern=r"\w+", ngram_range=(1, 2))
    # Character n-grams never span a space, so each distinct run between spaces is cut just once.
    counts, runs = _vectorise(texts, token_pattern=r"\S+")
    lengths = range(1 if cut == "pieces" else 2, 5)
    grams, terms = _vectorise(list(runs), analyzer=partial(_pieces, lengths))
    return counts @ grams, terms


def _pieces(lengths: range, run: str) -> list[str]:
    """Cut as scikit-learn's "char_wb" does, in half its time."""
    padded = f" {run} "
    return [padded[i : i + n] for n in lengths for i in range(len(padded) - n + 1)]


def _vectorise(texts: Sequence[str], **options: Any) -> tuple[Sparse, Array]:
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(dtype=np.float64, **options)
    if not any(map(vectoriser.build_analyzer(), texts)):
        return to_sparse(np.zeros((len(texts), 1)))[:, :0], np.zeros(0, object)
    return vectoriser.fit_transform(texts), vectoriser.get_feature_names_out()
