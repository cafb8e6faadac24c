"""Running the user's preprocessor so that it cannot void the certificate unnoticed."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.data import frames, table
from errbound.data.sparse_rows import Sparse, stays_sparse, to_sparse
from errbound.data.table import Categories, Column, Kinds, Table
from errbound.errors import InputError

PROBED = 64  # rows


class NoFixedModel(InputError):
    """What a step says of a row is not a function of that row."""


def require_refittable(preprocessor: Any) -> None:
    if isinstance(preprocessor, type) or not all(
        hasattr(preprocessor, method) for method in ("fit", "transform", "get_params")
    ):
        raise InputError("preprocessor must be a scikit-learn transformer, like StandardScaler()")
    require_unfitted(preprocessor, "the preprocessor")


def require_unfitted(value: Any, name: str) -> None:
    """Refuse a part that cloning does not make fresh, even among a search's candidates."""
    from sklearn.base import clone
    from sklearn.frozen import FrozenEstimator

    parts: Iterable[Any] = ()
    if isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, list | tuple):
        parts = value
    elif hasattr(value, "get_params") and not isinstance(value, type):
        settings = value.get_params(deep=False)
        prefit = settings.get("prefit") is True or str(settings.get("cv")) == "prefit"
        if (frozen := isinstance(value, FrozenEstimator)) or prefit or clone(value) is value:
            raise InputError(
                f"{name} holds {'a FrozenEstimator' if frozen else 'a prefit step'}, which cannot "
                "be fitted inside each fold; pass it unfitted or, if it was fitted to other rows, "
                "put its output in X"
            )
        parts = settings.values()
    for part in parts:
        require_unfitted(part, name)


def fit_preprocessor(
    preprocessor: Any, X: Any, y: Array, sparse: bool
) -> tuple[Any, Table | Sparse]:
    """Fit a clone to a fold's training rows, and return it with its output for them.

    The output is a table, unless it is wide and `sparse` lets it stay sparse.
    """
    from sklearn.base import clone

    fitted, probe = clone(preprocessor), frames.take_rows(X, np.arange(min(len(y), PROBED)))
    if hasattr(fitted, "fit_transform"):  # which a target encoder cross-fits
        output = fitted.fit_transform(X, y)
    else:
        output = fitted.fit(X, y).transform(X)
    output, some = _same_rows(output, len(y)), np.arange(frames.count_rows(probe))[::-2]
    together, apart = transform(fitted, probe), transform(fitted, frames.take_rows(probe, some))
    if sparse and stays_sparse(output):
        one, other = to_sparse(together)[some], to_sparse(apart)
        require_row_by_row([(one.indices * 1.0, other.indices * 1.0), (one.data, other.data)])
        return fitted, to_sparse(output)
    features = frames.require_finite(frames.to_table(output))
    one = frames.to_table(together, features.kinds).take(some)
    other = frames.to_table(apart, features.kinds)
    require_row_by_row(zip(one.columns.values(), other.columns.values(), strict=True))
    return fitted, features


def tabulated(X: Any, kinds: Kinds | None = None, raw: bool = True) -> Table:
    """Return rows as the families read them. `raw` rows may be a list of texts, or untrimmed."""
    if raw and not isinstance(X := frames.as_rows(X), Table) and len(getattr(X, "shape", [0])) == 1:
        X = frames.to_array(X)[:, None]
    table = frames.to_table(X, kinds)
    return frames.require_finite(table.trimmed() if raw else table)


def transform(preprocessor: Any, X: Any) -> Any:
    """Transform a copy, since a step may work in place."""
    rows = frames.count_rows(frames.as_rows(X))
    return _same_rows(preprocessor.transform(copy.deepcopy(X)), rows)


def _same_rows(output: Any, rows: int) -> Any:
    output = frames.as_rows(output)
    if frames.count_rows(output) != rows:
        raise InputError(
            f"the preprocessor turned {rows:,} rows into {frames.count_rows(output):,}; it must "
            "keep every row, since each one counts in the certificate"
        )
    return output


def require_row_by_row(
    pairs: Iterable[tuple[Column, Column]], what: str = "the preprocessor's output"
) -> None:
    """Catch a step that looks across its batch, such as a function that takes z-scores."""
    for one, other in pairs:
        if isinstance(one, Categories) or isinstance(other, Categories) or len(one) != len(other):
            same = table.digest([one]) == table.digest([other])
        else:
            noise = 1e-4 * np.abs(one[np.isfinite(one)]).max(initial=1e-2)
            same = np.allclose(one, other, rtol=0, atol=noise, equal_nan=True)
        if not same:
            raise NoFixedModel(
                f"{what} for a row is random or depends on the rows that come with it, so there "
                "is no fixed model to certify; learn such statistics in `fit`"
            )
