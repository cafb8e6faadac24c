"""Certificates for fitted scikit-learn estimators, searches and refitted models.

`guarantee.holdout` says why a search's winner is covered, and which searches are refused.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from errbound.alignment import require_aligned
from errbound.arrays import Array, Ints
from errbound.bounds import checks
from errbound.data import frames, vectors
from errbound.data.labels import find_class, read_labels
from errbound.data.row_hashes import hash_rows
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, evidence_of
from errbound.guarantee.evidence.transfer import Transfer
from errbound.guarantee.keys import drawn_seed_notice, shuffle, shuffle_seed
from errbound.guarantee.provenance import with_units
from errbound.guarantee.split import IN_ORDER
from errbound.metrics.regression import NEEDS_CAP
from errbound.results.certify import certify, certify_auc, certify_predictions, certify_regression
from errbound.results.held_rows import HeldRows, take
from errbound.wording import one_line, quoted

_LISTED = "The validation rows that the split lists are themselves an independent sample."
_SORTED = (
    "The rows are sorted by label, so fixed positions are no independent sample. Shuffle them "
    "once, or search with cv=ShuffleSplit(n_splits=1)."
)
NO_DISAGREEMENT = (
    "The two models agree on every unlabelled row. If they share a fitted part, refitting has "
    "changed the certified model too, and this certificate is void."
)


class CertifiedWinner(NamedTuple):
    """The result of `certify_search`.

    Attributes
    ----------
    model
        The winning candidate, fitted to the search's training rows alone.
    certificate
        Its bound, which pays for every candidate that was tried.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV, ShuffleSplit
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from errbound import certify_search
    >>> X, y = load_iris(return_X_y=True)
    >>> split = ShuffleSplit(1, test_size=50, random_state=0)
    >>> tree = DecisionTreeClassifier(random_state=0)
    >>> search = GridSearchCV(tree, {"max_depth": [1, 3]}, cv=split).fit(X, y)
    >>> certify_search(search, X, y).model.max_depth
    3
    """

    model: Any
    certificate: Certificate

    def __repr__(self) -> str:
        return one_line(self, f"{type(self.model).__name__}. {self.certificate}")


def certify_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    groups: Any = None,
    *,
    loss: Callable[[Any, Any], Any] | str | None = None,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
    **options: Any,
) -> Certificate:
    """Certify a fitted `estimator` on test rows that it has not seen.

    Parameters
    ----------
    estimator
        A fitted scikit-learn classifier, regressor or pipeline.
    X, y
        The test rows and their true labels or values.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once. By default a column of `X` that names such a source and repeats is used.
    loss
        A function `loss(y, predictions)` that gives each row's loss, or a regression metric's name.
    independent
        Declares that the rows are independent draws. Then no group is sought, and copies all count.
    categorical
        Columns of `X` that are plain categories, and so never the group.
    **options
        For a classifier, those of `certify_predictions`, which must ask for one figure, or
        `metric="auc"`. For a regressor, those of `certify_regression`: a `cap` or a `coverage`.
        With a function as `loss`, those of `certify`.

    Returns
    -------
    Certificate
        The bound on the estimator as it stands. Refitting voids it.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from errbound import certify_estimator
    >>> tree = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    >>> print(certify_estimator(tree, [[0.1], [0.9]] * 50, ["no", "yes"] * 50))
    True error is at most 2.96%, with 95% confidence.
    """
    require_aligned(X=X, y=y, groups=groups, by=options.get("by"))
    ranked = loss is None and str(options.get("metric")).lower() in ("auc", "roc_auc")
    outputs = _class_scores(estimator, X, options) if ranked else predictions(estimator, X)
    held = HeldRows.read(X, y, groups, independent, categorical).with_copies_once()
    groups = take(held.tied if groups is None else groups, held.kept)
    y = take(y, held.kept)
    outputs = take(outputs, held.kept)
    if options.get("by") is not None:
        options["by"] = take(options["by"], held.kept)
    held.announce()
    if not ranked:
        return held.stated_in(_certify(estimator, y, outputs, delta, groups, loss, options))
    del options["metric"]
    options["positive"] = _ranked_class(estimator, options)[1]
    return held.stated_in(certify_auc(y, outputs, delta, groups, **options))


def _certify(
    estimator: Any,
    y: Any,
    predicted: Any,
    delta: float,
    groups: Any,
    loss: Callable[[Any, Any], Any] | str | None,
    options: dict[str, Any],
) -> Certificate:
    from sklearn.base import BaseEstimator, is_regressor

    if isinstance(loss, str) or (loss is not None and "cap" in options):
        return certify_regression(y, predicted, delta, groups, **{"metric": loss, **options})
    if loss is not None:
        losses = vectors.as_vector(loss(y, predicted), "the loss's result", len(predicted))
        return certify(losses, delta, groups, **options)
    numeric = isinstance(estimator, BaseEstimator) and is_regressor(estimator)
    if numeric or {"cap", "coverage"} & set(options):
        if not {"cap", "coverage"} & set(options):
            raise InputError(f"{NEEDS_CAP}. Or pass a loss= for each row, and its range=")
        return certify_regression(y, predicted, delta, groups, **options)
    certificates = certify_predictions(y, predicted, delta, groups, **options)
    if len(certificates) > 1:
        raise InputError(
            f"that asks for {len(certificates)} figures; name a class with positive=, or call "
            "certify_predictions(y, estimator.predict(X))"
        )
    return certificates[0]


def _class_scores(estimator: Any, X: Any, options: dict[str, Any]) -> Array:
    scorer = getattr(estimator, "predict_proba", None) or getattr(
        estimator, "decision_function", None
    )
    if scorer is None or not hasattr(estimator, "classes_"):
        raise InputError("AUC needs a fitted classifier with predict_proba or decision_function")
    place, _ = _ranked_class(estimator, options)
    scores = np.asarray(scorer(X))
    if scores.ndim == 2:
        return scores[:, place]
    return scores if place else -scores


def _ranked_class(estimator: Any, options: dict[str, Any]) -> tuple[int, str]:
    classes = vectors.read_names(estimator.classes_, "classes_")
    positive = options.get("positive")
    if positive is None and len(classes) > 2:
        raise InputError("AUC is of one class against the rest; name it with positive=")
    place = 1 if positive is None else find_class(positive, classes.levels)
    return place, classes.levels[place]


def certify_search(
    search: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    groups: Any = None,
    *,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
    random_state: int | None = None,
    **options: Any,
) -> CertifiedWinner:
    """Certify the winner of a fitted grid or randomised search over one validation set.

    Parameters
    ----------
    search
        A fitted `GridSearchCV` or `RandomizedSearchCV`, whose `cv` has a single split.
    X, y, groups
        Those that the search was fitted to.
    delta
        The chance of a false certificate.
    random_state
        Seeds a shuffled split in place of the splitter's own seed. Very few different rows are
        shuffled by a random seed, which a notice names; pass it here to repeat that run.
    independent, categorical, **options
        Those of `certify_estimator`.

    Returns
    -------
    CertifiedWinner
        The `model` and its `certificate`. Use that model, and not `search.best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV, ShuffleSplit
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from errbound import certify_search
    >>> X, y = load_iris(return_X_y=True)
    >>> split = ShuffleSplit(1, test_size=50, random_state=0)
    >>> tree = DecisionTreeClassifier(random_state=0)
    >>> search = GridSearchCV(tree, {"max_depth": [1, 3]}, cv=split).fit(X, y)
    >>> model, certificate = certify_search(search, X, y)
    >>> certificate.n, certificate.upper < 0.3
    (50, True)
    """
    from sklearn.base import clone

    require_aligned(X=X, y=y, groups=groups)
    _require_fixed_list(search)
    X = X if isinstance(X, list) else frames.as_rows(X)
    y = vectors.as_vector(np.asarray(y), "y", len(X) if isinstance(X, list) else X.shape[0])
    codes = None if groups is None else vectors.read_names(groups, "groups", len(y)).codes
    training, validation = _split(search.cv, X, y, groups, codes)
    held = HeldRows.read(X, y, groups, independent, categorical)
    drawn = hasattr(search.cv, "random_state")
    notices = []
    if drawn:
        split_by = np.arange(len(y)) if codes is None else codes
        share = len(np.unique(split_by[validation])) / len(np.unique(split_by))
        held = held.with_copies_once()
        rows = held.rows
        hashes = hash_rows(_cells(X), frames.to_categories(y).renumbered())[rows]
        units = np.unique(held.units[rows], return_inverse=True)[1]
        count = int(units.max()) + 1
        size = min(max(round(count * share), 1), count - 1)
        seed, given_seed = shuffle_seed(units, hashes, _split_seed(search.cv, random_state))
        if seed != given_seed:
            notices.append(drawn_seed_notice(seed))
        parts = _drawn_again(seed, hashes, units, size)
        training, validation = (rows[part] for part in parts)
    else:
        held.require_apart(training, validation)
        held = held.with_copies_once(among=validation)
        validation = held.rows
    held.announce()

    model = clone(search.estimator).set_params(**clone(search.best_params_, safe=False))
    model.fit(take(X, training), y[training])
    options["candidates"] = len(search.cv_results_["params"]) * options.get("candidates", 1)
    tied = None if held.tied is None else held.units[validation]
    rows_held = take(X, validation)
    certificate = held.stated_in(
        certify_estimator(model, rows_held, y[validation], delta, tied, independent=True, **options)
    )
    fixed_beforehand = (
        "The grid and the split were set without looking at the rows or their labels, and "
        "nothing upstream of the search was fitted to the validation rows."
    )
    assumptions = (*certificate.assumptions, fixed_beforehand, IN_ORDER if drawn else _LISTED)
    certificate = replace(certificate, assumptions=assumptions)
    if not drawn and _in_runs(y):
        notices.append(_SORTED)
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=2)
    certificate = replace(certificate, notices=(*certificate.notices, *notices))
    return CertifiedWinner(model, certificate)


def _cells(X: Any) -> Any:
    """Return `X` as a table, if it has that shape."""
    rows = frames.as_rows(X)
    return frames.to_table(rows) if len(rows.shape) == 2 and not frames.is_sparse(rows) else rows


def _split_seed(cv: Any, random_state: int | None) -> int:
    if random_state is not None:
        return checks.count("random_state", random_state, high=2**53)
    return int(cv.random_state) if isinstance(cv.random_state, Integral) else 0


def _drawn_again(seed: int, hashes: Array, units: Ints, held_units: int) -> tuple[Ints, Ints]:
    [fold] = shuffle(units, hashes, seed).split([held_units])
    return fold.training.rows, fold.certifying.rows


def _in_runs(y: Array) -> bool:
    """Tell whether the label changes far less often than it would in a random order."""
    codes = frames.to_categories(y).codes + 1
    counts = np.bincount(codes)
    expected = len(y) - counts @ counts / len(y)
    return bool(np.count_nonzero(np.diff(codes)) < expected - 4 * np.sqrt(expected))


def _require_fixed_list(search: Any) -> None:
    from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

    if type(search) not in (GridSearchCV, RandomizedSearchCV):  # a subclass may adapt
        raise InputError(
            f"{type(search).__name__} may choose its candidates by their scores, as adaptive and "
            "halving searches do; use GridSearchCV, or certify_estimator on fresh test rows"
        )
    if not hasattr(search, "best_params_"):
        raise InputError("the search has no winner; fit it first, with a single scoring metric")
    if search.n_splits_ != 1:
        raise InputError(
            f"the search used {search.n_splits_} splits, and a certificate needs one validation "
            "set; use cv=ShuffleSplit(n_splits=1, random_state=0) or PredefinedSplit"
        )


def _split(cv: Any, X: Any, y: Any, groups: Any, codes: Ints | None) -> tuple[Ints, Ints]:
    from sklearn.model_selection import GroupShuffleSplit, PredefinedSplit, ShuffleSplit

    if type(cv) is GroupShuffleSplit and groups is None:
        raise InputError("the search was split by groups; pass the same groups=")
    if type(cv) is PredefinedSplit and len(cv.test_fold) != len(y):
        raise InputError("these are not the rows that the search was fitted to; pass those")
    if type(cv) in (ShuffleSplit, PredefinedSplit, GroupShuffleSplit):
        cv = list(cv.split(X, y, groups if type(cv) is GroupShuffleSplit else None))
    if not isinstance(cv, list | tuple):
        raise InputError(
            f"a split by {type(cv).__name__} may not leave an independent sample (a stratified "
            "one does not); use ShuffleSplit, GroupShuffleSplit, PredefinedSplit or a list"
        )
    try:
        training, validation = (np.arange(len(y))[np.asarray(part)] for part in cv[0])
    except IndexError:
        raise InputError("the search's split does not fit these rows; pass its own") from None
    unit = np.arange(len(y)) if codes is None else codes
    if np.isin(unit[validation], unit[training]).any():
        what = "row" if codes is None else "group"
        raise InputError(
            f"a {what} is in both the training and the validation part; split by {what}"
        )
    if len(np.unique(validation)) < len(validation):
        raise InputError("the validation part lists a row twice; list each once")
    return training, validation


def certify_refit(
    certificate: Certificate,
    certified: Any,
    refitted: Any,
    X: Any,
    extra_delta: float = 0.01,
    *,
    independent: bool = False,
    categorical: str | Sequence[str] = (),
) -> Certificate:
    """Carry a `certificate` on the error of one model over to another, through unlabelled `X`.

    Parameters
    ----------
    certificate
        A bound on the error of `certified`.
    certified
        The model as it was when certified, so refit a clone of it.
    refitted
        Any model, trained on any labelled rows.
    X
        Fresh rows, which neither model was fitted to or chosen by. They need no labels.
    extra_delta
        The chance that the bound on the two models' disagreement is false.
    independent, categorical
        As in `certify_estimator`. Copies in `X` count once, and groups in it are refused.

    Returns
    -------
    Certificate
        A bound on the error of `refitted`. Its delta is the first certificate's plus `extra_delta`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from errbound import certify_estimator, certify_refit
    >>> old = DecisionTreeClassifier().fit([[0], [100]], ["no", "yes"])
    >>> new = DecisionTreeClassifier().fit([[0], [102]], ["no", "yes"])
    >>> first = certify_estimator(old, [[10], [90]] * 50, ["no", "yes"] * 50)
    >>> print(certify_refit(first, old, new, [[x] for x in range(100)]))
    True error is at most 9.41%, with 94% confidence.
    """
    if not isinstance(certificate, Certificate):
        raise InputError(
            "certify_refit takes the Certificate first, then its model and the new one"
        )
    if certified is refitted:
        raise InputError(
            "the certified and the refitted model are one object, so the certified one is lost; "
            "keep it as it was, and refit sklearn.base.clone(model)"
        )
    model_digest = getattr(certified, "certificate_", certificate).model_digest
    if certificate.model_digest not in (None, model_digest):
        raise InputError("that certificate is not this model's; pass its own certificate_")
    old = predictions(certified, X)
    new = predictions(refitted, X)
    held = HeldRows.read(X, None, None, independent, categorical)
    if held.group_column is not None:
        raise InputError(
            f"{quoted(held.group_column)} repeats, and a certificate carries over only through "
            "independent rows; keep one row for each of its values, or pass independent=True"
        )
    held = held.with_copies_once()
    held.announce()
    labels = read_labels(take(old, held.kept), take(new, held.kept))
    transfer = Transfer(
        base=certificate.to_dict(),
        extra_delta=checks.delta(extra_delta),
        disagreements=int(np.count_nonzero(labels.truth != labels.prediction)),
        unlabelled=len(labels.truth),
    )
    assumptions = [
        *(f"For the first certificate: {text}" for text in certificate.assumptions),
        "The model given as certified is the one that the first certificate is for.",
        "The unlabelled rows were drawn independently from the same population, and neither "
        "model was fitted to them or chosen by them.",
    ]
    context = {"guessing": certificate.guessing, "notices": certificate.notices}
    carried = transfer.issue(certificate.delta, assumptions, **context)
    faults = arithmetic_faults(certificate)
    if faults:
        raise InputError(f"the first certificate does not verify ({faults[0]}); issue it again")
    distinct = evidence_of(certificate).distinct
    carried = held.stated_in(with_units(carried, None, None if distinct is UNSET else distinct))
    if transfer.disagreements:
        return carried
    warnings.warn(NO_DISAGREEMENT, Notice, stacklevel=2)
    return replace(carried, notices=(*carried.notices, NO_DISAGREEMENT))


def predictions(model: Any, X: Any) -> Any:
    if not callable(getattr(model, "predict", None)):
        raise InputError(f"a {type(model).__name__} cannot predict; pass a fitted estimator")
    try:
        return model.predict(X)
    except ValueError as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"the model cannot predict these rows: {cause}") from error
