"""A mean from a judge's scores and a few true labels. The argument is with its evidence.

Each labelled unit gets a block of unlabelled ones, after the keyed shuffle of the units as they
stand. Its key ignores their order, so if they stand as drawn, the blocks are independent for every
seed: see `guarantee.split`. Sorting them first would make the bound the same for every order, but
would leave a proof only over a random seed.
"""

import math
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np
from msgspec.structs import asdict

from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.data import vectors
from errbound.data.table import Categories
from errbound.data.vectors import UNIT, Span
from errbound.errors import InputError
from errbound.guarantee import provenance
from errbound.guarantee.certificate import Claim
from errbound.guarantee.evidence import judged
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import Histogram, HistogramBuilder
from errbound.guarantee.slices import Rows
from errbound.metrics.base import BASIC_OPTIONS, Column, Data, Figure, Metric, Slice, outcome_column
from errbound.metrics.measures import measured
from errbound.wording import quoted

_AT_RANDOM = (
    "The labelled {0}s were picked at random from all the {0}s, with no regard to their content or "
    "to the judge's scores.",
    "The judge was fixed without these labels, and scored each {0} on its own, labelled or not.",
    "The {0}s stand as drawn, or shuffled; or, if sorted, the seed was picked at random. No other "
    "order or seed was tried.",
)
_SLACK = 1e-3  # of the range. Any fixed function of a judge is a judge, so clipping is safe


def at_random(unit: str) -> list[str]:
    """Return what a claim with a judge assumes."""
    return [line.format(unit) for line in _AT_RANDOM]


class Judged(Metric, frozen=True):
    """The mean of true scores that are known on a random few rows, with a judge's help.

    It reads the true scores, with NaN where there is none, and the judge's for every row. The
    claim holds however biased the judge is.

    Parameters
    ----------
    higher_is_better
        Whether the values are scores, or else losses.
    range
        The least and greatest value that could occur, known beforehand. Without it the claim
        assumes 0 to 1 and says so, and an amount such as a cost is refused.
    judge_range
        The judge's own scale, if that is not `range`.
    weight
        The judge's weight, from 0 to 1, fixed beforehand. By default it is at most a half.
    binary
        Declares that the true scores can only be 0 or 1.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> judge = [0.0, 1.0] * 1000
    >>> labels = judge[:100] + [None] * 1900
    >>> round(evaluate(metrics.Judged(), labels, judge).lower, 2)
    0.44
    """

    names = ("judged",)
    accepts = BASIC_OPTIONS | {"seed", "unit"}
    flags: ClassVar[dict[str, str]] = {"weight": "judge_weight"}

    higher_is_better: bool = True
    range: Span | None = None
    judge_range: Span | None = None
    weight: float | None = None
    binary: bool = False

    @property
    def span(self) -> Span:
        return vectors.read_span(UNIT if self.range is None else self.range, self.binary)

    @property
    def judge_span(self) -> Span:
        return self.span if self.judge_range is None else vectors.read_span(self.judge_range)

    @property
    def assumes_range(self) -> bool:
        return self.range is None and not self.binary

    @property
    def columns(self) -> tuple[Column, ...]:
        fields = {"kind": "numbers", "span": self.span, "binary": self.binary, "gaps": "kept"}
        judge = Column("judge", "judge", "numbers", self.judge_span, slack=_SLACK)
        return outcome_column(self.higher_is_better, **fields), judge

    def settle(self, data: Data, options: BoundOptions) -> BoundOptions:
        if self.weight is not None:
            checks.real("the judge's weight", self.weight, 0, 1)
        labels = data.columns[0]
        return measured(options, labels[~np.isnan(labels)], self.span)

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        unit = "row" if data.groups is None else "group"
        return [*super().assumptions(data, options), *at_random(unit)]

    def digest(self, data: Data) -> str:
        labels, judge = data.columns
        columns = np.isnan(labels), np.nan_to_num(labels), judge
        return provenance.digest(*columns, data.groups, data.by)

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        labels, judge = data.columns
        means = _unit_means(
            labels[part.rows], self.rescaled(judge[part.rows]), data.groups, part.rows
        )
        split = split_labelled(*means, part.options.seed)
        if not len(split.true):
            raise InputError(
                f"no row {part.words}".strip() + " has a true label; label a random few"
            )
        labels_alone = part.mean(
            "score" if self.higher_is_better else "loss",
            [part.options.tally(split.true.clip(*self.span), span=self.span)],
            higher_is_better=self.higher_is_better,
        )
        weight = split.weight(self.weight)
        fields = asdict(labels_alone)
        fields["tallies"] = (split.corrected(weight, self.span),)
        fields["estimates"] = split.estimates()
        evidence = judged.Judged(
            **fields, span=self.span, weight=weight, unlabelled=len(split.rest)
        )
        claims = evidence.claim(part.options.delta), labels_alone.claim(part.options.delta)
        yield Figure(evidence, notices=tuple(_advice(split, weight, *claims, part.words)))

    def rescaled(self, judge: Floats) -> Floats:
        """Put the judge's scores on the scale of the labels."""
        if self.judge_span != self.span:
            (low, high), (judge_low, judge_high) = self.span, self.judge_span
            judge = low + (judge - judge_low) / (judge_high - judge_low) * (high - low)
        return np.clip(judge, *self.span)


