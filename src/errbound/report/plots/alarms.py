"""The plot of an alarm."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from errbound.arrays import Floats, Ints
from errbound.report.plots.canvas import BLUE, GREY, RED, as_shares, axes, legend


def alarm(
    edges: Ints,
    means: Floats,
    certified: float | None,
    limit: float,
    row: int,
    shares: bool,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean of each stretch of rows, beside the limit and the `row` of the alarm."""
    ax = axes(ax)
    observed = ax.stairs(means, edges, baseline=None, color=BLUE, lw=1.5)
    keys: list[tuple[Artist, str]] = [(observed, "observed")]
    if certified is not None:
        keys.append((ax.axhline(certified, color=GREY, lw=1), "certified"))
    keys.append((ax.axhline(limit, color=RED, ls="--", lw=1), "limit"))
    keys.append((ax.axvline(row, color="black", ls=":", lw=1), "alarm"))
    ax.set_xlabel("row")
    ax.locator_params(nbins=5)
    if shares:
        as_shares(ax.yaxis)
    legend(ax, keys, columns=4)
    return ax
