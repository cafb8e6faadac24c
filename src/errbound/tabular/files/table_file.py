"""`read_table`: a file that `fit` and `predict` read in Python as the commands do."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from errbound.errors import InputError
from errbound.io.files import PathLike
from errbound.io.tables.options import ReadOptions, from_keywords


@dataclass(frozen=True)
class TableFile:
    """A table's file and how to read it, as `read_table` returns it. It holds no rows.

    Attributes
    ----------
    path
        The file, or a folder of Parquet parts.
    read_options
        What was declared of how to read it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from errbound import read_table
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "doses.csv")
    >>> _ = path.write_text("dose;cured\\n1,5;yes\\n")
    >>> read_table(path).columns
    ['dose', 'cured']
    >>> folder.cleanup()
    """

    path: Path
    read_options: ReadOptions

    @property
    def columns(self) -> list[str]:
        """The names of its columns."""
        from errbound.io.tables.opening import open_table

        return open_table(self.path, self.read_options).names


def read_table(path: PathLike, **read_options: Any) -> TableFile:
    """Open a table for an estimator's `fit` or `predict`, which read it as the commands do.

    With such a table, `y` and `groups` are the names of its columns.

    Parameters
    ----------
    path
        Delimited text, Parquet, JSON, xlsx, ARFF or LIBSVM. The format is told from the content.
    **read_options
        The commands' options for reading a file: `format`, `sheet`, `encoding`, `delimiter`,
        `quote`, `header`, `first_row`, `last_row`, `decimal`, `dates`, `na`, `keep_all` and
        `exact_labels`. Whatever is left out is worked out from the file.

    Returns
    -------
    TableFile
        To give as `X`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from errbound import CertifiedClassifier, read_table
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "doses.csv")
    >>> rows = "".join(f"{n},5;{'yes' if n > 50 else 'no'}\\n" for n in range(100))
    >>> _ = path.write_text("dose;cured\\n" + rows)
    >>> table = read_table(path, delimiter=";", decimal="comma")
    >>> model = CertifiedClassifier(family="bayes").fit(table, "cured")
    >>> model.predict(table)[[0, -1]].tolist()
    ['no', 'yes']
    >>> folder.cleanup()
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("give the path of a file; fit and predict take a data frame as it is")
    options = from_keywords(read_options, "read_table")
    options.check()
    if not Path(path).exists():
        raise InputError(f"there is no file {path}; check the path")
    return TableFile(Path(path), options)
