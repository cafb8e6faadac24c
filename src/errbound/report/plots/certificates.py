"""Plots of certificates: their intervals, their delta, and what more labels would do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from errbound.errors import InputError
from errbound.guarantee.certificate import UNBOUNDED, Certificate
from errbound.guarantee.claims import evidence_of
from errbound.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    as_shares,
    axes,
    legend,
    literal,
    name_ticks,
)
from errbound.wording import confidence

_BESIDE = 14  # characters of a name that fit beside its bar; a longer one goes above


def intervals(
    certificates: Certificate | Sequence[Certificate] | Mapping[str, Certificate],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the values that each certificate leaves possible, and the value observed.

    Parameters
    ----------
    certificates
        One, a list, or a mapping from names to them.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound import certify_counts
    >>> from errbound.report import plots
    >>> old, new = certify_counts(errors=9, rows=100), certify_counts(errors=3, rows=100)
    >>> ax = plots.intervals({"old": old, "new": new})
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['old', 'new']
    """
    if isinstance(certificates, Certificate):
        certificates = [certificates]
    if isinstance(certificates, Mapping):
        names = list(certificates)
        drawn = list(certificates.values())
    else:
        names = [c.title for c in certificates]
        drawn = list(certificates)
    if not drawn:
        raise InputError("there is no certificate to draw; give at least one")
    ax = _bars(names, drawn, [BLUE] * len(drawn), ax)
    keys = [(_swatch(BLUE), "certified range"), _dot()]
    if len(drawn) == 1 and drawn[0].guessing is not None:
        keys.append((ax.axvline(drawn[0].guessing, color=RED, linestyle=":"), "guessing"))
    legend(ax, keys)
    return ax


