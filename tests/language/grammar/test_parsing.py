"""The chart and its k-best lists against brute force, and the estimates against counting."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

from errbound import Grammar, Notice, Tree, choose_grammar

PHRASES, TAGS, WORDS = ("S", "A", "B"), ("x", "y"), ("a", "b")


def random_grammar(seed):
    """Rules of one to three children. A unary rule leads to a later symbol, so trees are finite."""
    rng, symbols, rules = np.random.default_rng(seed), PHRASES + TAGS, {}
    for place, left in enumerate(PHRASES):
        rights = [(str(rng.choice(symbols[place + 1 :])),), (str(rng.choice(TAGS)),)]
        rights += [tuple(rng.choice(symbols, size).tolist()) for size in (2, 2, 3)]
        rules |= {(left, right): rng.uniform(0.1, 1) for right in rights}
    return rules, {pair: rng.uniform(0.1, 1) for pair in itertools.product(TAGS, WORDS)}


def normalised(weights):
    totals = Counter()
    for (left, _), weight in weights.items():
        totals[left] += weight
    return {key: weight / totals[key[0]] for key, weight in weights.items()}


def all_parses(rules, lexicon, sentence):
    rules, lexicon = normalised(rules), normalised(lexicon)

    @cache
    def trees(symbol, words):
        if symbol in TAGS:
            return [(f"({symbol} {words[0]})", lexicon[symbol, words[0]])] * (len(words) == 1)
        found = []
        for (left, right), chance in rules.items():
            for cuts in itertools.combinations(range(1, len(words)), len(right) - 1):
                spans = [words[a:b] for a, b in itertools.pairwise((0, *cuts, len(words)))]
                for parts in itertools.product(*map(trees, right, spans)) if left == symbol else ():
                    texts, chances = zip(*parts, strict=True)
                    found.append((f"({symbol} {' '.join(texts)})", chance * math.prod(chances)))
        return found

    return {f"(ROOT {text})": math.log(chance) for text, chance in trees("S", sentence)}


@pytest.mark.parametrize("seed", range(12))
def test_k_best_lists_are_exact(seed):
    grammar = Grammar.from_rules(*(given := random_grammar(seed)))
    for sentence in [("a",), ("b", "a"), ("a", "b", "b"), ("b", "a", "a", "b")]:
        expected = all_parses(*given, sentence)
        for k in (1, 7, 300):
            found = grammar.k_best(sentence, k)
            best = sorted(expected.values(), reverse=True)[:k]
            assert [score for _, score in found] == pytest.approx(best, abs=1e-6)
            assert [expected[str(tree)] for tree, _ in found] == pytest.approx(best, abs=1e-6)
            assert len({str(tree) for tree, _ in found}) == len(found)


def test_a_unary_cycle_is_gone_round_in_order():
    grammar = Grammar.from_rules({("S", ("S",)): 1, ("S", ("x",)): 3}, {("x", "a"): 1})
    scores = [score for _, score in grammar.k_best("a", 4)]
    assert np.exp(scores) == pytest.approx([0.75 * 0.25**turns for turns in range(4)], rel=1e-6)


def trees_of(*texts):
    return [Tree.from_text(text) for text in texts]


def test_rules_get_their_relative_frequency():
    flat, deep = "(S (N a) (N a) (N a))", "(S (P (N a) (N a)) (N a))"
    grammar = Grammar.fit(trees_of(*[flat] * 30, *[deep] * 10), vertical=1, horizontal=None)
    (first, high), (second, low) = grammar.k_best("a a a", 5)
    assert [first, second] == trees_of(flat, deep)
    assert math.exp(high - low) == pytest.approx(3, rel=1e-6)


def test_forgetting_siblings_admits_unseen_rules():
    trees = trees_of("(S (A a) (A a) (B b))")
    assert not Grammar.fit(trees * 20, 1, None).k_best("a a a a b", 1)
    assert Grammar.fit(trees * 20, 1, 1).k_best("a a a a b", 1)


@pytest.mark.parametrize("criterion", ["description", "likelihood"])
def test_the_parent_is_annotated_only_where_it_tells(criterion):
    def corpus(pairs):
        return trees_of(*(f"(S (NP {one}) (VP (V v) (NP {two})))" for one, two in pairs * 60))

    short, long = "(N n)", "(D d) (N n)"
    telling, idle = corpus([(short, long)]), corpus([*itertools.product((short, long), repeat=2)])
    orders = [choose_grammar(t, criterion=criterion).grammar.vertical for t in (telling, idle)]
    assert orders == [2, 1]


def test_every_tag_is_a_distribution_and_an_unknown_word_goes_by_its_shape():
    stems = ["".join(pair) for pair in itertools.product("bcdfg", "aeiou")]
    texts = [f"(S (V {stem}ping))" for stem in stems] + [f"(S (N {s.title()}9))" for s in stems]
    grammar = Grammar.fit(trees_of(*texts))
    assert [tree.tags for tree in grammar.parse(["zorping", "Zor7"])] == [("V",), ("N",)]
    terminals = np.arange(grammar.lexicon._by_tag.shape[0])
    assert grammar.lexicon.probabilities(terminals).sum(axis=0) == pytest.approx(1)


def test_every_sentence_gets_a_tree():
    grammar = Grammar.fit(trees_of("(S (N a) (V b))") * 20, max_words=3)
    with pytest.warns(Notice, match="flat tree") as said:
        trees = grammar.parse(["a b", "b a", "a b a b"])
    assert [str(tree) for tree in trees[:2]] == ["(ROOT (S (N a) (V b)))", "(ROOT (V b) (N a))"]
    assert (trees[2].words, len(said)) == (("a", "b", "a", "b"), 2)
