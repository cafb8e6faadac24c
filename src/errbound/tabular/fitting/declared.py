"""From the options `time`, `by`, `ignore`, `categorical` and `text` to the columns they name."""

from typing import Any

from errbound.data.sample import Sample
from errbound.data.table import Table
from errbound.errors import InputError
from errbound.tabular.fitting.in_time import last_period
from errbound.tabular.fitting.method import Method, as_names
from errbound.tabular.roles import Declared, find_columns
from errbound.tabular.segments import require_few


def find_declared(table: Table | None, text: list[str | int] | bool, **options: Any) -> Declared:
    named = {option: find_columns(table, asked, option) for option, asked in options.items()}
    asked = text if isinstance(text, list) else []
    columns = list(table.read_as.values()) if table else []
    texts = tuple(
        column.name
        for place, column in enumerate(columns)
        if column.type == "text" or {column.name, place, place - len(columns)}.intersection(asked)
    )
    return Declared(**named, text=texts, finds_text=text is not False)


def with_roles(method: Method, sample: Sample, declared: Declared, holds_out: bool) -> Method:
    """Return the method for these options."""
    times = declared.time
    method = method._replace(ignored=declared.ignore)
    if not holds_out and (times or declared.by or declared.ignore):
        raise InputError("time, by and ignore need held-out rows; fit without all_rows")
    require_few(sample, declared.by)
    if not times:
        return method
    if len(times) > 1:
        raise InputError("time takes one column; join the date and the hour into one")
    if method.folds not in (None, 1):
        raise InputError("with a time there is one fold, the last period; drop the number of folds")
    assert sample.table is not None
    dated = sample.table.read_as[times[0]].type == "date"
    return method._replace(period=last_period(sample, times[0], dated))


def stored_roles(**given: Any) -> dict[str, Any]:
    """Return those that were given, as a model's file stores them."""
    return {
        name: value if isinstance(value, str | int) else as_names(value)
        for name, value in given.items()
        if value is not None
    }
