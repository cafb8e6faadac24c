"""A report for the terminal. Nothing here is markup, so users' text stays text."""

import textwrap
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context, Decimal

from errbound.guarantee.certificate import UNBOUNDED, Certificate
from errbound.report.blocks import Block, Bullets, Code, Facts, Report, Written, without_pictures
from errbound.wording import printable

_WIDTH = 100


def as_text(report: Report, full: bool = False) -> str:
    """Lay out a report, with its details if `full`. Its notices belong on stderr, and not here."""
    sections = report.summary
    if full:
        sections += [*report.details, *report.appendix]
    parts = [printable(report.headline), *_paragraphs(report.opening, indent="")]
    for section in sections:
        paragraphs = _paragraphs(section.blocks, indent="  ")
        if paragraphs:
            parts += [f"{printable(section.title)}:\n{paragraphs[0]}", *paragraphs[1:]]
    parts += _paragraphs([report.assumptions], indent="")
    return "\n\n".join(parts)


def _paragraphs(blocks: Sequence[Block], indent: str) -> list[str]:
    return ["\n".join(_lines(block, indent)) for block in without_pictures(blocks)]


def _lines(block: Written, indent: str) -> list[str]:
    if isinstance(block, str):
        return [_wrapped(block, indent, indent)]
    if isinstance(block, Facts):
        return facts(block.rows)
    if isinstance(block, Code):
        return [f"  {printable(line)}" for line in block.lines]
    if isinstance(block, Bullets):
        items = [_wrapped(item, "  - ", "    ") for item in block.items]
        return [indent + printable(block.title), *items] if block.title else items
    rows, left_out = block.shortened()
    lines = table([block.heads, *rows], right=block.numeric)
    if left_out:
        lines.append(f"  {left_out}")
    return lines


def _wrapped(text: str, first_indent: str, indent: str) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, first_indent, indent, break_on_hyphens=False)
    return wrapper.fill(printable(text))


def chance(*deltas: float) -> str:
    """Write the sum of some deltas as a percentage, to four digits and never below it."""
    digits = Context(4, ROUND_CEILING)
    total = Decimal(0)
    for delta in deltas:
        total = digits.add(total, Decimal(repr(float(delta))))
    value = (100 * min(total, Decimal(1))).normalize()
    return f"{value:f}%" if value.adjusted() > -7 else f"{value:e}%"


def significant(value: float) -> str:
    """Write four significant digits, with no exponent unless it is extreme."""
    rounded = Context(4).create_decimal(value)
    return f"{rounded:,f}" if abs(rounded.adjusted()) < 12 else f"{rounded:g}"


def observed_in(certificate: Certificate) -> str:
    if certificate.required is not None:
        return "sealed"
    return as_observed(certificate, certificate.observed) if certificate.n else "none"


def as_observed(certificate: Certificate, mean: float) -> str:
    """Write a mean. Where values of both signs cancel, what their rounding leaves is 0."""
    low, high = certificate.range
    is_bounded = UNBOUNDED[0] < low and high < UNBOUNDED[1]
    cancels = is_bounded and low < 0 < high and abs(mean) < 1e-15 * (high - low)
    return certificate.figure(0.0 if cancels else mean)


def interval_of(certificate: Certificate) -> str:
    lower = certificate.figure(certificate.lower, "down")
    return f"{lower} to {certificate.figure(certificate.upper, 'up')}"


def table(rows: Sequence[Sequence[str]], right: bool = False, between: str = "  ") -> list[str]:
    """Align the columns, also where characters are wide. `right` is for all but the first."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    lines = []
    for row in cells:
        padded = []
        for place, cell in enumerate(row):
            gap = " " * (widths[place] - cell_len(cell))
            padded.append(gap + cell if right and place else cell + gap)
        lines.append(f"  {between.join(padded)}".rstrip())
    return lines


def facts(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = max(len(printable(name)) for name, _ in rows)
    return [f"  {printable(name):<{width}}  {printable(value)}" for name, value in rows]


def bullets(title: str, items: Iterable[str]) -> list[str]:
    """Return a list's lines after a blank one, or nothing if it is empty."""
    block = Bullets(list(items), title)
    return ["", *_lines(block, indent="")] if block.items else []
