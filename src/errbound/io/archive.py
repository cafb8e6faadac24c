"""The container of a model file: a zip of one JSON manifest, NumPy arrays and other parts."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array
from errbound.errors import InputError
from errbound.io.files import read_bytes, replacing

FORMAT, VERSION = "errbound model", 1
_MANIFEST = "manifest.json"
_MOST_UNPACKED = 8 * 2**30


class Archive(NamedTuple):
    manifest: dict[str, Any]
    arrays: Sequence[Array]
    parts: Mapping[str, bytes]


def looks_like_archive(data: bytes) -> bool:
    return data.startswith(b"PK")


def write_archive(path: Path, archive: Archive) -> None:
    manifest = {"format": FORMAT, "version": VERSION, **archive.manifest}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as bundle:

        def add(name: str, data: bytes) -> None:
            bundle.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)

        add(_MANIFEST, json.dumps(manifest, allow_nan=False).encode())
        for number, array in enumerate(archive.arrays):
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            add(f"arrays/{number}.npy", buffer.getvalue())
        for name, data in archive.parts.items():
            add(name, data)


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is a cut or damaged model file ({cause}); copy it again or refit")


def read_archive(path: Path, maker: str = "fit") -> Archive:
    data = read_bytes(path)
    foreign = InputError(
        f"{path} is not an errbound model file; `errbound {maker} --out` makes one"
    )
    if not looks_like_archive(data):
        raise foreign
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as bundle:
            if _MANIFEST not in bundle.namelist():
                raise foreign
            if sum(entry.file_size for entry in bundle.infolist()) > _MOST_UNPACKED:
                raise ValueError("it unpacks to more than 8 GiB")
            manifest = json.loads(bundle.read(_MANIFEST))
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise foreign
            if manifest.get("version") != VERSION:
                raise InputError(
                    f"{path} has format version {manifest.get('version')!r}, and this errbound "
                    f"reads version {VERSION}; upgrade errbound"
                )
            parts = {name: bundle.read(name) for name in bundle.namelist() if name != _MANIFEST}
        count = sum(name.startswith("arrays/") for name in parts)
        arrays = [_array(parts.pop(f"arrays/{number}.npy")) for number in range(count)]
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        KeyError,
        RuntimeError,
        ValueError,
    ) as error:
        raise damaged(path, error) from None
    return Archive(manifest, arrays, parts)


def _array(data: bytes) -> Array:
    """Read an array of numbers, believing its header no further than its bytes go."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran or dtype.kind not in "if":
        raise ValueError("an array is not of plain numbers")
    values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape).astype(dtype.newbyteorder("="))
