"""Each model's value on each independent unit, which is all that a comparison is made from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.evidence.gaps import AcrossGaps
from errbound.guarantee.evidence.judged import Judged, widened
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.evidence.overall import Averaging
from errbound.guarantee.graded import Count, Packed, pack
from errbound.guarantee.tally import Tally, group_means, tally
from errbound.guarantee.weighted import RowWeights, WeightedMean


class Correction(NamedTuple):
    """How a judge's scores corrected true labels, as in the evidence `Judged`."""

    span: Span  # of the labels
    weight: float
    unlabelled: int


@dataclass(frozen=True, eq=False)
class UnitMatrix:
    """A row for each model, and a column for each unit.

    In `values` a gap is filled with the worst value, and in `at_best` with the best.
    """

    names: list[str]
    values: Array = field(repr=False)  # (models, units), Boolean or inside the range
    span: Span
    higher_is_better: bool
    quantity: str = "loss"
    grouped: bool = False
    roundings: int = 0  # that a group's mean may have suffered
    averaging: Averaging | None = None  # if the units are those of several tasks, in turn
    sizes: tuple[int, ...] = ()  # of those tasks
    at_best: Array | None = field(default=None, repr=False)  # None if there are no gaps
    units_found: Mapping[str, Any] = field(default_factory=dict)  # as fields of the evidence
    shares: tuple[float, ...] = ()  # of the tasks, if they were declared
    weights: RowWeights | None = field(default=None, repr=False)  # of the units
    correction: Correction | None = None  # if the values are labels that a judge corrected

    def __post_init__(self) -> None:
        if self.at_best is not None and np.array_equal(self.at_best, self.values):
            object.__setattr__(self, "at_best", None)

    @property
    def _best(self) -> Array:
        return self.values if self.at_best is None else self.at_best

    @classmethod
    def of_tasks(
        cls, tasks: Sequence["UnitMatrix"], averaging: Averaging, shares: Sequence[float] = ()
    ) -> "UnitMatrix":
        return replace(
            tasks[0],
            values=np.hstack([task.values for task in tasks]),
            at_best=np.hstack([task._best for task in tasks]),
            roundings=max(task.roundings for task in tasks),
            averaging=averaging,
            sizes=tuple(task.values.shape[1] for task in tasks),
            shares=tuple(shares),
        )

    def by_group(self, groups: Ints | None, options: BoundOptions) -> "UnitMatrix":
        """Turn items into units. Unless for betting, a mean is summed in rising order."""
        if groups is None:
            return self
        if self.weights is not None:
            return self._by_weighted_group(groups, self.weights)
        by_first_item = np.argsort(np.unique(groups, return_index=True)[1])
        means = []
        largest = 0
        for row in self._fillings():
            if options.bound == "betting":
                of_model, largest = group_means(row, groups, self.span)
                means.append(of_model)
            else:
                order = np.lexsort((row, groups))
                of_model, largest = group_means(row[order], groups[order], self.span)
                means.append(of_model[by_first_item])
        roundings = self.roundings + largest
        return self._with_fillings(np.array(means), grouped=True, roundings=roundings)

    def _by_weighted_group(self, groups: Ints, weights: RowWeights) -> "UnitMatrix":
        """A group's value is its rows' weighted mean, and its weight their mean weight."""
        rows = self._fillings()
        order = np.lexsort(rows)
        _, group, sizes = np.unique(groups[order], return_inverse=True, return_counts=True)
        *fillings, of_rows = rows[:, order]
        totals = np.bincount(group, of_rows)
        sums = np.array([np.bincount(group, row * of_rows) for row in fillings])
        means = np.clip(sums / np.where(totals > 0, totals, 1), *self.span)
        rows = np.vstack([means, np.minimum(totals / sizes, weights.most)])
        roundings = self.roundings + 2 * int(sizes.max()) + 2
        return self._with_fillings(rows, grouped=True, roundings=roundings)

    def ranked(self, options: BoundOptions) -> "UnitMatrix":
        """Put the best observed model first. Only betting sees the order that was given."""
        sign = -1 if self.higher_is_better else 1
        order = sorted(range(len(self.names)), key=lambda m: sign * self._total(self.values[m]))
        parts = self._by_task(self._fillings(order))
        if options.bound != "betting":
            parts = [part[:, np.lexsort(part[::-1])] for part in parts]
        return self._with_fillings(np.hstack(parts), names=[self.names[m] for m in order])

    def _fillings(self, models: list[int] | slice = slice(None)) -> Array:
        """Return a row for each model, with gaps another for each at its best, and any weights."""
        rows = [self.values[models]]
        if self.at_best is not None:
            rows.append(self.at_best[models])
        if self.weights is not None:
            rows.append(self.weights.values[None])
        return rows[0] if len(rows) == 1 else np.vstack(rows)

    def _with_fillings(self, rows: Array, **changes: Any) -> "UnitMatrix":
        models = len(self.names)
        at_best = None if self.at_best is None else rows[models : 2 * models]
        if self.weights is not None:
            changes["weights"] = RowWeights(rows[-1], self.weights.most)
        return replace(self, values=rows[:models], at_best=at_best, **changes)

    def _by_task(self, values: Array) -> list[Array]:
        return np.split(values, np.cumsum(self.sizes[:-1], dtype=np.int64), axis=-1)

    def _total(self, row: Array) -> Fraction:
        if self.weights is not None:
            row = row * self.weights.values
        by_size = self.averaging is None or self.averaging.weighting == "size"
        parts = self._by_task(row)
        total = Fraction(0)
        for part, share in zip(parts, self.shares or [1.0] * len(parts), strict=True):
            amount = int(np.count_nonzero(part)) if part.dtype == bool else math.fsum(part.tolist())
            total += Fraction(amount) * Fraction(share) / (1 if by_size else len(part))
        return total

    def mean(
        self, model: int, options: BoundOptions, minus: int | None = None, **more: Any
    ) -> Mean:
        """Return the evidence on a model's values, less those of the model `minus` if given.

        Gaps are filled against the model, so only the bound on its bad side may be claimed.
        `more` are further fields of the evidence.
        """
        other = None if minus is None else self._best[minus]
        return self._evidence(self.values[model], other, options, more)

    def interval(
        self, model: int, options: BoundOptions, minus: int | None = None, **more: Any
    ) -> Mean | AcrossGaps:
        """Return evidence like that of `mean`, on which both sides may be claimed."""
        against = self.mean(model, options, minus, **more)
        involved = [model] if minus is None else [model, minus]
        if self.at_best is None or np.array_equal(self.values[involved], self.at_best[involved]):
            return against
        other = None if minus is None else self.values[minus]
        return AcrossGaps.between(
            against, self._evidence(self.at_best[model], other, options, more)
        )

    def _evidence(
        self, values: Array, minus: Array | None, options: BoundOptions, more: Mapping[str, Any]
    ) -> Mean:
        span = self.span
        roundings = self.roundings
        quantity = self.quantity
        if minus is not None:
            span = self.gap_span
            values = np.clip(values.astype(np.float64) - minus, *span)
            roundings = self.gap_roundings
            quantity = f"difference in {quantity}"
        tallies = [self._tally(part, span, options, roundings) for part in self._by_task(values)]
        fields = {"higher_is_better": self.higher_is_better, **self.units_found, **more}
        mean = options.mean(quantity, tallies, self.grouped, **fields)
        if self.correction is not None:
            labels, weight, unlabelled = self.correction
            labels = labels if minus is None else _of_differences(labels)
            fields = msgspec.structs.asdict(mean)
            return Judged(**fields, span=labels, weight=weight, unlabelled=unlabelled)
        if self.averaging is None:
            return mean
        shares = self.shares or msgspec.UNSET
        average = self.averaging.of(mean, tallies, paired=minus is not None, shares=shares)
        return average.with_seed(options.seed) if options.bound == "gaffke" else average

    def _tally(self, values: Array, span: Span, options: BoundOptions, roundings: int) -> Tally:
        if self.weights is None:
            return tally(values, span, None, options.bound, options.seed, roundings)
        if not self.weights.values.any():
            raise InputError("every weight in some slice is zero; leave that slice out")
        return WeightedMean.of(values, self.weights, span, roundings=roundings)

    @property
    def gap_span(self) -> Span:
        if self.correction is None:
            return _of_differences(self.span)
        return widened(_of_differences(self.correction.span), self.correction.weight)

    @property
    def gap_roundings(self) -> int:
        """A mean's roundings are as large as the values, which may dwarf their range."""
        return 1 + 2 * math.ceil(self.roundings * max(map(abs, self.span)) / self.gap_span[1])


