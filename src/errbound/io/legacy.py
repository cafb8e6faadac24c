"""How runs and logs are read for a record that does not say that they were read `whole`.

Such a record is recounted by the rules that it was made with. A folder gives one kind of file, no
link to a folder is followed, and a log's account of itself is not consulted.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from errbound.errors import InputError
from errbound.io.tables.options import ReadOptions

_PACKED = r"(\.(gz|bz2|xz|zst))?"
_STAMP = r"\d{4}-\d\d-\d\dT"
_KINDS = (
    rf"(samples_.*\.jsonl|.*\.eval|{_STAMP}.*\.json){_PACKED}",
    rf".*\.(csv|tsv|jsonl|ndjson|parquet|xlsx){_PACKED}",
    rf"(?!(logs|listing|eval-set|results(_{_STAMP}.*)?)\.json).*\.json{_PACKED}",
)


@dataclass(frozen=True, kw_only=True)
class EarlierRules(ReadOptions):
    """The options, when files are read for such a record."""


def by_earlier_rules(options: ReadOptions) -> EarlierRules:
    return EarlierRules(**vars(options))


def first_kind_in(top: Path) -> list[Path]:
    """Return a folder's files of the first kind that it holds."""
    files: list[Path] = []
    for folder, below, names in os.walk(top):
        below[:] = sorted(name for name in below if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    for kind in _KINDS:
        of_kind = _named(kind, files)
        if of_kind:
            return of_kind
    raise InputError(f"{top} holds no logs or tables of results; give what was certified")


def _named(kind: str, files: Sequence[Path]) -> list[Path]:
    named = [file for file in files if re.fullmatch(kind, file.name, re.I)]
    return [file for file in named if not _is_record(file)]


def _is_record(path: Path) -> bool:
    from errbound.io.content import Content

    return path.suffix == ".json" and b'"errbound certificate"' in Content(path).start(200)
