"""Plain-text layout. Nothing here is markup, so users' text stays text."""

import textwrap
from collections.abc import Iterable, Sequence

_WIDTH = 92


def printable(text: str) -> str:
    """Make control characters visible, so that a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def facts(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = max(len(name) for name, _ in rows)
    return [f"  {name:<{width}}  {printable(value)}" for name, value in rows]


def bullets(title: str, items: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, "  - ", "    ", break_on_hyphens=False)
    lines = [wrapper.fill(printable(item)) for item in items]
    return ["", title, *lines] if lines else []
