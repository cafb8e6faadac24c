"""Filling the HTML templates, for pages and notebooks alike."""

import base64
import io
import warnings
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from errbound.report.blocks import Picture
from errbound.wording import printable

_WIDTH = 4.3  # inches: a column of the page, and still legible when shrunk to a phone
_STYLE = {
    "svg.fonttype": "none",  # so the browser's fonts draw any script
    "svg.hashsalt": "errbound",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica", "Arial"],
}


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("errbound.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "drawn": _drawn}
    return environment


def _visible(value: object) -> object:
    """Spell out control characters, which could hide or reorder the text around them."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _drawn(picture: Picture) -> str:
    """Return an SVG image as a data address. It ignores the user's style and leaves it alone."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_WIDTH, picture.height), layout="constrained")
        image = io.BytesIO()
        picture.draw(ax=figure.subplots())
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(image, format="svg", metadata=blank)
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
