"""Scoring a parser against true trees, and certifying it there if they are fresh.

The guard against trees that the parser has seen is a heuristic, since sentences also recur by
themselves. It can only withhold a claim, never make one.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from errbound.alignment import require_aligned
from errbound.arrays import Bools, Ints
from errbound.data.table import Categories
from errbound.data.tree import Tree, as_trees
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.language import Claims, certify_parses
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.language.grammar.parser import (
    Parser,
    Progress,
    fingerprints,
    flat_notices,
    in_batches,
)
from errbound.language.grammar.scoring import (
    LOSSES,
    ParseScores,
    checked_loss,
    compare,
    score_trees,
)
from errbound.wording import counted, one_line, percent

_LONG_SENTENCE = 10  # words. Shorter sentences, such as headings, recur by themselves
_FEWEST_COPIES = 5
_MOST_LONG = 0.1  # the share of the long sentences that may have been seen
_MOST_DISTINCT = 0.25  # and of all sentences, counting each distinct one once


@dataclass(frozen=True)
class ParserAssessment:
    """How a parser did.

    Attributes
    ----------
    loss
        What is bounded: "f1" for 1 - F1, or "dependencies".
    scores
        The scores of its parses.
    base, oracle
        For a reranker, those of the grammar's favourites and of each list's best.
    claims
        The certificates, or None if the parser has seen the trees. A notice then says so.
    by_sentence
        With documents, what would be claimed if the sentences were independent.
    notices
        Signs that an assumption may fail.

    Examples
    --------
    >>> from errbound import Tree, score_parser
    >>> trees = [Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP bark{i})))") for i in range(40)]
    >>> score_parser(trees, trees).loss
    'f1'
    """

    loss: str
    scores: ParseScores
    base: ParseScores | None
    oracle: ParseScores | None
    claims: Claims | None
    by_sentence: Claims | None
    notices: tuple[str, ...]

    def __repr__(self) -> str:
        if self.certificate is None:
            return one_line(self, f"bracket F1 is {self.scores.f1:.2%}, not certified")
        return one_line(self, str(self.certificate))

    @property
    def columns(self) -> dict[str, ParseScores]:
        """All the scores there are, by name."""
        named = {"reranked": self.scores, "grammar": self.base, "oracle": self.oracle}
        return {name: scores for name, scores in named.items() if scores is not None}

    @property
    def certificate(self) -> Certificate | None:
        return None if self.claims is None else self.claims.loss

    def assuming(self, line: str) -> "ParserAssessment":
        """Return the same, with an assumption after the first in each certificate."""

        def amend(certificate: Certificate) -> Certificate:
            first, *rest = certificate.assumptions
            return replace(certificate, assumptions=(first, line, *rest))

        return self._amended(amend)

    def noting(self, notice: str) -> "ParserAssessment":
        """Return the same, with one more notice, which each certificate carries too."""

        def amend(certificate: Certificate) -> Certificate:
            return replace(certificate, notices=(*certificate.notices, notice))

        return replace(self._amended(amend), notices=(*self.notices, notice))

    def _amended(self, amend: Callable[[Certificate], Certificate]) -> "ParserAssessment":
        def amended(claims: Claims | None) -> Claims | None:
            if claims is None:
                return None
            return Claims._make(None if claim is None else amend(claim) for claim in claims)

        return replace(self, claims=amended(self.claims), by_sentence=amended(self.by_sentence))


def score_parser(
    parser: Parser | Sequence[Tree],
    trees: Sequence[Tree],
    documents: Sequence[object] | None = None,
    *,
    loss: str | None = None,
    delta: float = 0.05,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
    n_jobs: int = 1,
    progress: Progress = None,
) -> ParserAssessment:
    """Parse the words of `trees`, and bound the loss on a new document or sentence.

    Parameters
    ----------
    parser
        A Grammar or RerankingParser, or else any parser's output, a tree for each of `trees`.
    trees
        The correct trees, which neither trained nor chose the parser.
    documents
        A label for each tree. Without them the sentences are taken as independent.
    loss
        "f1" for 1 - F1, or "dependencies". By default, what a reranker was trained for, or "f1".
    delta
        The chance of a false certificate.
    candidates
        How many parsers this one was picked from, on these trees. All must be fixed beforehand.
    bound, seed
        The theorem, and the seed of its shuffle if it has one, as in `certify`.
    n_jobs
        How many workers to use.
    progress
        Called with the number of steps done and their total.

    Returns
    -------
    ParserAssessment
        The `scores`, and the `certificate` unless the parser has seen the trees.

    Examples
    --------
    >>> from errbound import Tree, score_parser
    >>> trees = [Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP bark{i})))") for i in range(40)]
    >>> score_parser(trees, trees).certificate.observed
    0.0
    """
    require_aligned(trees=trees, documents=documents)
    options = BoundOptions.checked(delta, candidates, two_sided=False, bound=bound, seed=seed)
    trained_loss = parser.loss if isinstance(parser, Parser) else None
    loss = checked_loss(loss or trained_loss or "f1")
    trees = as_trees(trees)
    if not trees:
        raise InputError("there are no trees to score; give at least one")
    units = number_documents(documents, len(trees))
    base = oracle = digest = refusal = None
    notices = []
    if isinstance(parser, Parser):
        parts = list(in_batches(partial(_score_batch, parser, loss), trees, n_jobs, progress))
        picked, first, best, flat = map(np.concatenate, zip(*parts, strict=True))
        scores = ParseScores(picked)
        digest = parser.digest()
        if trained_loss:
            base = ParseScores(first)
            oracle = ParseScores(best)
        notices += flat_notices([tree.words for tree in trees], flat.tolist(), parser.max_words)
        refusal, copies = reuse(parser.seen, trees, units)
        if copies and not refusal:
            notices.append(
                f"The parser's own trees hold {copies:,} of these {len(trees):,} sentences. Unless "
                "sentences recur like this in use, as headings do, the bound may be too low."
            )
    else:
        scores = score_trees(trees, parser)
    if refusal:
        notices.append(f"There is no certificate: {refusal}.")
        return ParserAssessment(loss, scores, base, oracle, None, None, tuple(notices))
    if units is None:
        notices.append(
            "The sentences are taken as independent. If they come from a few documents, the bound "
            "may be too low: name those with --documents, or give a folder of them."
        )

    def issue(documents: Ints | None) -> Claims:
        return certify_parses(
            losses,
            base_losses,
            documents,
            LOSSES[loss],
            options,
            notices=tuple(notices),
            model_digest=digest,
            data_digest=trees_digest,
        )

    losses = scores.losses(loss)
    base_losses = None if base is None else base.losses(loss)
    trees_digest = data_digest(trees, units)
    by_sentence = None if units is None else issue(None)
    return ParserAssessment(loss, scores, base, oracle, issue(units), by_sentence, tuple(notices))


def _score_batch(
    parser: Parser, loss: str, trees: Sequence[Tree]
) -> tuple[Ints, Ints, Ints, Bools]:
    """Return the counts of the picked, the first and the best parses, and which are flat."""
    parses, picked = parser.pick([tree.words for tree in trees])
    counts = compare(trees, parses.forest, parses.starts)
    best = parses.first_highest(-ParseScores(counts).losses(loss))
    return counts[picked], counts[parses.starts[:-1]], counts[best], parses.flat


def number_documents(documents: Sequence[object] | None, trees: int) -> Ints | None:
    """Number the documents from 0, in order of first appearance."""
    if documents is None:
        return None
    if len(documents) != trees:
        raise InputError(
            f"there are {counted(len(documents), 'document label')} for {counted(trees, 'tree')}; "
            "give one for each tree"
        )
    if any(name is None or name != name for name in documents):
        raise InputError("a tree's document is missing; fill it in")
    return Categories.of(map(str, documents)).codes.astype(np.int64)


def reuse(seen: Ints, trees: Sequence[Tree], documents: Ints | None) -> tuple[str | None, int]:
    """Return why these trees cannot certify, if so, and how many were seen before."""
    long = np.array([len(tree.words) >= _LONG_SENTENCE for tree in trees])
    hashes = fingerprints(trees)
    known = np.isin(hashes, seen)
    distinct = len(np.unique(hashes[known]))  # a heading that recurs counts once
    units = np.zeros(len(trees), np.int64) if documents is None else documents
    copies = np.bincount(units, known & long)
    sizes = np.bincount(units, long)
    n_reused = 0
    if documents is not None:
        n_reused = int(np.sum((copies >= _FEWEST_COPIES) & (2 * copies > sizes)))
    refusal = None
    if n_reused:
        refusal = f"{n_reused:,} of these {len(sizes):,} documents trained or chose the parser"
    elif (
        known.all()
        or copies.sum() >= max(_FEWEST_COPIES, _MOST_LONG * sizes.sum())
        or distinct >= max(_FEWEST_COPIES, _MOST_DISTINCT * len(trees))
    ):
        refusal = f"{percent(float(known.mean()))} of these sentences trained or chose the parser"
    return refusal, int(known.sum())


def data_digest(trees: Sequence[Tree], documents: Ints | None) -> str:
    hasher = hashlib.sha256()
    for place, tree in enumerate(trees):
        unit = "" if documents is None else documents[place]
        hasher.update(f"{unit} {tree.rooted()}\n".encode(errors="surrogatepass"))
    return f"sha256:{hasher.hexdigest()}"
