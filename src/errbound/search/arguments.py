"""Reading a search's arguments, and saying which of them had no effect."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid

from errbound.bounds import checks
from errbound.errors import InputError
from errbound.search.criteria import CRITERIA, CandidateResult, one_line
from errbound.search.rows import RESPONSES
from errbound.wording import listed, quoted, suggestion


def check_arguments(search: Any, groups: Any) -> None:
    """Refuse arguments that are unknown, or do not go together."""
    choices = {"criterion": tuple(CRITERIA), "response_method": RESPONSES}
    for name, known in choices.items():
        value = getattr(search, name)
        if value not in known:
            raise InputError(f"there is no {name} {quoted(value)}; {suggestion(str(value), known)}")
    needed = CRITERIA[search.criterion].argument
    if needed and getattr(search, needed) is None:
        raise InputError(
            f"the criterion {quoted(search.criterion)} needs {needed}; pass a function, or a "
            "value for each candidate"
        )
    for name in ("vc_dimension", "model_bits"):
        if name != needed and getattr(search, name) is not None:
            users = listed(key for key, other in CRITERIA.items() if other.argument == name)
            raise InputError(
                f"the criterion {quoted(search.criterion)} does not use {name}; leave it out, "
                f"or choose from {users}"
            )
    if search.criterion == "vc" and groups is not None:
        raise InputError("the VC bound needs independent rows; with groups, choose 'occam'")
    if not (isinstance(search.error_score, Real) or search.error_score == "raise"):
        raise InputError(f"error_score must be a number or 'raise', not {search.error_score!r}")
    checks.delta(search.delta)


def candidates_of(search: Any) -> tuple[list[dict[str, Any]], list[Any]]:
    """Return each candidate's parameters, and an unfitted estimator that has them."""
    try:
        grid = list(ParameterGrid(search.param_grid))
        candidates = [clone(search.estimator).set_params(**clone(p, safe=False)) for p in grid]
    except (TypeError, ValueError) as error:
        raise InputError(f"the estimator and param_grid do not fit: {one_line(error)}") from error
    if not grid:
        raise InputError("param_grid has no candidates; give at least one dictionary")
    if all(map(is_regressor, candidates)):
        _require_for_numbers(search)
    elif not all(map(is_classifier, candidates)):
        raise InputError(
            "the candidates must be all classifiers or all regressors; for others use GridSearchCV"
        )
    return grid, candidates


def _require_for_numbers(search: Any) -> None:
    if search.criterion in ("vc", "occam"):
        raise InputError(
            f"the criterion {quoted(search.criterion)} bounds a share of wrong classes; for a "
            "regressor choose 'prequential' or 'mdl'"
        )
    if search.response_method not in ("auto", "predict"):
        raise InputError("a regressor is coded by its `predict`; leave response_method out")


def complexities(search: Any, grid: list[dict[str, Any]]) -> list[Any]:
    """Return what the user states for each candidate. A dimension never sees the fit."""
    name = CRITERIA[search.criterion].argument
    stated = getattr(search, name) if name else None
    if callable(stated) and name == "vc_dimension":
        return [stated(dict(params)) for params in grid]
    if not np.iterable(stated):
        return [stated] * len(grid)
    values = list(stated)
    if len(values) != len(grid):
        raise InputError(
            f"{name} has {len(values)} values for {len(grid)} candidates; give one for "
            "each, in the order of ParameterGrid(param_grid)"
        )
    return values


def scorer_for(search: Any, candidate: Any) -> Any:
    """Return the scorer, or the scorers by name, that `score` uses."""
    scoring = search.scoring
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if not isinstance(scoring, dict):
        return check_scoring(candidate, scoring)
    if search.refit and search.refit not in scoring:
        raise InputError("with several metrics in scoring, set refit to the name of one")
    return {name: check_scoring(candidate, each) for name, each in scoring.items()}


def ranking_metric(search: Any) -> Any:
    """Return the part of `scoring` that picks the winner, or None if the criterion does."""
    scoring = search.scoring if search.criterion == "prequential" else None
    if not isinstance(scoring, list | tuple | set | dict):
        return scoring
    if not search.refit:
        return None
    return scoring[search.refit] if isinstance(scoring, dict) else search.refit


def warn(search: Any, results: list[CandidateResult]) -> None:
    """Warn of candidates that failed, and of arguments that had no effect."""
    failures = [result.failure for result in results if result.failure]
    if failures:
        message = (
            f"{len(failures)} of {len(results)} candidates failed and cannot win; the first "
            f"with {failures[0]}. See cv_results_['failure']"
        )
        warnings.warn(message, FitFailedWarning, stacklevel=3)
    if search.scoring not in (None, "accuracy", "r2") and ranking_metric(search) is None:
        message = (
            "scoring is used by score() alone; to choose by it, leave criterion out and, of "
            "several metrics, name one in refit"
        )
        warnings.warn(message, stacklevel=3)
    if search.criterion != "prequential" and search.cv is not None:
        warnings.warn("cv is not used, since this criterion fits to all rows", stacklevel=3)
    if search.criterion in ("vc", "occam") and not any(result.score > -1 for result in results):
        message = "the bound is 1 for every candidate, so the simplest won; try 'prequential'"
        warnings.warn(message, stacklevel=3)
