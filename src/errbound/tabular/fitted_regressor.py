"""A fitted regressor's figures, and checking its certificate against it and its data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from errbound.certified import Check, as_recorded
from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.goal_fold import IntervalFold
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.holdout import Subset
from errbound.report.views import IntervalView
from errbound.tabular.fitted import FittedTable
from errbound.tabular.fitting.in_time import claimed
from errbound.tabular.fitting.intervals import Measured, Promise, guesses, intervals_of, measure
from errbound.tabular.learners.regression import Regression
from errbound.tabular.verifying.certifying_rows import certified_sample, certifying_part, sample_of
from errbound.tabular.verifying.recount import check_data

_FIGURES = {"coverage", "width", "mae", "rmse"}


@dataclass(frozen=True)
class FittedRegressor(FittedTable):
    @property
    def rule(self) -> Regression:
        if not isinstance(rule := self.state.core.rule, Regression):
            raise InputError("the regressor's file holds a classifier; get a fresh copy")
        return rule

    @cached_property
    def evidence(self) -> IntervalFold:
        if not isinstance(found := evidence_of(self.certificate), IntervalFold):
            raise InputError("the certificate is not of a kind that a regressor can have; refit")
        return found

    @property
    def cap(self) -> float | None:
        kept = self.evidence.kept
        return kept.tallies[0].span[1] if isinstance(kept, Mean) else None

    @cached_property
    def figures(self) -> dict[str, float]:
        """The errors are pooled over the folds. The intervals' figures are the kept fold's."""
        observed, sizes = self.state.observed, self.evidence.sizes
        by_fold, known = observed.by_fold, {"mae", "rmse"} <= set(observed.guessing)
        if not known or [set(found) >= _FIGURES for found in by_fold] != [True] * len(sizes):
            raise InputError("the model's account of its folds is damaged; get a fresh copy")
        shares = np.array(sizes) / sum(sizes)
        means = [name for name in ("mae", "capped_mae") if all(name in one for one in by_fold)]
        rmse = math.hypot(*(np.sqrt(shares) * [one["rmse"] for one in by_fold]))
        ratio = min(rmse / (observed.guessing["rmse"] or math.inf), 1e150)
        return {
            **by_fold[self.fold],
            **{name: float(shares @ [one[name] for one in by_fold]) for name in means},
            "rmse": rmse,
            "r2": 1 - ratio**2,
        }

    def interval_view(self, X: Any, y: Any, groups: Any) -> IntervalView:
        """Return the answers on the certifying rows, in shuffled order."""
        sample = certified_sample(self, X, y, groups)
        return intervals_of(self.model, Subset(sample, certifying_part(self, sample)[0]).rows())

    def check_radius(self) -> Iterator[Check]:
        if not isinstance(kept := self.evidence.kept, Mean):
            found = f"the intervals have a radius of {self.rule.radius:.10g} scales"
            yield as_recorded(found, self.rule.radius, kept.threshold)

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        sample, stated = sample_of(self, X, y, groups), self.evidence
        yield from (checks := check_data(self, sample))
        if not checks[0].passed:
            return
        part, misses = certifying_part(self, sample)
        found, where = self._measure(Subset(sample, part)), f"certifying {stated.unit}s"
        if (cap := self.cap) is None:
            what = f"{found.misses.total:,.10g} of the {self.certificate.n:,} {where}"
            yield as_recorded(f"the intervals miss {what}", found.misses.total, misses)
            same = found.evidence == stated.kept
        else:
            guess = guesses(claimed(sample, self.period), cap)["mae"]
            if not math.isclose(guess, self.certificate.guessing or 0):
                yield Check(False, f"always guessing gives {guess:.4g}, unlike the record")
            # A logarithm's last bit varies by machine, and so may each error's.
            fresh = found.evidence.claim(self.certificate.delta)
            pairs = (
                (fresh.upper, self.certificate.upper),
                (fresh.observed, self.certificate.observed),
            )
            same = all(math.isclose(*pair, rel_tol=1e-7) for pair in pairs)
        verdict = "is as recorded" if same else "is not that in the record"
        yield Check(same, f"the {self.certificate.quantity} on the {where} {verdict}")

    def _measure(self, held_out: Subset[Sample]) -> Measured:
        rows, kept = held_out.rows(), self.evidence.kept
        promise = Promise(0, self.cap) if isinstance(kept, Mean) else Promise(kept.target)
        terms = BoundOptions(self.certificate.delta, len(self.evidence.sizes))
        view = intervals_of(self.model, rows)
        return measure(view, self.rule.radius, rows, held_out.starts, promise, terms)
