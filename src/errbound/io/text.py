"""From a file's bytes to text."""

import codecs
import gzip
import zlib
from pathlib import Path

from errbound.errors import InputError
from errbound.io.files import read_bytes


def read_text(path: Path) -> tuple[str, list[str]]:
    """Return the text with every line ending in "\\n", and what was guessed about it.

    A byte order mark decides the encoding, then strict UTF-8, then Windows-1252. Detectors
    garble short files, so there is none.
    """
    data, guesses = read_bytes(path), []
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{path} is a cut or damaged gzip file; get a fresh copy") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        try:
            text, guesses = data.decode("cp1252"), ["not UTF-8, so read as Windows-1252"]
        except UnicodeDecodeError:
            text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not a text file; save the table as CSV or TSV, in UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n"), guesses
