"""From bytes to text, for every reader: encodings, line ends and the longest line.

A byte order mark decides the encoding, then strict UTF-8, then Windows-1252. Detectors garble
short files, so there is none.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.wording import quoted

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_UNMARKED = {rb"([\t-~]\0){4}": "utf-16-le", rb"(\0[\t-~]){4}": "utf-16-be"}
_FOREIGN = {
    b"PK\x03\x04": "a zip archive",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "an Arrow file",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"\x1f\x8b": "packed with gzip",
}


def read_text(source: Path | Content, encoding: str | None = None) -> tuple[str, list[str]]:
    """Return the text with every line ending in "\\n", and what was guessed about it."""
    guesses: list[str] = []
    return "".join(block.decode() for block in read_blocks(source, guesses, encoding)), guesses


def read_document(source: Path | Content, encoding: str | None = None) -> bytes:
    """Return a JSON document as UTF-8. Its line, which may be all of it, can be longer."""
    content = source if isinstance(source, Content) else Content(source)
    return b"".join(to_blocks(content.path, content.chunks(), [], encoding, limits.DOCUMENT_BYTES))


def read_lines(
    source: Path | Content, guesses: list[str], encoding: str | None = None
) -> Iterator[tuple[int, str]]:
    """Yield each line's number and its text without the line end, holding little at a time."""
    blocks = read_blocks(source, guesses, encoding)
    return enumerate((line for block in blocks for line in block.decode().split("\n")[:-1]), 1)


def read_blocks(
    source: Path | Content, guesses: list[str], encoding: str | None = None
) -> Iterator[bytes]:
    """Yield whole lines as UTF-8, each ending in "\\n". `guesses` is added to on the way."""
    content = source if isinstance(source, Content) else Content(source)
    for block in to_blocks(content.path, content.chunks(), guesses, encoding):
        yield block if block.endswith(b"\n") else block + b"\n"


def to_blocks(
    path: Path,
    chunks: Iterable[bytes],
    guesses: list[str],
    encoding: str | None = None,
    longest: int | None = None,
) -> Iterator[bytes]:
    """Yield lines as soon as they are whole. A last line with no end comes alone, as it is."""
    chunks, start = iter(chunks), b""
    while len(start) < 8 and b"\n" not in start and (more := next(chunks, b"")):
        start += more
    if kind := next((kind for mark, kind in _FOREIGN.items() if start.startswith(mark)), None):
        raise InputError(f"{path} is not a text file but {kind}; unpack it, or save it as text")
    chunks, name = chain([start], chunks), _encoding(start, encoding, guesses)
    if name not in (None, "utf-8"):
        chunks = _transcoded(path, chunks, str(name))
    plain, before = True, 0  # whether all was ASCII so far, and how many lines that was
    for block in _whole_lines(path, chunks, longest or limits.LINE_BYTES):
        if b"\0" in block:
            line = before + block.count(b"\n", 0, block.index(b"\0")) + 1
            raise InputError(f"{path} is not a text file: line {line:,} has a NUL byte; resave it")
        if not block.isascii():
            if name is None and plain and _first_accent_is_not_utf8(block):
                name = _note(guesses, "not UTF-8, so read as Windows-1252 (--encoding)", "legacy")
            block, plain = _as_utf8(path, block, name == "legacy", before), False
        yield block
        before += count(block, b"\n")


def count(block: bytes, octet: bytes) -> int:
    """Count one byte, several times faster than `bytes.count` where it is common."""
    if len(block) < 2**20:
        return block.count(octet)
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(octet)))


def _encoding(start: bytes, declared: str | None, guesses: list[str]) -> str | None:
    if declared is not None:
        try:
            b"a\0\0\0".decode(declared, "ignore")
        except (LookupError, ValueError):
            raise InputError(
                f"there is no encoding {quoted(declared)}; name one such as utf-8 or cp1250"
            ) from None
    if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
        return marked
    if declared is not None:
        return codecs.lookup(declared).name
    for pattern, name in _UNMARKED.items():
        if re.match(pattern, start):
            return _note(guesses, "read as UTF-16 (--encoding)", name)
    return None


def _note(guesses: list[str], guess: str, name: str) -> str:
    if guess not in guesses:
        guesses.append(guess)
    return name


def _transcoded(path: Path, chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(name)()
    try:
        for chunk in chunks:
            yield decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError:
        raise InputError(
            f"{path} is cut short, or is not {name} text; get a fresh copy, or pass --encoding"
        ) from None


def _whole_lines(path: Path, chunks: Iterable[bytes], longest: int) -> Iterator[bytes]:
    rest: list[bytes | memoryview] = []
    held, split_end = 0, False
    for chunk in filter(None, chunks):
        chunk, split_end = chunk.removeprefix(b"\n") if split_end else chunk, chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = chunk.rfind(b"\n") + 1
        if held + (chunk.index(b"\n") if end else len(chunk)) > longest:
            raise InputError(
                f"{path} has a line longer than the limit of {limits.size(longest)}; check that "
                "it is the right file"
            )
        if end:
            yield b"".join([*rest, memoryview(chunk)[:end]])
            rest, held = [], 0
        rest.append(chunk[end:])
        held += len(chunk) - end
    if last := b"".join(rest).removesuffix(b"\x1a"):  # DOS marks the end of a file so
        yield last


def _first_accent_is_not_utf8(block: bytes) -> bool:
    """Look at one line only. A file that changes its encoding later is refused there."""
    try:
        block.decode()
    except UnicodeDecodeError as error:
        return block[: block.rfind(b"\n", 0, error.start) + 1].isascii()
    return False


def _as_utf8(path: Path, block: bytes, legacy: bool, before: int) -> bytes:
    try:
        text = block.decode("cp1252" if legacy else "utf-8")
    except UnicodeDecodeError as error:
        line = before + block.count(b"\n", 0, error.start) + 1
        fault = "neither UTF-8 nor Windows-1252" if legacy else "not UTF-8"
        raise InputError(
            f"{path}, line {line:,} is {fault}; mend the line, or name the encoding with --encoding"
        ) from None
    if legacy:
        return text.encode()
    # Files that were joined keep a byte order mark at the start of each part.
    return block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
