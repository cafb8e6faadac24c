"""The spellings that one name or category takes on its way through files and data frames."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

Text = TypeVar("Text", bound=str | None)

WHOLE = re.compile(r"(-?\d+)\.0+")
_NUMBER = re.compile(r"(?:\+|(-))?0*([0-9]+)(?:\.([0-9]*)|,([0-9]{1,2}|[0-9]{4,}))?")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ t]00:00(:00(\.0+)?)?")
_ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# The words that pandas reads as a gap, even among other words.
READ_AS_GAPS = frozenset(["", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "none"])
# The words that `loosely` takes for another.
LOOSE_WORDS = (*_ANSWERS, "1", "0", *sorted(READ_AS_GAPS))


def canonical(text: str) -> str:
    """Undo what a trip through a data frame does to a name: 7 to 7.0, and true to True."""
    whole = WHOLE.fullmatch(text)
    if whole:
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text


def trimmed(text: str | None) -> str | None:
    """Return a text as a file's cell is read: trimmed, its accents composed, None if empty."""
    return canonical(unicodedata.normalize("NFC", (text or "").strip())) or None


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def folded(text: str) -> str:
    """Return what texts share if they differ only in case or spacing."""
    return tidy_name(text).casefold()


def name_words(name: str) -> list[str]:
    """Split a column's name into its words, in lower case.

    >>> name_words("metadata.userID"), name_words("Cost (USD)")
    (['metadata', 'user', 'id'], ['cost', 'usd'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def as_number(text: str) -> str | None:
    """Return the shortest spelling of a plain number, exactly."""
    match = _NUMBER.fullmatch(text) if len(text) <= 40 else None
    if match is None:
        return None
    return f"{match[1] or ''}{match[2]}.{match[3] or match[4] or ''}".rstrip("0").rstrip(".")


def loosely(text: str | None) -> str:
    """Return what spellings share: OSLO and Oslo, 007 and 7, yes and 1, NA and a gap.

    Certified models depend on this, so it is part of the file format.
    """
    text = folded(text or "")
    if text in READ_AS_GAPS:
        return ""
    day = _MIDNIGHT.fullmatch(text)
    if day:
        return day[1]
    return as_number(text) or _ANSWERS.get(text, text)


def respellings(
    texts: Iterable[Text], known: Iterable[Text], key: Callable[[Text], object]
) -> dict[Text, Text]:
    """Match each text that is not `known` to the known one with its `key`, if there is just one."""
    exact = set(known)
    unknown = [text for text in texts if text not in exact]
    if not unknown:
        return {}
    return matched(unknown, sole_spellings(exact, key), key)


def sole_spellings(known: Iterable[Text], key: Callable[[Text], object]) -> dict[object, Text]:
    """Return by its key each of some different texts that shares that key with no other."""
    alike: dict[object, list[Text]] = {}
    for text in known:
        alike.setdefault(key(text), []).append(text)
    return {shared: texts[0] for shared, texts in alike.items() if len(texts) == 1}


def matched(
    texts: Iterable[Text], spellings: Mapping[object, Text], key: Callable[[Text], object]
) -> dict[Text, Text]:
    """Match each text that can be matched to one of the `sole_spellings`."""
    keys = {text: key(text) for text in texts}
    return {text: spellings[shared] for text, shared in keys.items() if shared in spellings}


def other_names(name: str, as_text: bool = True) -> list[str]:
    """Return what else a column with no name is called: by pandas, and by our reader of files."""
    by_pandas = re.fullmatch(r"Unnamed: ([0-9]{1,9})", name)
    if by_pandas:
        return [f"column {int(by_pandas[1]) + 1}"]
    by_us = re.fullmatch(r"column ([0-9]{1,9})", name)
    if by_us is None:
        return []
    position = int(by_us[1]) - 1
    return [f"Unnamed: {position}" if as_text else str(position)]
