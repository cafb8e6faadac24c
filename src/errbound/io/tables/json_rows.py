"""JSON as a table: one object a line, or an array of objects."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.io.tables import harness, logs, promptfoo
from errbound.io.tables.cells import Cells, Reading, require_width
from errbound.io.tables.dataset import Dataset
from errbound.io.tables.objects import Record, as_name, flat, to_cells
from errbound.io.text import read_document, to_blocks

_KEPT_BYTES = 2**25  # a smaller file is parsed only once


def open_table(reading: Reading, content: Content, expected: Sequence[str]) -> Dataset:
    if content.start(2) == b"PK":
        return logs.read_eval(reading, content)

    def blocks() -> Iterator[bytes]:
        encoding = reading.read_options.encoding
        longest = limits.DOCUMENT_BYTES
        return to_blocks(content.path, content.chunks(), reading.guesses, encoding, longest)

    opening = next((block for block in blocks() if block.strip()), b"")
    line = opening.lstrip().partition(b"\n")[0].strip()
    first = _parsed(line)
    if isinstance(first, dict) and not logs.is_document(first):
        return _lines(reading, blocks, first)
    if line[:1] == b"{" and line != b"{" and first is None and line[-1:] not in b"{[,":
        return _lines(reading, blocks, {})  # which names the line
    text = read_document(content, reading.read_options.encoding)
    return _document(reading, _parsed(text, reading.copying))


class _Written(float):
    """A number that prints as it was written, with all its digits."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _parsed(text: bytes | str, as_written: bool = False) -> Any:
    try:
        return json.loads(text, parse_float=_Written if as_written else None)
    except (ValueError, RecursionError):
        return None


def _document(reading: Reading, whole: Any) -> Dataset:
    if whole is None:
        raise InputError(f"{reading.path} is cut or damaged JSON; get a fresh copy")
    if isinstance(whole, dict) and logs.is_document(whole):
        return logs.read_document(reading, whole)
    if not isinstance(whole, list) or not all(isinstance(entry, dict) for entry in whole):
        raise InputError(f"{reading.path} must hold one JSON object for each row; convert it")
    reading.noun = "entry"
    nested: dict[str, bool] = {}
    for entry in whole:
        _note_nested(entry, nested)
    cells = to_cells(reading, [*map(_record, whole)], range(1, len(whole) + 1))
    return _described(Dataset.of(cells), whole[0] if whole else {}, nested)


def _record(entry: Mapping[str, Any]) -> Record:
    record = flat(entry)
    if promptfoo.is_result(entry):
        record[promptfoo.TEST] = promptfoo.test_of(entry)
    return record


def _note_nested(entry: Mapping[str, Any], nested: dict[str, bool]) -> None:
    """Keep each key that holds more than a plain value, and whether that is a list."""
    for key, value in entry.items():
        if isinstance(value, dict | list) and key not in nested:
            nested[key] = isinstance(value, list)


def _described(dataset: Dataset, first: Mapping[str, Any], nested: Mapping[str, bool]) -> Dataset:
    names = dict.fromkeys(dataset.names)
    lists = [as_name(key) for key, is_list in nested.items() if is_list]
    dataset.unusable = {name: "lists" for name in lists if name not in names}
    if harness.is_sample(first):
        dataset.log = harness.harness_log(first, names, [*map(as_name, nested)])
    elif promptfoo.is_result(first):
        dataset.log = promptfoo.promptfoo_log(names)
    else:
        for name in dataset.unusable:
            dataset.reading.guess("passed over {}, which holds no plain values", name)
    return dataset


def _lines(
    reading: Reading, blocks: Callable[[], Iterator[bytes]], first: Mapping[str, Any]
) -> Dataset:
    """A first pass finds the names, since any line may bring a new one."""
    names: dict[str, None] = {}
    kept: list[Any] = []
    size = 0
    nested: dict[str, bool] = {}

    def measured() -> Iterator[bytes]:
        nonlocal size
        for block in blocks():
            size += len(block)
            yield block

    for batch in line_batches(reading, measured(), nested):
        names |= dict.fromkeys(name for record in batch[0] for name in record)
        require_width(reading, len(names))
        kept = [*kept, batch] if size <= _KEPT_BYTES else []

    def source(wanted: Sequence[str], numbers: Collection[str]) -> Iterator[Cells]:
        for records, lines in kept or line_batches(reading, blocks()):
            yield to_cells(reading, records, lines, wanted)

    return _described(Dataset(reading, list(names), source), first, nested)


def line_batches(
    reading: Reading, blocks: Iterable[bytes], nested: dict[str, bool] | None = None
) -> Iterator[tuple[list[Record], list[int]]]:
    """Yield each block's objects with their lines. Those before a fault are handed on first."""
    line = 0
    for block in blocks:
        records: list[Record] = []
        lines: list[int] = []
        for text in block.decode().removesuffix("\n").split("\n"):
            line += 1
            entry = _parsed(text, reading.copying)
            if isinstance(entry, dict):
                records.append(_record(entry))
                lines.append(line)
                if nested is not None:
                    _note_nested(entry, nested)
            elif text.strip():
                if lines:
                    yield records, lines
                raise InputError(f"{reading.at(line)} is not a whole JSON object; mend the line")
        if lines:
            yield records, lines
