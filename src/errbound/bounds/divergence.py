"""The divergence between two coins, with a small relative error everywhere.

A probability is an exact ratio of integers here, so 1 - p and p - q lose nothing.
"""

import math

Ratio = tuple[int, int]


def complement(p: Ratio) -> Ratio:
    return p[1] - p[0], p[1]


def divergence(q: Ratio, p: Ratio) -> float:
    """Return kl(q, p) in nats for 0 < p < 1, within a relative `rounding.SLACK`."""
    return _deviance(q, p) + _deviance(complement(q), complement(p))


def _deviance(q: Ratio, p: Ratio) -> float:
    """Return q ln(q/p) + p - q. It is never negative, so adding two cancels nothing."""
    a, b, scale = q[0] * p[1], p[0] * q[1], q[1] * p[1]
    if a == 0:
        return b / scale
    v = (a - b) / (a + b)
    if abs(v) > 0.25:
        extreme = abs(a.bit_length() - b.bit_length()) > 1000
        log_ratio = math.log(a) - math.log(b) if extreme else math.log(a / b)
        return a / scale * log_ratio + (b - a) / scale
    # ln(q/p) = 2 atanh(v), and the first term of that series cancels p - q on paper.
    series, power = 0.0, v
    for odd in range(3, 33, 2):
        power *= v * v
        series += power / odd
    return (a - b) / scale * v + 2 * a / scale * series
