"""Routes that certify a next-word model or a parser, on sentences from a known grammar."""

from functools import cache, partial
from typing import Any

import numpy as np

from errbound.arrays import Floats
from errbound.certify.means import Terms
from errbound.certify.parses import certify_parses
from errbound.simulate import SourceGrammar
from errbound.simulate.claims import Claim
from errbound.workflows.audit.route import Generator, Route

# A prepositional phrase may attach to the noun or to the verb, and "saw" has two tags.
_RULES = {
    ("S", ("NP", "VP")): 1,
    ("NP", ("NNS",)): 7,
    ("NP", ("NP", "PP")): 3,
    ("VP", ("VBD", "NP")): 5,
    ("VP", ("VP", "PP")): 4,
    ("VP", ("VBD",)): 1,
    ("PP", ("IN", "NP")): 1,
}
_LEXICON = {("NNS", "dogs"): 3, ("NNS", "saw"): 1, ("VBD", "saw"): 1, ("IN", "near"): 1}


@cache
def _source() -> SourceGrammar:
    return SourceGrammar(_RULES, _LEXICON, longest=7)


def next_word(
    rng: Generator, delta: float, units: int = 200, copies: int = 1, unit: Any = None
) -> Claim:
    """A document is `copies` of one sentence, so both have the same true share of errors."""
    from errbound.language.ngram.model import NgramModel
    from errbound.selection.next_word import certify_next_word

    source = _source()
    model = NgramModel(order=2).fit([list(words) for words in source.sample(60, rng)[0]])
    ending: list[list[str]] = [[]] if copies > 1 else []
    fresh = source.sample(units, rng)[0]
    text = [line for words in fresh for line in [list(words)] * copies + ending]
    every = model.evaluate([list(tree.words) for tree in source.trees])
    shares = np.bincount(every.sentence, every.wrong) / np.bincount(every.sentence)
    return certify_next_word(model, text, delta, unit=unit), float(source.probabilities @ shares)


def _parse(rng: Generator, delta: float, loss: str, gain: bool = False, copies: int = 1) -> Claim:
    """The gain is over a grammar from fewer trees. A document is `copies` of one sentence."""
    from errbound.language.grammar import Grammar, score_trees

    source = _source()

    def each_loss(trees: int) -> Floats:
        grammar = Grammar.fit(list(source.sample(trees, rng)[1]))
        parses = dict(zip(source.sentences, grammar.parse(list(source.sentences)), strict=True))
        return score_trees([*source.trees], [parses[t.words] for t in source.trees]).losses(loss)

    own, base, units = each_loss(30), each_loss(4), 200 // copies
    drawn = np.repeat(rng.choice(len(own), units, p=source.probabilities), copies)
    documents = np.arange(len(drawn)) // copies if copies > 1 else None
    claims = certify_parses(
        own[drawn], base[drawn], documents, loss, Terms.checked(delta, 1, False)
    )
    if gain and claims.gain:
        return claims.gain, float(source.probabilities @ (base - own))
    return claims.loss, float(source.probabilities @ own)


ROUTES = {
    "next-word": Route("a bigram model, 200 sentences", next_word),
    "next-word-documents": Route(
        "40 documents of 8 like sentences", partial(next_word, units=40, copies=8)
    ),
    **{
        f"parse-{loss}": Route("a grammar from 30 trees, 200 sentences", partial(_parse, loss=loss))
        for loss in ("f1", "dependencies")
    },
    "parse-gain": Route(
        "its gain over a grammar from 4 trees", partial(_parse, loss="f1", gain=True)
    ),
    "parse-documents": Route(
        "50 documents of 4 like sentences", partial(_parse, loss="f1", copies=4)
    ),
}
