"""Running the user's own preprocessor and estimators, so that none voids the certificate unnoticed.

Each is refitted to a fold's raw training rows, and probed to see that it treats a row on its own.
An estimator is then scored out of sample, and mixed like any family's member.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data import frames, table
from errbound.data.responses import class_scores, numbers_from
from errbound.data.schema import ColumnSchema, Schema
from errbound.data.sparse_rows import stays_sparse, to_sparse
from errbound.data.state import State
from errbound.data.table import Categories, Column, Kinds, Table
from errbound.errors import InputError
from errbound.tabular.columns import read_by_schema
from errbound.tabular.families import OWN, FittedPath
from errbound.tabular.learners.ladder import Candidate, Ladder, describe_failure
from errbound.tabular.learners.rarity import RARE
from errbound.tabular.learners.supplied import Supplied
from errbound.tabular.learners.target_transform import TargetTransform
from errbound.tabular.learners.training_set import TrainingSet
from errbound.workers import one_thread

_PROBED = 64  # rows
ESTIMATOR_COST = 8  # beside a family's, in `FAMILIES`
ESTIMATORS_ASSUMPTION = (
    "The estimators and their settings owe nothing to these rows, and each predicts a row on its "
    "own."
)
_PARTS = 4
_FLOOR = 1e-3  # under a probability, so that a tree's 0 can be calibrated

Target = tuple[str, ...] | TargetTransform  # a fold's classes, or the transform of its numbers


class NoFixedModel(InputError):
    """What a step says of a row is not a function of that row."""


def require_refittable(preprocessor: Any) -> None:
    if isinstance(preprocessor, type) or not all(
        hasattr(preprocessor, method) for method in ("fit", "transform", "get_params")
    ):
        raise InputError("preprocessor must be a scikit-learn transformer, like StandardScaler()")
    _require_unfitted(preprocessor, "the preprocessor")


def _require_unfitted(value: Any, name: str) -> None:
    """Refuse a part that cloning does not make fresh, even among a search's candidates."""
    from sklearn.frozen import FrozenEstimator

    from errbound.tabular.adapting import fresh_copy, parts_of

    for part in parts_of(value):
        settings = part.get_params(deep=False)
        prefit = settings.get("prefit") is True or str(settings.get("cv")) == "prefit"
        frozen = isinstance(part, FrozenEstimator)
        try:
            stays = frozen or prefit or fresh_copy(part) is part
        except RuntimeError as error:
            raise InputError(
                f"{name} cannot be cloned for each fold ({error}); its constructor must keep "
                "every setting just as it was given"
            ) from error
        if stays:
            raise InputError(
                f"{name} holds {'a FrozenEstimator' if frozen else 'a prefit step'}, which cannot "
                "be fitted inside each fold; pass it unfitted or, if it was fitted to other rows, "
                "put its output in X"
            )


def fit_preprocessor(preprocessor: Any, X: Any, y: Array, sparse: bool) -> tuple[Any, Any]:
    """Fit a clone to a fold's training rows, and return it with its output for them.

    The output is sparse rows if it is wide and `sparse` lets it stay so, and else as it came.
    """
    from errbound.tabular.adapting import fresh_copy

    fitted = fresh_copy(preprocessor)
    probe = frames.take_rows(X, np.arange(min(len(y), _PROBED)))
    if hasattr(fitted, "fit_transform"):  # which a target encoder cross-fits
        output = fitted.fit_transform(X, y)
    else:
        output = fitted.fit(X, y).transform(X)
    output = _same_rows(output, len(y))
    some = np.arange(frames.count_rows(probe))[::-2]
    together = transform(fitted, probe)
    apart = transform(fitted, frames.take_rows(probe, some))
    if sparse and stays_sparse(output):
        together = to_sparse(together)[some]
        apart = to_sparse(apart)
        places = (together.indices.astype(float), apart.indices.astype(float))
        _require_row_by_row([places, (together.data, apart.data)])
        return fitted, to_sparse(output)
    features = frames.require_finite(frames.to_table(output))
    together = frames.to_table(together, features.kinds).take(some)
    apart = frames.to_table(apart, features.kinds)
    _require_row_by_row(zip(together.columns.values(), apart.columns.values(), strict=True))
    return fitted, output


