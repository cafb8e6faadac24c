"""The record for candidate lists: what a parser, translator or search engine proposed."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Array, Floats, Ints
from errbound.data.sparse_rows import Features, NamedRows
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.wording import counted, quoted

LARGEST = 1e60  # so that no score or squared length overflows
_BLOCK = 2**20


class References(NamedTuple):
    """What translations' losses came from: each list's references, and sacrebleu's options."""

    texts: Sequence[Sequence[str]]
    metric: str
    tokenize: str
    lowercase: bool


class CandidateLists:
    """Lists of candidates. List i is the rows `starts[i]:starts[i + 1]` of one sparse matrix.

    The arrays may be shared with the caller, and must not be changed afterwards.

    Parameters
    ----------
    features
        A sparse or dense matrix of shape (candidates, features).
    starts
        Of shape (lists + 1,), rising from 0 to the number of candidates. A list may be empty, and
        then has a loss of 1.
    losses
        Of shape (candidates,), from 0 to 1. Needed to train and to certify.
    base
        Of shape (candidates,), the proposer's own scores, higher being better. The base ranking is
        by these, and then by the order in the list.
    names
        One for each column. Models match features by name; by default column j is "j".
    groups
        One label for each list, such as its document. Each group counts once.
    ids, texts
        A name for each list and a text for each candidate, used only in output.
    binary
        Declares that only the losses 0 and 1 could occur, as Boolean `losses` do.
    grades
        Of shape (candidates,), a search result's relevance, which is above 0 if it has any. They
        serve only the search metrics that are shown beside the certificate.

    Examples
    --------
    >>> from errbound import CandidateLists
    >>> lists = CandidateLists([[1, 0], [0, 1], [1, 1]], [0, 2, 3], [False, True, True])
    >>> lists.oracle_losses().tolist()
    [0.0, 1.0]
    """

    def __init__(
        self,
        features: Any,
        starts: Any,
        losses: Any = None,
        *,
        base: Any = None,
        names: Iterable[str] | None = None,
        groups: Iterable[object] | None = None,
        ids: Iterable[object] | None = None,
        texts: Iterable[str] | None = None,
        binary: bool = False,
        grades: Any = None,
    ) -> None:
        require_aligned(features=features, losses=losses, base=base, texts=texts, grades=grades)
        require_aligned(groups=groups, ids=ids)
        self.features = _matrix(features)
        rows, width = self.features.shape
        self.starts = _starts(starts, rows)
        self.losses = _numbers(losses, "losses", rows, 0, 1)
        self.binary = bool(binary) or (rows > 0 and np.asarray(losses).dtype == bool)
        if self.binary and self.losses is not None and np.any(self.losses % 1):
            raise InputError("binary losses must be 0 or 1; correct them, or drop binary=True")
        self.base = _numbers(base, "base", rows, -LARGEST, LARGEST)
        self.names = _labels(names, "names", width, "column")
        if self.names is not None and len(set(self.names)) < width:
            [(twice, _)] = Counter(self.names).most_common(1)
            raise InputError(f"two columns are named {quoted(twice)}; give each its own name")
        self.groups = _labels(groups, "groups", len(self), "list")
        self.ids = _labels(ids, "ids", len(self), "list")
        self.texts = _labels(texts, "texts", rows, "candidate")
        self.grades = _numbers(grades, "grades", rows, -2 * LARGEST, 2 * LARGEST)
        self.references: References | None = None  # set by the reader of n-best lists

    @classmethod
    def from_features(
        cls,
        lists: Iterable[Iterable[Features]],
        losses: Iterable[Iterable[float]] | None = None,
        *,
        base: Iterable[Iterable[float]] | None = None,
        **options: Any,
    ) -> Self:
        """Build from each list's candidates' named features. `losses` and `base` nest alike.

        >>> CandidateLists.from_features([[{"length": 3}, ["short", "rare"]]], [[0, 0.5]]).names
        ('length', 'rare', 'short')
        """
        rows = NamedRows()
        starts = [0]
        for candidates in lists:
            for features in candidates:
                rows.add(features)
            starts.append(len(rows))
        matrix, names = rows.finish()
        flat_losses = _flat(losses, "losses", starts)
        flat_base = _flat(base, "base", starts)
        return cls(matrix, starts, flat_losses, base=flat_base, names=names, **options)

    @classmethod
    def from_functions(
        cls,
        inputs: Iterable[Any],
        generate: Callable[[Any], Iterable[Any]],
        features: Callable[[Any, Any], Features],
        loss: Callable[[Any, Any], float] | None = None,
        *,
        base: Callable[[Any, Any], float] | None = None,
        **options: Any,
    ) -> Self:
        """Build from GEN and Phi: `generate(x)` gives each y, and the others take (x, y)."""
        proposed = [(x, list(generate(x))) for x in inputs]

        def per_candidate(function: Callable[[Any, Any], Any]) -> Iterable[list[Any]]:
            return ([function(x, y) for y in ys] for x, ys in proposed)

        options.setdefault("texts", [str(y) for _, ys in proposed for y in ys])
        return cls.from_features(
            per_candidate(features),
            per_candidate(loss) if loss else None,
            base=per_candidate(base) if base else None,
            **options,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __repr__(self) -> str:
        rows, width = self.features.shape
        sizes = counted(len(self), "list"), counted(rows, "candidate"), counted(width, "feature")
        return f"<CandidateLists: {', '.join(sizes)}>"

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @property
    def unit(self) -> Literal["list", "group"]:
        return "list" if self.groups is None else "group"

    @property
    def units(self) -> int:
        """The number of independent units: groups if there are any, and otherwise lists."""
        if self.groups is None:
            return len(self)
        return len(set(self.groups))

    @property
    def unit_of_list(self) -> Ints:
        """Number the independent units from 0, in order of first appearance."""
        if self.groups is None:
            return np.arange(len(self))
        return Categories.of(self.groups).codes.astype(np.int64)

    def take(self, lists: Any) -> Self:
        """Return a copy of the lists that an array of positions, a mask or a slice selects."""
        chosen = np.arange(len(self))[lists]
        sizes = self.sizes[chosen]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        rows = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])

        def labels_at(labels: tuple[str, ...] | None, places: Ints) -> list[str] | None:
            return None if labels is None else [labels[place] for place in places.tolist()]

        part = type(self)(
            self.features[rows],
            starts,
            None if self.losses is None else self.losses[rows],
            base=None if self.base is None else self.base[rows],
            groups=labels_at(self.groups, chosen),
            ids=labels_at(self.ids, chosen),
            texts=labels_at(self.texts, rows),
            binary=self.binary,
            grades=None if self.grades is None else self.grades[rows],
        )
        part.names = self.names
        if self.references is not None:
            texts = [self.references.texts[place] for place in chosen.tolist()]
            part.references = self.references._replace(texts=texts)
        return part

    def known_losses(self) -> Floats:
        if self.losses is None:
            raise InputError("these lists have no losses; give each candidate's, from 0 to 1")
        return self.losses

    def losses_of(self, winners: Ints) -> Floats:
        """Return each list's loss if the candidate at this place wins; -1 is none, and loses 1."""
        rows = np.where(winners < 0, -1, self.starts[:-1] + winners)
        return np.asarray(np.append(self.known_losses(), 1.0)[rows])

    def first_highest(self, *keys: Floats) -> Ints:
        """Return each list's first place that is highest by the keys in turn, or -1 if empty."""
        filled = self.sizes > 0
        firsts = self.starts[:-1][filled]
        sizes = self.sizes[filled]
        tied = np.ones(self.starts[-1], dtype=bool)
        for key in keys:
            key = np.where(tied, key, -np.inf)
            tied &= key == np.repeat(np.maximum.reduceat(key, firsts), sizes)
        rows = np.flatnonzero(tied)
        winners = np.full(len(self), -1)
        winners[filled] = rows[np.searchsorted(rows, firsts)] - firsts
        return winners

    def base_losses(self) -> Floats:
        """Return the loss of each list's top candidate in the base ranking."""
        if self.base is None:
            return self.losses_of(self.first_highest())
        return self.losses_of(self.first_highest(self.base))

    def oracle_losses(self) -> Floats:
        """Return each list's least loss, which no reranker can beat."""
        return self.losses_of(self.first_highest(-self.known_losses()))

    def mean(self, values: Floats) -> float:
        """Average one value a list so that each unit counts once, as a certificate does."""
        units = self.unit_of_list
        return float(np.mean(np.bincount(units, values) / np.bincount(units)))

    def names_of(self, columns: Ints) -> tuple[str, ...]:
        """Return the names of the features in these columns."""
        if self.names is None:
            return tuple(map(str, columns.tolist()))
        return tuple(map(self.names.__getitem__, columns.tolist()))

    def spread(self, names: Sequence[str], values: Floats, default: float = 0.0) -> Floats:
        """Return a value for each column, from `values` by name or else the default."""
        width = self.features.shape[1]
        known = map(str, range(width)) if self.names is None else self.names
        place = dict(zip(names, range(len(names)), strict=True))
        places = np.fromiter((place.get(name, -1) for name in known), np.int64, width)
        return np.asarray(np.append(values, default)[places])

    def digest(self) -> str:
        """Hash all that a certificate depends on. Ids, texts and grades do not enter it."""
        matrix = self.features
        hasher = hashlib.sha256()
        header = [matrix.shape, self.names, self.binary, self.unit, self.base is None]
        hasher.update(json.dumps(header).encode())
        parts = [
            (matrix.indices, "<i4"),
            (self.starts, "<i8"),
            (self.unit_of_list, "<i8"),
            (matrix.indptr, "<i8"),
            (matrix.data, "<f8"),
            (self.losses, "<f8"),
            (self.base, "<f8"),
        ]
        for part, kind in parts:
            if part is None:
                continue
            hasher.update(json.dumps(len(part)).encode())
            for start in range(0, len(part), _BLOCK):
                hasher.update(np.ascontiguousarray(part[start : start + _BLOCK], kind).data)
        return f"sha256:{hasher.hexdigest()}"


