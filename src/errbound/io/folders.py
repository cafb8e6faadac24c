"""Which files of a folder hold a run's results, and which task each is of.

Every file is litter, or results, or is passed over by name. One that could be a task's results is
never passed over: it is read or refused.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from errbound.data.grouping import counts_repeats, names_identifier
from errbound.errors import InputError
from errbound.io import legacy
from errbound.io.tables.options import AS_FOUND, ReadOptions

_PACKED = r"(\.(gz|bz2|xz|zst))?"
_STAMP = r"\d{4}-\d\d-\d\dT"
_TABLES = r"csv|tsv|tab|psv|jsonl|ndjson|parquet|parq|pq|xlsx|xlsm|arff|eval"
_UNREADABLE = (
    r"xls|xlsb|ods|numbers|feather|arrow|ipc|orc|avro|pkl|pickle|npy|npz|h5|hdf5|sqlite3?|db|"
    r"duckdb|rds|dta|sav|zip|tar|tgz|7z|rar"
)
_UNFINISHED = r"part|partial|tmp|temp|crdownload|download|icloud"
_NO_RESULTS = r"md|rst|html?|pdf|png|jpe?g|gif|svg|py|sh|ipynb|toml|ini|cfg|lock|errbound"
_LITTER = re.compile(
    r"\._.*|~\$.*|\.~lock\..*|.*~|#.*#|\.#.*|~.*\.tmp|.*\.(sw[a-p]|bak|orig|pyc|crc|xlk)|"
    r".*:Zone\.Identifier|(eh)?thumbs\.db|desktop\.ini|Icon\r|__MACOSX|__pycache__|@eaDir|"
    r"\$RECYCLE\.BIN|System Volume Information|lost\+found|_SUCCESS",
    re.IGNORECASE,
)
_INDEXES = rf"(logs|listing|eval-set|results_{_STAMP}.*)\.json{_PACKED}"  # of the tools' logs
# How Spark, Arrow, DuckDB, Polars and datasets name the pieces of one table.
_PART = r"=.*/|(^|/)((part|data)[-._]\d|[\da-f-]{8,}\.|\d+\.)|-\d+-of-\d+"
# What file managers, browsers and people add to the name of a copy.
_OF_A_COPY = re.compile(
    r"^copy( \(\d+\))? of |( ?\(\d+\)| \d+| ?\([^()]*copy[^()]*\)|\.sync-conflict-.*|"
    r"[-_. ]+(copy|kopie|copie|copia|backup|bak|old|orig)[-_ ]?\d*)$"
)
_MANY = 20  # more values of one kind than settings or a summary usually hold


def is_run(paths: Sequence[Path], read_options: ReadOptions = AS_FOUND) -> bool:
    """Tell several files, or a folder of them, from one table."""
    if len(paths) > 1 or not paths[0].is_dir():
        return len(paths) > 1
    if isinstance(read_options, legacy.EarlierRules):
        return not _are_pieces(list(paths[0].rglob("*.parquet")), paths[0])
    return not _is_one_table(paths[0], _files_under(paths[0]))


def _are_pieces(files: Sequence[Path], folder: Path) -> bool:
    names = [file.relative_to(folder).as_posix() for file in files]
    return bool(names) and all(re.search(_PART, name) for name in names)


def _is_one_table(folder: Path, files: Sequence[Path]) -> bool:
    pieces = [file for file in files if file.suffix == ".parquet"]
    if not _are_pieces(pieces, folder):
        return False
    for file in set(files) - set(pieces):
        is_bookkeeping = re.search(r"(^|/)(_|metadata/)", file.relative_to(folder).as_posix())
        if not is_bookkeeping and _holds_results(file):
            return False
    for piece in pieces:
        for parent in piece.relative_to(folder).parents[:-1]:
            if (folder / parent).is_symlink():
                raise InputError(
                    f"{folder / parent} is a link to some pieces of the table {folder}; copy them "
                    "into it, or name each task's folder"
                )
    return True


def files_of(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Return the files of results, with folders searched, and those that are passed over."""
    files = []
    skipped = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = _files_under(path)
        results = _once_each([file for file in inside if _holds_results(file)])
        if not results:
            raise InputError(
                f"{path} holds no logs or tables of results; name the files, and for "
                "lm-evaluation-harness run it with --log_samples"
            )
        files += results
        skipped += sorted(set(inside) - set(results))
    return files, skipped


