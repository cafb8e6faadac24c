"""Tying a certificate to the results that it was computed from."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from errbound.arrays import Array
from errbound.data.table import Categories
from errbound.guarantee.certificate import Certificate
from errbound.wording import LONGEST_QUOTED

_BLOCK = 2**20


def digest(*columns: Array | Categories | None) -> str:
    """Hash checked columns in their order, a block at a time so that none is copied whole."""
    hasher = hashlib.sha256()
    for column in columns:
        if column is None:
            continue
        if isinstance(column, Categories):
            values = column.codes
            levels = column.levels
            kind = "<i4"
        else:
            values = column
            levels = ()
            kind = "u1" if column.dtype == bool else "<f8"
        hasher.update(json.dumps([len(values), kind, levels]).encode())
        update(hasher, values, kind)
    return f"sha256:{hasher.hexdigest()}"


def update(hasher: Any, values: Array, kind: str) -> None:
    for start in range(0, len(values), _BLOCK):
        hasher.update((values[start : start + _BLOCK].astype(kind) + 0).tobytes())  # one zero


def with_source(certificate: Certificate, source: Mapping[str, object]) -> Certificate:
    """Record how a file was read, so that it can be recounted. No bound depends on this."""
    return replace(certificate, inputs={**certificate.inputs, "source": source})


def with_units(
    certificate: Certificate, group_column: str | None, distinct: Sequence[str] | None = None
) -> Certificate:
    """Record a group that was found, and that copies counted once. The claim then says so."""
    inputs = dict(certificate.inputs)
    if group_column is not None:
        inputs["group_column"] = group_column
    if distinct is not None:
        inputs["distinct"] = tuple(distinct)
    return replace(certificate, inputs=inputs)


def with_full_names(certificate: Certificate, *names: str | None) -> Certificate:
    """Record the names of a claim's class and slice, if its subject cuts one of them short."""
    given = tuple(name for name in names if name is not None)
    if all(len(name) <= LONGEST_QUOTED for name in given):
        return certificate
    return replace(certificate, inputs={**certificate.inputs, "full_names": given})


def with_scope(certificate: Certificate, scope: object) -> Certificate:
    """Add words that say which rows the claim is for, so that `verify` notices their removal."""
    if not scope:
        return certificate
    subject = f"{certificate.subject} {scope}".strip()
    return replace(certificate, subject=subject, inputs={**certificate.inputs, "scope": str(scope)})