def _matrix(features: Any) -> Any:
    """Return doubles in CSR form, each row's columns sorted and distinct, with no stored zero."""
    from scipy import sparse

    try:
        given = features if sparse.issparse(features) else np.asarray(features, dtype=np.float64)
        if given.ndim != 2 or given.dtype.kind == "c" or given.shape[1] >= 2**31 - 1:
            raise ValueError(f"it has shape {given.shape} and type {given.dtype}")
        matrix = sparse.csr_array(given, dtype=np.float64)
        matrix.check_format(full_check=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"features must be a matrix of numbers, one row a candidate ({error})"
        ) from None
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    place = _first_outside(matrix.data, -LARGEST, LARGEST)
    if place is not None:
        row = np.searchsorted(matrix.indptr, place, side="right") - 1
        raise InputError(
            f"features, row {row}: {matrix.data[place]} is not a number of size at most "
            f"{LARGEST:g}; mend it"
        )
    if matrix.nnz < 2**31 and matrix.indices.dtype != np.int32:
        matrix.indices = matrix.indices.astype(np.int32)
        matrix.indptr = matrix.indptr.astype(np.int32)
    return matrix


def _first_outside(values: Floats, low: float, high: float) -> int | None:
    """Return the place of the first value that is NaN or out of range, if there is one."""
    if len(values) == 0 or low <= values.min() <= values.max() <= high:
        return None
    return int(np.argmin((values >= low) & (values <= high)))


