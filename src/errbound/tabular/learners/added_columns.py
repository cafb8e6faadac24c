"""Putting the columns that dates and texts give beside a table's own."""

from collections.abc import Sequence

from errbound.data.sparse_rows import Sparse
from errbound.data.table import Table
from errbound.tabular.learners.calendar import Calendar
from errbound.tabular.learners.text_encoding import Expanded


def widened(table: Table, dates: Sequence[Calendar], texts: Sequence[Expanded]) -> Table:
    """Add the columns that dates and texts give. One of the user's own keeps its name."""
    added = [*(date(table.columns[date.column]) for date in dates), *(dense for dense, _ in texts)]
    new = {name: c for some in added for name, c in some.items() if name not in table.columns}
    return Table(table.columns | new)


def joined(texts: Sequence[Expanded]) -> Sparse | None:
    """Put the blocks side by side, in rows of length at most 1."""
    blocks = [block for _, some in texts for block in some]
    if not blocks:
        return None
    from scipy.sparse import hstack

    return hstack(blocks, format="csr") / len(blocks) ** 0.5
