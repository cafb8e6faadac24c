"""Plots of how a classifier did on the rows that certified it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from errbound.errors import InputError
from errbound.guarantee.breakdown import Breakdown
from errbound.report.plots.canvas import BLUE, RED, as_shares, axes, legend, name_ticks
from errbound.report.views import Margins

_MOST_WRITTEN = 10
_MOST_NAMED = 26


def confusion(breakdown: Breakdown, *, ax: Axes | None = None) -> Axes:
    """Draw the confusion matrix, shaded by the share of each true class. Counts are no bounds.

    Parameters
    ----------
    breakdown
        What `certify_classes` returns.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from errbound import CertifiedClassifier, certify_classes
    >>> from errbound.report import plots
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> plots.confusion(certify_classes(model, X, y)).get_ylabel()
    'true class'
    """
    ax = axes(ax, 5.5)
    counts = breakdown.counts
    size = len(breakdown.classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="none")
    if size <= _MOST_WRITTEN:
        for (true, predicted), count in np.ndenumerate(counts):
            colour = "white" if shares[true, predicted] > 0.4 else "black"
            style: dict[str, Any] = {"color": colour, "size": "medium" if size < 6 else "x-small"}
            ax.text(predicted, true, _brief(int(count), size), ha="center", va="center", **style)
    else:
        bar = ax.figure.colorbar(image, ax=ax, shrink=0.7, ticks=[0, 0.05, 0.25, 0.5, 1])
        as_shares(bar.ax.yaxis)
    named = range(0, size, -(-size // _MOST_NAMED))
    names = [breakdown.classes[place] for place in named]
    widest = max(map(cell_len, names))
    upright = widest > 1 and widest * len(names) > 28
    name_ticks(ax.xaxis, named, names, 20, rotation=90 if upright else 0, size="small")
    name_ticks(ax.yaxis, named, names, 20, size="small")
    ax.spines[:].set_visible(True)
    ax.set(xlabel="predicted class", ylabel="true class")
    return ax


def _brief(count: int, classes: int) -> str:
    if count < 1000 or (classes < 6 and count < 100_000):
        return f"{count:,}"
    scale, suffix = (1e3, "k") if count < 995_000 else (1e6, "M")
    return f"{float(f'{count / scale:.2g}'):g}{suffix}"


def margins(model: Any, X: Any, y: Any, groups: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw by how much the true class leads its best rival, on the rows that certified `model`.

    Parameters
    ----------
    model
        A fitted `CertifiedClassifier`.
    X, y, groups
        The data that it was fitted to.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from errbound import CertifiedClassifier
    >>> from errbound.report import plots
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> plots.margins(model, X, y).has_data()
    True
    """
    if not hasattr(model, "margins"):
        raise InputError(f"this needs a CertifiedClassifier, not a {type(model).__name__}")
    return histogram(model.margins(X, y, groups), ax=ax)


def histogram(rows: Margins, *, ax: Axes | None = None) -> Axes:
    """Draw the margins, with the rows that were wrong in another colour."""
    ax = axes(ax)
    widest = float(np.abs(rows.values).max()) or 1.0
    edges = np.linspace(-widest, widest, 31)
    right = np.histogram(rows.values[~rows.wrong], edges)[0]
    wrong = np.histogram(rows.values[rows.wrong], edges)[0]
    errors = ax.stairs(wrong, edges, fill=True, color=RED)
    rest = ax.stairs(wrong + right, edges, baseline=wrong, fill=True, color=BLUE)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(xlabel=f"margin ({rows.measure})", ylabel="rows")
    legend(ax, [(errors, f"wrong ({wrong.sum():,})"), (rest, f"right ({right.sum():,})")])
    return ax
