"""Bounds for a model with a short description: a few of its rows, or a two-part code."""

import math

from errbound.bounds import checks
from errbound.bounds.counting import LN2, ln_choose
from errbound.bounds.kl import per_unit
from errbound.bounds.rounding import SLACK, log_inverse_delta
from errbound.bounds.union import occam_upper


def compression_upper(
    errors: int, n: int, kept: int, bits: float, delta: float, *, ordered: bool = False
) -> float:
    """Bound the true error of a model rebuilt from `kept` of the `n` rows and a short message.

    `errors` is counted on the other rows, and the message is `bits` long in a prefix code. The
    rebuilding must be fixed beforehand and see nothing else, not even a scaler fitted on all
    rows. Set `ordered` if it needs the kept rows in an order other than their own.

    Parameters
    ----------
    errors
        How many of the rows that were not kept are wrong.
    n
        The number of independent rows, or groups.
    kept
        How many rows the model is rebuilt from.
    bits
        The length of the message.
    delta
        The chance that the bound is false.
    ordered
        Whether the kept rows need an order of their own.

    Returns
    -------
    float
        The upper bound.

    Examples
    --------
    >>> from errbound.bounds import compression_upper
    >>> round(compression_upper(0, 1000, 20, 0, 0.05), 6)
    0.102091
    """
    n = checks.count("n", n)
    kept = checks.count("kept", kept, high=n)
    errors = checks.count("errors, on the rows not kept,", errors, high=n - kept)
    subset = math.log(n + 1) + ln_choose(n, kept)
    if ordered:
        subset += math.lgamma(kept + 1)
    penalty_nats = (subset + checks.real("bits", bits, 0) * LN2) * (1 + SLACK)
    return occam_upper(errors, n - kept, delta, penalty_nats)


def mdl_total_upper(bits: float, n: int, delta: float, *, nats: float = 0.0) -> float:
    """Bound the true error of a model's likeliest label, from a two-part length in `bits`.

    The length covers the model, in a prefix code fixed beforehand, and the `n` labels under it.
    A wrong label costs at least one bit, which gives 2 (1 - (delta 2^-bits)^(1/n)). `nats` pays
    for a choice of code. `occam_upper`, with the model's bits and its errors, is never larger.

    Parameters
    ----------
    bits
        The length of the model and the labels together.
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
    >>> from errbound.bounds import mdl_total_upper
    >>> round(mdl_total_upper(500, 10_000, 0.05), 6)
    0.068706
    """
    penalty_nats = checks.real("bits", bits, 0) * LN2 + checks.real("nats", nats, 0)
    return min(
        1.0, -2 * math.expm1(-per_unit(log_inverse_delta(delta, penalty_nats), n)) * (1 + SLACK)
    )