def tasks_of(paths: Sequence[Path], read_options: ReadOptions) -> tuple[list[Path], list[Path]]:
    """Return what `files_of` does, with a folder in place of the pieces of one table."""
    tasks: list[Path] = []
    skipped = []
    for path in paths:
        if not path.is_dir():
            tasks.append(path)
        elif isinstance(read_options, legacy.EarlierRules):
            tasks += legacy.first_kind_in(path)
        else:
            files, others = files_of([path])
            tasks += dict.fromkeys(_table_of(file, path, files) for file in files)
            skipped += others
    return tasks, skipped


def _table_of(file: Path, top: Path, files: Sequence[Path]) -> Path:
    """Return the outermost folder whose files are all pieces of a table, or else the file."""
    if file.suffix == ".parquet":
        for parent in reversed(file.relative_to(top).parents):
            folder = top / parent
            if _is_one_table(folder, [each for each in files if each.is_relative_to(folder)]):
                return folder
    return file


def _files_under(top: Path) -> list[Path]:
    """Return a folder's files at any depth and through links, without the litter.

    Each folder is entered once, by its own name if it can be. A link back up to one that holds
    the link is not followed.
    """
    files = []
    entered = set()
    pending = [top]
    while pending:
        folder = pending.pop()
        if folder.resolve() in entered:
            continue
        entered.add(folder.resolve())
        for path in _entries(folder):
            if not path.exists():
                _require_no_task(path)
            elif not path.is_dir():
                files.append(path)
            elif not path.is_symlink():
                pending.append(path)
            elif not any(each.resolve().is_relative_to(path.resolve()) for each in (top, folder)):
                pending.insert(0, path)
    return sorted(files)


