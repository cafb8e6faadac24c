"""The area under the ROC curve. The argument is in `guarantee.evidence.auc`."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data.labels import find_class
from errbound.data.table import Categories
from errbound.data.vectors import UNIT
from errbound.errors import InputError
from errbound.guarantee.breakdown import NATURAL_SHARES
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.dealing import deal, is_coarse, key_of
from errbound.guarantee.evidence.auc import RankedGroups, RankedPairs
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.graded import HistogramBuilder
from errbound.guarantee.ratio import Ratio
from errbound.guarantee.slices import slices_of
from errbound.metrics.base import BASIC_OPTIONS, TRUE_LABELS, Column, Data, Figure, Metric, Slice
from errbound.wording import listed, quoted

SCORES = Column("scores", "score", "numbers", UNBOUNDED)


class AUC(Metric, frozen=True):
    """The area under the ROC curve of one class against all others, from its scores.

    Parameters
    ----------
    positive
        The class that a high score speaks for. It may be left out if the labels are 0 and 1, -1
        and 1, or true and false.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.AUC(), [0] * 100 + [1] * 100, range(200)))
    True AUC of class '1' is at least 0.9704, with 95% confidence.
    """

    names = ("auc", "roc-auc")
    accepts = BASIC_OPTIONS | {"seed"}

    positive: Any = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return TRUE_LABELS, SCORES

    def prepare(self, data: Data, options: BoundOptions) -> Data:
        """Groups that have one row in each slice leave the rows of a slice independent."""
        if data.groups is None:
            return data
        codes = data.groups.codes
        if any(np.bincount(codes[rows]).max() > 1 for rows in slices_of(data.by).values()):
            return data
        return Data(data.columns, None, data.by, data.classes, data.weights)

    def assumptions(self, data: Data, options: BoundOptions) -> list[str]:
        if data.groups is None:
            return super().assumptions(data, options)
        return [*super().assumptions(data, options), NATURAL_SHARES]

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        """A slice that lacks a class gets the worst bound."""
        truth, scores = data.columns
        code = positive_code(self.positive, truth)
        if len(truth.levels) < 2:
            raise InputError(f"every row is of class {listed(truth.levels)}; AUC needs two classes")
        label = truth.levels[code]
        is_positive = truth.codes[part.rows] == code
        evidence = ranking_evidence(
            is_positive, scores[part.rows], part.groups, part.options, label
        )
        yield Figure(replace(evidence, figures=part.n_claims), label, guessing=0.5)


def ranking_evidence(
    is_positive: Bools, scores: Floats, groups: Ints | None, options: BoundOptions, label: str
) -> RankedPairs | RankedGroups:
    """Count how the rows of the class `label` rank among the others. Their order plays no part."""
    ranks = _ranks(is_positive, scores)
    fields: dict[str, Any] = {
        "subject": f"of class {quoted(label)}",
        "two_sided": options.two_sided,
        "candidates": options.candidates,
        "measure": "",
    }
    if groups is None:
        return RankedPairs(**fields, **_count_rows(is_positive, ranks, options.seed))
    return RankedGroups(**fields, **_count_groups(is_positive, ranks, groups, options.seed))


def observed_auc(is_positive: Bools, scores: Floats, weights: Floats) -> float | None:
    """Return the area over all pairs of weighted rows, or None if a class is lacking."""
    pairs = weights[is_positive].sum() * weights[~is_positive].sum()
    if not pairs:
        return None
    return float(_weighted_wins(is_positive, _ranks(is_positive, scores), weights) / pairs)


def _ranks(is_positive: Bools, scores: Floats) -> Ints:
    """Number the scores in order. Neighbours of one class share a number, which changes no area."""
    distinct, place = np.unique(scores, return_inverse=True)
    has_positive = np.bincount(place[is_positive], minlength=len(distinct)) > 0
    has_negative = np.bincount(place[~is_positive], minlength=len(distinct)) > 0
    is_tie = has_positive & has_negative
    is_step = (has_positive[1:] != has_positive[:-1]) | is_tie[1:] | is_tie[:-1]
    return np.append(0, np.cumsum(is_step)).astype(np.int64)[place]


def _half_wins(positives: Ints, negatives: Ints, cells: tuple[Ints, Ints], count: int) -> Floats:
    """Compare the ranks within each of so many cells: two for a right order, one for a tie."""
    stride = max(positives.max(initial=0), negatives.max(initial=0)) + 1
    starts = cells[0] * stride
    rivals = np.sort(cells[1] * stride + negatives)
    below = rivals.searchsorted(starts + positives, "left")
    up_to = rivals.searchsorted(starts + positives, "right")
    return np.bincount(cells[0], below + up_to - 2 * rivals.searchsorted(starts), count)


def _weighted_wins(is_positive: Bools, ranks: Ints, weights: Floats) -> float:
    positives = np.bincount(ranks, weights * is_positive)
    negatives = np.bincount(ranks, weights * ~is_positive)
    return math.fsum(positives * (np.cumsum(negatives) - negatives / 2))


def _count_rows(is_positive: Bools, ranks: Ints, seed: int) -> dict[str, Any]:
    positives = np.sort(ranks[is_positive])
    negatives = np.sort(ranks[~is_positive])
    wins = negatives.searchsorted(positives, "left").sum()
    wins_and_ties = negatives.searchsorted(positives, "right").sum()
    counts: dict[str, Any] = {
        "positives": len(positives),
        "negatives": len(negatives),
        "half_wins": int(wins) + int(wins_and_ties),
    }
    blocks, more = sorted([len(positives), len(negatives)])
    if not 0 < 2 * blocks <= more:
        return counts

    key = key_of(seed, positives, negatives)
    cells = deal(len(positives), blocks, key), deal(len(negatives), blocks, key + 1)
    areas = _areas(positives, negatives, cells)
    counts["blocks"] = HistogramBuilder(UNIT, roundings=1).add(areas).finish()
    counts["coarse"] = is_coarse([_occurrences(positives), _occurrences(negatives)])
    return counts


def _areas(positives: Ints, negatives: Ints, cells: tuple[Ints, Ints]) -> Floats:
    pairs = np.bincount(cells[0]) * np.bincount(cells[1])
    return np.asarray(_half_wins(positives, negatives, cells, len(pairs)) / (2 * pairs))


def block_areas(is_positive: Bools, scores: Floats, seed: int) -> Floats:
    """Deal the rows into the same blocks for all models, and return each model's area in each.

    `scores` has a row for each model. Larger blocks use more of the pairs, and more blocks make
    Gaffke's bound tighter. The classes' sizes alone strike that balance.
    """
    classes = [np.flatnonzero(is_positive), np.flatnonzero(~is_positive)]
    fewer, more = sorted(map(len, classes))
    if not fewer:
        raise InputError("the rows, or a slice's, are all of one class, and an AUC needs two")
    classes = [rows[np.lexsort(scores[:, rows])] for rows in classes]
    counts = [np.unique(scores[:, rows], axis=1, return_counts=True)[1] for rows in classes]
    needs_shuffle = any(len(of_class) > 1 for of_class in counts)
    if needs_shuffle and is_coarse(counts):
        raise InputError(
            "the rows, or a slice's, have too few different scores to be shuffled into blocks for "
            "the AUC; give more rows or unrounded scores, or compare the Brier score or the error"
        )
    blocks = fewer // max(1, round(math.sqrt(math.sqrt(fewer) * fewer / (4 * more))))
    key = key_of(seed, *(scores[:, rows].ravel() + 0.0 for rows in classes))
    cells = deal(len(classes[0]), blocks, key), deal(len(classes[1]), blocks, key + 1)
    ranks = (_ranks(is_positive, of_model) for of_model in scores)
    return np.array([_areas(rank[classes[0]], rank[classes[1]], cells) for rank in ranks])


def _count_groups(is_positive: Bools, ranks: Ints, groups: Ints, seed: int) -> dict[str, Any]:
    from errbound.data import row_hashes

    # Renumber the groups and sort the rows by their content, so that no sum follows the file.
    hashes = row_hashes.sums(row_hashes.scramble(2 * ranks + is_positive), groups)
    groups = np.argsort(np.argsort(hashes))[groups]
    order = np.lexsort((ranks, is_positive, groups))
    is_positive, ranks, groups = is_positive[order], ranks[order], groups[order]
    hashes = np.sort(hashes)
    count = len(hashes)
    sizes = np.bincount(groups)
    n_positive = np.bincount(groups[is_positive], minlength=count)
    n_negative = sizes - n_positive
    positives, negatives = ranks[is_positive], ranks[~is_positive]

    # The groups at places 2k and 2k + 1 are a pair. With an odd count, the last has no partner.
    place = deal(count, count, key_of(seed, hashes))
    cells = place[groups[is_positive]], place[groups[~is_positive]] ^ 1
    against_partner = _half_wins(positives, negatives, cells, count + 1)
    paired = count - count % 2
    first, second = np.argsort(place)[:paired].reshape(-1, 2).T
    mixed = n_positive[first] * n_negative[second] + n_positive[second] * n_negative[first]
    wins = against_partner[:paired].reshape(-1, 2).sum(axis=1) / 2
    row_pairs = sizes[first] * sizes[second]
    pairs = Ratio.of_shares((wins / row_pairs)[mixed > 0], (mixed / row_pairs)[mixed > 0])

    cells = groups[is_positive], groups[~is_positive]
    within = math.fsum(_half_wins(positives, negatives, cells, count) / 2 / sizes**2)
    right = _weighted_wins(is_positive, ranks, 1 / sizes[groups]) - within
    others = math.fsum(n_negative / sizes) - n_negative / sizes
    differing = math.fsum(n_positive / sizes * others)
    group_pairs = max(count * (count - 1) / 2, 1)
    return {
        "groups": count,
        "right": min(max(round(right / group_pairs, 12), 0.0), 1.0),
        "wrong": min(max(round((differing - right) / group_pairs, 12), 0.0), 1.0),
        "pairs": pairs,
        "coarse": is_coarse([_occurrences(hashes)]),
    }


def _occurrences(values: Array) -> Ints:
    return np.unique(values, return_counts=True)[1]


def positive_code(positive: Any, truth: Categories) -> int:
    """Return the place of the positive class among the true labels."""
    return find_class(positive_of(truth) if positive is None else positive, truth.levels)


def positive_of(truth: Categories) -> str:
    """Return the positive class where the labels themselves say which it is."""
    by_case = {level.casefold(): level for level in truth.levels}
    for negative, positive in (("0", "1"), ("-1", "1"), ("false", "true")):
        if set(by_case) == {negative, positive}:
            return by_case[positive]
    raise InputError(
        f"name the class of high scores with --positive (positive=): {listed(truth.levels)}"
    )
