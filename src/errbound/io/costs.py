"""A cost matrix as a table: a row for each true label, and a column for each predicted one."""

from pathlib import Path

from errbound.errors import InputError
from errbound.io.outcomes import NumberColumn, read_numbers, read_texts
from errbound.io.tables.opening import open_table, read_whole
from errbound.io.tables.options import ReadOptions


def read_costs(path: Path) -> dict[str, dict[str, float]]:
    """The header holds labels, which may look like data, so it must be on the first line."""
    dataset = open_table(path, ReadOptions(header=1, keep_all=True))
    cells = read_whole(dataset, dataset.names)
    corner, *predicted = dataset.names
    if not predicted or not len(cells):
        raise InputError(f"{path} needs a row for each true label and a column for each predicted")
    truths = read_texts(cells, corner).levels
    if len(truths) < len(cells):
        raise InputError(f"{path} lists a true label twice; give each one row")
    columns = {name: read_numbers(cells, NumberColumn(name, (-1e100, 1e100))) for name in predicted}
    dataset.reading.announce()
    return {
        truth: {name: float(costs[row]) for name, costs in columns.items()}
        for row, truth in enumerate(truths)
    }
