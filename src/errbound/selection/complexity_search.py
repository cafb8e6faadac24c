"""A search over a grid of parameters that scores by fit plus complexity, not by folds."""

import math
import time
import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from errbound.bounds import checks
from errbound.errors import InputError
from errbound.selection.classifier import _seed
from errbound.selection.complexity_search_blocks import BLOCKS, plan_from, shuffled_plan
from errbound.selection.complexity_search_criteria import CRITERIA, Contest, Trial
from errbound.selection.complexity_search_rows import RESPONSES, Rows
from errbound.selection.complexity_search_table import results_table
from errbound.wording import listed, quoted, suggestion


class _WrongType(InputError, TypeError):
    """Input of a type that the estimator refuses, for which scikit-learn promises a TypeError."""


class ComplexitySearch(GridSearchCV):  # type: ignore[misc]
    """Choose a classifier's parameters by code length or by a bound, in place of `GridSearchCV`.

    Every criterion gives a score and none gives a certificate. The prequential length is about
    other models than the final one, and the rest rely on a dimension or a bit count that
    nothing here can check.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier or pipeline. It needs no `predict_proba`.
    param_grid : dict or list of dicts
    criterion : {"prequential", "vc", "occam", "mdl"}, default="prequential"
        "prequential" is the bits for the labels, each block of rows coded by a model fitted to
        those before it. The others fit once, to all rows: "vc" and "occam" put the errors into
        the bound of that name, and "mdl" adds the labels' bits to the model's.
    vc_dimension : callable, list or int, optional
        For "vc": a function of a candidate's dictionary of parameters, or a value for each
        candidate in the order of `ParameterGrid`. It is about the whole pipeline, and with
        more than two classes it is the graph dimension.
    model_bits : callable, list or float, optional
        For "occam" and "mdl": a function of the fitted model, or a value for each candidate.
    delta : float, default=0.05
        The level of the bounds, shared equally among the candidates.
    blocks : sequence of float, default=(0.5, 0.75)
        The shares of the shuffled rows at which the prequential code fits a model.
    response_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The output that codes the labels. "auto" aims at few errors: it counts the predicted
        class for three quarters, and the richest output for the rest. Choose "predict_proba"
        to aim at good probabilities.
    random_state : int, RandomState or None, default=0
        Seeds the shuffle.
    scoring : str, callable or collection, optional
        Used by `score` alone. The criterion picks the winner.
    cv : splitter or iterable of splits, optional
        Takes the place of `blocks` if it only moves forward, as `TimeSeriesSplit` does.
    n_jobs, refit, verbose, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`. A candidate that fails never wins, whatever `error_score` is.

    Attributes
    ----------
    best_estimator_, best_params_, best_index_, classes_, scorer_, n_splits_, refit_time_
        As in `GridSearchCV`.
    best_score_ : float
        Higher is better: minus the bits per coded row, or minus the bound's value.
    cv_results_ : dict of columns
        Those of `GridSearchCV`, the criterion's terms, and "failure".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.svm import SVC
    >>> X, y = load_digits(return_X_y=True)
    >>> ComplexitySearch(SVC(), {"gamma": [1e-6, 1e-3, 1]}).fit(X, y).best_params_
    {'gamma': 0.001}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        criterion: str = "prequential",
        *,
        vc_dimension: Any = None,
        model_bits: Any = None,
        delta: float = 0.05,
        blocks: Any = BLOCKS,
        response_method: str = "auto",
        random_state: Any = 0,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.criterion = criterion
        self.vc_dimension = vc_dimension
        self.model_bits = model_bits
        self.delta = delta
        self.blocks = blocks
        self.response_method = response_method
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **params: Any) -> Self:
        """Score every candidate and keep the best.

        Parameters
        ----------
        X : whatever the estimator takes, with one entry for each row
        y : array of shape (n_rows,)
        groups : array of shape (n_rows,), optional
            Rows that are not independent share a group, which is never split between blocks.
        **params
            Passed to the estimator's `fit`. `sample_weight` also weights the labels' bits.
        """
        self._check_arguments(groups)
        grid, candidates = self._candidates()
        stated, scorer = self._complexities(grid), self._scorer(candidates[0])
        rows, plan = Rows.read(X, y, groups, params), None
        if self.criterion == "prequential":
            plan = plan_from(self.cv, rows.X, rows.labels, groups) or shuffled_plan(
                rows.labels, rows.unit_of_row, self.blocks, _seed(self.random_state)
            )
        contest = Contest(
            rows, plan, self.response_method, self.delta, len(grid), self.return_train_score
        )
        trials = self._try_all(contest, candidates, stated)
        learned = self._settle(rows, grid, candidates, trials)

        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        for name, value in learned.items():
            setattr(self, name, value)
        self.scorer_, self.multimetric_ = scorer, isinstance(scorer, dict)
        self.n_splits_ = len(plan.splits) if plan else 1
        if hasattr(learned.get("best_estimator_"), "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_
        self._warn(trials)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

    def _check_arguments(self, groups: Any) -> None:
        choices = {"criterion": tuple(CRITERIA), "response_method": RESPONSES}
        for name, known in choices.items():
            if (value := getattr(self, name)) not in known:
                raise InputError(
                    f"there is no {name} {quoted(value)}; {suggestion(str(value), known)}"
                )
        needed = CRITERIA[self.criterion][1]
        if needed and getattr(self, needed) is None:
            raise InputError(
                f"the criterion {quoted(self.criterion)} needs {needed}; pass a function, or a "
                "value for each candidate"
            )
        for name in ("vc_dimension", "model_bits"):
            if name != needed and getattr(self, name) is not None:
                users = listed(key for key, (_, argument) in CRITERIA.items() if argument == name)
                raise InputError(
                    f"the criterion {quoted(self.criterion)} does not use {name}; leave it out, "
                    f"or choose from {users}"
                )
        if self.criterion == "vc" and groups is not None:
            raise InputError("the VC bound needs independent rows; with groups, choose 'occam'")
        if not (isinstance(self.error_score, Real) or self.error_score == "raise"):
            raise InputError(f"error_score must be a number or 'raise', not {self.error_score!r}")
        checks.delta(self.delta)

    def _candidates(self) -> tuple[list[dict[str, Any]], list[Any]]:
        try:
            grid = list(ParameterGrid(self.param_grid))
            candidates = [clone(self.estimator).set_params(**clone(p, safe=False)) for p in grid]
        except (TypeError, ValueError) as error:
            raise InputError(f"the estimator and param_grid do not fit: {_line(error)}") from error
        if not grid:
            raise InputError("param_grid has no candidates; give at least one dictionary")
        if not all(map(is_classifier, candidates)):
            raise InputError("the estimator must be a classifier; for others use GridSearchCV")
        return grid, candidates

    def _complexities(self, grid: list[dict[str, Any]]) -> list[Any]:
        """Return what the user states for each candidate. A dimension never sees the fit."""
        name = CRITERIA[self.criterion][1]
        stated = getattr(self, name) if name else None
        if callable(stated) and name == "vc_dimension":
            return [stated(dict(params)) for params in grid]
        if not np.iterable(stated):
            return [stated] * len(grid)
        if len(values := list(stated)) != len(grid):
            raise InputError(
                f"{name} has {len(values)} values for {len(grid)} candidates; give one for "
                "each, in the order of ParameterGrid(param_grid)"
            )
        return values

    def _scorer(self, candidate: Any) -> Any:
        scoring = self.scoring
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        if not isinstance(scoring, dict):
            return check_scoring(candidate, scoring)
        if self.refit and self.refit not in scoring:
            raise InputError("with several metrics in scoring, set refit to the name of one")
        return {name: check_scoring(candidate, each) for name, each in scoring.items()}

    def _try_all(self, contest: Contest, candidates: list[Any], stated: list[Any]) -> list[Trial]:
        """Score the candidates, holding on to no model that can no longer win."""
        run = Parallel(
            self.n_jobs, verbose=self.verbose, pre_dispatch=self.pre_dispatch, return_as="generator"
        )
        trials, leader = [], Trial(failure="none yet")
        for trial in run(
            delayed(_try)(self.criterion, contest, *pair, self.error_score == "raise")
            for pair in zip(candidates, stated, strict=True)
        ):
            trials.append(trial)
            leader, loser = sorted([leader, trial], key=lambda each: each.standing)
            if not callable(self.refit):
                loser.model = None
        return trials

    def _settle(
        self, rows: Rows, grid: list[dict[str, Any]], candidates: list[Any], trials: list[Trial]
    ) -> dict[str, Any]:
        """Return the learned attributes. A winner that then fails on all rows gives way."""
        shown = math.nan if self.error_score == "raise" else float(self.error_score)
        while not all(trial.failure for trial in trials):
            table = results_table(grid, trials, shown, self.return_train_score)
            best = self._pick(table)
            trial = trials[best]
            learned = {
                "cv_results_": table,
                "best_index_": best,
                "best_params_": grid[best],
                "best_score_": trial.score,
            }
            if not self.refit:
                return learned
            if trial.model is not None:
                return learned | {"best_estimator_": trial.model, "refit_time_": trial.fit_times[0]}
            start = time.perf_counter()
            try:
                model = rows.fit(candidates[best])
            except Exception as error:
                if self.error_score == "raise":
                    raise
                trials[best] = Trial(failure=_line(error))
            else:
                seconds = time.perf_counter() - start
                return learned | {"best_estimator_": model, "refit_time_": seconds}
        kind = _WrongType if str(trials[0].failure).startswith("TypeError") else InputError
        raise kind(f"every candidate failed; the first with {trials[0].failure}")

    def _pick(self, table: dict[str, Any]) -> int:
        if not callable(self.refit):
            return int(table["rank_test_score"].argmin())
        best = checks.count("the result of refit", self.refit(table), 0, len(table["params"]) - 1)
        if table["failure"][best]:
            raise InputError(
                f"refit chose candidate {best}, which failed; skip those with a failure"
            )
        return best

    def _warn(self, trials: list[Trial]) -> None:
        if failures := [trial.failure for trial in trials if trial.failure]:
            message = (
                f"{len(failures)} of {len(trials)} candidates failed and cannot win; the first "
                f"with {failures[0]}. See cv_results_['failure']"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        if self.scoring not in (None, "accuracy"):
            message = (
                "scoring is used by score() alone; criterion and response_method pick the winner"
            )
            warnings.warn(message, stacklevel=3)
        if self.criterion != "prequential" and self.cv is not None:
            warnings.warn("cv is not used, since this criterion fits to all rows", stacklevel=3)
        if self.criterion in ("vc", "occam") and not any(trial.score > -1 for trial in trials):
            message = "the bound is 1 for every candidate, so the simplest won; try 'prequential'"
            warnings.warn(message, stacklevel=3)


def _try(criterion: str, contest: Contest, candidate: Any, stated: Any, strict: bool) -> Trial:
    try:
        trial = CRITERIA[criterion][0](contest, candidate, stated)
        if not math.isfinite(trial.score):
            raise ValueError(f"its score is {trial.score}")
    except Exception as error:
        if strict:
            raise
        return Trial(failure=_line(error))
    return trial


def _line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
