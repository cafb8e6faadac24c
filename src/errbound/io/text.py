"""From bytes to text, for every reader: encodings, line ends and the longest line.

Decoding is strict, so a line that does not fit the encoding is refused.
"""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from errbound.errors import InputError
from errbound.io import limits
from errbound.io.content import Content
from errbound.io.encodings import Remembered, name_encoding
from errbound.wording import quoted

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
    chunks = filter(None, chunks)
    start = next(chunks, b"")
    try:
        b"0000".decode("utf-8" if encoding is None else encoding, "ignore")
    except (LookupError, ValueError):
        raise InputError(
            f"there is no encoding {quoted(encoding)}; name one such as utf-8 or cp1250"
        ) from None
    for magic, kind in _FOREIGN.items():
        if start.startswith(magic):
            raise InputError(f"{path} is not a text file but {kind}; unpack it, or save it as text")
    text = _as_utf8(path, chain([start] if start else [], chunks), guesses, encoding)
    before = 0  # the number of lines so far
    for block in _whole_lines(path, text, longest or limits.LINE_BYTES):
        if b"\0" in block:
            line = before + block.count(b"\n", 0, block.index(b"\0")) + 1
            raise InputError(f"{path} is not a text file: line {line:,} has a NUL byte; resave it")
        if not block.isascii():
            try:
                block.decode()
            except UnicodeDecodeError as error:
                line = before + block.count(b"\n", 0, error.start) + 1
                raise InputError(
                    f"{path}, line {line:,} is not in the file's encoding; mend the line, or name "
                    "the encoding with --encoding"
                ) from None
            # Files that were joined keep a byte order mark at the start of each part.
            block = block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        yield block
        before += count(block, b"\n")


def count(block: bytes, octet: bytes) -> int:
    """Count one byte, several times faster than `bytes.count` where it is common."""
    if len(block) < 2**20:
        return block.count(octet)
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(octet)))


def _as_utf8(
    path: Path, chunks: Iterator[bytes], guesses: list[str], declared: str | None
) -> Iterator[bytes]:
    """Plain ASCII reads alike in every candidate, so chardet is asked where it ends."""
    remembered = isinstance(declared, Remembered)
    for chunk in chunks:
        ask = b"\x1b" in chunk if remembered else declared is not None  # ISO 2022 has 7 bits
        if ask or not chunk.isascii() or b"\0" in chunk:
            break
        yield chunk
    else:
        return
    name, guess = name_encoding(chunk, declared)
    if guess and guess not in guesses:
        guesses.append(guess)
    try:  # a byte that does not decode becomes one that `to_blocks` refuses, with its line
        for text in codecs.iterdecode(chain([chunk], chunks), name, "surrogateescape"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError:
        raise InputError(
            f"{path} is cut short, or is not {name} text; get a fresh copy, or pass --encoding"
        ) from None


def _whole_lines(path: Path, chunks: Iterable[bytes], longest: int) -> Iterator[bytes]:
    rest: list[bytes | memoryview] = []
    held = 0  # bytes in `rest`
    after_return = False  # so that a leading line feed ends no further line
    for chunk in filter(None, chunks):
        ends_in_return = chunk.endswith(b"\r")
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = ends_in_return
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
            rest = []
            held = 0
        rest.append(chunk[end:])
        held += len(chunk) - end
    last = b"".join(rest).removesuffix(b"\x1a")
    if last:  # DOS marks the end of a file so
        yield last
