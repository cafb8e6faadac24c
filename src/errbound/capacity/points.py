"""Points as exact numbers, and labellings of them as the bits of an integer."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from numbers import Rational

import numpy as np
from numpy.typing import ArrayLike

from errbound.errors import InputError

Points = list[tuple[Fraction, ...]]
Labelling = int  # bit i is set if point i is labelled 1


def exact_points(points: ArrayLike, name: str = "points") -> Points:
    """Read an (n, d) table, or n numbers on a line. A double is taken at its exact value."""
    try:
        table = np.asarray(points, dtype=object)
        if table.ndim in (1, 2) and table.size:
            return [tuple(map(_exact, row)) for row in table.reshape(len(table), -1)]
    except (AttributeError, TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be one or more rows of finite numbers, all of one length")


def labelling(labels: Iterable[object]) -> Labelling:
    """Return the integer whose bit i is set if label i is true."""
    return sum(1 << i for i, label in enumerate(labels) if label)


def distinct(labellings: Iterable[Labelling], most: int) -> set[Labelling]:
    """Collect labellings, and stop before there are too many to hold."""
    kept: set[Labelling] = set()
    for labels in labellings:
        kept.add(labels)
        check_room(len(kept), most)
    return kept


def check_room(count: int, most: int) -> None:
    """Refuse to hold more than `most` labellings."""
    if count > most:
        raise InputError(
            f"there are over {most:,} labellings; give fewer points, raise `most`, "
            "or bound their number with `sauer`"
        )


def cuts(values: Iterable[Fraction]) -> Iterator[Labelling]:
    """Yield the points at or above each distinct value, the highest first, after the empty set."""
    at: dict[Fraction, Labelling] = {}
    for i, value in enumerate(values):
        at[value] = at.get(value, 0) | 1 << i
    above = 0
    yield above
    for value in sorted(at, reverse=True):
        above |= at[value]
        yield above


def _exact(value: float | Decimal | Rational | np.bool_) -> Fraction:
    if isinstance(value, np.bool_):
        return Fraction(bool(value))
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    return Fraction(*value.as_integer_ratio())
