"""PAC-Bayes margin bounds for the deterministic argmax over a list of candidates.

Weights V are drawn from N(W, I). A list has a reference r of least loss, picked without W, and
u_j is the unit vector along f_r - f_j. V is charged the greatest of c_r and the losses c_j of
the rivals with V.u_j <= theta. That charge does not involve W, so PAC-Bayes-kl bounds its true
mean. Rival j is charged with probability Phi(theta - a_j), where a_j = W.u_j is its margin. If W
picks it then a_j <= 0, so the charge is in the mean at least Phi(theta) times W's loss.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from errbound.alignment import require_aligned
from errbound.bounds import checks
from errbound.bounds.kl import kl_bound
from errbound.bounds.pac_bayes import NORMAL_TAIL_ERROR, pac_bayes_kl_upper
from errbound.bounds.rounding import SLACK, mean_up
from errbound.bounds.union import union_nats
from errbound.errors import InputError


def candidate_row_term(
    reference_loss: float, losses: ArrayLike, margins: ArrayLike, theta: float
) -> float:
    """Bound one list's mean charge, from the other candidates' losses and margins.

    A margin of -inf stands for a candidate with the reference's features.

    Parameters
    ----------
    reference_loss
        The loss of the list's reference candidate.
    losses, margins
        For each other candidate, its loss and the reference's margin over it.
    theta
        The margin below which a rival is charged.

    Returns
    -------
    float
        The list's term in the margin bound.

    Examples
    --------
    >>> from errbound.bounds import candidate_row_term
    >>> round(candidate_row_term(0, [1, 1, 1], [3, 2.5, 4], theta=1), 6)
    0.090907
    """
    from scipy.special import ndtr

    require_aligned(losses=losses, margins=margins)
    least = checks.real("the reference's loss", reference_loss, 0, 1)
    gaps = checks.numbers("margins", margins, 1, infinite=True)
    costs = checks.vector("losses", losses, len(gaps))
    if np.any((costs < 0) | (costs > 1)):
        raise InputError("losses must lie from 0 to 1; rescale them by their declared range")
    order = np.argsort(-costs)[: np.count_nonzero(costs > least)]
    chances = np.minimum(np.cumsum(ndtr(checks.real("theta", theta, 0) - gaps[order])), 1)
    steps = -np.diff(np.append(costs[order], least))
    term = least + math.fsum(steps * chances)
    return min(1.0, term * (1 + NORMAL_TAIL_ERROR + len(order) * 2.0**-52))


def charge_upper(
    charge: float, kl: float, n: int, theta: float, delta: float, *, nats: float = 0.0
) -> float:
    """Bound the true loss from the mean of `n` row terms. `nats` pays for theta and the prior."""
    return min(1.0, pac_bayes_kl_upper(charge, kl, n, delta, nats=nats) / caught(theta))


def caught(theta: float) -> float:
    """Return Phi(theta), rounded down."""
    return math.erfc(-checks.real("theta", theta, 0) / math.sqrt(2)) / 2 * (1 - SLACK)


def candidate_margin_upper(
    rows: Sequence[ArrayLike], kl: float, theta: float, grid: int, delta: float
) -> float:
    """Bound the true 0-1 loss of the argmax, from each list's margins over its wrong candidates.

    A list with no correct candidate is [-inf]. `kl` is |W - prior|^2 / 2, and `grid` the number
    of pairs of theta and prior that were declared. W and its length may be tuned on these lists.

    Parameters
    ----------
    rows
        For each list, its margins over its wrong candidates.
    kl
        The divergence of the weights from the prior, in nats.
    theta
        The margin below which a rival is charged.
    grid
        How many pairs of theta and prior were declared.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import candidate_margin_upper
    >>> round(candidate_margin_upper([[6, 7]] * 950 + [[-1, 4]] * 50, 20, 1.5, 13, 0.05), 4)
    0.1298
    """
    lists = [checks.numbers("a list's margins", row, 1, infinite=True) for row in rows]
    row_terms = np.array([candidate_row_term(0, np.ones(len(row)), row, theta) for row in lists])
    return charge_upper(mean_up(row_terms), kl, len(row_terms), theta, delta, nats=union_nats(grid))


def candidate_margin_closed_upper(
    errors: int, n: int, rivals: int, ratio: float, delta: float
) -> float:
    """Return the margin bound in closed form, for 0-1 loss and for all W and gamma at once.

    `errors` lists have a margin below gamma or no correct candidate, and `ratio` is
    R |W| / gamma. R and the number of `rivals` are the greatest in the sample.

    Parameters
    ----------
    errors
        How many lists have a margin below gamma, or no correct candidate.
    n
        The number of independent lists.
    rivals
        The most wrong candidates in a list.
    ratio
        R |W| / gamma, where R is the greatest length of a difference of features.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import candidate_margin_closed_upper
    >>> round(candidate_margin_closed_upper(2000, 100_000, 30, 5, 0.05), 6)
    0.051744
    """
    errors, n = checks.errors_of(errors, checks.count("n", n, low=1))
    rivals = checks.count("rivals", rivals, low=1)
    half = 1 / (2 * n)
    deviations = math.sqrt(2 * math.log(n)) + math.sqrt(2 * math.log(n * rivals))
    length = min(checks.real("ratio", ratio, 0), 1e100) * deviations
    charge = min(1.0, (errors / n + half) * (1 + SLACK))
    upper = pac_bayes_kl_upper(charge, length**2 / 2 * (1 + SLACK), n, delta)
    return min(1.0, upper / (1 - half) * (1 + SLACK))


def monte_carlo_upper(
    mean: float,
    draws: int,
    kl: float,
    n: int,
    delta: float,
    delta_draws: float,
    *,
    nats: float = 0.0,
) -> float:
    """Return the PAC-Bayes-kl bound from the `mean` loss of weights drawn afresh for each row.

    It fails with probability at most delta + delta_draws, and does not depend on the size of a
    list. The draws must come after the weights are final, in whole passes over the `n` rows.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    draws
        How many losses `mean` is over.
    kl
        The posterior's divergence from the prior, in nats.
    n
        The number of independent rows, or groups.
    delta
        The chance that the PAC-Bayes bound is false.
    delta_draws
        The chance that the draws mislead.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import monte_carlo_upper
    >>> round(monte_carlo_upper(0.05, 10**6, 50, 10_000, 0.04, 0.01), 6)
    0.077936
    """
    return pac_bayes_kl_upper(kl_bound(mean, draws, delta_draws), kl, n, delta, nats=nats)
