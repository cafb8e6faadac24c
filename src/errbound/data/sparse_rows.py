"""Sparse matrices: wide input that cannot be made dense, and features that go by name."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from errbound.data import frames
from errbound.data.table import Categories, Table, numbers_among
from errbound.errors import InputError
from errbound.wording import quoted

Sparse: TypeAlias = Any  # a `scipy.sparse.csr_array`

WIDEST_DENSE = 1000


def stays_sparse(X: Any) -> bool:
    return frames.is_sparse(X) and len(X.shape) == 2 and X.shape[1] > WIDEST_DENSE


def to_sparse(X: Any, na: Sequence[str] = (), width: int | None = None) -> Sparse:
    """Return a copy in doubles, with sorted columns, no zeros stored, and NaN for gaps."""
    from scipy import sparse

    X = frames.as_rows(X)
    if not frames.is_sparse(X):
        X = _stacked(frames.to_table(X))
    if width is not None and X.shape[1:] != (width,):
        raise frames.wrong_width(X.shape[-1], width)
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported: split each column in two")
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    X.data[np.isnan(X.data) | np.isin(X.data, numbers_among(na))] = np.nan
    infinite = np.isinf(X.data)
    if infinite.any():
        place = int(infinite.argmax())
        raise InputError(
            f"column {X.indices[place]} has an infinite value at position "
            f"{np.searchsorted(X.indptr, place, side='right') - 1}; replace it with a number, or "
            "with NaN for missing"
        )
    return X


def _stacked(table: Table) -> Any:
    columns = [column for column in table.columns.values() if not isinstance(column, Categories)]
    if len(columns) < len(table.columns):
        raise InputError("the model was fitted to a sparse matrix; give it numbers alone")
    return np.column_stack(columns)


# A candidate's features: values by name, or names that each count 1.
Features = Mapping[str, float] | Iterable[str]


class NamedRows:
    """Collects candidates' named features compactly, one candidate at a time."""

    def __init__(self) -> None:
        self._index: dict[str, int] = {}
        self._columns = array("i")
        self._values = array("d")
        self._ends = array("q", [0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    def add(self, features: Features) -> None:
        """Add a candidate. The values of a repeated name add up."""
        index = self._index
        try:
            if isinstance(features, str):
                raise TypeError
            columns = [index.setdefault(name, len(index)) for name in features]
            self._values.extend(
                features.values() if isinstance(features, Mapping) else [1.0] * len(columns)
            )
        except (TypeError, OverflowError):
            raise InputError(
                f"features must be numbers by name, or a list of names, not {quoted(features)}"
            ) from None
        self._columns.extend(columns)
        self._ends.append(len(self._columns))

    def finish(self, key: Callable[[str], Any] | None = None) -> tuple[Any, tuple[str, ...]]:
        """Return the matrix and its names.

        The names are sorted. In order of appearance, the certifying lists would have a say in
        how a trainer breaks ties between features.
        """
        from scipy import sparse

        for name in self._index:
            if not isinstance(name, str):
                raise InputError(f"a feature's name must be text, not {name!r}; use str()")
        names = sorted(self._index, key=key)
        place = np.empty(len(names), dtype=np.int32)
        place[[self._index[name] for name in names]] = np.arange(len(names))
        parts = np.array(self._values), place[np.asarray(self._columns)], np.array(self._ends)
        return sparse.csr_array(parts, shape=(len(self), len(names))), tuple(names)
