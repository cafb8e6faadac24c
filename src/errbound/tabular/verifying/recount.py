"""Checking a certificate's evidence against the stored model and its data."""

import dataclasses
import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from errbound.certified import Check, DataFile, WeightedTarget, as_recorded
from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.goals.goal import Outcome
from errbound.goals.rules import IfConfident
from errbound.guarantee.evidence import all_rows
from errbound.guarantee.evidence.all_rows import AllRows
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.guarantee.evidence.goal_fold import GoalFold
from errbound.guarantee.evidence.mean import BoundOptions, Mean
from errbound.guarantee.holdout import Subset
from errbound.io.tables.options import AS_FOUND
from errbound.tabular.criteria.complexity import terms_like
from errbound.tabular.criteria.margin_search import PRIOR_LENGTHS, THETAS
from errbound.tabular.fitted import FittedClassifier, FittedRegressor, FittedTable
from errbound.tabular.fitting.holdout import count_errors, guessing, score_rows
from errbound.tabular.fitting.in_time import claimed, last_period
from errbound.tabular.fitting.intervals import (
    IntervalTarget,
    Measured,
    guessing_errors,
    intervals_of,
    measure,
)
from errbound.tabular.fitting.on_all_rows import counted_rows
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes
from errbound.tabular.learners.classical.kernel_ladder import family_size
from errbound.tabular.learners.classical.rows import EncodedRows
from errbound.tabular.learners.classical.single import Classical, Single
from errbound.tabular.monitoring.reference import recount_reference
from errbound.tabular.verifying.certifying_rows import (
    certifying_part,
    kept_fold,
    sample_of,
    stated_loss,
)

if TYPE_CHECKING:
    from errbound.tabular.files.training import Labelled

_NEED_ROWS = ("charge", "ties")  # the terms of a bound that only the data can give
_CHOSEN = ("voters", "threshold")  # and those that are free to choose


def check_complexity(model: FittedClassifier, rows: EncodedRows | None = None) -> Iterator[Check]:
    """Recompute what an all-rows bound paid: the model's own terms or, given rows, theirs."""
    evidence = model.evidence
    if not isinstance(evidence, AllRows):
        return
    rule = model.state.core.rule
    try:
        if not isinstance(rule, Single):
            raise ValueError("a mixture has no bound on all rows")
        fresh = asdict(terms_like(evidence.terms, rule.predictor, rows))
        families = len({rung.family for rung in model.state.ladder})
        least = families * _choices_within(rule.predictor, evidence.terms)
        if evidence.choices < least:
            raise ValueError(
                f"the record allows for {evidence.choices} choices, and there were {least}"
            )
    except ValueError as error:
        yield Check(False, str(error))
        return
    if rows is None:
        names = [name for name in fresh if name not in (*_NEED_ROWS, *_CHOSEN)]
    else:
        names = [name for name in fresh if name in _NEED_ROWS]
    stated = asdict(evidence.terms)
    # Far inside the allowance that the terms were given for rounding.
    close = partial(math.isclose, rel_tol=1e-13, abs_tol=1e-16)
    wrong = [name for name in names if not close(fresh[name], stated[name])]
    for name in wrong:
        words = f"the model has {name} = {fresh[name]!r}, and the record says {stated[name]!r}"
        yield Check(False, words)
    if names and not wrong:
        values = ", ".join(f"{name} = {fresh[name]:.6g}" for name in names)
        yield Check(True, f"the stored model has {values}, as recorded")


def _choices_within(predictor: Classical, terms: all_rows.AnyTerms) -> int:
    if not isinstance(predictor, Hyperplanes):
        return 1
    if not isinstance(terms, all_rows.Margin):
        return family_size(predictor.basis)
    length = float(np.linalg.norm(predictor.centre))
    if predictor.theta not in THETAS or not np.isclose(length, PRIOR_LENGTHS).any():
        thetas, lengths = (", ".join(f"{v:g}" for v in grid) for grid in (THETAS, PRIOR_LENGTHS))
        raise ValueError(
            f"the model's theta or prior is outside the bound's grid: theta in {thetas}, "
            f"and the prior's length in {lengths}"
        )
    return family_size(predictor.basis) * len(THETAS) * len(PRIOR_LENGTHS)


