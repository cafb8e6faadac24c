"""Cloning and fitting the user's estimators, where their libraries depart from scikit-learn's ways.

An estimator gets the user's own labels unless it cannot take them. Its settings that name classes
are fitted to the classes that its rows have. No boosting library is imported here.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import ensemble, get_config, multiclass
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from errbound.arrays import Array
from errbound.data import frames
from errbound.errors import InputError
from errbound.wording import counted, listed

# These give their parts codes, and never the labels.
_CODING = (
    ensemble.BaggingClassifier,
    ensemble.StackingClassifier,
    ensemble.VotingClassifier,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
    multiclass.OutputCodeClassifier,
)
# For each library: settings to add, unless the user has set any of the names beside them.
_QUIET: dict[str, list[tuple[dict[str, Any], tuple[str, ...]]]] = {
    "catboost": [
        ({"allow_writing_files": False}, ("allow_writing_files", "train_dir", "save_snapshot")),
        ({"verbose": False}, ("verbose", "silent", "logging_level", "metric_period")),
    ],
    "lightgbm": [({"verbose": -1}, ("verbose", "verbosity"))],
}


def _offers(method: str) -> Any:
    return available_if(lambda coded: hasattr(coded.estimator, method))


class CodedLabels(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that is fitted, in place, to each label's position in `classes_`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Array, **more: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(X, codes, **more)
        return self

    def predict(self, X: Any) -> Any:
        return self.classes_[np.ravel(self.estimator.predict(X)).astype(int)]

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.estimator.predict_proba(X)

    @_offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self.estimator.decision_function(X)


def parts_of(value: Any, closed: tuple[type, ...] = ()) -> Iterator[Any]:
    """Yield an estimator and all within it, a search's candidates too, but none of the `closed`."""
    inside: Any = ()
    if isinstance(value, dict):
        inside = value.values()
    elif isinstance(value, list | tuple):
        inside = value
    elif hasattr(value, "get_params") and not isinstance(value, (type, *closed)):
        yield value
        inside = value.get_params(deep=False).values()
    for part in inside:
        yield from parts_of(part, closed)


def _library(part: Any) -> str | None:
    """Name the boosting library that an estimator comes from, even through a subclass."""
    packages = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
    return next((name for name in ("catboost", "lightgbm", "xgboost") if name in packages), None)


def fresh_copy(estimator: Any) -> Any:
    """Return a clone that, unless it was told to, prints no progress and writes no files."""
    if any(_library(part) == "catboost" for part in parts_of(estimator)):
        estimator = copy.deepcopy(estimator)
        for part in parts_of(estimator):
            if _library(part) == "catboost":
                _make_clonable(part)
    model = clone(estimator)
    for part in parts_of(model):
        for settings, names in _QUIET.get(_library(part) or "", []):
            if not any(name in part.get_params() for name in names):
                part.set_params(**settings)
    return model


def _make_clonable(model: Any) -> Any:
    """CatBoost copies its settings, so scikit-learn refuses to clone one that is given a list."""
    model.__sklearn_clone__ = partial(_clone_catboost, model)
    return model


def _clone_catboost(model: Any) -> Any:
    return _make_clonable(type(model)(**model.get_params()))


