"""A monitor's saved state, which one run at a time may hold."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.graded import Count
from errbound.io.files import replacing
from errbound.io.text import read_document
from errbound.results.files.batches import SeenBatch

Ticks = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class MonitorState(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: Literal["errbound monitor"]
    version: Literal[1]
    options: dict[str, Any]  # that may not change on resuming
    rows: Count
    digest: str
    certificate: dict[str, Any]
    batches: tuple[
        SeenBatch, ...
    ] = ()  # one for the first run and its resumptions, one an --append
    marks: tuple[tuple[Count, Ticks], ...] = ()  # of `RecentRows`


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs from the state. The system frees the lock however this process ends."""
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))  # the state itself is replaced, so cannot bear the lock
    lock = FileLock(target.with_name(f".{target.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by another monitor; let that one end, or name another state"
        ) from None
    except OSError as error:
        raise InputError(f"cannot lock {path}: {error.strerror}; choose another place") from None
    try:
        yield
    finally:
        lock.release()


def read_state(path: Path) -> MonitorState | None:
    if not path.exists():
        return None
    try:
        return msgspec.json.decode(read_document(path), type=MonitorState)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise not_a_state(path, error) from None


def has_unit_range(path: Path) -> bool:
    """Tell whether a state was started on the range 0 to 1, with no check for an amount."""
    state = read_state(path)
    if state is None or state.options.get("range") != [0, 1]:
        return False
    return evidence_of(Certificate.from_dict(state.certificate)).assumed_range is msgspec.UNSET


def not_a_state(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} is not a monitor's state ({cause}); restore it, or name another file"
    )


def write_state(path: Path, state: MonitorState) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode(state) + b"\n")
