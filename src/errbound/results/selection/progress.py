"""Counting a selection's calls, and showing them on stderr while it runs."""

import sys
import threading
import time
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

from errbound.errors import Notice
from errbound.results.selection.race import Call
from errbound.wording import counted, printable

_REDRAWN_EVERY = 0.2  # seconds
_LOGGED_EVERY = 30.0


class Meter:
    """A terminal or a notebook gets one line that is redrawn, and a log a new one now and then."""

    def __init__(self, shown: bool | None, items: int) -> None:
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._redraws = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = self._redraws if shown is None else shown
        self._items = items
        self._lock = threading.RLock()
        self._due = 0.0
        self._width = 0  # of the line that stands
        self._candidates = 0
        self._reached = 0
        self._waiting = 0
        self.calls = 0

    def start_look(self, calls: Sequence[Call], missing: int) -> None:
        self._candidates = len({candidate for candidate, _ in calls})
        self._reached += len(calls) // self._candidates
        self._waiting = missing
        if missing:
            self._draw()

    def count_call(self) -> None:
        with self._lock:
            self.calls += 1
            self._waiting -= 1
            self._draw()

    def notify(self, notices: Iterable[str]) -> None:
        """Tell notices at once, so that the user can stop before paying."""
        for notice in notices:
            if self._shown:
                self.relay(f"Notice: {notice}")
            else:
                warnings.warn(notice, Notice, stacklevel=3)

    def say(self, line: str) -> None:
        if self._shown:
            self.relay(line)

    def relay(self, line: str) -> None:
        """Write a line, even if no progress is shown."""
        with self._lock:
            self.close()
            self._write(f"{printable(line)}\n")

    def close(self) -> None:
        if self._width:
            self._write(f"\r{' ' * self._width}\r")
            self._width = 0

    def _draw(self) -> None:
        if not self._shown or time.monotonic() < self._due:
            return
        line = (
            f"Scoring {counted(self._candidates, 'candidate')} up to item {self._reached:,} of "
            f"{self._items:,}: {counted(self.calls, 'call')} made, {self._waiting:,} due."
        )
        if self._redraws:
            self._write(f"\r{line:<{self._width}}")
            self._width = max(self._width, len(line))
        else:
            self._write(f"{line}\n")
        self._due = time.monotonic() + (_REDRAWN_EVERY if self._redraws else _LOGGED_EVERY)

    def _write(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):  # a closed stderr costs no call
            sys.stderr.write(text)
            sys.stderr.flush()
