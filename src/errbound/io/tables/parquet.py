"""Parquet, as one file or a folder of parts, a batch of rows at a time."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from errbound.errors import InputError
from errbound.io.content import Content
from errbound.io.tables import cells
from errbound.io.tables.cells import Cells, Reading, column_names, require_width, tidy, tidy_name
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.extensions import unwrapped
from errbound.wording import counted, listed

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_NANOSECOND_REACH = 2**63 // 1000  # in microseconds from 1970


class _ParquetFile(NamedTuple):
    content: Content
    frame: pl.LazyFrame
    rows: int
    columns: dict[str, pl.Expr]
    unusable: dict[str, str]
    keys: Mapping[str, str | None]  # the columns that its folders' names give


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and not start[:200].decode("latin-1").isprintable()


def open_table(reading: Reading, content: Content, expected: Sequence[str]) -> Dataset:
    return _dataset(reading, [_part(reading, content, {})])


def open_folder(reading: Reading) -> Dataset:
    """Read the parts in the order of their names. A folder KEY=VALUE gives a column."""
    folder = reading.path
    parts = []
    if any(folder.glob("_delta_log")) or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder} is a Delta or Iceberg table, whose files may hold deleted rows; export it"
        )
    for path in sorted(folder.rglob("*"), key=_in_order):
        steps = path.relative_to(folder).parts
        if not path.is_file() or any(s[0] in "._" and "=" not in s for s in steps):
            continue
        content = Content(path)
        if is_parquet(content.start(200)) or ".parq" in path.name:
            pairs = [map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step]
            keys = {
                tidy_name(k): None if v == "__HIVE_DEFAULT_PARTITION__" else v for k, v in pairs
            }
            parts.append(_part(reading, content, keys))
        else:
            reading.guess("passed over {}, which is not Parquet", "/".join(steps))
    if not parts:
        raise InputError(f"{folder} is a directory with no Parquet files; name a file")
    reading.guess(f"read {counted(len(parts), 'Parquet file')} as one table")
    return _dataset(reading, parts)


def _in_order(path: Path) -> list[int | str]:
    """Put part 2 before part 10."""
    pieces = re.split("([0-9]+)", str(path))
    return [*(int(piece) if place % 2 else piece for place, piece in enumerate(pieces)), str(path)]


def _part(reading: Reading, content: Content, keys: Mapping[str, str | None]) -> _ParquetFile:
    with _explained(content.path):
        frame = _scan(content.unpacked().resolve())
        schema = frame.collect_schema()
        rows = frame.select(pl.len()).collect().item()
    columns: dict[str, pl.Expr] = {}
    unusable = {}
    for name, column, kind in _columns(reading, schema):
        holds = _obstacle(kind)
        if holds:
            unusable[name] = holds
        elif not name.startswith("__index_level_") or reading.read_options.keep_all:  # from pandas
            columns[name] = column.alias(str(len(columns)))
            if kind in (pl.Categorical, pl.Enum, pl.Boolean):  # as the same cells are in text
                reading.kinds[name] = "categorical"
            elif kind in (pl.Duration, pl.Time):
                reading.kinds[name] = "duration"
    return _ParquetFile(content, frame, rows, columns, unusable, keys)


def _columns(reading: Reading, schema: pl.Schema) -> list[tuple[str, pl.Expr, Any]]:
    """Return each column's name, values and type. As in JSON, a struct's fields are columns."""
    columns = []
    names = column_names(reading, list(schema))
    for place, (name, stored) in enumerate(zip(names, schema.dtypes(), strict=True)):
        # By position, since Polars reads some names as patterns.
        column, kind = unwrapped(pl.nth(place), stored)
        if not isinstance(kind, pl.Struct):
            columns.append((name, column, kind))
            continue
        for position, field in enumerate(kind.fields):
            dotted = tidy_name(f"{name}.{field.name}")
            if dotted not in names:
                columns.append((dotted, *unwrapped(column.struct[position], field.dtype)))
    require_width(reading, len(columns))
    return columns


def _scan(file: Path) -> pl.LazyFrame:
    """Polars reads INT96 times as nanoseconds, which end in 2262, unless asked for less."""

    def scan(schema: Mapping[str, pl.DataType] | None = None) -> pl.LazyFrame:
        return pl.scan_parquet(file, glob=False, hive_partitioning=False, schema=schema)

    schema = dict(scan().collect_schema())
    changed = False
    for place, (name, kind) in enumerate(schema.items()):
        if isinstance(kind, pl.Datetime) and kind.time_unit == "ns":
            wider = pl.Datetime("us", kind.time_zone)
            furthest = pl.nth(place).to_physical().abs().max()
            try:
                reach = scan(schema | {name: wider}).select(furthest).collect().item()
            except pl.exceptions.PolarsError:  # true nanoseconds cannot be read so
                continue
            if (reach or 0) > _NANOSECOND_REACH:
                schema[name] = wider
                changed = True
    return scan(schema if changed else None)


def _dataset(reading: Reading, parts: Sequence[_ParquetFile]) -> Dataset:
    reading.noun = "row"
    first = parts[0]
    unusable = {name: holds for part in parts for name, holds in part.unusable.items()}
    held = [[n for n in {**part.columns, **part.keys} if n not in unusable] for part in parts]
    for part, names in zip(parts, held, strict=True):
        odd = sorted(set(names) ^ set(held[0]))
        if odd:
            raise InputError(
                f"only one of {first.content.path} and {part.content.path} has {listed(odd)}; "
                "give parts of one table"
            )
    for name in unusable:
        reading.guess("passed over {}, which holds no plain values", name)
    if not held[0]:
        raise InputError(f"{reading.path} has no column of plain values; flatten the table")

    def source(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        step = max(cells.BATCH_CELLS // max(len(wanted), 1), 1024)
        line = 1
        for part in parts:
            for start in range(0, part.rows, step):
                size = min(step, part.rows - start)
                with _explained(part.content.path):
                    batch = _batch(part, wanted, start, size)
                    rows = _as_cells(reading, batch, numbers, range(line, line + size))
                yield rows
                line += size

    return Dataset(reading, held[0], source, unusable=unusable)


def _batch(
    part: _ParquetFile, wanted: Sequence[str], start: int, size: int
) -> dict[str, pl.Series]:
    """Return some rows of the `wanted` columns, in the types that they are stored in."""
    stored = [name for name in wanted if name in part.columns]
    batch = part.frame.slice(start, size).select(part.columns[n] for n in stored).collect()
    if stored and len(batch) != size:
        raise InputError(f"{part.content.path} lacks some of its rows; get a fresh copy")
    columns = dict(zip(stored, batch, strict=True))
    for name in set(wanted) - set(stored):
        columns[name] = pl.repeat(part.keys[name], size, dtype=pl.String, eager=True)
    return {name: columns[name] for name in wanted}


def _as_cells(
    reading: Reading, batch: Mapping[str, pl.Series], numbers: Collection[str], lines: range
) -> Cells:
    plain = [_plain(column, name in numbers) for name, column in batch.items()]
    frame = pl.DataFrame([column.alias(str(place)) for place, column in enumerate(plain)])
    written = {}
    if reading.copying:
        for name, column in batch.items():
            is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
            if name not in numbers and (column.dtype.is_numeric() or is_text):
                written[name] = column.cast(pl.String)
    return Cells(reading, dict(zip(batch, tidy(frame), strict=True)), lines, written)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Polars panics at a zone such as +05:30 unless told not to, and no zone is ever applied."""
    before = os.environ.get(_ANY_ZONE)
    os.environ[_ANY_ZONE] = "1"
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(
            f"{path} is not readable Parquet ({cause}); get a fresh copy, or save it as CSV"
        ) from None
    finally:
        if before is None:
            os.environ.pop(_ANY_ZONE, None)
        else:
            os.environ[_ANY_ZONE] = before


