"""Checking a certificate's evidence against the stored model and its data."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from errbound.certified import Check, as_recorded
from errbound.data.sample import Sample
from errbound.goals.goal import Outcome
from errbound.goals.rules import IfConfident
from errbound.guarantee.evidence import all_rows
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.holdout import Subset
from errbound.tabular.criteria.complexity import terms_like
from errbound.tabular.criteria.margin_search import PRIOR_LENGTHS, THETAS
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.fitting.holdout import count_errors, guessing, score_rows
from errbound.tabular.fitting.in_time import claimed, last_period
from errbound.tabular.fitting.on_all_rows import counted_rows
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes
from errbound.tabular.learners.classical.kernel_ladder import family_size
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.classical.single import Classical, Single
from errbound.tabular.verifying.certifying_rows import certifying_part, sample_of

_NEED_ROWS, _CHOSEN = ("charge", "ties"), ("voters", "threshold")


def check_complexity(model: FittedClassifier, rows: EncodedRows | None = None) -> Iterator[Check]:
    """Recompute what an all-rows bound paid: the model's own terms or, given rows, theirs."""
    if not isinstance(counts := model.evidence, AllRows):
        return
    stated, rule = counts.terms, model.state.core.rule
    try:
        if not isinstance(rule, Single):
            raise ValueError("a mixture has no bound on all rows")
        fresh = asdict(terms_like(stated, rule.predictor, rows))
        families = len({rung.family for rung in model.state.ladder})
        if counts.choices < (least := families * _choices_within(rule.predictor, stated)):
            raise ValueError(
                f"the record pays for {counts.choices} choices, and there were {least}"
            )
    except ValueError as error:
        yield Check(False, str(error))
        return
    names = [n for n in fresh if (n in _NEED_ROWS) == (rows is not None) and n not in _CHOSEN]
    # Far inside the allowance that the terms were given for rounding.
    close = partial(math.isclose, rel_tol=1e-13, abs_tol=1e-16)
    wrong = {n: getattr(stated, n) for n in names if not close(fresh[n], getattr(stated, n))}
    for name, value in wrong.items():
        yield Check(False, f"the model has {name} = {fresh[name]!r}, and the record says {value!r}")
    if names and not wrong:
        found = ", ".join(f"{name} = {fresh[name]:.6g}" for name in names)
        yield Check(True, f"the stored model has {found}, as recorded")


def _choices_within(predictor: Classical, terms: all_rows.AnyTerms) -> int:
    if not isinstance(predictor, Hyperplanes):
        return 1
    if not isinstance(terms, all_rows.Margin):
        return family_size(predictor.basis)
    length = float(np.linalg.norm(predictor.centre))
    if predictor.theta not in THETAS or not np.isclose(length, PRIOR_LENGTHS).any():
        thetas, lengths = (", ".join(f"{v:g}" for v in grid) for grid in (THETAS, PRIOR_LENGTHS))
        raise ValueError(
            f"the model's theta or prior is outside the grid that was paid for: theta in {thetas}, "
            f"and the prior's length in {lengths}"
        )
    return family_size(predictor.basis) * len(THETAS) * len(PRIOR_LENGTHS)


def check_data(model: FittedTable, sample: Sample) -> list[Check]:
    """The first check is that this is the data that certified the model."""
    if (sample.digest(), sample.units) != (model.certificate.data_digest, model.evidence.units):
        words = "the data differs, in its values or their order, from what was certified on"
        return [Check(False, words)]
    checks = [Check(True, "the data's digest is the one in the record")]
    if model.evidence.unit == "row" and sample.units < sample.rows:
        words = "the rows come in groups, and the record counts them as independent"
        checks.append(Check(False, words))
    if period := model.period:
        fresh = last_period(sample, period.column, period.dated)
        same = period in (fresh, replace(fresh, end=UNSET))  # a record need not state the end
        checks.append(Check(same, f"the times {'give' if same else 'do not give'} the last period"))
    return checks


def recount(model: FittedClassifier, X: Any, y: Any, groups: Any) -> Iterator[Check]:
    """Count the model's errors on the certifying rows."""
    certificate, core, counts = model.certificate, model.state.core, model.evidence
    sample = sample_of(model, X, y, groups)
    yield from (checks := check_data(model, sample))
    if not checks[0].passed:
        return
    if not math.isclose(
        guess := guessing(claimed(sample, model.period), core) or 0, certificate.guessing or 0
    ):
        yield Check(False, f"always guessing gives {guess:.4g}, unlike the record")
    part, stated = certifying_part(model, sample)
    subset = Subset(sample, part)
    if isinstance(counts, AllRows):
        rows = counted_rows(
            subset, model.preprocessor, dict(core.columns), core.encoder, core.labels
        )
        yield from check_complexity(model, rows)
    # Only folds keep their groups' own rates, so otherwise the total is counted as in plan 1.
    tally = count_errors(
        model.model, subset, plan=counts.plan if isinstance(counts, BestFold) else 1
    ).errors
    if isinstance(counts, BestFold) and counts.rates and tally != counts.rates[model.fold]:
        yield Check(False, "the groups' own error rates are not those in the record")
    if core.decision or isinstance(counts, GoalFold):
        yield _check_goal(model, subset)
    what = "errors" if counts.unit == "row" else "as the sum of its error rates"
    where = f"on the {len(subset.starts) - 1:,} certifying {counts.unit}s"
    if core.decision and isinstance(core.decision.rule, IfConfident):
        where += ", counting abstentions"
    yield as_recorded(f"the model has {tally.total:,.10g} {what} {where}", tally.total, stated)


def _check_goal(model: FittedClassifier, held_out: Subset[Sample]) -> Check:
    decision, stated, certificate = model.state.core.decision, model.evidence, model.certificate
    if decision is None or not isinstance(stated, GoalFold):
        return Check(False, "the record is not of the model's goal")
    rows, found = score_rows(model.model, held_out), Outcome(decision.rule, stated.kept)
    try:
        fresh = decision.goal.recount(
            found, rows, BoundOptions(certificate.delta, len(stated.sizes))
        )
    except ValueError as error:
        return Check(False, str(error))
    same = fresh == stated.kept
    verdict = "are as recorded" if same else "are not those in the record"
    return Check(
        same, f"the counts for the {certificate.quantity} under the model's rule {verdict}"
    )
