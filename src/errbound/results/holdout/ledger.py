"""The ledger of a hold-out: its plan, and every look that was taken.

It is a stored format, of one JSON object a line, and lines are only ever added. Each ends with a
hash of itself and of the line before, so an edit shows, and so does a merge of two branches. A look
is written down before the sealed results are counted, and its answer before that is shown.

No line depends on the sealed results beyond the answer. Their digests, by which a repeated question
is known, could be searched, so they are in a file of their own that counts as sealed. Each names
the ledger's line that it belongs to, which also shows a ledger whose last lines were cut off.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec

from errbound.errors import InputError
from errbound.guarantee.evidence.sealed import Look, Looks
from errbound.io.files import replacing
from errbound.io.state_file import locked

FORMAT, VERSION = "errbound hold-out", 1
LEDGER = "ledger.jsonl"
OPEN = "open.csv"
SEALED = "sealed.csv"
OPEN_LINES = "open.jsonl"
SEALED_LINES = "sealed.jsonl"
DIGESTS = "sealed.digests"
FILES = (LEDGER, OPEN, SEALED, OPEN_LINES, SEALED_LINES, DIGESTS)
_WAIT_SECONDS = 120
_RESTORE = "restore the folder's latest true state, or make a hold-out from fresh items"

Form = Literal["values", "records", "pandas", "polars"]
Outcome = Literal["proven", "not proven", "opened"]


class Plan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The first line: all that was fixed when the hold-out was made."""

    format: str = FORMAT
    version: int = VERSION
    looks: Looks
    delta: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    seed: int
    item: str  # the column that names the items
    group: str | None  # the column that ties them together
    open_rows: int
    sealed_rows: int
    sealed_units: int
    sealed_digest: str
    delimiter: str = ","
    form: Form = "records"  # in which Python gave the items
    json_columns: tuple[str, ...] = ()  # whose cells were not text in Python
    unit_of_row: tuple[int, ...] = ()  # of the sealed rows, unless each is a unit
    inner_columns: tuple[str, ...] = ()  # copied out of other cells, and no part of an item
    lines_digest: str = ""  # of the sealed items as JSON lines, if they are kept so too

    @property
    def open_file(self) -> str:
        """The name of the file that has the open items as they were given."""
        return OPEN_LINES if self.lines_digest else OPEN

    @property
    def sealed_file(self) -> str:
        return SEALED_LINES if self.lines_digest else SEALED


class Asked(msgspec.Struct, frozen=True, tag="asked", tag_field="event"):
    look: int
    question: str  # in words
    level: float
    claim: str  # the digest of the evidence that "proven" would come with
    sliced: bool  # the claim is about whichever slices or classes the sealed items have


class Answered(msgspec.Struct, frozen=True, tag="answered", tag_field="event"):
    look: int
    answer: Outcome


@dataclass
class TakenLook:
    """One look. If it never ended, it has no answer, and is priced as one that was not proven."""

    asked: Asked
    answer: Outcome | None = None
    line_hash: str = ""  # of its answer


def digest_of(content: bytes) -> str:
    """Hash a text. Line endings are left out, as Git and editors change them."""
    return hashlib.sha256(content.replace(b"\r", b"")).hexdigest()


def is_holdout(folder: Path) -> bool:
    return (folder / LEDGER).is_file() and (folder / SEALED).is_file()


