"""Plots of the rungs that a model was chosen from."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from errbound.data.rungs import Rung, comparable
from errbound.errors import InputError
from errbound.report.plots import canvas
from errbound.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    STAR,
    as_shares,
    axes,
    legend,
    literal,
    name_ticks,
)
from errbound.report.views import LadderView
from errbound.wording import quoted, suggestion

_MOST_TICKS = 6


def _view(model: Any) -> LadderView:
    if not isinstance(model, LadderView) and not hasattr(model, "ladder_view"):
        raise InputError(
            f"this {type(model).__name__} has no candidates; pass a fitted errbound model"
        )
    return model if isinstance(model, LadderView) else model.ladder_view()


def ladder(model: Any, family: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw fit, penalty and their sum along one family's ladder, by default the winner's.

    The default learner has no penalty, since it scores out of sample. For it, all families are
    drawn together, with the members of the mixture marked. Rungs that were only screened, on
    other rows, are left out: their scores cannot be compared with the rest.

    Parameters
    ----------
    model
        A fitted model or search.
    family
        The one family to draw.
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
    >>> model = CertifiedClassifier(family="tree", criterion="mdl").fit(X, y)
    >>> plots.ladder(model).get_ylabel().startswith("bits")
    True
    """
    rungs, criterion, unit, titles = _view(model)
    families = list(dict.fromkeys(rung.family for rung in rungs))
    if not rungs:
        raise InputError("no candidate of the model has a score, so there is nothing to draw")
    if family is not None and family not in families:
        raise InputError(
            f"the candidates have no family {quoted(family)}; {suggestion(family, families)}"
        )
    if criterion == "auto":
        return _mixture([rung for rung in rungs if family in (None, rung.family)], titles, axes(ax))
    family = family or max(rungs, key=lambda rung: rung.weight).family
    ax = _fit_and_penalty([rung for rung in rungs if rung.family == family], axes(ax))
    if family in titles:
        literal(ax.xaxis.label, titles[family])
    ax.set_ylabel(unit)
    if not unit.startswith("bits"):
        as_shares(ax.yaxis)
    return ax


def _fit_and_penalty(rungs: Sequence[Rung], ax: Axes) -> Axes:
    """Draw one ladder, and name a few of its rungs: always the best."""
    size = 4 if len(rungs) < 16 else 2
    scores = _column(rungs, "score")
    keys: list[tuple[Artist, str]] = []
    parts = (("fit", "o--", BLUE), ("penalty", "^:", RED)) if rungs[0].fit is not None else ()
    for name, style, colour in parts:
        keys.append((ax.plot(_column(rungs, name), style, color=colour, ms=size)[0], name))
    keys.append((ax.plot(scores, "s-", color="black", ms=size)[0], "sum" if parts else "score"))
    best = max(range(len(rungs)), key=lambda place: (rungs[place].weight, -scores[place]))
    if rungs[best].weight:
        keys.append((ax.plot(best, scores[best], **STAR)[0], "chosen"))
    step = -(-len(rungs) // _MOST_TICKS)
    named = range(best % step, len(rungs), step)
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor", "size": "small"}
    name_ticks(ax.xaxis, named, [rungs[place].name for place in named], 28, **slant)
    if parts:
        ax.axhline(0, color=GREY, linewidth=0.5)
    legend(ax, keys, 4)
    return ax


def _mixture(rungs: Sequence[Rung], titles: Mapping[str, str], ax: Axes) -> Axes:
    rungs = comparable(rungs)
    families = list(dict.fromkeys(rung.family for rung in rungs))
    styles: dict[str, dict[str, Any]] = {
        "candidate": {"ls": "", "marker": "o", "ms": 5, "mfc": "none", "color": BLUE},
        "in the model": STAR | {"ms": 12},
    }
    keys: list[tuple[Artist, str]] = []
    kinds = {
        "candidate": [rung for rung in rungs if not rung.weight],
        "in the model": [rung for rung in rungs if rung.weight],
    }
    for name, drawn in kinds.items():
        if drawn:
            places = [families.index(rung.family) for rung in drawn]
            keys.insert(0, (ax.plot(_column(drawn, "score"), places, **styles[name])[0], name))
    name_ticks(ax.yaxis, range(len(families)), [titles.get(f, f) for f in families], size="small")
    ax.set(ylim=(len(families) - 0.5, -0.5), xlabel="out-of-sample bits a label")
    ax.grid(axis="x", alpha=0.25)
    ax.locator_params(axis="x", nbins=4)
    legend(ax, keys, 2)
    return ax


def bits(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each rung's model bits against its data bits, for a model chosen by "mdl".

    Parameters
    ----------
    model
        A model fitted with `criterion="mdl"`.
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
    >>> model = CertifiedClassifier(family="tree", criterion="mdl").fit(X, y)
    >>> plots.bits(model).get_xlabel()
    'model bits a label'
    """
    rungs, criterion, *_ = _view(model)
    if criterion != "mdl" or not rungs:
        raise InputError("only two-part codes have model and data bits; fit with criterion='mdl'")
    ax = axes(ax)
    keys: list[tuple[Artist, str]] = []
    families = dict.fromkeys(rung.family for rung in rungs)
    for family, colour, marker in zip(families, cycle(canvas.COLOURS), cycle(canvas.MARKERS)):
        drawn = [rung for rung in rungs if rung.family == family]
        style: dict[str, Any] = {"ls": "", "marker": marker, "ms": 4, "mfc": "none", "mec": colour}
        (points,) = ax.plot(_column(drawn, "penalty"), _column(drawn, "fit"), **style)
        keys.append((points, family))
    best = max(rungs, key=lambda rung: rung.weight)
    total = float(best.score or 0)
    level = Line2D([0, total], [total, 0], color=GREY, linestyle=":")
    ax.add_line(level)
    (star,) = ax.plot(_column([best], "penalty"), _column([best], "fit"), **STAR)
    ax.set(xlabel="model bits a label", ylabel="data bits a label", xlim=0, ylim=0)
    legend(ax, [*keys, (star, "chosen"), (level, "same total")], 3)
    return ax


def _column(rungs: Sequence[Rung], name: str) -> Any:
    return np.array([getattr(rung, name) for rung in rungs], dtype=float)
