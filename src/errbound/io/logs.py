"""Evaluation logs as tables: JSON lines, lm-evaluation-harness samples, and Inspect."""

import hashlib
import io
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from errbound.errors import InputError
from errbound.io.batches import Numbered, tidy
from errbound.io.delimited import Cells
from errbound.wording import quoted

Record = dict[str, str | None]
_GRADES = {"c": "1", "i": "0", "p": "0.5", "n": "0", "yes": "1", "no": "0"}  # as Inspect has them
_HARNESS = {"resps", "filtered_resps", "filter", "metrics"}
_MARKS = ("exact_match", "acc", "acc_norm", "f1")


class Log(NamedTuple):
    """What a known kind of log says about its own columns."""

    item: str | None = None
    fingerprint: str | None = None  # equal for the same question in two logs
    metrics: tuple[str, ...] = ()  # the scores that it holds
    model: str | None = None
    epoch: str | None = None  # set if items were run more than once
    marks: tuple[str, ...] = ()  # the scores in which higher is surely better


def read_json(path: Path, text: str) -> tuple[Cells, Log]:
    """Read an Inspect log, an array of objects, or JSON lines."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        if text.lstrip().partition("\n")[0].strip() in ("{", "[", "[{"):
            raise InputError(f"{path} is cut or damaged JSON; get a fresh copy") from None
        whole = None
    if isinstance(whole, dict) and "eval" in whole and "status" in whole:
        return _inspect(path, whole, whole.get("samples") or [])
    if isinstance(whole, list):
        if not all(isinstance(entry, dict) for entry in whole):
            raise InputError(f"{path} must hold one JSON object for each row; convert it")
        return _cells(path, [*map(_flat, whole)], range(1, len(whole) + 1), "entry"), Log()
    if isinstance(whole, dict) and "results" in whole and "configs" in whole:
        raise InputError(f"{path} holds only totals; give the file that --log_samples writes")
    entries = list(json_lines(path, text.split("\n"), 1))
    cells = line_cells(path, entries)
    if not entries or "doc_id" not in entries[0][1] or _HARNESS.isdisjoint(entries[0][1]):
        return cells, Log()
    named = entries[0][1].get("metrics")
    metrics = named if isinstance(named, list) else _MARKS
    fingerprint = "doc_hash" if "doc_hash" in cells.columns else None
    held = tuple(name for name in map(str, metrics) if name in cells.columns)
    return cells, Log("doc_id", fingerprint, held, marks=_MARKS)


def json_lines(
    path: Path, lines: Iterable[str], first: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, first):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        if not isinstance(entry, dict):
            raise InputError(f"{path}, line {number:,} is not a whole JSON object; mend the line")
        yield number, entry


def line_cells(path: Path, entries: Sequence[tuple[int, dict[str, Any]]]) -> Cells:
    return _cells(path, [_flat(e) for _, e in entries], [line for line, _ in entries], "line")


def read_eval(path: Path, data: bytes) -> tuple[Cells, Log]:
    """Read Inspect's zipped form, one sample at a time."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as bundle:
            if "header.json" not in bundle.namelist():
                raise InputError(
                    f"{path} is not a finished Inspect log; give one, or a table as CSV or Parquet"
                )
            # A sample that was run again is appended under its old name, and the last one counts.
            names = [n for n in dict.fromkeys(bundle.namelist()) if n.startswith("samples/")]
            samples = (json.loads(bundle.read(name)) for name in names if name.endswith(".json"))
            return _inspect(path, json.loads(bundle.read("header.json")), samples)
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(
            f"this Python cannot unpack {path}; run `inspect log convert --to json` on it"
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is cut or damaged ({error}); get a fresh copy") from None


def _inspect(path: Path, header: Any, samples: Iterable[Any]) -> tuple[Cells, Log]:
    try:
        if header["status"] != "success":
            raise InputError(
                f"{path} has status {quoted(header['status'])}, and the samples that finished "
                "are no fair sample; complete the run with `inspect eval-retry`"
            )
        found = [_sample(sample) for sample in samples]
        promised = (header.get("results") or {}).get("total_samples", 0)
        model, epochs = header["eval"].get("model"), header["eval"].get("config", {}).get("epochs")
        incomplete = len(found) < max(promised, 1)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole Inspect log ({error!r}); get a fresh copy"
        ) from None
    if incomplete:
        raise InputError(f"{path} holds {len(found)} of its {promised} samples; log them all")
    # The log's own order can be that of finishing, which depends on the results.
    found.sort(key=lambda pair: (len(pair[0]["id"] or ""), pair[0]["id"], pair[0]["epoch"]))
    metrics = tuple(dict.fromkeys(name for _, scores in found for name in scores))
    if not metrics:
        raise InputError(f"{path} has no scores; run `inspect score` on it")
    marks = tuple(m for m in metrics if any(scores.get(m) in ("C", "I") for _, scores in found))
    records = [
        record | {name: _GRADES.get(str(text).lower(), text) for name, text in scores.items()}
        for record, scores in found
    ]
    repeated = max(Counter(record["id"] for record in records).values()) > 1 or epochs not in (
        None,
        1,
    )
    log = Log(
        "id", "fingerprint", metrics, model and str(model), "epoch" if repeated else None, marks
    )
    return _cells(path, records, range(1, len(records) + 1), "sample"), log


def _sample(sample: Mapping[str, Any]) -> tuple[Record, Record]:
    """Return a sample's own fields, and its scores."""
    question = sample.get("input")
    if isinstance(question, list):  # messages carry random ids
        question = [message.get("content") for message in question]
    record = _flat({"metadata": sample.get("metadata") or {}})
    record |= {"id": str(sample["id"]), "epoch": str(sample.get("epoch", 1))}
    record["fingerprint"] = hashlib.sha256(json.dumps(question).encode()).hexdigest()
    scores = _flat({name: score["value"] for name, score in (sample.get("scores") or {}).items()})
    return record, scores


def _flat(entry: Mapping[str, Any]) -> Record:
    """Keep plain values as text, with those of a nested object under dotted names."""
    items = list(entry.items())
    items += [
        (f"{k}.{n}", v) for k, inner in items if isinstance(inner, dict) for n, v in inner.items()
    ]
    return {
        _valid(name): None if value is None else _valid(str(value))
        for name, value in items
        if not isinstance(value, dict | list)
    }


def _valid(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()  # JSON allows lone surrogates


def _cells(path: Path, records: Sequence[Record], numbers: Sequence[int], noun: str) -> Cells:
    names = dict.fromkeys(name for record in records for name in record)
    columns = {
        name: tidy(pl.Series([record.get(name) for record in records], dtype=pl.String))
        for name in names
    }
    return Numbered(path, columns, numbers, [], noun)
