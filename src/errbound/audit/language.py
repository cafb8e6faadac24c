"""Routes that certify a next-word model or a parser, on sentences from a known grammar."""

from functools import cache, partial
from typing import Any

import numpy as np

from errbound.arrays import Floats
from errbound.audit.route import Generator, Route
from errbound.guarantee.evidence.language import certify_parses
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.language.grammar import Grammar, score_trees
from errbound.language.ngram.assessment import certify_next_word
from errbound.language.ngram.model import NgramModel
from errbound.language.parsing.training import set_apart
from errbound.simulate import SourceGrammar
from errbound.simulate.claims import Claim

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
    source = _source()
    model = NgramModel(order=2).fit([list(words) for words in source.sample(60, rng)[0]])
    ending: list[list[str]] = [[]] if copies > 1 else []
    fresh = source.sample(units, rng)[0]
    text = [line for words in fresh for line in [list(words)] * copies + ending]
    every = model.evaluate([list(tree.words) for tree in source.trees])
    shares = np.bincount(every.sentence, every.wrong) / np.bincount(every.sentence)
    return certify_next_word(model, text, delta, unit=unit), float(source.probabilities @ shares)


def _each_loss(rng: Generator, trees: int, loss: str) -> Floats:
    """Return the loss on each of the source's trees, of a grammar from a sample of them."""
    source = _source()
    grammar = Grammar.fit(list(source.sample(trees, rng)[1]))
    parses = dict(zip(source.sentences, grammar.parse(list(source.sentences)), strict=True))
    return score_trees([*source.trees], [parses[t.words] for t in source.trees]).losses(loss)


def _parse(rng: Generator, delta: float, loss: str, gain: bool = False, copies: int = 1) -> Claim:
    """The gain is over a grammar from fewer trees. A document is `copies` of one sentence."""
    source = _source()
    units = 200 // copies
    losses = _each_loss(rng, 30, loss)
    base = _each_loss(rng, 4, loss)
    drawn = np.repeat(rng.choice(len(losses), units, p=source.probabilities), copies)
    documents = np.arange(len(drawn)) // copies if copies > 1 else None
    claims = certify_parses(
        losses[drawn], base[drawn], documents, loss, BoundOptions.checked(delta, 1, False)
    )
    if gain and claims.gain:
        return claims.gain, float(source.probabilities @ (base - losses))
    return claims.loss, float(source.probabilities @ losses)


def _parse_sorted(rng: Generator, delta: float) -> Claim:
    """Seed 0 alone would take too much of its quarter from the start of 286 sentences."""
    source = _source()
    losses = _each_loss(rng, 30, "f1")
    base = _each_loss(rng, 2, "f1")
    drawn = rng.choice(len(losses), 286, p=source.probabilities)
    helped = losses < base - 1e-9
    drawn = drawn[np.argsort(~helped[drawn], kind="stable")]
    apart = drawn[set_apart(None, [source.trees[place] for place in drawn], seed=0) >= 0]
    claims = certify_parses(
        losses[apart], base[apart], None, "f1", BoundOptions.checked(delta, 1, False)
    )
    assert claims.helps is not None
    return claims.helps, float(source.probabilities @ helped)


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
    "parse-sorted": Route(
        "the chance of a gain, 286 sentences sorted by it, the default seed", _parse_sorted
    ),
    "parse-documents": Route(
        "50 documents of 4 like sentences", partial(_parse, loss="f1", copies=4)
    ),
}
