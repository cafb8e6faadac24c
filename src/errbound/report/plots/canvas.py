"""What the plots share: the axes, the colours, the key and the lettering.

Users' text is never typeset as mathematics, and never drawn as empty boxes.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from errbound.wording import printable, shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes differ too, for print.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
GREY = "#767676"
COLOURS = (BLUE, RED, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY)
MARKERS = "os^Dv<>PX"

STAR: dict[str, Any] = {"ls": "", "marker": "*", "ms": 14, "mfc": "#f0c000", "mec": "black"}


def axes(ax: Axes | None, height: float = 4.0) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(6.4, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 3) -> None:
    """Put the key above the axes, where it hides nothing."""
    key = ax.legend(
        [handle for handle, _ in entries],
        ["?"] * len(entries),  # a label that starts with an underscore would be dropped
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0.2,
        borderpad=0,
        columnspacing=1.1,
        handlelength=1.4,
        handletextpad=0.4,
    )
    for text, (_, label) in zip(key.get_texts(), entries, strict=True):
        literal(text, label, 40)


def as_shares(axis: Axis) -> None:
    """Write ticks as percentages."""
    axis.set_major_formatter(_Percent(1))


class _Percent(PercentFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(f"{round(100 * x, 12) + 0:g}{self.symbol}")


def literal(artist: Text, text: object, most: int = 60) -> Text:
    """Make `artist` show the text as it stands, in at most `most` characters."""
    (shown,), style = _typeset([text], most)
    artist.set(text=shown, **style)
    return artist


def name_ticks(
    axis: Axis, places: Sequence[float], names: Sequence[object], most: int = 60, **style: Any
) -> None:
    shown, lettering = _typeset(names, most)
    axis.set_ticks(places, shown, **lettering, **style)


def _typeset(texts: Sequence[object], most: int) -> tuple[list[str], dict[str, Any]]:
    """Borrow installed fonts for what the user's own lack. What none has is written as an escape.

    Dollars are escaped, because ticks lose the flag that turns mathtext off when made anew.
    """
    plain = [printable(str(text)) for text in texts]
    families = list(rcParams["font.family"])
    lacking = {ord(character) for text in plain for character in text if not character.isascii()}
    if rcParams["svg.fonttype"] == "none":  # the viewer draws the text, with fonts of its own
        lacking.clear()
    if lacking:
        for family in families:
            lacking -= _glyphs(font_manager.findfont(FontProperties(family=[family])))
        for family, path in _installed():
            if not lacking:
                break
            if lacking & _glyphs(path):
                families.append(family)
                lacking -= _glyphs(path)
    escapes = {code: ascii(chr(code))[1:-1] for code in lacking}
    shown = [shortened(text.translate(escapes), most).replace("$", r"\$") for text in plain]
    return shown, {"parse_math": True, "usetex": False, "fontfamily": families}


def _installed() -> list[tuple[str, str]]:
    """Return each upright family with its file. Last Resort has a box for every character."""
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    regular = {font.name: font.fname for font in upright if font.weight in (400, "normal")}
    return sorted(pair for pair in regular.items() if "lastresort" not in _bare(pair[0]))


def _bare(name: str) -> str:
    return name.lower().replace(" ", "")


@cache
def _glyphs(path: str) -> frozenset[int]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(code for code in font.get_charmap() if code > 127)
