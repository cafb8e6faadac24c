"""Treebanks in Penn brackets, the documents that they are made of, and sentences to parse."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from errbound.data.tree import Tree, as_words, read_brackets
from errbound.errors import InputError, Notice
from errbound.io.content import shown
from errbound.io.files import PathLike
from errbound.io.text import read_lines, read_text
from errbound.wording import counted, listed, one_line, quoted

ENDINGS = ".mrg", ".ptb", ".penn", ".tree", ".trees", ".parse", ".psd"


@dataclass(frozen=True)
class Treebank:
    """The result of `read_treebank`.

    Attributes
    ----------
    trees
        The trees, in the order read.
    documents
        Each tree's document, or None if that is not known.
    notes
        Anything about the reading that you should know.

    Examples
    --------
    >>> from errbound import Tree, Treebank
    >>> tree = Tree.from_text("(S (NP (NNS dogs)) (VP (VBP bark)))")
    >>> Treebank([tree], documents=None, notes=[]).trees[0].words
    ('dogs', 'bark')
    """

    trees: list[Tree]
    documents: list[str] | None
    notes: list[str]

    def __repr__(self) -> str:
        return one_line(self, counted(len(self.trees), "tree"))


def read_treebank(
    path: PathLike, documents: PathLike | None = None, encoding: str | None = None
) -> Treebank:
    """Read a file of trees, or a folder in which each file is a document.

    `documents` is a table with the columns `document` and `trees`, which divides a file. If it has
    a column `split`, the rows used are those that name the file up to its first full stop.

    Parameters
    ----------
    path
        A file of bracketed trees, or a folder of such files.
    documents
        The table that divides a file into documents.
    encoding
        The text's encoding, such as "latin-1", if it is not UTF-8.

    Returns
    -------
    Treebank
        The `trees`, and the document of each where that is known.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from errbound import read_treebank
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "trees.ptb")
    ...     _ = path.write_text("(S (NP (NNS dogs)) (VP (VBP bark)))")
    ...     read_treebank(path).trees[0].words
    ('dogs', 'bark')
    """
    path = Path(path)
    parsed: list[Tree | None] = []
    notes: list[str] = []
    names: list[str] = []
    is_folder = path.is_dir()
    files = _files_in(path) if is_folder else [path]
    for file in files:
        text, guesses = read_text(file, encoding)
        parsed += read_brackets(text, str(shown(file)))
        notes += guesses
        if is_folder:
            names += [file.relative_to(path).as_posix()] * (len(parsed) - len(names))
    trees = [tree for tree in parsed if tree is not None]
    if not trees:
        raise InputError(
            f"{shown(path)} holds no tree with a word; give Penn brackets, such as "
            "(S (NP (NNS dogs)) (VP (VBP bark)))"
        )
    empty = len(parsed) - len(trees)
    if empty:
        notes.append(f"passed over {counted(empty, 'tree')} with nothing but empty elements")
    if documents is not None:
        names = _document_names(Path(documents), shown(path), len(parsed))
    kept = [name for name, tree in zip(names, parsed, strict=False) if tree is not None]
    return Treebank(trees, kept or None, notes)


def _files_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if {suffix.lower() for suffix in file.suffixes[-2:]}.intersection(ENDINGS)
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and file.is_file()
    ]
    if not files:
        raise InputError(f"{folder} has no file ending in {', '.join(ENDINGS)}; name a file")
    return sorted(files, key=lambda file: file.parts)


def _document_names(table: Path, treebank: Path, trees: int) -> list[str]:
    from errbound.io.tables.opening import open_table, read_whole

    dataset = open_table(table, expected=["document", "trees"])
    cells = read_whole(dataset, dataset.names)
    document = dataset.require("document", "to name the documents")
    names = cells.text(document).to_list()
    rows = list(range(len(names)))
    split = dataset.find("split")
    if split:
        splits = cells.text(split).to_list()
        stem = treebank.name.split(".")[0]
        rows = [row for row in rows if splits[row] == stem]
        if not rows:
            raise InputError(
                f"{table} has no split {quoted(stem)}, only {listed(dict.fromkeys(splits))}; "
                "name the treebank's file after its split"
            )

    def numbers(column: str) -> dict[int, int]:
        column = dataset.require(column, "to count each document's trees")
        texts = cells.text(column).to_list()
        for row in rows:
            if not re.fullmatch(r"[0-9]{1,12}", texts[row] or ""):
                raise InputError(f"{cells.place(column, row)}: not a whole number; mend it")
        return {row: int(texts[row]) for row in rows}

    sizes = numbers("trees")
    if dataset.find("first_line"):
        rows.sort(key=numbers("first_line").__getitem__)
    for row in rows:
        if names[row] is None:
            raise InputError(f"{cells.place(document, row)}: the name is missing; fill it in")
    total = sum(sizes.values())
    if total != trees:
        raise InputError(
            f"{table} accounts for {counted(total, 'tree')}, but {treebank} has {trees:,}; "
            "check that they belong together"
        )
    return [names[row] for row in rows for _ in range(sizes[row])]


def read_sentences(path: PathLike, encoding: str | None = None) -> list[tuple[str, ...]]:
    """Read a text that has one sentence a line, with spaces between its words.

    Parameters
    ----------
    path
        The file. What had to be guessed about it is told in a `Notice`.
    encoding
        The text's encoding, such as "latin-1", if it is not UTF-8.

    Returns
    -------
    list of tuple of str
        The words of each line that is not blank, for `Grammar.parse`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from errbound import read_sentences
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "text.txt")
    >>> _ = path.write_text("dogs bark\\n\\ncats purr\\n", encoding="utf-16")
    >>> read_sentences(path, encoding="utf-16")
    [('dogs', 'bark'), ('cats', 'purr')]
    >>> folder.cleanup()
    """
    return [words for words in words_by_line(Path(path), encoding) if words]


def words_by_line(path: Path, encoding: str | None = None) -> list[tuple[str, ...]]:
    """Return each line's words, as white space divides them. A blank line has none."""
    guesses: list[str] = []
    lines = [
        as_words(line) if line.strip(" \t\f\v") else ()
        for _, line in read_lines(path, guesses, encoding)
    ]
    if not any(lines):
        raise InputError(f"{shown(path)} is empty; give one sentence a line, its words spaced")
    if guesses:
        guessed = "; ".join(dict.fromkeys(guesses))
        warnings.warn(f"{shown(path)}: {guessed}.", Notice, stacklevel=3)
    return lines


def as_lines(trees: Iterable[Tree | None]) -> Iterator[bytes]:
    """Write one tree a line, and a blank line for None."""
    return (f"{tree or ''}\n".encode() for tree in trees)


def k_best_lines(
    numbers: Iterable[int], lists: Iterable[list[tuple[Tree, float | None]]]
) -> Iterator[bytes]:
    """Write a JSON object for each sentence, with the number of its line."""
    for parses, number in zip(lists, numbers, strict=True):
        rows = [{"tree": str(tree), "log_probability": score} for tree, score in parses]
        yield json.dumps({"line": number, "parses": rows}, ensure_ascii=False).encode() + b"\n"
