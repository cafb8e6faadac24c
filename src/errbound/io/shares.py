"""A table of the population's shares: a row for each slice, with its name and its share."""

from pathlib import Path

from errbound.errors import InputError
from errbound.io.outcomes import NumberColumn, read_numbers, read_texts
from errbound.io.tables.opening import open_table, read_whole
from errbound.io.tables.options import AS_FOUND


def read_share_table(path: Path, words: str = "equal, size, none") -> dict[str, float]:
    """Return each slice's share as it is written. The shares need not add up to 1.

    `words` are what the option takes in place of a file.
    """
    if not path.exists():
        raise InputError(f"--overall is {words} or a file of shares, and there is no file {path}")
    dataset = open_table(path, AS_FOUND)
    cells = read_whole(dataset, dataset.names)
    columns = [name for name in dataset.names if cells.columns[name].count()]
    if len(columns) != 2:
        raise InputError(f"{path} needs two columns: each slice's name, and then its share")
    names = read_texts(cells, columns[0]).levels
    if len(names) < len(cells):
        raise InputError(f"{path} lists a slice twice; give each one row")
    shares = read_numbers(cells, NumberColumn(columns[1], (0, 1e150)))
    dataset.reading.announce()
    return dict(zip(names, shares.tolist(), strict=True))