def tabulated(
    rows: Any,
    kinds: Kinds | None,
    from_strings: Sequence[ColumnSchema],
    na: tuple[str, ...],
    preprocessed: bool,
) -> Table:
    """Return raw or preprocessed rows as the families read them. A list of texts is one column."""
    if not preprocessed and len(rows.shape) == 1:
        rows = frames.to_array(rows)[:, None]
    if kinds is not None:
        kinds = {**kinds, **{known.name: "categorical" for known in from_strings}}
    table = frames.to_table(rows, kinds)
    if from_strings:
        names = frames.column_names(rows) or []
        if not set(table.columns) <= set(names):
            names = list(table.columns)
        given = dict(zip(names, frames.split(rows), strict=True))
        columns = dict(table.columns)
        for known in from_strings:  # the background of reasons has a stand-in for rare strings
            schema = Schema((known,), na=(*na, RARE), portable=True)
            values = frames.to_array(given[known.name])[:, None]
            columns |= read_by_schema(schema, values, keep_raw=False).columns
        table = Table(columns, table.read_as | {known.name: known for known in from_strings})
    return frames.require_finite(table if preprocessed else table.trimmed())


def passed_on(
    from_strings: Sequence[ColumnSchema], raw: Any, output: Any
) -> tuple[ColumnSchema, ...]:
    """Find the columns of a preprocessor's output that hold the strings of a typed raw column."""
    if not from_strings:
        return ()
    before = frames.to_table(raw).columns
    typed = []
    for name, column in frames.to_table(output).columns.items():
        for known in from_strings:
            source = before.get(known.name)
            if not (isinstance(column, Categories) and isinstance(source, Categories)):
                continue
            if set(column.renumbered().levels) == set(source.renumbered().levels):
                typed.append(msgspec.structs.replace(known, name=name))
                break
    return tuple(typed)


def transform(preprocessor: Any, X: Any) -> Any:
    """Return the preprocessor's output. It reads a copy, since a step may work in place."""
    rows = frames.count_rows(X)
    return _same_rows(preprocessor.transform(copy.deepcopy(X)), rows)


def _same_rows(output: Any, rows: int) -> Any:
    output = frames.as_rows(output)
    if frames.count_rows(output) != rows:
        raise InputError(
            f"the preprocessor turned {rows:,} rows into {frames.count_rows(output):,}; it must "
            "keep every row, since each one counts in the certificate"
        )
    return output


def _require_row_by_row(
    pairs: Iterable[tuple[Column, Column]], what: str = "the preprocessor's output"
) -> None:
    """Catch a step that looks across its batch, such as a function that takes z-scores."""
    for together, apart in pairs:
        if (
            isinstance(together, Categories)
            or isinstance(apart, Categories)
            or len(together) != len(apart)
        ):
            same = table.digest([together]) == table.digest([apart])
        else:
            noise = 1e-4 * np.abs(together[np.isfinite(together)]).max(initial=1e-2)
            same = np.allclose(together, apart, rtol=0, atol=noise, equal_nan=True)
        if not same:
            raise NoFixedModel(
                f"{what} for a row is random or depends on the rows that come with it, so there "
                "is no fixed model to certify; learn such statistics in `fit`"
            )


class RawRows(NamedTuple):
    """A fold's training rows as the user gave them, in the order of its `TrainingSet`."""

    X: Any
    y: Array
    groups: Ints | None
    target: Target
    weights: Floats | None = None


