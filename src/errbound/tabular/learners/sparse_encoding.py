"""Wide sparse input, such as word counts, encoded without being made dense.

The commonest columns also form a small dense table, for the families that need one. They are
chosen without the labels, so those families' out-of-sample scores stay honest.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.data.sparse_rows import Sparse
from errbound.data.state import State, require, require_array
from errbound.data.table import Table
from errbound.tabular.learners.rarity import SHARED_BY, count_units_by_column

_DENSE_COLUMNS, _DENSE_CELLS = 200, 50_000_000
_LARGEST = 1e30  # of a value over its column's typical one


@dataclass(frozen=True)
class Forms:
    """Encoded rows, in each form that a member may read."""

    dense: Floats
    sparse: Sparse | None = None
    supplied: Floats | None = None  # (rows, estimators, outputs): the user's estimators' scores

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | Ints) -> "Forms":
        sparse = None if self.sparse is None else self.sparse[rows]
        supplied = None if self.supplied is None else self.supplied[rows]
        return Forms(self.dense[rows], sparse, supplied)


Encoded: TypeAlias = Floats | Forms


def dense_part(x: Encoded) -> Floats:
    return x.dense if isinstance(x, Forms) else x


class SparseEncoder(State, frozen=True):
    """Damps large values, weights rare columns up, and scales each row to length 1."""

    width: int  # of the input
    used: Ints  # the columns that enough training units have values in, rising
    typical: Floats  # each used column's geometric mean size
    rarity: Floats  # its inverse document frequency
    common: Ints  # places in `used` of the dense table's columns

    def __post_init__(self) -> None:
        require_array(self.used, np.int64, [None], "sparse columns")
        require(np.all(np.diff(self.used, prepend=-1, append=self.width) > 0), "sparse columns")
        for scales in (self.typical, self.rarity):
            require_array(scales, np.float64, [len(self.used)], "sparse scales")
            require(np.all(scales > 0), "sparse scales")
        require_array(self.common, np.int64, [None], "dense columns")
        require(np.all((self.common >= 0) & (self.common < len(self.used))), "dense columns")

    @property
    def names(self) -> list[str]:
        """Those of the dense table's columns."""
        return [f"x{column}" for column in self.used[self.common]]

    def __call__(self, X: Sparse) -> tuple[Table, Sparse]:
        """Return the dense table, with its values as they were, and the encoded matrix."""
        from scipy import sparse

        place = np.minimum(np.searchsorted(self.used, X.indices), len(self.used) - 1)
        known = self.used[place] == X.indices
        values, place = X.data[known], place[known]
        starts = np.append(0, np.cumsum(known))[X.indptr]
        shape = (X.shape[0], len(self.used))
        common = sparse.csr_array((values, place, starts), shape)[:, self.common].T.toarray("C")
        table = Table(dict(zip(self.names, common, strict=True)))

        with np.errstate(over="ignore"):
            sizes = np.minimum(np.nan_to_num(np.abs(values)) / self.typical[place], _LARGEST)
        damped = np.copysign(np.log1p(sizes), values) * self.rarity[place]
        row = np.repeat(np.arange(shape[0]), np.diff(starts))
        damped /= np.sqrt(np.maximum(np.bincount(row, damped**2), 1e-100))[row]
        return table, sparse.csr_array((damped, place, starts), shape)


def fit_sparse_encoder(X: Sparse, units: Ints) -> SparseEncoder:
    """Learn from these rows alone the columns that enough units share, and their scales."""
    from scipy import sparse

    # The input may be far wider than memory, so its occupied columns are numbered first.
    occupied, place = np.unique(X.indices, return_inverse=True)
    narrow = sparse.csr_array((X.data, place, X.indptr), (X.shape[0], len(occupied)))
    shared = count_units_by_column(narrow, units)[place] >= SHARED_BY
    return weigh_columns(X, shared & ~np.isnan(X.data), _DENSE_COLUMNS, X.shape[1])


def weigh_columns(X: Sparse, counted: Bools, dense: int, named: int) -> SparseEncoder:
    """Learn from the `counted` entries. The table has up to `dense` of the first `named`."""
    columns, values = X.indices[counted].astype(np.int64), X.data[counted]
    if not len(columns):  # a model needs a column, even one that never varies
        columns, values = np.zeros(1, np.int64), np.ones(1)
    used, place, counts = np.unique(columns, return_inverse=True, return_counts=True)
    typical = np.exp(np.clip(np.bincount(place, np.log(np.abs(values))) / counts, -600, 600))
    most = min(dense, max(_DENSE_CELLS // X.shape[0], 1))
    common = np.sort(np.argsort(-counts[used < named], kind="stable")[:most])
    return SparseEncoder(X.shape[1], used, typical, 1 + np.log(X.shape[0] / counts), common)
