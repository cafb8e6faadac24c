"""Which files of a folder hold a run's results, and which task each is of."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from errbound.errors import InputError

_PACKED = r"(\.(gz|bz2|xz|zst))?"
_STAMP = r"\d{4}-\d\d-\d\dT"
# A folder is read for the first of these kinds that it holds, since logs come with summaries.
_KINDS = (
    rf"(samples_.*\.jsonl|.*\.eval|{_STAMP}.*\.json){_PACKED}",
    rf".*\.(csv|tsv|jsonl|ndjson|parquet|xlsx){_PACKED}",
    rf"(?!(logs|listing|eval-set|results(_{_STAMP}.*)?)\.json).*\.json{_PACKED}",
)
# How Spark, Arrow, DuckDB, Polars and datasets name the pieces of one table.
_PART = r"=.*/|(^|/)((part|data)[-._]\d|[\da-f-]{8,}\.|\d+\.)|-\d+-of-\d+"


def is_run(paths: Sequence[Path]) -> bool:
    """Tell several files, or a folder of them, from one table."""
    return len(paths) > 1 or (paths[0].is_dir() and not _is_one_table(paths[0]))


def _is_one_table(folder: Path) -> bool:
    names = [file.relative_to(folder).as_posix() for file in folder.rglob("*.parquet")]
    return bool(names) and all(re.search(_PART, name) for name in names)


def files_of(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """Return the files of results, with folders searched, and the names of those passed over."""
    files = []
    skipped = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = _files_under(path)
        results = _results_among(inside)
        if not results:
            raise InputError(
                f"{path} holds no logs or tables of results; name the files, and for "
                "lm-evaluation-harness run it with --log_samples"
            )
        files += results
        skipped += [file.name for file in inside if file not in results]
    return files, skipped


def _files_under(top: Path) -> list[Path]:
    """Return a folder's files at any depth, in order of name, without the hidden ones."""
    files = []
    for folder, below, names in os.walk(top, onerror=_unreadable):
        below[:] = sorted(name for name in below if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    return files


def _results_among(files: Sequence[Path]) -> list[Path]:
    for kind in _KINDS:
        of_kind = [file for file in files if re.fullmatch(kind, file.name, re.I) and _is_data(file)]
        if of_kind:
            return of_kind
    return []


def _unreadable(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}; a run needs all its tasks")


def _is_data(path: Path) -> bool:
    """Tell it from a record of ours that was stored beside the results."""
    from errbound.io.content import Content

    return path.suffix != ".json" or b'"errbound certificate"' not in Content(path).start(200)


def task_of(path: Path) -> str:
    """Return the task that a file's name gives."""
    stem = Path(re.sub(rf"{_PACKED}$", "", path.name)).stem
    return re.sub(rf"^samples_(.+?)(_{_STAMP}.*)?$", r"\1", stem)
