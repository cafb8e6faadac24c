"""Plots of estimates on the certifying rows, for classifiers, regressors and rerankers."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from errbound.arrays import Floats, Ints
from errbound.errors import InputError
from errbound.report.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    RED,
    STAR,
    as_shares,
    axes,
    legend,
    literal,
    name_ticks,
)
from errbound.report.views import Curve, Dependence, IntervalView, Series

MOST_POINTS = 1500
_MOST_BANDS = 10
_ROWS_IN_A_BAND = 25


def importances(series: Series, *, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    places = range(len(series.values))
    ax.barh(places, list(series.values.values()), 0.6, color=BLUE)
    name_ticks(ax.yaxis, places, list(series.values), 24)
    ax.set(ylim=(len(places) - 0.4, -0.6), xlabel=f"estimated {series.name}")
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    return ax


def dependence(view: Dependence, span: tuple[float, float], *, ax: Axes | None = None) -> Axes:
    """Draw a line along numbers or dates, and a point for each category. `span` is the y axis."""
    ax = axes(ax)
    categorical = view.values.dtype.kind == "O"
    x = np.arange(len(view.values)) if categorical else view.values
    keys: list[tuple[Artist, str]] = []
    for (name, y), colour, marker in zip(view.lines.items(), COLOURS, MARKERS, strict=False):
        style, size = ("", 6) if categorical else ("-", 3)
        keys.append((ax.plot(x, y, ls=style, marker=marker, ms=size, color=colour)[0], name))
    if categorical:
        names = ["(missing)" if value is None else value for value in view.values]
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor", "size": "small"}
        name_ticks(ax.xaxis, x.tolist(), names, 14, **slant)
        ax.set_xlim(-0.5, len(x) - 0.5)
    elif view.values.dtype.kind == "M":
        dates = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(dates)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    else:
        ax.locator_params(axis="x", nbins=5)
    literal(ax.xaxis.label, view.column, 44)
    literal(ax.yaxis.label, keys[0][1] if len(keys) == 1 else "probability", 26)
    ax.update_datalim([(0, end) for end in span], updatex=False)
    ax.autoscale_view()
    ax.locator_params(axis="y", nbins=4)
    if view.shares:
        as_shares(ax.yaxis)
    if len(keys) > 1:
        legend(ax, keys)
    return ax


def through_time(series: Series, *, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    places = range(len(series.values))
    ax.plot(places, list(series.values.values()), "o-", color=BLUE, ms=4, clip_on=False)
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor", "size": "small"}
    name_ticks(ax.xaxis, places, list(series.values), 20, **slant)
    literal(ax.yaxis.label, f"estimated {series.name}", 34)
    ax.set_ylim(bottom=min([0, *series.values.values()]))
    ax.locator_params(axis="y", nbins=5)
    if series.shares:
        as_shares(ax.yaxis)
    return ax


def trade_off(curve: Curve, *, ax: Axes | None = None) -> Axes:
    ax = _framed(curve, ax)
    keys: list[tuple[Artist, str]] = [(ax.plot(curve.x, curve.y, color=BLUE)[0], "estimated")]
    if curve.chosen:
        keys.append((ax.plot(*curve.chosen, clip_on=False, **STAR)[0], "this model"))
    ax.set_ylim(bottom=0)
    ax.set_xlim(right=min(ax.get_xlim()[1], 1.005))
    legend(ax, keys)
    return ax


def calibration(curve: Curve, *, ax: Axes | None = None) -> Axes:
    ax = _framed(curve, ax)
    ends = [min(*curve.x, *curve.y), max(*curve.x, *curve.y)]
    (ideal,) = ax.plot(ends, ends, ":", color=GREY)
    (seen,) = ax.plot(curve.x, curve.y, "o-", color=BLUE, ms=4)
    legend(ax, [(seen, "estimated"), (ideal, "calibrated")])
    return ax


def _framed(curve: Curve, ax: Axes | None) -> Axes:
    ax = axes(ax)
    literal(ax.xaxis.label, curve.across, 44)
    literal(ax.yaxis.label, curve.up, 34)
    ax.locator_params(nbins=5)
    as_shares(ax.xaxis)
    if curve.shares:
        as_shares(ax.yaxis)
    return ax


def predicted_against_true(view: IntervalView, *, ax: Axes | None = None) -> Axes:
    """Draw the first rows, which are in random order, and mark those outside their intervals."""
    ax = axes(ax)
    some = IntervalView(*(column[:MOST_POINTS] for column in view))
    keys = [
        (ax.plot(some.prediction[rows], some.truth[rows], style, color=colour, ms=size)[0], name)
        for name, rows, style, colour, size in (
            ("in its interval", some.covered, ".", BLUE, 3),
            ("outside", ~some.covered, "x", RED, 4),
        )
    ]
    ends = [some.prediction.min(), some.prediction.max()]
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    ax.set(xlabel="predicted", ylabel="true")
    ax.locator_params(nbins=5)
    legend(ax, keys)
    return ax


def widths(view: IntervalView, *, ax: Axes | None = None) -> Axes:
    """Draw the intervals' mean width along the predictions."""
    ax = axes(ax)
    width = view.upper - view.lower
    line = ax.plot(*_along(view, width), "o-", color=BLUE, ms=4)[0]
    mean = ax.axhline(float(width.mean()), color=GREY, linestyle=":")
    ax.set(xlabel="predicted", ylabel="mean width", ylim=(0, None))
    ax.locator_params(nbins=5)
    legend(ax, [(line, "in each band"), (mean, "over all rows")])
    return ax


