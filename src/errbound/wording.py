"""Numbers and users' text as they appear in a sentence."""

import unicodedata
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

Direction = Literal["up", "down", "nearest"]
ROUNDING = {"up": ROUND_CEILING, "down": ROUND_FLOOR, "nearest": ROUND_HALF_EVEN}
LONGEST_QUOTED = 60  # characters
_EXACT = Context(prec=2000)  # more digits than any double has


def percent(share: float | Decimal, direction: Direction = "nearest") -> str:
    """Write a share to three significant digits. A bound must be rounded outward.

    >>> percent(0.04901, "up")
    '4.91%'
    """
    value = _EXACT.multiply(Decimal(share), 100)
    rounded = Context(prec=3, rounding=ROUNDING[direction]).plus(value)
    return f"{rounded:f}%" if rounded else "0%"


def in_unit(number: str, unit: str) -> str:
    """Add a unit to a written number.

    >>> in_unit("-0.013", "$"), in_unit("812", "ms")
    ('-$0.013', '812 ms')
    """
    if len(unit) == 1 and unicodedata.category(unit) == "Sc":
        return "-" * number.startswith("-") + unit + number.removeprefix("-")
    return number + unit if unit in ("", "%") else f"{number} {printable(unit)}"


def confidence(delta: float) -> str:
    """Write 1 - delta in full, so that a tiny delta never reads as 100%."""
    value = _EXACT.multiply(_EXACT.subtract(1, Decimal(repr(float(delta)))), 100)
    return f"{value.normalize(_EXACT):f}%"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def quoted(text: object) -> str:
    """Quote a name or value on one line, with control characters made visible."""
    text = str(text)
    return repr(text if len(text) <= LONGEST_QUOTED else text[: LONGEST_QUOTED - 3] + "...")


def listed(texts: Iterable[object], most: int = 6) -> str:
    items = list(texts)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def suggestion(name: str, known: Sequence[str]) -> str:
    """Say what a name that was not found might have been."""
    import difflib

    by_case = {text.casefold(): text for text in known}
    close = difflib.get_close_matches(name.casefold(), by_case, n=1)
    return (
        f"did you mean {quoted(by_case[close[0]])}?"
        if close
        else f"choose from {listed(known, 20)}"
    )


def printable(text: str) -> str:
    """Make control characters visible, so that a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str, most: int) -> str:
    """Fit printable text into `most` cells. Names often differ at the end, so the middle goes."""
    from rich.cells import cell_len

    whole = printable(text)
    text = whole
    kept = min(len(text), most)
    while cell_len(text) > most:
        kept -= 1
        head = whole[: kept - kept // 2]
        tail = whole[len(whole) - kept // 2 :]
        text = f"{head}\N{HORIZONTAL ELLIPSIS}{tail}"
    return text


def one_line(result: object, text: str) -> str:
    """Return a result's `repr`, which is its type and what it says."""
    return f"<{type(result).__name__}: {printable(text).removesuffix('.')}>"


def held_out(folds: int, which: str = "over") -> str:
    """Say which rows a figure was measured on, and with that what a fold is."""
    return f"{which} {folds} held-out parts, or folds" if folds > 1 else "on the held-out rows"
