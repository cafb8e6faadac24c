"""The scikit-learn estimator that picks a model and certifies it."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from msgspec import structs
from sklearn.base import BaseEstimator, ClassifierMixin

from errbound.alignment import require_aligned
from errbound.arrays import Array, Bools, Floats
from errbound.certified import Check
from errbound.data.sample import Sample
from errbound.data.target import accuracy, require_classes
from errbound.errors import InputError
from errbound.goals import Abstain
from errbound.goals.decision import AnyGoal, read_goal
from errbound.goals.likeliest import LeastError, OfOneClass
from errbound.goals.one_class import OneClass
from errbound.guarantee.breakdown import Breakdown
from errbound.guarantee.certificate import Certificate
from errbound.io.archive import Archive
from errbound.options import criterion_options
from errbound.report.blocks import Report
from errbound.report.views import Margins
from errbound.tabular.estimator import TableEstimator
from errbound.tabular.fitted import ClassifierState, FittedClassifier
from errbound.tabular.fitting.constraints import is_constrained
from errbound.tabular.fitting.holdout import certify_by_folds, guessing
from errbound.tabular.fitting.learner import Choice
from errbound.tabular.fitting.method import Method, Names, choose_method, require_applicable
from errbound.tabular.fitting.notices import class_names
from errbound.tabular.fitting.on_all_rows import certify_on_all_rows
from errbound.tabular.fitting.weights import weighted_goal
from errbound.tabular.fold_model import Core, codes_in
from errbound.tabular.reporting.classifier import classifier_report
from errbound.tabular.segments import recount_segments
from errbound.tabular.verifying.certifying_rows import certifying_rows
from errbound.tabular.verifying.recount import check_complexity, recount_classifier
from errbound.workers import Progress


class CertifiedClassifier(TableEstimator[FittedClassifier], ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that comes with a bound on its true error.

    The rows are shuffled into folds. For each, the whole learner runs on the other rows,
    mixing its members by out-of-sample code length, and is bounded on the fold. The model
    with the lowest bound is kept as it is, and the choice is paid for.

    The certificate is void if any step was fitted to the same rows upstream, as in
    `make_pipeline(SelectKBest(), CertifiedClassifier())`. Pass such steps as `preprocessor`.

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
    preprocessor : transformer or None, default=None
        Cloned and fitted inside each fold.
    family : str, list of str or None, default=None
        Which of "kernel", "forest", "boosting", "bayes", "discriminant", "network" and "additive"
        to mix; or which of the classical "polynomial", "rbf", "linear", "stumps" and "tree" to
        pick from. None is all that go with the criterion, though "additive" only for ranking.
        "linear", "stumps" and "tree" give a readable model, with any goal.
    exclude : str, list of str or None, default=None
        Families not to try.
    criterion : str, default="auto"
        "vc", "occam", "margin", "mdl", "evidence" or "prequential" picks one rung of a
        classical family, by fit plus penalty.
    all_rows : bool, default=False
        Hold out no fold: the rung with the lowest bound wins, and that is the certificate.
        The bound is looser, and a readable model needs only `family`. "mdl" picks by total code
        length, and certifies by the model's bits.
    na_values : value, list of values or None, default=None
        Further values that mean missing in X, such as -999. They are kept in the model.
    time_limit : float or None, default=None
        Seconds of search, about. Each fold trims its ladders to its own share, so the model
        may vary from run to run. The certificate is as valid as without it.
    goal : one of `errbound.goals`, or None, default=None
        What to do well and to certify, in place of the error: the AUC, a cost, a recall or
        sets, say. `predict` applies its rule. An unprovable target raises `goals.Unproven`.
    folds : int or None, default=None
        More folds train on more rows, for a looser bound and a longer fit. 1 holds out a
        quarter. None is 3, or 1 from 10,000 units on.
    text : column, list of columns, False or None, default=None
        Columns of free text, by name or place, beside those that are recognised. False
        recognises none.
    estimators : list of classifiers or None, default=None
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
        weighted mean loss.
    positive : label or None, default=None
        The class that `monotonic_cst`, `fairness_`, `explain` and the estimates of calibration are
        about. None is the goal's, or else `classes_[1]` if there are two.
    monotonic_cst : dict, array or None, default=None
        1 or -1 for a column of numbers, by name or position: the probability of the `positive`
        class then never falls, or never rises, as that column grows. It takes two classes, and only
        the families "boosting" and "additive" are tried.

    Attributes
    ----------
    certificate_ : Certificate
    segments_ : dict
        The certificates of `by`, which hold together: `segments_[column][value]`.
    fairness_ : dict
        With `by` and a positive class, each column's `Certificates`: every segment's selection
        rate, recall and false-positive rate, and their gaps and ratios. They hold together with
        `segments_`, and `fairness_[column].upper` bounds the largest gap.
    periods_ : list of dict
        With `time`, estimates for each part of the last period.
    estimated_error_ : float or None
        The error pooled over all folds: an estimate, and no certificate. None with `all_rows`.
    estimates_ : dict
        A goal's figures by name, such as the precision beside a recall. With two classes, also
        "auc", "brier" and "calibration_error". They are no bounds.
    ladder_ : list of Rung
        Every rung tried in every fold, with its score and time.
    fold_ : int
        The fold whose model was kept, counted from 0 like `Rung.fold`.
    criterion_ : str
        The criterion that was used.
    classes_ : ndarray of shape (n_classes,)
    preprocessor_ : transformer or None
        The clone that was fitted in that fold.
    estimators_ : list
        Likewise each of `estimators`, or None for one that the mixture left out.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had names for its columns.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from errbound import CertifiedClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = CertifiedClassifier().fit(X, y)
    >>> model.certificate_.n in (189, 190) and model.certificate_.upper < 0.1
    True
    """

    kind = "classifier"
    _numeric = False
    _fitted_type = FittedClassifier
    _state_type = ClassifierState

    def __init__(
        self,
        delta: float = 0.05,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        preprocessor: Any = None,
        family: Names = None,
        exclude: Names = None,
        criterion: str = "auto",
        all_rows: bool = False,
        na_values: Any = None,
        time_limit: float | None = None,
        goal: AnyGoal | None = None,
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
        positive: Any = None,
        monotonic_cst: Any = None,
    ) -> None:
        self.delta = delta
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.preprocessor = preprocessor
        self.family = family
        self.exclude = exclude
        self.criterion = criterion
        self.all_rows = all_rows
        self.na_values = na_values
        self.time_limit = time_limit
        self.goal = goal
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
        self.positive = positive
        self.monotonic_cst = monotonic_cst

    @property
    def _holds_out(self) -> bool:
        return not self.all_rows

    def _method(self, optional: bool) -> Method:
        if self.all_rows and self.max_weight is not None:
            raise InputError("a weighted claim needs held-out rows; fit without all_rows")
        if self.all_rows and not (self.goal is None and self.folds is None):
            raise InputError(
                "a goal or a number of folds needs held-out rows; fit without all_rows"
            )
        monotone = is_constrained(self.monotonic_cst)
        return choose_method(
            self.criterion,
            self.family,
            self.exclude,
            self.all_rows,
            optional,
            ranking=isinstance(self.goal, OfOneClass),
            monotone=monotone,
        )

    def _search(
        self, sample: Sample, method: Method, seed: int, progress: Progress | None
    ) -> tuple[Choice, list[str]]:
        require_classes(sample.labels, sample.declared)
        goal = self.goal
        if isinstance(goal, OfOneClass) and goal.positive is None:
            goal = structs.replace(goal, positive=self.positive)
        if goal is not None:
            goal = read_goal(goal, sample.labels.levels)
        if method.weighted:
            goal = weighted_goal(goal)
        positive = self._positive_among(sample.labels.levels)
        method = method._replace(goal=goal, positive=positive)
        require_applicable(method, len(sample.classes))
        if self.all_rows:
            choice = certify_on_all_rows(sample, method, seed, progress)
        else:
            choice = certify_by_folds(sample, method, seed, progress)
        notices = []
        unseen = [label for label in sample.labels.levels if label not in choice.model.core.labels]
        if unseen:
            where = "pilot slice" if self.all_rows else "training rows"
            notices.append(
                f"The model never predicts {class_names(sample, unseen)}, which its {where} "
                "lacked. The certificate counts such rows as errors; the model's own tallies leave "
                "them out."
            )
        if positive in choice.model.core.labels:
            choice = choice._replace(selected=positive)
        return choice, notices

    @property
    def _named_class(self) -> Any:
        if self.positive is None and isinstance(self.goal, OneClass | OfOneClass):
            return self.goal.positive
        return self.positive

    def _guessing(self, sample: Sample, core: Core) -> float | None:
        return guessing(sample, core)

    def _own_assumptions(self, core: Core) -> tuple[str, ...]:
        return tuple(core.decision.goal.vouched) if core.decision else ()

    def _own_parameters(self) -> dict[str, Any]:
        parameters = criterion_options(self)
        if self.positive is not None:
            parameters["positive"] = _plain(self.positive)
        return parameters

    def _own_state(self, sample: Sample) -> dict[str, Any]:
        return {"classes": tuple(map(_plain, sample.classes)), "dtype": sample.classes.dtype.str}

    def _adopt(self, fitted: Any, certificate: Certificate, preprocessor: Any) -> None:
        super()._adopt(fitted, certificate, preprocessor)
        self.classes_ = fitted.class_array
        self.criterion_ = fitted.criterion

    @property
    def estimated_error_(self) -> float | None:
        return self.fitted_.estimated_error

    def predict(self, X: Any) -> Array:
        """Return a label for each row. Columns are matched by name where both have names.

        A dict is one row, and a list of dicts is several.
        With the goal `Abstain` the array holds objects, and None is an abstention.
        """
        predicted = self.fitted_.model.predict(self._encode(X))
        labels = self.classes_[codes_in(self.state_.texts, predicted.levels)]
        decision = self.state_.core.decision
        if decision and isinstance(decision.goal, Abstain):
            labels = np.append(labels.astype(object), np.array([None]))
        return np.asarray(labels[predicted.codes])

    def predict_set(self, X: Any) -> Bools:
        """Return an array of shape (n_rows, n_classes) that marks each row's set of `classes_`."""
        rule = self.fitted_.set_rule
        if rule is None:
            raise InputError("this model gives no sets; fit it with goal=goals.Sets(0.9)")
        return self._for_all_classes(rule.sets(self.fitted_.model.probabilities(self._encode(X))))

    def predict_proba(self, X: Any) -> Floats:
        """Return an array of shape (n_rows, n_classes). The certificate is not about these.

        A class that the kept model never saw has probability 0.
        """
        return self._for_all_classes(self.fitted_.model.probabilities(self._encode(X)))

    def _for_all_classes(self, known: Array) -> Array:
        columns = np.zeros((len(known), len(self.classes_)), known.dtype)
        columns[:, codes_in(self.state_.texts, self.state_.core.labels)] = known
        return columns

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. As in `fit`, rows without a label are left out, with a notice."""
        require_aligned(X=X, y=y, sample_weight=sample_weight)
        return accuracy(self.predict(X), y, sample_weight, self.state_.texts)

    def margins(self, X: Any, y: Any, groups: Any = None) -> Margins:
        """Return the margins on the certifying rows, given the data that it was fitted to."""
        return certifying_rows(self.fitted_, X, y, groups).margins()

    @classmethod
    def from_archive(cls, archive: Archive, trusted: Sequence[str] | None) -> Self:
        model = super().from_archive(archive, trusted)
        decision = model.state_.core.decision
        if decision and not isinstance(decision.goal, LeastError):
            model.goal = decision.goal
        return model

    def check(self) -> Iterator[Check]:
        yield from super().check()
        yield from check_complexity(self.fitted_)

    def recount(self, X: Any, y: Any, groups: Any) -> Iterator[Check]:
        yield from recount_classifier(self.fitted_, X, y, groups)
        yield from recount_segments(self.fitted_, X, y, groups)

    def describe(self, X: Any = None, y: Any = None, groups: Any = None) -> Report:
        return classifier_report(self.fitted_, X, y, groups)


def certify_classes(
    model: CertifiedClassifier, X: Any, y: Any, groups: Any = None, *, delta: float | None = None
) -> Breakdown:
    """Bound each class's recall and precision, on the fold that certified `model`.

    Give the data that it was fitted to. The bounds hold together and pay for the choice of fold.
    They spend a further `delta`, by default as much again as the model's certificate: the chance
    that either they or that certificate is false is at most the sum of the two.

    Parameters
    ----------
    model
        A fitted `CertifiedClassifier` that held out rows.
    X, y, groups
        The data that it was fitted to.
    delta
        The chance that any of these bounds is false.

    Returns
    -------
    Breakdown
        The confusion counts, and a `recall` and a `precision` certificate for each class.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier, certify_classes
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes").fit(X, y)
    >>> certify_classes(model, X, y).recall["0"].quantity
    'recall'
    """
    if not isinstance(model, CertifiedClassifier):
        raise InputError(f"this needs a CertifiedClassifier, not a {type(model).__name__}")
    return certifying_rows(model.fitted_, X, y, groups).certify(delta)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
