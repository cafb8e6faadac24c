"""From a treebank to a certified reranking parser.

The certifying trees are set apart first. The grammar, its orders, the features and their weights
all come from the others, so the finished parser is one fixed function when it meets them.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from errbound.alignment import require_aligned
from errbound.arrays import Floats, Ints
from errbound.bounds import checks
from errbound.data.candidates import CandidateLists
from errbound.data.tree import Tree, as_trees
from errbound.errors import InputError
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.keys import drawn_seed_notice, hash_trees, shuffle_seed, shuffle_trees
from errbound.guarantee.split import IN_ORDER, LEAST_UNITS
from errbound.language.grammar.features import ListFeatures, list_features
from errbound.language.grammar.ladder import HORIZONTAL, VERTICAL, GrammarChoice, choose_grammar
from errbound.language.grammar.model import MAX_WORDS, Grammar
from errbound.language.grammar.parser import Progress, in_batches
from errbound.language.grammar.scoring import ParseScores, checked_loss, compare
from errbound.language.parsing.assessment import (
    ParserAssessment,
    number_documents,
    reuse,
    score_parser,
)
from errbound.language.parsing.parser import MOST_CANDIDATES, RerankingParser
from errbound.rerank.learning import train
from errbound.rerank.method import choose_method
from errbound.wording import counted, one_line, quoted

MIN_LISTS = 5  # that a feature must vary in

FEWEST_TREES = 20
_CERTIFYING = 4  # one unit in this many, unless the trees are given

Stages = Callable[[str], AbstractContextManager[Progress]]


class Batch(NamedTuple):
    """The lists of a few sentences: their sizes, and then a row for each parse."""

    sizes: Ints
    features: ListFeatures
    base: Floats
    counts: Ints  # as in `ParseScores`


def propose(
    grammar: Grammar, trees: Sequence[Tree], k: int, n_jobs: int = 1, progress: Progress = None
) -> list[Batch]:
    """Return each sentence's k best parses, or its flat tree, compared with its true tree."""
    return list(in_batches(partial(_batch, grammar, k), trees, n_jobs, progress))


def _batch(grammar: Grammar, k: int, trees: Sequence[Tree]) -> Batch:
    sentences = [tree.words for tree in trees]
    parses = grammar.candidates(sentences, k)
    counts = compare(trees, parses.forest, parses.starts).astype(np.int32)
    return Batch(np.diff(parses.starts), list_features(parses, sentences), parses.behind(), counts)


def jackknife(
    grammar: Grammar,
    trees: Sequence[Tree],
    documents: Ints | None,
    k: int,
    folds: int,
    n_jobs: int = 1,
    progress: Progress = None,
) -> tuple[list[Batch], Ints]:
    """Parse each fold with a grammar like this one, counted from the other folds.

    A fold is a run of documents, or else of sentences, since neighbours share their words.
    Returns the lists and the tree of each; a sentence that is too long to parse has none.
    """
    units = documents if documents is not None and documents.max() else np.arange(len(trees))
    fold_of = units * min(folds, units.max() + 1) // (units.max() + 1)
    short = np.array([len(tree.words) <= grammar.max_words for tree in trees])
    batches: list[Batch] = []
    order: list[int] = []
    total = int(short.sum())

    def step(done: int, _: int) -> None:
        if progress:
            progress(len(order) + done, total)

    for fold in np.unique(fold_of[short]):
        others = [trees[place] for place in np.flatnonzero(fold_of != fold).tolist()]
        fold_grammar = Grammar.fit(
            others, grammar.vertical, grammar.horizontal, max_words=grammar.max_words
        )
        in_fold = np.flatnonzero((fold_of == fold) & short).tolist()
        batches += propose(fold_grammar, [trees[place] for place in in_fold], k, n_jobs, step)
        order += in_fold
    return batches, np.array(order, np.int64)


def vocabulary(batches: Sequence[Batch], min_lists: int = MIN_LISTS) -> Ints:
    """Return the sorted keys of the features that tell parses apart in enough lists."""
    keys = np.concatenate([batch.features.keys for batch in batches])
    distinct, lists = np.unique(keys, return_counts=True)
    return np.asarray(distinct[lists >= min_lists])