def check_data(model: FittedTable, sample: Sample) -> list[Check]:
    """Check a sample against the record. The first check is that it is the certified data."""
    if (sample.digest(), sample.units) != (model.certificate.data_digest, model.evidence.units):
        words = "the data differs, in its values or their order, from what was certified on"
        return [Check(False, words)]
    if model.max_weight is not None and sample.max_weight is None:
        raise InputError("the claim is weighted, so a recount needs sample_weight= as well")
    checks = [Check(True, "the data's digest is the one in the record")]
    if model.evidence.unit == "row" and sample.units < sample.rows:
        words = "the rows come in groups, and the record counts them as independent"
        checks.append(Check(False, words))
    period = model.period
    if period:
        fresh = last_period(sample, period.column, period.dated)
        same = period in (fresh, replace(fresh, end=UNSET))  # a record need not state the end
        checks.append(Check(same, f"the times {'give' if same else 'do not give'} the last period"))
    return checks


def recount_classifier(model: FittedClassifier, X: Any, y: Any, groups: Any) -> Iterator[Check]:
    """Count the model's errors on the certifying rows."""
    core = model.state.core
    evidence = model.evidence
    sample = sample_of(model, X, y, groups)
    checks = check_data(model, sample)
    yield from checks
    if not checks[0].passed:
        return
    yield from check_guessing(model, sample)

    held_out = Subset(sample, certifying_part(model, sample))
    if isinstance(evidence, AllRows):
        kinds = dict(core.columns)
        rows = counted_rows(
            held_out, model.preprocessor, kinds, core.encoder, core.labels, core.from_strings
        )
        yield from check_complexity(model, rows)
    # Only folds keep their groups' own rates, so otherwise the total is counted as in plan 1.
    plan = evidence.plan if isinstance(evidence, BestFold) else 1
    tally = count_errors(model.model, held_out, plan=plan).errors
    if isinstance(evidence, BestFold) and evidence.rates and tally != evidence.rates[model.fold]:
        yield Check(False, "the groups' own error rates are not those in the record")
    if core.decision or isinstance(evidence, GoalFold):
        yield _check_goal(model, held_out)

    what = "errors" if evidence.unit == "row" else "as the sum of its error rates"
    where = f"on the {len(held_out.starts) - 1:,} certifying {evidence.unit}s"
    if core.decision and isinstance(core.decision.rule, IfConfident):
        where += ", counting abstentions"
    words = f"the model has {tally.total:,.10g} {what} {where}"
    yield as_recorded(words, tally.total, stated_loss(model))
    yield from _check_rates(model, sample)


def _check_rates(model: FittedTable, sample: Sample) -> Iterator[Check]:
    """Count again the events against which a monitor proves a shift."""
    stored = model.state.reference
    if stored is None:
        return
    same = model.held_out
    same = same and recount_reference(model, sample, kept_fold(model, sample), stored) == stored
    yield Check(same, f"the rates for a monitor are {'as' if same else 'not as'} recorded")


def check_guessing(model: FittedTable, sample: Sample) -> Iterator[Check]:
    """Check the record's figure for a constant answer, where the claim has that rival."""
    rows = claimed(sample, model.period)
    if not model.state.core.numeric:
        score = guessing(rows, model.state.core) or 0
    elif model.cap is not None:
        score = guessing_errors(rows, model.cap)["mae"]
    else:
        return
    if not math.isclose(score, model.certificate.guessing or 0):
        yield Check(False, f"always guessing gives {score:.4g}, unlike the record")


def _check_goal(model: FittedClassifier, held_out: Subset[Sample]) -> Check:
    decision = model.state.core.decision
    stated = model.evidence
    if decision is None or not isinstance(stated, GoalFold):
        return Check(False, "the record is not of the model's goal")
    rows = score_rows(model.model, held_out)
    options = BoundOptions(model.certificate.delta, len(stated.sizes))
    try:
        fresh = decision.goal.recount(Outcome(decision.rule, stated.kept), rows, options)
    except ValueError as error:
        return Check(False, str(error))
    same = fresh == stated.kept
    verdict = "are as recorded" if same else "are not those in the record"
    quantity = model.certificate.quantity
    return Check(same, f"the counts for the {quantity} under the model's rule {verdict}")


