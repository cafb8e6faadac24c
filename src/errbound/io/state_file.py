"""A file of JSON that carries work from one run to the next. One run at a time may hold it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from errbound.errors import InputError
from errbound.io.files import is_stream, replacing, require_writable
from errbound.io.text import read_document

State = TypeVar("State", bound=msgspec.Struct)


def require_state_file(state: Path, source: Path | None) -> None:
    if is_stream(state) and not state.is_dir():
        raise InputError(f"a state is read as well as written, so cannot be {state}; name a file")
    require_writable(state, [source] if source else [])


@contextmanager
def locked(
    path: Path, holder: str = "monitor", noun: str = "state", wait: float = 0
) -> Iterator[None]:
    """Keep other runs from the state, after waiting so many seconds for any that has it.

    The system frees the lock however this process ends.
    """
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))  # the state itself is replaced, so cannot bear the lock
    lock = FileLock(target.with_name(f".{target.name}.lock"), timeout=wait)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by another {holder}; let that one end, or name another {noun}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot lock {path}: {error.strerror}; choose another place") from None
    try:
        yield
    finally:
        lock.release()


def load_state(path: Path, kind: type[State]) -> State | None:
    if not path.exists():
        return None
    try:
        return msgspec.json.decode(read_document(path), type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise not_a_state(path, error) from None


def save_state(path: Path, state: msgspec.Struct) -> None:
    """Replace the file at once, so that a kill leaves the old state or the new one."""
    with replacing(path) as file:
        file.write(msgspec.json.encode(state) + b"\n")


def not_a_state(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} is not a monitor's state ({cause}); restore it, or name another file"
    )


def require_same_options(path: Path | None, saved: dict[str, Any], given: dict[str, Any]) -> None:
    for name, value in given.items():
        if saved.get(name) != value:
            raise InputError(
                f"{path} was started with {name} = {saved.get(name)!r}; pass the same options, "
                "since changing them midway voids the claim"
            )


def require_batch_options(state: Path | None, append: bool, all_new: bool) -> None:
    if append and state is None:
        raise InputError("--append adds to a saved state; name it with --state")
    if all_new and not append:
        raise InputError("--all-new is about a batch that is appended; pass --append too")
