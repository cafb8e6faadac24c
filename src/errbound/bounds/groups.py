"""Bounds for rows that come in groups, where the groups are independent and the rows are not."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from errbound.alignment import require_aligned
from errbound.bounds import checks
from errbound.bounds.hoeffding import hoeffding_bentkus_upper
from errbound.bounds.rounding import round_up
from errbound.bounds.union import union_nats
from errbound.errors import InputError


def group_total(errors: Sequence[int], sizes: Sequence[int]) -> float:
    """Return the sum of the groups' error rates, added exactly and then rounded up.

    With n the number of groups, `hoeffding_bentkus_upper` turns it into a bound for a random
    row of a random new group. A floating-point sum could cross a whole number either way.

    Parameters
    ----------
    errors, sizes
        For each group, its number of errors and of rows.

    Returns
    -------
    float
        The sum of the rates.

    Examples
    --------
    >>> from errbound.bounds import group_total
    >>> group_total([1, 0, 3], [2, 5, 4])
    1.25
    """
    require_aligned(errors=errors, sizes=sizes)
    groups = _tally(errors, sizes)
    total = Fraction(0)
    for (wrong, size), repeats in groups.items():
        total += Fraction(wrong * repeats, size)
    return round_up(total)


def row_weighted_upper(
    errors: Sequence[int], sizes: Sequence[int], cap: int, delta: float
) -> float:
    """Bound the error over all rows of new groups, so that large groups count for more.

    `cap` is a limit on the size of any group, known beforehand and not read off the sample.
    An upper bound on errors per group is divided by a lower bound on rows per group, with
    half of `delta` for each.

    Parameters
    ----------
    errors, sizes
        For each group, its number of errors and of rows.
    cap
        The most rows that any group could have.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import row_weighted_upper
    >>> round(row_weighted_upper([0, 1] * 500, [5, 10] * 500, 10, 0.05), 3)
    0.096
    """
    require_aligned(errors=errors, sizes=sizes)
    cap = checks.count("cap", cap, low=1)
    groups = _tally(errors, sizes)
    if any(size > cap for _, size in groups):
        raise InputError(f"a group has more rows than the cap of {cap}; declare a true cap")

    def mean_upper(total: int) -> Fraction:
        scaled = round_up(Fraction(total, cap))
        return Fraction(hoeffding_bentkus_upper(scaled, len(sizes), delta, nats=union_nats(2)))

    total_errors = sum(wrong * repeats for (wrong, _), repeats in groups.items())
    empty_places = sum((cap - size) * repeats for (_, size), repeats in groups.items())
    errors_upper = mean_upper(total_errors)
    rows_lower = 1 - mean_upper(empty_places)
    if errors_upper < rows_lower:
        return round_up(errors_upper / rows_lower)
    return 1.0


def _tally(errors: Sequence[int], sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Count the groups with each pair of errors and size."""
    if len(errors) != len(sizes):
        raise InputError(f"{len(errors)} error counts do not match {len(sizes)} group sizes")
    groups = {}
    for (wrong, size), repeats in Counter(zip(errors, sizes, strict=True)).items():
        rows = checks.count("a group's size", size, low=1)
        groups[checks.errors_of(wrong, rows)] = repeats
    return groups
