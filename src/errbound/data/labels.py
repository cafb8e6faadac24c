"""True and predicted labels on one list of classes, and the costs of confusing them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.data import frames, vectors
from errbound.data.spelling import WHOLE, loosely, respellings
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.wording import listed, quoted, suggestion


class Labels(NamedTuple):
    """`truth` and `prediction` index `names`. `classes` are those declared, or else those true."""

    truth: Ints
    prediction: Ints
    names: tuple[str, ...]
    classes: Sequence[int]
    declared: bool
    notices: tuple[str, ...]

    @property
    def columns(self) -> tuple[Categories, Categories]:
        return Categories(self.truth, self.names), Categories(self.prediction, self.names)


def read_labels(truth: Any, prediction: Any, classes: Sequence[Any] | None = None) -> Labels:
    """Put true and predicted labels on one list: `classes`, or else those that occur, sorted."""
    true = vectors.read_names(truth, "truth")
    predicted = vectors.read_names(prediction, "prediction", len(true))
    true_names, predicted_names = _respelt(true.levels, predicted.levels)
    names = sorted({*true_names, *predicted_names}, key=_class_order)
    if classes is not None:
        declared = list(dict.fromkeys(_name(name) for name in classes))
        undeclared = [name for name in names if name not in declared]
        if undeclared:
            raise InputError(f"{listed(undeclared)} is not among the declared classes; add it")
        names = declared
    code = {name: code for code, name in enumerate(names)}
    dtype = np.min_scalar_type(-len(names))
    notices = []
    if not set(true_names) & set(predicted_names):
        notices.append(
            f"No prediction ({listed(predicted_names, 3)}) is among the true labels "
            f"({listed(true_names, 3)}), so every row counts as an error. Check their spelling."
        )
    return Labels(
        np.array([code[name] for name in true_names], dtype)[true.codes],
        np.array([code[name] for name in predicted_names], dtype)[predicted.codes],
        tuple(names),
        sorted(code[name] for name in (true_names if classes is None else names)),
        classes is not None,
        tuple(notices),
    )


def _class_order(name: str) -> tuple[int, str]:
    """Sort words first, and then whole numbers by their size."""
    return len(name) if name.isdigit() else 0, name


def _without_zero_decimals(name: str) -> str:
    whole = WHOLE.fullmatch(name)
    return whole[1] if whole else name


def _respelt(*columns: Sequence[str]) -> list[Sequence[str]]:
    """Read 1.0 as 1, and True as 1 beside 0 and 1, unless one column tells them apart."""
    plain: list[Sequence[str]] = [list(map(_without_zero_decimals, column)) for column in columns]
    if any(set(column) <= {"0", "1"} for column in plain):
        numbers = {"true": "1", "false": "0"}
        plain = [[numbers.get(name.lower(), name) for name in column] for column in plain]
    return plain if all(len(set(column)) == len(column) for column in plain) else list(columns)


def find_class(label: Any, names: Sequence[str]) -> int:
    """Return the place of a label among `names`, which may spell it otherwise."""
    text = _name(label)
    for spelling in (text, _respelt([text], names)[0][0]):
        for known in (list(names), list(_respelt(names, [text])[0])):
            if spelling in known:
                return known.index(spelling)
    raise InputError(f"no row has the label {quoted(text)}; {suggestion(text, names)}")


def spelt(label: Any, names: Sequence[str]) -> str:
    """Return a label as `names` spell it, or as its own text if it is none of them."""
    try:
        return names[find_class(label, names)]
    except InputError:
        return _name(label)


def cost_matrix(costs: Mapping[Any, Mapping[Any, float]], labels: Labels) -> tuple[Floats, Span]:
    """Return the costs by class, and their range. That comes from the whole matrix as given."""
    if not isinstance(costs, Mapping) or not all(isinstance(r, Mapping) for r in costs.values()):
        raise InputError("give the costs as {true label: {predicted label: cost}}")
    given = {
        (_name(true), _name(predicted)): checks.real("a cost", cost, -1e100, 1e100)
        for true, row in costs.items()
        for predicted, cost in row.items()
    }
    names = labels.names
    spelling = _as_in_data({name for pair in given for name in pair}, names)
    cells = {
        (spelling[true], spelling[predicted]): cost for (true, predicted), cost in given.items()
    }
    matrix = np.array([[cells.get((t, p), math.nan) for p in names] for t in names])
    # Pairs that happen not to occur must be priced too, or the range would be read off the rows.
    wanted = [
        (names[t], names[s]) for t in np.unique(labels.truth) for s in np.unique(labels.prediction)
    ]
    wanted += [(t, s) for t in {t for t, _ in cells} for s in {s for _, s in cells}]
    absent = sorted(pair for pair in wanted if pair not in cells)
    if absent:
        raise InputError(
            f"there is no cost for predicting {quoted(absent[0][1])} when the truth is "
            f"{quoted(absent[0][0])}; give every pair, with 0 for a right answer"
        )
    if len(set(cells.values())) < 2:
        raise InputError("all the costs are equal, so there is nothing to bound; correct them")
    return matrix, (min(cells.values()), max(cells.values()))


def _as_in_data(priced: set[str], names: Sequence[str]) -> dict[str, str]:
    """Spell the labels of costs as the data do: Sick as sick, or yes as 1, if that is plain."""
    spelling = {label: label for label in priced}
    unpriced = [name for name in names if name not in priced]
    for label, name in respellings(priced - set(names), unpriced, loosely).items():
        if sum(loosely(other) == loosely(label) for other in priced) == 1:
            spelling[label] = name
    return spelling


def _name(label: object) -> str:
    return str(frames.text_of(label))
