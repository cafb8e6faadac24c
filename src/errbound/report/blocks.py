"""The tree of a report: what a result says, before it is laid out.

`text`, `markdown`, `page` and `notebook` each render it. Every string in it is plain text, which
the renderer escapes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from errbound.guarantee.certificate import Certificate

# The first branch passes over quoted names, which are the user's.
_GROUP = re.compile(r"""(?<!\w)(['"]).*?\1|\b[Gg]roup(?=s?\b)""")
_AS_ITEM = {"group": "item", "Group": "Item"}


class Facts(Struct, frozen=True):
    """Figures, each with its name. A row without a name continues the one above."""

    rows: Sequence[tuple[str, str]]


class Bullets(Struct, frozen=True):
    items: Sequence[str]
    title: str = ""
    warning: bool = False


class TableBlock(Struct, frozen=True):
    """A table whose first column names the row.

    A page folds away the rows past `most`. The terminal and Markdown leave them out only if
    `to_see_all` says how to get them.
    """

    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[bool] = ()
    most: int = 30
    slim: bool = False  # it fits a phone, although it has more than three columns
    numeric: bool = False  # the terminal aligns its cells to the right
    to_see_all: str = ""

    def shortened(self) -> tuple[Sequence[Sequence[str]], str]:
        """Return the rows to print, and a line on those that are left out, or else ""."""
        left_out = len(self.rows) - self.most
        if not self.to_see_all or left_out <= 0:
            return self.rows, ""
        return self.rows[: self.most], f"and {left_out:,} more; {self.to_see_all}"


class Code(Struct, frozen=True):
    lines: Sequence[str]


class Picture(Struct, frozen=True):
    """A plot, which only a page shows. `draw` is then called, with `ax` as a keyword."""

    draw: Callable[..., Any]
    caption: str
    height: float = 3.0  # in inches


def plot(name: str, *arguments: Any) -> Callable[..., None]:
    """Return a function that draws one of `report.plots`, and only then loads Matplotlib."""

    def draw(ax: Any) -> None:
        from errbound.report import plots

        getattr(plots, name)(*arguments, ax=ax)

    return draw


Written = str | Facts | Bullets | TableBlock | Code
Simple = Written | Picture


class Beside(Struct, frozen=True):
    """Blocks in two columns, where the screen is wide enough."""

    blocks: Sequence[Simple]


Block = Simple | Beside


def without_pictures(blocks: Sequence[Block]) -> Iterator[Written]:
    """Yield the blocks in one column, but for pictures and empty lists."""
    for block in blocks:
        if isinstance(block, Beside):
            yield from without_pictures(block.blocks)
        elif isinstance(block, Bullets):
            if block.items:
                yield block
        elif not isinstance(block, Picture):
            yield block


class Section(Struct, frozen=True):
    """Blocks under a title.

    A "summary" is always shown. The terminal leaves out the other levels, and Markdown and
    notebooks fold them. A page shows all three, with the "appendix" last.
    """

    title: str
    blocks: Sequence[Block]
    level: Literal["summary", "detail", "appendix"] = "detail"


def shown_assumptions(certificate: Certificate) -> Sequence[str]:
    """Return a certificate's assumptions, with its groups called items if that is what they are."""
    if not certificate.groups_are_items:
        return certificate.assumptions

    def as_item(match: re.Match[str]) -> str:
        return _AS_ITEM.get(match[0], match[0])

    return [_GROUP.sub(as_item, line) for line in certificate.assumptions]


@dataclass(frozen=True)
class Report:
    """What a result has to say: its verdict, the figures behind it, and what to do next."""

    kind: str
    headline: str
    certificates: Sequence[Certificate] = ()  # the first is the one in the headline
    notices: Sequence[str] = ()
    opening: Sequence[Block] = ()
    sections: Sequence[Section] = ()
    further: Sequence[Certificate] = ()  # bounds by class, from a delta of their own
    segments: Sequence[Certificate] = ()  # bounds by segment, from a third delta
    spending: Sequence[Block] = ()  # how delta was spent, if the page's usual account will not do
    gated: Sequence[Certificate] = ()  # that a requirement applies to; by default the first
    needs_model: bool = False  # a recount takes the model's file
    record: Callable[[], dict[str, Any]] | None = None  # gives the JSON, if it has a verdict

    @property
    def assumptions(self) -> Bullets:
        lines = (
            line for certificate in self.certificates for line in shown_assumptions(certificate)
        )
        return Bullets(list(dict.fromkeys(lines)), "Assumes:")

    @property
    def warnings(self) -> Bullets:
        return Bullets(list(dict.fromkeys(self.notices)), "Notices:", warning=True)

    @property
    def summary(self) -> list[Section]:
        return [section for section in self.sections if section.level == "summary"]

    @property
    def details(self) -> list[Section]:
        return [section for section in self.sections if section.level == "detail"]

    @property
    def appendix(self) -> list[Section]:
        sections = [section for section in self.sections if section.level == "appendix"]
        if self.spending:
            sections.append(Section("How delta was spent", self.spending, "appendix"))
        return sections