def as_lists(
    batches: Sequence[Batch], keys: Ints, loss: str, documents: Ints | None
) -> CandidateLists:
    """Column j is the feature `keys[j]`. The base score is the grammar's log probability."""
    return CandidateLists(
        sparse.vstack([batch.features.matrix(keys) for batch in batches], format="csr"),
        np.cumsum(np.concatenate([[0], *(batch.sizes for batch in batches)])),
        ParseScores(np.concatenate([batch.counts for batch in batches])).losses(loss),
        base=np.concatenate([batch.base for batch in batches]),
        groups=documents,
    )


@dataclass(frozen=True)
class TrainedParser:
    """The result of `train_parser`.

    Attributes
    ----------
    parser
        The grammar and its reranker.
    choice
        How the grammar was chosen.
    assessment
        How the parser did on the certifying trees.
    lists, features
        How many of each the reranker was trained on.
    setting
        The reranker's setting, in words.

    Examples
    --------
    >>> from errbound import Tree, train_parser
    >>> trees = [Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP bark{i})))") for i in range(40)]
    >>> train_parser(trees, vertical=[1], horizontal=[1], k=2, folds=2).assessment.certificate.n
    10
    """

    parser: RerankingParser
    choice: GrammarChoice
    assessment: ParserAssessment
    lists: int
    features: int
    setting: str

    def __repr__(self) -> str:
        return one_line(self, str(self.assessment.certificate or "not certified"))