def read_estimators(estimators: Any, numeric: bool) -> tuple[Any, ...]:
    """Check the option, which may also be one estimator."""
    from sklearn.base import is_classifier, is_regressor
    from sklearn.utils import get_tags

    if estimators is None:
        return ()
    several = isinstance(estimators, Iterable) and not hasattr(estimators, "fit")
    estimators = tuple(estimators) if several else (estimators,)
    is_right_kind = is_regressor if numeric else is_classifier
    kind, example = ("regressor", "Ridge()") if numeric else ("classifier", "SVC()")
    for place, estimator in enumerate(estimators):
        has_tags = not isinstance(estimator, type) and hasattr(estimator, "__sklearn_tags__")
        if not (has_tags and is_right_kind(estimator)):
            raise InputError(
                f"estimators[{place}] is no scikit-learn {kind}; pass a list like [{example}]"
            )
        name = _name_of(estimator, place)
        _require_unfitted(estimator, name)
        if get_tags(estimator).input_tags.pairwise:
            raise InputError(f"{name} takes a precomputed kernel; give it the rows themselves")
    return tuple(estimators)


def with_class_weights(estimators: Sequence[Any], classes: Array) -> tuple[Any, ...]:
    """Check the classifiers' class weights against the labels, and key them by those."""
    from errbound.tabular.adapting import with_keyed_weights

    return tuple(
        with_keyed_weights(estimator, _name_of(estimator, place), classes)
        for place, estimator in enumerate(estimators)
    )


def require_weights_taken(estimators: Sequence[Any]) -> None:
    from errbound.tabular.adapting import weight_keyword

    for place, estimator in enumerate(estimators):
        if weight_keyword(estimator) is None:
            raise InputError(
                f"{_name_of(estimator, place)} takes no sample_weight, so it would pass over the "
                "weights; leave it out, or fit without weights"
            )


def _name_of(estimator: Any, place: int) -> str:
    """Name an estimator without its settings, which may be long or hold a function's address."""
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
    ladder = Ladder(fold, OWN, rows)
    name = _name_of(estimator, place)
    scores = np.zeros((len(rows.y), rows.outputs))
    try:
        with one_thread():
            for unseen in rows.held_out(_PARTS):
                seen = np.flatnonzero(~unseen)
                if not rows.regression and np.ptp(rows.y[seen]) == 0:
                    continue  # few can be fitted to one class, so these scores stay level
                model = _fit(estimator, raw, seen, rows.seed)
                X = frames.take_rows(raw.X, np.flatnonzero(unseen))
                scores[unseen] = _scores(model, X, raw.target)
                _probe(model, X, raw.target, name)
            model = _fit(estimator, raw, np.arange(len(rows.y)), rows.seed)
            _probe(model, raw.X, raw.target, name)
            scores = scores[rows.first_scored :]
            member = _member(place, scores, rows)
            trial = ladder.score(name, scores if member.centre is None else scores - member.centre)
    except NoFixedModel:
        raise
    except Exception as error:
        ladder.fail(name, error)
        return FittedPath(ladder.rungs, [])
    return FittedPath(ladder.rungs, [Candidate(member, trial)], estimator=model)


def _member(place: int, scores: Floats, rows: TrainingSet) -> Supplied:
    """Return an estimator's place in the mixture, from its out-of-sample scores.

    Its fit took in the classes' weights, which the mixture applies itself. So its scores are
    centred, and calibration then gives them the prior that the other members have.
    """
    if rows.class_shift is None:
        return Supplied(place)
    return Supplied(place, np.average(scores, axis=0, weights=rows.scored_weights))


def supplied_scores(estimators: Sequence[Any], X: Any, target: Target) -> Floats:
    """Return `Forms.supplied`. An estimator that the mixture left out is None."""
    outputs = len(target) if isinstance(target, tuple) else 1
    scores = np.zeros((frames.count_rows(X), len(estimators), outputs))
    for place, model in enumerate(estimators):
        try:
            if model is not None and len(scores):
                scores[:, place] = _scores(model, X, target)
        except Exception as error:
            raise InputError(
                f"{_name_of(model, place)} fails on rows that it was not fitted to "
                f"({describe_failure(error)}); it must predict every row"
            ) from error
    return scores


