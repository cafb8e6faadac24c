"""Fixed-sequence testing: many models against one target, with no division of delta.

Go through the models in an order fixed beforehand and stop at the first whose bound misses the
target. A bad model passes only if the first bad one did, which has probability at most delta.
What is proven is that each meets the target. Their own bounds do not hold together.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import takewhile

from errbound.bounds import checks
from errbound.bounds.binomial import log_tail_upper
from errbound.bounds.rounding import log_inverse_delta


def fixed_sequence(uppers: Iterable[float], target: float) -> int:
    """Return how many models pass, given their upper bounds at the full delta, in order.

    Parameters
    ----------
    uppers
        The models' bounds, in an order that was fixed beforehand.
    target
        The bound that a model must meet.

    Returns
    -------
    int
        How many pass before the first that fails.

    Examples
    --------
    >>> from errbound.bounds import fixed_sequence
    >>> fixed_sequence([0.02, 0.04, 0.07, 0.03], 0.05)
    2
    """
    target = checks.real("the target", target, 0, 1)
    return sum(1 for _ in takewhile(lambda upper: upper <= target, uppers))


def errors_allowed(n: int, target: float, delta: float, *, nats: float = 0.0) -> int:
    """Return the most errors in `n` rows that prove an error below `target`, or -1 if none do.

    Parameters
    ----------
    n
        The number of independent rows, or groups.
    target
        The bound on the true error that is wanted.
    delta
        The chance that the bound is false.
    nats
        The price of a choice made on these rows: the level is delta * exp(-nats).

    Returns
    -------
    int
        The number of errors, or -1.

    Examples
    --------
    >>> from errbound.bounds import errors_allowed
    >>> errors_allowed(100, 0.11, 0.05)
    5
    """
    n = checks.count("n", n)
    needed = log_inverse_delta(delta, nats)
    target = checks.real("the target", target, 0, 1)
    if target == 0:
        return -1
    if target == 1:
        return n
    rate = target.as_integer_ratio()

    def too_many(errors: int) -> bool:
        return log_tail_upper(errors, n, rate) > -needed

    return bisect_left(range(n), True, key=too_many) - 1
