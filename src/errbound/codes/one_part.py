"""Codes for a sequence of symbols that state no parameter: KT, Laplace and NML.

Each takes the count of every symbol of an alphabet that was fixed beforehand, zeros included,
and returns the bits for one sequence with those counts. Each is computed as the length under
the best distribution plus a regret, so that nothing large cancels.
"""

import math
from collections.abc import Iterable

from errbound.bounds.checks import count
from errbound.bounds.rounding import SLACK
from errbound.codes import checks
from errbound.codes.lengths import LN2, padded

_MOST_SYMBOLS = 10**7


def kt_bits(counts: Iterable[int]) -> float:
    """Return the Krichevsky-Trofimov length, which predicts from each count plus 1/2.

    Parameters
    ----------
    counts
        How often each symbol occurred.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import kt_bits
    >>> round(kt_bits([38, 5]), 3)
    25.354
    """
    return _mixture_bits(checks.counts(counts), 0.5)


def laplace_bits(counts: Iterable[int]) -> float:
    """Return the length under Laplace's rule, which predicts from each count plus 1.

    Parameters
    ----------
    counts
        How often each symbol occurred.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import laplace_bits
    >>> round(laplace_bits([38, 5]), 2)
    25.34
    """
    return _mixture_bits(checks.counts(counts), 1.0)


def nml_bits(counts: Iterable[int]) -> float:
    """Return the normalised maximum likelihood length, whose worst regret is the least.

    Parameters
    ----------
    counts
        How often each symbol occurred.

    Returns
    -------
    float
        The length in bits.

    Examples
    --------
    >>> from errbound.codes import nml_bits
    >>> round(nml_bits([38, 5]), 2)
    25.45
    """
    times = checks.counts(counts)
    return padded((_best_nats(times) + _ln_normaliser(len(times), sum(times))) / LN2)


def nml_normaliser(symbols: int, n: int) -> float:
    """Return the sum, over all sequences of `n` symbols, of each one's greatest likelihood.

    It is rounded up, and is infinite past the range of a double, where `nml_bits` still works.

    Parameters
    ----------
    symbols
        The size of the alphabet.
    n
        The length of a sequence.

    Returns
    -------
    float
        The sum.

    Examples
    --------
    >>> from errbound.codes import nml_normaliser
    >>> round(nml_normaliser(2, 2), 6)
    2.5
    """
    nats = _ln_normaliser(count("symbols", symbols, 1, _MOST_SYMBOLS), count("n", n))
    return math.exp(nats * (1 + SLACK)) if nats < 709.78 else math.inf


def _best_nats(times: list[int]) -> float:
    """Return the length under the maximum likelihood distribution."""
    n = sum(times)
    return math.fsum(k * math.log1p((n - k) / k) for k in times if k)


def _mixture_bits(times: list[int], start: float) -> float:
    """Return the length when each symbol is predicted from its count so far plus `start`."""
    regret = [_rising(sum(times), start * len(times))]
    regret += [-_rising(k, start) for k in times]
    return padded((_best_nats(times) + math.fsum(regret)) / LN2)


def _rising(n: int, start: float) -> float:
    """Return ln(start (start + 1) ... (start + n - 1)) - (n ln n - n)."""
    if n <= 30:
        return math.fsum(math.log((start + i) / n) + 1 for i in range(n))
    top = n + start
    inverse = top**-2  # of Stirling's series
    series = (1 / 12 - inverse * (1 / 360 - inverse * (1 / 1260 - inverse / 1680))) / top
    main = n * math.log1p(start / n) - start + (start - 0.5) * math.log(top)
    return main + series + math.log(2 * math.pi) / 2 - math.lgamma(start)


def _ln_normaliser(symbols: int, n: int) -> float:
    """Follow Z(K + 2) = Z(K + 1) + Z(K) n / K by its ratios, which cannot overflow."""
    excess = _ramanujan(n)
    logs = []
    for size in range(1, symbols):
        logs.append(math.log1p(excess))
        excess = n / size / (1 + excess)
    return math.fsum(logs)


def _ramanujan(n: int) -> float:
    """Return Q(n) = 1 + (n - 1) / n + (n - 1)(n - 2) / n^2 + ..., which is Z(2) - 1."""
    if n > 10_000:  # the first term left out is below the last place of the sum
        root = math.sqrt(math.pi * n / 2)
        halves = 1 + (1 / 12 + (1 / 288 - 139 / 51840 / n) / n) / n
        return root * halves - 1 / 3 + (8 / 2835 / n - 4 / 135) / n
    term = 1.0
    terms = []
    for k in range(n):
        term *= (n - k) / n
        terms.append(term)
        if term < 1e-20:
            break
    return math.fsum(terms)
