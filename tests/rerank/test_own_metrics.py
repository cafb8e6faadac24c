"""The search and translation metrics, against pytrec_eval and sacrebleu."""

from pathlib import Path

import numpy as np
import pytest
import pytrec_eval
import sacrebleu

import errbound


def letor(queries=60, seed=0):
    """Every third query has no relevant document."""
    rng, lines = np.random.default_rng(seed), []
    for query in range(queries):
        for grade in rng.integers(3, size=15) * (query % 3 > 0):
            lines.append(f"{grade} qid:{query} 1:{grade + rng.normal():.5f} 2:{rng.normal():.5f}\n")
    return "".join(lines)


def test_the_search_metrics_are_trec_evals(command):
    line = "rerank train a --certify-on b --base 2 --out m --json"
    found = command(line, a=letor(), b=letor(seed=1)).json
    lists, model = errbound.read_lists("b", base="2"), errbound.load("m")

    def by_query(values):
        parts = np.split(values, lists.starts[1:-1])
        return {
            str(q): dict(zip(map(str, range(15)), part.tolist(), strict=True))
            for q, part in enumerate(parts)
        }

    names = {"P@1": "P_1", "MRR": "recip_rank", "NDCG@10": "ndcg_cut_10"}
    oracle = pytrec_eval.RelevanceEvaluator(by_query(lists.grades.astype(int)), set(names.values()))
    for which, scores in (("base", lists.base), ("reranked", model.decision_function(lists))):
        each = oracle.evaluate(by_query(scores)).values()
        for name, theirs in names.items():
            assert found["metrics"][name][which] == pytest.approx(sum(q[theirs] for q in each) / 60)
    assert model.metrics_["MRR"].reranked == found["metrics"]["MRR"]["reranked"]


def test_queries_with_nothing_relevant_are_stated_beside_the_headline(command):
    said = " ".join(
        command("rerank train a --report r", a=letor()).out.split("Base loss")[0].split()
    )
    assert "For 20 of 60 queries no document is relevant. The loss counts them as successes" in said
    assert "For 20 of 60 queries" in Path("r").read_text("utf-8")
    graded = command("rerank train a --range 0 2").out
    assert "They count as failures" in graded
    assert "Observed gain" in graded
    found = command("rerank train a --json").json
    assert 2 / 3 - found["reranked_loss"] <= found["metrics"]["P@1"]["reranked"] <= 2 / 3


@pytest.mark.parametrize(("metric", "title"), [("bleu", "BLEU"), ("chrf", "chrF")])
def test_a_translations_metric_is_named_beside_corpus_bleu(command, metric, title):
    rng = np.random.default_rng(0)
    references = [" ".join(f"w{n}" for n in rng.integers(50, size=9)) for _ in range(30)]
    lines = [
        f"{n} ||| {' '.join(text.split()[:kept])} ||| len: {kept + rng.normal()} ||| {-kept}\n"
        for n, text in [*enumerate(references[:20]), *enumerate(references)]
        for kept in (5, 7, 9)
    ]
    files = {"a": "".join(lines[:60]), "b": "".join(lines[60:]), "r": "\n".join(references)}
    line = f"rerank train a --references r --certify-on b --certify-references r --metric {metric}"
    found = command(f"{line} --out m --json", **files).json
    said = command("rerank apply m b --write texts").out.splitlines()
    bleu = sacrebleu.corpus_bleu(said, [references]).score
    assert found["metrics"]["corpus BLEU"]["reranked"] == pytest.approx(bleu)
    mean = found["metrics"][f"mean sentence {title}"]["base"]
    assert mean == pytest.approx(100 * (1 - found["base_loss"]))
    assert f"The loss is 1 minus sentence {title}." in command(line).out
