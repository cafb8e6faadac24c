"""The cache of paid calls: a file of JSON lines that is only ever added to.

The first line names the format and its version. Each call adds a line with its score, in one
write, and the nearest run's line above it says which run made it. So a kill can at worst tear the
last line, which the next run cuts off.
"""

import os
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import msgspec

from errbound.errors import InputError
from errbound.io.files import is_stream, require_writable
from errbound.io.state_file import locked

FORMAT, VERSION = "errbound select cache", 1
Value = bool | float


class _Heading(msgspec.Struct):
    format: str
    version: int


class RunLine(msgspec.Struct, frozen=True, tag="run", tag_field="kind"):
    """What a run was started with. All are digests, apart from the seeds."""

    scorer: str
    candidates: tuple[str, ...]
    items: str  # with their order and groups
    gate: bool
    seed: int
    drawn_seed: int  # which keyed the shuffle
    baseline: str | None = None
    plan: str | None = None
    kept: tuple[str, ...] = ()  # other scorers, whose scores the user declared good for this one


class _ItemsLine(msgspec.Struct, tag="items", tag_field="kind"):
    items: str  # as in a run's line
    keys: tuple[str, ...]


class _ScoreLine(msgspec.Struct, tag="score", tag_field="kind"):
    candidate: str
    item: str
    score: Value


class _FailureLine(msgspec.Struct, tag="failure", tag_field="kind"):
    """The run above stopped on a call that kept failing."""


def _line(entry: msgspec.Struct) -> bytes:
    return msgspec.json.encode(entry) + b"\n"


_HEADING = _line(_Heading(FORMAT, VERSION))
_DECODER = msgspec.json.Decoder(RunLine | _ItemsLine | _ScoreLine | _FailureLine)


class Cache:
    """The scores by candidate and item, in the order of their calls. Any thread may add one."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.scores: dict[tuple[str, str], Value] = {}
        self.scorers: dict[tuple[str, str], str] = {}  # that gave each score in the file
        self.runs: list[RunLine] = []
        self.failed: set[str] = (
            set()
        )  # scorers that have given no score since a run stopped on them
        self._has_failed = False  # this run
        self.item_lists: dict[str, tuple[str, ...]] = {}
        self._started: tuple[RunLine, tuple[str, ...]] | None = None  # and not yet written
        self._file: FileIO | None = None
        self._lock = threading.RLock()

    @classmethod
    def read(cls, path: Path) -> "Cache":
        """Read a cache, and leave its file as it is."""
        cache = cls(path)
        try:
            cache._load(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; check the name") from None
        return cache

    @classmethod
    @contextmanager
    def opened(cls, path: Path | None) -> Iterator["Cache"]:
        """Yield the cache, locked against other runs. Without a path it is held in memory."""
        cache = cls(path)
        if path is None:
            yield cache
            return
        if is_stream(path) and not path.is_dir():
            raise InputError(
                f"a cache is read as well as written, so cannot be {path}; name a file"
            )
        require_writable(path, ())
        with locked(path, "run of select", "cache"), FileIO(path, "a+") as file:
            file.seek(0)
            content = file.readall()
            whole = cache._load(content)
            cache._file = file
            if whole < len(content):
                file.truncate(whole)
            if not whole:
                cache._write(_HEADING)
            elif not content[:whole].endswith(b"\n"):
                cache._write(b"\n")
            try:
                yield cache
            finally:
                if cache._has_failed and cache._started is None:
                    cache._write(_line(_FailureLine()))
                cache.sync()

    def _load(self, content: bytes) -> int:
        """Take in a file's lines, and return how many of its bytes are whole."""
        if _HEADING.startswith(content):
            return len(content) if content == _HEADING else 0
        heading, *lines = content.split(b"\n")
        self._check_heading(heading)
        for number, line in enumerate(lines, 2):
            if line.strip() in (b"", heading.strip()):  # as where two caches were joined
                continue
            try:
                entry = _DECODER.decode(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                if number == len(lines) + 1:
                    return len(content) - len(line)
                raise InputError(
                    f"{self.path}, line {number} is damaged; delete that line, and its call is "
                    "made again"
                ) from None
            scorer = self.runs[-1].scorer if self.runs else ""
            if isinstance(entry, RunLine):
                self.runs.append(entry)
            elif isinstance(entry, _ItemsLine):
                self.item_lists[entry.items] = entry.keys
            elif isinstance(entry, _FailureLine):
                self.failed.add(scorer)
            else:
                key = entry.candidate, entry.item
                self.scores.setdefault(key, entry.score)
                self.scorers.setdefault(key, scorer)
                self.failed.discard(scorer)
        return len(content)

    def _check_heading(self, line: bytes) -> None:
        try:
            heading = msgspec.json.decode(line, type=_Heading)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            heading = None
        if heading is None or heading.format != FORMAT:
            raise InputError(f"{self.path} is not a cache of errbound select; name another file")
        if heading.version != VERSION:
            raise InputError(
                f"{self.path} has format version {heading.version}, and this errbound reads "
                f"version {VERSION}; upgrade errbound"
            )

    def scored_on(self, items: Collection[str]) -> set[str]:
        """Return the candidates that have a score on any of these items."""
        wanted = set(items)
        return {candidate for candidate, item in self.scores if item in wanted}

    def start_run(self, run: RunLine, items: tuple[str, ...]) -> None:
        """Name the run that adds the next scores. One that learns nothing leaves no line."""
        self._started = run, items

    def end_run(self) -> None:
        """Write down a run that reached its verdict with no call, unless it is a repeat."""
        if self._started is not None and self._started[0] not in self.runs:
            self._write_run()

    def _write_run(self) -> None:
        with self._lock:
            if self._started is None:
                return
            run, items = self._started
            if run.items not in self.item_lists:
                self._write(_line(_ItemsLine(run.items, items)))
                self.item_lists[run.items] = items
            if self.runs[-1:] != [run]:
                self._write(_line(run))
                self.runs.append(run)
            self._started = None

    def add(self, candidate: str, item: str, score: Value) -> None:
        if self._file is not None:
            self._write_run()
            self._write(_line(_ScoreLine(candidate, item, score)))
        self.scores[candidate, item] = score

    def note_failure(self) -> None:
        """Say that this run stops on a call that keeps failing, so that an edit is expected."""
        self._has_failed = True

    def rescued(self, keys: Mapping[str, str]) -> Path:
        """Write scores that are only in memory to a new file, under these candidates' keys."""
        assert self._started is not None
        run, items = self._started
        baseline = None if run.baseline is None else keys[run.baseline]
        run = msgspec.structs.replace(run, candidates=tuple(keys.values()), baseline=baseline)
        descriptor, name = tempfile.mkstemp(".jsonl", "errbound-cache-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(_HEADING + _line(_ItemsLine(run.items, items)) + _line(run))
            for (candidate, item), score in list(self.scores.items()):
                file.write(_line(_ScoreLine(keys[candidate], item, score)))
            if self._has_failed:
                file.write(_line(_FailureLine()))
        return Path(name)

    def sync(self) -> None:
        """Have the lines outlast a loss of power, as they already outlast this process."""
        if self._file is not None:
            os.fsync(self._file.fileno())

    def _write(self, line: bytes) -> None:
        if self._file is None:
            return
        with self._lock:
            end = self._file.seek(0, os.SEEK_END)
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._file.truncate(end)  # or a later line would follow half of this one
                raise InputError(
                    f"cannot write {self.path}: {error.strerror}; make room, and run it again"
                ) from None
