"""Several models' values on the same items, checked, with their gaps dealt with as declared."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array, Floats, Ints
from errbound.data import frames, grouping, vectors
from errbound.data.table import Categories
from errbound.data.vectors import Span
from errbound.errors import InputError
from errbound.guarantee.evidence.overall import Averaging
from errbound.wording import counted, listed, quoted

_RATINGS = 11  # as from 0 to 10, which a model called "prompt" may have been given


class ScoreMatrix(NamedTuple):
    names: list[str]
    values: Array  # (models, items), Boolean or inside the range, with each gap at its worst
    span: Span
    higher_is_better: bool
    groups: Categories | None
    by: Categories | None
    notices: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    quantity: str | None = None  # if it has a name of its own
    averaging: Averaging | None = None  # if the slices' sizes were fixed, and not drawn
    tasks: Mapping[str, str] = {}  # of each slice that is only a part of one
    at_best: Array | None = None  # the values with each gap at its best, if there are gaps
    scope: str = ""  # words that say which items were kept, if not all
    units_found: Mapping[str, Any] = {}  # the fields of the evidence that say how


def read_score_matrix(
    given: Any,
    groups: Any,
    span: Span,
    binary: bool,
    higher: bool,
    missing: str | None,
    by: Any,
    ceilings: Mapping[str, Floats] | None = None,
) -> ScoreMatrix:
    """`ceilings` are the most that each score could be, for scores that are known only in part."""
    if missing not in (None, "worst", "common"):
        raise InputError(f"missing must be 'worst' or 'common', not {quoted(missing)}")
    names, columns = _columns(given)
    items = len(vectors.as_vector(columns[0], f"model {quoted(names[0])}"))
    columns = [
        vectors.as_numbers(column, f"model {quoted(name)}", items)
        for name, column in zip(names, columns, strict=True)
    ]
    values = np.array(columns)  # Boolean only if every column is
    gaps = np.zeros(values.shape, bool) if values.dtype == bool else np.isnan(values)
    if gaps.any() and missing is None:
        model, item = np.argwhere(gaps)[0]
        raise InputError(
            f"model {quoted(names[model])}, position {item}: the value is missing or NaN; fill it "
            "in, or pass missing='worst' or missing='common'"
        )
    worst, best = span if higher else span[::-1]
    if gaps.any():
        values[gaps] = worst
    values = np.array(
        [
            vectors.read_values(row, f"model {quoted(name)}", span, binary)
            for name, row in zip(names, values, strict=True)
        ]
    )
    groups = vectors.optional_names(groups, "groups", items)
    by = vectors.optional_names(by, "by", items)
    matrix = ScoreMatrix(names, values, span, higher, groups, by)
    at_best = values.copy() if ceilings is None else np.array(list(ceilings.values()))
    at_best[gaps] = best
    gaps = at_best != values
    if not gaps.any():
        return matrix
    if missing == "common":
        return _common(matrix, np.flatnonzero(~gaps.any(axis=0)))
    notice = (
        f"Filled {counted(int(gaps.sum()), 'gap')} against each claim, so that it holds whatever "
        "they hid."
    )
    return matrix._replace(at_best=at_best, notices=(notice,))


def _common(matrix: ScoreMatrix, kept: Ints) -> ScoreMatrix:
    """Keep the items that every model has. A model may have failed on the rest, so say so."""
    groups, by = matrix.groups, matrix.by
    if len(kept) == 0:
        raise InputError("no item has a value from every model; check that the items match")
    if by is not None and len(lost := np.setdiff1d(by.codes, by.codes[kept])):
        raise InputError(
            f"no item in slice {quoted(by.levels[lost[0]])} has a value from every model, so it "
            "would go unjudged; complete it, or leave it out"
        )
    left_out = matrix.values.shape[1] - len(kept)
    return matrix._replace(
        values=matrix.values[:, kept],
        groups=None if groups is None else groups[kept],
        by=None if by is None else by[kept],
        notices=(f"Left out {counted(left_out, 'item')} that some model lacks.",),
        assumptions=("The claims cover only items of the kind that every model has a value for.",),
        scope="on items that every model has a result for",
    )


def numbers_sources(name: str, values: Floats, span: Span) -> bool:
    """Tell a column such as "userId" or "session" that numbers the sources of rows from a model."""
    if grouping.names_identifier(name):
        return True
    known = values[np.isfinite(values)]
    if np.any(known % 1) or not grouping.may_be_source(name, []):
        return False
    if grouping.names_source(name) and len(np.unique(known)) > _RATINGS:
        return True
    return bool(np.any(known > span[1]))


def _columns(given: Any) -> tuple[list[str], list[Any]]:
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        keys = list(given if isinstance(given, Mapping) else given.columns)
        columns = [given[key] for key in keys]
    else:
        array = frames.to_array(given)
        if array.ndim != 2 or isinstance(given, list | tuple):  # a list could be either way round
            raise InputError(
                "give a mapping from each model's name to its values, a data frame, or a NumPy "
                "array of shape (items, models)"
            )
        keys, columns = list(range(array.shape[1])), list(array.T)
    names = [str(key) for key in keys]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"several models are named {listed(repeated)}; rename them")
    if len(names) < 2:
        raise InputError(f"a comparison needs two models, not {len(names)}; for one, use certify")
    return names, columns
