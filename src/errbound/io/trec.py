"""A TREC run and its judgements, as a table with a row for each topic.

The figures are trec_eval's own, through pytrec_eval. That holds scores in single precision, so it
is given each document's rank in their place. As with `trec_eval -c`, every judged topic counts,
and one that the run lacks scores 0.
"""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from errbound.bounds import checks
from errbound.errors import InputError
from errbound.io.content import Content
from errbound.io.tables.cells import Reading
from errbound.io.tables.dataset import Dataset, Log
from errbound.io.tables.objects import to_cells
from errbound.io.text import read_lines
from errbound.wording import counted, listed, quoted

TOPIC = "topic"
USUAL_METRIC = "ndcg@10"
# Each name's spelling here, and in trec_eval without a cut-off and with one.
_METRICS = {
    "ndcg": ("NDCG", "ndcg", "ndcg_cut"),
    "map": ("MAP", "map", "map_cut"),
    "mrr": ("MRR", "recip_rank", "recip_rank"),
    "p": ("P", None, "P"),
    "recall": ("recall", None, "recall"),
    "success": ("success", None, "success"),
    "rprec": ("R-precision", "Rprec", None),
    "bpref": ("bpref", "bpref", None),
}
_SPELLINGS = {"ndcg_cut": "ndcg", "map_cut": "map", "ap": "map", "recip_rank": "mrr", "rr": "mrr"}
_SPELLINGS |= {"precision": "p", "r": "recall", "r-precision": "rprec"}
_RUN = "topic Q0 document rank score tag"
_QRELS = "topic 0 document grade"
_BEIR = ["query-id", "corpus-id", "score"]
_WHOLE = re.compile(r"[-+]?[0-9]+")
_HIGHEST_GRADE = 10**6  # trec_eval keeps a count for every grade up to the highest

Grades = dict[str, dict[str, int]]  # by topic, and then by document


class Topics(NamedTuple):
    """A run's `scores`: each metric's value for each topic, from 0 to 1, under its usual name."""

    names: list[str]
    scores: dict[str, list[float]]
    notices: list[str]
    path: Path

    def table(self) -> Dataset:
        """Return them as a log's table, which is read like any other."""
        columns = {TOPIC: self.names}
        for metric, values in self.scores.items():
            columns[metric] = list(map(repr, values))
        records = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        cells = to_cells(Reading(self.path, noun=TOPIC), records, range(1, len(records) + 1))
        return Dataset.of(cells, Log(TOPIC, metrics=tuple(self.scores)))


class _Metric(NamedTuple):
    name: str
    measure: str
    least: float = 0.0  # a reciprocal rank below this is past the cut-off

    @property
    def graded(self) -> bool:
        """Whether it takes the grades as gains, and so has no use for a relevance level."""
        return self.measure.startswith("ndcg")


def score_topics(
    run: Path,
    qrels: Path,
    metrics: Sequence[str] = (),
    encoding: str | None = None,
    relevance_level: int | None = None,
    double_precision: bool = True,
) -> Topics:
    """Score a run on every judged topic, in order of name.

    A record that does not state `double_precision` was made with close scores tied.
    """
    asked = [*dict.fromkeys(map(_metric, metrics or [USUAL_METRIC]))]
    level = 1 if relevance_level is None else checks.whole("the relevance level", relevance_level)
    judged, notices = _read_judgements(qrels, encoding)
    ranked = _read_run(run, judged, encoding)
    if not ranked.keys() & judged.keys():
        raise InputError(
            f"{run} has none of the topics of {qrels}: it has {listed(ranked, 3)}, and they are "
            f"{listed(judged, 3)}; give the judgements that are for this run"
        )
    if double_precision:
        ranked = {topic: _by_rank(documents) for topic, documents in ranked.items()}

    names = sorted(judged)
    at_level = _at_level(judged, level)
    scores = {}
    for metric in asked:
        name = metric.name
        if level != 1 and not metric.graded:
            name += f" at relevance level {level}"
        scores[name] = _evaluate(metric, judged if metric.graded else at_level, ranked, names)

    only_graded = all(metric.graded for metric in asked)
    if level != 1 and only_graded:
        notices.append("NDCG takes the grades as gains, so the relevance level does not change it.")
    relevant = _with_relevant(judged if only_graded else at_level)
    outcome = "score 0"
    if level > 1 and not only_graded and any(metric.graded for metric in asked):
        outcome += " except in NDCG"
    odd = {
        "The run lacks {}, which score 0": judged.keys() - ranked.keys(),
        "No document is relevant to {}, which " + outcome: judged.keys() - relevant.keys(),
        "Left out, as never judged, {} of the run": ranked.keys() - judged.keys(),
    }
    notices += [
        f"{words.format(counted(len(topics), 'topic'))}: {listed(sorted(topics), 3)}."
        for words, topics in odd.items()
        if topics
    ]
    return Topics(names, scores, notices, run)


def _by_rank(scores: dict[str, float]) -> dict[str, float]:
    """Put whole numbers in place of the scores. As in trec_eval, the later name wins a tie."""
    rising = sorted(zip(scores.values(), scores, strict=True))
    return {document: float(place) for place, (_, document) in enumerate(rising)}


def _at_level(judged: Grades, level: int) -> Grades:
    """Grade each document 1 if it is relevant, or else 0. A negative grade means never judged."""
    return {
        topic: {name: grade if grade < 0 else int(grade >= level) for name, grade in grades.items()}
        for topic, grades in judged.items()
    }


def _with_relevant(judged: Grades) -> Grades:
    return {topic: grades for topic, grades in judged.items() if max(grades.values()) > 0}


