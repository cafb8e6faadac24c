"""A monitor's saved state, which one run at a time may hold, and the batches that it knows again.

Values that are varied enough cannot recur by chance, so such a batch is known by its opening
alone, even if it has grown, been cut or been saved in another format. A batch of few distinct
values, such as a day with no errors, can recur. It is known only by all its rows and columns.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.graded import Count
from errbound.io.files import replacing
from errbound.io.text import read_document

Ticks = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_VARIED_BITS = 32
_DIGITS = 16


class SeenBatch(msgspec.Struct, frozen=True, omit_defaults=True):
    """`digests` are of the values and items up to rows 1, 2, 4 and so on, and up to a last row."""

    taken: Count  # by the monitor
    digests: dict[int, str]
    varied: bool = False  # the last row ends its opening, and not the batch
    whole: str | None = None  # of every column, if it is not varied and they were read

    @classmethod
    def of_digest(cls, rows: int, digest: str) -> "SeenBatch":
        """Stand for rows of which a state holds nothing but the digest."""
        return cls(rows, {rows: digest.removeprefix("sha256:")[:_DIGITS]})


class MonitorState(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: Literal["errbound monitor"]
    version: Literal[1]
    options: dict[str, Any]  # that may not change on resuming
    rows: Count
    digest: str
    certificate: dict[str, Any]
    # One for the first run and its resumptions, and one for each --append.
    batches: tuple[SeenBatch, ...] = ()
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


def has_unit_range(state: MonitorState | None) -> bool:
    """Tell whether a state was started on the range 0 to 1, with no check for an amount."""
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


class Repeat(NamedTuple):
    batch: SeenBatch
    certain: bool


class Recogniser:
    """Reads one batch, and holds the `earlier` ones that it may still turn out to repeat."""

    def __init__(self, earlier: Iterable[SeenBatch], named: bool) -> None:
        self.suspects = [batch for batch in earlier if batch.digests]
        self._named = named
        self.repeat: Repeat | None = None
        self._rows = 0
        self._digests: dict[int, str] = {}
        self._varied = False
        self._keys = hashlib.sha256()
        self._whole = hashlib.sha256()
        self._has_whole = False
        self._runs: set[tuple[float, int]] = set()  # each a value, and how often it came in a row
        self._value = 0.0
        self._length = 0
        self._due = {row for batch in self.suspects for row in batch.digests}
        self._ended_at = 0  # the row at which an earlier batch matched to its end

    @property
    def needs_rows(self) -> bool:
        """Whether more rows would tell it anything."""
        return bool(self.suspects) or not self._varied

    def read(self, values: Sequence[float], keys: Sequence[str], whole: Sequence[str] = ()) -> None:
        """Take rows: their values, their text in the digest, and the text of all their cells."""
        self._has_whole = bool(whole)
        for place, value in enumerate(values):
            if not self.needs_rows:
                return
            self._rows += 1
            self._keys.update(keys[place].encode())
            self._whole.update(whole[place].encode() if whole else b"")
            if not self._varied:
                self._varied = self._is_varied(value)
                if self._varied or self._rows.bit_count() == 1:
                    self._digests[self._rows] = self._digest()
            if self._rows in self._due:
                self._compare()

    def end(self) -> None:
        """Take note that no more rows will come."""
        self.suspects = []
        if self.repeat and self._ended_at == self._rows:
            self.repeat = self.repeat._replace(certain=True)

    def batch(self, taken: int) -> SeenBatch:
        if self._varied:
            return SeenBatch(taken, self._digests, varied=True)
        whole = self._whole.hexdigest()[:_DIGITS] if self._has_whole else None
        return SeenBatch(taken, self._digests | {self._rows: self._digest()}, whole=whole)

    @property
    def in_doubt(self) -> bool:
        """Whether the rows so far may yet prove to be a repeat."""
        return bool(self.suspects) or (self.repeat is not None and self._ended_at == self._rows)

    def _digest(self) -> str:
        return self._keys.hexdigest()[:_DIGITS]

    def _is_varied(self, value: float) -> bool:
        """Add up, roughly, the bits that it takes to write each distinct run of equal values."""
        if value == self._value or not self._length:
            self._value = value
            self._length += 1
            return False
        self._runs.add((self._value, self._length))
        self._value = value
        self._length = 1
        return sum(1 + length.bit_length() for _, length in self._runs) >= _VARIED_BITS

    def _compare(self) -> None:
        row = self._rows
        digest = self._digest()
        alike = [batch for batch in self.suspects if batch.digests.get(row, digest) == digest]
        self.suspects = [batch for batch in alike if max(batch.digests) > row]
        for batch in (batch for batch in alike if max(batch.digests) == row):
            known = batch.whole in (None, self._whole.hexdigest()[:_DIGITS])
            if known and not (self.repeat and self.repeat.certain):
                self.repeat = Repeat(batch, self._varied or self._named)
                self._ended_at = row
