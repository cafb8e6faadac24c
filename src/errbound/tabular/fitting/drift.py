"""The notice that the rows change with a date, or with their order."""

from collections.abc import Iterator

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.sample import Sample
from errbound.data.table import Categories, Column, Table
from errbound.wording import listed, quoted

_LEAST_ROWS = 30
_LEVEL = 1e-5  # the chance of a false alarm on rows that do not drift, about
_MIXED = "The certificate is for all these times mixed, and later rows may differ."


def drift_notices(sample: Sample, rows: Ints) -> Iterator[str]:
    """Test whether the label or a column depends on each date in turn, and else on the position.

    `rows` are of different units, and in their order.
    """
    table, target = (sample.table or Table({})).take(rows), sample.target[rows]
    dates = [name for name, known in table.read_as.items() if known.type == "date"]
    level, others = _LEVEL / (len(dates) + 1), dict(table.columns)
    for name, times in [(name, others.pop(name)) for name in dates]:
        assert not isinstance(times, Categories)
        if moving := _moving(times, target, others, level):
            yield (
                f"The rows drift with {quoted(name)}: see {moving}. {_MIXED} If that is when a row "
                f"arose, certify on the latest rows with --time {quoted(name)} (in Python, time=)."
            )
            return
    if moving := _moving(np.arange(len(rows), dtype=float), target, table.columns, level):
        yield (
            f"The rows drift with their order: see {moving}. If the order is time, later rows are "
            "not covered: certify on the latest with --time and a column of dates or row numbers "
            "(in Python, time=). If the file was only sorted, pick the seed at random."
        )


def changes_with(times: Floats, outcomes: Column) -> bool:
    """Test one outcome for each unit against its time."""
    return bool(_moving(times, outcomes, {}, _LEVEL))


def _moving(times: Floats, target: Column, columns: dict[str, Column], level: float) -> str:
    if len(rows := np.flatnonzero(np.isfinite(times))) < _LEAST_ROWS:
        return ""
    blocks = _bands(times[rows], 5 if len(rows) >= 200 else 2)
    names = [n for n, c in columns.items() if _p_value(c[rows], blocks) < level / 2 / len(columns)]
    label = ["the label"] * (_p_value(target[rows], blocks) < level / 2)
    return " and ".join(label + [listed(names, 3)] * bool(names))


def _bands(values: Floats, count: int) -> Ints:
    """Cut into about equal bands, with equal values kept together. Missing is one value."""
    _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    bands = ((np.cumsum(counts) - counts / 2) * count / len(values)).astype(int)
    return np.asarray(np.unique(bands, return_inverse=True)[1][ranks])


def _p_value(column: Column, blocks: Ints) -> float:
    """Return the chi-squared p-value of the column's values against a few blocks of rows."""
    from scipy import special

    rows, sizes = len(column), np.bincount(blocks)
    kinds = (
        column.codes + 1
        if isinstance(column, Categories)
        else _bands(column, 4 if rows >= 160 else 2)
    )
    least = 5 * rows // sizes.min()  # the test needs cells that are not too small
    common = np.bincount(kinds) >= least
    kinds = np.where(common, np.cumsum(common), 0)[kinds]
    cells = np.bincount(kinds * len(sizes) + blocks, minlength=(kinds.max() + 1) * len(sizes))
    seen = cells.reshape(-1, len(sizes))
    seen = seen[seen.sum(axis=1) >= least]
    if min(seen.shape) < 2:
        return 1.0
    expected = np.maximum(np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum(), 1e-9)
    statistic = np.sum((seen - expected) ** 2 / expected)
    return float(special.chdtrc((len(seen) - 1) * (len(sizes) - 1), statistic))
