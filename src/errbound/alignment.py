"""Rows are paired by position, so series whose indexes say otherwise are refused."""

from collections.abc import Iterator, Mapping
from typing import Any

from errbound.errors import InputError


def require_aligned(**given: Any) -> None:
    """Refuse pandas objects that disagree in their index. A mapping stands for its values.

    Other objects have no index, and lengths are left to the caller's own check.
    """
    distinct: list[tuple[str, Any]] = []
    for name, part in _pandas_objects(given):
        is_new = True
        for other_name, other in distinct:
            if other.index.equals(part.index):
                if other.ndim == part.ndim:
                    is_new = False
            elif len(other) == len(part) and not _rebuilt(other, part):
                raise InputError(
                    f"{other_name} and {name} have different indexes, so their rows may not "
                    "match; align them in one data frame, or pass .to_numpy() to pair them by "
                    "position"
                )
        if is_new:
            distinct.append((name, part))


def _pandas_objects(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the series and frames among the arguments, or among their values, by name."""
    for argument, value in given.items():
        parts = value if isinstance(value, Mapping) else {argument: value}
        for name, part in parts.items():
            if hasattr(part, "iloc"):
                yield name, part


def _rebuilt(first: Any, second: Any) -> bool:
    """Tell a table that lost its index, as a transformer's output does, from one reordered."""
    for table, rest in ((first, second), (second, first)):
        if table.ndim == 2 and list(table.index) == list(range(len(table))):
            return set(rest.index) != set(table.index)
    return False
