"""The scikit-learn estimator that predicts a number, with intervals that provably cover."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from errbound.alignment import require_aligned
from errbound.arrays import Floats
from errbound.bounds import checks
from errbound.certified import Check
from errbound.data.sample import Sample
from errbound.data.target import read_numbers, require_varying, scored_rows
from errbound.errors import InputError, Notice
from errbound.report.blocks import Report
from errbound.tabular.estimator import TableEstimator
from errbound.tabular.fitted import FittedRegressor, TableState
from errbound.tabular.fitting.constraints import is_constrained
from errbound.tabular.fitting.intervals import (
    IntervalTarget,
    certify_intervals,
    guessing_errors,
    shortfall,
)
from errbound.tabular.fitting.learner import Choice
from errbound.tabular.fitting.method import Method, Names, regression_method
from errbound.tabular.fold_model import Core
from errbound.tabular.learners.regression import Prediction
from errbound.tabular.reporting.regressor import regressor_report
from errbound.tabular.segments import recount_segments
from errbound.tabular.verifying.recount import check_radius, recount_regressor
from errbound.wording import percent
from errbound.workers import Progress


class CertifiedRegressor(TableEstimator[FittedRegressor], RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor whose intervals provably hold a share of the true values.

    The rows are shuffled into folds. For each, the whole learner runs on the other rows, and
    its intervals are sized on the fold. The model with the narrowest is kept as it is, and the
    choice is paid for. The promise is for that very model, not an average over models.

    The certificate is void if any step was fitted to the same rows upstream. Pass such steps
    as `preprocessor`.

    Parameters
    ----------
    delta : float, default=0.05
        The chance of a false certificate.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the learners. Keeping the best of several seeds voids the
        certificate, unless delta is divided by their number. A table with very few different
        rows is shuffled by a seed that is drawn at random, and named in a `Notice`.
    n_jobs : int or None, default=None
        Workers, as in joblib. The model does not depend on it.
    coverage : float, default=0.9
        The share of new rows whose interval is to hold the true value. With too few rows for
        it (117, by default), the certificate is for a lower share, and a `Notice` says so.
    prediction : {"mean", "median"} or None, default=None
        What `predict` gives for a row. Means have the least squared error, and add up to the
        total. Medians have the least absolute error. None is the mean, or with a `cap` the median.
    cap : float or None, default=None
        Certify instead the mean absolute error, with each row's counted as at most this. It
        must be chosen beforehand. The intervals are then no part of the certificate.
    preprocessor : transformer or None, default=None
        Cloned and fitted inside each fold.
    family : str, list of str or None, default=None
        Which of "kernel", "forest", "boosting", "ridge" and "additive" to mix. None is the first
        four.
    exclude : str, list of str or None, default=None
        Families not to try.
    na_values : value, list of values or None, default=None
        Further values that mean missing in X, such as -999. They are kept in the model.
    time_limit : float or None, default=None
        Seconds of search, about. The certificate is as valid as without it.
    folds : int or None, default=None
        More folds train on more rows, and size the intervals on fewer. 1 holds out a quarter.
        None is 3, or 1 from 10,000 units on.
    text : column, list of columns, False or None, default=None
        Columns of free text, by name or place, beside those that are recognised. False
        recognises none.
    estimators : list of regressors or None, default=None
        Your own, which may be pipelines or searches. Each is cloned, fitted to a fold's raw
        training rows and mixed with the families, or with `family=[]` used without them.
    time : column name or position, or None, default=None
        A column of X with dates, periods or numbers. The earlier units train, the latest quarter
        certifies, and the claim is about that period. Equal times are never split.
    by : column, list of them or None, default=None
        Also bound the certified quantity for each value of these columns, from a further delta.
    ignore : column, list of them or None, default=None
        Columns of X not to learn from, such as those of `time` and `by`.
    categorical : column, list of them or None, default=None
        Columns of X to read as categories, whatever their dtype. None of them becomes the group.
    numeric : column, list of them or None, default=None
        Columns of X to read as numbers, even if they look like codes or like dates.
    independent : bool, default=False
        Assume that the rows are independent draws. Otherwise a column that names a source of rows
        and repeats, such as "patient_id", becomes the group, and copies of a row count once.
    max_weight : float or None, default=None
        The most that a `sample_weight` could be, known beforehand. The claim is then for the
        weighted mean error, which needs a `cap`.
    monotonic_cst : dict, array or None, default=None
        1 or -1 for a column of numbers, by name or position: the prediction then never falls, or
        never rises, as that column grows. Only the families "boosting" and "additive" are tried.

    Attributes
    ----------
    certificate_ : Certificate
    segments_ : dict
        The certificates of `by`, which hold together: `segments_[column][value]`.
    periods_ : list of dict
        With `time`, estimates for each part of the last period.
    estimates_ : dict
        "mae", "rmse" and "r2", pooled over the folds, and the kept fold's mean "width" and
        "coverage". "total_ratio" is the held-out rows' predicted total over their true one. With a
        cap, there is also "capped_mae". They are no bounds.
    ladder_ : list of Rung
        Every rung tried in every fold, with its score and time.
    fold_ : int
        The fold whose model was kept, counted from 0 like `Rung.fold`.
    preprocessor_ : transformer or None
        The clone that was fitted in that fold.
    estimators_ : list
        Likewise each of `estimators`, or None for one that the mixture left out.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had names for its columns.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from errbound import CertifiedRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = CertifiedRegressor(coverage=0.9).fit(X, y)
    >>> print(model.certificate_)
    True coverage of the predicted intervals is at least 90.0%, with 95% confidence.
    >>> model.predict_interval(X[:5]).shape
    (5, 2)
    """

    kind = "regressor"
    _numeric = True
    _fitted_type = FittedRegressor
    _state_type = TableState

    def __init__(
        self,
        delta: float = 0.05,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        coverage: float = 0.9,
        prediction: Prediction | None = None,
        cap: float | None = None,
        preprocessor: Any = None,
        family: Names = None,
        exclude: Names = None,
        na_values: Any = None,
        time_limit: float | None = None,
        folds: int | None = None,
        text: Any = None,
        estimators: Any = None,
        time: str | int | None = None,
        by: Names | int = None,
        ignore: Names | int = None,
        categorical: Names | int = None,
        numeric: Names | int = None,
        independent: bool = False,
        max_weight: float | None = None,
        monotonic_cst: Any = None,
    ) -> None:
        self.delta = delta
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.coverage = coverage
        self.prediction = prediction
        self.cap = cap
        self.preprocessor = preprocessor
        self.family = family
        self.exclude = exclude
        self.na_values = na_values
        self.time_limit = time_limit
        self.folds = folds
        self.text = text
        self.estimators = estimators
        self.time = time
        self.by = by
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self.independent = independent
        self.max_weight = max_weight
        self.monotonic_cst = monotonic_cst

    def predict(self, X: Any) -> Floats:
        """Return each row's mean, or its median. Columns are matched by name if both have names.

        A dict is one row, and a list of dicts is several.
        """
        return self.fitted_.model.numbers(self._encode(X))

    def predict_interval(self, X: Any) -> Floats:
        """Return an array of shape (n_rows, 2): each row's lower and upper end, both included."""
        _, lower, upper = self.fitted_.model.intervals(self._encode(X))
        if self.certificate_.higher_is_better and self.certificate_.lower < self.coverage:
            proven = percent(self.certificate_.lower, "down")
            warnings.warn(f"These intervals are proven to cover only {proven}.", Notice, 2)
        return np.column_stack([lower, upper])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R². As in `fit`, rows without a target are left out, with a notice."""
        require_aligned(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        truth = read_numbers(y, len(predicted))
        labelled = ~np.isnan(truth)
        weights = scored_rows(labelled, sample_weight)
        return float(r2_score(truth[labelled], predicted[labelled], sample_weight=weights))

    def check(self) -> Iterator[Check]:
        yield from super().check()
        yield from check_radius(self.fitted_)

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        yield from recount_regressor(self.fitted_, X, y, groups)
        yield from recount_segments(self.fitted_, X, y, groups)

    def describe(self, X: Any = None, y: Any = None, groups: Any = None) -> Report:
        return regressor_report(self.fitted_, X, y, groups)

    def _interval_target(self) -> IntervalTarget:
        coverage = checks.real("the coverage", self.coverage, -np.inf, np.inf)
        if not 0 < coverage < 1:
            raise InputError(f"the coverage is a share below 1, not {coverage:g}; for 90% use 0.9")
        if self.cap is None:
            return IntervalTarget(coverage)
        cap = checks.real("the cap", self.cap, -np.inf, np.inf)
        if not 1e-150 < cap < 1e150:
            raise InputError(
                f"the cap must be finite and above 0, not {cap:g}; give the most that one row's "
                "error counts for"
            )
        return IntervalTarget(coverage, cap)

    def _method(self, optional: bool) -> Method:
        coverage = self._interval_target().coverage
        monotone = is_constrained(self.monotonic_cst)
        method = regression_method(self.family, self.exclude, optional, monotone=monotone)
        return method._replace(prediction=self._prediction(), coverage=coverage)

    def _prediction(self) -> Prediction:
        if self.prediction is None:
            return "mean" if self.cap is None else "median"
        if not isinstance(self.prediction, str) or self.prediction not in ("mean", "median"):
            raise InputError(f"prediction must be 'mean' or 'median', not {self.prediction!r}")
        return self.prediction

    def _search(
        self, sample: Sample, method: Method, seed: int, progress: Progress | None
    ) -> tuple[Choice, list[str]]:
        require_varying(sample.y)
        target = self._interval_target()
        if method.weighted and target.cap is None:
            raise InputError(
                "only the capped error can be weighted, and not the coverage; add --cap (cap=), or "
                "drop --max-weight (max_weight=), and the weights still steer training"
            )
        notices = []
        too_few = shortfall(
            sample.units, sample.unit, target.coverage, method.delta, method.folds, method.period
        )
        if too_few:
            notices.append(f"There are {too_few}. The intervals are sized for a lower one.")
        return certify_intervals(sample, method, seed, progress, target), notices

    def _guessing(self, sample: Sample, core: Core) -> float | None:
        cap = self._interval_target().cap
        return None if cap is None else guessing_errors(sample, cap)["mae"]

    def _own_assumptions(self, core: Core) -> tuple[str, ...]:
        return () if self.cap is None else ("The cap was set before these rows were seen.",)

    def _own_parameters(self) -> dict[str, Any]:
        parameters = self._interval_target()._asdict()
        if self.prediction is not None:
            parameters["prediction"] = str(self.prediction)
        return parameters
