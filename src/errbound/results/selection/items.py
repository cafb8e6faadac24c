"""The items of a selection: from a list, a frame or a file, with their independent units.

Items that have fields are put in a table of text, so that their units are found by the rule for a
file of results. That rule reads no score, and runs before the first call.
"""

import dataclasses
import json
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from errbound.arrays import Ints
from errbound.data import frames, grouping, vectors
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.io.content import Content
from errbound.io.tables.options import ReadOptions
from errbound.io.text import read_document
from errbound.results.reading import Results
from errbound.results.selection.content import Opaque, content_digest, numbered
from errbound.wording import quoted, suggestion

if TYPE_CHECKING:
    from errbound.io.results import ResultsFile

_JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}


class Items(NamedTuple):
    values: list[Any]  # as the scorer gets them
    keys: tuple[str, ...]
    groups: Categories | None = None
    group_column: str | None = None  # if it was found, and not named
    distinct: tuple[str, ...] | None = None  # as in `Evidence`
    notices: tuple[str, ...] = ()


def read_items(given: Any, options: ReadOptions) -> list[Any]:
    """Return the items as a list. A table's row is a dictionary."""
    if isinstance(given, str | os.PathLike):
        values = _read_file(Path(given), options)
    elif options.declared():
        raise InputError("these options say how to read a file; pass its path, or drop them")
    elif isinstance(given, Results):
        values = given.to_polars().to_dicts()
    elif isinstance(given, Mapping | Set | bytes) or not isinstance(given, Iterable):
        raise InputError(
            f"the items cannot be a {type(given).__name__}; give a list of them, a data frame or "
            "the path of a file"
        )
    else:
        values = _rows_of(given)
    if not values:
        raise InputError("there are no items; give at least one")
    return values


def _rows_of(given: Any) -> list[Any]:
    import narwhals.stable.v2 as nw

    if hasattr(given, "iloc") and hasattr(given, "columns"):
        levels = [name for name in given.index.names if name and name not in given.columns]
        given = given.reset_index(levels) if levels else given
    frame = nw.from_native(given, pass_through=True, eager_only=True)
    return list(frame.iter_rows(named=True) if isinstance(frame, nw.DataFrame) else given)


def _read_file(path: Path, options: ReadOptions) -> list[Any]:
    """JSON and Parquet keep their types and nesting. Any other cell is trimmed text."""
    from errbound.io.tables import opening
    from errbound.io.tables.cells import ForModel

    options.check()
    content = Content(path)
    kind = options.format or opening.detect_format(content, options)
    endings = {ending.lower() for ending in path.suffixes[-2:]}
    if kind == "json" or (not options.format and endings & _JSON_ENDINGS):
        return _json_values(content.path, read_document(content, options.encoding).decode())
    if kind == "parquet":
        return _parquet_rows(content)
    lines = read_lines(content, options)
    if lines is not None:
        return lines
    source = path if path.is_file() else content.unpacked()  # a pipe has been read
    dataset = opening.open_table(source, ForModel(**dataclasses.asdict(options), copying=True))
    rows = []
    for cells in dataset.source(dataset.names, ()):
        columns = [cells.as_written(name).fill_null("").to_list() for name in dataset.names]
        rows += [dict(zip(dataset.names, row, strict=True)) for row in zip(*columns, strict=True)]
    dataset.reading.announce()
    return rows


def read_lines(content: Content, options: ReadOptions) -> list[str] | None:
    """Return the lines of a .txt file, unless its content or the options make it a table."""
    from errbound.io.tables import opening

    endings = {ending.lower() for ending in content.path.suffixes[-2:]}
    if ".txt" not in endings or not set(options.declared()) <= {"encoding"}:
        return None
    if opening.detect_format(content, options) != "csv":
        return None
    lines = read_document(content, options.encoding).decode().split("\n")
    return [line for line in lines if line.strip()]


def _parquet_rows(content: Content) -> list[Any]:
    import polars as pl

    try:
        return pl.read_parquet(content.unpacked(), glob=False).to_dicts()
    except pl.exceptions.PolarsError:
        raise InputError(f"{content.path} is cut or damaged Parquet; get a fresh copy") from None


def _json_values(path: Path, text: str) -> list[Any]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        whole = None
    if isinstance(whole, list):
        return whole
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            values.append(json.loads(line))
        except (ValueError, RecursionError):
            raise InputError(
                f"{path}, line {number} is not whole JSON; give one item a line, or one array"
            ) from None
    return values


def settle_items(
    values: list[Any], groups: Any, independent: bool, categorical: Sequence[str], cached: bool
) -> Items:
    """Key the items by their content, and find their units unless the user declared them."""
    if groups is not None and independent:
        raise InputError("groups= ties items together and independent=True unties them; drop one")
    digests = [_digest(value, place, cached) for place, value in enumerate(values)]
    if isinstance(groups, str):
        return Items(values, numbered(digests), _named_group(_records(values), groups))
    if groups is not None or independent:
        named = vectors.optional_names(groups, "groups", len(values))
        return Items(values, numbered(digests), named)

    return _with_units(values, digests, categorical)