def _of_differences(span: Span) -> Span:
    width = span[1] - span[0]
    return -width, width


class StoredUnits(Packed, frozen=True, eq=False, kw_only=True, tag="units"):
    """Packs a row for each model, less any unit that repeats the last; then a row of counts."""

    models: Count
    columns: Count

    @classmethod
    def of(cls, values: Array) -> "StoredUnits":
        starts = np.flatnonzero(np.append(True, (values[:, 1:] != values[:, :-1]).any(axis=0)))
        table = np.vstack([values[:, starts] + 0.0, np.diff(starts, append=values.shape[1])])
        return cls(models=len(values), columns=len(starts), packed=pack(table))

    def unpack(self) -> Floats:
        return self.doubles((self.models + 1) * self.columns).reshape(self.models + 1, self.columns)

    def values(self, units: int, span: Span) -> Floats:
        """Return the matrix, or raise ValueError."""
        packed = self.unpack()
        table = packed[:-1]
        counts = packed[-1]
        inside = np.all((table >= span[0]) & (table <= span[1]))
        if not inside or np.any(counts < 1) or np.any(counts % 1) or counts.sum() != units:
            raise ValueError("its values do not match their number or their range")
        return np.repeat(table, counts.astype(np.int64), axis=1)

    def to_dict(self) -> object:
        return msgspec.to_builtins(self)