class HoldoutLedger:
    """A folder's ledger, read and checked. Only one that is `held` may be added to."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        _require_folder(folder)
        digests = self._read(DIGESTS).split()  # first, since it is written last
        lines = [line for line in self._read(LEDGER).splitlines() if line.strip()]
        self.entries: list[TakenLook] = []
        self._hashes: list[str] = []
        self.plan = self._read_plan(lines[0] if lines else b"")
        for line in lines[1:]:
            self._take(self._unchained(line, Asked | Answered))
        self._digests = self._checked_digests([word.decode(errors="replace") for word in digests])
        self.sealed_text = self._unedited(SEALED, self.plan.sealed_digest)
        self.sealed_as_given = self.sealed_text
        if self.plan.lines_digest:
            self.sealed_as_given = self._unedited(SEALED_LINES, self.plan.lines_digest)

    @classmethod
    @contextmanager
    def held(cls, folder: Path) -> Iterator[Self]:
        """Read the ledger, and keep every other look waiting meanwhile."""
        _require_folder(folder)
        with locked(folder / LEDGER, "look", "hold-out", _WAIT_SECONDS):
            yield cls(folder)

    @staticmethod
    def start(folder: Path, plan: Plan) -> None:
        line, line_hash = _chained(plan, "")
        with replacing(folder / DIGESTS) as file:
            file.write(f"{line_hash} -\n".encode())
        with replacing(folder / LEDGER) as file:
            file.write(line)

    @property
    def identity(self) -> str:
        return self._hashes[0]

    @property
    def is_retired(self) -> bool:
        return any(entry.answer == "opened" for entry in self.entries)

    @property
    def looks_left(self) -> int:
        return 0 if self.is_retired else max(self.plan.looks - len(self.entries), 0)

    @property
    def can_open(self) -> bool:
        """Whether it can be opened. `guarantee.evidence.sealed` says when that needs no look."""
        if self.looks_left:
            return True
        if self.is_retired or len(self.entries) > self.plan.looks:
            return False
        return self.plan.looks > 1 and not self.entries[0].asked.sliced

    def look(self, number: int | None = None) -> Look:
        """Return the place of a look, by default of the next."""
        earlier = self.entries if number is None else self.entries[: number - 1]
        answers = tuple(entry.answer == "proven" for entry in earlier)
        return Look(self.identity, self.plan.looks, answers)

    def entry_for(self, fingerprint: str) -> TakenLook | None:
        """Return the look that answered this question on these results, if any did."""
        for entry in self.entries:
            if self._digests.get(entry.line_hash) == _salted(fingerprint, entry):
                return entry
        return None

    def ask(self, asked: Asked) -> None:
        self._add(asked)

    def answer(self, outcome: Outcome, fingerprint: str) -> TakenLook:
        self._add(Answered(len(self.entries), outcome))
        entry = self.entries[-1]
        self._digests[entry.line_hash] = _salted(fingerprint, entry)
        self._append(DIGESTS, f"{entry.line_hash} {self._digests[entry.line_hash]}\n".encode())
        return entry

    def _add(self, event: Asked | Answered) -> None:
        line, line_hash = _chained(event, self._hashes[-1])
        self._append(LEDGER, line)
        self._hashes.append(line_hash)
        self._take(event)

    def _append(self, name: str, line: bytes) -> None:
        """Replace the file at once, so that a kill never leaves half a line."""
        content = self._read(name)
        ending = b"\r\n" if b"\r\n" in content else b"\n"
        with replacing(self.folder / name) as file:
            file.write(content.rstrip() + ending + line.rstrip() + ending)

    def _take(self, event: Asked | Answered) -> None:
        if isinstance(event, Asked):
            if event.look != len(self.entries) + 1 or self.is_retired:
                raise self._edited(len(self._hashes))
            self.entries.append(TakenLook(event))
            return
        if not self.entries or event.look != len(self.entries) or self.entries[-1].answer:
            raise self._edited(len(self._hashes))
        self.entries[-1].answer = event.answer
        self.entries[-1].line_hash = self._hashes[-1]

    def _read(self, name: str) -> bytes:
        path = self.folder / name
        try:
            return path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; {_RESTORE}") from None

    def _unedited(self, name: str, digest: str) -> bytes:
        content = self._read(name)
        if digest_of(content) != digest:
            raise InputError(f"{self.folder / name} was edited after it was sealed; {_RESTORE}")
        return content

    def _read_plan(self, line: bytes) -> Plan:
        try:
            version = msgspec.json.decode(line, type=dict[str, Any]).get("version")
        except (msgspec.DecodeError, UnicodeError):
            raise self._edited(1) from None
        if isinstance(version, int) and version > VERSION:
            raise InputError(
                f"{self.folder / LEDGER} has format version {version}, and this errbound reads "
                f"version {VERSION}; upgrade errbound"
            )
        plan: Plan = self._unchained(line, Plan)
        return plan

    def _unchained(self, line: bytes, kind: Any) -> Any:
        """Return what the next line holds, once its hash is found to follow from the last."""
        try:
            record = msgspec.json.decode(line, type=dict[str, Any])
            stated = record.pop("hash", None)
            event = msgspec.convert(record, kind)
        except (msgspec.DecodeError, UnicodeError):
            raise self._edited(len(self._hashes) + 1) from None
        if stated != _line_hash(record, self._hashes[-1] if self._hashes else ""):
            raise self._edited(len(self._hashes) + 1)
        self._hashes.append(stated)
        return event

    def _checked_digests(self, words: list[str]) -> dict[str, str]:
        digests = dict(zip(words[::2], words[1::2], strict=False))
        has_strays = not set(digests) <= set(self._hashes)
        if has_strays or 2 * len(digests) != len(words) or self.identity not in digests:
            raise InputError(
                f"{self.folder / LEDGER} and {DIGESTS} do not list the same looks: one was edited "
                f"or cut short, or two branches that each took looks were merged; {_RESTORE}"
            )
        return digests

    def _edited(self, line: int) -> InputError:
        return InputError(
            f"{self.folder / LEDGER}, line {line}: the ledger was edited, or two branches that "
            f"each took looks were merged; {_RESTORE}"
        )


def _require_folder(folder: Path) -> None:
    if not (folder / LEDGER).is_file():
        raise InputError(
            f"{folder} is no hold-out, as it has no {LEDGER}; name the folder that `errbound "
            "holdout create` made"
        )


def _line_hash(record: dict[str, Any], previous: str) -> str:
    return digest_of(previous.encode() + msgspec.json.encode(record, order="sorted"))[:32]


def _chained(event: msgspec.Struct, previous: str) -> tuple[bytes, str]:
    """Return an event's line, and its hash."""
    record = msgspec.to_builtins(event)
    line_hash = _line_hash(record, previous)
    return msgspec.json.encode({**record, "hash": line_hash}) + b"\n", line_hash


def _salted(fingerprint: str, entry: TakenLook) -> str:
    """Digests of different looks have nothing in common, even if their results do."""
    return digest_of(f"{entry.line_hash} {fingerprint}".encode())
