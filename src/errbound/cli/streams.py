"""The three standard streams: when they are closed or fail, and when a file is sent to stdout."""

import io
import os
import sys
from pathlib import Path
from typing import BinaryIO, TextIO

from errbound.errors import InputError


def prepare() -> None:
    """Fill the place of each closed stream, which the next file to be opened would take.

    A closed stdout still refuses what is written to it, so that no answer is lost in silence.
    """
    if sys.stdin is None:
        os.open(os.devnull, os.O_RDONLY)
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def abandon(stream: TextIO) -> None:
    """Keep Python from failing on a stream once more as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_aside(text: str) -> None:
    """Write to stderr. If that fails there is nowhere to say so, and the work goes on."""
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


class _Patient(io.TextIOBase):
    """A stdout that drops what is printed once its reader has gone."""

    def __init__(self, stdout: TextIO) -> None:
        self._stdout = stdout

    @property
    def buffer(self) -> BinaryIO:
        return self._stdout.buffer

    def fileno(self) -> int:
        return self._stdout.fileno()

    def isatty(self) -> bool:
        return self._stdout.isatty()

    def write(self, text: str) -> int:
        try:
            print(text, end="", file=self._stdout, flush=True)
        except BrokenPipeError:
            abandon(self._stdout)
        return len(text)


def outlast_reader() -> None:
    """Let the command go on if the reader of stdout leaves, since it has a file still to write."""
    stdout: object = sys.stdout
    if not isinstance(stdout, _Reserved):
        sys.stdout = _Patient(sys.stdout)


class _Reserved(io.TextIOBase):
    """A stdout whose bytes belong to one output, while what is printed goes to stderr."""

    def __init__(self, stdout: TextIO, owner: Path) -> None:
        self.buffer, self.owner = stdout.buffer, owner

    def write(self, text: str) -> int:
        write_aside(text)
        return len(text)


def reserve_stdout(out: Path) -> None:
    """Keep everything but the file `out` off stdout, until the command ends."""
    stdout: object = sys.stdout
    if not isinstance(stdout, _Reserved):
        sys.stdout = _Reserved(sys.stdout, out)
    elif stdout.owner != out:
        raise InputError(f"{stdout.owner} and {out} are both stdout; give one of them a file")
