"""TREC runs, against figures worked out by hand."""

import json
import math
import sys
from pathlib import Path

import pytest

import errbound
from errbound.io.outcomes import NumberColumn, read_columns
from errbound.io.results import select
from errbound.io.tables.options import AS_FOUND
from errbound.io.trec import score_topics
from errbound.results.files.certifying import _options_of, _topics
from errbound.results.files.request import Request

# By score, topic 1 is b, c, a, whatever the ranks say. In topic 2 the tie goes to the later name.
RUN = """1 Q0 a 1 0.1 t
1 Q0 b 2 9 t
1 Q0 c 3 5 t
2 Q0 a 1 1 t
2 Q0 b 2 1 t
4 Q0 a 1 1 t
9 Q0 a 1 1 t
"""
QRELS = "1 0 a 2\n1 0 b 0\n1 0 c 1\n2 0 b 1\n3 0 a 1\n4 0 a 0\n"
NDCG = (1 / math.log2(3) + 2 / 2) / (2 + 1 / math.log2(3))


@pytest.fixture
def here(command):
    Path("run").write_text(RUN)
    Path("qrels").write_text(QRELS)
    return command


@pytest.mark.parametrize(
    ("metric", "name", "first"),
    [
        ("nDCG@10", "NDCG@10", NDCG),
        ("ndcg_cut.10", "NDCG@10", NDCG),
        ("map", "MAP", (1 / 2 + 2 / 3) / 2),
        ("recip_rank", "MRR", 1 / 2),
        ("mrr@2", "MRR@2", 1 / 2),
        ("mrr@1", "MRR@1", 0),
        ("P_1", "P@1", 0),
        ("recall@2", "recall@2", 1 / 2),
    ],
)
def test_every_judged_topic_is_scored(here, metric, name, first):
    topics = score_topics(Path("run"), Path("qrels"), [metric])
    assert topics.scores == {name: pytest.approx([first, 1, 0, 0])}
    assert [notice[-4:] for notice in topics.notices] == ["'3'.", "'4'.", "'9'."]
    table = read_columns(select(topics.table(), []), NumberColumn(name), ["topic"])
    assert table.values.tolist() == topics.scores[name]


def test_a_run_is_certified_and_recounted_with_its_judgements(here):
    found = here("certify run --qrels qrels --metric mrr --metric p@1 --json --out o").json
    expected = errbound.certify_topics("run", "qrels", metric=["mrr", "p@1"])
    assert [c["lower"] for c in found["certificates"]] == [c.lower for c in expected]
    assert (expected[0].n, expected[0].unit, expected[0].observed) == (4, "topic", 0.375)
    assert here("verify o run --qrels qrels --json").json["scope"] == "recounted"
    assert here("verify o run --qrels other", other=QRELS.replace("b 0", "b 1")).status == 3
    assert "pass its judgements with --qrels" in here("verify o run").err
    assert "True NDCG@10 is at least 0.0" in here("certify run --qrels qrels").out


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"run": RUN + "1 Q0 a 4 3 t\n"}, "", "run, line 8: topic '1' lists 'a' twice"),
        ({"run": RUN + "1 Q0 d 4 nan t\n"}, "", "run, line 8: the score 'nan'"),
        ({"run": QRELS}, "", "run, line 1: it has 4 fields"),
        ({"run": RUN + "1 Q0 d 4 0,5 t\n"}, "", "the score '0,5' is not a number"),
        ({"qrels": "1 a 1\n"}, "", "for BEIR's layout start with"),
        ({}, "--relevance-level -1", "the relevance level must"),
        ({"qrels": QRELS + "5 0 a high\n"}, "", "qrels, line 7: the grade 'high'"),
        ({"qrels": "7 0 a 1\n"}, "", "none of the topics"),
        ({"qrels": "\n"}, "", "has no topics"),
        ({}, "--metric p", "no search metric 'p'"),
        ({}, "--group x", "--group does not go with --qrels"),
    ],
)
def test_bad_input_is_refused_with_its_cause(here, files, options, words):
    ran = here(f"certify run --qrels qrels {options}", **files)
    assert ran.status == 2
    assert words in ran.err


def test_the_missing_extra_is_named(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "pytrec_eval", None)
    assert "install errbound[trec]" in here("certify run --qrels qrels").err


def figures(metric, run, qrels, **options):
    Path("run").write_text(run, "utf-8")
    Path("qrels").write_text(qrels, "utf-8")
    [values] = score_topics(Path("run"), Path("qrels"), [metric], **options).scores.values()
    return values


CLOSE = "".join(f"{t} Q0 a 1 0.999999995 x\n{t} Q0 z 2 0.999999985 x\n" for t in range(20))
ONLY_Z = "".join(f"{t} 0 z 1\n" for t in range(20))


