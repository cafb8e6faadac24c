"""A cost matrix as a table: a row for each true label, and a column for each predicted one."""

from pathlib import Path

from errbound.errors import InputError
from errbound.io.delimited import read_cells
from errbound.io.outcomes import Outcome, read_numbers, read_texts


def read_costs(path: Path) -> dict[str, dict[str, float]]:
    cells = read_cells(path)
    corner, *predicted = cells.columns
    if not predicted or not cells.lines:
        raise InputError(f"{path} needs a row for each true label and a column for each predicted")
    truths = read_texts(cells, corner).levels
    if len(truths) < len(cells.lines):
        raise InputError(f"{path} lists a true label twice; give each one row")
    columns = {name: read_numbers(cells, Outcome(name, (-1e100, 1e100))) for name in predicted}
    return {
        truth: {name: float(costs[row]) for name, costs in columns.items()}
        for row, truth in enumerate(truths)
    }
