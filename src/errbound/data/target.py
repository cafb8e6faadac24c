"""Reading the target, and refusing one that cannot be learnt as classes, or as numbers."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.data import frames
from errbound.data.spelling import canonical, loosely, respellings, trimmed
from errbound.data.table import Categories
from errbound.data.vectors import as_numbers
from errbound.errors import InputError, Notice
from errbound.wording import counted, quoted

MOST_CLASSES = 1000
FEW_CLASSES = 20
_MANY_CLASSES = 100
_LARGEST = 1e150  # of a numeric target, whose squares must be numbers too
_NO_TARGET = "this estimator requires y to be passed, but the target y is None"


class ClassColumn(NamedTuple):
    """`classes` are the user's own values, sorted; `column.levels` are their texts."""

    column: Categories
    classes: Array


def read_vector(values: Any, name: str, rows: int) -> tuple[Categories, Array]:
    """Return one value per row, as categories and as given."""
    array = _one_each(values, name, rows)
    return frames.to_categories(array), array


def _one_each(values: Any, name: str, rows: int) -> Array:
    array = frames.to_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        message = f"A column-vector {name} was passed when a 1d array was expected"
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(message, DataConversionWarning, stacklevel=2)
        array = array[:, 0]
    if array.shape != (rows,):
        raise InputError(
            f"{name} must have one value for each of the {counted(rows, 'row')} of X, "
            f"and its shape is {array.shape}"
        )
    return array


def read_numbers(y: Any, rows: int) -> Floats:
    """Return a numeric target, with NaN where it is missing."""
    if y is None:
        raise InputError(_NO_TARGET)
    array = _one_each(y, "y", rows)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold real numbers")
    try:
        numbers, kind = frames.to_column("y", array, "numeric")
    except InputError:
        kind = "categorical"
    if kind != "numeric":
        held = "text" if kind == "categorical" else f"a {kind}"
        raise InputError(
            f"Unknown label type: y holds {held}, where a regressor needs numbers; convert it, or "
            "use a classifier"
        )
    assert not isinstance(numbers, Categories)
    wild = np.abs(numbers) > _LARGEST
    if wild.any():
        place = int(wild.argmax())
        what = "an infinite value" if np.isinf(numbers[place]) else f"a value past {_LARGEST:g}"
        raise InputError(
            f"the target has {what} at position {place}; correct it, or make it missing"
        )
    return numbers


def read_weights(sample_weight: Any, rows: int, labelled: Ints) -> Floats:
    """Return the weights of the labelled rows."""
    given = _one_each(sample_weight, "sample_weight", rows)
    weights = as_numbers(given, "sample_weight").astype(np.float64)[labelled]
    faulty = ~((weights >= 0) & (weights <= _LARGEST))
    if faulty.any():
        place = int(faulty.argmax())
        raise InputError(
            f"the weight at position {labelled[place]} is {weights[place]:g}; give each labelled "
            "row a finite weight of 0 or more"
        )
    if len(weights) and not weights.any():
        raise InputError("every weight is zero, so there is nothing to learn from; correct them")
    return weights


def read_target(y: Any, rows: int) -> ClassColumn:
    """Return a target of classes, with -1 for a missing label."""
    if y is None:
        raise InputError(_NO_TARGET)
    column, array = read_vector(y, "y", rows)
    codes, first = np.unique(column.codes, return_index=True)
    classes = array[first[codes >= 0]]
    codes = codes[codes >= 0]
    if classes.dtype.kind == "O":
        kinds = {
            (isinstance(v, str), isinstance(v, bool | np.bool_)) for v in array[column.codes >= 0]
        }
        if len(kinds) > 1:
            raise InputError("y mixes text, numbers or Booleans; convert every label to text")
        if not any(isinstance(value, str) for value in classes):
            classes = np.array(classes.tolist())
    if classes.dtype.kind not in "biufU" and not all(isinstance(v, str) for v in classes):
        raise InputError(
            f"Unknown label type: {type(classes[0]).__name__}; use text, whole numbers or Booleans"
        )
    order = np.argsort(classes)
    new = np.full(len(column.levels) + 1, -1, dtype=np.int32)
    new[codes[order]] = np.arange(len(order))
    levels = tuple(column.levels[code] for code in codes[order])
    return ClassColumn(Categories(new[column.codes], levels), classes[order])