@pytest.mark.parametrize(
    ("of_a", "of_z", "reciprocal"),
    [
        ("0.999999995", "0.999999985", 0.5),
        ("1e-50", "1e-60", 0.5),
        ("1e60", "1e50", 0.5),
        ("-1e300", "-inf", 0.5),
        ("-inf", "-Infinity", 1),
        ("0", "-0.0", 1),
        ("0x1p4", "15", 0.5),
    ],
)
def test_scores_are_compared_in_double_precision(here, of_a, of_z, reciprocal):
    run = f"1 Q0 a 1 {of_a} x\n1 Q0 z 2 {of_z} x\n"
    assert figures("mrr", run, "1 0 z 1\n") == [reciprocal]


@pytest.mark.parametrize(
    ("run", "qrels"),
    [
        ("1 Q0 z 1 1 my run\n", "1 0 z 1\n"),
        ("# made today\n\n1\tQ0\tz\t1\t1\tx\r\n", "# judged\n1 0 z 1.0\n"),
        ("qid Q0 docno rank score tag\n1 Q0 z 1 1 x\n", "1 0 z 1.000e+00\n"),
        ("1 Q0 z 1 1 x\n", "1 0 z 1\n1 0 spam -2\n1 0 half 0.5\n"),
        ("1 Q0 New\xa0York 1 1 x\n", "1 0 New\xa0York 1\n"),
        ("1 Q0 z 1 1 x\n", "query-id\tcorpus-id\tscore\n1\tz\t1\n1\ttwo words\t0\n"),
        ('1 Q0 "z" 1 1 x\n', 'query-id\tcorpus-id\tscore\r\n1\t"""z"""\t1\r\n'),
        ("1 Q0 z 1 1 x\n", "corpus_id,query_id,score\nz,1,1\n"),
    ],
)
def test_what_trec_eval_and_beir_write_is_read(here, run, qrels):
    assert figures("map", run, qrels) == [1]


def test_a_grade_that_is_cut_short_is_named(here):
    assert "'1.5' is read as 1" in here("certify run --qrels q", q="1 0 a 1.5\n2 0 a 1.0\n").err
    assert "is read as" not in here("certify run --qrels q", q="1 0 a 1\n2 0 a 1.0\n").err


def test_a_negative_grade_is_never_judged(here):
    run = "1 Q0 a 1 2 x\n1 Q0 z 2 1 x\n"
    assert figures("bpref", run, "1 0 a -1\n1 0 z 1\n2 0 a -2\n") == [1, 0]
    assert figures("bpref", run, "1 0 a 0\n1 0 z 1\n") == [0]


def test_the_relevance_level(here):
    assert figures("map", RUN, QRELS, relevance_level=2) == pytest.approx([1 / 3, 0, 0, 0])
    assert figures("p@1", RUN, QRELS, relevance_level=0) == [1, 1, 0, 1]
    assert figures("ndcg", RUN, QRELS, relevance_level=2) == pytest.approx([NDCG, 1, 0, 0])
    [expected] = errbound.certify_topics("run", "qrels", metric="map", relevance_level=2)
    assert "True MAP at relevance level 2 is" in str(expected)
    options = "--qrels qrels --metric map --relevance-level 2 --out o"
    assert str(expected) in here(f"certify run {options}").out
    assert here("verify o run --qrels qrels --json").json["scope"] == "recounted"

    record = here(f"compare run new {options} --json", new=RUN).json
    results = errbound.read_results(["run", "new"], qrels="qrels")
    compared = errbound.compare(results, metric="map", relevance_level=2)
    assert compared.certificate.observed == record["certificate"]["observed"] == expected.observed
    assert here("verify o run new --qrels qrels --json").json["scope"] == "recounted"
    for line in ("certify run --score x", "compare run new --scores"):
        assert "--relevance-level" in here(f"{line} --relevance-level 2").err


def test_a_record_is_recounted_in_the_precision_that_it_was_made_in(here):
    here("certify run --qrels qrels --metric mrr --out o", run=CLOSE, qrels=ONLY_Z)
    assert json.loads(Path("o").read_text())["certificate"]["observed"] == 0.5
    assert here("verify o run --qrels qrels").status == 0
    results = errbound.read_results(["run", "run"], qrels="qrels")
    assert errbound.compare(results, metric="mrr").certificate.observed == 0.5
    assert results["NDCG@10"] == pytest.approx(1 / math.log2(3))

    request = Request(qrels=True, metric=("mrr",), bound="gaffke")
    [tied] = _topics([Path("run")], request, _options_of(request, 0.05), AS_FOUND, Path("qrels"))[0]
    assert tied.observed == 1
    assert here("verify old run --qrels qrels", old=tied.to_json()).status == 0
