"""Digests of what candidates and items hold, by which a cache tells that one was edited.

Equal content has the same digest in every process. Where that cannot be told, the digests differ,
which costs a call and never serves a stale score.
"""

import copyreg
import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from errbound.errors import InputError

_DIGITS = 24


class Opaque(Exception):
    """An object whose content cannot be read, such as one that holds a connection."""


def content_digest(thing: Any) -> str:
    """Return a digest of any object's content, or raise `Opaque`."""
    try:
        text = json.dumps(_plain(thing))
    except InputError:
        raise
    except Exception as error:  # an object's own `__reduce__` may raise anything
        raise Opaque from error
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def numbered(digests: Iterable[str]) -> tuple[str, ...]:
    """Return a key for each digest. Equal things are numbered, so that each is called."""
    seen = Counter[str]()
    keys = []
    for digest in digests:
        keys.append(f"{digest}-{seen[digest]}" if seen[digest] else digest)
        seen[digest] += 1
    return tuple(keys)


def unnumbered(key: str) -> str:
    return key.partition("-")[0]


def _plain(thing: Any) -> Any:
    """Return the content as JSON's types. A list starts with the kind that it stands for."""
    if isinstance(thing, np.generic) and thing.dtype.kind in "biufU":
        thing = thing.item()
    if thing is None or isinstance(thing, str | int | float):
        return thing
    if isinstance(thing, bytes | bytearray):
        return ["bytes", hashlib.sha256(thing).hexdigest()]
    if isinstance(thing, list | tuple):
        return ["list", *map(_plain, thing)]
    if isinstance(thing, Mapping):
        return ["mapping", *sorted(json.dumps(_plain(pair)) for pair in thing.items())]
    if isinstance(thing, Set):
        return ["set", *sorted(json.dumps(_plain(member)) for member in thing)]
    if isinstance(thing, np.ndarray):
        cells = thing.tolist() if thing.dtype.hasobject else thing.tobytes()
        return ["array", str(thing.dtype), thing.shape, _plain(cells)]
    if isinstance(thing, os.PathLike):
        return ["path", os.fsdecode(thing), files_digest(Path(thing))]
    if isinstance(thing, ModuleType):
        return ["module", _name(thing)]
    if isinstance(thing, type):
        return ["class", _name(thing), _class_settings(thing)]
    if isinstance(thing, CodeType):
        return ["code", _plain([thing.co_code, thing.co_consts, thing.co_names])]
    if isinstance(thing, FunctionType):
        return ["function", _plain(_function_parts(thing))]
    return ["object", _plain(type(thing)), _plain(_pickled_parts(thing))]


def _name(thing: Any) -> str:
    return str(getattr(thing, "__qualname__", getattr(thing, "__name__", "")))


def _class_settings(kind: type) -> list[tuple[str, Any]]:
    """Return the public texts and numbers that a class holds for its instances."""
    return [
        (name, value)
        for base in kind.__mro__
        for name, value in vars(base).items()
        if not name.startswith("_") and isinstance(value, str | int | float)
    ]


def _function_parts(function: FunctionType) -> list[Any]:
    """Return a function's code and all that it closes over, and the global texts that it names."""
    code = function.__code__
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    named = [function.__globals__.get(name) for name in code.co_names]
    texts = [value for value in named if isinstance(value, str)]
    return [code, function.__defaults__, function.__kwdefaults__, enclosed, texts]


def _pickled_parts(thing: Any) -> Any:
    """Return what pickle would store. Its own bytes differ between equal objects."""
    reducer = copyreg.dispatch_table.get(type(thing))
    reduced: Any = reducer(thing) if reducer else thing.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    maker, arguments, *rest = reduced
    members = [list(part) for part in rest[1:3] if part is not None]
    return [_name(maker), arguments, rest[:1], members]


def files_digest(path: Path) -> str | None:
    """Return a digest of a file, or of all those in a folder, or None if the path names neither.

    A folder that holds the working directory, such as ".", is taken for a mere name.
    """
    if os.path.isfile(path):  # noqa: PTH113  It never raises, even for a long prompt.
        files = [path]
    elif os.path.isdir(path) and not Path.cwd().is_relative_to(path.resolve()):  # noqa: PTH112
        files = sorted(file for file in path.rglob("*") if file.is_file())
        files = [file for file in files if "__pycache__" not in file.parts]
    else:
        return None
    hasher = hashlib.sha256()
    for file in files:
        try:
            with file.open("rb") as stream:
                hasher.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}; check its rights") from None
        hasher.update(os.fsencode(file.relative_to(path).as_posix()))
    return hasher.hexdigest()
