"""F1 from a binomial count.

Among the rows that are positive or predicted so, the share J that are both is a plain rate,
and F1 = 2 J / (1 + J) rises with it.
"""

from fractions import Fraction

from errbound.bounds import checks
from errbound.bounds.binomial import binomial_lower
from errbound.bounds.rounding import round_down


def f1_lower(
    true_positives: int, false_positives: int, false_negatives: int, delta: float
) -> float:
    """Bound the true F1 from below. With no rows to count it is 0.

    Parameters
    ----------
    true_positives, false_positives, false_negatives
        The counts on held-out rows.
    delta
        The chance that the bound is false.

    Returns
    -------
    float
        The lower bound.

    Examples
    --------
    >>> from errbound.bounds import f1_lower
    >>> round(f1_lower(80, 10, 20, 0.05), 6)
    0.786959
    """
    hits = checks.count("true_positives", true_positives)
    rows = hits + checks.count("false_positives", false_positives)
    rows += checks.count("false_negatives", false_negatives)
    return round_down(f1_of_overlap(Fraction(binomial_lower(hits, rows, delta))))


def f1_of_overlap(overlap: Fraction) -> Fraction:
    """Return F1 from the share J of true positives among rows that are positive or predicted so."""
    return 2 * overlap / (1 + overlap)
