"""Fitting to the rows of a file: the estimator that its target calls for, and the fit's record."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs, to_builtins

from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column
from errbound.data.target import require_varying
from errbound.errors import InputError
from errbound.goals import Sets
from errbound.goals.decision import AnyGoal
from errbound.guarantee.period import Period
from errbound.tabular.classifier import CertifiedClassifier
from errbound.tabular.files.training import Labelled, fit_with_source, parameters_for
from errbound.tabular.fitting.intervals import shortfall
from errbound.tabular.fitting.method import read_folds
from errbound.tabular.learners.monotone import MonotoneColumns
from errbound.tabular.learners.regression import Prediction
from errbound.tabular.regressor import CertifiedRegressor
from errbound.tabular.reporting.readable import describe_model
from errbound.tabular.reporting.shared import chosen, shown_columns
from errbound.tabular.segments import fairness_to_dict, segments_to_dict
from errbound.workers import Progress

Model = CertifiedClassifier | CertifiedRegressor


class TargetOptions(NamedTuple):
    """The options that only one kind of target takes."""

    task: str | None
    cap: float | None
    goal: AnyGoal | None
    criterion: str
    all_rows: bool
    positive: str | None = None  # the class that monotone effects and fairness are about
    prediction: Prediction | None = None

    def is_numeric(self) -> bool | None:
        """Tell whether they say that the target is numeric, or None if they do not say."""
        if self.cap is not None:
            if self.task == "classification":
                raise InputError(
                    "--cap limits the error of a number; drop it, or --task classification"
                )
            return True
        if self.prediction is not None:
            if self.task == "classification":
                raise InputError("--predict is for a number; drop it, or --task classification")
            return True
        return None if self.task is None else self.task == "regression"


def estimator_for(data: Labelled, options: TargetOptions, **shared: Any) -> Model:
    """Return a classifier or a regressor for these rows. Both take the `shared` parameters."""
    roles = data.roles
    shared |= parameters_for(data)
    if roles.increasing or roles.decreasing:
        columns = tuple(roles.increasing), tuple(roles.decreasing)
        shared["monotonic_cst"] = MonotoneColumns(*columns, options.positive)
    if isinstance(data.labels, Categories):
        return CertifiedClassifier(
            goal=options.goal,
            positive=options.positive,
            criterion=options.criterion,
            all_rows=options.all_rows,
            **shared,
        )
    _require_for_numbers(options)
    model = CertifiedRegressor(prediction=options.prediction, cap=options.cap, **shared)
    if isinstance(options.goal, Sets):
        model.set_params(coverage=options.goal.target)

    labelled = ~np.isnan(data.labels)
    if labelled.sum() > 1:
        require_varying(data.labels[labelled])
    if data.groups is None:
        _require_coverage(model, options, int(labelled.sum()), "row")
    else:
        groups = data.groups[labelled].renamed(canonical)
        _require_coverage(model, options, len(np.unique(groups.codes)), "group")
    return model


def require_selected_class(data: Labelled, options: TargetOptions) -> None:
    """Refuse a gate on fairness, before the fit, where no rates would be bounded."""
    if not isinstance(data.labels, Categories):
        raise InputError("--require-gap compares the rates of a class, and the target is a number")
    if len(data.labels.levels) > 2 and options.positive is None:
        raise InputError("--require-gap compares the rates of one class; name it with --positive")


def fit_to_file(
    model: Model, data: Labelled, options: TargetOptions, progress: Progress | None = None
) -> Labelled:
    """Fit, and record in the model how the file was read. Return the data with any group found."""
    fit_with_source(model, data, progress)
    fitted = model.fitted_
    if isinstance(model, CertifiedRegressor):
        # A group that is found, copies and equal times can each leave fewer units than expected.
        evidence = fitted.evidence
        _require_coverage(model, options, evidence.units, evidence.unit, fitted.period)
    if data.sources and fitted.evidence.group_column:
        return data._replace(groups=data.sources.columns[fitted.evidence.group_column])
    return data


def _require_coverage(
    model: CertifiedRegressor,
    options: TargetOptions,
    units: int,
    unit: str,
    period: Period | None = None,
) -> None:
    """Refuse too few units for the coverage, unless only the capped error was asked for."""
    folds = 1 if model.time else read_folds(model.folds)
    too_few = shortfall(units, unit, model.coverage, model.delta, folds, period)
    if too_few and (options.cap is None or options.goal):
        raise InputError(f"{too_few}; collect more, or lower --coverage")


def _require_for_numbers(options: TargetOptions) -> None:
    if options.all_rows:
        raise InputError(
            "--all-rows is for classes: its bounds count wrong labels, and intervals are sized on "
            "rows that the model never saw; drop it"
        )
    if options.criterion != "auto":
        raise InputError(
            "the classical criteria are for classes, and a regressor is chosen by out-of-sample "
            "code length; drop --criterion"
        )
    if options.goal is not None and not isinstance(options.goal, Sets):
        raise InputError("that goal is about classes; for numbers, pass --coverage or --cap")


def record_of_fit(model: Model, target: Column) -> dict[str, Any]:
    """Return what `errbound fit --json` prints of a model. `target` is that of all the rows."""
    gaps = target.codes < 0 if isinstance(target, Categories) else np.isnan(target)
    record = {
        "certificate": model.certificate_.to_dict(),
        **_fields_of_task(model),
        "criterion": model.state_.criterion,
        "unlabelled_rows": int(gaps.sum()),
        "estimates": model.estimates_,
    }
    if model.state_.core.monotone:
        record["monotone"] = structs.asdict(model.state_.core.monotone)
    if model.periods_:
        record["periods"] = model.periods_
    if model.segments_:
        record["segments"] = segments_to_dict(model.segments_)
    if model.fairness_:
        record["fairness"] = fairness_to_dict(model.fairness_)
    return record | {
        "rows": len(target),
        "columns": shown_columns(model.state_.schema) or None,
        "fold": model.fold_,
        "chosen": [asdict(rung) for rung in chosen(model.ladder_, model.fold_)],
        "ladder": [asdict(rung) for rung in model.ladder_],
    }


def _fields_of_task(model: Model) -> dict[str, Any]:
    if isinstance(model, CertifiedRegressor):
        return {
            "task": "regression",
            "prediction": model.fitted_.rule.prediction,
            "guessing": {**model.state_.observed.guessing, "r2": 0.0},
            "logarithm": model.fitted_.rule.transform.logarithm,
        }
    return {
        "task": "classification",
        "estimated_error": model.estimated_error_,
        "guessing_error": None if model.goal else model.certificate_.guessing,
        "decision": to_builtins(model.state_.core.decision, enc_hook=np.ndarray.tolist),
        "recalls": model.fitted_.recalls,
        "classes": model.classes_.tolist(),
        "readable": describe_model(model.state_.core),
    }
