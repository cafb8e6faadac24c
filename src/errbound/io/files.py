"""Opening files with errors that a person can act on, and writing them all or nothing."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from errbound.errors import InputError

PathLike = str | os.PathLike[str]
_OPEN_FILES = Path("/proc/self/fd")
_MOST_LINKS = 40


def is_stdout(path: Path | None) -> bool:
    """Tell whether an output is named -, /dev/stdout or the like."""
    return path is not None and _descriptor(path) == 1


def is_stream(path: Path) -> bool:
    """Tell a device, a pipe or an open file, which must be written to and never replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def require_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Find out before the work starts whether its result can be kept."""
    import tempfile

    with _explained(path):
        number = _descriptor(path)
        if number is not None:
            status = os.fstat(number)
            if stat.S_ISREG(status.st_mode) and any(_is_same(status, s) for s in inputs):
                raise InputError(f"{path} leads to an input of this command; name another output")
            return
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder; name a file")
        if path.exists() and any(_is_same(path.stat(), source) for source in inputs):
            raise InputError(f"{path} is an input of this command; name another output")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only; name another output")
        if not is_stream(path):
            tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on disk.

    A stream is written to where it stands, so that a log which stdout is added to keeps its past.
    """
    if is_stdout(path):  # whose faults the caller meets as it does those of `print`
        sys.stdout.flush()
        with io.BufferedWriter(_Onward(sys.stdout.buffer)) as onward:
            yield onward
        return
    with _explained(path):
        if is_stream(path):
            number = _descriptor(path)
            stream = path.open("wb") if number is None else os.fdopen(os.dup(number), "wb")
            with stream, io.BufferedWriter(_Onward(stream)) as onward:
                yield onward
            return
        target = Path(os.path.realpath(path))  # so that a link survives
        draft = target.with_name(f".errbound-{os.urandom(6).hex()}.tmp")
        try:
            with _unnamed(target.parent) or draft.open("xb") as file:
                named = draft.exists()
                if target.exists():
                    mode = stat.S_IMODE(target.stat().st_mode)
                    if named:
                        draft.chmod(mode)
                    else:
                        os.fchmod(file.fileno(), mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
                if not named:
                    _link_as(file, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


class _Onward(io.RawIOBase):
    """A stream that cannot seek. A zip file would go back to patch, which appending forbids."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        written = self._stream.write(data)
        self._stream.flush()
        return written


def _descriptor(path: Path) -> int | None:
    """Return the number of the open file that `path` stands for. Opening it anew would wipe it."""
    if str(path) == "-":
        return 1
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not os.path.islink(path):  # noqa: PTH114  It never raises.
            break
        path = path.parent / path.readlink()
    return None


def _unnamed(folder: Path) -> BinaryIO | None:
    """Open a file that not even a kill leaves behind, where the system has such files."""
    if not hasattr(os, "O_TMPFILE") or not _OPEN_FILES.is_dir():
        return None
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    except OSError:
        return None


def _link_as(file: BinaryIO, path: Path) -> None:
    """Give an unnamed file a name."""
    import shutil

    folder = os.open(_OPEN_FILES, os.O_RDONLY)  # with which Python follows the link in it
    try:
        os.link(str(file.fileno()), path, src_dir_fd=folder)
    except OSError:  # a sandbox may forbid it
        file.seek(0)
        with path.open("xb") as copy:
            os.fchmod(copy.fileno(), stat.S_IMODE(os.fstat(file.fileno()).st_mode))
            shutil.copyfileobj(file, copy)
            copy.flush()
            os.fsync(copy.fileno())
    finally:
        os.close(folder)


def _is_same(status: os.stat_result, source: Path) -> bool:
    try:
        return os.path.samestat(status, os.fstat(0) if str(source) == "-" else source.stat())
    except OSError:
        return False


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None
