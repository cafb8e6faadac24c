"""The rows of a search, and the blocks that a prequential code sends them in."""

import math
import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.multiclass import type_of_target

from errbound.arrays import Array, Floats, Ints
from errbound.codes import kt_bits
from errbound.data import frames
from errbound.data.responses import numbers_from
from errbound.data.target import read_numbers, read_target, read_vector
from errbound.errors import InputError
from errbound.wording import quoted

RESPONSES = ("auto", "predict_proba", "decision_function", "predict")
BLOCKS = (0.5, 0.75)
Split = tuple[Ints, Ints]  # the rows that a model is fitted to, and those that it then codes


@dataclass(frozen=True)
class SearchData:
    """The rows of a search, for fitting any estimator to some and reading it on others.

    `X`, `y` and `fit_params` go to the estimator as they are. `labels` index `classes`. A
    numeric target has a `spread`, and its rows are all of one class.
    """

    X: Any
    y: Array
    fit_params: dict[str, Any]
    labels: Ints
    classes: Array
    unit_of_row: Ints
    weights: Floats | None  # of mean 1
    spread: float | None = None

    @classmethod
    def read(cls, X: Any, y: Any, groups: Any, fit_params: dict[str, Any], numeric: bool) -> Self:
        if y is None:
            raise InputError("ComplexitySearch requires y to be passed, but the target y is None")
        [X] = indexable(X)
        n = _length(X)
        if not n:
            raise InputError("X has no rows; pass an array, a data frame or a list of samples")
        units = np.arange(n) if groups is None else read_vector(groups, "groups", n)[0].codes
        if (units < 0).any():
            raise InputError("groups has a missing value; give each such row a group of its own")
        units = np.unique(units, return_inverse=True)[1]
        weights = _weights(fit_params, n)
        if numeric:
            y = read_numbers(y, n)
            if np.isnan(y).any():
                raise InputError("y has a missing value (NaN or None); drop those rows")
            labels = np.zeros(n, np.intp)
            spread = float(y.std()) or 1.0
            return cls(X, y, fit_params, labels, labels[:1], units, weights, spread)
        labels, classes = _read_classes(y, n)
        return cls(X, classes[labels], fit_params, labels, classes, units, weights)

    def fit(self, candidate: Any, rows: Ints | None = None) -> Any:
        """Fit a clone to `rows`, or to all. Parameters with one value a row are cut likewise."""
        model = clone(candidate)
        if rows is None:
            model.fit(self.X, self.y, **self.fit_params)
            return model
        params = dict(self.fit_params)
        for name, value in self.fit_params.items():
            if _length(value) == len(self.y):
                params[name] = _safe_indexing(indexable(value)[0], rows)
        model.fit(self.inputs(model, rows, rows), self.y[rows], **params)
        return model

    def inputs(self, model: Any, rows: Ints, fitted_to: Ints) -> Any:
        """Return `rows` of X. A precomputed kernel keeps only the columns of `fitted_to`."""
        some = _safe_indexing(self.X, rows)
        if not get_tags(model).input_tags.pairwise:
            return some
        if getattr(self.X, "shape", None) != (len(self.y), len(self.y)):
            raise InputError("a precomputed kernel must be a square array; pass it for all rows")
        return _safe_indexing(some, fitted_to, axis=1)

    def residuals(self, model: Any, inputs: Any, rows: Ints) -> Floats:
        return np.asarray(self.y[rows] - numbers_from(model, inputs, len(rows)))


def _read_classes(y: Any, n: int) -> tuple[Ints, Array]:
    if getattr(getattr(y, "dtype", None), "kind", "") == "c":
        raise InputError("Complex data not supported: y must hold class labels")
    column, classes = read_target(y, n)
    if (column.codes < 0).any():
        raise InputError("y has a missing label (NaN or None); drop those rows")
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise InputError("y has an infinite value; correct it or drop the row")
    if type_of_target(classes) == "continuous":
        raise InputError("Unknown label type: continuous; search a regressor, or name the classes")
    if len(classes) < 2:
        raise InputError(f"y has only one class, {quoted(classes[0])}; add rows of another")
    return column.codes.astype(np.intp), classes


