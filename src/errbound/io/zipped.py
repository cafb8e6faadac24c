"""Opening a zip file without letting it swell past the limits."""

import lzma
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content, zstd

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

ZipFile = zipfile.ZipFile  # one that reads Zstandard, which is Inspect's default

# All that the zipfile module raises at a damaged file.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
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
    path = content.path
    file = content.unpacked()
    try:
        with zipfile.ZipFile(file) as bundle:
            if limits.swells(unpacked_size(bundle), file.stat().st_size):
                raise InputError(f"{path} {limits.swelling()}; if it is real data, save it as CSV")
            yield bundle
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(
            f"{path} cannot be unpacked here ({error}); zip it in the usual way"
        ) from None
    except DAMAGE as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} is cut or damaged ({cause}); get a fresh copy") from None