def train_parser(
    trees: Sequence[Tree],
    documents: Sequence[object] | None = None,
    *,
    test: Sequence[Tree] | None = None,
    test_documents: Sequence[object] | None = None,
    vertical: Sequence[int] = VERTICAL,
    horizontal: Sequence[int | None] = HORIZONTAL,
    max_words: int = MAX_WORDS,
    k: int = 50,
    folds: int = 10,
    method: str = "loglinear",
    setting: float | None = None,
    loss: str = "f1",
    delta: float = 0.05,
    seed: int = 0,
    n_jobs: int = 1,
    stages: Stages = lambda _: nullcontext(),
) -> TrainedParser:
    """Fit a grammar, train a reranker on its jackknifed lists, and certify the two together.

    Parameters
    ----------
    trees, documents
        The treebank, and a label for each tree's document.
    test, test_documents
        The trees that certify. By default a quarter of the documents (or of the sentences) is drawn
        by the seed.
    vertical, horizontal
        The orders to choose from, by description length.
    max_words
        A longer sentence gets a flat tree. The time to parse is cubic in the length.
    k, folds
        The length of a list, and the number of folds of the jackknife.
    method, setting
        As for `CertifiedReranker`.
    loss
        What to train for and to certify: "f1" for 1 - F1, or "dependencies".
    delta
        The chance of a false certificate.
    seed
        Seeds the draw of the certifying trees. Very few different trees are shuffled by a random
        seed, which a notice names.
    n_jobs
        How many workers to use.
    stages
        Given a stage's name, returns a context that yields its progress callback or None.

    Returns
    -------
    TrainedParser
        The `parser`, and in `assessment` its scores and certificate.

    Examples
    --------
    >>> from errbound import Tree, train_parser
    >>> trees = [Tree.from_text(f"(S (NP (NNS dogs)) (VP (VBP bark{i})))") for i in range(40)]
    >>> trained = train_parser(trees, vertical=[1], horizontal=[1], k=2, folds=2)
    >>> print(trained.parser.parse(["dogs bark"])[0])
    (ROOT (S (NP (NNS dogs)) (VP (VBP bark))))
    """
    require_aligned(trees=trees, documents=documents)
    require_aligned(test=test, test_documents=test_documents)
    seed = BoundOptions.checked(delta, 1, two_sided=False, seed=seed).seed
    k = checks.count("k", k, 2, MOST_CANDIDATES)
    folds = checks.count("folds", folds, 2, 1000)
    trainer = choose_method(method, setting=setting)
    loss = checked_loss(loss)
    trees = as_trees(trees)
    units = number_documents(documents, len(trees))
    drawn = test is None
    split_seed = seed
    if test is None:
        if test_documents is not None:
            raise InputError("test_documents needs test; give both, or neither")
        unit_of_tree = np.arange(len(trees)) if units is None else units
        split_seed, seed = shuffle_seed(unit_of_tree, hash_trees(trees), seed)
        test_units = set_apart(units, trees, split_seed)
        test = [tree for tree, unit in zip(trees, test_units, strict=True) if unit >= 0]
        trees = [tree for tree, unit in zip(trees, test_units, strict=True) if unit < 0]
        if units is not None:
            test_documents = test_units[test_units >= 0].tolist()
            units = number_documents(units[test_units < 0].tolist(), len(trees))
    else:
        test = as_trees(test)
        numbers = number_documents(test_documents, len(test))
        _require_other_documents(documents, test_documents)
        test_units = np.arange(len(test)) if numbers is None else numbers
    if not test:
        raise InputError("there are no trees to certify on; give at least one")

    with stages("Choosing a grammar") as step:
        choice = choose_grammar(
            trees, vertical=vertical, horizontal=horizontal, max_words=max_words, progress=step
        )
    grammar = choice.grammar
    short = sum(len(tree.words) <= max_words for tree in trees)
    if short < FEWEST_TREES:
        raise InputError(
            f"reranking needs {FEWEST_TREES} training trees of up to {counted(max_words, 'word')}, "
            f"and there are {short}; add trees, or use `errbound pcfg train`"
        )
    refusal, _ = reuse(grammar.seen, test, number_documents(test_documents, len(test)))
    if refusal:
        raise InputError(f"{refusal}; certify on trees that are not in the training set")

    with stages("Parsing the training trees") as step:
        batches, order = jackknife(grammar, trees, units, k, folds, n_jobs, step)
    with stages("Training the reranker") as step:
        if step:
            step(0, 1)
        keys = vocabulary(batches)
        # The rung is chosen on documents that were held back, if there are enough of them.
        groups = None if units is None or units.max() + 1 < LEAST_UNITS else units[order]
        lists = as_lists(batches, keys, loss, groups)
        del batches
        linear, rungs = train(lists, trainer, seed)
        weights = lists.spread(linear.names, linear.weights)
        del lists
    used = weights != 0
    parser = RerankingParser(grammar, k, keys[used], weights[used], linear.base_weight, loss)
    with stages("Parsing the certifying trees") as step:
        assessment = score_parser(
            parser, test, test_documents, delta=delta, seed=seed, n_jobs=n_jobs, progress=step
        )
    if drawn:
        assessment = assessment.assuming(IN_ORDER)
    if split_seed != seed:
        assessment = assessment.noting(drawn_seed_notice(split_seed))
    parser.certificate_ = assessment.certificate
    parser.certified_units = test_units
    chosen = max(rungs, key=lambda rung: rung.weight)
    return TrainedParser(parser, choice, assessment, len(order), len(keys), chosen.name)


def _require_other_documents(
    documents: Sequence[object] | None, test_documents: Sequence[object] | None
) -> None:
    if documents is None or test_documents is None:
        return
    shared = set(map(str, documents)) & set(map(str, test_documents))
    if shared:
        raise InputError(
            f"the document {quoted(min(shared))} is among both the training and the certifying "
            "trees; keep each document on one side, or rename those that only share a name"
        )


def set_apart(documents: Ints | None, trees: Sequence[Tree], seed: int) -> Ints:
    """Return each certifying tree's unit, and -1 for the others."""
    if not trees:
        raise InputError("there are no trees to train on; give a treebank")
    units = np.arange(len(trees), dtype=np.int64) if documents is None else documents
    size = int(units.max()) + 1
    if size < _CERTIFYING:
        noun = "sentence" if documents is None else "document"
        raise InputError(
            f"a quarter of {counted(size, noun)} cannot be set apart; add more, or give --test"
        )
    [fold] = shuffle_trees(trees, units, seed).split([size // _CERTIFYING])
    test_units = units.copy()
    test_units[fold.training.rows] = -1
    return test_units