def coverages(view: IntervalView, share: float | None, *, ax: Axes | None = None) -> Axes:
    """Draw the share of rows covered along the predictions, beside a certified `share`."""
    ax = axes(ax)
    middles, shares = _along(view, view.covered * 1.0)
    line = ax.plot(middles, shares, "o-", color=BLUE, ms=4, clip_on=False)[0]
    level = float(view.covered.mean()) if share is None else share
    rule = ax.axhline(level, color=RED, linestyle=":")
    ax.set(xlabel="predicted", ylabel="covered", ylim=(max(min(*shares, level) - 0.1, 0), 1))
    ax.locator_params(nbins=5)
    as_shares(ax.yaxis)
    legend(
        ax,
        [(line, "in each band"), (rule, "over all rows" if share is None else "certified overall")],
    )
    return ax


def _along(view: IntervalView, values: Floats) -> tuple[list[float], list[float]]:
    """Return the mean prediction and the mean of `values`, in bands of equally many rows."""
    count = min(max(len(values) // _ROWS_IN_A_BAND, 1), _MOST_BANDS)
    bands: list[Ints] = np.array_split(np.argsort(view.prediction, kind="stable"), count)
    return [view.prediction[b].mean() for b in bands], [values[b].mean() for b in bands]


def margin_loss(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the share of the certifying lists whose margin is below gamma. It is no bound.

    Parameters
    ----------
    model
        A fitted `CertifiedReranker`.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound import CertifiedReranker
    >>> from errbound.report import plots
    >>> from errbound.simulate import PlantedLists
    >>> source = PlantedLists([2, -1])
    >>> model = CertifiedReranker().fit(source.as_lists(*source.sample(300)))
    >>> plots.margin_loss(model).get_ylabel()
    'margin loss'
    """
    curve = getattr(model, "margins_", model)
    if not hasattr(curve, "gammas"):
        raise InputError(f"this {type(model).__name__} has no lists; pass a fitted reranker")
    ax = axes(ax)
    ax.plot(curve.gammas, curve.losses, color=BLUE)
    ax.set(xlabel="gamma", ylabel="margin loss", xlim=0, ylim=0)
    as_shares(ax.yaxis)
    return ax
