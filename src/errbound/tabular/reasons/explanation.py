"""Explaining a fitted model's output on new rows, for Python, the command and the report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errbound.arrays import Array, Bools, Floats, Ints
from errbound.bounds import checks
from errbound.data import frames
from errbound.data.labels import find_class
from errbound.data.sample import InputRows
from errbound.errors import InputError
from errbound.goals.likeliest import OfOneClass
from errbound.goals.one_class import OneClass
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.fold_model import codes_in
from errbound.tabular.learners.rarity import SHARED_BY
from errbound.tabular.learners.sparse_encoding import Encoded
from errbound.tabular.reasons.background import MOST_COLUMNS, columns_read, evenly
from errbound.tabular.reasons.hybrids import few_of, hybrids, stacked, written_like
from errbound.tabular.reasons.shapley import is_exact, shapley_values
from errbound.wording import quoted

_MOST_GIVEN = 1000  # rows of the user's background
_OWN_BACKGROUND = "in Python pass some typical rows as explain(X, background=...)"


@dataclass(frozen=True, eq=False)
class Explanation:
    """What each column adds to a model's output for each row, from `explain`. It is no certificate.

    `base_values + values.sum(axis=1)` is the output: a class's probability, or a regressor's
    prediction.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        The Shapley values. A column that the model does not read has zeros.
    base_values : ndarray of shape (n_rows,)
        The mean output on the background rows.
    feature_names : list of str
        The columns that the model was fitted to, in their order. Unnamed ones are x0, x1...
    labels : ndarray of shape (n_rows,), or None
        The class whose probability is explained in each row. None for a regressor.
    exact : bool
        Whether every set of columns was evaluated, and not a fixed sample of their orders.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from errbound import CertifiedClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> reasons = CertifiedClassifier(family="bayes").fit(X, y).explain(X[:2])
    >>> reasons.values.shape, reasons.labels.tolist(), reasons.exact
    ((2, 4), [0, 0], True)
    """

    values: Floats
    base_values: Floats
    feature_names: list[str]
    labels: Array | None
    exact: bool

    def leading(self, count: int) -> tuple[Array, Floats]:
        """Return each row's `count` largest reasons in absolute value: their names and effects.

        Both have shape (n_rows, count), or fewer columns if the model has fewer. A column with no
        effect is no reason, and its place has None and NaN. Ties go to the earlier column.
        """
        count = checks.count("the number of reasons", count, low=1)
        order = np.argsort(-np.abs(self.values), axis=1, kind="stable")[:, :count]
        effects = np.take_along_axis(self.values, order, axis=1)
        names = np.array(self.feature_names, dtype=object)[order]
        names[effects == 0] = None
        return names, np.where(effects == 0, np.nan, effects)


class Explainer:
    """Explains batches of rows. Each row is worked out alone, so its batch makes no difference.

    `label` chooses a classifier's class. `background` replaces the stored one by the user's rows.
    """

    def __init__(self, fitted: FittedTable, label: Any = None, background: Any = None) -> None:
        _require_columns(fitted)
        self._fitted = fitted
        self.names = fitted.schema.features
        read = set(columns_read(fitted.model, self.names))
        self._players = np.flatnonzero([name in read for name in self.names])
        self.place = explained_class(fitted, label)
        self._given = None
        if background is not None:
            self._given = self._thinned(self._read(background))
        elif fitted.state.background is None:
            raise InputError(_why_no_background(fitted, len(read)))

    def explain(self, X: Any) -> Explanation:
        rows = self._read(X)
        background = self._background_like(rows)
        size = len(background)
        both = stacked(background, rows)
        at_background = self._outputs_on_made_up(few_of(both, np.arange(size)))
        at_rows, places = self._answers(rows)

        values = np.zeros((len(rows), len(self.names)))
        for row, place in enumerate(places):
            sources = few_of(both, np.append(np.arange(size), size + row))
            values[row, self._players] = self._values_of_last(
                sources, place, at_background[:, place], at_rows[row, place]
            )

        labels = None
        if isinstance(self._fitted, FittedClassifier):
            labels = self._fitted.state.class_array[places]
        base_values = at_background.mean(axis=0)[places]
        exact = is_exact(len(self._players), size)
        return Explanation(values, base_values, list(self.names), labels, exact)

    def _read(self, X: Any) -> InputRows:
        rows = self._fitted.read(X)
        if rows.raw is None:
            return rows
        raw = frames.as_rows(rows.raw)
        width = len(frames.split(raw))
        if width != len(self.names):
            raise frames.wrong_width(width, len(self.names))
        return InputRows(raw=raw)

    def _thinned(self, rows: InputRows) -> InputRows:
        """Check the user's rows, and keep at most so many, spread over the model's output."""
        if not len(rows):
            raise InputError("the background has no rows; give some typical ones, or leave it out")
        outputs = outputs_of(self._fitted, self._fitted.model.encode(rows))
        if len(rows) <= _MOST_GIVEN:
            return rows
        order = np.argsort(outputs[:, self.place or 0], kind="stable")
        return rows.take(order[evenly(len(rows), _MOST_GIVEN)])

    def _background_like(self, rows: InputRows) -> InputRows:
        if self._given is not None:
            return self._given
        state = self._fitted.state
        assert state.background is not None
        try:
            return written_like(state.background.table(state.schema), rows)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"the stored background does not fit the dtypes of X ({error}); give the columns "
                f"as they were in training, or {_OWN_BACKGROUND}"
            ) from error

    def _answers(self, rows: InputRows) -> tuple[Floats, Ints]:
        """Return the model's outputs, and the one that is to be explained in each row."""
        fitted = self._fitted
        model = fitted.model
        batches = [rows]
        if model.takes_raw and len(rows):  # the user's steps may round by the size of the batch
            batches = [rows.take(np.array([row])) for row in range(len(rows))]
        outputs = []
        places = []
        for x in map(model.encode, batches):
            outputs.append(outputs_of(fitted, x))
            if self.place is not None:
                places.append(np.full(len(x), self.place))
                continue
            assert isinstance(fitted, FittedClassifier)
            predicted = model.predict(x)
            answered = codes_in(fitted.state.texts, predicted.levels)[predicted.codes]
            places.append(np.where(predicted.codes < 0, outputs[-1].argmax(axis=1), answered))
        return np.concatenate(outputs), np.concatenate(places)

    def _values_of_last(
        self, rows: InputRows, place: int, at_background: Floats, at_row: float
    ) -> Floats:
        """Return the Shapley values of the last of `rows`. The others are the background."""

        def output(from_row: Bools, background_rows: Ints) -> Floats:
            sources = np.tile(background_rows, (len(self.names), 1))
            sources[self._players] = np.where(from_row.T, len(at_background), background_rows)
            return self._outputs_on_made_up(hybrids(rows, sources))[:, place]

        return shapley_values(output, len(self._players), at_background, at_row)

    def _outputs_on_made_up(self, rows: InputRows) -> Floats:
        model = self._fitted.model
        try:
            x = model.encode(rows)
        except Exception as error:
            if not model.takes_raw:
                raise
            raise InputError(
                f"reasons need predictions for rows that mix the columns of X and of the "
                f"background, on which {_users_part(self._fitted)} failed ({error}); make it take "
                f"any such row, or {_OWN_BACKGROUND}"
            ) from error
        return outputs_of(self._fitted, x)


