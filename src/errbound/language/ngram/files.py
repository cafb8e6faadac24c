"""Files that go with an n-gram model: corpora in, ARPA and each sentence's scores out."""

import gzip
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.errors import InputError, Notice
from errbound.io.files import PathLike, replacing
from errbound.io.text import read_text
from errbound.language.ngram.corpus import END, START, Corpus, as_corpus
from errbound.language.ngram.model import NgramModel, TokenScores

_KENLM_ORDER = 6
# White space to Python, and letters to KenLM and SRILM.
_ODD_SPACES = "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
_ODD_SPACES += "".join(map(chr, range(0x2000, 0x200B)))
# The openings of files that are often mistaken for a corpus.
_MARKUP = {
    "JSON": re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:'),
    "bracketed trees": re.compile(r"\s*(\(\s*)?\([A-Z][A-Z0-9=-]*\s+\([A-Z]"),
    "CoNLL columns": re.compile(r"(#.*\n)*1\t.*\t.*\n2\t"),
}

_NEVER = -99.0  # the format's logarithm of 0
_BLOCK = 2**16  # lines


def read_corpus(path: PathLike) -> Corpus:
    """Read one sentence a line, with words parted by white space and documents by empty lines."""
    text, guesses = read_text(Path(path))
    if re.match(r"\s*\\data\\\s+ngram 1", text):
        raise InputError(f"{path} is an ARPA model, not a corpus; give one sentence a line")
    notices = [f"{path}: {guess}." for guess in guesses]
    for name, opening in _MARKUP.items():
        if opening.match(text):
            notices.append(
                f"{path} looks like {name}, whose markup will be taken for words. Give plain "
                "sentences."
            )
    odd = [f"U+{ord(space):04X}" for space in _ODD_SPACES if space in text]
    if odd:
        notices.append(
            f"{path} has white space such as a no-break space ({', '.join(odd)}), which parts "
            "words here but not in KenLM. Use plain spaces in any text for an exported ARPA model."
        )
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=2)
    # Files that were joined keep their byte order marks, which would stick to words.
    return as_corpus(text.replace("\ufeff", "").split("\n"), str(path))


def write_arpa(model: NgramModel, path: PathLike) -> None:
    """Write the model in the ARPA format, in UTF-8. A name that ends in .gz is compressed.

    Parameters
    ----------
    model
        A fitted `NgramModel`.
    path
        The file to write.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from errbound import NgramModel, write_arpa
    >>> model = NgramModel(order=2).fit(["the cat sat", "the cat ran", "a dog sat"] * 9)
    >>> with TemporaryDirectory() as folder:
    ...     write_arpa(model, Path(folder, "model.arpa"))
    ...     "ngram 2=" in Path(folder, "model.arpa").read_text()
    True
    """
    if not isinstance(model, NgramModel):
        raise InputError("write_arpa takes a fitted NgramModel, then a path")
    order = arpa_order(model)
    if order > _KENLM_ORDER:
        message = f"KenLM must be built with a higher MAX_ORDER to read a model of order {order}."
        warnings.warn(message, Notice, stacklevel=2)
    _write(Path(path), arpa_text(model))


def write_sentence_scores(corpus: Corpus, scores: TokenScores, path: Path) -> None:
    """Write a CSV row for each sentence. Sentences and documents are numbered from 1."""
    tokens = corpus.lengths + 1
    errors = np.bincount(scores.sentence[scores.wrong], minlength=len(corpus))
    columns = {
        "sentence": np.arange(1, len(corpus) + 1),
        "document": corpus.documents + 1,
        "tokens": tokens,
        "unknown": np.bincount(scores.sentence[scores.unknown], minlength=len(corpus)),
        "bits": scores.sentence_bits,
        "error": errors / tokens,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    _write(path, (",".join(map(str, row)) + "\n" for row in (columns, *rows)))


def _write(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
                packed.writelines(piece.encode() for piece in pieces)
        else:
            file.writelines(piece.encode() for piece in pieces)


def arpa_order(model: NgramModel) -> int:
    """Return the file's order. Lengths that no sentence reached are left out."""
    return max(sum(len(grams.keys) > 0 for grams in model.state_.levels), 2)


def arpa_text(model: NgramModel) -> Iterator[str]:
    """Yield the model as the text of an ARPA file, in pieces.

    Such a file gives each stored n-gram its probability, and each context a back-off weight for the
    words that it lacks. `BackoffTables` is in that form, so the export approximates nothing.
    """
    order = arpa_order(model)
    tables = model._tables
    keys = [grams.keys for grams in tables.levels[:order]]
    probabilities = tables.probabilities[:order]
    backoffs = tables.backoffs[1:order]
    if len(keys) == 1:  # KenLM refuses unigrams alone, so add a bigram that changes nothing
        keys.append(np.array([START * tables.size + END]))
        probabilities.append(probabilities[0][[END]])
        backoffs.append(np.ones(tables.size))
    yield "\\data\\\n" + "".join(f"ngram {n}={len(k)}\n" for n, k in enumerate(keys, 1))
    vocabulary = np.array(model.vocabulary_, dtype=object)
    for k in range(order):
        yield f"\n\\{k + 1}-grams:\n"
        has_backoff = k + 1 < order
        template = "%.7f\t" + " ".join(["%s"] * (k + 1))
        template += "\t%.7f\n" if has_backoff else "\n"
        for start in range(0, len(keys[k]), _BLOCK):
            block = slice(start, start + _BLOCK)
            columns = [_logarithms(probabilities[k][block])]
            for words in _word_columns(keys[k][block], keys[:k], tables.size):
                columns.append(vocabulary[words].tolist())
            if has_backoff:
                columns.append(_logarithms(backoffs[k][block]))
            yield "".join(map(template.__mod__, zip(*columns, strict=True)))
    yield "\n\\end\\\n"


def _word_columns(keys: Ints, shorter: list[Ints], size: int) -> list[Ints]:
    """Return the first word of each n-gram, the second, and so on."""
    columns = [keys % size]
    for level in reversed(shorter):
        keys = level[keys // size]
        columns.append(keys % size)
    return columns[::-1]


def _logarithms(probabilities: Floats) -> list[float]:
    logarithms = np.full(len(probabilities), _NEVER)
    np.log10(probabilities, out=logarithms, where=probabilities > 0)
    return list(logarithms.tolist())
