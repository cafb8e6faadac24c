"""Margin bounds for weighted votes, such as boosting makes."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.counting import LN2, ln_choose
from errbound.bounds.hoeffding import mean_plus, penalty
from errbound.bounds.kl import per_unit
from errbound.bounds.pac_bayes import pac_bayes_kl_upper
from errbound.bounds.rounding import SLACK, mean_up, round_up
from errbound.errors import InputError

_MOST_VOTERS = 10**6
_ROUNDED_SUM = 1e-9  # how far past 1 weights that were meant to sum to 1 may carry a margin


def l1_margin_upper(
    margins: ArrayLike, kl: float, voters: int, threshold: int, delta: float, *, nats: float = 0.0
) -> float:
    """Bound the true error of a deterministic weighted vote, from its training margins.

    A margin is y sum_h alpha_h h(x), for votes in [-1, 1] and weights of sum 1. `kl` is the
    divergence of the weights from a prior over every voter that could have been used, negations
    included; under a uniform prior the log of their number will do.

    The proof draws a committee of `voters` and charges a row if at most `threshold` are right.
    Every such pair is paid for, so try many and keep the least. `nats` pays for other choices.
    With several rivals, give margins of shape (n, rivals) and pad short lists with 1.

    Parameters
    ----------
    margins
        The vote's margins on the training rows.
    kl
        The divergence of the weights from the prior, in nats.
    voters
        The size of the proof's committee.
    threshold
        The most right votes at which a row is still charged.
    delta
        The chance that the bound is false.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import l1_margin_upper
    >>> round(l1_margin_upper([0.6] * 90_000 + [0.3] * 8000 + [-0.1] * 2000, 3, 101, 58, 0.05), 6)
    0.042661
    """
    voters = checks.count("voters", voters, 1, _MOST_VOTERS)
    threshold = checks.count("threshold", threshold, high=voters - 1)
    table = checks.numbers("margins", margins, 1, 2)
    if np.abs(table).max(initial=0) > 1 + _ROUNDED_SUM:
        raise InputError("margins must lie from -1 to 1; divide by the sum of the weights' sizes")
    charged = committee_tail(threshold, voters, np.clip(table, -1, 1), side=1)
    if table.ndim == 2:
        charged = np.minimum(1, charged.sum(axis=1))
    mean = mean_up(charged, SLACK * table[:1].size)
    penalty_nats = checks.real("nats", nats, 0) + math.log(voters**2 * (voters + 1))
    committee_kl = voters * checks.real("kl", kl, 0)
    upper = pac_bayes_kl_upper(mean, committee_kl, len(table), delta, nats=penalty_nats)
    at_a_tie = float(committee_tail(threshold, voters, np.zeros(1), side=-1)[0])
    return round_up(Fraction(upper) / Fraction(at_a_tie)) if upper < at_a_tie else 1.0


def l1_rademacher_upper(mean: float, n: int, size: int, gamma: float, delta: float) -> float:
    """Bound the true error of a weighted vote over `size` voters, by the textbook margin bound.

    `mean` is `margin_loss` at `gamma`, which must be fixed beforehand. `size` counts every
    voter that could have been used, negations included.

    Parameters
    ----------
    mean
        The margin loss at `gamma`.
    n
        The number of independent rows, or groups.
    size
        How many voters could have been used.
    gamma
        The margin that a row must reach.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import l1_rademacher_upper
    >>> round(l1_rademacher_upper(0.02, 100_000, 200, 0.5, 0.05), 4)
    0.065
    """
    ln_size = math.log(checks.whole("size", size, low=2))
    spread = 2 * math.sqrt(per_unit(2 * ln_size, n)) / checks.positive("gamma", gamma)
    return mean_plus(mean, spread * (1 + SLACK), penalty(n, delta))


def committee_tail(k: int, voters: int, margins: Floats, side: int) -> Floats:
    """Return P(at most k voters are right), each being so with probability (1 + margin) / 2.

    Underflow aside, it is never below the exact value for `side` 1, and never above it for -1.
    """
    tails = np.empty(margins.shape)
    small = margins * voters > 2 * k - voters
    tails[small] = _small_tail(k, voters, margins[small], side)
    others = _small_tail(voters - k - 1, voters, -margins[~small], -side)
    tails[~small] = (1 - others) * (1 + side * SLACK)
    return tails


def _small_tail(k: int, n: int, margins: Floats, side: int) -> Floats:
    """Sum a tail that ends below the mean, as its last term times a polynomial in the odds."""
    tails = np.zeros(len(margins))
    doubtful = margins < 1
    m = margins[doubtful]
    if len(m) == 0:
        return tails
    first = max(k, 1) / (n - k + 1)
    j = np.arange(k, 0, -1, dtype=np.float64)
    with np.errstate(under="ignore"):
        factors = np.cumprod(np.concatenate(([1.0], j / (n + 1 - j) / first)))
        # The factors fall and the ratio is below 1, so what is dropped is far less than SLACK.
        factors = factors[factors * (k + 1) > 2.0**-50]
        ratio = (1 - m) / (1 + m) * first
        total = np.full(len(m), factors[-1])
        for factor in factors[-2::-1].tolist():
            total *= ratio
            total += factor
        ways = ln_choose(n, k)
        right = k * np.log1p(m)
        wrong = (n - k) * np.log1p(-m)
        error = SLACK * (2 * ways + n + np.abs(right) + np.abs(wrong) + len(factors))
        tails[doubtful] = total * np.exp(ways - n * LN2 + right + wrong + side * error)
    return tails
