"""Text as numbers: sentences of words, in documents."""

import hashlib
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from errbound.arrays import Ints
from errbound.errors import InputError
from errbound.wording import quoted

SYMBOLS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)
# These never enter a vocabulary. Readers of ARPA files take <UNK> for <unk>.
RESERVED = frozenset({*SYMBOLS, "<UNK>"})


@dataclass(frozen=True, eq=False)
class Corpus:
    """A text with its words numbered. It has at least one sentence, and none is empty."""

    types: tuple[str, ...]
    codes: Ints  # of each word, as a place in `types`
    lengths: Ints  # in words, of each sentence
    documents: Ints  # the number of each sentence's document, from 0
    fingerprints: Ints  # a hash of each sentence's words

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def document_count(self) -> int:
        return int(self.documents[-1]) + 1

    def vocabulary(self, min_count: int) -> tuple[str, ...]:
        """Return the three symbols, then the words seen often enough, in alphabetical order."""
        often = np.flatnonzero(np.bincount(self.codes) >= min_count).tolist()
        return (*SYMBOLS, *sorted({self.types[code] for code in often} - RESERVED))

    def stream(self, numbers: Mapping[str, int]) -> Ints:
        """Return the words' numbers, with START before each sentence and END after it."""
        known = np.array([numbers.get(word, UNKNOWN) for word in self.types])
        ends = np.cumsum(self.lengths + 2) - 1
        tokens = np.full(ends[-1] + 1, UNKNOWN, dtype=np.int64)
        tokens[ends] = END
        tokens[ends - self.lengths - 1] = START
        tokens[tokens == UNKNOWN] = known[self.codes]
        return tokens

    def digest(self) -> str:
        """Hash the words, the sentences and the documents, in their order."""
        hasher = hashlib.sha256(f"{len(self)} {' '.join(self.types)}\n".encode())
        for part in (self.lengths, self.documents, self.codes):
            hasher.update(part.astype("<i8").tobytes())
        return f"sha256:{hasher.hexdigest()}"


Text = Corpus | Iterable[str | Sequence[str]]


def word_numbers(vocabulary: Sequence[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(vocabulary) if word not in RESERVED}


def as_corpus(text: Text, name: str = "the text") -> Corpus:
    """Read sentences, each a line or a list of words. An empty one ends a document.

    Words are parted by white space. A leading <s> and a final </s> are taken as already marked.
    """
    if isinstance(text, Corpus):
        return text
    if isinstance(text, str | bytes | os.PathLike) or not isinstance(text, Iterable):
        raise InputError(
            f"{name} must be a list of sentences, not a {type(text).__name__}; "
            "pass text.splitlines() or an open file"
        )
    numbers: dict[str, int] = defaultdict(count().__next__)
    codes = array("i")
    lengths = array("q")
    documents = array("q")
    hashes = bytearray()
    document = 0
    for place, sentence in enumerate(text, 1):
        words = sentence.split() if isinstance(sentence, str) else _words(sentence, name, place)
        if words and words[0] == SYMBOLS[START]:
            del words[0]
        if words and words[-1] == SYMBOLS[END]:
            del words[-1]
        if not words:
            document = documents[-1] + 1 if documents else 0
            continue
        try:
            hashes += hashlib.blake2b(" ".join(words).encode(), digest_size=8).digest()
        except UnicodeEncodeError:
            raise InputError(f"{name}, sentence {place}: not valid Unicode; mend it") from None
        codes.extend(map(numbers.__getitem__, words))
        lengths.append(len(words))
        documents.append(document)
    if not lengths:
        raise InputError(f"{name} is empty: it has no words; give one sentence a line")
    fingerprints = np.frombuffer(hashes, "<i8").astype(np.int64)
    types = tuple(map(str, numbers))  # NumPy's strings could not be stored
    return Corpus(
        types, np.asarray(codes), np.asarray(lengths), np.asarray(documents), fingerprints
    )


def _words(sentence: object, name: str, place: int) -> list[str]:
    words = list(sentence) if isinstance(sentence, Iterable) else None
    if words is None or not all(isinstance(word, str) for word in words):
        raise InputError(
            f"{name}, sentence {place}: {quoted(sentence)} is neither a string nor a list of "
            "strings; convert it"
        )
    if " ".join(words).split() != words:
        bad_word = next(word for word in words if word.split() != [word])
        raise InputError(
            f"{name}, sentence {place}: the word {quoted(bad_word)} is empty or holds white space; "
            "replace it, say with _"
        )
    return words