def _digest(value: Any, place: int, cached: bool) -> str:
    try:
        return content_digest(value)
    except Opaque:
        if cached:
            raise InputError(
                f"the content of item {place}, a {type(value).__name__}, cannot be read, so a "
                "cache could not tell if it changed; give the items as plain data"
            ) from None
        return content_digest(["position", place])


def _with_units(values: list[Any], digests: list[str], categorical: Sequence[str]) -> Items:
    """Find the group, or else count copies once. A few kinds of item may repeat by chance."""
    from errbound.data.repeats import copies_notice
    from errbound.results.files.grouping import KnownColumns, count_copies_once
    from errbound.results.files.rows import RowReader

    def only(rows: Ints, distinct: tuple[str, ...] = ()) -> Items:
        kept = [values[row] for row in rows]
        keys = numbered(digests[row] for row in rows)
        notice = copies_notice(len(values), len(rows))
        return Items(kept, keys, distinct=distinct, notices=(notice,))

    items = Items(values, numbered(digests))
    firsts = np.sort(np.unique(digests, return_index=True)[1])
    records = _records(values)
    if any(records) or categorical:
        table = _as_table(records)
        categorical = [table.require(name) for name in categorical]
        _tie_repeated_ids(table, categorical)
        units = RowReader(table, KnownColumns(categorical=categorical)).find_units()
        if units.group is not None:
            groups = RowReader(table, KnownColumns(item=""), units.group).read(None).groups
            if groups is not None and len(np.unique(groups.codes)) == len(firsts):
                return only(firsts)  # each group is one item and its copies
            return items._replace(groups=groups, group_column=units.group, notices=units.notices)
        if units.distinct is not None:
            count_copies_once(table, units.distinct)
            return only(np.flatnonzero(np.asarray(table.kept)), units.distinct)
        if len(table.names) > 1 and table.item is None:  # so the reader has looked for copies
            return items
    if len(firsts) < len(values) and _are_copies(values, digests):
        return only(firsts)
    return items


def _as_table(records: Sequence[dict[str, str | None]]) -> "ResultsFile":
    from errbound.io.results import ResultsFile
    from errbound.io.tables.cells import Reading
    from errbound.io.tables.dataset import Dataset
    from errbound.io.tables.objects import to_cells

    reading = Reading(Path("the items"), noun="item")
    return ResultsFile(Dataset.of(to_cells(reading, records, range(1, len(records) + 1))))


def _tie_repeated_ids(table: "ResultsFile", categorical: Sequence[str]) -> None:
    """Tie the items that share an id, for which a file of results would be refused."""
    item = table.item
    if not item or item in categorical or grouping.counts_repeats(item):
        return
    if table.whole([item]).distinct([item]) > 1:  # a constant describes the whole table
        table.dataset.log = table.log._replace(clusters=(item,))


def _are_copies(values: Sequence[Any], digests: Sequence[str]) -> bool:
    """Tell whether items that repeat are copies. Each is taken whole, as one long text."""
    from errbound.data.repeats import find_copies

    if all(isinstance(value, str | os.PathLike) for value in values):  # as a prompt ties its rows
        return True
    if len(set(digests)) == 1:
        return True
    column = Categories.of(f"the item whose digest is {digest}" for digest in digests)
    return find_copies({"item": column}, np.arange(len(digests))) is not None


def _records(values: Sequence[Any]) -> list[dict[str, str | None]]:
    """Return each item's fields as text. Those that hold more than a plain value are digests."""
    return [{name: _cell(field) for name, field in fields_of(value).items()} for value in values]


def fields_of(value: Any) -> dict[str, Any]:
    """Return an item's fields, and those of its mappings under names such as "meta.user_id"."""
    fields = _own_fields(value)
    for name, inner in list(fields.items()):
        if isinstance(inner, Mapping):
            fields |= {f"{name}.{key}": part for key, part in inner.items()}
    return fields


def _own_fields(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(name): field for name, field in value.items()}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    attributes = getattr(value, "__dict__", {})
    return {name: field for name, field in attributes.items() if not name.startswith("_")}


def _cell(field: Any) -> str | None:
    from errbound.io.tables.objects import as_text

    if np.isscalar(field) or frames.is_missing(field):
        return as_text(frames.text_of(field))
    try:
        return content_digest(field)
    except Opaque:
        return str(id(field))


def _named_group(records: Sequence[Mapping[str, str | None]], name: str) -> Categories:
    known = list(dict.fromkeys(field for record in records for field in record))
    if name not in known:
        cure = suggestion(name, known) if known else "give each item's group as a list"
        raise InputError(f"the items have no field {quoted(name)}; {cure}")
    labels = [(record.get(name) or "").strip() or None for record in records]
    return vectors.read_names(labels, f"the group {quoted(name)}")
