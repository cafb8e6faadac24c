"""Reading models whose files hold a `source` and a note, in place of a schema, or that name a
segment only in words.
"""

import datetime
from typing import Any

import msgspec

from errbound.data import frames
from errbound.data.schema import Kind, Schema
from errbound.data.table import Kinds, Table
from errbound.guarantee.evidence import Evidence
from errbound.guarantee.evidence.mean import Mean
from errbound.guarantee.slices import segment_words
from errbound.io.tables.options import ReadOptions


class _StoredSource(msgspec.Struct, forbid_unknown_fields=True):
    target: str | None = None
    group: str | None = None
    na: tuple[str, ...] = ()
    reading: str = ""  # a `_StoredNote` as JSON, if the rows came from a file


class _StoredNote(msgspec.Struct):
    options: dict[str, Any] = msgspec.field(default_factory=dict, name="form")
    columns: list[str] = []
    dates: dict[str, str] = {}
    first: int | None = None
    without: list[int] = []
    names: str = ""


def with_schema(fitted: dict[str, Any], preprocessed: bool) -> dict[str, Any]:
    """Return a stored state with its schema. The core, which the digest covers, is untouched."""
    if "schema" in fitted:
        return fitted
    fitted = dict(fitted)
    source = msgspec.convert(fitted.pop("source"), _StoredSource)
    note = msgspec.json.decode(source.reading or "{}", type=_StoredNote)
    names = fitted.pop("names")
    width = fitted.pop("features")
    kinds = dict(msgspec.convert(fitted["core"]["columns"], list[tuple[str, Kind]]))
    if preprocessed or "sparse" in fitted["core"]["encoder"]:
        kinds = dict.fromkeys(names or (), "categorical")  # of which only the names are used
    read_options = msgspec.convert(note.options, ReadOptions)
    from_file = bool(source.reading)
    schema = {
        "columns": [
            _column(name, kind, note, read_options, from_file) for name, kind in kinds.items()
        ],
        "width": width,
        "names": "text" if names else "none",
        "na": source.na,
        "target": source.target,
        "group": source.group,
        "verbatim": not from_file,
    }
    if from_file:
        layout: dict[str, Any] = {"options": note.options, "columns": note.columns}
        if note.first is not None:
            layout["sparse"] = {"first": note.first, "without": note.without, "names": note.names}
        schema["file"] = layout
    return fitted | {"schema": msgspec.to_builtins(msgspec.convert(schema, Schema))}


def _column(
    name: str, kind: Kind, note: _StoredNote, read_options: ReadOptions, from_file: bool
) -> dict[str, Any]:
    if name in note.dates:
        return {
            "name": name,
            "type": "date",
            "order": note.dates[name],
            "declared": bool(read_options.dates),
        }
    if kind == "numeric" and from_file:
        return {"name": name, "type": kind, "decimal": read_options.mark or "", "signs": ".,"}
    return {"name": name, "type": "quantity" if kind == "numeric" else kind}


def with_times_as_text(raw: Any, kinds: Kinds) -> Table:
    """Type raw rows as such a model did: periods, and times that NumPy lacks, are categories."""
    kinds = dict(kinds)
    for name, given in zip(kinds, frames.split(raw), strict=True):
        first = next((v for v in frames.to_array(given) if not frames.is_missing(v)), None)
        if isinstance(first, datetime.time | datetime.timedelta) or hasattr(first, "start_time"):
            kinds[name] = "categorical"
    return frames.to_table(raw, kinds)


def with_segment(evidence: Evidence, column: str, value: str) -> Evidence:
    """Move a segment from the end of a stored subject to its own field, if it is there."""
    words = segment_words(column, value)
    if evidence.segment or not isinstance(evidence, Mean) or not evidence.subject.endswith(words):
        return evidence
    subject = evidence.subject.removesuffix(words).strip()
    return msgspec.structs.replace(evidence, subject=subject, segment=(column, value))