class JudgeSplit(NamedTuple):
    """Shuffled units: the labelled ones' two values, and the judge's for the rest."""

    true: Floats
    judged: Floats
    rest: Floats
    largest: int  # rows in a unit

    @property
    def block_size(self) -> int:
        """The blocks are equal, so fewer units than there are blocks are left over."""
        return len(self.rest) // len(self.true)

    def weight(self, declared: float | None) -> float:
        """A block of m units has noise of its own, so the best weight has a factor m / (m + 1)."""
        size = self.block_size
        if size == 0:
            return 0.0
        return size / (2 * size + 2) if declared is None else float(declared)

    @property
    def roundings(self) -> int:
        """How many a corrected value may have suffered."""
        return 3 * self.largest + self.block_size + 8

    def corrected(self, weight: float, span: Span) -> Histogram:
        builder = HistogramBuilder(judged.widened(span, weight), self.roundings)
        return builder.add(self.corrected_values(weight, span)).finish()

    def corrected_values(self, weight: float, span: Span) -> Floats:
        """Return each label, less the judge's weighted score, plus that of its block."""
        size, values = self.block_size, self.true
        if weight:
            blocks = self.rest[: size * len(values)].reshape(len(values), size)
            values = values + weight * (np.cumsum(blocks, axis=1)[:, -1] / size - self.judged)
        return np.clip(values, *judged.widened(span, weight))

    def estimates(self) -> dict[str, float]:
        all_judged = np.append(self.judged, self.rest)
        return {
            "mean of the labels": math.fsum(self.true) / len(self.true),
            "judge's own mean": math.fsum(all_judged) / len(all_judged),
            "judge's bias": math.fsum(self.judged - self.true) / len(self.true),
        }


def split_labelled(labels: Floats, judge: Floats, largest: int, seed: int) -> JudgeSplit:
    """Shuffle the units, and part those that have a label from those that have NaN."""
    return _split_alike([(labels, judge, largest)], seed)[0]


def split_together(
    labels: Floats, judge: Floats, groups: Categories | None, rows: Rows, seed: int
) -> list[JudgeSplit]:
    """Split some rows' units for several models, each a row of the arrays, by one shuffle."""
    pairs = zip(labels[:, rows], judge[:, rows], strict=True)
    return _split_alike([_unit_means(true, judged, groups, rows) for true, judged in pairs], seed)


def _split_alike(models: list[tuple[Floats, Floats, int]], seed: int) -> list[JudgeSplit]:
    from errbound.data import row_hashes
    from errbound.guarantee import keys

    hashes, *others = (
        row_hashes.scramble(row_hashes.bits(labels)) + row_hashes.bits(judge)
        for labels, judge, _ in models
    )
    for other in others:
        hashes = row_hashes.scramble(hashes) + other
    order = keys.shuffle(np.arange(len(hashes)), hashes, seed).whole().rows
    is_known = ~np.isnan(models[0][0][order])
    known, rest = order[is_known], order[~is_known]
    return [JudgeSplit(true[known], judge[known], judge[rest], n) for true, judge, n in models]


def _unit_means(
    labels: Floats, judge: Floats, groups: Categories | None, rows: Rows
) -> tuple[Floats, Floats, int]:
    """Return each unit's two values, and the size of the largest.

    Large groups are the likelier to hold a row that was picked at random. So a group must be
    picked, and labelled, as a whole.
    """
    if groups is None:
        return labels, judge, 1
    order = np.lexsort((labels, judge))  # so that no sum depends on the order of the rows
    names, codes, sizes = np.unique(
        groups.codes[rows][order], return_inverse=True, return_counts=True
    )
    gaps = np.bincount(codes, np.isnan(labels[order]))
    partly_labelled = (gaps > 0) & (gaps < sizes)
    if partly_labelled.any():
        raise InputError(
            f"group {quoted(groups.levels[names[partly_labelled.argmax()]])} has true labels on "
            "only some of its rows; pick whole groups at random, and label all their rows"
        )
    label_means = np.bincount(codes, labels[order]) / sizes
    judge_means = np.bincount(codes, judge[order]) / sizes
    return label_means, judge_means, int(sizes.max())


def _advice(
    split: JudgeSplit, weight: float, claim: Claim, labels_alone: Claim, words: str
) -> Iterator[str]:
    """Yield notices on the judge. They change no bound."""
    where = f" {words}".rstrip()
    if len(split.rest) < len(split.true):
        yield (
            f"The judge did not help{where}: that takes at least as many unlabelled "
            f"{claim.unit}s as labelled ones. The bound is from the labels alone."
        )
    elif weight and _margin(claim) >= _margin(labels_alone) > 0:
        ratio = _margin(claim) / _margin(labels_alone)
        yield (
            f"The judge did not help{where}: the margin is {ratio:.2f} times that of the labels "
            "alone. Keep this result, since to pick the better of the two voids it. Next time, "
            "label more, or use a better judge or none."
        )
    if weight:
        yield from unlike_the_rest(split, claim.unit, where)


def unlike_the_rest(split: JudgeSplit, unit: str, where: str) -> Iterator[str]:
    """Yield a notice if the labelled units do not look as if they were picked at random."""
    from scipy.stats import ks_2samp

    if not len(split.judged) or not len(split.rest):
        return
    if ks_2samp(split.judged, split.rest, method="asymp").pvalue < 1e-3:
        yield (
            f"The judge scores the labelled {unit}s{where} unlike the rest, as it hardly "
            "would if they had been picked at random. If they were not, the claim is void."
        )


def _margin(claim: Claim) -> float:
    if claim.sides == "both":
        return claim.upper - claim.lower
    return abs((claim.lower if claim.higher_is_better else claim.upper) - claim.observed)
