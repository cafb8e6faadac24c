"""Linear interpolation of relative frequencies (Jelinek and Mercer)."""

import math
from collections.abc import Sequence

from errbound.alignment import require_aligned
from errbound.bounds.checks import count, real
from errbound.codes import checks
from errbound.errors import InputError


def interpolate(counts: Sequence[int], totals: Sequence[int], weights: Sequence[float]) -> float:
    """Return the sum of weight * count / total over the contexts of a word, longest first.

    A context that was never seen has a total of 0. It passes its weight on to the others, in
    proportion to theirs, or to the longest of them if they have none. So the result still sums
    to 1 over the words.

    Parameters
    ----------
    counts
        How often the word followed each context.
    totals
        How often each context was seen.
    weights
        One for each context. They sum to 1.

    Returns
    -------
    float
        The word's probability.

    Examples
    --------
    >>> from errbound.codes import interpolate
    >>> round(interpolate([1, 30, 200], [4, 1000, 100000], [0.5, 0.3, 0.2]), 6)
    0.1344
    """
    require_aligned(counts=counts, totals=totals)
    hits = [count("each of counts", value) for value in checks.each("counts", counts)]
    sizes = [count("each of totals", value) for value in checks.each("totals", totals)]
    shares = [real("each of weights", value, 0, 1) for value in checks.each("weights", weights)]
    if not len(hits) == len(sizes) == len(shares):
        raise InputError("counts, totals and weights differ in length; give one of each a context")
    if any(hit > size for hit, size in zip(hits, sizes, strict=True)):
        raise InputError("a count is above its total; give the counts first, then the totals")
    if abs(math.fsum(shares) - 1) > 1e-9:
        raise InputError(f"the weights sum to {math.fsum(shares):g}; make them sum to 1")
    seen = [(w, hit / size) for w, hit, size in zip(shares, hits, sizes, strict=True) if size]
    if not seen:
        raise InputError("every total is 0; include a context that was seen, such as the empty one")
    kept = math.fsum(weight for weight, _ in seen)
    if kept == 0:
        _, longest_share = seen[0]
        return longest_share
    return math.fsum(weight * share for weight, share in seen) / kept