def weight_keyword(model: Any) -> str | None:
    """Return the argument of `fit` by which the rows' weights reach the model, if there is one."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        keyword = weight_keyword(last)
        if keyword is None or get_config()["enable_metadata_routing"]:
            return keyword
        return f"{name}__{keyword}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    # These hand their further arguments on as they are.
    if isinstance(model, TransformedTargetRegressor):
        return "sample_weight" if model.regressor is None else weight_keyword(model.regressor)
    if hasattr(model, "refit") and hasattr(model, "estimator"):  # a search
        return weight_keyword(model.estimator)
    if hasattr(model, "named_estimators"):  # a vote or a stack
        parts = [part for part in model.named_estimators.values() if part != "drop"]
        if all(weight_keyword(part) == "sample_weight" for part in parts):
            return "sample_weight"
    return None


def for_classes(model: Any, present: Array) -> Any:
    """Ready a fresh classifier for rows that have these classes, sorted, and may lack others."""
    parts = list(parts_of(model, closed=_CODING))
    coded = not all(_takes(part, present) for part in parts)
    given = list(range(len(present))) if coded else present.tolist()
    for part in parts:
        if _library(part) == "catboost":
            _set_catboost_classes(part, present, given)
            continue
        settings = part.get_params(deep=False)
        weights = settings.get("class_weight")
        if isinstance(weights, Mapping):
            keys = [_key_of(label, weights) for label in present]
            names = given if coded else keys
            kept = {
                name: weights[key] for name, key in zip(names, keys, strict=True) if key is not None
            }
            part.set_params(class_weight=kept or None)
        if _library(part) and str(settings.get("objective")).startswith(("multi", "softmax")):
            part.set_params(num_class=len(present))
    return CodedLabels(model) if coded else model


def _takes(part: Any, labels: Array) -> bool:
    """Tell whether an estimator can be fitted to these sorted labels, and give them back whole."""
    kind = labels.dtype.kind
    if _library(part) == "xgboost":
        return kind in "iuf" and np.array_equal(labels, np.arange(len(labels)))
    if kind == "f" and np.any(labels % 1):  # which scikit-learn calls continuous
        return False
    if _library(part) != "catboost":
        return True
    if kind in "iuf":  # it holds them in single precision
        return bool(np.abs(labels.astype(float)).max() <= 2**24)
    return "" not in labels.tolist()


def _set_catboost_classes(model: Any, present: Array, given: list[Any]) -> None:
    """CatBoost wants a name and a weight for each class of its rows, and for no other."""
    settings = model.get_params()
    weights = settings.get("class_weights")
    if "classes_count" in settings:
        del model._init_params["classes_count"]  # `set_params` cannot unset it
    if weights is not None or "class_names" in settings:
        model.set_params(class_names=given)
    if weights is not None:
        model.set_params(class_weights=[weights.get(_key_of(c, weights), 1) for c in present])


def _key_of(label: Any, weights: Mapping[Any, Any]) -> Any:
    """Return the key that stands for a label, or None."""
    text = frames.text_of(label)
    return next((key for key in weights if key == label or frames.text_of(key) == text), None)


def with_keyed_weights(estimator: Any, name: str, classes: Array) -> Any:
    """Return a clone whose class weights, if it has any, are keyed by the labels."""
    model = fresh_copy(estimator)
    for part in parts_of(model, closed=_CODING):
        settings = part.get_params(deep=False)
        weights = settings.get("class_weight")
        if _library(part) == "catboost" and "class_weights" in settings:
            weights = settings["class_weights"]
            if not isinstance(weights, Mapping):
                weights = _keyed(weights, settings.get("class_names", classes.tolist()), name)
                part.set_params(class_weights=weights)
        if isinstance(weights, Mapping):
            _require_known_keys(weights, classes, name)
    return model


def _keyed(weights: Sequence[float], labels: Sequence[Any], name: str) -> dict[Any, float]:
    if len(weights) != len(labels):
        raise InputError(
            f"{name} has {counted(len(weights), 'class weight')} for the labels {listed(labels)}; "
            "give one for each, or a dictionary"
        )
    return dict(zip(labels, weights, strict=True))


def _require_known_keys(weights: Mapping[Any, float], classes: Array, name: str) -> None:
    """Refuse a weight that seems meant for a class and misses it, as scikit-learn does."""
    keys = [_key_of(label, weights) for label in classes]
    unknown = [key for key in weights if key not in keys]
    if unknown and None in keys:
        raise InputError(
            f"{name} has a class weight for {listed(unknown)}, which no row has; key the "
            f"weights by the labels, {listed(classes)}"
        )
