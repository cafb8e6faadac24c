"""The user's own estimators, as members: refitted to a fold's raw training rows, and scored."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data import frames
from errbound.data.responses import class_scores, numbers_from
from errbound.errors import InputError
from errbound.tabular.families import OWN
from errbound.tabular.fitting.mixing import FittedPath
from errbound.tabular.fitting.preprocessing import (
    PROBED,
    NoFixedModel,
    require_row_by_row,
    require_unfitted,
)
from errbound.tabular.learners.ladder import Candidate, Ladder, describe_failure
from errbound.tabular.learners.supplied import Supplied
from errbound.tabular.learners.target_transform import TargetTransform
from errbound.tabular.learners.training_set import TrainingSet
from errbound.workers import one_thread

COST = 8  # beside a family's, in `FAMILIES`
VOUCHED = (
    "The estimators and their settings owe nothing to these rows, and each predicts a row on its "
    "own."
)
_PARTS = 4
_FLOOR = 1e-3  # under a probability, so that a tree's 0 can be calibrated

Target = tuple[str, ...] | TargetTransform  # a fold's classes, or the transform of its numbers


class RawRows(NamedTuple):
    """A fold's training rows as the user gave them, in the order of its `TrainingSet`."""

    X: Any
    y: Array
    groups: Ints | None
    target: Target


def read_estimators(estimators: Any, numeric: bool) -> tuple[Any, ...]:
    """Check the option, which may also be one estimator."""
    from sklearn.base import is_classifier, is_regressor
    from sklearn.utils import get_tags

    several = isinstance(estimators, Iterable) and not hasattr(estimators, "fit")
    found = () if estimators is None else tuple(estimators) if several else (estimators,)
    kind, example = ("regressor", "Ridge()") if numeric else ("classifier", "SVC()")
    for place, one in enumerate(found):
        known = not isinstance(one, type) and hasattr(one, "__sklearn_tags__")
        if not (known and (is_regressor if numeric else is_classifier)(one)):
            raise InputError(
                f"estimators[{place}] is no scikit-learn {kind}; pass a list like [{example}]"
            )
        require_unfitted(one, title := name_of(one, place))
        if get_tags(one).input_tags.pairwise:
            raise InputError(f"{title} takes a precomputed kernel; give it the rows themselves")
    return found


def name_of(estimator: Any, place: int) -> str:
    """Its settings are left out, since they may be long, or hold a function's address."""
    inner = estimator.steps[-1][1] if hasattr(estimator, "steps") else None
    inner = getattr(estimator, "estimator", None) if inner is None else inner
    within = "" if inner is None else f" of {type(inner).__name__}"
    return f"{type(estimator).__name__}{within} (estimators[{place}])"


def fit_estimator(
    fold: int, place: int, estimator: Any, raw: RawRows, rows: TrainingSet
) -> FittedPath:
    """Score it on units that it did not see, then fit it to all. If it fails, it is listed."""
    if not rows.varies:
        return FittedPath([], [])
    ladder, name = Ladder(fold, OWN, rows), name_of(estimator, place)
    scores = np.zeros((len(rows.y), rows.outputs))
    try:
        with one_thread():
            for unseen in rows.held_out(_PARTS):
                model = _fit(estimator, raw, np.flatnonzero(~unseen), rows.seed)
                X = frames.take_rows(raw.X, np.flatnonzero(unseen))
                scores[unseen] = _scores(model, X, raw.target)
                _probe(model, X, raw.target, name)
            model = _fit(estimator, raw, np.arange(len(rows.y)), rows.seed)
            _probe(model, raw.X, raw.target, name)
            trial = ladder.score(name, scores[rows.first_scored :])
    except NoFixedModel:
        raise
    except Exception as error:
        ladder.fail(name, error)
        return FittedPath(ladder.rungs, [])
    return FittedPath(ladder.rungs, [Candidate(Supplied(place), trial)], estimator=model)


def supplied_scores(estimators: Sequence[Any], X: Any, target: Target) -> Floats:
    """Return `Forms.supplied`. An estimator that the mixture left out is None."""
    X, outputs = frames.as_rows(X), len(target) if isinstance(target, tuple) else 1
    scores = np.zeros((frames.count_rows(X), len(estimators), outputs))
    for place, model in enumerate(estimators):
        try:
            if model is not None and len(scores):
                scores[:, place] = _scores(model, X, target)
        except Exception as error:
            raise InputError(
                f"{name_of(model, place)} fails on rows that it was not fitted to "
                f"({describe_failure(error)}); it must predict every row"
            ) from error
    return scores


def _fit(estimator: Any, raw: RawRows, rows: Ints, seed: int) -> Any:
    """Seed what the user left unseeded, so that a fit can be repeated."""
    from sklearn.base import clone

    model, settings = clone(estimator), estimator.get_params()
    seeds = [k for k, v in settings.items() if k.split("__")[-1] == "random_state" and v is None]
    model.set_params(**dict.fromkeys(seeds, seed % 2**31))
    more = {"groups": raw.groups[rows]} if raw.groups is not None and _takes_groups(model) else {}
    model.fit(frames.take_rows(raw.X, rows), raw.y[rows], **more)
    return model


def _takes_groups(model: Any) -> bool:
    from sklearn.utils.metadata_routing import get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    splitter = get_routing_for_object(getattr(model, "cv", None))
    return bool(has_fit_parameter(model, "groups") or splitter.consumes("split", ["groups"]))


def _scores(model: Any, X: Any, target: Target) -> Floats:
    """Return what a member gives. It reads a copy, since a step may work in place."""
    rows, X = frames.count_rows(X), copy.deepcopy(X)
    if isinstance(target, TargetTransform):
        return target.of_predictions(numbers_from(model, X, rows))[:, None]
    found, method = class_scores(model, X, classes := np.sort(model.classes_))
    scores = np.full((rows, len(target)), -np.inf)
    scores[:, [target.index(str(frames.text_of(value))) for value in classes]] = found
    if method == "predict_proba":
        return np.asarray(np.log(np.maximum(scores, 0) + _FLOOR))
    known = np.isfinite(scores)  # a class that it never saw comes last
    return np.where(known, scores, np.where(known, scores, np.inf).min(axis=1, keepdims=True) - 1)


def _probe(model: Any, X: Any, target: Target, name: str) -> None:
    X = frames.take_rows(X, rows := np.arange(min(frames.count_rows(X), PROBED)))
    together = _scores(model, X, target)
    for some in (rows[::-2], rows[-1:]):
        apart = _scores(model, frames.take_rows(X, some), target)
        require_row_by_row([(together[some].ravel(), apart.ravel())], f"the prediction of {name}")
