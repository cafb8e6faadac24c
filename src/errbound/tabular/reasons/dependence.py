"""Partial dependence: the model's mean output on some rows, as one column is set to each value.

The values are the background's, so that a report shows none that few units have.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from errbound.arrays import Ints
from errbound.data import frames
from errbound.data.free_text import is_free_text
from errbound.data.sample import InputRows, Sample
from errbound.data.table import Categories, Column
from errbound.guarantee.split import Part
from errbound.report.views import Dependence
from errbound.tabular.fitted import FittedClassifier, FittedTable
from errbound.tabular.reasons.background import summarise
from errbound.tabular.reasons.explanation import explained_class, output_name, outputs_of
from errbound.tabular.reasons.hybrids import few_of, hybrids, stacked, written_like

AVERAGED = 200  # rows
_MOST_NUMBERS = 16
_MOST_LEVELS = 8
_MOST_CLASSES = 3


def partial_dependence(
    fitted: FittedTable, sample: Sample, names: Sequence[str]
) -> Iterator[Dependence]:
    """Yield the curves of these columns in turn, but for texts and those with one value."""
    background = fitted.state.background
    if background is None:
        by_unit = np.argsort(sample.unit_of_row, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(sample.unit_of_row)))
        background = summarise(fitted.model, sample, Part(by_unit, starts))
    if background is None:
        return
    table = background.table(fitted.state.schema)
    count = min(sample.rows, AVERAGED)
    rows = sample.X if sample.X.raw is None else InputRows(raw=sample.X.raw)
    rows = few_of(rows, np.arange(count))
    both = stacked(written_like(table, rows), rows)
    drawn = _outputs_to_draw(fitted)
    classifies = isinstance(fitted, FittedClassifier)

    for name in names:
        column = table.columns[name]
        held = table.read_as[name].type
        if held == "text" or (isinstance(column, Categories) and is_free_text(column)):
            continue
        places = _places_of_values(column)
        if len(places) < 2:
            continue
        sources = np.tile(len(table) + np.arange(count), (len(table.columns), len(places)))
        sources[list(table.columns).index(name)] = np.repeat(places, count)
        outputs = outputs_of(fitted, fitted.model.encode(hybrids(both, sources)))
        means = outputs.reshape(len(places), count, -1).mean(axis=1)
        values = frames.to_array(column)[places]
        if held == "date":
            values = np.round(values).astype("datetime64[s]")
        lines = {label: means[:, place] for label, place in drawn.items()}
        yield Dependence(name, values, lines, classifies)


def _outputs_to_draw(fitted: FittedTable) -> dict[str, int]:
    """Return the output that reasons are for or, among many classes, the commonest few."""
    place = explained_class(fitted)
    if place is not None:
        return {output_name(fitted, place).removeprefix("the "): place}
    assert isinstance(fitted, FittedClassifier)
    state = fitted.state
    sizes = {label: rows for label, (_, rows) in state.observed.by_class.items()}
    commonest = sorted(state.core.labels, key=lambda label: -sizes.get(label, 0))
    return {label: state.texts.index(label) for label in commonest[:_MOST_CLASSES]}


def _places_of_values(column: Column) -> Ints:
    """Return a row for each of the commonest categories, or for numbers from the least up."""
    if isinstance(column, Categories):
        codes = column.codes.tolist()
        commonest = Counter(codes).most_common(_MOST_LEVELS)
        return np.array([codes.index(code) for code, _ in commonest])
    rising = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
    if len(np.unique(column[rising])) > _MOST_NUMBERS:
        rising = rising[np.linspace(0, len(rising) - 1, _MOST_NUMBERS).round().astype(int)]
    return np.asarray(rising[np.unique(column[rising], return_index=True)[1]])