def _entries(folder: Path) -> Iterator[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(
            f"cannot read {folder}: {error.strerror}; a run needs all its tasks"
        ) from None
    for path in paths:
        is_hidden = path.name.startswith(".") and not _ends_in(f"{_TABLES}|icloud", path)
        if not (is_hidden or _LITTER.fullmatch(path.name)):
            yield path


def _require_no_task(link: Path) -> None:
    if not _ends_in(f"{_NO_RESULTS}|log|ya?ml", link):
        raise InputError(
            f"{link} leads nowhere, and may have been a task's results; mend the link, or remove it"
        )


def _ends_in(suffixes: str, path: Path) -> bool:
    return bool(re.fullmatch(rf".+\.({suffixes}){_PACKED}", path.name, re.IGNORECASE))


def _once_each(files: Sequence[Path]) -> list[Path]:
    """Of several links to one file, keep the file itself, or else the first."""
    first: dict[Path, Path] = {}
    for file in sorted(files, key=Path.is_symlink):
        first.setdefault(file.resolve(), file)
    return sorted(first.values())


def _holds_results(path: Path) -> bool:
    """Tell a table or a log. JSON that cannot be parsed is one, for its reader to refuse."""
    from errbound.io.tables import harness, logs

    if not _ends_in("json", path):
        return _ends_in(_TABLES, path)
    whole = _parsed(path)
    if not isinstance(whole, dict):
        return True
    return logs.is_document(whole) and not harness.is_totals(whole)


def _parsed(path: Path) -> Any:
    """Return a JSON file's content, if it could be something other than results."""
    from errbound.io.content import Content
    from errbound.io.text import read_document

    content = Content(path)
    start = content.start(200)
    is_inspects = re.match(_STAMP, path.name) and re.search(rb'"eval":\s*\{', start)
    if is_inspects or start.lstrip().startswith(b"["):
        return None  # it is long, and known to hold results
    try:
        return json.loads(read_document(content, None))
    except (ValueError, RecursionError):
        return None


def require_no_results(path: Path, columns: Collection[str], tasks: Collection[str]) -> None:
    """Refuse to pass over what may be a task's results, given the other tasks and their columns."""
    cure = "move it out of the folder, or name the files to read"
    if _ends_in(_UNFINISHED, path):
        finished = Path(path.stem.removeprefix("."))
        if _ends_in(f"{_TABLES}|json", finished) and task_of(finished) not in tasks:
            raise InputError(f"{path} is a task's file that is not yet whole; wait for it, {cure}")
    elif task_of(path) in tasks or _ends_in(_NO_RESULTS, path) or not path.is_file():
        return  # with a task's name, it is another form of that task, or its notes
    elif _ends_in(_UNREADABLE, path) or _looks_like_results(path, columns):
        raise InputError(
            f"{path} may hold a task's results, in a form that a run does not take; save it as "
            f".csv or .jsonl with a row for each item, {cure}"
        )


def _looks_like_results(path: Path, columns: Collection[str]) -> bool:
    from errbound.io.tables import harness
    from errbound.io.tables.opening import is_unnamed, open_table

    if _holds_results(path):
        return False  # it is a link to one that is read
    if _ends_in("json", path):
        whole = _parsed(path)
        if re.fullmatch(_INDEXES, path.name) or harness.is_totals(whole):
            return False
        is_ours = re.search(r'"format": "errbound \w+"', json.dumps(whole))
        return not is_ours and (_is_a_row(whole, columns) or _has_rows(whole, columns))
    if _ends_in("ya?ml|xml", path):
        return _has_many_entries(path, columns)
    try:
        table = open_table(path)
    except InputError:
        return False
    shared = [name for name in table.names if name.casefold() in columns and not is_unnamed(name)]
    return bool(shared or table.log.item)


def _is_a_row(whole: Mapping[str, Any], columns: Collection[str]) -> bool:
    """Tell one item's result in a file of its own: it has an id, and another of the columns."""
    shared = [key for key in whole if key.casefold() in columns]
    ids = [key for key in shared if names_identifier(key) and not counts_repeats(key)]
    return bool(ids) and any(isinstance(whole[key], int | float) for key in set(shared) - set(ids))


def _has_many_entries(path: Path, columns: Collection[str]) -> bool:
    """Tell YAML or XML that has one of the columns, or a test case, for each of many items."""
    from errbound.io.content import Content

    text = Content(path).start(2**20).decode(errors="replace").casefold()
    keys = Counter(re.findall(r"(?<![\w/])(\w++)[\"']?[:=>]", text))
    return text.count("<testcase") >= _MANY or any(keys[name] >= _MANY for name in columns)


def _has_rows(whole: Any, columns: Collection[str]) -> bool:
    """Tell JSON that holds, at any depth, something with an entry for each item."""
    pending = [("", whole)]
    for key, part in pending:
        if not isinstance(part, dict | list):
            continue
        pairs = list(part.items()) if isinstance(part, dict) else [("", each) for each in part]
        values = [value for _, value in pairs]
        pending += pairs
        are_numbers = all(isinstance(value, int | float | None) for value in values)
        are_nested = all(isinstance(value, dict | list) for value in values)
        if len(values) >= _MANY and (are_numbers or are_nested):
            return True
        names = [name for value in values if isinstance(value, dict) for name in value]
        is_column = are_numbers and key.casefold() in columns
        are_rows = isinstance(part, list) and any(name.casefold() in columns for name in names)
        if len(values) > 1 and (is_column or are_rows):
            return True
    return False


def task_of(path: Path) -> str:
    """Return the task that the name of a file, or of a table's folder, gives."""
    if path.is_dir():
        return path.name or path.resolve().name
    stem = Path(re.sub(rf"{_PACKED}$", "", path.name)).stem
    return re.sub(rf"^samples_(.+?)(_{_STAMP}.*)?$", r"\1", stem)


def originals_of(task: str) -> list[str]:
    """Return the names, in lower case, of which a task's name could be that of a copy."""
    names = [task.casefold()]
    while _OF_A_COPY.search(names[-1]):
        names.append(_OF_A_COPY.sub("", names[-1], count=1))
    return names
