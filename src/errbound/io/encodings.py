"""Naming a text's encoding.

chardet does it, among the few that people's programs save by default: given them all, it garbles
short files.
"""

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # chardet's names for text with a byte order mark
_UNMARKED = ("utf-16-le", "utf-16-be")


class Remembered(str):
    """The encoding of a model's training file. For a later file it is only a candidate."""


def name_encoding(chunk: bytes, given: str | None) -> tuple[str, str | None]:
    """Return the encoding of text that starts with `chunk`, and the guess to tell of, if any."""
    import chardet
    from chardet.registry import lookup_encoding

    # A remembered encoding stands in for Windows-1252, from which few bytes could not tell it.
    remembered = lookup_encoding(given) if isinstance(given, Remembered) else None
    legacy = remembered if remembered and not remembered.startswith(("utf", "ascii")) else "cp1252"
    detected = chardet.detect(
        chunk,
        max_bytes=len(chunk),
        include_encodings=["utf-8", *_MARKED, *_UNMARKED, legacy],
        no_match_encoding=legacy,
        compat_names=False,
    )
    name = detected["encoding"] or "utf-8"
    if given is not None and name not in _MARKED and remembered in (None, name):
        return given, None
    if name in _UNMARKED:
        return name, "read as UTF-16 (--encoding)"
    if name == "cp1252":
        return name, "not UTF-8, so read as Windows-1252 (--encoding)"
    return name, None
