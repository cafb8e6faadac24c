"""The usual metrics of search and translation. They are estimates, and no certificates.

The search metrics are trec_eval's: a grade above 0 is relevant and is its own gain, and a query
with nothing relevant scores 0. Each list counts once, even if lists come in groups.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from errbound.arrays import Array, Ints
from errbound.data.candidates import CandidateLists
from errbound.data.state import State
from errbound.rerank.model import Linear, ranking

_TITLES = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}
_DEPTH = 10


class Pair(State, frozen=True):
    """One metric's value for the base ranking and for the reranker."""

    base: float
    reranked: float


class OwnMetrics(State, frozen=True):
    """The metrics of search or translation, on the same lists as the mean losses."""

    figures: dict[str, Pair]
    lists: int
    loss: str = ""  # what a translation's loss is
    no_relevant: int = 0  # lists
    counted_right: int = 0  # of those, the lists that lose 0 whatever is picked


def own_metrics(lists: CandidateLists, parts: Sequence[tuple[Ints, Linear]]) -> OwnMetrics | None:
    """Measure each part of the lists with its own model, and pool them."""
    if lists.grades is None and lists.references is None:
        return None
    scores = np.zeros(lists.starts[-1])
    sizes = lists.sizes
    measured = np.zeros(len(lists), bool)
    for rows, model in parts:
        in_part = np.zeros(len(lists), bool)
        in_part[rows] = measured[rows] = True
        np.copyto(scores, model.scores(lists).values, where=np.repeat(in_part, sizes))
    measure = _search if lists.grades is not None else _translation
    base = measure(lists, ranking(lists, np.zeros(len(scores))), measured)
    reranked = measure(lists, ranking(lists, scores), measured)
    figures = {name: Pair(base[name], reranked[name]) for name in base}
    count = int(measured.sum())
    if lists.grades is None:
        assert lists.references is not None
        name = _TITLES[lists.references.metric]
        loss = "sentence TER, capped at 1" if name == "TER" else f"1 minus sentence {name}"
        return OwnMetrics(figures, count, loss)
    owners = np.repeat(np.arange(len(lists)), sizes)
    no_relevant = measured & (np.bincount(owners, lists.grades > 0, len(lists)) == 0)
    cannot_lose = lists.losses_of(lists.first_highest(lists.known_losses())) == 0
    return OwnMetrics(
        figures, count, "", int(no_relevant.sum()), int((no_relevant & cannot_lose).sum())
    )


def _search(lists: CandidateLists, order: Ints, measured: Array) -> dict[str, float]:
    """Return P@1, MRR and NDCG@10 of the candidates in this order."""
    assert lists.grades is not None
    gains = np.maximum(lists.grades, 0)
    owners = np.repeat(np.arange(len(lists)), lists.sizes)
    ranks = np.arange(len(gains)) - lists.starts[owners] + 1
    discounts = (ranks <= _DEPTH) / np.log2(ranks + 1)
    dcg = np.bincount(owners, gains[order] * discounts, len(lists))
    best_order = np.lexsort((-gains, owners))
    ideal = np.bincount(owners, gains[best_order] * discounts, len(lists))
    reciprocal = np.zeros(len(lists))
    np.maximum.at(reciprocal, owners, (gains[order] > 0) / ranks)
    each = {"P@1": reciprocal == 1, "MRR": reciprocal, "NDCG@10": dcg / np.where(ideal, ideal, 1)}
    return {name: float(values[measured].mean()) for name, values in each.items()}


def _translation(lists: CandidateLists, order: Ints, measured: Array) -> dict[str, float]:
    """Return scores from 0 to 100, as they are published."""
    assert lists.references is not None
    assert lists.texts is not None
    texts = lists.references.texts
    metric = lists.references.metric
    chosen = np.flatnonzero(measured)
    winners = np.where(lists.sizes > 0, np.append(order, -1)[lists.starts[:-1]], -1)[chosen]
    hypotheses = ["" if row < 0 else lists.texts[row] for row in winners.tolist()]
    streams = [*zip_longest(*(texts[place] for place in chosen.tolist()))]
    loss = float(np.append(lists.known_losses(), 1.0)[winners].mean())
    scores = {f"mean sentence {_TITLES[metric]}": 100 * (loss if metric == "ter" else 1 - loss)}
    for name in dict.fromkeys((metric, "bleu")):
        whole = scorer(name, lists.references.tokenize, lists.references.lowercase, False)
        scores[f"corpus {_TITLES[name]}"] = float(whole.corpus_score(hypotheses, streams).score)
    return scores


def scorer(metric: str, tokenize: str, lowercase: bool, of_sentences: bool) -> Any:
    """Return sacrebleu's scorer for a metric."""
    from sacrebleu.metrics import BLEU, CHRF, TER

    if metric == "ter":
        return TER(case_sensitive=not lowercase)
    if metric == "chrf":
        return CHRF(lowercase=lowercase)
    return BLEU(lowercase=lowercase, force=True, tokenize=tokenize, effective_order=of_sentences)
