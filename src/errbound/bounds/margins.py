"""What margins say about a sample: the margin loss, the ramp loss and the log-linear objective.

A margin is the correct answer's score minus a rival's. `margins` holds one for each row, or
for each row a list with one for each rival. A row whose correct answer is not among its
candidates has the margin -inf: it is an error and may not be dropped.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.bounds.rounding import SLACK, mean_up, round_up
from errbound.errors import InputError

Margins = ArrayLike | Sequence[ArrayLike]


def margin_loss(margins: Margins, gamma: float) -> float:
    """Return the share of rows whose least margin is below `gamma`. A tie is always an error.

    Parameters
    ----------
    margins
        For each row, its margin, or a list with one for each rival.
    gamma
        The margin that a row must reach.

    Returns
    -------
    float
        The share of rows.

    Examples
    --------
    >>> from errbound.bounds import margin_loss
    >>> margin_loss([[2, 1], [0.5, 3], [0, 4], [-1]], gamma=1)
    0.75
    """
    least = _least(margins)
    short = (least < checks.finite("gamma", gamma)) | (least <= 0)
    return round_up(Fraction(int(short.sum()), len(least)))


def ramp_loss(margins: Margins, gamma: float) -> float:
    """Return the mean of a loss that falls from 1 at a margin of 0 to 0 at `gamma`.

    Parameters
    ----------
    margins
        For each row, its margin, or a list with one for each rival.
    gamma
        The margin that a row must reach.

    Returns
    -------
    float
        The mean loss.

    Examples
    --------
    >>> from errbound.bounds import ramp_loss
    >>> round(ramp_loss([2, 0.5, -1], gamma=1), 6)
    0.5
    """
    gamma = checks.positive("gamma", gamma)
    return mean_up((gamma - np.clip(_least(margins), 0, gamma)) / gamma, SLACK)


def loglinear_objective(margins: Margins, strength: float, norm_squared: float) -> float:
    """Return the log-likelihood of a log-linear model minus strength * |w|^2, to be maximised.

    A row adds -ln(1 + sum_j exp(-margin_j)). Up to a constant, the total is the log posterior
    under a Gaussian prior of variance 1 / (2 strength). It is a score for fitting, and no bound.

    Parameters
    ----------
    margins
        For each row, its margin over each rival.
    strength
        The weight of the penalty.
    norm_squared
        The squared length of the weights.

    Returns
    -------
    float
        The objective, of which higher is better.

    Examples
    --------
    >>> from errbound.bounds import loglinear_objective
    >>> round(loglinear_objective([[2, 1], [0.5, 3], [0, 4], [-1]], 0.1, 4), 4)
    -3.3277
    """
    values, rows, n = _flatten(margins)
    penalty = checks.finite("strength", strength) * checks.finite("|w|^2", norm_squared)
    losses = np.zeros(n)
    np.logaddexp.at(losses, rows, -values)
    return -float(losses.sum()) - penalty


def _least(margins: Margins) -> Floats:
    """Return each row's least margin."""
    values, rows, n = _flatten(margins)
    least = np.full(n, np.inf)  # a row without a rival cannot be wrong
    np.minimum.at(least, rows, values)
    return least


def _flatten(margins: Margins) -> tuple[Floats, Ints, int]:
    """Return all the margins, the row of each, and the number of rows."""
    if isinstance(margins, np.ndarray) and margins.dtype == object and margins.ndim:
        margins = margins.tolist()
    if isinstance(margins, Sequence) and margins and not np.isscalar(margins[0]):
        lists = [checks.numbers("a row's margins", row, 1, infinite=True) for row in margins]
        values = np.concatenate(lists)
        sizes = np.array([len(row) for row in lists])
    else:
        table = checks.numbers("margins", margins, 1, 2, infinite=True)  # type: ignore[arg-type]
        values = table.ravel()
        sizes = np.full(len(table), table[:1].size)
    if len(sizes) == 0:
        raise InputError("margins is empty; give at least one row")
    return values, np.repeat(np.arange(len(sizes)), sizes), len(sizes)
