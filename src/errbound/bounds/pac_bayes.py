"""The PAC-Bayes-kl bound, and its form for linear and kernel classifiers.

A classifier's margins are rounded down and its divergence up, by the worst error of their dot
products. A bias is a constant feature, or a constant added to the kernel, and so counts in both
norms.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.bounds.rounding import SLACK, mean_up
from errbound.bounds.union import occam_kl_upper
from errbound.errors import InputError

# SciPy's normal tail loses about x^2 roundings at x, and underflows before x reaches 39.
NORMAL_TAIL_ERROR = 2.0**-40
_TINY = 1e-280  # a squared length below this may have lost digits to underflow


def pac_bayes_kl_upper(mean: float, kl: float, n: int, delta: float, *, nats: float = 0.0) -> float:
    """Bound the true loss of a randomised predictor, drawn from a posterior for each row.

    `mean` is the training loss averaged over the posterior, and `kl` the posterior's divergence
    in nats from a prior that has not seen these `n` rows. The bound holds for all posteriors at
    once, but not for their mean weights or majority vote. `nats` pays for a choice of prior.

    Parameters
    ----------
    mean
        The observed mean of a loss that lies in [0, 1].
    kl
        The posterior's divergence from the prior, in nats.
    n
        The number of independent rows, or groups.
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
    >>> from errbound.bounds import pac_bayes_kl_upper
    >>> round(pac_bayes_kl_upper(0.05, 50, 10_000, 0.05), 6)
    0.077072
    """
    moment = 0.5 * math.log(4 * max(checks.count("n", n), 1))
    penalty_nats = checks.real("kl", kl, 0) + checks.real("nats", nats, 0) + moment
    return occam_kl_upper(mean, n, delta, penalty_nats)


def linear_gibbs_upper(margins: ArrayLike, kl: float, delta: float, *, nats: float = 0.0) -> float:
    """Bound the true error of a randomised linear or kernel classifier, with weights N(w, I).

    A row's margin is y w.f(x) / |f(x)|, or -inf where f(x) = 0, and `kl` is |w - w0|^2 / 2 for
    the prior N(w0, I): see `linear_margins`, `kernel_margins`, `linear_kl` and `kernel_kl`.
    w and its length may be tuned on these rows; the features, the kernel and w0 may not.

    Parameters
    ----------
    margins
        One for each training row, as from `linear_margins`.
    kl
        The divergence of the weights from the prior, as from `linear_kl`.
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
    >>> from errbound.bounds import linear_gibbs_upper
    >>> round(linear_gibbs_upper([3] * 9000 + [1] * 800 + [-1] * 200, 50, 0.05), 6)
    0.053116
    """
    from scipy.special import ndtr

    losses = ndtr(-checks.numbers("margins", margins, 1, infinite=True))
    mean = mean_up(losses, NORMAL_TAIL_ERROR)
    return pac_bayes_kl_upper(mean, kl, len(losses), delta, nats=nats)


def linear_margin_upper(margins: ArrayLike, kl: float, delta: float, *, nats: float = 0.0) -> float:
    """Bound the true error of the deterministic linear or kernel classifier sign(w.f(x)).

    This is twice `linear_gibbs_upper`, which has the same arguments: where w errs or ties, at
    least half of the weights drawn around it err too.

    Parameters
    ----------
    margins
        One for each training row, as from `linear_margins`.
    kl
        The divergence of the weights from the prior, as from `linear_kl`.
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
    >>> from errbound.bounds import linear_margin_upper
    >>> round(linear_margin_upper([3.0] * 1000, 12.5, 0.05), 4)
    0.0493
    """
    return min(1.0, 2 * linear_gibbs_upper(margins, kl, delta, nats=nats))


def linear_margins(features: ArrayLike, signs: ArrayLike, weights: ArrayLike) -> Floats:
    """Return each row's margin y w.x / |x|, for `features` of shape (n, d) and y of -1 or +1.

    Parameters
    ----------
    features
        Of shape (n, d).
    signs
        The labels, as -1 or +1.
    weights
        Of shape (d,).

    Returns
    -------
    ndarray
        One margin for each row.

    Examples
    --------
    >>> from errbound.bounds import linear_margins
    >>> linear_margins([[2, 0], [0, 2]], [1, -1], [3, -4]).round(6).tolist()
    [3.0, 4.0]
    """
    require_aligned(features=features, signs=signs)
    rows = checks.numbers("features", features, 2)
    return _margins(rows, np.einsum("ij,ij->i", rows, rows), signs, weights, "weights")


def kernel_margins(
    gram: ArrayLike, signs: ArrayLike, coefficients: ArrayLike, diagonal: ArrayLike | None = None
) -> Floats:
    """Return each row's margin for the score sum_j coefficients[j] K(x, x_j).

    `gram` holds K between the n rows. If the x_j are other points, m of them, it has shape
    (n, m), and `diagonal` gives K(x, x) for the n rows.

    Parameters
    ----------
    gram
        The kernel between the rows and the points.
    signs
        The labels, as -1 or +1.
    coefficients
        The model's coefficient for each point.
    diagonal
        The kernel of each row with itself, if `gram` does not hold it.

    Returns
    -------
    ndarray
        One margin for each row.

    Examples
    --------
    >>> from errbound.bounds import kernel_margins
    >>> kernel_margins([[1, 0], [0, 1]], [1, -1], [3, -4]).round(6).tolist()
    [3.0, 4.0]
    """
    require_aligned(gram=gram, signs=signs, diagonal=diagonal)
    if diagonal is None:
        rows = checks.gram(gram)
        squares = rows.diagonal()
    else:
        rows = checks.numbers("gram", gram, 2)
        squares = checks.vector("diagonal", diagonal, len(rows))
    return _margins(rows, squares, signs, coefficients, "coefficients")


def linear_kl(weights: ArrayLike, prior: ArrayLike | None = None) -> float:
    """Return |weights - prior|^2 / 2, the divergence of N(weights, I) from N(prior, I).

    Parameters
    ----------
    weights
        The model's weights.
    prior
        The prior's centre, which is 0 by default.

    Returns
    -------
    float
        The divergence, in nats.

    Examples
    --------
    >>> from errbound.bounds import linear_kl
    >>> round(linear_kl([3, 4]), 6)
    12.5
    """
    require_aligned(weights=weights, prior=prior)
    step = _from_prior("weights", weights, prior)
    with np.errstate(over="ignore"):
        return float(step @ step) / 2 * (1 + _dot_error(len(step)))


def kernel_kl(gram: ArrayLike, coefficients: ArrayLike, prior: ArrayLike | None = None) -> float:
    """Return the divergence for weights and a prior that are sums over the points of `gram`.

    Parameters
    ----------
    gram
        The kernel of every pair of points.
    coefficients
        The model's coefficient for each point.
    prior
        Those of the prior's centre, which is 0 by default.

    Returns
    -------
    float
        The divergence, in nats.

    Examples
    --------
    >>> from errbound.bounds import kernel_kl
    >>> round(kernel_kl([[1, 0], [0, 1]], [3, 4]), 6)
    12.5
    """
    require_aligned(gram=gram, coefficients=coefficients, prior=prior)
    table = checks.gram(gram)
    step = _from_prior(
        "coefficients", checks.vector("coefficients", coefficients, len(table)), prior
    )
    with np.errstate(over="ignore", invalid="ignore"):
        noise = 2 * _dot_error(len(step)) * float(np.abs(step) @ np.abs(table) @ np.abs(step))
        square = float(step @ table @ step) + noise
    if square < 0:
        raise InputError("gram gives these weights a negative length; use a semidefinite kernel")
    return square / 2 if math.isfinite(square) else math.inf


def _from_prior(name: str, weights: ArrayLike, prior: ArrayLike | None) -> Floats:
    """Return the weights minus the prior's centre."""
    step = checks.numbers(name, weights, 1)
    return step if prior is None else step - checks.vector("prior", prior, len(step))


def _margins(
    rows: Floats, squares: Floats, signs: ArrayLike, weights: ArrayLike, name: str
) -> Floats:
    """Return each row's signed score over its length, rounded down, or -inf if it has none."""
    n, width = rows.shape
    w = checks.vector(name, weights, width)
    y = checks.signs(signs, n)
    with np.errstate(all="ignore"):
        scores = y * (rows @ w) - 2 * _dot_error(width) * (np.abs(rows) @ np.abs(w))
        margins = scores / np.sqrt(squares)
    usable = (squares > _TINY) & np.isfinite(squares) & np.isfinite(margins)
    return np.where(usable, margins, -np.inf)


def _dot_error(n_terms: int) -> float:
    """Bound the error of a dot product, relative to the sum of the sizes of its terms."""
    return n_terms * 2.0**-52 + SLACK