def as_classes(labels: Categories, classes: Sequence[str]) -> Categories:
    """Spell labels as a model's `classes` are: a file may have 1.0 for 1, or YES for yes."""
    for key in (canonical, trimmed, loosely):
        new = respellings(labels.levels, classes, key)
        levels = [new.get(text, text) for text in labels.levels]
        labels = Categories.of([*levels, None])[labels.codes]
    return labels


def accuracy(predicted: Array, y: Any, weights: Any, classes: Sequence[str]) -> float:
    """Return the share of labelled rows that were predicted rightly."""
    truth = as_classes(read_target(y, len(predicted)).column, classes)
    right = frames.to_array(truth) == frames.to_array(frames.to_categories(predicted))
    labelled = truth.codes >= 0
    weights = scored_rows(labelled, weights)
    return float(np.average(right[labelled], weights=weights))


def scored_rows(labelled: Bools, weights: Any) -> Floats | None:
    """Say how many rows a score leaves out, and return the others' weights."""
    if not labelled.any():
        raise InputError("y has no label, so there is nothing to score; give at least one")
    gaps = int(np.sum(~labelled))
    if gaps:
        warnings.warn(f"Left out {counted(gaps, 'row')} without a label.", Notice, stacklevel=4)
    if weights is None:
        return None
    return _one_each(weights, "sample_weight", len(labelled)).astype(float)[labelled]


def _as_numbers(names: Sequence[str]) -> Floats:
    """Return the labels as numbers, or none unless all are."""
    try:
        return np.array([float(name) for name in names])
    except ValueError:
        return np.zeros(0)


def is_continuous(distinct: Floats, rows: int) -> bool:
    """Tell whether a target with these different values has too many, or too fine, for classes."""
    many = len(distinct) > FEW_CLASSES
    whole = bool(np.all(distinct == np.floor(distinct)))
    return (many and rows < 5 * len(distinct)) or (not whole and (many or rows < 2 * len(distinct)))


def too_many_classes(distinct: int, rows: int) -> bool:
    return distinct > MOST_CLASSES or (distinct > FEW_CLASSES and rows < 2 * distinct)


def require_varying(numbers: Floats) -> None:
    if numbers.min() == numbers.max():
        raise InputError(
            f"the target is constant, at {numbers[0]:g}, so there is nothing to predict; add rows "
            "with other values or choose another column"
        )


def require_classes(labels: Categories, declared: bool = False) -> None:
    """Refuse labels that cannot be learnt as classes. A refusal makes no claim, so it is free."""
    names = labels.levels
    rows = len(labels)
    if len(names) == 1:
        raise InputError(
            f"the target has only one class, {quoted(names[0])}; add rows of another class or "
            "choose another column"
        )
    if any(math.isinf(number) for number in _as_numbers(names)):
        raise InputError("the target has an infinite value; correct it or leave the label empty")
    if not declared and is_continuous(_as_numbers(names), rows):
        raise InputError(
            f"the target looks continuous ({len(names):,} different numbers in {rows:,} rows), "
            "and a classifier predicts classes; use CertifiedRegressor, or give the classes names"
        )
    if too_many_classes(len(names), rows):
        raise InputError(
            f"the target has {len(names):,} different values in {rows:,} rows, too many to be "
            "classes; merge them or choose another column"
        )
    if len(_as_numbers(names)) > _MANY_CLASSES:
        message = (
            f"The target's {len(names):,} different numbers are taken for classes, which is slow "
            "and ignores their order. If they are amounts, pass --task regression (in Python, use "
            "CertifiedRegressor)."
        )
        warnings.warn(message, Notice, stacklevel=4)
