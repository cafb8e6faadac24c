"""The container of a model file: a zip of one JSON manifest, NumPy arrays and other parts."""

import io
import json
import math
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from errbound.arrays import Array
from errbound.errors import InputError
from errbound.io import limits, zipped
from errbound.io.content import Content
from errbound.io.files import replacing

FORMAT = "errbound model"
VERSION = 1
_MANIFEST = "manifest.json"


class Archive(NamedTuple):
    """The content of a model file."""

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
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            add(f"arrays/{number}.npy", buffer.getvalue())
        for name, data in archive.parts.items():
            add(name, data)


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is a cut or damaged model file ({cause}); copy it again or refit")


def read_archive(path: Path, maker: str = "fit") -> Archive:
    content = Content(path)
    foreign = InputError(
        f"{path} is not an errbound model file; `errbound {maker} --out` makes one"
    )
    if not looks_like_archive(content.start(2)):
        raise foreign
    try:
        file = content.unpacked()
        with zipped.ZipFile(file) as bundle:
            if _MANIFEST not in bundle.namelist():
                raise foreign
            _require_room(path, zipped.unpacked_size(bundle), file.stat().st_size)
            manifest = json.loads(zipped.read_entry(bundle, _MANIFEST))
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise foreign
            if manifest.get("version") != VERSION:
                raise InputError(
                    f"{path} has format version {manifest.get('version')!r}, and this errbound "
                    f"reads version {VERSION}; upgrade errbound"
                )
            names = [name for name in bundle.namelist() if name != _MANIFEST]
            parts = {name: zipped.read_entry(bundle, name) for name in names}
        count = sum(name.startswith("arrays/") for name in parts)
        arrays = [_array(parts.pop(f"arrays/{number}.npy")) for number in range(count)]
    except InputError:
        raise
    except (*zipped.DAMAGE, SyntaxError, TokenError) as error:  # two more from an array's header
        raise damaged(path, error) from None
    return Archive(manifest, arrays, parts)


def _require_room(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > limits.MODEL_BYTES:
        raise InputError(f"{path} unpacks to over the limit of {limits.size(limits.MODEL_BYTES)}")
    if limits.swells(unpacked, packed):
        raise InputError(f"{path} {limits.swelling()}, as no model does; get a fresh copy")


def _array(data: bytes) -> Array:
    """Read an array of numbers, believing its header no further than its bytes go."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran or dtype.kind not in "if":
        raise ValueError("an array is not of plain numbers")
    values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape).astype(dtype.newbyteorder("="))
