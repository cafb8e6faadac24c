"""A report in Markdown as GitHub reads it. It fits a screen, and every string stays text."""

import html
import re
from collections.abc import Sequence

from errbound.report.blocks import Block, Bullets, Code, Facts, Report, TableBlock, without_pictures
from errbound.wording import printable

# Escapes stop markup. They do not stop a host from linking an address, a mention, an issue or an
# emoji, so a word that could be one is set as code, where nothing is linked.
_LINKED = re.compile(r"(\S*(?:[@#$]|://|www\.|GH-\d|:\w+:)\S*)", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&]")
_OPENS_A_LIST = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))")
_OPEN_ROWS = 8
_OPEN_WARNINGS = 3


def as_markdown(report: Report) -> str:
    """Lay out the verdict, its figures, notices and assumptions, and fold the sections."""
    parts = [f"### {_line(report.headline)}"]
    parts += _paragraphs([*report.opening, report.warnings, report.assumptions], fold=True)
    for section in (*report.summary, *report.details, *report.appendix):
        paragraphs = _paragraphs(section.blocks, fold=False)
        if paragraphs:
            parts.append(_folded(section.title, paragraphs))
    return "\n\n".join(parts)


def _paragraphs(blocks: Sequence[Block], fold: bool) -> list[str]:
    """`fold` hides the end of a long table, or of a long list of warnings."""
    parts = []
    for block in without_pictures(blocks):
        if isinstance(block, TableBlock):
            parts += _table(block, fold)
        elif isinstance(block, Bullets):
            parts += _bullets(block, fold and block.warning)
        elif isinstance(block, Facts):
            parts.append(_list([": ".join(filter(None, row)) for row in block.rows]))
        elif isinstance(block, Code):
            parts.append(_fenced(block.lines))
        else:
            parts.append(_line(block))
    return parts


def _folded(title: str, paragraphs: Sequence[str]) -> str:
    summary = f"<details><summary>{html.escape(printable(title))}</summary>"
    return "\n\n".join([summary, *paragraphs, "</details>"])


def _table(block: TableBlock, fold: bool) -> list[str]:
    rows, left_out = block.shortened()
    ending = [_line(left_out)] if left_out else []
    if not fold or len(rows) <= _OPEN_ROWS + 1:
        return [_grid(block.heads, rows), *ending]
    rest = [_grid(block.heads, rows[_OPEN_ROWS:]), *ending]
    title = f"{len(block.rows) - _OPEN_ROWS:,} more rows"
    return [_grid(block.heads, rows[:_OPEN_ROWS]), _folded(title, rest)]


def _grid(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[_inline(cell) for cell in row] for row in (heads, *rows)]
    cells.insert(1, ["---"] * len(heads))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _bullets(block: Bullets, fold: bool) -> list[str]:
    title = [_line(block.title)] if block.title else []
    if not fold or len(block.items) <= _OPEN_WARNINGS + 1:
        return [*title, _list(block.items)]
    rest = block.items[_OPEN_WARNINGS:]
    folded = _folded(f"{len(rest):,} more", [_list(rest)])
    return [*title, _list(block.items[:_OPEN_WARNINGS]), folded]


def _list(items: Sequence[str]) -> str:
    return "\n".join(f"- {_line(item)}" for item in items)


def _fenced(lines: Sequence[str]) -> str:
    """Set lines as code, inside a fence that is longer than any in them."""
    text = "\n".join(map(printable, lines))
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(longest + 1, 3)
    return f"{fence}\n{text}\n{fence}"


def _line(text: str) -> str:
    """Escape text that starts a line, where it could also open a list or underline a heading."""
    return _OPENS_A_LIST.sub(r"\1\\\2", _inline(text))


def _inline(text: str) -> str:
    pieces = _LINKED.split(printable(text).strip())
    return "".join(
        _code(piece) if place % 2 else _MARKUP.sub(r"\\\g<0>", piece)
        for place, piece in enumerate(pieces)
    )


def _code(word: str) -> str:
    """Set a word as code, apart from what could end the code or a table's cell."""
    pieces = re.findall(r"([\\|`])|([^\\|`]+)", word)
    marks = {"`": "&#96;", "|": "&#124;", "\\": "&#92;"}
    return "".join(marks[mark] if mark else f"`{plain}`" for mark, plain in pieces)