def leaderboard(comparison: Any, most: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw the simultaneous intervals of the first `most` models, marking who may be the best.

    Parameters
    ----------
    comparison
        What `compare` returns.
    most
        How many models to draw, from the best down.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound import compare
    >>> from errbound.report import plots
    >>> result = compare({"old": [True] * 20 + [False] * 80, "new": [False] * 100})
    >>> [label.get_text() for label in plots.leaderboard(result).get_yticklabels()]
    ['new', 'old']
    """
    shown = comparison.standings[: max(most, 1)]
    colours = [BLUE if standing.may_be_best else "#b5b5b5" for standing in shown]
    ax = _bars([s.name for s in shown], [s.certificate for s in shown], colours, ax)
    kinds = {BLUE: "may be the best" if comparison.best is None else "the best"}
    keys = [(_swatch(c), kinds.get(c, "ruled out")) for c in dict.fromkeys(colours)]
    legend(ax, [*keys, _dot()])
    return ax


def _bars(
    names: Sequence[str], drawn: Sequence[Certificate], colours: Sequence[str], ax: Axes | None
) -> Axes:
    ax = axes(ax, 1.3 + 0.32 * len(drawn))
    places = range(len(drawn))
    lowers, uppers = np.array([[c.lower, c.upper] for c in drawn]).T
    if any(c.range == UNBOUNDED for c in drawn):  # a side with no end runs off the picture
        shown = np.array([*lowers, *uppers, *(c.observed for c in drawn)])
        shown = shown[np.abs(shown) < UNBOUNDED[1]]
        room = np.ptp(shown) / 2 or np.abs(shown).max() / 10 or 1
        window = shown.min() - room, shown.max() + room
        lowers, uppers = np.clip([lowers, uppers], *window)
        ax.set_xlim(*window)
    ax.hlines(places, lowers, uppers, colors=colours, linewidth=6, capstyle="butt")
    seen = [place for place in places if drawn[place].n]
    ax.plot([drawn[place].observed for place in seen], seen, **_DOT)
    if len(names) == 1:
        ax.set(yticks=[], ylim=(1, -1))
    elif all(cell_len(str(name)) <= _BESIDE for name in names):
        name_ticks(ax.yaxis, places, names)
        ax.set_ylim(len(drawn) - 0.4, -0.6)
    else:
        where = ax.get_yaxis_transform()
        for place, name in enumerate(names):
            label = ax.annotate("", (0, place), (0, 5), where, "offset points", size="small")
            literal(label, name, 52).set_in_layout(False)
        ax.set(yticks=[], ylim=(len(drawn) - 0.6, -0.8))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", alpha=0.25)
    ax.set_axisbelow(True)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if all(c.is_share for c in drawn):
        as_shares(ax.xaxis)
    quantities = {c.quantity for c in drawn}
    levels = {c.delta for c in drawn}
    units = {c.measure for c in drawn}
    what = quantities.pop() if len(quantities) == 1 else "value"
    if len(units) == 1 and units.isdisjoint(("", "%")):
        what += f" in {units.pop()}"
    sure = f", with {confidence(levels.pop())} confidence" if len(levels) == 1 else ""
    literal(ax.xaxis.label, f"true {what}{sure}")
    return ax


_DOT: dict[str, Any] = {"ls": "", "marker": "o", "ms": 6, "mfc": "white", "mec": "black"}


def _dot() -> tuple[Artist, str]:
    return Line2D([], [], **_DOT), "observed"


def _swatch(colour: str) -> Artist:
    return Line2D([], [], color=colour, linewidth=6, solid_capstyle="butt")


def projection(certificate: Certificate, *, ax: Axes | None = None) -> Axes:
    """Draw where the bound would stand with more labels. That is a forecast, and no certificate.

    Parameters
    ----------
    certificate
        The certificate to start from.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound import certify_counts
    >>> from errbound.report import plots
    >>> plots.projection(certify_counts(errors=3, rows=100)).get_xlabel()
    'labelled rows'
    """
    forecast = evidence_of(certificate).project(certificate.delta)
    if forecast is None:
        raise InputError("this certificate's bound has no projection; see `errbound plan`")
    ax = axes(ax)
    units = forecast.units
    (curve,) = ax.plot(units, forecast.bounds, "o--", color=RED, mfc="white")
    (today,) = ax.plot(units[0], certificate.worst, "s", color=BLUE)
    rate = ax.axhline(forecast.rate, color=GREY, linestyle=":")
    ax.set_xscale("log")
    ax.set_xticks(units, [_rounded(number) for number in units])
    ax.minorticks_off()
    if certificate.is_share:
        as_shares(ax.yaxis)
    literal(ax.xaxis.label, f"labelled {certificate.unit}s")
    literal(ax.yaxis.label, f"bound on {certificate.quantity}", 34)
    keys = [(today, "certified"), (rate, f"assumed {certificate.quantity}")]
    legend(ax, [*keys, (curve, "projection: no certificate")], 2)
    return ax


def _rounded(number: int) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= max(size, 1e4):
            return f"{float(f'{number / size:.3g}'):g}{suffix}"
    return f"{number:,}"


def delta(
    certificate: Certificate, further: Mapping[str, float] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the shares of delta.

    Parameters
    ----------
    certificate
        The certificate whose delta is shown.
    further
        Deltas that were spent beside it, by purpose.
    ax
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from errbound import certify_counts
    >>> from errbound.report import plots
    >>> plots.delta(certify_counts(errors=3, rows=100)).get_xlabel()
    'chance of a false claim'
    """
    main_shares = [(share.purpose, share.delta) for share in certificate.delta_split]
    shares = [*main_shares, *(further or {}).items()]
    ax = axes(ax, 1 + 0.45 * len(shares))
    places = range(len(shares))
    colours = [BLUE if place < len(main_shares) else RED for place in places]
    ax.barh(places, [amount for _, amount in shares], 0.3, color=colours)
    for place, (purpose, amount) in enumerate(shares):
        label = ax.annotate("", (0, place - 0.15), (3, 3), textcoords="offset points")
        literal(label, f"{purpose}: {amount:.3g}")
    ax.set(yticks=[], ylim=(len(shares) - 0.6, -0.8), xlabel="chance of a false claim")
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return ax
