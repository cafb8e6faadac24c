"""What `errbound fit` does differently for classes and for numbers."""

from typing import Any, NamedTuple

import numpy as np
from msgspec import to_builtins

from errbound.cli import output
from errbound.data.spelling import canonical
from errbound.data.table import Categories, Column
from errbound.data.target import require_varying
from errbound.errors import InputError
from errbound.goals import Sets
from errbound.goals.decision import AnyGoal
from errbound.tabular.classifier import CertifiedClassifier
from errbound.tabular.estimator import read_folds
from errbound.tabular.files.training import Labelled
from errbound.tabular.fitting.intervals import shortfall
from errbound.tabular.regressor import CertifiedRegressor
from errbound.tabular.reporting.readable import describe_model
from errbound.tabular.segments import segments_to_dict
from errbound.wording import quoted

Model = CertifiedClassifier | CertifiedRegressor


class Asked(NamedTuple):
    """The options that only one kind of target takes."""

    task: str | None
    cap: float | None
    goal: AnyGoal | None
    criterion: str
    all_rows: bool


def is_numeric(task: str | None, cap: float | None) -> bool | None:
    """Tell whether the options say that the target is numeric, or None if they do not say."""
    if cap is not None and task == "classification":
        raise InputError("--cap limits the error of a number; drop it, or --task classification")
    return True if cap is not None else None if task is None else task == "regression"


def estimator_for(read: Labelled, asked: Asked, **shared: Any) -> Model:
    if isinstance(read.labels, Categories):
        return CertifiedClassifier(
            goal=asked.goal, criterion=asked.criterion, all_rows=asked.all_rows, **shared
        )
    if is_numeric(asked.task, asked.cap) is None:
        output.say(
            f"The target {quoted(read.source.target)} is continuous, so this is regression. For "
            "classes, pass --task classification."
        )
    _require_for_numbers(asked)
    model = CertifiedRegressor(cap=asked.cap, **shared)
    if isinstance(asked.goal, Sets):
        model.set_params(coverage=asked.goal.target)
    known = ~np.isnan(read.labels)
    if known.sum() > 1:
        require_varying(read.labels[known])
    units, unit = int(known.sum()), "row"
    if read.groups is not None:
        units, unit = len(np.unique(read.groups[known].renamed(canonical).codes)), "group"
    folds = 1 if model.time else read_folds(model.folds)
    _refuse_if(shortfall(units, unit, model.coverage, model.delta, folds), asked)
    return model


def require_coverage(model: Model, asked: Asked) -> None:
    """A group that is found, copies and equal times can each leave fewer units than expected."""
    if isinstance(model, CertifiedRegressor):
        units, unit = model.fitted_.evidence.units, model.certificate_.unit
        folds, period = read_folds(model.folds), model.fitted_.period
        _refuse_if(shortfall(units, unit, model.coverage, model.delta, folds, period), asked)


def _refuse_if(short: str | None, asked: Asked) -> None:
    if short and (asked.cap is None or asked.goal):
        raise InputError(f"{short}; collect more, or lower --coverage")


def _require_for_numbers(asked: Asked) -> None:
    if asked.all_rows:
        raise InputError(
            "--all-rows is for classes: its bounds count wrong labels, and intervals are sized on "
            "rows that the model never saw; drop it"
        )
    if asked.criterion != "auto":
        raise InputError(
            "the classical criteria are for classes, and a regressor is chosen by out-of-sample "
            "code length; drop --criterion"
        )
    if asked.goal is not None and not isinstance(asked.goal, Sets):
        raise InputError("that goal is about classes; for numbers, pass --coverage or --cap")


def further_of(model: Model) -> dict[str, Any]:
    """Return the fields of --json that --time and --by add."""
    found = {"periods": model.periods_, "segments": segments_to_dict(model.segments_)}
    return {name: value for name, value in found.items() if value}


def record_of(model: Model, target: Column) -> dict[str, Any]:
    """Return the fields of --json that depend on the kind of target."""
    gaps = target.codes < 0 if isinstance(target, Categories) else np.isnan(target)
    both = {"criterion": model.state_.criterion, "unlabelled_rows": int(gaps.sum())}
    if isinstance(model, CertifiedRegressor):
        return {
            "task": "regression",
            "guessing": {**model.state_.observed.guessing, "r2": 0.0},
            "logarithm": model.fitted_.rule.transform.logarithm,
            **both,
        }
    return {
        "task": "classification",
        "estimated_error": model.estimated_error_,
        "guessing_error": None if model.goal else model.certificate_.guessing,
        "decision": to_builtins(model.state_.core.decision, enc_hook=np.ndarray.tolist),
        "recalls": model.fitted_.recalls,
        "classes": model.classes_.tolist(),
        "readable": describe_model(model.state_.core),
        **both,
    }