def _obstacle(kind: Any) -> str | None:
    """Say what a column holds, if it cannot be used."""
    if hasattr(kind, "ext_storage"):
        return f"values of the type {kind.ext_name()}"
    if kind.is_nested():
        return "lists or nested values"
    if kind in (pl.Binary, pl.Object):
        return "bytes"
    return "decimals of over 38 digits" if (getattr(kind, "precision", 0) or 0) > 38 else None


def _long_decimals(decimals: pl.Series) -> pl.Series:
    """Write in full the decimals that doubles cannot keep apart, and the others as doubles."""
    doubles = decimals.cast(pl.Float64)
    too_long = (doubles.abs() >= 2**53).fill_null(False)
    if not too_long.any():
        return doubles
    return decimals.cast(pl.String).zip_with(too_long, doubles.cast(pl.String))


def _plain(column: pl.Series, as_number: bool) -> pl.Series:
    """Turn a column of any usable type into plain numbers or text."""
    if column.dtype == pl.Boolean and as_number:
        return column.cast(pl.Int8)
    if column.dtype.is_integer():
        return column
    if isinstance(column.dtype, pl.Decimal) and not as_number:
        return _long_decimals(column)
    if column.dtype.is_numeric():  # the short text of a single is another number as a double
        return column.cast(pl.Float64)
    if column.dtype == pl.Time and as_number:
        return column.to_physical() // 10**9 + column.to_physical() % 10**9 / 1e9  # exactly
    if column.dtype == pl.Duration:
        whole = column.dt.total_microseconds()
        if column.dtype == pl.Duration("ns"):
            return whole / 1e6 + (column.to_physical() - 1000 * whole) / 1e9
        return whole / 1e6
    if isinstance(column.dtype, pl.Datetime):  # stored in UTC, whatever its zone
        column = column.to_physical().cast(pl.Datetime(column.dtype.time_unit))
    return column.cast(pl.String)
