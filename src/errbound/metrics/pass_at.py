"""pass@k: the chance that at least one of k samples of an item is right.

An item is one unit, with a graded score. `guarantee.evidence.mean` says why its mean is pass@k.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import comb
from typing import ClassVar, NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats, Ints
from errbound.bounds import checks
from errbound.data.table import Categories
from errbound.data.vectors import UNIT
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions, iid_assumptions
from errbound.guarantee.slices import slice_assumptions, straddles
from errbound.guarantee.tally import tally
from errbound.metrics.base import MEAN_OPTIONS, Column, Data, Figure, Metric, Slice
from errbound.wording import counted, quoted

FIXED_SAMPLES = (
    "An item's samples were drawn independently, as they will be in use, and their number did "
    "not depend on how they turned out."
)


class PassRates(NamedTuple):
    """One entry for each item, in order of first appearance."""

    values: Floats  # each rounded once
    rows: Ints  # the item's first row


def pass_rates(right: Bools, items: Categories, k: int) -> PassRates:
    """Estimate each item's pass@k without bias, from a row for each sample.

    >>> pass_rates(np.array([True, False, False, False]), Categories(np.zeros(4, int), ("a",)), 2)
    PassRates(values=array([0.5]), rows=array([0]))
    """
    k = checks.count("k in pass@k", k, low=1)
    _, first, item, samples = np.unique(
        items.codes, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)
    rows, samples = first[order], samples[order]
    passes = np.bincount(item, right)[order]
    few = samples < k
    if few.any():
        name = items.levels[items.codes[rows[few.argmax()]]]
        raise InputError(
            f"item {quoted(name)} has {counted(int(samples[few.argmax()]), 'sample')}, and "
            f"pass@{k} needs {k:,} of each ({int(few.sum()):,} of {counted(len(few), 'item')} "
            "fall short); draw more, or lower k"
        )
    pairs, place = np.unique([samples, passes.astype(np.int64)], axis=1, return_inverse=True)
    rates = [float(1 - Fraction(comb(s - c, k), comb(s, k))) for s, c in pairs.T.tolist()]
    return PassRates(np.array(rates)[place.ravel()], rows)


class PassAt(Metric, frozen=True):
    """The chance that at least one of `k` samples of a new item is right.

    It reads a row for each sample: whether it passed, and its item.

    Parameters
    ----------
    k
        How many tries an item gets. Each item needs at least so many samples.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> items = [row // 4 for row in range(400)]
    >>> print(evaluate(metrics.PassAt(2), [1, 0, 0, 0] * 100, items))
    True pass@2 is at least 48.5%, with 95% confidence.
    """

    names = ("pass", "pass-at")
    accepts = MEAN_OPTIONS | {"binary"}
    flags: ClassVar[dict[str, str]] = {"k": "pass_at"}

    k: int = 1

    @property
    def name(self) -> str:
        return f"pass@{self.k}"

    @property
    def columns(self) -> tuple[Column, ...]:
        passed = Column("passed", "score", "outcomes", binary=True, gaps="worst")
        return passed, Column("items", "item", "labels")

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        independence = iid_assumptions(data.groups is not None, options.candidates, "items")
        return [*independence, *slice_assumptions(data.by, data.columns[1]), FIXED_SAMPLES]

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        passed, items = (column[part.rows] for column in data.columns)
        rates = pass_rates(passed, items, self.k)
        unit, groups = "item", None
        if part.groups is not None:
            if straddles(items, Categories(part.groups, ())):
                raise InputError(
                    "an item's samples are in several groups; give each item one group"
                )
            unit, groups = "group", part.groups[rates.rows]
        counts = tally(rates.values, UNIT, groups, part.options.bound, part.options.seed, 1)
        yield Figure(part.mean(f"pass@{int(self.k)}", [counts], unit=unit, higher_is_better=True))
