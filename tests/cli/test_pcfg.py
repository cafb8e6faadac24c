"""From a treebank to a certified reranking parser, as a user goes."""

import json
from pathlib import Path

import numpy as np
import pytest

import errbound
from errbound.language.parsing import training


def treebank(count, seed):
    """The preposition decides where its phrase attaches, which only a reranker can see."""
    rng, lines = np.random.default_rng(seed), []
    for _ in range(count):
        one, two, three = (
            f"(NP (DT the) (JJ j{a}) (NN n{b}))" for a, b in rng.integers(9, size=(3, 2))
        )
        if rng.random() < 0.4:
            rest = f"(NP {two} (PP (IN of) {three}))"
        else:
            rest = f"{two} (PP (IN with) {three})"
        lines.append(f"( (S {one} (VP (VBD v{rng.integers(9)}) {rest}) (. .)) )\n")
    return "".join(lines)


DOCUMENTS = "document,trees\n" + "".join(f"d{number},4\n" for number in range(60))
PLAIN = "--vertical 1 --horizontal all"


def test_train_parse_and_score(command):
    trained = command(f"pcfg train a --out g {PLAIN} --json", a=treebank(100, 0))
    assert trained.json["trees"] == 100
    text = "the j1 n1 v1 the j2 unheard with the j3 n3 .\n\nof of\n"
    parsed = command("pcfg parse g t", t=text)
    first, blank, flat = parsed.out.splitlines()
    assert ("(NN unheard)" in first, blank, flat) == (True, "", "(ROOT (IN of) (IN of))")
    assert "flat tree" in parsed.err
    assert len(json.loads(command("pcfg parse g t --k 5").out.splitlines()[0])["parses"]) == 2

    fresh = treebank(239, 1) + "(S (NP (IN of) (IN of)))\n"
    found = command("pcfg score g b --documents d --out c --json", b=fresh, d=DOCUMENTS).json
    assert (found["certificate"]["n"], found["certificate"]["unit"]) == (60, "document")
    assert found["certificate"]["observed"] > 1 / 240  # the flat tree counts
    assert command("verify c").out.startswith("Verified")
    seen = command("pcfg score g a --require 0.9")
    assert (seen.status, "There is no certificate" in seen.err) == (3, True)


@pytest.mark.parametrize("options", ["", "--method boosting --loss dependencies"])
def test_reranking_is_certified_on_documents_that_chose_nothing(command, options):
    line = f"pcfg rerank a --documents d --out p --folds 3 {PLAIN} {options} --json"
    found = command(line, a=treebank(240, 0), d=DOCUMENTS).json
    assert (found["certificate"]["n"], found["certificate"]["observed"]) == (15, 0)
    assert found["reranker"]["lists"] == 180
    assert "if sorted" in found["gain"]["assumptions"][1]
    assert found["grammar"]["f1"] < found["f1"] == found["oracle"]["f1"] == 1
    assert command("verify p a").out.startswith("Verified (recounted)")
    assert command("verify p b", b=treebank(240, 1)).status == 3
    parsed = command("pcfg parse p t", t="the j1 n1 v1 the j2 n2 of the j3 n3 .").out
    assert "(NP (NP (DT the) (JJ j2)" in parsed


def trees_in(tmp_path, text):
    (path := Path(tmp_path) / "trees").write_text(text)
    return errbound.read_treebank(path).trees


def test_the_certifying_trees_change_nothing_in_the_parser(tmp_path, fixed_split):
    trees, documents = trees_in(tmp_path, treebank(120, 0)), np.arange(120) // 4
    first = errbound.train_parser(trees, documents, folds=2, k=4).parser
    other = errbound.Tree.from_text("(X (Y unseen) (Z words))")
    spoilt = [
        other if unit >= 0 else t for t, unit in zip(trees, first.certified_units, strict=True)
    ]
    second = errbound.train_parser(spoilt, documents, folds=2, k=4, n_jobs=2).parser
    assert second.digest() == first.digest()
    assert second.certificate_.observed == 1


def test_the_split_depends_on_the_trees_and_not_on_their_order(tmp_path):
    first, second = (trees_in(tmp_path, treebank(40, seed)) for seed in (0, 1))
    splits = [training.set_apart(None, t, 0).tolist() for t in (first, first[::-1], second)]
    assert splits[0] == splits[1] != splits[2]


def test_a_document_cannot_both_train_and_certify(tmp_path):
    trees, documents = trees_in(tmp_path, treebank(80, 0)), np.arange(40) // 4
    with pytest.raises(errbound.InputError, match="document '9' is among both"):
        errbound.train_parser(trees[:40], documents, test=trees[40:], test_documents=documents + 9)


def test_short_training_sentences_do_not_certify_but_a_heading_may_recur(tmp_path):
    trees = trees_in(tmp_path, "".join(f"(S (N a{n}) (V b{n}))\n" for n in range(80)))
    grammar = errbound.Grammar.fit(trees[:40])
    assert errbound.score_parser(grammar, trees[:41]).certificate is None
    found = errbound.score_parser(grammar, trees[:1] * 40 + trees[40:]).certificate
    assert any("40 of these 80 sentences" in notice for notice in found.notices)


def test_no_training_list_comes_from_a_grammar_that_saw_its_document(tmp_path):
    trees = trees_in(tmp_path, "".join(f"(P{n // 5} (N a) (N a))\n" for n in range(20)))
    grammar = errbound.Grammar.fit(trees)
    blind, order = training.jackknife(grammar, trees, np.arange(20) // 5, k=9, folds=4)
    assert sorted(order) == list(range(20))
    assert not any(batch.counts[:, 0].any() for batch in blind)  # no bracket is matched
    assert training.propose(grammar, trees, k=9)[0].counts[:, 0].any()


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        ("pcfg train a", "(S (N a))\n(S (N a)\n", "line 2"),
        ("pcfg train a", "", "no tree"),
        ("pcfg train a --horizontal some", "(S (N a))", "--horizontal"),
        ("pcfg rerank a", "(S (N a))\n" * 8, "20 training trees"),
        ("pcfg rerank a --documents d", "(S (N a))\n" * 8, "240"),
        ("pcfg parse a a", "(S (N a))", "not a model file"),
    ],
)
def test_bad_input_gets_one_line(command, line, text, cause):
    ran = command(line, a=text, d=DOCUMENTS)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert cause in ran.err
