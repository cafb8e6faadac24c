"""Opening a zip file without letting it swell past the limits."""

import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content

# All that the zipfile module raises at a damaged file.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    OSError,
    KeyError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def unpacked_size(bundle: zipfile.ZipFile) -> int:
    """Return the size that the entries declare. `read_entry` never yields more."""
    return sum(entry.file_size for entry in bundle.infolist())


def read_entry(bundle: zipfile.ZipFile, name: str) -> bytes:
    """Read no more than the entry declares. A bare `read` would first unpack all that is there."""
    entry = bundle.getinfo(name)
    if entry.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):  # these ignore any limit
        raise ValueError("an entry is packed in an unusual way")
    with bundle.open(entry) as file:
        return file.read(entry.file_size + 1)


@contextmanager
def opened(content: Content) -> Iterator[zipfile.ZipFile]:
    path, file = content.path, content.unpacked()
    try:
        with zipfile.ZipFile(file) as bundle:
            if limits.swells(unpacked_size(bundle), file.stat().st_size):
                raise InputError(f"{path} {limits.swelling()}; if it is real data, save it as CSV")
            yield bundle
    except InputError:
        raise
    except DAMAGE as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} is cut or damaged ({cause}); get a fresh copy") from None