def check_radius(model: FittedRegressor) -> Iterator[Check]:
    """Check that a regressor's intervals are those whose coverage was certified."""
    kept = model.evidence.kept
    if not isinstance(kept, Mean):
        words = f"the intervals have a radius of {model.rule.radius:.10g} scales"
        yield as_recorded(words, model.rule.radius, kept.threshold)


def recount_regressor(model: FittedRegressor, X: Any, y: Any, groups: Any) -> Iterator[Check]:
    """Count the intervals' misses, or the capped error, on the certifying rows."""
    certificate = model.certificate
    sample = sample_of(model, X, y, groups)
    checks = check_data(model, sample)
    yield from checks
    if not checks[0].passed:
        return
    measured = measure_again(model, Subset(sample, certifying_part(model, sample)))
    where = f"certifying {model.evidence.unit}s"
    if model.cap is None:
        misses = measured.misses.total
        words = f"the intervals miss {misses:,.10g} of the {certificate.n:,} {where}"
        yield as_recorded(words, misses, stated_loss(model))
        same = measured.evidence == model.evidence.kept
    else:
        yield from check_guessing(model, sample)
        # A logarithm's last bit varies by machine, and so may each error's.
        fresh = measured.evidence.claim(certificate.delta)
        close = partial(math.isclose, rel_tol=1e-7)
        same = close(fresh.upper, certificate.upper) and close(fresh.observed, certificate.observed)
    verdict = "is as recorded" if same else "is not that in the record"
    yield Check(same, f"the {certificate.quantity} on the {where} {verdict}")
    yield from _check_rates(model, sample)


def measure_again(model: FittedRegressor, held_out: Subset[Sample]) -> Measured:
    """Count a regressor's misses and errors on its certifying rows, at its own radius."""
    kept = model.evidence.kept
    target = IntervalTarget(0, model.cap) if isinstance(kept, Mean) else IntervalTarget(kept.target)
    options = BoundOptions(model.certificate.delta, len(model.evidence.sizes))
    rows = held_out.rows()
    view = intervals_of(model.model, rows)
    return measure(view, model.rule.radius, rows, held_out.starts, target, options)


def read_certified(model: FittedTable, file: DataFile) -> tuple[Any, Any, Any]:
    """Return X, y and the groups from the file that certified a model, or from a copy of it."""
    return as_arguments(certified_file(model, file))


def as_arguments(data: "Labelled") -> tuple[Any, Any, Any]:
    """Return a file's rows as the X, y and groups of a recount."""
    if data.weights is not None:
        return data.table, WeightedTarget(data.labels, data.weights), data.groups
    return data.table, data.labels, data.groups


def certified_file(model: FittedTable, file: DataFile, copying: bool = False) -> "Labelled":
    """Read the file that certified a model. With `copying`, its own spellings are kept too.

    It is read with the options of its `fit`, unless told otherwise or they do not give the data.
    """
    from errbound.tabular.files.features import Features, first_options

    schema = model.state.schema
    to_try = [file.options]
    if schema.file is None:  # Python keeps apart labels that differ in case
        to_try.append(dataclasses.replace(file.options, exact_labels=True))
    elif file.options == AS_FOUND:
        to_try.insert(0, dataclasses.replace(first_options(schema), na=()))
    to_try = list(dict.fromkeys(to_try)) if file.path.is_file() else to_try[:1]

    weight = None
    if model.max_weight is not None:
        weight = model.state.weight
        if weight is None:
            raise InputError(
                "the claim is weighted, and the weights had no column's name; recount it in "
                "Python, with errbound.verify(model, X, y, sample_weight=...)"
            )

    readings = []
    faults = []
    for read_options in to_try:
        try:
            features = Features(schema, model.model, file.path, read_options, copying=copying)
            data = features.labelled(file.target, file.group, weight)
            readings.append((features, data))
            if len(to_try) > 1:
                sample = sample_of(model, data.table, data.labels, data.groups)
                if sample.digest() == model.certificate.data_digest:
                    readings = [(features, data)]
                    break
        except InputError as fault:
            faults.append(fault)
    if not readings:
        raise faults[0]
    features, data = readings[0]
    features.dataset.reading.announce()
    return data
