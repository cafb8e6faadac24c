"""rerank train, rerank apply and verify, on each format of lists."""

import json
from pathlib import Path

import numpy as np
import pytest
import sacrebleu

from errbound import read_lists

X = np.random.default_rng(0).normal(size=(60, 3, 2)).round(2)
GRADES = (X[:, :, 0] - X[:, :, 1]).argsort(axis=1, kind="stable").argsort(axis=1)
CANDIDATES = [(q, int(GRADES[q, k]), *X[q, k].tolist()) for q in range(60) for k in range(3)]
LETOR = [f"{grade} qid:{q} 1:{a} 2:{b} # ={q}-{grade}\n" for q, grade, a, b in CANDIDATES]


def as_json(grade, a, b):
    return {"features": {"1": a, "2": b}, "correct": grade == 2}


FORMS = {
    "interleaved": "".join(LETOR[::3] + LETOR[1::3] + LETOR[2::3]),
    "windows": "".join(LETOR).replace("\n", "\r\n").encode("utf-16"),
    "sizes": "".join(f"{grade} 1:{a} 2:{b}\n" for _, grade, a, b in CANDIDATES),
    "a candidate a line": "".join(
        json.dumps({"id": q, **as_json(*rest)}) + "\n" for q, *rest in CANDIDATES
    ),
    "a list a line": "".join(
        json.dumps({"candidates": [as_json(*c[1:]) for c in CANDIDATES[3 * q : 3 * q + 3]]}) + "\n"
        for q in range(60)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_certificate(command, form):
    expected = command("rerank train a --json", a="".join(LETOR)).json
    found = command("rerank train b --out m --json", b=FORMS[form], **{"b.query": "3\n" * 60}).json
    assert found["certificate"] == expected["certificate"]
    assert found["oracle_loss"] == 0 <= found["reranked_loss"] < 0.2 < found["base_loss"]
    assert command("verify m b").out.startswith("Verified (recounted)")


def test_train_says_the_claim_first_and_apply_writes_winners_or_lists(command):
    said = command("rerank train a --out m --ladder", a="".join(LETOR)).out
    assert said.startswith("True loss of the top candidate is at most")
    assert all(words in said for words in ("Base loss", "Oracle loss", "Gain over", "|W| ="))
    header, first, *_ = command("rerank apply m a").out.splitlines()
    assert (header, first.split(",")[-1]) == ("list,winner,score,text", "'=0-2")
    reordered = command("rerank apply m a --write lists").out.splitlines(keepends=True)
    assert sorted(reordered) == sorted(LETOR)
    assert sum(line[0] == "2" for line in reordered[::3]) > 54
    assert command("verify m b", b="".join(LETOR[:-1])).status == 3


def test_a_gate_that_is_not_met_stores_nothing(command):
    assert command("rerank train a --out m --require 0.01", a="".join(LETOR)).status == 3
    assert not Path("m").exists()


def test_grades_become_losses_by_the_declared_rule(tmp_path):
    (path := tmp_path / "a").write_text("1 qid:a 1:1\n0 qid:a 1:2\n1 qid:a 1:3\n0 qid:b 1:1\n")
    assert read_lists(path).losses.tolist() == [0, 1, 0, 0]
    assert read_lists(path, grades=(0, 4)).losses.tolist() == [0.75, 1, 0.75, 1]
    assert (read_lists(path).binary, read_lists(path, grades=(0, 1)).binary) == (True, False)


def test_references_without_a_list_are_named_in_the_certificate(command):
    best = "".join(f"{n} ||| a b ||| 1 ||| 0\n{n} ||| c ||| {n} ||| 1\n" for n in range(30))
    found = command("rerank train a --references r --out m --json", a=best, r="a b\n" * 50).json
    assert all("20 references unused" in found[c]["notices"][0] for c in ("certificate", "gain"))
    assert command("verify m a").out.startswith("Verified (recounted)")


def test_an_n_best_list_is_judged_by_sacrebleu(tmp_path):
    (tmp_path / "ref").write_text("the cat sat on the mat\nno line for this\nit rains\n")
    (tmp_path / "best").write_text(
        "0||| the cat sat on a mat ||| d: 1 2 lm= -3 w=4 ||| -1.5\n"
        "0 ||| a cat ||| lm= -2 ||| -2\n2 ||| it rains ||| d: 0 1 ||| -1\n"
    )
    lists = read_lists(tmp_path / "best", references=tmp_path / "ref")
    bleu = sacrebleu.sentence_bleu("the cat sat on a mat", ["the cat sat on the mat"]).score
    assert lists.names == ("d_0", "d_1", "lm_0", "w")
    assert lists.base_losses().tolist() == [pytest.approx(1 - bleu / 100), 1, 0]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("1 qid:1 1:1\n\nx qid:1 1:1\n", "", "line 3: the grade is 'x'"),
        ("1 qid:1 1:1\n1 qid:1 1:nan\n", "", "line 2: feature 1 is 'nan'"),
        ("1 qid:1 1:1 1:2\n", "", "line 1: feature 1 is given twice"),
        ("1 qid:1 1:1\n1 1:1\n", "", "line 2: some lines have a qid"),
        ("1 1:1\n", "", "--query"),
        ("7 qid:1 1:1\n", "--range 0 4", "line 1: the grade 7 is outside"),
        (
            '{"id": 1, "features": {}, "loss": 0}\n{"id": 1, "features": {}, "loss": 2}',
            "",
            "line 2",
        ),
        ('{"id": 1, "features": {}}\n', "", "line 1: each candidate needs exactly one"),
        ("0 ||| a ||| 1 ||| 1\n", "", "--references"),
        ("0 ||| a ||| 1 ||| 1\n0 ||| a\n", "", "line 2"),
        ("", "", "empty"),
    ],
)
def test_a_malformed_line_is_named(command, text, options, cause):
    ran = command(f"rerank train a {options}", a=text)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert cause in ran.err
