"""The plot of a selection's race."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from errbound.report.plots.canvas import BLUE, COLOURS, GREY, STAR, as_shares, axes, legend, literal
from errbound.report.views import RaceView

_FIRST_DRAWN = 8  # earlier means are noise, and would set the scale
_MOST_NAMED = 5
_MOST_POINTS = 120


def race(view: RaceView, *, ax: Axes | None = None) -> Axes:
    """Draw each candidate's mean so far, up to where its calls stopped."""
    ax = axes(ax)
    others = [name for name in view.means if name != view.winner]
    others.sort(key=lambda name: -len(view.means[name]))
    named = [view.winner, *others] if len(others) <= _MOST_NAMED else [view.winner]
    colours = dict(zip(named, COLOURS, strict=False))
    keys: list[tuple[Artist, str]] = []
    for name in [view.winner, *others]:
        means = view.means[name]
        first = _FIRST_DRAWN if len(means) > _FIRST_DRAWN else 1
        units = np.unique(np.geomspace(first, len(means), _MOST_POINTS).round().astype(int))
        colour = colours.get(name, GREY)
        alpha = 1.0 if name in colours else 0.35
        (line,) = ax.plot(units, means[units - 1], color=colour, lw=1, alpha=alpha)
        if name == view.winner:
            line.set(color=BLUE, linewidth=2, zorder=3)
            ax.plot(len(means), means[-1], clip_on=False, zorder=4, **STAR)
        else:
            ax.plot(len(means), means[-1], "x", color=colour, ms=5, alpha=alpha)
        if name in colours:
            keys.append((line, name))
        elif name == others[0]:
            keys.append((line, f"{len(others):,} others"))
    ax.set_xscale("log")
    ax.set_xlim(right=view.planned * 1.1)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    literal(ax.xaxis.label, f"{view.units} scored, of {view.planned:,}")
    literal(ax.yaxis.label, f"mean {view.quantity} so far")
    if view.shares:
        as_shares(ax.yaxis)
    legend(ax, keys)
    return ax
