"""A TREC run and its judgements, as a table with a row for each topic.

The figures are trec_eval's own, through pytrec_eval. As with `trec_eval -c`, every judged topic
counts, and one that the run lacks scores 0.
"""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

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


def score_topics(
    run: Path, qrels: Path, metrics: Sequence[str] = (), encoding: str | None = None
) -> Topics:
    """Score a run on every judged topic, in order of name."""
    asked = [*dict.fromkeys(map(_metric, metrics or [USUAL_METRIC]))]
    try:
        import pytrec_eval
    except ImportError:
        raise InputError("TREC runs need pytrec_eval; install errbound[trec]") from None
    ranked = _read(run, _RUN, _score, encoding)
    judged = _read(qrels, _QRELS, _grade, encoding)
    if not ranked.keys() & judged.keys():
        raise InputError(
            f"{run} has none of the topics of {qrels}: it has {listed(ranked, 3)}, and they are "
            f"{listed(judged, 3)}; give the judgements that are for this run"
        )
    names = sorted(judged)
    scores = {}
    relevant = {topic: grades for topic, grades in judged.items() if max(grades.values()) > 0}
    for metric in asked:
        by_topic = {}
        if relevant:
            by_topic = pytrec_eval.RelevanceEvaluator(relevant, {metric.measure}).evaluate(ranked)
        values = [by_topic.get(topic, {}).get(metric.measure, 0.0) for topic in names]
        scores[metric.name] = [
            min(value, 1.0) if value >= metric.least else 0.0 for value in values
        ]
    odd = {
        "The run lacks {}, which score 0": judged.keys() - ranked.keys(),
        "No document is relevant to {}, which score 0": judged.keys() - relevant.keys(),
        "Left out, as never judged, {} of the run": ranked.keys() - judged.keys(),
    }
    notices = [
        f"{words.format(counted(len(topics), 'topic'))}: {listed(sorted(topics), 3)}."
        for words, topics in odd.items()
        if topics
    ]
    return Topics(names, scores, notices, run)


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


def _read(
    path: Path, shape: str, value_of: Callable[[list[str]], Any], encoding: str | None
) -> dict[str, dict[str, Any]]:
    """Return each topic's documents with their values. trec_eval would not say where a fault is."""
    content = Content(path)
    width = len(shape.split())
    topics: dict[str, dict[str, Any]] = {}
    for line, text in read_lines(content, [], encoding):
        fields = text.split()
        if not fields or fields[0].startswith("#"):
            continue
        try:
            if len(fields) != width:
                raise ValueError(f"it has {counted(len(fields), 'field')}; write {quoted(shape)}")
            documents = topics.setdefault(fields[0], {})
            if fields[2] in documents:
                raise ValueError(
                    f"topic {quoted(fields[0])} lists {quoted(fields[2])} twice; remove the repeat"
                )
            documents[fields[2]] = value_of(fields)
        except ValueError as error:
            raise InputError(f"{content.path}, line {line:,}: {error}") from None
    if not topics:
        raise InputError(f"{content.path} has no topics; each line should be {quoted(shape)}")
    return topics


def _score(fields: list[str]) -> float:
    with suppress(ValueError):
        score = float(fields[4])
        if math.isfinite(score):
            return score
    raise ValueError(f"the score {quoted(fields[4])} is not a finite number; correct it")


def _grade(fields: list[str]) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,4}", fields[3]):
        raise ValueError(f"the grade {quoted(fields[3])} is not a small whole number; correct it")
    return int(fields[3])
