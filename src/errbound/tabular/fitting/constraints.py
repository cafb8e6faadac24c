"""From `monotonic_cst` to the columns in which the model must be monotone."""

from numbers import Real
from typing import Any

import numpy as np

from errbound.data.labels import find_class
from errbound.data.sample import Sample
from errbound.data.table import Categories, Table, find_columns
from errbound.errors import InputError
from errbound.metrics.auc import positive_of
from errbound.tabular.fitting.method import Method
from errbound.tabular.learners.monotone import MonotoneColumns
from errbound.wording import counted, listed, quoted


def is_constrained(option: Any) -> bool:
    """Check the form of `monotonic_cst`, and tell whether it gives any column a direction."""
    if option is None or isinstance(option, MonotoneColumns):
        return option is not None
    return any(sign for _, sign in _signs(option))


def _signs(option: Any) -> list[tuple[str, int]]:
    """Return each column's name or position, with its direction."""
    if hasattr(option, "items"):
        pairs = list(option.items())
    elif np.iterable(option) and not isinstance(option, str | set):
        pairs = list(enumerate(option))
    else:
        raise InputError(
            f"monotonic_cst is a dict like {{'age': 1}}, or a list of 1, -1 and 0, not {option!r}"
        )
    for key, sign in pairs:
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise InputError(
                f"monotonic_cst[{key!r}] is {sign!r}; give 1 for increasing, -1 for decreasing or 0"
            )
    return [(str(key), int(sign)) for key, sign in pairs]


def read_monotone(
    option: Any, sample: Sample, method: Method, positive: Any
) -> MonotoneColumns | None:
    """Find the columns and the class. The command passes `MonotoneColumns`, with its class."""
    if not is_constrained(option):
        return None
    if method.takes_raw:
        raise InputError(
            "a preprocessor or your estimators need not keep a column's order, so the model could "
            "not be monotone; fit without them, or without monotonic_cst"
        )
    table = sample.table
    if table is None:
        raise InputError("monotone columns need a dense table; pass one")
    label = _label(option, sample, positive)
    signs: dict[str, int] = {}
    for key, sign in _pairs(option, table):
        (name,) = find_columns(table, [key], "a monotone effect")
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"{quoted(name)} is given two directions; keep one")
        if sign:
            _require_ordered(name, table, method)
    increasing = tuple(name for name in table.columns if signs.get(name) == 1)
    decreasing = tuple(name for name in table.columns if signs.get(name) == -1)
    return MonotoneColumns(increasing, decreasing, label)


def _pairs(option: Any, table: Table) -> list[tuple[str, int]]:
    if isinstance(option, MonotoneColumns):
        return [(key, 1) for key in option.increasing] + [(key, -1) for key in option.decreasing]
    pairs = _signs(option)
    if hasattr(option, "items"):
        return pairs
    if len(pairs) != len(table.columns):
        raise InputError(
            f"monotonic_cst has {counted(len(pairs), 'value')} and X has "
            f"{counted(len(table.columns), 'column')}; give one for each, or a dict"
        )
    return [(name, sign) for name, (_, sign) in zip(table.columns, pairs, strict=True)]


def _label(option: Any, sample: Sample, positive: Any) -> str | None:
    """Return the class whose probability the directions are about, or None for a number."""
    named = option.label if isinstance(option, MonotoneColumns) else positive
    if sample.numbers is not None:
        if named is not None:
            raise InputError("--positive names a class, and the target is a number; drop it")
        return None
    classes = sample.labels.levels
    if len(classes) != 2:
        raise InputError(
            f"a monotone effect needs two classes or a number, and the target has {listed(classes)}"
            "; merge the classes into two, or predict their rank as a number"
        )
    if named is not None:
        return classes[find_class(named, classes)]
    if not isinstance(option, MonotoneColumns):
        return classes[1]
    try:
        return positive_of(sample.labels)
    except InputError:
        raise InputError(
            "--increasing and --decreasing are about one class's probability; name it with "
            f"--positive: {listed(classes)}"
        ) from None


def _require_ordered(name: str, table: Table, method: Method) -> None:
    if isinstance(table.columns[name], Categories):
        raise InputError(
            f"{quoted(name)} holds categories or text, which have no order for a monotone effect; "
            "code it as numbers, and have it read as such (in the command, --numeric)"
        )
    if name in method.ignored:
        raise InputError(
            f"{quoted(name)} is ignored or is the group, so it has no effect; drop its direction"
        )
