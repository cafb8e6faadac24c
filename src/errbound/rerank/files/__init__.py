"""Files of candidate lists: SVMlight and LETOR, JSON Lines, and Moses n-best."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.data.candidates import CandidateLists
from errbound.errors import InputError, Notice
from errbound.io.content import Content
from errbound.io.files import PathLike
from errbound.rerank.files import jsonl, moses, svmlight
from errbound.rerank.files.reading import ListOptions, ListSource, ParsedLists, SideFiles
from errbound.wording import counted, quoted, suggestion

_PARSERS = {"svmlight": svmlight.parse, "jsonl": jsonl.parse, "moses": moses.parse}


def read_lists(
    path: PathLike,
    *,
    format: str | None = None,
    grades: tuple[float, float] | None = None,
    base: str | None = None,
    query: PathLike | None = None,
    groups: PathLike | None = None,
    references: PathLike | Iterable[PathLike] = (),
    metric: str = "bleu",
    tokenize: str = "13a",
    lowercase: bool = False,
    losses: bool = True,
    encoding: str | None = None,
) -> CandidateLists:
    r"""Read candidate lists as `errbound rerank train` does.

    Parameters
    ----------
    path
        The file of lists.
    format
        "svmlight", "jsonl" or "moses". By default the first line decides.
    grades
        The lowest and highest grade that could occur, which lose 1 and 0. Without it, a candidate
        of its list's top grade loses 0 and any other 1.
    base
        The name of a feature that is the base score.
    query
        A file of the lists' sizes, for SVMlight lines without qid. By default NAME.query.
    groups
        A file with each list's group on a line.
    references, metric, tokenize, lowercase
        For an n-best list, the files of references and how sacrebleu scores a sentence: by "bleu",
        "chrf" or "ter".
    losses
        False reads lists that are only to be reranked.
    encoding
        The text's encoding, such as "latin-1", if it is not UTF-8.

    Returns
    -------
    CandidateLists
        The lists, ready for `CertifiedReranker`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from errbound import read_lists
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "lists.svm")
    ...     _ = path.write_text("1 qid:1 1:0.9\n0 qid:1 1:0.2\n")
    ...     read_lists(path).sizes.tolist()
    [2]
    """
    if isinstance(references, str | os.PathLike):
        references = [references]
    sides = SideFiles(
        references=[Path(reference) for reference in references],
        query=None if query is None else Path(query),
        groups=None if groups is None else Path(groups),
    )
    reading = ListOptions(
        format, grades, None if base is None else str(base), metric, tokenize, lowercase
    )
    file = read_list_file(Path(path), reading, sides, losses, encoding)
    guesses = [f"{path}: {guess}" for guess in file.source.guesses]
    for notice in (*guesses, *file.source.notices):
        warnings.warn(notice, Notice, stacklevel=2)
    return file.lists


class ListFile(NamedTuple):
    """The lists of a file, with where they stand in it."""

    lists: CandidateLists
    format: str
    lines: Ints  # of each candidate
    source: ListSource


def read_list_file(
    path: Path,
    reading: ListOptions,
    sides: SideFiles,
    judged: bool = True,
    encoding: str | None = None,
) -> ListFile:
    """Read a file in any of the formats. Unless it is `judged`, it needs no losses.

    Lists come in order of first appearance (Moses: of number), candidates in the file's.
    """
    source = ListSource(Content(path), reading, sides, judged, encoding)
    name = _format(source)
    for given, option, home in (
        (sides.references, "references", "moses"),
        (sides.query, "query", "svmlight"),
    ):
        if given and name != home:
            raise InputError(f"--{option} is for the {home} format, not {name}; leave it out")
    parsed = _PARSERS[name](source)
    if reading.base is not None:
        parsed = _with_base(parsed, reading.base, source)
    order = np.argsort(parsed.owners, kind="stable")
    in_order = bool(np.all(parsed.owners[1:] >= parsed.owners[:-1]))
    losses = _losses(parsed, source) if judged else None
    lists = CandidateLists(
        parsed.features if in_order else parsed.features[order],
        np.append(0, np.cumsum(np.bincount(parsed.owners, minlength=len(parsed.ids)))),
        None if losses is None else losses[order],
        base=None if parsed.base is None else parsed.base[order],
        names=parsed.names,
        groups=_groups(parsed, source),
        ids=parsed.ids,
        texts=None if parsed.texts is None else [parsed.texts[row] for row in order.tolist()],
        grades=_grades(parsed, reading)[order] if judged and parsed.meaning == "grade" else None,
    )
    if judged and name == "moses":
        lists.references = moses.references_of(source, parsed.ids)
    return ListFile(lists, name, parsed.lines[order], source)


def _format(source: ListSource) -> str:
    line = next((line.lstrip() for _, line in source.lines()), None)
    if line is None:
        raise InputError(f"{source.content.path} is empty; check that it is the right file")
    if source.reading.format:
        return source.reading.format
    if line.startswith(("{", "[")):
        return "jsonl"
    return "moses" if "|||" in line.partition("#")[0] else "svmlight"


def _with_base(parsed: ParsedLists, name: str, source: ListSource) -> ParsedLists:
    if name in parsed.names:
        return parsed._replace(base=parsed.features[:, [parsed.names.index(name)]].toarray()[:, 0])
    if not source.judged:  # a sparse file leaves out a feature that is zero throughout
        source.notices.append(
            f"{source.content.path} lacks the feature {quoted(name)}, which is the model's base "
            "score, so it counts as 0."
        )
        return parsed._replace(base=np.zeros(len(parsed.lines)))
    raise InputError(
        f"{source.content.path} has no feature {quoted(name)} to be the base score; "
        f"{suggestion(name, parsed.names[:10_000])}"
    )


def _losses(parsed: ParsedLists, source: ListSource) -> Floats:
    """Return Booleans where the rule allows only 0 and 1, which declares the loss binary."""
    judgements = parsed.judgements
    span = source.reading.grades
    assert judgements is not None
    if parsed.meaning != "grade":
        if span is not None:
            raise InputError(
                f"--range is for grades, and {source.content.path} has none; leave it out"
            )
        return judgements > 0 if parsed.meaning == "wrong" else judgements
    if span is None:
        tops = np.full(len(parsed.ids), -np.inf)
        np.maximum.at(tops, parsed.owners, judgements)
        return np.asarray(judgements < tops[parsed.owners])
    low, high = span
    outside = np.flatnonzero((judgements < low) | (judgements > high))
    if len(outside):
        row = outside[0]
        cause = f"the grade {judgements[row]:g} is outside the range {low:g} to {high:g}"
        raise source.fault(parsed.lines[row], f"{cause}; declare a true --range")
    return np.asarray((high - judgements) / (high - low))


def _grades(parsed: ParsedLists, reading: ListOptions) -> Floats:
    """Return each candidate's relevance, which is 0 at the lowest grade of a declared range."""
    assert parsed.judgements is not None
    return parsed.judgements - (reading.grades[0] if reading.grades else 0)


def _groups(parsed: ParsedLists, source: ListSource) -> list[str] | None:
    path = source.sides.groups
    if path is None:
        return None if parsed.groups is None else list(parsed.groups)
    if parsed.groups is not None:
        raise InputError(f"{source.content.path} names its own groups; leave out --groups")
    labels = [line.strip() for line in source.side_lines(path)]
    while labels and not labels[-1]:
        labels.pop()
    if "" in labels:
        raise InputError(f"{path}, line {labels.index('') + 1:,}: the group is missing; fill it in")
    if len(labels) != len(parsed.ids):
        raise InputError(
            f"{path} has {counted(len(labels), 'label')} for {counted(len(parsed.ids), 'list')}; "
            "give one on each line, in the order of the lists"
        )
    return labels
