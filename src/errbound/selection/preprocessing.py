"""Running the user's preprocessor so that it cannot void the certificate unnoticed."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from errbound import frames, table
from errbound.arrays import Array
from errbound.errors import InputError
from errbound.table import Categories, Table

_PROBED = 64  # rows


def require_refittable(preprocessor: Any) -> None:
    if isinstance(preprocessor, type) or not all(
        hasattr(preprocessor, method) for method in ("fit", "transform", "get_params")
    ):
        raise InputError("preprocessor must be a scikit-learn transformer, like StandardScaler()")
    parts = (preprocessor, *preprocessor.get_params().values())
    if any(isinstance(part, FrozenEstimator) for part in parts):
        raise InputError(
            "the preprocessor holds a FrozenEstimator, which cannot be fitted inside each fold; "
            "pass it unfrozen or, if it was fitted to other rows, transform X with it first"
        )


def fit_preprocessor(preprocessor: Any, X: Any, y: Array) -> tuple[Any, Table]:
    """Fit a clone to a fold's training rows, and return it with its output for them."""
    fitted, probe = clone(preprocessor), frames.take_rows(X, np.arange(min(len(y), _PROBED)))
    if hasattr(fitted, "fit_transform"):  # which a target encoder cross-fits
        output = fitted.fit_transform(X, y)
    else:
        output = fitted.fit(X, y).transform(X)
    features = frames.require_finite(frames.to_table(_same_rows(output, len(y))))
    _require_row_by_row(fitted, probe, features.schema)
    return fitted, features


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


def _require_row_by_row(fitted: Any, probe: Any, schema: table.Schema) -> None:
    """Catch a step that looks across its batch, such as a function that takes z-scores."""
    some = np.arange(frames.count_rows(probe))[::-2]
    together = frames.to_table(transform(fitted, probe), schema).take(some)
    apart = frames.to_table(transform(fitted, frames.take_rows(probe, some)), schema)
    for one, other in zip(together.columns.values(), apart.columns.values(), strict=True):
        if isinstance(one, Categories) or isinstance(other, Categories):
            same = table.digest([one]) == table.digest([other])
        else:
            noise = 1e-4 * np.abs(one[np.isfinite(one)]).max(initial=1e-2)
            same = np.allclose(one, other, rtol=0, atol=noise, equal_nan=True)
        if not same:
            raise InputError(
                "the preprocessor's output for a row is random or depends on the rows that come "
                "with it, so there is no fixed model to certify; learn such statistics in `fit`"
            )
