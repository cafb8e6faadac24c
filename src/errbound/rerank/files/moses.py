"""Moses n-best lines: `ID ||| HYPOTHESIS ||| FEATURES ||| TOTAL`, judged against references."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from errbound.arrays import Floats
from errbound.data.candidates import References
from errbound.data.sparse_rows import NamedRows
from errbound.errors import InputError
from errbound.rerank.files.reading import (
    ListOptions,
    ListSource,
    ParsedLists,
    as_ints,
    not_a_number,
    number_in,
)
from errbound.rerank.own_metrics import scorer
from errbound.wording import counted, quoted

MOST_MISSING = 100_000  # sentences without a line, beyond which the numbering must be wrong
# The source span that -t puts after each phrase, and -tt with its alignment and scores.
_MARKER = re.compile(r"(?<!\S)\|[0-9]++-[0-9]++(?:,[^|]*+)?\|(?:\s++|$)")
# What a decoder leaves in its output until that is post-processed.
_TRACES = {
    "escapes such as &apos;": re.compile(r"&(?:apos|#124|#91|#93);"),
    "factors such as word|NN": re.compile(r"^[^\s|]++\|\S++ [^\s|]++\|\S", re.MULTILINE),
    "subword marks": re.compile("@@ |\u2581"),
}


def parse(source: ListSource) -> ParsedLists:
    rows = NamedRows()
    lines = []
    sentences = []
    texts = []
    totals = []
    for number, line in source.lines():
        fields = [field.strip() for field in line.split("|||")]
        if len(fields) < 4:
            raise source.fault(
                number, "it is not ID ||| HYPOTHESIS ||| FEATURES ||| TOTAL; mend it"
            )
        if not (fields[0].isascii() and fields[0].isdigit() and len(fields[0]) < 12):
            raise source.fault(number, f"{quoted(fields[0])} is not a sentence's number; mend it")
        total = number_in(fields[3])
        if total is None:
            raise source.fault(number, not_a_number("the total score", fields[3]))
        rows.add(_features(source, number, fields[2]))
        lines.append(number)
        sentences.append(int(fields[0]))
        texts.append(_MARKER.sub("", fields[1]).rstrip() if "|" in fields[1] else fields[1])
        totals.append(total)
    first, last = min(sentences), max(sentences)
    missing = last - first + 1 - len(set(sentences))
    if missing > MOST_MISSING:
        cause = f"sentence {last:,} leaves {missing:,} before it without a line; mend its number"
        raise source.fault(lines[sentences.index(last)], cause)
    losses = _losses(source, lines, sentences, texts) if source.judged else None
    ids = list(map(str, range(first, last + 1)))
    owners = as_ints(sentences) - first
    features, names = rows.finish()
    return ParsedLists(
        features, names, as_ints(lines), owners, ids, losses, base=np.array(totals), texts=texts
    )


def _features(source: ListSource, number: int, text: str) -> dict[str, float]:
    """Read one line's features.

    The values after `lm:` or `lm=` are lm_0, lm_1 and so on. `name=value` keeps its name.
    """
    features = dict[str, float]()
    label = ""
    place = 0
    for token in text.split():
        if token[-1] in ":=":
            label = f"{token[:-1]}_"
            place = 0
            continue
        name, named, digits = token.rpartition("=")
        if not named:
            name = f"{label}{place}"
            place = place + 1
        value = number_in(digits)
        if value is None:
            raise source.fault(number, not_a_number(f"feature {quoted(name)}", digits))
        if name in features:
            raise source.fault(number, f"feature {quoted(name)} is given twice; keep one")
        features[name] = value
    return features


def _losses(source: ListSource, lines: list[int], sentences: list[int], texts: list[str]) -> Floats:
    paths = source.sides.references
    name = source.content.path
    if not paths:
        raise InputError(
            f"{name} is an n-best list, whose losses need references; add --references"
        )
    source.references = references = [source.side_lines(path) for path in paths]
    first, last = min(sentences), max(sentences)
    for path, known in zip(paths, references, strict=True):
        if last >= len(known):
            raise source.fault(
                lines[sentences.index(last)],
                f"sentence {last:,}, counting from 0, has no reference in {path}, which has "
                f"{counted(len(known), 'line')}; use the references that belong to it",
            )
    available = len("\n".join(references[0]).rstrip().split("\n"))
    unused = available - (last - first + 1)
    if unused > 0:
        source.notices.append(
            f"{name} covers sentences {first:,} to {last:,}, which leaves "
            f"{counted(unused, 'reference')} unused. If the decoder failed on those, the losses "
            "are too optimistic."
        )
    hypothesis_text = "\n".join(texts[:10_000])
    reference_text = "\n".join(map("\n".join, references))
    source.notices += [
        f"The hypotheses in {name} have {what}, and the references have none, so the losses are "
        "too high. Prepare both alike."
        for what, trace in _TRACES.items()
        if trace.search(hypothesis_text) and not trace.search(reference_text)
    ]
    loss = sentence_loss(source.reading)

    @lru_cache(maxsize=4096)  # hypotheses repeat within a list
    def judged(sentence: int, text: str) -> float:
        return loss(text, _truths(references, sentence))

    return np.array(list(map(judged, sentences, texts)))


def references_of(source: ListSource, ids: Sequence[str]) -> References:
    """Return the references that were read for these sentences."""
    texts = [_truths(source.references, int(name)) for name in ids]
    reading = source.reading
    return References(texts, reading.metric, reading.tokenize, reading.lowercase)


def _truths(references: Sequence[Sequence[str]], sentence: int) -> list[str]:
    return [known[sentence] for known in references if known[sentence].strip()] or [""]


def sentence_loss(reading: ListOptions) -> Callable[[str, Sequence[str]], float]:
    """Return 1 - BLEU, 1 - chrF, or TER capped at 1, of one sentence."""
    metric = scorer(reading.metric, reading.tokenize, reading.lowercase, of_sentences=True)

    def loss(text: str, references: Sequence[str]) -> float:
        share = metric.sentence_score(text, references).score / 100
        # Rounded, so that a last digit of another machine's logarithm does not alter the digest.
        return float(round(min(max(share if reading.metric == "ter" else 1 - share, 0), 1), 9))

    return loss
