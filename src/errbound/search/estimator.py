"""The estimator that tries every candidate and keeps the best."""

import math
import time
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags, parallel

from errbound.alignment import require_aligned
from errbound.bounds import checks
from errbound.data import frames
from errbound.data.target import read_target
from errbound.errors import InputError
from errbound.options import seed_of
from errbound.report.blocks import Report
from errbound.report.notebook import Displayed
from errbound.search import arguments
from errbound.search.arguments import ranking_metric
from errbound.search.criteria import CandidateResult, Scoring, score_candidate
from errbound.search.rows import BLOCKS, SearchData, plan_from, require_probabilities, shuffled_plan
from errbound.search.table import precedence, results_table, search_report
from errbound.workers import run_each


class _WrongType(InputError, TypeError):
    """Input of a type that the estimator refuses, for which scikit-learn promises a TypeError."""


class ComplexitySearch(Displayed, GridSearchCV):  # type: ignore[misc]
    """Choose an estimator's parameters by code length or by a bound, in place of `GridSearchCV`.

    Every criterion gives a score and none gives a certificate. The prequential length is about
    other models than the final one, and the rest rely on a dimension or a bit count that
    nothing here can check.

    Parameters
    ----------
    estimator : classifier or regressor
        Any scikit-learn classifier, regressor or pipeline. It needs no `predict_proba`. A
        regressor's residuals are coded, by "prequential" or "mdl".
    param_grid : dict or list of dicts
        The candidates, as in `GridSearchCV`.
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
        Picks the winner by its mean over the blocks, with the code length to break ties. With
        several metrics, `refit` names the one. Under another criterion than "prequential" no
        rows are held out, and it is used by `score` alone.
    n_jobs, refit, verbose, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`. A candidate that fails never wins, and shows -inf if
        `error_score` would not be the lowest score.
    cv : splitter or iterable of splits, optional
        Takes the place of `blocks` if it only moves forward, as `TimeSeriesSplit` does.
        With `scoring`, any is used.

    Attributes
    ----------
    best_estimator_, best_params_, best_index_, classes_, scorer_, n_splits_, refit_time_
        As in `GridSearchCV`.
    best_score_ : float
        Higher is better: the mean of `scoring`, or minus the bits per coded row or the bound.
    cv_results_ : dict of columns
        Those of `GridSearchCV`, the criterion's terms, and "failure".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.svm import SVC
    >>> from errbound import ComplexitySearch
    >>> X, y = load_digits(return_X_y=True)
    >>> ComplexitySearch(SVC(), {"gamma": [1e-6, 1e-3, 1]}).fit(X, y).best_params_
    {'gamma': 0.001}
    """

    __metadata_request__fit: ClassVar = {"groups": True}  # unasked, as a group splitter does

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
        require_aligned(X=X, y=y, groups=groups, params=params)
        arguments.check_arguments(self, groups)
        grid, candidates = arguments.candidates_of(self)
        stated = arguments.complexities(self, grid)
        scorer = arguments.scorer_for(self, candidates[0])
        rows = SearchData.read(X, y, groups, params, is_regressor(candidates[0]))
        plan = None
        metric = arguments.ranking_metric(self)
        ranker = None if metric is None else check_scoring(candidates[0], metric)
        if self.criterion == "prequential":
            plan = plan_from(self.cv, rows.X, rows.labels, groups, bool(ranker))
            if plan is None:
                seed = seed_of(self.random_state)
                plan = shuffled_plan(rows.labels, rows.unit_of_row, self.blocks, seed)
        scoring = Scoring(
            rows, plan, self.response_method, self.delta, len(grid), self.return_train_score, ranker
        )
        results = self._try_all(scoring, grid, candidates, stated)
        learned = self._settle(rows, grid, candidates, results)

        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        for name, value in learned.items():
            setattr(self, name, value)
        self.scorer_ = scorer
        self.multimetric_ = isinstance(scorer, dict)
        self.n_splits_ = len(plan.splits) if plan else 1
        if hasattr(learned.get("best_estimator_"), "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_
        arguments.warn(self, results)
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the winner's score, by `scoring`. `y` may be in any form that `fit` takes."""
        require_aligned(X=X, y=y, params=params)
        if y is not None and not is_regressor(self) and frames.to_array(y).dtype.kind == "O":
            column, classes = read_target(y, len(frames.to_array(y)))
            y = classes[column.codes] if (column.codes >= 0).all() else y
        return float(super().score(X, y, **params))

    def get_metadata_routing(self) -> Any:
        """Return the routing of `GridSearchCV`, with the `groups` that `fit` itself takes."""
        return super().get_metadata_routing().add_self_request(self)

    def describe(self) -> Report:
        """Return what a notebook shows of the search."""
        by_scoring = ranking_metric(self) is not None
        return search_report(self.cv_results_, self.best_index_, self.criterion, by_scoring)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        tags.target_tags.multi_output = False
        return tags

    def _try_all(
        self, scoring: Scoring, grid: list[dict[str, Any]], candidates: list[Any], stated: list[Any]
    ) -> list[CandidateResult]:
        """Score the candidates, holding on to no model that can no longer win."""
        strict = self.error_score == "raise"
        calls = (
            (score_candidate, (self.criterion, scoring, candidate, complexity, strict))
            for candidate, complexity in zip(candidates, stated, strict=True)
        )
        options = {"verbose": self.verbose, "pre_dispatch": self.pre_dispatch}
        results = list[CandidateResult]()
        leader = 0
        for result in run_each(calls, self.n_jobs, parallel, **options):
            results.append(result)
            latest = len(results) - 1
            if latest > 0:
                leader, loser = sorted([leader, latest], key=precedence(grid, results))
                if not callable(self.refit):
                    results[loser].model = None
        return results

    def _settle(
        self,
        rows: SearchData,
        grid: list[dict[str, Any]],
        candidates: list[Any],
        results: list[CandidateResult],
    ) -> dict[str, Any]:
        """Return the learned attributes. A winner that then fails on all rows gives way."""
        shown = math.nan if self.error_score == "raise" else float(self.error_score)
        while not all(result.failure for result in results):
            table = results_table(grid, results, shown, self.return_train_score)
            best = self._pick(table, min(range(len(grid)), key=precedence(grid, results)))
            result = results[best]
            learned = {
                "cv_results_": table,
                "best_index_": best,
                "best_params_": grid[best],
                "best_score_": result.score,
            }
            if not self.refit:
                return learned
            if result.model is not None:
                return learned | {
                    "best_estimator_": result.model,
                    "refit_time_": result.fit_times[0],
                }
            start = time.perf_counter()
            try:
                model = rows.fit(candidates[best])
                seconds = time.perf_counter() - start
                require_probabilities(model, rows.X)
            except Exception as error:
                if self.error_score == "raise":
                    raise
                results[best] = CandidateResult.failed(error)
            else:
                return learned | {"best_estimator_": model, "refit_time_": seconds}
        kind = _WrongType if results[0].is_type_error else InputError
        raise kind(f"every candidate failed; the first with {results[0].failure}")

    def _pick(self, table: dict[str, Any], first: int) -> int:
        if not callable(self.refit):
            return first
        best = checks.count("the result of refit", self.refit(table), 0, len(table["params"]) - 1)
        if table["failure"][best]:
            raise InputError(
                f"refit chose candidate {best}, which failed; skip those with a failure"
            )
        return best
