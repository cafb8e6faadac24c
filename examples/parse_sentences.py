"""Estimate a grammar from trees, parse with it, and certify its share of wrong heads."""

import errbound
from errbound.language.grammar import Grammar, score_trees
from errbound.simulate import SourceGrammar

rules = {
    ("S", ("NP", "VP")): 1,
    ("NP", ("NNS",)): 3,
    ("NP", ("NP", "PP")): 1,
    ("VP", ("VBP", "NP")): 3,
    ("VP", ("VP", "PP")): 2,
    ("PP", ("IN", "NP")): 1,
}
lexicon = {("NNS", "dogs"): 1, ("NNS", "cats"): 1, ("VBP", "chase"): 1, ("IN", "near"): 1}
source = SourceGrammar(rules, lexicon, longest=7)

grammar = Grammar.fit(source.sample(200, seed=0)[1])
print(*grammar.parse(["dogs chase cats near dogs"]))

sentences, trees = source.sample(500, seed=1)
scores = score_trees(trees, grammar.parse(sentences))
print(f"Bracket F1 is {scores.f1:.1%}.")
certificate = errbound.certify(scores.losses("dependencies"))
print(certificate)