def outputs_of(fitted: FittedTable, x: Encoded) -> Floats:
    """Return a column of probabilities for each class, or the one column of predictions."""
    if not isinstance(fitted, FittedClassifier):
        return fitted.model.estimates(x).prediction[:, None]
    state = fitted.state
    outputs = np.zeros((len(x), len(state.classes)))
    outputs[:, codes_in(state.texts, state.core.labels)] = fitted.model.probabilities(x)
    return outputs


def explained_class(fitted: FittedTable, label: Any = None) -> int | None:
    """Return the output to explain: the label's, the goal's class, or else the second of two.

    None stands for each row's predicted class.
    """
    if not isinstance(fitted, FittedClassifier):
        if label is not None:
            raise InputError("a regressor has no classes to give reasons for; drop the label")
        return 0
    texts = fitted.state.texts
    decision = fitted.state.core.decision
    if label is None and decision and isinstance(decision.goal, OneClass | OfOneClass):
        label = decision.goal.positive
    if label is not None:
        return find_class(label, texts)
    return len(texts) - 1 if len(texts) <= 2 else None


def output_name(fitted: FittedTable, place: int | None) -> str:
    """Name the output that `explained_class` chose."""
    if not isinstance(fitted, FittedClassifier):
        return "the prediction"
    if place is None:
        return "the probability of each row's predicted class"
    return f"the probability of {quoted(fitted.state.texts[place])}"


def _users_part(fitted: FittedTable) -> str:
    return "your estimators" if fitted.preprocessor is None else "your preprocessor"


def _require_columns(fitted: FittedTable) -> None:
    if fitted.model.takes_raw and not fitted.schema.columns:
        raise InputError(
            f"reasons are for the columns of a dense table, and {_users_part(fitted)} took "
            "something else, such as texts or a sparse matrix; fit to a data frame"
        )
    if not fitted.schema.columns or (
        fitted.state.core.encoder.sparse and not fitted.model.takes_raw
    ):
        raise InputError(
            "reasons are for the columns of a dense table, and this model reads wide sparse "
            "input; fit to a dense table of the columns that matter"
        )


def _why_no_background(fitted: FittedTable, columns: int) -> str:
    if columns > MOST_COLUMNS:
        return (
            f"a model that reads over {MOST_COLUMNS} columns stores no background for reasons; "
            f"fit to fewer, or {_OWN_BACKGROUND}"
        )
    return (
        "this model has no background for reasons, since an earlier release fitted it or fewer "
        f"than {SHARED_BY} {fitted.certificate.unit}s trained it; fit it again, or "
        f"{_OWN_BACKGROUND}"
    )
