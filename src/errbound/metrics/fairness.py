"""How a classifier's rates differ between slices. See `guarantee.evidence.disparity`."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET

from errbound.bounds import checks
from errbound.data.labels import find_class
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.guarantee.evidence.disparity import Disparity
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.metrics.auc import positive_of
from errbound.metrics.base import BASIC_OPTIONS, Data, Figure, Slice
from errbound.metrics.classification import FalsePositiveRate, LabelMetric, Recall, SelectionRate

RATES = (SelectionRate, Recall, FalsePositiveRate)
CONTRASTS = 2 * len(RATES)  # a gap and a ratio for each


class Fairness(LabelMetric, frozen=True):
    """Each slice's selection rate, recall and false-positive rate, and how far slices differ.

    Every rate is bounded on both sides. For each, the largest gap and the least ratio between
    two slices follow, at no further cost.

    Parameters
    ----------
    positive
        The class that counts as selected. It may be left out if the labels are 0 and 1, -1 and 1,
        or true and false.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> truth, prediction = [1, 1, 0, 0] * 500, [1, 1, 1, 0] * 250 + [1, 1, 0, 0] * 250
    >>> results = evaluate(metrics.Fairness(), truth, prediction, by=["f"] * 1000 + ["m"] * 1000)
    >>> gap = results["gap in selection rate"]
    >>> round(gap.lower, 2), round(gap.upper, 2)
    (0.17, 0.33)
    """

    names = ("fairness",)
    accepts = BASIC_OPTIONS | {"classes", "binary", "sample_weight"}

    positive: Any = None

    @property
    def averages_rates(self) -> bool:
        return True

    def count(self, data: Data) -> int:
        if data.by is None:
            raise InputError("fairness compares slices; name their column with --by (by=)")
        return len(RATES)

    def settle(self, data: Data, options: BoundOptions) -> BoundOptions:
        return dataclasses.replace(options, two_sided=True)

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        positive = self.positive
        if positive is None:
            positive = positive_of(Categories.of(data.labels.names))
        label = data.labels.names[find_class(positive, data.labels.names)]
        for rate in RATES:
            for figure in rate(label).figures(data, part):
                yield figure._replace(label=rate.quantity)

    def contrasts(self, figures: Sequence[Figure], words: str) -> Iterator[Figure]:
        for contrast in ("gap", "ratio"):
            for rate in RATES:
                means = [figure.evidence for figure in figures if figure.label == rate.quantity]
                if len(means) > 1:
                    yield _contrast(contrast, means, words)


def _contrast(contrast: Any, means: Sequence[Any], words: str) -> Figure:
    first: Mean = means[0]
    evidence = Disparity(
        contrast=contrast,
        rate=first.quantity,
        subject=f"{first.subject} {words}",
        unit=first.unit,
        candidates=first.candidates,
        figures=first.figures,
        tallies=tuple(mean.tallies[0] for mean in means),
        measure=UNSET if contrast == "gap" else "",
    )
    return Figure(evidence, evidence.label)


def read_gap(limit: Any) -> float:
    gap = checks.real("the gap to require", limit, -float("inf"))
    if not 0 <= gap <= 1:
        raise InputError(f"a gap is a share from 0 to 1, not {gap:g}; for 10 points use 0.1")
    return gap
