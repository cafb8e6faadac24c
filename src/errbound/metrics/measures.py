"""What a column's values are: shares, amounts or plain numbers, and in what range.

Only shares are written as percentages. A range of 0 to 1 does not tell a share, since a cost in
dollars lies there too. Outcomes that are 0 or 1 do tell. Any other values are plain numbers, in
the unit that the user declares.

A bound on a mean rests on the range, and no sample can show that a larger value is impossible.
So a range that was not declared is part of the claim, and for an amount it is never assumed.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from errbound.arrays import Array
from errbound.data.spelling import name_words
from errbound.data.vectors import UNIT, Span, read_span
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.wording import quoted

_AMOUNTS = name_words(
    "cost costs price spend spent fee charge amount revenue bill usd eur gbp jpy dollars euros "
    "cents latency duration elapsed runtime time delay wait ttft msec millis milliseconds "
    "sec secs seconds minutes hours days tokens bytes kb mb gb kwh"
)
_ENDINGS = name_words("s ms us ns")
_SHARES = name_words("score rate ratio share fraction pct percent accuracy prob probability")


def read_unit(unit: Any) -> str | None:
    if unit is not None and not (isinstance(unit, str) and len(unit) <= 20):
        raise InputError("the unit must be a few letters or a sign, such as ms, $ or %")
    return None if unit is None else unit.strip()


def with_unit(options: BoundOptions, unit: Any) -> BoundOptions:
    return options if unit is None else replace(options, measure=read_unit(unit))


def with_range(options: BoundOptions, declared: Any, binary: bool) -> tuple[BoundOptions, Span]:
    """Return the range of the values, which is 0 to 1 unless one was `declared`.

    Call it after `with_unit`, since values with a unit such as "ms" must declare their range.
    """
    if declared is not None:
        return options, read_span(declared, binary)
    if binary:
        return options, UNIT
    if options.measure not in (None, "", "%"):
        raise unranged(f"values in {quoted(options.measure)} are amounts")
    return replace(options, assumed_range=True), UNIT


def names_amount(column: str) -> bool:
    """Tell a name such as "cost_usd" or "latency" from one such as "cost_score"."""
    words = name_words(column)
    if not set(words).isdisjoint(_SHARES):
        return False
    return not set(words).isdisjoint(_AMOUNTS) or (len(words) > 1 and words[-1] in _ENDINGS)


def require_no_amount(column: object, values: Array | None = None) -> None:
    """Refuse a column that is named as an amount, unless its `values` are outcomes of 0 and 1.

    Call it if the column's range was assumed. Zeros alone may be those of a rare, large cost.
    """
    if values is not None:
        is_outcome = (values == 0) | (values == 1) | np.isnan(values)
        if values.dtype == bool or (is_outcome.all() and np.any(values == 1)):
            return
    if isinstance(column, str) and names_amount(column):
        raise unranged(f"{quoted(column)} is an amount")


def unranged(cause: str) -> InputError:
    return InputError(
        f"{cause}, and one rare large value could outweigh all those seen; declare the least and "
        "greatest possible with --range LOW HIGH (range=), or bound a quantile with `certify "
        "--quantile 0.95` (certify_quantile), which needs no range. If only 0 and 1 can occur, "
        "pass --binary"
    )


def measured(options: BoundOptions, values: Array, span: Span) -> BoundOptions:
    """Settle how the values are written, and whether the claim must state their range.

    Zeros alone are not known to be a share. With no `values` to look at, nothing is known.
    """
    if values.dtype == bool:
        return replace(options, assumed_range=False)
    ones = values == 1
    outcomes = span == UNIT and len(values) > 0 and bool(np.all(ones | (values == 0)))
    if outcomes:
        options = replace(options, assumed_range=False)
    if options.measure is not None or (outcomes and ones.any()):
        return options
    return replace(options, measure="")
