"""Fitted models as plain data: JSON and arrays, from which nothing can be run."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from errbound.arrays import Array

T = TypeVar("T")


class State(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A stored part of a model. Its fields and its tag are the file format, and its name is not.

    A field added later needs a default, which is left out when storing, so that old files
    still open and keep their digests. Compiled code trusts these arrays, so `__post_init__`
    checks each shape and index.
    """


def require(condition: object, what: str) -> None:
    """Refuse a stored value that does not meet `condition`."""
    if not condition:
        raise ValueError(f"invalid {what}")


def require_array(array: Array, dtype: type, shape: Sequence[int | None], what: str) -> None:
    """Check the type, the shape (None is any length) and that all values are finite."""
    require(array.dtype == dtype and array.ndim == len(shape), what)
    require(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), what)
    require(np.isfinite(array).all(), what)


def flatten(state: object) -> tuple[Any, list[Array]]:
    """Return `state` as JSON values, with each array replaced by its place in a list."""
    arrays: list[Array] = []

    def set_aside(array: Array) -> int:
        arrays.append(np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<")))
        return len(arrays) - 1

    return msgspec.to_builtins(state, enc_hook=set_aside), arrays


def restore(values: Any, arrays: Sequence[Array], kind: type[T]) -> T:
    """Undo `flatten`. Raises `msgspec.ValidationError` if the parts do not fit together."""

    def fetch(_: type, place: object) -> Array:
        require(place in range(len(arrays)), "reference to an array")
        return arrays[place]  # type: ignore[call-overload, no-any-return]

    return msgspec.convert(values, kind, dec_hook=fetch)


def digest(state: object) -> str:
    """Return a hash of the values and arrays of `state`."""
    values, arrays = flatten(state)
    layout = [(array.dtype.str, array.shape) for array in arrays]
    hasher = hashlib.sha256(json.dumps([values, layout], sort_keys=True).encode())
    for array in arrays:
        hasher.update(array.tobytes())
    return f"sha256:{hasher.hexdigest()}"
