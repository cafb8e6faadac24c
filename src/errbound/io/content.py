"""The bytes of a file, a pipe or stdin, unpacked, and readable any number of times."""

import bz2
import gzip
import lzma
import os
import re
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from errbound.errors import InputError
from errbound.io import limits

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

STDIN = Path("-")
_CHUNK = 2**23
_PACKERS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
    "Zstandard": (rb"\x28\xb5\x2f\xfd", zstd.open),
}


def shown(path: Path) -> Path:
    """Return what messages call an input."""
    return Path("stdin") if path == STDIN else path


class Content:
    """An input. A pipe, which can be read only once, is first copied to a temporary file."""

    def __init__(self, path: Path) -> None:
        self.path = shown(path)
        self._file = path
        self._packer: str | None = None
        with self._explained():
            if path == STDIN:
                if sys.stdin is None or sys.stdin.isatty():
                    raise InputError("nothing is piped to stdin; pipe the data in, or name a file")
                self._file = self._copy(iter(lambda: sys.stdin.buffer.read(_CHUNK), b""))
            elif not path.is_file():
                with path.open("rb") as pipe:
                    self._file = self._copy(iter(lambda: pipe.read(_CHUNK), b""))
        start = self.start(10)
        for name, (magic, _) in _PACKERS.items():
            if re.match(magic, start):
                self._packer = name
                break
        if self._packer:
            self._refuse_early()

    def start(self, size: int) -> bytes:
        return next(self.chunks(size), b"")

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        return (chunk for chunk, _ in self._read(size or _CHUNK))

    def unpacked(self) -> Path:
        """Return a plain file with this content, which lasts as long as this object."""
        if self._packer:
            with self._explained():
                self._file = self._copy(self.chunks())
                self._packer = None
        return self._file

    def _read(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Yield each chunk with the ratio of unpacked to packed bytes so far."""
        with self._explained(), self._file.open("rb") as raw:
            file = _PACKERS[self._packer][1](raw) if self._packer else raw
            total = 0
            while chunk := file.read(size):
                total += len(chunk)
                if limits.swells(total, raw.tell()):
                    raise InputError(
                        f"{self.path} {limits.swelling()}; if it is real data, unpack it first"
                    )
                yield chunk, total / raw.tell()

    def _refuse_early(self) -> None:
        """Follow a file that swells from its first bytes, before anything is kept of it."""
        for _, ratio in self._read(2**23):
            if ratio < limits.PACKING_RATIO / 4:  # the unpacker reads ahead
                return

    def _copy(self, chunks: Iterable[bytes]) -> Path:
        handle, name = tempfile.mkstemp(prefix="errbound-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as file:
            file.writelines(chunks)
        return Path(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            cause = getattr(error, "strerror", None)
            if cause:
                raise InputError(f"cannot read {self.path}: {cause}; check the path") from None
            raise InputError(
                f"{self.path} is a cut or damaged {self._packer} file; get a fresh copy"
            ) from None