def _evaluate(
    metric: _Metric, judged: Grades, ranked: dict[str, dict[str, float]], topics: Sequence[str]
) -> list[float]:
    try:
        import pytrec_eval
    except ImportError:
        raise InputError("TREC runs need pytrec_eval; install errbound[trec]") from None
    relevant = _with_relevant(judged)
    by_topic: dict[str, Any] = {}
    if relevant:
        evaluator = pytrec_eval.RelevanceEvaluator(relevant, {metric.measure})
        by_topic = evaluator.evaluate({t: ranked[t] for t in relevant if t in ranked})
    values = [by_topic.get(topic, {}).get(metric.measure, 0.0) for topic in topics]
    return [min(value, 1.0) if value >= metric.least else 0.0 for value in values]


def _metric(text: str) -> _Metric:
    match = re.fullmatch(r"(.*?)(?:[@_.]([1-9]\d{0,5}))?", text.strip().lower(), re.DOTALL)
    assert match
    name, whole, cut = _METRICS.get(_SPELLINGS.get(match[1], match[1]), ("", None, None))
    measure = cut if match[2] else whole
    if not measure:
        raise InputError(
            f"there is no search metric {quoted(text)}; choose from ndcg, map and mrr, each with "
            "or without @K, and p@K, recall@K, success@K, rprec and bpref"
        )
    if not match[2]:
        return _Metric(name, measure)
    if measure == "recip_rank":
        return _Metric(f"{name}@{match[2]}", measure, 1 / (int(match[2]) + 0.5))
    return _Metric(f"{name}@{match[2]}", f"{measure}_{match[2]}")


def _read_run(path: Path, judged: Grades, encoding: str | None) -> dict[str, dict[str, float]]:
    """Return each topic's documents with their scores. A topic that is not judged gets none."""
    topics: dict[str, dict[str, float]] = {}
    width = len(_RUN.split())
    for line, text in _lines(path, encoding):
        fields = _fields(text)
        try:
            if len(fields) < width:
                raise _wrong_width(fields, _RUN)
            topic, _, document, _, score = fields[:5]
            documents = topics.setdefault(topic, {})
            if topic in judged:
                _add(documents, topic, document, _score(score))
        except ValueError as error:
            raise InputError(f"{path}, line {line:,}: {error}") from None
    if not topics:
        raise InputError(f"{path} has no topics; each line should be {quoted(_RUN)}")
    return topics


def _read_judgements(path: Path, encoding: str | None) -> tuple[Grades, list[str]]:
    """Return the grades from TREC's four columns or BEIR's three, and any notice."""
    topics: Grades = {}
    header: list[str] | None = None
    cut_short = {}
    for line, text in _lines(path, encoding):
        if not (topics or header):
            names = _fields(text.lower().replace("_", "-").replace(",", " ").replace('"', ""))
            if sorted(names) == sorted(_BEIR):
                header = names
                continue
        try:
            topic, document, grade = _beir_line(text, header) if header else _trec_line(text)
            whole = _grade(grade)
            _add(topics.setdefault(topic, {}), topic, document, whole)
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {line:,}: {error}") from None
        if not re.fullmatch(r"[-+]?[0-9]+(\.0*)?([eE][-+]?0+)?", grade):
            cut_short[grade] = whole
    if not topics:
        raise InputError(f"{path} has no topics; each line should be {quoted(_QRELS)}")
    if not cut_short:
        return topics, []
    grade, whole = next(iter(cut_short.items()))
    words = "Only a grade's leading whole number counts, as in trec_eval"
    return topics, [f"{words}, so {quoted(grade)} is read as {whole}."]


def _trec_line(text: str) -> tuple[str, str, str]:
    fields = _fields(text)
    if len(fields) != len(_QRELS.split()):
        error = _wrong_width(fields, _QRELS)
        if len(fields) == len(_BEIR):
            raise ValueError(f"{error}, or for BEIR's layout start with {quoted(' '.join(_BEIR))}")
        raise error
    return fields[0], fields[2], fields[3]


def _beir_line(text: str, header: list[str]) -> tuple[str, str, str]:
    fields = _fields(text)
    if "\t" in text or len(fields) != len(header):
        delimiter = "\t" if "\t" in text else ","
        fields = [field.strip() for field in next(csv.reader([text.strip()], delimiter=delimiter))]
    if len(fields) != len(header):
        raise _wrong_width(fields, " ".join(header))
    topic, document, grade = (fields[header.index(name)] for name in _BEIR)
    return topic, document, grade


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    for line, text in read_lines(Content(path), [], encoding):
        if text.lstrip()[:1] not in ("", "#"):
            yield line, text


def _fields(text: str) -> list[str]:
    """Split as trec_eval does, for which a space from outside ASCII is part of a name."""
    if text.isascii():
        return text.split()
    return [field.decode() for field in text.encode().split()]


def _wrong_width(fields: Sequence[str], shape: str) -> ValueError:
    return ValueError(f"it has {counted(len(fields), 'field')}; write {quoted(shape)}")


def _add(documents: dict[str, Any], topic: str, document: str, value: float) -> None:
    if document in documents:
        raise ValueError(f"topic {quoted(topic)} lists {quoted(document)} twice; remove the repeat")
    documents[document] = value


def _score(text: str) -> float:
    """Read a number as C does. trec_eval would take "0,5" for 0, and puts NaN in no fixed place."""
    with suppress(ValueError, OverflowError):
        score = float.fromhex(text) if "x" in text or "X" in text else float(text)
        if not math.isnan(score) and "_" not in text:
            return score
    raise ValueError(f"the score {quoted(text)} is not a number; correct it")


def _grade(text: str) -> int:
    whole = _WHOLE.match(text)
    if not whole or abs(int(whole[0])) > _HIGHEST_GRADE:
        raise ValueError(f"the grade {quoted(text)} is not a small whole number; correct it")
    return int(whole[0])