def _starts(given: Any, rows: int) -> Ints:
    starts = np.asarray(given)
    if starts.ndim == 1 and len(starts) == 1 and rows == 0:
        raise InputError("there are no lists; give at least one")
    shaped = starts.ndim == 1 and len(starts) > 1 and starts.dtype.kind in "iu"
    if not shaped or (starts[0], starts[-1]) != (0, rows) or np.any(starts[1:] < starts[:-1]):
        raise InputError(
            f"starts must be whole numbers that rise from 0 to the {counted(rows, 'candidate')}; "
            "from the lists' sizes, use np.cumsum([0, *sizes])"
        )
    return starts.astype(np.int64)


def _numbers(given: Any, name: str, rows: int, low: float, high: float) -> Floats | None:
    if given is None:
        return None
    try:
        values = np.array(given, dtype=np.float64) + 0.0  # one zero
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a flat list of numbers, one a candidate") from None
    if values.shape != (rows,):
        raise InputError(f"{name} has shape {values.shape}; give one for each of {rows:,} rows")
    place = _first_outside(values, low, high)
    if place is not None:
        raise InputError(
            f"{name}, row {place}: {values[place]} is not a number from {low:g} to {high:g}; "
            "mend it"
        )
    return values


def _labels(
    given: Iterable[object] | None, name: str, length: int, owner: str
) -> tuple[str, ...] | None:
    if given is None:
        return None
    labels = list(given)
    if len(labels) != length:
        raise InputError(f"{name} has {len(labels):,} values for {counted(length, owner)}")
    for place, label in enumerate(labels):
        if label is None or (isinstance(label, float) and np.isnan(label)):
            raise InputError(f"{name}, position {place}: the value is missing; fill it in")
    return tuple(map(str, labels))


def _flat(nested: Iterable[Iterable[float]] | None, name: str, starts: list[int]) -> Array | None:
    """Join one list of numbers for each list of candidates into one array."""
    if nested is None:
        return None
    try:
        lists = [list(values) for values in nested]
    except TypeError:
        lists = []
    if [len(values) for values in lists] != np.diff(starts).tolist():
        raise InputError(f"{name} must hold, for each list, one number for each of its candidates")
    return np.array([value for values in lists for value in values])
