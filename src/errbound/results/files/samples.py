"""The file that `errbound sample` writes, and what it tells `certify` once it is labelled."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from errbound.errors import InputError
from errbound.guarantee.weighted import MOST_WEIGHT
from errbound.io.outcomes import NumberColumn, read_columns, read_numbers
from errbound.io.predictions import as_cell, as_cells, to_csv
from errbound.io.results import ResultsFile
from errbound.io.run import Run
from errbound.io.tables.cells import ForModel
from errbound.io.tables.opening import open_table
from errbound.io.tables.options import ReadOptions
from errbound.results.files.request import Request
from errbound.results.sampling import PoolSample, sample
from errbound.wording import counted, quoted

WEIGHT = "weight"
POOL_ROWS = "pool_rows"
SAMPLE_ROWS = "sample_rows"


def write_sample(
    pool: Path,
    confidence: str,
    rows: int,
    seed: int | None,
    read_options: ReadOptions,
    file: BinaryIO,
    raw: bool,
) -> PoolSample:
    """Write a line of CSV for each draw: the row's cells as they stand, and the three columns."""
    dataset = open_table(pool, ForModel(**read_options.declared(), copying=True), [confidence])
    name = dataset.require(confidence, "for --confidence")
    for added in (WEIGHT, POOL_ROWS, SAMPLE_ROWS):
        if dataset.find(added):
            raise InputError(f"{pool} has a column {quoted(added)}, which a sample adds; rename it")
    confidences = []
    tables = []
    for cells in dataset.source(dataset.names, ()):
        confidences.append(read_numbers(cells, NumberColumn(name)))
        tables.append(pl.DataFrame({each: cells.as_written(each) for each in dataset.names}))
    if not sum(map(len, confidences)):
        raise InputError(f"{pool} has no rows to draw from; give the model's predictions")
    drawn = sample(np.concatenate(confidences), rows, seed=seed)

    terminal = file.isatty()
    chosen = pl.concat(tables, how="vertical_relaxed")[drawn.rows]
    columns = {
        as_cell(column.name, raw, terminal): as_cells(column.cast(pl.String), raw, terminal)
        for column in chosen
    }
    columns[WEIGHT] = pl.Series(drawn.weights)
    columns[POOL_ROWS] = pl.Series(np.full(rows, drawn.pool_rows))
    columns[SAMPLE_ROWS] = pl.Series(np.full(rows, rows))
    file.write(to_csv(columns))
    dataset.reading.announce()
    return drawn


def is_pool_sample(results: ResultsFile) -> bool:
    return all(results.dataset.find(name) for name in (POOL_ROWS, SAMPLE_ROWS))


def sample_options(results: ResultsFile, request: Request, takes_weights: bool) -> dict[str, Any]:
    """Return the fields of a request by which a sample from a pool is counted, or refuse it."""
    weight = results.require(WEIGHT)
    if not takes_weights or isinstance(results, Run) or request.group:
        raise not_uniform(results)
    if request.weight not in (None, weight) or request.max_weight not in (None, MOST_WEIGHT):
        raise InputError(f"{results.path} has its own weights; drop --weight and --max-weight")

    whole = ResultsFile(results.dataset)
    pool_rows, sample_rows = (
        read_columns(whole, NumberColumn(whole.require(name), (1, 2.0**53)), []).values
        for name in (POOL_ROWS, SAMPLE_ROWS)
    )
    if not len(pool_rows) or np.ptp(pool_rows) or np.any(sample_rows != len(sample_rows)):
        raise InputError(
            f"{results.path} has {counted(len(sample_rows), 'row')}, which are not the draws of "
            "one sample; keep every line that `errbound sample` wrote, repeats included, and add "
            "none"
        )
    fields = {"weight": weight, "max_weight": MOST_WEIGHT, "pool_rows": int(pool_rows[0])}
    return fields | {"independent": True, "item": ""}


def not_uniform(results: ResultsFile) -> InputError:
    return InputError(
        f"{results.path} is a weighted sample from a pool, which bounds only a mean, such as an "
        "error or a recall; give it alone to `certify`, with such a metric and no --group"
    )