def _fit(estimator: Any, raw: RawRows, rows: Ints, seed: int) -> Any:
    """Fit a clone to some rows. What the user left unseeded is seeded, so that a fit repeats."""
    from errbound.tabular.adapting import for_classes, fresh_copy, weight_keyword

    model = fresh_copy(estimator)
    settings = estimator.get_params()
    seeds = [k for k, v in settings.items() if k.split("__")[-1] == "random_state" and v is None]
    model.set_params(**dict.fromkeys(seeds, seed % 2**31))
    more: dict[str, Array] = {}
    if raw.groups is not None and _takes_groups(model):
        more["groups"] = raw.groups[rows]
    if raw.weights is not None:
        more[str(weight_keyword(model))] = raw.weights[rows]
    y = raw.y[rows]
    if not isinstance(raw.target, TargetTransform):
        model = for_classes(model, np.unique(y))
    model.fit(frames.take_rows(raw.X, rows), y, **more)
    return model


def _takes_groups(model: Any) -> bool:
    from sklearn.utils.metadata_routing import get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    splitter = get_routing_for_object(getattr(model, "cv", None))
    return bool(has_fit_parameter(model, "groups") or splitter.consumes("split", ["groups"]))


def _scores(model: Any, X: Any, target: Target) -> Floats:
    """Return what a member gives. It reads a copy, since a step may work in place."""
    X = copy.deepcopy(X)
    if isinstance(target, TargetTransform):
        return target.of_predictions(numbers_from(model, X, frames.count_rows(X)))[:, None]
    classes = np.sort(model.classes_)
    responses, method = class_scores(model, X, classes)
    scores = np.full((frames.count_rows(X), len(target)), -np.inf)
    scores[:, [target.index(str(frames.text_of(value))) for value in classes]] = responses
    if method == "predict_proba":
        return np.asarray(np.log(np.maximum(scores, 0) + _FLOOR))
    known = np.isfinite(scores)  # a class that it never saw comes last
    return np.where(known, scores, np.where(known, scores, np.inf).min(axis=1, keepdims=True) - 1)


def _probe(model: Any, X: Any, target: Target, name: str) -> None:
    """Refuse a model whose scores for a row depend on the rows that come with it."""
    rows = np.arange(min(frames.count_rows(X), _PROBED))
    X = frames.take_rows(X, rows)
    together = _scores(model, X, target)
    for some in (rows[::-2], rows[-1:]):
        apart = _scores(model, frames.take_rows(X, some), target)
        _require_row_by_row([(together[some].ravel(), apart.ravel())], f"the prediction of {name}")


class Visible(State, frozen=True):
    """The columns of X that a preprocessor and the user's estimators are given."""

    names: tuple[str, ...]
    places: tuple[int, ...]
    width: int  # of X, with the columns that are ignored

    @classmethod
    def without(cls, columns: Sequence[str], ignored: Sequence[str]) -> "Visible":
        places = [place for place, name in enumerate(columns) if name not in ignored]
        if not places:
            raise InputError("every column is ignored, so there is nothing to learn from")
        return cls(tuple(columns[place] for place in places), tuple(places), len(columns))

    def select(self, X: Any) -> Any:
        """Take these columns, from rows that may or may not have the ignored ones."""
        X = frames.as_rows(X)
        given = frames.column_names(X) or []
        if set(self.names) <= set(given):
            return frames.take_columns(X, [given.index(name) for name in self.names])
        width = X.shape[1] if len(X.shape) == 2 else 0
        if width == len(self.places):
            return X
        if width != self.width:
            raise frames.wrong_width(width, self.width)
        if given:
            return frames.take_columns(X, list(self.places))
        return X[:, list(self.places)]
