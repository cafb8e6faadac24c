"""Digests of a function or a command, by which a cache tells that the way of scoring was edited.

A scorer also holds what changes as it runs, such as clients, counters and logs. So only its code
and its settings are read, and never all its content, as a candidate's is.
"""

import dis
import inspect
import os
import re
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from errbound.results.selection.content import content_digest, files_digest

_SCRIPTS = {".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".r", ".jl"}
_SETTINGS = {".json", ".yaml", ".yml", ".toml", ".ini", ".cfg"}
_MUTATORS = {"append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def command_digest(command: Sequence[str], with_settings: bool = True) -> str:
    """Return a digest of a command's words, and of the scripts and settings that they name."""
    endings = _SCRIPTS | _SETTINGS if with_settings else _SCRIPTS
    files = []
    for before, word in pairwise(["", *command]):
        path = Path(word.partition("=")[2] if word.startswith("-") else word)
        if before == "-m":
            module = word.replace(".", "/")
            files += [Path(f"{module}.py"), Path(module, "__main__.py")]
        elif path.suffix.lower() in endings or _is_script(path):
            files.append(path)
    return content_digest([command, [files_digest(file) for file in files]])


def _is_script(path: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113  It never raises, even for a long word.
        return False
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(2) == b"#!"
    return False


def function_digest(function: Any) -> str:
    """Return a digest of a function's code, of the user's code that it names, and of the settings.

    An attribute counts if any of that code names it. A variable or an attribute that the code
    changes is its state, and is left out.
    """
    reader = _Reader()
    names = None
    while names != reader.names:  # a method that was reached may name further attributes
        names = set(reader.names)
        reader.read(function)
    settings = [pair for pair in reader.settings if pair[0] not in reader.assigned]
    name = getattr(function, "__qualname__", type(function).__qualname__)  # of a library's own
    return content_digest([reader.codes or name, settings])


class _Reader:
    """Follows the names in a function's code, and runs none of it."""

    def __init__(self) -> None:
        self.names = {"__call__", "__init__", "__wrapped__"}
        self.assigned: set[str] = set()
        self.codes: list[CodeType] = []
        self.settings: list[tuple[str, Any]] = []

    def read(self, function: Any) -> None:
        self.codes = []
        self.settings = []
        seen = {}
        waiting = deque([("", function)])
        while waiting:
            name, thing = waiting.popleft()
            if _is_setting(thing):
                self.settings.append((name, thing))
            elif id(thing) not in seen and name not in self.assigned:
                seen[id(thing)] = thing
                waiting.extend(self._parts(name, thing))

    def _parts(self, name: str, thing: Any) -> list[tuple[str, Any]]:
        if isinstance(thing, partial):
            return [(name, thing.func), *_arguments(thing.args, thing.keywords)]
        if isinstance(thing, MethodType):
            return [(name, thing.__func__), ("", thing.__self__)]
        if isinstance(thing, FunctionType):
            return self._function_parts(thing)
        if isinstance(thing, staticmethod | classmethod):
            return [(name, thing.__func__)]
        if isinstance(thing, property):
            return [(name, thing.fget)]
        if isinstance(thing, dict | list):
            if not _holds_text(thing):  # numbers alone are often counts
                return []
            keys = filter(_is_setting, thing) if isinstance(thing, dict) else range(len(thing))
            return [(f"{name}[{key!r}]", thing[key]) for key in sorted(keys, key=str)]
        if isinstance(thing, ModuleType) and not _is_users(vars(thing).get("__file__")):
            return []
        named = sorted(self.names & _attribute_names(thing))
        attributes = [(key, inspect.getattr_static(thing, key, None)) for key in named]
        return [(key, attribute) for key, attribute in attributes if attribute is not None]

    def _function_parts(self, function: FunctionType) -> list[tuple[str, Any]]:
        code = function.__code__
        parts = [("", function.__wrapped__)] if hasattr(function, "__wrapped__") else []
        if not _is_users(code.co_filename):
            return parts
        self.codes.append(code)
        names = {name for part in _nested(code) for name in part.co_names}
        self.names |= names
        self.assigned.update(_changed_by(code))
        parts += _arguments(function.__defaults__ or (), function.__kwdefaults__ or {})
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that has no value yet
                parts.append((name, cell.cell_contents))
        named = sorted(names.intersection(function.__globals__))
        return parts + [(name, function.__globals__[name]) for name in named]


def _attribute_names(thing: Any) -> set[str]:
    """Return the names that an object or its classes define, without running its code."""
    owners = [*type(thing).__mro__, *(thing.__mro__ if isinstance(thing, type) else ())]
    names = {name for owner in owners for name in vars(owner)}
    with suppress(AttributeError, TypeError):  # it has no dictionary of its own
        names.update(object.__getattribute__(thing, "__dict__"))
    return names


def _arguments(places: Sequence[Any], keywords: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(f"argument {key}", value) for key, value in [*enumerate(places), *keywords.items()]]


def _changed_by(code: CodeType) -> Iterator[str]:
    """Yield the names of the outer variables and the attributes that some code changes."""
    for part in _nested(code):
        for before, step in pairwise(dis.get_instructions(part)):
            is_outer = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
            is_attribute = step.opname == "STORE_ATTR" and code.co_name != "__init__"
            if is_outer or is_attribute or step.opname == "STORE_GLOBAL":
                yield step.argval
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _MUTATORS:
                yield str(before.argval)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_setting(thing: Any) -> bool:
    if isinstance(thing, tuple | frozenset):
        return all(map(_is_setting, thing))
    return thing is None or isinstance(thing, str | bytes | int | float | re.Pattern)


def _holds_text(thing: Any, depth: int = 3) -> bool:
    if not depth or not isinstance(thing, dict | list):
        return isinstance(thing, str)
    values = thing.values() if isinstance(thing, dict) else thing
    return any(_holds_text(value, depth - 1) for value in values)


def _is_users(file: str | None) -> bool:
    """Tell whether code is from neither the standard library nor an installed package."""
    if file is None or file.startswith(("<frozen", _STANDARD_LIBRARY)):
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
