"""The cache of paid calls: a file of JSON lines that is only ever added to.

The first line names the format and its version. Each run adds a line that describes it, and each
call a line with its score, in one write. So a kill can at worst tear the last line, which the next
run cuts off.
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


class _ScoreLine(msgspec.Struct, tag="score", tag_field="kind"):
    candidate: str
    item: str
    score: Value


_HEADING = msgspec.json.encode(_Heading(FORMAT, VERSION)) + b"\n"
_DECODER = msgspec.json.Decoder(RunLine | _ScoreLine)


class Cache:
    """The scores by candidate and item, in the order of their calls. Any thread may add one."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.scores: dict[tuple[str, str], Value] = {}
        self.runs: list[RunLine] = []
        self._file: FileIO | None = None
        self._lock = threading.Lock()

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
            if isinstance(entry, RunLine):
                self.runs.append(entry)
            else:
                self.scores.setdefault((entry.candidate, entry.item), entry.score)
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

    def add_run(self, run: RunLine) -> None:
        if run not in self.runs:
            self._write(msgspec.json.encode(run) + b"\n")
            self.runs.append(run)

    def add(self, candidate: str, item: str, score: Value) -> None:
        if self._file is not None:
            self._write(msgspec.json.encode(_ScoreLine(candidate, item, score)) + b"\n")
        self.scores[candidate, item] = score

    def rescued(self, keys: Mapping[str, str]) -> Path:
        """Write scores that are only in memory to a new file, under these candidates' keys."""
        descriptor, name = tempfile.mkstemp(".jsonl", "errbound-cache-")
        with os.fdopen(descriptor, "wb") as file:
            file.write(_HEADING)
            for (candidate, item), score in list(self.scores.items()):
                file.write(msgspec.json.encode(_ScoreLine(keys[candidate], item, score)) + b"\n")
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
