"""Quantiles, which need no range. The argument is in `guarantee.evidence.quantile`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from errbound.arrays import Floats
from errbound.bounds import checks, union_nats
from errbound.data import vectors
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.certificate import UNBOUNDED
from errbound.guarantee.covering import Cover, least_covering, units_to_cover
from errbound.guarantee.evidence import quantile
from errbound.guarantee.evidence.mean import claimed_sides
from errbound.metrics.base import BASIC_OPTIONS, Column, Data, Figure, Metric, Slice, outcome_column
from errbound.wording import counted

_FROM = {"upper": "above", "lower": "below"}


class Quantile(Metric, frozen=True):
    """A quantile of losses, bounded from above, or of scores, bounded from below.

    Parameters
    ----------
    q
        The share of rows at or below the value: 0.95 for the slowest twentieth of latencies, and
        0.05 for the worst twentieth of scores.
    higher_is_better
        Whether the values are scores.
    range
        The least and greatest value that could occur, if there are such.

    Examples
    --------
    >>> from errbound import evaluate, metrics
    >>> print(evaluate(metrics.Quantile(0.95), range(1, 1001), unit="ms"))
    True 95th-percentile loss is at most 962 ms, with 95% confidence.
    """

    names = ("quantile",)
    accepts = BASIC_OPTIONS | {"unit"}
    flags: ClassVar[dict[str, str]] = {"q": "quantile"}

    q: float = 0.95
    higher_is_better: bool = False
    range: Span | None = None

    @property
    def span(self) -> Span:
        return UNBOUNDED if self.range is None else vectors.read_span(self.range)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (
            outcome_column(self.higher_is_better, kind="numbers", span=self.span, gaps="worst"),
        )

    def figures(self, data: Data, part: Slice) -> Iterator[Figure]:
        share = read_share("the quantile", self.q)
        values = data.columns[0][part.rows] + 0.0
        sides = claimed_sides(self.higher_is_better, part.options.two_sided)
        what = f"the {quantile.ordinal(share)} value {part.words}".strip()
        bounds = {}
        for side in sides:
            sign = 1 if side == "upper" else -1
            aim = f"bound {what} from {_FROM[side]}"
            cover = require_cover(
                sign * values, quantile.covered(share, side), part, aim, len(sides)
            )
            bounds[side] = quantile.QuantileBound(sign * cover.score + 0.0, cover.misses)
        weights = None if part.groups is None else 1 / np.bincount(part.groups)[part.groups]
        observed = float(np.quantile(values, share, method="inverted_cdf", weights=weights))
        shown = [observed, *(bound.value for bound in bounds.values())]
        if UNBOUNDED[1] in map(abs, shown):
            raise InputError(f"so many values are missing that {what} may be one; fill them in")
        yield Figure(
            quantile.Quantile(
                share=share,
                higher_is_better=self.higher_is_better,
                span=self.span,
                two_sided=part.options.two_sided,
                candidates=part.options.candidates,
                figures=part.n_claims,
                lower=bounds.get("lower"),
                upper=bounds.get("upper"),
                observed=observed,
                measure=part.options.measure or "",
            )
        )


def read_share(name: str, share: Any) -> float:
    value = checks.real(name, share, -np.inf, np.inf)
    if not 0 < value < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1; for 95% use 0.95")
    return value


def require_cover(scores: Floats, share: float, part: Slice, aim: str, sides: int = 1) -> Cover:
    """Return the least score that provably covers a share, or say what it would take to `aim`."""
    delta, groups = part.options.delta, part.groups
    nats = sum(map(union_nats, (sides, part.options.candidates, part.n_claims)))
    cover = least_covering(scores, share, delta, nats=nats, groups=groups)
    if cover is None:
        units = (
            counted(len(scores), "row") if groups is None else counted(groups.max() + 1, "group")
        )
        least = units_to_cover(share, delta, nats=nats)
        raise InputError(f"it takes at least {least:,} to {aim}, and there are only {units}")
    return cover
