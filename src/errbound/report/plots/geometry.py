"""Plots of what a class of classifiers can do: its growth function, and a boundary in the plane."""

import math
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.capacity.growth import sauer
from errbound.data import frames
from errbound.data.table import Categories, Table
from errbound.data.vectors import as_vector
from errbound.errors import InputError
from errbound.report.plots import canvas
from errbound.report.plots.canvas import BLUE, GREY, RED, axes, legend, literal
from errbound.wording import counted

_GRID = 160
_MOST_POINTS = 500
_MOST_KEYS = 12


def growth(
    function: int | Callable[[int], int], points: int = 20, *, ax: Axes | None = None
) -> Axes:
    """Draw a growth function against 2^n.

    Parameters
    ----------
    function
        Maps n to a number of labellings, like `capacity.interval_growth`. A whole number stands for
        Sauer's bound at that VC dimension.
    points
        The largest n to draw.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound.report import plots
    >>> plots.growth(3).get_ylabel()
    'labellings'
    """
    sizes = range(1, checks.count("points", points, low=2, high=10_000) + 1)
    name = "growth function" if callable(function) else "Sauer's bound"
    count = function if callable(function) else partial(sauer, dimension=function)
    counts = [count(n) for n in sizes]
    faulty = [n for n, labellings in zip(sizes, counts, strict=True) if not 1 <= labellings <= 2**n]
    if faulty:
        raise InputError(f"a growth function lies from 1 to 2^n; check its value at {faulty[0]}")
    ax = axes(ax)
    (every,) = ax.plot(sizes, sizes, "--", color=GREY)
    marker_size = 3 if points <= 50 else 0
    (curve,) = ax.plot(sizes, [math.log2(c) for c in counts], "o-", color=BLUE, ms=marker_size)
    keys: list[tuple[Artist, str]] = [
        (every, "all 2\N{SUPERSCRIPT LATIN SMALL LETTER N}"),
        (curve, name),
    ]
    shattered = sum(labellings == 2**n for n, labellings in zip(sizes, counts, strict=True))
    if 0 < shattered < points:
        keys.append((ax.axvline(shattered, color=RED, ls=":"), f"VC dimension {shattered}"))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda power, _: f"$2^{{{power:g}}}$"))
    ax.set(xlabel="points", ylabel="labellings")
    legend(ax, keys)
    return ax


def boundary(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Shade the plane by predicted class, over the range of the two numeric columns of `X`.

    Parameters
    ----------
    model
        A fitted classifier, or a function from an array of points to their labels.
    X
        Two numeric columns.
    y
        The true labels. With them, up to 500 evenly spaced rows are drawn too.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound.report import plots
    >>> plots.boundary(lambda X: X[:, 0] > X[:, 1], [[0, 1], [1, 0]]).get_xlabel()
    'x0'
    """
    require_aligned(X=X, y=y)
    table = frames.require_finite(frames.to_table(X))
    columns = [c for c in table.columns.values() if not isinstance(c, Categories)]
    if len(table.columns) != 2 or len(columns) != 2 or any(np.isnan(c).all() for c in columns):
        shape = f"{counted(len(table.columns), 'column')}, {len(columns)} of them numeric"
        raise InputError(f"a boundary is drawn over two columns of numbers, and X has {shape}")
    across, up = np.meshgrid(*map(_span, columns))
    answers = _predict(model, X, table, across.ravel(), up.ravel())
    predicted = _labels(answers, across.size, "predict")
    true = Categories.of([]) if y is None else _labels(y, len(table), "y")
    names = sorted({*predicted.levels, *true.levels}, key=_natural_order)
    colours = list(islice(cycle(canvas.COLOURS), len(names)))
    ax = axes(ax, 5)
    keys: list[tuple[Artist, str]] = []
    shown = np.arange(0, len(true), -(-len(table) // _MOST_POINTS))
    for name, colour, marker in zip(names, colours, cycle(canvas.MARKERS)):
        if name in predicted.levels:
            inside = (
                (predicted.codes == predicted.levels.index(name))
                .reshape(across.shape)
                .astype(float)
            )
            ax.contourf(across, up, inside, [0.5, 1.5], colors=[colour], alpha=0.16)
            if not inside.all():
                ax.contour(across, up, inside, [0.5], colors="#333333", linewidths=0.8)
        rows = shown[true.codes[shown] == (*true.levels, name).index(name)]
        style: dict[str, Any] = {"ls": "", "marker": marker, "ms": 3.5, "mew": 0, "color": colour}
        keys.append((ax.plot(columns[0][rows], columns[1][rows], **style)[0], name))
    for label, name in zip((ax.xaxis.label, ax.yaxis.label), table.columns, strict=True):
        literal(label, name, 40)
    if len(keys) <= _MOST_KEYS:
        legend(ax, keys, max(1, 40 // (max(map(len, names)) + 6)))
    return ax


def _natural_order(name: str) -> tuple[int, str]:
    """Sort words first, and then whole numbers by their size."""
    return len(name) if name.isdigit() else 0, name


def _span(column: Floats) -> Floats:
    low, high = np.nanmin(column), np.nanmax(column)
    margin = 0.05 * (high - low) or 0.05 * abs(low) or 1
    return np.linspace(low - margin, high + margin, _GRID)


def _predict(model: Any, X: Any, table: Table, *coordinates: Floats) -> Any:
    """Give an estimator the grid in the form that X has, so that it finds its columns."""
    points: Any = np.column_stack(coordinates)
    if not hasattr(model, "predict"):
        if not callable(model):
            raise InputError(f"a {type(model).__name__} cannot predict; pass a fitted classifier")
        return model(points)
    if frames.column_names(X):
        points = type(X)(dict(zip(table.columns, coordinates, strict=True)))
    return model.predict(points)


def _labels(values: Any, rows: int, name: str) -> Categories:
    given = isinstance(values, Categories)
    labels: Categories = values if given else frames.to_categories(as_vector(values, name, rows))
    return labels.renamed(lambda text: text.removesuffix(".0"))
