"""Whether new numbers are in the unit that a model's column had."""

import numpy as np

from errbound.arrays import Floats
from errbound.data.schema import ColumnSchema
from errbound.wording import quoted

_CURRENCIES = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}


def unit_doubt(column: ColumnSchema, values: Floats, unit: str, typed: bool) -> str | None:
    """Return why `values`, which came with `unit`, could be read in two ways, and the cure.

    They are `typed` if they came as numbers, and not as text.
    """
    if column.unit is None or column.span is None or (unit == column.unit and not typed):
        return None
    if unit == column.unit and column.decimal != ",":
        return None
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values):
        return None
    top, usual = max(map(abs, column.span)), float(np.median(np.abs(values)))
    if column.unit == "%" and not unit:
        small = usual < 1 or (typed and usual == 1) or column.span[0] > 0.5
        if small and np.abs(values).max() <= (2 * top if top > 1 else min(2 * top, 1)):
            return None
        value = values[np.abs(values).argmax()]
        return (
            f"held percentages when the model was fitted, so {value:g} may be {value:g}% or "
            f"{100 * value:g}%; write the % sign after each number"
        )
    if unit == "%" and not column.unit:
        if top <= 1.5 and 100 * usual > top:
            return None
        return (
            f"had no % signs when the model was fitted, so {100 * values[0]:g}% may be "
            f"{100 * values[0]:g} or {values[0]:g}; write plain numbers, as they were then"
        )
    if unit and column.unit and _currency(unit) != _currency(column.unit):
        return (
            f"was in {quoted(column.unit)} when the model was fitted, and is in {quoted(unit)} "
            "here; convert it"
        )
    return _lost_thousands(column, values, usual) if typed else None


def thousandths(column: ColumnSchema, values: Floats) -> int | None:
    """Find a number like 6.870 among values that are far too small, unless they are thousands."""
    if column.span is None or column.span[0] < 100 or column.type != "numeric":
        return None
    places = np.flatnonzero(np.floor(values) < values)
    if not len(places):
        return None
    meant = 1000 * values[places]
    small = meant.min() >= 1000 and values[places].max() < min(1000, column.span[0] / 30)
    whole = np.allclose(meant, meant.round(), rtol=0, atol=1e-6)
    return int(places[0]) if small and whole and not column.far(meant).any() else None


def _currency(unit: str) -> str:
    return _CURRENCIES.get(unit, unit)


def _lost_thousands(column: ColumnSchema, values: Floats, usual: float) -> str | None:
    """Catch 9.500, for 9500, that another program has already read as 9.5."""
    assert column.span is not None
    fractions = values[values != np.round(values)]
    if column.decimal != "," or "." not in column.signs or not len(fractions):
        return None
    if np.abs(values).max() >= 1000 or ("," in column.signs and usual >= column.span[0]):
        return None
    return (
        f"had points between thousands when the model was fitted, so {fractions[0]:.3f} may be "
        f"{1000 * fractions[0]:.0f}; read the file with thousands='.' and decimal=','"
    )