def require_probabilities(model: Any, inputs: Any) -> None:
    """Refuse probabilities that are no numbers. `predict` would hide them behind a class."""
    if hasattr(model, "predict_proba") and not np.isfinite(model.predict_proba(inputs)).all():
        raise ValueError("its predict_proba returns NaN or infinity")


def _length(value: Any) -> int | None:
    if hasattr(value, "shape"):
        return int(value.shape[0]) if len(value.shape) else None
    return len(value) if isinstance(value, list | tuple) else None


def _weights(fit_params: dict[str, Any], n: int) -> Floats | None:
    if fit_params.get("sample_weight") is None:
        return None
    weights = frames.to_array(fit_params["sample_weight"])
    try:
        weights = np.broadcast_to(weights.astype(np.float64), n)
    except (TypeError, ValueError):
        weights = np.full(1, np.nan)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must give each row a number of at least 0, not all zero")
    return np.asarray(weights / weights.mean())


class BlockPlan(NamedTuple):
    """The order in which a prequential code sends the rows, in blocks that share a model."""

    splits: list[Split]
    opening_bits: float  # for the labels that no model codes, the same for every candidate


def shuffled_plan(labels: Ints, unit_of_row: Ints, blocks: Any, seed: int) -> BlockPlan:
    """Shuffle the units, and start a block at each share of them in `blocks`.

    The first unit to hold each class moves to the front, so that every model knows every
    class. That order depends on the labels, so the code pays to name those units.
    """
    units = int(unit_of_row.max()) + 1
    place = np.random.default_rng(seed).permutation(units)
    first = np.full(labels.max() + 1, units)
    np.minimum.at(first, labels, place[unit_of_row])
    leading = np.isin(place, first)
    place_of_row = np.lexsort((place, ~leading)).argsort()[unit_of_row]
    if len(first) == 1 and units == 1:
        raise InputError("one row or group (n_samples = 1) leaves nothing to code; add more")
    if leading.all():
        raise InputError(
            "no rows are left to code once every class has been seen; add rows or groups, or "
            "merge classes"
        )
    starts = np.clip([round(share * units) for share in _shares(blocks)], leading.sum(), units - 1)
    block_of_row = np.searchsorted(np.unique(starts), place_of_row, side="right")
    splits = [
        (np.flatnonzero(block_of_row < block), np.flatnonzero(block_of_row == block))
        for block in range(1, block_of_row.max() + 1)
    ]
    return BlockPlan(splits, _opening_bits(labels, splits) + len(first) * math.log2(units))


def plan_from(cv: Any, X: Any, labels: Ints, groups: Any, scored: bool) -> BlockPlan | None:
    """Return the splits of `cv` if they form a code, as those of `TimeSeriesSplit` do.

    They do if no row is coded twice, or after a model has been fitted to it. Candidates
    that are `scored` by a metric need no code, so any splits will do for them.
    """
    if cv is None:
        return None
    if scored and groups is not None and isinstance(cv, Integral):
        cv = GroupKFold(cv)
    splitter = check_cv(cv, labels, classifier=scored and labels.any())
    rows = np.arange(len(labels))
    splits = [(rows[past], rows[block]) for past, block in splitter.split(X, labels, groups)]
    known = np.zeros(len(labels), dtype=bool)
    forward = bool(splits)
    for past, block in splits:
        known[past] = True
        forward = forward and len(block) > 0 and not known[block].any()
        known[block] = True
    if forward:
        return BlockPlan(splits, _opening_bits(labels, splits))
    if scored and splits:
        return BlockPlan(splits, math.nan)
    warnings.warn(
        "cv is not used, since its splits test on rows that an earlier split trains on; leave "
        "it out and set blocks, or pass one that only moves forward, such as TimeSeriesSplit",
        stacklevel=4,
    )
    return None


def _opening_bits(labels: Ints, splits: list[Split]) -> float:
    rest = np.delete(labels, np.concatenate([block for _, block in splits]))
    return kt_bits(np.bincount(rest, minlength=labels.max() + 1))


def _shares(blocks: Any) -> list[float]:
    shares = list(blocks) if np.iterable(blocks) else []
    if not shares or not all(isinstance(s, Real) and 0 < float(s) < 1 for s in shares):
        raise InputError(
            f"blocks must list shares of the rows between 0 and 1, such as {BLOCKS}, not {blocks!r}"
        )
    return shares
