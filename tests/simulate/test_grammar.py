import math

import numpy as np
import pytest
from scipy import stats

from errbound import InputError
from errbound.language.grammar import Grammar, score_trees
from errbound.simulate import SourceGrammar, audit, grammar

RULES = {
    ("S", ("NP", "VP")): 1,
    ("NP", ("N",)): 7,
    ("NP", ("NP", "P", "NP")): 3,
    ("VP", ("V", "NP")): 6,
    ("VP", ("VP", "P", "NP")): 4,
}
LEXICON = {("N", "dogs"): 3, ("N", "fish"): 1, ("V", "fish"): 1, ("P", "near"): 1}
SOURCE = SourceGrammar(RULES, LEXICON, longest=7)
BINARY = {("S", ("S", "S")): 1, ("S", ("A",)): 3}, {("A", "a"): 1}


def test_every_tree_is_listed_once_with_its_chance():
    source, catalan = SourceGrammar(*BINARY, longest=6), np.array([1, 1, 2, 5, 14, 42])
    lengths = [len(tree.words) for tree in set(source.trees)]
    assert np.bincount(lengths)[1:].tolist() == catalan.tolist()
    each = (3 / 16) ** np.arange(6)
    assert source.bayes_error == (pytest.approx(1 - each.sum() / (each @ catalan)), 0)


def test_samples_follow_the_chances():
    sentences, trees = SOURCE.sample(50_000)
    assert all(tree.words == words for words, tree in zip(sentences[:99], trees, strict=False))
    place = {tree: number for number, tree in enumerate(SOURCE.trees)}
    counts = np.bincount([place[tree] for tree in trees], minlength=len(place))
    assert stats.chisquare(counts, 50_000 * SOURCE.probabilities).pvalue > 0.001


def test_the_parser_with_the_true_rules_is_the_bayes_rule():
    parser = Grammar.from_rules(RULES, LEXICON, start="S")
    assert SOURCE.expected_loss(parser).value == pytest.approx(SOURCE.bayes_error.value)
    found = dict(pair for words in SOURCE.sentences for pair in parser.k_best(words, 100))
    chances = np.exp([found[tree] for tree in SOURCE.trees])
    assert len(found) == len(SOURCE.trees)
    assert chances / chances.sum() == pytest.approx(SOURCE.probabilities)


def test_the_bayes_rule_follows_the_loss():
    def loss(truth, parsed):
        """Errors are dear where the true tree is not the likeliest."""
        return (truth != parsed) * np.where(
            truth == SOURCE.bayes_rule([t.words for t in truth]), 1, 9
        )

    def f1_loss(truth, parsed):
        return score_trees(list(truth), list(parsed)).losses("f1")

    own = SOURCE.expected_loss(lambda X: SOURCE.bayes_rule(X, loss), loss)
    assert own.value < SOURCE.expected_loss(SOURCE.bayes_rule, loss).value
    assert 0 < SOURCE.expected_loss(SOURCE.bayes_rule, f1_loss).value < SOURCE.bayes_error.value


def test_a_parser_can_be_audited():
    found = audit(lambda X, y: (Grammar.fit(list(y)), 0.01), SOURCE, rows=30, trials=4)
    assert found.false == 4


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: SourceGrammar({("S", ("S",)): 1}, LEXICON), "cycle"),
        (lambda: SourceGrammar({("S", ("X",)): 1}, LEXICON), "expands 'X'"),
        (lambda: SourceGrammar({("S", "N"): 1}, LEXICON), "tuple"),
        (lambda: SourceGrammar({("N", ("V",)): 1}, LEXICON), "both a tag"),
        (lambda: SourceGrammar({("S", ("N",)): math.nan}, LEXICON), "weight"),
        (lambda: SourceGrammar([1], LEXICON), "must map"),
        (lambda: SourceGrammar(RULES, LEXICON, longest=2), "no sentence"),
        (lambda: SOURCE.bayes_rule(["dogs dogs"]), "never says"),
        (lambda: SOURCE.expected_loss(lambda X: X), "their trees"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_too_many_trees_are_refused(monkeypatch):
    monkeypatch.setattr(grammar, "MOST_TREES", 100)
    with pytest.raises(InputError, match="lower `longest`"):
        SourceGrammar(*BINARY, longest=50)
